//! Which of an arm's items are worth a look, and in which trials.

use std::collections::HashSet;

use crate::analysis::{Record, Trial};
use crate::model::{Evidence, ItemId, TrialRecord};
use crate::report::focus::Focus;

/// One trial, as it was stored and as it was summed up.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub stored: &'a TrialRecord,
    pub trial: &'a Trial,
}

/// Trials that ran side by side: the baseline's and an arm's, or a lone arm's alone.
pub type Block<'a> = Vec<Side<'a>>;

/// Why an item is listed. The first come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Interest {
    InDoubt,
    ScoresDiffer,
    Unsolved,
    Changed,
}

/// An item that a report shows, with its reason.
pub struct Listed {
    interest: Interest,
    /// Among the run's items.
    pub place: usize,
    /// The block that shows it best.
    pub block: usize,
}

pub fn blocks<'a>(focus: &Focus<'a>, arm: &str) -> Vec<Block<'a>> {
    let stored = focus.record.journal.trials.iter();
    let sides = stored
        .zip(&focus.summary.trials)
        .map(|(stored, trial)| Side { stored, trial });
    let block = |this_side: Side<'a>| {
        let is_beside = |other: &Side| {
            let [one, other] = [this_side, *other].map(|side| side.stored.id);
            other.arm == 0 && (one.cap, one.repeat) == (other.cap, other.repeat)
        };
        let baseline = sides
            .clone()
            .find(is_beside)
            .filter(|_| arm != focus.baseline);
        baseline.into_iter().chain([this_side]).collect()
    };
    sides
        .clone()
        .filter(|side| side.trial.arm == arm)
        .map(block)
        .collect()
}

impl<'a> Side<'a> {
    pub fn evidence(self, item: &ItemId) -> Option<&'a Evidence> {
        self.stored.scores.get(item)?.evidence.as_deref()
    }

    fn is_in_doubt(self, item: &ItemId) -> bool {
        let evidence = self.evidence(item);
        evidence.is_some_and(|evidence| {
            evidence.flaky || evidence.suspect.len() + evidence.ignored.len() > 0
        })
    }

    fn changed_files(self) -> impl Iterator<Item = &'a str> {
        let changes = self.stored.end.iter().flat_map(|end| &end.changes);
        changes.map(|change| change.path.as_str())
    }
}

/// The items that are worth a look, the most telling first.
pub fn listed(record: &Record, blocks: &[Block]) -> Vec<Listed> {
    let has_workspaces = record.job.workspace == crate::job::WorkspacePolicy::PerItem;
    let mut best: Vec<Option<(Interest, usize)>> = vec![None; record.findings.0.len()];
    for (number, block) in blocks.iter().enumerate() {
        let changed: HashSet<_> = block.iter().flat_map(|side| side.changed_files()).collect();
        for (place, (item, _)) in record.findings.0.iter().enumerate() {
            let mut scores = block
                .iter()
                .filter_map(|side| side.trial.by_item.get(place)?.score);
            let interest = match (scores.next(), scores.next()) {
                _ if block.iter().any(|side| side.is_in_doubt(item)) => Interest::InDoubt,
                (Some(one), Some(other)) if one != other => Interest::ScoresDiffer,
                (Some(score), _) if score < 1.0 => Interest::Unsolved,
                _ if has_workspaces || changed.contains(item.as_str()) => Interest::Changed,
                _ => continue,
            };
            best[place] = best[place].into_iter().chain([(interest, number)]).min();
        }
    }
    let found = best
        .into_iter()
        .enumerate()
        .filter_map(|(place, candidate)| {
            let (interest, block) = candidate?;
            Some(Listed {
                interest,
                place,
                block,
            })
        });
    let mut all: Vec<_> = found.collect();
    all.sort_by_key(|entry| entry.interest);
    all
}
