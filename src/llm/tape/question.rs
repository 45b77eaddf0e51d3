//! A request, cut down to what can change its reply, and the same in every API.

use regex::Regex;
use serde_json::{Value, json};

use super::local::untagged;
use super::shown::{attachments, error_marks, field_orders};
use crate::llm::protocol::{Conversation, Tool, Turn, wants_confidence};
use crate::model::{Api, Fields, Hash, sorted_json};

/// Keys that the conversation covers, or that do not change what a model says.
const NO_SETTINGS: [&str; 23] = [
    "cache_control",
    "client_metadata",
    "contents",
    "generationConfig",
    "include",
    "instructions",
    "labels",
    "logprobs",
    "messages",
    "metadata",
    "model",
    "prompt_cache_key",
    "prompt_cache_retention",
    "responseLogprobs",
    "safety_identifier",
    "session_id",
    "store",
    "stream",
    "stream_options",
    "system",
    "systemInstruction",
    "tools",
    "user",
];
/// The settings that hold what is to be embedded.
const INPUTS: [&str; 3] = ["input", "content", "requests"];
/// Settings of our own, for what the messages and tools leave out. A log from elsewhere has none.
pub const FIELD_ORDER: &str = "field_order";
pub const ERROR_MARKS: &str = "tool_errors";

/// What a recording must have been asked, to answer a request.
#[derive(Clone)]
pub struct Question {
    pub model: String,
    /// These and the tools are written as in OpenAI's Chat.
    pub messages: Vec<Value>,
    pub tools: Vec<Value>,
    pub settings: Fields,
    pub wants_confidence: bool,
}

pub fn message(turn: &Turn) -> Value {
    match turn {
        Turn::User(text) => json!({ "role": "user", "content": untagged(text) }),
        Turn::Model(text) => json!({ "role": "assistant", "content": text }),
        Turn::Answer(text) => json!({ "role": "tool", "content": text }),
        Turn::Call(call) => {
            let function = json!({ "name": call.name, "arguments": sorted_json(&call.input) });
            let call = json!({ "type": "function", "function": function });
            json!({ "role": "assistant", "content": "", "tool_calls": [call] })
        }
    }
}

fn tool(tool: &Tool) -> Value {
    let function = json!({
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.schema,
    });
    json!({ "type": "function", "function": function })
}

/// As text, without the empty `items` and `properties` that only some APIs need in a schema.
pub fn canonical(value: &Value) -> String {
    let mut text = sorted_json(value);
    for empty in [r#""items":{},"#, r#""properties":{},"#] {
        text = text.replace(empty, "");
    }
    text
}

/// A setting under the name that a tape gives it. 0 and 0.0 are one temperature.
pub fn setting(name: &str, value: &Value) -> (String, Value) {
    let name = match name {
        "max_tokens" | "max_completion_tokens" | "maxOutputTokens" => "max_output_tokens",
        "reasoning_effort" => "effort",
        "topP" => "top_p",
        name => name,
    };
    (
        name.to_owned(),
        value.as_f64().map_or_else(|| value.clone(), Value::from),
    )
}

/// The tools that the provider runs itself, such as a web search. A conversation knows only those
/// that the client runs.
fn hosted_tools(api: Api, request: &Value) -> Vec<Value> {
    let is_hosted = |tool: &&Value| match api {
        Api::Chat | Api::Responses => !matches!(
            tool["type"].as_str(),
            None | Some("function" | "custom" | "namespace")
        ),
        Api::Messages => tool["input_schema"].is_null(),
        Api::Gemini => tool["functionDeclarations"].is_null(),
    };
    let tools = request["tools"].as_array().into_iter().flatten();
    tools.filter(is_hosted).cloned().collect()
}

fn settings(api: Api, request: &Value) -> Fields {
    let hosted = hosted_tools(api, request);
    let hosted = (!hosted.is_empty()).then(|| ("hosted_tools".to_owned(), hosted.into()));
    let is_setting =
        |key: &str| !NO_SETTINGS.contains(&key) && (api, key) != (Api::Responses, "input");
    [request, &request["generationConfig"]]
        .into_iter()
        .filter_map(Value::as_object)
        .flatten()
        .filter(|(key, value)| is_setting(key) && !value.is_null())
        .map(|(key, value)| setting(key, value))
        .chain(hosted)
        .collect()
}

impl Question {
    pub fn new(api: Api, model: &str, request: &Value) -> Self {
        let mut conversation = Conversation::read(api, request);
        attachments(request, &mut conversation.turns);
        let mut settings = settings(api, request);
        let mut orders = Vec::new();
        let schemas = conversation.tools.iter().map(|tool| &tool.schema);
        schemas
            .chain(&conversation.schema)
            .for_each(|schema| field_orders(schema, &mut orders));
        for (name, text) in [
            (FIELD_ORDER, orders.join(" ")),
            (ERROR_MARKS, error_marks(request)),
        ] {
            if !text.is_empty() {
                settings.insert(
                    name.into(),
                    format!("{:.12}", Hash::of(text).to_string()).into(),
                );
            }
        }
        let system = untagged(&conversation.system);
        let system =
            (!system.trim().is_empty()).then(|| json!({ "role": "system", "content": system }));
        Self {
            model: model.to_owned(),
            messages: system
                .into_iter()
                .chain(conversation.turns.iter().map(message))
                .collect(),
            tools: conversation.tools.iter().map(tool).collect(),
            settings,
            wants_confidence: wants_confidence(request),
        }
    }

    /// Each message and tool as it is matched, without what `ignore` finds in it.
    pub fn texts<'a>(&'a self, ignore: &'a [Regex]) -> impl Iterator<Item = String> {
        let without_ignored = |text: String| {
            ignore.iter().fold(text, |text, pattern| {
                pattern.replace_all(&text, "").into_owned()
            })
        };
        let messages = self.messages.iter().map(move |message| {
            let role = message["role"].as_str().unwrap_or_default();
            let text = match message.get("tool_calls") {
                Some(calls) => sorted_json(calls),
                None => message["content"].as_str().unwrap_or_default().to_owned(),
            };
            format!("{role}: {}", without_ignored(text).trim())
        });
        let tools = self
            .tools
            .iter()
            .map(|tool| format!("tool {}", canonical(&tool["function"])));
        let inputs = INPUTS.iter().filter_map(|name| self.settings.get(*name));
        messages
            .chain(tools.map(without_ignored))
            .chain(inputs.map(|input| format!("input {}", sorted_json(input))))
    }

    /// The same for requests that differ at most in their settings.
    pub fn key(&self, ignore: &[Regex]) -> Hash {
        Hash::of_parts([self.model.clone()].into_iter().chain(self.texts(ignore)))
    }
}
