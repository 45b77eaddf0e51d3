//! One line of a portable tape, checked and made into a recording.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::llm::tape::question::{FIELD_ORDER, Question, setting};
use crate::llm::tape::recording::{RecordedReply, Recording, RequestOrigin};
use crate::model::{Api, Fields, Hash};

const MOST: f64 = 1e9;

/// A whole number. A data frame with a gap in a column writes 12 as `12.0`.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Value")]
struct Count(u32);

impl TryFrom<Value> for Count {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let is_count = |number: &f64| number.fract() == 0.0 && (0.0..=MOST).contains(number);
        match value.as_f64().filter(is_count) {
            Some(number) => Ok(Self(number as u32)),
            None => Err(format!(
                "{:.40} is no whole number from 0 to a billion",
                value.to_string()
            )),
        }
    }
}

/// The provider's own reply, where the other fields cannot say all of it.
#[derive(Deserialize)]
struct Native {
    api: Api,
    body: Fields,
    tier: Option<String>,
}

/// Logs from elsewhere have other fields too, which are passed over.
#[derive(Deserialize)]
struct Line {
    model: String,
    messages: Vec<Fields>,
    text: String,
    /// The cached ones included.
    input_tokens: Count,
    /// The reasoning included.
    output_tokens: Count,
    cache_read_tokens: Option<Count>,
    cache_write_tokens: Option<Count>,
    reasoning_tokens: Option<Count>,
    answered_by: Option<String>,
    tools: Option<Vec<Fields>>,
    tool_calls: Option<Vec<Fields>>,
    stop: Option<Value>,
    temperature: Option<f64>,
    settings: Option<Fields>,
    confidence: Option<f64>,
    latency_s: Option<f64>,
    busy_s: Option<f64>,
    waited_s: Option<f64>,
    repeat: Option<Count>,
    arm: Option<String>,
    item: Option<Value>,
    /// Another log may mean something else by these two, so any value is accepted.
    cap: Option<Value>,
    node: Option<Value>,
    simulated: Option<bool>,
    recording: Option<Hash>,
    native: Option<Native>,
}

