//! What can be wrong with a run folder.

use std::io;
use std::path::{Path, PathBuf};

use super::wire::FORMAT;

/// A run folder that cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{0} is not a run folder: it has no journal.jsonl. Name a folder that `routebench run` \
         wrote"
    )]
    NotARun(PathBuf),
    #[error(
        "the run in {0} was stopped during set-up, so nothing was spent. Start it again with \
         `routebench run`"
    )]
    NeverStarted(PathBuf),
    #[error(
        "{0} is in format {1}, and this routebench reads up to format {FORMAT}. Upgrade routebench"
    )]
    Newer(PathBuf, u64),
    #[error("{path} is damaged or was edited: {why}. Restore it from a copy")]
    Damaged { path: PathBuf, why: String },
    #[error("{0} already holds {1}, and routebench never overwrites. Choose another --out")]
    Occupied(PathBuf, &'static str),
    #[error("another routebench is writing {0}. Wait for it to end, or stop it")]
    Locked(PathBuf),
    #[error("cannot merge {0} with {1}: {2}. Merge only shards of one experiment")]
    Mismatch(PathBuf, PathBuf, String),
    #[error("{0} took its items in rounds, as a search does, and so has no shards to merge")]
    InRounds(PathBuf),
    #[error("{0}: {1}")]
    Io(PathBuf, #[source] io::Error),
}

pub fn at(path: &Path) -> impl FnOnce(io::Error) -> Error + '_ {
    move |error| Error::Io(path.to_owned(), error)
}
