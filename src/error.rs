//! The one error that leaves the library.

/// Why routebench could not do what was asked. Its message says what, where, and what to do next.
/// A node that fails is no error: it is an outcome in the summary.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What sort of remedy an [`Error`] needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A bad option or file.
    Invalid,
    /// A run folder that is not as it was written.
    Damaged,
    /// A missing tool or key, a changed version, or an item with no verdict.
    CannotStart,
    /// The disk, or something else on the machine, gave out.
    Machine,
    /// A signal came.
    Interrupted,
    /// A fault in routebench itself.
    Fault,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self {
            kind,
            message: message.to_string(),
        }
    }

    /// What sort of remedy it needs.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

pub(crate) fn invalid(message: impl ToString) -> Error {
    Error::new(ErrorKind::Invalid, message)
}
