//! Measuring: blocks, trials, dispatch, signals and resume.
//!
//! `start` prepares a run and opens a `session`, which runs each `trial` until it is whole.

mod access;
mod clock;
mod control;
mod desks;
mod dispatch;
mod error;
mod forewarnings;
mod header;
mod leftovers;
mod node;
mod notes;
mod outage;
mod panel;
mod plan;
mod prepare;
mod rejudge;
mod sandbox;
mod scene;
mod scoring;
mod secrets;
mod session;
mod shelving;
mod signals;
mod stage;
mod start;
mod tools;
mod trial;

pub use control::{Control, Finish, Progress};
pub use error::Error;
pub use forewarnings::forewarnings;
pub use plan::{Plan, PlannedRounds, plan};
pub use prepare::{Prepared, Purpose};
pub use rejudge::{judge_again, judge_trees};
pub use signals::cancel_on_signals;
pub use start::{Changed, resume, start};
