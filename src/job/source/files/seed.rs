//! The pristine snapshot, copies of it, and replaying changes onto a copy.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

use super::{Error, Globs, Manifest, at, read_entry};
use crate::model::{Change, FileKind, Hash, RelPath};

static BUILTIN: Dir = include_dir!("$CARGO_MANIFEST_DIR/corpus");

/// The bytes that a list of changes refers to.
pub type Contents = HashMap<Hash, Vec<u8>>;

/// A tree and its manifest.
/// Modes come from the manifest, so a seed survives an archive that drops them.
#[derive(Clone, Debug)]
pub struct Seed {
    pub root: PathBuf,
    pub manifest: Manifest,
}

/// Writes the built-in corpus. Embedding drops modes; all but the sourced libraries are executable.
pub fn unpack_builtin(to: &Path) -> Result<(), Error> {
    fn unpack(dir: &Dir, to: &Path) -> Result<(), Error> {
        dir.entries().iter().try_for_each(|entry| match entry {
            DirEntry::Dir(dir) => unpack(dir, to),
            DirEntry::File(file) => {
                let kind = if file.path().starts_with("lib") {
                    FileKind::File
                } else {
                    FileKind::Executable
                };
                put(to, &RelPath::walked(file.path()), kind, file.contents())
            }
        })
    }
    unpack(&BUILTIN, to)
}

fn mode(kind: FileKind) -> Permissions {
    Permissions::from_mode(if kind == FileKind::Executable {
        0o755
    } else {
        0o644
    })
}

/// Makes the folders above `path`.
/// Whatever else is in their place goes, so no link is written through.
fn make_parents(root: &Path, path: &RelPath) -> io::Result<PathBuf> {
    let target = path.under(root);
    let parents: Vec<_> = target
        .ancestors()
        .skip(1)
        .take_while(|dir| *dir != root)
        .collect();
    for dir in parents
        .into_iter()
        .rev()
        .filter(|dir| !fs::symlink_metadata(dir).is_ok_and(|found| found.is_dir()))
    {
        let _ = fs::remove_file(dir);
        fs::create_dir(dir)?;
    }
    Ok(target)
}

fn clear(root: &Path, path: &RelPath) -> io::Result<PathBuf> {
    let target = make_parents(root, path)?;
    let _ = fs::remove_file(&target).or_else(|_| fs::remove_dir_all(&target));
    Ok(target)
}

/// Writes one file or link, in place of whatever is there.
pub fn put(root: &Path, path: &RelPath, kind: FileKind, content: &[u8]) -> Result<(), Error> {
    let written = clear(root, path).and_then(|target| match kind {
        FileKind::Link => symlink(OsStr::from_bytes(content), &target),
        FileKind::Other => Ok(()),
        _ => fs::write(&target, content).and_then(|()| fs::set_permissions(&target, mode(kind))),
    });
    written.map_err(at(&path.under(root)))
}

pub fn put_folder(root: &Path, path: &RelPath) -> Result<(), Error> {
    let made = make_parents(root, path).and_then(fs::create_dir_all);
    made.map_err(at(&path.under(root)))
}

/// Replays changes onto a tree, in order.
pub fn apply<'a>(
    root: &Path,
    changes: impl IntoIterator<Item = &'a Change>,
    contents: &Contents,
) -> Result<(), Error> {
    changes
        .into_iter()
        .try_for_each(|change| match change.after {
            Some(entry) => {
                let content = contents
                    .get(&entry.hash)
                    .ok_or_else(|| Error::Changed(change.path.under(root)))?;
                put(root, &change.path, entry.kind, content)
            }
            // A folder may have taken the file's place already, or a file that of its folder.
            None if change
                .path
                .under(root)
                .ancestors()
                .skip(1)
                .any(|dir| dir.is_symlink() && dir.starts_with(root)) =>
            {
                Ok(())
            }
            None => {
                let _ = fs::remove_file(change.path.under(root));
                Ok(())
            }
        })
}

impl Seed {
    /// A user's tree, which is only ever read.
    pub fn scan(root: &Path, ignore: &[String], tracked: &[RelPath]) -> Result<Self, Error> {
        if !root.is_dir() {
            return Err(Error::Missing(root.to_owned()));
        }
        Ok(Self {
            manifest: Manifest::of_corpus(root, &Globs::new(ignore)?, tracked)?,
            root: root.to_owned(),
        })
    }

    /// A real copy, never hard links, whose fingerprint is checked before it is handed over.
    pub fn copy_to(&self, to: &Path) -> Result<Self, Error> {
        fs::create_dir_all(to).map_err(at(to))?;
        for dir in &self.manifest.empty_dirs {
            put_folder(to, dir)?;
        }
        for (path, entry) in &self.manifest.files {
            let from = path.under(&self.root);
            let copied = make_parents(to, path).and_then(|target| match entry.kind {
                FileKind::Link => symlink(fs::read_link(&from)?, target),
                kind => {
                    let mut source = fs::File::open(&from)?;
                    let mut copy = fs::File::create_new(target)?;
                    io::copy(&mut source, &mut copy).and_then(|_| copy.set_permissions(mode(kind)))
                }
            });
            copied.map_err(|error| match error.kind() {
                io::ErrorKind::NotFound | io::ErrorKind::InvalidInput => Error::Changed(from),
                _ => Error::Io(path.under(to), error),
            })?;
        }
        match self
            .manifest
            .changes_to(&Manifest::of_workspace(to, &Default::default()))
            .first()
        {
            Some(change) => Err(Error::Changed(change.path.under(&self.root))),
            None => Ok(Self {
                root: to.to_owned(),
                manifest: self.manifest.clone(),
            }),
        }
    }

    pub fn read(&self, path: &RelPath) -> Vec<u8> {
        read_entry(&path.under(&self.root))
            .map(|(_, content)| content)
            .unwrap_or_default()
    }
}
