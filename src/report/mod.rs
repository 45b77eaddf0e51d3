//! Every sentence, table and chart that a person reads.
//!
//! What a report says is built once, as a [`Document`]. A file for each format then writes that.

mod answers;
mod arms;
mod audit;
mod charts;
mod focus;
mod formats;
mod profile;
mod rounds;
mod sections;
mod short_names;
mod standings;
mod unit;
mod view;
mod wording;

pub use answers::{advice, comparison, judgment};
pub use arms::{ArmView, arms};
pub use audit::{audit, problem, stop_of_verify};
pub use formats::csv::{Per, spreadsheet_text};
pub use formats::document::{Document, visible};
pub use formats::format::{Format, render};
pub use formats::json::json;
pub use profile::profile;
pub use rounds::standing;
pub use sections::items::item;
pub use sections::planning::simulation;
pub use sections::quality::reach;
pub use sections::router::learned;
pub use view::{
    ComparisonView, Explained, GateView, PairingView, Simulation, SummaryView, WithAnswer,
    WithReasons,
};
pub use wording::common::{corpus_line, resume_command, word};
pub use wording::predictions::gain;
pub use wording::start_warnings::start_warning;
pub use wording::warnings::caveats;
pub use wording::words;
