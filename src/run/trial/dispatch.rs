//! The one loop that owns a live trial's scheduler: it starts what may start, and journals what has
//! finished before any successor does.

use std::collections::{BTreeSet, HashMap};

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant, SystemTime};

use super::clock::{Clock, wall_of_tasks};
use super::node::{Attempt, NodeExecution};
use super::trial_context::TrialContext;
use crate::graph::arm::Work;
use crate::graph::schedule::{Ending, NodeTask, Scheduler};
use crate::llm::meter::ProviderStats;
use crate::model::{Event, Hash, ItemId, Micros, NodeRun, Outcome, Route, TaskKey};
use crate::model::{FinalState, ItemEnd};
use crate::run::control::WalkProgress;
use crate::run::error::Error;
use crate::run::outage::Outage;
use crate::run::run_context::RunContext;
use crate::workspace::process::LOG_PAUSE;

const PROGRESS_PAUSE: Duration = Duration::from_millis(200);

/// What came of one pass over a trial's graph.
#[derive(Default)]
pub struct Walked {
    /// By item. Empty unless the walk came to its end.
    pub endings: Vec<Ending>,
    /// Why the run has to stop, if it has.
    pub stopped: Option<Error>,
    pub outage: Outage,
    pub wall: Micros,
    /// How each row has ended so far, in this pass or an earlier one.
    pub final_states: BTreeMap<ItemId, FinalState>,
    /// The node runs that the judge needs, in order: earlier passes', and any that changed a file.
    /// Tasks keep all of theirs, since their wall clock comes from these.
    pub nodes: Vec<NodeRun>,
}

struct Report {
    attempt: u64,
    result: Result<Attempt, Error>,
    sent: Instant,
}

struct Dispatcher<'a> {
    trial_context: &'a Arc<TrialContext>,
    scheduler: Scheduler<'a>,
    clock: Clock,
    /// By attempt, each with when it began.
    running: HashMap<u64, (NodeTask<'a>, SystemTime)>,
    /// The outcomes of earlier passes, which answer their tasks at once.
    recorded: HashMap<TaskKey, Outcome>,
    conversations: HashMap<TaskKey, Hash>,
    /// The message of each item's last failure.
    failures: HashMap<ItemId, String>,
    failed_before: &'a BTreeSet<ItemId>,
    reports: mpsc::Sender<Report>,
    walked: Walked,
}

/// `earlier` and `final_states` are what other passes finished. `failed_before` are the items whose work
/// the provider failed there.
pub fn walk(
    trial_context: &Arc<TrialContext>,
    earlier: Vec<NodeRun>,
    final_states: BTreeMap<ItemId, FinalState>,
    failed_before: &BTreeSet<ItemId>,
    progress: &dyn Fn(WalkProgress),
) -> Result<Walked, Error> {
    let run_context = &trial_context.run_context;
    let (reports, inbox) = mpsc::channel();
    let mut dispatcher = Dispatcher {
        trial_context,
        scheduler: run_context
            .prepared
            .scheduler(&trial_context.items, trial_context.id)?,
        clock: Clock::start(trial_context.arm().schedule, trial_context.id.cap),
        running: HashMap::new(),
        recorded: HashMap::new(),
        conversations: HashMap::new(),
        failures: HashMap::new(),
        failed_before,
        reports,
        walked: Walked {
            final_states,
            ..Walked::default()
        },
    };
    for run in earlier {
        dispatcher
            .recorded
            .insert(run.key.clone(), run.outcome.clone());
        dispatcher.remember(&run);
        dispatcher.walked.nodes.push(run);
    }
    dispatcher.step(None);
    let mut shown = Instant::now();
    let mut logged = Instant::now();
    while !dispatcher.running.is_empty() {
        if let Ok(report) = inbox.recv_timeout(PROGRESS_PAUSE) {
            dispatcher.step(Some(report));
        }
        if shown.elapsed() >= PROGRESS_PAUSE {
            progress(dispatcher.progress());
            shown = Instant::now();
        }
        if logged.elapsed() >= LOG_PAUSE {
            dispatcher.log_running();
            logged = Instant::now();
        }
    }
    dispatcher.conclude()
}

