//! From an experiment's file and the flags to resolved settings.

mod agent;
mod agents;
mod arms;
mod checker;
mod error;
mod file;
mod groups;
mod limits;
mod options;
mod presets;
mod prices;
mod providers;
mod recipe;
mod resolve;
mod rounds;
pub mod routed;
mod rows;
mod sandbox;
mod scoring;
mod tasks;
mod values;
mod variants;
mod vary;

pub use error::Error;
pub use file::ExperimentFile;
pub use groups::find_groups;
pub use options::{ArmSpec, Options};
pub use prices::read_prices;
pub use recipe::best as best_experiment;
pub use resolve::{Experiment, budget, resolve};
pub use rows::problem_in;
pub use tasks::{TaskSource, TaskSources};
pub use values::{Caps, KeyVariable, Margin, MaxCost, Tokens};
pub use variants::Variants;
pub use vary::Vary;

#[cfg(test)]
mod tests;
