//! One copy of a seed, and what has changed in it.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::template::{Stamp, TreeTemplate};
use crate::job::files::{Contents, Ignored, Manifest, read_entry};
use crate::model::Change;
use crate::workspace::process::{Cancel, Process, Scratch, remove_tree};

/// An empty one above a tree ends ShellCheck's search before it reaches a parent folder or HOME.
const SENTINEL: &str = ".shellcheckrc";

/// A place for a tree, in a private parent, where no configuration from outside applies.
/// It is removed when it is dropped.
pub struct TempTree(pub PathBuf);

impl TempTree {
    pub fn new(scratch: &Scratch) -> io::Result<Self> {
        let parent = scratch.new_dir()?;
        fs::write(parent.join(SENTINEL), "")?;
        Ok(Self(parent.join("work")))
    }
}

impl Drop for TempTree {
    fn drop(&mut self) {
        remove_tree(self.0.parent().unwrap_or(&self.0));
    }
}

/// A folder to work in. It is removed when it is dropped.
pub struct Workspace {
    pub root: PathBuf,
    /// The variables that make a child load this copy's code, and not the user's own.
    pub environment: Vec<(OsString, OsString)>,
    /// The words that go before a node's or a check's command.
    pub(super) wrap: Vec<String>,
    pub(super) seeded: Arc<Manifest>,
    pub(super) ignored: Arc<Ignored>,
    pub(super) template: Arc<TreeTemplate>,
    /// Of the pattern's files, as they were when this copy was ready.
    pub(super) stamps: Vec<Stamp>,
    pub(super) temp_tree: TempTree,
}

impl Workspace {
    /// A node's or a check's command, to be run here.
    pub fn process(&self, argv: &[impl AsRef<str>], cancel: &Cancel) -> Process {
        let wrap = self.wrap.iter().map(String::as_str);
        let words: Vec<_> = wrap.chain(argv.iter().map(AsRef::as_ref)).collect();
        let mut process = Process::new(&words, &self.root, cancel);
        process.command.envs(self.environment.iter().cloned());
        process.is_wrapped = self.is_wrapped();
        process
    }

    pub fn is_wrapped(&self) -> bool {
        !self.wrap.is_empty()
    }

    /// The manifest of the seed that it was made from.
    pub fn seeded(&self) -> &Manifest {
        &self.seeded
    }

    /// The current files. One that is unchanged since the copy was ready is reported as in the
    /// seed, so the set-up's edits and retargeted links do not show as changes.
    pub fn manifest(&self) -> Manifest {
        let mut is_untouched = vec![false; self.stamps.len()];
        let mut manifest = Manifest::of_changed(&self.root, &self.ignored, |path, file| {
            let index = self.template.index_of(path);
            let index = index.filter(|index| self.stamps[*index] == Stamp::from_metadata(file));
            index.inspect(|index| is_untouched[*index] = true).is_some()
        });
        for (path, entry) in &self.seeded.files {
            if self
                .template
                .index_of(path)
                .is_none_or(|index| is_untouched[index])
            {
                manifest.files.entry(path.clone()).or_insert(*entry);
            }
        }
        manifest
    }

    /// Whether settings files above it still have no effect.
    pub fn is_shielded(&self) -> bool {
        fs::metadata(self.temp_tree.0.with_file_name(SENTINEL))
            .is_ok_and(|found| found.is_file() && found.len() == 0)
    }
}

/// Reads what `changes` left under `root`.
/// A file that changed again meanwhile is taken as it is now.
pub fn collect(root: &Path, changes: &mut [Change]) -> Contents {
    let mut contents = Contents::new();
    for change in changes.iter_mut().filter(|change| change.after.is_some()) {
        let found = read_entry(&change.path.under(root));
        change.after = found.as_ref().map(|(entry, _)| *entry);
        contents.extend(found.map(|(entry, content)| (entry.hash, content)));
    }
    contents
}
