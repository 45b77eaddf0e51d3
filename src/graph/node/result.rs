//! Finding a node's result in what it wrote, and holding it to the contract.

use serde_json::Value;

use crate::graph::arm::Contract;
use crate::model::{Failure, FailureKind, Fields, json_in, without_thinking};
use crate::workspace::process::{Output, last_words};

/// The outermost JSON objects in a text. One inside a list is none.
pub fn objects(text: &str) -> Vec<Value> {
    json_in(text, Value::is_object).0
}

/// Fails if the start of a child's result was dropped, since a part of it could pass for the whole.
pub fn check_whole(output: &Output) -> Result<(), Failure> {
    if !output.truncated {
        return Ok(());
    }
    // A whole result after a long log is fine. One that was cut still has brackets to close.
    let text = String::from_utf8_lossy(&output.stdout);
    let (objects, rest) = json_in(&text, Value::is_object);
    if !objects.is_empty() && !rest.contains(['}', ']']) {
        return Ok(());
    }
    Err(FailureKind::Contract.with(format!(
        "its output is longer than {} MiB, and its result was cut. Make the result smaller",
        output.stdout.len() >> 20
    )))
}

pub fn from_output(contract: Option<&Contract>, output: &Output) -> Result<Fields, Failure> {
    if contract.is_some() {
        check_whole(output)?;
    }
    from_text(contract, &String::from_utf8_lossy(&output.stdout))
}

pub fn from_value(contract: Option<&Contract>, value: &Value) -> Result<Fields, Failure> {
    match (contract, value) {
        (None, _) => Ok(Fields::new()),
        (_, Value::String(text)) => from_text(contract, text),
        (Some(contract), value) => contract.accept(value).map_err(|why| {
            FailureKind::Contract.with(format!("its result breaks the contract: {why}"))
        }),
    }
}

/// The last object counts: an earlier one is a draft or a line of a log.
pub fn from_text(contract: Option<&Contract>, text: &str) -> Result<Fields, Failure> {
    match contract.map(|_| objects(&without_thinking(text)).pop()) {
        None => Ok(Fields::new()),
        Some(Some(value)) => from_value(contract, &value),
        Some(None) => {
            let words = last_words(text.as_bytes());
            Err(FailureKind::Contract.with(format!(
                "its contract needs a JSON object, but it answered {words:?}"
            )))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_result_is_found_among_logs_and_fences() {
        let text =
            "\u{feff}using ${x} {\"draft\":1}\r\n```json\n{\n \"a\": {\"b\": \"}\"}\n}\n```\nDone.";
        assert_eq!(
            objects(text),
            [json!({"draft": 1}), json!({"a": {"b": "}"}})]
        );
        assert_eq!(objects("[info] [1] [\"é\n{{\"n\":1}"), [json!({"n": 1})]);
    }

    #[test]
    fn a_part_of_a_list_or_of_broken_json_is_no_result() {
        for text in [
            r#"[{"n":1},{"n":2}]"#,
            r#"{"result": {"n":1}, "oops"#,
            r#"{"result": {"n":1}, oops}"#,
        ] {
            assert_eq!(objects(text), [Value::Null; 0], "{text}");
        }
    }
}
