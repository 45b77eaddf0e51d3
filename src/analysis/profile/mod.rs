//! Where the money of a logged app goes, and what could save some.
//!
//! A `log` keeps a few numbers of each call and none of its words, so that a million fit in memory.
//! `steps` counts each request once and names its step, and `findings` looks for savings.

mod figures;
mod findings;
mod log;
mod prefixes;
mod pricing;
mod steps;
mod summarise;

pub use figures::{Bill, Finding, FindingKind, Profile};
pub use steps::{Requests, Sample};
