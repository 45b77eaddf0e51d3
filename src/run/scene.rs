//! What all the node runs of one trial share.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Instant;

use super::desks::Desks;
use super::error::Error;
use super::leftovers::Watch;
use super::stage::Stage;
use crate::arm::Arm;
use crate::corpus::{Contents, Manifest};
use crate::model::{
    Change, Event, ItemId, Leftovers, Lot, NodeRun, TrialId, TrialRecord, random_id,
};
use crate::process::Cancel;
use crate::workspace::{self, Workspace};

pub struct Scene {
    pub id: TrialId,
    pub items: Arc<[ItemId]>,
    /// Before the stage, so that it is removed before the scratch folder that holds it.
    pub workspace: Workspace,
    /// Tasks work in these, and leave the shared workspace empty.
    pub desks: Option<Desks>,
    watch: Mutex<Watch>,
    pub stage: Arc<Stage>,
    pub nonce: String,
    /// Ends the running nodes when the harness cannot go on.
    pub cancel: Cancel,
}

impl Scene {
    /// With the workspace as the `earlier` passes over this trial left it.
    pub fn new(
        stage: &Arc<Stage>,
        lot: &Lot,
        earlier: Option<&TrialRecord>,
    ) -> Result<Arc<Self>, Error> {
        tracing::info!("making the workspace");
        let prepared = &stage.prepared;
        let nodes = earlier.map_or(&[][..], |own| &own.nodes);
        let desks = prepared
            .tasks
            .as_ref()
            .map(|tasks| Desks::new(tasks, nodes));
        let of_corpus = nodes.iter().filter(|run| run.key.item.is_none());
        let restored: Vec<_> = match desks {
            Some(_) => of_corpus.flat_map(NodeRun::changes).collect(),
            None => earlier.into_iter().flat_map(TrialRecord::changes).collect(),
        };
        let contents = stage.folder.contents(restored.iter().copied())?;
        let workspace = prepared
            .workspaces
            .with(restored.iter().copied(), &contents)?;
        let mut known = workspace.seeded().clone();
        known.apply(restored);
        Ok(Arc::new(Self {
            id: lot.trial,
            items: lot.items.clone(),
            workspace,
            desks,
            watch: Mutex::new(Watch::new(known)),
            stage: stage.clone(),
            nonce: random_id(),
            cancel: stage.prepared.cancel.child_token(),
        }))
    }

    pub fn arm(&self) -> &Arm {
        &self.stage.prepared.arms[self.id.arm]
    }

    /// The experiment's agent that does the work where a node of this arm names this one.
    pub fn agent<'a>(&'a self, named: &'a str) -> &'a str {
        self.stage.header.settings.arms[self.id.arm]
            .variant
            .agent(named)
    }

    pub fn watch(&self) -> MutexGuard<'_, Watch> {
        self.watch
            .lock()
            .expect("no panic while looking at the workspace")
    }

    /// Journals the changes that are no node's own, so that a trial that is resumed, even from the
    /// middle of its judging, is judged as a whole one would be.
    pub fn keep_leftovers(&self, watch: &mut Watch) -> Result<(), Error> {
        let began = Instant::now();
        let is_settled = |change: &Change| watch.is_settled(change, &self.workspace.root);
        let (changes, _) = self.changes_since(&watch.known, is_settled)?;
        watch.note_look(began, &changes);
        if !changes.is_empty() {
            let trial = self.id;
            self.stage
                .journal
                .write(&Event::Leftovers(Leftovers { trial, changes }))?;
        }
        Ok(())
    }

    /// Does `work`, and beside it takes the looks that node runs put off.
    pub fn while_watching<T>(&self, work: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            let (_working, over) = mpsc::channel();
            scope.spawn(move || self.take_owed_looks(&over));
            work()
        })
    }

    fn take_owed_looks(&self, over: &Receiver<()>) {
        let mut pause = self.watch().pause();
        while over.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let mut watch = self.watch();
            // The trial's last look meets the same failure, and reports it.
            if watch.is_look_owed() && self.keep_leftovers(&mut watch).is_err() {
                return;
            }
            pause = watch.pause();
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
            self.stage.folder.store(content)?;
        }
        Ok((changes, contents))
    }
}
