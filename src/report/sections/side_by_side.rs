//! The table of arms: their bills and verdicts beside each other.

use crate::analysis::{ArmMeans, Metric, Portion, Summary, Trial};
use crate::report::formats::document::Document;
use crate::report::wording::common::{figure, label, metrics};
use crate::report::wording::words::{count, percent, seconds};

/// A row of the table of arms. `None` is nothing to say, and a row with nothing to say is left out.
type Row = (&'static str, fn(&ArmMeans) -> Option<String>);

fn any(means: &ArmMeans, value: fn(&Trial) -> u64) -> Option<String> {
    Some(means.count(value))
        .filter(|mean| *mean > 0.0)
        .map(count)
}

fn part(means: &ArmMeans, part: fn(&Trial) -> u64, whole: fn(&Trial) -> u64) -> Option<String> {
    any(means, whole).map(|whole| format!("{} of {whole}", count(means.count(part))))
}

fn portion(means: &ArmMeans, of: fn(&Trial) -> Option<&Portion>) -> Option<String> {
    let calls = means
        .of(|trial| Some(of(trial)?.calls as f64))
        .filter(|calls| *calls > 0.0)?;
    let tokens = means.of(|trial| Some(of(trial)?.tokens? as f64));
    Some(format!(
        "{} / {}",
        count(calls),
        Metric::Tokens.show(tokens)
    ))
}

fn timed(time: Option<f64>, share: Option<f64>) -> Option<String> {
    Some(
        seconds(time?)
            + &share
                .map(|share| format!(" ({})", percent(share)))
                .unwrap_or_default(),
    )
}

const COST_PER_FIX: &str = "cost per verified fix";

const ROWS: &[Row] = &[
    ("trials verified", |means| {
        let verified = means
            .0
            .iter()
            .map(|trial| trial.judgment.verified.map(usize::from))
            .sum::<Option<usize>>();
        match verified {
            Some(verified) => Some(format!("{verified} of {}", means.0.len())),
            None => (!means.any(|trial| trial.score.is_some())).then(|| "not judged".into()),
        }
    }),
    ("items solved", |means| {
        let solved = means
            .of(|trial| Some(trial.solved? as f64))
            .filter(|_| !is_graded(means))?;
        let all = means.count(|trial| trial.by_item.len() as u64);
        Some(format!("{} of {}", count(solved), count(all)))
    }),
    ("items that pass", |means| {
        let passing = |trial: &Trial| trial.judgment.items.passing();
        part(means, passing, |trial| trial.judgment.items.all()).filter(|_| is_graded(means))
    }),
    ("- clean", |means| {
        any(means, |trial| trial.judgment.items.clean)
    }),
    ("- fixed", |means| {
        any(means, |trial| trial.judgment.items.fixed)
    }),
    ("- suppressed", |means| {
        any(means, |trial| trial.judgment.items.suppressed)
    }),
    ("items left dirty", |means| {
        any(means, |trial| trial.judgment.items.dirty)
    }),
    ("items broken", |means| {
        any(means, |trial| trial.judgment.items.broken)
    }),
    ("items unknown", |means| {
        any(means, |trial| trial.judgment.items.unknown).filter(|_| is_graded(means))
    }),
    ("behaviour check passed", |means| {
        let passed = means
            .0
            .iter()
            .map(|trial| trial.judgment.behaviour_passed.map(usize::from));
        Some(format!(
            "{} of {}",
            passed.sum::<Option<usize>>()?,
            means.0.len()
        ))
    }),
    ("files changed", |means| {
        Some(count(
            means.count(|trial| trial.judgment.changed.len() as u64),
        ))
    }),
    ("stray changes", |means| {
        any(means, |trial| trial.judgment.stray.len() as u64)
    }),
    ("items that ended in a failure", |means| {
        any(means, |trial| trial.failed)
    }),
    ("items stopped by a loop's limit", |means| {
        any(means, |trial| trial.halted)
    }),
    ("dirty items that were skipped", |means| {
        any(means, |trial| trial.wrong_skips.unwrap_or(0))
    }),
    ("fix calls that changed nothing", |means| {
        part(
            means,
            |trial| trial.unchanged_calls,
            |trial| trial.editing_calls,
        )
    }),
    ("findings that the agent counted right", |means| {
        part(
            means,
            |trial| trial.before_claims - trial.wrong_before_claims,
            |trial| trial.before_claims,
        )
    }),
    ("clean items sent to work", |means| {
        any(means, |trial| trial.wasted.items)
    }),
    ("- their calls / tokens", |means| {
        portion(means, |trial| Some(&trial.wasted))
    }),
    ("- their node time", |means| {
        means
            .of(|trial| Some(trial.wasted.time_s))
            .filter(|time| *time > 0.0)
            .map(seconds)
    }),
    ("router's time (share of wall clock)", |means| {
        let time = means.of(|trial| Some(trial.router.as_ref()?.time_s));
        timed(time, means.of(|trial| trial.router.as_ref()?.wall_share))
    }),
    ("router's calls / tokens", |means| {
        portion(means, |trial| trial.router.as_ref())
    }),
    ("tokens per verified fix", |means| {
        means
            .of(|trial| trial.tokens_per_fix)
            .filter(|n| *n > 0.0)
            .map(count)
    }),
    ("replies refused", |means| {
        any(means, |trial| trial.refused_replies)
    }),
    ("replies cut off", |means| {
        any(means, |trial| trial.cut_off_replies)
    }),
    (COST_PER_FIX, |means| {
        let cost = means
            .of(|trial| trial.cost_per_fix_usd)
            .filter(|cost| *cost > 0.0)?;
        Some(figure(means, Metric::CostUsd, Some(cost)))
    }),
    ("tokens by the agents' own count", |means| {
        means
            .of(|trial| Some(trial.claimed_tokens? as f64))
            .map(count)
    }),
    ("rate-limit refusals (time lost)", |means| {
        let lost = seconds(means.of(|trial| Some(trial.rate_limited_s))?);
        any(means, |trial| trial.rate_limited_requests).map(|times| format!("{times} ({lost})"))
    }),
    ("requests held back (their wait)", |means| {
        let wait = seconds(means.of(|trial| Some(trial.paced_s))?);
        any(means, |trial| trial.paced_requests).map(|times| format!("{times} ({wait})"))
    }),
    ("most nodes running at once", |means| {
        means
            .0
            .iter()
            .filter_map(|trial| trial.peak_concurrency)
            .max()
            .map(|n| n.to_string())
    }),
    ("most requests at once", |means| {
        means
            .0
            .iter()
            .map(|trial| trial.peak_requests)
            .max()
            .filter(|peak| *peak > 0)
            .map(|peak| peak.to_string())
    }),
    ("routebench's own time (share)", |means| {
        timed(
            means.of(|trial| trial.harness_s),
            means.of(|trial| Some(trial.harness_s? / trial.wall_s?)),
        )
    }),
    ("trials with a pause", |means| {
        Some(means.0.iter().filter(|trial| trial.resumed).count())
            .filter(|n| *n > 0)
            .map(|n| n.to_string())
    }),
];

/// Without a checker, every item is unknown.
fn is_graded(means: &ArmMeans) -> bool {
    means.0.iter().any(|trial| {
        trial.judgment.items.unknown < trial.judgment.items.all()
            || !trial.judgment.reasons().is_empty()
    })
}

pub fn side_by_side(
    doc: &mut Document,
    summary: &Summary,
    arms: &[(&str, ArmMeans)],
    with_bills: bool,
) {
    let cost_per_fix = format!("{} per verified fix", label(summary, Metric::CostUsd));
    // More arms than this do not fit beside each other.
    for arms in arms.chunks(3) {
        let row = |name: &str, cell: &dyn Fn(&ArmMeans) -> Option<String>| {
            let name = if name == COST_PER_FIX {
                &cost_per_fix
            } else {
                name
            };
            let cells: Vec<_> = arms.iter().map(|(_, means)| cell(means)).collect();
            let shown = cells.iter().map(|cell| cell.clone().unwrap_or("-".into()));
            cells.iter().any(Option::is_some).then(|| {
                [name.to_owned()]
                    .into_iter()
                    .chain(shown)
                    .collect::<Vec<_>>()
            })
        };
        let bills = metrics(summary).into_iter().filter(|_| with_bills);
        let bills = bills.map(|metric| {
            row(&label(summary, metric), &|means| {
                Some(figure(means, metric, means.metric(metric)))
            })
        });
        let is_idle = |label: &str| summary.has_answers() && label == "files changed";
        let figures = ROWS.iter().filter(|(label, _)| !is_idle(label));
        let rows = bills
            .chain(figures.map(|(label, cell)| row(label, cell)))
            .flatten();
        doc.table(
            [""].into_iter().chain(arms.iter().map(|(arm, _)| *arm)),
            rows,
        );
    }
}
