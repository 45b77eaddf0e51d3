//! The most that routing between two arms could give: a router that knows each item's outcome.

use serde::Serialize;

use crate::analysis::stats::fieller::{mean, mean_of_known};
use crate::analysis::stats::means::ArmMeans;
use crate::analysis::stats::metric::Metric;
use crate::analysis::summary::Summary;

/// A score, with the cost of one pass over the items.
#[derive(Clone, Copy, Serialize)]
pub struct Point {
    pub score: f64,
    pub tokens: Option<f64>,
    pub cost_usd: Option<f64>,
}

impl Point {
    fn of_item(means: &ArmMeans, index: usize) -> Option<Self> {
        let results = || means.0.iter().map(|trial| &trial.by_item[index]);
        Some(Self {
            score: mean(results().filter_map(|result| result.score))?,
            tokens: mean_of_known(results().map(|result| Metric::Tokens.of_item(result))),
            cost_usd: mean_of_known(
                results().map(|result| Metric::CostAdjustedUsd.of_item(result)),
            ),
        })
    }

    fn of_all(items: impl Iterator<Item = Self> + Clone) -> Option<Self> {
        Some(Self {
            score: mean(items.clone().map(|item| item.score))?,
            tokens: items.clone().map(|item| item.tokens).sum(),
            cost_usd: items.map(|item| item.cost_usd).sum(),
        })
    }

    fn is_preferred_to(self, other: Self) -> bool {
        let costs = self.cost_usd.zip(other.cost_usd);
        let costs = costs.or(self.tokens.zip(other.tokens));
        let is_cheaper = costs.is_some_and(|(cost, other)| cost < other);
        self.score > other.score || self.score == other.score && is_cheaper
    }
}

/// A prediction. Each item goes to the arm that scored higher on it, and else to the cheaper.
#[derive(Serialize)]
pub struct Ceiling {
    pub baseline: String,
    pub arm: String,
    pub cap: u32,
    #[serde(flatten)]
    pub perfect: Point,
    /// The share of the items that would go to `arm`.
    pub share: f64,
    pub baseline_alone: Point,
    pub arm_alone: Point,
}

/// One for each arm beside the baseline, at the first cap, if both have scores.
pub fn ceilings(summary: &Summary) -> Vec<Ceiling> {
    let cap = summary.caps[0];
    let baseline = &summary.arms[0];
    let ceiling = |arm: &String| {
        let theirs = summary.means(baseline, cap);
        let ours = summary.means(arm, cap);
        let pairs: Vec<_> = (0..summary.corpus.items)
            .filter_map(|index| Point::of_item(&theirs, index).zip(Point::of_item(&ours, index)))
            .collect();
        let goes_to_arm = |(baseline, arm): &(Point, Point)| arm.is_preferred_to(*baseline);
        let chosen = |pair: &(Point, Point)| if goes_to_arm(pair) { pair.1 } else { pair.0 };
        Some(Ceiling {
            baseline: baseline.clone(),
            arm: arm.clone(),
            cap,
            perfect: Point::of_all(pairs.iter().map(chosen))?,
            share: mean(pairs.iter().map(|pair| u8::from(goes_to_arm(pair)).into()))?,
            baseline_alone: Point::of_all(pairs.iter().map(|pair| pair.0))?,
            arm_alone: Point::of_all(pairs.iter().map(|pair| pair.1))?,
        })
    };
    summary.arms[1..].iter().filter_map(ceiling).collect()
}
