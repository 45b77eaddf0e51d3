//! OpenAI Responses.

use serde_json::{Value, json};

use super::conversation::confidence;
use super::json::{arguments, declared, string, text_of, tool, user_message};
use super::schema::{filled, is_strict};
use super::usage::{ParsedUsage, UsageEvent, Vocabulary, count, extra};
use super::{Call, Conversation, Dialect, Reply, RequestOptions, Tool, Turn};
use crate::model::list;
use crate::model::{Buckets, Extra, Stop, Unit};

const VOCABULARY: Vocabulary = Vocabulary {
    covered: &[
        "cache_write_tokens_details.ttl_12h_tokens",
        "cache_write_tokens_details.ttl_30m_tokens",
        "input_tokens",
        "input_tokens_details.cache_write_tokens",
        "input_tokens_details.cache_write_tokens_details.ttl_12h_tokens",
        "input_tokens_details.cache_write_tokens_details.ttl_30m_tokens",
        "input_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens_per_turn",
        "input_tokens_details.input_tokens_per_turn",
        "input_tokens_details.text_tokens",
        "output_tokens",
        "output_tokens_details.output_tokens_per_turn",
        "output_tokens_details.reasoning_tokens",
        "output_tokens_details.text_tokens",
        "total_tokens",
    ],
    priced: &[
        ("input_tokens_details.audio_tokens", Unit::AudioInput),
        ("input_tokens_details.image_tokens", Unit::ImageInput),
        ("output_tokens_details.audio_tokens", Unit::AudioOutput),
        ("output_tokens_details.image_tokens", Unit::ImageOutput),
    ],
};

/// What a request includes to get its tokens' probabilities.
pub const LOGPROBS: &str = "message.output_text.logprobs";

const TOOL_USAGE: Vocabulary = Vocabulary {
    covered: &[],
    priced: &[("tool_usage.web_search.num_requests", Unit::WebSearch)],
};

/// The tools that OpenAI runs itself, and bills beside the tokens.
const HOSTED_TOOLS: [(&str, Option<Unit>); 4] = [
    ("web_search_call", Some(Unit::WebSearch)),
    ("file_search_call", Some(Unit::FileSearch)),
    ("code_interpreter_call", None),
    ("image_generation_call", None),
];

fn hosted_work(response: &Value) -> Vec<Extra> {
    let mut extras = TOOL_USAGE
        .terms(&json!({ "tool_usage": response["tool_usage"] }))
        .extras;
    let counts_searches = response["tool_usage"]["web_search"].is_object();
    for (kind, unit) in HOSTED_TOOLS {
        // Opening a page that a search found is free.
        let is_billed = |item: &&Value| {
            let action = item["action"]["type"].as_str();
            item["type"] == kind && action.is_none_or(|action| action == "search")
        };
        if !(counts_searches && unit == Some(Unit::WebSearch)) {
            let calls = list(&response["output"]).iter().filter(is_billed).count();
            extras.extend(extra(kind, calls as u64, unit));
        }
    }
    extras
}

fn stop(response: &Value) -> Option<Stop> {
    let mut parts = list(&response["output"])
        .iter()
        .flat_map(|item| list(&item["content"]));
    match response["incomplete_details"]["reason"].as_str() {
        Some("content_filter") => Some(Stop::Refused),
        Some(_) => Some(Stop::CutOff),
        None => parts
            .any(|part| part["type"] == "refusal")
            .then_some(Stop::Refused),
    }
}

pub fn usage_event(event: &Value) -> UsageEvent<'_> {
    let response = event.get("response").unwrap_or(event);
    let kind = event["type"].as_str().unwrap_or_default();
    UsageEvent {
        usage: &response["usage"],
        model: &response["model"],
        tier: &response["service_tier"],
        stop: stop(response),
        beside: hosted_work(response),
        failed: matches!(kind, "error" | "response.failed"),
        finished: matches!(
            kind,
            "response.completed" | "response.incomplete" | "response.failed"
        ),
    }
}

pub fn reading(usage: &Value) -> ParsedUsage {
    let get = |pointers: &[&str]| count(usage, pointers).unwrap_or(0);
    let output = count(usage, &["/output_tokens"]);
    let buckets = Buckets {
        cache_read: get(&["/input_tokens_details/cached_tokens"]),
        cache_write: get(&["/input_tokens_details/cache_write_tokens"]),
        cache_write_12h: get(&[
            "/input_tokens_details/cache_write_tokens_details/ttl_12h_tokens",
            "/cache_write_tokens_details/ttl_12h_tokens",
        ]),
        output: output.unwrap_or(0),
        reasoning: get(&["/output_tokens_details/reasoning_tokens"]),
        ..Buckets::default()
    };
    let reading = ParsedUsage::checked(
        count(usage, &["/input_tokens"]),
        buckets,
        count(usage, &["/total_tokens"]),
        VOCABULARY.terms(usage),
    );
    ParsedUsage {
        short: reading.short || output.is_none(),
        ..reading
    }
}

