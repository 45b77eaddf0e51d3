//! What an arm made of one row, and what scores it.

use std::borrow::Cow;

use serde_json::Value;

use super::error::Error;
use crate::job::files::Contents;
use crate::model::FinalState;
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

    /// The mark of a row whose walk ended in a failure, for this reason.
    fn score_failure(&self, why: &str, _: Rival) -> Score {
        Score {
            value: Some(0.0),
            remark: format!("failed: {why}"),
            ..Score::default()
        }
    }

    /// Takes in a mark from the journal, so that what it cost is not paid again.
    fn remember(&self, _: &Score) {}
}

/// An address at the meter for one run of a check.
pub trait ModelAccess {
    fn environment(&self) -> Vec<(&'static str, String)>;
    /// Why the check did not get all its answers, if it did not.
    fn failure(&self) -> Option<String>;
    fn was_used(&self) -> bool;

    /// The judge's reply to one user message, or why there is none.
    fn ask(&self, prompt: &str) -> Result<String, String>;
}

/// Gives a check its own way to a model, for one row.
pub trait Admit: Sync {
    fn admit(&self, item: &ItemId) -> Box<dyn ModelAccess + '_>;
}

/// An arm's answer to a row, as a judge or a labeller reads it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FinalAnswer {
    Failed,
    Text(String),
}

impl FinalAnswer {
    /// `field` names the answer among the fields of the state.
    pub fn new(state: &FinalState, field: &str) -> Self {
        match state {
            FinalState::Done(fields) => Self::Text(answer_text(&fields.to_fields(), field)),
            FinalState::Failed(_) => Self::Failed,
        }
    }
}

/// What an answer is held against, where a scorer takes two at a time.
#[derive(Clone, Copy)]
pub enum Rival<'a> {
    /// The answer is the baseline's own, or the scorer takes one at a time.
    None,
    /// The baseline's answer, if it has one yet.
    Baseline(Option<&'a FinalAnswer>),
}

/// The field's text without any thinking, and then a line for each call of a tool.
pub fn answer_text(state: &Fields, field: &str) -> String {
    let text = crate::model::cell_text(state.get(field).unwrap_or_default());
    let calls = state
        .get(crate::graph::arm::Ask::TOOL_CALLS)
        .and_then(Value::as_array);
    let line = |call: &Value| {
        format!(
            "[calls {} with {}]",
            call["name"],
            crate::model::sorted_json(&call["arguments"])
        )
    };
    let text = Some(without_thinking(&text).trim().to_owned()).filter(|text| !text.is_empty());
    Vec::from_iter(
        text.into_iter()
            .chain(calls.into_iter().flatten().map(line)),
    )
    .join("\n")
}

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
    pub models: Option<&'a dyn Admit>,
    pub rival: Rival<'a>,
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

    /// What a check or a judge sees. The row comes last, so that no arm can change what it is judged against.
    pub(super) fn view(&self) -> Fields {
        let mut view = self.state.clone();
        view.insert("item".into(), self.row.id.as_str().into());
        view.extend(self.row.columns.clone());
        view.insert(self.field.to_owned(), self.given().into_owned());
        view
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
