//! The items on which two arms score differently.

use schemars::JsonSchema;
use serde::Serialize;

use super::score::ItemPair;
use crate::analysis::record::Record;
use crate::analysis::trial::Trial;

/// The per-item CSV has the rest.
const MOST_LISTED: usize = 1000;

/// How often each of two arms scored higher, and on which items.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Disagreements {
    /// How many items the baseline does better on.
    pub baseline_ahead: u64,
    pub arm_ahead: u64,
    /// The first thousand of both.
    pub disagreements: Vec<Disagreement>,
}

/// One item on which two arms scored differently.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Disagreement {
    pub item: String,
    pub baseline: Attempt,
    pub arm: Attempt,
}

/// One arm's side of a disagreement. The answer and the path are from the first block that differs.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Attempt {
    /// The mean over the repeats.
    pub score: f64,
    /// The end of a row's answer.
    pub answer: Option<String>,
    pub path: String,
}

impl Disagreements {
    /// `blocks` holds the indices of the baseline's trial and the arm's.
    pub(crate) fn new(
        record: &Record,
        trials: &[Trial],
        blocks: &[(usize, usize)],
        pairs: &[ItemPair],
    ) -> Self {
        let describe = |pair: &ItemPair| {
            let (item, _) = &record.findings.0[pair.index];
            let result = |trial: usize| &trials[trial].by_item[pair.index];
            let &(left, right) = blocks.iter().find(|(left, right)| {
                let scores = result(*left).score.zip(result(*right).score);
                scores.is_some_and(|(baseline, arm)| baseline != arm)
            })?;
            let attempt = |trial: usize, score| {
                let mark = record.results.trials[trial].score(item);
                Attempt {
                    score,
                    answer: mark.map(|mark| mark.remark.clone()),
                    path: result(trial).path.to_string(),
                }
            };
            Some(Disagreement {
                item: item.to_string(),
                baseline: attempt(left, pair.baseline),
                arm: attempt(right, pair.arm),
            })
        };
        let differing = || pairs.iter().filter(|pair| pair.baseline != pair.arm);
        Self {
            baseline_ahead: differing().filter(|pair| pair.baseline > pair.arm).count() as u64,
            arm_ahead: differing().filter(|pair| pair.baseline < pair.arm).count() as u64,
            disagreements: differing().filter_map(describe).take(MOST_LISTED).collect(),
        }
    }
}
