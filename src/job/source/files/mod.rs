//! The corpus: its manifest and fingerprint, its items, and copies of it to work in.

pub mod git;
mod globs;
mod ignored;
mod items;
mod lexer;
mod manifest;
mod seed;

use std::io;
use std::path::{Path, PathBuf};

pub use globs::Globs;
pub use ignored::Ignored;
pub use items::{Findings, idle_patterns, interpreter, is_shell_script, select_items};
pub use lexer::Code;
pub use manifest::{Manifest, read_entry};
pub use seed::{Contents, Seed, apply, put, put_folder, unpack_builtin};

/// Why a corpus cannot be read or copied.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the corpus {0} is not a folder. Name the root of a repository")]
    Missing(PathBuf),
    #[error("the corpus {0} has no items: {1}")]
    NoItems(PathBuf, &'static str),
    #[error(
        "the corpus has more than {limit}; the largest part seen so far is `{largest}`. Exclude what the job does not \
         need in .gitignore or under `[corpus] ignore`, or name a subfolder"
    )]
    TooLarge { limit: String, largest: String },
    #[error("{0:?} is not a valid glob: {1}")]
    Glob(String, String),
    #[error("cannot read {0}: {1}. Make it readable, or list it under `[corpus] ignore`")]
    Unreadable(PathBuf, String),
    #[error("{0} no longer matches the seed's fingerprint: it was edited or damaged")]
    Changed(PathBuf),
    #[error("git cannot give the revision {revision:?} of {folder}: {why}")]
    Revision {
        folder: PathBuf,
        revision: String,
        why: String,
    },
    #[error("{0}: {1}")]
    Io(PathBuf, #[source] io::Error),
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error + '_ {
    move |error| Error::Io(path.to_owned(), error)
}
