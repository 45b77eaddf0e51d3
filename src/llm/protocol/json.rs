//! Reading the shapes that the APIs share. What is missing reads as empty.

use serde_json::Value;

use super::conversation::Tool;
use crate::model::list;

pub fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Content that is a string or a list of parts, as one text.
pub fn text_of(content: &Value) -> String {
    let parts = || {
        list(content)
            .iter()
            .filter_map(|part| part["text"].as_str())
            .collect::<Vec<_>>()
            .join("\n")
    };
    content.as_str().map_or_else(parts, str::to_owned)
}

pub fn tool(declared: &Value, schema: &str) -> Tool {
    let name = string(&declared["name"]);
    let description = string(&declared["description"]);
    Tool {
        name,
        description,
        schema: declared[schema].clone(),
    }
}

/// OpenAI's APIs send arguments as JSON inside a string.
pub fn arguments(value: &Value) -> Value {
    value
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_else(|| value.clone())
}

/// A provider's own words for an error, from any of the shapes in use.
pub fn error_message(body: &Value) -> Option<String> {
    let pointers = [
        "/error/message",
        "/response/error/message",
        "/0/error/message",
        "/error",
        "/message",
        "/detail",
    ];
    let found = pointers
        .iter()
        .find_map(|place| body.pointer(place).filter(|value| !value.is_null()))?;
    Some(
        found
            .as_str()
            .map_or_else(|| found.to_string(), str::to_owned),
    )
}

pub fn user_message(text: &str) -> Value {
    serde_json::json!({ "role": "user", "content": text })
}

/// `None` for no tools, since some servers refuse an empty list.
pub fn declared(tools: &[Tool], declare: fn(&Tool) -> Value) -> Option<Value> {
    (!tools.is_empty()).then(|| tools.iter().map(declare).collect())
}

/// Lays `new` over `old`, object by object. A null in it changes nothing.
pub fn overlay(old: &mut Value, new: &Value) {
    match (old, new) {
        (_, Value::Null) => {}
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in new {
                overlay(old.entry(key).or_insert(Value::Null), value);
            }
        }
        (old, new) => *old = new.clone(),
    }
}

/// Drops the settings that are not set. It goes no deeper than settings lie.
pub fn without_unset(mut body: Value, depth: u8) -> Value {
    if let (Value::Object(fields), 1..) = (&mut body, depth) {
        fields.retain(|_, value| {
            *value = without_unset(value.take(), depth - 1);
            !value.is_null()
                && (depth == 1 || value.as_object().is_none_or(|inner| !inner.is_empty()))
        });
    }
    body
}
