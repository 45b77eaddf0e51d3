//! A learned router as an arm and an experiment, written from what the source run stored.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::graph::arm::Arm;
use crate::model::{
    AgentKind, AgentSettings, ArmSource, CustomPrice, Fields, Grouping, Header, Model, Money,
    Rates, Row, RowSettings, Scoring, Settings, StoredArm,
};
use crate::router::{Decides, Router};

/// Texts by their paths in the router's folder.
pub type Files = BTreeMap<String, String>;

/// What the files are written from.
pub struct Source<'a> {
    pub header: &'a Header,
    pub later_prices: &'a BTreeMap<String, CustomPrice>,
    /// The run folder, as a whole path.
    pub folder: &'a Path,
    /// The baseline and the cheap arm.
    pub arms: [(&'a StoredArm, &'a Arm); 2],
    pub holdout: &'a [Row],
}

/// TOML has no null, so such a key is left out.
fn toml_text(mut value: Value) -> String {
    fn prune(value: &mut Value) {
        if let Value::Object(fields) = value {
            fields.retain(|_, inner| !inner.is_null());
            fields.values_mut().for_each(prune);
        }
    }
    prune(&mut value);
    toml::to_string(&value).unwrap_or_default()
}

/// A variant's own agent needs another name, since the baseline may use the one as it was written.
fn agent_name(stored: &StoredArm, named: &str) -> String {
    if stored.variant.agents.contains_key(named) {
        format!("{named}_varied")
    } else {
        named.into()
    }
}

/// An arm's file with its variant's settings written in. Any other file stays as it is.
fn with_variant(text: &str, stored: &StoredArm) -> String {
    let settings = &stored.variant.settings;
    let Some(mut file) = toml::from_str::<Value>(text)
        .ok()
        .filter(|file| !settings.is_empty() && file["nodes"].is_object())
    else {
        return text.into();
    };
    let mut params = file["params"].as_object().cloned().unwrap_or_default();
    params
        .iter_mut()
        .for_each(|(name, value)| *value = settings.get(name).unwrap_or(value).clone());
    for node in file["nodes"]
        .as_object_mut()
        .into_iter()
        .flat_map(Fields::values_mut)
    {
        if node["kind"] == "ask" || node["kind"] == "agent" {
            let written = node["agent"].as_str().unwrap_or("default");
            let named = written
                .strip_prefix('$')
                .and_then(|param| params.get(param)?.as_str())
                .unwrap_or(written);
            node["agent"] = agent_name(stored, named).into();
        }
    }
    file["params"] = params.into();
    toml_text(file)
}

/// Copies an arm's files, and gives the path of its own. `None` for a program.
fn copy_arm(stored: &StoredArm, into: &str, copies: &mut Files) -> Option<String> {
    let ArmSource::Files {
        entry,
        files,
        folder,
    } = &stored.source
    else {
        return None;
    };
    // Its templates name things beside it that the run did not store.
    if let Some(folder) = folder
        .as_ref()
        .filter(|_| stored.variant.settings.is_empty())
    {
        return Some(format!("{folder}/{entry}"));
    }
    // A file above the arm's own must still lie inside `into`.
    let depth = files
        .keys()
        .map(|path| path.matches("../").count())
        .max()
        .unwrap_or(0);
    for (path, text) in files.iter().filter(|(path, _)| !path.starts_with('/')) {
        let below = "arm/".repeat(depth - path.matches("../").count());
        copies.insert(
            format!("{into}/{below}{}", path.replace("../", "")),
            with_variant(text, stored),
        );
    }
    Some(format!("{into}/{}{entry}", "arm/".repeat(depth)))
}

fn routed_arm(router: &Router, [baseline, cheap]: &[String; 2], param: &str) -> String {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let (start, after_cheap, otherwise) = match router.decides {
        Decides::Before => ("predict", "", "cheap"),
        Decides::After => (
            "cheap",
            "next = \"predict\"\non_error = \"baseline\"\n",
            "end",
        ),
    };
    format!(
        "# The learned router between the two arms. A lower threshold sends more rows to the baseline.\n\
         start = \"{start}\"\n\n[params]\n{param} = {:?}\n\n\
         [nodes.predict]\nkind = \"predict\"\nrouter = \"router.json\"\n\
         routes = [{{ when = {{ {} = {{ min = \"${param}\" }} }}, to = \"baseline\" }}, {{ to = \"{otherwise}\" }}]\n\n\
         [nodes.cheap]\nkind = \"graph\"\ngraph = {}\n{after_cheap}\n\
         [nodes.baseline]\nkind = \"graph\"\ngraph = {}\n",
        router.threshold,
        Router::FIELD,
        quoted(cheap),
        quoted(baseline),
    )
}

