//! Numbers, terms, reasons and warnings in words.

pub(super) mod common;
pub(super) mod predictions;
pub(super) mod reasons;
pub(super) mod start_warnings;
pub(super) mod terms;
pub(super) mod warnings;
pub mod words;
