//! What one node run changed, by a look at the workspace before and after it.

use std::sync::Arc;

use super::task_workspaces::TaskWorkspace;
use super::trial_context::TrialContext;
use crate::graph::arm::Work;
use crate::job::files::{Manifest, read_entry};
use crate::model::{Change, Entry, ItemId, Micros, RelPath};
use crate::run::error::Error;

/// As much of the workspace as a node's change is measured against.
pub enum Snapshot {
    Nothing,
    /// A row has no file of its own. What it changes is kept with the trial's leftovers.
    Row,
    Task(Arc<TaskWorkspace>),
    Item(RelPath, Option<Entry>),
    Tree(Manifest),
}

impl Snapshot {
    pub fn take(
        trial_context: &TrialContext,
        work: &Work,
        item: Option<&ItemId>,
        items: &[ItemId],
    ) -> Result<Self, Error> {
        if !work.may_edit() {
            return Ok(Self::Nothing);
        }
        if let Some((task_workspaces, item)) = trial_context.task_workspaces.as_ref().zip(item) {
            return Ok(Self::Task(
                task_workspaces.get_or_create(item, &trial_context.run_context)?,
            ));
        }
        trial_context.scanner.lock().begin(items);
        Ok(match item.map(RelPath::from_id) {
            Some(Some(file)) if !trial_context.run_context.prepared.has_rows() => {
                let found = read_entry(&file.under(&trial_context.workspace.root));
                Self::Item(file, found.map(|(entry, _)| entry))
            }
            Some(_) => Self::Row,
            None => Self::Tree(trial_context.workspace.manifest()),
        })
    }

    /// The run's own changes. Any others in a shared workspace go to the trial's leftovers.
    pub fn into_changes(
        self,
        trial_context: &TrialContext,
        items: &[ItemId],
        lasted: Micros,
    ) -> Result<Vec<Change>, Error> {
        let is_shared = !matches!(self, Self::Nothing | Self::Task(_));
        let changes = self.changes(trial_context, items)?;
        if is_shared {
            let mut scanner = trial_context.scanner.lock();
            scanner.finish(items, &changes);
            if scanner.can_afford_scan(lasted.into(), trial_context.id.cap) {
                trial_context.keep_leftovers(&mut scanner)?;
            }
        }
        Ok(changes)
    }

    fn changes(self, trial_context: &TrialContext, items: &[ItemId]) -> Result<Vec<Change>, Error> {
        match self {
            Self::Nothing | Self::Row => Ok(Vec::new()),
            Self::Task(task_workspace) => task_workspace.take_changes(&trial_context.run_context),
            Self::Item(path, before) => {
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
            Self::Tree(manifest) => {
                // An item that did not reach this node may be in other hands meanwhile.
                let belongs_to_it = |change: &Change| {
                    items.binary_search(&change.path.id()).is_ok()
                        || !trial_context
                            .run_context
                            .prepared
                            .items
                            .is_item(change.path.as_str())
                };
                Ok(trial_context.changes_since(&manifest, belongs_to_it)?.0)
            }
        }
    }
}
