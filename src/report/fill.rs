//! Filling the text fields that stand beside the codes, for JSON and for the library.

use super::focus::Focus;
use super::sections::planning::{ASSUMPTION, doubt};
use super::sections::{decision, headline};
use super::wording::words::{percent, plural};
use super::wording::{reasons, warnings};
use crate::analysis::{Comparison, Estimate, Judgment, Record, Remark, Summary};
use crate::graph::arm::differences;
use crate::model::{AgentKind, AgentSettings, Settings};

use crate::plan::simulate::{Advice, Gain, Simulation};

const NO_WALL_CLOCK: &str = "Wall clocks are not compared: the runs were not side by side, so the \
                             machine and the provider's load differed.";

pub fn summary(summary: &mut Summary, record: &Record) {
    let agents = record.journal.header.settings.agents.iter();
    summary.agents = agents
        .map(|(name, settings)| (name.clone(), agent(name, settings)))
        .collect();
    summary.cost_basis = warnings::cost_basis(summary);
    summary.warnings = summary.concerns.iter().map(warnings::warning).collect();
    for trial in &mut summary.trials {
        judgment(&mut trial.judgment);
    }
    for saving in &mut summary.savings {
        estimate(&mut saving.estimate);
    }
    for saving in &mut summary.cap_savings {
        estimate(&mut saving.estimate);
    }
    let mut pairings = std::mem::take(&mut summary.pairings);
    for (pairing, arm) in pairings.iter_mut().zip(record.arms[1..].iter().cycle()) {
        pairing.answer = headline::of_pairing(summary, pairing);
        pairing.arm_differences = differences(&record.arms[0], arm);
    }
    summary.pairings = pairings;
    for place in 0..summary.gates.len() {
        summary.gates[place].reason = decision::gate_reason(summary, &summary.gates[place]);
    }
    summary.answer = decision::sentences(&Focus::of(record, summary)).join(" ");
}

pub fn estimate(estimate: &mut Estimate) {
    estimate.reason = estimate.shortfall.as_ref().map(reasons::reason);
    estimate.note = estimate
        .note_code
        .map(|note| reasons::note(note).to_owned());
}

pub fn judgment(judgment: &mut Judgment) {
    let remarks = judgment.remarks.iter();
    judgment.reasons = remarks
        .map(|(path, code)| (path.clone(), remark(code)))
        .collect();
}

pub fn comparison(comparison: &mut Comparison, first: &Summary, second: &Summary) {
    for (which, run) in [("First", first), ("Second", second)] {
        let caveats = warnings::caveats(run).into_iter();
        comparison
            .caveats
            .extend(caveats.map(|caveat| format!("{which} run: {caveat}")));
    }
    comparison
        .caveats
        .extend(comparison.judge_differences.iter().map(|difference| {
            format!(
                "The runs were judged differently: {} is {} in the first, and {} in the second.",
                difference.key, difference.first, difference.second
            )
        }));
    for difference in &mut comparison.savings {
        difference.reason = difference.reason_code.as_ref().map(reasons::reason);
    }
    comparison.wall_clock_refused = NO_WALL_CLOCK;
}

pub fn simulation(simulation: &mut Simulation, summary: &Summary) {
    simulation.assumption = ASSUMPTION;
    simulation.caveats = warnings::caveats(summary);
    simulation.warnings = simulation.doubts.iter().map(doubt).collect();
    for saving in &mut simulation.savings {
        estimate(&mut saving.estimate);
    }
}

pub fn advice(advice: &mut Advice) {
    let calls = plural(advice.idle_calls, "call");
    let time = percent(advice.time_saving);
    advice.answer = match advice.answer_code {
        Gain::Nothing => {
            "Routing would not help: no call was idle, and a sweep would save little or no time."
                .into()
        }
        Gain::Time => {
            format!("No call was idle, but a sweep is predicted to save {time} of the wall clock.")
        }
        Gain::Calls => format!(
            "A sweep is predicted to save {calls}, but it would not help the wall clock at this \
             cap."
        ),
        Gain::CallsAndTime => {
            format!("A sweep is predicted to save {calls} and {time} of the wall clock.")
        }
    };
}

fn remark(remark: &Remark) -> String {
    let of_item = remark.item.as_ref().map(|item| {
        let left = || format!("{} left", plural(item.findings.unwrap_or(0), "finding"));
        format!(
            "{}: {}",
            item.grade.name(),
            item.reason.clone().unwrap_or_else(left)
        )
    });
    let of_change = remark.stray.as_ref().map(|why| format!("stray: {why}"));
    of_item
        .into_iter()
        .chain(of_change)
        .collect::<Vec<_>>()
        .join("; ")
}

fn agent(name: &str, agent: &AgentSettings) -> String {
    let kind = match &agent.kind {
        _ if name == Settings::PROGRAM_AGENT => "a program",
        AgentKind::Builtin => "builtin",
        AgentKind::Command(_) => "a command",
        AgentKind::Cli(preset) => &preset.name,
    };
    format!("{kind} on {}", agent.model_text())
}
