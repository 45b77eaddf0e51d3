//! An app's model calls, from the logs that tracing libraries write.
//!
//! Each format is a file that implements [`Format`], and hands over one [`Span`] at a time.

mod batch;
mod chat;
mod files;
mod langfuse;
mod langsmith;
mod litellm;
mod messages;
mod otlp;
mod span;
mod tape;
mod usage;
mod values;

pub use files::{ReadStats, read};
pub use messages::{Exchange, Lack, Message};
pub use span::{Call, Span, Usage};
