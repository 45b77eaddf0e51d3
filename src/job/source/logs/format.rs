//! The interface of a format, and the plain values that all of them hold.

use serde_json::Value;

use super::span::Span;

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
