//! What two arms made of each row, split into rows to learn on and a hold-out.

use std::collections::{BTreeSet, HashSet};

use crate::analysis::{Metric, Record};
use crate::error::{Error, invalid};
use crate::graph::arm::Ask;
use crate::model::FinalState;
use crate::model::{ArmSource, Fields, Hash, Row};
use crate::results::TrialResults;
use crate::router::Decides;

pub const FOLDS: usize = 5;

/// One row, with both arms' results.
pub struct Example {
    /// Among the run's items.
    pub index: usize,
    pub group: usize,
    pub fold: usize,
    /// The columns that a router may see, and what the cheap arm set.
    pub state: Fields,
    pub has_failed: bool,
    pub baseline_score: f64,
    /// The baseline's score less the cheap arm's.
    pub gain: f64,
    pub baseline_cost: f64,
    pub cheap_cost: f64,
}

impl Example {
    /// What keeping it with the cheap arm takes off the bill.
    pub fn saving(&self, decides: Decides) -> f64 {
        match decides {
            Decides::Before => self.baseline_cost - self.cheap_cost,
            Decides::After => self.baseline_cost,
        }
    }
}

pub fn groups(examples: &[Example]) -> usize {
    examples
        .iter()
        .map(|example| example.group)
        .collect::<HashSet<_>>()
        .len()
}

/// For each item, its fold, or `None` if it is held out. The order is that of a search with this seed.
pub fn split(
    record: &Record,
    rows: &[Row],
    seed: u64,
    share: f64,
) -> Result<Vec<Option<usize>>, Error> {
    let mut order: Vec<_> = (0..rows.len()).collect();
    order.sort_by_cached_key(|index| {
        Hash::of(format!("{seed} {}", rows[record.groups.of_item(*index)].id))
    });
    let mut folds = vec![None; rows.len()];
    let mut held = 0;
    let mut next_fold = (0..FOLDS).cycle();
    for group in
        order.chunk_by(|one, other| record.groups.of_item(*one) == record.groups.of_item(*other))
    {
        if held as f64 + group.len() as f64 / 2.0 <= share * rows.len() as f64 {
            held += group.len();
        } else {
            let fold = next_fold.next();
            group.iter().for_each(|index| folds[*index] = fold);
        }
    }
    if held < 2 || !folds.contains(&Some(FOLDS - 1)) {
        return Err(invalid(format!(
            "the rows ({}) are too few, or too much alike, for both learning and a hold-out. Some hundreds would do",
            rows.len()
        )));
    }
    Ok(folds)
}

/// The fields that a router may go by.
pub struct Inputs {
    /// Those that the arms read.
    pub prompt: Vec<String>,
    pub columns: Vec<String>,
    /// `None` where a cheap attempt cannot be looked at and thrown away.
    pub reply: Option<String>,
    pub confidence: Option<String>,
}

/// A baseline and one cheaper arm, on the first repeat at the first cap.
pub struct Pair {
    pub arm: usize,
    pub inputs: Inputs,
    pub training: Vec<Example>,
    pub holdout: Vec<Example>,
}

impl Inputs {
    fn new(record: &Record, rows: &[Row], arm: usize) -> Self {
        let settings = record.settings();
        let of_rows = settings.rows.as_ref().expect("the run has rows");
        let arms = [&record.arms[0], &record.arms[arm]];
        let outputs = arms[1].outputs();
        let is_program = arms
            .iter()
            .any(|arm| !matches!(arm.source, ArmSource::Files { .. }));
        let is_id = |name: &String| rows.iter().all(|row| row.text(name) == row.id.as_str());
        // A router can run only where every row has its fields.
        let is_usable = |name: &&String| {
            !of_rows.is_hidden(name)
                && !is_id(name)
                && !outputs.contains(*name)
                && rows.iter().all(|row| row.columns.contains_key(*name))
        };
        let columns: Vec<_> = rows[0].columns.keys().filter(is_usable).cloned().collect();
        let read: BTreeSet<_> = arms
            .iter()
            .flat_map(|arm| arm.inputs().into_keys())
            .collect();
        let reply = if outputs.contains(Ask::REPLY) {
            Ask::REPLY
        } else {
            &of_rows.field
        };
        Self {
            prompt: columns
                .iter()
                .filter(|name| is_program || read.contains(*name))
                .cloned()
                .collect(),
            columns,
            reply: settings.task().is_none().then(|| reply.to_owned()),
            confidence: outputs
                .contains(Ask::CONFIDENCE)
                .then(|| Ask::CONFIDENCE.to_owned()),
        }
    }
}

/// The baseline's trial and the arm's.
pub fn first_trials(record: &Record, arm: usize) -> [&TrialResults; 2] {
    [0, arm].map(|arm| {
        record
            .results
            .first_trial(arm)
            .expect("a finished run has every arm")
    })
}

impl Pair {
    pub fn new(
        record: &Record,
        rows: &[Row],
        folds: &[Option<usize>],
        arm: usize,
    ) -> Result<Self, Error> {
        let settings = record.settings();
        let trials = first_trials(record, arm);
        let inputs = Inputs::new(record, rows, arm);
        let wanted: Vec<_> = inputs
            .reply
            .iter()
            .chain(&inputs.confidence)
            .cloned()
            .collect();
        let ends = rows
            .iter()
            .map(|row| match trials[1].final_state(&row.id)? {
                FinalState::Done(state) => {
                    let mut state = state.to_fields();
                    state.retain(|name, _| wanted.contains(name));
                    Some(state)
                }
                FinalState::Failed(_) => None,
            });
        let mut pair = Self {
            arm,
            training: Vec::new(),
            holdout: Vec::new(),
            inputs,
        };
        for (index, (row, end)) in rows.iter().zip(ends).enumerate() {
            let [baseline, cheap] = trials.map(|trial| &trial.by_item[index]);
            let (baseline_cost, cheap_cost) = Metric::CostAdjustedUsd.of_item(baseline).zip(Metric::CostAdjustedUsd.of_item(cheap)).ok_or_else(|| {
                invalid(format!("the cost of the row {} is unknown, and a router goes by costs. If a model has no price, give it with --prices", row.id))
            })?;
            let Some((baseline_score, cheap_score)) = baseline.score.zip(cheap.score) else {
                continue;
            };
            let columns = pair
                .inputs
                .columns
                .iter()
                .map(|name| (name.clone(), row.columns[name].clone()));
            let example = Example {
                index,
                group: record.groups.of_item(index),
                fold: folds[index].unwrap_or(0),
                has_failed: end.is_none(),
                state: columns.chain(end.unwrap_or_default()).collect(),
                baseline_score,
                gain: settings.score_scale() * (baseline_score - cheap_score),
                baseline_cost,
                cheap_cost,
            };
            if folds[index].is_some() {
                &mut pair.training
            } else {
                &mut pair.holdout
            }
            .push(example);
        }
        if pair.training.is_empty() || pair.holdout.is_empty() {
            return Err(invalid(
                "the run's rows have no scores to learn from. Give its experiment a `[judge]`",
            ));
        }
        Ok(pair)
    }
}
