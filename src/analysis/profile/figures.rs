//! A profile's figures, as its JSON has them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::job::logs::Lack;

/// Disjoint counts.
#[derive(Clone, Copy, Default, Serialize)]
pub struct TokenCounts {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

/// What some requests cost.
#[derive(Clone, Default, Serialize)]
pub struct Bill {
    pub requests: u64,
    pub requests_without_usage: u64,
    pub requests_with_partial_usage: u64,
    /// Their tokens were counted by routebench or a gateway, and not by the provider.
    pub requests_with_estimated_tokens: u64,
    /// Null if no request has both usage and a price.
    pub cost_usd: Option<f64>,
    pub cost_is_lower_bound: bool,
    pub tokens: TokenCounts,
}

/// One step of the app.
#[derive(Serialize)]
pub struct Step {
    pub name: String,
    #[serde(flatten)]
    pub bill: Bill,
    pub models: Vec<String>,
    #[serde(skip)]
    pub by_model: Vec<Bill>,
    /// The start of a prompt and a reply. They are customers' words, and are here only on request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<[String; 2]>,
}

/// What could be changed.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FindingKind {
    SameReply {
        replies: u64,
    },
    RepeatedRequest,
    UncachedPrefix {
        text_must_move: bool,
        is_opt_in: bool,
    },
    Batch,
    CheaperModel {
        model: String,
    },
}

/// A possible saving.
#[derive(Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub kind: FindingKind,
    /// Null for the whole log.
    pub step: Option<String>,
    pub at_most_usd: Option<f64>,
    pub requests: u64,
}

/// The bill at the same cost for each trace.
#[derive(Serialize)]
pub struct Projection {
    pub traces: u64,
    pub cost_usd: Option<f64>,
}

/// Where a log's money goes.
#[derive(Serialize)]
pub struct Profile {
    #[serde(flatten)]
    pub bill: Bill,
    pub merged_duplicates: u64,
    /// They failed, or a gateway's own cache answered them.
    pub unbilled_requests: u64,
    /// A request in no trace counts as one.
    pub traces: u64,
    pub simulated: bool,
    pub has_cache_counts: bool,
    pub requests_without_content: u64,
    #[serde(skip)]
    pub lacks: BTreeMap<Lack, u64>,
    #[serde(skip)]
    pub content_settings: Vec<&'static str>,
    pub unpriced_models: BTreeSet<String>,
    pub formats: Vec<&'static str>,
    pub unread_records: u64,
    pub unread_files: Vec<String>,
    /// The most expensive first.
    pub steps: Vec<Step>,
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub projection: Option<Projection>,
}

impl Profile {
    pub fn project(&mut self, traces: u64) {
        let cost_usd = self
            .bill
            .cost_usd
            .map(|usd| usd * traces as f64 / self.traces as f64);
        self.projection = Some(Projection { traces, cost_usd });
    }
}
