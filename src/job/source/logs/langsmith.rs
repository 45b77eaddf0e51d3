//! LangSmith's runs.

use serde_json::Value;

use super::messages::Logged;
use super::span::{Call, Span};
use super::span::{Format, Sink};
use super::usage::usage;
use super::values::{first, period, text};

/// The last is the run itself, to which an export adds its counts.
const USAGE: [&str; 6] = [
    "/outputs/generations/0/0/message/kwargs/usage_metadata",
    "/outputs/usage_metadata",
    "/extra/metadata/usage_metadata",
    "/outputs/llm_output/token_usage",
    "/outputs/usage",
    "",
];

pub struct LangSmith;

fn call(run: &Value) -> Call {
    let usage = USAGE.iter().find_map(|place| usage(run.pointer(place)?));
    let settings = &run["extra"]["invocation_params"];
    Call {
        logger: "langsmith".into(),
        model: text(&run["extra"]["metadata"]["ls_model_name"])
            .or(text(first(settings, &["model", "model_name"]))),
        time: period(&run["start_time"], &run["end_time"]),
        is_unbilled: text(&run["error"]).is_some() && usage.is_none(),
        usage,
        content: Logged {
            tools: &settings["tools"],
            ..Logged::new(&run["inputs"], &run["outputs"])
        }
        .content(),
        ..Call::default()
    }
}

impl Format for LangSmith {
    fn name(&self) -> &'static str {
        "LangSmith's runs"
    }

    fn content_setting(&self) -> &'static str {
        "unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS"
    }

    fn recognises(&self, record: &Value) -> bool {
        record["run_type"].is_string()
    }

    fn read(&mut self, run: &Value, sink: Sink) {
        sink(Span {
            trace: text(&run["trace_id"]),
            id: text(&run["id"]),
            parent: text(&run["parent_run_id"]),
            name: text(&run["name"]),
            step: text(&run["extra"]["metadata"]["langgraph_node"]),
            agent: None,
            call: (run["run_type"] == "llm").then(|| call(run)),
        });
    }
}
