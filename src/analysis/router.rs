//! The figures of a learned router, on its hold-out.

use schemars::JsonSchema;
use serde::Serialize;

use crate::router::Decides;

/// What a router goes by. The simpler kinds come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RouterKind {
    Random,
    Length,
    /// On one number.
    Threshold,
    /// Over one column.
    Table,
    /// The baseline's predicted cost alone.
    Cost,
    Text,
}

/// A word or a value, and the arm to which it leads.
#[derive(Clone, Debug)]
pub struct Cue {
    pub text: String,
    pub needs_baseline: bool,
}

/// A plain rule whose threshold was chosen as the router's was.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RouterRival {
    pub kind: RouterKind,
    pub saving: f64,
    /// In score.
    pub change: f64,
    /// At the router's saving, the router scores higher with 95% confidence.
    pub is_beaten: bool,
}

/// What `learn` found.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LearnedRouter {
    pub decides: Decides,
    pub kind: RouterKind,
    pub cheap_arm: String,
    /// The mean share of the gap in score that is recovered. Routing at random gives 0.5.
    pub apgr: Option<f64>,
    pub sent_to_baseline: f64,
    pub saving: f64,
    pub change: f64,
    pub learned_on: u64,
    /// An estimate, where the rows are too few to confirm this router.
    pub rows_needed: Option<u64>,
    pub rivals: Vec<RouterRival>,
    /// The fields that it reads.
    pub fields: Vec<String>,
    #[serde(skip)]
    pub(crate) cues: Vec<Cue>,
    /// The number from which rows go to the baseline, and whether those above it do.
    #[serde(skip)]
    pub(crate) limit: Option<(f64, bool)>,
    /// The saving and the change in score, at one threshold after another.
    pub curve: Vec<[f64; 2]>,
    /// The same for a router that knows each row's outcome.
    pub perfect: Vec<[f64; 2]>,
    pub cheap_alone: [f64; 2],
}
