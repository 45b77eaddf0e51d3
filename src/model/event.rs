//! The lines of the journal.

use std::collections::BTreeSet;
use std::collections::HashMap;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Behaviour, Budget, Change, CustomPrice, Fields, Hash, ItemId, Micros, RelPath, RequestEnd,
    RequestStart, Round, Score, Settings, Shard, StoredRows, StoredTasks, TrialId, TrialPlan,
    Verdict, Written,
};

/// One line of the journal.
#[derive(Clone, Debug)]
pub enum Event {
    Header(Box<Header>),
    Session(Session),
    TrialStart(TrialStart),
    RequestStart(RequestStart),
    RequestEnd(RequestEnd),
    Node(NodeRun),
    Route(Route),
    Leftovers(Leftovers),
    ItemEnd(ItemEnd),
    TrialEnd(TrialEnd),
    /// Prices that `resume` was given. They hold for the whole run.
    Prices(BTreeMap<String, CustomPrice>),
    Spoiled(Spoiled),
    Scores(Scores),
    Round(Round),
    Stop(super::RunStop),
}

/// The first line: what is measured, on what, with which tools.
#[derive(Clone, Debug)]
pub struct Header {
    pub format: u32,
    pub routebench: String,
    pub settings: Settings,
    pub shard: Option<Shard>,
    /// The first session's.
    pub budget: Budget,
    pub fingerprint: Hash,
    /// Each item with its findings in the seed, sorted by path. No checker, no findings.
    pub items: Vec<(ItemId, Option<u32>)>,
    /// How long the checker took over the seed: what a sweep would cost an arm that has none.
    pub seed_check: Micros,
    pub seed_behaviour: Option<Behaviour>,
    /// The version of the checker and of each agent CLI.
    pub tools: BTreeMap<String, String>,
    /// `ROUTEBENCH_CWD`; stored only when a user's program could need it.
    pub cwd: Option<String>,
    /// Where the user's tree lay; stored only when a link or a search path leads into it.
    pub origin: Option<String>,
    /// The behaviour check passes with every item broken.
    pub blind_check: bool,
    /// By who they were held back from, the variables of the user's environment that it did not get.
    pub held_back: BTreeMap<String, Vec<String>>,
    pub rows: Option<StoredRows>,
    pub tasks: Option<StoredTasks>,
    /// The name of the dataset's file or the corpus's folder. `None` for the built-in corpus.
    pub job: Option<String>,
    /// The edition of the rules that scored its rows. See `score::RULES`.
    pub scoring_rules: u32,
    /// For a shard: a hash of the settings that is the same in any checkout.
    pub experiment_hash: Option<Hash>,
    /// Each comparison that a replayed run made on these rows.
    pub earlier_comparisons: Vec<Hash>,
    /// Its paths are stored only when a command of the user's or a model's could run.
    pub sandbox: super::SandboxSettings,
    /// The moment whose list prices hold for the whole run.
    pub priced_at: Option<jiff::Timestamp>,
}

impl Header {
    pub fn item_ids(&self) -> impl Iterator<Item = ItemId> {
        self.items.iter().map(|(item, _)| item.clone())
    }

    /// Every command that judging the run again may start, each once.
    pub fn judging_commands(&self) -> BTreeSet<&[String]> {
        let Settings { judge, corpus, .. } = &self.settings;
        let mut commands = Vec::new();
        if let Some(checker) = &judge.checker {
            commands.extend([&checker.run, &checker.version]);
            commands.extend(&checker.parse);
        }
        if let Some(super::Scoring::Check { run, .. }) = self.settings.scoring() {
            commands.push(run);
        }
        let templates = self.tasks.iter().flat_map(|tasks| &tasks.bases);
        commands.extend(templates.flat_map(|template| &template.setup));
        commands.extend(
            judge
                .behaviour
                .iter()
                .chain(&corpus.setup)
                .chain([&corpus.wrap]),
        );
        let commands = commands.into_iter().filter(|command| !command.is_empty());
        commands.map(Vec::as_slice).collect()
    }

    /// The order in which rounds take the items. Empty if the run has no rounds.
    pub fn order(&self) -> Vec<ItemId> {
        let rounds = self.settings.rounds.as_ref();
        rounds.map_or(Vec::new(), |rounds| rounds.order(self.item_ids()))
    }

    /// The items that the decision rests on: a search's hold-out, or else all.
    pub fn deciding_items(&self) -> HashSet<ItemId> {
        match self.settings.search() {
            Some(search) => self.order().into_iter().take(search.holdout).collect(),
            None => self.item_ids().collect(),
        }
    }

