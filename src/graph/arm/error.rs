//! Why an arm cannot be loaded.

use super::files::builtin_names;
use crate::config::Diagnostics;

/// An arm that is missing, unreadable or invalid.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "there is no arm {0:?}: it is neither a file nor one of the built-in arms ({names})",
        names = builtin_names().join(", ")
    )]
    NotFound(String),
    #[error("cannot read {0}: {1}")]
    Unreadable(String, String),
    #[error(transparent)]
    Invalid(#[from] Diagnostics),
}
