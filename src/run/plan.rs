//! What a run would do, worked out without contacting anything.

use serde::Serialize;

use super::error::Error;
use super::setup::access::{access, check_prices, provider_of};
use super::setup::prepare::Prepared;
use super::setup::start_warnings::start_warnings;
use crate::analysis::Reach;
use crate::experiment::{Experiment, find_groups};
use crate::graph::arm::{Arm, Node, Work};
use crate::graph::schedule::Scheduler;
use crate::llm::meter::Access;
use crate::model::{
    AgentSettings, CorpusCounts, Fields, ItemId, Outcome, Provider, Settings, Written,
};
use crate::plan::estimate::{Estimated, estimate};
use crate::workspace::process::Cancel;

/// What `--dry-run` prints.
#[derive(Serialize)]
pub struct Plan {
    pub corpus: CorpusCounts,
    /// For rows: the margins that so many can show.
    pub margin: Option<Reach>,
    /// Every arm after the baseline.
    pub variants: Vec<PlannedVariant>,
    /// The (arm, item) pairs of all trials. A run in rounds stops before it has done them all.
    pub evaluations: u64,
    pub rounds: Option<PlannedRounds>,
    pub trials: Vec<PlannedTrial>,
    /// Of all trials, if no node fails. `None` where results decide it.
    pub calls: Option<u64>,
    /// What each arm and the judge would spend. It is empty for the offline model.
    pub estimate: Vec<Estimated>,
    /// The tapes that answer first.
    pub replay: Vec<String>,
    /// Empty if only the tapes answer.
    pub upstreams: Vec<PlannedUpstream>,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<f64>,
    /// That limit counts only the requests that have a price.
    pub is_default_cost: bool,
    pub warnings: Vec<String>,
}

/// An arm, with the settings that make it a variant.
#[derive(Serialize)]
pub struct PlannedVariant {
    pub arm: String,
    pub settings: Fields,
}

/// The limits of a run in rounds.
#[derive(Serialize)]
pub struct PlannedRounds {
    /// For a search: how many items are held out.
    pub holdout: Option<usize>,
    pub max_evaluations: Option<u64>,
}

/// One trial, with its calls where they can be known.
#[derive(Serialize)]
pub struct PlannedTrial {
    pub arm: String,
    pub cap: u32,
    pub repeat: u32,
    pub calls: Option<u64>,
}

/// Where one agent's requests would go, and with whose credentials.
#[derive(Serialize)]
pub struct PlannedUpstream {
    pub agent: String,
    pub model: String,
    /// `None` for the offline model.
    pub url: Option<String>,
    pub credentials: &'static str,
}

fn of_shard<'a, T>(
    items: &'a [T],
    experiment: &Experiment,
) -> impl Iterator<Item = &'a T> + use<'a, T> {
    let shard = experiment
        .shard
        .filter(|_| experiment.settings.item_shards.is_some());
    items
        .iter()
        .skip(shard.map_or(0, |shard| shard.index as usize - 1))
        .step_by(shard.map_or(1, |shard| shard.count as usize))
}

pub fn plan(experiment: &Experiment, cancel: &Cancel) -> Result<Plan, Error> {
    let settings = &experiment.settings;
    let of_arms = settings
        .agents
        .iter()
        .map(|(name, agent)| (name.as_str(), agent));
    let agents = of_arms.chain(experiment.judge.iter().map(|agent| ("judge", agent)));
    check_prices(
        settings,
        agents.clone().map(|(_, agent)| agent),
        experiment.budget,
    )?;
    super::setup::access::replay_index(settings, &settings.plan(experiment.shard))?;
    let prepared = Prepared::from_corpus(experiment, super::Purpose::Run(None), cancel)?;
    let items: Vec<_> = of_shard(&prepared.items.0, experiment).cloned().collect();
    let calls = prepared
        .arms
        .iter()
        .map(|arm| calls(arm, &items))
        .collect::<Result<Vec<_>, _>>()?;
    let trials: Vec<_> = (settings.plan(experiment.shard).into_iter())
        .map(|id| PlannedTrial {
            arm: settings.arms[id.arm].name.clone(),
            cap: id.cap,
            repeat: id.repeat,
            calls: calls[id.arm],
        })
        .collect();
    let search = settings.search();
    let variants = settings.arms[1..].iter().map(|arm| PlannedVariant {
        arm: arm.name.clone(),
        settings: arm.variant.settings.clone(),
    });
    Ok(Plan {
        variants: variants.collect(),
        evaluations: (trials.len() * items.len()) as u64,
        estimate: estimate(
            settings,
            &prepared.arms,
            &Vec::from_iter(of_shard(&prepared.rows, experiment)),
            items.len(),
        ),
        rounds: settings.rounds.as_ref().map(|_| PlannedRounds {
            holdout: search.map(|search| search.holdout),
            max_evaluations: search.and_then(|search| search.max_evaluations),
        }),
        corpus: prepared.corpus(),
        margin: prepared.has_rows().then(|| reach(&prepared, settings)),
        calls: trials.iter().map(|trial| trial.calls).sum(),
        trials,
        upstreams: agents
            .filter(|_| !settings.tapes.is_closed())
            .flat_map(|(name, agent)| upstreams(name, agent, &prepared))
            .collect(),
        replay: settings.tapes.replay.clone(),
        max_tokens: experiment.budget.tokens,
        is_default_cost: experiment.budget.default_cost().is_some(),
        max_cost: experiment
            .budget
            .cost
            .or(experiment.budget.default_cost())
            .map(|cost| cost.usd()),
        warnings: start_warnings(&prepared, experiment),
    })
}

