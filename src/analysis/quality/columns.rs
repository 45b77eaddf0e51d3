//! Columns of a run's rows, by which the items fall into classes.

use std::collections::{BTreeSet, HashSet};

use crate::config::nearest;
use crate::model::{Row, Settings, column_key};

/// A longer right answer is no label.
const LONGEST_LABEL: usize = 100;
/// A label is shared by at least so many rows, on average.
const ROWS_PER_LABEL: usize = 5;

/// One column's text for each item.
pub struct Column {
    pub name: String,
    /// In the items' order. An empty cell is an empty text.
    pub values: Vec<String>,
}

impl Column {
    /// The column of this name, however it is spelt. The error says which others there are.
    pub fn find(rows: &[Row], wanted: &str) -> Result<Self, String> {
        let names: BTreeSet<_> = rows.iter().flat_map(|row| row.columns.keys()).collect();
        let is_alike = |name: &&&String| column_key(name) == column_key(wanted);
        let exact = names.iter().find(|name| name.as_str() == wanted);
        let Some(&name) = exact.or(names.iter().find(is_alike)) else {
            return Err(nearest(wanted, names.iter().map(|name| name.as_str())));
        };
        Ok(Self {
            name: name.clone(),
            values: rows.iter().map(|row| row.text(name).into_owned()).collect(),
        })
    }

    /// The columns of `[judge] classes`, or else that of the right answers if those are labels.
    pub fn of_classes(rows: &[Row], settings: &Settings) -> Vec<Self> {
        let find = |name: &str| Self::find(rows, name).ok();
        match settings.classes() {
            Some(names) => names.iter().filter_map(|name| find(name)).collect(),
            None => Vec::from_iter(
                settings
                    .expected_column()
                    .and_then(find)
                    .filter(Self::holds_labels),
            ),
        }
    }

    fn holds_labels(&self) -> bool {
        let labels: HashSet<_> = self.values.iter().map(|text| text.to_lowercase()).collect();
        labels.len() > 1
            && labels.len() * ROWS_PER_LABEL <= self.values.len()
            && labels
                .iter()
                .all(|label| label.chars().count() <= LONGEST_LABEL)
    }
}
