//! How a model judge behaved, on one arm against the baseline.

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::Serialize;

use crate::analysis::stats::confidence::Confidence;
use crate::model::{Flaw, Score};
use crate::results::TrialResults;

/// Counts of a model judge's verdicts, over all the repeats.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct JudgeRecord {
    /// In the arm's favour.
    pub wins: u64,
    pub ties: u64,
    pub losses: u64,
    pub unreadable: u64,
    /// The pairs that were asked about in both orders, and those of them that got two verdicts.
    pub asked_both_ways: u64,
    pub order_changed: u64,
    /// Wins and losses, by the length of the reply that won.
    pub longer_won: u64,
    pub shorter_won: u64,
    /// The longer reply won more often than chance would have it.
    pub favours_longer: bool,
}

impl JudgeRecord {
    /// From the baseline's trial and the arm's, in each block.
    pub(crate) fn new<'a>(blocks: impl Iterator<Item = [&'a TrialResults; 2]>) -> Self {
        let mut record = Self::default();
        for [baseline, arm] in blocks {
            for (item, ours) in arm.scores() {
                baseline
                    .score(item)
                    .into_iter()
                    .for_each(|theirs| record.count(theirs, ours));
            }
        }
        let decided = (record.longer_won + record.shorter_won) as f64;
        let lead = record.longer_won as f64 - record.shorter_won as f64;
        record.favours_longer = lead > Confidence::SINGLE.z(decided) * decided.sqrt();
        record
    }

    fn count(&mut self, theirs: &Score, ours: &Score) {
        self.unreadable +=
            u64::from([theirs.flaw, ours.flaw].contains(&Some(Flaw::UnreadableVerdict)));
        let Some((their_value, our_value)) = theirs.value.zip(ours.value) else {
            return;
        };
        let outcome = our_value.total_cmp(&their_value);
        match outcome {
            Ordering::Greater => self.wins += 1,
            Ordering::Equal => self.ties += 1,
            Ordering::Less => self.losses += 1,
        }
        let Some((theirs, ours)) = theirs.judge.as_ref().zip(ours.judge.as_ref()) else {
            return;
        };
        self.asked_both_ways += u64::from(ours.replies.len() == 2);
        self.order_changed += u64::from(ours.order_mattered);
        let length = ours.length.cmp(&theirs.length);
        if outcome.is_ne() {
            self.longer_won += u64::from(length == outcome);
            self.shorter_won += u64::from(length == outcome.reverse());
        }
    }
}
