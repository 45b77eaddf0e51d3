//! What a report says, section by section.

pub(super) mod decision;
pub(super) mod detail;
pub(super) mod headline;
pub(super) mod items;
pub(super) mod judge;
pub(super) mod limitations;
pub(super) mod money;
pub(super) mod overview;
pub(super) mod planning;
pub(super) mod problems;
pub(super) mod quality;
pub(super) mod ranking;
pub(super) mod router;
pub(super) mod savings;
pub(super) mod screen;
pub(super) mod search;
pub(super) mod side_by_side;
pub(super) mod spent;
pub(super) mod tasks;
pub(super) mod time;
