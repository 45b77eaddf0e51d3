//! One request with its reply.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::question::Question;
use crate::llm::protocol::{Dialect, Reply, ReplyParser, RequestFields, write_whole};
use crate::model::{Api, Buckets, Hash, Micros, TrialId};
use crate::store;

/// Why a tape cannot be replayed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the tape {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    #[error("{}, line {}: {}", .0.display(), .1, .2)]
    BadLine(PathBuf, usize, String),
    #[error("the tape {} was changed after its run, whose journal holds its digests. To edit recordings, write them out with `routebench tape` first", .0.display())]
    Edited(PathBuf),
    #[error("{} holds no recording. A run has none if it had --no-record", .0.display())]
    Empty(PathBuf),
    #[error(
        "nothing was recorded for repeat {0}, and copies of another repeat would make the \
         intervals falsely narrow. Ask for no more repeats than were recorded ({1}) with --repeat, \
         or pay for the rest with --on-miss live"
    )]
    TooFewRepeats(u32, usize),
    #[error("a preset's `ignore` is no regular expression: {0}")]
    Pattern(#[from] regex::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
}

/// A question, its reply, and where in a run it was asked.
#[derive(Clone)]
pub struct Recording {
    /// The same in every copy, so that a copy is never taken for another sample.
    pub id: Hash,
    pub question: Question,
    pub place: RequestOrigin,
    pub answer: RecordedReply,
    /// A setting that it lacks was not set. In a log from elsewhere it may just not be logged.
    pub has_all_settings: bool,
    /// No trial counts it, as when its node run was cut off.
    pub is_spare: bool,
    /// The trial that counts it, if it was read from a run folder.
    pub counted_in: Option<TrialId>,
}

/// Where in a run a request was made. This and [`RecordedReply`] are part of the tape's stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestOrigin {
    pub repeat: u32,
    pub arm: Option<String>,
    pub item: Option<String>,
    pub cap: Option<u32>,
    pub node: Option<String>,
    /// The upstream's address. Two servers can give one name to different models.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
}

/// A reply in its API's own words, with how long it took.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecordedReply {
    pub api: Api,
    pub status: u16,
    /// JSON, as if it had not been streamed.
    pub body: String,
    /// The service tier, where it is the reply's head that names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<String>,
    pub latency: Option<Micros>,
    /// The latency, shared with the other requests that its server had in flight.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub busy: Option<Micros>,
    /// The same among those of its node run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waited: Option<Micros>,
    /// The offline model gave it.
    pub simulated: bool,
    /// Its client had gone before it was whole. In a replay it would come at once, and so turn a
    /// timeout into an answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub came_late: bool,
}

impl RecordedReply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// `None` for an error.
    pub fn reply(&self) -> Option<Reply> {
        let (reply, _) = (Dialect::for_api(self.api).read)(&self.json())?;
        Some(reply)
    }

    pub fn is_embedding(&self) -> bool {
        let body = self.json();
        ["/data/0/embedding", "/embedding", "/embeddings"]
            .iter()
            .any(|place| body.pointer(place).is_some())
    }

    /// Its usage, as the meter reads it.
    pub fn reply_parser(&self, model: Option<String>) -> ReplyParser {
        let mut reply_parser = ReplyParser::new(self.api, model);
        reply_parser.tier.clone_from(&self.tier);
        reply_parser.see_body(&self.json());
        reply_parser
    }

    /// The body for a client of `api`, which need not be the one that was recorded.
    pub fn body_for(&self, api: Api, asked: &RequestFields) -> String {
        if self.status != 200 || api == self.api && !asked.streams() {
            return self.body.clone();
        }
        let frames = match self.reply().filter(|_| api != self.api) {
            None => write_whole(api, self.json(), asked),
            Some(reply) => {
                let reply_parser = self.reply_parser(asked.model.clone());
                let model = reply_parser.model.as_deref().unwrap_or_default();
                let billed = reply_parser.buckets();
                // The client is told the sums. The meter books the recording's own buckets.
                let usage = Buckets {
                    input: billed.all_input(),
                    output: billed.output,
                    ..Buckets::default()
                };
                reply.write(api, model, usage, asked)
            }
        };
        frames.concat()
    }
}

/// A request that looks for its recording.
pub struct Wanted<'a> {
    pub question: &'a Question,
    pub api: Api,
    pub trial: TrialId,
    pub place: &'a RequestOrigin,
    /// It would have gone to the offline model.
    pub simulated: bool,
}
