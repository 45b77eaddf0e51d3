//! `routebench compare`

use std::path::PathBuf;

use super::exit::{Exit, invalid};
use super::output::AnswerFormat;
use crate::analysis::compare;
use crate::analysis::older_run::{is_unchanged, side_by_side};
use crate::analysis::{Gate, Status, summarise};
use crate::report::{ComparisonView, GateView};
use crate::{Error, Run, report};

/// Set two runs of one corpus side by side on calls, tokens and dollars
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  routebench compare results/before results/after")]
pub struct Args {
    /// The run that is the baseline
    first: PathBuf,
    /// The run to hold against it
    second: PathBuf,
    /// What each arm of the second must meet against its namesake: 'cost_usd<=+20%', 'quality>=-2%'
    #[arg(long, value_name = "GATE")]
    gate: Vec<Gate>,
    #[command(flatten)]
    answer: AnswerFormat,
}

/// For each arm that both runs have, the result of each gate that holds it.
fn evaluate_gates(gates: &[Gate], old: &Run, new: &Run) -> Result<Vec<GateView>, Error> {
    let arms = &new.summary().arms;
    let shared = arms.iter().enumerate().filter_map(|(index, arm)| {
        Some((
            arm.as_str(),
            old.summary().arms.iter().position(|other| other == arm)?,
            index,
        ))
    });
    let names: Vec<_> = shared.clone().map(|(arm, ..)| arm).collect();
    if names.is_empty() || gates.iter().any(|gate| gate.unknown_arm(&names).is_some()) {
        return Err(invalid(
            "a gate holds an arm against the arm of that name in the first run, and there is none",
        ));
    }
    let mut results = Vec::new();
    for (arm, before, after) in shared {
        let sides = [(&old.record, before), (&new.record, after)];
        let record = side_by_side(sides[0], sides[1])?;
        let held: Vec<_> = gates
            .iter()
            .filter(|gate| gate.holds_arm(arm))
            .cloned()
            .collect();
        let summary = summarise(&record);
        let is_unchanged = is_unchanged(sides[0], sides[1], &summary);
        for (gate, result) in held.iter().zip(Gate::results(&held, &summary)) {
            results.push(match is_unchanged && gate.allows_no_change() {
                true => GateView::unchanged(result, arm),
                false => GateView::new(result, &summary),
            });
        }
    }
    Ok(results)
}

impl Args {
    pub fn run(self) -> Result<Exit, Error> {
        let (old, new) = (Run::open(self.first)?, Run::open(self.second)?);
        let [before, after] = [old.summary(), new.summary()];
        let comparison = compare((&old.record, before), (&new.record, after))?;
        let mut gates = Vec::new();
        if !self.gate.is_empty() {
            if before.status == Status::Incomplete || after.status == Status::Incomplete {
                return Err(invalid(
                    "a gate needs two finished runs. Resume the unfinished one",
                ));
            }
            if !comparison.judge_differences.is_empty() || before.simulated != after.simulated {
                return Err(invalid(
                    "the runs were judged differently, or only one was simulated, so no gate can compare them",
                ));
            }
            gates = evaluate_gates(&self.gate, &old, &new)?;
        }
        let comparison = ComparisonView::new(comparison, [before, after], gates);
        self.answer
            .print(&comparison, report::comparison(&comparison))?;
        Ok(if comparison.gates.iter().all(|result| result.passed) {
            Exit::Done
        } else {
            Exit::Failed
        })
    }
}
