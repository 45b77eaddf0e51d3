//! What a search chose, and how a run that went on until it was decided ended.

use std::collections::HashSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::race::RaceResults;
use crate::analysis::cost::bill::Spent;
use crate::analysis::quality::score::{QualityReading, Reach};
use crate::analysis::stats::fieller::mean;
use crate::analysis::stats::metric::Metric;
use crate::model::{Fields, Goal, Journal, Round, Row, Settings};

/// A search's race, its choice, and whether the hold-out confirmed that.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Search {
    pub goal: Goal,
    pub seed: u64,
    /// How many arms raced beside the baseline.
    pub variants: u64,
    /// `None` if the race is unfinished, or no cheaper variant's mean was within the margin.
    pub chosen: Option<Chosen>,
    /// The decision is to switch to the chosen arm. Under the goal `best`, it need not be cheaper.
    pub confirmed: bool,
    /// `None` until the chosen arm has finished it.
    pub holdout: Option<Holdout>,
    /// The (arm, item) pairs that were scored, the baseline's and the hold-out's included.
    pub evaluations: u64,
    /// What running every arm on every item would take.
    pub exhaustive_evaluations: u64,
    /// How far each arm came, the baseline first.
    /// These figures chose the winner, so the winner's are too high. Its own are in `holdout`.
    pub race: Vec<Racer>,
}

/// The variant that a search chose.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Chosen {
    /// Under the goal `best`, this can be the baseline.
    pub arm: String,
    pub settings: Fields,
}

/// The chosen arm against the baseline, on items that had no part in the choice.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Holdout {
    pub items: u64,
    pub score: f64,
    pub baseline_score: f64,
    /// Of the difference in score. This and the rest are `None` if the baseline was chosen.
    pub interval: Option<[f64; 2]>,
    pub reading: Option<QualityReading>,
    /// In dollars, or in tokens if one model without a price gave them all.
    pub saving: Option<f64>,
    pub saving_metric: Option<Metric>,
    pub saving_interval: Option<[f64; 2]>,
}

/// How far one arm came in the race, and at what score and cost.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Racer {
    pub arm: String,
    pub items: u64,
    /// Means over those items. Arms that had other numbers of items cannot be compared by them.
    pub race_score: Option<f64>,
    pub tokens_per_item: Option<f64>,
    pub cost_per_item_usd: Option<f64>,
}

/// How far a run came that goes on until it is decided. Its intervals are confidence sequences.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Sequence {
    pub seed: u64,
    /// Every arm is shown to be one to switch to, or is ruled out.
    pub decided: bool,
    /// More rows would change nothing: it is decided, or a bill has a gap.
    #[serde(skip)]
    pub(crate) is_over: bool,
    /// How many of the rows the figures come from, and how many there are.
    pub items: u64,
    pub all_items: u64,
}

/// The next round of a run, and where the run stands before it.
pub struct RoundProgress {
    pub round: Round,
    pub number: usize,
    pub is_search: bool,
    pub is_simulated: bool,
    pub arms: usize,
    pub spent: Spent,
}

impl Racer {
    pub(in crate::analysis) fn all(journal: &Arc<Journal>) -> Vec<Self> {
        let results = RaceResults::new(journal);
        let arms = journal.header.settings.arms.iter();
        let racers =
            arms.zip(&results.evaluations)
                .enumerate()
                .map(|(index, (arm, evaluations))| Self {
                    arm: arm.name.clone(),
                    items: evaluations.len() as u64,
                    race_score: mean(evaluations.iter().map(|item| item.score)),
                    tokens_per_item: mean(evaluations.iter().map(|item| item.tokens))
                        .filter(|_| !results.unseen.contains(&index)),
                    cost_per_item_usd: mean(evaluations.iter().map(|item| item.cost_usd))
                        .filter(|_| results.unpriced.is_none() && !results.unseen.contains(&index)),
                });
        racers.collect()
    }
}

/// A hold-out that is too small to confirm an arm which is as good as the baseline.
pub struct SmallHoldout {
    pub items: usize,
    pub reach: Reach,
    /// How many rows would give a hold-out that is large enough, at the same share.
    pub rows_needed: Option<u64>,
}

impl SmallHoldout {
    pub fn new(settings: &Settings, rows: &[Row]) -> Option<Self> {
        let items = settings.search()?.holdout;
        let rounds = settings.rounds.as_ref()?;
        let order = rounds.order(rows.iter().map(|row| row.id.clone()));
        let groups: HashSet<_> = order[..items]
            .iter()
            .map(|item| rounds.group_of(item))
            .collect();
        let reach = Reach::new(items, groups.len(), settings);
        let rows_needed =
            (reach.items_needed).map(|needed| (needed * rows.len() as u64).div_ceil(items as u64));
        (reach.usual >= reach.wanted).then_some(Self {
            items,
            reach,
            rows_needed,
        })
    }
}
