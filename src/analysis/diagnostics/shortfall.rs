//! Why an arm must not look cheaper than its baseline.

use serde::{Serialize, Serializer};
use strum::IntoStaticStr;

use crate::analysis::quality::score::{QualityReading, ScoreGap};
use crate::analysis::stats::means::ArmMeans;
use crate::analysis::stats::metric::Metric;
use crate::analysis::trial::Trial;
use crate::model::Header;

/// One of the two that are compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Arm,
    Baseline,
}

/// The arm's mean count, and the baseline's.
pub type Counts = (f64, f64);

/// Why a saving is not comparable.
#[derive(Clone, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    // The arm did less.
    MoreUndone(Counts),
    MoreBroken(Counts),
    MoreWithoutVerdict(Counts),
    FailedBehaviour(Counts),
    Crashed,
    Stray,
    MoreSuppressed(Counts),
    MoreFailures(Counts),
    FailedVerification(Counts),
    /// The arm's score, and the baseline's.
    Worse(Counts),
    // The bill is not whole.
    Spoiled,
    UsageMissing(Side),
    Unpriced(Side),
    MoreSilentCalls(Counts),
    NothingMetered(Side),
    // Nothing shows that the arm did as much.
    NotJudged,
    BlindCheck,
    NoSignOfWork,
    UnjudgedAnswers,
    // Two runs cannot be held against each other.
    OneSimulated,
    OtherFindings,
    OtherJudge,
    NoFinishedTrial,
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.into())
    }
}

impl Reason {
    fn shows_in_scores(&self) -> bool {
        !matches!(
            self,
            Self::FailedBehaviour(_) | Self::Stray | Self::Crashed | Self::MoreWithoutVerdict(_)
        )
    }

    /// Whether it hides a saving, and does not rule one out.
    pub fn is_gap_in_bill(&self) -> bool {
        matches!(
            self,
            Self::Spoiled
                | Self::UsageMissing(_)
                | Self::Unpriced(_)
                | Self::MoreSilentCalls(_)
                | Self::NothingMetered(_)
        )
    }

    /// Whether `[judge] cost_only` sets it aside.
    pub fn is_lack_of_evidence(&self) -> bool {
        matches!(
            self,
            Self::NotJudged | Self::BlindCheck | Self::NoSignOfWork | Self::UnjudgedAnswers
        )
    }
}

/// An arm's finished trials beside the baseline's.
pub struct Contest<'a> {
    pub header: &'a Header,
    pub arm: ArmMeans<'a>,
    pub baseline: ArmMeans<'a>,
    /// Some item that neither arm changed got different results from them.
    pub answers_differ: bool,
    /// The difference in score, if its interval decides and not the strict rule.
    pub gap: Option<ScoreGap>,
}

/// Where nothing judges the files, how the walks ended is all there is to go by.
fn undone(trial: &Trial) -> u64 {
    let items = trial.judgment.items;
    match trial.judgment.verified {
        None => trial.failed + trial.halted,
        Some(_) => items.dirty + items.broken + items.unknown,
    }
}

fn changed(trial: &Trial) -> u64 {
    trial.judgment.changed.len() as u64
}

