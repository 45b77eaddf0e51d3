//! routebench's own portable tapes.

use serde::Deserialize;
use serde_json::{Value, json};

use super::messages::Logged;
use super::span::{Call, Span};
use super::span::{Format, Sink};
use super::usage::{Counts, count};
use super::values::{first, number, text};
use crate::llm::protocol::ReplyParser;
use crate::model::{Api, Buckets, Terms, cell_text};

pub struct Tape;

/// A fee, a tier or a long-lived cache shows only in the provider's own reply.
fn native_bill(native: &Value) -> Option<(Buckets, Terms)> {
    let mut tally = ReplyParser::new(Api::deserialize(&native["api"]).ok()?, None);
    tally.tier = text(&native["tier"]);
    tally.see_body(&native["body"]);
    Some((
        tally.buckets(),
        tally.reading().0.parts.into_iter().next()?.terms,
    ))
}

fn step(line: &Value) -> Option<String> {
    let node = text(first(line, &["step", "node"]))?;
    Some(match text(&line["arm"]).filter(|arm| *arm != node) {
        Some(arm) => format!("{arm}/{node}"),
        None => node,
    })
}

impl Format for Tape {
    fn name(&self) -> &'static str {
        "routebench's tapes"
    }

    fn recognises(&self, record: &Value) -> bool {
        record["model"].is_string()
            && record.get("input_tokens").is_some()
            && record.get("text").is_some()
    }

    fn read(&mut self, line: &Value, sink: Sink) {
        let counts = Counts {
            input: count(&line["input_tokens"]),
            output: count(&line["output_tokens"]),
            // A tape leaves out a count of 0.
            cache_read: count(&line["cache_read_tokens"]).or(Some(0)),
            cache_write: count(&line["cache_write_tokens"]),
            total: None,
        };
        let mut usage = counts.usage();
        let mut terms = Terms::default();
        if let Some((usage, bill)) = usage.as_mut().zip(native_bill(&line["native"])) {
            (usage.buckets, terms) = bill;
        }
        let reply = json!({ "role": "assistant", "content": line["text"], "tool_calls": line["tool_calls"] });
        let trial = ["arm", "repeat", "cap"]
            .map(|name| cell_text(&line[name]))
            .join(" ");
        let trace = line
            .get("item")
            .map(|item| format!("{trial} {}", cell_text(item)));
        let call = Call {
            logger: "tape".into(),
            model: text(&line["model"]),
            answered_by: text(&line["answered_by"]),
            time: number(&line["started_at"])
                .map(|start| [start, start + number(&line["latency_s"]).unwrap_or(0.0)]),
            is_simulated: line["simulated"] == true,
            content: Logged::new(line.get("request").unwrap_or(line), &reply).content(),
            usage,
            terms,
            trial,
            ..Call::default()
        };
        sink(Span {
            trace,
            step: step(line),
            call: Some(call),
            ..Span::default()
        });
    }
}
