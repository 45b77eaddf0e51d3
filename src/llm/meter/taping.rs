//! A request at the tapes: finding its recording, and making one.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::account::{Access, Account, Upstream};
use super::state::{MeterState, Tapes};
use crate::llm::protocol::{Dialect, whole_reply};
use crate::llm::tape::{Question, RecordedReply, Recording, RequestOrigin, Wanted};
use crate::model::{Api, Hash, Labels, Micros, Replayed};

impl Tapes {
    fn write(&self, request: u64, recording: Recording) -> io::Result<Option<Hash>> {
        let recorder = self.recorder.as_ref();
        recorder
            .map(|recorder| recorder.add(request, recording))
            .transpose()
    }
}

/// How long a live reply took. See [`RecordedReply`].
pub struct Times {
    pub latency: Micros,
    pub busy: Option<Micros>,
    pub waited: Option<Micros>,
}

/// One request in the form in which it is matched and recorded.
pub struct TapeRequest {
    /// The service tier that the reply's head names.
    pub tier: Option<String>,
    state: Arc<MeterState>,
    account: Arc<Account>,
    api: Api,
    question: Question,
    place: RequestOrigin,
    simulated: bool,
}

impl TapeRequest {
    /// `None` if there are no tapes, or the body is no JSON.
    pub fn new(
        state: &Arc<MeterState>,
        account: &Arc<Account>,
        upstream: &Upstream,
        (api, model): (Api, &str),
        labels: Option<&Labels>,
        body: &[u8],
    ) -> Option<Self> {
        if state.tapes.recorder.is_none() && state.tapes.replay_index.is_none() {
            return None;
        }
        let caller = &account.caller;
        let text = state
            .keys
            .redact(&caller.local.hide(str::from_utf8(body).ok()?));
        let request: Value = serde_json::from_str(&text).ok()?;
        let labelled = labels.and_then(|labels| labels.item.clone());
        Some(Self {
            tier: None,
            state: state.clone(),
            account: account.clone(),
            api,
            question: Question::new(api, model, &request),
            place: RequestOrigin {
                repeat: caller.trial.repeat,
                arm: Some(caller.arm.clone()),
                item: caller.item.clone().or(labelled),
                cap: Some(caller.trial.cap),
                node: Some(caller.node.clone()),
                server: Some(upstream.endpoint.base.clone()),
            },
            simulated: upstream.access == Access::Offline,
        })
    }

    fn wanted(&self) -> Wanted<'_> {
        Wanted {
            question: &self.question,
            api: self.api,
            trial: self.account.caller.trial,
            place: &self.place,
            simulated: self.simulated,
        }
    }

    pub fn draw(&self) -> Option<(Replayed, RecordedReply)> {
        let recorded = self
            .state
            .tapes
            .replay_index
            .as_ref()?
            .draw(&self.wanted())?;
        let replayed = Replayed {
            source: recorded.source,
            recording: recorded.id,
            latency: recorded.answer.latency,
        };
        let mut answer = recorded.answer.clone();
        // At another cap, the server's time would have been shared in another way.
        answer
            .busy
            .take_if(|_| recorded.place.cap.is_some() && recorded.place.cap != self.place.cap);
        Some((replayed, answer))
    }

    pub fn explain_miss(&self) -> Option<String> {
        Some(
            self.state
                .tapes
                .replay_index
                .as_ref()?
                .explain_miss(&self.wanted()),
        )
    }

    /// Records a live reply: a stream's events, or JSON.
    /// `heard` is how many of its bytes came while the client was still there.
    pub fn record(
        self,
        request: u64,
        status: u16,
        reply: &[u8],
        heard: usize,
        times: Times,
    ) -> io::Result<Option<Hash>> {
        let Some(body) = body_to_keep(self.api, reply) else {
            return Ok(None);
        };
        let body = self.account.caller.local.hide(&body);
        let answer = RecordedReply {
            api: self.api,
            status,
            body: self.state.keys.redact(&body),
            tier: self.tier.clone(),
            latency: Some(times.latency),
            busy: times.busy,
            waited: times.waited,
            simulated: self.simulated,
            came_late: missed_content(self.api, reply, heard),
        };
        let id = Hash::of(format!("{} {request}", self.account.stand_in));
        let state = self.state.clone();
        let trial = self.account.caller.trial;
        let recording = self.into_recording(id, answer);
        if let Some(replay_index) = &state.tapes.replay_index {
            replay_index.learn(trial, &recording);
        }
        state.tapes.write(request, recording)
    }

    /// Copies a replayed answer to the run's own tape.
    pub fn keep(self, request: u64, id: Hash, answer: RecordedReply) -> io::Result<Option<Hash>> {
        let state = self.state.clone();
        state.tapes.write(request, self.into_recording(id, answer))
    }

    fn into_recording(self, id: Hash, answer: RecordedReply) -> Recording {
        Recording {
            id,
            question: self.question,
            place: self.place,
            answer,
            has_all_settings: true,
            is_spare: false,
            counted_in: None,
        }
    }
}

/// A client that hangs up before a stream's usage has still had all that the model said.
fn missed_content(api: Api, reply: &[u8], heard: usize) -> bool {
    let content = |bytes| {
        let (reply, _) = (Dialect::for_api(api).read)(&whole_reply(api, bytes)?)?;
        let inputs = Vec::from_iter(reply.calls.into_iter().map(|call| call.input));
        Some((reply.text, inputs))
    };
    heard < reply.len() && content(&reply[..heard]) != content(reply)
}

/// The reply as one JSON object. `None` if it is neither JSON nor a stream.
fn body_to_keep(api: Api, reply: &[u8]) -> Option<Cow<'_, str>> {
    // The client waits for this, so a reply that needs no change is not taken apart.
    if api != Api::Responses
        && reply.starts_with(b"{")
        && let Ok(text) = str::from_utf8(reply)
        && serde_json::from_str::<IgnoredAny>(text).is_ok()
    {
        return Some(text.into());
    }
    let mut whole = whole_reply(api, reply)?;
    // Responses echoes these in every reply, and the request holds them already.
    if let Some(fields) = whole.as_object_mut().filter(|_| api == Api::Responses) {
        fields.remove("instructions");
        fields
            .entry("tools")
            .and_modify(|tools| *tools = Value::Array(Vec::new()));
    }
    Some(whole.to_string().into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_stream_is_late_only_if_its_client_missed_some_of_its_text() {
        let text = |text| json!({ "choices": [{ "index": 0, "delta": { "content": text } }] });
        let end = json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": "stop" }] });
        let usage = json!({ "choices": [], "usage": { "prompt_tokens": 1 } });
        let frames = [text("4"), text("2"), end, usage].map(|event| format!("data: {event}\n\n"));
        let is_late_after = |count: usize| {
            let heard = frames[..count].concat().len();
            missed_content(Api::Chat, frames.concat().as_bytes(), heard)
        };
        assert_eq!([0, 1, 3, 4].map(is_late_after), [true, true, false, false]);
    }
}