impl<'a> Dispatcher<'a> {
    /// Takes in a report, and starts all that can start.
    fn step(&mut self, report: Option<Report>) {
        let received = report.map_or(Ok(()), |report| self.receive(report));
        let filled = received.and_then(|()| self.fill());
        let flushed = self
            .trial_context
            .run_context
            .journal
            .flush()
            .map_err(Error::from);
        if let Err(error) = filled.and(flushed) {
            // Under a spent budget the running nodes may finish. After a failure of the harness,
            // their work could not be kept.
            if !matches!(error, Error::Halted(_)) {
                self.trial_context.cancel.cancel();
            }
            self.walked.stopped.get_or_insert(error);
        }
    }

    fn fill(&mut self) -> Result<(), Error> {
        if self.walked.stopped.is_some() || self.walked.outage.cut_short {
            return Ok(());
        }
        while let Some(task) = self.scheduler.next()? {
            let turn = self.clock.take_slot(&task.key, task.ready_after);
            if let Some(outcome) = self.recorded.remove(&task.key) {
                self.finish(task, &outcome, Micros(0))?;
                continue;
            }
            let run_context = &self.trial_context.run_context;
            run_context.check_may_continue()?;
            let attempt = run_context.attempts.fetch_add(1, Ordering::Relaxed);
            let mut execution = NodeExecution::new(task.node, task.key.clone(), attempt, turn);
            if matches!(task.node.work, Work::Pass) {
                let run =
                    execution.blank_run(self.trial_context.id, self.clock.time_of_pass_node(turn));
                self.complete(task, run)?;
                continue;
            }
            execution.view = self.scheduler.view(&task);
            execution.items = self.scheduler.items_of(&task);
            execution.history = self.conversations.get(&task.key.thread()).copied();
            run_context.journal.flush()?;
            self.running.insert(attempt, (task, SystemTime::now()));
            self.spawn(attempt, execution);
        }
        self.journal_decisions()
    }

    fn spawn(&self, attempt: u64, execution: NodeExecution) {
        let trial_context = self.trial_context.clone();
        let reports = self.reports.clone();
        self.trial_context
            .run_context
            .runtime
            .spawn_blocking(move || {
                let result = catch_unwind(AssertUnwindSafe(|| execution.execute(&trial_context)));
                // First, so that the scratch folders are removed by the thread that waits for them.
                drop(trial_context);
                let _ = reports.send(Report {
                    attempt,
                    result: result.unwrap_or(Err(Error::Panic)),
                    sent: Instant::now(),
                });
            });
    }

    fn receive(&mut self, report: Report) -> Result<(), Error> {
        let running = self.running.remove(&report.attempt);
        let (task, began) = running.expect("each report answers a running task");
        self.clock.hear(report.sent);
        if !matches!(report.result, Ok(Attempt::Finished { .. })) {
            self.trial_context
                .scanner
                .lock()
                .cut_off(began..SystemTime::now());
        }
        match report.result? {
            Attempt::Finished { run, was_served } => {
                if was_served {
                    self.walked.outage.note_served();
                }
                self.complete(task, *run)
            }
            Attempt::ProviderFailed(service) => self.set_aside(task, service),
            Attempt::CutOff => self
                .trial_context
                .run_context
                .check_may_continue()
                .and(Err(Error::Interrupted)),
        }
    }

    fn set_aside(&mut self, task: NodeTask<'a>, service: ProviderStats) -> Result<(), Error> {
        let outage = &mut self.walked.outage;
        outage.note_failed(self.scheduler.items_of(&task), self.failed_before);
        outage.fault = service.last_fault;
        outage.asked_wait = outage.asked_wait.max(service.asked_wait);
        outage.was_billed |= service.answered > 0;
        // A corpus-scope node runs once, so it must not start without this item.
        if self.scheduler.is_awaited(&task) {
            outage.cut_short = true;
            return Ok(());
        }
        self.clock.finish(&task.key, self.clock.wall());
        let index = self.scheduler.index_of(&task);
        self.scheduler.give_up(task)?;
        self.close_task_workspace(index);
        Ok(())
    }

    /// Lets the workspace of the item at `index` go, if that has ended.
    fn close_task_workspace(&self, index: Option<usize>) {
        if let Some((task_workspaces, index)) =
            self.trial_context.task_workspaces.as_ref().zip(index)
            && self.scheduler.outcome_of(index).is_some()
        {
            task_workspaces.close(&self.trial_context.items[index]);
        }
    }

