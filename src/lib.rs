//! Measures what one LLM-agent graph costs against another, for the same verified result.
//!
//! An [`Experiment`] is loaded and run.
//! That gives a [`Run`], a folder whose [`Summary`] holds every figure.
//! This example measures the built-in arms on the built-in corpus with the offline model. It needs
//! ShellCheck on `PATH`, and no key.
//!
//! ```
//! use routebench::{Experiment, Metric, Options, Run};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut options = Options::default();
//! options.caps = vec![16];
//! options.repeat = Some(1);
//! let out = tempfile::tempdir()?;
//! Experiment::load(None, &options)?.run(out.path())?;
//!
//! let run = Run::open(out.path())?;
//! assert!(run.summary().all_verified());
//! let calls = run.summary().savings.iter().find(|saving| saving.metric == Metric::Calls).unwrap();
//! assert_eq!((calls.estimate.baseline_mean, calls.estimate.mean), (Some(86.0), Some(24.0)));
//!
//! for prediction in run.simulate(&[2, 64], None)?.predictions {
//!     println!("{} at cap {}: {:.2} s, predicted", prediction.arm, prediction.cap, prediction.wall_s);
//! }
//! # Ok(())
//! # }
//! ```

mod analysis;
mod api;
mod cli;
mod config;
mod error;
mod experiment;
mod graph;
mod job;
mod label;
mod llm;
mod model;
mod plan;
mod report;
mod results;
mod router;
mod run;
mod score;
mod store;
#[doc(hidden)]
pub mod workloads;
mod workspace;

pub use analysis::{
    Action, Attempt, Audit, AuditedTrial, CapCheck, CapSaving, Chosen, Decision, Disagreement,
    Disagreements, Estimate, FieldScore, GateResult, Grades, Group, Holdout, JudgeRecord, Judgment,
    LabelEffect, Latency, LearnedRouter, LostClass, Metric, NodeBill, Pairing, Portion, Projection,
    Quality, QualityReading, Racer, Reading, ReplaySource, Rescored, RouterKind, RouterRival,
    Saving, ScoreGap, Scorecard, Search, Sequence, Spending, Spent, Status, Summary as Figures,
    TaskChanges, TaskFindings, Trial,
};
pub use results::{Tokens, Usage};

pub use api::Run;
#[doc(hidden)]
pub use cli::command_line;
pub use error::{Error, ErrorKind};
pub use experiment::{ArmSpec, Experiment, Options};
pub use graph::arm::Schedule;
pub use model::{Confinement, CorpusCounts, Goal, Measure, OnMiss};
#[doc(hidden)]
pub use plan::search::table;
pub use plan::simulate::{
    BoundBy, Knee, LimitSource, PathPart, PredictedSaving, Prediction, RateLimit, Scenario,
};
pub use report::{
    Explained, GateView, PairingView, Simulation, SummaryView as Summary, WithReasons,
};
pub use router::{Decides, Router};

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        cases,
        rng_seed: RngSeed::Fixed(43),
        failure_persistence: None,
        ..Config::default()
    }
}
