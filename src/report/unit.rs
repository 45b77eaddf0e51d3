//! The number of items that a report's leading dollars are for.

use crate::analysis::{Metric, Summary};
use crate::report::wording::words::{count, dollars, plural};

/// A total of less than a dollar is shown for one of these numbers of items.
const ROUND_NUMBERS: [u64; 2] = [1_000, 1_000_000];

/// A number of items other than the one that was measured.
pub struct Unit {
    /// Turns a measured total into this unit.
    pub factor: f64,
    /// As in "per 1,000 rows".
    pub words: String,
}

impl Unit {
    /// `None` where the measured totals are shown as they are.
    pub fn new(summary: &Summary, metric: Metric) -> Option<Self> {
        if !metric.is_money() || metric == Metric::CostPerSolvedUsd {
            return None;
        }
        let noun = summary.job.noun;
        let factor = |items: u64| items as f64 / summary.corpus.items as f64;
        if let Some(projection) = summary.projection.first() {
            return Some(Self {
                factor: factor(projection.items),
                words: format!("for {} (an estimate)", plural(projection.items, noun)),
            });
        }
        let baseline = summary.means(&summary.arms[0], summary.caps[0]);
        let total = baseline.metric(metric)?;
        if !summary.job.is_sample || total <= 0.0 || total >= 1.0 {
            return None;
        }
        let [thousand, million] = ROUND_NUMBERS;
        Some(match total * factor(thousand) >= 1.0 {
            true => Self {
                factor: factor(thousand),
                words: format!("per {} {noun}s", count(thousand as f64)),
            },
            false => Self {
                factor: factor(million),
                words: format!("per million {noun}s"),
            },
        })
    }

    /// To the cent, unless that would leave less than two digits.
    pub fn show(&self, total: f64) -> String {
        match total * self.factor {
            usd @ 0.1..1.0 => format!("${usd:.2}"),
            usd => dollars(usd),
        }
    }
}
