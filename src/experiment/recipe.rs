//! An experiment as one file that runs from anywhere, and `best.toml`, which is cut from that.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use toml::{Table, Value};

use super::arms::{Listing, with_here};
use super::error::Error;
use super::file::ArmEntry;
use super::options::Options;
use crate::config::{Source, portable_path};
use crate::graph::arm::{Arm, builtin_names};
use crate::model::{Journal, Model, Settings};

const PATHS: [[&str; 2]; 6] = [
    ["judge", "rubric"],
    ["judge", "compare"],
    ["corpus", "root"],
    ["corpus", "rows"],
    ["corpus", "workspace"],
    ["judge", "overlay"],
];
const COMMANDS: [[&str; 2]; 3] = [["corpus", "setup"], ["corpus", "wrap"], ["judge", "check"]];

struct Recipe(Table);

fn whole(path: impl AsRef<Path>) -> String {
    let path = Path::new(".").join(path);
    let whole = path.canonicalize().or(std::path::absolute(&path));
    whole.unwrap_or(path).to_string_lossy().into_owned()
}

/// A template that gives this text, whatever braces it has.
pub fn as_template(text: &str) -> String {
    if text.contains('{') {
        format!("{{{{ {} }}}}", serde_json::Value::from(text))
    } else {
        text.into()
    }
}

fn span(duration: Duration) -> String {
    humantime::format_duration(duration).to_string()
}

fn read(path: &Path) -> Result<Table, Error> {
    let source = Source::read(path).map_err(|why| Error::Unreadable(path.to_owned(), why))?;
    Ok(source.parse()?)
}

/// The file at `path`, with the flags written into it and every path made whole.
pub fn write(
    path: Option<&Path>,
    listing: &Listing,
    options: &Options,
    settings: &Settings,
) -> Result<String, Error> {
    let mut recipe = Recipe(path.map(read).transpose()?.unwrap_or_default());
    recipe.anchor(path.and_then(|path| path.parent()).unwrap_or(Path::new("")));
    recipe.0.remove("vary");
    let arms = listing
        .entries
        .iter()
        .map(|listed| entry(listed, listing.base));
    recipe.set(&["arms"], Some(arms.collect::<Vec<_>>()));
    recipe.set_job(options, settings);
    recipe.set_agents(options, settings);
    let prices = options.prices.as_deref().map(read).transpose()?;
    let prices = prices
        .as_ref()
        .and_then(|table| table.get("prices")?.as_table());
    for (model, rates) in prices.into_iter().flatten() {
        recipe.set(&["prices", model], Some(rates.clone()));
    }
    Ok(recipe.0.to_string())
}

fn entry(entry: &ArmEntry, base: &Path) -> Value {
    match entry {
        ArmEntry::Arm(name) if builtin_names().contains(&name.as_str()) => name.clone().into(),
        // The file's own name is the arm's, so a link to it is not followed.
        ArmEntry::Arm(file) => {
            let path = Path::new(&whole(base)).join(portable_path(file));
            path.to_string_lossy().into_owned().into()
        }
        ArmEntry::Program { program, name }
        | ArmEntry::Worker {
            worker: program,
            name,
        } => {
            let key = if matches!(entry, ArmEntry::Worker { .. }) {
                "worker"
            } else {
                "program"
            };
            let mut table = Table::new();
            table.insert(key.into(), with_here(program, base).into());
            table.extend(name.clone().map(|name| ("name".into(), name.into())));
            table.into()
        }
    }
}

impl Recipe {
    fn get(&mut self, [table, key]: [&str; 2]) -> Option<&mut Value> {
        self.0.get_mut(table)?.get_mut(key)
    }

    fn set(&mut self, path: &[&str], value: Option<impl Into<Value>>) {
        let (Some(value), Some((key, tables))) = (value, path.split_last()) else {
            return;
        };
        let table = tables.iter().try_fold(&mut self.0, |outer, name| {
            let inner = outer.entry(*name).or_insert(Table::new().into());
            inner.as_table_mut()
        });
        if let Some(table) = table {
            table.insert((*key).to_owned(), value.into());
        }
    }

    /// Makes what starts from the experiment's folder say so.
    fn anchor(&mut self, base: &Path) {
        let folder = whole(base);
        for key in PATHS {
            if let Some(Value::String(path)) = self.get(key) {
                let whole = Path::new(&folder).join(portable_path(path));
                *path = whole.to_string_lossy().into_owned();
                // These two are templates, whose own braces stay.
                if ["workspace", "overlay"].contains(&key[1]) {
                    *path = path.replacen(&folder, &as_template(&folder), 1);
                }
            }
        }
        for key in ["write", "read", "hide"] {
            let paths = self.get(["sandbox", key]).and_then(Value::as_array_mut);
            for path in paths.into_iter().flatten() {
                *path = super::sandbox::anchored(path.as_str().unwrap_or_default(), base).into();
            }
        }
        let literal = as_template(&folder);
        let fill = |text: &str| {
            text.replace("{{here}}", "{{ here }}")
                .replace("{{ here }}", &literal)
        };
        for key in COMMANDS {
            let words = self.get(key).and_then(Value::as_array_mut);
            for word in words.into_iter().flatten() {
                *word = fill(word.as_str().unwrap_or_default()).into();
            }
        }
    }

