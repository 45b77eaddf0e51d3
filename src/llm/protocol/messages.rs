//! Anthropic Messages.

use serde_json::{Value, json};

use super::json::{declared, string, text_of, tool, user_message};
use super::usage::{ParsedUsage, Part, UsageEvent, Vocabulary, count, extra};
use super::{Call, Conversation, Dialect, Reply, RequestOptions, Tool, Turn, sse};
use crate::model::list;
use crate::model::{Buckets, Stop, Terms, Unit};

const VOCABULARY: Vocabulary = Vocabulary {
    covered: &[
        "cache_creation.ephemeral_1h_input_tokens",
        "cache_creation.ephemeral_5m_input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
        "input_tokens",
        "iterations",
        "output_tokens",
        "output_tokens_details.thinking_tokens",
        "server_tool_use.web_fetch_requests",
        "total_tokens",
    ],
    priced: &[("server_tool_use.web_search_requests", Unit::WebSearch)],
};

/// A refusal before any output is billed or not by its category, and no field says which.
const BILLED_REFUSALS: [&str; 3] = ["bio", "frontier_llm", "reasoning_extraction"];
const FREE_REFUSALS: [&str; 3] = ["cryptanalysis", "cyber", "general_harms"];

/// The refusals in one reply. With a fallback, a model that refuses hands over to another.
#[derive(Default)]
pub struct Refusals {
    /// For each model that refused, in order: its category, if it had written nothing.
    categories: Vec<Option<Value>>,
    has_written: bool,
    /// The last model refused too.
    is_final: bool,
}

impl Refusals {
    pub fn see(&mut self, event: &Value) {
        for block in list(&event["content"])
            .iter()
            .chain(event.get("content_block"))
        {
            if block["type"] == "fallback" {
                self.note(&block["trigger"]);
            } else {
                self.has_written = true;
            }
        }
        let ending = event.get("delta").unwrap_or(event);
        if ending["stop_reason"] == "refusal" && !self.is_final {
            self.is_final = true;
            self.note(&ending["stop_details"]);
        }
    }

    fn note(&mut self, details: &Value) {
        let has_written = std::mem::take(&mut self.has_written);
        self.categories
            .push((!has_written).then(|| details["category"].clone()));
    }
}

fn waive(terms: &mut Terms, category: &Value) {
    match category.as_str() {
        Some(known) if BILLED_REFUSALS.contains(&known) => {}
        Some(unknown) if !FREE_REFUSALS.contains(&unknown) => {
            terms.waived = true;
            terms.extras.extend(extra("stop_details.category", 1, None));
        }
        _ => terms.waived = true,
    }
}

fn stop(ending: &Value) -> Option<Stop> {
    match ending["stop_reason"].as_str()? {
        "refusal" => Some(Stop::Refused),
        "max_tokens" | "model_context_window_exceeded" => Some(Stop::CutOff),
        _ => None,
    }
}

pub fn usage_event(event: &Value) -> UsageEvent<'_> {
    let message = event
        .get("message")
        .filter(|inner| inner.is_object())
        .unwrap_or(event);
    UsageEvent {
        usage: &message["usage"],
        model: &message["model"],
        tier: &Value::Null,
        stop: stop(event.get("delta").unwrap_or(message)),
        beside: Vec::new(),
        failed: event["type"] == "error",
        finished: event["type"] == "message_delta",
    }
}

/// Where there are iterations the bill is their sum: the top level leaves compaction out.
pub fn reading(usage: &Value, refusals: &Refusals) -> ParsedUsage {
    let iterations = list(&usage["iterations"]);
    let reported = if iterations.is_empty() {
        std::slice::from_ref(usage)
    } else {
        iterations
    };
    let mut parts: Vec<_> = reported.iter().map(part).collect();
    if !iterations.is_empty() {
        share_out(part(usage), &mut parts);
    }
    // Compaction and advisors have parts of their own, which no refusal is about.
    let is_attempt = |usage: &Value| {
        usage["type"]
            .as_str()
            .is_none_or(|kind| matches!(kind, "message" | "fallback_message"))
    };
    let attempts = parts
        .iter_mut()
        .zip(reported)
        .filter(|(_, usage)| is_attempt(usage));
    for ((part, _), category) in attempts.zip(&refusals.categories) {
        if let Some(category) = category {
            waive(&mut part.terms, category);
        }
    }
    let lacks_a_count = |usage: &Value| {
        count(usage, &["/input_tokens"]).is_none() || count(usage, &["/output_tokens"]).is_none()
    };
    ParsedUsage {
        parts,
        mismatch: None,
        short: reported.iter().any(lacks_a_count),
    }
}

