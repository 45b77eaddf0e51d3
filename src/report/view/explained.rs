//! The views that several kinds of figures share.

use std::collections::BTreeMap;

use derive_more::Deref;
use schemars::JsonSchema;
use serde::Serialize;

use crate::analysis::{Estimate, Judgment};

/// A saving, with what limits it in words.
#[derive(Debug, Clone, Deref, Serialize, JsonSchema)]
#[schemars(rename = "{T}")]
pub struct Explained<T> {
    #[deref]
    #[serde(flatten)]
    pub(super) figures: T,
    /// Why it is not comparable.
    pub reason: Option<String>,
    /// Why there is no saving or no interval.
    pub note: Option<String>,
}

impl<T: Clone> Explained<T> {
    pub(super) fn all(savings: &[T], estimate: fn(&T) -> &Estimate) -> Vec<Self> {
        let explain = |saving: &T| Self {
            figures: saving.clone(),
            reason: estimate(saving).reason(),
            note: estimate(saving).note(),
        };
        savings.iter().map(explain).collect()
    }
}

/// A judged end state, with its faults in words.
#[derive(Debug, Clone, Deref, Serialize, JsonSchema)]
#[schemars(rename = "{T}")]
pub struct WithReasons<T> {
    #[deref]
    #[serde(flatten)]
    figures: T,
    /// By path, why an item is not simply clean or fixed, or why a change is stray.
    pub reasons: BTreeMap<String, String>,
}

impl<T: Clone> WithReasons<T> {
    pub(crate) fn new(figures: &T, judgment: &Judgment) -> Self {
        Self {
            figures: figures.clone(),
            reasons: judgment.reasons(),
        }
    }
}

/// Figures, with what they say in a sentence.
#[derive(Serialize)]
pub struct WithAnswer<'a, T> {
    pub answer: String,
    #[serde(flatten)]
    pub figures: &'a T,
}
