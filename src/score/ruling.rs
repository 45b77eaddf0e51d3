//! What every judge of files is shown, and what it says.

use std::collections::BTreeMap;

use super::error::Error;
use crate::job::files::Contents;
use crate::model::{Behaviour, Change, ItemVerdict, NodeRun, RelPath};

/// What a trial left behind.
pub struct EndState<'a> {
    /// How the tree differs from the seed.
    pub changes: &'a [Change],
    pub contents: &'a Contents,
    /// The node runs that made the changes, where those are known.
    pub nodes: Option<&'a [NodeRun]>,
}

impl<'a> EndState<'a> {
    pub fn of_tree(
        changes: &'a [Change],
        contents: &'a Contents,
        nodes: Option<&'a [NodeRun]>,
    ) -> Self {
        Self {
            changes,
            contents,
            nodes,
        }
    }
}

/// One judge's part of a verdict. It leaves empty what it has nothing to say of.
#[derive(Default)]
pub struct Ruling {
    pub passed: Option<bool>,
    pub items: Option<BTreeMap<RelPath, ItemVerdict>>,
    pub behaviour: Option<Behaviour>,
}

/// Rules on the whole tree that a trial left.
pub trait Judge: Send + Sync {
    /// It works on a copy of its own, so that nothing else that an agent left can sway it.
    fn rule(&self, end: &EndState) -> Result<Ruling, Error>;
}
