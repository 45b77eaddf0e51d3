//! Playing scripts on a clock that is only a number.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::Serialize;

use super::cores::{Cores, CpuJob};
use super::error::Error;
use super::order::Order;
use super::recorded_trial::RunIndex;
use super::script::{Action, Scripts};
use crate::llm::throttle::{Load, Throttle};
use crate::model::{Measure, Micros};

/// What keeps a trial from being faster.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BoundBy {
    /// More slots would help.
    Cap,
    Cores,
    /// The limit on requests.
    Rpm,
    /// A limit on tokens.
    Tpm,
    /// Nothing but the node runs that must follow each other.
    Graph,
}

/// One node's part of the critical path.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PathPart {
    pub node: String,
    pub runs: u64,
    pub time_s: f64,
}

/// Time that was spent standing in line.
#[derive(Clone, Copy, Default)]
struct Delays {
    cores: Micros,
    rpm: Micros,
    tpm: Micros,
}

/// The times of one simulated trial.
pub struct Played {
    pub wall: Micros,
    /// The sum of the node runs' durations.
    pub busy: Micros,
    pub peak: u32,
    /// The node runs that did anything.
    pub runs: usize,
    /// By node, the chain that set the wall clock.
    pub path: Vec<PathPart>,
    /// Along that chain.
    delays: Delays,
}

impl Played {
    /// What the critical path stood in line for the longest, if for this share of its time.
    pub fn held_by(&self, share: f64) -> Option<BoundBy> {
        let Delays { cores, rpm, tpm } = self.delays;
        let all = [
            (cores, BoundBy::Cores),
            (rpm, BoundBy::Rpm),
            (tpm, BoundBy::Tpm),
        ];
        let (longest, cause) = all.into_iter().max_by_key(|(time, _)| *time)?;
        (longest.seconds() > share * self.wall.seconds()).then_some(cause)
    }
}

/// A task that has started.
struct StartedTask {
    recorded: RunIndex,
    /// How many of its actions have begun.
    begun: usize,
    /// Of its `Compute`: how many strands are not over, and when it would end with cores to spare.
    threads: usize,
    due: Micros,
    start: Micros,
    end: Micros,
    /// The task whose end let it start.
    after: Option<usize>,
    delays: Delays,
}

/// Simulates one trial.
pub struct Engine<'a> {
    scripts: &'a Scripts<'a>,
    /// How many times as much a corpus-scope node has to do.
    scale: f64,
    cores: Cores,
    throttles: Vec<Throttle>,
    now: Micros,
    runs: Vec<StartedTask>,
    /// The runs that wait, by the end of that wait and then in the order started.
    alarms: BinaryHeap<Reverse<(Micros, usize)>>,
}

impl<'a> Engine<'a> {
    pub fn new(scripts: &'a Scripts, scale: f64, cores: Cores, throttles: Vec<Throttle>) -> Self {
        Self {
            scripts,
            scale,
            cores,
            throttles,
            now: Micros(0),
            runs: Vec::with_capacity(scripts.all.len()),
            alarms: BinaryHeap::new(),
        }
    }

    pub fn play(mut self, mut order: impl Order) -> Result<Played, Error> {
        let mut last_ended = None;
        let mut running = 0;
        let mut peak = 0;
        loop {
            while let Some(recorded) = order.start()? {
                self.start(recorded, last_ended);
                running += 1;
            }
            peak = peak.max(running);
            let Some(ended) = self.next_end() else {
                return Ok(self.played(last_ended, peak));
            };
            self.runs[ended].end = self.now;
            order.finish(ended)?;
            last_ended = Some(ended);
            running -= 1;
        }
    }

    fn start(&mut self, recorded: RunIndex, after: Option<usize>) {
        let number = self.runs.len();
        self.runs.push(StartedTask {
            recorded,
            begun: 0,
            threads: 0,
            due: self.now,
            start: self.now,
            end: self.now,
            after,
            delays: Delays::default(),
        });
        if !self.begin_next_action(number) {
            self.alarms.push(Reverse((self.now, number)));
        }
    }

