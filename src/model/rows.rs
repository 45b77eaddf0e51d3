//! Rows of a dataset as items, and how each is scored.

use std::borrow::Cow;

use serde_json::Value;

use super::{Evidence, Fields, Hash, ItemId, TaskSettings};

/// One row, with all its columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub id: ItemId,
    pub columns: Fields,
}

impl Row {
    /// A cell as trimmed text. One that is missing or null is empty.
    pub fn text(&self, column: &str) -> Cow<'_, str> {
        match self.columns.get(column) {
            None | Some(Value::Null) => "".into(),
            Some(Value::String(text)) => text.trim().into(),
            Some(other) => other.to_string().into(),
        }
    }
}

/// How a row's walk through its arm ended.
#[derive(Debug, Clone, PartialEq)]
pub enum FinalState {
    /// Without the row's own columns, unless the arm changed them.
    Done(super::Written),
    /// With the message of the last failure.
    Failed(String),
}

/// Which rows count as one piece of evidence. Unless it is off, copies of an input always do.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Grouping {
    /// Those that share a long text, such as a document.
    #[default]
    Automatic,
    /// Those that share their value in this column.
    Column(String),
    Off,
}

/// The groups that a run's items fall into. By default each item is a group of its own.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    /// For each item, the index of the first item of its group.
    pub first_items: Vec<usize>,
    /// The column that put some rows together, if one did.
    pub column: Option<String>,
}

impl Groups {
    /// Names the group of the item at this index.
    pub fn of_item(&self, index: usize) -> usize {
        self.first_items.get(index).copied().unwrap_or(index)
    }
}

/// Which columns are hidden, and how each row's answer is scored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RowSettings {
    /// The columns that only the judge sees, the one with the right answer included.
    pub hidden: Vec<String>,
    /// `None` if nothing scores the answers.
    pub scoring: Option<Scoring>,
    /// The field of the final state that is an item's answer.
    pub field: String,
    /// `None` if the rows share one workspace.
    pub task: Option<TaskSettings>,
    pub grouping: Grouping,
    /// The columns in none of whose classes an arm may lose much. `None` goes by the right answers.
    pub classes: Option<Vec<String>>,
    /// Where the rows are logged requests.
    pub logged: Option<LoggedStep>,
}

/// The step of an app whose logged requests are the rows.
#[derive(Clone, Debug, PartialEq)]
pub struct LoggedStep {
    pub name: String,
    /// The log had no usage, so the tape's counts are estimates.
    pub has_estimated_tokens: bool,
}

impl RowSettings {
    pub fn is_hidden(&self, name: &str) -> bool {
        self.hidden
            .iter()
            .any(|hidden| column_key(hidden) == column_key(name))
    }

    /// What is stored of the state in which a row ended: its answer, and whatever else the arm set.
    pub fn final_state(&self, row: &Row, mut state: Fields) -> FinalState {
        state.retain(|name, value| *name == self.field || row.columns.get(name) != Some(value));
        FinalState::Done(state.into())
    }

    /// A row as an arm sees it.
    pub fn visible(&self, row: &Row) -> Fields {
        let mut columns = row.columns.clone();
        columns.retain(|name, _| !self.is_hidden(name));
        columns
    }
}

/// What all the spellings of a column's name have in common.
pub fn column_key(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join("_").to_lowercase()
}

/// What gives a row's answer its score.
#[derive(Clone, Debug, PartialEq)]
pub enum Scoring {
    /// Against the value in a column.
    Expect {
        column: String,
        matching: Matching,
        /// For `choice`, where the right answers are numbers: the one that stands for A.
        first_option: Option<u32>,
    },
    /// By a command, whose templates see the experiment's folder as `here`.
    Check {
        run: Vec<String>,
        here: Option<String>,
    },
    /// By a model.
    Model(super::ModelJudge),
    /// By whether it says the same as the logged reply in this column.
    Agreement(String),
}

/// How an answer is held against the right one.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Matching {
    /// The same text, apart from letter case, Unicode form, spaces and decoration.
    #[default]
    Exact,
    /// The same last number.
    Number,
    /// The answer holds the right one as whole words.
    Contains,
    /// The option that the answer settles on is the right letter.
    Choice,
    /// The share of the right answer's fields that the answer's JSON has equal.
    Json,
}

impl std::fmt::Display for Matching {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Where a run keeps its rows.
#[derive(Clone, Copy, Debug)]
pub struct StoredRows {
    pub object: Hash,
    /// The same however the file was saved.
    pub fingerprint: Hash,
}

/// Why a row's mark says less than it seems to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    /// It scores 0 because no answer was found in the reply, and not for a wrong one.
    NoAnswerFound,
    /// It has no verdict because the check died of an error, or printed no valid score.
    CheckFailed,
    /// The judge answered, but in no form that `extract` and `scores` know.
    UnreadableVerdict,
}

/// The judge's mark for one row in one trial.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Score {
    /// From 0 to 1. `None` is no verdict, which is never a 0.
    pub value: Option<f64>,
    /// The end of the answer, or why there is no answer or no verdict.
    pub remark: String,
    /// For a task whose check ran.
    pub evidence: Option<Box<Evidence>>,
    /// The score of each field of the answer, or each score that a check named.
    pub fields: Vec<(String, f64)>,
    pub flaw: Option<Flaw>,
    pub judge: Option<Box<super::JudgeNotes>>,
}

impl Flaw {
    /// Whether a trial of so many rows is unfinished, given the flaw of each mark with no verdict.
    ///
    /// A model's verdict is now and then unreadable, and asking again need not help. So one in fifty may be.
    pub fn hold_a_run_up(missing: &[Option<Self>], rows: usize) -> bool {
        missing.len() > rows.div_ceil(50)
            || missing
                .iter()
                .any(|flaw| *flaw != Some(Self::UnreadableVerdict))
    }
}
