//! Predictions with what they assume.

use serde::Serialize;

use super::explained::Explained;
use crate::analysis::Summary;
use crate::plan::simulate::{Forecast, Knee, PredictedSaving, Prediction, RateLimit};
use crate::report::wording::{predictions, warnings};

/// Predicted wall clocks and savings, with what they assume.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Simulation {
    pub assumption: &'static str,
    /// The recorded run used the offline model.
    pub simulated: bool,
    /// What limits the recorded run's figures, and so these.
    pub caveats: Vec<String>,
    /// What the predictions are for.
    pub items: usize,
    pub cores: usize,
    pub limits: Vec<RateLimit>,
    /// How many items the recorded run had.
    pub recorded_items: usize,
    pub predictions: Vec<Prediction>,
    pub savings: Vec<Explained<PredictedSaving>>,
    pub knees: Vec<Knee>,
    pub warnings: Vec<String>,
    /// A code for each warning, in the same order.
    pub warning_codes: Vec<&'static str>,
}

impl Simulation {
    pub(crate) fn new(forecast: Forecast, summary: &Summary) -> Self {
        Self {
            assumption: predictions::ASSUMPTION,
            simulated: summary.simulated,
            caveats: warnings::caveats(summary),
            items: forecast.items,
            cores: forecast.cores,
            limits: forecast.limits,
            recorded_items: forecast.recorded_items,
            predictions: forecast.predictions,
            savings: Explained::all(&forecast.savings, |saving| &saving.estimate),
            knees: forecast.knees,
            warnings: forecast.warnings.iter().map(predictions::warning).collect(),
            warning_codes: forecast.warnings.iter().map(Into::into).collect(),
        }
    }
}
