//! Deciding what to run next, and predicting what was not run.

pub mod estimate;
pub mod learn;
pub mod search;
pub mod simulate;
