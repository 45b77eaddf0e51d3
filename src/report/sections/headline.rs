//! An arm against the baseline at one cap, in one sentence. Whatever limits the savings comes before them.

use super::decision::objections::{objection, veto_cell};
use super::quality::scores;
use crate::analysis::{Estimate, Metric, Objection, Pairing, Reading, Reason, Summary};
use crate::report::wording::common::label;
use crate::report::wording::reasons::reason;
use crate::report::wording::words::{listed, percent, plural};

fn opening(summary: &Summary, cap: u32) -> String {
    if summary.simulated {
        format!("With a simulated model, at cap {cap},")
    } else {
        format!("At cap {cap},")
    }
}

pub fn of_pairing(summary: &Summary, pairing: &Pairing) -> String {
    let figures = figures(summary, pairing);
    match pairing
        .objection
        .as_ref()
        .filter(|why| why.is_veto() && veto_cell(why).is_some())
    {
        Some(veto) => format!("{figures} It is ruled out, since {}.", objection(veto)),
        None => figures,
    }
}

fn figures(summary: &Summary, pairing: &Pairing) -> String {
    let Pairing {
        baseline, arm, cap, ..
    } = pairing;
    let mut opening = opening(summary, *cap);
    if let files @ 1.. = pairing.differing.len() {
        opening += &format!(" the end states differ in {}, and", plural(files, "file"));
    }
    let estimate = |metric| Some((metric, summary.saving(arm, *cap, metric)?));
    let shortfall = estimate(Metric::Calls).and_then(|(_, calls)| calls.shortfall.as_ref());
    if let Some(why) = shortfall.filter(|why| !matches!(why, Reason::Worse(_))) {
        return format!(
            "{opening} {arm} is not comparable with {baseline}: {}.",
            reason(why)
        );
    }
    if pairing.same_end_state.is_none() {
        return format!(
            "{opening} no repeat has finished both {baseline} and {arm}, so there is nothing to \
             compare."
        );
    }
    let shown = [
        Metric::Calls,
        Metric::Tokens,
        summary.leading_cost(),
        Metric::WallS,
    ];
    let savings = clauses(summary, shown.into_iter().filter_map(estimate));
    if let Some(gap) = summary.gap(arm, *cap).filter(|gap| !gap.strict) {
        let trade = if shortfall.is_some() {
            " That is a trade, and no like-for-like saving."
        } else {
            ""
        };
        return format!(
            "{opening} {arm} against {baseline} {} and {savings}.{trade}",
            scores(gap)
        );
    }
    format!(
        "{opening} {}, {arm} against {baseline} {savings}.",
        result(summary, pairing)
    )
}

/// What is known of the results that the savings were had for.
pub fn result(summary: &Summary, pairing: &Pairing) -> &'static str {
    let mut trials = summary.means(&pairing.baseline, pairing.cap);
    trials.0.extend(summary.means(&pairing.arm, pairing.cap).0);
    if trials.any(|trial| trial.judgment.verified.is_none()) {
        "with results that were not judged"
    } else if trials.any(|trial| trial.judgment.verified == Some(false)) {
        "with results that failed verification"
    } else if pairing.objection == Some(Objection::SolvedNothing) {
        "with every finding suppressed and none fixed"
    } else if !pairing.differing_answers.is_empty() {
        "with answers that differ"
    } else if !pairing.differing.is_empty() {
        "with both verified"
    } else if !trials.any(|trial| !trial.judgment.changed.is_empty()) {
        "with no file changed by either arm"
    } else {
        "for the same verified result"
    }
}

/// The words before and after the metrics that share a reading.
type Frame = (&'static str, &'static str);

fn frame(reading: Reading, saving: f64) -> Frame {
    match (reading, saving < 0.0) {
        (Reading::Same, _) => ("takes the same", ""),
        (Reading::NotComparable, _) => ("is not comparable on", ""),
        (Reading::CannotTellYet, true) => ("may add", " (cannot tell yet)"),
        (Reading::CannotTellYet, false) => ("may save", " (cannot tell yet)"),
        (_, true) => ("adds", ""),
        (_, false) => ("saves", ""),
    }
}

/// Metrics that read alike share a verb: "saves 72.1% of calls and 50.7% of tokens".
pub fn clauses<'a>(
    summary: &Summary,
    estimates: impl Iterator<Item = (Metric, &'a Estimate)>,
) -> String {
    let mut groups: Vec<(Frame, Vec<String>)> = Vec::new();
    for (metric, estimate) in estimates {
        let Some(saving) = estimate.saving else {
            continue;
        };
        let label = label(summary, metric);
        let reading = match estimate.shortfall {
            // The sentence has stated the loss in quality, so the cost can stand beside it.
            Some(Reason::Worse(_)) => estimate.reading_of_cost,
            _ => estimate.reading,
        };
        let object = match reading {
            Reading::Same | Reading::NotComparable => label,
            _ if saving < 0.0 => format!("{} to {label}", percent(-saving)),
            _ => format!("{} of {label}", percent(saving)),
        };
        let frame = frame(reading, saving);
        match groups.iter_mut().find(|(known, _)| *known == frame) {
            Some((_, objects)) => objects.push(object),
            None => groups.push((frame, vec![object])),
        }
    }
    let clause = |((verb, doubt), objects): &(Frame, Vec<String>)| {
        format!("{verb} {}{doubt}", listed(objects))
    };
    match &groups.iter().map(clause).collect::<Vec<_>>()[..] {
        [] => "has no figure to compare".into(),
        [only] => only.clone(),
        [rest @ .., last] => format!("{}, and {last}", rest.join(", ")),
    }
}
