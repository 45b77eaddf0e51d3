//! The last section: method and detail, in folds.
//! Every part has a bound, so that a large run gives a small report.

use std::collections::BTreeMap;

use super::savings::{cap_checks, savings};
use super::side_by_side::side_by_side;
use super::{quality, search};
use crate::analysis::{Latency, Metric, NodeBill, Summary};
use crate::model::{AgentKind, AgentSettings, Settings};
use crate::report::charts::curves as charts;
use crate::report::charts::timeline::timeline;
use crate::report::focus::{Focus, Medium};
use crate::report::formats::document::Document;
use crate::report::wording::common::{MOST_LISTED, is_about_scores, label};
use crate::report::wording::words::{at_least, count, percent, plural, seconds, some_of};

const MOST_CAPS: usize = 4;
const MOST_TIMELINES: usize = 8;
const MOST_ROWS: usize = 60;
const MOST_TRIALS: usize = 600;

pub fn detail(doc: &mut Document, focus: &Focus, medium: Medium) {
    let summary = focus.summary;
    if focus.arms.len() < summary.arms.len() {
        doc.note(format!(
            "Money, time and detail are shown for {} of the {}. `--format json` has them all.",
            focus.arms.len(),
            plural(summary.arms.len(), "arm")
        ));
    }
    search::race(doc, focus, medium);
    for &cap in summary.caps.iter().take(MOST_CAPS) {
        figures(doc, focus, cap);
    }
    if let more @ 1.. = summary.caps.len().saturating_sub(MOST_CAPS) {
        doc.note(format!(
            "`--format json` has the figures at {}.",
            plural(more, "more cap")
        ));
    }
    cap_checks(doc, focus);
    doc.details("How the arms differ", |doc| differences(doc, focus));
    if medium == Medium::Html {
        doc.details("Where the time went", |doc| timelines(doc, focus));
        doc.details("Node by node", |doc| nodes(doc, focus));
        doc.details("Routing, in each arm's first trial", |doc| {
            routing(doc, focus)
        });
        doc.details("Trials, in the order run", |doc| trials(doc, summary));
        doc.details("To reproduce it", |doc| reproduce(doc, focus));
    }
}

fn figures(doc: &mut Document, focus: &Focus, cap: u32) {
    let summary = focus.summary;
    let arms: Vec<_> = (focus.arms.iter())
        .map(|arm| (*arm, summary.means(arm, cap)))
        .filter(|(_, means)| !means.0.is_empty())
        .collect();
    let Some(repeats) = arms.iter().map(|(_, means)| means.0.len()).max() else {
        return;
    };
    let title = format!(
        "All figures at cap {cap}, as the mean of {}",
        plural(repeats, "repeat")
    );
    doc.details(title, |doc| {
        let pairings: Vec<_> = (focus.arms.iter())
            .filter_map(|arm| focus.pairing(arm, cap))
            .filter(|pairing| pairing.same_end_state.is_some())
            .collect();
        for pairing in &pairings {
            savings(doc, summary, pairing);
        }
        let has_unpaired = pairings.is_empty() || pairings.len() + 1 < arms.len();
        side_by_side(doc, summary, &arms, has_unpaired);
        if is_about_scores(summary) {
            quality::scorecards(doc, focus, cap);
        }
    });
}

fn differences(doc: &mut Document, focus: &Focus) {
    let mut lines = Vec::new();
    let [baseline, rivals @ ..] = &focus.record.arms[..] else {
        return;
    };
    for arm in rivals.iter().filter(|arm| focus.shows(&arm.name)) {
        let differences = crate::graph::arm::differences(baseline, arm);
        if differences.is_empty() {
            lines.push(format!(
                "{} and {} are the same graph, so any saving between them is noise",
                baseline.name, arm.name
            ));
        }
        lines.extend(differences);
    }
    doc.list(lines, MOST_LISTED);
}

/// The indices of an arm's finished trials at a cap.
fn indices<'a>(summary: &'a Summary, arm: &'a str, cap: u32) -> impl Iterator<Item = usize> + 'a {
    let all = summary.trials.iter().enumerate();
    all.filter(move |(_, trial)| trial.finished && trial.arm == arm && trial.cap == cap)
        .map(|(index, _)| index)
}

