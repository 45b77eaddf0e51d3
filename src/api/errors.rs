//! The kind that each module's errors are of, as they leave the library.

use crate::error::{Error, ErrorKind};
use crate::graph::arm;
use crate::job::files;
use crate::plan::simulate;
use crate::{analysis, experiment, run, score, store, workspace};

impl From<arm::Error> for Error {
    fn from(error: arm::Error) -> Self {
        Self::new(ErrorKind::Invalid, error)
    }
}

impl From<experiment::Error> for Error {
    fn from(error: experiment::Error) -> Self {
        Self::new(ErrorKind::Invalid, error)
    }
}

fn of_io(error: &std::io::Error) -> ErrorKind {
    use std::io::ErrorKind::{
        AlreadyExists, NotADirectory, NotFound, PermissionDenied, ReadOnlyFilesystem,
    };
    match error.kind() {
        AlreadyExists | NotADirectory | NotFound | PermissionDenied | ReadOnlyFilesystem => {
            ErrorKind::Invalid
        }
        _ => ErrorKind::Machine,
    }
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        let kind = match &error {
            store::Error::Damaged { .. } => ErrorKind::Damaged,
            store::Error::Locked(_) => ErrorKind::CannotStart,
            store::Error::Io(_, error) => of_io(error),
            _ => ErrorKind::Invalid,
        };
        Self::new(kind, error)
    }
}

impl From<files::Error> for Error {
    fn from(error: files::Error) -> Self {
        let kind = match &error {
            files::Error::Changed(_) => ErrorKind::Damaged,
            files::Error::Unreadable(..) => ErrorKind::CannotStart,
            files::Error::Io(_, error) => of_io(error),
            _ => ErrorKind::Invalid,
        };
        Self::new(kind, error)
    }
}

impl From<score::Error> for Error {
    fn from(error: score::Error) -> Self {
        match error {
            score::Error::Workspace(error) => error.into(),
            score::Error::Machine(_) => Self::new(ErrorKind::Machine, error),
            score::Error::Pattern(_) => Self::new(ErrorKind::Invalid, error),
            score::Error::Interrupted => Self::new(ErrorKind::Interrupted, error),
            _ => Self::new(ErrorKind::CannotStart, error),
        }
    }
}

impl From<analysis::Error> for Error {
    fn from(error: analysis::Error) -> Self {
        match error {
            analysis::Error::Store(error) => error.into(),

            _ => Self::new(ErrorKind::Invalid, error),
        }
    }
}

impl From<crate::llm::tape::Error> for Error {
    fn from(error: crate::llm::tape::Error) -> Self {
        Self::new(ErrorKind::Invalid, error)
    }
}

impl From<simulate::Error> for Error {
    fn from(error: simulate::Error) -> Self {
        match error {
            simulate::Error::Schedule(_) => Self::new(ErrorKind::Fault, error),
            _ => Self::new(ErrorKind::Invalid, error),
        }
    }
}

impl From<workspace::Error> for Error {
    fn from(error: workspace::Error) -> Self {
        match error {
            workspace::Error::Corpus(error) => error.into(),
            workspace::Error::Store(error) => error.into(),
            workspace::Error::Interrupted => Self::new(ErrorKind::Interrupted, error),
            _ => Self::new(ErrorKind::CannotStart, error),
        }
    }
}

impl From<run::Error> for Error {
    fn from(error: run::Error) -> Self {
        let kind = match error {
            run::Error::Corpus(error) => return error.into(),
            run::Error::Tape(error) => return error.into(),
            run::Error::Store(error) => return error.into(),
            run::Error::Judge(error) => return error.into(),
            run::Error::Workspace(error) => return error.into(),
            run::Error::Invalid(_) | run::Error::Arm(_) => ErrorKind::Invalid,
            run::Error::CannotStart(_) | run::Error::Meter(_) => ErrorKind::CannotStart,
            run::Error::Halted(_) | run::Error::Machine(_) => ErrorKind::Machine,
            run::Error::Interrupted => ErrorKind::Interrupted,
            run::Error::Panic | run::Error::Schedule(_) => ErrorKind::Fault,
        };
        Self::new(kind, error)
    }
}
