//! A judge's difference in score, corrected by labels on a random part of the items.
//!
//! This is prediction-powered inference (PPI++, Angelopoulos and others), padded with one win and one
//! loss as Bonett and Price's interval is. The labels estimate the judge's error, so the interval holds
//! whatever its bias. The better the judge, the narrower the interval.

use super::fieller::mean;
use super::method::Method;

/// An item whose two replies differ. Equal replies need no label, since their difference is 0.
#[derive(Clone, Copy)]
pub struct Judged {
    /// Among the run's items.
    pub index: usize,
    pub judge: f64,
    pub label: Option<f64>,
}

/// A mean over all the items, with its variance.
#[derive(Clone, Copy, Debug)]
pub struct Corrected {
    pub difference: f64,
    pub variance: f64,
}

/// Divided by the count.
pub fn variance(values: &[f64]) -> f64 {
    let centre = mean(values.iter().copied()).unwrap_or(0.0);
    mean(values.iter().map(|value| (value - centre).powi(2))).unwrap_or(0.0)
}

/// The mean and the mean square, with one win and one loss added.
fn padded_moments(values: &[f64]) -> (f64, f64) {
    let padded = values.len() as f64 + 2.0;
    let squares = values.iter().map(|value| value * value).sum::<f64>();
    (
        values.iter().sum::<f64>() / padded,
        (squares + 2.0) / padded,
    )
}

/// How much to lean on the judge, from 0 to 1.
pub fn weight(items: &[Judged]) -> f64 {
    let pairs: Vec<_> = items
        .iter()
        .filter_map(|item| Some((item.judge, item.label?)))
        .collect();
    let unlabelled = (items.len() - pairs.len()) as f64;
    let spread = variance(&Vec::from_iter(items.iter().map(|item| item.judge)));
    if unlabelled == 0.0 || spread < f64::EPSILON {
        return 0.0;
    }
    let average = |of: fn(&(f64, f64)) -> f64| mean(pairs.iter().map(of)).unwrap_or(0.0);
    let covariance =
        average(|(judge, label)| judge * label) - average(|pair| pair.0) * average(|pair| pair.1);
    (covariance / ((1.0 + pairs.len() as f64 / unlabelled) * spread)).clamp(0.0, 1.0)
}

/// The indices of the items, of which those that differ are a part.
pub struct Population<'a> {
    pub method: Method<'a>,
    pub equal: &'a [usize],
    pub differing: &'a [Judged],
}

