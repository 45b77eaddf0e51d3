//! A request and its reply as a model sees them, whatever the API.

use serde_json::Value;

use crate::model::{Sampling, Stop, end_of_thinking, without_thinking};

/// A function that a model may call.
#[derive(Clone, Debug)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

/// A model's use of a tool. A tool that takes free text has a string as its input.
#[derive(Clone, Debug)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub input: Value,
}

/// What a model answered.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub stop: Option<Stop>,
    /// The model tried to call a tool, and the server could not read the call.
    pub lost_a_call: bool,
    /// The lowest probability among its answer's tokens, if the server gave those.
    pub confidence: Option<f64>,
}

/// One step of a conversation.
#[derive(Clone, Debug)]
pub enum Turn {
    User(String),
    Call(Call),
    /// A tool's answer to the call before it.
    Answer(String),
    Model(String),
}

/// A request as a model sees it, whatever its API.
#[derive(Debug, Default)]
pub struct Conversation {
    pub system: String,
    pub turns: Vec<Turn>,
    pub tools: Vec<Tool>,
    /// The schema that the final answer must meet.
    pub schema: Option<Value>,
}

/// Where the servers that speak Chat differ.
#[derive(Clone, Copy, Debug)]
pub struct Quirks {
    /// The name of the limit on a reply's tokens.
    pub limit_field: &'static str,
    /// Without this, it can only be asked for some JSON object.
    pub takes_schema: bool,
    /// Without this, its streams report their usage unasked.
    pub takes_stream_options: bool,
    /// `logprobs` is a number.
    pub counts_logprobs: bool,
}

impl Quirks {
    pub const OPENAI: Self = Self {
        limit_field: "max_completion_tokens",
        ..Self::COMPATIBLE
    };
    pub const COMPATIBLE: Self = Self {
        limit_field: "max_tokens",
        takes_schema: true,
        takes_stream_options: true,
        counts_logprobs: false,
    };
}

/// What stays the same from one request of a tool loop to the next.
#[derive(Clone, Copy)]
pub struct RequestOptions<'a> {
    pub model: &'a str,
    pub system: &'a str,
    pub tools: &'a [Tool],
    pub sampling: &'a Sampling,
    /// The JSON Schema that the answer must meet.
    pub schema: Option<&'a Value>,
    pub wants_confidence: bool,
    pub quirks: Quirks,
}

/// The lowest probability among the tokens of the answer. Each has its logarithm under `key`.
///
/// A server that takes the thinking out of `text` may still list its tokens, before the answer's.
pub fn confidence<'a>(
    tokens: impl IntoIterator<Item = &'a Value>,
    key: &str,
    text: &str,
) -> Option<f64> {
    let mut written = String::new();
    let mut ends = Vec::new();
    for token in tokens {
        written += token["token"].as_str().unwrap_or_default();
        ends.push((written.len(), token[key].as_f64()));
    }
    let answer = without_thinking(text);
    let after_thinking = end_of_thinking(&written).filter(|_| answer != written);
    let start = match (after_thinking, answer.trim()) {
        (Some(end), _) => written.len() - written[end..].trim_start().len(),
        (None, answer) if written.trim_start().starts_with(answer) => 0,
        (None, answer) => written.rfind(answer).unwrap_or(0),
    };
    let of_answer = ends
        .into_iter()
        .filter(|(end, _)| start == 0 || *end > start);
    let lowest = of_answer
        .filter_map(|(_, logarithm)| logarithm)
        .reduce(f64::min)?;
    // Rounded, so that a recorded 0.7 comes back from its logarithm on the same side of 0.7.
    Some((lowest.exp().min(1.0) * 1e14).round() / 1e14)
}

/// The client's side of an API.
/// Messages are kept as the server sent them, so no field is lost on the way back.
pub struct Dialect {
    /// Below the address that the provider's SDK is given.
    pub path: fn(model: &str) -> String,
    pub user_message: fn(&str) -> Value,
    /// A contract's schema as the API takes it. `None` if it has to be told in the prompt.
    pub(super) schema: fn(&Value, Quirks) -> Option<Value>,
    /// The body, in which whatever is not set is null.
    pub(super) body: fn(&RequestOptions, &[Value]) -> Value,
    pub read: fn(&Value) -> Option<ReadReply>,
    /// The messages that answer a reply's calls.
    pub answers: fn(&[(&Call, String)]) -> Vec<Value>,
}

/// A reply, and the messages to append to the conversation.
type ReadReply = (Reply, Vec<Value>);

impl Reply {
    /// Its confidence in OpenAI's words, as if it were one token.
    pub(super) fn as_one_token(&self) -> Option<Value> {
        Some(serde_json::json!([{
            "token": self.text,
            "logprob": self.log_confidence()?,
            "bytes": [],
            "top_logprobs": [],
        }]))
    }

    pub(super) fn log_confidence(&self) -> Option<f64> {
        Some(self.confidence?.max(f64::MIN_POSITIVE).ln())
    }
}
