//! What a caller may lay over an experiment's file.

use std::path::PathBuf;
use std::time::Duration;

use crate::model::{Fields, Goal, OnMiss, Settings};

/// One side of a comparison.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ArmSpec {
    /// A built-in arm's name, or the path of an arm file.
    Graph(String),
    /// A shell command that does the whole job.
    Program(String),
    /// A shell command that stays running, and answers one row for each line.
    Worker(String),
}

/// Settings that override an experiment's file.
/// Each is the flag of `routebench run` with the same name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    pub corpus: Option<PathBuf>,
    pub items: Vec<String>,
    pub exclude: Vec<String>,
    /// The first is the baseline.
    pub arms: Vec<ArmSpec>,
    pub agent: Option<String>,
    pub agent_command: Option<String>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub key_env: Option<String>,
    pub login: bool,
    pub caps: Vec<u32>,
    pub repeat: Option<u32>,
    pub timeout: Option<Duration>,
    pub max_tokens: Option<u64>,
    /// In dollars. Infinity lifts the default of $10.
    pub max_cost: Option<f64>,
    /// Share K, from 1, of N.
    pub shard: Option<(u32, u32)>,
    pub no_suppressions: bool,
    pub offline_latency: Option<Duration>,
    pub offline_tokens_per_second: Option<u32>,
    pub price_as: Option<String>,
    /// A file of `[prices]` tables.
    pub prices: Option<PathBuf>,
    /// A dataset whose rows are the items.
    pub rows: Option<PathBuf>,
    pub sample: Option<u32>,
    /// As a share of the items: 0.05 is five points.
    pub margin: Option<f64>,
    pub no_record: bool,
    pub no_sandbox: bool,
    /// Run folders and tapes that answer in place of the models.
    pub replay: Vec<PathBuf>,
    pub on_miss: Option<OnMiss>,
    /// Each as `KEY=A,B`.
    pub vary: Vec<String>,
    /// Take the rows in rounds, and stop once quality and saving are decided.
    pub until_decided: bool,
    /// Makes the experiment a search, as `routebench search --goal` does.
    pub goal: Option<Goal>,
    /// The share of the items that a search holds out.
    pub holdout: Option<f64>,
    pub max_evaluations: Option<u64>,
    /// Decides the order in which rounds take the items, and so a search's hold-out.
    pub seed: Option<u64>,
}

impl Options {
    pub(super) fn rehearses(&self) -> bool {
        self.model.as_deref() == Some("offline")
    }

    /// Without the flags that a variant's own settings replace. A rehearsal stays one.
    pub(super) fn under(&self, varied: &Fields) -> Self {
        let varies = |setting: &str| {
            let key = |agent| format!("agents.{agent}.{setting}");
            ["default", Settings::PROGRAM_AGENT]
                .into_iter()
                .any(|agent| varied.contains_key(&key(agent)))
        };
        let mut options = self.clone();
        if varies("model") && !self.rehearses() {
            options.model = None;
        }
        if varies("kind") || varies("command") {
            options.agent = None;
            options.agent_command = None;
        }
        options
    }
}
