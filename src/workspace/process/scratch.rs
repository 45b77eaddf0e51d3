//! A session's scratch folder, and the watchdog that clears up after it however the harness ends.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rustix::process::Pid;

use super::sandbox::{PRIVATE, Policy, Sandbox};
use super::{mark, tree};
use crate::model::{MARKER, random_id};

/// Waits for its input to close, which the kernel does even after `kill -9`. It then ends the
/// listed groups and whatever carries the session's tag or its mark.
const WATCHDOG: &str = r#"
trap '' INT TERM HUP
marked=$3
read -r _
end() {
  found=
  for group in $(cat "$1/groups"); do kill -s "$3" -- "-$group" && found=1; done
  for file in $(grep -lz "^$2" /proc/[0-9]*/environ; grep -l "^$marked" /proc/[0-9]*/limits); do
    file=${file%/*}
    kill -s "$3" "${file##*/}" && found=1
  done
  [ -n "$found" ]
}
if [ -d "$1" ] && end "$1" "$2" TERM; then sleep 0.2; end "$1" "$2" KILL; fi
chmod -R u+rwX "$1"
rm -rf "$1"
"#;
const LINE: u64 = 12;
/// With less room than this, a write that failed is blamed on the disk.
const LEAST_ROOM: u64 = 16 << 10;

/// The session's id is digits.
fn mark_of(id: &str) -> u64 {
    id.parse().unwrap_or(u64::MAX)
}

/// Holds a session's workspaces, and knows what its children may use.
pub struct Scratch {
    id: String,
    root: PathBuf,
    counter: AtomicU64,
    hidden: Vec<OsString>,
    sandbox: Option<Sandbox>,
    /// One line for each running child, and which lines are free.
    groups: File,
    taken: Mutex<Vec<bool>>,
    watchdog: Child,
}

/// Takes a process group off the watchdog's list when dropped.
pub struct Listed<'a>(&'a Scratch, usize);

impl Scratch {
    /// No child will inherit the `hidden` variables. With a `policy`, each is confined.
    pub fn new(hidden: Vec<OsString>, policy: Option<Policy>) -> io::Result<Self> {
        let id = random_id();
        let root = Self::path_of(&id)?;
        // It comes first, so that no kill can leave the folder without it.
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "routebench-watchdog"])
            .arg(&root)
            .arg(format!("{}={id}-", tree::TAG))
            .arg(format!("{} *{} ", mark::LINE, mark_of(&id)))
            .env_clear()
            .env(
                "PATH",
                format!(
                    "/usr/bin:/bin:{}",
                    std::env::var("PATH").unwrap_or_default()
                ),
            )
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        DirBuilder::new().mode(0o700).create(&root)?;
        fs::write(root.join(MARKER), "")?;
        let groups = File::create(root.join("groups"))?;
        // Only now, so that the watchdog does not carry it.
        mark::put_on_heirs(mark_of(&id));
        let sandbox = policy.map(|mut policy| {
            // Each child is then allowed its own part of it.
            policy.hide.push(root.clone());
            Sandbox::new(policy)
        });
        Ok(Self {
            id,
            root,
            sandbox,
            counter: AtomicU64::new(0),
            hidden,
            groups,
            taken: Mutex::default(),
            watchdog,
        })
    }

    fn path_of(id: &str) -> io::Result<PathBuf> {
        Ok(std::env::temp_dir()
            .canonicalize()?
            .join(format!("routebench-{id}")))
    }

    /// Clears up after an earlier session whose watchdog died with it.
    pub fn remove_stale(id: &str) {
        if id.bytes().all(|byte| byte.is_ascii_digit()) {
            tree::kill_session(id, mark_of(id));
            if let Ok(folder) = Self::path_of(id) {
                remove_tree(&folder);
            }
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// A new, empty folder. Names are of one length, since agents put them in prompts.
    pub fn new_dir(&self) -> io::Result<PathBuf> {
        self.new_dir_in(&self.root)
    }

    /// The same for the children that run in `workspace`, which can write it.
    pub fn new_private_dir(&self, workspace: &Path) -> io::Result<PathBuf> {
        let private = self.site_of(workspace).join(PRIVATE);
        fs::create_dir_all(&private)?;
        self.new_dir_in(&private)
    }

    /// The numbered folder that holds `dir`.
    pub(super) fn site_of(&self, dir: &Path) -> PathBuf {
        let mut folders = dir.ancestors();
        let temp_tree = folders.find(|folder| folder.parent() == Some(&self.root));
        temp_tree
            .expect("a child runs in the scratch folder")
            .to_owned()
    }

    pub fn is_confining(&self) -> bool {
        self.sandbox.is_some()
    }

    pub(super) fn sandbox(&self) -> Option<&Sandbox> {
        self.sandbox.as_ref()
    }

    fn new_dir_in(&self, parent: &Path) -> io::Result<PathBuf> {
        let dir = parent.join(format!(
            "{:06}",
            self.counter.fetch_add(1, Ordering::Relaxed)
        ));
        fs::create_dir(&dir).map(|()| dir)
    }

    /// Kills whatever the session's finished children left running.
    pub fn kill_strays(&self) {
        tree::kill_session(&self.id, mark_of(&self.id));
    }

    /// Fails if the disk is full. Whatever ran meanwhile may have failed for that reason alone.
    pub fn check_room(&self) -> io::Result<()> {
        let disk = rustix::fs::statvfs(&self.root)?;
        let lacks_bytes = disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < LEAST_ROOM;
        let lacks_files = disk.f_files > 0 && disk.f_favail == 0;
        if lacks_bytes || lacks_files {
            return Err(io::ErrorKind::StorageFull.into());
        }
        Ok(())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn hidden_variables(&self) -> &[OsString] {
        &self.hidden
    }

    pub(super) fn new_tag(&self) -> String {
        format!(
            "{}-{}.",
            self.id,
            self.counter.fetch_add(1, Ordering::Relaxed)
        )
    }

    pub(super) fn list_group(&self, group: Pid) -> Listed<'_> {
        mark::put_on(group, mark_of(&self.id));
        let mut taken = self.taken.lock();
        let line = taken.iter().position(|taken| !taken).unwrap_or_else(|| {
            taken.push(false);
            taken.len() - 1
        });
        taken[line] = true;
        self.write_line(line, &group.as_raw_pid().to_string());
        Listed(self, line)
    }

    fn write_line(&self, line: usize, text: &str) {
        // On a full disk the tag still leads the watchdog to the child.
        let _ = self
            .groups
            .write_all_at(format!("{text:11}\n").as_bytes(), line as u64 * LINE);
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.0.write_line(self.1, "");
        self.0.taken.lock()[self.1] = false;
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.kill_strays();
        remove_tree(&self.root);
        let _ = self.watchdog.wait();
    }
}

/// Removes a scratch tree, even where an agent made folders read-only.
pub fn remove_tree(path: &Path) {
    fn unlock(dir: &Path) {
        let _ = fs::set_permissions(dir, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(dir).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .for_each(|dir| unlock(&dir.path()));
    }
    if fs::remove_dir_all(path).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
    {
        unlock(path);
        let _ = fs::remove_dir_all(path);
    }
}
