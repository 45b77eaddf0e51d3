//! The choices that an arm's file and its checked graph share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
/// When work that has become ready may start.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Schedule {
    /// In rounds: work made ready in one round starts when that round ends.
    #[default]
    Barrier,
    /// At once.
    Pipeline,
}

impl Schedule {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Barrier => "barrier",
            Self::Pipeline => "pipeline",
        }
    }
}

/// How the values that several branches give one field are merged.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reducer {
    Sum,
    Min,
    Max,
    Any,
    All,
    Union,
}
