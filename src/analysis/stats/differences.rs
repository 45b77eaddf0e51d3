//! Paired differences of scores, with Bonett and Price's interval.

use super::confidence::Confidence;

const MOST_GROUPS: f64 = 1e6;

/// All that the interval needs of the differences, of which there is one for each group of items.
#[derive(Clone, Copy, Debug)]
pub struct ScoreDifferences {
    pub groups: f64,
    pub mean: f64,
    pub mean_square: f64,
    pub confidence: Confidence,
}

impl ScoreDifferences {
    pub fn new(differences: &[f64], confidence: Confidence) -> Option<Self> {
        let groups = differences.len() as f64;
        let squares = differences.iter().map(|difference| difference.powi(2));
        (groups > 0.0).then(|| Self {
            confidence,
            groups,
            mean: differences.iter().sum::<f64>() / groups,
            mean_square: squares.sum::<f64>() / groups,
        })
    }

    /// It counts one more win and one more loss, so it has a width even if no item differs.
    pub fn interval(self) -> [f64; 2] {
        let size = self.groups + 2.0;
        let centre = self.mean * self.groups / size;
        let variance = (self.mean_square * self.groups + 2.0) / size - centre * centre;
        let reach = self.confidence.z(self.groups) * (variance / size).sqrt();
        [(centre - reach).max(-1.0), (centre + reach).min(1.0)]
    }

    /// About how many groups like these would give such an interval, if a million would.
    pub fn groups_until(self, holds: impl Fn([f64; 2]) -> bool) -> Option<u64> {
        let sizes = std::iter::successors(Some(self.groups), |size| Some((size * 1.02).ceil()));
        sizes
            .take_while(|size| *size <= MOST_GROUPS)
            .find(|&groups| holds(Self { groups, ..self }.interval()))
            .map(|groups| groups as u64)
    }
}
