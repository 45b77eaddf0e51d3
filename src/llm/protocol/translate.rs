//! A conversation in OpenAI's Chat form, as a dataset has it, in the words of each API.

use serde_json::{Value, json};

use super::conversation::{Call, Tool};
use super::json::{string, text_of, tool};
use crate::model::Api;
use crate::model::list;

/// Gemini 3 refuses a call without the signature of the thought that led to it, or this in its place.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

/// One piece of a message.
enum Piece {
    Text(String),
    /// An address, or a `data:` URL.
    Image(String),
    Call(Call),
    /// With the call that it answers.
    Result(Call, String),
}

/// A conversation, ready for one API.
pub struct Translated {
    pub system: String,
    pub messages: Vec<Value>,
}

/// `messages` have passed [`fault_in_messages`].
pub fn translate(api: Api, messages: Vec<Value>) -> Translated {
    let write: fn(bool, Vec<Piece>) -> Vec<Value> = match api {
        Api::Chat => {
            return Translated {
                system: String::new(),
                messages,
            };
        }
        Api::Messages => for_anthropic,
        Api::Responses => for_responses,
        Api::Gemini => for_gemini,
    };
    let (system, turns): (Vec<_>, Vec<_>) = messages.iter().partition(|message| is_system(message));
    let calls: Vec<_> = turns.iter().flat_map(|message| calls(message)).collect();
    // The results of calls that were made together must come in one message.
    let is_result = |message: &Value| message["role"] == "tool";
    let groups = turns.chunk_by(|one, other| is_result(one) && is_result(other));
    let messages = groups.flat_map(|group| {
        let pieces = group.iter().flat_map(|message| pieces(message, &calls));
        write(group[0]["role"] == "assistant", pieces.collect())
    });
    let system = system.iter().map(|message| text_of(&message["content"]));
    Translated {
        system: Vec::from_iter(system).join("\n\n"),
        messages: messages.collect(),
    }
}

/// Why a cell is no conversation, if it is none.
pub fn fault_in_messages(cell: &Value) -> Option<&'static str> {
    let messages = list(cell);
    let has_role = |message: &Value| {
        is_system(message)
            || matches!(
                message["role"].as_str(),
                Some("user" | "assistant" | "tool")
            )
    };
    let has_content = |message: &Value| {
        let content = &message["content"];
        content.is_string() || content.is_array() || !calls(message).is_empty()
    };
    let is_known = |part: &Value| part["text"].is_string() || image_url(part).is_some();
    let mut parts = messages
        .iter()
        .flat_map(|message| list(&message["content"]));
    if messages.iter().all(is_system) {
        Some("it is no list of messages")
    } else if !messages.iter().all(has_role) {
        Some("a message's `role` is not system, developer, user, assistant or tool")
    } else if !messages.iter().all(has_content) {
        Some("a message has no `content`")
    } else {
        (!parts.all(is_known)).then_some("a part of a message is neither `text` nor `image_url`")
    }
}

/// Tools as Chat declares them, or without the `function` around each. `None` if one has no name.
pub fn read_tools(cell: &Value) -> Option<Vec<Tool>> {
    let read = |declared: &Value| {
        let declared = declared.get("function").unwrap_or(declared);
        let key = if declared["input_schema"].is_null() {
            "parameters"
        } else {
            "input_schema"
        };
        let mut tool = tool(declared, key);
        if tool.schema.is_null() {
            tool.schema = json!({ "type": "object", "properties": {} });
        }
        Some(tool).filter(|tool| !tool.name.is_empty())
    };
    cell.as_array()?.iter().map(read).collect()
}

/// Adds images to the last message of the user.
pub fn attach_images(messages: &mut [Value], urls: &[Value]) {
    let last = messages
        .iter_mut()
        .rfind(|message| message["role"] == "user");
    let Some(message) = last.filter(|_| !urls.is_empty()) else {
        return;
    };
    let mut parts = match message["content"].take() {
        Value::Array(parts) => parts,
        text => vec![json!({ "type": "text", "text": text })],
    };
    parts.extend(
        urls.iter()
            .map(|url| json!({ "type": "image_url", "image_url": { "url": url } })),
    );
    message["content"] = parts.into();
}

