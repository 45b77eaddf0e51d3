//! A saving or a quality that must be shown, for CI.

use std::str::FromStr;

use super::assess::{ROUNDING, Requirement, assess};
use super::objection::Objection;
use super::results::{GateCheck, GateResult};
use crate::analysis::stats::metric::Metric;
use crate::analysis::summary::{Pairing, Status, Summary};
use crate::config::nearest;

const NAMES: [(&str, Subject); 12] = [
    ("calls", Subject::Saving(Metric::Calls)),
    ("requests", Subject::Saving(Metric::Requests)),
    ("tokens", Subject::Saving(Metric::Tokens)),
    ("cost_usd", Subject::Saving(Metric::CostUsd)),
    (
        "cost_uncached_usd",
        Subject::Saving(Metric::CostUncachedUsd),
    ),
    (
        "cost_per_solved_usd",
        Subject::Saving(Metric::CostPerSolvedUsd),
    ),
    (
        "cost_adjusted_usd",
        Subject::Saving(Metric::CostAdjustedUsd),
    ),
    ("wall_s", Subject::Saving(Metric::WallS)),
    ("quality", Subject::Quality),
    ("cost", Subject::Saving(Metric::CostUsd)),
    ("cost_per_solved", Subject::Saving(Metric::CostPerSolvedUsd)),
    ("wall", Subject::Saving(Metric::WallS)),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Subject {
    Saving(Metric),
    Quality,
}

/// One `--gate`, parsed.
#[derive(Clone, Debug)]
pub struct Gate {
    text: String,
    /// `None` holds every arm but the baseline.
    arm: Option<String>,
    subject: Subject,
    least: f64,
}

/// A percentage or a share. A bare 1 could be 1% or all, and is refused.
fn share(amount: &str) -> Option<f64> {
    let share = match amount.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse::<f64>().ok()? / 100.0,
        None => amount
            .trim()
            .parse()
            .ok()
            .filter(|share: &f64| share.abs() < 1.0)?,
    };
    (share.is_finite() && share <= 1.0).then_some(share)
}

impl FromStr for Gate {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let shape = "a gate is METRIC>=PERCENT, as in 'tokens>=50%'; quote it, since a shell reads \
            > itself";
        let (name, amount) = text.split_once(['>', '<']).ok_or(shape)?;
        let (arm, name) = match name.rsplit_once(':') {
            Some((arm, name)) => (Some(arm.trim().to_owned()), name.trim()),
            None => (None, name.trim()),
        };
        let Some((_, subject)) = NAMES
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
        else {
            let remedy = nearest(name, NAMES.map(|(name, _)| name));
            return Err(format!("there is no metric {name:?}; {remedy}"));
        };
        let (amount, slack) = amount
            .strip_prefix('=')
            .map_or((amount, ROUNDING), |amount| (amount, -ROUNDING));
        let amount = amount.trim();
        let least = match (
            text.contains('>'),
            amount.strip_prefix('+'),
            amount.strip_prefix('-'),
        ) {
            (true, ..) => share(amount),
            _ if *subject == Subject::Quality => {
                return Err("a gate on quality is a least change, as in 'quality>=-2%'".into());
            }
            (false, Some(rise), _) => share(&format!("-{rise}")),
            (false, _, Some(fall)) => share(fall),
            _ => {
                return Err(
                    "a gate with <= limits a change, so give its sign, as in 'cost_usd<=+20%'"
                        .into(),
                );
            }
        };
        let least = least.ok_or(shape)? + slack;
        Ok(Self {
            text: text.trim().to_owned(),
            arm,
            subject: *subject,
            least,
        })
    }
}

impl Gate {
    /// The arm that the gate names, if that is not one of `rivals`.
    pub fn unknown_arm(&self, rivals: &[&str]) -> Option<&str> {
        self.arm.as_deref().filter(|arm| !rivals.contains(arm))
    }

    /// Whether an arm that is the same as the baseline meets it.
    pub fn allows_no_change(&self) -> bool {
        self.least <= 0.0
    }

    pub fn holds_arm(&self, arm: &str) -> bool {
        self.arm.as_ref().is_none_or(|named| named == arm)
    }

    /// Each arm that a gate holds must meet it at every cap. The reasons are left to `report`.
    pub fn results(gates: &[Self], summary: &Summary) -> Vec<GateResult> {
        let result = |gate: &Self| {
            let pairings = summary.pairings.iter();
            let checks: Vec<_> = pairings
                .filter(|pairing| gate.holds_arm(&pairing.arm))
                .map(|pairing| gate.check(gates, summary, pairing))
                .collect();
            GateResult {
                gate: gate.text.clone(),
                passed: !checks.is_empty() && checks.iter().all(|check| check.objection.is_none()),
                checks,
            }
        };
        gates.iter().map(result).collect()
    }

    fn check(&self, gates: &[Self], summary: &Summary, pairing: &Pairing) -> GateCheck {
        let Pairing { arm, cap, .. } = pairing;
        let (metric, required) = match self.subject {
            Subject::Quality => {
                let quality = Some(self.least);
                (
                    None,
                    Requirement {
                        saving: None,
                        quality,
                    },
                )
            }
            Subject::Saving(metric) => {
                // A gate on quality takes the margin's place.
                let on_quality = (gates.iter())
                    .filter(|gate| gate.subject == Subject::Quality && gate.holds_arm(arm));
                let required = Requirement {
                    saving: Some(self.least),
                    quality: on_quality.map(|gate| gate.least).reduce(f64::min),
                };
                let is_cost = metric == Metric::CostUsd;
                (
                    Some(if is_cost {
                        summary.leading_cost()
                    } else {
                        metric
                    }),
                    required,
                )
            }
        };
        let objection = match summary.evidence(arm, *cap, metric.unwrap_or(Metric::Calls)) {
            _ if summary.status == Status::Incomplete => Some(Objection::Unfinished),
            None => Some(Objection::NotJudged),
            Some(mut evidence) => {
                // The gate checks the other caps itself, and by its own requirement.
                let is_of_cap = |veto: &&Objection| matches!(veto, Objection::FailedAtOtherCap(..));
                evidence.veto = evidence.veto.filter(|veto| !is_of_cap(veto));
                assess(evidence, required)
            }
        };
        GateCheck {
            arm: arm.clone(),
            cap: *cap,
            metric,
            required,
            objection,
        }
    }
}
