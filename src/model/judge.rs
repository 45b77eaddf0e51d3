//! A model as the judge, and the labels that correct a judge.

use std::collections::BTreeMap;

use super::{Hash, ItemId};

/// How a model scores the replies.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelJudge {
    /// The template. `None` is our own, for a comparison.
    pub prompt: Option<String>,
    /// It sees the baseline's reply beside each other arm's. Otherwise it sees one, under a rubric.
    pub is_pairwise: bool,
    /// A regular expression with the group `verdict`.
    pub extract: String,
    /// For a rubric, by the verdict in lower case.
    pub scores: BTreeMap<String, f64>,
    /// The user lets it decide with no labels.
    pub is_trusted: bool,
}

impl ModelJudge {
    /// In a comparison a loss scores 0, a win 1, and the baseline always this.
    pub const TIE: f64 = 0.5;
}

/// What a model judge wrote about one reply.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JudgeNotes {
    /// The hash of each prompt, with the judge's reply. A comparison has the baseline first, then second.
    pub replies: Vec<(Hash, String)>,
    /// The two orders of a comparison gave different verdicts.
    pub order_mattered: bool,
    /// The length of the reply that was judged, in characters.
    pub length: u64,
}

/// What a labeller makes of an arm's reply against the baseline's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Label {
    /// From -1 to 1, in the arm's favour.
    pub difference: f64,
    /// Where each reply got a score of its own.
    pub baseline_score: Option<f64>,
}

/// The labels of one arm against the baseline.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ArmLabels {
    pub by_item: BTreeMap<ItemId, Label>,
    /// For each batch that was begun, how many labels there are to be at its end.
    pub batch_ends: Vec<usize>,
}

impl ArmLabels {
    /// How many the last batch still lacks.
    pub fn owed(&self) -> usize {
        self.batch_ends
            .last()
            .map_or(0, |end| end.saturating_sub(self.by_item.len()))
    }
}

/// By the arm's name.
pub type RunLabels = BTreeMap<String, ArmLabels>;