    /// The items of each trial that is planned, given the rounds so far.
    pub fn planned_items(&self, rounds: &[Round]) -> HashMap<TrialId, Arc<[ItemId]>> {
        let plans = self.trial_plans(rounds).into_iter();
        plans.map(|plan| (plan.trial, plan.items)).collect()
    }

    /// The trials that are planned, given the rounds so far.
    pub fn trial_plans(&self, rounds: &[Round]) -> Vec<TrialPlan> {
        if self.settings.rounds.is_some() {
            let order = self.order();
            let trial_plans = |(round, number): (&Round, _)| {
                round.trial_plans(number, self.settings.caps[0], &order)
            };
            return rounds.iter().zip(1..).flat_map(trial_plans).collect();
        }
        let all: Arc<[_]> = self.item_ids().collect();
        let part = |index: u32, count: u32| {
            all.iter()
                .skip(index as usize - 1)
                .step_by(count as usize)
                .cloned()
                .collect()
        };
        let trial_plan = |trial: TrialId| TrialPlan {
            trial,
            items: self
                .settings
                .item_shards
                .map_or_else(|| all.clone(), |count| part(trial.round, count)),
        };
        self.settings
            .plan(self.shard)
            .into_iter()
            .map(trial_plan)
            .collect()
    }
}

/// Marks for some rows of a trial. A later mark for a row replaces an earlier one.
#[derive(Clone, Debug)]
pub struct Scores {
    pub trial: TrialId,
    pub scores: BTreeMap<ItemId, Score>,
}

/// A corpus and what the checker finds in its seed. Without a checker, the last two are unknown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct CorpusCounts {
    /// SHA-256 over the sorted paths, file types, executable bits and bytes.
    pub fingerprint: String,
    pub items: usize,
    /// Items with findings.
    pub dirty: Option<usize>,
    pub findings: Option<u64>,
}

impl CorpusCounts {
    pub(crate) fn of_run(header: &Header) -> Self {
        Self::new(
            header.fingerprint,
            header.rows.map(|rows| rows.fingerprint),
            &header.items,
        )
    }

    /// `seed` and `rows` are their fingerprints.
    pub(crate) fn new(seed: Hash, rows: Option<Hash>, items: &[(ItemId, Option<u32>)]) -> Self {
        let fingerprint = rows.map_or(seed, |rows| Hash::of_parts([seed.0, rows.0]));
        Self {
            fingerprint: fingerprint.to_string(),
            items: items.len(),
            dirty: items
                .iter()
                .map(|(_, findings)| findings.map(|count| usize::from(count > 0)))
                .sum(),
            findings: items
                .iter()
                .map(|(_, findings)| findings.map(u64::from))
                .sum(),
        }
    }
}

/// One process's turn at the journal. The events up to the next session are its own.
#[derive(Clone, Debug)]
pub struct Session {
    pub id: String,
    pub started: jiff::Timestamp,
    pub host: Host,
    pub budget: Budget,
    /// Set by `merge`: blocks for which another folder's trials count, so that these count only as
    /// spend.
    pub superseded: Vec<u32>,
    /// `None` if it could start no command of the user's or a model's, or did not say.
    pub confinement: Option<super::Confinement>,
}

/// The machine on which a session ran.
#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    pub os: String,
    pub arch: String,
    pub cores: usize,
}

/// A trial begins, or is taken up again.
#[derive(Clone, Debug)]
pub struct TrialStart {
    pub trial: TrialId,
}

/// Names one node run whatever the cap or finishing order, so that a replay finds it again.
/// The order of its fields is the order in which work of one age starts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskKey {
    /// `None` for a corpus-scope node.
    pub item: Option<ItemId>,
    /// With its subgraphs: `verify/lint`.
    pub node: Arc<str>,
    /// Visit, element of `each` and retry, for each enclosing subgraph and then the node itself.
    pub step: Vec<u32>,
}

impl TaskKey {
    /// The same for every visit and retry of this node in one entry of its graph.
    pub fn thread(&self) -> Self {
        let mut thread = self.clone();
        if let [.., visit, _, retry] = &mut thread.step[..] {
            *visit = 0;
            *retry = 0;
        }
        thread
    }
}

/// The kind of work that a node run did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    Agent,
    Ask,
    Command,
    Predict,
    Sweep,
    Pass,
    Program,
}

/// What a finished node run gave.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Done(Written),
    /// An item that is missing here had no verdict from the checker.
    Swept(BTreeMap<ItemId, u32>),
    Failed(Failure),
}

/// Why a node run failed by its arm's own doing.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