impl Contest<'_> {
    pub fn shortfall(&self, metric: Metric) -> Option<Reason> {
        self.did_less()
            .or_else(|| self.gap_in_bill(metric))
            .or_else(|| self.lack_of_evidence())
            // Last, since a quality gate may set this one aside.
            .or_else(|| self.worse())
    }

    fn worse(&self) -> Option<Reason> {
        let gap = self.gap.as_ref()?;
        let scores = gap.score.zip(gap.baseline_score)?;
        (gap.reading == QualityReading::Worse).then_some(Reason::Worse(scores))
    }

    fn counts(&self, value: impl Fn(&Trial) -> u64) -> Counts {
        (self.arm.count(&value), self.baseline.count(&value))
    }

    fn more(&self, value: impl Fn(&Trial) -> u64) -> Option<Counts> {
        Some(self.counts(value)).filter(|(arm, baseline)| arm > baseline)
    }

    /// Only the baseline's spread is noise. The arm's own could be the very fault.
    fn far_more(&self, value: impl Fn(&Trial) -> u64) -> Option<Counts> {
        let noise = self.baseline.noise(&value);
        Some(self.counts(value)).filter(|(arm, baseline)| arm - baseline > noise)
    }

    fn side_with(&self, holds: impl Fn(&Trial) -> bool) -> Option<Side> {
        let arm = self.arm.any(&holds).then_some(Side::Arm);
        arm.or(self.baseline.any(&holds).then_some(Side::Baseline))
    }

    fn did_less(&self) -> Option<Reason> {
        let misbehaved =
            self.counts(|trial| (trial.judgment.behaviour_passed == Some(false)).into());
        let unverified = |trial: &Trial| (trial.judgment.verified == Some(false)).into();
        [
            self.more(undone).map(Reason::MoreUndone),
            self.more(|trial| trial.judgment.items.broken)
                .map(Reason::MoreBroken),
            // A file that defeats the checker has no score, and must not flatter its arm's.
            self.more(|trial| trial.judgment.items.unknown)
                .map(Reason::MoreWithoutVerdict),
            // Even if the baseline does too: two broken results are not the same result.
            (misbehaved.0 > 0.0).then_some(Reason::FailedBehaviour(misbehaved)),
            self.arm
                .any(|trial| !trial.judgment.stray.is_empty())
                .then_some(Reason::Stray),
            self.far_more(|trial| trial.judgment.items.suppressed)
                .map(Reason::MoreSuppressed),
            // A failure cuts the rest of an item's work off, even where the files pass.
            self.far_more(|trial| trial.failed)
                .map(Reason::MoreFailures),
            self.arm
                .any(|trial| trial.judgment.crashed)
                .then_some(Reason::Crashed),
            self.more(unverified).map(Reason::FailedVerification),
        ]
        .into_iter()
        .flatten()
        .find(|reason| self.gap.is_none() || !reason.shows_in_scores())
    }

    fn gap_in_bill(&self, metric: Metric) -> Option<Reason> {
        match self.side_with(|trial| trial.usage.unmetered_requests > 0) {
            Some(side) if side == Side::Arm || metric.rests_on_usage() => {
                return Some(Reason::UsageMissing(side));
            }
            _ => {}
        }
        if let Some(side) = self.side_with(|trial| metric.is_lower_bound(trial)) {
            return Some(Reason::Unpriced(side));
        }
        // Calls and the clock do not depend on the meter.
        if matches!(metric, Metric::Calls | Metric::WallS) {
            return None;
        }
        let is_unseen = |trial: &Trial| trial.usage.requests == 0 && trial.usage.tokens.is_none();
        let silent = self
            .more(|trial| trial.silent_calls)
            .map(Reason::MoreSilentCalls);
        silent.or(self.side_with(is_unseen).map(Reason::NothingMetered))
    }

    pub fn lack_of_evidence(&self) -> Option<Reason> {
        let header = self.header;
        let judge = &header.settings.judge;
        if judge.cost_only || self.arm.0.is_empty() || self.gap.is_some() {
            return None;
        }
        if judge.checker.is_some() {
            let had_findings = header.items.iter().any(|(_, count)| *count > Some(0));
            // On a clean seed the checker passes an idle arm too.
            let unjudged = self.answers_differ.then_some(Reason::UnjudgedAnswers);
            let idle = self.changed_fewer().then_some(Reason::NoSignOfWork);
            return unjudged.or(idle).filter(|_| !had_findings);
        }
        match &header.seed_behaviour {
            None => Some(Reason::NotJudged),
            Some(on_seed) if !on_seed.passed => None,
            // An idle arm would pass such a check, so only its changes can show that it worked.
            Some(_) if self.arm.any(|trial| changed(trial) == 0) || self.changed_fewer() => {
                Some(Reason::NoSignOfWork)
            }
            Some(_) => header.blind_check.then_some(Reason::BlindCheck),
        }
    }

    fn changed_fewer(&self) -> bool {
        let (arm, baseline) = self.counts(changed);
        baseline - arm > self.baseline.noise(changed)
    }
}
