//! One trial as it is reported, whatever stored trials it is made of.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::item::{ItemBill, ItemResult};
use super::part::Part;
use super::step::{Step, covered};
use super::usage::Usage;
use crate::model::{
    Change, FinalState, Grade, Hash, ItemId, Micros, NodeRun, Request, Route, Score, TrialEnd,
    TrialId, TrialRecord, Verdict, changes_by_item,
};
use crate::score::FinalAnswer;

/// One arm, at one cap, in one repeat.
#[derive(Clone)]
pub struct TrialResults {
    /// Its arm is among the table's.
    pub id: TrialId,
    /// Sorted.
    pub items: Arc<[ItemId]>,
    /// One for each of `items`.
    pub by_item: Arc<[ItemResult]>,
    /// An item may be in several parts, as when a router tries the cheap arm first. It is billed for
    /// all of them, and takes its score from the last.
    pub parts: Vec<Part>,
    /// The last session that worked on it. `None` if it never ran as it stands here, beside the
    /// table's other trials, so that it has no wall clock.
    pub session: Option<usize>,
}

impl TrialResults {
    pub(super) fn new(id: TrialId, items: Arc<[ItemId]>, parts: Vec<Part>) -> Self {
        let mut trial = Self {
            id,
            items,
            by_item: Arc::new([]),
            session: parts.last().map(|part| part.stored().session),
            parts,
        };
        trial.by_item = trial.item_results();
        trial
    }

    fn item_results(&self) -> Arc<[ItemResult]> {
        let steps = self.steps();
        let asks_for_no_item = |step: &Step| step.may_ask() && step.items().next().is_none();
        let can_split = !steps.iter().any(asks_for_no_item);
        let mut by_item = HashMap::<_, (ItemBill, Vec<&Step>)>::new();
        for step in &steps {
            let usage = Usage::of_steps([step].into_iter());
            let share = 1.0 / step.items().count() as f64;
            for item in step.items() {
                let (bill, steps) = by_item.entry(item).or_default();
                bill.add(step, &usage, share);
                steps.push(step);
            }
        }

        let mut paths = HashSet::<Arc<str>>::new();
        let result = |(item, score): (&ItemId, Option<f64>)| {
            let (bill, mut steps) = by_item.remove(item.as_str()).unwrap_or_default();
            let has_begun = !steps.is_empty() || self.is_finished();
            let nodes: Vec<_> = steps.iter().map(|step| step.node).collect();
            let path: Arc<str> = nodes.join(" > ").into();
            // Thousands of items share a few paths.
            let path = paths.get(&path).cloned().unwrap_or(path);
            paths.insert(path.clone());
            steps.retain(|step| step.item.is_some());
            let is_timed = !steps.is_empty() && !steps.iter().any(|step| step.is_replayed());
            ItemResult {
                score,
                bill: (can_split && has_begun).then_some(bill),
                time_s: is_timed.then(|| covered(&steps).seconds()),
                path,
            }
        };
        self.items
            .iter()
            .zip(self.score_values())
            .map(result)
            .collect()
    }

    /// An item has its scorer's value. One that a checker graded has 1 if it is clean or fixed, else 0.
    fn score_values(&self) -> Vec<Option<f64>> {
        let Some(graded) = self.verdict().and_then(|verdict| verdict.items.as_ref()) else {
            return self
                .items
                .iter()
                .map(|item| self.score(item)?.value)
                .collect();
        };
        let grades = graded
            .iter()
            .map(|(path, item)| (path.as_str(), item.grade));
        let grades: HashMap<_, _> = grades.collect();
        let value = |item: &ItemId| match grades.get(item.as_str()) {
            None | Some(Grade::Clean | Grade::Fixed) => Some(1.0),
            Some(Grade::Broken | Grade::Dirty | Grade::Suppressed) => Some(0.0),
            Some(Grade::Unknown) => None,
        };
        self.items.iter().map(value).collect()
    }

    pub fn result(&self, item: &ItemId) -> Option<&ItemResult> {
        Some(&self.by_item[self.items.binary_search(item).ok()?])
    }

    pub fn stored(&self) -> impl Iterator<Item = &TrialRecord> + Clone {
        self.parts.iter().map(Part::stored)
    }

    fn ends(&self) -> impl Iterator<Item = &TrialEnd> {
        self.stored().flat_map(|trial| &trial.end)
    }

    /// The stored trial of the last part that has this item.
    fn last_with(&self, item: &ItemId) -> Option<&TrialRecord> {
        self.parts
            .iter()
            .rfind(|part| part.has(item))
            .map(Part::stored)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &NodeRun> + Clone {
        self.parts.iter().flat_map(Part::nodes)
    }

    /// The arm's own, with those of abandoned attempts.
    pub fn requests(&self) -> impl Iterator<Item = &Request> + Clone {
        self.parts.iter().flat_map(Part::requests)
    }

    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        self.stored().flat_map(|trial| &trial.routes)
    }

