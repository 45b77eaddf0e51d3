//! What all the node runs of one trial share.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use parking_lot::Mutex;

use super::leftovers::WorkspaceScanner;
use super::task_workspaces::TaskWorkspaces;
use crate::graph::arm::Arm;
use crate::job::files::{Contents, Manifest};
use crate::model::{
    Change, Event, ItemId, Leftovers, NodeRun, TrialId, TrialPlan, TrialRecord, random_id,
};
use crate::run::error::Error;
use crate::run::run_context::RunContext;
use crate::workspace::process::Cancel;
use crate::workspace::{self, Workspace};

/// A running trial: its items, its workspace and its nonce.
pub struct TrialContext {
    pub id: TrialId,
    pub items: Arc<[ItemId]>,
    /// Before the run's context, so that it is removed before the scratch folder that holds it.
    pub workspace: Workspace,
    /// Tasks work in these, and leave the shared workspace empty.
    pub task_workspaces: Option<TaskWorkspaces>,
    pub scanner: Mutex<WorkspaceScanner>,
    /// Those that hold no row at the moment.
    pub idle_workers: Mutex<Vec<super::worker::Worker>>,
    pub run_context: Arc<RunContext>,
    pub nonce: String,
    /// Ends the running nodes when the harness cannot go on.
    pub cancel: Cancel,
}

impl TrialContext {
    /// With the workspace as the `earlier` passes over this trial left it.
    pub fn new(
        run_context: &Arc<RunContext>,
        trial_plan: &TrialPlan,
        earlier: Option<&TrialRecord>,
    ) -> Result<Arc<Self>, Error> {
        tracing::info!("making the workspace");
        let prepared = &run_context.prepared;
        let nodes = earlier.map_or(&[][..], |trial| &trial.nodes);
        let task_workspaces = prepared
            .tasks
            .as_ref()
            .map(|tasks| TaskWorkspaces::new(tasks, nodes));
        let of_corpus = nodes.iter().filter(|run| run.key.item.is_none());
        let restored: Vec<_> = match task_workspaces {
            Some(_) => of_corpus.flat_map(NodeRun::changes).collect(),
            None => earlier.into_iter().flat_map(TrialRecord::changes).collect(),
        };
        let contents = run_context.folder.contents(restored.iter().copied())?;
        let workspace = prepared
            .workspaces
            .with(restored.iter().copied(), &contents)?;
        let mut known = workspace.seeded().clone();
        known.apply(restored);
        Ok(Arc::new(Self {
            id: trial_plan.trial,
            items: trial_plan.items.clone(),
            workspace,
            task_workspaces,
            scanner: Mutex::new(WorkspaceScanner::new(known)),
            idle_workers: Mutex::default(),
            run_context: run_context.clone(),
            nonce: random_id(),
            cancel: run_context.prepared.cancel.child_token(),
        }))
    }

    pub fn arm(&self) -> &Arm {
        &self.run_context.prepared.arms[self.id.arm]
    }

    /// The experiment's agent that does the work where a node of this arm names this one.
    pub fn agent<'a>(&'a self, named: &'a str) -> &'a str {
        self.run_context.header.settings.arms[self.id.arm]
            .variant
            .agent(named)
    }

    /// Journals the changes that are no node's own, so that a trial that is resumed, even from the
    /// middle of its judging, is judged as a whole one would be.
    pub fn keep_leftovers(&self, scanner: &mut WorkspaceScanner) -> Result<(), Error> {
        let began = Instant::now();
        let is_settled = |change: &Change| scanner.is_settled(change, &self.workspace.root);
        let (changes, _) = self.changes_since(&scanner.known, is_settled)?;
        scanner.note_scan(began, &changes);
        if !changes.is_empty() {
            let trial = self.id;
            self.run_context
                .journal
                .write(&Event::Leftovers(Leftovers { trial, changes }))?;
        }
        Ok(())
    }

    /// Does `work`, while another thread runs the workspace scans that node runs deferred.
    pub fn while_watching<T>(&self, work: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            let (_working, over) = mpsc::channel();
            scope.spawn(move || self.run_deferred_scans(&over));
            work()
        })
    }

    fn run_deferred_scans(&self, over: &Receiver<()>) {
        let mut pause = self.scanner.lock().pause();
        while over.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let mut scanner = self.scanner.lock();
            // The trial's last look meets the same failure, and reports it.
            if scanner.is_scan_deferred() && self.keep_leftovers(&mut scanner).is_err() {
                return;
            }
            pause = scanner.pause();
        }
    }

    /// The wanted ones of the workspace's changes, with their contents, which are also stored.
    pub fn changes_since(
        &self,
        before: &Manifest,
        is_wanted: impl Fn(&Change) -> bool,
    ) -> Result<(Vec<Change>, Contents), Error> {
        let mut changes = before.changes_to(&self.workspace.manifest());
        changes.retain(is_wanted);
        let contents = workspace::collect(&self.workspace.root, &mut changes);
        for content in contents.values() {
            self.run_context.folder.store(content)?;
        }
        Ok((changes, contents))
    }
}
