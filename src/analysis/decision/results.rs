//! What a summary holds of its gates, and of the safeguards that changed its advice.

use schemars::JsonSchema;
use serde::Serialize;

use super::assess::Requirement;
use super::objection::Objection;
use crate::analysis::stats::metric::Metric;

/// Whether a run meets a gate.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct GateResult {
    pub gate: String,
    pub passed: bool,
    /// Empty if the run has only one arm, which meets no gate.
    #[serde(skip)]
    pub(crate) checks: Vec<GateCheck>,
}

/// One arm at one cap, held to a gate.
#[derive(Clone, Debug)]
pub struct GateCheck {
    pub arm: String,
    pub cap: u32,
    /// The saving that the gate is on. `None` for a gate on quality.
    pub metric: Option<Metric>,
    pub required: Requirement,
    pub objection: Option<Objection>,
}

/// A safeguard that changes an interval, the margin or the dollars.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    Comparisons,
    Groups,
    SmallerMargin,
    LongTail,
    InheritedCache,
}

/// The arm that would be advised without the safeguards, and those that stand in its way.
#[derive(Clone, Debug)]
pub struct PassedOver {
    pub arm: String,
    /// Empty if a veto does.
    pub rules: Vec<Rule>,
}
