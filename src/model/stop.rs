//! Why a run stopped early, and what lets it go on.

use std::fmt;

/// Why a session ended before its work was done.
#[derive(Clone, Debug, PartialEq)]
pub struct RunStop {
    pub reason: String,
    pub remedy: Option<Remedy>,
}

/// The argument that `resume` needs after a stop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    MoreTokens,
    MoreDollars,
    Prices,
    LiveMisses,
}

impl Remedy {
    /// What to give `resume`.
    pub fn arguments(self) -> &'static str {
        match self {
            Self::MoreTokens => "--max-tokens N",
            Self::MoreDollars => "--max-cost N",
            Self::Prices => "--prices FILE",
            Self::LiveMisses => "--on-miss live",
        }
    }

    /// A stop whose reason is these words, and then the remedy's own.
    pub fn after(self, words: impl fmt::Display) -> RunStop {
        RunStop {
            reason: format!("{words} {self}"),
            remedy: Some(self),
        }
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::MoreTokens => "resume with a higher --max-tokens",
            Self::MoreDollars => "resume with a higher --max-cost",
            Self::Prices => "resume with --prices FILE",
            Self::LiveMisses => "add --on-miss live",
        })
    }
}

impl From<String> for RunStop {
    fn from(reason: String) -> Self {
        Self {
            reason,
            remedy: None,
        }
    }
}

impl fmt::Display for RunStop {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.reason)
    }
}
