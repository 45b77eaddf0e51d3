//! Rounds, as they are stored.

use std::collections::BTreeMap;

use super::convert::{is_default, stored};
use crate::model::ItemId;

stored! {
    struct Rounds {
        seed: u64,
        search: Option<SearchSettings>,
        #[serde(default, skip_serializing_if = "is_default")]
        groups: BTreeMap<ItemId, ItemId>,
    }
}

stored! {
    #[serde(rename_all = "snake_case")]
    enum Goal {
        Cheapest,
        Best,
    }
}

stored! {
    struct SearchSettings {
        goal: Goal,
        holdout: usize,
        max_evaluations: Option<u64>,
        recipe: String,
        origins: Vec<usize>,
    }
}

stored! {
    struct Round {
        #[serde(rename = "stints")]
        batches: Vec<ArmBatch>,
        is_last: bool,
    }
}

stored! {
    struct ArmBatch {
        arm: usize,
        start: usize,
        end: usize,
    }
}
