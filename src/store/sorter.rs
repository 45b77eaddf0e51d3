//! Sorting a journal's events into sessions, trials and requests.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::model::{
    ArmBatch, Event, Header, Journal, NodeRun, Request, RequestStart, Round, Settings, TrialId,
    TrialRecord,
};
use crate::model::{FinalState, ItemEnd, Outcome};

/// An error says why the event cannot stand where it does.
type Sorted<T = ()> = Result<T, &'static str>;

/// Builds a `Journal` from events, one at a time.
pub struct Sorter {
    journal: Journal,
    /// The index of each trial in the journal.
    trials: HashMap<TrialId, usize>,
    /// The indices of this session's requests, by id.
    requests: HashMap<u64, usize>,
    /// By attempt, each of this session's node runs: its trial's index, and its own in that trial.
    attempts: HashMap<u64, (usize, usize)>,
    /// Trials that were resumed and have had no node run since.
    fresh: HashSet<usize>,
}

impl Sorter {
    pub fn new(header: Header) -> Self {
        Self {
            journal: Journal {
                header,
                sessions: Vec::new(),
                trials: Vec::new(),
                requests: Vec::new(),
                rounds: Vec::new(),
                stop: None,
                later_prices: BTreeMap::new(),
            },
            trials: HashMap::new(),
            requests: HashMap::new(),
            attempts: HashMap::new(),
            fresh: HashSet::new(),
        }
    }

    pub fn add(&mut self, event: Event) -> Sorted {
        match event {
            Event::Header(_) => return Err("it is a second header"),
            Event::Session(session) => {
                self.close_session();
                self.journal.sessions.push(session);
                self.journal.stop = None;
            }
            Event::RequestStart(start) => self.begin_request(start),
            Event::RequestEnd(end) => {
                let index = *self
                    .requests
                    .get(&end.id)
                    .ok_or("its request never began")?;
                self.journal.requests[index].end = Some(end);
            }
            Event::Round(round) => self.add_round(round)?,
            Event::Prices(prices) => self.journal.later_prices.extend(prices),
            Event::Stop(reason) => self.journal.stop = Some(reason),

            Event::TrialStart(start) if self.counts(start.trial) => {
                self.begin_trial(start.trial)?
            }
            Event::Node(run) if self.counts(run.trial) => self.add_node(run)?,
            Event::Route(route) if self.counts(route.trial) => {
                self.trial(route.trial)?.routes.push(route);
            }
            Event::Leftovers(left) if self.counts(left.trial) => {
                let trial = self.trial(left.trial)?;
                trial.leftovers.push((trial.nodes.len(), left.changes));
            }
            Event::ItemEnd(end) if self.counts(end.trial) => self.end_item(end)?,
            Event::Spoiled(spoiled) if self.counts(spoiled.trial) => {
                self.trial(spoiled.trial)?.to_redo = spoiled.items;
            }
            Event::Scores(marked) if self.counts(marked.trial) => {
                self.trial(marked.trial)?.scores.extend(marked.scores);
            }
            Event::TrialEnd(end) if self.counts(end.trial) => {
                let trial = self.trial(end.trial)?;
                trial.end = Some(end);
            }
            Event::TrialStart(_)
            | Event::Node(_)
            | Event::Route(_)
            | Event::Leftovers(_)
            | Event::ItemEnd(_)
            | Event::Spoiled(_)
            | Event::Scores(_)
            | Event::TrialEnd(_) => {}
        }
        Ok(())
    }

    pub fn finish(mut self) -> Journal {
        self.close_session();
        // A resumed trial takes its earlier decisions again.
        for trial in self.journal.trials.iter_mut().filter(|trial| trial.resumed) {
            let mut seen = HashSet::new();
            trial.routes.retain(|route| seen.insert(route.key.clone()));
        }
        self.journal
    }

