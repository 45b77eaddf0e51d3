//! One agent's settings, from its table.

use std::collections::BTreeMap;

use super::error::Error;
use super::file::AgentFile;
use super::providers::{Addresses, Providers, provider_of};
use crate::config::nearest;
use crate::model::{AgentKind, AgentSettings, Model, Preset, Sampling};

const MAX_TURNS: u32 = 30;

pub fn settings(
    name: &str,
    table: &AgentFile,
    presets: &BTreeMap<String, Preset>,
    providers: &Providers,
) -> Result<AgentSettings, Error> {
    let refuse = |why: String| Error::Invalid(format!("the agent `{name}` {why}"));
    let kind = kind(table, presets).map_err(refuse)?;
    let model = match &table.model {
        Some(named) => named.0.clone(),
        None if kind == AgentKind::Builtin => Model::Offline,
        None => Model::Own,
    };
    let hosting = providers.hosting(&model, table.api)?;
    let model = hosting.model.clone();
    check_model(table, &kind, &model).map_err(refuse)?;
    if table.login == Some(true) && hosting.vendor.is_some() {
        return Err(refuse(
            "would send its login to another provider. Use a key".into(),
        ));
    }
    let login = table.login == Some(true) && model != Model::Offline;
    let mut named_url = table.base_url.clone().map(|url| url.0);
    if login {
        named_url = named_url.or(login_url(&kind).map_err(refuse)?);
    }
    let Addresses {
        base_urls,
        key_envs,
    } = providers.addresses(table, &hosting, named_url.as_deref())?;
    let max_output_tokens = table.max_output_tokens.map(u32::from);
    Ok(AgentSettings {
        kind,
        model,
        base_urls,
        key_envs,
        vendor: hosting.vendor,
        login,
        max_turns: table.max_turns.map_or(MAX_TURNS, u32::from),
        max_output_tokens,
        rehearses: None,
        sampling: Sampling {
            temperature: table.temperature,
            effort: table.effort.clone(),
            max_output_tokens,
            extra_body: table.extra_body.clone().unwrap_or_default(),
        },
        api: hosting.api,
        shell: table.shell == Some(true),
        pass_env: table.pass_env.clone().unwrap_or_default(),
    })
}

/// An error here and below is the end of a sentence about the agent.
fn kind(table: &AgentFile, presets: &BTreeMap<String, Preset>) -> Result<AgentKind, String> {
    match (table.kind.as_deref(), &table.command) {
        (None | Some("command"), Some(command)) if !command.trim().is_empty() => {
            Ok(AgentKind::Command(command.clone()))
        }
        (None | Some("command"), Some(_)) | (Some("command"), None) => {
            Err("needs a command to run".into())
        }
        (Some(_), Some(_)) => Err("has both a kind and a command. Keep one".into()),
        (None | Some("builtin"), None) => Ok(AgentKind::Builtin),
        (Some(kind), None) => match presets.get(kind) {
            Some(preset) => Ok(AgentKind::Cli(Box::new(preset.clone()))),
            None => {
                let clis = presets.keys().map(String::as_str);
                let remedy = nearest(kind, ["builtin", "command"].into_iter().chain(clis));
                Err(format!("is of the unknown kind `{kind}`; {remedy}"))
            }
        },
    }
}

fn check_model(table: &AgentFile, kind: &AgentKind, model: &Model) -> Result<(), String> {
    if let Model::Named(provider, _) = model
        && table.api.is_some_and(|api| provider_of(api) != *provider)
    {
        let provider = provider.name();
        return Err(format!("has an `api` that {provider} does not speak"));
    }
    if *model == Model::Offline && table.base_url.is_some() {
        let why = "has a base URL, but its model is `offline`. \
                   Name the server's model, as in --model openai/NAME for the default agent, or in the agent's table";
        return Err(why.into());
    }
    if let Some(temperature) = table.temperature
        && !(0.0..=2.0).contains(&temperature)
    {
        return Err("has a temperature that is not from 0 to 2".into());
    }
    if let AgentKind::Cli(preset) = kind
        && let Model::Named(provider, name) = model
        && *provider != preset.provider
    {
        let spoken = preset.provider.name();
        return Err(format!(
            "speaks the {spoken} API. Write the model as {spoken}/{name}, \
             with a base URL if another server has it"
        ));
    }
    Ok(())
}

/// Where an agent's requests go under its login. A user's command brings its own login anywhere.
fn login_url(kind: &AgentKind) -> Result<Option<String>, String> {
    match kind {
        AgentKind::Command(_) => Ok(None),
        AgentKind::Cli(preset) if preset.login_url.is_some() => Ok(preset.login_url.clone()),
        AgentKind::Cli(_) | AgentKind::Builtin => {
            Err("has no login that the meter can pass on. Use an API key".into())
        }
    }
}