/// The cause of a failure, by which reports count them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Exit,
    Timeout,
    Contract,
    TurnLimit,
    Provider,
    Template,
    Refusal,
    CutOff,
}

impl FailureKind {
    pub fn with(self, message: impl Into<String>) -> Failure {
        Failure {
            kind: self,
            message: message.into(),
        }
    }
}

/// One finished run of a node. Times count from the start of the trial in its session.
#[derive(Clone, Debug)]
pub struct NodeRun {
    pub trial: TrialId,
    /// Unique in its session; its requests carry the same number.
    pub attempt: u64,
    pub key: TaskKey,
    pub kind: NodeKind,
    pub read_only: bool,
    pub ready: Micros,
    pub start: Micros,
    pub end: Micros,
    /// Processor time of the children that it waited for.
    pub cpu: Micros,
    pub outcome: Outcome,
    pub detail: Option<Box<Detail>>,
}

/// What only some node runs have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Detail {
    pub changes: Vec<Change>,
    /// The items that reached a corpus-scope agent or command.
    pub items: Vec<ItemId>,
    /// The browsable folder of its prompt, result and diff, with a digest of that folder.
    pub notes: Option<(RelPath, Hash)>,
    pub claimed_tokens: Option<u64>,
    /// The object that holds the conversation, for `context = "keep"`.
    pub conversation: Option<Hash>,
    /// Requests that the provider failed, and that the agent went on without.
    pub lost_requests: Option<u32>,
}

impl NodeRun {
    pub fn duration(&self) -> Micros {
        self.end - self.start
    }

    pub fn changes(&self) -> &[Change] {
        self.detail.as_ref().map_or(&[], |detail| &detail.changes)
    }

    /// A program is one call if it runs for one row. A whole program's calls are its own business.
    pub fn is_call(&self) -> bool {
        match self.kind {
            NodeKind::Agent | NodeKind::Ask => true,
            NodeKind::Program => self.key.item.is_some(),
            NodeKind::Command | NodeKind::Predict | NodeKind::Sweep | NodeKind::Pass => false,
        }
    }

    /// Whether it was there to edit, and not only to look or route.
    pub fn is_work(&self) -> bool {
        !self.read_only
    }

    /// The items that it ran for.
    pub fn items(&self) -> &[ItemId] {
        match (&self.key.item, &self.detail) {
            (Some(item), _) => std::slice::from_ref(item),
            (None, Some(detail)) => &detail.items,
            (None, None) => &[],
        }
    }
}

/// For tasks: what these node runs changed in each item's workspace, in the end.
pub fn changes_by_item<'a>(
    runs: impl IntoIterator<Item = &'a NodeRun>,
) -> BTreeMap<&'a ItemId, Vec<Change>> {
    let mut net = BTreeMap::<_, BTreeMap<_, Change>>::new();
    for run in runs {
        for (item, change) in run
            .key
            .item
            .iter()
            .flat_map(|item| run.changes().iter().map(move |change| (item, change)))
        {
            let so_far = net.entry(item).or_default().entry(&change.path);
            so_far.or_insert(change.clone()).after = change.after;
        }
    }
    let lasting = |changes: BTreeMap<_, Change>| {
        changes
            .into_values()
            .filter(|change| change.before != change.after)
            .collect()
    };
    net.into_iter()
        .map(|(item, changes)| (item, lasting(changes)))
        .collect()
}

/// One decision of a routing table.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub trial: TrialId,
    pub key: TaskKey,
    /// The rows that fired, from 1.
    pub rows: Vec<usize>,
    pub read: Fields,
}

/// The items of an unfinished trial whose work the provider failed. `resume` does them again.
#[derive(Clone, Debug)]
pub struct Spoiled {
    pub trial: TrialId,
    pub items: Vec<ItemId>,
}

/// A row has come to the end of its arm.
#[derive(Debug, Clone, PartialEq)]
pub struct ItemEnd {
    pub trial: TrialId,
    pub item: ItemId,
    pub state: super::FinalState,
}

/// What finished node runs have changed beside their own items, since the last such event.
#[derive(Clone, Debug)]
pub struct Leftovers {
    pub trial: TrialId,
    pub changes: Vec<Change>,
}

/// A finished trial's wall clock, changes and verdict.
#[derive(Clone, Debug)]
pub struct TrialEnd {
    pub trial: TrialId,
    pub wall: Micros,
    /// How far the calendar ran ahead of the monotonic clock, which stops while a machine sleeps.
    pub slept: Micros,
    pub failed: Vec<ItemId>,
    pub halted: Vec<ItemId>,
    /// The end state, as its difference from the seed.
    pub changes: Vec<Change>,
    pub verdict: Verdict,
}
