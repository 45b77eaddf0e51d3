//! What a trial's children start with: their variables and their address at the meter.

use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use super::trial_context::TrialContext;
use super::worker::Worker;
use crate::llm::meter::{Caller, Ticket};
use crate::llm::tape::Placeholders;
use crate::model::{AgentSettings, ArmSource, ItemId, Settings, text_to_os};
use crate::run::error::Error;
use crate::workspace::Workspace;

/// For agents and commands. A program has none, and the checker has its own.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1800);

/// A caller that belongs to no node run, so that its requests are billed to no row.
pub fn caller_of(trial_context: &TrialContext, agent: &str, workspace: &Workspace) -> Caller {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    Caller {
        arm: trial_context.arm().name.clone(),
        local: Placeholders {
            workspace: text(&workspace.root),
            nonce: trial_context.nonce.clone(),
            scratch: text(trial_context.run_context.prepared.scratch.root()),
        },
        trial: trial_context.id,
        attempt: 0,
        node: Settings::PROGRAM_AGENT.into(),
        item: None,
        origin: Instant::now(),
        timeout: None,
        upstreams: trial_context.run_context.upstreams[agent].clone(),
        cancel: trial_context.cancel.child_token(),
    }
}

pub fn environment(
    trial_context: &TrialContext,
    node: &str,
    item: Option<&ItemId>,
    agent: Option<&AgentSettings>,
    ticket: Option<&Ticket>,
) -> Vec<(OsString, OsString)> {
    let cap = trial_context.id.cap.to_string();
    let ours = [
        ("ROUTEBENCH_ARM", Some(trial_context.arm().name.as_str())),
        ("ROUTEBENCH_CAP", Some(&cap)),
        ("ROUTEBENCH_NODE", Some(node)),
        ("ROUTEBENCH_ITEM", item.map(ItemId::as_str)),
        (
            "ROUTEBENCH_CWD",
            trial_context.run_context.header.cwd.as_deref(),
        ),
        (
            "ROUTEBENCH_MODEL",
            agent.and_then(|agent| agent.model.sent_name()),
        ),
        ("ROUTEBENCH_NONCE", Some(&trial_context.nonce)),
    ];
    let mut variables = Vec::new();
    for name in agent.iter().flat_map(|agent| &agent.pass_env) {
        variables.extend(std::env::var_os(name).map(|value| (name.into(), value)));
    }
    for (name, value) in ours {
        variables.extend(value.map(|value| (name.into(), text_to_os(value))));
    }
    for (name, value) in ticket.into_iter().flat_map(Ticket::environment) {
        variables.push((name.into(), value.into()));
    }
    variables
}

/// Starts so many side by side, and waits until each reads its input. Other arms get none.
pub fn start_workers(trial_context: &TrialContext, count: usize) -> Result<Vec<Worker>, Error> {
    let ArmSource::Worker(script) = &trial_context.arm().source else {
        return Ok(Vec::new());
    };
    let (run_context, workspace) = (&trial_context.run_context, &trial_context.workspace);
    let settings = &run_context.header.settings;
    let agent = trial_context.agent(Settings::PROGRAM_AGENT);
    let start = |_| {
        let token = crate::model::random_id();
        let ticket = run_context
            .meter
            .admit_at(token.clone(), caller_of(trial_context, agent, workspace));
        let variables = environment(
            trial_context,
            Settings::PROGRAM_AGENT,
            None,
            settings.agents.get(agent),
            Some(&ticket),
        );
        Ok((
            Worker::start(script, token, variables, workspace, run_context)?,
            ticket,
        ))
    };
    let started: Vec<_> = (0..count).map(start).collect::<Result<_, Error>>()?;
    let deadline = Instant::now() + settings.timeout.map_or(DEFAULT_TIMEOUT, Duration::from);
    started
        .iter()
        .for_each(|(worker, _)| worker.wait_until_ready(deadline));
    Ok(started.into_iter().map(|(worker, _)| worker).collect())
}
