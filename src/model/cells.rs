//! What a cell holds, whichever format its file has.

use std::sync::LazyLock;

use regex::{Regex, regex};
use serde_json::Value;

const MOST_OPTIONS: usize = 26;

/// A cell as a person would write it. A null is empty.
pub fn cell_text(cell: &Value) -> String {
    match cell {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// A JSON list's entries. Any other value has none.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The texts of a list that stands in a CSV cell, as JSON or as Python prints it.
pub fn texts_in(cell: &str) -> Option<Vec<String>> {
    const QUOTED: &str = r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#;
    fn pattern(text: &str) -> Regex {
        Regex::new(text).expect("a valid pattern")
    }
    // NumPy prints no commas.
    static LIST: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"^\s*\[\s*(?:(?:{QUOTED})[,\s]*)*\]\s*$")));
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| pattern(QUOTED));
    let escape = regex!(r#"\\([\\'"])"#);
    if !LIST.is_match(cell) {
        return None;
    }
    let unquoted = |entry: &str| {
        escape
            .replace_all(&entry[1..entry.len() - 1], "$1")
            .into_owned()
    };
    let of_python = || {
        ENTRY
            .find_iter(cell)
            .map(|entry| unquoted(entry.as_str()))
            .collect()
    };
    Some(serde_json::from_str(cell).unwrap_or_else(|_| of_python()))
}

/// The options of a multiple-choice question, in order, if each can have a letter.
pub fn lettered_options(cell: &Value) -> Option<Vec<String>> {
    let options: Vec<_> = match cell {
        Value::Array(options) => options.iter().map(cell_text).collect(),
        // As in ARC and CommonsenseQA: the texts, beside their labels.
        Value::Object(fields) if fields.contains_key("text") => lettered_options(&fields["text"])?,
        Value::Object(by_letter) => by_letter.values().map(cell_text).collect(),
        Value::String(text) => match serde_json::from_str(text) {
            Ok(parsed @ (Value::Array(_) | Value::Object(_))) => lettered_options(&parsed)?,
            _ => texts_in(text)?,
        },
        _ => return None,
    };
    Some(options).filter(|options| options.len() <= MOST_OPTIONS)
}

/// JSON with its keys in order, so that equal values give equal texts.
pub fn sorted_json(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_texts_is_read_as_json_python_or_numpy_writes_it() {
        for cell in [r#"["it's", "b"]"#, r#"["it's", 'b']"#, r"['it\'s' 'b']"] {
            assert_eq!(texts_in(cell).unwrap(), ["it's", "b"], "{cell}");
        }
        assert_eq!(texts_in("[1, 2]"), None);
        assert_eq!(texts_in("['a'] or ['b']"), None);
    }
}
