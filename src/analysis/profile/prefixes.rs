//! What requests have in common, kept as hashes.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::job::logs::{Exchange, Message};

/// No provider caches a start of fewer bytes.
const SHORTEST: usize = 2048;
/// Inside a message, starts are compared at steps of so many bytes, or of a 32nd of what came before.
const LEAST_STEP: usize = 128;
/// Past so many nodes, a text that is new gets a single one inside it.
const PLENTY: usize = 2_000_000;
const SENTENCE_SLOTS: usize = 1 << 20;

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A start that some request had.
#[derive(Clone, Copy)]
pub struct Node {
    pub parent: Option<u32>,
    pub bytes: u32,
}

/// One request's words, cut down.
#[derive(Clone, Copy)]
pub struct Shape {
    /// Equal for equal requests.
    pub request: u64,
    pub bytes: u32,
    /// Its longest start in the tree.
    pub node: Option<u32>,
    pub known: KnownRun,
}

/// The longest run of sentences in a request's first messages that earlier requests had too.
#[derive(Clone, Copy, Default)]
pub struct KnownRun {
    pub key: u32,
    /// In bytes from the request's start.
    pub start: u32,
    pub bytes: u32,
}

/// The tree of all requests' starts.
pub struct Prefixes {
    pub nodes: Vec<Node>,
    by_hash: HashMap<u64, u32>,
    /// A sentence takes another's slot, so that the table never grows.
    sentences: Vec<u64>,
}

/// A request's way down the tree.
struct Walk {
    hasher: DefaultHasher,
    bytes: usize,
    node: Option<u32>,
    is_new: bool,
}

impl Prefixes {
    pub fn new() -> Self {
        Self {
            nodes: Vec::new(),
            by_hash: HashMap::new(),
            sentences: vec![0; SENTENCE_SLOTS],
        }
    }

    fn mark(&mut self, walk: &mut Walk) {
        let count = self.nodes.len() as u32;
        let node = *self.by_hash.entry(walk.hasher.finish()).or_insert(count);
        walk.is_new = node == count;
        if walk.is_new {
            self.nodes.push(Node {
                parent: walk.node,
                bytes: walk.bytes as u32,
            });
        }
        walk.node = Some(node);
    }

    fn descend(&mut self, walk: &mut Walk, mut text: &[u8]) {
        while !text.is_empty() {
            let step = LEAST_STEP
                .max(walk.bytes / 32)
                .max(SHORTEST.saturating_sub(walk.bytes));
            let is_sparing = walk.is_new && self.nodes.len() > PLENTY;
            let (piece, rest) = text.split_at(if is_sparing {
                text.len()
            } else {
                step.min(text.len())
            });
            walk.hasher.write(piece);
            walk.bytes += piece.len();
            text = rest;
            if walk.bytes >= SHORTEST {
                self.mark(walk);
            }
        }
    }

    /// `start` is where the messages begin.
    fn known_run(&mut self, owner: u64, messages: &[Message], start: usize) -> KnownRun {
        let texts = messages.iter().take(2).map(|message| &message.text);
        if texts.clone().all(|text| text.len() < SHORTEST) {
            return KnownRun::default();
        }
        let mut end = start as u32;
        let index = |sentence: &str| {
            end += sentence.len() as u32;
            (hash((owner, sentence)), end - sentence.len() as u32..end)
        };
        let sentences: Vec<_> = texts
            .flat_map(|text| text.split_inclusive(['\n', '.']))
            .map(index)
            .collect();
        let slot = |key: u64| key as usize % SENTENCE_SLOTS;
        let runs = sentences
            .split(|(key, _)| self.sentences[slot(*key)] != *key)
            .filter_map(|run| {
                let start = run.first()?.1.start;
                // The least hash stays the same when a run gains or loses a sentence at its ends.
                let key = run.iter().map(|(key, _)| *key as u32).min()?;
                Some(KnownRun {
                    key,
                    start,
                    bytes: run.last()?.1.end - start,
                })
            });
        let longest = runs.max_by_key(|run| run.bytes).unwrap_or_default();
        for (key, _) in sentences {
            self.sentences[slot(key)] = key;
        }
        longest
    }

    /// Only requests of one `owner` share anything.
    pub fn add(&mut self, owner: u64, exchange: &Exchange) -> Shape {
        let mut walk = Walk {
            hasher: DefaultHasher::new(),
            bytes: 0,
            node: None,
            is_new: false,
        };
        owner.hash(&mut walk.hasher);
        let tools: String = exchange.tools.iter().map(ToString::to_string).collect();
        self.descend(&mut walk, tools.as_bytes());
        for message in &exchange.messages {
            message.role.hash(&mut walk.hasher);
            message.attachments.hash(&mut walk.hasher);
            self.descend(&mut walk, message.text.as_bytes());
            self.descend(&mut walk, message.calls_text().as_bytes());
        }
        let known = self.known_run(owner, &exchange.messages, tools.len());
        Shape {
            request: walk.hasher.finish(),
            bytes: walk.bytes as u32,
            node: walk.node,
            known,
        }
    }
}
