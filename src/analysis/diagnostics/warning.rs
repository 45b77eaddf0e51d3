//! What a reader should know before trusting the figures, as data.

use serde::{Serialize, Serializer};
use strum::IntoStaticStr;

use crate::analysis::stats::metric::Metric;

/// A trial as a report names it.
#[derive(Clone, Debug, PartialEq)]
pub struct TrialName {
    pub arm: String,
    pub cap: u32,
    pub repeat: u32,
}

/// Its name is its code in JSON, so a variant must never be renamed.
#[derive(Clone, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Warning {
    // The meter.
    UsageMissing {
        requests: u64,
    },
    NoPrice {
        models: Vec<String>,
    },
    NoRate {
        model: String,
        fields: Vec<String>,
    },
    UnknownEndpoint {
        requests: usize,
    },
    UsageMismatch {
        requests: usize,
        first: String,
    },
    OtherModel {
        set: String,
        answered: String,
        requests: u64,
    },
    /// They read from a cache, and the meter could not see whether their trial had filled it.
    CacheNotAdjusted {
        requests: usize,
    },
    AssumedPrices {
        models: Vec<String>,
    },
    // The provider.
    /// Each trial with its number of 429s, and the seconds lost to them.
    RateLimited {
        trials: Vec<(TrialName, u64, f64)>,
    },
    Spoiled {
        trial: TrialName,
        items: Vec<String>,
    },
    LostRequests {
        trial: TrialName,
        requests: u64,
    },
    EarlyStops {
        arm: String,
        refused: u64,
        cut_off: u64,
    },
    // The agents.
    SilentCalls {
        arm: String,
        calls: u64,
    },
    OfflineRepairedNothing {
        arm: String,
    },
    ClaimDiffers {
        arm: String,
        claimed: u64,
        metered: u64,
    },
    CapIgnored {
        trial: TrialName,
        peak: u64,
    },
    HeldBack {
        cli: String,
        variables: Vec<String>,
    },
    /// So many commands failed in the sandbox, and said that they were denied something.
    Denied {
        count: usize,
    },
    // The clock.
    Slept {
        trial: TrialName,
        seconds: f64,
    },
    Resumed {
        trial: TrialName,
    },
    /// It paused for the provider within one session, and then went on.
    Retried {
        trial: TrialName,
    },
    Outlier {
        trial: TrialName,
        metric: Metric,
        value: f64,
        median: f64,
    },
    /// `effect` is how much slower whichever ran second was.
    OrderEffect {
        baseline: String,
        arm: String,
        cap: u32,
        effect: f64,
        is_balanced: bool,
    },
    // The judge.
    /// So many of the arm's answers scored 0 for their format alone.
    NoAnswerFound {
        arm: String,
        answers: usize,
        of: usize,
        example: (String, String),
    },
    /// The judge is also the model of these arms.
    JudgeIsAnArm {
        model: String,
        arms: Vec<String>,
    },
    CheckFailsOnSeed,
    BlindCheck,
    CostOnly,
    Unscored {
        trial: TrialName,
        items: Vec<String>,
        /// Why the first of them has no verdict.
        cause: String,
    },
    // Tasks.
    IgnoredChanges {
        arms: Vec<String>,
        tasks: usize,
    },
    FlakyChecks {
        items: Vec<String>,
    },
}

impl Serialize for Warning {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.into())
    }
}

/// Something that limits all of a run's figures.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Caveat {
    Incomplete,
    Shard,
    Replayed,
    CostBasis,
    InheritedCache { trials: usize },
    Unverified { trials: usize },
    FailedRuns { runs: u64 },
    UsageMissing { requests: u64 },
    Unpriced { requests: u64 },
}