fn agent(agent: &AgentSettings, providers: &mut Fields) -> Value {
    let provider = match agent.model {
        Model::Named(provider, _) => Some(provider),
        _ => None,
    };
    let [base_url, key_env] =
        [&agent.base_urls, &agent.key_envs].map(|by_provider| by_provider.get(&provider?));
    if let Some(vendor) = &agent.vendor {
        providers.insert(
            vendor.clone(),
            json!({ "base_url": base_url, "key_env": key_env, "api": agent.api }),
        );
    }
    let (kind, command) = match &agent.kind {
        AgentKind::Builtin => (None, None),
        AgentKind::Command(command) => (None, Some(command)),
        AgentKind::Cli(preset) => (Some(&preset.name), None),
    };
    let is_plain = agent.vendor.is_none();
    json!({
        "kind": kind,
        "command": command,
        "model": (agent.model != Model::Own).then(|| agent.model_text()),
        "base_url": base_url.filter(|_| is_plain),
        "key_env": key_env.filter(|_| is_plain),
        "api": agent.api.filter(|_| is_plain && provider == Some(crate::model::Provider::Openai)),
        "login": agent.login.then_some(true),
        "shell": agent.shell.then_some(true),
        "max_turns": (agent.kind == AgentKind::Builtin).then_some(agent.max_turns),
        "pass_env": Some(&agent.pass_env).filter(|names| !names.is_empty()),
        "temperature": agent.sampling.temperature,
        "effort": agent.sampling.effort,
        "max_output_tokens": agent.sampling.max_output_tokens,
        "extra_body": Some(&agent.sampling.extra_body).filter(|fields| !fields.is_empty()),
    })
}

fn rates(rates: &Rates) -> Value {
    let per_million = |rate: Money| rate.times(1_000_000).usd();
    json!({
        "input": per_million(rates.input),
        "output": per_million(rates.output),
        "cache_read": rates.cache_read.map(per_million),
        "cache_write": rates.cache_write.map(per_million),
        "cache_write_1h": rates.cache_write_1h.map(per_million),
        "cache_write_12h": rates.cache_write_12h.map(per_million),
    })
}

fn price(price: &CustomPrice) -> Value {
    let mut table = price.per_hour.map_or_else(
        || rates(&price.rates),
        |usd| json!({ "per_hour": usd.usd() }),
    );
    if let Some((tokens, above)) = &price.above {
        table["above"] = rates(above);
        table["above"]["tokens"] = (*tokens).into();
    }
    for (field, fee) in &price.fees {
        table["fees"][field] = fee.usd().into();
    }
    table["factors"] = json!(Some(&price.factors).filter(|factors| !factors.is_empty()));
    table["assumed"] = json!(price.assumed.then_some(true));
    table
}

fn judge(settings: &Settings, rows: &RowSettings, files: &mut Files) -> Value {
    let mut table = match &rows.scoring {
        Some(Scoring::Expect {
            column,
            matching,
            first_option,
        }) => json!({ "expect": column, "match": matching, "first_option": first_option }),
        Some(Scoring::Check { run, here }) => {
            let anchored = |word: &String| {
                here.as_ref().map_or(word.clone(), |here| {
                    word.replace("{{here}}", "{{ here }}")
                        .replace("{{ here }}", &super::recipe::as_template(here))
                })
            };
            json!({ "check": Vec::from_iter(run.iter().map(anchored)) })
        }
        Some(Scoring::Model(judge)) => {
            files.extend(
                judge
                    .prompt
                    .clone()
                    .map(|prompt| ("judge.md".to_owned(), prompt)),
            );
            let prompt = judge
                .prompt
                .as_ref()
                .map_or(json!(true), |_| json!("judge.md"));
            let (key, scores) = if judge.is_pairwise {
                ("compare", None)
            } else {
                ("rubric", Some(&judge.scores))
            };
            json!({ key: prompt, "extract": judge.extract, "scores": scores, "trust": judge.is_trusted })
        }
        Some(Scoring::Agreement(column)) => json!({ "agree_with": column }),
        None => json!({}),
    };
    table["field"] = json!(rows.field);
    table["classes"] = json!(rows.classes);
    table["margin"] = json!(settings.judge.margin);
    table
}

