//! Predictions from a recorded run: other caps, cores, rate limits and sizes, and what a sweep
//! would save. Nothing here is computed until it is asked for.
//!
//! Each recorded node run becomes a `script` of waits, CPU work and requests, without the time that
//! it queued behind other runs. The `engine` plays those scripts for the simulated items, in the
//! scheduler's `order`, on shared `cores` and under the provider's `limits`.

mod advise;
mod cap_checks;
mod cores;
mod engine;
mod error;
mod limits;
mod order;
mod player;
mod predict;
mod recorded_trial;
mod scenario;
mod script;
mod simulated_items;
mod trial_simulation;
mod warnings;

pub use advise::{Advice, Gain, advise};
pub use cap_checks::cap_checks;
pub use engine::{BoundBy, PathPart};
pub use error::Error;
pub use limits::{LimitSource, RateLimit};
pub use predict::{Forecast, Knee, PredictedSaving, Prediction, predict};
pub use scenario::Scenario;
pub use warnings::PredictionWarning;