    /// Moves the clock on until a run has done all that it had to.
    fn next_end(&mut self) -> Option<usize> {
        loop {
            let alarm = self.alarms.peek().map(|Reverse((time, _))| *time);
            let is_first = |turn: &Micros| alarm.is_none_or(|alarm| *turn <= alarm);
            let freed = if let Some(turn) = self.cores.next_turn().filter(is_first) {
                self.now = turn;
                self.end_slice()
            } else {
                let Reverse((time, number)) = self.alarms.pop()?;
                self.now = time;
                Some(number)
            };
            if let Some(number) = freed.filter(|number| !self.begin_next_action(*number)) {
                return Some(number);
            }
        }
    }

    /// Gives the run whose computing is over with this slice, if there is one.
    fn end_slice(&mut self) -> Option<usize> {
        let number = self.cores.turn()?.owner;
        let run = &mut self.runs[number];
        run.threads -= 1;
        if run.threads > 0 {
            return None;
        }
        run.delays.cores += self.now - run.due;
        Some(number)
    }

    fn next_action(&mut self, number: usize) -> Option<Action> {
        let run = &mut self.runs[number];
        let script = &self.scripts.all[run.recorded?];
        let action = *self.scripts.actions[script.actions.clone()].get(run.begun)?;
        run.begun += 1;
        Some(if script.is_shared {
            action.scaled(self.scale)
        } else {
            action
        })
    }

    /// Begins a run's next action. `false` if it has none left.
    fn begin_next_action(&mut self, number: usize) -> bool {
        while let Some(action) = self.next_action(number) {
            let until = match action {
                Action::Wait(time) => self.now + time,
                Action::Send { lane, load } => self.send(number, lane, load),
                Action::Compute { threads, each } => {
                    self.compute(number, threads, each);
                    return true;
                }
            };
            if until > self.now {
                self.alarms.push(Reverse((until, number)));
                return true;
            }
        }
        false
    }

    fn compute(&mut self, number: usize, threads: usize, each: Micros) {
        let run = &mut self.runs[number];
        run.threads = threads;
        run.due = self.now + each;
        let cpu_job = CpuJob {
            owner: number,
            left: each,
            deadline: Micros(u64::MAX),
        };
        (0..threads).for_each(|_| self.cores.add(cpu_job, self.now));
    }

    /// Books the request's turn, and says when that is.
    fn send(&mut self, number: usize, lane: usize, load: Load) -> Micros {
        let throttle = &mut self.throttles[lane];
        let delays = &mut self.runs[number].delays;
        let delay = throttle.delay(load, self.now);
        match delay {
            Some((until, Measure::Rpm)) => delays.rpm += until - self.now,
            Some((until, _)) => delays.tpm += until - self.now,
            None => {}
        }
        let turn = delay.map_or(self.now, |(until, _)| until);
        throttle.take(load, turn);
        turn
    }

    fn played(&self, last_ended: Option<usize>, peak: u32) -> Played {
        let numbers = std::iter::successors(last_ended, |number| self.runs[*number].after);
        let chain: Vec<_> = numbers.map(|number| &self.runs[number]).collect();
        let mut delays = Delays::default();
        let mut parts = Vec::<(usize, u64, Micros)>::new();
        for run in chain.into_iter().rev() {
            delays.cores += run.delays.cores;
            delays.rpm += run.delays.rpm;
            delays.tpm += run.delays.tpm;
            let Some(recorded) = run.recorded else {
                continue;
            };
            let node = self.scripts.all[recorded].node;
            match parts.iter_mut().find(|(name, ..)| *name == node) {
                Some((_, runs, time)) => {
                    *runs += 1;
                    *time += run.end - run.start;
                }
                None => parts.push((node, 1, run.end - run.start)),
            }
        }
        let part = |(node, runs, time): (usize, u64, Micros)| PathPart {
            node: self.scripts.nodes[node].to_owned(),
            runs,
            time_s: time.seconds(),
        };
        Played {
            wall: self.now,
            busy: self.runs.iter().map(|run| run.end - run.start).sum(),
            peak,
            runs: self.runs.iter().filter(|run| run.begun > 0).count(),
            path: parts.into_iter().map(part).collect(),
            delays,
        }
    }
}
