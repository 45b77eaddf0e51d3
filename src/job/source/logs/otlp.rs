//! OTLP JSON: the GenAI conventions old and new, OpenInference, Traceloop and Langfuse's SDK.

use std::collections::HashMap;

use serde_json::Map;
use serde_json::Value;

use super::messages::{Content, Logged};
use super::span::{Call, Span, Usage};
use super::span::{Format, Sink};
use super::usage::{Counts, count, usage};
use super::values::{decoded, first, number, text};
use crate::model::list;

const OPERATIONS: [&str; 4] = ["chat", "generate_content", "text_completion", "embeddings"];

#[derive(Default)]
pub struct Otlp {
    /// By span, the messages that came as events, until the reply's event comes.
    open: HashMap<String, Vec<Value>>,
}

/// Each span or log record of a batch, with the name of its library.
fn entries<'a>(
    batch: &'a Value,
    [resources, scopes, entries]: [&'a str; 3],
) -> impl Iterator<Item = (&'a str, &'a Value)> {
    let scopes = list(&batch[resources])
        .iter()
        .flat_map(move |resource| list(&resource[scopes]));
    scopes.flat_map(move |scope| {
        let name = scope["scope"]["name"].as_str().unwrap_or_default();
        list(&scope[entries]).iter().map(move |entry| (name, entry))
    })
}

fn is_embedding(fields: &Value) -> bool {
    let kind = first(
        fields,
        &[
            "gen_ai.operation.name",
            "llm.request.type",
            "openinference.span.kind",
        ],
    );
    kind.as_str()
        .is_some_and(|kind| kind.to_lowercase().starts_with("embedding"))
}

fn is_call(fields: &Value) -> bool {
    fields["gen_ai.operation.name"]
        .as_str()
        .is_some_and(|name| OPERATIONS.contains(&name))
        || !fields["llm.request.type"].is_null()
        || fields["openinference.span.kind"] == "LLM"
        || fields["langfuse.observation.type"] == "generation"
        || is_embedding(fields)
}

fn usage_of(fields: &Value) -> Option<Usage> {
    let of = |names: &[&str]| count(first(fields, names));
    let counts = Counts {
        input: of(&[
            "gen_ai.usage.input_tokens",
            "gen_ai.usage.prompt_tokens",
            "llm.token_count.prompt",
        ]),
        output: of(&[
            "gen_ai.usage.output_tokens",
            "gen_ai.usage.completion_tokens",
            "llm.token_count.completion",
        ])
        .or(is_embedding(fields).then_some(0)),
        cache_read: of(&[
            "gen_ai.usage.cache_read.input_tokens",
            "gen_ai.usage.cache_read_input_tokens",
            "llm.token_count.prompt_details.cache_read",
        ]),
        cache_write: of(&[
            "gen_ai.usage.cache_write.input_tokens",
            "gen_ai.usage.cache_creation.input_tokens",
            "gen_ai.usage.cache_creation_input_tokens",
            "llm.token_count.prompt_details.cache_write",
        ]),
        total: None,
    };
    counts
        .usage()
        .or_else(|| usage(&decoded(&fields["langfuse.observation.usage_details"])))
}

fn content(fields: &Value) -> Content {
    if let input @ (Value::String(_) | Value::Array(_)) = &fields["gen_ai.input.messages"] {
        let (system, tools) = (
            &fields["gen_ai.system_instructions"],
            &fields["gen_ai.tool.definitions"],
        );
        return Logged {
            input,
            system,
            tools,
            output: &fields["gen_ai.output.messages"],
        }
        .content();
    }
    let whole = Logged::new(
        first(fields, &["langfuse.observation.input", "input.value"]),
        first(fields, &["langfuse.observation.output", "output.value"]),
    );
    let spread = [
        [
            "gen_ai.prompt.",
            "llm.request.functions.",
            "gen_ai.completion.",
        ],
        ["llm.input_messages.", "llm.tools.", "llm.output_messages."],
    ];
    let [input, tools, output] =
        match spread.map(|prefixes| prefixes.map(|prefix| indexed(fields, prefix))) {
            [[Value::Null, ..], other] => other,
            [parts, _] => parts,
        };
    // A span holds only so many attributes, so those of a long conversation may lack messages.
    Logged {
        tools: &tools,
        ..whole
    }
    .content()
    .or_else(|lack| match input {
        Value::Null => Err(lack),
        _ => Logged {
            tools: &tools,
            ..Logged::new(&input, &output)
        }
        .content(),
    })
}

fn call(logger: &str, entry: &Value, fields: &Value) -> Option<Call> {
    let counted = usage_of(fields);
    let response = decoded(&fields["output.value"]);
    let was_cut =
        number(&entry["droppedAttributesCount"]) > Some(0.0) && response["usage"].is_object();
    if !is_call(fields) && counted.is_none() && !was_cut {
        return None;
    }
    let usage = if was_cut {
        usage(&response["usage"])
    } else {
        counted
    };
    let seconds = |name: &str| Some(number(&entry[name])? / 1e9);
    let has_failed = entry["status"]["code"] == 2 || entry["status"]["code"] == "STATUS_CODE_ERROR";
    let answered_by = first(
        fields,
        &[
            "gen_ai.response.model",
            "llm.model_name",
            "embedding.model_name",
            "langfuse.observation.model.name",
        ],
    );
    Some(Call {
        logger: logger.to_owned(),
        model: text(&fields["gen_ai.request.model"])
            .or_else(|| text(&decoded(&fields["llm.invocation_parameters"])["model"])),
        answered_by: text(answered_by).or(text(&response["model"])),
        response_id: text(&fields["gen_ai.response.id"]).or(text(&response["id"])),
        time: seconds("startTimeUnixNano")
            .zip(seconds("endTimeUnixNano"))
            .map(Into::into),
        is_unbilled: has_failed && usage.is_none(),
        usage,
        content: content(fields),
        ..Call::default()
    })
}

