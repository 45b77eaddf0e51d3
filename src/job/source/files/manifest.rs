//! A tree as a sorted list of paths, kinds and hashes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use ignore::WalkBuilder;

use sha2::{Digest, Sha256};

use super::{Error, Globs, Ignored};
use crate::model::{Change, Entry, FileKind, Hash, MARKER, RelPath, text_to_bytes};

const MAX_FILES: usize = 2_000_000;
const MAX_GIB: u64 = 32;

/// Each path of a tree, with its kind and the hash of its content.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Manifest {
    pub files: BTreeMap<RelPath, Entry>,
    /// Workspaces get these, but the fingerprint leaves them out, as git does.
    pub empty_dirs: BTreeSet<RelPath>,
}

/// What is at `path`, with its content. Links are not followed; a folder counts as nothing.
pub fn read_entry(path: &Path) -> Option<(Entry, Vec<u8>)> {
    let kind = kind_of(&fs::symlink_metadata(path).ok()?)?;
    let content = match kind {
        FileKind::Link => fs::read_link(path)
            .map(|target| target.into_os_string().into_encoded_bytes())
            .ok(),
        FileKind::Other => None,
        FileKind::File | FileKind::Executable => fs::read(path).ok(),
    };
    let (kind, content) = content.map_or((FileKind::Other, Vec::new()), |content| (kind, content));
    Some((
        Entry {
            kind,
            hash: Hash::of(&content),
        },
        content,
    ))
}

fn kind_of(metadata: &fs::Metadata) -> Option<FileKind> {
    match metadata.file_type() {
        kind if kind.is_dir() => None,
        kind if kind.is_symlink() => Some(FileKind::Link),
        kind if !kind.is_file() => Some(FileKind::Other),
        _ if metadata.permissions().mode() & 0o100 != 0 => Some(FileKind::Executable),
        _ => Some(FileKind::File),
    }
}

/// Like [`read_entry`], for files that need not fit in memory.
fn hash_entry(path: &Path, kind: FileKind, buffer: &mut [u8]) -> io::Result<Entry> {
    if matches!(kind, FileKind::Link | FileKind::Other) {
        return read_entry(path)
            .map(|(entry, _)| entry)
            .ok_or(io::ErrorKind::NotFound.into());
    }
    let mut file = File::open(path)?;
    let mut digest = Sha256::new();
    loop {
        match file.read(buffer)? {
            0 => {
                return Ok(Entry {
                    kind,
                    hash: Hash(digest.finalize().into()),
                });
            }
            count => digest.update(&buffer[..count]),
        }
    }
}

fn walker(root: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(root);
    builder.standard_filters(false).follow_links(false);
    builder
}

fn relative(root: &Path, path: &Path) -> RelPath {
    RelPath::walked(path.strip_prefix(root).unwrap_or(path))
}

/// The kind and size of a tracked file, unless it is gone, behind a link, or in a run folder.
fn tracked_file(root: &Path, path: &RelPath) -> Option<(FileKind, u64)> {
    let file = path.under(root);
    let mut folders = file.ancestors().skip(1).take_while(|dir| *dir != root);
    if folders.any(|dir| dir.is_symlink() || dir.join(MARKER).exists()) {
        return None;
    }
    let metadata = fs::symlink_metadata(&file).ok()?;
    let kind = kind_of(&metadata).filter(|kind| *kind != FileKind::Other)?;
    Some((kind, metadata.len()))
}

