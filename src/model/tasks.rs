//! Tasks: rows that each have a workspace of their own, and a check that runs in it.

use std::collections::BTreeMap;

use super::{Hash, ItemId, RelPath};

/// The templates are as the experiment has them. What they named is in [`StoredTasks`].
#[derive(Clone, Debug, PartialEq)]
pub struct TaskSettings {
    pub workspace: String,
    pub revision: Option<String>,
    pub overlay: Option<String>,
    /// `None`, which only a stored run or one with no check can have, lets every path change.
    pub may_change: Option<Vec<String>>,
    /// Each check runs twice, to find out whether it is flaky.
    pub recheck: bool,
}

/// Where a run keeps its tasks' files. A tree is named by the hash of its manifest.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredTasks {
    pub bases: Vec<WorkspaceTemplate>,
    pub tasks: BTreeMap<ItemId, Task>,
}

/// What the workspaces of some tasks are copies of.
#[derive(Clone, Debug, PartialEq)]
pub struct WorkspaceTemplate {
    pub tree: Hash,
    pub setup: Option<Vec<String>>,
    /// Where the user's folder lay; stored only if a share, a link or a search path leads there.
    pub origin: Option<String>,
}

/// Where a coding task starts, and what judges it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Task {
    pub base: usize,
    pub overlay: Option<Hash>,
    /// How many tests ran on the untouched workspace, if a known runner said so.
    pub tests: Option<u64>,
}

/// What a task's score rests on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    /// The end of what the check wrote.
    pub output: String,
    /// Changes that the experiment does not allow. The check ran without them.
    pub ignored: Vec<RelPath>,
    /// Changes to tests, or to what runs them, that the check ran with.
    pub suspect: Vec<RelPath>,
    /// Two runs of the check on this end state disagreed. The score is the first one's.
    pub flaky: bool,
}

impl StoredTasks {
    /// Of what each task starts from and is judged by, wherever that lay.
    pub fn fingerprint(&self) -> Hash {
        let of_task = |task: &Task| {
            let overlay = task.overlay.unwrap_or(Hash::of(""));
            [self.bases[task.base].tree.0, overlay.0]
        };
        Hash::of_parts(self.tasks.values().flat_map(of_task))
    }
}
