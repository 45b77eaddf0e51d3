//! Each arm's wall clock at other caps, and the cap that is enough.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use super::engine::{BoundBy, PathPart};
use super::error::Error;
use super::limits::{Limits, RateLimit};
use super::player::{ENOUGH, InterpolatedRun, Plateau, Player};
use super::recorded_trial::RecordedTrial;
use super::scenario::Scenario;
use super::simulated_items::{Items, SimulatedItems};
use super::trial_simulation::TrialSimulation;
use super::warnings::{self, PredictionWarning};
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
    pub warnings: Vec<PredictionWarning>,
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
    fn new(arm: String, curve: &BTreeMap<u32, f64>, bound_by: BoundBy) -> Self {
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
    let items = Items::from_record(record)?;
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
    for (index, arm) in record.arms.iter().enumerate() {
        let recorded_trials = RecordedTrial::all(record, index, &limits);
        let arm = arm.name.clone();
        if record.is_program(index) {
            forecast.warnings.push(PredictionWarning::Program { arm });
        } else if recorded_trials.is_empty() {
            forecast
                .warnings
                .push(PredictionWarning::Unfinished { arm });
        } else {
            forecast.add_arm(&recorded_trials, &simulated_items, scenario, &mut walls)?;
            if let Some(failed) = warnings::of_checks(summary, &arm) {
                forecast.knees.pop();
                forecast.warnings.push(failed);
            }
            let throttled = warnings::of_429s(record, index, &limits);
            forecast.warnings.extend(throttled);
        }
    }
    if forecast.predictions.is_empty() {
        return Err(Error::NothingToPlay);
    }
    forecast
        .warnings
        .extend(warnings::of_limits(record, &limits));
    forecast.savings = savings(&walls, summary);
    Ok(forecast)
}

fn bound_by(cap: u32, prediction: &InterpolatedRun, plateau: &Plateau) -> BoundBy {
    let otherwise = if cap < plateau.first_cap {
        BoundBy::Cap
    } else {
        plateau.bound_by
    };
    prediction.nearest.held_by(MOSTLY).unwrap_or(otherwise)
}

impl Forecast {
    /// `recorded_trials` are of one arm.
    fn add_arm(
        &mut self,
        recorded_trials: &[RecordedTrial],
        simulated_items: &SimulatedItems,
        scenario: &Scenario,
        walls: &mut Walls,
    ) -> Result<(), Error> {
        let first = &recorded_trials[0];
        let arm = || first.arm.name.clone();
        let schedule = scenario.schedule.unwrap_or(first.arm.schedule);
        let simulations = recorded_trials.par_iter().map(|recorded_trial| {
            let cores = scenario.cores.unwrap_or(recorded_trial.cores);
            TrialSimulation::new(recorded_trial, simulated_items, schedule, cores)
        });
        let player = Player(simulations.collect::<Result<_, _>>()?);
        let interpolated = scenario.caps.par_iter().map(|cap| player.play(*cap));
        let interpolated = interpolated.collect::<Result<Vec<_>, _>>()?;
        let plateau = player.plateau()?;

        self.cores = player.0[0].cores;
        self.warnings
            .extend(warnings::of_cores(&player, scenario, &interpolated));
        let has_shared_node = first.nodes.iter().any(|run| run.key.item.is_none());
        if has_shared_node && self.items != self.recorded_items {
            self.warnings.push(PredictionWarning::Scaled { arm: arm() });
        }
        let mut curve = BTreeMap::new();
        let landmarks = player
            .recorded_caps()
            .chain([plateau.first_cap, plateau.fastest_cap]);
        for cap in BTreeSet::from_iter(landmarks) {
            curve.insert(cap, player.play(cap)?.wall_s());
        }
        for (&cap, prediction) in scenario.caps.iter().zip(interpolated) {
            let wall_s = prediction.wall_s();
            curve.insert(cap, wall_s);
            self.predictions.push(Prediction {
                arm: arm(),
                cap,
                schedule,
                wall_s,
                bound_by: bound_by(cap, &prediction, &plateau),
                slot_use: (wall_s > 0.0).then(|| prediction.busy_s / wall_s / f64::from(cap)),
                critical_path: prediction.nearest.path,
            });
            walls.insert((first.trial.id.arm, cap), prediction.walls_s);
        }
        self.knees.push(Knee::new(arm(), &curve, plateau.bound_by));
        Ok(())
    }
}

fn savings(walls: &Walls, summary: &Summary) -> Vec<PredictedSaving> {
    let saving = |(&(index, cap), of_arm): (&(usize, u32), &BTreeMap<u32, f64>)| {
        let baseline = walls.get(&(0, cap)).filter(|_| index > 0)?;
        let arm = &summary.arms[index];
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
            estimate: Estimate::new(&Pairs(pairs.collect()), begun, shortfall, Note::NoBlock),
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
        let knee = Knee::new("arm".into(), &curve, BoundBy::Cores);
        assert_eq!((knee.cap, knee.wall_s, knee.shortest_wall_s), (2, 4.1, 4.0));
    }
}
