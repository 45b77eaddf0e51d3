//! How much of a request's start an earlier request has sent, and so a provider may have cached.
//!
//! Only hashes are kept: one of each request's text up to every so many bytes.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use crate::model::{SharedPrefix, TrialId};

/// What comes before the conversation, in the order in which providers cache it.
const PREAMBLE: [&str; 6] = [
    "tools",
    "response_format",
    "text",
    "system",
    "systemInstruction",
    "instructions",
];
const CONVERSATION: [&str; 3] = ["messages", "input", "contents"];
/// With one of these, the request's start is stored at the provider, where the meter cannot see it.
const STORED_CONTEXT: [&str; 4] = [
    "previous_response_id",
    "conversation",
    "cachedContent",
    "prompt",
];
/// Anthropic caches a prefix only up to such a mark.
const CACHE_MARK: &str = "cache_control";
/// An image takes about as many tokens as so many bytes of text, whatever its own size.
const MEDIA_BYTES: usize = 4000;
const SHORTEST_STEP: usize = 32;
/// Steps grow with the text, so that a long one has few and is still measured to 1%.
const STEPS_PER_LENGTH: usize = 128;
/// The older half of the hashes is dropped at twice this many. A provider forgets too.
const GENERATION: usize = 200_000;

/// The hash of each start of one request's text.
pub struct Prefixes {
    /// With the number of bytes that it covers. The last covers them all.
    hashes: Vec<(usize, u64)>,
    hasher: DefaultHasher,
    length: usize,
}

impl Prefixes {
    /// `None` if the meter cannot see all of the input.
    pub fn new(server: &str, model: &str, body: &[u8]) -> Option<Self> {
        let request: Value = serde_json::from_slice(body).ok()?;
        if STORED_CONTEXT.iter().any(|key| !request[key].is_null()) {
            return None;
        }
        let is_marked = |keys: &[&str]| keys.iter().any(|key| has_mark(&request[key]));
        let mut hasher = DefaultHasher::new();
        // The same text with other marks fills another cache.
        let marks = [is_marked(&PREAMBLE), is_marked(&CONVERSATION)];
        (server, model, marks).hash(&mut hasher);
        let mut prefixes = Self {
            hashes: Vec::new(),
            hasher,
            length: 0,
        };
        for key in PREAMBLE.into_iter().chain(CONVERSATION) {
            prefixes.add_value(key, &request[key]);
        }
        prefixes
            .hashes
            .push((prefixes.length, prefixes.hasher.finish()));
        Some(prefixes)
    }

