//! A cell as an experiment needs it.

use std::path::Path;

use serde_json::Value;

use super::images;
use super::line::Cell;
use crate::model::cell_text;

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
