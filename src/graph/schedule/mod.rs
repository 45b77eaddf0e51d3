//! What may run next. A state machine with no clock and no I/O: a live run feeds it real
//! completions, and `resume` and the simulator feed it recorded ones.

mod queue;
mod state;
mod task;
mod walk;

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::graph::arm::{Graph, Schedule, Work};
use crate::model::{Fields, ItemId, NodeRun, Outcome, TaskKey};
use queue::Queue;
use state::State;
pub use task::{Decision, Ending, NodeTask};
use walk::{Begun, Walk};

/// A fault of the scheduler's own, which no arm can cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} passed the engine's backstop, which lies above every bound of its arm")]
    Backstop(ItemId),
    #[error("nothing can run, yet {0} has not ended")]
    Stuck(ItemId),
}

/// A corpus-scope node, which gathers walks until no other can reach it.
#[derive(Default)]
struct CorpusJoin {
    expected: usize,
    gathered: Vec<usize>,
    index: usize,
}

/// Walks every item of a trial through its arm's graph.
pub struct Scheduler<'a> {
    items: &'a [ItemId],
    /// One for each item, in the items' order, and then one for each entry of a subgraph.
    walks: Vec<Walk<'a>>,
    corpus_joins: Vec<CorpusJoin>,
    queue: Queue<'a>,
    unsettled: Vec<usize>,
    decisions: Vec<Decision>,
}

impl<'a> Scheduler<'a> {
    /// `items` are sorted by path.
    pub fn new(
        graph: &'a Graph,
        items: &'a [ItemId],
        schedule: Schedule,
        cap: usize,
    ) -> Result<Self, Error> {
        Self::with_states(graph, items, schedule, cap, |_| Fields::new())
    }

    /// Each item starts with the fields that `first_state` gives for its index.
    pub fn with_states(
        graph: &'a Graph,
        items: &'a [ItemId],
        schedule: Schedule,
        cap: usize,
        first_state: impl Fn(usize) -> Fields,
    ) -> Result<Self, Error> {
        let corpus_bits = graph
            .nodes
            .iter()
            .fold(0, |corpus_bits, node| corpus_bits | node.corpus_bits());
        let mut scheduler = Self {
            items,
            walks: (0..items.len())
                .map(|item| Walk::new(graph, item, State::given(first_state(item))))
                .collect(),
            corpus_joins: (0..u64::BITS - corpus_bits.leading_zeros())
                .map(|_| CorpusJoin::default())
                .collect(),
            queue: Queue::new(schedule, cap, graph.is_item_by_item),
            unsettled: (0..items.len()).rev().collect(),
            decisions: Vec::new(),
        };
        scheduler.settle()?;
        Ok(scheduler)
    }

