//! `json`: credit for each field of the right answer.

use serde_json::Value;

use super::text;
use crate::model::{cell_text, json_in};

fn fields(value: Value) -> Vec<(String, Value)> {
    match value {
        Value::Object(fields) => fields.into_iter().collect(),
        Value::Array(entries) => (1_u32..)
            .map(|place| place.to_string())
            .zip(entries)
            .collect(),
        _ => Vec::new(),
    }
}

/// The right answer as an object or a list. The error ends "its answer is X, which".
pub fn right_fields(cell: &Value) -> Result<Value, &'static str> {
    let parsed = cell
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok());
    match parsed.unwrap_or_else(|| cell.clone()) {
        Value::Object(fields) if !fields.is_empty() => Ok(fields.into()),
        list @ Value::Array(_) => Ok(list),
        _ => Err("is no JSON object with fields, and no list. Correct it, or use another `match`"),
    }
}

fn is_equal(given: &Value, right: &Value) -> bool {
    match (given, right) {
        (Value::String(given), Value::String(right)) => text::equals(given, right),
        (Value::Number(given), Value::Number(right)) if given.is_f64() || right.is_f64() => {
            given.as_f64() == right.as_f64()
        }
        (Value::Array(given), Value::Array(right)) => {
            given.len() == right.len()
                && given
                    .iter()
                    .zip(right)
                    .all(|(given, right)| is_equal(given, right))
        }
        (Value::Object(given), Value::Object(right)) => {
            let has = |(name, right)| {
                given
                    .get::<String>(name)
                    .is_some_and(|given| is_equal(given, right))
            };
            given.len() == right.len() && right.iter().all(has)
        }
        _ => given == right,
    }
}

/// The share of the fields that are equal, and each field's score.
/// The share is `None` if the reply holds no JSON of the right answer's kind.
pub fn score(given: &Value, cell: &Value) -> (Option<f64>, Vec<(String, f64)>) {
    let right = right_fields(cell).unwrap_or_default();
    let is_list = right.is_array();
    let is_of_its_kind = if is_list {
        Value::is_array
    } else {
        Value::is_object
    };
    let mut all = json_in(&cell_text(given), is_of_its_kind).0;
    // A remark after the answer may mention `{}`.
    all.sort_by_key(|value| !fields(value.clone()).is_empty());
    let found = all.pop();
    let has_json = found.is_some();
    let given = fields(found.unwrap_or_default());
    let mark = |(name, right): (String, Value)| {
        let is_right = given
            .iter()
            .any(|(other, given)| *other == name && is_equal(given, &right));
        (name, f64::from(is_right))
    };
    let marks: Vec<_> = fields(right).into_iter().map(mark).collect();
    // An entry too many in a list is a wrong one, such as a call that should not have been made.
    let size = if is_list {
        marks.len().max(given.len())
    } else {
        marks.len()
    };
    let sum = marks.iter().fold(0.0, |sum, (_, score)| sum + score);
    let share = if size == 0 { 1.0 } else { sum / size as f64 };
    (has_json.then_some(share), marks)
}