fn identified(entry: &Value, call: Option<Call>) -> Span {
    Span {
        trace: text(&entry["traceId"]),
        id: text(&entry["spanId"]),
        call,
        ..Span::default()
    }
}

fn span(logger: &str, entry: &Value) -> Span {
    let fields = attributes(&entry["attributes"]);
    let node = first(
        &fields,
        &[
            "metadata.langgraph_node",
            "langfuse.observation.metadata.langgraph_node",
            "traceloop.association.properties.langgraph_node",
        ],
    );
    Span {
        parent: text(&entry["parentSpanId"]),
        name: text(&entry["name"]),
        step: text(&decoded(node))
            .or_else(|| text(&decoded(&fields["metadata"])["langgraph_node"])),
        agent: text(&fields["gen_ai.agent.name"]),
        ..identified(entry, call(logger, entry, &fields))
    }
}

impl Otlp {
    /// What an event adds to the span that it names.
    fn event(&mut self, logger: &str, entry: &Value) -> Option<Call> {
        let fields = attributes(&entry["attributes"]);
        let name = text(&entry["eventName"]).or(text(&fields["event.name"]))?;
        let mut body = plain(&entry["body"]);
        match name.strip_prefix("gen_ai.")? {
            "client.inference.operation.details" => call(logger, entry, &fields),
            "choice" => {
                let messages = Value::from(self.open.remove(&text(&entry["spanId"])?)?);
                let reply = with_role(body.get_mut("message")?, "assistant");
                let content = Logged::new(&messages, &reply).content();
                Some(Call {
                    logger: logger.to_owned(),
                    content,
                    ..Call::default()
                })
            }
            other => {
                let role = other.strip_suffix(".message")?;
                // With content off, the events still come, and are empty.
                body.get("content").or(body.get("tool_calls"))?;
                self.open
                    .entry(text(&entry["spanId"])?)
                    .or_default()
                    .push(with_role(&mut body, role));
                None
            }
        }
    }
}

fn with_role(message: &mut Value, role: &str) -> Value {
    let mut fields = message
        .as_object_mut()
        .map(std::mem::take)
        .unwrap_or_default();
    fields.entry("role").or_insert(role.into());
    fields.into()
}

impl Format for Otlp {
    fn name(&self) -> &'static str {
        "OTLP JSON"
    }

    fn content_setting(&self) -> &'static str {
        "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT to SPAN_ONLY (or to true, for an older instrumentor), \
         and unset OPENINFERENCE_HIDE_INPUTS and OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"
    }

    fn recognises(&self, record: &Value) -> bool {
        first(record, &["resourceSpans", "resourceLogs"]).is_array()
    }

    fn read(&mut self, batch: &Value, sink: Sink) {
        for (logger, entry) in entries(batch, ["resourceSpans", "scopeSpans", "spans"]) {
            sink(span(logger, entry));
        }
        for (logger, entry) in entries(batch, ["resourceLogs", "scopeLogs", "logRecords"]) {
            let Some(call) = self.event(logger, entry) else {
                continue;
            };
            sink(identified(entry, Some(call)));
        }
    }
}

pub fn plain(typed: &Value) -> Value {
    let Some((kind, value)) = typed.as_object().and_then(|typed| typed.iter().next()) else {
        return Value::Null;
    };
    match kind.as_str() {
        "arrayValue" => list(&value["values"]).iter().map(plain).collect(),
        "kvlistValue" => attributes(&value["values"]),
        "intValue" => value
            .as_str()
            .and_then(|digits| digits.parse::<i64>().ok())
            .map_or(value.clone(), Value::from),
        _ => value.clone(),
    }
}

pub fn attributes(pairs: &Value) -> Value {
    let pair = |pair: &Value| Some((pair["key"].as_str()?.to_owned(), plain(&pair["value"])));
    Value::Object(list(pairs).iter().filter_map(pair).collect())
}

/// The list that is spread over attributes such as `PREFIX0.role` and `PREFIX1.role`.
pub fn indexed(attributes: &Value, prefix: &str) -> Value {
    let mut tree = Value::Null;
    for (name, value) in attributes.as_object().into_iter().flatten() {
        if let Some(path) = name.strip_prefix(prefix) {
            *path.split('.').take(DEEPEST).fold(&mut tree, child) = value.clone();
        }
    }
    with_lists(tree)
}

const DEEPEST: usize = 12;

fn child<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    if !parent.is_object() {
        *parent = Map::new().into();
    }
    &mut parent[key]
}

/// Turns each object whose keys are numbers into a list.
fn with_lists(tree: Value) -> Value {
    let Value::Object(fields) = tree else {
        return tree;
    };
    let is_list = fields.keys().all(|key| key.parse::<u32>().is_ok());
    let mut fields: Vec<_> = fields
        .into_iter()
        .map(|(key, value)| (key, with_lists(value)))
        .collect();
    if is_list {
        fields.sort_by_key(|(key, _)| key.parse::<u32>().ok());
        fields.into_iter().map(|(_, value)| value).collect()
    } else {
        fields.into_iter().collect()
    }
}
