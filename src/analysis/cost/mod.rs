//! What requests, nodes and trials cost.

pub(super) mod bill;
pub(super) mod cache;
pub(super) mod projection;
pub(super) mod replayed;
pub(super) mod routing;
pub(super) mod service;

pub mod discounts;
