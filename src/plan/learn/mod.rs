//! Learning a router from a stored run, and proving it on rows that had no part in that.
//!
//! `examples` reads the run, `candidates` fits each kind of rule, `threshold` chooses how far each may go,
//! and `choice` makes of the chosen one a table of results that is decided like any other.

mod candidates;
mod choice;
mod examples;
mod figures;
mod ridge;
mod threshold;

pub use choice::{Learned, Wanted, learn};
