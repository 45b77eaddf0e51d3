//! The plain types of the domain: ids, units, settings, usage and verdicts. Nothing here does I/O.
//!
//! How they are stored is the business of `store`, so these can change without changing the format.

mod cells;
mod event;
mod fields;
mod journal;
mod judge;
mod path;
mod replies;
mod request;
mod rounds;
mod rows;
mod sandbox;
mod settings;
mod stop;
mod tasks;
mod units;
mod verdict;

pub use cells::{cell_text, lettered_options, list, sorted_json, texts_in};
pub use event::*;
pub use fields::{Fields, JsonText, Written};
pub use journal::{Journal, Request, TrialRecord};
pub use judge::{ArmLabels, JudgeNotes, Label, ModelJudge, RunLabels};
pub use path::{MARKER, RelPath, bytes_to_text, text_to_bytes, text_to_os};
pub use replies::{end_of_thinking, extracted, json_in, without_thinking};
pub use request::*;
pub use rounds::*;
pub use rows::*;
pub use sandbox::{Confinement, DENIED, SandboxSettings};
pub use settings::*;
pub use stop::{Remedy, RunStop};
pub use tasks::*;
pub use units::{Hash, ItemId, Micros, Money, TrialId, random_id};
pub use verdict::*;