    /// False if a merge chose another copy of this trial's block. Only its requests are then kept,
    /// since they were paid for.
    fn counts(&self, trial: TrialId) -> bool {
        let session = self.journal.sessions.last();
        session.is_none_or(|session| !session.superseded.contains(&trial.block()))
    }

    fn index_of(&self, trial: TrialId) -> Sorted<usize> {
        self.trials
            .get(&trial)
            .copied()
            .ok_or("its trial never began")
    }

    fn trial(&mut self, id: TrialId) -> Sorted<&mut TrialRecord> {
        let index = self.index_of(id)?;
        Ok(&mut self.journal.trials[index])
    }

    fn begin_trial(&mut self, id: TrialId) -> Sorted {
        let journal = &mut self.journal;
        let last_session = journal.sessions.len().checked_sub(1);
        let session = last_session.ok_or("it comes before any session")?;
        if id.arm >= journal.header.settings.arms.len() {
            return Err("its arm is not in the header");
        }
        if let Some(&index) = self.trials.get(&id) {
            let trial = &mut journal.trials[index];
            trial.session = session;
            trial.resumed = true;
            trial.to_redo.clear();
            self.fresh.insert(index);
            return Ok(());
        }
        self.trials.insert(id, journal.trials.len());
        journal.trials.push(TrialRecord {
            id,
            session,
            first_session: session,
            resumed: false,
            nodes: Vec::new(),
            carried_over: 0,
            requests: Vec::new(),
            routes: Vec::new(),
            leftovers: Vec::new(),
            to_redo: Vec::new(),
            final_states: BTreeMap::new(),
            scores: BTreeMap::new(),
            end: None,
        });
        Ok(())
    }

    fn add_node(&mut self, run: NodeRun) -> Sorted {
        let index = self.index_of(run.trial)?;
        let trial = &mut self.journal.trials[index];
        if self.fresh.remove(&index) {
            trial.carried_over = trial.nodes.len();
        }
        self.attempts
            .insert(run.attempt, (index, trial.nodes.len()));
        trial.nodes.push(run);
        Ok(())
    }

    fn end_item(&mut self, end: ItemEnd) -> Sorted {
        let trial = self.trial(end.trial)?;
        // Most rows end with what their last node wrote, and their id and reply are then held only once.
        let last_run = trial.nodes.last();
        let state = match (end.state, last_run.map(|run| &run.outcome)) {
            (FinalState::Done(fields), Some(Outcome::Done(last))) if fields == *last => {
                FinalState::Done(last.clone())
            }
            (state, _) => state,
        };
        let known_id = last_run
            .and_then(|run| run.key.item.clone())
            .filter(|item| *item == end.item);
        trial
            .final_states
            .insert(known_id.unwrap_or(end.item), state);
        Ok(())
    }

    fn begin_request(&mut self, start: RequestStart) {
        let index = self.journal.requests.len();
        let is_an_arms = self.counts(start.trial) && start.node != Settings::JUDGE;
        if is_an_arms && let Ok(trial) = self.trial(start.trial) {
            trial.requests.push(index);
        }
        self.requests.insert(start.id, index);
        self.journal.requests.push(Request {
            session: self.journal.sessions.len().saturating_sub(1),
            start,
            end: None,
            owner: None,
            inherited_discount: None,
        });
    }

    fn add_round(&mut self, round: Round) -> Sorted {
        let header = &self.journal.header;
        let fits = |batch: &ArmBatch| {
            batch.arm < header.settings.arms.len() && header.items.get(batch.indices()).is_some()
        };
        if !round.batches.iter().all(fits) {
            return Err("its arms or items are not in the header");
        }
        self.journal.rounds.push(round);
        Ok(())
    }

    /// A node run is journalled after its requests, so only now is each one's owner known.
    fn close_session(&mut self) {
        for (_, index) in self.requests.drain() {
            let request = &mut self.journal.requests[index];
            request.owner = self.attempts.get(&request.start.attempt).copied();
        }
        self.attempts.clear();
    }
}
