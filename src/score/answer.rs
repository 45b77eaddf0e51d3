//! What an arm made of one row, and what scores it.

use std::borrow::Cow;

use serde_json::Value;

use super::error::Error;
use crate::job::files::Contents;
use crate::model::{Change, Fields, ItemId, Row, Score, without_thinking};

/// So much of an answer's end is kept with its score. The journal has the whole.
const SHOWN_BYTES: usize = 120;

/// Gives each row a mark.
pub trait Scorer: Send + Sync {
    /// An error means that the machine failed, or that the run was stopped.
    fn score(&self, answer: &Answer) -> Result<Score, Error>;

    /// Whether a mark takes no time and no money, so that losing one to a stop is no loss.
    fn is_free(&self) -> bool {
        false
    }
}

/// An address at the meter for one run of a check.
pub trait ModelAccess {
    fn environment(&self) -> Vec<(&'static str, String)>;
    /// Why the check did not get all its answers, if it did not.
    fn failure(&self) -> Option<String>;
    fn was_used(&self) -> bool;
}

/// Gives a check its own way to a model, for one row.
type Admit<'a> = dyn Fn(&ItemId) -> Box<dyn ModelAccess> + Sync + 'a;

/// What an arm made of one row.
pub struct Answer<'a> {
    pub row: &'a Row,
    /// The item's last state.
    pub state: &'a Fields,
    /// The field of it that is the answer.
    pub field: &'a str,
    /// How its workspace differs from the one that it was given.
    pub changes: &'a [Change],
    pub contents: &'a Contents,
    pub models: Option<&'a Admit<'a>>,
}

impl Answer<'_> {
    /// The answer, without any thinking that a command or an older run left in it.
    pub(super) fn given(&self) -> Cow<'_, Value> {
        let given = self.state.get(self.field).unwrap_or(&Value::Null);
        match given.as_str().map(without_thinking) {
            Some(Cow::Owned(text)) => Cow::Owned(text.into()),
            _ => Cow::Borrowed(given),
        }
    }

    pub(super) fn scored(&self, value: f64) -> Score {
        Score {
            value: Some(value),
            remark: end_of(&self.given()),
            ..Score::default()
        }
    }
}

pub(super) fn end_of(answer: &Value) -> String {
    let text = answer
        .as_str()
        .map_or_else(|| answer.to_string(), |text| text.trim().to_owned());
    match text.floor_char_boundary(text.len().saturating_sub(SHOWN_BYTES)) {
        0 => text,
        start => format!("…{}", &text[start..]),
    }
}

pub(super) fn no_verdict(why: String) -> Score {
    Score {
        remark: why,
        ..Score::default()
    }
}
