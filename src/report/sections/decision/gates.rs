//! Each gate's result, and why.

use super::objections::objection;
use crate::analysis::{GateCheck, GateResult, Objection, Summary};
use crate::report::formats::document::Document;
use crate::report::sections::quality::remedy;
use crate::report::wording::common::label;
use crate::report::wording::reasons::{note, reason};
use crate::report::wording::words::percent;
use crate::report::wording::words::start_of;

const MOST_CHECKS: usize = 3;

pub fn gate_line(summary: &Summary, gate: &GateResult, most_chars: usize) -> String {
    let verdict = if gate.passed { "passed" } else { "FAILED" };
    let has_many_arms = gate
        .checks
        .iter()
        .any(|check| check.arm != gate.checks[0].arm);
    let is_met_by_some = has_many_arms && gate.checks.iter().any(|check| check.objection.is_none());
    let hint = if is_met_by_some && !gate.passed {
        " To gate on one arm alone, put `ARM:` before it."
    } else {
        ""
    };
    format!(
        "Gate `{}` {verdict}: {}.{hint}",
        gate.gate,
        start_of(&gate_reason(summary, gate), most_chars)
    )
}

pub fn gates(doc: &mut Document, summary: &Summary) {
    doc.list(
        summary
            .gates
            .iter()
            .map(|gate| gate_line(summary, gate, usize::MAX)),
        summary.gates.len(),
    );
}

/// The checks that failed, or all if none did.
pub fn gate_reason(summary: &Summary, gate: &GateResult) -> String {
    if gate.checks.is_empty() {
        return "the run has only one arm".into();
    }
    let telling = (gate.checks.iter()).filter(|check| gate.passed || check.objection.is_some());
    let clause = |check: &GateCheck| {
        format!(
            "for {} at cap {}, {}",
            check.arm,
            check.cap,
            finding(summary, check)
        )
    };
    let mut clauses: Vec<_> = telling.map(clause).collect();
    if let more @ 1.. = clauses.len().saturating_sub(MOST_CHECKS) {
        clauses.truncate(MOST_CHECKS);
        clauses.push(format!("and {more} more"));
    }
    clauses.join("; ")
}

fn finding(summary: &Summary, check: &GateCheck) -> String {
    let of_figures = match &check.objection {
        Some(Objection::NotComparable(why)) => {
            let remedy = match why.is_lack_of_evidence() {
                true => ". To gate on cost alone, set `[judge] cost_only = true` in the experiment",
                false => "",
            };
            Some(format!(
                "it is not comparable, since {}{remedy}",
                reason(why)
            ))
        }
        Some(Objection::Worse | Objection::LikelyWorse | Objection::QualityNotShown) => {
            of_score(summary, check)
        }
        Some(Objection::NoSaving | Objection::SavingNotShown) => of_saving(summary, check),
        None => of_saving(summary, check).or_else(|| of_score(summary, check)),
        Some(_) => None,
    };
    let plain = || check.objection.as_ref().map(objection);
    of_figures.or_else(plain).unwrap_or_default()
}

fn of_saving(summary: &Summary, check: &GateCheck) -> Option<String> {
    let metric = check.metric?;
    let estimate = summary.saving(&check.arm, check.cap, metric)?;
    let Some([low, _]) = estimate.leading_interval else {
        return estimate.note_code.map(|why| note(why).into());
    };
    Some(format!(
        "the saving in {} is {}, and its interval's near end is {}",
        label(summary, metric),
        percent(estimate.saving?),
        percent(low)
    ))
}

fn of_score(summary: &Summary, check: &GateCheck) -> Option<String> {
    let gap = summary.gap(&check.arm, check.cap)?;
    if gap.strict && !gap.reading.is_good_enough() {
        return Some("a trial failed verification".into());
    }
    let [low, _] = gap.interval?;
    let finding = format!(
        "it scores {} against {}, and the interval of that difference reaches down to {}",
        percent(gap.score?),
        percent(gap.baseline_score?),
        percent(low)
    );
    let least = check.required.quality.unwrap_or(-gap.margin);
    Some(match &check.objection {
        Some(Objection::QualityNotShown) if gap.labels.is_some() => {
            format!("{finding} with the labels")
        }
        Some(Objection::QualityNotShown) => {
            let needed = gap.items_until(|[low, _]| low > least);
            format!("{finding}; {}", remedy(low, needed))
        }
        Some(_) if check.required.quality.is_none() => {
            format!("{finding}. To accept a loss, add a gate such as 'quality>=-10%'")
        }
        _ => finding,
    })
}
