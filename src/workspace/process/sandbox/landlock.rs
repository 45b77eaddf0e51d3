//! The sandbox on Linux. Landlock can only allow, so a path is hidden by allowing its siblings.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::fs;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread;

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError,
};
use parking_lot::Mutex;

use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};

use super::{Access, Policy};
use crate::model::MARKER;

/// An older one cannot stop a file from being truncated.
const OLDEST: ABI = ABI::V3;
const READ: AccessFs = AccessFs::ReadFile;
/// The starts of the names in `/dev` that programs write in ordinary work.
const DEVICES: [&str; 10] = [
    "null", "zero", "full", "random", "urandom", "ptmx", "pts", "nvidia", "dri", "kfd",
];
/// Python's `multiprocessing` keeps its locks here.
const SHARED_MEMORY: &str = "/dev/shm";
/// The children of one workspace share their rules.
const KEPT_RULESETS: usize = 4;

/// With these, root could read our keys from `/proc` in spite of Landlock.
const WAYS_AROUND: [CapabilitySet; 4] = [
    CapabilitySet::PERFMON,
    CapabilitySet::SYS_ADMIN,
    CapabilitySet::SYS_MODULE,
    CapabilitySet::SYS_RAWIO,
];

type Rights = BitFlags<AccessFs>;

/// A policy as Landlock's rules.
pub struct Sandbox {
    pub(in crate::workspace::process) policy: Policy,
    /// The rules that every child has.
    common: Vec<(PathBuf, Rights)>,
    kept: Mutex<VecDeque<(Access, RulesetCreated)>>,
}

fn write_rights() -> Rights {
    AccessFs::from_write(OLDEST)
}

/// Listing stays allowed everywhere, or Python could not import an app that lies beside the rows.
fn empty_ruleset() -> Result<RulesetCreated, RulesetError> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let created = ruleset.handle_access(write_rights() | READ)?.create()?;
    // So that a rule for a file drops the rights that only a folder can have.
    Ok(created.set_compatibility(CompatLevel::BestEffort))
}

/// The fewest paths that cover all that exists, apart from what is `hidden`.
fn all_but(hidden: &[PathBuf]) -> Vec<PathBuf> {
    let hidden: HashSet<_> = hidden.iter().map(PathBuf::as_path).collect();
    let above: BTreeSet<_> = hidden
        .iter()
        .flat_map(|path| path.ancestors().skip(1))
        .collect();
    // A rule belongs to a file and not to its name, so one for a hard link would reveal it.
    let files = hidden.iter().filter_map(|path| path.metadata().ok());
    let linked: HashSet<_> = files
        .filter(|file| file.is_file() && file.nlink() > 1)
        .map(|file| file.ino())
        .collect();
    let is_open = |entry: &fs::DirEntry| {
        let path = entry.path();
        let is_split = hidden.contains(&*path) || above.contains(&*path);
        // Skip symlinks, since Landlock checks their targets. Skip folders with `MARKER`, which
        // belong to other runs.
        entry.file_type().is_ok_and(|kind| !kind.is_symlink())
            && !is_split
            && !linked.contains(&entry.ino())
            && !path.join(MARKER).exists()
    };
    let visible = above
        .iter()
        .filter(|folder| !folder.ancestors().any(|part| hidden.contains(part)));
    let entries = visible.flat_map(fs::read_dir).flatten().flatten();
    entries.filter(is_open).map(|entry| entry.path()).collect()
}

impl Policy {
    fn hides_part_of(&self, folder: &Path) -> bool {
        self.hide.iter().any(|hidden| hidden.starts_with(folder))
    }
}

