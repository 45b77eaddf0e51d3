//! Figures with the words that explain them, as JSON has them and as the library returns them.
//!
//! A view adds text beside its figures, and gives the figures themselves through `Deref`.

mod comparison;
mod explained;
mod simulation;
mod summary;

pub use comparison::ComparisonView;
pub use explained::{Explained, WithAnswer, WithReasons};
pub use simulation::Simulation;
pub use summary::{GateView, PairingView, SummaryView};
