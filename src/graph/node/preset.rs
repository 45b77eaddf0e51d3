//! Running a coding CLI as its preset describes, and reading its answer and its own count.

use std::fs;
use std::io;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::assignment::{Assignment, Done};
use super::command::{Private, child, ended_well, finish};
use super::result;
use crate::config::{render, render_arguments};
use crate::llm::protocol::is_strict;
use crate::model::{AgentSettings, Failure, FailureKind, Fields, Preset, Provider, bytes_to_text};
use crate::workspace::process::{Output, Process};

/// A CLI may print every event of a long call, with its count at the end.
const OUTPUT_LIMIT: usize = 8 << 20;
pub const LOGIN_VARIABLES: [&str; 3] =
    ["CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR", "CODEX_HOME"];

/// The variables of the user's environment that a CLI does not get, since they are its settings.
pub fn held_back(preset: &Preset, agent: &AgentSettings) -> Vec<String> {
    let belongs_to_it = |name: &String| {
        preset
            .hold_back
            .iter()
            .any(|pattern| match pattern.strip_suffix('*') {
                Some(start) => name.starts_with(start),
                None => name == pattern,
            })
    };
    // With a login, the CLI needs its token and the folder that holds it.
    let is_login = |name: &str| agent.login && LOGIN_VARIABLES.contains(&name);
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let mut held: Vec<_> = names
        .filter(belongs_to_it)
        .filter(|name| !agent.pass_env.contains(name) && !is_login(name))
        .collect();
    held.sort();
    held
}

/// Where a CLI keeps its login, which it must be able to renew.
fn login_paths(preset: &Preset) -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let folder =
        |variable, usual| std::env::var_os(variable).map_or(home.join(usual), PathBuf::from);
    let paths = match preset.provider {
        Provider::Anthropic => vec![
            folder("CLAUDE_CONFIG_DIR", ".claude"),
            home.join(".claude.json"),
            home.join("Library/Keychains"),
        ],
        Provider::Openai => vec![folder("CODEX_HOME", ".codex")],
        _ => vec![folder("GEMINI_CLI_HOME", ".gemini")],
    };
    paths
        .iter()
        .filter_map(|path| path.canonicalize().ok())
        .collect()
}

pub fn call(
    preset: &Preset,
    agent: &AgentSettings,
    prompt: &str,
    assignment: &Assignment,
) -> io::Result<Done> {
    let private = Private::new(assignment)?;
    let view = view(preset, agent, &private, assignment);
    let Launch {
        argv,
        mut child,
        files,
    } = match launch(preset, agent, &view, prompt, assignment) {
        Ok(launch) => launch,
        Err(why) => {
            return Ok(
                Err(FailureKind::Template.with(format!("[presets.{}]: {why}", preset.name))).into(),
            );
        }
    };
    for (name, text) in files {
        let path = private.0.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&private.0))
            .and_then(|()| fs::write(path, text))?;
    }
    private.put_on_path(&mut child);
    let mut done = finish(child, assignment, |output| read(preset, output, assignment))?;
    done.notes
        .push(("command.json", format!("{:#}\n", json!(argv)).into_bytes()));
    Ok(done)
}

struct Launch<'a> {
    argv: Vec<String>,
    child: Process,
    files: Vec<(&'a String, String)>,
}

fn launch<'a>(
    preset: &'a Preset,
    agent: &AgentSettings,
    view: &Fields,
    prompt: &str,
    assignment: &Assignment,
) -> Result<Launch<'a>, String> {
    let argv = render_arguments(&preset.run, view, assignment.item_kind())?;
    let mut child = child(&argv, prompt.into(), assignment);
    child.output_limit = OUTPUT_LIMIT;
    child.is_read_only = assignment.node.read_only;
    if agent.login {
        child.allowed = login_paths(preset);
    }
    for name in held_back(preset, agent) {
        if assignment.environment.iter().all(|(set, _)| *set != *name) {
            child.command.env_remove(name);
        }
    }
    let is_passed =
        |name: &String| agent.pass_env.contains(name) && std::env::var_os(name).is_some();
    for (name, template) in preset.env.iter().filter(|(name, _)| !is_passed(name)) {
        match render(template, view)? {
            value if value.is_empty() => child.command.env_remove(name),
            value => child.command.env(name, value),
        };
    }
    let files = preset
        .files
        .iter()
        .map(|(name, template)| Ok((name, render(template, view)?)));
    Ok(Launch {
        argv,
        child,
        files: files.collect::<Result<_, String>>()?,
    })
}

