//! The judges of the files that a trial left, and how their verdicts are joined.
//!
//! A trial passes if none of them fails it. At most one may grade the files, and one report on their
//! behaviour.
use std::sync::Arc;

use super::error::Error;
use super::stray::ChangePolicy;
use crate::job::files::Contents;
use crate::model::Verdict;
use crate::model::{Change, NodeRun};

/// What a trial left behind.
pub struct EndState<'a> {
    /// How the tree differs from the seed.
    pub changes: &'a [Change],
    pub contents: &'a Contents,
    /// The node runs that made the changes, where those are known.
    pub nodes: Option<&'a [NodeRun]>,
}

/// Rules on the whole tree that a trial left.
pub trait Judge: Send + Sync {
    /// Leaves empty what it has nothing to say of. It works on a copy of its own, so that nothing
    /// else that an agent left can sway it.
    fn verdict(&self, end: &EndState) -> Result<Verdict, Error>;
}

/// All that rules on a trial's files.
pub struct Panel {
    pub change_policy: ChangePolicy,
    pub judges: Vec<Arc<dyn Judge>>,
}

impl Panel {
    pub fn verdict(&self, end: &EndState) -> Result<Verdict, Error> {
        let mut verdict = Verdict {
            stray: self.change_policy.strays(end.changes, end.nodes),
            ..Verdict::default()
        };
        // A stray change is reported, but earns nothing: no new rc file or edited test takes part.
        let allowed = self.change_policy.allowed(end.changes);
        let end = EndState {
            changes: &allowed,
            ..*end
        };
        for judge in &self.judges {
            let part = judge.verdict(&end)?;
            if let Some(passed) = part.verified {
                verdict.verified = Some(passed && verdict.verified != Some(false));
            }
            verdict.items = verdict.items.or(part.items);
            verdict.behaviour = verdict.behaviour.or(part.behaviour);
        }
        // Only a checker says which files need work, so only then does a stray change fail a trial.
        if verdict.items.is_some() && !verdict.stray.is_empty() {
            verdict.verified = Some(false);
        }
        Ok(verdict)
    }
}
