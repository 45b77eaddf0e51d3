//! Which of an arm's items are worth a look, and in which trials.

use std::cmp::Ordering;
use std::collections::HashSet;

use crate::analysis::{Record, Trial};
use crate::model::{Evidence, ItemId};
use crate::report::focus::Focus;
use crate::report::sections::quality::mark;
use crate::results::TrialResults;

/// One trial of the table, with its figures.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub results: &'a TrialResults,
    pub trial: &'a Trial,
}

/// Trials that ran side by side: the baseline's and an arm's, or a lone arm's alone.
pub type Block<'a> = Vec<Side<'a>>;

/// An arm's trials, each beside the baseline's.
pub struct Blocks<'a> {
    pub all: Vec<Block<'a>>,
    /// The one at which the decision is read.
    cap: u32,
}

/// Why an item is listed. The first come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Interest {
    Lost,
    InDoubt,
    Won,
    Unsolved,
    Changed,
}

/// An item that a report shows, with its reason.
pub struct Listed {
    pub interest: Interest,
    /// Among the run's items.
    pub index: usize,
    /// The block that shows it best.
    pub block: usize,
}

/// An item's scores in one arm's repeats.
pub struct Tally(pub Vec<f64>);

impl Tally {
    pub fn mean(&self) -> Option<f64> {
        (!self.0.is_empty()).then(|| self.0.iter().sum::<f64>() / self.0.len() as f64)
    }

    /// As in "solved", or "solved 2 of 3 times".
    pub fn words(&self) -> String {
        let solved = self.0.iter().filter(|score| **score == 1.0).count();
        let is_pass_or_fail = self.0.iter().all(|score| [0.0, 1.0].contains(score));
        match self.0.len() {
            0 | 1 => mark(self.mean()),
            repeats if is_pass_or_fail => format!("solved {solved} of {repeats} times"),
            repeats => format!("{} as the mean of {repeats}", mark(self.mean())),
        }
    }
}

impl<'a> Side<'a> {
    pub fn score(self, index: usize) -> Option<f64> {
        self.trial.by_item.get(index)?.score
    }

    pub fn evidence(self, item: &ItemId) -> Option<&'a Evidence> {
        self.results.score(item)?.evidence.as_deref()
    }

    fn is_in_doubt(self, item: &ItemId) -> bool {
        let evidence = self.evidence(item);
        evidence.is_some_and(|evidence| {
            evidence.flaky || evidence.suspect.len() + evidence.ignored.len() > 0
        })
    }

    /// The files of the shared tree that it changed, and the items whose own workspaces it changed.
    fn changed(self) -> impl Iterator<Item = &'a str> {
        let files = self
            .results
            .changes()
            .iter()
            .map(|change| change.path.as_str());
        files.chain(
            self.results
                .workspace_changes()
                .into_keys()
                .map(ItemId::as_str),
        )
    }
}

impl<'a> Blocks<'a> {
    pub fn new(focus: &Focus<'a>, arm: &str) -> Self {
        let results = focus.record.results.trials.iter();
        let sides = results
            .zip(&focus.summary.trials)
            .map(|(results, trial)| Side { results, trial });
        let block = |this_side: Side<'a>| {
            let is_beside = |other: &Side| {
                let [one, other] = [this_side, *other].map(|side| side.results.id);
                other.arm == 0 && (one.cap, one.repeat) == (other.cap, other.repeat)
            };
            let baseline = sides
                .clone()
                .find(is_beside)
                .filter(|_| arm != focus.baseline);
            baseline.into_iter().chain([this_side]).collect()
        };
        let of_arm = sides.clone().filter(|side| side.trial.arm == arm);
        Self {
            all: of_arm.map(block).collect(),
            cap: focus.cap,
        }
    }

    /// Those that the decision rests on.
    pub fn at_first_cap(&self) -> impl Iterator<Item = &Block<'a>> {
        self.all
            .iter()
            .filter(|block| block[0].trial.cap == self.cap)
    }

    pub fn tally(&self, arm: &str, index: usize) -> Tally {
        let sides = self
            .at_first_cap()
            .flatten()
            .filter(|side| side.trial.arm == arm);
        Tally(sides.filter_map(|side| side.score(index)).collect())
    }

    /// The arm's score against the baseline's, over the repeats in which both have one.
    pub fn against_baseline(&self, index: usize) -> Ordering {
        let pair = |block: &Block| match block[..] {
            [baseline, arm] if baseline.trial.finished && arm.trial.finished => {
                baseline.score(index).zip(arm.score(index))
            }
            _ => None,
        };
        let (baseline, arm) = self.at_first_cap().filter_map(pair).unzip();
        let order = Tally(arm).mean().partial_cmp(&Tally(baseline).mean());
        order.unwrap_or(Ordering::Equal)
    }

    /// The items that are worth a look, the most telling first.
    pub fn listed(&self, record: &Record) -> Vec<Listed> {
        let mut best: Vec<Option<(Interest, usize)>> = vec![None; record.findings.0.len()];
        for (number, block) in self.all.iter().enumerate() {
            let changed: HashSet<_> = block.iter().flat_map(|side| side.changed()).collect();
            for (index, (item, _)) in record.findings.0.iter().enumerate() {
                let scores: Vec<_> = block.iter().filter_map(|side| side.score(index)).collect();
                let shows = |order: Ordering| {
                    let is_so_here =
                        matches!(scores[..], [baseline, arm] if arm.total_cmp(&baseline) == order);
                    is_so_here && self.against_baseline(index) == order
                };
                let interest = match () {
                    _ if shows(Ordering::Less) => Interest::Lost,
                    _ if block.iter().any(|side| side.is_in_doubt(item)) => Interest::InDoubt,
                    _ if shows(Ordering::Greater) => Interest::Won,
                    _ if scores.iter().any(|score| *score < 1.0) => Interest::Unsolved,
                    _ if changed.contains(item.as_str()) => Interest::Changed,
                    _ => continue,
                };
                best[index] = best[index].into_iter().chain([(interest, number)]).min();
            }
        }
        let entry = |(index, best): (usize, Option<_>)| {
            let (interest, block) = best?;
            Some(Listed {
                interest,
                index,
                block,
            })
        };
        let mut all: Vec<_> = best.into_iter().enumerate().filter_map(entry).collect();
        all.sort_by_key(|entry| entry.interest);
        all
    }
}
