//! Where a prediction is missing, or known to be off.

use serde::{Serialize, Serializer};
use strum::IntoStaticStr;

use super::limits::{Lane, Limits, load_of};
use super::player::{InterpolatedRun, Player};
use super::scenario::Scenario;
use crate::analysis::{Record, Summary};
use crate::model::{Measure, Request};

/// From this share on, the cores may have been full: the harness's own use of them is not in it.
const CROWDED: f64 = 0.5;
/// At more node runs a second on each core, the harness's own work for them counts.
const MOST_RUNS_PER_CORE: f64 = 200.0;

/// A reason to trust a prediction less.
#[derive(Clone, Debug, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum PredictionWarning {
    Program {
        arm: String,
    },
    Unfinished {
        arm: String,
    },
    /// From this cap on, the harness's own work would take much of the cores.
    WouldFillCores {
        arm: String,
        cap: u32,
    },
    /// They were full at this cap, the lowest recorded.
    FilledCores {
        arm: String,
        cap: u32,
    },
    /// It met 429s at this cap. `has_limit` says that the simulation has one for that model.
    RateLimited {
        arm: String,
        cap: u32,
        has_limit: bool,
    },
    /// Its trials at another cap predict those at this one so badly that no cap is advised.
    FailedCheck {
        arm: String,
        cap: u32,
        error: f64,
    },
    /// It has a corpus-scope node, and the number of items is another.
    Scaled {
        arm: String,
    },
    /// The model has a limit on tokens, and the usage of some of its requests is not known.
    UnknownTokens {
        model: String,
    },
    /// One request is more than a whole minute's limit.
    TooLarge {
        model: String,
    },
}

impl Serialize for PredictionWarning {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.into())
    }
}

/// `interpolated` are the arm's predictions at the scenario's caps.
pub fn of_cores(
    player: &Player,
    scenario: &Scenario,
    interpolated: &[InterpolatedRun],
) -> Vec<PredictionWarning> {
    let lowest = player
        .0
        .iter()
        .min_by_key(|trial_simulation| trial_simulation.recorded_trial.cap());
    let Some(trial_simulation) = lowest else {
        return Vec::new();
    };
    let recorded_trial = trial_simulation.recorded_trial;
    let arm = || recorded_trial.arm.name.clone();
    let mut warnings = Vec::new();

    let highest = player.recorded_caps().max();
    let is_hurried = |(cap, prediction): &(&u32, &InterpolatedRun)| {
        let core_seconds = prediction.wall_s() * trial_simulation.cores as f64;
        Some(**cap) > highest && prediction.nearest.runs as f64 > MOST_RUNS_PER_CORE * core_seconds
    };
    let hurried = scenario.caps.iter().zip(interpolated).filter(is_hurried);
    if let Some(&cap) = hurried.map(|(cap, _)| cap).min() {
        warnings.push(PredictionWarning::WouldFillCores { arm: arm(), cap });
    }

    let cap = recorded_trial.cap();
    let was_crowded =
        cap as usize > recorded_trial.cores && recorded_trial.core_use() > Some(CROWDED);
    let has_more_room = trial_simulation.cores > recorded_trial.cores
        || scenario.caps.iter().any(|other| *other < cap);
    if was_crowded && has_more_room {
        warnings.push(PredictionWarning::FilledCores { arm: arm(), cap });
    }
    warnings
}

pub fn of_429s(record: &Record, arm: usize, limits: &Limits) -> Option<PredictionWarning> {
    let met_one = |(of, request): &(usize, &Request)| {
        let status = request.end.as_ref().and_then(|end| end.status);
        *of == arm && status == Some(429)
    };
    let requests = record
        .arm_requests()
        .filter(met_one)
        .map(|(_, request)| request);
    // One that no limit explains is the graver doubt.
    let request = requests.min_by_key(|request| limits.lane_of(request).is_some())?;
    Some(PredictionWarning::RateLimited {
        arm: record.arms[arm].name.clone(),
        cap: request.start.trial.cap,
        has_limit: limits.lane_of(request).is_some(),
    })
}

pub fn of_limits(record: &Record, limits: &Limits) -> Vec<PredictionWarning> {
    let mut warnings = Vec::new();
    for (index, lane) in limits.lanes.iter().enumerate() {
        let is_played = |request: &&Request| {
            let is_served = request.owner.is_some() && !request.is_providers_fault();
            is_served && limits.lane_of(request) == Some(index)
        };
        let requests = || {
            record
                .arm_requests()
                .map(|(_, request)| request)
                .filter(is_played)
        };
        let model = || lane.model.clone();
        let counts_tokens = lane.limits().any(|limit| limit.measure != Measure::Rpm);
        if counts_tokens && requests().any(Request::is_unmetered) {
            warnings.push(PredictionWarning::UnknownTokens { model: model() });
        }
        if requests().any(|request| is_too_large(request, lane)) {
            warnings.push(PredictionWarning::TooLarge { model: model() });
        }
    }
    warnings
}

fn is_too_large(request: &Request, lane: &Lane) -> bool {
    let load = load_of(request);
    lane.limits()
        .any(|limit| load.amount(limit.measure) > limit.per_minute as f64)
}

/// A prediction may miss a measured wall clock by this share, or by this many seconds.
const MOST_ERROR: f64 = 0.25;
const NOISE_S: f64 = 0.25;

/// The arm's worst check of one live cap against another, if it failed.
pub fn of_checks(summary: &Summary, arm: &str) -> Option<PredictionWarning> {
    let failed = summary.cap_checks.iter().filter(|check| {
        let seconds = (check.predicted_wall_s - check.measured_wall_s).abs();
        check.arm == arm && check.error.abs() > MOST_ERROR && seconds > NOISE_S
    });
    let worst = failed.max_by(|one, other| one.error.abs().total_cmp(&other.error.abs()))?;
    Some(PredictionWarning::FailedCheck {
        arm: arm.into(),
        cap: worst.cap,
        error: worst.error,
    })
}
