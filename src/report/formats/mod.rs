//! The formats in which a report is written.

pub(super) mod csv;
pub(super) mod document;
pub(super) mod format;
pub(super) mod html;
pub(super) mod json;
pub(super) mod markdown;
pub(super) mod terminal;
pub(super) mod trace;
