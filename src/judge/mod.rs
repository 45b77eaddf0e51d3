//! The harness's own verdict on an end state. What agents claim is never used.
//!
//! Each kind of judge is one file that implements [`Judge`]. A [`Panel`] asks all that an
//! experiment has, and joins their rulings into one verdict.

mod answer;
mod behaviour;
mod check;
mod error;
pub mod lint;
mod panel;
mod ruling;
mod stray;
mod tampering;
mod task;

pub use answer::Expectation;
pub use behaviour::BehaviourCheck;
pub use check::{CheckCommand, RowCheck};
pub use error::Error;
pub use lint::Lint;
pub use panel::Panel;
pub use ruling::{Answer, EndState, Judge, ModelAccess};
pub use stray::Conduct;
pub use tampering::Permission;
pub use task::TaskCheck;
