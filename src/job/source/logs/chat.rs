//! JSON Lines in the shape of OpenAI's Chat: a request with its response, or a whole conversation.

use std::collections::HashMap;

use serde_json::Value;

use super::messages::{Exchange, Logged, Message};
use super::span::{Call, Span, Usage};
use super::span::{Format, Sink};
use super::usage::usage;
use super::values::{first, moment, text};
use crate::model::Buckets;

/// What a chat template adds to each message.
const TOKENS_PER_MESSAGE: u64 = 4;

#[derive(Default)]
pub struct Chat {
    conversations: usize,
    /// Conversations of one app share these texts, and counting tokens is slow.
    tokens_of_shared: HashMap<String, u64>,
}

fn tokens(text: &str) -> u64 {
    // The tokenizer's time grows with the square of a word's length.
    let characters: Vec<_> = text.chars().collect();
    let count = |piece: &[char]| {
        tiktoken_rs::o200k_base_singleton()
            .encode_ordinary(&String::from_iter(piece))
            .len()
    };
    characters.chunks(4096).map(count).sum::<usize>() as u64
}

impl Chat {
    fn shared_tokens(&mut self, text: String) -> u64 {
        if self.tokens_of_shared.len() > 1000 {
            self.tokens_of_shared.clear();
        }
        *self
            .tokens_of_shared
            .entry(text)
            .or_insert_with_key(|text| tokens(text))
    }

    fn tokens_of(&mut self, message: &Message) -> u64 {
        match message.role {
            "system" => self.shared_tokens(message.text.clone()),
            _ => tokens(&message.text) + tokens(&message.calls_text()),
        }
    }

    /// Each message of the assistant was one request. Its tokens are estimates.
    fn read_conversation(&mut self, record: &Value, whole: Exchange, sink: Sink) {
        self.conversations += 1;
        let mut input = match whole.tools.is_empty() {
            true => 0,
            false => self.shared_tokens(Value::from(whole.tools.clone()).to_string()),
        };
        for (place, message) in whole.messages.iter().enumerate() {
            let output = self.tokens_of(message);
            if message.role == "assistant" && place > 0 {
                let buckets = Buckets {
                    input,
                    output,
                    ..Buckets::default()
                };
                let call = Call {
                    model: text(&record["model"]).or(text(&record["metadata"]["model"])),
                    usage: Some(Usage {
                        buckets,
                        is_estimate: true,
                        ..Usage::default()
                    }),
                    content: Ok(Exchange {
                        messages: whole.messages[..place].to_vec(),
                        tools: whole.tools.clone(),
                        reply: Some(message.clone()),
                    }),
                    ..Call::default()
                };
                let trace = Some(format!("conversation-{}", self.conversations));
                sink(Span {
                    trace,
                    call: Some(call),
                    ..Span::default()
                });
            }
            input += output + TOKENS_PER_MESSAGE;
        }
    }
}

impl Format for Chat {
    fn name(&self) -> &'static str {
        "Chat JSON Lines"
    }

    fn recognises(&self, record: &Value) -> bool {
        record["messages"].is_array()
            || record["request"]["model"].is_string()
            || record["choices"].is_array()
    }

    fn read(&mut self, record: &Value, sink: Sink) {
        let request = record.get("request").unwrap_or(record);
        let response = first(record, &["response", "completion"]);
        let response = if record["choices"].is_array() {
            record
        } else {
            response
        };
        let content = Logged::new(request, response).content();
        let usage = usage(&response["usage"]).or_else(|| usage(&record["usage"]));
        let content = match content {
            Ok(whole)
                if response.is_null()
                    && usage.is_none()
                    && whole
                        .messages
                        .iter()
                        .any(|message| message.role == "assistant") =>
            {
                return self.read_conversation(record, whole, sink);
            }
            content => content,
        };
        let call = Call {
            logger: "chat".into(),
            model: text(&request["model"]),
            answered_by: text(&response["model"]),
            response_id: text(&response["id"]),
            time: moment(&response["created"]).map(|time| [time; 2]),
            is_unbilled: usage.is_none() && !response["error"].is_null(),
            usage,
            content,
            ..Call::default()
        };
        sink(Span {
            trace: text(&record["trace_id"]),
            step: text(&record["step"]),
            call: Some(call),
            ..Span::default()
        });
    }
}
