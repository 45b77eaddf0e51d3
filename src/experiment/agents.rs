//! Which agents the arms use, once flags and variants are laid over the experiment's tables.

use std::collections::{BTreeMap, BTreeSet};

use super::agent::settings;
use super::error::{Error, flag, invalid};
use super::file::{AgentFile, ExperimentFile};
use super::options::Options;
use super::presets;
use super::providers::Providers;
use super::values::{BaseUrl, KeyVariable, ModelName};
use super::variants::Candidate;
use super::vary::agent_setting;
use crate::config::nearest;
use crate::graph::arm::Work;
use crate::model::{AgentKind, AgentSettings, Fields, Model, Preset, Provider, Settings};

type Tables = BTreeMap<String, AgentFile>;

const JUDGE_TABLE: &str = "judge";

/// The settings of each agent that an arm uses.
pub fn resolve(
    file: &ExperimentFile,
    options: &Options,
    arms: &[Candidate],
) -> Result<BTreeMap<String, AgentSettings>, Error> {
    let presets = presets::resolve(file)?;
    let providers = Providers::from_file(file)?;
    let mut used = BTreeMap::new();
    for candidate in arms {
        let tables = tables_for(file, &candidate.variant.settings)?;
        used.extend(of_arm(
            file, &tables, options, candidate, &presets, &providers,
        )?);
    }
    Ok(used)
}

/// The experiment's tables of agents, with a variant's settings laid over them.
fn tables_for(file: &ExperimentFile, varied: &Fields) -> Result<Tables, Error> {
    let mut tables = file.agents.clone().unwrap_or_default();
    // A model comes first, since a change of provider drops the agent's key.
    let (models, others): (Vec<_>, Vec<_>) =
        varied.iter().partition(|(key, _)| key.ends_with(".model"));
    for (key, value) in models.into_iter().chain(others) {
        let Some((agent, setting)) = agent_setting(key) else {
            continue;
        };
        if agent == "default" {
            tables.entry(agent.to_owned()).or_default();
        }
        if let Some(table) = tables.get_mut(agent) {
            let refuse = |why| Error::Invalid(format!("`{key}` cannot be {value}: {why}"));
            table.set(setting, value.clone()).map_err(refuse)?;
        }
    }
    Ok(tables)
}

fn of_arm(
    file: &ExperimentFile,
    tables: &Tables,
    options: &Options,
    Candidate { arm, variant, .. }: &Candidate,
    presets: &BTreeMap<String, Preset>,
    providers: &Providers,
) -> Result<BTreeMap<String, AgentSettings>, Error> {
    let declared = with_flags(tables.clone(), &options.under(&variant.settings))?;
    let mut used = BTreeMap::new();
    for node in arm.graph.all_nodes() {
        let (name, keep) = match &node.work {
            Work::Agent { agent, keep, .. } => (agent.as_str(), *keep),
            Work::Ask(ask) => (ask.agent.as_str(), false),
            Work::Program(_) => (Settings::PROGRAM_AGENT, false),
            _ => continue,
        };
        let index = format!("the node `{}` of the arm {}", node.name, arm.name);
        let Some(agent) = declared
            .get(name)
            .filter(|_| name != Settings::PROGRAM_AGENT || matches!(node.work, Work::Program(_)))
        else {
            let remedy = nearest(
                name,
                declared
                    .keys()
                    .map(String::as_str)
                    .filter(|name| *name != Settings::PROGRAM_AGENT),
            );
            return invalid(format!(
                "{index} needs `[agents.{name}]` in the experiment; {remedy}"
            ));
        };
        // Only now, since flags for a program may not fit the default agent, which it does not use.
        let mut agent = settings(name, agent, presets, providers)?;
        if agent.model == Model::Offline {
            agent.rehearses = named_model(tables.get(table_of(file, name)));
        }
        if let Some(why) = misfit(&node.work, &agent) {
            return invalid(format!("{index} {why}"));
        }
        if keep && agent.kind != AgentKind::Builtin {
            return invalid(format!(
                "{index} has `context = \"keep\"`, which only the built-in agent can do. Use it, \
                 or \"fresh\""
            ));
        }
        if agent.model == Model::Offline && options.base_url.is_some() {
            return invalid(
                "--base-url would go unused, since the model is `offline`. Add --model \
                 PROVIDER/NAME",
            );
        }
        used.insert(variant.agent(name).to_owned(), agent);
    }
    Ok(used)
}

