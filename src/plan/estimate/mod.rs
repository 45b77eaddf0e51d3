//! What a run would cost, before it starts: from a pilot where there is one, and else from its prompts.

mod amount;
mod pilot;
mod prompts;
mod totals;

pub use totals::{Estimated, estimate};
