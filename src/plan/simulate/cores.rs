//! A host's cores, which the work that wants them takes in turns, as under a kernel's scheduler.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::model::Micros;

/// About what Linux gives a busy process before the next has its turn.
pub const SLICE: Micros = Micros(3000);
/// More work than fills this many slices gets longer ones, so that it is as quick to simulate.
const MOST_SLICES: u64 = 50_000;

/// Work for one core.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CpuJob {
    pub owner: usize,
    pub left: Micros,
    /// From then on it gets no more time, whatever is left.
    pub deadline: Micros,
}

/// Shares simulated cores among the node runs that compute.
pub struct Cores {
    idle: usize,
    slice: Micros,
    waiting: VecDeque<CpuJob>,
    /// By the end of their slices, each with what will be left then.
    running: BinaryHeap<Reverse<(Micros, CpuJob)>>,
}

impl Cores {
    pub fn new(cores: usize, all_work: Micros) -> Self {
        Self {
            idle: cores,
            slice: SLICE.max(Micros(all_work.0 / MOST_SLICES)),
            waiting: VecDeque::new(),
            running: BinaryHeap::new(),
        }
    }

    pub fn add(&mut self, cpu_job: CpuJob, now: Micros) {
        if self.idle == 0 {
            self.waiting.push_back(cpu_job);
        } else {
            self.idle -= 1;
            self.run(cpu_job, now);
        }
    }

    fn run(&mut self, mut cpu_job: CpuJob, now: Micros) {
        let slice = self.slice.min(cpu_job.left).min(cpu_job.deadline - now);
        cpu_job.left = cpu_job.left - slice;
        self.running.push(Reverse((now + slice, cpu_job)));
    }

    /// When the next slice ends.
    pub fn next_turn(&self) -> Option<Micros> {
        self.running.peek().map(|Reverse((end, _))| *end)
    }

    /// Ends that slice, and gives its strand if that is over.
    pub fn turn(&mut self) -> Option<CpuJob> {
        let Reverse((now, cpu_job)) = self.running.pop()?;
        let is_over = cpu_job.left == Micros(0) || cpu_job.deadline <= now;
        if !is_over {
            self.waiting.push_back(cpu_job);
        }
        match self.waiting.pop_front() {
            Some(next) => self.run(next, now),
            None => self.idle += 1,
        }
        is_over.then_some(cpu_job)
    }
}
