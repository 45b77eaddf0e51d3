//! Rows for a spreadsheet. An empty cell is unknown, and no text can be taken for a formula.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::document::one_line;
use crate::analysis::{Estimate, Metric, Record, Summary, Trial};
use crate::model::{Labels, Micros, NodeRun, Outcome, Request, TrialId};
use crate::report::view::SummaryView;
use crate::results::{ItemResult, Step, Tokens, Usage};

/// What one row stands for.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Per {
    Trial,
    Node,
    Request,
    Item,
}

/// The names of some columns, with a function that gives their cells in the same order.
macro_rules! columns {
    ($name:ident, |$($parameter:ident: $kind:ty),*| { $($column:ident: $cell:expr,)* }) => {
        mod $name {
            use super::*;
            pub const HEAD: &[&str] = &[$(stringify!($column)),*];
            pub fn cells($($parameter: $kind),*) -> Vec<Value> {
                vec![$(json!($cell)),*]
            }
        }
    };
}

columns!(of_id, |summary: &Summary, id: TrialId| {
    arm: summary.arms[id.arm],
    cap: id.cap,
    repeat: id.repeat,
});

columns!(of_usage, |summary: &SummaryView, usage: &Usage| {
    requests: usage.requests,
    unmetered_requests: usage.unmetered_requests,
    tokens: usage.total(),
    input: bucket(usage, |tokens| tokens.input),
    cache_read: bucket(usage, |tokens| tokens.cache_read),
    cache_write: bucket(usage, |tokens| tokens.cache_write),
    output: bucket(usage, |tokens| tokens.output),
    reasoning: bucket(usage, |tokens| tokens.reasoning),
    cost_usd: usage.cost_usd,
    cost_uncached_usd: usage.cost_uncached_usd,
    cost_basis: summary.cost_basis,
    unpriced_requests: usage.unpriced_requests,
    cost_is_lower_bound: usage.cost_is_lower_bound,
});

columns!(of_trial, |summary: &Summary, trial: &Trial| {
    simulated: summary.simulated,
    finished: trial.finished,
    resumed: trial.resumed,
    verified: trial.judgment.verified,
    comparable: weakest_saving(summary, trial).map(|saving| saving.comparable),
    reason: weakest_saving(summary, trial).map(|saving| saving.reason()),
    calls: trial.calls,
    wall_s: trial.wall_s,
    harness_s: trial.harness_s,
    peak_concurrency: trial.peak_concurrency,
    clean: trial.judgment.items.clean,
    fixed: trial.judgment.items.fixed,
    suppressed: trial.judgment.items.suppressed,
    dirty: trial.judgment.items.dirty,
    broken: trial.judgment.items.broken,
    unknown: trial.judgment.items.unknown,
    changed: trial.judgment.changed.len(),
    stray: trial.judgment.stray.len(),
    failed: trial.failed,
    halted: trial.halted,
    wrong_skips: trial.wrong_skips,
});

columns!(of_quality, |summary: &Summary, trial: &Trial| {
solved: trial.solved,
score: trial.score,
cost_per_solved_usd: trial.cost_per_solved_usd,
quality: summary.gap(&trial.arm, trial.cap).map(|gap| gap.reading),
});

columns!(of_replay, |summary: &Summary, requests: &[&Request]| {
    replayed_requests: requests.iter().filter(|request| request.is_replayed()).count(),
    replayed_from: sources(summary, requests),
});

columns!(of_pacing, |trial: &Trial| {
    paced_requests: trial.paced_requests,
    paced_s: trial.paced_s,
});

columns!(of_cache, |trial: &Trial| {
    cost_adjusted_usd: trial.usage.cost_adjusted_usd,
});

columns!(of_node, |summary: &Summary, step: &Step| {
    simulated: summary.simulated,
    node: step.node,
    item: step.item,
    kind: step.run.kind,
    outcome: node_run(step).map(|run| outcome(&run.outcome)),
    ready_s: node_run(step).map(|run| run.ready.seconds()),
    start_s: step.start.seconds(),
    end_s: step.end.seconds(),
    duration_s: step.duration().seconds(),
    cpu_s: node_run(step).map(|run| run.cpu.seconds()),
    changed: node_run(step).map(|run| run.changes().len()),
    idle: step.is_idle,
});

columns!(of_request, |summary: &Summary, request: &Request| {
    simulated: summary.simulated,
    node: label(request, |labels| &labels.node).unwrap_or(&request.start.node),
    item: label(request, |labels| &labels.item).or(request.start.item.as_ref()),
    abandoned: request.owner.is_none() && !request.is_judging(),
    api: request.start.api,
    model: request.charges().first().map(|first| &first.model).or(request.start.model.as_ref()),
    status: request.end.as_ref().map(|end| end.status),
    metering: request.end.as_ref().map(|end| end.metering),
    error: request.end.as_ref().map(|end| &end.error),
    start_s: request.start.start.seconds(),
    first_byte_s: request.end.as_ref().and_then(|end| end.first_byte).map(Micros::seconds),
    duration_s: request.end.as_ref().map(|end| end.duration.seconds()),
});

columns!(of_source, |summary: &Summary, request: &Request| {
    replayed_from: sources(summary, &[request]),
});

columns!(of_item, |summary: &SummaryView, item: &str, result: &ItemResult| {
    item: item,
    score: result.score.map(plain),
    calls: Metric::Calls.of_item(result).map(plain),
    tokens: Metric::Tokens.of_item(result).map(plain),
    cost_usd: Metric::CostUsd.of_item(result),
    path: &*result.path,
    time_s: result.time_s,
    simulated: summary.simulated,
    cost_basis: summary.cost_basis,
});

