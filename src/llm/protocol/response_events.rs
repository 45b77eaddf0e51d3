//! A whole reply of OpenAI Responses as the stream of events that its SDK reads.

use serde_json::{Value, json};

use super::json::overlay;
use super::sse;
use crate::model::list;

/// The kinds of item that stream one text: each with that text's key, and its events' name.
const STREAMED: [(&str, &str, &str); 4] = [
    ("function_call", "arguments", "function_call_arguments"),
    ("custom_tool_call", "input", "custom_tool_call_input"),
    ("mcp_call", "arguments", "mcp_call_arguments"),
    (
        "code_interpreter_call",
        "code",
        "code_interpreter_call_code",
    ),
];
/// The lists of parts that an item may have: each with its parts' events' name, and their index's.
const PARTS: [(&str, &str, &str); 2] = [
    ("summary", "reasoning_summary_part", "summary_index"),
    ("content", "content_part", "content_index"),
];

fn event(kind: &str, mut fields: Value) -> Value {
    fields["type"] = format!("response.{kind}").into();
    fields
}

fn of_part(part: &Value, name: &str) -> Vec<Value> {
    let (key, text_name) = match part["type"].as_str() {
        Some("refusal") => ("refusal", "refusal"),
        Some("summary_text") => ("text", "reasoning_summary_text"),
        Some("reasoning_text") => ("text", "reasoning_text"),
        _ => ("text", "output_text"),
    };
    let mut begun = part.clone();
    overlay(
        &mut begun,
        &json!({ key: "", "annotations": part.get("annotations").map(|_| json!([])) }),
    );
    let logprobs = list(&part["logprobs"]);
    let mut events = vec![
        event(&format!("{name}.added"), json!({ "part": begun })),
        event(
            &format!("{text_name}.delta"),
            json!({ "delta": part[key], "logprobs": logprobs }),
        ),
    ];
    for (index, annotation) in list(&part["annotations"]).iter().enumerate() {
        events.push(event(
            "output_text.annotation.added",
            json!({ "annotation_index": index, "annotation": annotation }),
        ));
    }
    events.push(event(
        &format!("{text_name}.done"),
        json!({ key: part[key], "logprobs": logprobs }),
    ));
    events.push(event(&format!("{name}.done"), json!({ "part": part })));
    events
}

fn of_item(item: &Value) -> Vec<Value> {
    let kind = item["type"].as_str().unwrap_or_default();
    let mut begun = item.clone();
    let mut events = Vec::new();
    if let Some((_, key, name)) = STREAMED.iter().find(|(streamed, ..)| *streamed == kind) {
        begun[key] = "".into();
        events.push(event(
            &format!("{name}.delta"),
            json!({ "delta": item[key] }),
        ));
        events.push(event(
            &format!("{name}.done"),
            json!({ *key: item[key], "name": item["name"] }),
        ));
    }
    for (key, name, index_key) in PARTS.into_iter().filter(|(key, ..)| item[key].is_array()) {
        begun[key] = json!([]);
        for (index, part) in list(&item[key]).iter().enumerate() {
            for mut event in of_part(part, name) {
                event[index_key] = index.into();
                events.push(event);
            }
        }
    }
    // A tool that the provider runs reports its progress.
    if [
        "web_search_call",
        "file_search_call",
        "code_interpreter_call",
        "image_generation_call",
        "mcp_call",
    ]
    .contains(&kind)
    {
        events.insert(0, event(&format!("{kind}.in_progress"), json!({})));
        events.push(event(&format!("{kind}.completed"), json!({})));
    }
    events.insert(0, event("output_item.added", json!({ "item": begun })));
    events.push(event("output_item.done", json!({ "item": item })));
    events
}

pub fn frames(whole: Value) -> Vec<String> {
    let mut begun = whole.clone();
    begun["status"] = json!("in_progress");
    begun["output"] = json!([]);
    begun["usage"] = Value::Null;
    let mut events =
        Vec::from(["created", "in_progress"].map(|kind| event(kind, json!({ "response": begun }))));
    for (index, item) in list(&whole["output"]).iter().enumerate() {
        for mut event in of_item(item) {
            overlay(
                &mut event,
                &json!({ "output_index": index, "item_id": item["id"] }),
            );
            events.push(event);
        }
    }
    let last = if whole["status"] == "incomplete" {
        "incomplete"
    } else {
        "completed"
    };
    events.push(event(last, json!({ "response": whole })));
    let numbered = |(number, mut event): (usize, Value)| {
        event["sequence_number"] = number.into();
        sse::frame(&event)
    };
    events.into_iter().enumerate().map(numbered).collect()
}
