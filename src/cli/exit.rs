//! How a verb ends: its exit code, or an error.

use crate::workspace::process::Cancel;
use crate::{Error, ErrorKind};

/// The exit codes.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    CannotStart = 3,
    Incomplete = 4,
    Fault = 70,
    Interrupted = 130,
}

pub(super) use crate::error::invalid;

pub fn signals() -> Result<Cancel, Error> {
    crate::run::cancel_on_signals().map_err(|error| {
        Error::new(
            ErrorKind::CannotStart,
            format!("cannot listen for signals: {error}"),
        )
    })
}
