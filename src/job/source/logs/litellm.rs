//! LiteLLM's standard logging payloads, and its proxy's spend logs.

use serde_json::Value;

use super::messages::Logged;
use super::span::{Call, Span, Usage};
use super::span::{Format, Sink};
use super::usage::usage;
use super::values::{decoded, first, period, text};
use crate::model::list;

pub struct LiteLlm;

/// Where a stream gave no usage, LiteLLM counts the tokens itself and does not say so.
fn is_estimate(record: &Value, counts: &Value) -> bool {
    let was_asked = record["model_parameters"]["stream_options"]["include_usage"] == true;
    record["stream"] == true && !was_asked && counts["prompt_tokens_details"].is_null()
}

/// A tag such as `step:answer`, or else the only one that the app set.
fn step(record: &Value) -> Option<String> {
    let tags = decoded(&record["request_tags"]);
    let tags = list(&tags).iter().filter_map(Value::as_str);
    let tags_of_app: Vec<_> = tags
        .filter(|tag| !tag.starts_with("User-Agent") && !tag.starts_with("Credential"))
        .collect();
    let named = tags_of_app.iter().find_map(|tag| tag.strip_prefix("step:"));
    named
        .or(tags_of_app
            .first()
            .copied()
            .filter(|_| tags_of_app.len() == 1))
        .map(str::to_owned)
}

impl Format for LiteLlm {
    fn name(&self) -> &'static str {
        "LiteLLM's payloads"
    }

    fn content_setting(&self) -> &'static str {
        "unset turn_off_message_logging, or for spend logs set store_prompts_in_spend_logs"
    }

    fn recognises(&self, record: &Value) -> bool {
        record["call_type"].is_string() && record.get("startTime").is_some()
    }

    fn read(&mut self, record: &Value, sink: Sink) {
        let metadata = decoded(&record["metadata"]);
        let counts = &metadata["usage_object"];
        let usage = usage(counts).or_else(|| usage(record));
        let is_cache_hit = record["cache_hit"] == true || record["cache_hit"] == "True";
        let input = first(record, &["proxy_server_request", "messages"]);
        let tools = &record["model_parameters"]["tools"];
        let call = Call {
            logger: "litellm".into(),
            model: text(&record["model"]),
            response_id: text(first(record, &["id", "request_id"])),
            time: period(&record["startTime"], &record["endTime"]),
            is_unbilled: is_cache_hit || record["status"] == "failure",
            usage: usage.map(|usage| Usage {
                is_estimate: is_estimate(record, counts),
                ..usage
            }),
            content: Logged {
                tools,
                ..Logged::new(input, &record["response"])
            }
            .content(),
            ..Call::default()
        };
        sink(Span {
            trace: text(first(record, &["trace_id", "session_id"])),
            step: step(record),
            call: Some(call),
            ..Span::default()
        });
    }
}
