//! What a report is about. A run may have a hundred arms, and a reader has time for a few.

use crate::analysis::{
    Action, Estimate, Metric, Objection, Pairing, Record, ScoreGap, Scorecard, Status, Summary,
};

use crate::report::unit::Unit;
use crate::report::wording::common::label;
use crate::report::wording::words::at_least;

const MOST_ARMS: usize = 4;

/// Where a report will be read.
#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Terminal,
    Markdown,
    Html,
}

/// The cap, the metric and the pair of arms that a report leads with.
pub struct Focus<'a> {
    pub record: &'a Record,
    pub summary: &'a Summary,
    /// The first, at which the decision is read.
    pub cap: u32,
    pub baseline: &'a str,
    /// The arm that the first sentence holds against the baseline. `None` in a run of one arm.
    pub rival: Option<&'a str>,
    /// By which one arm is cheaper than another.
    pub metric: Metric,
    /// What the leading figures in that metric are for, if it is not the items that were measured.
    pub unit: Option<Unit>,
    /// Those that are shown in detail, in the run's order. The baseline is the first.
    pub arms: Vec<&'a str>,
}

impl<'a> Focus<'a> {
    pub fn new(record: &'a Record, summary: &'a Summary) -> Self {
        let metric = metric(summary);
        let baseline = summary.arms[0].as_str();
        let rival = summary.rival.as_deref();
        let others = summary.frontier.iter().chain(&summary.arms);
        let mut shown: Vec<_> = [baseline].into_iter().chain(rival).collect();
        for arm in others.map(String::as_str) {
            if shown.len() < MOST_ARMS && !shown.contains(&arm) {
                shown.push(arm);
            }
        }
        let in_order = summary.arms.iter().map(String::as_str);
        Self {
            record,
            summary,
            cap: summary.caps[0],
            baseline,
            rival,
            metric,
            unit: Unit::new(summary, metric),
            arms: in_order.filter(|arm| shown.contains(arm)).collect(),
        }
    }

    /// A measured total in the leading metric, shown in the report's unit.
    pub fn cost(&self, total: Option<f64>, is_lower_bound: bool) -> String {
        match self.unit.as_ref().zip(total) {
            Some((unit, total)) if is_lower_bound => format!("≥{}", unit.show(total)),
            Some((unit, total)) => unit.show(total),
            None => at_least(is_lower_bound, self.metric, total),
        }
    }

    /// As in "cost per 1,000 rows".
    pub fn cost_label(&self) -> String {
        let label = label(self.summary, self.metric);
        match &self.unit {
            Some(unit) => format!("{label} {}", unit.words),
            None => label,
        }
    }

    /// The arm to use, if the decision names one.
    pub fn advised(&self) -> Option<&'a str> {
        match self
            .summary
            .action()
            .filter(|_| self.summary.status == Status::Complete)?
        {
            Action::Switch => self.rival,
            Action::Stay => Some(self.baseline).filter(|baseline| {
                let trials = self.summary.means(baseline, self.cap);
                !trials
                    .any(|trial| trial.score == Some(0.0) || trial.judgment.verified == Some(false))
            }),
            Action::MeasureMore => None,
        }
    }

    pub fn has_run(&self, arm: &str) -> bool {
        self.summary.trials.iter().any(|trial| trial.arm == arm)
    }

    pub fn shows(&self, arm: &str) -> bool {
        self.arms.contains(&arm)
    }

    pub fn saving(&self, arm: &str) -> Option<&'a Estimate> {
        self.summary.saving(arm, self.cap, self.metric)
    }

    pub fn gap(&self, arm: &str) -> Option<&'a ScoreGap> {
        self.summary.gap(arm, self.cap)
    }

    pub fn pairing(&self, arm: &str, cap: u32) -> Option<&'a Pairing> {
        self.summary.pairing(arm, cap)
    }

    /// What keeps the arm from being one to switch to.
    pub fn objection(&self, arm: &str) -> Option<&'a Objection> {
        self.pairing(arm, self.cap)?.objection.as_ref()
    }

    /// Of the arms that are shown in detail.
    pub fn scorecards(&self, cap: u32) -> impl Iterator<Item = &'a Scorecard> {
        let all = self.summary.scorecards.iter();
        all.filter(move |card| card.cap == cap && self.shows(&card.arm))
    }

    /// What the user would call an item.
    pub fn noun(&self) -> &'static str {
        self.summary.job.noun
    }
}

/// The decision's own, unless nothing was measured in it.
fn metric(summary: &Summary) -> Metric {
    let decided = summary.decision.as_ref().map(|decision| decision.metric);
    let usual = [
        summary.leading_cost(),
        Metric::CostUncachedUsd,
        Metric::Tokens,
        Metric::Calls,
        Metric::WallS,
    ];
    let is_known = |metric: &Metric| {
        let mut savings = summary.savings.iter();
        let is_unpriced = summary
            .trials
            .iter()
            .any(|trial| trial.finished && trial.usage.cost_usd.is_none());
        let is_compared =
            savings.any(|saving| saving.metric == *metric && saving.estimate.saving.is_some());
        let baseline = summary.means(&summary.arms[0], summary.caps[0]);
        let is_alone = summary.arms.len() == 1 && baseline.metric(*metric) > Some(0.0);
        (is_compared || is_alone) && !(metric.is_money() && is_unpriced)
    };
    let mut candidates = decided.into_iter().chain(usual);
    candidates.find(is_known).unwrap_or(Metric::Tokens)
}
