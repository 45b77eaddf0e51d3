//! What an experiment says of the sandbox, and how a session's commands were confined.

use serde::Serialize;

/// Ends the message of a command that failed in the sandbox and said that it was denied something.
pub const DENIED: &str = "If the sandbox denied a path, `[sandbox] write` or `read` allows it";

/// Each path is absolute, or starts with `~`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SandboxSettings {
    pub is_off: bool,
    pub write: Vec<String>,
    pub read: Vec<String>,
    /// With the rows' file, the overlays and the tapes.
    pub hide: Vec<String>,
    /// Every command gets these variables, although they look like secrets.
    pub pass_env: Vec<String>,
}

/// From the most to the least that routebench enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Confinement {
    /// In routebench's sandbox.
    On,
    /// In the experiment's `wrap`.
    Wrap,
    /// With all of the user's rights.
    Off,
}
