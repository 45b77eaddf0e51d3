//! What can stand in the way of advising an arm.

use serde::{Serialize, Serializer};
use strum::IntoStaticStr;

use crate::analysis::diagnostics::shortfall::Reason;
use crate::analysis::quality::classes::LostClass;
use crate::analysis::stats::estimate::Note;

/// Why an arm does not meet a requirement. Its name is its `reason_code`, so it must stay.
#[derive(Clone, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Objection {
    // Vetoes, which no saving and no mean score outweighs.
    NotComparable(Reason),
    ChangedTests,
    /// The one model that answered both arms, under two names with two prices.
    SameModel(String),
    SolvedNothing,
    ClassLost(LostClass),
    FailedAtOtherCap(u32, Box<Objection>),
    NotJudged,
    // The figures speak against it.
    Worse,
    /// Its score is beyond the margin, though that could still be chance.
    LikelyWorse,
    NoSaving,
    /// It saves only once inherited caches are taken out. This is its saving as billed.
    NoSavingAsBilled(f64),
    /// A search found no variant to hold against the baseline.
    NoCandidate,
    // Something is still missing.
    Unfinished,
    CostUnknown(Option<Note>),
    IncompleteBill(Reason),
    /// Only a model has judged it.
    NeedsLabels,
    QualityNotShown,
    SavingNotShown,
}

impl Objection {
    pub fn is_veto(&self) -> bool {
        matches!(
            self,
            Self::NotComparable(_)
                | Self::ChangedTests
                | Self::SameModel(_)
                | Self::SolvedNothing
                | Self::ClassLost(_)
                | Self::FailedAtOtherCap(..)
                | Self::NotJudged
        )
    }

    /// Whether the arm is not advised although both its saving and its score may look good.
    pub fn rules_out_a_saving(&self) -> bool {
        self.is_veto() || matches!(self, Self::NoSavingAsBilled(_))
    }

    /// Whether measuring may well remove it.
    pub fn is_lack_of_data(&self) -> bool {
        matches!(
            self,
            Self::Unfinished
                | Self::CostUnknown(_)
                | Self::IncompleteBill(_)
                | Self::NeedsLabels
                | Self::QualityNotShown
                | Self::SavingNotShown
        )
    }
}

impl Serialize for Objection {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.into())
    }
}
