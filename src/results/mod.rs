//! The table of results: for each trial and item, the score, the bill and the route.
//!
//! Every figure of quality and of an item's cost is read from it. A [`Table`] copies nothing from
//! the journal. Each of its trials is a list of [`Part`]s, and a part is a stored trial with the
//! items that are taken from it. So rounds, shards, a router's hold-out and two runs side by side are
//! only other choices of parts.

mod item;
mod part;
mod step;
mod table;
mod trial;
mod usage;

pub use item::{Amount, ItemResult};
pub use step::{Step, covered, span};
pub use table::{Table, join_clocks, race_trials, reported_arms};
pub use trial::TrialResults;
pub use usage::{Tokens, Usage};

#[cfg(test)]
mod tests;
