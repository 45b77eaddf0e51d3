//! Means over the finished trials of one arm at one cap.

use super::fieller::{mean, mean_of_known, standard_error};
use super::metric::Metric;
use crate::analysis::trial::Trial;
use crate::results::{Amount, ItemResult};

/// The finished trials of one arm at one cap.
pub struct ArmMeans<'a>(pub Vec<&'a Trial>);

impl ArmMeans<'_> {
    /// Unknown if any trial's value is.
    pub fn of(&self, value: impl Fn(&Trial) -> Option<f64>) -> Option<f64> {
        mean_of_known(self.0.iter().map(|trial| value(trial)))
    }

    pub fn count(&self, value: impl Fn(&Trial) -> u64) -> f64 {
        mean(self.0.iter().map(|trial| value(trial) as f64)).unwrap_or(0.0)
    }

    pub fn any(&self, holds: impl Fn(&Trial) -> bool) -> bool {
        self.0.iter().any(|trial| holds(trial))
    }

    /// Without the resumed trials, if their pause may have raised this figure.
    /// `others` are the trials that these are held against.
    pub fn kept_warm(&self, metric: Metric, is_sample: bool, others: &Self) -> Self {
        let all = [&self.0[..], &others.0[..]].concat();
        let mut kept = self.0.clone();
        if metric.is_raised_by_a_pause(is_sample, &all) {
            kept.retain(|trial| !trial.resumed);
        }
        Self(kept)
    }

    /// A resumed trial has no wall clock, and is left out of that mean alone.
    pub fn metric(&self, metric: Metric) -> Option<f64> {
        if metric == Metric::WallS {
            mean(self.0.iter().filter_map(|trial| trial.wall_s))
        } else {
            self.of(|trial| metric.of(trial))
        }
    }

    /// How far the mean count of a second arm just like this one could lie above its own.
    pub fn noise(&self, value: impl Fn(&Trial) -> u64) -> f64 {
        let values: Vec<_> = self.0.iter().map(|trial| value(trial) as f64).collect();
        // Two standard errors of a difference of two such means.
        2.0 * std::f64::consts::SQRT_2 * standard_error(&values)
    }
}

impl Metric {
    pub(crate) fn of(self, trial: &Trial) -> Option<f64> {
        match self {
            Self::Calls => trial.calls.map(|calls| calls as f64),
            // A retry after the provider's failure is not the arm's doing.
            Self::Requests => Some((trial.usage.requests - trial.failed_requests) as f64),
            Self::Tokens => trial.usage.total().map(|tokens| tokens as f64),
            Self::CostUsd => trial.usage.cost_usd,
            Self::CostUncachedUsd => trial.usage.cost_uncached_usd,
            Self::CostAdjustedUsd => trial.usage.cost_adjusted_usd,
            Self::WallS => trial.wall_s,
            Self::CostPerSolvedUsd => trial.cost_per_solved_usd,
        }
    }

    /// One item's part of the figure. `None` if some of it is unknown.
    pub(crate) fn of_item(self, item: &ItemResult) -> Option<f64> {
        self.amount(item)?.known()
    }

    pub(crate) fn amount(self, item: &ItemResult) -> Option<Amount> {
        let bill = item.bill.as_ref()?;
        match self {
            Self::Calls => Some(bill.calls),
            Self::Requests => Some(bill.requests),
            Self::Tokens => Some(bill.tokens),
            Self::CostUsd => Some(bill.cost_usd),
            Self::CostAdjustedUsd | Self::CostPerSolvedUsd => Some(bill.cost_adjusted_usd),
            Self::CostUncachedUsd => Some(bill.cost_uncached_usd),
            Self::WallS => None,
        }
    }

    /// A provider's cache goes cold while a trial waits to be resumed. A sample has its evidence in its
    /// items and often only one repeat, so that repeat is kept if none of these trials used a cache.
    pub(crate) fn is_raised_by_a_pause(self, is_sample: bool, trials: &[&Trial]) -> bool {
        let uses_cache = |trial: &&Trial| {
            let tokens = trial.usage.tokens;
            tokens.is_none_or(|tokens| tokens.cache_read > 0 || tokens.cache_write > 0)
        };
        self.rests_on_cache() && (!is_sample || trials.iter().any(uses_cache))
    }

    /// Whether the trial's true figure may be higher.
    pub(crate) fn is_lower_bound(self, trial: &Trial) -> bool {
        self.rests_on_usage() && trial.usage.unmetered_requests > 0
            || self.is_money() && trial.usage.cost_is_lower_bound
    }
}
