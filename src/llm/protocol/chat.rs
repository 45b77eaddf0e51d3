//! OpenAI Chat, and the servers that imitate it.

use serde_json::{Value, json};

use super::conversation::confidence;
use super::json::{arguments, declared, overlay, string, text_of, tool, user_message};
use super::schema::{filled, is_strict};
use super::usage::{ParsedUsage, UsageEvent, Vocabulary, count, extra};
use super::{Call, Conversation, Dialect, Reply, RequestFields, RequestOptions, Tool, Turn, sse};
use crate::model::list;
use crate::model::{Buckets, Stop, Unit};

/// OpenAI's names come first, then those of DeepSeek, vLLM and gateways for the same counts.
const CACHE_READ: [&str; 4] = [
    "/prompt_tokens_details/cached_tokens",
    "/prompt_cache_hit_tokens",
    "/cache_read_input_tokens",
    "/cached_tokens",
];
const CACHE_WRITE: [&str; 4] = [
    "/prompt_tokens_details/cache_write_tokens",
    "/prompt_tokens_details/created_cache_tokens",
    "/prompt_tokens_details/cache_creation_tokens",
    "/cache_creation_input_tokens",
];
const CACHE_WRITE_1H: [&str; 2] = [
    "/prompt_tokens_details/cache_creation_token_details/ephemeral_1h_input_tokens",
    "/cache_creation/ephemeral_1h_input_tokens",
];
const REASONING: [&str; 2] = [
    "/completion_tokens_details/reasoning_tokens",
    "/reasoning_tokens",
];

const VOCABULARY: Vocabulary = Vocabulary {
    covered: &[
        "cache_creation.ephemeral_1h_input_tokens",
        "cache_creation.ephemeral_5m_input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
        "cached_tokens",
        "completion_tokens",
        "completion_tokens_details.accepted_prediction_tokens",
        "completion_tokens_details.reasoning_tokens",
        "completion_tokens_details.rejected_prediction_tokens",
        "completion_tokens_details.text_tokens",
        "prompt_cache_hit_tokens",
        "prompt_cache_miss_tokens",
        "prompt_tokens",
        "prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens",
        "prompt_tokens_details.cache_creation_token_details.ephemeral_5m_input_tokens",
        "prompt_tokens_details.cache_creation_tokens",
        "prompt_tokens_details.cache_write_tokens",
        "prompt_tokens_details.cached_tokens",
        "prompt_tokens_details.created_cache_tokens",
        "prompt_tokens_details.multimodal_tokens",
        "prompt_tokens_details.text_tokens",
        "reasoning_tokens",
        "total_tokens",
    ],
    priced: &[
        ("completion_tokens_details.audio_tokens", Unit::AudioOutput),
        ("completion_tokens_details.image_tokens", Unit::ImageOutput),
        ("prompt_tokens_details.audio_tokens", Unit::AudioInput),
        ("prompt_tokens_details.image_tokens", Unit::ImageInput),
        ("prompt_tokens_details.video_tokens", Unit::VideoInput),
        ("server_tool_use.web_search_requests", Unit::WebSearch),
    ],
};

fn stop(choice: &Value) -> Option<Stop> {
    let has_refusal = |key: &str| {
        choice[key]["refusal"]
            .as_str()
            .is_some_and(|text| !text.is_empty())
    };
    match choice["finish_reason"].as_str() {
        Some("content_filter" | "refusal") => Some(Stop::Refused),
        _ if has_refusal("message") || has_refusal("delta") => Some(Stop::Refused),
        Some("length" | "model_length") => Some(Stop::CutOff),
        _ => None,
    }
}

pub fn is_usage_only(event: &Value) -> bool {
    event["usage"].is_object() && list(&event["choices"]).is_empty() && event["error"].is_null()
}

pub fn usage_event(event: &Value) -> UsageEvent<'_> {
    let reasons = || {
        list(&event["choices"])
            .iter()
            .filter_map(|choice| choice["finish_reason"].as_str())
    };
    UsageEvent {
        usage: &event["usage"],
        model: &event["model"],
        tier: &event["service_tier"],
        failed: reasons().any(|reason| reason == "error"),
        finished: is_usage_only(event) || reasons().any(|reason| !reason.is_empty()),
        stop: list(&event["choices"]).iter().find_map(stop),
        beside: Vec::new(),
    }
}

