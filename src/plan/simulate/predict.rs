//! Each arm's wall clock at other caps, and the cap that is enough.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use super::doubts::{self, Doubt};
use super::engine::{BoundBy, PathPart};
use super::error::Error;
use super::limits::{Limits, RateLimit};
use super::player::{Blend, ENOUGH, Plateau, Player};
use super::replay::Replay;
use super::scenario::Scenario;
use super::simulated_items::{Items, SimulatedItems};
use super::trial_simulation::TrialSimulation;
use crate::analysis::fieller::Pairs;
use crate::analysis::{Estimate, Metric, Note, Record, Summary};
use crate::graph::arm::Schedule;

/// If the critical path waits on one resource for more than this share of its time, that resource
/// is the bottleneck, even if a higher cap would help.
const MOSTLY: f64 = 0.5;

/// Predicted wall clocks and savings. `report` adds the words, and documents each field.
#[derive(Debug, Clone, Default)]
pub struct Forecast {
    pub items: usize,
    pub cores: usize,
    pub limits: Vec<RateLimit>,
    pub recorded_items: usize,
    pub predictions: Vec<Prediction>,
    pub savings: Vec<PredictedSaving>,
    pub knees: Vec<Knee>,
    pub warnings: Vec<Doubt>,
}

/// One arm at one cap, as the mean over the repeats.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    pub arm: String,
    pub cap: u32,
    pub schedule: Schedule,
    pub wall_s: f64,
    pub bound_by: BoundBy,
    /// The share of the slots' time in which they hold work.
    pub slot_use: Option<f64>,
    /// By node, from the first repeat's trial at the nearest recorded cap.
    pub critical_path: Vec<PathPart>,
}

/// In wall clock.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PredictedSaving {
    pub baseline: String,
    pub arm: String,
    pub cap: u32,
    #[serde(flatten)]
    pub estimate: Estimate,
}

/// The smallest cap that gives 95% of the speed that any cap can.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Knee {
    pub arm: String,
    pub cap: u32,
    pub wall_s: f64,
    /// The wall clock that no cap gets below, and what sets it.
    pub shortest_wall_s: f64,
    pub bound_by: BoundBy,
}

impl Knee {
    /// It is read off the predicted wall clock by cap, so no smaller cap there can be faster.
    fn of(arm: String, curve: &BTreeMap<u32, f64>, bound_by: BoundBy) -> Self {
        let shortest_wall_s = curve.values().copied().fold(f64::INFINITY, f64::min);
        let is_enough = |(_, wall_s): &(&u32, &f64)| shortest_wall_s >= ENOUGH * **wall_s;
        let (&cap, &wall_s) = curve.iter().find(is_enough).expect("the fastest is enough");
        Self {
            arm,
            cap,
            wall_s,
            shortest_wall_s,
            bound_by,
        }
    }
}

/// By arm and cap, each block's predicted wall clock.
type Walls = BTreeMap<(usize, u32), BTreeMap<u32, f64>>;

pub fn predict(record: &Record, summary: &Summary, scenario: &Scenario) -> Result<Forecast, Error> {
    scenario.check()?;
    let items = Items::of(record)?;
    let simulated_items =
        SimulatedItems::resampled(&items, scenario.items.unwrap_or(items.ids.len()));
    let limits = Limits::new(record, scenario);
    let mut forecast = Forecast {
        items: simulated_items.ids.len(),
        recorded_items: items.ids.len(),
        limits: limits.listed(),
        ..Forecast::default()
    };
    let mut walls = Walls::new();
    for (place, arm) in record.arms.iter().enumerate() {
        let replays = Replay::all(record, place, &limits);
        let arm = arm.name.clone();
        if record.is_program(place) {
            forecast.warnings.push(Doubt::Program { arm });
        } else if replays.is_empty() {
            forecast.warnings.push(Doubt::Unfinished { arm });
        } else {
            forecast.add_arm(&replays, &simulated_items, scenario, &mut walls)?;
            if let Some(failed) = doubts::of_checks(summary, &arm) {
                forecast.knees.pop();
                forecast.warnings.push(failed);
            }
            let throttled = doubts::of_429s(record, place, &limits);
            forecast.warnings.extend(throttled);
        }
    }
    if forecast.predictions.is_empty() {
        return Err(Error::NothingToPlay);
    }
    forecast.warnings.extend(doubts::of_limits(record, &limits));
    forecast.savings = savings(&walls, summary);
    Ok(forecast)
}

