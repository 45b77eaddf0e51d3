//! Runs that take their items in rounds: a search, and a run that goes on until it is decided.
//!
//! The items stand in a seeded order. A round gives some arms a stretch of that order each, and is
//! journalled before it begins. Each stretch is an ordinary trial.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::{Hash, ItemId, TrialId};

/// The settings of a run that takes its items in rounds.
#[derive(Clone, Debug, PartialEq)]
pub struct Rounds {
    pub seed: u64,
    /// `None` goes on until the comparison is decided.
    pub search: Option<SearchSettings>,
    /// For each item that is not the first of its group, that first item.
    pub groups: BTreeMap<ItemId, ItemId>,
}

/// What a search looks for.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, serde::Serialize, schemars::JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Goal {
    /// The cheapest variant that is likely to be confirmed as good enough.
    #[default]
    Cheapest,
    /// The top score.
    Best,
}

/// What a search aims for, and how much it may try.
#[derive(Clone, Debug, PartialEq)]
pub struct SearchSettings {
    pub goal: Goal,
    /// So many items, the first of the order, are held out.
    pub holdout: usize,
    pub max_evaluations: Option<u64>,
    /// The experiment as TOML, with its flags written in and whole paths. `best.toml` is cut from it.
    pub recipe: String,
    /// For each arm, its index among the recipe's.
    pub origins: Vec<usize>,
}

/// The batches that run before the next choice is made.
#[derive(Clone, Debug, PartialEq)]
pub struct Round {
    pub batches: Vec<ArmBatch>,
    /// A search's last round is its hold-out. Any other last round has no batches.
    pub is_last: bool,
}

/// An arm's stretch of the order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ArmBatch {
    pub arm: usize,
    pub start: usize,
    pub end: usize,
}

impl ArmBatch {
    pub fn indices(self) -> Range<usize> {
        self.start..self.end
    }
}

/// A trial with its items, which are sorted.
#[derive(Clone)]
pub struct TrialPlan {
    pub trial: TrialId,
    pub items: Arc<[ItemId]>,
}

impl Rounds {
    pub fn group_of<'a>(&'a self, item: &'a ItemId) -> &'a ItemId {
        self.groups.get(item).unwrap_or(item)
    }

    /// It goes by the seed and the ids alone, so it is the same on any machine.
    ///
    /// A group's items stand together, so that a hold-out has all of them or none.
    pub fn order(&self, items: impl Iterator<Item = ItemId>) -> Vec<ItemId> {
        let rank = |item: &ItemId| Hash::of(format!("{} {item}", self.seed));
        let mut order: Vec<_> = items.collect();
        order.sort_by_cached_key(|item| rank(self.group_of(item)));
        // A race judges by its first few items, which must not all be of one group.
        if let Some(search) = self.search.as_ref().filter(|_| !self.groups.is_empty()) {
            let holdout = search.holdout.min(order.len());
            order[holdout..].sort_by_cached_key(rank);
        }
        order
    }
}

impl Round {
    /// `number` counts from 1.
    pub fn trial_plans(&self, number: usize, cap: u32, order: &[ItemId]) -> Vec<TrialPlan> {
        let trial_plan = |batch: &ArmBatch| {
            let mut items = order[batch.indices()].to_vec();
            items.sort();

            TrialPlan {
                trial: TrialId::of_round(number, batch.arm, cap),
                items: items.into(),
            }
        };
        self.batches.iter().map(trial_plan).collect()
    }
}
