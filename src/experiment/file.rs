//! An experiment's file as it is written.
//! The doc comments here become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{
    Argv, BaseUrl, Caps, Dollars, GlobList, KeyVariable, Limit, Margin, MaxCost, ModelName,
    Pattern, Repeat, Span, Tokens,
};
use crate::model::{Api, CheckerFormat, Fields, Matching, Provider};

/// A routebench experiment. Every key is optional, and paths are relative to the file.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExperimentFile {
    /// Built-in names, arm files or programs. The first is the baseline.
    pub arms: Option<Vec<ArmEntry>>,
    /// The most nodes that may run at once: a list, or a text such as "1..8".
    pub caps: Option<Caps>,
    /// How many blocks to run.
    pub repeat: Option<Repeat>,
    /// The limit for each node run, such as "90s".
    pub timeout: Option<Limit>,
    /// A budget for the whole run.
    pub max_tokens: Option<Tokens>,
    /// A budget for the whole run, in dollars, or "none". The default is 10.
    pub max_cost: Option<MaxCost>,
    /// How long to wait out a provider's outage before the run stops, such as "5m".
    pub patience: Option<Span>,
    /// Whether the run folder keeps each request and reply. The default is true.
    pub record: Option<bool>,
    /// Run folders and tapes that answer in place of the models.
    pub replay: Option<Vec<String>>,
    pub on_miss: Option<crate::model::OnMiss>,
    pub corpus: Option<CorpusFile>,
    pub checker: Option<CheckerFile>,
    pub judge: Option<JudgeFile>,
    /// Who does the work.
    /// A node takes `default` unless it names another; a program takes `program`.
    pub agents: Option<BTreeMap<String, AgentFile>>,
    /// Changes to a built-in provider, or a new one. A model names it as PROVIDER/NAME.
    pub providers: Option<BTreeMap<String, ProviderFile>>,
    /// Changes to a built-in CLI preset, or a new CLI.
    pub presets: Option<BTreeMap<String, PresetFile>>,
    /// Your own rates, by the model's name as it is asked for or as the server reports it.
    pub prices: Option<BTreeMap<String, PriceFile>>,
    /// Your provider's rate limits, by the model's name. The meter keeps a run under them.
    pub limits: Option<BTreeMap<String, super::limits::LimitsFile>>,
    pub offline: Option<OfflineFile>,
    pub sandbox: Option<super::sandbox::SandboxFile>,
    /// The values to try for an arm's parameter, or for an agent's setting such as
    /// "agents.small.model". Each arm after the baseline becomes a variant for each combination.
    pub vary: Option<Fields>,
}

/// One arm: a built-in name, a file or a program.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(
    expecting = "expected an arm's name or file, or `{ program = \"COMMAND\", name = \"NAME\" }`, or the same with `worker`"
)]
pub enum ArmEntry {
    Arm(String),
    Program {
        program: String,
        name: Option<String>,
    },
    Worker {
        worker: String,
        name: Option<String>,
    },
}

