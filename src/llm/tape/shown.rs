//! What a request shows a model beside the text of its conversation.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::llm::protocol::Turn;
use crate::model::{Hash, sorted_json};

/// Keys under which a request holds, or points to, input that is not text.
const ATTACHMENTS: [&str; 13] = [
    "cachedContent",
    "conversation",
    "file",
    "fileData",
    "file_data",
    "file_id",
    "file_url",
    "image_url",
    "inlineData",
    "inline_data",
    "input_audio",
    "previous_response_id",
    "source",
];
const HOLDERS: [&str; 7] = [
    "messages", "content", "contents", "parts", "input", "output", "system",
];
/// The kinds of part that a conversation or an attachment covers, and a model's own earlier thinking.
const COVERED: [&str; 22] = [
    "text",
    "input_text",
    "output_text",
    "message",
    "tool_use",
    "tool_result",
    "function_call",
    "function_call_output",
    "custom_tool_call",
    "custom_tool_call_output",
    "image",
    "image_url",
    "input_image",
    "input_file",
    "file",
    "input_audio",
    "thinking",
    "redacted_thinking",
    "reasoning",
    "additional_tools",
    "namespace",
    "function",
];
/// These differ from one run to the next, or are for the server alone.
const UNSEEN: [&str; 6] = [
    "id",
    "call_id",
    "tool_use_id",
    "status",
    "cache_control",
    "thoughtSignature",
];

/// The whole of a part that nothing else reads, such as a retrieved passage or a screenshot.
fn unread(part: &Value) -> Option<Turn> {
    let kind = match part["type"].as_str() {
        Some("document") if part["title"].is_null() && part["context"].is_null() => return None,
        Some(kind) if COVERED.contains(&kind) || part["tools"].is_array() => return None,
        Some(kind) => kind,
        None if part["name"].is_string()
            && matches!(part["role"].as_str(), Some("user" | "assistant" | "system")) =>
        {
            return Some(Turn::User(format!("[name {}]", part["name"])));
        }
        None => {
            let answer = &part["functionResponse"];
            let has_more = answer["response"]["output"].is_string()
                && answer["response"].as_object()?.len() > 1
                || answer["parts"].is_array();
            // Gemini also takes its keys in snake case, which a conversation does not read.
            let key = [
                "executableCode",
                "codeExecutionResult",
                "executable_code",
                "code_execution_result",
                "function_call",
                "function_response",
            ]
            .into_iter()
            .find(|key| part[key].is_object());
            key.or(has_more.then_some("functionResponse"))?
        }
    };
    let mut seen = part.as_object()?.clone();
    seen.retain(|key, _| !UNSEEN.contains(&key.as_str()));
    Some(Turn::User(format!(
        "[{kind} {}]",
        Hash::of(sorted_json(&seen.into()))
    )))
}

fn parts(holder: &Value) -> impl Iterator<Item = &Value> {
    HOLDERS
        .iter()
        .filter_map(|key| holder[key].as_array())
        .flatten()
}

/// Appends a turn with a hash for each image, file, stored context or unknown part, so that these
/// count when requests are matched.
pub fn attachments(value: &Value, found: &mut Vec<Turn>) {
    let fields: BTreeMap<_, _> = value.as_object().into_iter().flatten().collect();
    for (key, inner) in fields {
        if ATTACHMENTS.contains(&key.as_str()) && !inner.is_null() {
            found.push(Turn::User(format!(
                "[{key} {}]",
                Hash::of(sorted_json(inner))
            )));
        } else if HOLDERS.contains(&key.as_str()) {
            for part in inner.as_array().into_iter().flatten() {
                found.extend(unread(part));
                attachments(part, found);
            }
        }
    }
}

/// Whether each tool's result is marked as an error, in order.
pub fn error_marks(value: &Value) -> String {
    let of_part = |part: &Value| match part["type"].as_str() {
        Some("tool_result") => u8::from(part["is_error"] == true).to_string(),
        _ => error_marks(part),
    };
    parts(value).map(of_part).collect()
}

/// The names of each object's fields in the schemas within `value`, where their order can matter.
pub fn field_orders(value: &Value, found: &mut Vec<String>) {
    if let Some(fields) = value["properties"]
        .as_object()
        .filter(|fields| fields.len() > 1)
    {
        found.push(Vec::from_iter(fields.keys().map(String::as_str)).join(","));
    }
    let fields: BTreeMap<_, _> = value.as_object().into_iter().flatten().collect();
    let inner = fields
        .into_values()
        .chain(value.as_array().into_iter().flatten());
    inner.for_each(|inner| field_orders(inner, found));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::llm::tape::Question;
    use crate::model::Api;

    #[test]
    fn a_part_that_no_conversation_reads_is_in_the_match_without_its_id() {
        let passage = |text: &str, _: &str| {
            let found =
                json!({ "type": "search_result", "content": [{ "type": "text", "text": text }] });
            let result = json!({ "type": "tool_result", "content": [found] });
            Question::new(
                Api::Messages,
                "m",
                &json!({ "messages": [{ "role": "user", "content": [result] }] }),
            )
        };
        let printed = |text: &str, id: &str| {
            let item = json!({ "type": "shell_call_output", "call_id": id, "output": [{ "stdout": text }] });
            Question::new(Api::Responses, "m", &json!({ "input": [item] }))
        };
        let answered = |text: &str, _: &str| {
            let part =
                json!({ "function_response": { "name": "look", "response": { "content": text } } });
            Question::new(
                Api::Gemini,
                "m",
                &json!({ "contents": [{ "parts": [part] }] }),
            )
        };
        for question in [passage, printed, answered] {
            assert_eq!(
                question("blue", "a").key(&[]),
                question("blue", "b").key(&[])
            );
            assert_ne!(
                question("blue", "a").key(&[]),
                question("red", "a").key(&[])
            );
        }
    }
}
