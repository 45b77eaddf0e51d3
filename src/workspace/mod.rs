//! Copies of a seed to work in, and what has changed in them, as hashes.
//!
//! `factory` makes the copies of one seed, and `tasks` keeps a factory for each seed that tasks have.

mod copy;
mod error;
mod factory;
mod links;
pub mod process;
mod search_paths;
mod tasks;
mod template;

pub use copy::{TempTree, Workspace, collect};
pub use error::Error;
pub use factory::{WorkspaceFactory, WorkspaceSetup};
pub use links::resolved;
pub use tasks::Tasks;

#[cfg(test)]
mod tests;
