//! Tasks, as they are stored.

use std::collections::BTreeMap;

use super::convert::{is_default, stored};
use crate::model::{Hash, ItemId, RelPath};

stored! {
    struct TaskSettings {
        workspace: String,
        revision: Option<String>,
        overlay: Option<String>,
        may_change: Option<Vec<String>>,
        recheck: bool,
    }
}

stored! {
    struct StoredTasks {
        bases: Vec<WorkspaceTemplate>,
        tasks: BTreeMap<ItemId, Task>,
    }
}

stored! {
    struct WorkspaceTemplate {
        tree: Hash,
        setup: Option<Vec<String>>,
        origin: Option<String>,
    }
}

stored! {
    struct Task {
        base: usize,
        overlay: Option<Hash>,
        #[serde(default, skip_serializing_if = "is_default")]
        tests: Option<u64>,
    }
}

stored! {
    struct Evidence {
        output: String,
        ignored: Vec<RelPath>,
        suspect: Vec<RelPath>,
        flaky: bool,
    }
}
