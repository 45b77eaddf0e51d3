//! Langfuse's observations, alone or inside a trace, from its API or a blob export.

use serde_json::Value;

use super::messages::Logged;
use super::span::{Call, Span};
use super::span::{Format, Sink};
use super::usage::usage;
use super::values::{decoded, first, period, text};
use crate::model::list;

pub struct Langfuse;

fn call(observation: &Value) -> Option<Call> {
    let field = |names: &[&str]| first(observation, names);
    let usage = usage(&decoded(field(&["usageDetails", "usage_details"])))
        .or_else(|| usage(&observation["usage"]));
    let tools = field(&["toolDefinitions", "tool_definitions"]);
    // Some frameworks log a reply's events as generations too, with nothing in them.
    let is_generation =
        observation["type"] == "GENERATION" && !field(&["input", "output"]).is_null();
    (usage.is_some() || is_generation).then(|| Call {
        logger: "langfuse".into(),
        answered_by: text(field(&[
            "model",
            "providedModelName",
            "provided_model_name",
        ])),
        time: period(
            field(&["startTime", "start_time"]),
            field(&["endTime", "end_time"]),
        ),
        is_unbilled: observation["level"] == "ERROR" && usage.is_none(),
        usage,
        content: Logged {
            tools,
            ..Logged::new(&observation["input"], &observation["output"])
        }
        .content(),
        ..Call::default()
    })
}

impl Format for Langfuse {
    fn name(&self) -> &'static str {
        "Langfuse's traces"
    }

    fn content_setting(&self) -> &'static str {
        "export the observations with their input and output"
    }

    fn recognises(&self, record: &Value) -> bool {
        let is_observation = |record: &Value| {
            record["type"].is_string() && first(record, &["traceId", "trace_id"]).is_string()
        };
        record["observations"].is_array()
            || is_observation(record)
            || is_observation(&record["data"][0])
    }

    fn read(&mut self, record: &Value, sink: Sink) {
        let observations = match first(record, &["observations", "data"]) {
            Value::Null => std::slice::from_ref(record),
            many => list(many),
        };
        for observation in observations {
            let metadata = decoded(&observation["metadata"]);
            sink(Span {
                trace: text(first(observation, &["traceId", "trace_id"])),
                id: text(&observation["id"]),
                parent: text(first(
                    observation,
                    &["parentObservationId", "parent_observation_id"],
                )),
                name: text(&observation["name"]),
                step: text(&metadata["langgraph_node"]),
                agent: text(&decoded(&metadata["attributes"])["gen_ai.agent.name"]),
                call: call(observation),
            });
        }
    }
}
