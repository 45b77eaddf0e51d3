//! What a user should know before anything is spent. `run` finds these, and `report` words them.

use crate::analysis::rounds::search::SmallHoldout;

/// A warning that is given before a run starts.
pub enum StartWarning {
    /// One of the corpus's patterns matches no file.
    IdlePattern(String),
    NoShellScript,
    /// Why git could not list the files that it tracks.
    GitFailed(String),
    IdleMayChange(String),
    SmallHoldout(SmallHoldout),
    HeldBack {
        cli: String,
        variables: Vec<String>,
    },
}
