//! How well the trials at one live cap predict those at another.

use super::error::Error;
use super::limits::Limits;
use super::recorded_trial::RecordedTrial;
use super::scenario::Scenario;
use super::simulated_items::{Items, SimulatedItems};
use super::trial_simulation::TrialSimulation;
use crate::analysis::fieller::mean;
use crate::analysis::{CapCheck, Record};

/// With more live caps than this, only the first is used to predict the others.
const MOST_CROSS_CHECKED: usize = 6;

pub fn cap_checks(record: &Record) -> Result<Vec<CapCheck>, Error> {
    let caps = &record.settings().caps;
    let sources = match caps.len() {
        1 => return Ok(Vec::new()),
        ..=MOST_CROSS_CHECKED => &caps[..],
        _ => &caps[..1],
    };
    let items = Items::from_record(record)?;
    let simulated_items = SimulatedItems::whole(&items);
    let limits = Limits::new(record, &Scenario::default());
    let mut checks = Vec::new();
    for (index, arm) in record.arms.iter().enumerate() {
        let recorded_trials = RecordedTrial::all(record, index, &limits);
        let at = |cap: u32| {
            recorded_trials
                .iter()
                .filter(move |recorded_trial| recorded_trial.cap() == cap)
        };
        for &from_cap in sources {
            let simulations = at(from_cap).map(|recorded_trial| {
                TrialSimulation::as_recorded(recorded_trial, &simulated_items)
            });
            let simulations = simulations.collect::<Result<Vec<_>, _>>()?;
            for &cap in caps.iter().filter(|cap| **cap != from_cap) {
                let mut predicted = Vec::new();
                for trial_simulation in &simulations {
                    predicted.push(trial_simulation.play(cap)?.wall.seconds());
                }
                let measured = mean(at(cap).filter_map(RecordedTrial::measured_wall_s));
                let both = mean(predicted).zip(measured.filter(|wall| *wall > 0.0));
                checks.extend(both.map(|(predicted_wall_s, measured_wall_s)| CapCheck {
                    arm: arm.name.clone(),
                    from_cap,
                    cap,
                    predicted_wall_s,
                    measured_wall_s,
                    error: predicted_wall_s / measured_wall_s - 1.0,
                }));
            }
        }
    }
    Ok(checks)
}
