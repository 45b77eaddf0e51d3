//! Lines and cells that several reports share.

use super::words::{NO_SPREAD, UNKNOWN, at_least, count, percent, plural};
use crate::analysis::{ArmMeans, CostBasis, Estimate, Metric, Reading, Reason, Summary};
use crate::model::CorpusCounts;
use crate::report::formats::document::Document;

pub const MOST_LISTED: usize = 12;
const SIMULATED: &str = "The model was simulated by a script, so this is only a rehearsal. Its \
                         tokens, times and answers say nothing of a real model's.";

pub fn corpus_line(corpus: &CorpusCounts) -> String {
    let found = corpus.dirty.zip(corpus.findings).map(|(dirty, findings)| {
        format!(
            ", {} dirty, {}",
            count(dirty as f64),
            plural(findings, "finding")
        )
    });
    let items = plural(corpus.items, "item");
    format!(
        "Corpus {:.12}: {items}{}.",
        corpus.fingerprint,
        found.unwrap_or_default()
    )
}

pub fn notices(doc: &mut Document, simulated: bool, caveats: &[String]) {
    if simulated {
        doc.notice(SIMULATED);
    }
    for caveat in caveats {
        doc.notice(caveat);
    }
}

pub fn has_width([low, high]: [f64; 2]) -> bool {
    percent(low) != percent(high)
}

pub fn interval([low, high]: [f64; 2]) -> String {
    if !has_width([low, high]) {
        return NO_SPREAD.into();
    }
    format!(
        "{} to {}",
        percent(low).trim_end_matches('%'),
        percent(high)
    )
}

/// A metric's name. Dollars that are not the bill itself say so.
pub fn label(summary: &Summary, metric: Metric) -> String {
    let basis = match summary.basis {
        _ if !metric.is_money() => "",
        _ if !summary.assumed_prices().is_empty() => "assumed ",
        _ if summary.simulated => "simulated ",
        Some(CostBasis::Login) => "list-price ",
        _ => "",
    };
    format!("{basis}{}", metric.label())
}

/// The reading, which comes first since it limits the rest, then the saving and its interval.
pub fn estimate_cells(estimate: &Estimate, with_factor: bool) -> [String; 3] {
    let is_worse = matches!(estimate.shortfall, Some(Reason::Worse(_)));
    let reading = if is_worse {
        estimate.reading_of_cost
    } else {
        estimate.reading
    };
    let reading = match reading {
        Reading::Saving if is_worse => "trade",
        Reading::Saving => "saving",
        Reading::Loss => "loss",
        Reading::Same => "same",
        Reading::CannotTellYet => "cannot tell yet",

        Reading::NotComparable => "not comparable",
        Reading::Unknown => UNKNOWN,
    };
    let saving = match (estimate.saving, estimate.factor) {
        (Some(saving), Some(factor)) if with_factor => {
            format!("{} ({factor:.2}x)", percent(saving))
        }
        (Some(saving), _) => percent(saving),
        (None, _) => "-".into(),
    };
    [
        reading.into(),
        saving,
        estimate.leading_interval.map_or("-".into(), interval),
    ]
}

/// Where every trial verified, each score is the same, and the verdicts say it all.
pub fn is_about_scores(summary: &Summary) -> bool {
    summary.has_answers() || summary.quality.iter().any(|quality| !quality.gap.strict)
}

/// A run in rounds has one repeat, so that advice to add more would lead nowhere.
pub fn can_repeat(summary: &Summary) -> bool {
    summary.search.is_none() && summary.until_decided.is_none()
}

pub fn metrics(summary: &Summary) -> Vec<Metric> {
    let priced = summary
        .trials
        .iter()
        .any(|trial| trial.usage.cost_usd.is_some() && trial.usage.requests > 0);
    // Without a cache the two costs are one, unless a resume kept some repeats out of the first.
    let differ = (summary.trials.iter())
        .any(|trial| trial.resumed || trial.usage.cost_usd != trial.usage.cost_uncached_usd);
    let costs = if priced {
        let per_solved = is_about_scores(summary).then_some(Metric::CostPerSolvedUsd);
        let costs = [
            summary
                .has_inherited_cache()
                .then_some(Metric::CostAdjustedUsd),
            Some(Metric::CostUsd),
            differ.then_some(Metric::CostUncachedUsd),
            per_solved,
        ];
        costs.into_iter().flatten().collect()
    } else {
        Vec::new()
    };
    [
        vec![Metric::Calls, Metric::Requests, Metric::Tokens],
        costs,
        vec![Metric::WallS],
    ]
    .concat()
}

pub fn figure(means: &ArmMeans, metric: Metric, value: Option<f64>) -> String {
    at_least(
        means.any(|trial| metric.is_lower_bound(trial)),
        metric,
        value,
    )
}

/// A path as a word of a command that the user may paste.
pub fn word(path: &std::path::Path) -> String {
    String::from_utf8_lossy(&crate::workspace::process::quote(path)).into_owned()
}

/// The command that finishes a stopped run.
pub fn resume_command(record: &crate::analysis::Record) -> String {
    let command = format!("routebench resume {}", word(record.folder.path()));
    match record.journal.stop.as_ref().and_then(|stop| stop.remedy) {
        Some(remedy) => format!("{command} {}", remedy.arguments()),
        None => command,
    }
}