fn timelines(doc: &mut Document, focus: &Focus) {
    let Focus {
        record, summary, ..
    } = focus;
    let whole = |index: &usize| summary.trials[*index].wall_s.is_some();
    let at = |cap: &u32| {
        focus
            .arms
            .iter()
            .filter_map(|arm| indices(summary, arm, *cap).find(whole))
            .collect()
    };
    let groups: Vec<Vec<_>> = summary
        .caps
        .iter()
        .take(MOST_TIMELINES.div_ceil(focus.arms.len()))
        .map(at)
        .collect();
    if groups.iter().any(|group| !group.is_empty()) {
        doc.paragraph("Each row is a slot, and the bar below it is the critical path. The arms at one cap share a time axis.");
    }
    for group in groups {
        let length = group
            .iter()
            .filter_map(|index| summary.trials[*index].wall_s)
            .fold(0.0, f64::max);
        for index in group {
            let trial = &summary.trials[index];
            let wall = Metric::WallS.show(trial.wall_s);
            let caption = format!(
                "{} at cap {}, repeat {}: {wall}",
                trial.arm, trial.cap, trial.repeat
            );
            doc.chart(
                timeline(&record.results.trials[index].steps(), length),
                caption,
            );
        }
    }
}

fn nodes(doc: &mut Document, focus: &Focus) {
    let Focus {
        record, summary, ..
    } = focus;
    let cap = summary.caps[0];
    let mut bars = Vec::new();
    let mut bills = Vec::new();
    let mut latencies = Vec::new();
    for arm in &focus.arms {
        let trials: Vec<_> = indices(summary, arm, cap)
            .map(|index| record.results.trials[index].steps())
            .collect();
        let each = |sum: f64| sum / trials.len() as f64;
        for bill in NodeBill::all(trials.iter().flatten())
            .into_iter()
            .take(MOST_ROWS)
        {
            let label = format!(
                "{arm}: {}{}",
                bill.node,
                if bill.subgraph { " (subgraph)" } else { "" }
            );
            if let Some(used) = bill
                .usage
                .tokens
                .filter(|tokens| tokens.total > 0 && !bill.subgraph)
            {
                let buckets = [used.input, used.cache_read, used.cache_write, used.output];
                bars.push((label.clone(), buckets.map(|tokens| each(tokens as f64))));
            }
            let tokens = Metric::Tokens.show(bill.usage.total().map(|tokens| each(tokens as f64)));
            let runs = count(each(bill.runs as f64));
            let cost = at_least(
                bill.usage.cost_is_lower_bound,
                Metric::CostUsd,
                bill.usage.cost_usd.map(each),
            );
            // A replayed run of a node is not timed.
            let is_timed = bill.latency.samples == bill.runs;
            let time = if is_timed {
                seconds(each(bill.time_s))
            } else {
                "-".into()
            };
            bills.push([label.clone(), runs, tokens, cost, time]);
            let Latency {
                samples,
                p50_s,
                p90_s,
                p99_s,
            } = bill.latency;
            let [p50, p90, p99] =
                [p50_s, p90_s, p99_s].map(|time| time.map_or("-".into(), seconds));
            latencies.extend(
                (!bill.subgraph && samples > 0)
                    .then(|| [label, count(samples as f64), p50, p90, p99]),
            );
        }
    }
    if bills.is_empty() {
        return;
    }
    doc.paragraph(format!("These figures are for cap {cap}."));
    if !bars.is_empty() {
        doc.chart(charts::tokens(&bars), "Tokens in a trial, by node and kind");
    }
    doc.table(
        [
            "mean of a trial",
            "runs",
            "tokens",
            &label(summary, Metric::CostUsd),
            "node time",
        ],
        bills,
    );
    if !latencies.is_empty() {
        doc.paragraph(
        "Durations over all repeats. A percentile is given only if at least two runs lie above it.",
    );
    }
    doc.table(["node", "runs", "p50", "p90", "p99"], latencies);
}

fn first_trial(summary: &Summary, arm: &str) -> Option<usize> {
    summary
        .trials
        .iter()
        .position(|trial| trial.finished && trial.arm == arm)
}

