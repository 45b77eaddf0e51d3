//! An axis with round ticks.

use crate::analysis::Metric;
use crate::report::wording::words::count;

/// Costs further apart than this factor would crowd one end of an even scale.
const WIDE_SPREAD: f64 = 30.0;
const MOST_STEPS: f64 = 5.0;

/// An axis's title, scale and labelled ticks.
pub struct Axis {
    pub title: String,
    /// Evenly spaced, from one end to the other. There are at least two.
    pub ticks: Vec<(f64, String)>,
    is_logarithmic: bool,
}

fn ends(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let widen = |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
    values
        .into_iter()
        .fold([f64::INFINITY, f64::NEG_INFINITY], widen)
}

/// Multiples of 1, 2 or 5 times a power of ten, which take in both ends.
fn round_steps(low: f64, high: f64) -> Vec<f64> {
    let least = (high - low) / MOST_STEPS;
    let power = 10_f64.powf(least.log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
    let step = steps.find(|step| *step >= least).unwrap_or(10.0 * power);
    // The slack keeps a rounding error from adding a step.
    let first = (low / step + 1e-9).floor() as i32;
    let last = (high / step - 1e-9).ceil() as i32;
    (first..=last)
        .map(|place| f64::from(place) * step)
        .collect()
}

/// Without idle zeros, but never as `$0.2`.
fn dollars(value: f32) -> String {
    let text = format!("${value}");
    let has_one_decimal = text
        .split_once('.')
        .is_some_and(|(_, rest)| rest.len() == 1);
    if has_one_decimal { text + "0" } else { text }
}

impl Axis {
    pub fn of_costs(
        title: String,
        metric: Metric,
        costs: &[f64],
        bar_ends: impl Iterator<Item = f64>,
    ) -> Self {
        let [least, most] = ends(costs.iter().copied());
        let is_logarithmic = least > 0.0 && most / least > WIDE_SPREAD;
        let [_, high] = ends(bar_ends.chain([most]));
        let values = if is_logarithmic {
            let powers = least.log10().floor() as i32..=high.log10().ceil() as i32;
            powers.map(|power| 10_f64.powi(power)).collect()
        } else {
            round_steps(0.0, if high > 0.0 { high } else { 1.0 })
        };
        // In single precision, a round number prints without the error of its arithmetic.
        let label = |value: f64| match metric {
            _ if metric.is_money() => dollars(value as f32),
            Metric::WallS => format!("{} s", value as f32),
            _ => count(f64::from(value as f32)),
        };
        Self {
            title: if is_logarithmic {
                title + " (logarithmic scale)"
            } else {
                title
            },
            ticks: values
                .into_iter()
                .map(|value| (value, label(value)))
                .collect(),
            is_logarithmic,
        }
    }

    pub fn of_scores(scores: &[f64]) -> Self {
        let [low, high] = ends(scores.iter().copied());
        let values = if high - low < 1e-6 {
            vec![0.0, 0.5, 1.0]
        } else {
            round_steps(low, high)
        };
        let tick = |value: f64| (value, format!("{}%", (value * 100.0) as f32));
        Self {
            title: "score".into(),
            ticks: values.into_iter().map(tick).collect(),
            is_logarithmic: false,
        }
    }

    /// How far along a value lies, on an axis of this length. One beyond an end lies at that end.
    pub fn place(&self, value: f64, length: i32) -> i32 {
        let scale = |value: f64| match self.is_logarithmic {
            true => value.max(f64::MIN_POSITIVE).log10(),
            false => value,
        };
        let [low, high] = ends(self.ticks.iter().map(|(value, _)| scale(*value)));
        let share = ((scale(value) - low) / (high - low)).clamp(0.0, 1.0);
        (share * f64::from(length)).round() as i32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> Vec<&str> {
        axis.ticks.iter().map(|(_, label)| label.as_str()).collect()
    }

    #[test]
    fn ticks_are_round_and_take_in_every_value() {
        let costs = |costs| Axis::of_costs(String::new(), Metric::CostUsd, costs, [].into_iter());
        let even = costs(&[0.006, 0.06]);
        assert_eq!(labels(&even), ["$0", "$0.02", "$0.04", "$0.06"]);
        assert_eq!(even.place(0.006, 100), 10);
        let wide = costs(&[0.002, 0.5]);
        assert_eq!(labels(&wide), ["$0.001", "$0.01", "$0.10", "$1"]);
        assert_eq!(wide.place(0.01, 90), 30);
        assert_eq!(
            labels(&Axis::of_scores(&[0.72, 1.0])),
            ["70%", "80%", "90%", "100%"]
        );
        assert_eq!(labels(&Axis::of_scores(&[1.0, 1.0])), ["0%", "50%", "100%"]);
    }
}