    /// The task to start now, if there is one and a slot is free.
    pub fn next(&mut self) -> Result<Option<NodeTask<'a>>, Error> {
        while let Some(mut task) = self.queue.pop() {
            // An item that has failed or halted starts nothing more.
            let dropped: Vec<_> = task
                .walks
                .extract_if(.., |walk| Self::is_stopped(&self.walks, *walk))
                .collect();
            if !task.walks.is_empty() {
                self.queue.take_slot();
            }
            for walk in dropped {
                self.walks[walk].halt(task.index);
                self.unsettled.push(walk);
            }
            self.settle()?;
            if !task.walks.is_empty() {
                return Ok(Some(task));
            }
        }
        Ok(None)
    }

    fn is_stopped(walks: &[Walk], walk: usize) -> bool {
        walks[walk].is_stopped()
            || walks[walk]
                .parent
                .is_some_and(|(parent, _)| Self::is_stopped(walks, parent))
    }

    pub fn finish(&mut self, task: NodeTask<'a>, outcome: &Outcome) -> Result<(), Error> {
        self.queue.free_slot();
        let retry = task.key.step[task.key.step.len() - 1];
        let mut again = Vec::new();
        for &walk in &task.walks {
            let swept;
            let result = match outcome {
                Outcome::Done(fields) => Some(fields),
                Outcome::Swept(findings) => {
                    let count = findings.get(&self.items[self.walks[walk].item]);
                    swept = count.map(|count| {
                        Fields::from_iter([("findings".to_owned(), json!(count))]).into()
                    });
                    swept.as_ref()
                }
                Outcome::Failed(_) => None,
            };
            match result {
                Some(fields) => self.walks[walk].record(task.index, &task.key.step, fields),
                None if retry < task.node.retries => again.push(walk),
                None => self.walks[walk].fail(task.index),
            }
            self.unsettled.push(walk);
        }
        if !again.is_empty() {
            let mut key = task.key;
            key.step
                .last_mut()
                .into_iter()
                .for_each(|retry| *retry += 1);
            self.queue.push(NodeTask {
                key,
                walks: again,
                ..task
            });
        }
        self.settle()
    }

    /// Whether this task is a corpus-scope node, or its item can still reach one.
    pub fn is_awaited(&self, task: &NodeTask) -> bool {
        let root = &self.walks[self.walks[task.walks[0]].item];
        task.node.corpus_bit.is_some() || root.holds != 0 || self.walks[task.walks[0]].holds != 0
    }

    /// Ends the task's item as halted, with no outcome, no retry and no `on_error`.
    pub fn give_up(&mut self, task: NodeTask<'a>) -> Result<(), Error> {
        self.queue.free_slot();
        for walk in task.walks {
            self.walks[walk].halt(task.index);
            self.unsettled.push(walk);
        }
        self.settle()
    }

    /// What the task's templates see, and a command's input.
    pub fn view(&self, task: &NodeTask) -> Fields {
        let of = |walk: &usize| {
            let walk = &self.walks[*walk];
            let element = task.key.step[task.key.step.len() - 2];
            // A copy of a long list for each of its elements would take quadratic time.
            let is_seen = |name: &str| match &task.node.work {
                work @ (Work::Agent { .. } | Work::Ask(_)) if task.node.corpus_bit.is_none() => {
                    work.may_read(name)
                }
                _ => true,
            };
            let mut view = walk.view(task.index, element, is_seen);
            // A row's own column of that name wins, and a program gets the row alone.
            if !matches!(task.node.work, Work::Program(_)) {
                view.entry("item")
                    .or_insert(self.items[walk.item].as_str().into());
            }
            view
        };
        match task.node.corpus_bit {
            None => of(&task.walks[0]),
            Some(_) => {
                let items = self
                    .items_of(task)
                    .iter()
                    .map(|item| item.as_str().to_owned())
                    .collect();
                let states = task
                    .walks
                    .iter()
                    .map(|walk| Value::Object(of(walk)))
                    .collect();
                Fields::from_iter([("items".to_owned(), items), ("states".to_owned(), states)])
            }
        }
    }

    /// The index of the task's item. `None` for a corpus-scope node.
    pub fn index_of(&self, task: &NodeTask) -> Option<usize> {
        let walk = &self.walks[task.walks[0]];
        task.node.corpus_bit.is_none().then_some(walk.item)
    }

    pub fn items_of(&self, task: &NodeTask) -> Vec<ItemId> {
        task.walks
            .iter()
            .map(|walk| self.items[self.walks[*walk].item].clone())
            .collect()
    }

    /// The decisions taken since the last call.
    pub fn decisions(&mut self) -> impl Iterator<Item = Decision> + '_ {
        self.decisions.drain(..)
    }

    /// How the item at this index ended, with its last state. `None` while it has not.
    pub fn outcome_of(&self, item: usize) -> Option<(Ending, Fields)> {
        let walk = &self.walks[item];
        Some((walk.ending()?, walk.last_state()))
    }

    /// Walks as far as these outcomes of node runs reach. An item that needs another is set aside.
    pub fn replay<'r>(
        &mut self,
        runs: impl IntoIterator<Item = &'r NodeRun>,
    ) -> Result<Vec<ItemId>, Error> {
        let outcomes: HashMap<_, _> = runs
            .into_iter()
            .map(|run| (&run.key, &run.outcome))
            .collect();
        let mut set_aside = Vec::new();
        while let Some(task) = self.next()? {
            match outcomes.get(&task.key) {
                Some(outcome) => self.finish(task, outcome)?,
                None => {
                    set_aside.extend(self.items_of(&task));
                    self.give_up(task)?;
                }
            }
            self.decisions.clear();
        }
        Ok(set_aside)
    }

    /// How many items have ended.
    pub fn ended(&self) -> usize {
        self.walks[..self.items.len()]
            .iter()
            .filter(|walk| walk.ending().is_some())
            .count()
    }

    /// How each item ended. Call it once `next` gives nothing and nothing runs.
    pub fn endings(&self) -> Result<Vec<Ending>, Error> {
        let items = self.items.iter().zip(&self.walks);
        items
            .map(|(item, walk)| walk.ending().ok_or_else(|| Error::Stuck(item.clone())))
            .collect()
    }

    /// Advances each changed walk until it needs a node to run, and then starts the corpus-scope
    /// nodes that are ready.
    fn settle(&mut self) -> Result<(), Error> {
        while !self.unsettled.is_empty() {
            while let Some(walk) = self.unsettled.pop() {
                self.advance(walk)?;
            }
            self.start_corpus_nodes();
        }
        Ok(())
    }

    fn advance(&mut self, id: usize) -> Result<(), Error> {
        let walk = &mut self.walks[id];
        let item = &self.items[walk.item];
        let held = walk.holds;
        let was_live = !walk.reported;
        let begun = walk
            .advance(item, &mut self.decisions)
            .ok_or_else(|| Error::Backstop(item.clone()))?;
        let holds = walk.holds;
        let ending = walk.ending();
        walk.reported = ending.is_some();
        for (bit, corpus_bit) in self.corpus_joins.iter_mut().enumerate() {
            corpus_bit.expected =
                corpus_bit.expected + (holds >> bit & 1) as usize - (held >> bit & 1) as usize;
        }
        for Begun {
            index,
            visit,
            elements,
        } in begun
        {
            (0..elements).for_each(|element| self.begin(id, index, [visit, element, 0]));
        }
        if let (Some(ending), Some(parent), true) = (ending, self.walks[id].parent, was_live) {
            self.leave_subgraph(id, parent, ending);
        }
        Ok(())
    }

    fn begin(&mut self, id: usize, index: usize, local_step: [u32; 3]) {
        let walk = &self.walks[id];
        let node = &walk.graph.nodes[index];
        let step = [&walk.step[..], &local_step].concat();
        if let Some(corpus_bit) = node.corpus_bit {
            self.corpus_joins[corpus_bit].gathered.push(id);
            self.corpus_joins[corpus_bit].index = index;
        } else if let Work::Graph { graph, mapping } = &node.work {
            let inner = walk.enter(id, index, step, graph, mapping.as_ref());
            self.unsettled.push(self.walks.len());
            self.walks.push(inner);
        } else {
            let key = TaskKey {
                node: node.name.clone(),
                item: Some(self.items[walk.item].clone()),
                step,
            };
            self.queue.push(NodeTask {
                node,
                key,
                ready_after: 0,
                index,
                walks: vec![id],
            });
        }
    }

    fn leave_subgraph(&mut self, id: usize, (parent, index): (usize, usize), ending: Ending) {
        let state = self.walks[id].take_state();
        let step = self.walks[id].step.clone();
        let [visit, element, retry] = step[step.len() - 3..] else {
            unreachable!("a step has three parts")
        };
        let may_retry = retry < self.walks[parent].graph.nodes[index].retries
            && !Self::is_stopped(&self.walks, parent);
        match ending {
            Ending::Completed => self.walks[parent].leave(index, &step, state),
            Ending::Failed if may_retry => self.begin(parent, index, [visit, element, retry + 1]),
            Ending::Failed => self.walks[parent].fail(index),
            Ending::Halted => {
                self.walks[parent].leave(index, &step, state);
                self.walks[parent].halt_after(index);
            }
        }
        self.unsettled.push(parent);
    }

    fn start_corpus_nodes(&mut self) {
        for corpus_bit in self
            .corpus_joins
            .iter_mut()
            .filter(|corpus_bit| corpus_bit.expected == 0 && !corpus_bit.gathered.is_empty())
        {
            let mut walks = std::mem::take(&mut corpus_bit.gathered);
            walks.sort_by_key(|walk| self.walks[*walk].item);
            let node = &self.walks[walks[0]].graph.nodes[corpus_bit.index];
            let key = TaskKey {
                node: node.name.clone(),
                item: None,
                step: vec![1, 0, 0],
            };
            self.queue.push(NodeTask {
                node,
                key,
                ready_after: 0,
                index: corpus_bit.index,
                walks,
            });
        }
    }
}

#[cfg(test)]
mod tests;
