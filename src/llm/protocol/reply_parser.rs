//! Following one reply to learn what it cost. Values in a stream are running totals: a later one
//! replaces an earlier one, and they are never added.

use serde_json::Value;

use super::json::overlay;
use super::usage::{ParsedUsage, tier};
use super::{chat, error_message, gemini, messages, responses, sse};
use crate::model::{Api, Buckets, Extra, Metering, Stop};

/// The usage, model and errors that one reply has shown so far.
pub struct ReplyParser {
    api: Api,
    pub usage: Option<Value>,
    pub model: Option<String>,
    pub tier: Option<String>,
    pub error: Option<String>,
    /// The event that held the error.
    pub error_event: Value,
    pub stop: Option<Stop>,
    beside: Vec<Extra>,
    refusals: messages::Refusals,
    progress: super::progress::Progress,
    finished: bool,
    /// A stream has sent its `[DONE]`.
    is_done: bool,
    is_total: bool,
}

impl ReplyParser {
    /// `model` is the one that was asked for. It stands unless the reply names another.
    pub fn new(api: Api, model: Option<String>) -> Self {
        Self {
            api,
            usage: None,
            model,
            tier: None,
            error: None,
            error_event: Value::Null,
            stop: None,
            beside: Vec::new(),
            refusals: messages::Refusals::default(),
            progress: Default::default(),
            finished: false,
            is_done: false,
            is_total: false,
        }
    }

    /// Takes in a reply that was not streamed. Gemini can send its chunks as one list.
    pub fn see_body(&mut self, body: &Value) {
        match body.as_array() {
            Some(events) => events.iter().for_each(|event| self.see(event)),
            None => {
                self.finished = true;
                self.see(body);
            }
        }
    }

    /// Takes in a frame, and says whether it is a chunk with nothing but usage.
    pub fn see_frame(&mut self, frame: &[u8]) -> bool {
        let data = sse::data(frame);
        if data == b"[DONE]" {
            self.is_done = true;
            self.is_total |= self.api == Api::Chat && self.usage.is_some() && self.error.is_none();
        }
        let Ok(event) = serde_json::from_slice(&data) else {
            return false;
        };
        self.see(&event);
        chat::is_usage_only(&event)
    }

    fn see(&mut self, event: &Value) {
        let seen = match self.api {
            Api::Messages => messages::usage_event(event),
            Api::Chat => chat::usage_event(event),
            Api::Responses => responses::usage_event(event),
            Api::Gemini => gemini::usage_event(event),
        };
        let text = |value: &Value| {
            value
                .as_str()
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        self.model = text(seen.model).or(self.model.take());
        self.tier = text(seen.tier).or(self.tier.take());
        if seen.failed || !event["error"].is_null() {
            self.error =
                Some(error_message(event).unwrap_or_else(|| "the provider sent an error".into()));
            self.error_event = event.clone();
        }
        if self.api == Api::Messages {
            self.refusals.see(event);
        }
        self.progress.see(self.api, event);
        self.stop = seen.stop.or(self.stop);
        if !seen.beside.is_empty() {
            self.beside = seen.beside;
        }
        self.finished |= seen.finished;
        if seen.usage.is_object() {
            overlay(self.usage.get_or_insert(Value::Null), seen.usage);
        }
        // Gemini may leave usage off its last chunk when nothing has changed.
        self.is_total |= self.finished
            && (seen.usage.is_object() || self.api == Api::Gemini && self.usage.is_some());
    }

    /// Whether the reply's final token counts have arrived.
    pub fn is_total(&self) -> bool {
        self.is_total
    }

    /// Whether all of a reply has been seen that a client needs.
    pub fn is_whole(&self) -> bool {
        self.is_total && self.progress.is_reply
    }

    /// Why a reply that has ended is no answer to a request, if it is none.
    pub fn lack(&self, has_tools: bool) -> Option<String> {
        let is_unfinished = self.progress.is_reply && !self.finished && !self.is_done;
        let lack = self.progress.lack(has_tools, self.stop.is_some());
        is_unfinished
            .then(|| "the stream ended before the reply was finished".into())
            .or(lack)
    }

    pub fn buckets(&self) -> Buckets {
        self.reading().0.parts.iter().map(|part| part.buckets).sum()
    }

    pub fn reading(&self) -> (ParsedUsage, Metering) {
        let Some(usage) = &self.usage else {
            return (ParsedUsage::default(), Metering::Missing);
        };
        let model = self.model.as_deref().unwrap_or_default();
        let mut reading = match self.api {
            Api::Messages => messages::reading(usage, &self.refusals),
            Api::Chat => chat::reading(usage, model),
            Api::Responses => responses::reading(usage),
            Api::Gemini => gemini::reading(usage),
        };
        // No request is free of tokens: a server that says 0 has not counted.
        if reading.parts.iter().all(|part| part.buckets.total() == 0) {
            return (ParsedUsage::default(), Metering::Missing);
        }
        // Only the APIs with one part report anything outside their usage object.
        let terms = &mut reading.parts[0].terms;
        terms.extras.extend(self.beside.iter().cloned());
        if terms.tiers.is_empty() {
            let named = self.tier.as_deref();
            terms
                .tiers
                .extend(named.and_then(|name| tier("service_tier", name)));
        }
        if reading.short || !self.is_total {
            (reading, Metering::Partial)
        } else {
            (reading, Metering::Complete)
        }
    }
}
