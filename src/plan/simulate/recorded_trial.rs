//! A recorded trial, made ready to be played.

use std::collections::HashMap;

use rayon::prelude::*;

use super::limits::Limits;
use super::script::Scripts;
use crate::analysis::Record;
use crate::graph::arm::Arm;
use crate::model::NodeRun;
use crate::model::{ItemId, Micros, Outcome, TaskKey};
use crate::results::Step;
use crate::results::TrialResults;

/// A task's index among the recorded node runs. It has none if it is a branch that a sibling's
/// failure stopped in the recorded trial.
pub type RunIndex = Option<usize>;

/// A finished trial of a graph.
pub struct RecordedTrial<'a> {
    pub trial: &'a TrialResults,
    /// The trial's.
    pub nodes: Vec<&'a NodeRun>,
    pub arm: &'a Arm,
    /// Of the host that recorded it.
    pub cores: usize,
    pub limits: &'a Limits<'a>,
    pub scripts: Scripts<'a>,
    /// By the parts of their keys, the indices of its node runs.
    runs: HashMap<(Option<&'a ItemId>, &'a str, &'a [u32]), usize>,
    has_tape: bool,
}

impl<'a> RecordedTrial<'a> {
    /// An arm's finished trials. A program has none, since its scheduling is its own.
    pub fn all(record: &'a Record, arm: usize, limits: &'a Limits) -> Vec<Self> {
        if record.is_program(arm) {
            return Vec::new();
        }
        let trials = record.results.trials.par_iter();
        trials
            .filter(|trial| trial.id.arm == arm && trial.is_finished())
            .filter_map(|trial| Self::new(record, trial, limits))
            .collect()
    }

    fn new(record: &'a Record, trial: &'a TrialResults, limits: &'a Limits) -> Option<Self> {
        let cores = record.journal.sessions[trial.session?].host.cores.max(1);
        let steps = trial.steps();
        let keys = trial.nodes().map(|run| &run.key);
        let parts = keys.map(|key| (key.item.as_ref(), &*key.node, &key.step[..]));
        Some(Self {
            trial,
            nodes: trial.nodes().collect(),
            arm: &record.arms[trial.id.arm],
            cores,
            limits,
            scripts: Scripts::new(&steps, trial.carried_over(), cores, limits)?,
            runs: parts.zip(0..).collect(),
            has_tape: steps.iter().any(Step::is_replayed),
        })
    }

    pub fn cap(&self) -> u32 {
        self.trial.id.cap
    }

    /// The run that has this key, but for its item.
    pub fn find(&self, item: Option<&ItemId>, key: &TaskKey) -> RunIndex {
        self.runs.get(&(item, &*key.node, &key.step[..])).copied()
    }

    pub fn has_failure(&self) -> bool {
        let mut outcomes = self.nodes.iter().map(|run| &run.outcome);
        outcomes.any(|outcome| matches!(outcome, Outcome::Failed(_)))
    }

    /// `None` if the trial was resumed, or a tape answered in it.
    pub fn measured_wall_s(&self) -> Option<f64> {
        self.trial
            .wall()
            .filter(|_| !self.has_tape)
            .map(Micros::seconds)
    }

    /// The share of the cores' time that its nodes used.
    pub fn core_use(&self) -> Option<f64> {
        let cpu: Micros = self.nodes.iter().map(|run| run.cpu).sum();
        Some(cpu.seconds() / self.measured_wall_s()? / self.cores as f64)
    }
}
