//! The bills of a node and of a whole run, and percentiles of their times.

use std::collections::BTreeMap;

use hdrhistogram::Histogram;
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Journal, Micros, Outcome};
use crate::results::{Step, Usage};

/// Everything that the run has cost, and so nothing that was replayed. Budgets apply to this.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Spent {
    pub requests: u64,
    pub unmetered_requests: u64,
    /// All that the meter saw; a lower bound if any request is unmetered.
    pub tokens: u64,
    pub cost_usd: Option<f64>,
    pub unpriced_requests: u64,
    /// The true cost may be higher, since a request is unmetered or unpriced.
    pub cost_is_lower_bound: bool,
    /// The part that went on attempts that were cut off, and that no trial's figures include.
    pub abandoned: Usage,
    /// The part that a check spent on scoring. No trial's figures include it.
    pub judging: Usage,
    /// The same figures with their buckets.
    #[serde(skip)]
    pub(crate) all: Usage,
}

impl Spent {
    pub(crate) fn new(journal: &Journal) -> Self {
        let paid = || {
            journal
                .requests
                .iter()
                .filter(|request| !request.is_replayed())
        };
        let settings = &journal.header.settings;
        // A replay that may not go live spends nothing, even if it stops at its first request.
        let may_pay = !settings.agents.is_empty() && !settings.tapes.is_closed();
        let is_expected = journal.requests.is_empty() && may_pay;
        let all = Usage::new(paid(), is_expected);
        Self {
            requests: all.requests,
            unmetered_requests: all.unmetered_requests,
            tokens: all.total().unwrap_or(0),
            cost_usd: all.cost_usd,
            unpriced_requests: all.unpriced_requests,
            cost_is_lower_bound: all.cost_is_lower_bound,
            abandoned: Usage::new(
                paid().filter(|request| request.owner.is_none() && !request.is_judging()),
                false,
            ),
            judging: Usage::new(paid().filter(|request| request.is_judging()), false),
            all,
        }
    }
}

/// Percentiles of a duration. One is given only if at least two samples lie above it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Latency {
    pub samples: u64,
    pub p50_s: Option<f64>,
    pub p90_s: Option<f64>,
    pub p99_s: Option<f64>,
}

/// Of microseconds, to three digits.
fn histogram(durations: impl Iterator<Item = u64>) -> Histogram<u64> {
    let mut histogram = Histogram::new(3).expect("three digits are allowed");
    for duration in durations {
        histogram
            .record(duration)
            .unwrap_or_else(|_| histogram.saturating_record(u64::MAX));
    }
    histogram
}

/// The least of the seconds that this share of them does not exceed, to three digits.
pub fn percentile(seconds: &[f64], share: f64) -> Option<f64> {
    let micros = |seconds: &f64| (seconds * 1e6).round() as u64;
    let bound = histogram(seconds.iter().map(micros)).value_at_quantile(share);
    let within = seconds
        .iter()
        .copied()
        .filter(|seconds| micros(seconds) <= bound);
    within.reduce(f64::max)
}

impl Latency {
    pub(crate) fn new<'a>(steps: impl Iterator<Item = &'a Step<'a>>) -> Self {
        let live = steps.filter(|step| !step.is_replayed());
        let histogram = histogram(live.map(|step| step.duration().0));
        let at = |quantile, needed| {
            (histogram.len() >= needed).then(|| histogram.value_at_quantile(quantile) as f64 / 1e6)
        };
        Self {
            samples: histogram.len(),
            p50_s: at(0.5, 4),
            p90_s: at(0.9, 20),
            p99_s: at(0.99, 200),
        }
    }
}

/// One node's part of a trial, or a subgraph's, which is the sum of the nodes within it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct NodeBill {
    /// With its subgraphs: `verify/lint`.
    pub node: String,
    pub subgraph: bool,
    pub runs: u64,
    pub failed_runs: u64,
    pub calls: u64,
    #[serde(flatten)]
    pub usage: Usage,
    /// The sum of its runs' durations.
    pub time_s: f64,
    pub latency: Latency,
}

impl NodeBill {
    /// In the order in which the nodes first ran.
    pub(crate) fn all<'a>(steps: impl Iterator<Item = &'a Step<'a>>) -> Vec<Self> {
        let mut groups = BTreeMap::<_, (usize, Vec<&Step>)>::new();
        for (index, step) in steps.enumerate() {
            let subgraphs = step
                .node
                .match_indices('/')
                .map(|(at, _)| (&step.node[..at], true));
            for key in subgraphs.chain([(step.node, false)]) {
                groups
                    .entry(key)
                    .or_insert((index, Vec::new()))
                    .1
                    .push(step);
            }
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(_, (first, _))| *first);
        let bill = |((node, subgraph), (_, steps)): ((&str, bool), (usize, Vec<&Step>))| Self {
            node: node.to_owned(),
            subgraph,
            runs: steps.len() as u64,
            failed_runs: steps
                .iter()
                .filter(|step| matches!(step.run.outcome, Outcome::Failed(_)))
                .count() as u64,
            calls: steps.iter().filter(|step| step.is_call).count() as u64,
            usage: Usage::of_steps(steps.iter().copied()),
            time_s: steps
                .iter()
                .map(|step| step.duration())
                .sum::<Micros>()
                .seconds(),
            latency: Latency::new(steps.iter().copied()),
        };
        groups.into_iter().map(bill).collect()
    }
}
