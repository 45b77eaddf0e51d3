//! Choosing the stored trials and items that a report's figures come from.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::part::Part;
use super::trial::TrialResults;
use crate::model::{Header, ItemId, Journal, Micros, StoredArm, TrialId, TrialPlan};

/// The results of some arms on some items.
#[derive(Clone)]
pub struct Table {
    /// The run's header, with only those arms and items.
    pub header: Header,
    /// In the order in which they began.
    pub trials: Vec<TrialResults>,
}

/// The planned trials whose figures are reported.
///
/// For a search those are the hold-out's. For a run that goes on until it is decided, they are the
/// rounds that every arm has finished. For shards of the items, they are the finished shards.
fn reported_plans(journal: &Journal) -> Vec<TrialPlan> {
    let settings = &journal.header.settings;
    let mut plans = journal.header.trial_plans(&journal.rounds);
    let unfinished: BTreeSet<_> = journal
        .unfinished()
        .iter()
        .map(|plan| plan.trial.round)
        .collect();
    let mut rounds: BTreeSet<_> = plans.iter().map(|plan| plan.trial.round).collect();
    if settings.search().is_some() {
        rounds = BTreeSet::from_iter(journal.last_round());
    } else if settings.rounds.is_some() {
        rounds.retain(|round| unfinished.first().is_none_or(|first| round < first));
        // The first round is shown even if it is unfinished, as there is nothing else to show.
        rounds.insert(1);
    } else if rounds != unfinished {
        rounds.retain(|round| !unfinished.contains(round));
    } else if let Some(begun) = journal.trials.first() {
        rounds = [begun.id.round].into();
    }
    plans.retain(|plan| rounds.contains(&plan.trial.round));
    plans
}

/// The arms whose figures are reported, by their indices in the journal.
pub fn reported_arms(journal: &Journal) -> Vec<usize> {
    let settings = &journal.header.settings;
    if settings.search().is_none() {
        return (0..settings.arms.len()).collect();
    }
    let holdout = journal.rounds.iter().filter(|round| round.is_last);
    let finalists = holdout
        .flat_map(|round| &round.batches)
        .map(|batch| batch.arm);
    Vec::from_iter(BTreeSet::from_iter(finalists.chain([0])))
}

/// Moves the times of each reported round or shard, as if it had begun when its arm's last one ended.
pub fn join_clocks(journal: &mut Journal) {
    let reported: HashSet<_> = reported_plans(journal)
        .iter()
        .map(|plan| plan.trial)
        .collect();
    let mut elapsed = HashMap::<_, Micros>::new();
    for trial in journal
        .trials
        .iter_mut()
        .filter(|trial| reported.contains(&trial.id))
    {
        let delay = elapsed
            .entry(TrialId {
                round: 0,
                ..trial.id
            })
            .or_default();
        for run in &mut trial.nodes {
            run.ready += *delay;
            run.start += *delay;
            run.end += *delay;
        }
        for index in &trial.requests {
            journal.requests[*index].start.start += *delay;
        }
        *delay += trial.end.as_ref().map_or(Micros(0), |end| end.wall);
    }
}

/// Each trial of a search's race by itself, under the id that it has in the journal.
pub fn race_trials(journal: &Arc<Journal>) -> HashMap<TrialId, TrialResults> {
    let race = journal
        .rounds
        .split(|round| round.is_last)
        .next()
        .unwrap_or_default();
    let items = journal.header.planned_items(race);
    let ids = journal.trials.iter().map(|trial| trial.id).enumerate();
    let results = ids.filter_map(|(index, id)| {
        let items = items.get(&id)?;
        let part = Part::new(journal, index, id.arm, items.clone());
        Some((id, TrialResults::new(id, items.clone(), vec![part])))
    });
    results.collect()
}

/// Keeps these arms, without the agents that only other variants have.
fn keep_arms(header: &mut Header, kept: &[usize]) {
    let settings = &mut header.settings;
    let all = std::mem::take(&mut settings.arms);
    settings.arms = kept.iter().map(|arm| all[*arm].clone()).collect();
    let is_used_by = |arms: &[StoredArm], agent: &String| {
        let mut agents = arms.iter().flat_map(|arm| arm.variant.agents.values());
        agents.any(|used| used == agent)
    };
    settings
        .agents
        .retain(|agent, _| is_used_by(&settings.arms, agent) || !is_used_by(&all, agent));
}

