//! A run in rounds, as the ordinary run that its figures come from.
//!
//! For a search that is the baseline and the chosen arm on the hold-out. For a run that went on
//! until it was decided, it is every arm on the rounds that all of them finished. For shards of the items,
//! it is the shards that are finished. Every report can then treat it as any other run.

use std::collections::{BTreeSet, HashSet};

use crate::model::{Journal, Micros, Round, TrialId, TrialPlan, TrialRecord};

/// The trials whose figures are reported.
fn reported(whole: &Journal) -> Vec<TrialPlan> {
    let mut trial_plans = whole.header.trial_plans(&whole.rounds);
    if whole.header.settings.search().is_some() {
        let holdout = whole.rounds.iter().position(|round| round.is_last);
        trial_plans.retain(|trial_plan| Some(trial_plan.trial.round as usize - 1) == holdout);
        return trial_plans;
    }
    if whole.header.settings.item_shards.is_some() {
        let unfinished: HashSet<_> = whole
            .unfinished()
            .iter()
            .map(|trial_plan| trial_plan.trial.round)
            .collect();
        let is_finished = |trial_plan: &TrialPlan| !unfinished.contains(&trial_plan.trial.round);
        if trial_plans.iter().any(is_finished) {
            trial_plans.retain(is_finished);
        } else {
            let begun = whole.trials.first().map(|trial| trial.id.round);
            trial_plans
                .retain(|trial_plan| begun.is_none_or(|round| trial_plan.trial.round == round));
        }
        return trial_plans;
    }
    // The first round is shown even if it is unfinished, as there is nothing else to show.
    let unfinished = whole
        .unfinished()
        .first()
        .map(|trial_plan| trial_plan.trial.round.max(2));
    trial_plans.retain(|trial_plan| unfinished.is_none_or(|round| trial_plan.trial.round < round));
    trial_plans
}

/// The arms of the narrowed run, by their places in the whole one.
pub fn arms(whole: &Journal) -> Vec<usize> {
    let batches = whole
        .rounds
        .iter()
        .filter(|round| round.is_last)
        .flat_map(|round: &Round| &round.batches);
    match whole.header.settings.search() {
        Some(_) => Vec::from_iter(
            batches
                .map(|batch| batch.arm)
                .chain([0])
                .collect::<BTreeSet<_>>(),
        ),
        None => (0..whole.header.settings.arms.len()).collect(),
    }
}

pub fn narrow(whole: &Journal) -> Journal {
    let trial_plans = reported(whole);
    let arms = arms(whole);
    let mut header = whole.header.clone();
    let order = header.order();
    let items: HashSet<_> = match header.settings.search() {
        Some(search) => order.iter().take(search.holdout).collect(),
        None => trial_plans
            .iter()
            .flat_map(|trial_plan| trial_plan.items.iter())
            .collect(),
    };
    header.items.retain(|(item, _)| items.contains(item));
    let all = &whole.header.settings.arms;
    header.settings.arms = arms.iter().map(|arm| all[*arm].clone()).collect();
    // The agents that variants of their own have are shown only with those variants.
    let own_agents =
        |arm: &crate::model::StoredArm| Vec::from_iter(arm.variant.agents.values().cloned());
    let shown: HashSet<_> = header.settings.arms.iter().flat_map(own_agents).collect();
    for agent in all
        .iter()
        .flat_map(own_agents)
        .filter(|agent| !shown.contains(agent))
    {
        header.settings.agents.remove(&agent);
    }
    let mut narrowed = Journal {
        header,
        sessions: whole.sessions.clone(),
        trials: Vec::new(),
        requests: Vec::new(),
        rounds: Vec::new(),
        stop: whole.stop.clone(),
        later_prices: whole.later_prices.clone(),
    };
    let wanted: HashSet<_> = trial_plans
        .iter()
        .map(|trial_plan| trial_plan.trial)
        .collect();
    let as_one = |id: TrialId| {
        let arm = arms
            .binary_search(&id.arm)
            .ok()
            .filter(|_| wanted.contains(&id))?;
        Some(TrialId {
            arm,
            round: 0,
            ..id
        })
    };
    for part in &whole.trials {
        if let Some(id) = as_one(part.id) {
            append(&mut narrowed, id, part, whole);
        }
    }
    for request in whole.requests.iter().filter(|request| request.is_judging()) {
        if let Some(id) = as_one(request.start.trial) {
            let mut request = request.clone();
            request.start.trial = id;
            narrowed.requests.push(request);
        }
    }
    narrowed
}

/// Adds one round's trial to the end of its arm's, as if it had begun when that ended.
fn append(narrowed: &mut Journal, id: TrialId, part: &TrialRecord, whole: &Journal) {
    let known = narrowed.trials.iter().position(|trial| trial.id == id);
    let place = known.unwrap_or(narrowed.trials.len());
    let before = known.map(|place| &narrowed.trials[place]);
    let delay = before
        .and_then(|earlier| earlier.end.as_ref())
        .map_or(Micros(0), |end| end.wall);
    let nodes_before = before.map_or(0, |earlier| earlier.nodes.len());

    let mut part = part.clone();
    part.id = id;
    part.routes.iter_mut().for_each(|route| route.trial = id);
    part.end.iter_mut().for_each(|end| end.trial = id);
    for run in &mut part.nodes {
        run.trial = id;
        run.ready += delay;
        run.start += delay;
        run.end += delay;
    }
    for index in &mut part.requests {
        let mut request = whole.requests[*index].clone();
        request.start.trial = id;
        request.start.start += delay;
        request.owner = request.owner.map(|(_, node)| (place, nodes_before + node));
        *index = narrowed.requests.len();
        narrowed.requests.push(request);
    }
    match narrowed.trials.get_mut(place) {
        Some(trial) => join(trial, part),
        None => narrowed.trials.push(part),
    }
}

fn join(trial: &mut TrialRecord, part: TrialRecord) {
    trial.resumed |= part.resumed;
    trial.session = part.session;
    if part.carried_over > 0 {
        trial.carried_over = trial.nodes.len() + part.carried_over;
    }
    trial.nodes.extend(part.nodes);
    trial.requests.extend(part.requests);
    trial.routes.extend(part.routes);
    trial.scores.extend(part.scores);
    if let Some((end, later)) = trial.end.as_mut().zip(part.end) {
        end.wall += later.wall;
        end.slept += later.slept;
        end.failed.extend(later.failed);
        end.halted.extend(later.halted);
    }
}
