//! Playing a recorded trial at any cap.

use super::cores::Cores;
use super::engine::{Engine, Played};
use super::error::Error;
use super::order::{Scheduled, Trace};
use super::recorded_trial::RecordedTrial;
use super::script::times;
use super::simulated_items::SimulatedItems;
use crate::graph::arm::Schedule;
use crate::model::Micros;

/// A trial with everything chosen but the cap.
pub struct TrialSimulation<'a> {
    pub recorded_trial: &'a RecordedTrial<'a>,
    pub cores: usize,
    simulated_items: &'a SimulatedItems<'a>,
    schedule: Schedule,
    work: Micros,
    trace: Option<Trace>,
}

impl<'a> TrialSimulation<'a> {
    pub fn new(
        recorded_trial: &'a RecordedTrial,
        simulated_items: &'a SimulatedItems,
        schedule: Schedule,
        cores: usize,
    ) -> Result<Self, Error> {
        Ok(Self {
            recorded_trial,
            cores,
            simulated_items,
            schedule,
            work: times(recorded_trial.scripts.work(), simulated_items.scale),
            trace: Trace::new(recorded_trial, simulated_items, schedule)?,
        })
    }

    /// With the arm's own schedule, and on the recorded cores.
    pub fn as_recorded(
        recorded_trial: &'a RecordedTrial,
        simulated_items: &'a SimulatedItems,
    ) -> Result<Self, Error> {
        Self::new(
            recorded_trial,
            simulated_items,
            recorded_trial.arm.schedule,
            recorded_trial.cores,
        )
    }

    pub fn play(&self, cap: u32) -> Result<Played, Error> {
        let engine = Engine::new(
            &self.recorded_trial.scripts,
            self.simulated_items.scale,
            Cores::new(self.cores, self.work),
            self.recorded_trial.limits.full_buckets(),
        );
        match &self.trace {
            Some(trace) => engine.play(trace.at(cap)),
            None => engine.play(Scheduled::new(
                self.recorded_trial,
                self.simulated_items,
                self.schedule,
                cap,
            )?),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Record;
    use crate::plan::simulate::limits::Limits;
    use crate::plan::simulate::simulated_items::Items;
    use crate::store::RunFolder;

    #[test]
    fn a_trace_gives_what_the_scheduler_does_at_every_cap() {
        // The run has a sweep, a loop, a subgraph and failures.
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");
        let mut record = Record::read(RunFolder::at(folder)).unwrap();
        assert_traces_hold(&record);
        for arm in &mut record.arms {
            arm.graph.is_item_by_item = true;
        }
        assert_traces_hold(&record);
    }

    fn assert_traces_hold(record: &Record) {
        let items = Items::from_record(record).unwrap();
        let simulated_items = SimulatedItems::resampled(&items, 23);
        let limits = Limits::default();
        let recorded_trials = [0, 1].map(|arm| RecordedTrial::all(record, arm, &limits));
        for recorded_trial in recorded_trials.iter().flatten() {
            for schedule in [Schedule::Barrier, Schedule::Pipeline] {
                let traced =
                    TrialSimulation::new(recorded_trial, &simulated_items, schedule, 2).unwrap();
                assert!(traced.trace.is_some());
                let mut scheduled =
                    TrialSimulation::new(recorded_trial, &simulated_items, schedule, 2).unwrap();
                scheduled.trace = None;
                for cap in 1..25 {
                    let times = |trial_simulation: &TrialSimulation| {
                        let played = trial_simulation.play(cap).unwrap();
                        (played.wall, played.busy, played.runs)
                    };
                    assert_eq!(times(&traced), times(&scheduled), "cap {cap}");
                }
            }
        }
    }
}