type Rows<'a> = Box<dyn Iterator<Item = (TrialId, Vec<Vec<Value>>)> + 'a>;

fn table<'a>(record: &'a Record, summary: &'a SummaryView, per: Per) -> (Vec<&'a str>, Rows<'a>) {
    let trials = record.results.trials.iter().zip(&summary.trials);
    match per {
        Per::Trial => {
            let rows = trials.map(|(results, trial)| {
                let usage = of_usage::cells(summary, &trial.usage);
                let quality = of_quality::cells(summary, trial);
                let steps = results.steps().into_iter();
                let replay = of_replay::cells(
                    summary,
                    &Vec::from_iter(steps.flat_map(|step| step.requests)),
                );
                (
                    results.id,
                    vec![
                        of_trial::cells(summary, trial),
                        usage,
                        quality,
                        replay,
                        of_pacing::cells(trial),
                        of_cache::cells(trial),
                    ],
                )
            });
            (
                [
                    of_trial::HEAD,
                    of_usage::HEAD,
                    of_quality::HEAD,
                    of_replay::HEAD,
                    of_pacing::HEAD,
                    of_cache::HEAD,
                ]
                .concat(),
                Box::new(rows),
            )
        }
        Per::Node => {
            let steps = trials.flat_map(|(results, _)| {
                results.steps().into_iter().map(|step| (results.id, step))
            });
            let rows = steps.map(|(id, step)| {
                let usage = of_usage::cells(summary, &Usage::of_steps([&step].into_iter()));
                let replay = of_replay::cells(summary, &step.requests);
                (id, vec![of_node::cells(summary, &step), usage, replay])
            });
            (
                [of_node::HEAD, of_usage::HEAD, of_replay::HEAD].concat(),
                Box::new(rows),
            )
        }
        Per::Request => {
            let rows = record.all_requests().map(|(id, request)| {
                let usage = of_usage::cells(summary, &Usage::new([request].into_iter(), true));
                let source = of_source::cells(summary, request);
                (id, vec![of_request::cells(summary, request), usage, source])
            });
            (
                [of_request::HEAD, of_usage::HEAD, of_source::HEAD].concat(),
                Box::new(rows),
            )
        }
        Per::Item => {
            let rows = trials.flat_map(move |(results, _)| {
                let mut requests = requests_by_item(&results.steps());
                let items = results.items.iter().zip(results.by_item.iter());
                items.map(move |(item, result)| {
                    let of_item = requests.remove(item.as_str()).unwrap_or_default();
                    let replay = of_replay::cells(summary, &of_item);
                    (
                        results.id,
                        vec![of_item::cells(summary, item.as_str(), result), replay],
                    )
                })
            });
            ([of_item::HEAD, of_replay::HEAD].concat(), Box::new(rows))
        }
    }
}

pub fn csv(record: &Record, summary: &SummaryView, per: Per) -> String {
    let (head, rows) = table(record, summary, per);
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    writer
        .write_record(of_id::HEAD.iter().chain(&head))
        .expect("memory takes every write");
    for (id, parts) in rows {
        let cells = of_id::cells(summary, id)
            .into_iter()
            .chain(parts.into_iter().flatten());
        writer
            .write_record(cells.map(cell))
            .expect("rows have one length");
    }
    String::from_utf8(writer.into_inner().expect("memory takes every write"))
        .expect("cells are text")
}

/// Keeps a spreadsheet from taking the text for a formula.
pub fn spreadsheet_text(text: String) -> String {
    match text.trim_start().starts_with(['=', '+', '-', '@']) {
        true => format!("'{text}"),
        false => text,
    }
}

fn cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => one_line(spreadsheet_text(text)),
        other => other.to_string(),
    }
}

/// A whole number without its `.0`.
fn plain(number: f64) -> Value {
    if number.fract() == 0.0 {
        json!(number as u64)
    } else {
        json!(number)
    }
}

fn requests_by_item<'a>(steps: &[Step<'a>]) -> HashMap<&'a str, Vec<&'a Request>> {
    let mut requests = HashMap::<_, Vec<_>>::new();
    for step in steps {
        for item in step.items() {
            requests.entry(item).or_default().extend(&step.requests);
        }
    }
    requests
}

/// The tapes that answered any of the requests.
fn sources(summary: &Summary, requests: &[&Request]) -> String {
    let replayed = requests.iter().flat_map(|request| &request.start.replayed);
    let tapes = replayed.filter_map(|replayed| summary.replayed.get(replayed.source));
    let names: BTreeSet<_> = tapes.map(|tape| tape.source.as_str()).collect();
    Vec::from_iter(names).join("; ")
}

fn bucket(usage: &Usage, pick: fn(Tokens) -> u64) -> Option<u64> {
    usage.tokens.map(pick)
}

/// Of the two that matter most, the one that is not comparable if there is one.
fn weakest_saving<'a>(summary: &'a Summary, trial: &Trial) -> Option<&'a Estimate> {
    [Metric::Tokens, Metric::CostUsd]
        .into_iter()
        .filter_map(|metric| summary.saving(&trial.arm, trial.cap, metric))
        .min_by_key(|saving| saving.comparable)
}

/// Of a call that a program labelled, only the requests were seen.
fn node_run<'a>(step: &Step<'a>) -> Option<&'a NodeRun> {
    (!step.is_labelled()).then_some(step.run)
}

fn outcome(outcome: &Outcome) -> Value {
    match outcome {
        Outcome::Failed(failure) => json!(failure.kind),
        _ => json!("done"),
    }
}

fn label(request: &Request, pick: fn(&Labels) -> &Option<String>) -> Option<&String> {
    pick(request.start.labels.as_ref()?).as_ref()
}
