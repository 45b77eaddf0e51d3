//! Savings over paired blocks, with Fieller's interval for a ratio of means.

use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use super::confidence::Confidence;

const MOST_REPEATS: usize = 1000;

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values
        .into_iter()
        .fold((0.0, 0u32), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// Unknown if any value is.
pub fn mean_of_known(values: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    mean(values.into_iter().collect::<Option<Vec<_>>>()?)
}

pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}

/// Of the mean. One value gives 0.
pub fn standard_error(values: &[f64]) -> f64 {
    let centre = mean(values.iter().copied()).unwrap_or(0.0);
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    let pairs = values.len() * values.len().saturating_sub(1);
    (squares / pairs.max(1) as f64).sqrt()
}

/// The share of the standard normal distribution that lies below `z`.
pub fn normal_below(z: f64) -> f64 {
    Normal::standard().cdf(z)
}

pub fn normal_density(z: f64) -> f64 {
    Normal::standard().pdf(z)
}

/// The narrowest interval that holds both.
pub fn hull(one: [f64; 2], other: [f64; 2]) -> [f64; 2] {
    [one[0].min(other[0]), one[1].max(other[1])]
}

/// Why a saving has no interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoInterval {
    NoRatio,
    OnePair,
    /// The baseline varies so much that its mean could be zero.
    Unbounded,
}

/// The baseline's and the arm's value in each block.
pub struct Pairs(pub Vec<(f64, f64)>);

impl Pairs {
    pub fn means(&self) -> Option<(f64, f64)> {
        mean(self.0.iter().map(|pair| pair.0)).zip(mean(self.0.iter().map(|pair| pair.1)))
    }

    /// One minus the ratio of the means. A baseline of zero has no ratio.
    pub fn saving(&self) -> Option<f64> {
        self.means()
            .filter(|(baseline, _)| *baseline > 0.0)
            .map(|(baseline, arm)| 1.0 - arm / baseline)
    }

    /// The same pairs and one more, which stands for the long tail that a sample has not met.
    ///
    /// A few rare items can carry most of an arm's bill. A sample without them has both a low mean
    /// and a small spread, so its plain interval is too sure of a saving.
    pub fn with_tail(&self) -> Self {
        let highest = self.0.iter().map(|(_, arm)| *arm).fold(0.0, f64::max);
        let unseen = self.means().map(|(baseline, _)| (baseline, 2.0 * highest));
        Self(self.0.iter().copied().chain(unseen).collect())
    }

    pub fn is_always_equal(&self) -> bool {
        self.0.iter().all(|(baseline, arm)| baseline == arm)
    }

    /// The interval of the saving, or why there is none.
    pub fn interval(&self, confidence: Confidence) -> Result<[f64; 2], NoInterval> {
        let saving = self.saving().ok_or(NoInterval::NoRatio)?;
        let (baseline, _) = self.means().ok_or(NoInterval::NoRatio)?;
        let [first, _, ..] = self.0[..] else {
            return Err(NoInterval::OnePair);
        };
        // Rounding must not give a width to values that never vary.
        if self.0.iter().all(|pair| *pair == first) {
            return Ok([saving, saving]);
        }
        // Fieller's quadratic, solved around the estimate. `x` is the baseline's distance from its
        // mean, and `d` the arm's distance from what the estimate predicts for it.
        let size = self.0.len() as f64;
        let scale = confidence.t(self.0.len()).powi(2) / (size - 1.0);
        let moment = |product: fn(f64, f64) -> f64| {
            let of_pair = |(x, y): &(f64, f64)| product(x - baseline, y - (1.0 - saving) * x);
            scale * self.0.iter().map(of_pair).sum::<f64>()
        };
        let xx = moment(|x, _| x * x);
        let xd = moment(|x, d| x * d);
        let dd = moment(|_, d| d * d);
        let leading = size * baseline * baseline - xx;
        if leading <= 0.0 {
            return Err(NoInterval::Unbounded);
        }
        let root = (xd * xd + leading * dd).sqrt();
        let low = saving + (xd - root) / leading;
        let high = saving + (xd + root) / leading;
        // No figure is negative, so no saving is above 100%.
        Ok([low, high.min(1.0)])
    }

    /// About how many repeats would give a bounded interval clear of zero, if the means and spreads
    /// held.
    pub fn repeats_to_tell(&self, confidence: Confidence) -> Option<usize> {
        let size = self.0.len();
        // One sample's standard deviation, as a share of the mean.
        let spread = |values: Vec<f64>| {
            let centre = mean(values.iter().copied()).filter(|centre| *centre != 0.0)?;
            Some(standard_error(&values) * (size as f64).sqrt() / centre.abs())
        };
        let of_difference = spread(self.0.iter().map(|(x, y)| x - y).collect())?;
        let of_baseline = spread(self.0.iter().map(|(x, _)| *x).collect())?;
        let noise = of_difference.max(of_baseline);
        // t is never below 1.96, so no smaller number can do.
        let least = (size + 1).max((1.96 * noise).powi(2) as usize);
        (least..=MOST_REPEATS)
            .find(|repeats| confidence.t(*repeats) * noise < (*repeats as f64).sqrt())
    }
}
