//! The providers' wire formats, with no I/O: where usage stands, and how a conversation is written.

mod address;
mod apis;
mod assemble;
mod chat;
mod conversation;
mod gemini;
mod json;
mod messages;
mod responses;
pub mod sse;
mod tally;
mod translate;
mod trouble;
mod usage;

pub use address::{Asked, Endpoint, default_url, is_azure, upstream_url};
pub use apis::{api_for, wants_confidence, write_whole};
pub use assemble::whole_reply;
pub use chat::ask_for_usage;
pub use conversation::{Brief, Call, Conversation, Dialect, Reply, Tool, Turn};
pub use json::{closed, error_message, is_strict};
pub use tally::Tally;
pub use translate::{attach_images, fault_in_messages, read_tools, translate};
pub use trouble::{Cause, Trouble, asked_wait};
pub use usage::Part;

#[cfg(test)]
mod tests;
