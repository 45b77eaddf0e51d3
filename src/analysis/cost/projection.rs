//! What each arm would cost for another number of items like the recorded ones.
//!
//! The figures are those of the first sentence, scaled: the same dollars, cap and blocks.

use crate::analysis::record::Record;
use crate::analysis::stats::confidence::Confidence;
use crate::analysis::stats::fieller::{NoInterval, Pairs, mean, standard_error};
use crate::analysis::stats::metric::Metric;
use crate::analysis::stats::paired::{Paired, item_means};
use crate::analysis::summary::{Projection, Summary};

const COST: Metric = Metric::CostAdjustedUsd;

/// A number of new items, beside the number that was measured.
#[derive(Clone, Copy)]
struct Volume {
    new: f64,
    measured: f64,
}

impl Volume {
    fn scale(self, total: f64) -> f64 {
        total * self.new / self.measured
    }

    /// The interval for the sum over the new items, from a value for each group of measured ones.
    /// Both the measured mean and the new items themselves are a draw, so both add to its width.
    fn interval(self, values: &[f64], confidence: Confidence) -> Option<[f64; 2]> {
        let size = Some(values.len()).filter(|size| *size > 1)?;
        let total = self.new * mean(values.iter().copied())?;
        let error = self.new * standard_error(values) * (1.0 + self.measured / self.new).sqrt();
        // Rounding must not give a width to values that never vary.
        let varies = values.iter().any(|value| *value != values[0]);
        let reach = if varies {
            confidence.t(size) * error
        } else {
            0.0
        };
        Some([total - reach, total + reach])
    }

    fn interval_of_saving(self, paired: &Paired, confidence: Confidence) -> Option<[f64; 2]> {
        let of_pairs = |pairs: &Pairs| {
            let savings: Vec<_> = pairs
                .0
                .iter()
                .map(|(baseline, arm)| baseline - arm)
                .collect();
            self.interval(&savings, confidence)
                .ok_or(NoInterval::OnePair)
        };
        paired.item_costs(COST)?.interval(of_pairs).ok()
    }
}

pub fn project(record: &Record, summary: &Summary, items: u64) -> Vec<Projection> {
    let volume = Volume {
        new: items as f64,
        measured: summary.corpus.items as f64,
    };
    let cap = summary.caps[0];
    let method = record.method();
    let projection = |(index, arm): (usize, &String)| {
        // The baseline is paired with itself.
        let paired = Paired::new(record, &summary.trials, (0, cap), (index, cap));
        let (_, trials) = paired.trials_with(COST);
        let interval = item_means(&trials, COST).and_then(|costs| {
            let by_group = method.by_group(costs.into_iter().enumerate());
            volume.interval(&by_group, Confidence::SINGLE)
        });
        let estimate = summary.saving(arm, cap, COST);
        let saving = estimate.and_then(|estimate| Some(estimate.baseline_mean? - estimate.mean?));
        let cost = mean(trials.iter().filter_map(|trial| COST.of(trial)));
        Projection {
            arm: arm.clone(),
            items,
            cost_usd: cost.map(|total| volume.scale(total)),
            interval: interval.map(|[low, high]| [low.max(0.0), high]),
            cost_is_lower_bound: trials.iter().any(|trial| trial.usage.cost_is_lower_bound),
            saving_usd: saving.map(|total| volume.scale(total)),
            saving_interval: saving.and(volume.interval_of_saving(&paired, method.confidence)),
            comparable: estimate.map(|estimate| estimate.comparable),
            score: summary.means(arm, cap).of(|trial| trial.score),
        }
    };
    summary.arms.iter().enumerate().map(projection).collect()
}
