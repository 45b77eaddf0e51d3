//! Confining a child. It may write only its own folders, and read anything that is not hidden.
//!
//! Each system's way to enforce that is one file.

#[cfg(target_os = "linux")]
mod landlock;
mod private;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

use std::path::PathBuf;

#[cfg(target_os = "linux")]
pub use landlock::Sandbox;
pub(super) use private::{PRIVATE, private_variables};
#[cfg(not(target_os = "linux"))]
pub use seatbelt::Sandbox;

/// What holds for every child of a session. No path has a link in it.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// These can be read too, apart from what is hidden in them.
    pub write: Vec<PathBuf>,
    /// These can be read whole.
    pub read: Vec<PathBuf>,
    pub hide: Vec<PathBuf>,
}

/// What one child may use beyond the policy, even where that hides it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Access {
    pub read: PathBuf,
    pub write: Vec<PathBuf>,
}
