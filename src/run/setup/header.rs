//! A new run's header, with the checks that are tried on the untouched files for it.

use std::collections::HashSet;
use std::path::Path;

use super::prepare::Prepared;
use super::secrets::refuse_stored_keys;
use super::start_warnings::held_back;
use super::tools;
use crate::analysis::earlier_comparisons;
use crate::experiment::Experiment;
use crate::graph::arm::Work;
use crate::model::{AgentKind, Header, Settings, StoredTasks, bytes_to_text};
use crate::run::error::Error;
use crate::score;
use crate::store::FORMAT;

pub fn build(prepared: &Prepared, experiment: &Experiment) -> Result<Header, Error> {
    let settings = &experiment.settings;
    tools::require_workers(settings, &prepared.arms)?;
    refuse_stored_keys(
        &prepared.keys,
        settings,
        &prepared.rows,
        &prepared.workspaces.seed,
    )?;
    let mut header = Header {
        format: FORMAT,
        routebench: env!("CARGO_PKG_VERSION").into(),
        settings: settings.clone(),
        shard: experiment.shard,
        budget: experiment.budget,
        fingerprint: prepared.workspaces.seed.manifest.fingerprint(),
        items: prepared.items.0.clone(),
        rows: None,
        tasks: tried_tasks(prepared)?,
        job: experiment.job.clone(),
        seed_check: prepared.seed_check,
        seed_behaviour: None,
        blind_check: false,
        tools: tools::versions(settings, true, &prepared.scratch, &prepared.cancel)?,
        held_back: held_back(prepared, experiment),
        sandbox: Default::default(),
        priced_at: Some(jiff::Timestamp::now()),
        cwd: None,
        origin: None,
        earlier_comparisons: Vec::new(),
        scoring_rules: score::RULES,
        experiment_hash: experiment
            .shard
            .map(|_| crate::store::experiment_hash(settings, &experiment.base)),
    };
    header.earlier_comparisons = earlier_comparisons(&header, &prepared.rows)?;
    if let Some(check) = &prepared.behaviour {
        tracing::info!("running the behaviour check on the seed");
        let on_seed = check.on_seed(&prepared.panel.change_policy.may_change)?;
        header.blind_check = on_seed.passed
            && check.is_blind(
                &prepared.panel.change_policy.findings.items(),
                prepared.origin.as_deref(),
            )?;
        header.seed_behaviour = Some(on_seed);
    }
    // People publish run folders, so a path of this machine is stored only where it is needed.
    if prepared.confinement.is_some() {
        header.sandbox = experiment.sandbox.clone();
    }
    if runs_commands(prepared, settings) {
        header.cwd = Some(path_text(&std::env::current_dir()?));
    }
    if prepared.workspaces.leads_to_origin() || !settings.corpus.share.is_empty() {
        header.origin = prepared.origin.as_deref().map(path_text);
    }
    Ok(header)
}

fn runs_commands(prepared: &Prepared, settings: &Settings) -> bool {
    let mut nodes = prepared.arms.iter().flat_map(|arm| arm.graph.all_nodes());
    let mut agents = settings.agents.values();
    nodes.any(|node| matches!(node.work, Work::Command(_)))
        || agents.any(|agent| matches!(agent.kind, AgentKind::Command(_)))
}

/// Makes every base, and tries the check on each untouched workspace.
fn tried_tasks(prepared: &Prepared) -> Result<Option<StoredTasks>, Error> {
    let Some((tasks, settings)) = prepared.tasks.as_ref().zip(prepared.row_settings.as_ref())
    else {
        return Ok(None);
    };
    let mut seen = HashSet::new();
    for row in prepared.rows.iter() {
        if seen.insert(tasks.stored.tasks[&row.id].base) {
            tasks.try_wrap(row)?;
        }
    }
    let mut stored = tasks.to_store();
    if let Some(check) = &prepared.task_check {
        tracing::info!("running the check on each untouched workspace");
        let tests = check.prove(&prepared.rows, &settings.field)?;
        for (item, task) in &mut stored.tasks {
            task.tests = tests.get(item).copied();
        }
    }
    Ok(Some(stored))
}

fn path_text(path: &Path) -> String {
    bytes_to_text(path.as_os_str().as_encoded_bytes())
}