impl Line {
    fn fault(&self) -> Option<&'static str> {
        let lacks_role = |message: &Fields| !message.get("role").is_some_and(Value::is_string);
        let lacks_content = |message: &Fields| {
            let content = message.get("content").unwrap_or_default();
            !content.is_string() && !content.is_array() && !message.contains_key("tool_calls")
        };
        let count = |given: Option<Count>| given.unwrap_or_default().0;
        let faults = [
            (
                // A request can hold its input in a setting, as with a stored prompt.
                self.messages.is_empty() && self.settings.is_none(),
                "`messages` is empty",
            ),
            (
                self.messages.iter().any(lacks_role),
                "a message has no `role`",
            ),
            (
                self.messages.iter().any(lacks_content),
                "a message has no text as its `content`",
            ),
            (
                count(self.cache_read_tokens) + count(self.cache_write_tokens)
                    > self.input_tokens.0,
                "more tokens are cached than `input_tokens` has, which includes them",
            ),
            (
                count(self.reasoning_tokens) > self.output_tokens.0,
                "`reasoning_tokens` is above `output_tokens`, which includes them",
            ),
            (
                self.repeat.is_some_and(|repeat| repeat.0 == 0),
                "`repeat` counts from 1",
            ),
            (
                self.confidence
                    .is_some_and(|confidence| !(0.0..=1.0).contains(&confidence)),
                "`confidence` is no probability from 0 to 1",
            ),
            (
                [self.latency_s, self.busy_s, self.waited_s]
                    .iter()
                    .flatten()
                    .any(|seconds| !(0.0..1e6).contains(seconds)),
                "`latency_s` is no number of seconds, or `busy_s` or `waited_s` is none",
            ),
        ];
        faults
            .into_iter()
            .find_map(|(holds, why)| holds.then_some(why))
    }

    fn choice(&self, id: Hash) -> Value {
        let mut calls = self.tool_calls.clone().unwrap_or_default();
        for (index, call) in calls.iter_mut().enumerate() {
            call.insert("index".into(), index.into());
            call.entry("id")
                .or_insert(format!("call_{:.12}_{index}", id.to_string()).into());
        }
        let reason = match self.stop.as_ref().and_then(Value::as_str) {
            Some("refused") => "content_filter",
            Some("cut_off") => "length",
            _ if calls.is_empty() => "stop",
            _ => "tool_calls",
        };
        let mut choice = json!({
            "index": 0,
            "message": { "role": "assistant", "content": self.text },
            "finish_reason": reason,
        });
        if !calls.is_empty() {
            choice["message"]["tool_calls"] = json!(calls);
        }
        if let Some(confidence) = self.confidence {
            let logprob = confidence.max(f64::MIN_POSITIVE).ln();
            let token = json!({ "token": "", "logprob": logprob, "top_logprobs": [] });
            choice["logprobs"] = json!({ "content": [token] });
        }
        choice
    }

    /// It leaves out what the line does, since the replay index keeps every body in memory.
    fn usage(&self) -> Value {
        let mut usage = json!({
            "prompt_tokens": self.input_tokens.0,
            "completion_tokens": self.output_tokens.0,
            "total_tokens": self.input_tokens.0 + self.output_tokens.0,
        });
        if let Some(Count(tokens)) = self.cache_read_tokens {
            usage["prompt_tokens_details"]["cached_tokens"] = tokens.into();
        }
        if let Some(Count(tokens)) = self.cache_write_tokens {
            usage["prompt_tokens_details"]["cache_write_tokens"] = tokens.into();
        }
        if let Some(Count(tokens)) = self.reasoning_tokens {
            usage["completion_tokens_details"]["reasoning_tokens"] = tokens.into();
        }
        usage
    }

    /// The reply as OpenAI's Chat would have sent it.
    fn chat_body(&self, id: Hash) -> Value {
        let mut body = json!({
            "id": "replayed",
            "object": "chat.completion",
            "created": 0,
            "model": self.answered_by.as_ref().unwrap_or(&self.model),
        });
        body["choices"] = vec![self.choice(id)].into();
        body["usage"] = self.usage();
        body
    }

    fn into_recording(mut self, own_id: Hash) -> Recording {
        let id = self.recording.unwrap_or(own_id);
        let (api, body, tier) = match self.native.take() {
            Some(native) => (native.api, native.body.into(), native.tier),
            None => (Api::Chat, self.chat_body(id), None),
        };
        let span =
            |seconds: Option<f64>| seconds.map(|seconds| Duration::from_secs_f64(seconds).into());
        let answer = RecordedReply {
            api,
            status: 200,
            body: body.to_string(),
            tier,
            latency: span(self.latency_s),
            busy: span(self.busy_s),
            waited: span(self.waited_s),
            simulated: self.simulated.unwrap_or(false),
            came_late: false,
        };
        let mut request = json!({ "tools": self.tools, "temperature": self.temperature });
        request["messages"] = self.messages.into();
        let mut question = Question::new(Api::Chat, &self.model, &request);
        // A log may have sorted the keys of its tools.
        question.settings.remove(FIELD_ORDER);
        let others = self.settings.iter().flatten();
        question
            .settings
            .extend(others.map(|(name, value)| setting(name, value)));
        let text = |item: Value| match item {
            Value::String(text) => text,
            other => other.to_string(),
        };
        Recording {
            id,
            question,
            place: RequestOrigin {
                server: None,
                repeat: self.repeat.map_or(1, |repeat| repeat.0),
                arm: self.arm,
                item: self.item.map(text),
                cap: self.cap.and_then(|cap| Some(Count::try_from(cap).ok()?.0)),
                node: self.node.map(text),
            },
            answer,
            has_all_settings: self.settings.is_some(),
            is_spare: false,
            counted_in: None,
        }
    }
}

/// Reads the text again, in the slower way that can name the field.
fn why_bad(text: &str) -> String {
    let mut json = serde_json::Deserializer::from_str(text);
    let Err(error) = serde_path_to_error::deserialize::<_, Line>(&mut json) else {
        return "more follows its JSON object. Write one object on each line".into();
    };
    let cause = error.inner();
    if !cause.is_data() {
        let place = cause.column();
        return format!(
            "it is not valid JSON, from character {place}. Write one object on each line"
        );
    }
    let words = cause.to_string();
    let words = words
        .rsplit_once(" at line ")
        .map_or(&*words, |parts| parts.0);
    match error.path().to_string().as_str() {
        "." => words.to_owned(),
        field => format!("`{field}`: {words}"),
    }
}

/// `id` stands unless the line has its own.
pub fn parse(text: &str, id: Hash) -> Result<Recording, String> {
    if !text.starts_with('{') {
        return Err("it is no JSON object. Write one on each line".into());
    }
    let line: Line = serde_json::from_str(text).map_err(|_| why_bad(text))?;
    match line.fault() {
        Some(why) => Err(why.into()),
        None => Ok(line.into_recording(id)),
    }
}
