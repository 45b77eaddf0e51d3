//! Runs that take their items in rounds, as a search does.

pub(super) mod conclusion;
pub(super) mod race;
pub(super) mod search;
