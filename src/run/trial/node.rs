//! One live node run: what it is given, the work between two readings of the clock, and what it
//! changed.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::clock::{Turn, origin_for};
use super::notes;
use super::task_workspaces::TaskWorkspace;
use super::trial_context::TrialContext;
use super::worker::Worker;
use crate::graph::arm::{Node, Work};
use crate::graph::node::{self, Assignment, Done, Site};
use crate::job::files::{Manifest, read_entry};
use crate::llm::meter::{Caller, Service, Ticket};
use crate::llm::tape::Local;
use crate::model::{
    AgentSettings, ArmSource, Change, Detail, Entry, FailureKind, Fields, Hash, ItemId, Micros,
    NodeRun, Outcome, RelPath, RowSettings, Settings, TaskKey, TrialId, Written, text_to_os,
};
use crate::run::error::Error;
use crate::workspace::Workspace;
use crate::workspace::process::Cancel;

/// For agents and commands. A program has none, and the checker has its own.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1800);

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
    Spoiled(Service),
    /// A signal, a budget or a lasting error of the provider stopped it.
    CutOff,
}

/// As much of the workspace as a node's change is measured against.
enum Before {
    Nothing,
    /// A row has no file of its own. What it changes is kept with the trial's leftovers.
    Row,
    Task(Arc<TaskWorkspace>),
    Item(RelPath, Option<Entry>),
    Tree(Manifest),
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