    fn set_job(&mut self, options: &Options, settings: &Settings) {
        let tapes = &settings.tapes;
        let replays = !tapes.replay.is_empty();
        self.set(&["repeat"], Some(1));
        self.set(&["caps"], Some(settings.caps.clone()));
        self.set(&["timeout"], options.timeout.map(span));
        self.set(
            &["max_tokens"],
            options.max_tokens.map(|tokens| tokens as i64),
        );
        let max_cost = options.max_cost.map(|usd| {
            if usd.is_finite() {
                Value::from(usd)
            } else {
                "none".into()
            }
        });
        self.set(&["max_cost"], max_cost);
        self.set(&["record"], options.no_record.then_some(false));
        self.set(&["replay"], replays.then(|| tapes.replay.clone()));
        let on_miss = if tapes.is_closed() { "fail" } else { "live" };
        self.set(&["on_miss"], replays.then_some(on_miss));
        self.set(&["corpus", "root"], options.corpus.as_ref().map(whole));
        self.set(&["corpus", "rows"], options.rows.as_ref().map(whole));
        self.set(&["corpus", "sample"], options.sample);
        self.set(&["judge", "margin"], options.margin);
        self.set(
            &["offline", "rehearse"],
            options.rehearses().then_some(true),
        );
        self.set(&["offline", "latency"], options.offline_latency.map(span));
        self.set(
            &["offline", "tokens_per_second"],
            options.offline_tokens_per_second,
        );
        self.set(&["offline", "price_as"], options.price_as.clone());
    }

    fn set_agents(&mut self, options: &Options, settings: &Settings) {
        if options.agent.is_some() || options.agent_command.is_some() {
            let default = self
                .get(["agents", "default"])
                .and_then(Value::as_table_mut);
            if let Some(table) = default {
                table.retain(|key, _| key != "kind" && key != "command");
            }
        }
        self.set(&["agents", "default", "kind"], options.agent.clone());
        self.set(
            &["agents", "default", "command"],
            options.agent_command.clone(),
        );
        self.set(
            &["agents", "default", "login"],
            options.login.then_some(true),
        );
        let model = options.model.clone().filter(|_| !options.rehearses());
        let table = self
            .get(["agents", "default"])
            .and_then(Value::as_table_mut);
        if let Some(table) =
            table.filter(|table| model.is_some() && !table.contains_key("base_url"))
        {
            // The run has dropped a key that was meant for another provider.
            let is_used = |name: &str| {
                settings
                    .agents
                    .values()
                    .any(|agent| agent.key_envs.values().any(|used| used == name))
            };
            table.retain(|key, value| key != "key_env" || value.as_str().is_some_and(is_used));
        }
        self.set(&["agents", "default", "model"], model.clone());
        if self.get(["agents", Settings::PROGRAM_AGENT]).is_some() {
            self.set(&["agents", Settings::PROGRAM_AGENT, "model"], model);
        }
        let is_offline = |name: &&str| {
            let agent = settings.agents.get(*name);
            agent.is_some_and(|agent| agent.model == Model::Offline)
        };
        let tables = self.0.get("agents").and_then(Value::as_table).cloned();
        let names = tables.iter().flat_map(Table::keys).map(String::as_str);
        for name in BTreeSet::from_iter(names.chain(["default"]))
            .into_iter()
            .filter(|name| !is_offline(name))
        {
            let table = self.get(["agents", name]).and_then(Value::as_table_mut);
            if let Some(table) =
                table.filter(|table| options.base_url.is_some() && table.contains_key("base_url"))
            {
                table.remove("key_env");
            }
            self.set(&["agents", name, "base_url"], options.base_url.clone());
            if options.base_url.is_some() || ["default", Settings::PROGRAM_AGENT].contains(&name) {
                self.set(&["agents", name, "key_env"], options.key_env.clone());
            }
        }
    }
}

/// An experiment that runs the baseline and a search's choice, which are `finalists`.
pub fn best(whole: &Journal, finalists: &[Arm]) -> Option<String> {
    let settings = &whole.header.settings;
    let search = settings.search()?;
    let holdout = whole.rounds.last().filter(|round| round.is_last)?;
    let kept: Vec<_> = holdout.batches.iter().map(|batch| batch.arm).collect();
    let chosen = *kept.last()?;
    let mut recipe = Recipe(search.recipe.parse().ok()?);
    let entry = |arm: &usize| recipe.0.get("arms")?.get(search.origins[*arm]).cloned();
    let entries: Vec<_> = kept.iter().filter_map(entry).collect();
    recipe.set(&["arms"], Some(entries));
    for (key, value) in &settings.arms[chosen].variant.settings {
        recipe.set(&["vary", key], Value::try_from([value]).ok());
    }
    let mut used: BTreeSet<_> = finalists.iter().flat_map(Arm::agents).collect();
    if settings.judge.agent.is_some() {
        used.extend(["judge", "default"]);
    }
    if let Some(Value::Table(agents)) = recipe.0.get_mut("agents") {
        if used.contains(Settings::PROGRAM_AGENT) && !agents.contains_key(Settings::PROGRAM_AGENT) {
            used.insert("default");
        }
        agents.retain(|name, _| used.contains(name));
    }
    Some(format!(
        "# Runs what the search chose, beside the baseline.\n\
         # These rows include those that chose it, so use new ones for a fair score.\n\n{}",
        recipe.0
    ))
}
