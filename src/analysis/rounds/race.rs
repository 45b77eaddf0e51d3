//! What each arm has scored and cost in the rounds of a search, item by item.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::analysis::stats::fieller::mean;
use crate::model::TrialRecord;
use crate::model::{Charge, ItemId, Journal, NodeRun, Request, TrialId};
use crate::results::{TrialResults, race_trials};

/// One arm on one item.
#[derive(Clone, Copy, Default)]
pub struct Evaluation {
    pub score: f64,
    pub tokens: f64,
    /// The adjusted cost of the requests that have a price.
    pub cost_usd: f64,
    /// The usage of a request is missing, so these are at least the arm's usual figures.
    is_unmetered: bool,
}

/// Each arm's evaluations, in the order of the race.
pub struct RaceResults {
    /// For each arm, in the order in which the race takes the items. The hold-out is not here.
    pub evaluations: Vec<Vec<Evaluation>>,
    /// A model that answered and has no price.
    pub unpriced: Option<String>,
    pub has_one_model: bool,
    /// The arms that made calls, none of which the meter saw any usage of.
    pub unseen: BTreeSet<usize>,
}

impl RaceResults {
    pub fn new(journal: &Arc<Journal>) -> Self {
        let order = journal.header.order();
        let trials = race_trials(journal);
        let mut evaluations = vec![Vec::new(); journal.header.settings.arms.len()];
        let mut unseen = BTreeSet::new();
        for (round, number) in journal.rounds.iter().zip(1..) {
            for batch in &round.batches {
                let id = TrialId::of_round(number, batch.arm, journal.header.settings.caps[0]);
                if let Some(trial) = trials.get(&id) {
                    unseen.extend(trial.nodes().any(NodeRun::is_call).then_some(batch.arm));
                    evaluations[batch.arm].extend(evaluate(trial, &order[batch.indices()]));
                }
            }
        }
        unseen.retain(|arm| {
            evaluations[*arm]
                .iter()
                .all(|evaluation| evaluation.tokens == 0.0)
        });
        evaluations.iter_mut().for_each(|of_arm| fill_gaps(of_arm));
        let of_arms = journal
            .requests
            .iter()
            .filter(|request| !request.is_judging());
        let charges = of_arms.flat_map(Request::charges);
        let model = |charge: &Charge| charge.model.clone();
        Self {
            evaluations,
            unseen,
            unpriced: charges
                .clone()
                .find(|charge| charge.cost.is_none())
                .map(model),
            has_one_model: charges.map(model).collect::<BTreeSet<_>>().len() <= 1,
        }
    }

    /// What "cheaper" goes by. Tokens stand in where a price is missing.
    pub fn cost(&self, evaluation: &Evaluation) -> f64 {
        match self.unpriced {
            None => evaluation.cost_usd,
            Some(_) => evaluation.tokens,
        }
    }
}

/// Lost usage must not make an arm look cheap.
fn fill_gaps(evaluations: &mut [Evaluation]) {
    let metered = || {
        evaluations
            .iter()
            .filter(|evaluation| !evaluation.is_unmetered)
    };
    let tokens = mean(metered().map(|evaluation| evaluation.tokens)).unwrap_or(0.0);
    let cost_usd = mean(metered().map(|evaluation| evaluation.cost_usd)).unwrap_or(0.0);
    for evaluation in evaluations
        .iter_mut()
        .filter(|evaluation| evaluation.is_unmetered)
    {
        evaluation.tokens = evaluation.tokens.max(tokens);
        evaluation.cost_usd = evaluation.cost_usd.max(cost_usd);
    }
}

/// In the order of `items`, up to the first that has no score yet.
fn evaluate(trial: &TrialResults, items: &[ItemId]) -> Vec<Evaluation> {
    // A few verdicts may be unreadable, and the race must get past those.
    let usual = mean(trial.by_item.iter().filter_map(|item| item.score)).unwrap_or(0.0);
    let stand_in = (!trial.stored().any(TrialRecord::lacks_verdicts)).then_some(usual);
    let evaluation = |item| {
        let bill = trial.result(item)?.bill.unwrap_or_default();
        Some(Evaluation {
            score: trial.score(item)?.value.or(stand_in)?,
            tokens: bill.tokens.known_sum,
            cost_usd: bill.cost_adjusted_usd.known_sum,
            is_unmetered: bill.is_unmetered,
        })
    };
    items.iter().map_while(evaluation).collect()
}
