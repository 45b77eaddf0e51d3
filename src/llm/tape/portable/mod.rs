//! The tape as it is exchanged: one JSON object on each line, in no provider's own shape.

mod file;
mod line;
mod write;

pub use file::read;
pub use write::line;
