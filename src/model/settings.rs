//! The resolved experiment: every default filled in, as a run stores it.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{
    Api, Fields, Micros, Money, Provider, Rates, RelPath, Rounds, RowSettings, SearchSettings,
    TaskSettings, TrialId,
};

/// Everything that shards of one experiment must share.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub arms: Vec<StoredArm>,
    pub caps: Vec<u32>,
    pub repeat: u32,
    /// `None` leaves programs without a limit and gives other nodes the default.
    pub timeout: Option<Micros>,
    pub corpus: CorpusSettings,
    pub judge: JudgeSettings,
    pub agents: BTreeMap<String, AgentSettings>,
    pub prices: BTreeMap<String, CustomPrice>,
    pub offline: OfflineSettings,
    /// How long to wait out a provider's outage. `None` is the default.
    pub patience: Option<Micros>,
    /// `None` where the items are files.
    pub rows: Option<RowSettings>,
    pub tapes: TapeSettings,
    /// By model.
    pub limits: BTreeMap<String, RateLimits>,
    /// `None` if every trial has every item.
    pub rounds: Option<Rounds>,
    /// Into how many shards the items are split. Without it, shards split the repeats.
    pub item_shards: Option<u32>,
}

/// What a provider allows for one model in a minute.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RateLimits {
    pub rpm: Option<u64>,
    pub tpm: Option<u64>,
    pub input_tpm: Option<u64>,
    pub output_tpm: Option<u64>,
    /// How much of the minute's allowance may be spent at once. `None` is all of it.
    pub burst: Option<Micros>,
}

impl RateLimits {
    /// What one of so many shards may use.
    pub fn share(self, shards: u32) -> Self {
        let share = |limit: Option<u64>| limit.map(|limit| (limit / u64::from(shards)).max(1));
        Self {
            rpm: share(self.rpm),
            tpm: share(self.tpm),
            input_tpm: share(self.input_tpm),
            output_tpm: share(self.output_tpm),
            ..self
        }
    }
}

/// Whether a run records, and what it replays.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TapeSettings {
    pub record: bool,
    /// The absolute paths of the run folders and files that answer requests.
    pub replay: Vec<String>,
    pub on_miss: OnMiss,
}

impl TapeSettings {
    /// Whether only recordings answer, so that no key or network is needed.
    pub fn is_closed(&self) -> bool {
        !self.replay.is_empty() && self.on_miss == OnMiss::Fail
    }
}

/// What a replay does with a request that no recording answers.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    serde::Deserialize,
    schemars::JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OnMiss {
    /// Stop the run.
    #[default]
    Fail,
    /// Send it upstream, and pay for it.
    Live,
}

/// An arm as a run keeps it, so that it can be loaded without its files.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredArm {
    pub name: String,
    pub source: ArmSource,
    pub variant: Variant,
    /// Each item has a workspace, so the arm finishes the items that it has begun before any other.
    pub is_for_tasks: bool,
}

/// One choice of an arm's settings. The default is the arm as it is written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant {
    /// By the keys of `[vary]`.
    pub settings: Fields,
    /// For each agent whose settings it changes, the name of its own among the experiment's agents.
    pub agents: BTreeMap<String, String>,
}

impl Variant {
    /// The experiment's agent that does the work where a node names this one.
    pub fn agent<'a>(&'a self, named: &'a str) -> &'a str {
        self.agents.get(named).map_or(named, String::as_str)
    }
}

/// What an arm is made from.
#[derive(Clone, Debug, PartialEq)]
pub enum ArmSource {
    /// The arm's file and all that it refers to, by path from its folder.
    Files {
        entry: String,
        files: BTreeMap<String, String>,
        /// Where that folder lay; kept only if a template asks for `here`.
        folder: Option<String>,
    },
    /// A shell command that does the whole job.
    Program(String),
    /// A shell command that answers one row.
    RowProgram(String),
    /// A shell command that stays running, and answers one row for each line.
    Worker(String),
}

/// Which files are the items, and how their workspaces are set up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CorpusSettings {
    /// `None` takes the shell scripts.
    pub items: Option<Vec<String>>,
    pub exclude: Vec<String>,
    pub ignore: Vec<String>,
    /// Runs once in each distinct workspace, before that is copied.
    pub setup: Option<Vec<String>>,
    /// Folders of the user's tree that each workspace gets a copy of, although they are ignored.
    pub share: Vec<RelPath>,
    /// Templates of the words that go before each node's and check's command.
    pub wrap: Vec<String>,
}

