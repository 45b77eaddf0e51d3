//! One trial's figures.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::cost::bill::NodeBill;
use super::cost::routing::{Portion, Routing, before_claims};
use super::cost::service::Service;
use super::quality::judgment::Judgment;
use super::record::Record;
use super::stats::fieller::mean;
use super::timing::Timing;
use crate::model::{Micros, NodeKind, Outcome};
use crate::results::{ItemResult, Step, TrialResults, Usage};

/// One arm, at one cap, once. Its figures include its failures and retries.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Trial {
    pub arm: String,
    pub cap: u32,
    pub repeat: u32,
    pub finished: bool,
    pub resumed: bool,
    /// Runs of agent and `ask` nodes, or of a program for one row.
    /// `None` for a program that does not label its requests.
    pub calls: Option<u64>,
    #[serde(flatten)]
    pub usage: Usage,
    /// Those of its requests that a recording answered.
    pub replayed_requests: u64,
    /// `None` for a trial that is unfinished, was resumed, or has a replayed request.
    pub wall_s: Option<f64>,
    /// The part of the wall clock that passed between the nodes of the critical path.
    pub harness_s: Option<f64>,
    pub peak_concurrency: Option<u64>,
    /// The most requests that were in flight at once.
    pub peak_requests: u64,
    #[serde(flatten)]
    pub judgment: Judgment,
    /// Items whose walk ended in a failure.
    pub failed: u64,
    /// Items whose walk ended at a loop's bound.
    pub halted: u64,
    /// Each distinct message of a failed node run, with how often it came.
    pub failures: BTreeMap<String, u64>,
    /// Items that are still dirty, and on which nothing that may edit was run.
    pub wrong_skips: Option<u64>,
    pub wrongly_skipped: Vec<String>,
    /// The runs that decided where items go before any work was done on them.
    pub router: Option<Portion>,
    /// What clean items cost from the moment that they were sent to work.
    pub wasted: Portion,
    /// Calls that may edit, and how many of those changed nothing.
    pub editing_calls: u64,
    pub unchanged_calls: u64,
    /// Results with a `before` count, and how many of those were not the checker's count in the
    /// seed.
    pub before_claims: u64,
    pub wrong_before_claims: u64,
    /// The agents' own count, where they give one. It is never the figure.
    pub claimed_tokens: Option<u64>,
    /// Calls that made no request through the meter.
    pub silent_calls: u64,
    /// Requests answered with 429, and the time from each to its caller's next request.
    pub rate_limited_requests: u64,
    pub rate_limited_s: f64,
    /// Requests that the meter held back to stay under `[limits]`, and the sum of their waits.
    pub paced_requests: u64,
    pub paced_s: f64,
    /// Requests that the provider failed, 429s included. No saving counts them.
    pub failed_requests: u64,
    /// The time from each of those, but for the 429s, to its caller's next request.
    pub outage_s: f64,
    /// Failed requests that no retry made good. With any, the trial gives no saving.
    pub lost_requests: u64,
    /// The items whose work the provider failed, and that `resume` has yet to do again.
    pub spoiled: Vec<String>,
    /// Replies in which the model refused, and replies that hit the limit of output tokens.
    pub refused_replies: u64,
    pub cut_off_replies: u64,
    /// It read more from a cache than its own requests had put there. See `cost_adjusted_usd`.
    pub inherited_cache: bool,
    /// For each item that was fixed without suppression, if the trial is verified.
    pub tokens_per_fix: Option<f64>,
    pub cost_per_fix_usd: Option<f64>,
    /// The items with a score of 1: right answers, or files that are clean or fixed.
    pub solved: Option<u64>,
    /// The mean over the items that have a score.
    pub score: Option<f64>,
    pub cost_per_solved_usd: Option<f64>,
    /// The rows on which the judge reached no verdict. They count neither for nor against the arm.
    pub unscored: Vec<String>,
    pub nodes: Vec<NodeBill>,
    #[serde(skip)]
    pub(crate) by_item: Arc<[ItemResult]>,
    /// Some item ended with an answer, or with a failure to give one.
    #[serde(skip)]
    pub(crate) has_answers: bool,
}

fn count<T>(all: impl Iterator<Item = T>) -> u64 {
    all.count() as u64
}

/// What the agents did, and what they say that they did.
struct Calls {
    /// `None` for a program that does not label its requests.
    all: Option<u64>,
    editing: u64,
    unchanged: u64,
    silent: u64,
    claimed_tokens: Option<u64>,
}

impl Calls {
    fn new(trial: &TrialResults, steps: &[Step]) -> Self {
        let is_opaque = |step: &Step| step.run.kind == NodeKind::Program && !step.is_call;
        let agents = trial.nodes().filter(|run| run.kind == NodeKind::Agent);
        let editing = agents.filter(|run| run.is_work());
        let claims = trial
            .nodes()
            .filter_map(|run| run.detail.as_ref()?.claimed_tokens);
        let silent = steps
            .iter()
            .filter(|step| step.may_ask() && step.requests.is_empty());
        Self {
            all: (!steps.iter().any(is_opaque))
                .then(|| count(steps.iter().filter(|step| step.is_call))),
            editing: count(editing.clone()),
            unchanged: count(editing.filter(|run| run.changes().is_empty())),
            silent: count(silent),
            claimed_tokens: claims.reduce(u64::saturating_add),
        }
    }
}

