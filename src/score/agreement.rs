//! Whether a reply says the same as the one in a log. That is no measure of being right.

use serde_json::Value;

use super::answer::{Answer, Scorer};
use super::error::Error;
use super::expect::is_same_text;
use crate::graph::arm::Ask;
use crate::model::{Score, cell_text, json_in, sorted_json};

/// Scores a row by a column that holds the logged reply: a text, or an object of `reply` and `tool_calls`.
pub struct Agreement {
    pub column: String,
}

/// Each call's name and arguments. Calls that are made at once have no order.
fn calls(list: Option<&Value>) -> Vec<(String, String)> {
    let call = |call: &Value| (cell_text(&call["name"]), sorted_json(&call["arguments"]));
    let mut calls: Vec<_> = list
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .map(call)
        .collect();
    calls.sort();
    calls
}

fn says_the_same(reply: &str, logged: &str) -> bool {
    let json = |text| {
        json_in(text, |value| value.is_object() || value.is_array())
            .0
            .pop()
    };
    match json(logged) {
        Some(logged) => json(reply) == Some(logged),
        None => reply.trim() == logged.trim() || is_same_text(reply, logged),
    }
}

impl Scorer for Agreement {
    fn score(&self, answer: &Answer) -> Result<Score, Error> {
        let logged = answer.row.columns.get(&self.column).unwrap_or_default();
        let logged_calls = calls(logged.get(Ask::TOOL_CALLS));
        let logged_text = cell_text(logged.get(Ask::REPLY).unwrap_or(logged));
        // The words around a call do not change what the app does next.
        let agrees = calls(answer.state.get(Ask::TOOL_CALLS)) == logged_calls
            && (!logged_calls.is_empty()
                || says_the_same(&cell_text(&answer.given()), &logged_text));
        Ok(answer.scored(agrees.into()))
    }

    fn is_free(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_agrees_by_its_values_and_text_by_its_words() {
        assert!(says_the_same(
            "```json\n{\"b\": 2, \"a\": 1}\n```",
            r#"{"a":1,"b":2}"#
        ));
        assert!(!says_the_same(r#"{"a": 1, "b": 3}"#, r#"{"a":1,"b":2}"#));
        assert!(says_the_same("**Approved.**", "APPROVED"));
        assert!(!says_the_same("not approved", "APPROVED"));
    }
}
