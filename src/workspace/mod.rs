//! Copies of a seed to work in, and what has changed in them, as hashes.
//!
//! `maker` makes the copies of one seed, and `tasks` keeps a maker for each seed that tasks have.

mod copy;
mod error;
mod links;
mod maker;
mod pattern;
pub mod process;
mod search_paths;
mod tasks;

pub use copy::{Site, Workspace, collect};
pub use error::Error;
pub use links::resolved;
pub use maker::{WorkspaceSetup, Workspaces};
pub use tasks::Tasks;
