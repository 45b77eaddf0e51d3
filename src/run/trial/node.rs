//! One live node run: what it is given, and the work between two readings of the clock.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::clock::{Turn, origin_for};
use super::launch::{DEFAULT_TIMEOUT, caller_of, environment, start_workers};
use super::notes;
use super::snapshot::Snapshot;
use super::trial_context::TrialContext;
use super::worker::Worker;
use crate::graph::arm::{Node, Work};
use crate::graph::node::{self, Assignment, Done, SessionResources};
use crate::llm::meter::{Caller, ProviderStats, Ticket};
use crate::model::{
    Change, Detail, FailureKind, Fields, Hash, ItemId, Micros, NodeRun, Outcome, RelPath,
    RowSettings, TaskKey, TrialId, Written,
};
use crate::run::error::Error;
use crate::workspace::Workspace;
use crate::workspace::process::Cancel;

/// A node run that has its slot, and is ready to be carried out.
pub struct NodeExecution {
    node: Arc<Node>,
    key: TaskKey,
    attempt: u64,
    turn: Turn,
    pub view: Fields,
    pub items: Vec<ItemId>,
    /// The stored conversation that it goes on with.
    pub history: Option<Hash>,
}

/// How a node run ended. Only one that has finished has an outcome, and the others are run again.
pub enum Attempt {
    Finished {
        run: Box<NodeRun>,
        /// A provider answered it.
        was_served: bool,
    },
    /// The provider failed it.
    ProviderFailed(ProviderStats),
    /// A signal, a budget or a lasting error of the provider stopped it.
    CutOff,
}

impl NodeExecution {
    pub fn new(node: &Arc<Node>, key: TaskKey, attempt: u64, turn: Turn) -> Self {
        Self {
            node: node.clone(),
            key,
            attempt,
            turn,
            view: Fields::new(),
            items: Vec::new(),
            history: None,
        }
    }

    /// The record of a run that did nothing and took no time.
    pub fn blank_run(self, trial: TrialId, now: Micros) -> NodeRun {
        NodeRun {
            trial,
            attempt: self.attempt,
            key: self.key,
            kind: self.node.kind().expect("a subgraph is never a task"),
            read_only: self.node.read_only,
            ready: self.turn.ready,
            start: now,
            end: now,
            cpu: Micros(0),
            outcome: Outcome::Done(Written::default()),
            detail: None,
        }
    }

