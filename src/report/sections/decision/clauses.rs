//! The parts of the first two sentences that hold the figures.

use crate::analysis::{CostBasis, Estimate, Metric, Note, QualityReading, ScoreGap};
use crate::report::focus::Focus;
use crate::report::sections::headline::result;
use crate::report::wording::common::{has_width, interval};
use crate::report::wording::reasons::note;
use crate::report::wording::words::{change, percent, plural, points};

/// A figure with its unit.
fn amount(metric: Metric, figure: String) -> String {
    match metric {
        Metric::Calls if figure == "1" => "1 call".into(),
        Metric::Calls | Metric::Requests | Metric::Tokens => format!("{figure} {}", metric.label()),
        _ => figure,
    }
}

pub fn total(focus: &Focus, arm: &str, value: Option<f64>) -> String {
    let metric = focus.metric;
    let trials = focus.summary.means(arm, focus.cap);
    let is_lower_bound = trials.any(|trial| metric.is_lower_bound(trial));
    amount(metric, focus.cost(value, is_lower_bound))
}

/// What the figures are for, as in "on these 200 rows at assumed prices".
pub fn on_the_items(focus: &Focus) -> String {
    let summary = focus.summary;
    let mut words = match summary.corpus.items {
        items if summary.search.is_some() => {
            format!("on the {} of the hold-out", plural(items, focus.noun()))
        }
        1 => format!("on this one {}", focus.noun()),
        items => format!("on these {}", plural(items, focus.noun())),
    };
    if let Some(unit) = &focus.unit {
        words = format!("{}, as measured {words}", unit.words);
    }
    if focus.metric.is_money() && !summary.assumed_prices().is_empty() {
        words += " at assumed prices";
    } else if focus.metric.is_money() && summary.basis == Some(CostBasis::Login) {
        words += " at list prices";
    }
    match focus.metric {
        Metric::CostUncachedUsd => words += " before any discount for caching",
        Metric::CostAdjustedUsd => words += " from a cold cache",
        _ => {}
    }
    words
}

/// As in "saves $0.0540 (90.0%) of big's $0.0600 on these 60 rows".
pub fn cost(focus: &Focus, estimate: &Estimate) -> String {
    let metric = focus.metric;
    let baseline = focus.baseline;
    let items = on_the_items(focus);
    let whole = amount(metric, focus.cost(estimate.baseline_mean, false));
    let means = estimate.baseline_mean.zip(estimate.mean);
    let (Some((theirs, ours)), Some(saving)) = (means, estimate.saving) else {
        let spent = amount(metric, focus.cost(estimate.mean, false));
        return format!("takes {spent} against {baseline}'s {whole} {items}");
    };
    let difference = focus.cost(Some((theirs - ours).abs()), false);
    let share = percent(saving.abs());
    match saving {
        0.0 => format!("takes the same {whole} as {baseline} {items}"),
        ..0.0 => format!("adds {difference} ({share}) to {baseline}'s {whole} {items}"),
        _ => format!("saves {difference} ({share}) of {baseline}'s {whole} {items}"),
    }
}

/// As in "but scores 53.3% against 83.3% (worse)".
pub fn scores(focus: &Focus, arm: &str, gap: &ScoreGap, estimate: &Estimate) -> String {
    let verdict = match gap.reading {
        QualityReading::Better => "better",
        QualityReading::AsGood => "as good",
        QualityReading::Worse => "worse",
        QualityReading::CannotTellYet => "not yet shown to be as good",
    };
    let is_trade = match gap.reading {
        QualityReading::Better => estimate.saving < Some(0.0),
        QualityReading::AsGood => false,
        _ => estimate.saving > Some(0.0) && (gap.strict || gap.difference < Some(0.0)),
    };
    let outcome = crate::report::sections::judge::outcome(focus, arm, gap);
    let is_unchecked = gap.needs_labels && gap.reading.is_good_enough();
    format!(
        "{} {outcome} ({})",
        if is_trade { "but" } else { "and" },
        if is_unchecked {
            "not yet confirmed by labels"
        } else {
            verdict
        }
    )
}

const CONFIDENT: &str = "With 95% confidence";

fn sureness_of_cost(focus: &Focus, estimate: &Estimate) -> String {
    match estimate.leading_interval {
        Some([low, high]) if has_width([low, high]) && high < 0.0 => {
            format!("{CONFIDENT} it adds {}", interval([-high, -low]))
        }
        Some([low, high]) if has_width([low, high]) && low < 0.0 => format!(
            "{CONFIDENT} it may add up to {} or save up to {}",
            percent(-low),
            percent(high)
        ),
        Some(range) if has_width(range) => format!("{CONFIDENT} the saving is {}", interval(range)),
        Some(_) if focus.summary.job.is_sample => {
            format!(
                "The change in cost hardly varies from {0} to {0}",
                focus.noun()
            )
        }
        Some(_) => format!(
            "The change in cost was the same in each of {}",
            plural(estimate.blocks, "repeat")
        ),
        None => format!(
            "That may be chance, since {}",
            note(estimate.note_code.unwrap_or(Note::OneRepeat))
        ),
    }
}

pub fn sureness_of_score(focus: &Focus, gap: &ScoreGap, estimate: &Estimate) -> String {
    let cost = sureness_of_cost(focus, estimate);
    let Some([low, high]) = gap.interval else {
        return cost;
    };
    let join = if cost.starts_with(CONFIDENT) {
        ", and"
    } else {
        "; with 95% confidence"
    };
    let subject = match gap.labels {
        None if gap.needs_labels => "the judge's score",
        _ if matches!(
            focus.record.settings().scoring(),
            Some(crate::model::Scoring::Agreement(_))
        ) =>
        {
            "the agreement"
        }
        _ => "the score",
    };
    format!(
        "{cost}{join} {subject} changes by {} to {} percentage points, where a loss of up to {} \
         counts as good enough",
        change(low),
        change(high),
        points(gap.margin)
    )
}

/// The end of the first sentence and the whole second, where no interval decides on quality.
pub fn verification(focus: &Focus, arm: &str, estimate: &Estimate) -> (String, String) {
    let cost = sureness_of_cost(focus, estimate);
    let Some(pairing) = focus.pairing(arm, focus.cap) else {
        return ("with results that were not judged".into(), cost);
    };
    let quality = match focus.gap(arm) {
        None => "nothing shows that the results are as good".into(),
        Some(gap) if !gap.reading.is_good_enough() => format!("{arm} did not pass every check"),
        Some(_) => {
            let differing = match pairing.differing.len() {
                0 => String::new(),
                files => format!(", though their results differ in {}", plural(files, "file")),
            };
            format!(
                "both passed every check each time{differing}, which shows it only for these files"
            )
        }
    };
    (
        result(focus.summary, pairing).into(),
        format!("{cost}; {quality}"),
    )
}
