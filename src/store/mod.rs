//! The run folder: writing and reading its journal, merging shards, and checking it for damage.
//!
//! Only `wire` knows the stored shapes. All else sees the types of `model`.

mod audit;
mod diff;
mod error;
mod folder;
mod labels;
mod merge;
mod migrate;
mod reader;
mod seed;
mod sorter;
mod trees;
mod wire;
mod writer;

pub use audit::Problem;
pub use diff::stored_diff;
pub use error::Error;
pub use folder::{RunFolder, slug};
pub use labels::LabelEvent;
pub use merge::{experiment_hash, merge};
pub use wire::FORMAT;
pub use writer::Writer;

#[cfg(test)]
mod tests;