/// The items, and the workspace that they are worked on in.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CorpusFile {
    /// The tree that the job is about; by default the built-in corpus.
    pub root: Option<String>,
    /// The files that get work; by default the shell scripts.
    pub items: Option<GlobList>,
    /// Files that stay in the tree but get no work.
    pub exclude: Option<GlobList>,
    /// Files left out of the seed altogether, as if git ignored them.
    pub ignore: Option<GlobList>,
    /// Other paths that may change without counting as stray. Tasks need it: all that may change.
    pub may_change: Option<GlobList>,
    /// A dataset whose rows are the items: CSV, TSV, JSON, JSON Lines, Parquet or xlsx.
    pub rows: Option<String>,
    /// The column that names each row; by default one named `id`, or else the row's number.
    pub id: Option<String>,
    /// Columns that only the judge sees.
    pub hidden: Option<Vec<String>>,
    /// The column whose rows count as one piece of evidence; by default one of long texts that rows
    /// share. `false` counts every row, even a copy.
    pub group: Option<GroupEntry>,
    /// The step of an app whose logged requests these rows are. Reports then say what that leaves untested.
    pub logged_step: Option<String>,
    /// Beside `logged_step`: the log had no usage, so the tape's token counts are estimates.
    pub estimated_tokens: Option<bool>,
    /// Use only so many rows: the same ones in every arm and repeat.
    pub sample: Option<std::num::NonZeroU32>,
    /// Makes the rows tasks: each gets its own fresh copy of this folder. A template.
    pub workspace: Option<String>,
    /// The git revision of that folder to copy, in place of its files as they are. A template.
    pub revision: Option<String>,
    /// Runs once in each distinct workspace, outside the clock. Its work is in every copy.
    pub setup: Option<Argv>,
    /// Ignored folders, such as ".venv", of which each workspace gets a copy.
    pub share: Option<Vec<String>>,
    /// Words to put before the command of each node and check, in place of the sandbox.
    pub wrap: Option<Argv>,
}

/// A column's name, or `false`.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a column's name, or `false`")]
pub enum GroupEntry {
    Column(String),
    Enabled(bool),
}

/// The linter whose findings the arms repair.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckerFile {
    /// `false` for a job without a checker.
    pub enabled: Option<bool>,
    /// All the other keys, set for a known checker. A key beside it replaces the preset's.
    pub preset: Option<CheckerPreset>,
    /// The command, with `{{ item }}` for one file or `{{ items }}` for several.
    pub run: Option<Argv>,
    pub format: Option<CheckerFormat>,
    /// Prints the checker's version; by default its program with `--version`.
    pub version: Option<Argv>,
    /// Accepts a file that parses, by exit code 0 and nothing on stderr.
    pub parse: Option<Argv>,
    /// A regular expression for the start of a directive that silences findings.
    pub suppression: Option<Pattern>,
    /// A regular expression for directives so wide that a new one breaks the item.
    pub blanket: Option<Pattern>,
    /// What starts a comment in the items' language; by default `#`.
    pub comment: Option<String>,
    /// Names of files that configure the checker. Only the seed's own apply.
    pub config_files: Option<Vec<String>>,
    /// The limit for one process of the checker.
    pub timeout: Option<Limit>,
}

/// A linter whose settings are built in.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CheckerPreset {
    Shellcheck,
    Ruff,
    Eslint,
    Bandit,
}

/// How the results are scored.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JudgeFile {
    /// A command that must succeed in a copy of each end state, such as the repository's tests.
    pub behaviour: Option<Argv>,
    pub behaviour_timeout: Option<Limit>,
    /// `false` fails a trial in which any item is suppressed.
    pub allow_suppressions: Option<bool>,
    /// `true` lets a saving count although nothing shows that the work was done.
    pub cost_only: Option<bool>,
    /// The column with each row's right answer. It is hidden from the arms.
    pub expect: Option<String>,
    /// The field of an item's last state that is its answer; by default `reply`.
    pub field: Option<String>,
    #[serde(rename = "match")]
    pub matching: Option<Matching>,
    /// For `choice`, where the right answers are numbers: the one that stands for A, 0 or 1.
    pub first_option: Option<u32>,
    /// In place of `expect`: a command that scores each row, given it as JSON on stdin.
    pub check: Option<Argv>,
    /// In place of `expect`: the path of a prompt by which `[agents.judge]` scores each reply.
    pub rubric: Option<String>,
    /// In place of `expect`: the path of a prompt by which `[agents.judge]` compares `reply_a` with
    /// `reply_b`, or `true` for the built-in one.
    pub compare: Option<CompareEntry>,
    /// A regular expression whose group `verdict` finds the verdict in the judge's reply.
    pub extract: Option<String>,
    /// For a rubric: the score of each verdict, in any letter case. By default yes is 1 and no is 0.
    pub scores: Option<BTreeMap<String, f64>>,
    /// `true` lets a model judge decide with no labels.
    pub trust: Option<bool>,
    /// In place of `expect`: the column with the logged reply, which an arm's is to agree with.
    pub agree_with: Option<String>,
    /// The limit for one run of the check, or one request of a model judge.
    pub check_timeout: Option<Limit>,
    /// For tasks: a folder that is laid over a copy of the end state before the check. A template.
    pub overlay: Option<String>,
    /// For tasks: `false` runs each check only once, and so finds fewer flaky ones.
    pub recheck: Option<bool>,
    /// How much score you would give up. By default five points, 0.05, or a tenth of the baseline's
    /// score if that is less.
    pub margin: Option<Margin>,
    /// Columns in none of whose classes an arm may lose more than twice the margin; by default
    /// `expect`, if it holds labels.
    pub classes: Option<Vec<String>>,
}

