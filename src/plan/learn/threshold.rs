//! How many rows a rule may leave with the cheap arm.

use super::examples::Example;
use crate::router::Decides;

/// The hold-out's interval reaches so many standard errors.
const INTERVAL: f64 = 1.96;
/// So many more give nine chances in ten that it stays inside the margin. The best of several rules
/// looks a little better than it is, so the chance is really lower.
const POWER: f64 = 1.28;

/// What a threshold is chosen for.
#[derive(Clone, Copy)]
pub struct Aim {
    pub margin: f64,
    /// The numbers of groups that are learned on and held out. Without them, the aim is half of the margin.
    pub sizes: Option<[f64; 2]>,
}

/// A threshold, and what it gives on some rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cut {
    pub threshold: f64,
    /// Shares of the rows, of the baseline's bill, and of a whole score.
    pub kept: f64,
    pub saving: f64,
    pub loss: f64,
    pub squared_loss: f64,
}

impl Aim {
    /// Aiming at the margin itself would hardly ever be confirmed.
    pub fn allows(self, cut: &Cut) -> bool {
        let Some([learned, held]) = self.sizes else {
            return cut.loss <= self.margin / 2.0;
        };
        let variance = cut.squared_loss - cut.loss.powi(2);
        // The interval counts one more win and one more loss.
        let reach = INTERVAL * ((variance + 2.0 / held) / held).sqrt();
        cut.loss + reach + POWER * (variance / held + variance / learned).sqrt() <= self.margin
    }
}

/// A cheap call that failed always goes on to the baseline.
pub fn is_kept(row: &Example, decides: Decides, score: f64, threshold: f64) -> bool {
    score < threshold && !(decides == Decides::After && row.has_failed)
}

/// Every threshold that these scores can tell apart, from keeping no row to keeping all.
pub fn cuts(rows: &[Example], scores: &[f64], decides: Decides) -> Vec<Cut> {
    let bill = rows
        .iter()
        .map(|row| row.baseline_cost)
        .sum::<f64>()
        .max(f64::MIN_POSITIVE);
    let mut ranked: Vec<_> = scores
        .iter()
        .copied()
        .zip(rows)
        .filter(|(score, row)| is_kept(row, decides, *score, f64::MAX))
        .collect();
    ranked.sort_by(|one, other| one.0.total_cmp(&other.0));
    let paid_first = rows
        .iter()
        .filter(|_| decides == Decides::After)
        .map(|row| row.cheap_cost)
        .sum::<f64>();
    let share = 1.0 / rows.len() as f64;
    let mut cut = Cut {
        threshold: -1e200,
        saving: -paid_first / bill,
        ..Cut::default()
    };
    let mut cuts = vec![cut];
    for (index, (score, row)) in ranked.iter().enumerate() {
        cut.kept += share;
        cut.saving += row.saving(decides) / bill;
        cut.loss += row.gain * share;
        cut.squared_loss += row.gain.powi(2) * share;
        match ranked.get(index + 1) {
            Some((next, _)) if next == score => {}
            Some((next, _)) => cuts.push(Cut {
                threshold: score.midpoint(*next),
                ..cut
            }),
            None => cuts.push(Cut {
                threshold: 1e200,
                ..cut
            }),
        }
    }
    cuts
}

/// The cut that saves most among those that the aim allows.
pub fn best(cuts: &[Cut], aim: Aim) -> Cut {
    let allowed = cuts.iter().filter(|cut| aim.allows(cut));
    *allowed
        .max_by(|one, other| one.saving.total_cmp(&other.saving))
        .unwrap_or(&cuts[0])
}