    fn add_value(&mut self, key: &str, value: &Value) {
        match value {
            // These differ between two spellings of one message, or move from turn to turn.
            _ if ["type", "role", CACHE_MARK].contains(&key) => {}
            Value::String(text) if is_media(key, text) => {
                self.hasher.write(text.as_bytes());
                self.add_bytes(&[0; MEDIA_BYTES]);
            }
            Value::String(text) => self.add_bytes(text.as_bytes()),
            Value::Array(values) => values.iter().for_each(|inner| self.add_value(key, inner)),
            Value::Object(fields) => {
                fields
                    .iter()
                    .for_each(|(key, inner)| self.add_value(key, inner));
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn add_bytes(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let last = self.hashes.last().map_or(0, |(length, _)| *length);
            let next = last + SHORTEST_STEP.max(last / STEPS_PER_LENGTH);
            let (taken, rest) = bytes.split_at(bytes.len().min(next - self.length));
            self.hasher.write(taken);
            self.length += taken.len();
            if self.length == next {
                self.hashes.push((next, self.hasher.finish()));
            }
            bytes = rest;
        }
    }

    /// The share of the text that is known, if so many of its hashes are.
    fn share(&self, known: usize) -> f64 {
        let Some(last) = known.checked_sub(1) else {
            return 0.0;
        };
        let Some((next, _)) = self.hashes.get(known) else {
            return 1.0;
        };
        // The texts part somewhere between two hashes.
        let share = (self.hashes[last].0 + next) as f64 / 2.0 / self.length as f64;
        (share * 1e4).round() / 1e4
    }
}

fn has_mark(value: &Value) -> bool {
    match value {
        Value::Array(values) => values.iter().any(has_mark),
        Value::Object(fields) => fields.contains_key(CACHE_MARK) || fields.values().any(has_mark),
        _ => false,
    }
}

fn is_media(key: &str, text: &str) -> bool {
    text.len() > MEDIA_BYTES && (key == "data" || text.starts_with("data:"))
}

/// For each prefix that was sent, the trial whose request put it into the provider's cache.
#[derive(Default)]
pub struct SentPrefixes {
    recent: HashMap<u64, TrialId>,
    older: HashMap<u64, TrialId>,
}

/// The rounds of an arm are one pass over the items.
fn whole(trial: TrialId) -> TrialId {
    TrialId { round: 0, ..trial }
}

impl SentPrefixes {
    fn sender(&self, hash: u64) -> Option<TrialId> {
        self.recent.get(&hash).or(self.older.get(&hash)).copied()
    }

    fn set_sender(&mut self, hash: u64, trial: TrialId) {
        if self.recent.len() >= GENERATION {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.insert(hash, trial);
    }

    /// Measures a request as it leaves, and gives its trial the prefixes that no other has sent.
    pub fn note_request(&mut self, trial: TrialId, prefixes: &Prefixes) -> SharedPrefix {
        let trial = whole(trial);
        let hashes = prefixes.hashes.iter().map(|(_, hash)| *hash);
        let senders: Vec<_> = hashes.clone().map_while(|hash| self.sender(hash)).collect();
        let shared = senders
            .iter()
            .take_while(|sender| **sender == trial)
            .count();
        for hash in hashes.skip(senders.len()) {
            self.set_sender(hash, trial);
        }
        SharedPrefix {
            share: prefixes.share(shared),
            is_longer_elsewhere: senders.len() > shared,
        }
    }

    /// Assigns all of a request's prefixes to its trial. Once the reply begins, the provider would
    /// have cached them for this trial even from a cold start.
    pub fn note_reply(&mut self, trial: TrialId, prefixes: &Prefixes) {
        for (_, hash) in &prefixes.hashes {
            self.set_sender(*hash, whole(trial));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn trial(arm: usize) -> TrialId {
        TrialId::of_round(1, arm, 1)
    }

    fn prefixes(request: Value) -> Option<Prefixes> {
        Prefixes::new("server", "model", request.to_string().as_bytes())
    }

    fn asking(text: &str) -> Prefixes {
        prefixes(json!({ "messages": [{ "role": "user", "content": text }] })).unwrap()
    }

    #[test]
    fn only_shared_text_at_the_front_counts() {
        let policy = "p".repeat(9000);
        let share = |first: &str, second: &str| {
            let mut sent = SentPrefixes::default();
            assert_eq!(sent.note_request(trial(0), &asking(first)).share, 0.0);
            sent.note_request(trial(0), &asking(second)).share
        };
        let [a, b] = ["a", "b"].map(|letter| letter.repeat(1000));
        let in_front = share(&format!("{policy}{a}"), &format!("{policy}{b}"));
        assert!((in_front - 0.9).abs() < 0.005, "{in_front}");
        assert_eq!(share(&format!("{a}{policy}"), &format!("{b}{policy}")), 0.0);
        assert_eq!(share("short", "short"), 1.0);
    }

    #[test]
    fn another_trials_prefix_becomes_this_ones_only_once_a_reply_has_begun() {
        let request = asking(&"p".repeat(1000));
        let mut sent = SentPrefixes::default();
        sent.note_request(trial(0), &request);
        for _in_flight in 0..2 {
            let found = sent.note_request(trial(1), &request);
            assert_eq!((found.share, found.is_longer_elsewhere), (0.0, true));
        }
        sent.note_reply(trial(1), &request);
        let found = sent.note_request(trial(1), &request);
        assert_eq!((found.share, found.is_longer_elsewhere), (1.0, false));
    }

    #[test]
    fn an_image_weighs_as_its_tokens_do_and_not_as_its_bytes() {
        let showing = |pixel: &str| {
            let image =
                json!({ "image_url": { "url": format!("data:{}", pixel.repeat(500_000)) } });
            let request =
                json!({ "system": "p".repeat(4000), "messages": [{ "content": [image] }] });
            prefixes(request).unwrap()
        };
        let mut sent = SentPrefixes::default();
        sent.note_request(trial(0), &showing("a"));
        let share = sent.note_request(trial(0), &showing("b")).share;
        assert!((share - 0.5).abs() < 0.01, "{share}");
    }

    #[test]
    fn a_request_that_goes_on_from_a_stored_response_cannot_be_measured() {
        assert!(prefixes(json!({ "input": "more", "previous_response_id": "r1" })).is_none());
    }
}
