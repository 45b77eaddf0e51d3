//! One row and its cells as a file has them, and what can be wrong with a file.

use std::fmt;
use std::io;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::images;
use crate::config::why_unreadable;
use crate::model::cell_text;

/// Where in its file a row stands, from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Position {
    Line(usize),
    /// In a format that has no lines.
    Row(usize),
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Line(number) => write!(formatter, "line {number}"),
            Self::Row(number) => write!(formatter, "row {number}"),
        }
    }
}

/// One value of a row, under its column's name as the file has it.
pub struct Cell {
    pub column: Arc<str>,
    pub value: Value,
    /// For a JSON number that `value` would print in another way, such as 3.10.
    pub spelling: Option<String>,
}

impl Cell {
    pub fn new(column: Arc<str>, value: Value) -> Self {
        Self {
            column,
            value,
            spelling: None,
        }
    }
}

/// One row, before its columns are matched to an experiment's names.
pub struct Line {
    pub position: Position,
    /// In the file's order. A line of JSON has only the keys that it has.
    pub cells: Vec<Cell>,
}

/// Whoever takes a file's rows. An error ends the reading.
pub type Take<'a> = &'a mut dyn FnMut(Line) -> Result<(), Problem>;

/// What is wrong with a dataset, and what to do about it. It is shown after the file's name.
#[derive(Debug)]
pub struct Problem {
    position: Option<Position>,
    why: String,
}

impl Problem {
    pub fn at(position: Position, why: impl Into<String>) -> Self {
        Self {
            position: Some(position),
            why: why.into(),
        }
    }

    pub fn whole(why: impl Into<String>) -> Self {
        Self {
            position: None,
            why: why.into(),
        }
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Self::whole(why_unreadable(&error))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.position {
            Some(position) => write!(formatter, ", {position}: {}", self.why),
            None => write!(formatter, ": {}", self.why),
        }
    }
}

/// A float holds so many digits.
const FLOAT_DIGITS: usize = 17;

/// What an experiment does with a column, and so what its cells must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    /// It need not be there at all.
    Optional,
    /// The column must be there, but a line may lack it.
    Named,
    Any,
    Text,
    Number,
    Boolean,
    List,
    Messages,
    /// A line that lacks these two has none.
    Tools,
    Images,
}

impl Cell {
    /// As it was written.
    pub fn text(&self) -> String {
        self.spelling
            .clone()
            .unwrap_or_else(|| cell_text(&self.value))
    }

    /// For a column that only programs and checks get. A number stays one if it loses no digit.
    pub fn into_value(self) -> Value {
        let digits = |text: &String| {
            text.trim_matches(['0', '.', '-'])
                .bytes()
                .filter(u8::is_ascii_digit)
                .count()
        };
        let too_long = self.spelling.filter(|text| digits(text) > FLOAT_DIGITS);
        too_long.map_or(self.value, Value::from)
    }

    /// A cell of a CSV file is text until an arm needs more of it.
    /// `folder` is that of the rows' file. The error follows "an arm needs the column as".
    pub fn converted(&self, wanted: Use, folder: &Path) -> Result<Value, String> {
        let parsed = |text: String, kind: &str, is_of_kind: fn(&Value) -> bool| {
            let value = serde_json::from_str(&text).ok().filter(is_of_kind);
            value.ok_or_else(|| format!("{kind}, but it is {:.200}", self.value.to_string()))
        };
        match wanted {
            Use::Optional | Use::Named | Use::Any => Ok(self
                .spelling
                .clone()
                .map_or(self.value.clone(), Value::from)),
            Use::Text => Ok(self.text().trim().into()),
            Use::Number => parsed(self.text(), "a number", Value::is_number),
            Use::Boolean => parsed(self.text().to_lowercase(), "a boolean", Value::is_boolean),
            Use::Tools if self.text().trim().is_empty() => Ok(Value::Array(Vec::new())),
            Use::List | Use::Messages | Use::Tools => {
                parsed(self.text(), "a list", Value::is_array)
            }
            Use::Images => {
                let urls = images::urls(&self.value, folder);
                urls.map(Value::from)
                    .map_err(|why| format!("images, but {why}"))
            }
        }
    }
}
