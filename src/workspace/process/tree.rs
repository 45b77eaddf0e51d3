//! Finding a child's descendants, also those that left its process group. Only Linux has the
//! `/proc` that this reads; elsewhere the group is all that is reached.

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

/// A process can start another between being listed and being killed.
const MOST_SWEEPS: usize = 20;

/// Every child carries this variable, and its descendants inherit it.
pub const TAG: &str = "ROUTEBENCH_TAG";

/// The processes whose tag starts with `tag`, and the descendants of those and of `root`.
pub fn members(root: Option<Pid>, tag: &str) -> Vec<Pid> {
    with_descendants(root, tag, None)
}

/// Each other live process with its parent, and whether it has the tag or the mark.
#[cfg(target_os = "linux")]
fn processes(tag: &str, mark: Option<u64>) -> Vec<(Pid, i32, bool)> {
    use procfs::process::{LimitValue, Process, all_processes};

    let has_tag = |process: &Process| {
        let variables = process.environ().unwrap_or_default();
        let value = variables.get(std::ffi::OsStr::new(TAG));
        value.is_some_and(|value| value.as_encoded_bytes().starts_with(tag.as_bytes()))
    };
    let mark_of = |process: &Process| match process.limits().ok()?.max_file_locks.soft_limit {
        LimitValue::Value(number) => Some(number),
        LimitValue::Unlimited => None,
    };
    let describe = |process: Process| {
        let pid = Pid::from_raw(process.pid).filter(|pid| *pid != rustix::process::getpid())?;
        // A zombie has ended, and only waits to be reaped.
        let stat = process.stat().ok().filter(|stat| stat.state != 'Z')?;
        let is_ours = has_tag(&process) || mark.is_some() && mark_of(&process) == mark;
        Some((pid, stat.ppid, is_ours))
    };
    all_processes()
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(describe)
        .collect()
}

#[cfg(not(target_os = "linux"))]
fn processes(_: &str, _: Option<u64>) -> Vec<(Pid, i32, bool)> {
    Vec::new()
}

fn with_descendants(root: Option<Pid>, tag: &str, mark: Option<u64>) -> Vec<Pid> {
    let mut others = processes(tag, mark);
    let ours = others
        .extract_if(.., |(_, _, is_ours)| *is_ours)
        .map(|(pid, ..)| pid);
    let mut found: Vec<Pid> = root.into_iter().chain(ours).collect();
    let mut next = 0;
    while let Some(pid) = found.get(next).map(|pid| pid.as_raw_pid()) {
        let children = others.extract_if(.., |(_, parent, _)| *parent == pid);
        found.extend(children.map(|(child, ..)| child));
        next += 1;
    }
    found
}

/// A process that has already gone is no error.
pub fn signal(group: Option<Pid>, members: &[Pid], signal: Signal) {
    if let Some(group) = group {
        let _ = kill_process_group(group, signal);
    }
    for pid in members {
        let _ = kill_process(*pid, signal);
    }
}

pub fn kill_tagged(tag: &str) {
    signal(None, &members(None, tag), Signal::KILL);
}

/// Kills all that carries the session's tag or its mark.
pub fn kill_session(id: &str, number: u64) {
    let tag = format!("{id}-");
    for _ in 0..MOST_SWEEPS {
        let left = with_descendants(None, &tag, Some(number));
        if left.is_empty() {
            return;
        }
        signal(None, &left, Signal::KILL);
    }
}
