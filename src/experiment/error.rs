//! What can be wrong with an experiment or its flags.

use std::path::PathBuf;
use std::str::FromStr;

use crate::config::Diagnostics;
use crate::graph::arm;

/// An experiment that cannot be read, or is invalid.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the experiment {0}: {1}")]
    Unreadable(PathBuf, String),
    #[error(transparent)]
    File(#[from] Diagnostics),
    #[error(transparent)]
    Arm(#[from] arm::Error),
    #[error("{0}")]
    Invalid(String),
}

pub fn invalid<T>(message: impl Into<String>) -> Result<T, Error> {
    Err(Error::Invalid(message.into()))
}

/// Holds an option to the rule that its key in the file has.
pub fn flag<T: FromStr<Err = String>>(
    name: &str,
    value: Option<impl ToString>,
) -> Result<Option<T>, Error> {
    let parsed = value.map(|value| value.to_string().parse()).transpose();
    parsed.map_err(|why| Error::Invalid(format!("{name}: {why}")))
}
