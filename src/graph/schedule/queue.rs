//! Ready work, in the order in which it starts, and the slots that it shares.

use std::collections::VecDeque;

use super::NodeTask;
use crate::graph::arm::Schedule;

/// The node runs that are ready, under one cap.
pub struct Queue<'a> {
    schedule: Schedule,
    cap: usize,
    running: usize,
    /// Under a pipeline, new work goes before the old, so that few items are under way at once.
    is_item_by_item: bool,
    finished: usize,
    /// Oldest first, then by path and node.
    ready: VecDeque<NodeTask<'a>>,
    /// Younger than all of `ready`, and in no order yet. Under a barrier it is the next round.
    new: Vec<NodeTask<'a>>,
}

impl<'a> Queue<'a> {
    pub fn new(schedule: Schedule, cap: usize, is_item_by_item: bool) -> Self {
        Self {
            is_item_by_item,
            schedule,
            cap,
            running: 0,
            finished: 0,
            ready: VecDeque::new(),
            new: Vec::new(),
        }
    }

    pub fn push(&mut self, task: NodeTask<'a>) {
        self.new.push(NodeTask {
            ready_after: self.finished,
            ..task
        });
    }

    /// The next task, if a slot is free for it.
    pub fn pop(&mut self) -> Option<NodeTask<'a>> {
        let is_barrier = self.schedule == Schedule::Barrier;
        if self.is_item_by_item && !is_barrier {
            self.new.sort_by(|a, b| b.key.cmp(&a.key));
            self.new
                .drain(..)
                .for_each(|task| self.ready.push_front(task));
        } else if self.ready.is_empty() && (!is_barrier || self.running == 0) {
            if is_barrier {
                self.new
                    .iter_mut()
                    .for_each(|task| task.ready_after = self.finished);
            }
            self.new
                .sort_by(|a, b| (a.ready_after, &a.key).cmp(&(b.ready_after, &b.key)));
            self.ready = std::mem::take(&mut self.new).into();
        }
        if self.running < self.cap {
            self.ready.pop_front()
        } else {
            None
        }
    }

    pub fn take_slot(&mut self) {
        self.running += 1;
    }

    pub fn free_slot(&mut self) {
        self.running -= 1;
        self.finished += 1;
    }
}
