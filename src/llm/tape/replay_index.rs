//! The recordings of a replay, which of them answers a request, and why none does.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use regex::Regex;

use super::fit::{IndexEntry, ServerMatching, misfit};
use super::recording::{Error, Recording, RequestOrigin, Wanted};
use super::source::each_recording;
use crate::llm::endpoint::Endpoint;
use crate::model::{AgentKind, AgentSettings, Fields, Hash, Journal, Model, Settings, TrialId};

/// With more recordings of one request than this, their order is worked out once and kept.
const FEW_CANDIDATES: usize = 8;

/// The recordings that can answer, by their question.
#[derive(Default)]
pub struct ReplayIndex {
    sources: Vec<String>,
    ignore: Vec<Regex>,
    /// The run's own replies answer its later requests, so that equal ones are paid once.
    grows: bool,
    servers: ServerMatching,
    state: Mutex<IndexState>,
}

#[derive(Default)]
struct IndexState {
    /// By their question's key, in the order in which they were recorded.
    entries: HashMap<Hash, Vec<Arc<IndexEntry>>>,
    /// Thousands of entries share a few.
    settings: HashSet<Arc<Fields>>,
    repeats: BTreeSet<u32>,
    used: HashSet<(TrialId, Hash)>,
    /// By a question's key, and by all that decides the order but the item.
    queues: HashMap<(Hash, String), Queue>,
}

/// The entries of one key that can answer some kind of request, the closest first.
#[derive(Default)]
struct Queue {
    /// How many of that key's entries have been looked at.
    seen: usize,
    all: VecDeque<Arc<IndexEntry>>,
    by_item: HashMap<Option<String>, VecDeque<Arc<IndexEntry>>>,
}

impl Queue {
    fn add(&mut self, candidates: &[Arc<IndexEntry>], wanted: &Wanted, servers: &ServerMatching) {
        let unseen = candidates[std::mem::replace(&mut self.seen, candidates.len())..].iter();
        let fits = |entry: &&Arc<IndexEntry>| {
            entry.place.repeat == wanted.place.repeat && misfit(entry, wanted, servers).is_none()
        };
        let mut entries: Vec<_> = unseen.filter(fits).collect();
        entries.sort_by_key(|entry| {
            (
                Reverse(closeness(&entry.place, wanted.place)),
                entry.is_spare,
            )
        });
        for entry in entries {
            self.by_item
                .entry(entry.place.item.clone())
                .or_default()
                .push_back(entry.clone());
            self.all.push_back(entry.clone());
        }
    }

    /// A retry must not use up the sample of another item that asks the same.
    fn take(
        &mut self,
        item: &Option<String>,
        mut claim: impl FnMut(&IndexEntry) -> bool,
    ) -> Option<Arc<IndexEntry>> {
        let mut first_of = |entries: &mut VecDeque<Arc<IndexEntry>>| {
            std::iter::from_fn(|| entries.pop_front()).find(|entry| claim(entry))
        };
        self.by_item
            .get_mut(item)
            .and_then(&mut first_of)
            .or_else(|| first_of(&mut self.all))
    }
}

impl ReplayIndex {
    pub fn load(settings: &Settings) -> Result<Self, Error> {
        let ignored = settings
            .agents
            .values()
            .flat_map(|agent| match &agent.kind {
                AgentKind::Cli(preset) => &preset.ignore[..],
                _ => &[],
            });
        let agents = settings.agents.values().chain(&settings.judge.agent);
        let replay_index = Self {
            servers: ServerMatching {
                can_be_asked: !settings.tapes.is_closed(),
                in_use: agents.flat_map(addresses).collect(),
            },
            sources: settings.tapes.replay.clone(),
            ignore: ignored
                .map(|pattern| Regex::new(pattern))
                .collect::<Result<_, _>>()?,
            ..Self::default()
        };
        for (source, path) in settings.tapes.replay.iter().enumerate() {
            each_recording(Path::new(path), |recording| {
                replay_index.add(source, recording)
            })?;
        }
        Ok(replay_index)
    }

    /// From now on it also holds the run's own replies, beginning with those in `run`.
    pub fn growing(mut self, run: Option<&Path>) -> Result<Self, Error> {
        self.grows = true;
        let take = |recording: Recording| {
            let used = recording.counted_in.map(|trial| (trial, recording.id));
            self.state.lock().used.extend(used);
            self.add(self.sources.len(), recording);
        };
        match run.map(|run| each_recording(run, take)) {
            None | Some(Ok(()) | Err(Error::Empty(_))) => Ok(self),
            Some(Err(error)) => Err(error),
        }
    }

    /// Takes in a reply that has just answered in `trial`, if the index grows.
    pub fn learn(&self, trial: TrialId, recording: &Recording) {
        if self.grows {
            self.state.lock().used.insert((trial, recording.id));
            self.add(self.sources.len(), recording.clone());
        }
    }

    fn add(&self, source: usize, recording: Recording) {
        let key = recording.question.key(&self.ignore);
        let mut state = self.state.lock();
        let known = state.settings.get(&recording.question.settings).cloned();
        let settings = known.unwrap_or_else(|| Arc::new(recording.question.settings));
        state.settings.insert(settings.clone());
        state.repeats.insert(recording.place.repeat);

        // Most keys have one recording, and a list would reserve room for four.
        let candidates = state
            .entries
            .entry(key)
            .or_insert_with(|| Vec::with_capacity(1));

        candidates.push(Arc::new(IndexEntry {
            id: recording.id,
            source,
            // Cloned and not moved: a clone has no spare capacity, and the parser's allocations can
            // all be freed.
            answer: recording.answer.clone(),
            place: recording.place.clone(),
            settings,
            has_all_settings: recording.has_all_settings,
            is_spare: recording.is_spare,
        }));
    }

