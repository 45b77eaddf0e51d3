//! Whether a reply under status 200 holds an answer. One that does not is the provider's failure.

use serde_json::Value;

use crate::model::list;
use crate::model::{Api, without_thinking};

/// The reasons for which a server, and not its model, ends a reply.
const BROKEN_OFF: [&str; 15] = [
    // Servers that speak Chat
    "abort",
    "aborted",
    "cancelled",
    "insufficient_system_resource",
    "network_error",
    "server_error",
    "timeout",
    // Anthropic
    "schema_enforcement_failed",
    // Responses
    "failed",
    // Gemini
    "OTHER",
    "IMAGE_OTHER",
    "FINISH_REASON_UNSPECIFIED",
    "MISSING_THOUGHT_SIGNATURE",
    "PUP_LIMITED_DISABLED",
    "NO_IMAGE",
];

/// What the events of one reply have held so far.
#[derive(Default)]
pub struct Progress {
    /// It has the shape of the API's reply.
    pub is_reply: bool,
    has_answer: bool,
    has_thinking: bool,
    /// Chat's text, in which a model may think between tags.
    text: String,
    reason: Option<String>,
}

fn is_filled(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(all) => !all.is_empty(),
        other => other.is_object(),
    }
}

impl Progress {
    pub fn see(&mut self, api: Api, event: &Value) {
        self.is_reply |= ["data", "embedding", "embeddings"]
            .iter()
            .any(|key| is_filled(&event[key]));
        match api {
            Api::Chat => list(&event["choices"])
                .iter()
                .for_each(|choice| self.see_choice(choice)),
            Api::Messages => {
                self.is_reply |= event["content"].is_array() || event["type"] == "message_start";
                let blocks = list(&event["content"])
                    .iter()
                    .chain(event.get("content_block"));
                blocks.for_each(|block| self.see_block(block));
                self.has_answer |= is_filled(&event["delta"]["text"]);
                self.see_reason(&event.get("delta").unwrap_or(event)["stop_reason"]);
            }
            Api::Responses => {
                let response = event.get("response").unwrap_or(event);
                self.is_reply |= response["output"].is_array() || event["response"].is_object();
                let items = list(&response["output"]).iter().chain(event.get("item"));
                items.for_each(|item| self.see_block(item));
                self.see_reason(&response["status"]);
                self.see_reason(&response["incomplete_details"]["reason"]);
            }
            Api::Gemini => {
                self.is_reply |= is_filled(&event["candidates"])
                    || event["promptFeedback"]["blockReason"].is_string();
                list(&event["candidates"][0]["content"]["parts"])
                    .iter()
                    .for_each(|part| self.see_block(part));
                self.see_reason(&event["candidates"][0]["finishReason"]);
            }
        }
    }

    fn see_choice(&mut self, choice: &Value) {
        self.is_reply |= ["message", "delta", "text", "finish_reason"]
            .iter()
            .any(|key| !choice[key].is_null());
        for message in [&choice["message"], &choice["delta"]] {
            let content = &message["content"];
            list(content).iter().for_each(|block| self.see_block(block));
            self.text += content.as_str().unwrap_or_default();
            self.has_answer |= is_filled(&message["tool_calls"]);
            self.has_thinking |=
                is_filled(&message["reasoning_content"]) || is_filled(&message["reasoning"]);
        }
        self.see_reason(&choice["finish_reason"]);
    }

    fn see_block(&mut self, block: &Value) {
        let kind = block["type"].as_str().unwrap_or_default();
        if kind.ends_with("thinking") || kind == "reasoning" || block["thought"] == true {
            self.has_thinking = true;
        } else {
            self.has_answer |= block.get("text").is_none_or(is_filled);
        }
    }

    fn see_reason(&mut self, reason: &Value) {
        if let Some(reason) = reason.as_str() {
            self.reason = Some(reason.to_owned());
        }
    }

    /// Why the reply is a provider's failure, or `None` if it is usable. With tools, a reply that
    /// is only thinking and a malformed call are both allowed, since the agent's loop handles them.
    pub fn lack(&self, has_tools: bool, was_stopped: bool) -> Option<String> {
        let is_broken = |reason: &&str| {
            BROKEN_OFF.contains(reason) || *reason == "MALFORMED_RESPONSE" && !has_tools
        };
        let has_answer = self.has_answer || !without_thinking(&self.text).trim().is_empty();
        let has_thinking = self.has_thinking || !self.text.trim().is_empty();
        if let Some(reason) = self.reason.as_deref().filter(is_broken) {
            Some(format!(
                "the provider broke the reply off, with the reason {reason}"
            ))
        } else if !self.is_reply {
            Some("the reply is empty, or not in this API's form".into())
        } else if has_thinking && !has_answer && !has_tools && !was_stopped {
            Some("the reply is all thinking and has no answer, as when a server's reasoning parser does not fit its model".into())
        } else {
            None
        }
    }
}