fn is_system(message: &Value) -> bool {
    matches!(message["role"].as_str(), Some("system" | "developer"))
}

fn image_url(part: &Value) -> Option<&str> {
    part["image_url"]["url"]
        .as_str()
        .or(part["image_url"].as_str())
}

fn calls(message: &Value) -> Vec<Call> {
    let mut calls = super::chat::calls(message);
    for call in calls.iter_mut().filter(|call| !call.input.is_object()) {
        call.input = json!({});
    }
    calls
}

fn pieces(message: &Value, all_calls: &[Call]) -> Vec<Piece> {
    let content = &message["content"];
    if message["role"] == "tool" {
        let id = string(&message["tool_call_id"]);
        let call = all_calls.iter().find(|call| call.id == id).cloned();
        let name = string(&message["name"]);
        let call = call.unwrap_or(Call {
            id,
            name,
            input: Value::Null,
        });
        return vec![Piece::Result(call, text_of(content))];
    }
    let part = |part: &Value| match image_url(part) {
        Some(url) => Piece::Image(url.into()),
        None => Piece::Text(string(&part["text"])),
    };
    let text = content.as_str().map(|text| Piece::Text(text.into()));
    (text.into_iter().chain(list(content).iter().map(part)))
        .filter(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()))
        .chain(calls(message).into_iter().map(Piece::Call))
        .collect()
}

/// The media type and the base64 of a `data:` URL.
fn inline(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("data:")?.split_once(";base64,")
}

fn for_anthropic(is_model: bool, pieces: Vec<Piece>) -> Vec<Value> {
    let source = |url: &str| match inline(url) {
        Some((kind, data)) => json!({ "type": "base64", "media_type": kind, "data": data }),
        None => json!({ "type": "url", "url": url }),
    };
    let block = |piece| match piece {
        Piece::Text(text) => json!({ "type": "text", "text": text }),
        Piece::Image(url) => json!({ "type": "image", "source": source(&url) }),
        Piece::Call(Call { id, name, input }) => {
            json!({ "type": "tool_use", "id": id, "name": name, "input": input })
        }
        Piece::Result(call, text) => {
            json!({ "type": "tool_result", "tool_use_id": call.id, "content": text })
        }
    };
    let role = if is_model { "assistant" } else { "user" };
    vec![json!({ "role": role, "content": Value::from_iter(pieces.into_iter().map(block)) })]
}

fn for_responses(is_model: bool, pieces: Vec<Piece>) -> Vec<Value> {
    let (role, kind) = if is_model {
        ("assistant", "output_text")
    } else {
        ("user", "input_text")
    };
    let mut parts = Vec::new();
    let mut items = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Text(text) => parts.push(json!({ "type": kind, "text": text })),
            Piece::Image(url) => parts.push(json!({ "type": "input_image", "image_url": url })),
            Piece::Call(Call { id, name, input }) => items.push(json!({
                "type": "function_call",
                "call_id": id,
                "name": name,
                "arguments": input.to_string(),
            })),
            Piece::Result(call, text) => {
                items.push(
                    json!({ "type": "function_call_output", "call_id": call.id, "output": text }),
                );
            }
        }
    }
    let message = (!parts.is_empty()).then(|| json!({ "role": role, "content": parts }));
    message.into_iter().chain(items).collect()
}

fn for_gemini(is_model: bool, pieces: Vec<Piece>) -> Vec<Value> {
    let part = |piece| match piece {
        Piece::Text(text) => json!({ "text": text }),
        Piece::Image(url) => match inline(&url) {
            Some((kind, data)) => json!({ "inlineData": { "mimeType": kind, "data": data } }),
            None => json!({ "fileData": { "fileUri": url } }),
        },
        Piece::Call(Call { name, input, .. }) => json!({
            "functionCall": { "name": name, "args": input },
            "thoughtSignature": NO_SIGNATURE,
        }),
        Piece::Result(call, text) => {
            json!({ "functionResponse": { "name": call.name, "response": { "output": text } } })
        }
    };
    let role = if is_model { "model" } else { "user" };
    vec![json!({ "role": role, "parts": Value::from_iter(pieces.into_iter().map(part)) })]
}