    pub fn steps(&self) -> Vec<Step<'_>> {
        self.parts.iter().flat_map(Part::steps).collect()
    }

    pub fn is_finished(&self) -> bool {
        self.stored().all(|trial| trial.end.is_some())
    }

    pub fn is_resumed(&self) -> bool {
        self.stored().any(|trial| trial.resumed)
    }

    /// `None` unless it ran to its end without a pause.
    pub fn wall(&self) -> Option<Micros> {
        let is_timed = self.session.is_some() && self.is_finished() && !self.is_resumed();
        is_timed.then(|| self.ends().map(|end| end.wall).sum())
    }

    pub fn slept(&self) -> Micros {
        self.ends().map(|end| end.slept).sum()
    }

    /// How many of its node runs came before its last pause, and so were timed on other clocks.
    pub fn carried_over(&self) -> usize {
        let mut before = 0;
        let mut carried_over = 0;
        for trial in self.stored().filter(|_| self.session.is_some()) {
            if trial.carried_over > 0 {
                carried_over = before + trial.carried_over;
            }
            before += trial.nodes.len();
        }
        carried_over
    }

    /// Those of its steps that came after its last pause.
    pub fn on_last_clock<'s, 'a>(&self, steps: &'s [Step<'a>]) -> &'s [Step<'a>] {
        // The counts differ only for a program that labels its calls. A resume runs that again
        // from the start, so all of its steps are on one clock.
        match self.nodes().count() == steps.len() {
            true => &steps[self.carried_over()..],
            false => steps,
        }
    }

    /// How many of its items are in one of the lists that a trial's end has.
    pub fn count_ended(&self, list: fn(&TrialEnd) -> &[ItemId]) -> u64 {
        let of_trial = |trial: &TrialRecord| {
            let is_last =
                |item: &&ItemId| self.last_with(item).is_some_and(|last| last.id == trial.id);
            trial.end.iter().flat_map(list).filter(is_last).count() as u64
        };
        self.stored().map(of_trial).sum()
    }

    /// The items whose work the provider failed, and that `resume` has yet to do again.
    pub fn to_redo(&self) -> impl Iterator<Item = &ItemId> {
        self.stored().flat_map(|trial| &trial.to_redo)
    }

    /// What the judges made of the shared tree. Only a trial of one part has such judges.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.ends().next().map(|end| &end.verdict)
    }

    /// How the shared tree ended up differing from the seed. Each part had a tree, and this is the first's.
    pub fn changes(&self) -> &[Change] {
        self.ends().next().map_or(&[], |end| &end.changes)
    }

    /// For each item with a workspace of its own, how that ended up differing from what it was given.
    pub fn workspace_changes(&self) -> BTreeMap<&ItemId, Vec<Change>> {
        let mut changes = BTreeMap::new();
        for part in self.parts.iter().filter(|part| part.has_own_workspaces()) {
            let mut of_items = changes_by_item(part.nodes());
            of_items.retain(|item, _| {
                self.last_with(item)
                    .is_some_and(|last| last.id == part.stored().id)
            });
            changes.extend(of_items);
        }
        changes
    }

    /// What was changed for one item: in its own workspace, or else in the file that it is.
    pub fn changes_of(&self, item: &ItemId) -> Vec<Change> {
        let of_file = self
            .changes()
            .iter()
            .filter(|change| change.path.as_str() == item.as_str());
        let in_workspace = self
            .parts
            .iter()
            .rfind(|part| part.has_own_workspaces() && part.has(item));
        match in_workspace {
            Some(part) => part.stored().changes_of(item),
            None => of_file.cloned().collect(),
        }
    }

    pub fn score(&self, item: &ItemId) -> Option<&Score> {
        self.last_with(item)?.scores.get(item)
    }

    /// In the items' order. Items that only a checker graded have none.
    pub fn scores(&self) -> impl Iterator<Item = (&ItemId, &Score)> + Clone {
        self.items
            .iter()
            .filter_map(|item| Some((item, self.score(item)?)))
    }

    /// `None` for an item that has not ended, and for one whose result is a file.
    pub fn final_state(&self, item: &ItemId) -> Option<&FinalState> {
        self.last_with(item)?.final_states.get(item)
    }

    /// Whether any item ended with an answer, or with a failure to give one.
    pub fn has_answers(&self) -> bool {
        self.stored().any(|trial| !trial.final_states.is_empty())
    }

    /// The answer as a scorer or a labeller reads it.
    pub fn answer(&self, item: &ItemId) -> Option<FinalAnswer> {
        Some(FinalAnswer::new(
            self.final_state(item)?,
            self.parts[0].answer_field()?,
        ))
    }

    /// For each item, a hash that is the same for equal results. `None` if it has no result yet.
    pub fn result_hashes(&self) -> Vec<Option<Hash>> {
        let in_workspaces = self.workspace_changes();
        let hash = |item: &ItemId| {
            let answer = self.answer(item);
            // In a shared tree, a change to a file that is no other item may be this one's.
            let may_belong_to_it = |change: &&Change| {
                let changed = change.path.id();
                changed == *item || self.items.binary_search(&changed).is_err()
            };
            let in_tree = self.changes().iter().filter(may_belong_to_it);
            let changes = in_workspaces.get(item).into_iter().flatten().chain(in_tree);
            let contents: Vec<_> = changes.map(|change| (&change.path, change.after)).collect();
            let has_result = answer.is_some() || self.is_finished();
            has_result.then(|| Hash::of(format!("{answer:?}{contents:?}")))
        };
        self.items.iter().map(hash).collect()
    }
}
