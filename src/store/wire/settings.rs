//! An experiment's settings, as they are stored.

use std::collections::BTreeMap;

use super::convert::{WireConvert, is_default, stored};
use super::request::{Api, Provider, Rates};
use super::rounds::Rounds;
use super::rows::RowSettings;
use crate::model::{Fields, Micros, Money, RelPath};

stored! {
    struct Settings {
        arms: Vec<StoredArm>,
        caps: Vec<u32>,
        repeat: u32,
        timeout: Option<Micros>,
        corpus: CorpusSettings,
        judge: JudgeSettings,
        agents: BTreeMap<String, AgentSettings>,
        prices: BTreeMap<String, CustomPrice>,
        offline: OfflineSettings,
        #[serde(default)]
        patience: Option<Micros>,
        #[serde(default)]
        rows: Option<RowSettings>,
        #[serde(default)]
        tapes: TapeSettings,
        #[serde(default)]
        limits: BTreeMap<String, RateLimits>,
        #[serde(default)]
        rounds: Option<Rounds>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        item_shards: Option<u32>,
    }
}

stored! {
    struct RateLimits {
        rpm: Option<u64>,
        tpm: Option<u64>,
        input_tpm: Option<u64>,
        output_tpm: Option<u64>,
        #[serde(default)]
        burst: Option<Micros>,
    }
}

stored! {
    #[derive(Default)]
    struct TapeSettings {
        record: bool,
        replay: Vec<String>,
        on_miss: OnMiss,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum OnMiss {
        Fail,
        Live,
    }
}

impl Default for OnMiss {
    fn default() -> Self {
        WireConvert::from_model(&crate::model::OnMiss::default())
    }
}

stored! {
    struct StoredArm {
        name: String,
        source: ArmSource,
        #[serde(default, skip_serializing_if = "is_default")]
        variant: Variant,
        #[serde(default, skip_serializing_if = "is_default")]
        is_for_tasks: bool,
    }
}

stored! {
    #[derive(Default)]
    struct Variant {
        settings: Fields,
        agents: BTreeMap<String, String>,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum ArmSource {
        Files {
            entry: String,
            files: BTreeMap<String, String>,
            #[serde(default)]
            folder: Option<String>,
        },
        RowProgram(inner: String),
        Worker(inner: String),
        Program(inner: String),
    }
}

stored! {
    struct CorpusSettings {
        items: Option<Vec<String>>,
        exclude: Vec<String>,
        ignore: Vec<String>,
        #[serde(default)]
        setup: Option<Vec<String>>,
        #[serde(default)]
        share: Vec<RelPath>,
        #[serde(default)]
        wrap: Vec<String>,
    }
}

stored! {
    struct JudgeSettings {
        checker: Option<CheckerSettings>,
        behaviour: Option<Vec<String>>,
        behaviour_timeout: Micros,
        allow_suppressions: bool,
        may_change: Vec<String>,
        #[serde(default)]
        cost_only: bool,
        #[serde(default)]
        margin: Option<f64>,
        #[serde(default)]
        agent: Option<AgentSettings>,
    }
}

stored! {
    struct CheckerSettings {
        run: Vec<String>,
        format: CheckerFormat,
        version: Vec<String>,
        parse: Vec<Vec<String>>,
        suppression: Option<String>,
        blanket: Option<String>,
        comment: String,
        config_files: Vec<String>,
        timeout: Micros,
    }
}

stored! {
    #[serde(rename_all = "kebab-case")]
    enum CheckerFormat {
        Shellcheck,
        Sarif,
        ExitCode,
        Eslint,
        Bandit,
    }
}

stored! {
    struct AgentSettings {
        kind: AgentKind,
        model: Model,
        base_urls: BTreeMap<Provider, String>,
        #[serde(default, skip_serializing_if = "is_default")]
        key_envs: BTreeMap<Provider, String>,
        #[serde(default, skip_serializing_if = "is_default")]
        vendor: Option<String>,
        login: bool,
        max_turns: u32,
        max_output_tokens: Option<u32>,
        #[serde(default)]
        rehearses: Option<Model>,
        #[serde(default)]
        api: Option<Api>,
        #[serde(default)]
        pass_env: Vec<String>,
        #[serde(default)]
        sampling: Sampling,
        #[serde(default)]
        shell: bool,
    }
}

stored! {
    #[derive(Default)]
    struct Sampling {
        temperature: Option<f64>,
        effort: Option<String>,
        max_output_tokens: Option<u32>,
        extra_body: Fields,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum AgentKind {
        Builtin,
        Command(inner: String),
        Cli(inner: Box<Preset>),
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum Model {
        Offline,
        Own,
        Named(provider: Provider, name: String),
        Hosted(text: String),
    }
}

stored! {
    struct Preset {
        name: String,
        provider: Provider,
        run: Vec<String>,
        version: Vec<String>,
        env: BTreeMap<String, String>,
        login_url: Option<String>,
        files: BTreeMap<String, String>,
        result: Vec<String>,
        error: Vec<String>,
        tokens: Vec<String>,
        litter: Vec<String>,
        #[serde(default)]
        hold_back: Vec<String>,
        #[serde(default)]
        ignore: Vec<String>,
    }
}

stored! {
    struct CustomPrice {
        rates: Rates,
        above: Option<(u64, Rates)>,
        #[serde(default)]
        fees: BTreeMap<String, Money>,
        #[serde(default)]
        factors: BTreeMap<String, f64>,
        #[serde(default)]
        assumed: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        per_hour: Option<Money>,
    }
}

stored! {
    struct OfflineSettings {
        latency: Micros,
        tokens_per_second: u32,
        price_as: Option<Model>,
    }
}

stored! {
    struct Budget {
        tokens: Option<u64>,
        cost: Option<Money>,
        #[serde(default, skip_serializing_if = "is_default")]
        has_default: Option<bool>,
    }
}

stored! {
    struct Shard {
        index: u32,
        count: u32,
    }
}
