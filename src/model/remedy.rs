//! What lets a stopped run go on.
//!
//! A journal keeps only the words of a stop, which end in the remedy. So the wording is part of the
//! format, and it is both written and recognised here.

use std::fmt;

/// The argument that `resume` needs after a stop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    MoreTokens,
    MoreDollars,
    Prices,
    LiveMisses,
}

impl Remedy {
    const ALL: [Self; 4] = [
        Self::MoreTokens,
        Self::MoreDollars,
        Self::Prices,
        Self::LiveMisses,
    ];

    pub fn in_reason(reason: &str) -> Option<Self> {
        let mut all = Self::ALL.into_iter();
        all.find(|remedy| reason.ends_with(remedy.words()))
    }

    /// What to give `resume`.
    pub fn arguments(self) -> &'static str {
        match self {
            Self::MoreTokens => "--max-tokens N",
            Self::MoreDollars => "--max-cost N",
            Self::Prices => "--prices FILE",
            Self::LiveMisses => "--on-miss live",
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::MoreTokens => "resume with a higher --max-tokens",
            Self::MoreDollars => "resume with a higher --max-cost",
            Self::Prices => "resume with --prices FILE",
            Self::LiveMisses => "add --on-miss live",
        }
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.words())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_reason_gives_the_arguments_that_let_the_run_go_on() {
        let arguments = |reason| Remedy::in_reason(reason).map(Remedy::arguments);
        for (reason, expected) in [
            (
                "the budget of 9 tokens is spent; resume with a higher --max-tokens",
                Some("--max-tokens N"),
            ),
            (
                "the budget of $1 is spent; resume with a higher --max-cost",
                Some("--max-cost N"),
            ),
            (
                "Write it under [prices.\"x\"], and resume with --prices FILE",
                Some("--prices FILE"),
            ),
            (
                "To pay for what is missing, add --on-miss live",
                Some("--on-miss live"),
            ),
            ("HTTP 402: resume with a higher plan", None),
            ("it was interrupted", None),
        ] {
            assert_eq!(arguments(reason), expected, "{reason}");
        }
    }
}
