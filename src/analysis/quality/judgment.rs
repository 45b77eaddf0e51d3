//! A verdict as figures.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Change, Grade, Verdict};

/// How many items got each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Grades {
    pub clean: u64,
    pub fixed: u64,
    pub suppressed: u64,
    pub dirty: u64,
    pub broken: u64,
    pub unknown: u64,
}

impl Grades {
    fn new(verdict: &Verdict, items: usize) -> Self {
        let Some(graded) = &verdict.items else {
            return Self {
                unknown: items as u64,
                ..Self::default()
            };
        };
        let count = |grade| graded.values().filter(|item| item.grade == grade).count() as u64;
        Self {
            clean: items.saturating_sub(graded.len()) as u64,
            fixed: count(Grade::Fixed),
            suppressed: count(Grade::Suppressed),
            dirty: count(Grade::Dirty),
            broken: count(Grade::Broken),
            unknown: count(Grade::Unknown),
        }
    }
    pub(crate) fn passing(self) -> u64 {
        self.clean + self.fixed + self.suppressed
    }

    pub(crate) fn all(self) -> u64 {
        self.passing() + self.dirty + self.broken + self.unknown
    }
}

/// What the judge made of an end state.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Judgment {
    /// `None` if it was not judged: the trial is unfinished, or there is no checker and no
    /// behaviour check.
    pub verified: Option<bool>,
    pub items: Grades,
    /// Every path that differs from the seed.
    pub changed: Vec<String>,
    pub stray: Vec<String>,
    pub behaviour_passed: Option<bool>,
    /// The end of the behaviour check's output, if it failed.
    pub behaviour_output: Option<String>,
    /// The arm is a program, and it failed.
    pub crashed: bool,
    #[serde(skip)]
    pub(crate) verdict: Verdict,
}

impl Judgment {
    pub(crate) fn new(verdict: Verdict, changes: &[Change], items: usize) -> Self {
        let behaviour = verdict.behaviour.as_ref();
        Self {
            verified: verdict.verified,
            items: Grades::new(&verdict, items),
            changed: changes
                .iter()
                .map(|change| change.path.to_string())
                .collect(),
            stray: verdict.stray.keys().map(ToString::to_string).collect(),
            behaviour_passed: behaviour.map(|check| check.passed),
            behaviour_output: behaviour
                .filter(|check| !check.passed)
                .map(|check| check.output.clone()),
            crashed: verdict.crashed,
            verdict,
        }
    }

    /// A trial's figure for each item that was fixed without suppression, if it is verified.
    pub(crate) fn per_fix(&self, total: Option<f64>) -> Option<f64> {
        let counts = self.verified == Some(true) && self.items.fixed > 0;
        total
            .filter(|_| counts)
            .map(|total| total / self.items.fixed as f64)
    }
}
