//! The recordings of a replay, and which of them answers a request.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use regex::Regex;

use super::nearest;
use super::recording::{Answer, Error, Place, Recording, Wanted};
use super::source::each_recording;
use crate::model::{AgentKind, Fields, Hash, Journal, Settings, TrialId};

/// A recording without its messages, which its key stands for.
pub struct Card {
    pub id: Hash,
    /// Among the run's sources. The place after the last is the run itself.
    pub source: usize,
    pub answer: Answer,
    place: Place,
    settings: Arc<Fields>,
    has_all_settings: bool,
    is_spare: bool,
}

#[derive(Default)]
pub struct Deck {
    sources: Vec<String>,
    ignore: Vec<Regex>,
    /// The run's own replies answer its later requests, so that equal ones are paid once.
    grows: bool,
    piles: Mutex<Piles>,
}

#[derive(Default)]
struct Piles {
    /// By their question's key, in the order in which they were recorded.
    cards: HashMap<Hash, Vec<Arc<Card>>>,
    /// Thousands of cards share a few.
    settings: HashSet<Arc<Fields>>,
    repeats: BTreeSet<u32>,
    used: HashSet<(TrialId, Hash)>,
}

impl Deck {
    pub fn load(settings: &Settings) -> Result<Self, Error> {
        let ignored = settings
            .agents
            .values()
            .flat_map(|agent| match &agent.kind {
                AgentKind::Cli(preset) => &preset.ignore[..],
                _ => &[],
            });
        let deck = Self {
            sources: settings.tapes.replay.clone(),
            ignore: ignored
                .map(|pattern| Regex::new(pattern))
                .collect::<Result<_, _>>()?,
            ..Self::default()
        };
        for (source, path) in settings.tapes.replay.iter().enumerate() {
            each_recording(Path::new(path), |own| deck.add(source, own))?;
        }
        Ok(deck)
    }

    /// From now on it also holds the run's own replies, beginning with those in `run`.
    pub fn growing(mut self, run: Option<&Path>) -> Result<Self, Error> {
        self.grows = true;
        let take = |own: Recording| {
            let used = own.counted_in.map(|trial| (trial, own.id));
            self.piles().used.extend(used);
            self.add(self.sources.len(), own);
        };
        match run.map(|run| each_recording(run, take)) {
            None | Some(Ok(()) | Err(Error::Empty(_))) => Ok(self),
            Some(Err(error)) => Err(error),
        }
    }

    /// Takes in a reply that has just answered in `trial`, if the deck grows.
    pub fn learn(&self, trial: TrialId, recording: &Recording) {
        if self.grows {
            self.piles().used.insert((trial, recording.id));
            self.add(self.sources.len(), recording.clone());
        }
    }

