//! What limits a figure, or shows that a run folder was changed.

pub(super) mod audit;
pub(super) mod shortfall;
pub(super) mod start_warning;
pub(super) mod warning;
pub(super) mod warnings;
