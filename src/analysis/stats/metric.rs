//! The figures in which one arm can save against another.

use schemars::JsonSchema;
use serde::Serialize;

/// Something that a trial uses up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    Calls,
    Requests,
    Tokens,
    CostUsd,
    CostUncachedUsd,
    WallS,
    /// Only where the items have scores.
    /// It goes by the adjusted cost.
    CostPerSolvedUsd,
    /// As billed, but with no discount for a cache that another trial had filled.
    CostAdjustedUsd,
}

impl Metric {
    /// Those that every run has.
    pub(crate) const ALL: [Self; 6] = [
        Self::Calls,
        Self::Requests,
        Self::Tokens,
        Self::CostUsd,
        Self::CostUncachedUsd,
        Self::WallS,
    ];

    pub(crate) fn is_money(self) -> bool {
        matches!(
            self,
            Self::CostUsd | Self::CostUncachedUsd | Self::CostPerSolvedUsd | Self::CostAdjustedUsd
        )
    }

    /// Whether the provider's discount for caching is in it.
    pub(crate) fn rests_on_cache(self) -> bool {
        self.is_money() && self != Self::CostUncachedUsd
    }

    pub(crate) fn rests_on_usage(self) -> bool {
        self == Self::Tokens || self.is_money()
    }
}
