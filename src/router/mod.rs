//! A learned router: which rows need the baseline. `router.py` is the same in Python, and must stay so.

pub mod features;
mod rule;

pub use rule::{Decides, Linear, Router, Rule, TextModel};
