//! All that is checked and prepared before anything is spent.

pub(super) mod access;
pub(super) mod header;
pub(super) mod panel;
pub(super) mod prepare;
pub(super) mod sandbox;
pub(super) mod secrets;
pub(super) mod snapshots;
pub(super) mod start_warnings;
pub(super) mod tools;
