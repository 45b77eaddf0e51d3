//! Formats 1 to 3 stored no final states. Those follow from the node runs, by walking each arm again.

use std::collections::{HashMap, HashSet};

use crate::graph::arm::Arm;
use crate::graph::schedule::{Ending, Scheduler};
use crate::model::{FinalState, ItemId, Journal, Outcome, Row, RowSettings, TrialRecord};

pub(super) const FIRST_WITH_FINAL_STATES: u32 = 4;

/// An arm that cannot be restored is left for whatever needs it to report.
pub(super) fn add_final_states(journal: &mut Journal, rows: &[Row]) {
    let header = &journal.header;
    let Some(settings) = &header.settings.rows else {
        return;
    };
    let rows: HashMap<_, _> = rows.iter().map(|row| (&row.id, row)).collect();
    let arms: Vec<_> = header.settings.arms.iter().map(Arm::restore).collect();
    let plans = header.trial_plans(&journal.rounds).into_iter();
    let plans: HashMap<_, _> = plans.map(|plan| (plan.trial, plan.items)).collect();
    for trial in &mut journal.trials {
        if let (Ok(arm), Some(items)) = (&arms[trial.id.arm], plans.get(&trial.id)) {
            let rows: Vec<_> = items
                .iter()
                .filter_map(|item| rows.get(item).copied())
                .collect();
            let states = walk(arm, settings, &rows, trial).unwrap_or_default();
            trial.final_states.extend(states);
        }
    }
}

fn walk(
    arm: &Arm,
    settings: &RowSettings,
    rows: &[&Row],
    trial: &TrialRecord,
) -> Option<Vec<(ItemId, FinalState)>> {
    let items: Vec<_> = rows.iter().map(|row| row.id.clone()).collect();
    let first_state = |index: usize| settings.visible(rows[index]);
    let mut scheduler =
        Scheduler::with_states(&arm.graph, &items, arm.schedule, 1, first_state).ok()?;
    let unfinished = HashSet::<_>::from_iter(scheduler.replay(&trial.nodes).ok()?);
    let mut failures = HashMap::new();
    for run in &trial.nodes {
        if let Outcome::Failed(failure) = &run.outcome {
            failures.extend(
                run.items()
                    .iter()
                    .map(|item| (item, failure.message.clone())),
            );
        }
    }
    let end = |(index, row): (usize, &&Row)| {
        let state = match scheduler.outcome_of(index)? {
            (Ending::Failed, _) => FinalState::Failed(failures.remove(&row.id).unwrap_or_default()),
            _ if unfinished.contains(&row.id) => return None,
            (_, state) => settings.final_state(row, state),
        };
        Some((row.id.clone(), state))
    };
    Some(rows.iter().enumerate().filter_map(end).collect())
}