/// Tools may stand in the request, in an input item, or in a namespace within either.
fn tools(holder: &Value) -> Vec<Tool> {
    let each = |one: &Value| {
        if one["tools"].is_array() {
            tools(one)
        } else {
            vec![tool(one, "parameters")]
        }
    };
    list(&holder["tools"]).iter().flat_map(each).collect()
}

pub fn conversation(request: &Value) -> Conversation {
    let mut conversation = Conversation {
        system: string(&request["instructions"]),
        turns: request["input"]
            .as_str()
            .map(|text| Turn::User(text.to_owned()))
            .into_iter()
            .collect(),
        tools: tools(request),
        schema: request.pointer("/text/format/schema").cloned(),
    };
    for item in list(&request["input"]) {
        let call = |input| {
            Turn::Call(Call {
                id: string(&item["call_id"]),
                name: string(&item["name"]),
                input,
            })
        };
        conversation.tools.extend(tools(item));
        match (item["type"].as_str(), item["role"].as_str()) {
            (Some("function_call"), _) => {
                conversation.turns.push(call(arguments(&item["arguments"])))
            }
            (Some("custom_tool_call"), _) => conversation.turns.push(call(item["input"].clone())),
            (Some("function_call_output" | "custom_tool_call_output"), _) => {
                conversation
                    .turns
                    .push(Turn::Answer(text_of(&item["output"])));
            }
            (_, Some("user")) => conversation
                .turns
                .push(Turn::User(text_of(&item["content"]))),
            (_, Some("assistant")) => conversation
                .turns
                .push(Turn::Model(text_of(&item["content"]))),
            _ => conversation.system += &text_of(&item["content"]),
        }
    }
    conversation
}

pub fn reply(reply: &Reply, model: &str, usage: Buckets) -> Value {
    let mut part = json!({ "type": "output_text", "text": reply.text, "annotations": [] });
    if let Some(tokens) = reply.as_one_token() {
        part["logprobs"] = tokens;
    }
    let text = (!reply.text.is_empty()).then(|| {
        json!({
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "status": "completed",
            "content": [part],
        })
    });
    let call = |Call { id, name, input }: &Call| {
        let (kind, key, text) = match input.as_str() {
            Some(text) => ("custom_tool_call", "input", text.to_owned()),
            None => ("function_call", "arguments", input.to_string()),
        };
        json!({ "type": kind, "call_id": id, "name": name, key: text })
    };
    let incomplete = reply.stop.map(|stop| match stop {
        Stop::Refused => json!({ "reason": "content_filter" }),
        Stop::CutOff => json!({ "reason": "max_output_tokens" }),
    });
    json!({
        "id": format!("resp_{}", usage.input),
        "object": "response",
        "created_at": 0,
        "status": if incomplete.is_some() { "incomplete" } else { "completed" },
        "incomplete_details": incomplete,
        "model": model,
        "output": text.into_iter().chain(reply.calls.iter().map(call)).collect::<Value>(),
        "usage": {
            "input_tokens": usage.input,
            "output_tokens": usage.output,
            "total_tokens": usage.total(),
        },
    })
}

pub static DIALECT: Dialect = Dialect {
    path: |_| "/responses".into(),
    user_message,
    schema: |schema, _| Some(filled(schema)),
    body,
    read,
    answers,
};

/// Nothing is stored at the provider, so the model's reasoning travels with the conversation.
/// OpenAI sends its `encrypted_content` unasked.
fn body(options: &RequestOptions, messages: &[Value]) -> Value {
    let declare = |tool: &Tool| {
        json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.schema,
            "strict": false,
        })
    };
    let format = |schema| {
        json!({
            "type": "json_schema",
            "name": "result",
            "schema": schema,
            "strict": is_strict(schema),
        })
    };
    json!({
        "model": options.model,
        "instructions": Some(options.system).filter(|text| !text.is_empty()),
        "input": messages,
        "tools": declared(options.tools, declare),
        "max_output_tokens": options.sampling.max_output_tokens,
        "temperature": options.sampling.temperature,
        "reasoning": { "effort": options.sampling.effort },
        "text": { "format": options.schema.map(format) },
        "include": options.wants_confidence.then_some([LOGPROBS]),
        "store": false,
    })
}

fn read(body: &Value) -> Option<(Reply, Vec<Value>)> {
    let items = body["output"].as_array()?;
    let of_type = |kind: &'static str| items.iter().filter(move |item| item["type"] == kind);
    let call = |item: &Value| Call {
        id: string(&item["call_id"]),
        name: string(&item["name"]),
        input: arguments(&item["arguments"]),
    };
    let parts = of_type("message").flat_map(|item| list(&item["content"]));
    let tokens = parts.flat_map(|part| list(&part["logprobs"]));
    let text: String = of_type("message")
        .map(|item| text_of(&item["content"]))
        .collect();
    let reply = Reply {
        confidence: confidence(tokens, "logprob", &text),
        text,
        calls: of_type("function_call").map(call).collect(),
        stop: stop(body),
        lost_a_call: false,
    };
    Some((reply, items.clone()))
}

fn answers(answers: &[(&Call, String)]) -> Vec<Value> {
    let item = |(call, text): &(&Call, String)| json!({ "type": "function_call_output", "call_id": call.id, "output": text });
    answers.iter().map(item).collect()
}