fn part(usage: &Value) -> Part {
    let get = |place| count(usage, &[place]).unwrap_or(0);
    let hour = get("/cache_creation/ephemeral_1h_input_tokens");
    let by_lifetime = hour + get("/cache_creation/ephemeral_5m_input_tokens");
    let model = usage["model"].as_str().map(str::to_owned);
    Part {
        buckets: Buckets {
            input: get("/input_tokens"),
            cache_read: get("/cache_read_input_tokens"),
            cache_write: get("/cache_creation_input_tokens").max(by_lifetime),
            output: get("/output_tokens"),
            reasoning: get("/output_tokens_details/thinking_tokens"),
            cache_write_1h: hour,
            cache_write_12h: 0,
        },
        terms: Terms {
            names_its_model: model.is_some(),
            ..VOCABULARY.terms(usage)
        },
        model,
    }
}

/// Gives the iterations what only the top level reports: thinking, fees and tiers.
fn share_out(top: Part, parts: &mut [Part]) {
    let listed: u64 = parts.iter().map(|part| part.buckets.reasoning).sum();
    let mut thinking = top.buckets.reasoning.saturating_sub(listed);
    let mut extras = top.terms.extras;
    extras.retain(|extra| {
        let mut of_parts = parts.iter().flat_map(|part| &part.terms.extras);
        of_parts.all(|known| known.field != extra.field)
    });
    for Part { buckets, terms, .. } in parts.iter_mut().rev() {
        let share = thinking.min(buckets.output.saturating_sub(buckets.reasoning));
        buckets.reasoning += share;
        thinking -= share;
        terms.extras.append(&mut extras);
        if terms.tiers.is_empty() {
            terms.tiers.clone_from(&top.terms.tiers);
        }
    }
}

fn call(block: &Value) -> Call {
    Call {
        id: string(&block["id"]),
        name: string(&block["name"]),
        input: block["input"].clone(),
    }
}

pub fn conversation(request: &Value) -> Conversation {
    let mut turns = Vec::new();
    for message in list(&request["messages"]) {
        for block in list(&message["content"]) {
            match block["type"].as_str() {
                Some("tool_use") => turns.push(Turn::Call(call(block))),
                Some("tool_result") => turns.push(Turn::Answer(text_of(&block["content"]))),
                _ => {}
            }
        }
        let said = if message["role"] == "assistant" {
            Turn::Model
        } else {
            Turn::User
        };
        turns.extend(
            Some(text_of(&message["content"]))
                .filter(|text| !text.is_empty())
                .map(said),
        );
    }
    Conversation {
        system: text_of(&request["system"]),
        turns,
        tools: list(&request["tools"])
            .iter()
            .map(|declared| tool(declared, "input_schema"))
            .collect(),
        schema: request.pointer("/output_config/format/schema").cloned(),
    }
}

pub fn reply(reply: &Reply, model: &str, usage: Buckets) -> Value {
    let text = (!reply.text.is_empty()).then(|| json!({ "type": "text", "text": reply.text }));
    let call = |Call { id, name, input }: &Call| json!({ "type": "tool_use", "id": id, "name": name, "input": input });
    let reason = match reply.stop {
        Some(Stop::Refused) => "refusal",
        Some(Stop::CutOff) => "max_tokens",
        None if reply.calls.is_empty() => "end_turn",
        None => "tool_use",
    };
    json!({
        "id": format!("msg_{}", usage.input),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": text.into_iter().chain(reply.calls.iter().map(call)).collect::<Value>(),
        "stop_reason": reason,
        "stop_sequence": null,
        "usage": { "input_tokens": usage.input, "output_tokens": usage.output },
    })
}

