//! Which arm to use.
//!
//! [`assess`] holds one arm against the baseline, and gives the weightiest [`Objection`] to it.
//! [`decide`] stores that for every arm, and picks among them at the first cap. Whatever gives advice
//! reads those results, and never the figures behind them.

mod assess;
mod frontier;
mod gate;
mod objection;
mod results;
mod rules;
mod vetoes;

pub use assess::{Evidence, Requirement, assess};
pub use frontier::frontier;
pub use gate::Gate;
pub use objection::Objection;
pub use results::{GateCheck, GateResult, PassedOver, Rule};

use super::record::Record;
use super::stats::metric::Metric;
use super::summary::{Action, Decision, Pairing, Status, Summary};

/// The `reason_code` of a switch.
const SHOWN: &str = "cheaper_and_as_good";

impl Action {
    /// What one arm alone calls for.
    pub(crate) fn given(objection: Option<&Objection>) -> Self {
        match objection {
            None => Self::Switch,
            Some(objection) if objection.is_lack_of_data() => Self::MeasureMore,
            Some(_) => Self::Stay,
        }
    }
}

/// One arm, as far as the choice among several goes by it.
pub struct Candidate<'a> {
    pub objection: Option<&'a Objection>,
    pub saving: Option<f64>,
    pub score: Option<f64>,
}

/// The index of the arm that the decision is about.
///
/// That is the cheapest to switch to, or else the cheapest to measure more. Failing both, it is the
/// one that came nearest: of those that are cheaper, the best.
pub fn choose(candidates: &[Candidate]) -> Option<usize> {
    let merit = |candidate: &Candidate| {
        let Candidate { saving, score, .. } = *candidate;
        let is_cheaper = saving > Some(0.0);
        let is_sound = !candidate.objection.is_some_and(Objection::is_veto);
        match Action::given(candidate.objection) {
            Action::Switch => (3, saving, score, true),
            Action::MeasureMore => (2, saving, score, true),
            Action::Stay => (u8::from(is_cheaper), score, saving, is_sound),
        }
    };
    let merits = candidates.iter().map(merit).enumerate();
    let best = merits.reduce(|best, next| if next.1 > best.1 { next } else { best });
    best.map(|(index, _)| index)
}

/// Fills in each pairing's objection, the arm that the first sentence is about, and the decision.
pub fn decide(record: &Record, summary: &mut Summary) {
    for index in 1..summary.arms.len() {
        let veto = vetoes::find(record, summary, index);
        let pairings = summary.pairings.iter_mut();
        for pairing in pairings.filter(|pairing| pairing.arm == summary.arms[index]) {
            pairing.veto.clone_from(&veto);
        }
    }
    let metric = summary.cost_metric().unwrap_or(Metric::Tokens);
    for index in 0..summary.pairings.len() {
        let Pairing { arm, cap, .. } = &summary.pairings[index];
        let evidence = summary.evidence(arm, *cap, metric);
        let evidence = evidence.expect("every pairing has its savings");
        summary.pairings[index].objection = assess(evidence, Requirement::SWITCH);
    }
    let cap = summary.caps[0];
    let pairings: Vec<_> = summary
        .pairings
        .iter()
        .filter(|pairing| pairing.cap == cap)
        .collect();
    let candidates: Vec<_> = (pairings.iter())
        .map(|pairing| Candidate {
            objection: pairing.objection.as_ref(),
            saving: summary
                .saving(&pairing.arm, cap, metric)
                .and_then(|estimate| estimate.saving),
            score: summary.gap(&pairing.arm, cap).and_then(|gap| gap.score),
        })
        .collect();
    let rival = choose(&candidates).map(|index| pairings[index]);
    let mut decision = decision(record, summary, rival);
    if let Some(decision) = decision
        .as_mut()
        .filter(|_| summary.status == Status::Complete)
    {
        let cheaper = cheaper_than_advised(summary, decision, &pairings);
        decision.passed_over = rules::passed_over(record, summary, metric, &cheaper);
    }
    summary.rival = rival.map(|pairing| pairing.arm.clone());
    summary.decision = decision;
}

/// `None` if no arm's quality is known, or their costs cannot be held against each other.
fn decision(record: &Record, summary: &Summary, rival: Option<&Pairing>) -> Option<Decision> {
    let baseline = &summary.arms[0];
    let is_complete = summary.status == Status::Complete;
    let is_search = record.settings().search().is_some();
    let (objection, metric) = match rival {
        None if is_search && is_complete => (Some(Objection::NoCandidate), Metric::CostUsd),
        None => return None,
        Some(_)
            if !summary
                .quality
                .iter()
                .any(|quality| quality.cap == summary.caps[0]) =>
        {
            return None;
        }
        Some(_) if !is_complete => (Some(Objection::Unfinished), summary.cost_metric()?),
        Some(rival) => (rival.objection.clone(), summary.cost_metric()?),
    };
    let action = Action::given(objection.as_ref());
    let named = rival.filter(|_| action != Action::Stay);
    Some(Decision {
        arm: named.map_or(baseline, |rival| &rival.arm).clone(),
        action,
        reason_code: objection.as_ref().map_or(SHOWN, Into::into),
        objection,
        metric,
        passed_over: None,
    })
}

/// The arms that seem to save more than the one to switch to, or anything if there is none.
fn cheaper_than_advised<'a>(
    summary: &Summary,
    decision: &Decision,
    pairings: &[&'a Pairing],
) -> Vec<&'a Pairing> {
    let saving = |arm: &str| {
        let metrics = [decision.metric, Metric::CostUsd].into_iter();
        let estimates = metrics.filter_map(|metric| summary.saving(arm, summary.caps[0], metric));
        estimates
            .filter_map(|estimate| estimate.saving)
            .fold(0.0, f64::max)
    };
    let advised = match decision.action {
        Action::Switch => saving(&decision.arm),
        Action::MeasureMore | Action::Stay => 0.0,
    };
    let mut cheaper = pairings.to_vec();
    cheaper.retain(|pairing| saving(&pairing.arm) > advised);
    // The arm of the first sentence is the one that the reader wonders about.
    let rank = |pairing: &Pairing| (pairing.arm == decision.arm, saving(&pairing.arm));
    cheaper.sort_by(|one, other| {
        rank(other)
            .partial_cmp(&rank(one))
            .expect("savings are numbers")
    });
    cheaper
}

impl Summary {
    /// What is known of an arm at a cap, with its saving in this metric.
    pub(crate) fn evidence(&self, arm: &str, cap: u32, metric: Metric) -> Option<Evidence<'_>> {
        let quality = self.quality_of(arm, cap);
        let billed = self.saving(arm, cap, Metric::CostUsd);
        let is_adjusted = metric.rests_on_cache() && self.has_inherited_cache();
        Some(Evidence {
            gap: quality.map(|quality| &quality.gap),
            lost_classes: quality.map_or(&[], |quality| &quality.lost_classes),
            saving: self.saving(arm, cap, metric)?,
            saving_as_billed: billed
                .and_then(|billed| billed.saving)
                .filter(|_| is_adjusted),
            veto: self.pairing(arm, cap)?.veto.as_ref(),
            is_cost_only: self.is_cost_only,
        })
    }

    /// Whether the arm is shown to be good enough, with no veto, whatever it costs.
    pub(crate) fn is_good_enough(&self, arm: &str) -> bool {
        let evidence = self.evidence(arm, self.caps[0], Metric::Calls);
        self.status == Status::Complete
            && evidence.is_some_and(|evidence| assess(evidence, Requirement::GOOD_ENOUGH).is_none())
    }
}