impl Source<'_> {
    fn corpus(&self, rows: &RowSettings) -> Value {
        let is_id = |name: &&String| {
            self.holdout
                .iter()
                .all(|row| row.text(name) == row.id.as_str())
        };
        json!({
            "rows": "holdout.jsonl",
            "id": self.holdout[0].columns.keys().find(is_id).filter(|name| *name != "id"),
            "hidden": rows.hidden,
            "logged_step": rows.logged.as_ref().map(|step| &step.name),
            "group": match &rows.grouping {
                Grouping::Automatic => Value::Null,
                Grouping::Column(name) => json!(name),
                Grouping::Off => json!(false),
            },
        })
    }

    fn experiment(&self, baseline: &str, rows: &RowSettings, files: &mut Files) -> String {
        let settings = &self.header.settings;
        let (mut agents, mut providers) = (Fields::new(), Fields::new());
        for (stored, arm) in self.arms {
            for named in arm.agents() {
                agents.insert(
                    agent_name(stored, named),
                    agent(
                        &settings.agents[stored.variant.agent(named)],
                        &mut providers,
                    ),
                );
            }
        }
        agents.extend(
            settings
                .judge
                .agent
                .iter()
                .map(|judge| ("judge".to_owned(), agent(judge, &mut providers))),
        );
        let prices: Fields = settings
            .prices
            .iter()
            .chain(self.later_prices)
            .map(|(model, custom)| (model.clone(), price(custom)))
            .collect();
        let replay = if settings.tapes.record {
            vec![self.folder.to_string_lossy().into_owned()]
        } else {
            Vec::new()
        };
        let replay: Vec<_> = replay
            .into_iter()
            .chain(settings.tapes.replay.clone())
            .collect();
        let file = json!({
            "arms": [baseline, "routed.toml"],
            "repeat": 1,
            "caps": settings.caps[..1],
            "on_miss": (!replay.is_empty()).then_some(if settings.tapes.is_closed() { "fail" } else { "live" }),
            "replay": (!replay.is_empty()).then_some(replay),
            "corpus": self.corpus(rows),
            "judge": judge(settings, rows, files),
            "agents": agents,
            "providers": (!providers.is_empty()).then_some(providers),
            "prices": prices,
        });
        format!(
            "# Runs the router beside the baseline, on the hold-out. Give it new rows with --rows.\n{}",
            toml_text(file)
        )
    }

    /// A program cannot be part of an arm, and a task's workspaces are not stored, so those get fewer files.
    pub fn files(&self, router: &Router) -> Files {
        let mut files = Files::from([
            ("router.json".into(), router.to_json()),
            ("router.py".into(), router.to_python()),
        ]);
        let mut copies = Files::new();
        let baseline = copy_arm(self.arms[0].0, "baseline", &mut copies);
        let Some(paths) = baseline
            .zip(copy_arm(self.arms[1].0, "cheap", &mut copies))
            .map(<[String; 2]>::from)
        else {
            return files;
        };
        files.append(&mut copies);
        let is_taken = self
            .arms
            .iter()
            .any(|(_, arm)| arm.params.contains_key("threshold"));
        files.insert(
            "routed.toml".into(),
            routed_arm(
                router,
                &paths,
                if is_taken {
                    "router_threshold"
                } else {
                    "threshold"
                },
            ),
        );
        if let Some(rows) = self
            .header
            .settings
            .rows
            .as_ref()
            .filter(|rows| rows.task.is_none())
        {
            let experiment = self.experiment(&paths[0], rows, &mut files);
            files.insert("best.toml".into(), experiment);
            files.insert(
                "holdout.jsonl".into(),
                self.holdout
                    .iter()
                    .map(|row| format!("{}\n", json!(row.columns)))
                    .collect(),
            );
        }
        files
    }
}
