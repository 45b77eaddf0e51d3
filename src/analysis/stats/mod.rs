//! Means, savings and their intervals.

pub(super) mod confidence;
pub(super) mod differences;
pub(super) mod estimate;
pub mod fieller;
pub(super) mod labelled;
pub(super) mod means;
pub(super) mod method;
pub(super) mod metric;
pub(super) mod paired;
