//! The providers' wire formats, with no I/O: where usage stands, and how a conversation is written.

mod address;
mod apis;
mod assemble;
mod chat;
mod conversation;
mod error_class;
mod gemini;
mod json;
mod messages;
mod progress;
mod reply_parser;
mod response_events;
mod responses;
mod schema;
pub mod sse;
mod translate;
mod usage;

pub use address::{
    PathKind, RequestFields, default_url, is_azure, is_embedding, key_variable, upstream_url,
};
pub use apis::{api_for, wants_confidence, write_whole};
pub use assemble::whole_reply;
pub use chat::ask_for_usage;
pub use conversation::{Call, Conversation, Dialect, Quirks, Reply, RequestOptions, Tool, Turn};
pub use error_class::{Cause, ErrorClass, asked_wait};
pub use json::error_message;
pub use messages::default_max_tokens;
pub use reply_parser::ReplyParser;
pub use schema::{closed, filled, is_strict};
pub use translate::{attach_images, fault_in_messages, read_tools, translate};
pub use usage::Part;

#[cfg(test)]
mod tests;
