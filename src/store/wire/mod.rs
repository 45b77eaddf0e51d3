//! The run format. Every later release must open what these types write.
//!
//! A new field needs `#[serde(default)]`. Any other change needs a new [`FORMAT`], a migration at
//! this conversion, and a new folder in `tests/fixtures`. Formats 2 and 4 only add events and
//! fields, and format 3 changes only `stop`, so one set of types reads them all.

mod convert;
mod event;
mod request;
mod rounds;
mod rows;
mod settings;
mod stop;
mod tasks;
mod verdict;

use serde_json::Value;

use crate::job::files::Manifest;
use crate::model::{Event, Row, Settings};
use convert::WireConvert;

/// The version of the run folder's format that this build writes.
pub const FORMAT: u32 = 4;

pub fn write_event(event: &Event, to: &mut Vec<u8>) {
    serde_json::to_writer(to, &event::Event::from_model(event)).expect("events are JSON objects");
}

pub fn read_event(json: &[u8]) -> serde_json::Result<Event> {
    serde_json::from_slice(json).map(event::Event::into_model)
}

pub fn write_settings(settings: &Settings) -> Value {
    serde_json::json!(settings::Settings::from_model(settings))
}

pub fn read_settings(json: Value) -> Option<Settings> {
    serde_json::from_value(json)
        .ok()
        .map(settings::Settings::into_model)
}

pub fn write_manifest(manifest: &Manifest) -> Vec<u8> {
    serde_json::to_vec(&verdict::Manifest::from_model(manifest)).expect("a manifest is JSON")
}

pub fn read_manifest(json: &[u8]) -> Option<Manifest> {
    serde_json::from_slice(json)
        .ok()
        .map(verdict::Manifest::into_model)
}

/// As JSON Lines.
pub fn write_rows(rows: &[Row]) -> Vec<u8> {
    let mut lines = Vec::new();
    for row in rows {
        serde_json::to_writer(&mut lines, &rows::Row::from_model(row)).expect("a row is JSON");
        lines.push(b'\n');
    }
    lines
}

pub fn read_rows(lines: &[u8]) -> serde_json::Result<Vec<Row>> {
    let rows = serde_json::Deserializer::from_slice(lines).into_iter();
    rows.map(|row| row.map(rows::Row::into_model)).collect()
}