fn view(
    preset: &Preset,
    agent: &AgentSettings,
    private: &Private,
    assignment: &Assignment,
) -> Fields {
    let schema = assignment
        .node
        .contract
        .as_ref()
        .map(|contract| &contract.schema);
    let text = |schema: Option<&Value>| schema.map(Value::to_string).unwrap_or_default();
    // A permission rule has its own syntax, in which a file's name must not be able to add a rule.
    let glob = |item: &str| {
        item.replace(
            |c: char| !c.is_ascii_alphanumeric() && !"/._-".contains(c),
            "*",
        )
    };
    let view = json!({
        "base_url": assignment.url(preset.provider),
        "checker": assignment.session.lint.is_some(),
    "item": assignment.item.map_or("", |item| item.as_str()),
        "item_glob": assignment.item.map_or("**".into(), |item| glob(item.as_str())),
        "login": agent.login,
        "model": agent.model.sent_name().unwrap_or_default(),
        "private": bytes_to_text(private.0.as_os_str().as_encoded_bytes()),
        "read_only": assignment.node.read_only,
        "sandboxed": assignment.session.scratch.is_confining() && !assignment.workspace.is_wrapped(),
        "schema": text(schema),
    "shell": agent.shell,
        "strict_schema": text(schema.filter(|schema| is_strict(schema))),
    });
    view.as_object().cloned().unwrap_or_default()
}

/// The values at a JSON pointer in which `*` stands for every key.
fn at<'a>(value: &'a Value, pointer: &str) -> Vec<&'a Value> {
    let Some((above, below)) = pointer.split_once("/*") else {
        return value.pointer(pointer).into_iter().collect();
    };
    let children = value
        .pointer(above)
        .and_then(Value::as_object)
        .into_iter()
        .flat_map(|all| all.values());
    children.flat_map(|child| at(child, below)).collect()
}

/// The last value that is set at the first of these pointers that has one.
fn last_set<'a>(events: &'a [Value], pointers: &[String]) -> Option<&'a Value> {
    pointers.iter().find_map(|pointer| {
        let values = events.iter().flat_map(|event| at(event, pointer));
        values
            .rev()
            .find(|value| !value.is_null() && **value != false)
    })
}

fn read(preset: &Preset, output: &Output, assignment: &Assignment) -> Done {
    let mut events = result::objects(&String::from_utf8_lossy(&output.stdout));
    // Gemini CLI reports a failure on stderr.
    if output.code() != Some(0) {
        events.extend(result::objects(&String::from_utf8_lossy(&output.stderr)));
    }
    let counts = preset
        .tokens
        .iter()
        .flat_map(|pointer| events.iter().flat_map(move |event| at(event, pointer)));
    Done {
        claimed_tokens: counts.filter_map(Value::as_u64).reduce(u64::saturating_add),
        ..result_in(&events, preset, output, assignment).into()
    }
}

fn result_in(
    events: &[Value],
    preset: &Preset,
    output: &Output,
    assignment: &Assignment,
) -> Result<Fields, Failure> {
    let answer = last_set(events, &preset.result);
    let contract = assignment.node.contract.as_ref();
    // A CLI can exit 0 after a failure, so its own flag comes first.
    if let Some(error) = last_set(events, &preset.error) {
        let words = error.as_str().or(answer.and_then(Value::as_str));
        let words = words.unwrap_or("it reported an error");
        return Err(FailureKind::Provider.with(&words[..words.floor_char_boundary(400)]));
    }
    ended_well(output)?;
    if preset.result.is_empty() {
        return result::from_output(contract, output);
    }
    result::check_whole(output)?;
    result::from_value(contract, answer.unwrap_or(&json!("")))
}
