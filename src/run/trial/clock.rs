//! A trial's clock, which leaves out the harness's hashing, copying and storing.
//!
//! That work lies between a node's own work and the start of the next node, while other slots go
//! on. So no single clock can be stopped for it, and each slot has its own. A node run starts when
//! its slot is free and what it needs is there, plus the time that dispatch really took. It then
//! lasts as long as its own work does. The wall clock is the end of the last one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::time::{Duration, Instant};

use crate::graph::arm::Schedule;
use crate::model::{ItemId, Micros, NodeRun, TaskKey};

/// The time of each slot of a trial.
pub struct Clock {
    schedule: Schedule,
    unused_slots: u32,
    /// When each of the other idle slots became free.
    free_slots: BinaryHeap<Reverse<Micros>>,
    /// For each count of finished tasks, the latest of their ends.
    reached: Vec<Micros>,
    /// The latest end of each item's own nodes, and of the corpus-scope ones.
    item_ends: HashMap<ItemId, Micros>,
    corpus_end: Micros,
    /// When the harness heard of the last end. Dispatch is timed from there.
    last_heard: Instant,
    /// How long the dispatcher has spent on `pass` nodes.
    passing: Duration,
}

/// A node run's place on the clock, before it has started.
#[derive(Clone, Copy)]
pub struct Turn {
    pub ready: Micros,
    earliest: Micros,
    since: Instant,
}

impl Turn {
    /// The time now. Read it before any of the work that is left out.
    pub fn now(self) -> Micros {
        self.earliest + Micros::since(self.since)
    }
}

/// The moment from which a node run's times count, if it starts now and the clock reads `start`.
pub fn origin_for(start: Micros) -> Instant {
    Instant::now() - Duration::from(start)
}

/// The schedule of the items' own times, each taking the first free slot in its turn.
///
/// Copying workspaces decides which slot is really free first, so the slots' clocks could be
/// filled unevenly. `None` if a corpus-scope node made items wait for each other.
pub fn wall_of_tasks(runs: &[NodeRun], cap: u32) -> Option<Micros> {
    let mut items = BTreeMap::<_, Vec<_>>::new();
    for run in runs {
        let spans = items.entry(run.key.item.as_ref()?).or_default();
        spans.push((run.start, run.end));
    }
    let mut slots = BinaryHeap::from(vec![Reverse(Micros(0)); items.len().min(cap as usize)]);
    for spans in items.into_values() {
        slots.peek_mut()?.0 += Micros::covered(spans);
    }
    // An item's branches take a slot each.
    let all_work: Micros = runs.iter().map(NodeRun::duration).sum();
    let ends = slots.into_iter().map(|Reverse(end)| end);
    ends.chain([Micros(all_work.0 / u64::from(cap))]).max()
}

impl Clock {
    pub fn start(schedule: Schedule, cap: u32) -> Self {
        Self {
            schedule,
            unused_slots: cap,
            free_slots: BinaryHeap::new(),
            reached: vec![Micros(0)],
            item_ends: HashMap::new(),
            corpus_end: Micros(0),
            last_heard: Instant::now(),
            passing: Duration::ZERO,
        }
    }

    pub fn finished_tasks(&self) -> usize {
        self.reached.len() - 1
    }

    pub fn wall(&self) -> Micros {
        self.reached[self.finished_tasks()]
    }

    /// Takes a slot for a task that became ready when so many others had finished.
    pub fn take_slot(&mut self, key: &TaskKey, ready_after: usize) -> Turn {
        let mut ready = self.reached[ready_after];
        if let (Some(item), Schedule::Pipeline) = (&key.item, self.schedule) {
            let item_end = self.item_ends.get(item).copied().unwrap_or_default();
            ready = ready.min(item_end.max(self.corpus_end));
        }
        let free_since = match self.unused_slots.checked_sub(1) {
            Some(left) => {
                self.unused_slots = left;
                Micros(0)
            }
            None => self.free_slots.pop().unwrap_or_default().0,
        };
        Turn {
            ready,
            earliest: ready.max(free_since),
            since: self.last_heard,
        }
    }

    /// Notes when the dispatcher could first have known of a node run's end.
    pub fn hear(&mut self, at: Instant) {
        self.last_heard = at;
    }

    /// The time of a `pass` node that has its turn now.
    /// The dispatcher does them all itself, so their times add up whatever the cap.
    pub fn time_of_pass_node(&mut self, turn: Turn) -> Micros {
        let now = Instant::now();
        self.passing += now - self.last_heard;
        self.last_heard = now;
        turn.now().max(self.passing.into())
    }

    /// Gives back the slot of a task that has ended.
    pub fn finish(&mut self, key: &TaskKey, end: Micros) {
        self.reached.push(end.max(self.wall()));
        self.free_slots.push(Reverse(end));
        match &key.item {
            Some(item) if self.schedule == Schedule::Pipeline => {
                let item_end = self.item_ends.entry(item.clone()).or_default();
                *item_end = end.max(*item_end);
            }
            Some(_) => {}
            None => self.corpus_end = end.max(self.corpus_end),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_times_of_pass_nodes_add_up_whatever_the_cap() {
        let mut clock = Clock::start(Schedule::Pipeline, 16);
        for item in ["a", "b", "c"] {
            let key = TaskKey {
                item: Some(ItemId::new(item)),
                node: "pass".into(),
                step: vec![1, 0, 0],
            };
            let turn = clock.take_slot(&key, 0);
            std::thread::sleep(Duration::from_millis(2));
            let end = clock.time_of_pass_node(turn);
            clock.finish(&key, end);
        }
        assert!(clock.wall() >= Micros(6000), "{:?}", clock.wall());
    }
}