/// Why an agent cannot do a node's work, as the end of a sentence about the node.
fn misfit(work: &Work, agent: &AgentSettings) -> Option<&'static str> {
    let model = agent.rehearses.as_ref().unwrap_or(&agent.model);
    let sampling = &agent.sampling;
    let is_tuned = sampling.temperature.is_some()
        || sampling.effort.is_some()
        || !sampling.extra_body.is_empty();
    match work {
        Work::Ask(_) if agent.model == Model::Own => {
            Some("asks a model itself, so its agent needs a `model`")
        }
        Work::Ask(_) if agent.login => Some("asks a model itself, which needs a key and no login"),
        Work::Ask(ask)
            if ask.confidence && matches!(model, Model::Named(Provider::Anthropic, _)) =>
        {
            Some(
                "has `confidence = true`, but Anthropic's API gives no probabilities. Use another \
             provider for it, or route on something else",
            )
        }
        Work::Ask(_) => None,
        _ if is_tuned && agent.kind != AgentKind::Builtin => Some(
            "uses an agent that writes its own requests, so `temperature`, `effort` and \
             `extra_body` would have no effect. Set them in that agent's own way",
        ),
        _ => None,
    }
}

/// Where a check's requests go: as `[agents.judge]` says, or else where the default agent's do.
pub fn for_check(file: &ExperimentFile, options: &Options) -> Result<AgentSettings, Error> {
    let declared = with_flags(file.agents.clone().unwrap_or_default(), options)?;
    let table = declared.get(JUDGE_TABLE).unwrap_or(&declared["default"]);
    let agent = AgentFile {
        command: Some("the check".into()),
        // The check names its own model, so this one only says where its requests go.
        model: table
            .model
            .clone()
            .filter(|model| table.key_env.is_some() || !matches!(model.0, Model::Named(..))),
        base_url: table.base_url.clone(),
        key_env: table.key_env.clone(),
        pass_env: table.pass_env.clone(),
        ..AgentFile::default()
    };
    settings(
        JUDGE_TABLE,
        &agent,
        &BTreeMap::new(),
        &Providers::from_file(file)?,
    )
}

/// The model that judges under a rubric or in a comparison.
pub fn for_model_judge(file: &ExperimentFile, options: &Options) -> Result<AgentSettings, Error> {
    let written = file
        .agents
        .as_ref()
        .and_then(|tables| tables.get(JUDGE_TABLE));
    if written.is_none_or(|table| {
        table.model.is_none() || table.kind.is_some() || table.command.is_some()
    }) {
        return invalid(
            "a model judge needs `[agents.judge]` with a `model`, such as \"openai/gpt-4o\", and no `kind` or `command`",
        );
    }
    let declared = with_flags(file.agents.clone().unwrap_or_default(), options)?;
    let mut agent = settings(
        JUDGE_TABLE,
        &declared[JUDGE_TABLE],
        &BTreeMap::new(),
        &Providers::from_file(file)?,
    )?;
    if agent.model == Model::Offline {
        agent.rehearses = named_model(written);
    }
    Ok(agent)
}

/// A check's agent with the model that `[agents.judge]` names, which it is then sure to ask.
/// `None` without that table, since most checks ask no model.
pub fn declared_for_check(file: &ExperimentFile, check: &AgentSettings) -> Option<AgentSettings> {
    let table = file.agents.as_ref()?.get(JUDGE_TABLE)?;
    let mut agent = check.clone();
    if agent.kind == AgentKind::Builtin {
        return Some(agent);
    }
    if agent.model == Model::Offline {
        agent.rehearses = named_model(Some(table));
    } else if let Some(model @ Model::Named(..)) = named_model(Some(table)) {
        agent.model = model;
    }
    Some(agent)
}

/// The table of the file that an agent's settings come from.
pub fn table_of<'a>(file: &ExperimentFile, agent: &'a str) -> &'a str {
    let has_own = file
        .agents
        .as_ref()
        .is_some_and(|all| all.contains_key(agent));
    if agent == Settings::PROGRAM_AGENT && !has_own {
        "default"
    } else {
        agent
    }
}

/// The real model that an agent's table names.
fn named_model(table: Option<&AgentFile>) -> Option<Model> {
    let model = table?.model.clone()?.0;
    model.name().is_some().then_some(model)
}

