//! From a journal to figures: bills, savings and their intervals.
//!
//! Nothing here writes a sentence. Reasons and warnings are enums with their figures, and the
//! public text fields beside them stay empty until `report` has worded them.

mod audit;
mod bill;
mod cache;
mod ceiling;
mod classes;
mod columns;
mod compare;
mod conclusion;
mod confidence;
mod decision;
mod differences;
mod disagreement;
mod earlier;
mod estimate;
mod forewarning;
mod items;
mod judgment;
mod means;
mod method;
mod metric;
mod narrow;
mod paired;
mod projection;
mod quality;
mod race;
mod record;
mod replayed;
mod routing;
mod scorecard;
mod search;
mod service;
mod shortfall;
pub mod stats;
mod steps;
mod summarise;
mod summary;
mod tasks;
mod trial;
mod warning;
mod warnings;

pub use audit::{Audit, AuditedTrial, Rescored};
pub use bill::{Latency, NodeBill, Spent, Tokens, Usage};
pub use classes::LostClass;
pub use compare::{Comparison, compare};
pub use decision::{Gate, GateCheck, GateResult, Objection, PassedOver, Rule};
pub use earlier::earlier_comparisons;
pub use estimate::{Estimate, Note, Reading};
pub use forewarning::Forewarning;
pub use judgment::{Grades, Judgment, Remark};
pub use means::ArmMeans;
pub use method::margin;
pub use metric::Metric;

pub use ceiling::{Ceiling, Point, ceilings};
pub use confidence::Confidence;
pub use differences::ScoreDifferences;
pub use disagreement::{Attempt, Disagreement, Disagreements};
pub use items::ItemResult;
pub use projection::project;
pub use quality::{QualityReading, Reach, ScoreGap};
pub use race::{Evaluation, RaceResults};
pub use record::{Error, Record};
pub use replayed::ReplaySource;
pub use routing::Portion;
pub use scorecard::{FieldScore, Group, Scorecard, Spending};
pub use search::{Chosen, Holdout, Racer, Search, Sequence, SmallHoldout, Standing};
pub use shortfall::{Reason, Side};
pub use steps::{Step, critical_path, slots, span};
pub use summarise::summarise;
pub use summary::{
    Action, CapCheck, CapSaving, CostBasis, Decision, Pairing, Projection, Quality, Saving, Status,
    Summary,
};
pub use tasks::{TaskChanges, TaskFindings};
pub use trial::Trial;
pub use warning::{Caveat, TrialName, Warning};

#[cfg(test)]
mod tests;
