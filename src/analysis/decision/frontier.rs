//! The arms that no other beats on both cost and score, at the first cap.

use super::objection::Objection;
use crate::analysis::summary::Summary;

struct Point<'a> {
    arm: &'a str,
    cost: f64,
    score: f64,
}

impl<'a> Point<'a> {
    /// `None` if either figure is unknown, or is not the arm's own doing.
    fn new(summary: &Summary, arm: &'a str) -> Option<Self> {
        let cap = summary.caps[0];
        let metric = summary.cost_metric()?;
        let means = summary.means(arm, cap);
        let veto = summary
            .pairing(arm, cap)
            .and_then(|pairing| pairing.veto.as_ref());
        let is_false = matches!(
            veto,
            Some(Objection::ChangedTests | Objection::SameModel(_))
        );
        if is_false || means.any(|trial| metric.is_lower_bound(trial)) {
            return None;
        }
        Some(Self {
            arm,
            cost: means.metric(metric)?,
            score: means.of(|trial| trial.score)?,
        })
    }

    fn beats(&self, other: &Self) -> bool {
        let is_equal = self.cost == other.cost && self.score == other.score;
        !is_equal && self.cost <= other.cost && self.score >= other.score
    }
}

/// The cheapest is the first.
pub fn frontier(summary: &Summary) -> Vec<String> {
    let arms = summary.arms.iter();
    let points: Vec<_> = arms.filter_map(|arm| Point::new(summary, arm)).collect();
    let is_unbeaten = |point: &&Point| !points.iter().any(|other| other.beats(point));
    let mut kept: Vec<_> = points.iter().filter(is_unbeaten).collect();
    kept.sort_by(|one, other| one.cost.total_cmp(&other.cost));
    kept.into_iter().map(|point| point.arm.to_owned()).collect()
}