/// A prompt's path, or `true`.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected the path of a prompt, or `true`")]
pub enum CompareEntry {
    Prompt(String),
    BuiltIn(bool),
}

impl JudgeFile {
    pub fn compares(&self) -> bool {
        !matches!(self.compare, None | Some(CompareEntry::BuiltIn(false)))
    }

    pub fn has_model(&self) -> bool {
        self.rubric.is_some() || self.compares()
    }
}

/// Who does a node's work, and with which model.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentFile {
    /// `builtin`, `command`, `claude-code`, `codex`, `gemini`, or one of your presets.
    pub kind: Option<String>,
    /// Run through `sh -c` for each call, with the prompt on stdin and the result on stdout.
    pub command: Option<String>,
    /// `offline` or PROVIDER/NAME.
    pub model: Option<ModelName>,
    /// Where the meter forwards this agent's requests.
    pub base_url: Option<BaseUrl>,
    /// The variable that holds this agent's key. A `base_url` gets no other.
    pub key_env: Option<KeyVariable>,
    /// Pass the agent's own credentials upstream, in place of an API key.
    pub login: Option<bool>,
    /// The built-in agent's limit of requests for one call.
    pub max_turns: Option<std::num::NonZeroU32>,
    /// The built-in agent's limit for one reply.
    pub max_output_tokens: Option<std::num::NonZeroU32>,
    /// Which of OpenAI's APIs to speak, `chat` or `responses`; by default the model's name decides.
    pub api: Option<Api>,
    /// Variables of your environment that reach the agent although they would be held back.
    pub pass_env: Option<Vec<String>>,
    pub temperature: Option<f64>,
    /// How hard the model thinks, in its provider's words, such as "low".
    pub effort: Option<String>,
    /// Merged into the body of each request.
    pub extra_body: Option<Fields>,
    /// Lets the built-in agent or a CLI run shell commands in its workspace. The default is false.
    pub shell: Option<bool>,
}

impl AgentFile {
    /// A key that was meant for one provider does not follow the agent to another.
    pub fn set_model(&mut self, model: &ModelName) {
        let provider =
            |ModelName(model): &ModelName| model.to_string().split('/').next().map(str::to_owned);
        if self.base_url.is_none()
            && self
                .model
                .as_ref()
                .is_some_and(|old| provider(old) != provider(model))
        {
            self.key_env = None;
        }
        self.model = Some(model.clone());
    }
    /// Sets one key, or with `extra_body.NAME` one field of that.
    pub fn set(&mut self, key: &str, value: serde_json::Value) -> Result<(), String> {
        let nest = |inner, name: &str| serde_json::json!({ name: inner });
        let new: Self = serde_json::from_value(key.rsplit('.').fold(value, nest))
            .map_err(|error| error.to_string())?;
        if let Some(model) = &new.model {
            self.set_model(model);
        }
        let old = std::mem::take(self);
        let bodies = old.extra_body.into_iter().chain(new.extra_body);
        *self = Self {
            kind: new.kind.or(old.kind),
            command: new.command.or(old.command),
            model: new.model.or(old.model),
            base_url: new.base_url.or(old.base_url),
            key_env: new.key_env.or(old.key_env),
            login: new.login.or(old.login),
            max_turns: new.max_turns.or(old.max_turns),
            max_output_tokens: new.max_output_tokens.or(old.max_output_tokens),
            api: new.api.or(old.api),
            pass_env: new.pass_env.or(old.pass_env),
            temperature: new.temperature.or(old.temperature),
            effort: new.effort.or(old.effort),
            extra_body: Some(bodies.flatten().collect()),
            shell: new.shell.or(old.shell),
        };
        Ok(())
    }
}

