//! Two runs side by side, with what limits the comparison in words.

use derive_more::Deref;
use serde::Serialize;

use super::explained::Explained;
use super::summary::GateView;
use crate::analysis::{Comparison, Difference, Summary};
use crate::report::wording::{reasons, warnings};

const NO_WALL_CLOCK: &str = "Wall clocks are not compared: the runs were not side by side, so the \
                             machine and the provider's load differed.";

/// What one run saves against another.
#[derive(Deref, Serialize)]
pub struct ComparisonView {
    #[deref]
    #[serde(flatten)]
    figures: Comparison,
    /// What limits either run's figures.
    pub caveats: Vec<String>,
    pub savings: Vec<Explained<Difference>>,
    pub wall_clock_refused: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<GateView>,
}

impl ComparisonView {
    pub fn new(figures: Comparison, [first, second]: [&Summary; 2], gates: Vec<GateView>) -> Self {
        let mut caveats = Vec::new();
        for (which, run) in [("First", first), ("Second", second)] {
            let of_run = warnings::caveats(run).into_iter();
            caveats.extend(of_run.map(|caveat| format!("{which} run: {caveat}")));
        }
        for difference in &figures.judge_differences {
            caveats.push(format!(
                "The runs were judged differently: {} is {} in the first, and {} in the second.",
                difference.key, difference.first, difference.second
            ));
        }
        let explain = |difference: &Difference| Explained {
            figures: difference.clone(),
            reason: difference.reason_code.as_ref().map(reasons::reason),
            note: None,
        };
        Self {
            savings: figures.savings.iter().map(explain).collect(),
            wall_clock_refused: NO_WALL_CLOCK,
            caveats,
            gates,
            figures,
        }
    }
}
