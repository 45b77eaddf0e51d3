//! A caller's hold on a running session, and what it hears back.

use super::error::Error;
use crate::model::{Round, TrialId};
use crate::store::RunFolder;
use crate::workspace::process::Cancel;

/// How a caller cancels a session, hears from it, and plans its rounds.
#[derive(Clone, Copy)]
pub struct Control<'a> {
    pub cancel: &'a Cancel,
    pub progress: &'a dyn Fn(Progress),
    pub warn: &'a dyn Fn(String),
    /// Plans the next round of a run in rounds, from what its folder holds.
    pub next_round: &'a dyn Fn(&RunFolder) -> Result<Round, Error>,
}

/// How a session ended. Unless the run is complete, it can be resumed.
#[derive(Debug, PartialEq)]
pub enum Finish {
    Complete,
    Stopped(String),
    Interrupted,
}

/// How far a session has come.
#[derive(Clone, Copy)]
pub struct Progress<'a> {
    pub trial: TrialId,
    pub arm: &'a str,
    /// Of this session's trials, or of the round's.
    pub finished_trials: usize,
    pub all_trials: usize,
    pub walk: WalkProgress,
    pub tokens: u64,
}

/// How far the current trial has come.
#[derive(Clone, Copy, Default)]
pub struct WalkProgress {
    pub finished_nodes: usize,
    pub running_nodes: usize,
    /// The share of the trial that is done, roughly.
    pub share: f64,
}
