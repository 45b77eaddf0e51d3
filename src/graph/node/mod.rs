//! Who does a node's work: the built-in tool loop, a coding CLI, or a user's command or program.

mod ask;
mod assignment;
mod builtin;
mod call;
mod client;
mod command;
mod preset;
mod result;
mod tools;

pub use ask::ask;
pub use assignment::{Assignment, Done, SessionResources};
pub use call::call;
pub use client::Client;
pub use command::{run_command, run_program, run_row_program};
pub use preset::{LOGIN_VARIABLES, held_back};

pub use command::{answer_fields, ended_well};
