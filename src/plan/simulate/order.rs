//! Which node run starts next.
//!
//! That is the scheduler's to say, but asking it takes far longer than the rest of a simulation.
//! In most graphs its answers do not depend on the cap or on who finishes first: each end releases
//! the same work. So it is asked once, with no cap, and that trace serves for every cap.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use super::error::Error;
use super::recorded_trial::{RecordedTrial, RunIndex};
use super::simulated_items::SimulatedItems;
use crate::graph::arm::Schedule;
use crate::graph::schedule::{NodeTask, Scheduler};
use crate::model::{FailureKind, Outcome};

/// Tells the engine which node run to start, and hears of each end.
pub trait Order {
    /// The task to start now, if there is one and a slot is free.
    fn start(&mut self) -> Result<Option<RunIndex>, Error>;
    /// Tasks are numbered from 0, in the order in which they started.
    fn finish(&mut self, number: usize) -> Result<(), Error>;
}

/// The order that the real scheduler gives.
pub struct Scheduled<'a> {
    recorded_trial: &'a RecordedTrial<'a>,
    simulated_items: &'a SimulatedItems<'a>,
    scheduler: Scheduler<'a>,
    started: usize,
    running: HashMap<usize, (NodeTask<'a>, RunIndex)>,
}

impl<'a> Scheduled<'a> {
    pub fn new(
        recorded_trial: &'a RecordedTrial,
        simulated_items: &'a SimulatedItems,
        schedule: Schedule,
        cap: u32,
    ) -> Result<Self, Error> {
        let graph = &recorded_trial.arm.graph;
        let state = |index| simulated_items.first_state(index);
        Ok(Self {
            scheduler: Scheduler::with_states(
                graph,
                &simulated_items.ids,
                schedule,
                cap as usize,
                state,
            )?,
            recorded_trial,
            simulated_items,
            started: 0,
            running: HashMap::new(),
        })
    }

    /// Also gives the index of the task's item.
    fn start_for_item(&mut self) -> Result<Option<(RunIndex, Option<usize>)>, Error> {
        let Some(task) = self.scheduler.next()? else {
            return Ok(None);
        };
        let item = self.scheduler.index_of(&task);
        let source = item.map(|index| self.simulated_items.sources[index]);
        let recorded = self.recorded_trial.find(source, &task.key);
        self.running.insert(self.started, (task, recorded));
        self.started += 1;
        Ok(Some((recorded, item)))
    }
}

impl Order for Scheduled<'_> {
    fn start(&mut self) -> Result<Option<RunIndex>, Error> {
        Ok(self.start_for_item()?.map(|(recorded, _)| recorded))
    }

    fn finish(&mut self, number: usize) -> Result<(), Error> {
        let (task, recorded) = self.running.remove(&number).expect("it has started");
        let outcome = match recorded {
            Some(index) => &self.recorded_trial.nodes[index].outcome,
            None => &Outcome::Failed(FailureKind::Exit.with("")),
        };
        let renamed = self.simulated_items.renamed(outcome);
        let outcome = renamed.as_ref().unwrap_or(outcome);
        self.scheduler.finish(task, outcome)?;
        self.scheduler.decisions().for_each(drop);
        Ok(())
    }
}

/// The scheduler's answers with no cap, where the tasks end in the order in which they start.
pub struct Trace {
    schedule: Schedule,
    /// What an end releases starts before older work, as it does for tasks.
    is_newest_first: bool,
    tasks: Vec<RunIndex>,
    /// The tasks that the start released, and then those that each end did.
    releases: Vec<Range<usize>>,
}

impl Trace {
    /// `None` if the answers could differ in another order.
    pub fn new(
        recorded_trial: &RecordedTrial,
        simulated_items: &SimulatedItems,
        schedule: Schedule,
    ) -> Result<Option<Self>, Error> {
        let mut order = Scheduled::new(recorded_trial, simulated_items, schedule, u32::MAX)?;
        let mut tasks = Vec::new();
        let mut items = Vec::new();
        let mut releases = Vec::new();
        for ended in 0.. {
            let first = tasks.len();
            while let Some((recorded, item)) = order.start_for_item()? {
                tasks.push(recorded);
                items.push(item);
            }
            releases.push(first..tasks.len());
            if ended == tasks.len() {
                break;
            }
            order.finish(ended)?;
        }

        let together = || releases.iter().map(|range| &items[range.clone()]);
        let forks = together().any(|items| {
            let is_fork = |pair: &[Option<usize>]| pair[0] == pair[1] || pair[0].is_none();
            items.windows(2).any(is_fork)
        });
        let is_fixed = match schedule {
            // A failure stops those of its item's branches that have not yet started.
            Schedule::Barrier => !forks || !recorded_trial.has_failure(),
            // What branches meet in, or a corpus-scope node gathers, is released by the last end.
            Schedule::Pipeline => !forks && items.is_sorted_by_key(Option::is_some),
        };
        Ok(is_fixed.then_some(Self {
            schedule,
            is_newest_first: recorded_trial.arm.graph.is_item_by_item
                && schedule == Schedule::Pipeline,
            tasks,
            releases,
        }))
    }

    pub fn at(&self, cap: u32) -> Traced<'_> {
        Traced {
            trace: self,
            free_slots: cap,
            ready: self.releases[0].clone().collect(),
            started: Vec::with_capacity(self.tasks.len()),
            ended: 0,
        }
    }
}

/// The order in which the recorded trial ran.
pub struct Traced<'a> {
    trace: &'a Trace,
    free_slots: u32,
    /// Both as places in the trace.
    ready: VecDeque<usize>,
    started: Vec<usize>,
    ended: usize,
}

impl Order for Traced<'_> {
    fn start(&mut self) -> Result<Option<RunIndex>, Error> {
        let Some(index) = self.ready.pop_front_if(|_| self.free_slots > 0) else {
            return Ok(None);
        };
        self.free_slots -= 1;
        self.started.push(index);
        Ok(Some(self.trace.tasks[index]))
    }

    fn finish(&mut self, number: usize) -> Result<(), Error> {
        self.free_slots += 1;
        self.ended += 1;
        let release = match self.trace.schedule {
            // The next round comes with the last end of this one, whichever task's that is.
            Schedule::Barrier => self.ended,
            Schedule::Pipeline => self.started[number] + 1,
        };
        let released = self.trace.releases[release].clone();
        if self.trace.is_newest_first {
            released
                .rev()
                .for_each(|index| self.ready.push_front(index));
        } else {
            self.ready.extend(released);
        }
        Ok(())
    }
}