fn bound_by(cap: u32, blend: &Blend, plateau: &Plateau) -> BoundBy {
    let otherwise = if cap < plateau.first_cap {
        BoundBy::Cap
    } else {
        plateau.bound_by
    };
    blend.nearest.held_by(MOSTLY).unwrap_or(otherwise)
}

impl Forecast {
    /// `replays` are of one arm.
    fn add_arm(
        &mut self,
        replays: &[Replay],
        simulated_items: &SimulatedItems,
        scenario: &Scenario,
        walls: &mut Walls,
    ) -> Result<(), Error> {
        let first = &replays[0];
        let arm = || first.arm.name.clone();
        let schedule = scenario.schedule.unwrap_or(first.arm.schedule);
        let courses = replays.par_iter().map(|replay| {
            let cores = scenario.cores.unwrap_or(replay.cores);
            TrialSimulation::new(replay, simulated_items, schedule, cores)
        });
        let player = Player(courses.collect::<Result<_, _>>()?);
        let blends = scenario.caps.par_iter().map(|cap| player.play(*cap));
        let blends = blends.collect::<Result<Vec<_>, _>>()?;
        let plateau = player.plateau()?;

        self.cores = player.0[0].cores;
        self.warnings
            .extend(doubts::of_cores(&player, scenario, &blends));
        let has_shared_node = first.nodes.iter().any(|run| run.key.item.is_none());
        if has_shared_node && self.items != self.recorded_items {
            self.warnings.push(Doubt::Scaled { arm: arm() });
        }
        let mut curve = BTreeMap::new();
        let landmarks = player
            .recorded_caps()
            .chain([plateau.first_cap, plateau.fastest_cap]);
        for cap in BTreeSet::from_iter(landmarks) {
            curve.insert(cap, player.play(cap)?.wall_s());
        }
        for (&cap, blend) in scenario.caps.iter().zip(blends) {
            let wall_s = blend.wall_s();
            curve.insert(cap, wall_s);
            self.predictions.push(Prediction {
                arm: arm(),
                cap,
                schedule,
                wall_s,
                bound_by: bound_by(cap, &blend, &plateau),
                slot_use: (wall_s > 0.0).then(|| blend.busy_s / wall_s / f64::from(cap)),
                critical_path: blend.nearest.path,
            });
            walls.insert((first.trial.id.arm, cap), blend.walls_s);
        }
        self.knees.push(Knee::of(arm(), &curve, plateau.bound_by));
        Ok(())
    }
}

fn savings(walls: &Walls, summary: &Summary) -> Vec<PredictedSaving> {
    let saving = |(&(place, cap), of_arm): (&(usize, u32), &BTreeMap<u32, f64>)| {
        let baseline = walls.get(&(0, cap)).filter(|_| place > 0)?;
        let arm = &summary.arms[place];
        let pairs = of_arm
            .iter()
            .filter_map(|(block, wall)| Some((*baseline.get(block)?, *wall)));
        let measured = |live: &u32| summary.saving(arm, *live, Metric::WallS)?.shortfall.clone();
        let shortfall = summary.caps.iter().find_map(measured);
        let begun = baseline.len().max(of_arm.len());
        Some(PredictedSaving {
            baseline: summary.arms[0].clone(),
            arm: arm.clone(),
            cap,
            estimate: Estimate::of(&Pairs(pairs.collect()), begun, shortfall, Note::NoBlock),
        })
    };
    walls.iter().filter_map(saving).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advised_cap_is_never_slower_than_a_smaller_one() {
        let curve = BTreeMap::from([(1, 9.0), (2, 4.1), (4, 4.0), (12, 5.0), (43, 6.0)]);
        let knee = Knee::of("arm".into(), &curve, BoundBy::Cores);
        assert_eq!((knee.cap, knee.wall_s, knee.shortest_wall_s), (2, 4.1, 4.0));
    }
}