    fn piles(&self) -> MutexGuard<'_, Piles> {
        self.piles.lock().expect("no panic while drawing")
    }

    fn add(&self, source: usize, own: Recording) {
        let key = own.question.key(&self.ignore);
        let mut piles = self.piles();
        let known = piles.settings.get(&own.question.settings).cloned();
        let settings = known.unwrap_or_else(|| Arc::new(own.question.settings));
        piles.settings.insert(settings.clone());
        piles.repeats.insert(own.place.repeat);

        // Most keys have one recording, and a list would reserve room for four.
        let pile = piles
            .cards
            .entry(key)
            .or_insert_with(|| Vec::with_capacity(1));

        pile.push(Arc::new(Card {
            id: own.id,
            source,
            // Copies have no spare room, and leave no holes where the recording was parsed.
            answer: own.answer.clone(),
            place: own.place.clone(),
            settings,
            has_all_settings: own.has_all_settings,
            is_spare: own.is_spare,
        }));
    }

    pub fn check_repeats(&self, trials: &[TrialId]) -> Result<(), Error> {
        let repeats = &self.piles().repeats;
        match trials.iter().find(|trial| !repeats.contains(&trial.repeat)) {
            Some(trial) => Err(Error::TooFewRepeats(trial.repeat, repeats.len())),
            None => Ok(()),
        }
    }

    /// Marks what the finished node runs of a resumed run have used.
    pub fn go_on_from(&mut self, journal: &Journal) {
        let counted = journal
            .requests
            .iter()
            .filter(|request| request.owner.is_some());
        let used = counted
            .filter_map(|own| Some((own.start.trial, own.start.replayed.as_ref()?.recording)));
        self.piles().used.extend(used);
    }

    /// A recording answers once in a trial, and only in its own repeat.
    pub fn draw(&self, wanted: &Wanted) -> Option<Arc<Card>> {
        let key = wanted.question.key(&self.ignore);
        let Piles { cards, used, .. } = &mut *self.piles();
        let card = cards
            .get(&key)?
            .iter()
            .filter(|card| card.place.repeat == wanted.place.repeat)
            .filter(|card| !used.contains(&(wanted.trial, card.id)))
            .filter(|card| self.misfit(card, wanted).is_none())
            .min_by_key(|card| (Reverse(closeness(&card.place, wanted.place)), card.is_spare))?;
        used.insert((wanted.trial, card.id));
        Some(card.clone())
    }

    /// Why a recording of the same messages cannot answer.
    fn misfit(&self, card: &Card, wanted: &Wanted) -> Option<String> {
        let recorded = &*card.settings;
        let asked = &wanted.question.settings;
        let names = recorded
            .keys()
            .chain(asked.keys().filter(|_| card.has_all_settings));
        if let Some(name) = names
            .into_iter()
            .find(|name| recorded.get(*name) != asked.get(*name))
        {
            let show = |all: &Fields| all.get(name).map_or("not set".into(), ToString::to_string);
            return Some(format!(
                "its `{name}` is {:.80}, and the request's is {:.80}",
                show(recorded),
                show(asked)
            ));
        }
        let answer = &card.answer;
        let lacks_confidence = || {
            answer
                .reply()
                .is_some_and(|reply| reply.confidence.is_none())
        };
        let is_too_long = || {
            let limit = asked
                .get("max_output_tokens")
                .and_then(|limit| limit.as_f64());
            limit.is_some_and(|limit| answer.tally(None).buckets().output as f64 > limit)
        };
        // The user chose any other source, and may replay it where its server no longer is.
        let is_own = card.source == self.sources.len();
        let is_from_elsewhere =
            card.place.server.is_some() && card.place.server != wanted.place.server;
        let why = if answer.simulated != wanted.simulated {
            "only one of the two is for the offline model"
        } else if answer.came_late {
            "its reply came after the client had given up, as on a timeout"
        } else if is_own && is_from_elsewhere {
            "another server gave it"
        } else if wanted.question.wants_confidence && lacks_confidence() {
            "it has no confidence, which the request asks for"
        } else if !card.has_all_settings && is_too_long() {
            "its reply is longer than the request allows"
        } else if answer.api != wanted.api && answer.reply().is_none() {
            "its reply cannot be given in another API"
        } else {
            return None;
        };
        Some(why.into())
    }

    /// How the nearest recording differs from a request that none answers.
    pub fn explain_miss(&self, wanted: &Wanted) -> String {
        let key = wanted.question.key(&self.ignore);
        let cards = self.piles().cards.get(&key).cloned();
        let Some(cards) = cards else {
            return nearest::difference(&self.sources, wanted, &self.ignore);
        };
        let repeat = wanted.place.repeat;
        let misfits = cards.iter().filter(|card| card.place.repeat == repeat);
        match misfits.map(|card| self.misfit(card, wanted)).min() {
            None => format!("it was recorded only in other repeats than {repeat}"),
            Some(None) => "each recording of it has already answered in this trial".into(),
            Some(Some(why)) => format!("the nearest has the same messages, but {why}"),
        }
    }
}

/// Greater is closer. A retry must not use up the sample of another item that asks the same.
fn closeness(recorded: &Place, wanted: &Place) -> [bool; 5] {
    [
        recorded.item == wanted.item,
        recorded.server == wanted.server,
        recorded.arm == wanted.arm,
        recorded.cap == wanted.cap,
        recorded.node == wanted.node,
    ]
}
