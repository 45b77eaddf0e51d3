//! The programs that a run needs: whether they are there, and which versions they are.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use crate::config::render;
use crate::graph::arm::{Arm, Work};
use crate::model::{Fields, Scoring, Settings, bytes_to_text};
use crate::run::error::Error;
use crate::workspace::process::{Cancel, Process, Scratch};

const VERSION_TIMEOUT: Duration = Duration::from_secs(60);

/// A name with a slash lies in the workspace, and a template is known only when its node runs.
fn require(argv: &[String], role: &str) -> Result<(), Error> {
    let program = &argv[0];
    if program.contains(['/', '{']) || which::which(program).is_ok() {
        return Ok(());
    }
    let remedy = match program.as_str() {
        "shellcheck" => {
            "Install ShellCheck, as with `apt-get install shellcheck` or `brew install shellcheck`"
        }
        _ => "Install it, or add its folder to PATH",
    };
    Err(Error::CannotStart(format!(
        "{role} `{program}` is not on PATH. {remedy}"
    )))
}

/// An interpreter whose script is missing fails only after a trial has been paid for.
fn require_scripts(run: &[String], here: Option<&str>) -> Result<(), Error> {
    let view = Fields::from_iter(here.map(|here| ("here".to_owned(), here.into())));
    let beside = run.iter().take(2).filter(|word| word.starts_with("{{"));
    let mut scripts = beside.filter_map(|word| render(word, &view).ok());
    match scripts.find(|script| !Path::new(script).exists()) {
        Some(script) => Err(Error::CannotStart(format!(
            "the check's script {script} does not exist. Correct `[judge] check`"
        ))),
        None => Ok(()),
    }
}

pub fn require_checker(settings: &Settings) -> Result<(), Error> {
    if let Some(Scoring::Check { run, here }) = settings.scoring() {
        require(run, "the check")?;
        require_scripts(run, here.as_deref())?;
    }
    let Some(checker) = &settings.judge.checker else {
        return Ok(());
    };
    require(&checker.run, "the checker")?;
    checker
        .parse
        .iter()
        .try_for_each(|parse| require(parse, "the parse check"))
}

pub fn require_workers(settings: &Settings, arms: &[Arm]) -> Result<(), Error> {
    for (preset, _) in settings.presets() {
        require(&preset.run, "the agent")?;
    }
    for node in arms.iter().flat_map(|arm| arm.graph.all_nodes()) {
        if let Work::Command(argv) = &node.work {
            require(
                argv,
                &format!("the node `{}` cannot run: its command", node.name),
            )?;
        }
    }
    Ok(())
}

/// The first line with a digit in what the tool says of its version.
fn version(argv: &[String], scratch: &Scratch, cancel: &Cancel) -> Result<String, Error> {
    let mut process = Process::new(argv, &scratch.new_dir()?, cancel);
    process.command.env_remove("SHELLCHECK_OPTS");
    process.timeout = Some(VERSION_TIMEOUT);
    let text = match process.run(scratch) {
        _ if cancel.is_cancelled() => return Err(Error::Interrupted),
        Ok(output) if output.code() == Some(0) => {
            bytes_to_text(&[output.stdout, output.stderr].concat())
        }
        _ => String::new(),
    };
    let line = text
        .lines()
        .find(|line| line.contains(|c: char| c.is_ascii_digit()));
    let line = line.unwrap_or("unknown").trim();
    Ok(line.trim_start_matches("version: ").to_owned())
}

/// By tool: the checker, and the agents' CLIs if they are wanted.
pub fn versions(
    settings: &Settings,
    with_agents: bool,
    scratch: &Scratch,
    cancel: &Cancel,
) -> Result<BTreeMap<String, String>, Error> {
    let checkers = settings.judge.checker.iter();
    let checkers = checkers.map(|checker| (&checker.run[0], &checker.version));
    let agents = settings.presets().filter(|_| with_agents);
    let agents = agents.map(|(preset, _)| (&preset.name, &preset.version));
    checkers
        .chain(agents)
        .map(|(name, argv)| Ok((name.clone(), version(argv, scratch, cancel)?)))
        .collect()
}

/// Refuses a tool whose version is not the one that the run began with.
pub fn require_same(
    then: &BTreeMap<String, String>,
    now: &BTreeMap<String, String>,
) -> Result<(), Error> {
    for (tool, now) in now {
        if let Some(then) = then.get(tool).filter(|then| *then != now) {
            return Err(Error::CannotStart(format!(
                "the run used {tool} version {then}, but the one on PATH is {now}. \
                 Put that version first on PATH"
            )));
        }
    }
    Ok(())
}