    pub fn check_repeats(&self, trials: &[TrialId]) -> Result<(), Error> {
        let repeats = &self.state.lock().repeats;
        match trials.iter().find(|trial| !repeats.contains(&trial.repeat)) {
            Some(trial) => Err(Error::TooFewRepeats(trial.repeat, repeats.len())),
            None => Ok(()),
        }
    }

    /// Marks what the finished node runs of a resumed run have used.
    pub fn mark_used_in(&mut self, journal: &Journal) {
        let counted = journal
            .requests
            .iter()
            .filter(|request| request.owner.is_some());
        let used = counted.filter_map(|request| {
            Some((
                request.start.trial,
                request.start.replayed.as_ref()?.recording,
            ))
        });
        self.state.lock().used.extend(used);
    }

    /// A recording answers once in a trial, and only in its own repeat.
    pub fn draw(&self, wanted: &Wanted) -> Option<Arc<IndexEntry>> {
        let key = wanted.question.key(&self.ignore);
        let IndexState {
            entries,
            used,
            queues,
            ..
        } = &mut *self.state.lock();
        let candidates = entries.get(&key)?;
        let mut passing = Queue::default();
        let queue = if candidates.len() > FEW_CANDIDATES {
            let Wanted {
                question,
                api,
                trial,
                place,
                simulated,
            } = wanted;
            let kind = (
                trial,
                api,
                simulated,
                &place.server,
                &place.node,
                &question.settings,
                question.wants_confidence,
            );
            queues.entry((key, format!("{kind:?}"))).or_default()
        } else {
            &mut passing
        };
        queue.add(candidates, wanted, &self.servers);
        queue.take(&wanted.place.item, |entry| {
            used.insert((wanted.trial, entry.id))
        })
    }

    /// How the nearest recording differs from a request that none answers.
    pub fn explain_miss(&self, wanted: &Wanted) -> String {
        let key = wanted.question.key(&self.ignore);
        let entries = self.state.lock().entries.get(&key).cloned();
        let Some(entries) = entries else {
            return difference(&self.sources, wanted, &self.ignore);
        };
        let repeat = wanted.place.repeat;
        let misfits = entries.iter().filter(|entry| entry.place.repeat == repeat);
        match misfits
            .map(|entry| misfit(entry, wanted, &self.servers))
            .min()
        {
            None => format!("it was recorded only in other repeats than {repeat}"),
            Some(None) => "each recording of it has already answered in this trial".into(),
            Some(Some(why)) => format!("the nearest has the same messages, but {why}"),
        }
    }
}

/// Those that an agent names, and that of its model's provider.
fn addresses(agent: &AgentSettings) -> impl Iterator<Item = String> {
    let of_model = match agent.model {
        Model::Named(provider, _) => Some(Endpoint::new(agent, provider).base),
        _ => None,
    };
    agent.base_urls.values().cloned().chain(of_model)
}

/// Greater is closer.
fn closeness(recorded: &RequestOrigin, wanted: &RequestOrigin) -> [bool; 4] {
    [
        recorded.server == wanted.server,
        recorded.arm == wanted.arm,
        recorded.cap == wanted.cap,
        recorded.node == wanted.node,
    ]
}

/// How many characters are shown before the first difference, and in all.
const BEFORE: usize = 24;
const SHOWN: usize = 80;

fn shared(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).count()
}

/// Reads the sources again, since the replay index keeps no messages and a miss ends the run.
pub fn difference(sources: &[String], wanted: &Wanted, ignore: &[Regex]) -> String {
    let asked = Vec::from_iter(wanted.question.texts(ignore)).join("\n");
    let mut best: Option<(_, String, String, usize)> = None;
    for source in sources {
        // A source that can no longer be read only makes this less exact.
        let _ = each_recording(Path::new(source), |recording| {
            let text = Vec::from_iter(recording.question.texts(ignore)).join("\n");
            let start = shared(text.chars(), asked.chars());
            let end = shared(text.chars().rev(), asked.chars().rev());
            let is_same_model = recording.question.model == wanted.question.model;
            let is_same_item =
                recording.place.item.is_some() && recording.place.item == wanted.place.item;
            let rank = (text == asked, is_same_model, is_same_item, start + end);
            if best.as_ref().is_none_or(|(known, ..)| rank > *known) {
                best = Some((rank, recording.question.model, text, start));
            }
        });
    }
    let Some((_, model, text, start)) = best else {
        return "the tapes can no longer be read".into();
    };
    if model != wanted.question.model {
        return format!(
            "the nearest is of the model {model}, and not {}",
            wanted.question.model
        );
    }
    let excerpt = |text: &str| -> String {
        text.chars()
            .skip(start.saturating_sub(BEFORE))
            .take(SHOWN)
            .collect()
    };
    format!(
        "the nearest has {:?} where the request has {:?}",
        excerpt(&text),
        excerpt(&asked)
    )
}
