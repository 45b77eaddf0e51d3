//! Finding a child's descendants, also those that left its process group. Only Linux has the
//! `/proc` that this reads; elsewhere the group is all that is reached.

use std::fs;
use std::path::Path;

use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group};

use super::mark;

/// A process can start another between being listed and being killed.
const MOST_SWEEPS: usize = 20;

/// Every child carries this variable, and its descendants inherit it.
pub const TAG: &str = "ROUTEBENCH_TAG";

/// The processes whose tag starts with `tag`, and the descendants of those and of `root`.
pub fn members(root: Option<Pid>, tag: &str) -> Vec<Pid> {
    with_descendants(root, |process| has_tag(process, tag))
}

fn has_tag(process: &Path, tag: &str) -> bool {
    let wanted = format!("{TAG}={tag}");
    let environment = fs::read(process.join("environ")).unwrap_or_default();
    environment
        .split(|byte| *byte == 0)
        .any(|variable| variable.starts_with(wanted.as_bytes()))
}

/// `is_wanted` is given each live process's folder in `/proc`.
fn with_descendants(root: Option<Pid>, is_wanted: impl Fn(&Path) -> bool) -> Vec<Pid> {
    let mut found: Vec<Pid> = root.into_iter().collect();
    let mut others = Vec::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let number = entry
            .file_name()
            .to_str()
            .and_then(|name| name.parse().ok());
        let Some(pid) = number
            .and_then(Pid::from_raw)
            .filter(|pid| *pid != getpid())
        else {
            continue;
        };
        let stat = fs::read_to_string(entry.path().join("stat")).unwrap_or_default();
        match parent_of_live(&stat) {
            Some(_) if is_wanted(&entry.path()) => found.push(pid),
            Some(parent) => others.push((pid, parent)),
            None => {}
        }
    }
    let mut next = 0;
    while let Some(pid) = found.get(next).map(|pid| pid.as_raw_pid()) {
        let children = others.extract_if(.., |(_, parent)| *parent == pid);
        found.extend(children.map(|(child, _)| child));
        next += 1;
    }
    found
}

/// `None` for a process that has ended, and only waits to be reaped.
fn parent_of_live(stat: &str) -> Option<i32> {
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    fields.next().filter(|state| *state != "Z")?;
    fields.next()?.parse().ok()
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
    let is_ours = |process: &Path| {
        let limits = fs::read_to_string(process.join("limits")).unwrap_or_default();
        mark::is_in(&limits, number) || has_tag(process, &tag)
    };
    for _ in 0..MOST_SWEEPS {
        let left = with_descendants(None, is_ours);
        if left.is_empty() {
            return;
        }
        signal(None, &left, Signal::KILL);
    }
}