/// How results are judged, and what counts as good enough.
#[derive(Clone, Debug, PartialEq)]
pub struct JudgeSettings {
    pub checker: Option<CheckerSettings>,
    pub behaviour: Option<Vec<String>>,
    pub behaviour_timeout: Micros,
    pub allow_suppressions: bool,
    pub may_change: Vec<String>,
    /// The user takes a saving for comparable although nothing shows that the work was done.
    pub cost_only: bool,
    /// How much of the baseline's score the user will give up, if they said.
    pub margin: Option<f64>,
    /// Where a check's own requests go.
    pub agent: Option<AgentSettings>,
}

/// How to run the linter, and how to read what it prints.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckerSettings {
    pub run: Vec<String>,
    pub format: CheckerFormat,
    pub version: Vec<String>,
    /// Alternatives: the first that accepts the seed's file must accept the edited one.
    pub parse: Vec<Vec<String>>,
    pub suppression: Option<String>,
    pub blanket: Option<String>,
    pub comment: String,
    /// File names that configure the checker. Only the seed's own apply.
    pub config_files: Vec<String>,
    pub timeout: Micros,
}

/// How a checker reports its findings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CheckerFormat {
    Shellcheck,
    Sarif,
    ExitCode,
    /// ESLint's own JSON.
    Eslint,
    /// Bandit's own JSON.
    Bandit,
}

/// Who does a node's work, with which model, at which address.
#[derive(Clone, Debug, PartialEq)]
pub struct AgentSettings {
    pub kind: AgentKind,
    pub model: Model,
    /// Upstreams other than the providers' own.
    pub base_urls: BTreeMap<Provider, String>,
    /// The variables that hold the keys for those.
    pub key_envs: BTreeMap<Provider, String>,
    /// The provider that `model` was written with, if that only speaks the API of the one in it.
    pub vendor: Option<String>,
    /// The client's own credentials go upstream in place of the harness's key.
    pub login: bool,
    pub max_turns: u32,
    /// The built-in agent's.
    pub max_output_tokens: Option<u32>,
    /// The model that the offline one stands in for, and at whose rates it is estimated.
    pub rehearses: Option<Model>,
    /// Which API the built-in agent speaks. `None` goes by the model.
    pub api: Option<Api>,
    /// Variables that reach the agent although they would be held back.
    pub pass_env: Vec<String>,
    pub sampling: Sampling,
    /// The agent may run commands of its own choosing.
    pub shell: bool,
}

impl AgentSettings {
    /// Who serves its requests in that provider's API, if that is not the provider itself.
    pub fn vendor_of(&self, provider: Provider) -> Option<&str> {
        let is_spoken = matches!(self.model, Model::Named(spoken, _) if spoken == provider);
        self.vendor.as_deref().filter(|_| is_spoken)
    }

    /// As the user wrote it.
    pub fn model_text(&self) -> String {
        match (&self.vendor, self.model.name()) {
            (Some(vendor), Some(name)) => format!("{vendor}/{name}"),
            _ => self.model.to_string(),
        }
    }
}

/// What the user set of how a model answers. What is not set is left to the provider.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sampling {
    pub temperature: Option<f64>,
    pub effort: Option<String>,
    pub max_output_tokens: Option<u32>,
    /// Merged into each request's body.
    pub extra_body: Fields,
}

/// The program that talks to the model.
#[derive(Clone, Debug, PartialEq)]
pub enum AgentKind {
    Builtin,
    Command(String),
    Cli(Box<Preset>),
}

/// The model that an agent asks.
#[derive(Clone, Debug, PartialEq)]
pub enum Model {
    Offline,
    /// Whatever the agent's program asks for.
    Own,
    Named(Provider, String),
    /// `PROVIDER/NAME` for any other provider. An agent that runs has it as `Named`, with its vendor.
    Hosted(String),
}

impl Model {
    /// The name to send to the server, unless the agent chooses its own.
    pub fn sent_name(&self) -> Option<&str> {
        match self {
            Self::Offline => Some("offline"),
            named => named.name(),
        }
    }
    /// `None` unless the user named one. Only a `Hosted` one keeps its provider, which its price needs.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Named(_, name) | Self::Hosted(name) => Some(name),
            Self::Offline | Self::Own => None,
        }
    }
}

