//! Measuring: blocks, trials, dispatch, signals and resume.
//!
//! `start` prepares a run and opens a `session`, which runs each `trial` until it is whole.

mod control;
mod error;
mod judge_access;
mod outage;
mod plan;
mod rejudge;
mod run_context;
mod scoring;
mod session;
mod setup;
mod signals;
mod start;
mod trial;

pub use control::{Control, Finish, Progress};
pub use error::Error;
pub use plan::{Plan, PlannedRounds, plan};
pub use rejudge::{judge_again, judge_trees};
pub use setup::prepare::{Prepared, Purpose};
pub use setup::start_warnings::start_warnings;
pub use signals::cancel_on_signals;
pub use start::{ResumeOverrides, resume, start};

pub mod observe;
