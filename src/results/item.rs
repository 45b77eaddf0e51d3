//! One item in one trial: what it scored and cost, and the way that it took.

use std::sync::Arc;

use super::step::Step;
use super::usage::Usage;

/// One item's score, bill and route in one trial.
#[derive(Debug, Clone)]
pub struct ItemResult {
    /// From 0 to 1. `None` if nothing has scored it.
    pub score: Option<f64>,
    /// `None` if an unfinished trial has not come to it, or if the trial has requests that belong to
    /// no item, as a whole program's may.
    pub bill: Option<ItemBill>,
    /// How long at least one of its own nodes was running.
    pub time_s: Option<f64>,
    /// The nodes that ran for it, in order: `small > big`.
    pub path: Arc<str>,
}

impl ItemResult {
    pub fn is_solved(&self) -> bool {
        self.score == Some(1.0)
    }
}

/// A sum, some of whose terms may be unknown.
#[derive(Debug, Clone, Copy, Default)]
pub struct Amount {
    /// The sum of the known terms, which is what a trial's total counts.
    pub known_sum: f64,
    has_gap: bool,
}

impl Amount {
    /// `None` unless every term is known.
    pub fn known(self) -> Option<f64> {
        (!self.has_gap).then_some(self.known_sum)
    }

    fn add(&mut self, term: Option<f64>, share: f64) {
        self.known_sum += term.unwrap_or(0.0) * share;
        self.has_gap |= term.is_none();
    }
}

/// What an item cost. A node that ran for several items is split evenly among them.
#[derive(Debug, Clone, Copy, Default)]
pub struct ItemBill {
    pub calls: Amount,
    /// Without those that the provider failed.
    pub requests: Amount,
    pub tokens: Amount,
    pub cost_usd: Amount,
    pub cost_uncached_usd: Amount,
    pub cost_adjusted_usd: Amount,
    /// The usage of one of its requests is missing or cut short.
    pub is_unmetered: bool,
}

impl ItemBill {
    /// Adds an item's share of a step, which had this usage.
    pub(super) fn add(&mut self, step: &Step, usage: &Usage, share: f64) {
        let failed = step
            .requests
            .iter()
            .filter(|request| request.is_providers_fault());
        let served = step.requests.len() - failed.count();
        self.calls.add(Some(step.is_call.into()), share);
        self.requests.add(Some(served as f64), share);
        self.tokens
            .add(usage.total().map(|tokens| tokens as f64), share);
        self.cost_usd.add(usage.cost_usd, share);
        self.cost_uncached_usd.add(usage.cost_uncached_usd, share);
        self.cost_adjusted_usd.add(usage.cost_adjusted_usd, share);
        self.is_unmetered |= usage.unmetered_requests > 0;
    }
}
