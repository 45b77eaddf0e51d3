//! Keeping a race to its budgets, with enough held back for the hold-out.

use super::state::{Advance, LEAST_STEP, Outlook, Race, SearchBudget};
use crate::model::Goal;

/// A round takes at most this share of what is left, so that later rounds can use what it finds.
const ROUND_SHARE: f64 = 0.5;
/// Each try at a round that fits is this much of the one before.
const SHRINK: f64 = 0.8;

/// Whether the steps fit into a share of what the hold-out of any contender would leave.
fn covers(
    budget: &SearchBudget,
    race: &Race,
    steps: &[Advance],
    choice: Option<usize>,
    share: f64,
) -> bool {
    let contenders = steps.iter().map(|step| step.arm).chain(choice);
    let rivals = contenders.filter(|arm| *arm != 0);
    let costliest = rivals.map(|arm| budget.price(arm)).fold(0.0, f64::max);
    let held_back = race.holdout as f64 * (budget.price(0) + costliest);
    let cost = |step: &Advance| (step.until - race.seen(step.arm)) as f64 * budget.price(step.arm);
    steps.iter().map(cost).sum::<f64>() <= (budget.limit - budget.spent - held_back) * share
}

/// Whether the first few items left enough for the hold-out of any variant.
/// Later rounds keep that back themselves.
pub fn can_finish(budget: &SearchBudget, race: &Race) -> bool {
    let has_begun = race.arms().any(|arm| race.seen(arm) > LEAST_STEP);
    has_begun || budget.spent + for_holdout(budget, race) <= budget.limit
}

/// What the hold-out takes if the costliest variant is chosen.
pub fn for_holdout(budget: &SearchBudget, race: &Race) -> f64 {
    let rivals = race.arms().skip(1).map(|arm| budget.price(arm));
    race.holdout as f64 * (budget.price(0) + rivals.fold(0.0, f64::max))
}

/// The share of the race's part that is gone, if `choice` is to run on the hold-out.
pub fn used(budget: &SearchBudget, race: &Race, choice: usize) -> f64 {
    let held_back = race.holdout as f64 * (budget.price(0) + budget.price(choice));
    (budget.spent / (budget.limit - held_back).max(f64::MIN_POSITIVE)).min(1.0)
}

/// The outlook's steps, made shorter until they fit. Empty if none do.
pub(super) fn affordable(race: &Race, outlook: &Outlook) -> Vec<Advance> {
    let fits = |steps: &[Advance], share| {
        let mut budgets = race.budgets.iter();
        budgets.all(|budget| covers(budget, race, steps, outlook.choice, share))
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

fn shortened(race: &Race, steps: &[Advance], part: f64) -> Vec<Advance> {
    let shorten = |step: &Advance| {
        let seen = race.seen(step.arm);
        let length = ((step.until - seen) as f64 * part).ceil() as usize;
        Advance {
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
