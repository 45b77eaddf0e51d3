//! The recordings of a replay, and which of them answers a request.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use regex::Regex;

use super::fit::{Servers, misfit};
use super::nearest;
use super::recording::{Answer, Error, Place, Recording, Wanted};
use super::source::each_recording;
use crate::model::{AgentKind, Fields, Hash, Journal, Settings, TrialId};

/// The order in which a larger pile is dealt is worked out once, and kept.
const SMALL_PILE: usize = 8;

/// A recording without its messages, which its key stands for.
pub struct Card {
    pub id: Hash,
    /// Among the run's sources. The place after the last is the run itself.
    pub source: usize,
    pub answer: Answer,
    pub place: Place,
    pub(super) settings: Arc<Fields>,
    pub(super) has_all_settings: bool,
    is_spare: bool,
}

#[derive(Default)]
pub struct Deck {
    sources: Vec<String>,
    ignore: Vec<Regex>,
    /// The run's own replies answer its later requests, so that equal ones are paid once.
    grows: bool,
    servers: Servers,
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
    /// By a pile's key, and by all that decides the order but the item.
    queues: HashMap<(Hash, String), Queue>,
}

/// The cards of a pile that can answer some kind of request, the closest first.
#[derive(Default)]
struct Queue {
    /// How many of the pile's cards have been looked at.
    seen: usize,
    all: VecDeque<Arc<Card>>,
    by_item: HashMap<Option<String>, VecDeque<Arc<Card>>>,
}

impl Queue {
    fn add(&mut self, pile: &[Arc<Card>], wanted: &Wanted, servers: &Servers) {
        let unseen = pile[std::mem::replace(&mut self.seen, pile.len())..].iter();
        let fits = |card: &&Arc<Card>| {
            card.place.repeat == wanted.place.repeat && misfit(card, wanted, servers).is_none()
        };
        let mut cards: Vec<_> = unseen.filter(fits).collect();
        cards.sort_by_key(|card| (Reverse(closeness(&card.place, wanted.place)), card.is_spare));
        for card in cards {
            self.by_item
                .entry(card.place.item.clone())
                .or_default()
                .push_back(card.clone());
            self.all.push_back(card.clone());
        }
    }

    /// A retry must not use up the sample of another item that asks the same.
    fn take(
        &mut self,
        item: &Option<String>,
        mut claim: impl FnMut(&Card) -> bool,
    ) -> Option<Arc<Card>> {
        let mut first_of = |cards: &mut VecDeque<Arc<Card>>| {
            std::iter::from_fn(|| cards.pop_front()).find(|card| claim(card))
        };
        self.by_item
            .get_mut(item)
            .and_then(&mut first_of)
            .or_else(|| first_of(&mut self.all))
    }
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
        let agents = settings.agents.values().chain(&settings.judge.agent);
        let deck = Self {
            servers: Servers {
                can_be_asked: !settings.tapes.is_closed(),
                in_use: agents
                    .flat_map(|agent| agent.base_urls.values().cloned())
                    .collect(),
            },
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
        let Piles {
            cards,
            used,
            queues,
            ..
        } = &mut *self.piles();
        let pile = cards.get(&key)?;
        let mut passing = Queue::default();
        let queue = if pile.len() > SMALL_PILE {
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
        queue.add(pile, wanted, &self.servers);
        queue.take(&wanted.place.item, |card| {
            used.insert((wanted.trial, card.id))
        })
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
        match misfits
            .map(|card| misfit(card, wanted, &self.servers))
            .min()
        {
            None => format!("it was recorded only in other repeats than {repeat}"),
            Some(None) => "each recording of it has already answered in this trial".into(),
            Some(Some(why)) => format!("the nearest has the same messages, but {why}"),
        }
    }
}

/// Greater is closer.
fn closeness(recorded: &Place, wanted: &Place) -> [bool; 4] {
    [
        recorded.server == wanted.server,
        recorded.arm == wanted.arm,
        recorded.cap == wanted.cap,
        recorded.node == wanted.node,
    ]
}
