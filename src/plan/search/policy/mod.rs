//! Which variant to try next, and when to choose. Nothing here does I/O or keeps state.
//!
//! All arms take the race's items in one order, so an arm's marks are a prefix of that order and
//! any two arms can be paired. The next move follows from the marks alone. That lets a killed
//! search go on where it was, and lets a benchmark play the policy thousands of times on a table.

mod best;
mod cheapest;
mod search_budget;
mod state;

use crate::model::Goal;
pub use search_budget::{can_finish, for_holdout};
pub use state::{Advance, Mark, Race, SearchBudget};
use state::{LEAST_STEP, Outlook};

/// What a search does next.
#[derive(Debug, PartialEq)]
pub enum Move {
    Race(Vec<Advance>),
    Choose(Option<usize>),
    /// A budget cannot pay for a race and its hold-out.
    OverBudget,
}

pub fn next_move(race: &Race) -> Move {
    let outlook = match race.goal {
        _ if race.marks.iter().any(Vec::is_empty) => opening(race),
        Goal::Cheapest => cheapest::outlook(race),
        Goal::Best => best::outlook(race),
    };
    let steps = search_budget::affordable(race, &outlook);
    if !steps.is_empty() {
        Move::Race(steps)
    } else if race
        .budgets
        .iter()
        .all(|search_budget| can_finish(search_budget, race))
    {
        Move::Choose(outlook.choice)
    } else {
        Move::OverBudget
    }
}

/// Every arm takes a few items. Before any price is known, that is one each.
fn opening(race: &Race) -> Outlook {
    let is_blind = race
        .budgets
        .iter()
        .any(|search_budget| search_budget.prices.is_empty());
    let until = if is_blind { 1 } else { LEAST_STEP };
    let step = |arm| Advance {
        arm,
        until: until.min(race.items),
    };
    Outlook {
        choice: None,
        steps: race.arms().map(step).collect(),
    }
}
