//! A streamed reply, put together as the body that would have come without streaming.

use serde_json::{Value, json};

use super::json::overlay;
use super::sse::{self, Splitter};
use crate::model::Api;
use crate::model::list;

/// `bytes` are a stream of events, or JSON.
pub fn whole_reply(api: Api, bytes: &[u8]) -> Option<Value> {
    let events = match serde_json::from_slice(bytes) {
        Ok(Value::Array(chunks)) => chunks,
        Ok(whole) => return Some(whole),
        Err(_) => events(bytes),
    };
    let whole = match api {
        Api::Chat => chat(&events),
        Api::Messages => messages(&events),
        Api::Responses => responses(&events),
        Api::Gemini => gemini(&events),
    };
    whole.is_object().then_some(whole)
}

fn events(bytes: &[u8]) -> Vec<Value> {
    let mut splitter = Splitter::default();
    let mut frames = splitter.push(bytes);
    frames.push(splitter.finish());
    let parsed = frames
        .iter()
        .filter_map(|frame| serde_json::from_slice(&sse::data(frame)).ok());
    parsed.filter(Value::is_object).collect()
}

/// The keys whose text comes in pieces.
const PIECEWISE: [&str; 9] = [
    "arguments",
    "content",
    "partial_json",
    "reasoning",
    "reasoning_content",
    "refusal",
    "signature",
    "text",
    "thinking",
];

/// Adds a piece of a reply to what has come so far. An element of a list is known by its `index`.
fn grow(so_far: &mut Value, piece: &Value, key: &str) {
    match (so_far, piece) {
        (_, Value::Null) => {}
        (Value::String(text), Value::String(more)) if PIECEWISE.contains(&key) => *text += more,
        (Value::String(_), Value::String(more)) if more.is_empty() => {}
        (Value::Object(fields), Value::Object(more)) => {
            for (key, value) in more {
                grow(fields.entry(key).or_insert(Value::Null), value, key);
            }
        }
        (Value::Array(elements), Value::Array(more)) => {
            for piece in more {
                let index = piece.get("index");
                let is_same =
                    |element: &&mut Value| index.is_some() && element.get("index") == index;
                match elements.iter_mut().find(is_same) {
                    Some(element) => grow(element, piece, key),
                    None => elements.push(piece.clone()),
                }
            }
        }
        (so_far, piece) => *so_far = piece.clone(),
    }
}

fn elements(list: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    list.and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .filter(|element| element.is_object())
}

fn chat(chunks: &[Value]) -> Value {
    let mut whole = json!({});
    chunks.iter().for_each(|chunk| grow(&mut whole, chunk, ""));
    whole["object"] = json!("chat.completion");
    for choice in elements(whole.get_mut("choices")) {
        choice["message"] = choice["delta"].take();
        overlay(&mut choice["message"], &json!({ "role": "assistant" }));
    }
    whole
}

fn messages(events: &[Value]) -> Value {
    let mut whole = json!({});
    let mut blocks = Vec::new();
    for event in events {
        match event["type"].as_str() {
            Some("message_start") => overlay(&mut whole, &event["message"]),
            Some("content_block_start") => blocks.push(event["content_block"].clone()),
            Some("content_block_delta") => {
                let mut piece = event["delta"].as_object().cloned().unwrap_or_default();
                piece.remove("type");
                if let Some(citation) = piece.remove("citation") {
                    piece.insert("citations".into(), json!([citation]));
                }
                if let Some(block) = blocks.last_mut() {
                    grow(block, &piece.into(), "");
                }
            }
            Some("message_delta") => {
                overlay(&mut whole, &event["delta"]);
                overlay(&mut whole, &json!({ "usage": event["usage"] }));
            }
            _ => {}
        }
    }
    for block in blocks.iter_mut().filter_map(Value::as_object_mut) {
        let text = block.remove("partial_json");
        if let Some(input) = text.and_then(|text| serde_json::from_str(text.as_str()?).ok()) {
            block.insert("input".into(), input);
        }
    }
    overlay(&mut whole, &json!({ "content": blocks }));
    whole
}

fn responses(events: &[Value]) -> Value {
    let last = events.iter().rev().find_map(|event| event.get("response"));
    let mut whole = last.cloned().unwrap_or_default();
    // Some servers leave out of the last event what they have already sent.
    if whole.is_object() && list(&whole["output"]).is_empty() {
        let done = events
            .iter()
            .filter(|event| event["type"] == "response.output_item.done");
        whole["output"] = done.map(|event| event["item"].clone()).collect();
    }
    whole
}

fn gemini(chunks: &[Value]) -> Value {
    let mut whole = json!({});
    let mut parts = Vec::<Value>::new();
    for chunk in chunks {
        overlay(&mut whole, chunk);
        for part in list(&chunk["candidates"][0]["content"]["parts"]) {
            let goes_on = |last: &&mut Value| {
                last["text"].is_string()
                    && part["text"].is_string()
                    && last["thought"] == part["thought"]
            };
            match parts.last_mut().filter(goes_on) {
                Some(last) => grow(last, part, ""),
                None => parts.push(part.clone()),
            }
        }
    }
    if let Some(candidate) = elements(whole.get_mut("candidates")).next() {
        candidate["content"] = json!({ "role": "model", "parts": parts });
    }
    whole
}
