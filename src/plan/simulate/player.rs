//! One arm's recorded trials, played at a cap that may lie between the recorded ones.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::engine::{BoundBy, Played};
use super::error::Error;
use super::trial_simulation::TrialSimulation;
use crate::analysis::fieller::mean;
use crate::model::Micros;

/// A cap with this share of the best speed is enough.
pub const ENOUGH: f64 = 0.95;
/// With slots to spare, a shorter time in line is put down to the graph.
const NOTABLE_DELAY: f64 = 0.25;

/// Simulates one arm from each of its recorded trials.
pub struct Player<'a>(pub Vec<TrialSimulation<'a>>);

/// One arm at one cap.
pub struct InterpolatedRun {
    /// By block.
    pub walls_s: BTreeMap<u32, f64>,
    /// The sum of the node runs' durations, as the mean over the blocks.
    pub busy_s: f64,
    /// The first block's trial at the nearest recorded cap.
    pub nearest: Played,
}

impl InterpolatedRun {
    pub fn wall_s(&self) -> f64 {
        mean(self.walls_s.values().copied()).unwrap_or(0.0)
    }
}

/// Where more slots stop helping.
pub struct Plateau {
    /// The smallest cap that is enough.
    pub first_cap: u32,
    pub fastest_cap: u32,
    pub bound_by: BoundBy,
}

/// The weights for interpolating between the two recorded caps around `cap`, the nearer first. The
/// simulator's error grows about linearly with the cap.
fn weights(recorded: impl Iterator<Item = u32> + Clone, cap: u32) -> Vec<(f64, u32)> {
    let below = recorded.clone().filter(|other| *other <= cap).max();
    let above = recorded.filter(|other| *other >= cap).min();
    let Some((below, above)) = below.zip(above).filter(|(below, above)| below < above) else {
        return below
            .or(above)
            .map(|nearest| (1.0, nearest))
            .into_iter()
            .collect();
    };
    let share = f64::from(cap - below) / f64::from(above - below);
    let mut both = vec![(1.0 - share, below), (share, above)];
    both.sort_by(|one, other| other.0.total_cmp(&one.0));
    both
}

/// Some trials at one cap.
struct Probe {
    cap: u32,
    wall: Micros,
    peak: u32,
    held_by: Option<BoundBy>,
}

impl Probe {
    fn new(simulations: &[&TrialSimulation], cap: u32) -> Result<Self, Error> {
        let played = simulations
            .par_iter()
            .map(|trial_simulation| trial_simulation.play(cap));
        let played = played.collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            cap,
            wall: played.iter().map(|part| part.wall).sum(),
            peak: played.iter().map(|part| part.peak).fold(1, u32::max),
            held_by: played[0].held_by(NOTABLE_DELAY),
        })
    }
}

impl Player<'_> {
    pub fn recorded_caps(&self) -> impl Iterator<Item = u32> {
        self.0
            .iter()
            .map(|trial_simulation| trial_simulation.recorded_trial.cap())
    }

    pub fn play(&self, cap: u32) -> Result<InterpolatedRun, Error> {
        let mut blocks = BTreeMap::<_, BTreeMap<_, _>>::new();
        for trial_simulation in &self.0 {
            let block = blocks
                .entry(trial_simulation.recorded_trial.trial.id.repeat)
                .or_default();
            block.insert(trial_simulation.recorded_trial.cap(), trial_simulation);
        }
        let mut walls_s = BTreeMap::new();
        let mut busy_s = 0.0;
        let mut nearest = None;
        for (block, by_cap) in &blocks {
            for (weight, recorded) in weights(by_cap.keys().copied(), cap) {
                let played = by_cap[&recorded].play(cap)?;
                *walls_s.entry(*block).or_default() += weight * played.wall.seconds();
                busy_s += weight * played.busy.seconds();
                nearest.get_or_insert(played);
            }
        }
        Ok(InterpolatedRun {
            walls_s,
            busy_s: busy_s / blocks.len() as f64,
            nearest: nearest.ok_or(Error::NothingToPlay)?,
        })
    }

    /// It is found from one recorded cap, so that the search sees no difference between trials. The
    /// lowest is the one in which the nodes were least in each other's way.
    pub fn plateau(&self) -> Result<Plateau, Error> {
        let lowest = self.recorded_caps().min();
        let is_lowest = |trial_simulation: &&TrialSimulation| {
            Some(trial_simulation.recorded_trial.cap()) == lowest
        };
        let simulations: Vec<_> = self.0.iter().filter(is_lowest).collect();

        // The highest cap need not be the fastest: its nodes all compute at once, and then all wait.
        let unbounded = Probe::new(&simulations, u32::MAX)?;
        let doubling = (0..u32::BITS).map(|power| 1 << power);
        let caps: Vec<_> = doubling.take_while(|cap| *cap < unbounded.peak).collect();
        let probes = caps.par_iter().map(|cap| Probe::new(&simulations, *cap));
        let mut probes = probes.collect::<Result<Vec<_>, _>>()?;
        probes.push(Probe {
            cap: unbounded.peak,
            ..unbounded
        });
        let fastest = probes.iter().min_by_key(|probe| probe.wall);
        let fastest = fastest.expect("there is the unbounded one");
        let is_enough = |probe: &Probe| fastest.wall.seconds() >= ENOUGH * probe.wall.seconds();
        let enough: Vec<_> = probes.iter().filter(|probe| is_enough(probe)).collect();

        let mut high = enough[0].cap;
        let mut low = high.next_power_of_two() / 2 + 1;
        while low < high {
            let middle = low.midpoint(high);
            if is_enough(&Probe::new(&simulations, middle)?) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        let held_by = enough.last().and_then(|probe| probe.held_by);
        Ok(Plateau {
            first_cap: high,
            fastest_cap: fastest.cap,
            bound_by: held_by.unwrap_or(BoundBy::Graph),
        })
    }
}
