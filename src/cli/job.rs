//! The flags that say what to measure, which `run` and `search` share.

use std::path::{Path, PathBuf};

use clap::ArgMatches;

use super::exit::{Exit, signals};
use super::output::Showing;
use super::progress::attend;
use crate::experiment::{Caps, Limit, Margin, MaxCost, Repeat, Share, Span, Tokens};
use crate::{ArmSpec, Error, Experiment, OnMiss, Options, run};

#[derive(clap::Args)]
pub struct Job {
    /// An experiment file; flags override it
    experiment: Option<PathBuf>,
    /// The tree that the job is about [default: the built-in corpus]
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    #[command(flatten)]
    items: Items,
    /// A dataset whose rows are the items: CSV, TSV, JSON, JSON Lines, Parquet or xlsx
    #[arg(long, value_name = "FILE")]
    rows: Option<PathBuf>,
    /// Take only this many of the items, the same ones each time
    #[arg(long, value_name = "N")]
    sample: Option<u32>,
    /// How many points of score may be given up, such as 5% [default: 5%, or a tenth of the baseline's score if that is less]
    #[arg(long, value_name = "SHARE")]
    margin: Option<Margin>,
    /// A built-in arm or an arm file; the first is the baseline [default: unrouted, routed]
    #[arg(long, value_name = "NAME|FILE")]
    arm: Vec<String>,
    /// A whole arm as a shell command, run once in each trial's workspace, or once for each row
    #[arg(long, value_name = "CMD")]
    program: Vec<String>,
    /// A whole arm as a shell command that stays running, and answers a row for each line of JSON
    #[arg(long, value_name = "CMD")]
    worker: Vec<String>,
    /// Try these values of an arm's parameter or an agent's setting; may be repeated
    #[arg(long, value_name = "KEY=A,B")]
    vary: Vec<String>,
    /// The most nodes that run at once: 2,16 or 1..64 [default: 2]
    #[arg(long, value_name = "LIST")]
    cap: Vec<Caps>,
    /// How many times to run each arm [default: 3 for files, 1 for rows]
    #[arg(long, value_name = "N")]
    repeat: Option<Repeat>,
    /// The limit for each node run, such as 90s [default: 30m, and none for a program]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Limit>,
    /// Fail a trial in which any item is suppressed
    #[arg(long)]
    no_suppressions: bool,
    /// Run only share K of N of the rows, or for files of the repeats
    #[arg(long, value_name = "K/N")]
    shard: Option<Share>,
    /// Show the trials, calls, estimated cost and upstreams, and contact nothing
    #[arg(long)]
    dry_run: bool,
    /// The run folder, which must be new or empty [default: a new one under results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    sandbox: Sandbox,
    #[command(flatten)]
    agent: Agent,
    #[command(flatten)]
    tapes: Tapes,
    #[command(flatten)]
    budget: Budget,
    #[command(flatten)]
    showing: Showing,
}

#[derive(clap::Args)]
pub struct Sandbox {
    /// Let the commands of arms and checks read and write all that you can
    #[arg(long)]
    pub no_sandbox: bool,
}

