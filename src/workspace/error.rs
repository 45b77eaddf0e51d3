//! Why a workspace cannot be made.

use std::io;

use crate::job::files;
use crate::model::RelPath;
use crate::store;

/// A failure to copy or set up a workspace.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot make a scratch folder: {0}. Free some space, or set TMPDIR")]
    Scratch(#[from] io::Error),
    #[error("`[corpus] {0}` failed: {1}")]
    Command(&'static str, String),
    #[error("cannot copy the shared folder {0}: {1}")]
    Share(RelPath, io::Error),
    #[error("git cannot make a task's repository: {0}. Tasks need git 2.32 or later on PATH")]
    Git(io::Error),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Corpus(#[from] files::Error),
}
