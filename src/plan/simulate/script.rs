//! What each node run of a trial would have done with the host and the provider to itself.
//!
//! The journal has a run's processor time, but neither when it computed nor how long it stood in
//! line for a core. So that time is spread over the stretches in which the run had no request in
//! flight, and each is taken to compute first and then to wait. Playing all stretches on the
//! recorded cores, from their recorded starts, shows when each had done its computing. Only what
//! is left of it after that is a wait of its own.
//!
//! Like nodes that started together would then compute and wait in step for ever. Real ones drift
//! apart within a few turns, and so use the cores better. To match that, each stretch does a
//! different part of its waiting first.

use std::ops::Range;

use super::cores::{Cores, CpuJob, SLICE};
use super::limits::{Limits, load_of};
use crate::llm::throttle::Load;
use crate::model::Micros;
use crate::model::Request;
use crate::results::Step;
use crate::results::span;

/// The recorded processor time is that of a node's children. Starting them takes some more, and so
/// do the requests of an agent. A stretch may have computed for up to this many times its share.
const COMMAND_OVERHEAD: f64 = 1.03;
/// Fitted to runs of the built-in experiment that filled the cores.
const AGENT_OVERHEAD: f64 = 1.5;
/// The most that a stretch waits before it computes, as a share of the shorter of the two. It is
/// fitted to nodes that compute for half their time, at twice as many slots as cores.
const MOST_LEAD: f64 = 0.7;
/// The multiples of this have fractions that lie evenly between 0 and 1.
const GOLDEN: f64 = 0.618_033_988_749_895;

/// One stretch of a node run's time.
#[derive(Clone, Copy)]
pub enum Action {
    Wait(Micros),
    /// On so many cores at once, this long on each.
    Compute {
        threads: usize,
        each: Micros,
    },
    /// A request to a model that has limits.
    Send {
        lane: usize,
        load: Load,
    },
}

pub fn times(time: Micros, factor: f64) -> Micros {
    Micros((time.0 as f64 * factor).round() as u64)
}

impl Action {
    pub fn scaled(self, factor: f64) -> Self {
        match self {
            Self::Wait(time) => Self::Wait(times(time, factor)),
            Self::Compute { threads, each } => Self::Compute {
                threads,
                each: times(each, factor),
            },
            Self::Send { lane, load } => {
                let tokens = |count: u64| (count as f64 * factor).round() as u64;
                let load = Load {
                    input: tokens(load.input),
                    output: tokens(load.output),
                    total: tokens(load.total),
                };
                Self::Send { lane, load }
            }
        }
    }
}

/// One recorded node run, as actions that can be played again.
pub struct Script {
    /// Among the trial's actions.
    pub actions: Range<usize>,
    /// Among the trial's nodes.
    pub node: usize,
    /// It ran once for all the items.
    pub is_shared: bool,
}

/// One for each node run of a trial, in their order.
#[derive(Default)]
pub struct Scripts<'a> {
    pub all: Vec<Script>,
    pub actions: Vec<Action>,
    pub nodes: indexmap::IndexSet<&'a str>,
}

/// A stretch of a recorded run that has a share of its processor time.
struct Burst {
    /// The index of its `Compute`, which stands between two `Wait`s.
    action: usize,
    from: Micros,
    to: Micros,
    threads: usize,
    /// The most that each strand can have computed.
    most: Micros,
}

impl<'a> Scripts<'a> {
    /// The first `carried_over` steps ran on other clocks than the rest, so nothing shows what ran
    /// beside them. `None` if a recording has no latency.
    pub fn new(
        steps: &[Step<'a>],
        carried_over: usize,
        cores: usize,
        limits: &Limits,
    ) -> Option<Self> {
        let mut scripts = Self::default();
        let mut bursts = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let script = scripts.add(step, cores, limits)?;
            if index >= carried_over {
                bursts.extend(script);
            }
        }
        scripts.take_out_queueing(bursts, cores);
        scripts.stagger();
        Some(scripts)
    }

    /// Adds a script that takes as long as the recorded run did, less what the provider cost it.
    fn add(&mut self, step: &Step<'a>, cores: usize, limits: &Limits) -> Option<Vec<Burst>> {
        let pieces = pieces(step)?;
        let local = pieces.iter().map(|piece| match piece {
            Piece::Local(from, to) => *to - *from,
            Piece::Send(_) | Piece::Remote(_) => Micros(0),
        });
        let cores_used = step.run.cpu.0 as f64 / local.sum::<Micros>().0.max(1) as f64;
        let threads = (cores_used.ceil() as usize).min(cores);
        let overhead = if step.requests.is_empty() {
            COMMAND_OVERHEAD
        } else {
            AGENT_OVERHEAD
        };
        let first = self.actions.len();
        let mut bursts = Vec::new();
        for piece in pieces {
            match piece {
                Piece::Local(from, to) if threads > 0 => {
                    let each = times(to - from, (cores_used / threads as f64).min(1.0));
                    self.actions.push(Action::Wait(Micros(0)));
                    bursts.push(Burst {
                        action: self.actions.len(),
                        from,
                        to,
                        threads,
                        most: times(each, overhead),
                    });
                    self.actions.push(Action::Compute { threads, each });
                    self.actions.push(Action::Wait(to - from - each));
                }
                Piece::Local(from, to) => self.actions.push(Action::Wait(to - from)),
                Piece::Remote(time) => self.actions.push(Action::Wait(time)),
                Piece::Send(request) => {
                    let lane = limits.lane_of(request);
                    self.actions.extend(lane.map(|lane| Action::Send {
                        lane,
                        load: load_of(request),
                    }));
                }
            }
        }
        let (node, _) = self.nodes.insert_full(step.node);
        self.all.push(Script {
            actions: first..self.actions.len(),
            node,
            is_shared: step.item.is_none(),
        });
        Some(bursts)
    }

