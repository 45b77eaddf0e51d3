//! What can be wrong with an experiment or its flags.

use std::path::PathBuf;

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
pub fn flag<V, T>(
    name: &str,
    value: Option<V>,
    check: impl FnOnce(V) -> Result<T, String>,
) -> Result<Option<T>, Error> {
    value
        .map(check)
        .transpose()
        .map_err(|why| Error::Invalid(format!("{name}: {why}")))
}