/// Warns of each table that no node uses. One that looks like a slip for a name in use is an
/// error, since that agent would quietly run with other settings, at another address.
pub fn check_unused(file: &ExperimentFile, arms: &[Candidate]) -> Result<Vec<String>, Error> {
    let declared = file.agents.clone().unwrap_or_default();
    let used: BTreeSet<_> = arms
        .iter()
        .flat_map(|candidate| candidate.arm.agents())
        .collect();
    let tables = used.iter().map(|agent| table_of(file, agent));
    let has_check = file
        .judge
        .as_ref()
        .is_some_and(|judge| judge.check.is_some() || judge.has_model());
    let of_check = [JUDGE_TABLE, "default"].into_iter().filter(|_| has_check);
    let in_use: Vec<_> = used.iter().copied().chain(tables).chain(of_check).collect();
    let mut warnings = Vec::new();
    for name in declared
        .keys()
        .filter(|name| !in_use.contains(&name.as_str()))
    {
        let is_meant = |meant: &&&str| {
            let distance =
                strsim::damerau_levenshtein(&name.trim().to_lowercase(), &meant.to_lowercase());
            distance == 0 || distance <= 2 && !declared.contains_key(**meant)
        };
        if let Some(meant) = in_use.iter().find(is_meant) {
            return invalid(format!(
                "no node uses `[agents.{name}]`; did you mean `[agents.{meant}]`?"
            ));
        }
        warnings.push(format!("No node uses [agents.{name}]."));
    }
    Ok(warnings)
}

/// A warning if a flag for the default agent changes nothing, so that other models would be paid.
pub fn idle_flag(options: &Options, arms: &[Candidate]) -> Option<String> {
    let flags = [
        ("--model", options.model.is_some() && !options.rehearses()),
        ("--agent", options.agent.is_some()),
        (
            "--key-env",
            options.key_env.is_some() && options.base_url.is_none(),
        ),
        ("--agent-command", options.agent_command.is_some()),
    ];
    let (flag, _) = flags.into_iter().find(|(_, is_given)| *is_given)?;
    let used: BTreeSet<_> = arms
        .iter()
        .flat_map(|candidate| candidate.arm.agents())
        .collect();
    let first = used.first()?;
    let is_heard = used.contains("default") || used.contains(Settings::PROGRAM_AGENT);
    (!is_heard).then(|| {
        format!(
            "{flag} has no effect: it sets the agent `default`, which no node uses. \
         Change `[agents.{first}]` and the like in the experiment."
        )
    })
}

/// Flags change the default agent. `--model offline` and `--base-url` change every agent, so that a
/// rehearsal cannot reach a provider.
fn with_flags(mut agents: Tables, options: &Options) -> Result<Tables, Error> {
    let model: Option<ModelName> = flag("--model", options.model.as_deref(), str::parse)?;
    let base_url: Option<BaseUrl> = flag("--base-url", options.base_url.as_deref(), str::parse)?;

    let key_env: Option<KeyVariable> = flag("--key-env", options.key_env.as_deref(), str::parse)?;

    let default = agents.entry("default".into()).or_default();
    if options.agent.is_some() || options.agent_command.is_some() {
        default.kind = options.agent.clone();
        default.command = options.agent_command.clone();
    }
    default.login = options.login.then_some(true).or(default.login);
    let default = default.clone();
    let program = agents
        .entry(Settings::PROGRAM_AGENT.into())
        .or_insert(default);
    program.kind = None;
    program.command = Some("the arm's program".into());
    for (name, agent) in &mut agents {
        let is_main = matches!(name.as_str(), "default" | Settings::PROGRAM_AGENT);
        if let Some(model) = model
            .as_ref()
            .filter(|model| is_main || model.0 == Model::Offline)
        {
            agent.set_model(model);
            if model.0 == Model::Offline {
                agent.base_url = None;
            }
        }
        if key_env.is_some() && (is_main || base_url.is_some()) {
            agent.key_env.clone_from(&key_env);
        } else if base_url.is_some() && agent.base_url.is_some() && agent.base_url != base_url {
            // It was the key of the address that the flag replaces.
            agent.key_env = None;
        }
        agent.base_url = base_url
            .clone()
            .filter(|_| model != Some(ModelName(Model::Offline)))
            .or(agent.base_url.take());
    }
    Ok(agents)
}
