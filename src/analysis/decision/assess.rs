//! The one function that says whether an arm is good enough and cheap enough.
//!
//! The decision, every gate and a search's `confirmed` are each this function's result. They differ
//! only in what they require.

use super::objection::Objection;
use crate::analysis::diagnostics::shortfall::Reason;
use crate::analysis::quality::classes::LostClass;
use crate::analysis::quality::score::{QualityReading, ScoreGap};
use crate::analysis::stats::estimate::{Estimate, Note};

/// Far below anything measurable, and above the rounding that makes 1 - 0.9 less than 10%.
pub const ROUNDING: f64 = 1e-12;

/// What is known of one arm against the baseline, at one cap.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    /// `None` if nothing judged the results.
    pub gap: Option<&'a ScoreGap>,
    pub lost_classes: &'a [LostClass],
    pub saving: &'a Estimate,
    /// The saving on the provider's bill, where `saving` is in adjusted dollars.
    pub saving_as_billed: Option<f64>,
    /// One that the figures do not show.
    pub veto: Option<&'a Objection>,
    /// The user takes the quality on trust, where nothing judges it.
    pub is_cost_only: bool,
}

/// What an arm has to show.
#[derive(Clone, Copy, Debug)]
pub struct Requirement {
    /// The saving must be above this share.
    pub saving: Option<f64>,
    /// The difference in score must be above this. `None` asks for `better` or `as_good`.
    pub quality: Option<f64>,
}

impl Requirement {
    /// What a switch needs.
    pub const SWITCH: Self = Self {
        saving: Some(ROUNDING),
        quality: None,
    };
    /// What an arm needs to be worth a look for its score, whatever it costs.
    pub const GOOD_ENOUGH: Self = Self {
        saving: None,
        quality: None,
    };
}

/// The weightiest objection to an arm, if there is one.
///
/// A veto comes first, then figures that speak against the arm, and last what is not yet shown.
pub fn assess(evidence: Evidence, required: Requirement) -> Option<Objection> {
    let of_quality = evidence.objection_to_quality(required.quality);
    let of_saving = required
        .saving
        .and_then(|least| evidence.objection_to_saving(least));
    let objections = [evidence.veto(), of_quality, of_saving];
    objections.into_iter().flatten().min_by_key(|objection| {
        match objection {
            _ if objection.is_veto() => 0,
            Objection::Worse => 1,
            Objection::NoSaving | Objection::NoSavingAsBilled(_) => 2,
            Objection::LikelyWorse => 3,
            // More rows would not help with these.
            Objection::CostUnknown(_) | Objection::IncompleteBill(_) | Objection::NeedsLabels => 4,
            _ => 5,
        }
    })
}

impl Evidence<'_> {
    fn veto(&self) -> Option<Objection> {
        let did_less = (self.saving.shortfall.clone())
            .filter(|reason| !reason.is_gap_in_bill() && !matches!(reason, Reason::Worse(_)));
        let solved_nothing = self.gap.is_some_and(|gap| gap.score == Some(0.0));
        (did_less.map(Objection::NotComparable))
            .or(solved_nothing.then_some(Objection::SolvedNothing))
            .or(self.veto.cloned())
    }

    fn objection_to_quality(&self, least: Option<f64>) -> Option<Objection> {
        let Some(gap) = self.gap else {
            if self.saving.shortfall == Some(Reason::Spoiled) {
                return Some(Objection::IncompleteBill(Reason::Spoiled));
            }
            return (least.is_some() || !self.is_cost_only).then_some(Objection::NotJudged);
        };
        let margin = least.map_or(gap.margin, |least| -least);
        let reading = match (least, gap.interval) {
            // Verification decides on files, unless the user asks for the interval.
            (None, _) => gap.reading,
            _ if gap.strict && gap.reading == QualityReading::Worse => QualityReading::Worse,
            (Some(_), None) => return Some(Objection::NotJudged),
            (Some(least), Some([low, _])) if low > least => QualityReading::AsGood,
            (Some(least), Some([_, high])) if high < least => QualityReading::Worse,
            (Some(_), Some(_)) => QualityReading::CannotTellYet,
        };
        let mut lost = self.lost_classes.iter();
        match (reading, lost.find(|class| class.is_lost_at(margin))) {
            (QualityReading::Worse, _) => Some(Objection::Worse),
            (_, Some(class)) => Some(Objection::ClassLost(class.clone())),
            _ if gap.needs_labels
                && (reading.is_good_enough() || gap.difference > Some(-margin)) =>
            {
                Some(Objection::NeedsLabels)
            }
            (QualityReading::Better | QualityReading::AsGood, None) => None,
            _ if gap.difference > Some(-margin) => Some(Objection::QualityNotShown),
            _ => Some(Objection::LikelyWorse),
        }
    }

    fn objection_to_saving(&self, least: f64) -> Option<Objection> {
        let estimate = self.saving;
        let gap_in_bill = estimate.shortfall.clone().filter(Reason::is_gap_in_bill);
        let Some(saving) = estimate.saving else {
            return Some(match (gap_in_bill, estimate.note_code) {
                (Some(reason), _) => Objection::IncompleteBill(reason),
                (None, Some(Note::ZeroBaseline)) => Objection::NoSaving,
                (None, note) => Objection::CostUnknown(note),
            });
        };
        // The bill need only save at all: a baseline that inherited a cache shrinks that saving.
        let billed = self
            .saving_as_billed
            .filter(|billed| *billed <= least.min(ROUNDING));
        let is_shown = estimate
            .leading_interval
            .is_some_and(|[low, _]| low > least);
        if saving <= least {
            Some(Objection::NoSaving)
        } else if let Some(billed) = billed {
            Some(Objection::NoSavingAsBilled(billed))
        } else if let Some(reason) = gap_in_bill {
            Some(Objection::IncompleteBill(reason))
        } else {
            (!is_shown).then_some(Objection::SavingNotShown)
        }
    }
}