/// What the rows that decide can show. Those of a search have their share of the groups.
fn reach(prepared: &Prepared, settings: &Settings) -> Reach {
    let rows = prepared.rows.len();
    let groups = find_groups(&prepared.rows, settings, &prepared.arms);
    let groups = (0..rows)
        .filter(|place| groups.of_item(*place) == *place)
        .count();
    let deciding = settings.search().map_or(rows, |search| search.holdout);
    Reach::new(deciding, (groups * deciding).div_ceil(rows), settings)
}

fn upstreams(name: &str, agent: &AgentSettings, prepared: &Prepared) -> Vec<PlannedUpstream> {
    let planned = |provider| {
        let endpoint = crate::llm::endpoint::Endpoint::new(agent, provider);
        let access = access(agent, &endpoint);
        let credentials = match (access, prepared.keys.headers(&endpoint)) {
            (Access::Login, _) => "the agent's own login",
            (Access::Offline, _) | (Access::Open, Err(_)) => "none",
            (_, Ok(_)) => "your key",
            (Access::Key, Err(_)) => "a key that is not set",
        };
        let url = (access != Access::Offline).then_some(endpoint.base);
        PlannedUpstream {
            agent: name.to_owned(),
            model: agent.model_text(),
            url,
            credentials,
        }
    };
    let mut all: Vec<_> = provider_of(agent)
        .map_or(Provider::ALL.to_vec(), |only| vec![only])
        .into_iter()
        .map(planned)
        .collect();
    all.dedup_by(|a, b| (&a.url, a.credentials) == (&b.url, b.credentials));
    all
}

/// Walks the arm with the seed's findings. `None` once a route or a fan-out needs anything else.
fn calls(arm: &Arm, findings: &[(ItemId, Option<u32>)]) -> Result<Option<u64>, Error> {
    let nodes = arm.graph.all_nodes();
    // With rows, a route may read anything but a sweep's findings.
    let is_declared = |field: &str| {
        let mut contracts = nodes.iter().filter_map(|node| node.contract.as_ref());
        contracts.any(|contract| contract.fields.contains_key(field))
    };
    let is_result = |field: &&str| *field != "findings" || is_declared(field);
    let routes_on_result = nodes
        .iter()
        .filter_map(|node| node.table())
        .any(|table| table.fields().iter().any(is_result));
    let is_opaque = |node: &Node| match node.work {
        Work::Program(_) => node.corpus_bit.is_some(),
        Work::Graph { ref mapping, .. } => mapping.is_some(),
        _ => false,
    };
    if routes_on_result
        || nodes
            .iter()
            .any(|node| node.each.is_some() || is_opaque(node))
    {
        return Ok(None);
    }
    let items: Vec<_> = findings.iter().map(|(item, _)| item.clone()).collect();
    let swept = Outcome::Swept(
        findings
            .iter()
            .filter_map(|(item, count)| Some((item.clone(), (*count)?)))
            .collect(),
    );
    let done = Outcome::Done(Written::default());
    let mut scheduler = Scheduler::new(&arm.graph, &items, arm.schedule, 1)?;
    let mut calls = 0;
    let mut edited = false;
    while let Some(task) = scheduler.next()? {
        let is_sweep = matches!(task.node.work, Work::Sweep);
        if is_sweep && edited {
            return Ok(None);
        }
        calls += u64::from(task.node.work.agent().is_some());
        edited |= !task.node.read_only;
        scheduler.finish(task, if is_sweep { &swept } else { &done })?;
    }
    Ok(Some(calls))
}
