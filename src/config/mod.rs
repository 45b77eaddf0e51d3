//! Reading a user's TOML and templates, with errors that point at the line.

mod bounds;
mod source;
pub mod template;
mod text;

pub use source::{Diagnostics, Source, Span, nearest, parse_duration, portable_path};
pub use template::{ItemKind, render, render_arguments, variables};
pub use text::{MAX_LINE, NOT_TEXT, open_text, why_unreadable};
