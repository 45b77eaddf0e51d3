//! A user's program that stays running, and answers one row for each line.
//!
//! It talks over named pipes, so that it starts, is confined and is ended like any other command.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::OFlags;
use serde_json::Value;

use crate::graph::node::{Assignment, answer_fields, ended_well};
use crate::model::{Failure, FailureKind, Fields};
use crate::run::run_context::RunContext;
use crate::workspace::Workspace;
use crate::workspace::process::{Cancel, Output, Process, quote};

const LONGEST_LINE: usize = 1 << 20;
const TICK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 20_000_000,
};
const PROTOCOL: &str =
    "A worker writes one line of JSON for each row, a string or an object, and its logs to stderr";

/// One running worker.
pub struct Worker {
    /// Of its address at the meter, which each row that it holds takes over.
    pub token: String,
    input: File,
    output: File,
    has_answered: bool,
    cancel: Cancel,
    process: Option<JoinHandle<io::Result<Output>>>,
}

/// A pipe that has nothing to give, or no room, is no error.
fn or_nothing(result: io::Result<usize>) -> io::Result<usize> {
    result.or_else(|error| {
        if error.kind() == io::ErrorKind::WouldBlock {
            Ok(0)
        } else {
            Err(error)
        }
    })
}

impl Worker {
    pub fn start(
        script: &str,
        token: String,
        environment: Vec<(OsString, OsString)>,
        workspace: &Workspace,
        run_context: &Arc<RunContext>,
    ) -> io::Result<Self> {
        let folder = run_context
            .prepared
            .scratch
            .new_private_dir(&workspace.root)?;
        let cancel = run_context.prepared.cancel.child_token();
        Process::new(&["mkfifo", "in", "out"], &folder, &cancel)
            .run(&run_context.prepared.scratch)?;
        let open = |name| {
            File::options()
                .read(true)
                .write(true)
                .custom_flags(OFlags::NONBLOCK.bits() as i32)
                .open(folder.join(name))
        };
        let (mut input, output) = (open("in")?, open("out")?);
        // A space does no harm before JSON, and is gone once the worker has begun to read.
        input.write_all(b" ")?;
        let [from, to] = ["in", "out"]
            .map(|name| String::from_utf8_lossy(&quote(folder.join(name))).into_owned());
        let mut process = workspace.process(
            &["/bin/sh", "-c", &format!("exec <{from} >{to}\n{script}")],
            &cancel,
        );
        process
            .command
            .env_remove("ROUTEBENCH_ITEM")
            .env("PYTHONUNBUFFERED", "1")
            .envs(environment);
        let run_context = run_context.clone();
        let process = Some(thread::spawn(move || {
            process.run(&run_context.prepared.scratch)
        }));
        Ok(Self {
            token,
            input,
            output,
            has_answered: false,
            cancel,
            process,
        })
    }

    pub fn is_running(&self) -> bool {
        self.process
            .as_ref()
            .is_some_and(|process| !process.is_finished())
    }

    pub fn wait_until_ready(&self, deadline: Instant) {
        while self.is_running()
            && Instant::now() < deadline
            && rustix::io::ioctl_fionread(&self.input).is_ok_and(|left| left > 0)
        {
            thread::sleep(Duration::from_millis(2));
        }
    }

    fn stop(&mut self) -> Option<Output> {
        self.cancel.cancel();
        self.process.take()?.join().ok()?.ok()
    }

    fn read_into(&mut self, line: &mut Vec<u8>) -> io::Result<usize> {
        let mut chunk = [0; 1 << 16];
        let length = or_nothing(self.output.read(&mut chunk))?;
        line.extend(&chunk[..length]);
        Ok(length)
    }

    fn exchange(&mut self, assignment: &Assignment) -> io::Result<Result<Vec<u8>, Failure>> {
        let mut line = Vec::new();
        // What it printed as it started is no answer. Later, more output could be taken for the next row's.
        if self.read_into(&mut line)? > 0 && self.has_answered {
            return Ok(Err(FailureKind::Contract
                .with(format!("it wrote more after its last answer. {PROTOCOL}"))));
        }
        line.clear();
        let row = [serde_json::to_vec(assignment.view)?, b"\n".into()].concat();
        let (mut sent, began) = (0, Instant::now());
        loop {
            let was_running = self.is_running();
            sent += or_nothing(self.input.write(&row[sent..]))?;
            let read = self.read_into(&mut line)?;
            if line.ends_with(b"\n") || line.len() > LONGEST_LINE {
                return Ok(Ok(line));
            }
            if let Some(limit) = assignment.timeout.filter(|limit| began.elapsed() >= *limit) {
                let why = format!(
                    "it timed out after {}. Does it flush each line?",
                    humantime::format_duration(limit)
                );
                return Ok(Err(FailureKind::Timeout.with(why)));
            }
            if !was_running && read == 0 || assignment.cancel.is_cancelled() {
                let failure = self.stop().and_then(|output| ended_well(&output).err());
                return Ok(Err(
                    failure.unwrap_or(FailureKind::Exit.with("it ended without an answer"))
                ));
            }
            let room = if sent < row.len() {
                PollFlags::OUT
            } else {
                PollFlags::empty()
            };
            let _ = poll(
                &mut [
                    PollFd::new(&self.output, PollFlags::IN),
                    PollFd::new(&self.input, room),
                ],
                Some(&TICK),
            );
        }
    }

    /// After a failure it has been stopped, since its next line could belong to this row.
    pub fn answer(&mut self, assignment: &Assignment) -> io::Result<Result<Fields, Failure>> {
        let result =
            self.exchange(assignment)?
                .and_then(|line| match serde_json::from_slice(&line) {
                    Ok(Value::String(text)) => Ok(answer_fields(&text)),
                    Ok(other) => Ok(answer_fields(&other.to_string())),
                    Err(_) => Err(FailureKind::Contract.with(format!(
                        "its answer is no single line of JSON of at most 1 MiB. {PROTOCOL}"
                    ))),
                });
        self.has_answered = true;
        if result.is_err() {
            self.stop();
        }
        Ok(result)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}
