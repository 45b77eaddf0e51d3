//! A child's three pipes, served from one thread without ever blocking on one of them.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Child;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

/// How often a cancellation is looked for.
pub const TICK: Duration = Duration::from_millis(25);
/// How long a `tee` or the like gets to pass on the last output of a child that has exited.
const LINGER: Duration = Duration::from_millis(20);

/// Feeds a child's stdin, and keeps the ends of its stdout and stderr.
pub struct Pipes {
    pid: Pid,
    /// Becomes readable when the child exits. Without it, the child is polled.
    exit: Option<OwnedFd>,
    stdin: Option<File>,
    unsent: VecDeque<u8>,
    outputs: [(Option<File>, VecDeque<u8>); 2],
    limit: usize,
    truncated: bool,
}

#[cfg(target_os = "linux")]
fn exit_notice(pid: Pid) -> Option<OwnedFd> {
    rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()).ok()
}

#[cfg(not(target_os = "linux"))]
fn exit_notice(_: Pid) -> Option<OwnedFd> {
    None
}

fn unblocked(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Option<File>> {
    let Some(file) = pipe.map(|pipe| File::from(pipe.into())) else {
        return Ok(None);
    };
    rustix::io::ioctl_fionbio(&file, true)?;
    Ok(Some(file))
}

impl Pipes {
    pub fn new(child: &mut Child, stdin: Vec<u8>, limit: usize) -> io::Result<Self> {
        let pid = Pid::from_child(child);
        let outputs = [
            unblocked(child.stdout.take())?,
            unblocked(child.stderr.take())?,
        ]
        .map(|f| (f, VecDeque::new()));
        let unsent = stdin.into();
        let stdin = unblocked(child.stdin.take())?;
        let mut pipes = Self {
            pid,
            exit: exit_notice(pid),
            stdin,
            unsent,
            outputs,
            limit,
            truncated: false,
        };
        pipes.send();
        Ok(pipes)
    }

    /// Waits for something to happen, for a tick or `at_most`, and says whether the child has
    /// exited.
    /// The child is left unreaped.
    pub fn pump(&mut self, at_most: Option<Duration>) -> io::Result<bool> {
        let tick = if self.exit.is_some() {
            TICK
        } else {
            Duration::from_millis(1)
        };
        self.serve(
            at_most
                .filter(|left| !left.is_zero())
                .map_or(tick, |left| left.min(tick)),
        )?;
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Ok(waitid(WaitId::Pid(self.pid), options)?.is_some())
    }

    /// Reads what is left, and says whether the pipes closed. If not, an outsider still holds them.
    pub fn drain(&mut self) -> io::Result<bool> {
        self.exit = None;
        self.stdin = None;
        let started = Instant::now();
        while self.outputs.iter().any(|(pipe, _)| pipe.is_some()) {
            let late = started.elapsed() > LINGER;
            self.serve(if late { Duration::ZERO } else { LINGER })?;
            if late {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn finish(self) -> (Vec<u8>, Vec<u8>, bool) {
        let [stdout, stderr] = self.outputs.map(|(_, bytes)| bytes.into());
        (stdout, stderr, self.truncated)
    }

    fn serve(&mut self, wait: Duration) -> io::Result<()> {
        let readable = self
            .outputs
            .iter()
            .filter_map(|(pipe, _)| pipe.as_ref().map(File::as_fd));
        let readable = readable.chain(self.exit.as_ref().map(OwnedFd::as_fd));
        let mut fds: Vec<_> = readable
            .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN))
            .collect();
        fds.extend(
            self.stdin
                .as_ref()
                .map(|stdin| PollFd::new(stdin, PollFlags::OUT)),
        );
        match poll(&mut fds, Timespec::try_from(wait).ok().as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        self.send();
        for (stream, (pipe, bytes)) in self.outputs.iter_mut().enumerate() {
            let Some(file) = pipe else { continue };
            // Bounded, so that a child that never stops writing cannot keep its deadline away.
            let mut fresh = Vec::new();
            match file.take(1 << 20).read_to_end(&mut fresh) {
                Ok(count) if count < 1 << 20 => *pipe = None,
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                _ => {}
            }
            bytes.extend(fresh);
            let excess = bytes.len().saturating_sub(self.limit);
            bytes.drain(..excess);
            self.truncated |= stream == 0 && excess > 0;
        }
        Ok(())
    }

    fn send(&mut self) {
        let Some(stdin) = &mut self.stdin else { return };
        match stdin.write(self.unsent.as_slices().0) {
            Ok(count) => drop(self.unsent.drain(..count)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            // A child need not read its input.
            Err(_) => self.unsent.clear(),
        }
        if self.unsent.is_empty() {
            self.stdin = None;
        }
    }
}