impl FromStr for Model {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        if text == "offline" {
            return Ok(Self::Offline);
        }
        let parts = text
            .split_once('/')
            .filter(|(provider, name)| !provider.is_empty() && !name.is_empty());
        let (provider, name) = parts.ok_or_else(|| {
            format!(
                "{text:?} is not a model. Write `offline` or PROVIDER/NAME, as in openai/gpt-4o"
            )
        })?;
        Ok(match Provider::named(provider) {
            Some(provider) => Self::Named(provider, name.to_owned()),
            None => Self::Hosted(text.to_owned()),
        })
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Offline => f.write_str("offline"),
            Self::Own => f.write_str("its own model"),
            Self::Hosted(text) => f.write_str(text),
            Self::Named(provider, name) => write!(f, "{}/{name}", provider.name()),
        }
    }
}

/// How to run a coding CLI headless. `run`, `env` and `files` are templates.
#[derive(Clone, Debug, PartialEq)]
pub struct Preset {
    pub name: String,
    pub provider: Provider,
    pub run: Vec<String>,
    pub version: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Where requests go when the CLI uses its own login. Without it, the CLI needs a key.
    pub login_url: Option<String>,
    /// Written into the call's private folder.
    pub files: BTreeMap<String, String>,
    /// JSON pointers into the CLI's output; `*` stands for every key.
    pub result: Vec<String>,
    pub error: Vec<String>,
    pub tokens: Vec<String>,
    pub litter: Vec<String>,
    /// The CLI's own variables, which it does not inherit. A `*` at the end stands for any rest.
    pub hold_back: Vec<String>,
    /// Regular expressions for what a replay does not match on, such as the date.
    pub ignore: Vec<String>,
}

/// A price from the user's `[prices]`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CustomPrice {
    pub rates: Rates,
    /// A request with more input tokens than this is priced whole at these rates.
    pub above: Option<(u64, Rates)>,
    /// By the field of a usage report: what each one of its count costs on top.
    pub fees: BTreeMap<String, Money>,
    /// By the name of a tier: its rates as a multiple of the standard ones.
    pub factors: BTreeMap<String, f64>,
    /// The user made these rates up, so that every dollar figure has to say so.
    pub assumed: bool,
    /// What an hour of the server's busy time costs.
    pub per_hour: Option<Money>,
}

/// The offline model's pace, and the rates at which it is estimated.
#[derive(Clone, Debug, PartialEq)]
pub struct OfflineSettings {
    pub latency: Micros,
    pub tokens_per_second: u32,
    pub price_as: Option<Model>,
}

/// The limits on what a run may spend, over all of its sessions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Budget {
    pub tokens: Option<u64>,
    pub cost: Option<Money>,
    /// Without `cost`, whether the run stops at `DEFAULT_COST`. `None` says neither.
    pub has_default: Option<bool>,
}

impl Budget {
    /// Ten dollars. Unlike `cost`, it never stops a run for what cannot be counted.
    pub const DEFAULT_COST: Money = Money(10_000_000_000_000);

    /// The default of ten dollars stays as it is.
    pub fn scaled(self, factor: f64) -> Self {
        Self {
            tokens: self
                .tokens
                .map(|tokens| (tokens as f64 * factor).ceil() as u64),
            cost: self.cost.map(|cost| cost.scaled(factor)),
            ..self
        }
    }

    /// Each of its limits, or else the other's.
    pub fn or(self, other: Self) -> Self {
        let is_lifted = self.has_default == Some(false);
        Self {
            tokens: self.tokens.or(other.tokens),
            cost: self.cost.or(other.cost.filter(|_| !is_lifted)),
            has_default: self.has_default.or(other.has_default),
        }
    }

    pub fn default_cost(self) -> Option<Money> {
        (self.cost.is_none() && self.has_default == Some(true)).then_some(Self::DEFAULT_COST)
    }
}

