//! A log in memory, with numbers in place of its words.

use std::collections::HashMap;
use std::num::NonZeroU64;

use indexmap::IndexSet;

use super::prefixes::{Prefixes, Shape, hash};
use crate::job::logs::{Call, Exchange, Lack, Span, Usage};
use crate::model::Terms;

/// So much of a prompt tells its step from others.
const OPENING_CHARS: usize = 40;

/// An index among the log's names.
pub type Name = u32;

/// The hash of an id.
pub type Id = NonZeroU64;

/// What a span says of itself.
#[derive(Clone, Copy, Default)]
pub struct Location {
    pub parent: Option<Id>,
    pub name: Option<Name>,
    pub step: Option<Name>,
    pub agent: Option<Name>,
}

/// What a call's words come down to.
#[derive(Clone, Copy)]
pub struct Digest {
    /// Counts the spans of the log, so that a second reading can find the words again.
    pub span: u32,
    pub shape: Shape,
    pub reply: Option<Id>,
    pub opening: u32,
    pub has_system_prompt: bool,
}

/// One call.
pub struct Entry {
    pub id: Option<Id>,
    pub trace: Option<Id>,
    pub place: Location,
    pub logger: Name,
    pub model: Option<Name>,
    pub answered_by: Option<Name>,
    pub response_id: Option<Id>,
    pub time: Option<[f64; 2]>,
    pub usage: Option<Usage>,
    pub terms: Option<Box<Terms>>,
    pub is_batch: bool,
    pub is_unbilled: bool,
    pub content: Result<Digest, Lack>,
}

impl Entry {
    /// Takes from another record of the same request what this one lacks.
    pub fn complete_from(&mut self, other: &Self) {
        let Location {
            parent,
            name,
            step,
            agent,
        } = other.place;
        let known = self.place;
        self.place = Location {
            parent: known.parent.or(parent),
            name: known.name.or(name),
            step: known.step.or(step),
            agent: known.agent.or(agent),
        };
        self.model = self.model.or(other.model);
        self.answered_by = self.answered_by.or(other.answered_by);
        self.response_id = self.response_id.or(other.response_id);
        self.time = self.time.or(other.time);
        self.usage = self
            .usage
            .filter(|usage| usage.has_cache_count)
            .or(other.usage)
            .or(self.usage);
        self.is_unbilled |= other.is_unbilled;
        self.content = self.content.or(other.content);
    }

    pub fn may_be(&self, other: &Self) -> bool {
        self.response_id
            .zip(other.response_id)
            .is_none_or(|(one, other)| one == other)
    }
}

/// All the spans of some logs.
pub struct Log {
    pub names: IndexSet<String>,
    pub calls: Vec<Entry>,
    /// By id, the index of each call.
    pub call_ids: HashMap<Id, u32>,
    /// The spans that are no calls.
    pub others: HashMap<Id, Location>,
    pub prefixes: Prefixes,
    pub duplicates: u64,
    pub is_simulated: bool,
    spans: u32,
}

fn id(value: impl std::hash::Hash) -> Id {
    Id::new(hash(value)).unwrap_or(Id::MIN)
}

/// The start of the first message, with each run of digits masked.
fn opening(exchange: &Exchange) -> u32 {
    let words = exchange.messages[0]
        .text
        .split(char::is_numeric)
        .flat_map(str::chars);
    hash(String::from_iter(words.take(OPENING_CHARS))) as u32
}

impl Log {
    pub fn new() -> Self {
        Self {
            names: IndexSet::new(),
            calls: Vec::new(),
            call_ids: HashMap::new(),
            others: HashMap::new(),
            prefixes: Prefixes::new(),
            duplicates: 0,
            is_simulated: false,
            spans: 0,
        }
    }

    pub fn name(&mut self, text: String) -> Name {
        self.names.insert_full(text).0 as Name
    }

    pub fn add(&mut self, span: Span) {
        let [span_id, parent] =
            [&span.id, &span.parent].map(|text| Some(id((&span.trace, text.as_ref()?))));
        let [name, step, agent] =
            [span.name, span.step, span.agent].map(|text| Some(self.name(text?)));
        let place = Location {
            parent,
            name,
            step,
            agent,
        };
        match (span.call, span_id) {
            (Some(call), _) => {
                let entry = self.entry(call, span_id, span.trace.map(id), place);
                self.add_call(entry);
            }
            (None, Some(span_id)) => drop(self.others.insert(span_id, place)),
            (None, None) => {}
        }
        self.spans += 1;
    }

    fn entry(
        &mut self,
        call: Call,
        span_id: Option<Id>,
        trace: Option<Id>,
        place: Location,
    ) -> Entry {
        self.is_simulated |= call.is_simulated;
        // Each model has a cache of its own.
        let owner = hash((
            call.model.as_ref().or(call.answered_by.as_ref()),
            &call.trial,
        ));
        let content = call.content.map(|exchange| Digest {
            span: self.spans,
            shape: self.prefixes.add(owner, &exchange),
            reply: exchange
                .reply
                .as_ref()
                .map(|reply| id((reply.text.trim(), reply.calls_text()))),
            opening: opening(&exchange),
            has_system_prompt: exchange.messages[0].role == "system",
        });
        Entry {
            id: span_id,
            trace,
            place,
            logger: self.name(call.logger),
            model: call.model.map(|model| self.name(model)),
            answered_by: call.answered_by.map(|model| self.name(model)),
            response_id: call.response_id.map(id),
            time: call.time,
            usage: call.usage,
            terms: (!call.terms.is_plain()).then(|| Box::new(call.terms)),
            is_batch: call.is_batch,
            is_unbilled: call.is_unbilled,
            content,
        }
    }

    /// An event adds to the span that it names, and exports that overlap hold a span twice.
    fn add_call(&mut self, entry: Entry) {
        let known = entry.id.and_then(|id| self.call_ids.get(&id));
        match known
            .map(|place| &mut self.calls[*place as usize])
            .filter(|known| known.may_be(&entry))
        {
            Some(known) => {
                self.duplicates += u64::from(known.usage.is_some() && entry.usage.is_some());
                known.complete_from(&entry);
            }
            None => {
                self.call_ids
                    .extend(entry.id.map(|id| (id, self.calls.len() as u32)));
                self.calls.push(entry);
            }
        }
    }
}
