//! Finding what a user should know before anything is spent.

use std::collections::BTreeMap;

use super::prepare::Prepared;
use crate::analysis::{SmallHoldout, StartWarning};
use crate::experiment::Experiment;
use crate::graph::node as agent;
use crate::job::files::{idle_patterns, is_shell_script};
use crate::llm::meter::Keys;
use crate::model::{RelPath, Settings};
use crate::report;

/// In words, after those of the experiment's file.
pub fn start_warnings(prepared: &Prepared, experiment: &Experiment) -> Vec<String> {
    let found = find(prepared, experiment);
    let mut all = experiment.warnings.clone();
    all.extend(found.iter().map(report::start_warning));
    all
}

fn find(prepared: &Prepared, experiment: &Experiment) -> Vec<StartWarning> {
    let settings = &experiment.settings;
    let workspaces = &prepared.workspaces;
    let mut all = Vec::new();
    for pattern in idle_patterns(&workspaces.seed.manifest, &settings.corpus) {
        all.push(StartWarning::IdlePattern(pattern.to_string()));
    }
    if gives_shellcheck_no_script(prepared, settings) {
        all.push(StartWarning::NoShellScript);
    }
    all.extend(prepared.git_failure.clone().map(StartWarning::GitFailed));
    if let Some(tasks) = &prepared.tasks
        && let Some(may_change) = settings.task().and_then(|task| task.may_change.as_deref())
    {
        for pattern in tasks.idle_patterns(may_change).unwrap_or_default() {
            all.push(StartWarning::IdleMayChange(pattern.to_string()));
        }
    }
    all.extend(SmallHoldout::new(settings, &prepared.rows).map(StartWarning::SmallHoldout));
    for (cli, variables) in held_back(prepared, experiment) {
        all.push(StartWarning::HeldBack { cli, variables });
    }
    all
}

fn gives_shellcheck_no_script(prepared: &Prepared, settings: &Settings) -> bool {
    let checker = settings.judge.checker.as_ref();
    let root = &prepared.workspaces.seed.root;
    let items = prepared.items.0.iter();
    let mut files = items.filter_map(|(item, _)| RelPath::from_id(item));
    checker.is_some_and(|checker| checker.run[0] == "shellcheck")
        && !files.any(|file| is_shell_script(&file, root))
}

/// The environment variables that are withheld, keyed by the CLI or command that does not get them.
/// API keys are left out, since the meter replaces them.
pub fn held_back(prepared: &Prepared, experiment: &Experiment) -> BTreeMap<String, Vec<String>> {
    let settings = &experiment.settings;
    let mut all = BTreeMap::new();
    let mut secrets = super::sandbox::secret_variables();
    let of_agents = settings
        .agents
        .values()
        .chain(&settings.judge.agent)
        .flat_map(|agent| &agent.pass_env);
    let passed: Vec<_> = of_agents.chain(&experiment.sandbox.pass_env).collect();
    secrets.retain(|name| {
        !Keys::is_replaced(name) && !prepared.keys.guards(name) && !passed.contains(&name)
    });
    if prepared.confinement.is_some() && !secrets.is_empty() {
        all.insert("A command".into(), secrets);
    }
    for (preset, agent) in settings.presets() {
        let mut names = agent::held_back(preset, agent);
        names.retain(|name| !Keys::is_replaced(name));
        if !names.is_empty() {
            all.insert(preset.name.clone(), names);
        }
    }
    all
}