fn devices(policy: &Policy) -> impl Iterator<Item = PathBuf> {
    let is_usual = |entry: &fs::DirEntry| {
        DEVICES
            .iter()
            .any(|start| entry.file_name().to_string_lossy().starts_with(start))
    };
    let shared = Path::new(SHARED_MEMORY);
    // Some people work there.
    let is_in_use = policy.hides_part_of(shared)
        || std::env::current_dir().is_ok_and(|cwd| cwd.starts_with(shared));
    let entries = fs::read_dir("/dev").into_iter().flatten().flatten();
    entries
        .filter(is_usual)
        .map(|entry| entry.path())
        .chain((!is_in_use).then(|| shared.into()))
}

/// A path that has gone needs no rule.
fn allow(ruleset: &mut RulesetCreated, path: &Path, rights: Rights) -> Result<(), RulesetError> {
    match PathFd::new(path) {
        Ok(file) => ruleset
            .add_rule(PathBeneath::new(file.as_fd(), rights))
            .map(drop),
        Err(_) => Ok(()),
    }
}

impl Sandbox {
    pub fn why_unavailable() -> Option<&'static str> {
        empty_ruleset()
            .err()
            .map(|_| "it needs Linux 6.2 or later, with Landlock enabled")
    }

    pub(in crate::workspace::process) fn new(policy: Policy) -> Self {
        let readable = all_but(&policy.hide)
            .into_iter()
            .chain(policy.read.iter().cloned());
        let writable = policy.write.iter().cloned().chain(devices(&policy));
        let writable = writable.map(|path| match policy.hides_part_of(&path) {
            true => (path, write_rights()),
            false => (path, write_rights() | READ),
        });
        Self {
            common: readable
                .map(|path| (path, READ.into()))
                .chain(writable)
                .collect(),
            kept: Mutex::default(),
            policy,
        }
    }

    fn new_ruleset(&self, access: &Access) -> Result<RulesetCreated, RulesetError> {
        let mut ruleset = empty_ruleset()?;
        for (path, rights) in &self.common {
            allow(&mut ruleset, path, *rights)?;
        }
        allow(&mut ruleset, &access.read, READ.into())?;
        for path in &access.write {
            allow(&mut ruleset, path, write_rights() | READ)?;
        }
        Ok(ruleset)
    }

    fn ruleset(&self, access: &Access) -> io::Result<RulesetCreated> {
        let kept = || self.kept.lock();
        if let Some((_, ruleset)) = kept().iter().find(|(other, _)| other == access) {
            return ruleset.try_clone();
        }
        let ruleset = self.new_ruleset(access).map_err(io::Error::other)?;
        let mut kept = kept();
        kept.push_front((access.clone(), ruleset.try_clone()?));
        kept.truncate(KEPT_RULESETS);
        Ok(ruleset)
    }

    /// Landlock binds a thread and what that starts. A thread of its own is cheaper than a fork.
    pub(in crate::workspace::process) fn spawn(
        &self,
        command: &mut Command,
        access: &Access,
        connect: impl Fn(&mut Command),
    ) -> io::Result<Child> {
        let ruleset = self.ruleset(access)?;
        connect(command);
        let start = || {
            ruleset.restrict_self().map_err(io::Error::other)?;
            for capability in WAYS_AROUND {
                // Only root has any to give up.
                let _ = remove_capability_from_bounding_set(capability);
            }
            command.spawn()
        };
        thread::scope(|scope| {
            let starting = thread::Builder::new().spawn_scoped(scope, start)?;
            starting.join().expect("no panic while starting a child")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hidden_file_is_reached_by_no_sibling() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["rows.csv", "app.py"] {
            fs::write(root.join(name), "").unwrap();
        }
        fs::hard_link(root.join("rows.csv"), root.join("copy.csv")).unwrap();
        std::os::unix::fs::symlink(&root, root.join("up")).unwrap();
        let mut allowed = all_but(&[root.join("rows.csv")]);
        assert!(!allowed.iter().any(|path| root.starts_with(path)));
        allowed.retain(|path| path.starts_with(&root));
        assert_eq!(allowed, [root.join("app.py")]);
    }
}
