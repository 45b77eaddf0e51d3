//! Keeping a race to its budgets, with enough held back for the hold-out.

use super::state::{LEAST_STEP, Outlook, Race, SearchBudget, Step};
use crate::model::Goal;

/// A round takes at most this share of what is left, so that later rounds can use what it finds.
const ROUND_SHARE: f64 = 0.5;
/// Each try at a round that fits is this much of the one before.
const SHRINK: f64 = 0.8;

/// Whether the steps fit into a share of what the hold-out of any contender would leave.
fn covers(
    search_budget: &SearchBudget,
    race: &Race,
    steps: &[Step],
    choice: Option<usize>,
    share: f64,
) -> bool {
    let contenders = steps.iter().map(|step| step.arm).chain(choice);
    let rivals = contenders.filter(|arm| *arm != 0);
    let costliest = rivals
        .map(|arm| search_budget.price(arm))
        .fold(0.0, f64::max);
    let held_back = race.holdout as f64 * (search_budget.price(0) + costliest);
    let cost =
        |step: &Step| (step.until - race.seen(step.arm)) as f64 * search_budget.price(step.arm);
    steps.iter().map(cost).sum::<f64>()
        <= (search_budget.budget - search_budget.spent - held_back) * share
}

/// Whether the first few items left enough for the hold-out of any variant.
/// Later rounds keep that back themselves.
pub fn can_finish(search_budget: &SearchBudget, race: &Race) -> bool {
    let has_begun = race.arms().any(|arm| race.seen(arm) > LEAST_STEP);
    has_begun || search_budget.spent + for_holdout(search_budget, race) <= search_budget.budget
}

/// What the hold-out takes if the costliest variant is chosen.
pub fn for_holdout(search_budget: &SearchBudget, race: &Race) -> f64 {
    let rivals = race.arms().skip(1).map(|arm| search_budget.price(arm));
    race.holdout as f64 * (search_budget.price(0) + rivals.fold(0.0, f64::max))
}

/// The share of the race's part that is gone, if `choice` is to run on the hold-out.
pub fn used(search_budget: &SearchBudget, race: &Race, choice: usize) -> f64 {
    let held_back = race.holdout as f64 * (search_budget.price(0) + search_budget.price(choice));
    (search_budget.spent / (search_budget.budget - held_back).max(f64::MIN_POSITIVE)).min(1.0)
}

/// The outlook's steps, made shorter until they fit. Empty if none do.
pub(super) fn affordable(race: &Race, outlook: &Outlook) -> Vec<Step> {
    let fits = |steps: &[Step], share| {
        let mut search_budgets = race.search_budgets.iter();
        search_budgets
            .all(|search_budget| covers(search_budget, race, steps, outlook.choice, share))
    };
    let mut part = 1.0;
    loop {
        let steps = shortened(race, &outlook.steps, part);
        let is_shortest = (steps.iter()).all(|step| step.until <= race.seen(step.arm) + 1);
        if fits(&steps, if is_shortest { 1.0 } else { ROUND_SHARE }) {
            return steps;
        }
        if is_shortest {
            return Vec::new();
        }
        part *= SHRINK;
    }
}

fn shortened(race: &Race, steps: &[Step], part: f64) -> Vec<Step> {
    let shorten = |step: &Step| {
        let seen = race.seen(step.arm);
        let length = ((step.until - seen) as f64 * part).ceil() as usize;
        Step {
            arm: step.arm,
            until: seen + length,
        }
    };
    let steps = steps.iter().map(shorten).collect();
    match race.goal {
        Goal::Cheapest => race.paired_with(0, steps),
        Goal::Best => steps,
    }
}