/// Takes from a block what a stream sends after the block's start.
fn take_deltas(block: &mut Value) -> Vec<Value> {
    let mut deltas = Vec::new();
    if let Some(Value::Array(citations)) = block.get_mut("citations") {
        deltas.extend(
            citations
                .drain(..)
                .map(|citation| json!({ "type": "citations_delta", "citation": citation })),
        );
    }
    for key in ["text", "thinking", "signature"] {
        if let Some(text) = block.get_mut(key) {
            let text = std::mem::replace(text, json!(""));
            deltas.push(json!({ "type": format!("{key}_delta"), key: text }));
        }
    }
    if let Some(input) = block.get_mut("input") {
        let input = std::mem::replace(input, json!({}));
        deltas.push(json!({ "type": "input_json_delta", "partial_json": input.to_string() }));
    }
    deltas
}

pub fn frames(mut message: Value) -> Vec<String> {
    let blocks = std::mem::replace(&mut message["content"], json!([]));
    let usage = message["usage"].clone();
    message["usage"]["output_tokens"] = json!(1);
    let delta = json!({
        "stop_reason": message["stop_reason"].take(),
        "stop_sequence": message["stop_sequence"].take(),
        "stop_details": message["stop_details"].take(),
    });
    let mut events = vec![json!({ "type": "message_start", "message": message })];
    for (index, mut block) in list(&blocks).iter().cloned().enumerate() {
        let deltas = take_deltas(&mut block);
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        for delta in deltas {
            events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        }
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    events.push(json!({ "type": "message_delta", "delta": delta, "usage": usage }));
    events.push(json!({ "type": "message_stop" }));
    events.iter().map(sse::frame).collect()
}

pub static DIALECT: Dialect = Dialect {
    path: |_| "/v1/messages".into(),
    user_message,
    schema: |schema, _| super::schema::for_anthropic(schema),
    body,
    read,
    answers,
};

/// This API needs a limit. So that ours decides no score, it is as much as the model's family allows.
pub fn default_max_tokens(model: &str) -> u32 {
    let is_any = |families: &[&str]| families.iter().any(|family| model.contains(family));
    match () {
        () if is_any(&["claude-3-haiku", "claude-3-opus", "claude-3-sonnet"]) => 4096,
        () if is_any(&["claude-3-5"]) => 8192,
        () if is_any(&["opus-4-0", "opus-4-1", "opus-4-2025", "opus-4@", "4-opus"]) => 32_000,
        () if is_any(&["claude"]) => 64_000,
        () => 32_000,
    }
}

fn body(options: &RequestOptions, messages: &[Value]) -> Value {
    let declare = |tool: &Tool| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.schema });
    let format = |schema| json!({ "type": "json_schema", "schema": schema });
    json!({
        "model": options.model,
        "system": Some(options.system).filter(|text| !text.is_empty()),
        "messages": messages,
        "tools": declared(options.tools, declare),
        "max_tokens": options.sampling.max_output_tokens.unwrap_or(default_max_tokens(options.model)),
        "temperature": options.sampling.temperature,
        "output_config": { "effort": options.sampling.effort, "format": options.schema.map(format) },
    })
}

fn read(body: &Value) -> Option<(Reply, Vec<Value>)> {
    let calls = body["content"]
        .as_array()?
        .iter()
        .filter(|block| block["type"] == "tool_use")
        .map(call)
        .collect();
    Some((
        Reply {
            text: text_of(&body["content"]),
            calls,
            stop: stop(body),
            ..Reply::default()
        },
        vec![json!({ "role": "assistant", "content": body["content"] })],
    ))
}

fn answers(answers: &[(&Call, String)]) -> Vec<Value> {
    let block = |(call, text): &(&Call, String)| {
        json!({
            "type": "tool_result",
            "tool_use_id": call.id,
            "content": text,
        })
    };
    vec![json!({ "role": "user", "content": answers.iter().map(block).collect::<Value>() })]
}
