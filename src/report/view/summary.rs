//! A run's summary with its sentences.

use std::collections::BTreeMap;

use derive_more::Deref;
use schemars::JsonSchema;
use serde::Serialize;

use super::explained::{Explained, WithReasons};
use crate::analysis::{CapSaving, GateResult, Pairing, Record, Saving, Summary, Trial};
use crate::graph::arm::{Arm, differences};
use crate::model::{AgentKind, AgentSettings, Settings};
use crate::report::focus::Focus;
use crate::report::sections::{decision, headline};
use crate::report::wording::warnings;

/// Every figure of a run, with the words that explain it. What is unknown is `None`, or `null` in JSON.
#[derive(Debug, Clone, Deref, Serialize, JsonSchema)]
#[schemars(rename = "Summary")]
pub struct SummaryView {
    /// The result in a sentence.
    pub answer: String,
    /// What the dollars are, if they are not the bill itself.
    pub cost_basis: Option<String>,
    /// Each agent with the model that it was set to.
    pub agents: BTreeMap<String, String>,
    #[deref]
    #[serde(flatten)]
    figures: Summary,
    pub warnings: Vec<String>,
    /// One for each `--gate`.
    pub gates: Vec<GateView>,
    /// In the order run, unfinished ones too.
    pub trials: Vec<WithReasons<Trial>>,
    pub savings: Vec<Explained<Saving>>,
    pub cap_savings: Vec<Explained<CapSaving>>,
    pub pairings: Vec<PairingView>,
}

/// How the end states of an arm and the baseline compare, at one cap.
#[derive(Debug, Clone, Deref, Serialize, JsonSchema)]
#[schemars(rename = "Pairing")]
pub struct PairingView {
    #[deref]
    #[serde(flatten)]
    figures: Pairing,
    /// The comparison in one sentence.
    pub answer: String,
    /// In which nodes, prompts and edges the arms differ.
    pub arm_differences: Vec<String>,
}

/// Whether a run meets a gate, and why.
#[derive(Debug, Clone, Deref, Serialize, JsonSchema)]
#[schemars(rename = "GateResult")]
pub struct GateView {
    #[deref]
    #[serde(flatten)]
    result: GateResult,
    pub reason: String,
}

impl GateView {
    pub(crate) fn new(result: GateResult, summary: &Summary) -> Self {
        Self {
            reason: decision::gate_reason(summary, &result),
            result,
        }
    }

    /// A gate that is met because the arm only replayed its older self.
    pub(crate) fn unchanged(mut result: GateResult, arm: &str) -> Self {
        result.passed = true;
        Self {
            result,
            reason: format!("{arm} replayed the old run's own requests and replies"),
        }
    }
}

impl SummaryView {
    pub(crate) fn new(figures: Summary, record: &Record) -> Self {
        let pairing = |(pairing, arm): (&Pairing, &Arm)| PairingView {
            figures: pairing.clone(),
            answer: headline::of_pairing(&figures, pairing),
            arm_differences: differences(&record.arms[0], arm),
        };
        let rivals = record.arms[1..].iter().cycle();
        let gate = |gate: &GateResult| GateView::new(gate.clone(), &figures);
        let trial = |trial: &Trial| WithReasons::new(trial, &trial.judgment);
        Self {
            answer: decision::sentences(&Focus::new(record, &figures)).join(" "),
            cost_basis: warnings::cost_basis(&figures),
            agents: record.settings().agents.iter().map(agent).collect(),
            warnings: figures.warnings.iter().map(warnings::warning).collect(),
            gates: figures.gates.iter().map(gate).collect(),
            trials: figures.trials.iter().map(trial).collect(),
            savings: Explained::all(&figures.savings, |saving| &saving.estimate),
            cap_savings: Explained::all(&figures.cap_savings, |saving| &saving.estimate),
            pairings: figures.pairings.iter().zip(rivals).map(pairing).collect(),
            figures,
        }
    }
}

fn agent((name, agent): (&String, &AgentSettings)) -> (String, String) {
    let kind = match &agent.kind {
        _ if name == Settings::PROGRAM_AGENT => "a program",
        AgentKind::Builtin => "builtin",
        AgentKind::Command(_) => "a command",
        AgentKind::Cli(preset) => &preset.name,
    };
    (name.clone(), format!("{kind} on {}", agent.model_text()))
}
