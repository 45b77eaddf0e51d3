//! A dataset's columns, with enough of their cells to tell what each is for.

use std::path::Path;

use indexmap::IndexMap;
use serde_json::Value;

use crate::job::table::{self, Problem};
use crate::model::{cell_text, column_key};

const SAMPLED_ROWS: usize = 200;
/// Templates give these names another meaning.
const RESERVED: [&str; 20] = [
    "item",
    "items",
    "each",
    "states",
    "params",
    "here",
    "reply",
    "value",
    "confidence",
    "range",
    "dict",
    "namespace",
    "debug",
    "loop",
    "self",
    "if",
    "in",
    "is",
    "not",
    "for",
];

/// One column, with a sample of its cells.
pub struct Column {
    pub name: String,
    pub key: String,
    /// Of the first rows. A row that lacks the column has a null.
    pub cells: Vec<Value>,
}

impl Column {
    pub fn is_named(&self, names: &str) -> bool {
        names.split_whitespace().any(|name| name == self.key)
    }

    /// Whether one of `words` is in its name, as "answer" is in "Gold Answers".
    pub fn has_word(&self, words: &str) -> bool {
        let has = |word: &str| {
            self.key
                .split('_')
                .any(|part| part.strip_suffix('s').unwrap_or(part) == word || part == word)
        };
        words.split_whitespace().any(has)
    }

    fn filled(&self) -> impl Iterator<Item = &Value> {
        self.cells
            .iter()
            .filter(|cell| !cell_text(cell).trim().is_empty())
    }

    pub fn is_empty(&self) -> bool {
        self.filled().next().is_none()
    }

    /// Whether it has cells, and each passes `test`.
    pub fn holds(&self, test: impl Fn(&Value) -> bool) -> bool {
        !self.is_empty() && self.filled().all(test)
    }

    /// The name by which a template reads it.
    pub fn variable(&self) -> String {
        match &self.key {
            key if RESERVED.contains(&key.as_str()) => key[..1].to_uppercase() + &key[1..],
            key if key.starts_with(char::is_alphabetic) => key.clone(),
            key => format!("_{key}"),
        }
    }
}

/// `wanted` are the columns that the user named.
pub fn sample(path: &Path, wanted: &[&str]) -> Result<Vec<Column>, Problem> {
    let mut columns = IndexMap::<String, Vec<Value>>::new();
    let mut count = 0;
    let read = table::read(path, wanted, &mut |line| {
        for cell in line.cells {
            let cells = columns.entry(cell.column.to_string()).or_default();
            cells.resize(count, Value::Null);
            cells.push(cell.into_value());
        }
        count += 1;
        match count {
            SAMPLED_ROWS => Err(Problem::whole("enough rows are read")),
            _ => Ok(()),
        }
    });
    match count {
        0 => return Err(read.err().unwrap_or(Problem::whole("it has no rows"))),
        SAMPLED_ROWS => {}
        _ => read?,
    }
    let column = |(name, mut cells): (String, Vec<Value>)| {
        cells.resize(count, Value::Null);
        Column {
            key: column_key(&name),
            name,
            cells,
        }
    };
    Ok(columns.into_iter().map(column).collect())
}

/// One column of every row, since a file may be sorted by its answers.
pub fn all_cells(path: &Path, column: &Column) -> Result<Vec<Value>, Problem> {
    let mut cells = Vec::new();
    table::read(path, &[&column.name], &mut |line| {
        let found = line
            .cells
            .into_iter()
            .find(|cell| *cell.column == column.name);
        cells.extend(found.map(table::Cell::into_value));
        Ok(())
    })?;
    Ok(cells)
}
