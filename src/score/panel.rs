//! Joining the rulings of all the judges of an experiment.
//!
//! A trial passes if none of them fails it. At most one may grade the files, and one report on their
//! behaviour.
use std::sync::Arc;

use super::error::Error;
use super::ruling::{EndState, Judge};
use super::stray::ChangePolicy;
use crate::model::Verdict;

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
            let ruling = judge.rule(&end)?;
            if let Some(passed) = ruling.passed {
                verdict.verified = Some(passed && verdict.verified != Some(false));
            }
            verdict.items = verdict.items.or(ruling.items);
            verdict.behaviour = verdict.behaviour.or(ruling.behaviour);
        }
        // Only a checker says which files need work, so only then does a stray change fail a trial.
        if verdict.items.is_some() && !verdict.stray.is_empty() {
            verdict.verified = Some(false);
        }
        Ok(verdict)
    }
}
