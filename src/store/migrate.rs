//! Formats 1 to 3 stored no final states. Those follow from the node runs, by walking each arm again.

use std::collections::{HashMap, HashSet};

use crate::graph::arm::Arm;
use crate::graph::schedule::{self, Ending, Scheduler};
use crate::model::{FinalState, ItemId, Journal, Outcome, Row, RowSettings, TrialRecord};

pub(super) const FIRST_WITH_FINAL_STATES: u32 = 4;

/// Skips an arm that cannot be restored, which `Record::read` reports.
pub(super) fn add_final_states(journal: &mut Journal, rows: &[Row]) -> Result<(), schedule::Error> {
    let header = &journal.header;
    let Some(settings) = &header.settings.rows else {
        return Ok(());
    };
    let rows: HashMap<_, _> = rows.iter().map(|row| (&row.id, row)).collect();
    let arms: Vec<_> = header.settings.arms.iter().map(Arm::restore).collect();
    let plans = header.planned_items(&journal.rounds);
    for trial in &mut journal.trials {
        if let (Ok(arm), Some(items)) = (&arms[trial.id.arm], plans.get(&trial.id)) {
            let rows: Vec<_> = items
                .iter()
                .filter_map(|item| rows.get(item).copied())
                .collect();
            let states = walk(arm, settings, &rows, trial)?;
            trial.final_states.extend(states);
        }
    }
    Ok(())
}

fn walk(
    arm: &Arm,
    settings: &RowSettings,
    rows: &[&Row],
    trial: &TrialRecord,
) -> Result<Vec<(ItemId, FinalState)>, schedule::Error> {
    let items: Vec<_> = rows.iter().map(|row| row.id.clone()).collect();
    let first_state = |index: usize| settings.visible(rows[index]);
    let mut scheduler = Scheduler::with_states(&arm.graph, &items, arm.schedule, 1, first_state)?;
    let unfinished = HashSet::<_>::from_iter(scheduler.replay(&trial.nodes)?);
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
    Ok(rows.iter().enumerate().filter_map(end).collect())
}
