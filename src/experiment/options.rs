//! What a caller may lay over an experiment's file.

use std::path::PathBuf;
use std::time::Duration;

use super::values::{Limit, Margin, MaxCost, Repeat, Share, Span, Tokens};
use crate::model::{Fields, Goal, OnMiss, Settings};

const AGENT: &str = "Agent and model";
const TAPES: &str = "Tapes";
const BUDGETS: &str = "Budgets for the whole run";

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

/// Settings that override an experiment's file. Each is the flag of `routebench run` with the same name.
///
/// A margin is a share, so 0.05 is five points. An infinite `max_cost` lifts the default of $10.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
// The fields' comments are the flags' help, in which brackets and bars are no Markdown.
#[allow(rustdoc::broken_intra_doc_links)]
pub struct Options {
    /// The tree that the job is about [default: the built-in corpus]
    #[arg(long, value_name = "DIR")]
    pub corpus: Option<PathBuf>,
    /// The files that get work; may be repeated [default: the shell scripts]
    #[arg(long, value_name = "GLOB")]
    pub items: Vec<String>,
    /// Files that get no work; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// A dataset whose rows are the items: CSV, TSV, JSON, JSON Lines, Parquet or xlsx
    #[arg(long, value_name = "FILE")]
    pub rows: Option<PathBuf>,
    /// Take only this many of the items, the same ones each time
    #[arg(long, value_name = "N")]
    pub sample: Option<u32>,
    /// How many points of score may be given up, such as 5% [default: 5%, or a tenth of the baseline's score if that is less]
    #[arg(long, value_name = "SHARE", value_parser = Margin::parse)]
    pub margin: Option<f64>,
    /// `--arm`, `--program` and `--worker`. The first is the baseline.
    #[arg(skip)]
    pub arms: Vec<ArmSpec>,
    /// Try these values of an arm's parameter or an agent's setting; may be repeated
    #[arg(long, value_name = "KEY=A,B")]
    pub vary: Vec<String>,
    /// `--cap`.
    #[arg(skip)]
    pub caps: Vec<u32>,
    /// How many times to run each arm [default: 3 for files, 1 for rows]
    #[arg(long, value_name = "N", value_parser = Repeat::parse)]
    pub repeat: Option<u32>,
    /// The limit for each node run, such as 90s [default: 30m, and none for a program]
    #[arg(long, value_name = "TIME", value_parser = Limit::parse)]
    pub timeout: Option<Duration>,
    /// Fail a trial in which any item is suppressed
    #[arg(long)]
    pub no_suppressions: bool,
    /// Run only share K of N of the rows, or for files of the repeats
    #[arg(long, value_name = "K/N", value_parser = Share::parse)]
    pub shard: Option<(u32, u32)>,
    /// Let the commands of arms and checks read and write all that you can
    #[arg(long)]
    pub no_sandbox: bool,
    /// builtin, claude-code, codex, gemini, or a preset of the experiment [default: builtin]
    #[arg(long, value_name = "KIND", help_heading = AGENT)]
    pub agent: Option<String>,
    /// Your own agent: run through `sh -c` for each call, with the prompt on stdin and JSON on
    /// stdout
    #[arg(long, value_name = "CMD", conflicts_with = "agent", help_heading = AGENT)]
    pub agent_command: Option<String>,
    /// offline or PROVIDER/NAME [default: offline for the built-in agent, else the agent's own]
    #[arg(long, help_heading = AGENT)]
    pub model: Option<String>,
    /// Where the meter forwards every API, with or without /v1
    #[arg(long, value_name = "URL", help_heading = AGENT)]
    pub base_url: Option<String>,
    /// The variable that holds the key for --base-url, which gets no other
    #[arg(long, value_name = "NAME", help_heading = AGENT)]
    pub key_env: Option<String>,
    /// Pass the CLI's own login upstream in place of an API key
    #[arg(long, help_heading = AGENT)]
    pub login: bool,
    /// The offline model's wait before each reply [default: 30ms]
    #[arg(long, value_name = "TIME", value_parser = Span::parse, help_heading = AGENT)]
    pub offline_latency: Option<Duration>,
    /// How fast the offline model writes; 0 is at once [default: 4000]
    #[arg(long, value_name = "N", help_heading = AGENT)]
    pub offline_tokens_per_second: Option<u32>,
    /// A TOML file of [prices] tables, which win over the experiment's
    #[arg(long, value_name = "FILE", help_heading = AGENT)]
    pub prices: Option<PathBuf>,
    /// Estimate an offline run's dollars at this model's rates [default: each agent's own model's]
    #[arg(long, value_name = "PROVIDER/NAME", help_heading = AGENT)]
    pub price_as: Option<String>,
    /// Answer from this run's or tape's recordings; may be repeated
    #[arg(long, value_name = "RUN|FILE", help_heading = TAPES)]
    pub replay: Vec<PathBuf>,
    /// What to do with a request that no recording answers [default: fail]
    #[arg(long, value_enum, help_heading = TAPES)]
    pub on_miss: Option<OnMiss>,
    /// Keep no requests and replies in the run folder
    #[arg(long, help_heading = TAPES)]
    pub no_record: bool,
    /// Start nothing new once this many tokens are spent
    #[arg(long, value_name = "N", value_parser = Tokens::parse, help_heading = BUDGETS)]
    pub max_tokens: Option<u64>,
    /// Start nothing new once this many dollars are spent, or `none` [default for a new run: 10]
    #[arg(long, value_name = "USD", value_parser = MaxCost::parse_usd, help_heading = BUDGETS)]
    pub max_cost: Option<f64>,
    /// Take the rows in rounds, and stop once quality and saving are decided.
    #[arg(skip)]
    pub until_decided: bool,
    /// Makes the experiment a search, as `routebench search --goal` does.
    #[arg(skip)]
    pub goal: Option<Goal>,
    /// The share of the items that a search holds out.
    #[arg(skip)]
    pub holdout: Option<f64>,
    #[arg(skip)]
    pub max_evaluations: Option<u64>,
    /// Decides the order in which rounds take the items, and so a search's hold-out.
    #[arg(skip)]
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
