//! One row as its file has it, and what can be wrong with a file.

use std::fmt;
use std::io;
use std::sync::Arc;

use serde_json::Value;

use crate::config::why_unreadable;

/// Where in its file a row stands, from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Line(usize),
    /// In a format that has no lines.
    Row(usize),
}

impl fmt::Display for Place {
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
    pub place: Place,
    /// In the file's order. A line of JSON has only the keys that it has.
    pub cells: Vec<Cell>,
}

/// Whoever takes a file's rows. An error ends the reading.
pub type Take<'a> = &'a mut dyn FnMut(Line) -> Result<(), Problem>;

/// What is wrong with a dataset, and what to do about it. It is shown after the file's name.
#[derive(Debug)]
pub struct Problem {
    place: Option<Place>,
    why: String,
}

impl Problem {
    pub fn at(place: Place, why: impl Into<String>) -> Self {
        Self {
            place: Some(place),
            why: why.into(),
        }
    }

    pub fn whole(why: impl Into<String>) -> Self {
        Self {
            place: None,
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
        match self.place {
            Some(place) => write!(formatter, ", {place}: {}", self.why),
            None => write!(formatter, ": {}", self.why),
        }
    }
}