impl Population<'_> {
    fn share(&self) -> f64 {
        self.differing.len() as f64 / (self.differing.len() + self.equal.len()) as f64
    }

    /// For each group, how much of it differs.
    fn shares(&self) -> Vec<f64> {
        let equal = self.equal.iter().map(|index| (*index, 0.0));
        self.method
            .by_group(equal.chain(self.differing.iter().map(|item| (item.index, 1.0))))
    }

    pub fn groups(&self) -> usize {
        self.shares().len()
    }

    /// From a mean over the items that differ, and its variance.
    pub fn spread_over_all(&self, difference: f64, of_differing: f64) -> Corrected {
        let (share, shares) = (self.share(), self.shares());
        let groups = shares.len() as f64;
        // A few items with equal replies do not show that no item differs.
        let least = 2.0 / (groups + 2.0).powi(2);
        let variance =
            share.powi(2) * of_differing + difference.powi(2) * variance(&shares) / groups;
        Corrected {
            difference: share * difference,
            variance: variance.max(least),
        }
    }

    /// With a weight of 0, the judge is not used.
    pub fn corrected(&self, weight: f64) -> Corrected {
        let items = self.differing.iter();
        let errors = self.method.by_group(
            items
                .clone()
                .filter_map(|item| Some((item.index, item.label? - weight * item.judge))),
        );
        let unlabelled = self.method.by_group(
            items
                .filter(|item| item.label.is_none())
                .map(|item| (item.index, item.judge)),
        );

        let padded = errors.len() as f64 + 2.0;
        let (bias, square) = padded_moments(&errors);
        let spread = square - bias * bias;
        let of_judge = weight.powi(2) * variance(&unlabelled) / unlabelled.len().max(1) as f64;
        self.spread_over_all(
            weight * mean(unlabelled).unwrap_or(0.0) + bias,
            spread / padded + of_judge,
        )
    }

    /// How many labels on any items, with no judge, would give this variance, for each one that was made.
    pub fn worth(&self, corrected: Corrected) -> f64 {
        let labelled = self
            .differing
            .iter()
            .filter_map(|item| Some((item.index, item.label?)));
        let labels = self.method.by_group(labelled);
        let (centre, square) = padded_moments(&labels);
        let spread = self.share() * square - (self.share() * centre).powi(2);
        spread / (labels.len() as f64 + 2.0) / corrected.variance
    }

    pub fn interval(&self, corrected: Corrected) -> [f64; 2] {
        let reach = self.method.confidence.z(self.groups() as f64) * corrected.variance.sqrt();
        [
            (corrected.difference - reach).max(-1.0),
            (corrected.difference + reach).min(1.0),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::stats::confidence::Confidence;

    const ITEMS: usize = 400;

    fn population(differing: &[Judged]) -> Population<'_> {
        let confidence = Confidence {
            comparisons: 1,
            is_sequential: false,
        };
        let method = Method {
            confidence,
            groups: None,
            margin: None,
            allows_for_tail: true,
            needs_labels: true,
        };
        Population {
            method,
            equal: &[],
            differing,
        }
    }

    /// Seeded numbers from 0 to 1.
    fn draws() -> impl FnMut() -> f64 {
        let mut state = 1_u64;
        move || {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            (state >> 11) as f64 / (1_u64 << 53) as f64
        }
    }

    /// A win with the first chance, and a loss with the second.
    fn outcome(draw: f64, [wins, losses]: [f64; 2]) -> f64 {
        f64::from(draw < wins) - f64::from(draw > 1.0 - losses)
    }

    /// `judge` gives a verdict from the truth and a random number.
    fn coverage(chances: [f64; 2], labels: usize, judge: fn(f64, f64) -> f64) -> f64 {
        let mut draw = draws();
        let holds = |_| {
            let item = |index| {
                let truth = outcome(draw(), chances);
                Judged {
                    index,
                    judge: judge(truth, draw()),
                    label: (index < labels).then_some(truth),
                }
            };
            let items: Vec<_> = (0..ITEMS).map(item).collect();
            let population = population(&items);
            let [low, high] = population.interval(population.corrected(weight(&items)));
            f64::from((low..=high).contains(&(chances[0] - chances[1])))
        };
        mean((0..600).map(holds)).unwrap()
    }

    #[test]
    fn the_interval_holds_under_a_biased_a_useless_and_a_blind_judge() {
        let biased: fn(f64, f64) -> f64 = |truth, draw| if draw < 0.3 { 1.0 } else { truth };
        let useless: fn(f64, f64) -> f64 = |_, draw| outcome(draw, [0.4, 0.2]);
        let blind: fn(f64, f64) -> f64 = |_, _| 0.0;
        for (chances, judge) in [
            ([0.2, 0.3], biased),
            ([0.2, 0.3], useless),
            ([0.0, 0.03], blind),
        ] {
            for labels in [30, 100] {
                let held = coverage(chances, labels, judge);
                assert!(held >= 0.93, "{held} with {labels} labels at {chances:?}");
            }
        }
    }

    #[test]
    fn the_estimate_follows_by_hand() {
        let judged = [
            (1.0, Some(1.0)),
            (-1.0, Some(-1.0)),
            (1.0, None),
            (-1.0, None),
        ];
        let item = |(index, (judge, label))| Judged {
            index,
            judge,
            label,
        };
        let items: Vec<_> = judged.into_iter().enumerate().map(item).collect();
        // The covariance and the variance are 1, and half of the items have labels.
        assert_eq!(weight(&items), 0.5);
        let corrected = population(&items).corrected(0.5);
        assert_eq!(corrected.difference, 0.0);
        assert_eq!(corrected.variance, (0.5 + 2.0) / 4.0 / 4.0 + 0.25 / 2.0);
    }
}
