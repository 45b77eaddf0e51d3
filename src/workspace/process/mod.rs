//! Running a child to its end: its sandbox, its pipes, its deadline, its whole tree, and what it used.
//!
//! Every command of an arm, a check, a checker or a set-up starts in [`Process::run`].

mod mark;
mod pipes;
mod sandbox;
mod scratch;
mod tree;

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, setrlimit};
use wait4::Wait4;

use crate::model::{DENIED, Micros, text_to_os};
pub use mark::claim_all_children;
use pipes::Pipes;
use sandbox::{Access, PRIVATE, private_variables};
pub use sandbox::{Policy, Sandbox};
pub use scratch::{Scratch, remove_tree};

/// How long a child has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// How often the log says what is still running.
pub const LOG_PAUSE: Duration = Duration::from_secs(10);
/// A batch system signals every process of a job, and may reach a child this long before the
/// harness.
const BROADCAST: Duration = Duration::from_millis(250);

/// Asks work to end early. A child token is cancelled with its parent, but not the other way round.
pub type Cancel = tokio_util::sync::CancellationToken;

/// Sleeps for `limit`, and says whether a cancellation cut that short.
pub fn is_cancelled_within(cancel: &Cancel, limit: Duration) -> bool {
    let started = Instant::now();
    while !cancel.is_cancelled() && started.elapsed() < limit {
        std::thread::sleep(pipes::TICK);
    }
    cancel.is_cancelled()
}

/// The error, if the machine and not the command is to blame for how a child ended.
pub fn machine_fault(ran: &io::Result<Output>) -> Option<io::Error> {
    let errno = match ran {
        Ok(output) => output.met_full_disk().then_some(Errno::NOSPC),
        Err(error) => Errno::from_io_error(error),
    };
    let shortages = [
        Errno::AGAIN,
        Errno::NOMEM,
        Errno::NOSPC,
        Errno::MFILE,
        Errno::NFILE,
    ];
    errno
        .filter(|errno| shortages.contains(errno))
        .map(Into::into)
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// A command that is ready to start.
pub struct Process {
    pub command: Command,
    pub stdin: Vec<u8>,
    pub timeout: Option<Duration>,
    pub cancel: Cancel,
    /// Of each output stream only this many bytes, the last ones, are kept.
    pub output_limit: usize,
    /// The user's wrapper is around it, and takes the sandbox's place.
    pub is_wrapped: bool,
    /// In the sandbox, it cannot write the folder that it runs in.
    pub is_read_only: bool,
    /// In the sandbox, it can read and write these too.
    pub allowed: Vec<PathBuf>,
}

/// How a child came to its end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut(Duration),
    Cancelled,
}

/// What a finished child wrote and used.
#[derive(Debug)]
pub struct Output {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// The start of stdout was dropped, since it passed the limit.
    pub truncated: bool,
    pub cpu: Micros,
    pub was_confined: bool,
}

impl Process {
    /// Panics on an empty `argv`, which the loaders refuse.
    pub fn new(argv: &[impl AsRef<str>], dir: &Path, cancel: &Cancel) -> Self {
        let mut command = Command::new(text_to_os(argv[0].as_ref()));
        command
            .args(argv[1..].iter().map(|arg| text_to_os(arg.as_ref())))
            .current_dir(dir)
            .env("PWD", dir)
            .env_remove("OLDPWD");
        Self {
            command,
            stdin: Vec::new(),
            timeout: None,
            cancel: cancel.clone(),
            output_limit: 1 << 20,
            is_wrapped: false,
            is_read_only: false,
            allowed: Vec::new(),
        }
    }

    fn spawn(&mut self, scratch: &Scratch) -> io::Result<Child> {
        let has_input = !self.stdin.is_empty();
        let connect = |command: &mut Command| {
            command
                .stdin(if has_input {
                    Stdio::piped()
                } else {
                    Stdio::null()
                })
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .process_group(0);
        };
        let Some(sandbox) = scratch.sandbox().filter(|_| !self.is_wrapped) else {
            connect(&mut self.command);
            return self.command.spawn();
        };
        let dir = self.command.get_current_dir().expect("a job has a folder");
        let temp_tree = scratch.site_of(dir);
        let private = temp_tree.join(PRIVATE);
        let mut write = self.allowed.clone();
        write.push(private.clone());
        write.extend((!self.is_read_only).then(|| dir.to_owned()));
        for (name, value) in private_variables(&private, &sandbox.policy)? {
            match value {
                _ if self.sets(name) => &mut self.command,
                Some(value) => self.command.env(name, value),
                None => self.command.env_remove(name),
            };
        }
        sandbox.spawn(
            &mut self.command,
            &Access {
                read: temp_tree,
                write,
            },
            connect,
        )
    }

    fn sets(&self, variable: impl AsRef<OsStr>) -> bool {
        self.command
            .get_envs()
            .any(|(name, _)| name == variable.as_ref())
    }