pub fn reading(usage: &Value, model: &str) -> ParsedUsage {
    let get = |pointers: &[&str]| count(usage, pointers).unwrap_or(0);
    let mut prompt = count(usage, &["/prompt_tokens"]);
    let completion = count(usage, &["/completion_tokens"]);
    let total = count(usage, &["/total_tokens"]);
    let mut buckets = Buckets {
        cache_read: get(&CACHE_READ),
        cache_write: get(&CACHE_WRITE),
        cache_write_1h: get(&CACHE_WRITE_1H),
        output: completion.unwrap_or(0),
        reasoning: get(&REASONING),
        ..Buckets::default()
    };
    // Some servers leave a part out of both counts, which only their total shows.
    let counted = prompt.unwrap_or(0) + buckets.output;
    let left_out = total.unwrap_or(0).saturating_sub(counted);
    if left_out == buckets.cache_read + buckets.cache_write {
        prompt = prompt.map(|prompt| prompt + left_out);
    } else if left_out == buckets.reasoning || model.contains("gemini") {
        // xAI reports this thinking, and Gemini does not.
        buckets.output += left_out;
        buckets.reasoning = buckets.reasoning.max(left_out);
    }
    let mut terms = VOCABULARY.terms(usage);
    // OpenAI's search models search once for each request, and do not report it.
    if model.contains("-search-") {
        terms
            .extras
            .extend(extra("web_search_options", 1, Some(Unit::WebSearch)));
    }
    let mut reading = ParsedUsage::checked(prompt, buckets, total, terms);
    reading.short |= completion.or(total).is_none();
    reading
}

