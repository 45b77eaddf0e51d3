//! The lines of the journal, as they are stored.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::convert::{is_default, stored};
use super::request::{RequestEnd, RequestStart, TrialId};
use super::rounds::Round;
use super::rows::{Score, StoredRows};
use super::settings::{Budget, CustomPrice, Settings, Shard};
use super::tasks::StoredTasks;
use super::verdict::{Behaviour, Change, Verdict};
use crate::model::{Fields, Hash, ItemId, Micros, RelPath};

stored! {
    #[serde(rename_all = "snake_case")]
    enum Event {
        Header(inner: Box<Header>),
        Session(inner: Session),
        TrialStart(inner: TrialStart),
        RequestStart(inner: RequestStart),
        RequestEnd(inner: RequestEnd),
        Node(inner: NodeRun),
        Route(inner: Route),
        Leftovers(inner: Leftovers),
        ItemEnd(inner: ItemEnd),
        TrialEnd(inner: TrialEnd),
        Prices(inner: BTreeMap<String, CustomPrice>),
        Spoiled(inner: Spoiled),
        Scores(inner: Scores),
        Round(inner: Round),
        Stop(inner: super::stop::RunStop),
    }
}

stored! {
    struct Header {
        format: u32,
        routebench: String,
        settings: Settings,
        shard: Option<Shard>,
        budget: Budget,
        fingerprint: Hash,
        items: Vec<(ItemId, Option<u32>)>,
        seed_check: Micros,
        seed_behaviour: Option<Behaviour>,
        tools: BTreeMap<String, String>,
        cwd: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        origin: Option<String>,
        #[serde(default)]
        blind_check: bool,
        #[serde(default)]
        held_back: BTreeMap<String, Vec<String>>,
        #[serde(default, skip_serializing_if = "is_default")]
        rows: Option<StoredRows>,
        #[serde(default, skip_serializing_if = "is_default")]
        tasks: Option<StoredTasks>,
        #[serde(default, skip_serializing_if = "is_default")]
        job: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        earlier_comparisons: Vec<Hash>,
        #[serde(default)]
        scoring_rules: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        experiment_hash: Option<Hash>,
        #[serde(default, skip_serializing_if = "is_default")]
        sandbox: SandboxSettings,
        #[serde(default)]
        priced_at: Option<jiff::Timestamp>,
    }
}

stored! {
    #[derive(Default)]
    struct SandboxSettings {
        is_off: bool,
        write: Vec<String>,
        read: Vec<String>,
        hide: Vec<String>,
        pass_env: Vec<String>,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum Confinement {
        On,
        Wrap,
        Off,
    }
}

stored! {
    struct Scores {
        trial: TrialId,
        scores: BTreeMap<ItemId, Score>,
    }
}

stored! {
    struct Session {
        id: String,
        started: jiff::Timestamp,
        host: Host,
        budget: Budget,
        #[serde(default, skip_serializing_if = "is_default")]
        superseded: Vec<u32>,
        #[serde(default, skip_serializing_if = "is_default")]
        confinement: Option<Confinement>,
    }
}

stored! {
    struct Host {
        os: String,
        arch: String,
        cores: usize,
    }
}

stored! {
    struct TrialStart {
        trial: TrialId,
    }
}

stored! {
    struct TaskKey {
        item: Option<ItemId>,
        node: Arc<str>,
        step: Vec<u32>,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum NodeKind {
        Agent,
        Ask,
        Command,
        Predict,
        Sweep,
        Pass,
        Program,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum Outcome {
        Done(inner: Fields),
        Swept(inner: BTreeMap<ItemId, u32>),
        Failed(inner: Failure),
    }
}

stored! {
    struct Failure {
        kind: FailureKind,
        message: String,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum FailureKind {
        Exit,
        Timeout,
        Contract,
        TurnLimit,
        Provider,
        Template,
        Refusal,
        CutOff,
    }
}

stored! {
    struct NodeRun {
        trial: TrialId,
        attempt: u64,
        key: TaskKey,
        kind: NodeKind,
        read_only: bool,
        ready: Micros,
        start: Micros,
        end: Micros,
        cpu: Micros,
        outcome: Outcome,
        #[serde(default, skip_serializing_if = "is_default")]
        detail: Option<Box<Detail>>,
    }
}

stored! {
    #[derive(Default)]
    #[serde(default)]
    struct Detail {
        changes: Vec<Change>,
        #[serde(skip_serializing_if = "is_default")]
        items: Vec<ItemId>,
        notes: Option<(RelPath, Hash)>,
        #[serde(skip_serializing_if = "is_default")]
        claimed_tokens: Option<u64>,
        #[serde(skip_serializing_if = "is_default")]
        conversation: Option<Hash>,
        #[serde(skip_serializing_if = "is_default")]
        lost_requests: Option<u32>,
    }
}

stored! {
    struct Route {
        trial: TrialId,
        key: TaskKey,
        rows: Vec<usize>,
        read: Fields,
    }
}

stored! {
    struct Spoiled {
        trial: TrialId,
        items: Vec<ItemId>,
    }
}

stored! {
    struct ItemEnd {
        trial: TrialId,
        item: ItemId,
        state: FinalState,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum FinalState {
        Done(inner: Fields),
        Failed(message: String),
    }
}

stored! {
    struct Leftovers {
        trial: TrialId,
        changes: Vec<Change>,
    }
}

stored! {
    struct TrialEnd {
        trial: TrialId,
        wall: Micros,
        slept: Micros,
        failed: Vec<ItemId>,
        halted: Vec<ItemId>,
        changes: Vec<Change>,
        verdict: Verdict,
    }
}
