//! Files, their changes, and what the judge made of them.

use std::collections::BTreeMap;

use super::{Hash, RelPath};

/// What lies at a path of a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Executable,
    /// Its content is the link's target.
    Link,
    /// A pipe, socket, device or unreadable file, which has no content.
    Other,
}

/// The state of one path: its kind and its content's hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: FileKind,
    pub hash: Hash,
}

impl Entry {
    pub fn is_regular(&self) -> bool {
        matches!(self.kind, FileKind::File | FileKind::Executable)
    }
}

/// `None` means that the path did not exist.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: RelPath,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

/// In order of precedence: an item gets the first that fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    Unknown,
    Broken,
    Dirty,
    Suppressed,
    Fixed,
    Clean,
}

impl Grade {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Broken => "broken",
            Self::Dirty => "dirty",
            Self::Suppressed => "suppressed",
            Self::Fixed => "fixed",
            Self::Clean => "clean",
        }
    }

    pub fn fails(self) -> bool {
        self <= Self::Dirty
    }
}

/// The checker's grade for one file.
#[derive(Clone, Debug, PartialEq)]
pub struct ItemVerdict {
    pub grade: Grade,
    pub findings: Option<u32>,
    pub reason: Option<String>,
}

/// How the behaviour check ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Behaviour {
    pub passed: bool,
    /// The end of its output, when it failed.
    pub output: String,
}

/// What the judges made of a trial's end state.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// `None` with neither a checker nor a behaviour check.
    pub verified: Option<bool>,
    /// Clean items are left out. Without a checker this is `None`, and every item is unknown.
    pub items: Option<BTreeMap<RelPath, ItemVerdict>>,
    /// Each stray change, with its reason.
    pub stray: BTreeMap<RelPath, String>,
    pub behaviour: Option<Behaviour>,
    /// The arm is a program, and it failed.
    pub crashed: bool,
}

impl Verdict {
    /// A crash fails a trial, whatever state it left the files in.
    pub fn with_crash(self, crashed: bool) -> Self {
        Self {
            verified: if crashed { Some(false) } else { self.verified },
            crashed,
            ..self
        }
    }
    /// Reasons are left out: their wording may change from one version to the next.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let grades = |verdict: &Self| -> Vec<_> {
            verdict
                .items
                .iter()
                .flatten()
                .map(|(path, item)| (path.clone(), item.grade, item.findings))
                .collect()
        };
        self.verified == other.verified
            && grades(self) == grades(other)
            && self.stray.keys().eq(other.stray.keys())
    }
}
