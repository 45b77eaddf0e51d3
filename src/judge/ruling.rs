//! What every judge is shown, and what it says.

use std::collections::BTreeMap;

use serde_json::Value;

use super::error::Error;
use crate::corpus::Contents;
use crate::model::{Behaviour, Change, Fields, ItemId, ItemVerdict, NodeRun, RelPath, Row, Score};

/// What a trial left behind.
pub struct EndState<'a> {
    /// How the tree differs from the seed.
    pub changes: &'a [Change],
    pub contents: &'a Contents,
    /// The node runs that made the changes, where those are known.
    pub nodes: Option<&'a [NodeRun]>,
    /// The rows that are to be scored.
    pub answers: &'a [Answer<'a>],
    pub models: Option<&'a Admit<'a>>,
}

/// Gives a check its own way to a model, for one row.
type Admit<'a> = dyn Fn(&ItemId) -> Box<dyn ModelAccess> + Sync + 'a;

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
            answers: &[],
            models: None,
        }
    }
}

/// What an arm made of one row.
pub struct Answer<'a> {
    pub row: &'a Row,
    /// The item's last state.
    pub state: Fields,
    /// The field of it that is the answer.
    pub field: &'a str,
    /// For a task: how its workspace differs from the one that it was given.
    pub changes: Vec<Change>,
}

impl Answer<'_> {
    /// So much of an answer's end is kept with its score. The journal has the whole.
    const SHOWN: usize = 120;

    pub(super) fn given(&self) -> &Value {
        self.state.get(self.field).unwrap_or(&Value::Null)
    }

    pub(super) fn scored(&self, value: f64) -> Score {
        let given = self.given();
        let text = given
            .as_str()
            .map_or_else(|| given.to_string(), |own| own.trim().to_owned());
        let remark = match text.floor_char_boundary(text.len().saturating_sub(Self::SHOWN)) {
            0 => text,
            start => format!("…{}", &text[start..]),
        };
        Score {
            value: Some(value),
            evidence: None,
            remark,
        }
    }
}

/// An address at the meter for one run of a check.
pub trait ModelAccess {
    fn environment(&self) -> Vec<(&'static str, String)>;
    /// Why the check did not get all its answers, if it did not.
    fn failure(&self) -> Option<String>;
    fn was_used(&self) -> bool;
}

/// One judge's part of a verdict. It leaves empty what it has nothing to say of.
#[derive(Default)]
pub struct Ruling {
    pub passed: Option<bool>,
    pub items: Option<BTreeMap<RelPath, ItemVerdict>>,
    pub behaviour: Option<Behaviour>,
    pub scores: BTreeMap<ItemId, Score>,
}

/// It is asked twice over: for the scores of some answers, and for the verdict on the whole tree.
pub trait Judge: Send + Sync {
    /// It works on a copy of its own, so that nothing else that an agent left can sway it.
    fn rule(&self, end: &EndState) -> Result<Ruling, Error>;
}
