//! Choosing among the four APIs.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::address::RequestFields;
use super::conversation::{Conversation, Dialect, Reply, RequestOptions};
use super::json::{overlay, without_unset};
use super::{chat, gemini, messages, responses, sse};
use crate::model::list;
use crate::model::{Api, Buckets, Provider};

impl Conversation {
    pub fn read(api: Api, request: &Value) -> Self {
        match api {
            Api::Messages => messages::conversation(request),
            Api::Chat => chat::conversation(request),
            Api::Responses => responses::conversation(request),
            Api::Gemini => gemini::conversation(request),
        }
    }
}

/// Whether a request, in any of the APIs, asks for its tokens' probabilities.
pub fn wants_confidence(request: &Value) -> bool {
    request["logprobs"] == true
        || request["logprobs"] == 1
        || request["generationConfig"]["responseLogprobs"] == true
        || list(&request["include"])
            .iter()
            .any(|part| part == responses::LOGPROBS)
}

impl Reply {
    /// The body of a server's answer: one JSON document, or the frames of a stream.
    pub fn write(
        &self,
        api: Api,
        model: &str,
        usage: Buckets,
        asked: &RequestFields,
    ) -> Vec<String> {
        let whole = match api {
            Api::Messages => messages::reply(self, model, usage),
            Api::Chat => chat::reply(self, model, usage),
            Api::Responses => responses::reply(self, model, usage),
            Api::Gemini => gemini::reply(self, model, usage),
        };
        write_whole(api, whole, asked)
    }
}

/// The same for a reply that is already in the API's own words.
pub fn write_whole(api: Api, whole: Value, asked: &RequestFields) -> Vec<String> {
    match api {
        _ if !asked.streams() => vec![whole.to_string()],
        Api::Messages => messages::frames(whole),
        Api::Chat => chat::frames(whole, asked.wants_usage()),
        Api::Responses => super::response_events::frames(whole),
        Api::Gemini => vec![sse::frame(&whole)],
    }
}

impl Dialect {
    pub fn for_api(api: Api) -> &'static Self {
        match api {
            Api::Messages => &messages::DIALECT,
            Api::Responses => &responses::DIALECT,
            Api::Chat => &chat::DIALECT,
            Api::Gemini => &gemini::DIALECT,
        }
    }

    pub fn request(&self, options: &RequestOptions, messages: &[Value]) -> Value {
        let schema = options
            .schema
            .and_then(|schema| (self.schema)(schema, options.quirks));
        let told = options.schema.filter(|_| schema.is_none());
        let system = told.map(|schema| {
            format!(
                "{}\n\nReply with only a JSON object that meets this JSON Schema:\n{schema}",
                options.system
            )
        });
        let sent = RequestOptions {
            schema: schema.as_ref(),
            system: system.as_deref().map_or(options.system, str::trim_start),
            ..*options
        };
        let mut body = without_unset((self.body)(&sent, messages), 2);
        if told.is_some() && std::ptr::eq(self, &chat::DIALECT) {
            body["response_format"] = serde_json::json!({ "type": "json_object" });
        }
        overlay(&mut body, &options.sampling.extra_body.clone().into());
        body
    }
}

/// The API in which a model takes tools. Compatible servers speak Chat, so that is the default.
pub fn api_for(provider: Provider, model: &str) -> Api {
    // The codex and pro models have no Chat, and from GPT-5.4 on it refuses tools with reasoning.
    static ONLY_RESPONSES: LazyLock<Regex> = LazyLock::new(|| {
        let families = r"gpt-(5\.[4-9]|5\.\d\d|[6-9])|codex-|computer-use";
        let variants = r"(gpt-|o\d).*(codex|pro\b|deep-research)";
        Regex::new(&format!("^({families}|{variants})")).expect("a valid pattern")
    });
    match provider {
        Provider::Anthropic => Api::Messages,
        Provider::Google => Api::Gemini,
        Provider::Openai if ONLY_RESPONSES.is_match(model) => Api::Responses,
        Provider::Openai => Api::Chat,
    }
}
