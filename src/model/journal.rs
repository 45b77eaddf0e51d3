//! All that a run recorded, sorted into trials.

use std::collections::{BTreeMap, HashSet};

use super::{
    Buckets, Change, Charge, CustomPrice, Header, ItemId, Metering, Money, NodeRun, RequestEnd,
    RequestStart, Round, Route, Score, Session, Settings, TrialEnd, TrialId, TrialPlan,
};

/// A run's events, sorted into sessions, trials and requests.
#[derive(Clone)]
pub struct Journal {
    pub header: Header,
    pub sessions: Vec<Session>,
    /// In the order in which they began.
    pub trials: Vec<TrialRecord>,
    pub requests: Vec<Request>,
    pub rounds: Vec<Round>,
    /// Why the last session stopped early, if it said so.
    pub stop: Option<super::RunStop>,
    /// Prices that were given after the run began. They win over the rates stored with a request.
    pub later_prices: BTreeMap<String, CustomPrice>,
}

/// All that the journal holds of one trial.
#[derive(Clone)]
pub struct TrialRecord {
    pub id: TrialId,
    /// The session that began it.
    pub first_session: usize,
    /// The last session that worked on it.
    pub session: usize,
    pub resumed: bool,
    pub nodes: Vec<NodeRun>,
    /// How many of `nodes` ran before the last session that added one, and so on other clocks.
    pub carried_over: usize,
    /// The indices of the requests made for it, abandoned ones too, in the order in which they
    /// began.
    pub requests: Vec<usize>,
    pub routes: Vec<Route>,
    /// Each with the number of node runs before it.
    pub leftovers: Vec<(usize, Vec<Change>)>,
    /// The items that the provider failed in its last pass.
    pub to_redo: Vec<ItemId>,
    /// For rows: how each has ended so far.
    pub final_states: BTreeMap<ItemId, super::FinalState>,
    /// For rows: the marks so far.
    pub scores: BTreeMap<ItemId, Score>,
    pub end: Option<TrialEnd>,
}

impl TrialRecord {
    /// Whether some verdicts are still to be had.
    pub fn lacks_verdicts(&self) -> bool {
        let missing = self.scores.values().filter(|score| score.value.is_none());
        super::Flaw::hold_a_run_up(
            &Vec::from_iter(missing.map(|score| score.flaw)),
            self.scores.len(),
        )
    }

    /// What turns the seed into the workspace as the journal last knew it, in order.
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        let mut by_place = BTreeMap::<_, Vec<_>>::new();
        for (count, changes) in &self.leftovers {
            by_place.entry(*count).or_default().extend(changes);
        }
        (0..=self.nodes.len()).flat_map(move |count| {
            let of_node = self.nodes.get(count).map_or(&[][..], NodeRun::changes);
            by_place.remove(&count).into_iter().flatten().chain(of_node)
        })
    }

    /// For a task: how its workspace ended up differing from what it was given.
    pub fn changes_of(&self, item: &ItemId) -> Vec<Change> {
        let of_item = self
            .nodes
            .iter()
            .filter(|run| run.key.item.as_ref() == Some(item));
        super::changes_by_item(of_item)
            .into_values()
            .next()
            .unwrap_or_default()
    }
}

/// A request's start and its last record.
#[derive(Clone)]
pub struct Request {
    /// Among the journal's sessions.
    pub session: usize,
    pub start: RequestStart,
    /// `None` if the harness died with it in flight.
    pub end: Option<RequestEnd>,
    /// Its trial and node run, as indices; `None` if that attempt was abandoned.
    pub owner: Option<(usize, usize)>,
    /// What it saved by reading a cache that another trial had filled, if it read one.
    /// This is not stored: `analysis` works it out.
    pub inherited_discount: Option<Money>,
}

impl Request {
    pub fn buckets(&self) -> Buckets {
        self.end
            .as_ref()
            .map(RequestEnd::buckets)
            .unwrap_or_default()
    }

    pub fn charges(&self) -> &[Charge] {
        self.end.as_ref().map_or(&[], |end| &end.charges)
    }

    pub fn is_replayed(&self) -> bool {
        self.start.replayed.is_some()
    }

    /// Whether a check made it, and no arm.
    pub fn is_judging(&self) -> bool {
        self.start.node == Settings::JUDGE
    }

    pub fn is_providers_fault(&self) -> bool {
        self.end
            .as_ref()
            .is_some_and(RequestEnd::is_providers_fault)
    }

    pub fn is_unmetered(&self) -> bool {
        self.end
            .as_ref()
            .is_none_or(|end| matches!(end.metering, Metering::Partial | Metering::Missing))
    }
}

impl Journal {
    /// The planned trials that have not ended, or that have a row with no verdict, in order.
    pub fn unfinished(&self) -> Vec<TrialPlan> {
        let ended: HashSet<_> = self
            .trials
            .iter()
            .filter(|trial| trial.end.is_some() && !trial.lacks_verdicts())
            .map(|trial| trial.id)
            .collect();
        let mut trial_plans = self.header.trial_plans(&self.rounds);
        trial_plans.retain(|trial_plan| !ended.contains(&trial_plan.trial));
        trial_plans
    }

    /// The number of the last round, once that is planned. In a search it is the hold-out.
    pub fn last_round(&self) -> Option<u32> {
        let index = self.rounds.iter().position(|round| round.is_last)?;
        Some(index as u32 + 1)
    }

    /// Whether a round is still to be planned.
    pub fn awaits_round(&self) -> bool {
        let has_last = self.rounds.last().is_some_and(|round| round.is_last);
        self.header.settings.rounds.is_some() && !has_last
    }

    pub fn is_complete(&self) -> bool {
        !self.awaits_round() && self.unfinished().is_empty()
    }
}