/// The request with `include_usage` set, if it is a stream without it.
/// Every other byte stays, since the order of keys is part of a prompt.
pub fn ask_for_usage(asked: &RequestFields, body: &[u8]) -> Option<Vec<u8>> {
    let options_pattern = regex::bytes::regex!(r#""stream_options"\s*:\s*(null|\{[^{}]*\})"#);
    if !asked.streams() || asked.wants_usage() {
        return None;
    }
    let mut options = asked.stream_options.clone().unwrap_or_default();
    let mut written = options_pattern
        .captures_iter(body)
        .filter_map(|found| found.get(1));
    let written = written.find(|found| {
        serde_json::from_slice::<Value>(found.as_bytes()).is_ok_and(|v| v == options)
    });
    if !options.is_object() && !options.is_null() {
        return None;
    }
    options["include_usage"] = json!(true);
    let open = body.iter().position(|byte| *byte == b'{')? + 1;
    let (range, text) = match written {
        Some(found) => (found.range(), options.to_string()),
        None if asked.stream_options.is_none() => {
            (open..open, format!("\"stream_options\":{options},"))
        }
        None => return None,
    };
    Some([&body[..range.start], text.as_bytes(), &body[range.end..]].concat())
}

pub(super) fn calls(message: &Value) -> Vec<Call> {
    let call = |call: &Value| Call {
        id: string(&call["id"]),
        name: string(&call["function"]["name"]),
        input: arguments(&call["function"]["arguments"]),
    };
    list(&message["tool_calls"]).iter().map(call).collect()
}

pub fn conversation(request: &Value) -> Conversation {
    let mut conversation = Conversation {
        tools: list(&request["tools"])
            .iter()
            .map(|declared| tool(&declared["function"], "parameters"))
            .collect(),
        schema: request
            .pointer("/response_format/json_schema/schema")
            .cloned(),
        ..Conversation::default()
    };
    for message in list(&request["messages"]) {
        let text = text_of(&message["content"]);
        match message["role"].as_str() {
            Some("system" | "developer") => conversation.system += &text,
            Some("tool") => conversation.turns.push(Turn::Answer(text)),
            Some("assistant") if text.is_empty() => {}
            Some("assistant") => conversation.turns.push(Turn::Model(text)),
            _ => conversation.turns.push(Turn::User(text)),
        }
        conversation
            .turns
            .extend(calls(message).into_iter().map(Turn::Call));
    }
    conversation
}

pub fn reply(reply: &Reply, model: &str, usage: Buckets) -> Value {
    let content = Some(&reply.text).filter(|text| !text.is_empty());
    let mut message = json!({ "role": "assistant", "content": content });
    let reason = match reply.stop {
        Some(Stop::Refused) => "content_filter",
        Some(Stop::CutOff) => "length",
        None if reply.calls.is_empty() => "stop",
        None => "tool_calls",
    };
    if !reply.calls.is_empty() {
        let call = |(index, call): (usize, &Call)| {
            let function = json!({ "name": call.name, "arguments": call.input.to_string() });
            json!({ "index": index, "function": function, "id": call.id, "type": "function" })
        };
        message["tool_calls"] = reply.calls.iter().enumerate().map(call).collect();
    }
    let mut choice = json!({ "index": 0, "message": message, "finish_reason": reason });
    if let Some(tokens) = reply.as_one_token() {
        choice["logprobs"] = json!({ "content": tokens });
    }
    json!({
        "id": format!("chatcmpl-{}", usage.input),
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [choice],
        "usage": {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.total(),
        },
    })
}

pub fn frames(mut whole: Value, with_usage: bool) -> Vec<String> {
    let choices = whole["choices"].take();
    let usage = whole["usage"].take();
    whole["object"] = json!("chat.completion.chunk");
    let chunk = |choices: Value, usage: Value| {
        let mut chunk = whole.clone();
        chunk["choices"] = choices;
        chunk["usage"] = usage;
        sse::frame(&chunk)
    };
    let mut frames = Vec::new();
    for (index, choice) in list(&choices).iter().enumerate() {
        let mut delta = choice["message"].clone();
        let calls = delta.get_mut("tool_calls").and_then(Value::as_array_mut);
        for (index, call) in calls.into_iter().flatten().enumerate() {
            overlay(call, &json!({ "index": index }));
        }
        let mut said = json!({ "index": index, "delta": delta, "finish_reason": null });
        // A legacy completion has its text here.
        for key in ["logprobs", "text"]
            .into_iter()
            .filter(|key| !choice[key].is_null())
        {
            said[key] = choice[key].clone();
        }
        let ended =
            json!({ "index": index, "delta": {}, "finish_reason": choice["finish_reason"] });
        frames.extend([said, ended].map(|choice| chunk(json!([choice]), Value::Null)));
    }
    frames.extend(with_usage.then(|| chunk(json!([]), usage)));
    frames.push("data: [DONE]\n\n".into());
    frames
}

pub static DIALECT: Dialect = Dialect {
    path: |_| "/chat/completions".into(),
    user_message,
    schema: |schema, quirks| quirks.takes_schema.then(|| filled(schema)),
    body,
    read,
    answers,
};

fn body(options: &RequestOptions, messages: &[Value]) -> Value {
    let declare = |tool: &Tool| {
        let function = json!({
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.schema,
        });
        json!({ "type": "function", "function": function })
    };
    let format = |schema| {
        let named = json!({ "name": "result", "schema": schema, "strict": is_strict(schema) });
        json!({ "type": "json_schema", "json_schema": named })
    };
    let logprobs = if options.quirks.counts_logprobs {
        json!(1)
    } else {
        json!(true)
    };
    let system = json!({ "role": "system", "content": options.system });
    let system = (!options.system.is_empty()).then_some(&system);
    json!({
        "model": options.model,
        "messages": system.into_iter().chain(messages).collect::<Vec<_>>(),
        "tools": declared(options.tools, declare),
        options.quirks.limit_field: options.sampling.max_output_tokens,
        "temperature": options.sampling.temperature,
        "reasoning_effort": options.sampling.effort,
        "response_format": options.schema.map(format),
        "logprobs": options.wants_confidence.then_some(logprobs),
    })
}

fn read(body: &Value) -> Option<(Reply, Vec<Value>)> {
    let message = body.pointer("/choices/0/message")?;
    let logprobs = &body["choices"][0]["logprobs"];
    // Together lists the tokens beside their logarithms.
    let pairs = list(&logprobs["tokens"])
        .iter()
        .zip(list(&logprobs["token_logprobs"]));
    let paired: Vec<_> = pairs
        .map(|(token, logarithm)| json!({ "token": token, "logprob": logarithm }))
        .collect();
    let tokens = logprobs["content"].as_array().unwrap_or(&paired);
    let text = text_of(&message["content"]);
    Some((
        Reply {
            confidence: confidence(tokens, "logprob", &text),
            text,
            calls: calls(message),
            stop: stop(&body["choices"][0]),
            lost_a_call: false,
        },
        vec![message.clone()],
    ))
}

fn answers(answers: &[(&Call, String)]) -> Vec<Value> {
    answers
        .iter()
        .map(|(call, text)| json!({ "role": "tool", "tool_call_id": call.id, "content": text }))
        .collect()
}