impl Table {
    /// What a run's report is about. An arm's rounds or shards make one trial.
    pub fn reported(journal: &Arc<Journal>) -> Self {
        let arms = reported_arms(journal);
        let plans = reported_plans(journal).into_iter();
        let plans: HashMap<_, _> = plans.map(|plan| (plan.trial, plan.items)).collect();

        let mut header = journal.header.clone();
        keep_arms(&mut header, &arms);
        if header.settings.search().is_some() {
            let holdout = header.deciding_items();
            header.items.retain(|(item, _)| holdout.contains(item));
        } else if header.settings.is_in_parts() {
            let taken: HashSet<_> = plans.values().flat_map(|items| items.iter()).collect();
            header.items.retain(|(item, _)| taken.contains(item));
        }
        let items: Arc<[_]> = header.item_ids().collect();

        let mut parts = IndexMap::<_, Vec<_>>::new();
        for (index, stored) in journal.trials.iter().enumerate() {
            let of_part = match stored.id.round {
                0 => Some(&items),
                _ => plans.get(&stored.id),
            };
            if let Some((of_part, arm)) = of_part.zip(arms.binary_search(&stored.id.arm).ok()) {
                let id = TrialId {
                    arm,
                    round: 0,
                    ..stored.id
                };
                parts
                    .entry(id)
                    .or_default()
                    .push(Part::new(journal, index, arm, of_part.clone()));
            }
        }
        let trial = |(id, parts)| TrialResults::new(id, items.clone(), parts);
        Self {
            trials: parts.into_iter().map(trial).collect(),
            header,
        }
    }

    fn at_first_cap(&self, arm: usize) -> impl Iterator<Item = &TrialResults> {
        let cap = self.header.settings.caps[0];
        self.trials
            .iter()
            .filter(move |trial| (trial.id.arm, trial.id.cap) == (arm, cap))
    }

    /// An arm's first repeat at the first cap, which labels and routers go by.
    pub fn first_trial(&self, arm: usize) -> Option<&TrialResults> {
        self.at_first_cap(arm).min_by_key(|trial| trial.id.repeat)
    }

    /// The header of a plain run of two arms at one cap.
    fn header_of_pair(&self, arms: [StoredArm; 2], repeat: u32) -> Header {
        let mut header = self.header.clone();
        header.shard = None;
        header.earlier_comparisons.clear();
        let settings = &mut header.settings;
        settings.arms = arms.into();
        settings.repeat = repeat;
        settings.caps.truncate(1);
        settings.rounds = None;
        settings.item_shards = None;
        header
    }

    /// An arm of an older run as the baseline of one of this run's. Both runs must have the same items.
    pub fn against(&self, arm: usize, old: &Self, old_arm: usize) -> Self {
        let mut baseline = old.header.settings.arms[old_arm].clone();
        baseline.name.insert_str(0, "the old ");
        let arms = [baseline, self.header.settings.arms[arm].clone()];
        let repeats = self.header.settings.repeat.min(old.header.settings.repeat);
        let header = self.header_of_pair(arms, repeats);

        let mut trials = Vec::new();
        for (side, (table, arm)) in [(old, old_arm), (self, arm)].into_iter().enumerate() {
            for trial in table
                .at_first_cap(arm)
                .filter(|trial| trial.id.repeat <= repeats)
            {
                let mut trial = trial.clone();
                trial.id.arm = side;
                trial.id.cap = header.settings.caps[0];
                trial.parts.iter_mut().for_each(|part| part.arm = side);
                trial.session = None;
                trials.push(trial);
            }
        }
        Self { header, trials }
    }

    /// A router beside the baseline, put together from the trials of the two arms that it chooses between.
    ///
    /// `is_kept` has the items, and says which stay with the cheap arm. A router that `sees_reply`
    /// pays for the cheap attempt on the others too.
    pub fn routed(
        &self,
        name: &str,
        [baseline, cheap]: [&TrialResults; 2],
        is_kept: &HashMap<&ItemId, bool>,
        sees_reply: bool,
    ) -> Self {
        let mut arms =
            [baseline, cheap].map(|trial| self.header.settings.arms[trial.id.arm].clone());
        arms[1].name = name.into();
        let mut header = self.header_of_pair(arms, 1);
        header.items.retain(|(item, _)| is_kept.contains_key(item));
        let items: Arc<[_]> = header.item_ids().collect();

        let parts_of =
            |trial: &TrialResults, arm: usize, is_wanted: &dyn Fn(bool) -> bool| -> Vec<_> {
                let is_wanted =
                    |item: &ItemId| is_kept.get(item).is_some_and(|kept| is_wanted(*kept));
                trial
                    .parts
                    .iter()
                    .map(|part| part.subset(arm, is_wanted))
                    .collect()
            };
        let mut routed = parts_of(cheap, 1, &|kept| kept || sees_reply);
        let sent = parts_of(baseline, 0, &|kept| !kept);
        routed.extend(sent.into_iter().map(|part| part.in_subgraph("baseline")));

        let trial = |arm, parts| {
            let id = TrialId {
                arm,
                repeat: 1,
                ..baseline.id
            };
            TrialResults {
                session: None,
                ..TrialResults::new(id, items.clone(), parts)
            }
        };
        Self {
            trials: vec![trial(0, parts_of(baseline, 0, &|_| true)), trial(1, routed)],
            header,
        }
    }
}