impl Trial {
    pub(crate) fn new(record: &Record, trial: &TrialResults) -> Self {
        let steps = trial.steps();
        let timing = Timing::new(trial, &steps);
        let routing = Routing::new(record, trial, &steps, timing.wall);
        let calls = Calls::new(trial, &steps);
        let service = Service::new(&steps, trial.nodes());
        let claims = before_claims(record, trial);
        let usage = Usage::of_steps(steps.iter());
        let judgment = Judgment::new(
            trial.verdict().cloned().unwrap_or_default(),
            trial.changes(),
            trial.items.len(),
        );
        let requests = || steps.iter().flat_map(|step| &step.requests);
        let by_item = trial.by_item.clone();
        let score =
            mean(by_item.iter().filter_map(|item| item.score)).filter(|_| trial.is_finished());
        // A comparison says which reply is better, and not whether either will do.
        let is_absolute = !record.settings().is_pairwise();
        let solved = score
            .filter(|_| is_absolute)
            .map(|_| count(by_item.iter().filter(|item| item.is_solved())));
        let unscored = trial.scores().filter(|(_, score)| score.value.is_none());
        let has_all_verdicts = by_item.iter().all(|item| item.score.is_some());
        let divisor = solved.filter(|solved| *solved > 0 && has_all_verdicts);
        Self {
            arm: record.arms[trial.id.arm].name.clone(),
            cap: trial.id.cap,
            repeat: trial.id.repeat,
            finished: trial.is_finished(),
            resumed: trial.is_resumed(),
            calls: calls.all,
            replayed_requests: count(requests().filter(|request| request.is_replayed())),
            wall_s: timing.wall.map(Micros::seconds),
            harness_s: timing.harness.map(Micros::seconds),
            peak_concurrency: calls.all.and(Some(timing.peak_steps)),
            peak_requests: timing.peak_requests,
            failed: trial.count_ended(|end| &end.failed),
            halted: trial.count_ended(|end| &end.halted),
            failures: failures(trial),
            wrong_skips: routing
                .wrongly_skipped
                .as_ref()
                .map(|items| items.len() as u64),
            wrongly_skipped: routing.wrongly_skipped.unwrap_or_default(),
            router: routing.router,
            wasted: routing.wasted,
            editing_calls: calls.editing,
            unchanged_calls: calls.unchanged,
            before_claims: claims.len() as u64,
            wrong_before_claims: count(claims.iter().filter(|is_true| !**is_true)),
            claimed_tokens: calls.claimed_tokens,
            silent_calls: calls.silent,
            rate_limited_requests: service.rate_limited_requests,
            rate_limited_s: service.rate_limited.seconds(),
            paced_requests: service.paced_requests,
            paced_s: service.paced.seconds(),
            failed_requests: service.failed_requests,
            outage_s: service.outage.seconds(),
            lost_requests: service.lost_requests,
            spoiled: trial.to_redo().map(ToString::to_string).collect(),
            refused_replies: service.refused_replies,
            cut_off_replies: service.cut_off_replies,
            inherited_cache: requests().any(|request| request.inherited_discount.is_some()),
            tokens_per_fix: judgment.per_fix(usage.total().map(|tokens| tokens as f64)),
            cost_per_fix_usd: judgment.per_fix(usage.cost_usd),
            nodes: NodeBill::all(steps.iter()),
            solved,
            score,
            cost_per_solved_usd: (usage.cost_adjusted_usd.zip(divisor))
                .map(|(cost, by)| cost / by as f64),
            unscored: unscored.map(|(item, _)| item.to_string()).collect(),
            has_answers: trial.has_answers(),
            by_item,
            usage,
            judgment,
        }
    }

    /// Whether the provider kept some of its work from being done.
    pub(crate) fn was_failed_by_provider(&self) -> bool {
        self.lost_requests > 0 || !self.spoiled.is_empty()
    }

    /// The share of its nodes' time that went on the provider's failures.
    pub(crate) fn outage_share(&self) -> f64 {
        let nodes = self.nodes.iter().filter(|node| !node.subgraph);
        self.outage_s
            / nodes
                .map(|node| node.time_s)
                .sum::<f64>()
                .max(f64::MIN_POSITIVE)
    }
}

fn failures(trial: &TrialResults) -> BTreeMap<String, u64> {
    let mut failures = BTreeMap::new();
    for run in trial.nodes() {
        if let Outcome::Failed(failure) = &run.outcome {
            *failures
                .entry(format!("{}: {}", run.key.node, failure.message))
                .or_default() += 1;
        }
    }
    failures
}