impl Manifest {
    /// A user's tree, less `.git`, routebench's own folders, and what `ignore` and its own
    /// `.gitignore` files leave out. As in git, a `.gitignore` leaves out no `tracked` file.
    /// Sizes are checked before any file is read, so that a refusal is quick.
    pub fn of_corpus(root: &Path, ignore: &Globs, tracked: &[RelPath]) -> Result<Self, Error> {
        let mut builder = walker(root);
        let base = root.to_owned();
        let patterns = ignore.clone();
        // As a custom name, `.gitignore` works without git and brings in none of git's other
        // settings.
        builder.add_custom_ignore_filename(".gitignore");
        builder.filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            let is_ours = is_folder && entry.path().join(MARKER).exists();
            entry.file_name() != ".git"
                && !is_ours
                && !patterns.matches(&relative(&base, entry.path()))
        });
        let mut manifest = Self::default();
        let mut found = BTreeMap::new();
        let mut sizes = Sizes::default();
        for entry in builder.build() {
            let unreadable =
                |error: ignore::Error| Error::Unreadable(root.to_owned(), error.to_string());
            let entry = entry.map_err(unreadable)?;
            let path = relative(root, entry.path());
            let metadata = entry.metadata().map_err(unreadable)?;
            match kind_of(&metadata) {
                _ if entry.depth() == 0 => {}
                None if fs::read_dir(entry.path()).is_ok_and(|mut dir| dir.next().is_none()) => {
                    manifest.empty_dirs.insert(path);
                }
                None | Some(FileKind::Other) => {}
                Some(kind) => {
                    sizes.add(&path, metadata.len())?;
                    found.insert(path, kind);
                }
            }
        }
        for path in tracked.iter().filter(|path| !ignore.matches(path)) {
            if !found.contains_key(path)
                && let Some((kind, size)) = tracked_file(root, path)
            {
                sizes.add(path, size)?;
                found.insert(path.clone(), kind);
            }
        }
        let mut buffer = vec![0; 1 << 16];
        for (path, kind) in found {
            let file = path.under(root);
            let entry = hash_entry(&file, kind, &mut buffer)
                .map_err(|error| Error::Unreadable(file, error.to_string()))?;
            manifest.files.insert(path, entry);
        }
        Ok(manifest)
    }

    /// Everything in a tree that is not `ignored`.
    pub fn of_workspace(root: &Path, ignored: &Arc<Ignored>) -> Self {
        Self::of_changed(root, ignored, |_, _| false)
    }

    /// The same, less the files that are `untouched`, which are not read.
    pub fn of_changed(
        root: &Path,
        ignored: &Arc<Ignored>,
        mut untouched: impl FnMut(&RelPath, &fs::Metadata) -> bool,
    ) -> Self {
        let mut builder = walker(root);
        let base = root.to_owned();
        let ignored = ignored.clone();
        builder.filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            !ignored.covers(&relative(&base, entry.path()), is_folder)
        });
        let mut buffer = vec![0; 1 << 16];
        let files = builder
            .build()
            .flatten()
            .filter(|entry| entry.depth() > 0)
            .filter_map(|entry| {
                let metadata = entry.metadata().ok()?;
                let kind = kind_of(&metadata)?;
                let path = relative(root, entry.path());
                if untouched(&path, &metadata) {
                    return None;
                }
                let unreadable = Entry {
                    kind: FileKind::Other,
                    hash: Hash::of(""),
                };
                Some((
                    path,
                    hash_entry(entry.path(), kind, &mut buffer).unwrap_or(unreadable),
                ))
            });
        Self {
            files: files.collect(),
            empty_dirs: BTreeSet::new(),
        }
    }

    /// SHA-256 over each path, kind and content hash, in order.
    pub fn fingerprint(&self) -> Hash {
        Hash::of_parts(self.files.iter().flat_map(|(path, entry)| {
            let kind = match entry.kind {
                FileKind::File => b'f',
                FileKind::Executable => b'x',
                FileKind::Link => b'l',
                FileKind::Other => b'?',
            };
            [
                text_to_bytes(path.as_str()),
                vec![kind],
                entry.hash.0.to_vec(),
            ]
        }))
    }

    pub fn apply<'a>(&mut self, changes: impl IntoIterator<Item = &'a Change>) {
        for Change { path, after, .. } in changes {
            self.files.remove(path);
            self.files.extend(after.map(|entry| (path.clone(), entry)));
        }
    }

    /// What turns this tree into `later`, sorted by path.
    pub fn changes_to(&self, later: &Self) -> Vec<Change> {
        let gone = self
            .files
            .keys()
            .filter(|path| !later.files.contains_key(path));
        let differing = later
            .files
            .iter()
            .filter(|(path, entry)| self.files.get(path) != Some(entry));
        let paths: BTreeSet<_> = gone.chain(differing.map(|(path, _)| path)).collect();
        let change = |path: &RelPath| Change {
            path: path.clone(),
            before: self.files.get(path).copied(),
            after: later.files.get(path).copied(),
        };
        paths.into_iter().map(change).collect()
    }
}

/// Running totals, by top-level folder, so that a refusal can say what to leave out.
#[derive(Default)]
struct Sizes {
    files: usize,
    bytes: u64,
    parts: HashMap<String, (usize, u64)>,
}

impl Sizes {
    fn add(&mut self, path: &RelPath, bytes: u64) -> Result<(), Error> {
        let part = self
            .parts
            .entry(
                path.as_str()
                    .split('/')
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
            )
            .or_default();
        *part = (part.0 + 1, part.1 + bytes);
        self.files += 1;
        self.bytes += bytes;
        let (limit, largest) = if self.files > MAX_FILES {
            (
                format!("{MAX_FILES} files"),
                self.parts.iter().max_by_key(|(_, size)| size.0),
            )
        } else if self.bytes > MAX_GIB << 30 {
            (
                format!("{MAX_GIB} GiB"),
                self.parts.iter().max_by_key(|(_, size)| size.1),
            )
        } else {
            return Ok(());
        };
        Err(Error::TooLarge {
            limit,
            largest: largest.map(|(name, _)| name.clone()).unwrap_or_default(),
        })
    }
}