    pub fn carry_out(mut self, trial_context: &TrialContext) -> Result<Attempt, Error> {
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
        let before = self.snapshot_before(trial_context)?;
        let workspace = match &before {
            Before::Task(task_workspace) => &task_workspace.workspace,
            _ => &trial_context.workspace,
        };

        let origin = origin_for(start);
        let cancel = trial_context.cancel.child_token();
        let idle = trial_context
            .idle_workers()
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
            .filter_map(RelPath::of)
            .collect();
        let job = self.assignment(trial_context, workspace, &files, ticket.as_ref(), &cancel);
        tracing::debug!(
            node = &*self.key.node,
            item = job.item.map(ItemId::as_str),
            "starting"
        );
        let (mut done, swept) = self.work(&job, history, worker.as_mut(), trial_context)?;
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
            .idle_workers()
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
            return Ok(Attempt::Spoiled(service));
        }
        run_context.prepared.scratch.check_room()?;
        let changes = self.take_changes(trial_context, before, end - start)?;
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
        job: &Assignment,
        history: Option<Vec<u8>>,
        worker: Option<&mut Worker>,
        trial_context: &TrialContext,
    ) -> Result<(Done, Option<Outcome>), Error> {
        let settings = &trial_context.run_context.header.settings;
        let agent_for = |named| &settings.agents[trial_context.agent(named)];
        let done = match &self.node.work {
            Work::Agent { agent, prompt, .. } => {
                node::call(agent_for(agent), &prompt.text, history, job)?
            }
            Work::Command(argv) => node::run_command(argv, job)?,
            Work::Ask(ask) => node::ask(ask, agent_for(&ask.agent), job),
            Work::Program(script) => match &settings.rows {
                Some(rows) => row_program(script, rows, worker, job)?,
                None => node::run_program(script, job)?,
            },
            Work::Predict(router) => {
                let score = router.rule.score(job.view);
                Ok(Fields::from_iter([(
                    crate::router::Router::FIELD.to_owned(),
                    score.into(),
                )]))
                .into()
            }
            Work::Sweep => return sweep(job),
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
            site: Site {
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
            environment: match self.node.work {
                Work::Ask(_) | Work::Predict(_) => Vec::new(),
                _ => environment(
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

    fn snapshot_before(&self, trial_context: &TrialContext) -> Result<Before, Error> {
        if matches!(
            self.node.work,
            Work::Sweep | Work::Ask(_) | Work::Predict(_)
        ) {
            return Ok(Before::Nothing);
        }
        let item = self.key.item.as_ref();
        if let Some((task_workspaces, item)) = trial_context.task_workspaces.as_ref().zip(item) {
            return Ok(Before::Task(
                task_workspaces.of(item, &trial_context.run_context)?,
            ));
        }
        trial_context.watch().begin(&self.items);
        Ok(match item.map(RelPath::of) {
            Some(Some(file)) if !trial_context.run_context.prepared.has_rows() => {
                let found = read_entry(&file.under(&trial_context.workspace.root));
                Before::Item(file, found.map(|(entry, _)| entry))
            }
            Some(_) => Before::Row,
            None => Before::Tree(trial_context.workspace.manifest()),
        })
    }

    /// The run's own changes. Any others in a shared workspace go to the trial's leftovers.
    fn take_changes(
        &self,
        trial_context: &TrialContext,
        before: Before,
        lasted: Micros,
    ) -> Result<Vec<Change>, Error> {
        let is_shared = !matches!(before, Before::Nothing | Before::Task(_));
        let changes = self.changes(trial_context, before)?;
        if is_shared {
            let mut watch = trial_context.watch();
            watch.finish(&self.items, &changes);
            if watch.can_afford_scan(lasted.into(), trial_context.id.cap) {
                trial_context.keep_leftovers(&mut watch)?;
            }
        }
        Ok(changes)
    }

    /// Stores what the run changed and wrote, so that a resumed trial can do without it.
    fn keep(
        &self,
        trial_context: &TrialContext,
        changes: Vec<Change>,
        done: &mut Done,
        service: &Service,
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

    fn changes(&self, trial_context: &TrialContext, before: Before) -> Result<Vec<Change>, Error> {
        match before {
            Before::Nothing | Before::Row => Ok(Vec::new()),
            Before::Task(task_workspace) => task_workspace.take_changes(&trial_context.run_context),
            Before::Item(path, before) => {
                let (after, content) =
                    read_entry(&path.under(&trial_context.workspace.root)).unzip();
                if after == before {
                    return Ok(Vec::new());
                }
                if let Some(content) = content {
                    trial_context.run_context.folder.store(&content)?;
                }
                Ok(vec![Change {
                    path,
                    before,
                    after,
                }])
            }
            Before::Tree(manifest) => {
                // An item that did not reach this node may be in other hands meanwhile.
                let is_its_own = |change: &Change| {
                    self.items.binary_search(&change.path.id()).is_ok()
                        || !trial_context
                            .run_context
                            .prepared
                            .items
                            .is_item(change.path.as_str())
                };
                Ok(trial_context.changes_since(&manifest, is_its_own)?.0)
            }
        }
    }
}

fn row_program(
    script: &str,
    rows: &RowSettings,
    worker: Option<&mut Worker>,
    job: &Assignment,
) -> Result<Done, Error> {
    let mut done = match worker {
        Some(worker) => worker.answer(job)?.into(),
        None => node::run_row_program(script, job.view, job)?,
    };
    // No contract says beforehand what a program sets, so a hidden column's name is dropped here.
    if let Ok(fields) = &mut done.result {
        fields.retain(|name, _| !rows.is_hidden(name));
    }
    Ok(done)
}

/// A caller that belongs to no node run, so that its requests are billed to no row.
fn caller_of(trial_context: &TrialContext, agent: &str, workspace: &Workspace) -> Caller {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    Caller {
        arm: trial_context.arm().name.clone(),
        local: Local {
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

fn environment(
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

/// The checker, live, over the items that reached the node.
fn sweep(job: &Assignment) -> Result<(Done, Option<Outcome>), Error> {
    let lint = job.site.lint.expect("an arm with a sweep has a checker");
    let (checked, in_time) = job.within_timeout(|cancel| {
        let checker = lint.checker.under(cancel);
        lint.with_seed_config(job.workspace, job.items, |root| {
            checker.check(root, job.items)
        })
    });
    let (counts, cpu) = checked?;
    let result = in_time.and(match counts.first() {
        Some(Err(why)) if counts.iter().all(Result::is_err) => Err(FailureKind::Exit.with(why)),
        _ => Ok(Fields::new()),
    });
    let found = job.items.iter().zip(counts);
    let found = found.filter_map(|(item, count)| Some((item.id(), count.ok()?)));
    Ok((
        Done {
            cpu,
            ..result.into()
        },
        Some(Outcome::Swept(found.collect())),
    ))
}