    pub fn execute(mut self, trial_context: &TrialContext) -> Result<Attempt, Error> {
        if let Some(here) = &self.node.here {
            self.view.entry("here").or_insert(here.as_str().into());
        }
        if let Some(params) = &self.node.params {
            self.view.insert("params".into(), params.clone().into());
        }
        let run_context = &trial_context.run_context;
        let start = self.turn.now();
        let history = self
            .history
            .map(|hash| run_context.folder.object(hash))
            .transpose()?;
        let before = Snapshot::take(
            trial_context,
            &self.node.work,
            self.key.item.as_ref(),
            &self.items,
        )?;
        let workspace = match &before {
            Snapshot::Task(task_workspace) => &task_workspace.workspace,
            _ => &trial_context.workspace,
        };

        let origin = origin_for(start);
        let cancel = trial_context.cancel.child_token();
        let idle = trial_context
            .idle_workers
            .lock()
            .pop()
            .filter(Worker::is_running);
        let mut worker = match idle {
            Some(worker) => Some(worker),
            None => start_workers(trial_context, 1)?.pop(),
        };
        let token = worker
            .as_ref()
            .map_or_else(crate::model::random_id, |worker| worker.token.clone());
        let ticket = self.agent(trial_context).map(|agent| {
            run_context.meter.admit_at(
                token,
                self.caller(agent, trial_context, workspace, origin, &cancel),
            )
        });
        let has_rows = run_context.prepared.has_rows();
        let files: Vec<_> = self
            .items
            .iter()
            .filter(|_| !has_rows)
            .filter_map(RelPath::from_id)
            .collect();
        let assignment =
            self.assignment(trial_context, workspace, &files, ticket.as_ref(), &cancel);
        tracing::debug!(
            node = &*self.key.node,
            item = assignment.item.map(ItemId::as_str),
            "starting"
        );
        let (mut done, swept) = self.work(&assignment, history, worker.as_mut(), trial_context)?;
        let end = Micros::since(origin);

        let was_refused = ticket.as_ref().is_some_and(Ticket::was_refused);
        if was_refused || cancel.is_cancelled() && (done.result.is_err() || swept.is_some()) {
            return Ok(Attempt::CutOff);
        }
        if let (Some(ticket), Err(_)) = (&ticket, &done.result) {
            ticket.look_for_silence((end - start).into());
        }
        let service = ticket.map(|ticket| ticket.service()).unwrap_or_default();
        // Only now is its address free for another row.
        trial_context
            .idle_workers
            .lock()
            .extend(worker.filter(Worker::is_running));
        if let Some(limit) = self
            .timeout(trial_context)
            .filter(|_| service.has_timed_out)
        {
            let why = format!(
                "it timed out after {}, by the recorded latencies",
                humantime::format_duration(limit)
            );
            done.result = Err(FailureKind::Timeout.with(why));
        }
        // A row is cheap to do again, and its score must not rest on a request that was lost.
        let is_suspect = has_rows || done.result.is_err() || service.ended_in_outage();
        if service.lost_requests() > 0 && is_suspect {
            return Ok(Attempt::ProviderFailed(service));
        }
        run_context.prepared.scratch.check_room()?;
        let changes = before.into_changes(trial_context, &self.items, end - start)?;
        let detail = self.keep(trial_context, changes, &mut done, &service)?;
        let run = NodeRun {
            end,
            cpu: done.cpu,
            outcome: match done.result {
                Ok(fields) => swept.unwrap_or(Outcome::Done(fields.into())),
                Err(failure) => Outcome::Failed(failure),
            },
            detail: (detail != Detail::default()).then(|| Box::new(detail)),
            ..self.blank_run(trial_context.id, start)
        };
        Ok(Attempt::Finished {
            run: Box::new(run),
            was_served: service.answered > 0,
        })
    }

    /// Each kind of node's own work. Only a sweep has an outcome beside its result.
    fn work(
        &self,
        assignment: &Assignment,
        history: Option<Vec<u8>>,
        worker: Option<&mut Worker>,
        trial_context: &TrialContext,
    ) -> Result<(Done, Option<Outcome>), Error> {
        let settings = &trial_context.run_context.header.settings;
        let agent_for = |named| &settings.agents[trial_context.agent(named)];
        let done = match &self.node.work {
            Work::Agent { agent, prompt, .. } => {
                node::call(agent_for(agent), &prompt.text, history, assignment)?
            }
            Work::Command(argv) => node::run_command(argv, assignment)?,
            Work::Ask(ask) => node::ask(ask, agent_for(&ask.agent), assignment),
            Work::Program(script) => match &settings.rows {
                Some(rows) => row_program(script, rows, worker, assignment)?,
                None => node::run_program(script, assignment)?,
            },
            Work::Predict(router) => {
                let score = router.rule.score(assignment.view);
                Ok(Fields::from_iter([(
                    crate::router::Router::FIELD.to_owned(),
                    score.into(),
                )]))
                .into()
            }
            Work::Sweep => return sweep(assignment),
            Work::Pass | Work::Graph { .. } => unreachable!("these have no work to carry out"),
        };
        Ok((done, None))
    }

    fn agent<'a>(&'a self, trial_context: &'a TrialContext) -> Option<&'a str> {
        self.node
            .work
            .agent()
            .map(|named| trial_context.agent(named))
    }

    fn timeout(&self, trial_context: &TrialContext) -> Option<Duration> {
        let has_default = match self.node.work {
            Work::Program(_) => self.key.item.is_some(),
            Work::Sweep => false,
            _ => true,
        };
        (self.node.timeout)
            .or(trial_context
                .run_context
                .header
                .settings
                .timeout
                .map(Duration::from))
            .or(has_default.then_some(DEFAULT_TIMEOUT))
    }

