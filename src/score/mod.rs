//! The harness's own verdict on what an arm did. What agents claim is never used.
//!
//! A [`Scorer`] marks one row's answer. A [`Judge`] rules on the files that a trial left, and a
//! [`Panel`] joins the rulings of all that an experiment has. Each kind of either is one file.

mod agreement;
mod answer;
mod behaviour;
mod check;
mod error;
mod expect;
pub mod lint;
mod model;
mod panel;
mod printed;
mod settings;
mod stray;
mod tampering;
mod task;
mod test_counts;

pub use agreement::Agreement;
pub use answer::{Admit, Answer, FinalAnswer, ModelAccess, Rival, Scorer};
pub use behaviour::BehaviourCheck;
pub use check::{CheckCommand, RowCheck};
pub use error::Error;
pub use expect::Expectation;
pub use lint::Lint;
pub use model::{ModelScorer, row_text};
pub use panel::{EndState, Judge, Panel};
pub use settings::judging_settings;
pub use stray::ChangePolicy;
pub use tampering::Permission;
pub use task::TaskCheck;

/// The edition of the rules that score rows. It rises whenever a rule is corrected, so that `verify`
/// can tell a corrected score from an edited one.
pub const RULES: u32 = 1;
