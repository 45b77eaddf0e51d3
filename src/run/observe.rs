//! Running a user's app behind the meter, where it is and as it is.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::signal::unix::{SignalKind, signal};

use crate::error::{Error, ErrorKind, invalid};
use crate::llm::meter::Observer;

/// How the app ended.
pub struct Observed {
    /// As a shell would give it.
    pub exit_code: i32,
    pub requests: u64,
    /// Their replies had not ended when the app did.
    pub unfinished: usize,
}

/// Where the requests are written.
struct Files {
    log: File,
    /// A replay can use only those with usage.
    tape: Option<File>,
    requests: u64,
    failure: Option<io::Error>,
}

impl Files {
    fn keep(&mut self, line: &Value) {
        self.requests += 1;
        let tape = self
            .tape
            .iter_mut()
            .filter(|_| !line["input_tokens"].is_null());
        let text = format!("{line}\n");
        if let Err(why) = tape
            .chain([&mut self.log])
            .try_for_each(|file| file.write_all(text.as_bytes()))
        {
            self.failure.get_or_insert(why);
        }
    }
}

/// The terminal sends Ctrl-C to the app too, so only a termination is passed on.
async fn wait_for(command: &mut Command) -> io::Result<i32> {
    let _interrupts = signal(SignalKind::interrupt())?;
    let mut terminations = signal(SignalKind::terminate())?;
    let mut app = command.spawn()?;
    let id = Pid::from_child(&app);
    let mut ended = tokio::task::spawn_blocking(move || app.wait());
    let status = loop {
        tokio::select! {
            status = &mut ended => break status??,
            _ = terminations.recv() => drop(kill_process(id, Signal::TERM)),
        }
    };
    Ok(status
        .code()
        .or(status.signal().map(|number| 128 + number))
        .unwrap_or(1))
}

/// `command` is a program and its arguments.
pub fn observe(command: &[OsString], log: File, tape: Option<File>) -> Result<Observed, Error> {
    let cannot_start = |why: &dyn std::fmt::Display| {
        Error::new(
            ErrorKind::CannotStart,
            format!("cannot start the meter: {why}"),
        )
    };
    let files = Arc::new(Mutex::new(Files {
        log,
        tape,
        requests: 0,
        failure: None,
    }));
    let shared = files.clone();
    let keep = move |line: Value| shared.lock().keep(&line);
    let runtime = tokio::runtime::Runtime::new().map_err(|why| cannot_start(&why))?;
    let observer = runtime
        .block_on(Observer::start(Box::new(keep)))
        .map_err(|why| cannot_start(&why))?;
    let exit_code = runtime
        .block_on(wait_for(
            Command::new(&command[0])
                .args(&command[1..])
                .envs(observer.environment()),
        ))
        .map_err(|why| invalid(format!("cannot run {}: {why}", command[0].display())))?;
    let unfinished = runtime.block_on(observer.settle());
    runtime.shutdown_background();
    let mut files = files.lock();
    match files.failure.take() {
        Some(why) => Err(Error::new(
            ErrorKind::Machine,
            format!("the app's requests could not be written down: {why}"),
        )),
        None => Ok(Observed {
            exit_code,
            requests: files.requests,
            unfinished,
        }),
    }
}