/// Share `index` (from 1) of `count`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Settings {
    /// The agent whose model and upstream a whole program gets.
    pub const PROGRAM_AGENT: &str = "program";
    /// Stands for the node and the agent of a check's requests. No node can have this name.
    pub const JUDGE: &str = "(judge)";

    pub fn task(&self) -> Option<&TaskSettings> {
        self.rows.as_ref()?.task.as_ref()
    }

    pub fn search(&self) -> Option<&SearchSettings> {
        self.rounds.as_ref()?.search.as_ref()
    }

    /// Whether each trial has only some of the items: a round's, or a shard's.
    pub fn is_in_parts(&self) -> bool {
        self.rounds.is_some() || self.item_shards.is_some()
    }

    pub fn scoring(&self) -> Option<&super::Scoring> {
        self.rows.as_ref()?.scoring.as_ref()
    }

    /// The column with the right answers, if there is one.
    pub fn expected_column(&self) -> Option<&str> {
        match self.scoring()? {
            super::Scoring::Expect { column, .. } => Some(column),
            _ => None,
        }
    }

    pub fn logged_step(&self) -> Option<&super::LoggedStep> {
        self.rows.as_ref()?.logged.as_ref()
    }

    /// The columns that `[judge] classes` names.
    pub fn classes(&self) -> Option<&[String]> {
        self.rows.as_ref()?.classes.as_deref()
    }

    /// The field of an item's final state that is its answer. Files have none.
    pub fn answer_field(&self) -> Option<&str> {
        Some(&self.rows.as_ref()?.field)
    }

    /// An item's columns as an arm sees them.
    pub fn visible(&self, row: &super::Row) -> Fields {
        self.rows
            .as_ref()
            .map(|rows| rows.visible(row))
            .unwrap_or_default()
    }

    pub fn model_judge(&self) -> Option<&super::ModelJudge> {
        match self.scoring()? {
            super::Scoring::Model(judge) => Some(judge),
            _ => None,
        }
    }

    /// Whether each arm is scored against the baseline's reply.
    pub fn is_pairwise(&self) -> bool {
        self.model_judge().is_some_and(|judge| judge.is_pairwise)
    }

    /// What a difference between two scores counts as. A win in a comparison scores half a point
    /// above the baseline's tie, and counts as a whole one.
    pub fn score_scale(&self) -> f64 {
        if self.is_pairwise() { 2.0 } else { 1.0 }
    }

    pub fn is_simulated(&self) -> bool {
        let judge = self.model_judge().and(self.judge.agent.as_ref());
        self.agents
            .values()
            .chain(judge)
            .any(|agent| agent.model == Model::Offline)
    }

    /// The CLIs that the agents use, each with its agent.
    pub fn presets(&self) -> impl Iterator<Item = (&Preset, &AgentSettings)> {
        self.agents.values().filter_map(|agent| match &agent.kind {
            AgentKind::Cli(preset) => Some((&**preset, agent)),
            AgentKind::Builtin | AgentKind::Command(_) => None,
        })
    }

    /// The trials of a shard, in order. Arms and caps rotate from block to block.
    pub fn plan(&self, shard: Option<Shard>) -> Vec<TrialId> {
        let Some(count) = self.item_shards else {
            let Shard { index, count } = shard.unwrap_or(Shard { index: 1, count: 1 });
            return self.trials_of((index..=self.repeat).step_by(count as usize), index);
        };
        let indices = shard.map_or(1..=count, |shard| shard.index..=shard.index);
        let of_shard = |round| {
            self.trials_of(1..=self.repeat, round)
                .into_iter()
                .map(move |trial| TrialId { round, ..trial })
        };
        indices.flat_map(of_shard).collect()
    }

    /// The trials of these blocks in the shard with this index.
    fn trials_of(&self, blocks: impl Iterator<Item = u32>, index: u32) -> Vec<TrialId> {
        let mut trials = Vec::new();
        // A shard turns once for each of its own blocks, and each shard starts one turn further.
        // Turning by the block's number would cancel where the arms' number divides the shards'.
        for (repeat, turn) in blocks.zip(index as usize - 1..) {
            for cap in rotated(self.caps.len(), turn) {
                let cap = self.caps[cap];
                trials.extend(rotated(self.arms.len(), turn).map(|arm| TrialId {
                    repeat,
                    cap,
                    arm,
                    round: 0,
                }));
            }
        }
        trials
    }
}

/// The order of `count` things after so many turns.
fn rotated(count: usize, turns: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |place| (place + turns) % count)
}
