//! The offline model: a script that speaks all four APIs, and sees only the conversation.
//! Its usage is a real tokenizer's count, and its delay follows a set pace.

mod answer;
mod embeddings;
mod findings;
mod repair;
mod script;
mod shell;
mod tokens;
mod tools;

use std::time::Duration;

use axum::http::{Method, StatusCode};
use futures_util::future::{BoxFuture, FutureExt};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Incoming, NoAnswer, Outgoing, Transport};
use crate::llm::protocol::{
    Call, Conversation, PathKind, Reply, RequestFields, Turn, wants_confidence,
};
use crate::model::{Api, Buckets, Hash, OfflineSettings, sorted_json};

use tokens::{MODEL, tokens};
const JSON: &str = "application/json";

/// The transport to the offline model.
pub struct Offline {
    pace: OfflineSettings,
}

fn call_tokens(call: &Call) -> u64 {
    tokens(&call.name) + tokens(&sorted_json(&call.input))
}

/// All the text that a model would read, without the API's own punctuation.
fn input_tokens(conversation: &Conversation) -> u64 {
    let turns = conversation.turns.iter().map(|turn| match turn {
        Turn::User(text) | Turn::Answer(text) | Turn::Model(text) => tokens(text),
        Turn::Call(call) => call_tokens(call),
    });
    let tools = conversation.tools.iter().map(|tool| {
        tokens(&format!(
            "{} {} {}",
            tool.name,
            tool.description,
            sorted_json(&tool.schema)
        ))
    });
    let schema = conversation
        .schema
        .iter()
        .map(|schema| tokens(&sorted_json(schema)));
    tokens(&conversation.system) + turns.chain(tools).chain(schema).sum::<u64>()
}

fn think(api: Api, request: &Value) -> (Reply, Buckets) {
    let conversation = Conversation::read(api, request);
    let mut reply = script::reply(&conversation);
    if wants_confidence(request) {
        // Spread evenly, so that a rehearsal takes each side of a threshold.
        let roll = Hash::of(format!("{:?}", conversation.turns)).0[0];
        reply.confidence = Some((f64::from(roll) + 0.5) / 256.0);
    }
    let output = tokens(&reply.text) + reply.calls.iter().map(call_tokens).sum::<u64>();
    (
        reply,
        Buckets {
            input: input_tokens(&conversation),
            output,
            ..Buckets::default()
        },
    )
}

fn refusal(status: StatusCode, why: &str) -> Incoming {
    let error = json!({ "error": { "message": format!("the offline model {why}") } });
    Incoming::whole(status, JSON, error.to_string())
}

/// The answer of an endpoint that counts tokens, in every API's words.
fn count(request: &Value) -> Incoming {
    let count: u64 = [Api::Messages, Api::Gemini, Api::Responses]
        .map(|api| input_tokens(&Conversation::read(api, request)))
        .iter()
        .sum();
    let answer = json!({ "input_tokens": count, "totalTokens": count });
    Incoming::whole(StatusCode::OK, JSON, answer.to_string())
}

impl Offline {
    pub fn new(pace: &OfflineSettings) -> Self {
        // Loading the tokenizer takes a moment, which must not fall into the first trial's clock.
        tokens("warm");
        Self { pace: pace.clone() }
    }

    async fn answer(&self, outgoing: Outgoing) -> Incoming {
        let began = Instant::now();
        let endpoint = PathKind::classify(outgoing.method == Method::POST, &outgoing.path);
        let (api, request) = match (endpoint, serde_json::from_slice::<Value>(&outgoing.body)) {
            (PathKind::Billed(_), Err(_)) => {
                return refusal(StatusCode::BAD_REQUEST, "reads only plain JSON");
            }
            (PathKind::Billed(_), Ok(request))
                if crate::llm::protocol::is_embedding(&outgoing.path) =>
            {
                let model = RequestFields::read(&outgoing.path, &outgoing.body)
                    .model
                    .unwrap_or_default();
                return Incoming::whole(
                    StatusCode::OK,
                    JSON,
                    embeddings::reply(&request, &model).to_string(),
                );
            }
            (PathKind::Billed(api), Ok(request)) => (api, request),
            (PathKind::Free, Ok(request)) => return count(&request),
            _ => return refusal(StatusCode::NOT_FOUND, "has no such endpoint"),
        };
        let thinking = tokio::task::spawn_blocking(move || think(api, &request));
        let Ok((reply, usage)) = thinking.await else {
            return refusal(StatusCode::BAD_REQUEST, "could not read this conversation");
        };
        let writing = Duration::from_secs(usage.output).checked_div(self.pace.tokens_per_second);
        let due = began + Duration::from(self.pace.latency) + writing.unwrap_or_default();
        if due > Instant::now() {
            tokio::time::sleep_until(due).await;
        }
        let asked = RequestFields::read(&outgoing.path, &outgoing.body);
        let content_type = if asked.streams() {
            "text/event-stream"
        } else {
            JSON
        };
        let body = reply.write(api, MODEL, usage, &asked).concat();
        Incoming::whole(StatusCode::OK, content_type, body)
    }
}

impl Transport for Offline {
    fn send(&self, request: Outgoing) -> BoxFuture<'_, Result<Incoming, NoAnswer>> {
        self.answer(request).map(Ok).boxed()
    }
}