    fn take_out_queueing(&mut self, mut bursts: Vec<Burst>, cores: usize) {
        bursts.sort_by_key(|burst| burst.from);
        let mut cores = Cores::new(cores, self.work());
        let mut coming = bursts.iter().enumerate().peekable();
        loop {
            let turn = cores.next_turn();
            let is_next = |(_, burst): &(_, &Burst)| turn.is_none_or(|turn| burst.from < turn);
            if let Some((owner, burst)) = coming.next_if(is_next) {
                let cpu_job = CpuJob {
                    owner,
                    left: burst.most,
                    deadline: burst.to,
                };
                (0..burst.threads).for_each(|_| cores.add(cpu_job, burst.from));
                continue;
            }
            let Some(now) = turn else { return };
            if let Some(cpu_job) = cores.turn() {
                let burst = &bursts[cpu_job.owner];
                if let Action::Compute { each, .. } = &mut self.actions[burst.action] {
                    *each = (burst.most - cpu_job.left).max(*each);
                }
                self.actions[burst.action + 1] = Action::Wait(burst.to - now);
            }
        }
    }

    fn stagger(&mut self) {
        let mut fraction = 0.0;
        for index in 1..self.actions.len() {
            if let [
                Action::Wait(before),
                Action::Compute { each, .. },
                Action::Wait(after),
                ..,
            ] = &mut self.actions[index - 1..]
                && *each > SLICE
            {
                *before = times(*each.min(after), fraction * MOST_LEAD);
                *after = *after - *before;
                fraction = (fraction + GOLDEN).fract();
            }
        }
    }

    /// The processor time of all of them.
    pub fn work(&self) -> Micros {
        let work = |action: &Action| match action {
            Action::Compute { threads, each } => times(*each, *threads as f64),
            Action::Wait(_) | Action::Send { .. } => Micros(0),
        };
        self.actions.iter().map(work).sum()
    }
}

/// The time that was lost to the provider's failures, or to the meter's pacing, is in none of these.
pub enum Piece<'a> {
    /// With no request in flight, from and to.
    Local(Micros, Micros),
    Send(&'a Request),
    /// With a request in flight.
    Remote(Micros),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Edge {
    /// With the request's place in its step.
    Sent(usize),
    LossBegins,
    Answered,
    LossEnds,
}

fn edges(step: &Step) -> Vec<(Micros, Edge)> {
    let mut edges = Vec::new();
    for (index, request) in step.requests.iter().enumerate() {
        let (sent, answered) = span(request);
        let setback = step.setback(index);
        let held = (sent - request.start.held, sent);
        for (from, to) in setback.into_iter().chain([held]) {
            if from < to {
                edges.extend([(from, Edge::LossBegins), (to, Edge::LossEnds)]);
            }
        }
        if setback.is_none() {
            edges.extend([(sent, Edge::Sent(index)), (answered, Edge::Answered)]);
        }
    }
    edges.sort_unstable();
    edges
}

/// `None` if a recording answered a request and has no latency.
pub fn pieces<'a>(step: &Step<'a>) -> Option<Vec<Piece<'a>>> {
    let mut pieces = Vec::new();
    let mut in_flight = 0;
    let mut losses = 0;
    let mut since = step.start;
    for (time, edge) in edges(step) {
        // A reply is still read for a while after its node has ended.
        let now = time.min(step.end).max(since);
        if now > since && in_flight > 0 {
            pieces.push(Piece::Remote(now - since));
        } else if now > since && losses == 0 {
            pieces.push(Piece::Local(since, now));
        }
        since = now;
        match edge {
            Edge::Sent(index) => {
                let request = step.requests[index];
                in_flight += 1;
                pieces.push(Piece::Send(request));
                if let Some(replayed) = &request.start.replayed {
                    let (sent, answered) = span(request);
                    pieces.push(Piece::Remote(replayed.latency? - (answered - sent)));
                }
            }
            Edge::Answered => in_flight -= 1,
            Edge::LossBegins => losses += 1,
            Edge::LossEnds => losses -= 1,
        }
    }
    if step.end > since {
        pieces.push(Piece::Local(since, step.end));
    }
    Some(pieces)
}
