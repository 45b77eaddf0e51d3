//! The input and output files of OpenAI's Batch API, joined by `custom_id`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::messages::Logged;
use super::span::{Call, Span};
use super::span::{Format, Sink};
use super::usage::usage;
use super::values::text;

#[derive(Default)]
pub struct Batch {
    /// Lines whose other half is yet to come.
    waiting: BTreeMap<String, Value>,
}

fn span(input: &Value, output: &Value) -> Span {
    let response = &output["response"]["body"];
    let usage = usage(&response["usage"]);
    let call = Call {
        logger: "batch".into(),
        model: text(&input["body"]["model"]),
        answered_by: text(&response["model"]),
        is_batch: true,
        is_unbilled: usage.is_none() && !(output["error"].is_null() && response["error"].is_null()),
        usage,
        content: Logged::new(&input["body"], response).content(),
        ..Call::default()
    };
    Span {
        call: Some(call),
        ..Span::default()
    }
}

fn is_input(line: &Value) -> bool {
    line["body"].is_object()
}

fn alone(line: &Value) -> Span {
    if is_input(line) {
        span(line, &Value::Null)
    } else {
        span(&Value::Null, line)
    }
}

impl Format for Batch {
    fn name(&self) -> &'static str {
        "OpenAI's Batch files"
    }

    fn content_setting(&self) -> &'static str {
        "name the batch's input file too"
    }

    fn recognises(&self, record: &Value) -> bool {
        record["custom_id"].is_string() && (is_input(record) || record.get("response").is_some())
    }

    fn read(&mut self, line: &Value, sink: Sink) {
        let id = text(&line["custom_id"]).unwrap_or_default();
        match self.waiting.remove(&id) {
            Some(other) if is_input(&other) && !is_input(line) => sink(span(&other, line)),
            Some(other) if is_input(line) && !is_input(&other) => sink(span(line, &other)),
            // Another batch may have used the same id.
            other => {
                other.iter().map(alone).for_each(sink);
                self.waiting.insert(id, line.clone());
            }
        }
    }

    fn finish(&mut self, sink: Sink) {
        self.waiting.values().map(alone).for_each(sink);
    }
}
