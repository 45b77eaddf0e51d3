//! What every format of log implements, and what it is read into.

use super::messages::{Content, Lack};
use crate::model::{Buckets, Terms};
use serde_json::Value;

/// A model call, or a stretch of an app's work that holds some.
#[derive(Default)]
pub struct Span {
    pub trace: Option<String>,
    pub id: Option<String>,
    pub parent: Option<String>,
    pub name: Option<String>,
    /// The step, where the app or its framework has named it.
    pub step: Option<String>,
    pub agent: Option<String>,
    pub call: Option<Call>,
}

/// One request, as one library logged it.
pub struct Call {
    /// The library. Two of them may log the same request.
    pub logger: String,
    /// The model that was asked for.
    pub model: Option<String>,
    pub answered_by: Option<String>,
    pub response_id: Option<String>,
    /// Its start and end, in seconds since 1970.
    pub time: Option<[f64; 2]>,
    pub usage: Option<Usage>,
    pub terms: Terms,
    pub is_batch: bool,
    /// It failed, or a gateway's own cache answered it.
    pub is_unbilled: bool,
    pub is_simulated: bool,
    /// The trial of an experiment. Requests of different trials neither repeat nor cache each other.
    pub trial: String,
    pub content: Content,
}

impl Default for Call {
    fn default() -> Self {
        Self {
            logger: String::new(),
            model: None,
            answered_by: None,
            response_id: None,
            time: None,
            usage: None,
            terms: Terms::default(),
            is_batch: false,
            is_unbilled: false,
            is_simulated: false,
            trial: String::new(),
            content: Err(Lack::Absent),
        }
    }
}

/// A request's tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub buckets: Buckets,
    pub has_cache_count: bool,
    /// Some billed tokens are not in the buckets.
    pub is_partial: bool,
    pub is_estimate: bool,
}

/// Where spans go.
pub type Sink<'a> = &'a mut dyn FnMut(Span);

/// One kind of log.
pub trait Format {
    fn name(&self) -> &'static str;

    /// How to make its library log prompts and replies.
    fn content_setting(&self) -> &'static str {
        ""
    }

    fn recognises(&self, record: &Value) -> bool;

    fn read(&mut self, record: &Value, sink: Sink);

    /// Hands over what still waited for a later record.
    fn finish(&mut self, _sink: Sink) {}
}
