//! Ready work, in the order in which it starts, and the slots that it shares.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::Task;
use crate::arm::Schedule;

pub struct Queue<'a> {
    schedule: Schedule,
    cap: usize,
    running: usize,
    finished: usize,
    ready: BinaryHeap<Oldest<'a>>,
    /// Under a barrier: work for the next round.
    held: Vec<Task<'a>>,
}

/// Orders the heap so that the oldest task is on top, then by path and node.
struct Oldest<'a>(Task<'a>);

impl Ord for Oldest<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let (a, b) = (&other.0, &self.0);
        (a.ready_after, &a.key.item, &a.key.node, &a.key.step).cmp(&(
            b.ready_after,
            &b.key.item,
            &b.key.node,
            &b.key.step,
        ))
    }
}

impl PartialOrd for Oldest<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Oldest<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Oldest<'_> {}

impl<'a> Queue<'a> {
    pub fn new(schedule: Schedule, cap: usize) -> Self {
        Self { schedule, cap, running: 0, finished: 0, ready: BinaryHeap::new(), held: Vec::new() }
    }

    pub fn push(&mut self, task: Task<'a>) {
        match self.schedule {
            Schedule::Barrier => self.held.push(task),
            Schedule::Pipeline => self.ready.push(Oldest(Task { ready_after: self.finished, ..task })),
        }
    }

    /// The next task, if a slot is free for it.
    pub fn pop(&mut self) -> Option<Task<'a>> {
        if self.running == 0 && self.ready.is_empty() {
            let round = std::mem::take(&mut self.held).into_iter();
            self.ready = round.map(|task| Oldest(Task { ready_after: self.finished, ..task })).collect();
        }
        if self.running < self.cap { self.ready.pop().map(|oldest| oldest.0) } else { None }
    }

    pub fn take_slot(&mut self) {
        self.running += 1;
    }

    pub fn free_slot(&mut self) {
        self.running -= 1;
        self.finished += 1;
    }
}
