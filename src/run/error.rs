//! Why a run cannot start or go on. A node's failure is none of these: it is an outcome.

use std::io;

use crate::graph::{arm, schedule};
use crate::job::files;
use crate::llm::{meter, tape};
use crate::{score, store, workspace};

/// A fault of the set-up, the machine or the harness.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something that the run needs is missing or has changed.
    #[error("{0}")]
    CannotStart(String),
    #[error("{0}")]
    Invalid(String),
    /// A budget or the provider has stopped the run.
    #[error("{0}")]
    Halted(crate::model::RunStop),
    #[error(
        "the machine could not do its part: {0}. Free some space in the run folder and TMPDIR, \
         or lower the cap"
    )]
    Machine(#[from] io::Error),
    #[error("a node's thread panicked")]
    Panic,
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Arm(#[from] arm::Error),
    #[error(transparent)]
    Tape(#[from] tape::Error),
    #[error(transparent)]
    Corpus(#[from] files::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Judge(#[from] score::Error),
    #[error(transparent)]
    Meter(#[from] meter::Error),
    #[error(transparent)]
    Schedule(#[from] schedule::Error),
    #[error(transparent)]
    Workspace(#[from] workspace::Error),
}
