//! What a run gave, item by item, as `analysis` takes it in.

pub mod answers;
pub mod parts;
