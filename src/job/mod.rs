//! A job: its items, which come from a `source`, and what the rest of the program may know of it.

mod source;

pub use source::{files, logs, table};

use crate::model::Settings;

/// Where an item's work is done.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WorkspacePolicy {
    /// All the items of a trial work in one copy of the seed.
    Shared,
    /// Each item has a fresh copy of its own.
    PerItem,
}

/// The facts about a job that figures and reports depend on, whatever its source.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// What the user would call an item.
    pub noun: &'static str,
    pub workspace: WorkspacePolicy,
    /// The items stand for others like them, so an interval must hold for those too.
    pub is_sample: bool,
}

impl Job {
    const FILES: Self = Self {
        noun: "file",
        workspace: WorkspacePolicy::Shared,
        is_sample: false,
    };
    const ROWS: Self = Self {
        noun: "row",
        workspace: WorkspacePolicy::Shared,
        is_sample: true,
    };
    const TASKS: Self = Self {
        noun: "task",
        workspace: WorkspacePolicy::PerItem,
        ..Self::ROWS
    };

    pub fn new(settings: &Settings) -> Self {
        match &settings.rows {
            None => Self::FILES,
            Some(rows) if rows.task.is_none() => Self::ROWS,
            Some(_) => Self::TASKS,
        }
    }
}
