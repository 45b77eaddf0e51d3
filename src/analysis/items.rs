//! A trial item by item: what each one scored and cost, and the way that it took.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::cost::bill::Usage;
use super::cost::steps::{Step, covered};
use super::record::Record;
use super::stats::metric::Metric;
use crate::model::{Grade, ItemId, TrialRecord};

/// What an item cost. A node that ran for several items is split evenly among them.
#[derive(Clone, Copy, Debug)]
pub struct ItemBill {
    pub calls: Option<f64>,
    pub requests: Option<f64>,
    pub tokens: Option<f64>,
    pub cost_usd: Option<f64>,
    pub cost_uncached_usd: Option<f64>,
    pub cost_adjusted_usd: Option<f64>,
}

impl ItemBill {
    const fn all(value: Option<f64>) -> Self {
        Self {
            calls: value,
            requests: value,
            tokens: value,
            cost_usd: value,
            cost_uncached_usd: value,
            cost_adjusted_usd: value,
        }
    }

    fn of_step(step: &Step) -> Self {
        let usage = Usage::of_steps([step].into_iter());
        let served = step
            .requests
            .iter()
            .filter(|request| !request.is_providers_fault());
        Self {
            calls: Some(u8::from(step.is_call).into()),
            requests: Some(served.count() as f64),
            tokens: usage.total().map(|tokens| tokens as f64),
            cost_usd: usage.cost_usd,
            cost_uncached_usd: usage.cost_uncached_usd,
            cost_adjusted_usd: usage.cost_adjusted_usd,
        }
    }

    /// As much of it as the meter saw, which is what a trial's total counts.
    fn metered(self) -> Self {
        let seen = |figure: Option<f64>| figure.or(Some(0.0));
        Self {
            tokens: seen(self.tokens),
            cost_usd: seen(self.cost_usd),
            cost_uncached_usd: seen(self.cost_uncached_usd),
            cost_adjusted_usd: seen(self.cost_adjusted_usd),
            ..self
        }
    }

    fn add(&mut self, other: Self, share: f64) {
        let plus = |sum: Option<f64>, part: Option<f64>| Some(sum? + part? * share);
        self.calls = plus(self.calls, other.calls);
        self.requests = plus(self.requests, other.requests);
        self.tokens = plus(self.tokens, other.tokens);
        self.cost_usd = plus(self.cost_usd, other.cost_usd);
        self.cost_uncached_usd = plus(self.cost_uncached_usd, other.cost_uncached_usd);
        self.cost_adjusted_usd = plus(self.cost_adjusted_usd, other.cost_adjusted_usd);
    }

    pub fn of(self, metric: Metric) -> Option<f64> {
        match metric {
            Metric::Calls => self.calls,
            Metric::Requests => self.requests,
            Metric::Tokens => self.tokens,
            Metric::CostUsd => self.cost_usd,
            Metric::CostAdjustedUsd | Metric::CostPerSolvedUsd => self.cost_adjusted_usd,
            Metric::CostUncachedUsd => self.cost_uncached_usd,
            Metric::WallS => None,
        }
    }
}

/// One item's score, bill and route in one trial.
#[derive(Clone, Debug)]
pub struct ItemResult {
    /// From 0 to 1. `None` if nothing has scored it.
    pub score: Option<f64>,
    pub bill: ItemBill,
    /// Its part of the trial's totals. Where the bill is unknown, this may be less than it cost.
    pub metered: ItemBill,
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

/// A step, as each of its items bears it.
struct Part<'a> {
    step: &'a Step<'a>,
    bill: ItemBill,
    share: f64,
}

impl<'a> Part<'a> {
    fn of(step: &'a Step) -> Self {
        Self {
            step,
            bill: ItemBill::of_step(step),
            share: 1.0 / step.items().count() as f64,
        }
    }
}

/// One for each of the run's items, in their order.
pub fn results(record: &Record, trial: &TrialRecord, steps: &[Step]) -> Vec<ItemResult> {
    let asks_for_no_item = |step: &Step| step.may_ask() && step.items().next().is_none();
    let can_split = !steps.iter().any(asks_for_no_item);
    let all_parts: Vec<_> = steps.iter().map(Part::of).collect();
    let mut by_item = HashMap::<_, Vec<_>>::new();
    for part in &all_parts {
        for item in part.step.items() {
            by_item.entry(item).or_default().push(part);
        }
    }
    let scores = scores(record, trial);
    let mut paths = HashSet::<Arc<str>>::new();
    let mut results = Vec::with_capacity(scores.len());
    for ((item, _), score) in record.findings.0.iter().zip(scores) {
        let parts = by_item.remove(item.as_str()).unwrap_or_default();
        let mut bill = ItemBill::all(can_split.then_some(0.0));
        let mut metered = bill;
        for part in &parts {
            bill.add(part.bill, part.share);
            metered.add(part.bill.metered(), part.share);
        }
        let steps = || parts.iter().map(|part| part.step);
        let of_item: Vec<_> = steps().filter(|step| step.item.is_some()).collect();
        let nodes: Vec<_> = steps().map(|step| step.node).collect();
        let path: Arc<str> = nodes.join(" > ").into();
        // Thousands of items share a few paths.
        let path = paths.get(&path).cloned().unwrap_or(path);
        paths.insert(path.clone());
        results.push(ItemResult {
            score,
            bill,
            metered,
            time_s: (!of_item.is_empty() && !of_item.iter().any(|step| step.is_replayed()))
                .then(|| covered(&of_item).seconds()),
            path,
        });
    }
    results
}

/// A row has the judge's mark. A file has 1 if it is clean or fixed, and 0 for any other verdict.
fn scores(record: &Record, trial: &TrialRecord) -> Vec<Option<f64>> {
    let items = record.findings.0.iter().map(|(item, _)| item);
    let verdict = trial.end.as_ref().map(|end| &end.verdict);
    let Some(graded) = verdict.and_then(|verdict| verdict.items.as_ref()) else {
        return items.map(|item| trial.scores.get(item)?.value).collect();
    };
    let grades: HashMap<_, _> = (graded.iter())
        .map(|(path, item)| (path.as_str(), item.grade))
        .collect();
    let score = |item: &ItemId| match grades.get(item.as_str()) {
        None | Some(Grade::Clean | Grade::Fixed) => Some(1.0),
        Some(Grade::Broken | Grade::Dirty | Grade::Suppressed) => Some(0.0),
        Some(Grade::Unknown) => None,
    };
    items.map(score).collect()
}
