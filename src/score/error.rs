//! Why a judge cannot do its part.

use std::io;

use crate::model::{ItemId, RelPath};
use crate::workspace;
use crate::workspace::process::Cancel;

/// A checker or a check that cannot give a verdict.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the checker gave no verdict on {item} in the seed{others}: {why}. Leave it out with \
         --exclude {item:?} or `[corpus] exclude`"
    )]
    NoVerdict {
        item: String,
        others: String,
        why: String,
    },
    #[error(
        "the checker edited {0}, and its edits would count as an arm's. Make it only report, \
         as with ruff's --no-fix"
    )]
    CheckerEdits(RelPath),
    #[error(
        "cannot run the behaviour check `{0}`: {1}. Install it, or correct `[judge] behaviour`"
    )]
    Behaviour(String, String),
    #[error(
        "the behaviour check `{0}` passes with every item broken, and it can reach your original \
         tree, as through an editable install or an absolute path. Make it load the code from \
         the folder that it runs in"
    )]
    ChecksOriginal(String),
    #[error(
        "the check cannot start on the untouched workspace of the task `{0}`: {1}. Correct \
         `[judge] check`, `setup` or `share`. If an arm is meant to write that file, list it \
         under `[corpus] may_change`"
    )]
    TaskCheck(ItemId, String),
    #[error(
        "the check passes before any work is done, and so proves nothing, for: {}. \
         Give each a test that fails until it is solved, or remove it",
        .0.join(", ")
    )]
    ProvesNothing(Vec<String>),
    #[error("a pattern of the checker is not valid: {0}")]
    Pattern(#[from] regex::Error),
    #[error("the judge could not do its part: {0}. Free some space in TMPDIR")]
    Machine(#[from] io::Error),
    #[error(transparent)]
    Workspace(#[from] workspace::Error),
    #[error("interrupted")]
    Interrupted,
}

pub fn check_cancelled(cancel: &Cancel) -> Result<(), Error> {
    if cancel.is_cancelled() {
        return Err(Error::Interrupted);
    }
    Ok(())
}
