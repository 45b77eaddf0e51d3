//! Files, their changes and their verdicts, as they are stored.

use std::collections::{BTreeMap, BTreeSet};

use super::convert::{is_default, stored};
use crate::model::{Hash, RelPath};

stored! {
    #[serde(rename_all = "snake_case")]
    enum FileKind {
        File,
        Executable,
        Link,
        Other,
    }
}

stored! {
    struct Entry {
        kind: FileKind,
        hash: Hash,
    }
}

stored! {
    struct Change {
        path: RelPath,
        before: Option<Entry>,
        after: Option<Entry>,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum Grade {
        Unknown,
        Broken,
        Dirty,
        Suppressed,
        Fixed,
        Clean,
    }
}

stored! {
    struct ItemVerdict {
        grade: Grade,
        findings: Option<u32>,
        #[serde(default, skip_serializing_if = "is_default")]
        reason: Option<String>,
    }
}

stored! {
    struct Behaviour {
        passed: bool,
        output: String,
    }
}

stored! {
    struct Verdict {
        verified: Option<bool>,
        items: Option<BTreeMap<RelPath, ItemVerdict>>,
        stray: BTreeMap<RelPath, String>,
        behaviour: Option<Behaviour>,
        #[serde(default)]
        crashed: bool,
    }
}

stored! {
    struct Manifest {
        files: BTreeMap<RelPath, Entry>,
        empty_dirs: BTreeSet<RelPath>,
    }
}
