//! The race for the top score.
//!
//! As in successive halving, the field shrinks as the budget goes. Three things differ. It shrinks
//! in small steps. An arm that has next to no chance of beating the leader leaves at once.
//! And an arm that was unlucky comes back if the leaders fade.
//!
//! The constants were chosen by measuring, with `benches/search.rs`.

use super::search_budget::used;
use super::state::{Mark, Outlook, Race};
use crate::analysis::fieller::{normal_below, normal_density};

/// Before anything is known, arms' mean scores are taken to vary this much about the field's.
const FIELD_VARIANCE: f64 = 0.1;
/// Each estimate of how much scores vary starts from so many items with this variance.
const ASSUMED_ITEMS: f64 = 8.0;
const ASSUMED_VARIANCE: f64 = 0.12;
/// An arm goes on while it can be expected to add this much to the top score.
const LEAST_PROMISE: f64 = 0.0016;
/// The leader is the arm whose strength is highest after taking off so many standard errors.
const CAUTION: f64 = 0.5;
/// Rivals are ranked by their strength with so many standard errors added.
const OPTIMISM: f64 = 1.0;
/// At 1 the field would halve at even steps of the budget. More makes it shrink sooner.
const HASTE: f64 = 2.0;
/// Without a budget, each halving of the field may take this many times the race's items.
const USUAL_EFFORT: f64 = 2.0;
const PASSES: usize = 4;

/// An estimate with the square of its standard error.
#[derive(Clone, Copy)]
struct Belief {
    mean: f64,
    variance: f64,
}

/// The variance of the mean of values that are each the sum of `parts` scores.
fn noise(values: impl Iterator<Item = f64> + Clone, parts: f64) -> f64 {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    let squares: f64 = values.map(|value| (value - mean).powi(2)).sum();
    (squares + parts * ASSUMED_ITEMS * ASSUMED_VARIANCE) / (count + ASSUMED_ITEMS) / count
}

/// How easy each item is. The arms that have come furthest say the most.
fn eases(race: &Race, strengths: &[f64]) -> Vec<f64> {
    let longest = race.marks.iter().map(Vec::len).max().unwrap_or(0);
    let mut sums = vec![(0.0, 0.0); longest];
    for (marks, strength) in race.marks.iter().zip(strengths) {
        let weight = (marks.len() as f64).powi(2);
        for (mark, (sum, weights)) in marks.iter().zip(&mut sums) {
            *sum += weight * (mark.score - strength);
            *weights += weight;
        }
    }
    sums.iter().map(|(sum, weights)| sum / weights).collect()
}

fn beyond_ease<'a>(marks: &'a [Mark], eases: &'a [f64]) -> impl Iterator<Item = f64> + Clone {
    marks
        .iter()
        .zip(eases)
        .map(|(mark, ease)| mark.score - ease)
}

/// Splits each score into the item's ease and the arm's strength, so that arms which have had
/// different numbers of items can be compared.
fn strengths(race: &Race) -> Vec<Belief> {
    let mut strengths = vec![0.0; race.marks.len()];
    let mut ease = Vec::new();
    for _ in 0..PASSES {
        ease = eases(race, &strengths);
        for (marks, strength) in race.marks.iter().zip(&mut strengths) {
            *strength = beyond_ease(marks, &ease).sum::<f64>() / marks.len() as f64;
        }
    }
    let field = strengths.iter().sum::<f64>() / strengths.len() as f64;
    let shrunk = |(marks, strength): (&Vec<Mark>, f64)| {
        let noise = noise(beyond_ease(marks, &ease), 1.0);
        let trust = FIELD_VARIANCE / (FIELD_VARIANCE + noise);
        Belief {
            mean: (strength - field) * trust,
            variance: noise * trust,
        }
    };
    race.marks.iter().zip(strengths).map(shrunk).collect()
}

/// How far an arm is ahead of the leader. Two arms that answer alike are told apart sooner.
fn lead(race: &Race, strengths: &[Belief], arm: usize, leader: usize) -> Belief {
    let pairs = race.pairs(arm, leader);
    let noise = noise(pairs.map(|(mark, other)| mark.score - other.score), 2.0);
    Belief {
        mean: strengths[arm].mean - strengths[leader].mean,
        variance: 1.0 / (1.0 / noise + 1.0 / (2.0 * FIELD_VARIANCE)),
    }
}

impl Belief {
    /// The mean with so many standard errors added.
    fn plus(self, errors: f64) -> f64 {
        self.mean + errors * self.variance.sqrt()
    }

    /// The expected value, counting any value below zero as zero.
    fn promise(self) -> f64 {
        let error = self.variance.sqrt();
        let z = self.mean / error;
        error * (z * normal_below(z) + normal_density(z))
    }
}

/// How many arms may still race: all at first, and two when the budget is gone.
fn indices(race: &Race, leader: usize) -> usize {
    let arms = race.marks.len() as f64;
    let evaluations: usize = race.arms().map(|arm| race.seen(arm)).sum();
    let usual = USUAL_EFFORT * arms.log2() * race.items as f64;
    let of_budgets = race
        .budgets
        .iter()
        .map(|search_budget| used(search_budget, race, leader));
    let used = of_budgets
        .reduce(f64::max)
        .unwrap_or(evaluations as f64 / usual);
    let left = (1.0 - used).max(0.0).powf(HASTE);
    (2.0 * (arms / 2.0).powf(left)).round() as usize
}

pub(super) fn outlook(race: &Race) -> Outlook {
    let strengths = strengths(race);
    let costs: Vec<_> = race.arms().map(|arm| race.mean_cost(arm)).collect();

    let merit = |arm: usize| strengths[arm].plus(-CAUTION);
    let by_merit = |&a: &usize, &b: &usize| {
        let cheaper = costs[b].total_cmp(&costs[a]);
        merit(a).total_cmp(&merit(b)).then(cheaper)
    };
    let leader = race.arms().max_by(by_merit).unwrap_or(0);

    let open = race.arms().filter(|arm| race.has_items_left(*arm));
    let mut rivals: Vec<_> = (open.filter(|arm| *arm != leader))
        .map(|arm| (arm, lead(race, &strengths, arm, leader)))
        .collect();
    rivals.retain(|(_, lead)| lead.promise() >= LEAST_PROMISE);
    rivals.sort_by(|a, b| b.1.plus(OPTIMISM).total_cmp(&a.1.plus(OPTIMISM)));

    let leads_on = race.has_items_left(leader) && !rivals.is_empty();
    let field = leads_on.then_some(leader).into_iter();
    let field = field.chain(rivals.iter().map(|(arm, _)| *arm));
    let mut steps: Vec<_> = field
        .take(indices(race, leader))
        .map(|arm| race.step(arm))
        .collect();
    // Those that lag catch up before the others go on.
    let nearest = steps.iter().map(|step| step.until).min().unwrap_or(0);
    steps.retain(|step| race.seen(step.arm) < nearest);
    Outlook {
        choice: Some(leader),
        steps,
    }
}
