//! The workspaces of a trial's tasks. One is made when its item first needs it, and goes when the
//! item has ended, so the disk holds about as many as the cap.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::job::files::Manifest;
use crate::model::{Change, ItemId, NodeRun, changes_by_item};
use crate::run::error::Error;
use crate::run::run_context::RunContext;
use crate::workspace::{self, Tasks, Workspace};

/// The workspace of one task while it runs.
pub struct TaskWorkspace {
    pub workspace: Workspace,
    /// As the journal knows it.
    known: Mutex<Manifest>,
}

type Slot = Arc<Mutex<Option<Arc<TaskWorkspace>>>>;

/// The workspaces of the tasks that have begun and not ended.
pub struct TaskWorkspaces {
    tasks: Arc<Tasks>,
    /// What the node runs of earlier passes changed.
    restored: BTreeMap<ItemId, Vec<Change>>,
    open: Mutex<HashMap<ItemId, Slot>>,
    /// The dispatcher's time is on the clock, so the next node's thread removes these.
    ended: Mutex<Vec<Slot>>,
}

impl TaskWorkspaces {
    pub fn new(tasks: &Arc<Tasks>, earlier: &[NodeRun]) -> Self {
        let restored = changes_by_item(earlier).into_iter();
        Self {
            tasks: tasks.clone(),
            restored: restored
                .map(|(item, changes)| (item.clone(), changes))
                .collect(),
            open: Mutex::default(),
            ended: Mutex::default(),
        }
    }

    pub fn get_or_create(
        &self,
        item: &ItemId,
        run_context: &RunContext,
    ) -> Result<Arc<TaskWorkspace>, Error> {
        let ended = std::mem::take(&mut *self.ended.lock());
        drop(ended);
        let slot = self.open.lock().entry(item.clone()).or_default().clone();
        let mut slot = slot.lock();
        let task_workspace = slot
            .clone()
            .map_or_else(|| self.make(item, run_context), Ok)?;
        Ok(slot.insert(task_workspace).clone())
    }

    fn make(&self, item: &ItemId, run_context: &RunContext) -> Result<Arc<TaskWorkspace>, Error> {
        let changes = self.restored.get(item).map_or(&[][..], Vec::as_slice);
        let contents = run_context.folder.contents(changes)?;
        let workspace = self
            .tasks
            .workspace(run_context.prepared.row(item), changes, &contents)?;
        let mut known = workspace.seeded().clone();
        known.apply(changes);
        Ok(Arc::new(TaskWorkspace {
            workspace,
            known: Mutex::new(known),
        }))
    }

    pub fn close(&self, item: &ItemId) {
        let slot = self.open.lock().remove(item);
        self.ended.lock().extend(slot);
    }

    pub fn close_all(&self) {
        self.open.lock().clear();
        self.ended.lock().clear();
    }
}

impl TaskWorkspace {
    /// What has changed since the last node run. Its contents are stored.
    pub fn take_changes(&self, run_context: &RunContext) -> Result<Vec<Change>, Error> {
        let mut known = self.known.lock();
        let mut changes = known.changes_to(&self.workspace.manifest());
        for content in workspace::collect(&self.workspace.root, &mut changes).values() {
            run_context.folder.store(content)?;
        }
        known.apply(&changes);
        Ok(changes)
    }
}
