//! Whether a session's commands are confined, and what is kept from them.

mod hidden;
mod variables;

use std::ffi::OsString;
use std::path::Path;

pub use variables::secret_variables;

use crate::graph::arm::{Arm, Work};
use crate::job::files::git;
use crate::llm::meter::Keys;
use crate::model::{AgentKind, ArmSource, Confinement, SandboxSettings, Scoring, Settings};
use crate::run::error::Error;
use crate::workspace;
use crate::workspace::process::{Sandbox, Scratch};

const SWITCH: &str = "ROUTEBENCH_SANDBOX";

/// What a session will start, and where.
pub struct Commands<'a> {
    pub settings: &'a Settings,
    pub sandbox: &'a SandboxSettings,
    /// Empty if it only judges.
    pub arms: &'a [Arm],
    /// The run folder, which need not exist yet.
    pub out: Option<&'a Path>,
    /// The user's folders that the experiment names.
    pub folders: Vec<&'a Path>,
}

/// Whether a command of the user's or a model's could start. ShellCheck and `bash -n` are ours.
pub fn runs_users_commands(settings: &Settings, arms: &[Arm]) -> bool {
    let is_program = |arm: &Arm| !matches!(arm.source, ArmSource::Files { .. });
    let mut nodes = arms.iter().flat_map(|arm| arm.graph.all_nodes());
    let mut agents = settings.agents.values().filter(|_| !arms.is_empty());
    let only_reads = |words: &Vec<String>| {
        words[0] == "shellcheck" || words[0] == "bash" && words.iter().any(|word| word == "-n")
    };
    let mut checkers = settings
        .judge
        .checker
        .iter()
        .flat_map(|checker| checker.parse.iter().chain([&checker.run, &checker.version]))
        .filter(|words| !words.is_empty());
    arms.iter().any(is_program)
        || nodes.any(|node| matches!(node.work, Work::Command(_)))
        || agents.any(|agent| agent.shell || agent.kind != AgentKind::Builtin)
        || matches!(settings.scoring(), Some(Scoring::Check { .. }))
        || settings.judge.behaviour.is_some()
        || settings.corpus.setup.is_some()
        || !checkers.all(only_reads)
}

fn is_switched_off() -> Result<bool, Error> {
    let value = std::env::var(SWITCH).unwrap_or_default();
    match value.trim().to_lowercase().as_str() {
        "off" => Ok(true),
        "on" | "" => Ok(false),
        _ => Err(Error::Invalid(format!(
            "{SWITCH} is {value:?}. Set it to `off` or `on`"
        ))),
    }
}

impl Commands<'_> {
    fn hidden_variables(&self) -> Vec<OsString> {
        let keys = Keys::from_settings(self.settings);
        let has_login = self.settings.agents.values().any(|agent| agent.login);
        let mut names = keys.hidden(has_login);
        names.extend(secret_variables().into_iter().map(OsString::from));
        let is_passed = |name: &OsString| {
            self.sandbox
                .pass_env
                .iter()
                .any(|passed| **passed == *name && !keys.guards(passed))
        };
        names.retain(|name| !is_passed(name));
        names.extend(git::REPOSITORY_VARIABLES.map(OsString::from));
        names
    }

    /// The session's scratch folder, and how the user's commands will be confined if there are any.
    pub fn scratch(&self) -> Result<(Scratch, Option<Confinement>), Error> {
        let is_off = is_switched_off()? || self.sandbox.is_off;
        let confinement = runs_users_commands(self.settings, self.arms).then_some(match is_off {
            _ if !self.settings.corpus.wrap.is_empty() => Confinement::Wrap,
            true => Confinement::Off,
            false => Confinement::On,
        });
        let has_children = confinement.is_some() || self.settings.judge.checker.is_some();
        let is_wanted = has_children && !is_off;
        let policy = match is_wanted.then(Sandbox::why_unavailable) {
            Some(None) => Some(hidden::policy(
                self.sandbox,
                self.out,
                confinement.map(|_| &self.folders[..]),
            )?),
            Some(Some(why)) if confinement == Some(Confinement::On) => {
                return Err(Error::CannotStart(format!(
                    "this system cannot confine the experiment's commands: {why}. \
                     To run them with all of your rights, add --no-sandbox or set {SWITCH}=off"
                )));
            }
            _ => None,
        };
        let scratch =
            Scratch::new(self.hidden_variables(), policy).map_err(workspace::Error::Scratch)?;
        Ok((scratch, confinement))
    }
}
