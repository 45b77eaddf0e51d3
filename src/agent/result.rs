//! Finding a node's result in what it wrote, and holding it to the contract.

use serde_json::{Deserializer, Value};

use crate::arm::Contract;
use crate::journal::{Failure, FailureKind, Fields};
use crate::process::last_words;

/// Each failed attempt can scan to the end of the text, so their number is bounded.
const MAX_FALSE_STARTS: usize = 200;

/// The outermost JSON objects in a text that may have logs, prose or a code fence around them.
pub fn objects(text: &str) -> Vec<Value> {
    let (mut found, mut rest, mut false_starts) = (Vec::new(), text, 0);
    while let Some(start) = rest.find('{').filter(|_| false_starts < MAX_FALSE_STARTS) {
        let mut values = Deserializer::from_str(&rest[start..]).into_iter();
        let length = match values.next() {
            Some(Ok(value)) => {
                found.push(value);
                values.byte_offset()
            }
            _ => {
                false_starts += usize::from(rest[start + 1..].trim_start().starts_with('"'));
                1
            }
        };
        rest = &rest[start + length..];
    }
    found
}

pub fn from_value(contract: Option<&Contract>, value: &Value) -> Result<Fields, Failure> {
    match (contract, value) {
        (None, _) => Ok(Fields::new()),
        (_, Value::String(text)) => from_text(contract, text),
        (Some(contract), value) => contract
            .accept(value)
            .map_err(|why| FailureKind::Contract.with(format!("its result breaks the contract: {why}"))),
    }
}

/// The last object counts: an earlier one is a draft or a line of a log.
pub fn from_text(contract: Option<&Contract>, text: &str) -> Result<Fields, Failure> {
    match contract.map(|_| objects(text).pop()) {
        None => Ok(Fields::new()),
        Some(Some(value)) => from_value(contract, &value),
        Some(None) => {
            let words = last_words(text.as_bytes());
            Err(FailureKind::Contract.with(format!("its contract needs a JSON object, but it answered {words:?}")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_result_is_found_among_logs_and_fences() {
        let text = "\u{feff}using ${x} {\"draft\":1}\r\n```json\n{\n \"a\": {\"b\": \"}\"}\n}\n```\nDone.";
        assert_eq!(objects(text), [json!({"draft": 1}), json!({"a": {"b": "}"}})]);
    }
}
