//! How each agent CLI is run: the built-in presets, with an experiment's own laid over them.

use std::collections::BTreeMap;

use super::error::Error;
use super::file::{ExperimentFile, PresetFile};
use super::values::Argv;
use crate::config::nearest;
use crate::model::{Preset, RelPath};

const VARIABLES: [&str; 12] = [
    "base_url",
    "checker",
    "item",
    "item_glob",
    "login",
    "model",
    "private",
    "read_only",
    "sandboxed",
    "schema",
    "shell",
    "strict_schema",
];

pub fn resolve(file: &ExperimentFile) -> Result<BTreeMap<String, Preset>, Error> {
    let builtin: BTreeMap<String, PresetFile> =
        toml::from_str(include_str!("presets.toml")).expect("the presets are valid");
    let tables = file.presets.clone().unwrap_or_default();
    let mut presets = BTreeMap::new();
    for (name, given) in builtin.into_iter().chain(tables) {
        let refuse = |why| Error::Invalid(format!("[presets.{name}]: {why}"));
        let mut preset = match presets.remove(&name) {
            Some(base) => base,
            None => bare(&name, &given).map_err(refuse)?,
        };
        adjust(&mut preset, given);
        check(&preset).map_err(refuse)?;
        presets.insert(name, preset);
    }
    Ok(presets)
}

/// A new CLI, with only the keys that it cannot do without.
fn bare(name: &str, given: &PresetFile) -> Result<Preset, String> {
    let provider = given.provider.ok_or("a new CLI needs `provider`")?;
    let run = given.run.as_ref().ok_or("a new CLI needs `run`")?;
    Ok(Preset {
        name: name.to_owned(),
        provider,
        run: run.0.clone(),
        version: Vec::new(),
        env: BTreeMap::new(),
        login_url: None,
        files: BTreeMap::new(),
        result: Default::default(),
        error: Default::default(),
        tokens: Default::default(),
        litter: Vec::new(),
        ignore: Vec::new(),
        hold_back: Vec::new(),
    })
}

/// `extra_args`, `env` and `files` add to what is there. Any other key replaces it.
fn adjust(preset: &mut Preset, given: PresetFile) {
    replace(&mut preset.provider, given.provider);
    replace(&mut preset.run, given.run.map(|run| run.0));
    preset.version = match given.version {
        Some(version) => version.0,
        None => vec![preset.run[0].clone(), "--version".into()],
    };
    preset.run.extend(given.extra_args.unwrap_or_default());
    preset.env.extend(given.env.unwrap_or_default());
    preset.files.extend(given.files.unwrap_or_default());
    replace(
        &mut preset.login_url,
        given.login_url.map(|url| Some(url.0)),
    );
    replace(&mut preset.result, given.result);
    replace(&mut preset.error, given.error);
    replace(&mut preset.tokens, given.tokens);
    replace(&mut preset.litter, given.litter.map(|globs| globs.0));
    replace(&mut preset.hold_back, given.hold_back);
    if let Some(ignored) = given.ignore {
        preset.ignore = ignored.into_iter().map(|pattern| pattern.0).collect();
    }
}

fn replace<T>(setting: &mut T, given: Option<T>) {
    if let Some(given) = given {
        *setting = given;
    }
}

fn check(preset: &Preset) -> Result<(), String> {
    for name in preset.files.keys() {
        RelPath::try_from(name.clone())?;
    }
    let mut templates = preset.run.clone();
    templates.extend(preset.env.values().cloned());
    templates.extend(preset.files.values().cloned());
    for name in Argv(templates).variables()? {
        if !VARIABLES.contains(&name.as_str()) {
            let remedy = nearest(&name, VARIABLES);
            return Err(format!("unknown variable `{name}`; {remedy}"));
        }
    }
    Ok(())
}