/// A key that is left out keeps the built-in preset's value; `env` and `files` are merged.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PresetFile {
    /// Whose API the CLI speaks.
    pub provider: Option<Provider>,
    /// The command line, as templates. The prompt comes on stdin.
    pub run: Option<Argv>,
    /// Arguments to add at the end of `run`.
    pub extra_args: Option<Vec<String>>,
    pub version: Option<Argv>,
    /// Templates. A variable that comes out empty is unset.
    pub env: Option<BTreeMap<String, String>>,
    /// Where requests go when the CLI uses its own login.
    pub login_url: Option<BaseUrl>,
    /// Templates, written into the call's private folder.
    pub files: Option<BTreeMap<String, String>>,
    /// JSON pointers to the answer in the CLI's output; by default all of stdout is the answer.
    pub result: Option<Vec<String>>,
    /// JSON pointers to a value that is set when the CLI has failed.
    pub error: Option<Vec<String>>,
    /// JSON pointers to the CLI's own token counts, which are added up; `*` stands for every key.
    pub tokens: Option<Vec<String>>,
    /// Paths that the CLI leaves in a workspace, and that are no stray changes.
    pub litter: Option<GlobList>,
    /// The CLI's own variables, which it does not inherit. A `*` at the end stands for any rest.
    pub hold_back: Option<Vec<String>>,
    /// Regular expressions for what a replay does not match on, such as the date in a prompt.
    pub ignore: Option<Vec<Pattern>>,
}

/// A key that is left out keeps the built-in provider's value.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderFile {
    pub base_url: Option<BaseUrl>,
    /// The API that it speaks; by default `chat`.
    pub api: Option<Api>,
    /// The variable that holds its key; by default it needs none.
    pub key_env: Option<KeyVariable>,
}

/// Dollars for a million tokens.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PriceFile {
    pub input: Option<Dollars>,
    pub output: Option<Dollars>,
    /// For your own server: dollars for an hour in which it is busy, shared among the requests in flight.
    pub per_hour: Option<Dollars>,
    pub cache_read: Option<Dollars>,
    pub cache_write: Option<Dollars>,
    pub cache_write_1h: Option<Dollars>,
    pub cache_write_12h: Option<Dollars>,
    /// In `above`: a request with more input tokens than this is priced whole at those rates.
    pub tokens: Option<Tokens>,
    /// A higher tier.
    pub above: Option<Box<PriceFile>>,
    /// By the field that a warning names: the dollars that each one of its count costs on top.
    pub fees: Option<BTreeMap<String, Dollars>>,
    /// By the name of a tier, such as `fast`: its rates as a multiple of these.
    pub factors: Option<BTreeMap<String, f64>>,
    /// `true` for rates that you made up. Reports then say so beside the dollars.
    pub assumed: Option<bool>,
}

/// The offline model's pace and prices.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OfflineFile {
    /// The wait before each reply, such as "30ms".
    pub latency: Option<Span>,
    /// How fast a reply is written; 0 is at once.
    pub tokens_per_second: Option<u32>,
    /// Estimate dollars at this model's rates.
    pub price_as: Option<ModelName>,
    /// `true` lets the offline model stand in for every agent's, as --model offline does.
    pub rehearse: Option<bool>,
}
