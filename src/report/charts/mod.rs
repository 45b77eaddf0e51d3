//! The charts, as text and as SVG.

pub(super) mod curves;
pub(super) mod plane;
pub(super) mod timeline;
