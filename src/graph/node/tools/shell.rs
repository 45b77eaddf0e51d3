//! The tool that runs a shell command.

use std::io;
use std::time::Duration;

use super::input::Input;
use crate::graph::node::assignment::{Assignment, Done};
use crate::graph::node::command::{child, finish};
use crate::graph::node::preset::LOGIN_VARIABLES;
use crate::model::{Fields, Micros};
use crate::workspace::process::{Cancel, Output, Process};

pub const DEFAULT_SECONDS: usize = 120;
pub const MOST_SECONDS: usize = 600;
/// The end of the output is what is kept, since a test runner or a compiler sums up there.
const OUTPUT_LIMIT: usize = 32 << 10;
/// Both streams go into one pipe, so that they stay in the order in which they were written.
const MERGING: &str = r#"exec /bin/sh -c "$1" 2>&1"#;

/// A command that a model asked for, with its time limit.
pub struct ShellCommand<'a> {
    command: &'a str,
    timeout: Duration,
}

impl<'a> ShellCommand<'a> {
    pub fn read(input: Input<'a>) -> io::Result<Self> {
        let seconds = input.optional_count("timeout_seconds")?;
        let seconds = seconds.unwrap_or(DEFAULT_SECONDS).min(MOST_SECONDS);
        Ok(Self {
            command: input.text("command")?,
            timeout: Duration::from_secs(seconds as u64),
        })
    }

    /// What the model is told, and the processor time. `cancel` brings the node's own timeout.
    pub fn run(&self, assignment: &Assignment, cancel: &Cancel) -> io::Result<(String, Micros)> {
        let argv = ["/bin/sh", "-c", MERGING, "sh", self.command];
        let mut shell = child(&argv, Vec::new(), assignment);
        shell.cancel = cancel.clone();
        shell.timeout = Some(self.timeout);
        shell.output_limit = OUTPUT_LIMIT;
        take_credentials_from(&mut shell, assignment);
        let mut told = String::new();
        let done = finish(shell, assignment, |output| {
            told = transcript(output);
            Done::from(Ok(Fields::new()))
        })?;
        if let Err(failure) = done.result {
            told = format!("Error: {}", failure.message);
        }
        Ok((told, done.cpu))
    }
}

/// No child inherits a real key. A command does not get the meter's stand-in either, or a project
/// whose tests call a model would spend the user's money.
fn take_credentials_from(shell: &mut Process, assignment: &Assignment) {
    let of_meter = assignment
        .ticket
        .into_iter()
        .flat_map(|ticket| ticket.environment());
    let names = of_meter.map(|(name, _)| name).chain(LOGIN_VARIABLES);
    for name in names.filter(|name| !name.eq_ignore_ascii_case("no_proxy")) {
        shell.command.env_remove(name);
    }
}

fn transcript(output: &Output) -> String {
    let mut told = String::new();
    if output.truncated {
        told += &format!("[only the last {} KiB are shown]\n", OUTPUT_LIMIT >> 10);
    }
    told += &String::from_utf8_lossy(&output.stdout);
    if !told.is_empty() && !told.ends_with('\n') {
        told.push('\n');
    }
    told + &format!("[the command {}]", output.describe())
}
