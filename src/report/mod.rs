//! Every sentence, table and chart that a person reads.
//!
//! What a report says is built once, as a [`Document`]. A file for each format then writes that.

mod answers;
mod arms;
mod audit;
mod cautions;
mod charts;
mod common;
mod csv;
mod decision;
mod detail;
mod document;
pub mod fill;
mod focus;
mod forewarnings;
mod format;
mod headline;
mod html;
mod items;
mod json;
mod markdown;
mod money;
mod overview;
mod plane;
mod planning;
mod problems;
mod quality;
mod ranking;
mod reasons;
mod rounds;
mod savings;
mod search;
mod side_by_side;
mod spent;
mod standings;
mod tasks;
mod terminal;
mod terms;
mod time;
mod trace;
mod warnings;
pub mod words;

pub use answers::{advice, comparison, judgment};
pub use arms::{ArmView, arms};
pub use audit::{audit, problem, stop_of_verify};
pub use common::corpus_line;
pub use csv::Per;
pub use document::{Document, visible};
pub use forewarnings::forewarning;
pub use format::{Format, render};
pub use json::json;
pub use planning::simulation;
pub use quality::reach;
pub use rounds::standing;
pub use warnings::caveats;
