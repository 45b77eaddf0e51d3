//! Parquet, as pandas and Hugging Face write it.

use std::fs::File;
use std::path::Path;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use serde_json::Value;

use super::line::{Cell, Line, Position, Problem, Take};
use crate::model::cell_text;

/// NaN becomes null, and bytes become base64.
fn value(field: &Field) -> Value {
    match field {
        // Widened as it is, 0.1 would become 0.10000000149.
        Field::Float(number) => number
            .to_string()
            .parse::<f64>()
            .map_or(Value::Null, Value::from),
        Field::ListInternal(list) => list.elements().iter().map(value).collect(),
        Field::Group(row) => row
            .get_column_iter()
            .map(|(name, inner)| (name.clone(), value(inner)))
            .collect(),
        Field::MapInternal(map) => {
            let entries = map.entries().iter();
            entries
                .map(|(key, inner)| (cell_text(&value(key)), value(inner)))
                .collect()
        }
        other => other.to_json_value(),
    }
}

pub fn read(path: &Path, take: Take) -> Result<(), Problem> {
    let unreadable = |error| Problem::whole(format!("it cannot be read as Parquet: {error}"));
    let file = SerializedFileReader::new(File::open(path)?).map_err(unreadable)?;
    for (row, number) in file.get_row_iter(None).map_err(unreadable)?.zip(1..) {
        let row = row.map_err(unreadable)?;
        // pandas stores a data frame's index under such a name.
        let columns = row
            .get_column_iter()
            .filter(|(name, _)| !name.starts_with("__index_level_"));
        take(Line {
            position: Position::Row(number),
            cells: columns
                .map(|(name, field)| Cell::new(name.as_str().into(), value(field)))
                .collect(),
        })?;
    }
    Ok(())
}