    fn caller(
        &self,
        agent: &str,
        trial_context: &TrialContext,
        workspace: &Workspace,
        origin: Instant,
        cancel: &Cancel,
    ) -> Caller {
        Caller {
            attempt: self.attempt,
            node: self.key.node.to_string(),
            item: self.key.item.as_ref().map(ItemId::to_string),
            origin,
            timeout: self.timeout(trial_context),
            cancel: cancel.clone(),
            ..caller_of(trial_context, agent, workspace)
        }
    }

    fn assignment<'a>(
        &'a self,
        trial_context: &'a TrialContext,
        workspace: &'a Workspace,
        files: &'a [RelPath],
        ticket: Option<&'a Ticket>,
        cancel: &'a Cancel,
    ) -> Assignment<'a> {
        let run_context = &trial_context.run_context;
        let settings = &run_context.header.settings;
        let agent = self
            .agent(trial_context)
            .map(|agent| &settings.agents[agent]);
        Assignment {
            session: SessionResources {
                lint: run_context.prepared.lint.as_deref(),
                scratch: &run_context.prepared.scratch,
                runtime: &run_context.runtime,
                client: &run_context.client,
            },
            node: &self.node,
            view: &self.view,
            item: self.key.item.as_ref(),
            items: files,
            workspace,
            nonce: &trial_context.nonce,
            environment: match self.node.work.may_edit() {
                false => Vec::new(),
                true => environment(
                    trial_context,
                    &self.key.node,
                    self.key.item.as_ref(),
                    agent,
                    ticket,
                ),
            },
            ticket,
            timeout: self.timeout(trial_context),
            cancel,
        }
    }

    /// Stores what the run changed and wrote, so that a resumed trial can do without it.
    fn keep(
        &self,
        trial_context: &TrialContext,
        changes: Vec<Change>,
        done: &mut Done,
        service: &ProviderStats,
    ) -> Result<Detail, Error> {
        let folder = &trial_context.run_context.folder;
        let is_batch = self.key.item.is_none() && !matches!(self.node.work, Work::Sweep);
        let items = if is_batch {
            self.items.clone()
        } else {
            Vec::new()
        };
        notes::redact(done, &trial_context.run_context.prepared.keys);
        let conversation = done.conversation.take();
        Ok(Detail {
            notes: notes::write(trial_context, &self.key, done, &changes)?,
            conversation: conversation.map(|bytes| folder.store(&bytes)).transpose()?,
            claimed_tokens: done.claimed_tokens,
            lost_requests: Some(service.lost_requests()).filter(|lost| *lost > 0),
            items,
            changes,
        })
    }
}

fn row_program(
    script: &str,
    rows: &RowSettings,
    worker: Option<&mut Worker>,
    assignment: &Assignment,
) -> Result<Done, Error> {
    let mut done = match worker {
        Some(worker) => worker.answer(assignment)?.into(),
        None => node::run_row_program(script, assignment.view, assignment)?,
    };
    // No contract says beforehand what a program sets, so a hidden column's name is dropped here.
    if let Ok(fields) = &mut done.result {
        fields.retain(|name, _| !rows.is_hidden(name));
    }
    Ok(done)
}

/// The checker, live, over the items that reached the node.
fn sweep(assignment: &Assignment) -> Result<(Done, Option<Outcome>), Error> {
    let lint = assignment
        .session
        .lint
        .expect("an arm with a sweep has a checker");
    let (checked, in_time) = assignment.within_timeout(|cancel| {
        let checker = lint.checker.under(cancel);
        lint.with_seed_config(assignment.workspace, assignment.items, |root| {
            checker.check(root, assignment.items)
        })
    });
    let (counts, cpu) = checked?;
    let result = in_time.and(match counts.first() {
        Some(Err(why)) if counts.iter().all(Result::is_err) => Err(FailureKind::Exit.with(why)),
        _ => Ok(Fields::new()),
    });
    let found = assignment.items.iter().zip(counts);
    let found = found.filter_map(|(item, count)| Some((item.id(), count.ok()?)));
    Ok((
        Done {
            cpu,
            ..result.into()
        },
        Some(Outcome::Swept(found.collect())),
    ))
}
