//! Scores, and how the arms differ in them.

pub(super) mod ceiling;
pub(super) mod classes;
pub(super) mod columns;
pub(super) mod disagreement;
pub(super) mod judge;
pub(super) mod judgment;
pub(super) mod labels;
pub(super) mod score;
pub(super) mod scorecard;
pub(super) mod tasks;
