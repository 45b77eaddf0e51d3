//! Putting a search's journal before the policy, and its answer into a round.

use std::sync::Arc;

use super::policy::{Advance, Mark, Move, Race, SearchBudget, can_finish, for_holdout, next_move};
use crate::analysis::fieller::mean;
use crate::analysis::{Evaluation, RaceResults, Spent, margin};
use crate::model::ModelJudge;
use crate::model::{ArmBatch, Goal, Journal, Remedy, Round, SearchSettings};
use crate::report::words::dollars;
use crate::run::Error;

/// The hold-out's items may cost this many times what the race's did.
const CAUTION: f64 = 1.25;

pub fn next_round(
    journal: &Arc<Journal>,
    search: &SearchSettings,
    spent: &Spent,
) -> Result<Round, Error> {
    let settings = &journal.header.settings;
    let results = RaceResults::new(journal);
    if let Some(model) = &results.unpriced
        && !results.has_one_model
        && search.goal == Goal::Cheapest
    {
        return Err(Error::Halted(Remedy::Prices.after(format!(
            "the search cannot tell which variant is cheaper, since {model} has no price. \
             Write it under [prices.{model:?}], and"
        ))));
    }
    if let Some(arm) = results
        .unseen
        .first()
        .filter(|_| search.goal == Goal::Cheapest)
    {
        return Err(Error::Halted(
            format!(
                "the search cannot tell what {} costs, since the meter saw no usage of its calls. \
             Make it ask through the meter, of a server that reports usage, and search again",
                settings.arms[*arm].name
            )
            .into(),
        ));
    }
    let marks = marks(&results, settings.score_scale());
    let baseline_score = mean(marks[0].iter().map(|mark| mark.score));
    let race = Race {
        goal: search.goal,
        margin: margin(
            settings.judge.margin,
            baseline_score.filter(|score| *score > 0.0),
        ),
        items: journal.header.items.len() - search.holdout,
        holdout: search.holdout,
        marks: &marks,
        budgets: &budgets(journal, search, spent, &results),
    };
    // The hold-out comes first in the order, and the race's items after it.
    let raced = |step: Advance| ArmBatch {
        arm: step.arm,
        start: search.holdout + marks[step.arm].len(),
        end: search.holdout + step.until,
    };
    let held_out = |arm| ArmBatch {
        arm,
        start: 0,
        end: search.holdout,
    };
    let (batches, is_last) = match next_move(&race) {
        Move::OverBudget => return Err(too_expensive(journal, &race)),
        Move::Race(steps) => (steps.into_iter().map(raced).collect(), false),
        Move::Choose(None) => (Vec::new(), true),
        Move::Choose(Some(0)) => (vec![held_out(0)], true),
        Move::Choose(Some(arm)) => (vec![held_out(0), held_out(arm)], true),
    };
    Ok(Round { batches, is_last })
}

fn too_expensive(journal: &Journal, race: &Race) -> Error {
    let has_dollars = journal
        .sessions
        .last()
        .is_some_and(|session| session.budget.cost.is_some());
    // The budget of dollars, if there is one, is the last.
    let mut budgets = race.budgets.iter().rev().enumerate();
    let empty = budgets.find(|(_, search_budget)| !can_finish(search_budget, race));
    let needed = empty.map_or(0.0, |(_, search_budget)| for_holdout(search_budget, race));
    let (amount, remedy) = match empty {
        Some((0, _)) if has_dollars => (dollars(needed), Remedy::MoreDollars),
        _ => (format!("{needed:.0} tokens"), Remedy::MoreTokens),
    };
    Error::Halted(remedy.after(format!(
        "the hold-out of {} items alone may take an estimated {amount}, which leaves nothing of \
         the budget for the race;",
        race.holdout
    )))
}

fn marks(results: &RaceResults, scale: f64) -> Vec<Vec<Mark>> {
    let stretched = |score: f64| scale * score - (scale - 1.0) * ModelJudge::TIE;
    let of_arm = |evaluations: &Vec<_>| {
        let marks = evaluations.iter().map(|evaluation| Mark {
            cost: results.cost(evaluation),
            score: stretched(evaluation.score),
        });
        marks.collect()
    };
    results.evaluations.iter().map(of_arm).collect()
}

fn budgets(
    journal: &Journal,
    search: &SearchSettings,
    spent: &Spent,
    results: &RaceResults,
) -> Vec<SearchBudget> {
    let arms = &results.evaluations;
    let evaluations = search.max_evaluations.map(|budget| SearchBudget {
        limit: budget as f64,
        spent: arms.iter().map(Vec::len).sum::<usize>() as f64,
        prices: vec![1.0; arms.len()],
    });
    // A check that asks a model is paid from the same budget.
    let scored = arms.iter().map(Vec::len).sum::<usize>().max(1) as f64;
    let prices = |of: fn(&Evaluation) -> f64, judging: f64| {
        let means = arms
            .iter()
            .filter_map(|evaluations| mean(evaluations.iter().map(of)));
        means
            .map(|price| (price + judging / scored) * CAUTION)
            .collect()
    };
    let judging = &spent.judging;
    // What only recordings answer costs nothing, until `resume --on-miss live` pays for a miss.
    let is_free = journal.header.settings.tapes.is_closed() && spent.requests == 0;
    let session = journal.sessions.last().filter(|_| !is_free);
    let budget = session.map(|session| session.budget).unwrap_or_default();
    let tokens = budget.tokens.map(|budget| SearchBudget {
        limit: budget as f64,
        spent: spent.tokens as f64,
        prices: prices(
            |evaluation| evaluation.tokens,
            judging.total().unwrap_or(0) as f64,
        ),
    });
    let dollars = budget.cost.map(|budget| SearchBudget {
        limit: budget.usd(),
        spent: spent.cost_usd.unwrap_or(0.0),
        prices: prices(
            |evaluation| evaluation.cost_usd,
            judging.cost_usd.unwrap_or(0.0),
        ),
    });
    [evaluations, tokens, dollars]
        .into_iter()
        .flatten()
        .collect()
}
