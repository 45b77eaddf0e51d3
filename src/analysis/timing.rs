//! What the clock says of a trial: its wall clock, its peaks and its critical path.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::model::Micros;
use crate::results::{Step, TrialResults, span};

/// What the clock says of a trial.
pub struct Timing {
    pub wall: Option<Micros>,
    /// The part of the wall clock that passed between the nodes of the critical path.
    pub harness: Option<Micros>,
    pub peak_steps: u64,
    pub peak_requests: u64,
}

impl Timing {
    pub fn new(trial: &TrialResults, steps: &[Step]) -> Self {
        let steps = trial.on_last_clock(steps);
        let is_replayed = steps.iter().any(Step::is_replayed);
        let wall = trial.wall().filter(|_| !is_replayed);
        let spans: Vec<_> = trial.nodes().map(|run| (run.start, run.end)).collect();
        let path = critical_path(&spans).into_iter();
        let on_path: Micros = path.map(|index| spans[index].1 - spans[index].0).sum();
        let requests = steps.iter().flat_map(|step| &step.requests);
        Self {
            wall,
            harness: wall.map(|wall| wall - on_path),
            peak_steps: slots(steps.iter().map(|step| (step.start, step.end))).1 as u64,
            peak_requests: slots(requests.map(|request| span(request))).1 as u64,
        }
    }
}

/// Gives each span the lowest slot that is free at its start.
/// The number of slots is the peak concurrency.
pub fn slots(spans: impl Iterator<Item = (Micros, Micros)>) -> (Vec<usize>, usize) {
    let mut spans: Vec<_> = spans
        .enumerate()
        .map(|(index, (start, end))| (start, end, index))
        .collect();
    spans.sort_unstable();
    let mut slots = vec![0; spans.len()];
    let mut count = 0;
    let mut busy = BinaryHeap::<Reverse<(Micros, usize)>>::new();
    let mut free = BinaryHeap::new();
    for (start, end, index) in spans {
        while let Some(Reverse((_, slot))) = busy
            .peek()
            .copied()
            .filter(|Reverse((until, _))| *until <= start)
        {
            busy.pop();
            free.push(Reverse(slot));
        }
        slots[index] = free.pop().map_or(count, |Reverse(slot)| slot);
        count = count.max(slots[index] + 1);
        busy.push(Reverse((end, slots[index])));
    }
    (slots, count)
}

/// The chain that set the wall clock, in order: the span that ended last, the last to end before
/// that one began, and so on.
pub fn critical_path(spans: &[(Micros, Micros)]) -> Vec<usize> {
    let mut by_end: Vec<_> = (0..spans.len()).collect();
    by_end.sort_by_key(|index| (spans[*index].1, spans[*index].0));
    let mut path = Vec::new();
    let mut earlier = &by_end[..];
    while let Some((&last, rest)) = earlier.split_last() {
        path.push(last);
        earlier = &rest[..rest.partition_point(|index| spans[*index].1 <= spans[last].0)];
    }
    path.reverse();
    path
}
