//! What each arm has scored and cost in the rounds of a search, item by item.

use std::collections::{BTreeSet, HashMap};

use crate::analysis::stats::fieller::mean;
use crate::model::{Charge, ItemId, Journal, NodeRun, Request, TrialId};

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
    pub fn of(whole: &Journal) -> Self {
        let order = whole.header.order();
        let by_id: HashMap<_, _> = whole.trials.iter().map(|trial| (trial.id, trial)).collect();
        let mut evaluations = vec![Vec::new(); whole.header.settings.arms.len()];
        let mut unseen = BTreeSet::new();
        let rounds = whole.rounds.iter().zip(1..);
        for (round, number) in rounds.filter(|(round, _)| !round.is_last) {
            for batch in &round.batches {
                let id = TrialId::of_round(number, batch.arm, whole.header.settings.caps[0]);
                let Some(trial) = by_id.get(&id) else {
                    continue;
                };
                unseen.extend(
                    trial
                        .nodes
                        .iter()
                        .any(NodeRun::is_call)
                        .then_some(batch.arm),
                );
                let items = &order[batch.places()];
                let mut bills = HashMap::<&ItemId, Evaluation>::new();
                for request in trial.requests.iter().map(|place| &whole.requests[*place]) {
                    let Some((_, node)) = request.owner else {
                        continue;
                    };
                    let served = trial.nodes[node].items();
                    for item in served {
                        add(bills.entry(item).or_default(), request, served.len());
                    }
                }
                // A few verdicts may be unreadable, and the race must get past those.
                let usual =
                    mean(trial.scores.values().filter_map(|score| score.value)).unwrap_or(0.0);
                let stand_in = (!trial.lacks_verdicts()).then_some(usual);
                let evaluation = |item| {
                    Some(Evaluation {
                        score: trial.scores.get(item)?.value.or(stand_in)?,
                        ..bills.get(item).copied().unwrap_or_default()
                    })
                };
                evaluations[batch.arm].extend(items.iter().map_while(evaluation));
            }
        }
        unseen.retain(|arm| {
            evaluations[*arm]
                .iter()
                .all(|evaluation| evaluation.tokens == 0.0)
        });
        evaluations.iter_mut().for_each(|of_arm| fill_gaps(of_arm));
        let of_arms = whole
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
    let whole = || {
        evaluations
            .iter()
            .filter(|evaluation| !evaluation.is_unmetered)
    };
    let tokens = mean(whole().map(|evaluation| evaluation.tokens)).unwrap_or(0.0);
    let cost_usd = mean(whole().map(|evaluation| evaluation.cost_usd)).unwrap_or(0.0);
    for evaluation in evaluations
        .iter_mut()
        .filter(|evaluation| evaluation.is_unmetered)
    {
        evaluation.tokens = evaluation.tokens.max(tokens);
        evaluation.cost_usd = evaluation.cost_usd.max(cost_usd);
    }
}

/// A request that served several items is split evenly among them.
fn add(bill: &mut Evaluation, request: &Request, among: usize) {
    let billed = request.charges().iter().filter_map(|charge| charge.cost);
    let costs = billed.chain(request.inherited_discount);
    bill.is_unmetered |= request.is_unmetered();
    bill.tokens += request.buckets().total() as f64 / among as f64;
    bill.cost_usd += costs.map(|cost| cost.usd()).sum::<f64>() / among as f64;
}
