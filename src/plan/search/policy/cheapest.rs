//! The race for the cheapest variant that the hold-out is likely to confirm.
//!
//! Each variant has a chance of being confirmed, predicted from its differences to the baseline.
//! The incumbent is the cheapest whose chance is at least even. Only it and its cheaper rivals go
//! on, so nothing is spent on a costlier variant unless the incumbent falls.

use super::state::{Outlook, Race};
use crate::analysis::fieller::{normal_below, standard_error};

/// With this chance a variant can be the incumbent.
const LIKELY: f64 = 0.5;
/// With this chance the incumbent needs no more items.
const SURE: f64 = 0.95;
/// With less than this chance a variant is out.
const HOPELESS: f64 = 0.01;
/// A run of luck can last this many items, and many variants give many runs of luck.
const FEWEST_TO_BE_SURE: usize = 100;
/// Fewer items say too little of a variant's cost or chance to rule it out.
const FEWEST_TO_DROP: usize = 12;
/// A hold-out of this number over the margin squared nearly always confirms an equal arm.
const AMPLE: f64 = 1.5;
const Z: f64 = 1.96;

/// A variant against the baseline.
#[derive(Clone, Copy)]
struct Rival {
    arm: usize,
    /// The mean of the differences in score, their variance, and their number.
    gap: f64,
    variance: f64,
    items: f64,
    /// As a share of the baseline's on the same items.
    cost: f64,
}

impl Rival {
    fn new(race: &Race, arm: usize) -> Self {
        let pairs = race.pairs(arm, 0);
        let items = pairs.clone().count() as f64;
        let differences = pairs.clone().map(|(mark, base)| mark.score - base.score);
        let gap = differences.clone().sum::<f64>() / items;
        let squares: f64 = differences
            .map(|difference| (difference - gap).powi(2))
            .sum();
        let own_cost: f64 = pairs.clone().map(|(mark, _)| mark.cost).sum();
        let base_cost: f64 = pairs.map(|(_, base)| base.cost).sum();
        Self {
            arm,
            gap,
            // Half a disagreement more, so that a few equal items do not pass for certainty.
            variance: (squares + 0.5) / items,
            items,
            cost: own_cost / base_cost,
        }
    }

    /// The chance that a hold-out of this size puts the interval's lower end above the margin.
    fn chance(&self, holdout: f64, margin: f64) -> f64 {
        let reach = Z * (self.variance * holdout + 2.0).sqrt() / (holdout + 2.0);
        let spread = (self.variance / holdout + self.variance / self.items).sqrt();
        normal_below((self.gap + margin - reach) / spread)
    }
}

/// Whether the costs so far leave room for one arm to be cheaper than the other.
fn may_be_cheaper(race: &Race, one: usize, other: usize) -> bool {
    let pairs = race.pairs(one, other);
    let extra: Vec<_> = pairs.map(|(mark, other)| mark.cost - other.cost).collect();
    let mean = extra.iter().sum::<f64>() / extra.len() as f64;
    mean < Z * standard_error(&extra)
}

pub(super) fn outlook(race: &Race) -> Outlook {
    let mut rivals: Vec<_> = (race.arms().skip(1))
        .map(|arm| Rival::new(race, arm))
        .collect();
    rivals.sort_by(|a, b| a.cost.total_cmp(&b.cost).then(b.gap.total_cmp(&a.gap)));
    let holdout = race.holdout as f64;
    let ample = holdout
        .max(AMPLE / race.margin.powi(2))
        .min(f64::from(u32::MAX));
    let chance = |rival: &Rival, holdout| rival.chance(holdout, race.margin);
    let cheaper = || rivals.iter().filter(|rival| rival.cost < 1.0);
    let first_likely = |holdout| cheaper().find(|rival| chance(rival, holdout) >= LIKELY);

    let incumbent = first_likely(holdout);
    // A small hold-out may be unable to confirm anything. The race then still looks for the
    // variant that a larger one would confirm.
    let bar = incumbent.map_or(ample, |_| holdout);
    let to_beat = incumbent.map_or(0, |rival| rival.arm);
    let goes_on = |rival: &&Rival| match race.seen(rival.arm) {
        seen if seen < FEWEST_TO_DROP => true,
        seen if rival.arm == to_beat => seen < FEWEST_TO_BE_SURE || chance(rival, bar) < SURE,
        _ => chance(rival, bar) >= HOPELESS && may_be_cheaper(race, rival.arm, to_beat),
    };
    let open = rivals.iter().filter(|rival| race.has_items_left(rival.arm));
    let steps = open.filter(goes_on).map(|rival| race.step(rival.arm));

    let nearest = cheaper()
        .filter(|rival| rival.gap >= -race.margin - f64::EPSILON)
        .max_by(|a, b| chance(a, ample).total_cmp(&chance(b, ample)));
    let choice = incumbent.or(first_likely(ample)).or(nearest);
    Outlook {
        choice: choice.map(|rival| rival.arm),
        steps: steps.collect(),
    }
}
