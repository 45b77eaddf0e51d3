//! From the table of results to figures: bills, savings and their intervals.
//!
//! Nothing here writes a sentence. Reasons and warnings are enums with their figures, which `report` words.

mod compare;
mod cost;
mod decision;
mod diagnostics;
mod earlier;
pub mod older_run;
pub mod profile;
mod quality;
mod record;
mod rounds;
mod router;
mod stats;
mod summarise;
mod summary;
mod timing;
mod trial;

pub use compare::{Comparison, Difference, compare};
pub use cost::bill::{Latency, NodeBill, Spent};
pub use decision::{Gate, GateCheck, GateResult, Objection, PassedOver, Rule};
pub use diagnostics::audit::{Audit, AuditedTrial, Rescored};
pub use diagnostics::start_warning::StartWarning;
pub use earlier::earlier_comparisons;
pub use quality::classes::LostClass;
pub use quality::judgment::{Grades, Judgment};
pub use stats::estimate::{Estimate, Note, Reading};
pub use stats::fieller;
pub use stats::means::ArmMeans;
pub use stats::method::margin;
pub use stats::metric::Metric;

pub use cost::discounts::Discounts;
pub use cost::projection::project;
pub use cost::replayed::ReplaySource;
pub use cost::routing::Portion;
pub use diagnostics::shortfall::{Reason, Side};
pub use diagnostics::warning::{Caveat, TrialName, Warning};
pub use quality::ceiling::{Ceiling, Point, ceilings};
pub use quality::disagreement::{Attempt, Disagreement, Disagreements};
pub use quality::judge::JudgeRecord;
pub use quality::score::{LabelEffect, QualityReading, Reach, ScoreGap};
pub use quality::scorecard::{FieldScore, Group, Scorecard, Spending};
pub use quality::tasks::{TaskChanges, TaskFindings};
pub use record::{Error, Record};
pub use rounds::conclusion::of_router;
pub use rounds::race::{Evaluation, RaceResults};
pub use rounds::search::{Chosen, Holdout, Racer, RoundProgress, Search, Sequence, SmallHoldout};
pub use router::{Cue, LearnedRouter, RouterKind, RouterRival};
pub use stats::confidence::Confidence;
pub use stats::differences::ScoreDifferences;
pub use summarise::summarise;
pub use summary::{
    Action, CapCheck, CapSaving, CostBasis, Decision, Pairing, Projection, Quality, Saving, Status,
    Summary,
};
pub use timing::{critical_path, slots};
pub use trial::Trial;

#[cfg(test)]
pub(crate) mod tests;