/// Which files of a corpus get work.
#[derive(clap::Args)]
pub struct Items {
    /// The files that get work; may be repeated [default: the shell scripts]
    #[arg(long, value_name = "GLOB")]
    items: Vec<String>,
    /// Files that get no work; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

impl Items {
    pub fn of(self, corpus: Option<PathBuf>) -> Options {
        Options {
            corpus,
            items: self.items,
            exclude: self.exclude,
            ..Options::default()
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Agent and model")]
struct Agent {
    /// builtin, claude-code, codex, gemini, or a preset of the experiment [default: builtin]
    #[arg(long, value_name = "KIND")]
    agent: Option<String>,
    /// Your own agent: run through `sh -c` for each call, with the prompt on stdin and JSON on
    /// stdout
    #[arg(long, value_name = "CMD", conflicts_with = "agent")]
    agent_command: Option<String>,
    /// offline or PROVIDER/NAME [default: offline for the built-in agent, else the agent's own]
    #[arg(long)]
    model: Option<String>,
    /// Where the meter forwards every API, with or without /v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The variable that holds the key for --base-url, which gets no other
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// Pass the CLI's own login upstream in place of an API key
    #[arg(long)]
    login: bool,
    /// The offline model's wait before each reply [default: 30ms]
    #[arg(long, value_name = "TIME")]
    offline_latency: Option<Span>,
    /// How fast the offline model writes; 0 is at once [default: 4000]
    #[arg(long, value_name = "N")]
    offline_tokens_per_second: Option<u32>,
    /// A TOML file of [prices] tables, which win over the experiment's
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
    /// Estimate an offline run's dollars at this model's rates [default: each agent's own model's]
    #[arg(long, value_name = "PROVIDER/NAME")]
    price_as: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Tapes")]
struct Tapes {
    /// Answer from this run's or tape's recordings; may be repeated
    #[arg(long, value_name = "RUN|FILE")]
    replay: Vec<PathBuf>,
    /// What to do with a request that no recording answers [default: fail]
    #[arg(long, value_enum)]
    on_miss: Option<Miss>,
    /// Keep no requests and replies in the run folder
    #[arg(long)]
    no_record: bool,
}

/// The values of `--on-miss`.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Miss {
    /// Stop, and show how the nearest recording differs
    Fail,
    /// Pay for that request
    Live,
}

impl From<Miss> for OnMiss {
    fn from(miss: Miss) -> Self {
        match miss {
            Miss::Fail => Self::Fail,
            Miss::Live => Self::Live,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Budgets for the whole run")]
pub struct Budget {
    /// Start nothing new once this many tokens are spent
    #[arg(long, value_name = "N")]
    max_tokens: Option<Tokens>,
    /// Start nothing new once this many dollars are spent, or `none` [default for a new run: 10]
    #[arg(long, value_name = "USD")]
    max_cost: Option<MaxCost>,
}

impl Budget {
    pub fn limits(&self) -> (Option<u64>, Option<f64>) {
        (
            self.max_tokens.as_ref().map(|tokens| tokens.0),
            self.max_cost
                .as_ref()
                .map(|cost| cost.0.map_or(f64::INFINITY, |cost| cost.usd())),
        )
    }
}

impl Job {
    /// `rounds` sets the options that only some verbs have.
    pub fn run(
        self,
        matches: &ArgMatches,
        rounds: impl FnOnce(&mut Options),
    ) -> Result<Exit, Error> {
        self.showing.check()?;
        // Arms and programs keep the order in which they were typed, since the first is the
        // baseline.
        let places = |id| matches.indices_of(id).into_iter().flatten();
        let mut arms: Vec<_> = places("arm")
            .zip(self.arm.into_iter().map(ArmSpec::Graph))
            .collect();
        arms.extend(places("program").zip(self.program.into_iter().map(ArmSpec::Program)));
        arms.extend(places("worker").zip(self.worker.into_iter().map(ArmSpec::Worker)));
        arms.sort_by_key(|(place, _)| *place);
        let (max_tokens, max_cost) = self.budget.limits();
        let agent = self.agent;
        let mut options = Options {
            vary: self.vary,
            arms: arms.into_iter().map(|(_, arm)| arm).collect(),
            agent: agent.agent,
            agent_command: agent.agent_command,
            model: agent.model,
            base_url: agent.base_url,
            key_env: agent.key_env,
            login: agent.login,
            caps: self.cap.into_iter().flat_map(|caps| caps.0).collect(),
            repeat: self.repeat.map(|repeat| repeat.0),
            timeout: self.timeout.map(|limit| limit.0),
            max_tokens,
            max_cost,
            shard: self.shard.map(|Share(shard)| (shard.index, shard.count)),
            no_suppressions: self.no_suppressions,
            offline_latency: agent.offline_latency.map(|span| span.0),
            offline_tokens_per_second: agent.offline_tokens_per_second,
            price_as: agent.price_as,
            prices: agent.prices,
            rows: self.rows,
            replay: self.tapes.replay,
            on_miss: self.tapes.on_miss.map(Into::into),
            no_record: self.tapes.no_record,
            no_sandbox: self.sandbox.no_sandbox,
            sample: self.sample,
            margin: self.margin.map(|margin| margin.0),
            ..self.items.of(self.corpus)
        };
        rounds(&mut options);
        let experiment = Experiment::load(self.experiment.as_deref(), &options)?;
        let arms = experiment.settings.arms.iter().map(|arm| arm.name.clone());
        self.showing.check_arms(&Vec::from_iter(arms))?;
        if self.dry_run {
            let plan = run::plan(&experiment, &signals()?)?;
            return self
                .showing
                .for_answer()
                .print(&plan, super::dry_run::describe(&plan))
                .map(|()| Exit::Done);
        }
        let out = self.out.unwrap_or_else(new_folder);
        let finish = attend(|control| run::start(&experiment, &out, control))?;
        // Its rows make room for the journal, which is read next.
        drop(experiment);
        self.showing.conclude(&out, &finish)
    }
}

/// The digits keep apart runs that start in the same second.
fn new_folder() -> PathBuf {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%d-%H%M%S");
    Path::new("results").join(format!("{now}-{:.4}", crate::model::random_id()))
}
