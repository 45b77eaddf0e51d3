//! A mark that a process cannot shed by leaving its group or clearing its environment.
//!
//! Linux still keeps a limit on file locks for each process, but no longer enforces it. Children
//! inherit it, and `/proc` shows it. So a session's number in that limit marks all that it started.

use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::Pid;

/// How the limit's line starts in `/proc/PID/limits`.
pub const LINE: &str = "Max file locks";

static CLAIMED: AtomicBool = AtomicBool::new(false);

/// Says that this process starts no children but routebench's, so that they can inherit the mark.
/// In another program each child is marked just after its start, which a quick one can outrun.
pub fn claim_all_children() {
    CLAIMED.store(true, Ordering::Relaxed);
}

/// Marks each child that this process starts from now on, if it has claimed them.
pub fn put_on_heirs(number: u64) {
    if CLAIMED.load(Ordering::Relaxed) {
        put(None, number);
    }
}

pub fn put_on(child: Pid, number: u64) {
    if !CLAIMED.load(Ordering::Relaxed) {
        put(Some(child), number);
    }
}

#[cfg(target_os = "linux")]
fn put(process: Option<Pid>, number: u64) {
    use rustix::process::{Resource, Rlimit, prlimit};
    let limit = Rlimit {
        current: Some(number),
        maximum: None,
    };
    // Where this is not allowed, the group and the tag still find most processes.
    let _ = prlimit(process, Resource::Locks, limit);
}

#[cfg(not(target_os = "linux"))]
fn put(_: Option<Pid>, _: u64) {}
