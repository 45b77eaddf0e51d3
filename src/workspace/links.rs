//! Links that would lead somewhere else from a copy of the seed than from the user's tree.
//!
//! The seed keeps each link as it is. In a workspace, one that leads back into the corpus is
//! turned to the workspace's own file, and any other to what it led to.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use crate::job::files::Seed;
use crate::model::{FileKind, RelPath};

/// The links that each workspace gets with another target.
#[derive(Default)]
pub struct Links {
    /// Each with its new target. A relative one starts from the workspace's root.
    retargeted: Vec<(RelPath, PathBuf)>,
}

/// Whether a link at `path` with this target leaves the tree, wherever the tree lies.
fn leaves(path: &RelPath, target: &Path) -> bool {
    let mut depth = path.as_str().matches('/').count();
    for part in target.components() {
        match part {
            Component::RootDir => return true,
            Component::ParentDir if depth == 0 => return true,
            Component::ParentDir => depth -= 1,
            Component::Normal(_) => depth += 1,
            _ => {}
        }
    }
    false
}

/// The path without links in the part of it that exists.
pub fn resolved(path: &Path) -> PathBuf {
    let real = |part: &Path| {
        let rest = path.strip_prefix(part).ok()?;
        Some(part.canonicalize().ok()?.join(rest).components().collect())
    };
    path.ancestors().find_map(real).unwrap_or(path.to_owned())
}

impl Links {
    pub(super) fn new(seed: &Seed, origin: Option<&Path>) -> io::Result<Self> {
        let mut links = Self::default();
        let Some(origin) = origin else {
            return Ok(links);
        };
        let files = seed.manifest.files.iter();
        for (path, _) in files.filter(|(_, entry)| entry.kind == FileKind::Link) {
            let target = fs::read_link(path.under(&seed.root))?;
            if !leaves(path, &target) {
                continue;
            }
            let real = resolved(&path.under(origin).with_file_name(&target));
            match real.strip_prefix(origin) {
                Ok(below) => links.retargeted.push((path.clone(), below.to_owned())),
                Err(_) if target.is_relative() => links.retargeted.push((path.clone(), real)),
                Err(_) => {}
            }
        }
        Ok(links)
    }

    pub fn any_retargeted(&self) -> bool {
        !self.retargeted.is_empty()
    }

    /// Turns the links of the copy at `root`, and gives their paths.
    pub(super) fn retarget(&self, root: &Path) -> io::Result<Vec<&RelPath>> {
        for (link, target) in &self.retargeted {
            fs::remove_file(link.under(root))?;
            symlink(root.join(target), link.under(root))?;
        }
        Ok(self.retargeted.iter().map(|(link, _)| link).collect())
    }
}
