//! Whether a recording of the same messages can answer a request.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::question::{ERROR_MARKS, FIELD_ORDER, canonical};
use super::recording::{RecordedReply, RequestOrigin, Wanted};
use crate::llm::endpoint::Vendor;
use crate::llm::protocol::{ReplyParser, default_max_tokens};
use crate::model::{Fields, Hash, Stop};

const LIMIT: &str = "max_output_tokens";
const ALTERNATIVES: &str = "top_logprobs";
/// The limits that a tape of format 2 has where its user set none.
const UNASKED_LIMITS: [f64; 2] = [4096.0, 16_384.0];

/// A recording without its messages, which its key stands for.
pub struct IndexEntry {
    pub id: Hash,
    /// An index into the replay sources. `sources.len()` means the current run.
    pub source: usize,
    pub answer: RecordedReply,
    pub place: RequestOrigin,
    pub(super) settings: Arc<Fields>,
    pub(super) has_all_settings: bool,
    pub(super) is_spare: bool,
}

/// Which servers' recordings may answer for another.
#[derive(Default)]
pub struct ServerMatching {
    /// A miss goes to the request's own server.
    pub can_be_asked: bool,
    /// The addresses of the run's agents.
    pub in_use: BTreeSet<String>,
}

impl ServerMatching {
    /// Whether the recording came from a different server and so must not be used. Another address
    /// alone is allowed in a closed replay, as in CI, where the recorded server is gone.
    fn are_apart(&self, entry: &IndexEntry, wanted: &Wanted) -> bool {
        let address = |server: &str| {
            server
                .trim_end_matches('/')
                .trim_end_matches("/v1")
                .replace("//localhost", "//127.0.0.1")
        };
        let (Some(recorded), Some(asked)) = (&entry.place.server, &wanted.place.server) else {
            return false;
        };
        let are_vendors = || Vendor::at(recorded).is_some() && Vendor::at(asked).is_some();
        recorded != asked
            && address(recorded) != address(asked)
            && (self.can_be_asked || self.in_use.contains(recorded) || are_vendors())
    }
}

fn other_setting(
    entry: &IndexEntry,
    wanted: &Wanted,
    reply_parser: &ReplyParser,
) -> Option<String> {
    let (recorded, asked) = (&*entry.settings, &wanted.question.settings);
    let number = |all: &Fields, name: &str| all.get(name).and_then(Value::as_f64);
    let is_same = |name: &str| match (name, recorded.get(name), asked.get(name)) {
        (_, one, other) if one == other => true,
        (FIELD_ORDER | ERROR_MARKS, None, _)
        | (FIELD_ORDER | ERROR_MARKS, _, None)
        | (ALTERNATIVES, ..) => true,
        // A limit that nobody set and no reply reached has changed nothing.
        (LIMIT, ..) => {
            let default = f64::from(default_max_tokens(&wanted.question.model));
            let was_unset =
                number(recorded, LIMIT).is_none_or(|limit| UNASKED_LIMITS.contains(&limit));
            was_unset
                && number(asked, LIMIT).is_none_or(|limit| limit == default)
                && reply_parser.stop != Some(Stop::CutOff)
        }
        (_, one, other) => one.map(canonical) == other.map(canonical),
    };
    let mut names = recorded
        .keys()
        .chain(asked.keys().filter(|_| entry.has_all_settings));
    let name = names.find(|name| !is_same(name))?;
    let show = |all: &Fields| all.get(name).map_or("not set".into(), ToString::to_string);
    Some(match name.as_str() {
        FIELD_ORDER => "the fields of a schema stand in another order".into(),
        ERROR_MARKS => "other results of tools are marked as errors".into(),
        _ => format!(
            "its `{name}` is {:.80}, and the request's is {:.80}",
            show(recorded),
            show(asked)
        ),
    })
}

/// How many alternatives to each token a recording has.
fn alternatives(entry: &IndexEntry) -> f64 {
    let listed = || {
        let body = entry.answer.json();
        Some(
            body.pointer("/choices/0/logprobs/content/0/top_logprobs")?
                .as_array()?
                .len() as f64,
        )
    };
    entry
        .settings
        .get(ALTERNATIVES)
        .and_then(Value::as_f64)
        .or_else(listed)
        .unwrap_or(0.0)
}

/// Why this recording cannot answer the request, or `None` if it can.
pub fn misfit(entry: &IndexEntry, wanted: &Wanted, servers: &ServerMatching) -> Option<String> {
    let answer = &entry.answer;
    let reply_parser = answer.reply_parser(None);
    if let Some(why) = other_setting(entry, wanted, &reply_parser) {
        return Some(why);
    }
    let asked = |name: &str| wanted.question.settings.get(name).and_then(Value::as_f64);
    let lacks_confidence = || {
        answer
            .reply()
            .is_some_and(|reply| reply.confidence.is_none())
    };
    let why = if answer.simulated != wanted.simulated {
        "only one of the two is for the offline model"
    } else if answer.came_late {
        "its reply came after the client had given up, as on a timeout"
    } else if answer.status == 200
        && reply_parser
            .lack(!wanted.question.tools.is_empty())
            .is_some()
    {
        "its reply is no answer, but a failure of the provider's"
    } else if servers.are_apart(entry, wanted) {
        "another server gave it"
    } else if wanted.question.wants_confidence && lacks_confidence() {
        "it has no confidence, which the request asks for"
    } else if asked(ALTERNATIVES).is_some_and(|count| count > alternatives(entry)) {
        "it has fewer `top_logprobs` than the request asks for"
    } else if !entry.has_all_settings
        && asked(LIMIT).is_some_and(|limit| reply_parser.buckets().output as f64 > limit)
    {
        "its reply is longer than the request allows"
    } else if answer.api != wanted.api && answer.reply().is_none() {
        "its reply cannot be given in another API"
    } else {
        return None;
    };
    Some(why.into())
}