    fn complete(&mut self, task: NodeTask<'a>, run: NodeRun) -> Result<(), Error> {
        // Keep a clone made on this thread, and drop the original. The original lies in the node
        // thread's malloc arena, whose memory this thread could not reuse when it reads the
        // journal.
        let copy = run.clone();
        self.trial_context
            .run_context
            .journal
            .buffer(&Event::Node(run))?;
        self.remember(&copy);
        self.finish(task, &copy.outcome, copy.end)?;
        if !copy.changes().is_empty() || self.trial_context.task_workspaces.is_some() {
            self.walked.nodes.push(copy);
        }
        Ok(())
    }

    fn finish(&mut self, task: NodeTask<'a>, outcome: &Outcome, end: Micros) -> Result<(), Error> {
        self.clock.finish(&task.key, end);
        let index = self.scheduler.index_of(&task);
        self.scheduler.finish(task, outcome)?;
        self.close_task_workspace(index);
        self.journal_decisions()?;
        index.map_or(Ok(()), |index| self.journal_final_state(index))
    }

    /// Stores how the row at `index` has ended, unless it has not, or the provider failed its work.
    fn journal_final_state(&mut self, index: usize) -> Result<(), Error> {
        let RunContext {
            prepared, journal, ..
        } = &*self.trial_context.run_context;
        let item = &self.trial_context.items[index];
        let Some(settings) = &prepared.row_settings else {
            return Ok(());
        };
        if self.walked.final_states.contains_key(item) || self.walked.outage.items.contains(item) {
            return Ok(());
        }
        let state = match self.scheduler.outcome_of(index) {
            None => return Ok(()),
            Some((Ending::Failed, _)) => {
                FinalState::Failed(self.failures.remove(item).unwrap_or_default())
            }
            Some((_, state)) => settings.final_state(prepared.row(item), state),
        };
        self.walked.final_states.insert(item.clone(), state.clone());
        let end = ItemEnd {
            trial: self.trial_context.id,
            item: item.clone(),
            state,
        };
        Ok(journal.buffer(&Event::ItemEnd(end))?)
    }

    fn journal_decisions(&mut self) -> Result<(), Error> {
        for decision in self.scheduler.decisions() {
            self.trial_context
                .run_context
                .journal
                .buffer(&Event::Route(Route {
                    trial: self.trial_context.id,
                    key: decision.key,
                    rows: decision.rows.iter().map(|row| row + 1).collect(),
                    read: decision.read,
                }))?;
        }
        Ok(())
    }

    fn remember(&mut self, run: &NodeRun) {
        if let Outcome::Failed(failure) = &run.outcome {
            let items = run.items().iter().cloned();
            self.failures
                .extend(items.map(|item| (item, failure.message.clone())));
        }
        if let Some(hash) = run.detail.as_ref().and_then(|detail| detail.conversation) {
            self.conversations.insert(run.key.thread(), hash);
        }
    }

    fn progress(&self) -> WalkProgress {
        let finished = self.clock.finished_tasks();
        let unended = self.trial_context.items.len() - self.scheduler.ended();
        WalkProgress {
            finished_nodes: finished,
            running_nodes: self.running.len(),
            share: finished as f64 / (finished + unended).max(1) as f64,
        }
    }

    fn log_running(&self) {
        for (NodeTask { key, .. }, began) in self.running.values() {
            let seconds = began.elapsed().unwrap_or_default().as_secs();
            let item = key.item.as_ref().map(ItemId::as_str);
            tracing::info!(node = &*key.node, item, seconds, "still waiting for a node");
        }
    }

    fn conclude(mut self) -> Result<Walked, Error> {
        // A corpus-scope node ends many rows at once.
        let ended = (0..self.trial_context.items.len())
            .try_for_each(|index| self.journal_final_state(index));
        self.walked.stopped = self.walked.stopped.or(ended.err());
        let of_tasks = self
            .trial_context
            .task_workspaces
            .as_ref()
            .and_then(|_| wall_of_tasks(&self.walked.nodes, self.trial_context.id.cap));
        self.walked.wall = of_tasks.unwrap_or(self.clock.wall());
        if self.walked.stopped.is_none() && !self.walked.outage.cut_short {
            self.walked.endings = self.scheduler.endings()?;
        }
        Ok(self.walked)
    }
}