    /// Blocks until the child has ended, and leaves nothing of its process group behind.
    pub fn run(mut self, scratch: &Scratch) -> io::Result<Output> {
        let tag = scratch.new_tag();
        for name in scratch.hidden_variables() {
            if !self.sets(name) {
                self.command.env_remove(name);
            }
        }
        self.command
            .env(tree::TAG, &tag)
            // Or git would find a repository that TMPDIR lies in.
            .env("GIT_CEILING_DIRECTORIES", scratch.root());
        let mut child = self.spawn(scratch)?;
        let group = Pid::from_child(&child);
        let _listed = scratch.list_group(group);
        let mut pipes = Pipes::new(&mut child, self.stdin, self.output_limit)?;

        let started = Instant::now();
        let mut logged = started;
        let mut cut = None;
        while !pipes.pump(
            self.timeout
                .map(|limit| limit.saturating_sub(started.elapsed())),
        )? && cut.is_none()
        {
            if logged.elapsed() >= LOG_PAUSE {
                let program = self.command.get_program();
                let seconds = started.elapsed().as_secs();
                tracing::info!(
                    ?program,
                    pid = child.id(),
                    seconds,
                    "still waiting for a program"
                );
                logged = Instant::now();
            }
            cut = match self.timeout {
                _ if self.cancel.is_cancelled() => Some(Ending::Cancelled),
                Some(limit) if started.elapsed() >= limit => Some(Ending::TimedOut(limit)),
                _ => None,
            };
            if cut.is_some() {
                // Listed first: once a parent dies, its children can no longer be traced to it.
                let members = tree::members(Some(group), &tag);
                tree::signal(Some(group), &members, Signal::TERM);
                let asked = Instant::now();
                while !pipes.pump(None)? && asked.elapsed() < GRACE {}
                tree::signal(Some(group), &members, Signal::KILL);
            }
        }
        // The child is not yet reaped, so its group's number cannot belong to anyone else.
        tree::signal(Some(group), &[], Signal::KILL);
        if !pipes.drain()? || cut.is_some() {
            tree::kill_tagged(&tag);
        }
        let used = child.wait4()?;
        if cut.is_none()
            && was_told_to_stop(used.status)
            && is_cancelled_within(&self.cancel, BROADCAST)
        {
            cut = Some(Ending::Cancelled);
        }
        let (stdout, stderr, truncated) = pipes.finish();
        let cpu = (used.rusage.utime + used.rusage.stime).into();
        Ok(Output {
            ending: cut.unwrap_or(Ending::Exited(used.status)),
            stdout,
            stderr,
            truncated,
            cpu,
            was_confined: scratch.is_confining() && !self.is_wrapped,
        })
    }
}

fn was_told_to_stop(status: ExitStatus) -> bool {
    let signal = status.signal().or(status.code().map(|code| code - 128));
    [Signal::TERM, Signal::INT]
        .iter()
        .any(|stop| Some(stop.as_raw()) == signal)
}

impl Output {
    /// Its stdout, and then its stderr.
    pub fn both_streams(&self) -> String {
        [&self.stdout, &self.stderr]
            .map(|bytes| String::from_utf8_lossy(bytes))
            .join("\n")
    }

    pub fn code(&self) -> Option<i32> {
        if let Ending::Exited(status) = self.ending {
            status.code()
        } else {
            None
        }
    }

    /// Whether it failed, and said that a disk was full. It may have made room again as it ended.
    pub fn met_full_disk(&self) -> bool {
        let words = last_words(&self.stderr);
        let is_said = |phrase: &&str| words.contains(phrase);
        self.code() != Some(0)
            && ["No space left on device", "Disk quota exceeded"]
                .iter()
                .any(is_said)
    }

    /// What to do, if it failed in the sandbox and said that it was denied something.
    pub fn denial(&self) -> Option<&'static str> {
        const SIGNS: [&str; 5] = [
            "permission denied",
            "eacces",
            "operation not permitted",
            "accessdenied",
            "readonly database",
        ];
        let is_said = || {
            let said = self.both_streams().to_lowercase();
            SIGNS.iter().any(|sign| said.contains(sign))
        };
        // A shell exits with 126 for a file that may not be run, which is no doing of the sandbox's.
        let has_failed = self.code().is_some_and(|code| code != 0 && code != 126);
        (self.was_confined && has_failed && is_said()).then_some(DENIED)
    }

    /// How it ended, with its last words.
    pub fn describe(&self) -> String {
        let how = match self.ending {
            Ending::Exited(status) => match status.code() {
                Some(code) => format!("exited with code {code}"),
                None => format!(
                    "was killed by signal {}",
                    status.signal().unwrap_or_default()
                ),
            },
            Ending::TimedOut(limit) => {
                format!("timed out after {}", humantime::format_duration(limit))
            }
            Ending::Cancelled => "was interrupted".into(),
        };
        let text = match last_words(&self.stderr) {
            words if words.is_empty() => how,
            words => format!("{how}: {words}"),
        };
        match self.denial() {
            Some(remedy) => format!("{text}. {remedy}"),
            None => text,
        }
    }
}

/// The end of a stream, short enough for a message.
pub fn last_words(bytes: &[u8]) -> String {
    let bytes = bytes.trim_ascii();
    String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(400)..]).into_owned()
}

/// Lets this process hold `needed` open files, or gives the most that it may have.
pub fn reserve_files(needed: u64) -> Result<(), u64> {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    match current {
        Some(current) if current < needed => setrlimit(
            Resource::Nofile,
            Rlimit {
                current: Some(needed),
                maximum,
            },
        )
        .map_err(|_| maximum.unwrap_or(current)),
        _ => Ok(()),
    }
}

/// One word of a shell script, whatever bytes it holds.
pub fn quote(word: impl AsRef<OsStr>) -> Vec<u8> {
    let word = word.as_ref().as_encoded_bytes();
    shlex::bytes::try_quote(word)
        .map(Into::into)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests;
