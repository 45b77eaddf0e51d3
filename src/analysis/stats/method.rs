//! The rules by which an arm is held against the baseline.

use super::confidence::Confidence;
use crate::model::{Groups, Settings};

/// The default margin is never more than this, in points of score.
pub const LARGEST_DEFAULT_MARGIN: f64 = 0.05;
/// Nor is it more than this share of the baseline's score.
const MARGIN_SHARE: f64 = 0.1;

/// `chosen` is the user's margin, which stands.
pub fn margin(chosen: Option<f64>, baseline_score: Option<f64>) -> f64 {
    let share = baseline_score.unwrap_or(1.0) * MARGIN_SHARE;
    chosen.unwrap_or(share.min(LARGEST_DEFAULT_MARGIN))
}

/// How the intervals and the margin of a comparison are worked out.
#[derive(Clone, Copy)]
pub struct Method<'a> {
    pub confidence: Confidence,
    /// `None` takes each item as a draw of its own.
    pub groups: Option<&'a Groups>,
    /// `None` goes by the baseline's score.
    pub margin: Option<f64>,
    /// Whether an interval of costs allows for an item that is far more expensive than any seen.
    pub allows_for_tail: bool,
    /// The scores are a model's, which cannot decide alone.
    pub needs_labels: bool,
}

impl<'a> Method<'a> {
    /// `earlier` comparisons were made on these rows, beside those of this run.
    pub fn new(settings: &Settings, groups: &'a Groups, earlier: usize) -> Self {
        let is_search = settings.search().is_some();
        // A search holds only its choice against the hold-out.
        let rivals = if is_search {
            1
        } else {
            settings.arms.len() - 1
        };
        Self {
            confidence: Confidence {
                comparisons: (rivals + earlier).max(1),
                is_sequential: settings.rounds.is_some() && !is_search,
            },
            groups: Some(groups),
            margin: settings.judge.margin,
            allows_for_tail: true,
            needs_labels: settings
                .model_judge()
                .is_some_and(|judge| !judge.is_trusted),
        }
    }

    /// What an interval is taken over, given a value for each of some items by their indices.
    ///
    /// That is each group's sum, divided by the mean size of a group. So their mean is the items'.
    pub fn by_group(&self, values: impl IntoIterator<Item = (usize, f64)>) -> Vec<f64> {
        let group_of = |index| self.groups.map_or(index, |groups| groups.of_item(index));
        let mut values: Vec<_> = (values.into_iter())
            .map(|(index, value)| (group_of(index), value))
            .collect();
        values.sort_by_key(|(group, _)| *group);
        let groups = values.chunk_by(|one, other| one.0 == other.0);
        let mean_size = values.len() as f64 / groups.clone().count() as f64;
        let sums = groups.map(|members| members.iter().map(|(_, value)| value).sum::<f64>());
        sums.map(|sum| sum / mean_size).collect()
    }
}