fn routing(doc: &mut Document, focus: &Focus) {
    let Focus {
        record, summary, ..
    } = focus;
    let mut rows = Vec::new();
    for arm in record.arms.iter().filter(|arm| focus.shows(&arm.name)) {
        let Some(index) = first_trial(summary, &arm.name) else {
            continue;
        };
        let mut fired = BTreeMap::<_, u32>::new();
        for route in record.results.trials[index].routes() {
            route
                .rows
                .iter()
                .for_each(|row| *fired.entry((&route.key.node, *row)).or_default() += 1);
        }
        for (graph, node) in arm
            .graph
            .all_nodes()
            .iter()
            .filter_map(|node| arm.graph.find(&node.name))
        {
            rows.extend(
                node.table()
                    .iter()
                    .flat_map(|table| &table.rows)
                    .zip(1..)
                    .map(|(row, number)| {
                        let to = graph.target_names(&row.to);
                        let times = fired.get(&(&node.name, number)).unwrap_or(&0);
                        [
                            format!("{}: {}", arm.name, node.name),
                            row.to_string(),
                            to.join(", "),
                            count((*times).into()),
                        ]
                    }),
            );
        }
    }
    let left_out = rows.len().saturating_sub(MOST_ROWS);
    doc.table(
        ["router", "when", "to", "times taken"],
        rows.into_iter().take(MOST_ROWS),
    );
    if left_out > 0 {
        doc.note(format!(
            "This leaves out {}.",
            plural(left_out, "more rule")
        ));
    }
}

fn trials(doc: &mut Document, summary: &Summary) {
    let rows = summary.trials.iter().take(MOST_TRIALS).map(|trial| {
        let verdict = match trial.judgment.verified {
            _ if !trial.finished => "unfinished",
            Some(true) => "verified",
            Some(false) => "failed",
            None if trial.score.is_some() => &format!("scored {}", quality::score(trial.score)),
            None => "not judged",
        };
        let [calls, tokens, wall] = [Metric::Calls, Metric::Tokens, Metric::WallS]
            .map(|metric| metric.show(metric.of(trial)));
        let harness = trial
            .harness_s
            .zip(trial.wall_s)
            .map_or("-".into(), |(harness, wall)| percent(harness / wall));
        [
            trial.arm.clone(),
            trial.cap.to_string(),
            trial.repeat.to_string(),
            verdict.into(),
            calls,
            tokens,
            wall,
            harness,
        ]
    });
    let head = [
        "arm",
        "cap",
        "repeat",
        "result",
        "calls",
        "tokens",
        "wall clock",
        "routebench's share",
    ];
    doc.table(head, rows);
    if summary.trials.len() > MOST_TRIALS {
        let all = plural(summary.trials.len(), "trial");
        doc.note(format!(
            "These are the first {MOST_TRIALS}. `--format csv` has all {all}."
        ));
    }
}

fn agent((name, agent): (&String, &AgentSettings)) -> String {
    let runner = match &agent.kind {
        _ if name == Settings::PROGRAM_AGENT => "your program",
        AgentKind::Builtin => "routebench itself",
        AgentKind::Command(_) => "your command",
        AgentKind::Cli(preset) => &preset.name,
    };
    format!(
        "agent `{name}`: {runner}, with the model {}",
        agent.model_text()
    )
}

fn reproduce(doc: &mut Document, focus: &Focus) {
    let Focus {
        record, summary, ..
    } = focus;
    let journal = &record.journal;
    let settings = record.settings();

    let caps: Vec<_> = summary.caps.iter().map(u32::to_string).collect();
    let mut facts = vec![
        format!("fingerprint of the seed: {}", summary.corpus.fingerprint),
        format!(
            "arms: {}; caps: {}; repeats: {}",
            some_of(&summary.arms, MOST_LISTED),
            caps.join(", "),
            settings.repeat
        ),
    ];
    facts.extend(
        summary
            .tools
            .iter()
            .map(|(name, version)| format!("{name}: {version}")),
    );
    facts.extend(settings.agents.iter().take(MOST_LISTED).map(agent));
    facts.extend(
        settings
            .judge
            .checker
            .iter()
            .map(|checker| format!("checker: {}", checker.run.join(" "))),
    );
    facts.extend(
        settings
            .judge
            .behaviour
            .iter()
            .map(|command| format!("behaviour check: {}", command.join(" "))),
    );
    facts.extend(summary.simulated.then(|| {
        let wait = seconds(settings.offline.latency.seconds());
        let pace = settings.offline.tokens_per_second;
        format!(
            "pace of the offline model: {wait} before each reply, then {pace} tokens a second \
            (0 is at once)"
        )
    }));
    facts.extend(journal.sessions.iter().map(|session| {
        let host = &session.host;
        let started = session.started.strftime("%Y-%m-%d %H:%M UTC");
        format!(
            "run on {} {} with {}, from {started}",
            host.os,
            host.arch,
            plural(host.cores, "core")
        )
    }));
    doc.list(facts, MOST_ROWS);
    doc.paragraph(
        "The run folder holds the seed in seed/, the arms in arms/ and every setting in experiment.json. \
         This judges each end state again, and spends nothing:",
    );
    doc.code("sh", "routebench verify RUN_FOLDER");
}
