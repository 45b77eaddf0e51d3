//! What came of checking a run folder and judging it again.

use serde::Serialize;

use crate::analysis::quality::judgment::Judgment;

/// A stored run, checked against its journal and judged again.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// `None` if nothing judged the run, or it is incomplete and no trial has failed so far.
    pub verified: Option<bool>,
    pub tampered: bool,
    /// Each sign of tampering or damage.
    pub problems: Vec<String>,
    /// How many of the planned trials have not ended.
    pub unfinished: usize,
    /// Why a check could no longer ask its model, if that left rows without a verdict.
    pub stop_reason: Option<String>,
    /// Each finished trial, as it is judged now.
    pub trials: Vec<AuditedTrial>,
}

/// One stored trial, as the judge sees it now.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AuditedTrial {
    pub arm: String,
    pub cap: u32,
    pub repeat: u32,
    #[serde(flatten)]
    pub judgment: Judgment,
    /// By path, why an item is not simply clean or fixed, or why a change is stray.
    pub reasons: std::collections::BTreeMap<String, String>,
    /// `None` if the items are files.
    pub rows: Option<Rescored>,
}

/// How many of a trial's rows came out which way, when they were scored again.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Rescored {
    /// They get the score that the journal has.
    pub agree: usize,
    pub differ: usize,
    /// They get another score from a rule that was corrected after the run.
    pub corrected: usize,
    /// They had no verdict, and have one now.
    pub added: usize,
    /// The check reached none this time.
    pub no_verdict: usize,
}

impl Audit {
    /// One count of rows, over all the trials.
    pub(crate) fn rows(&self, count: fn(Rescored) -> usize) -> usize {
        let counts = self.trials.iter().filter_map(|trial| trial.rows);
        counts.map(count).sum()
    }

    /// Some of the run could not be judged again.
    pub(crate) fn is_incomplete(&self) -> bool {
        self.unfinished > 0 || self.rows(|rows| rows.no_verdict) > 0
    }

    pub(crate) fn new(problems: Vec<String>, unfinished: usize, trials: Vec<AuditedTrial>) -> Self {
        let tampered = !problems.is_empty();
        let any = |verdict| {
            trials
                .iter()
                .any(|trial| trial.judgment.verified == verdict)
        };
        // A journal whose end was cut off looks the same as that of a run that was killed.
        let is_open = unfinished > 0 || any(None);
        Self {
            verified: if tampered || any(Some(false)) {
                Some(false)
            } else {
                (!is_open).then_some(true)
            },
            tampered,
            problems,
            unfinished,
            stop_reason: None,
            trials,
        }
    }
}
