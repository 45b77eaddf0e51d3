//! A tree that is listed once and copied many times.
//!
//! A virtual environment names its own folder in scripts and `.pth` files, and an editable install
//! names the project's. A plain copy would go on loading, and writing, the original. So each text
//! and link that names the tree is rewritten to name the copy.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ignore::WalkBuilder;
use regex::bytes::Regex;

use crate::job::files;
use crate::model::RelPath;

/// A larger file is no script or setting.
const LARGEST_REWRITTEN: u64 = 1 << 20;
/// Python tells whether a source has changed by whole seconds.
pub const COARSEST_TICK: Duration = Duration::from_secs(2);

/// Enough to tell that a file has not been written, since nothing can set its `ctime`.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp([i64; 6]);

impl Stamp {
    pub fn from_metadata(file: &Metadata) -> Self {
        Self([
            file.ino() as i64,
            file.size() as i64,
            file.mtime(),
            file.mtime_nsec(),
            file.ctime(),
            file.ctime_nsec(),
        ])
    }
}

/// The folders that a tree's files may name, each with what it becomes in a copy.
pub struct PathRewrites {
    names: Regex,
    places: HashMap<Vec<u8>, PathBuf>,
}

impl PathRewrites {
    /// Each second path starts from the copy's root.
    pub fn new(rewrites: impl IntoIterator<Item = (PathBuf, PathBuf)>) -> Self {
        let bytes = |(from, to): (PathBuf, _)| (from.into_os_string().into_encoded_bytes(), to);
        let places: HashMap<_, _> = rewrites.into_iter().map(bytes).collect();
        let spelt = |name: &Vec<u8>| name.iter().map(|byte| format!(r"\x{byte:02x}")).collect();
        let mut names: Vec<String> = places.keys().map(spelt).collect();
        names.sort_by_key(|name| std::cmp::Reverse(name.len()));
        // `/app` is not named in `/app2` or `/srv/app`.
        let pattern = format!(r"(?-u)(^|[^\w.-])({})($|[^\w.-])", names.join("|"));
        Self {
            names: Regex::new(&pattern).expect("escaped bytes make a valid pattern"),
            places,
        }
    }

    fn apply(&self, text: &[u8], root: &Path) -> Vec<u8> {
        let mut moved = Vec::new();
        let mut done = 0;
        // The delimiter after one name may also be the one before the next.
        while let Some(name) = self
            .names
            .captures_at(text, done)
            .and_then(|found| found.get(2))
        {
            let path: PathBuf = root
                .join(&self.places[name.as_bytes()])
                .components()
                .collect();
            moved.extend_from_slice(&text[done..name.start()]);
            moved.extend_from_slice(path.as_os_str().as_bytes());
            done = name.end();
        }
        moved.extend_from_slice(&text[done..]);
        moved
    }
}

struct Part {
    path: PathBuf,
    stamp: Stamp,
    modified: SystemTime,
    kind: Kind,
}

enum Kind {
    File,
    /// It names the tree, and this is its text.
    Text(Vec<u8>),
    Link(PathBuf),
}

/// The files, folders and links from which each workspace is copied.
pub struct TreeTemplate {
    root: PathBuf,
    rewrites: PathRewrites,
    folders: Vec<PathBuf>,
    parts: Vec<Part>,
    places: HashMap<RelPath, usize>,
}

impl TreeTemplate {
    /// Only files that are `may_rewrite` are rewritten.
    pub fn scan(
        root: &Path,
        rewrites: PathRewrites,
        may_rewrite: impl Fn(&RelPath) -> bool,
    ) -> io::Result<Self> {
        let mut folders = Vec::new();
        let mut parts = Vec::new();
        let mut places = HashMap::new();
        for entry in WalkBuilder::new(root)
            .standard_filters(false)
            .build()
            .skip(1)
        {
            let entry = entry.map_err(io::Error::other)?;
            let metadata = entry.metadata().map_err(io::Error::other)?;
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            let name = RelPath::walked(path);
            let kind = if metadata.is_dir() {
                folders.push(path.to_owned());
                continue;
            } else if metadata.is_symlink() {
                Kind::Link(fs::read_link(entry.path())?)
            } else if !metadata.is_file() {
                continue;
            } else if metadata.len() <= LARGEST_REWRITTEN && may_rewrite(&name) {
                let text = fs::read(entry.path())?;
                let names_tree = !text.contains(&0) && rewrites.names.is_match(&text);
                if names_tree {
                    Kind::Text(text)
                } else {
                    Kind::File
                }
            } else {
                Kind::File
            };
            places.insert(name, parts.len());
            parts.push(Part {
                path: path.to_owned(),
                stamp: Stamp::from_metadata(&metadata),
                modified: metadata.modified()?,
                kind,
            });
        }
        Ok(Self {
            root: root.to_owned(),
            rewrites,
            folders,
            parts,
            places,
        })
    }

    /// Where a file's stamp stands among those that [`Self::copy_to`] gives.
    pub fn index_of(&self, path: &RelPath) -> Option<usize> {
        self.places.get(path).copied()
    }

    /// Copies it to `to`, which lies in the workspace at `root`.
    pub fn copy_to(&self, to: &Path, root: &Path) -> Result<Vec<Stamp>, files::Error> {
        let failed = |error| files::Error::Io(to.to_owned(), error);
        fs::create_dir_all(to).map_err(failed)?;
        let mut folders = self.folders.iter();
        folders
            .try_for_each(|folder| fs::create_dir(to.join(folder)))
            .map_err(failed)?;
        let copy = |part: &Part| {
            let from = self.root.join(&part.path);
            let now = fs::symlink_metadata(&from).map(|metadata| Stamp::from_metadata(&metadata));
            if now.ok() != Some(part.stamp) {
                return Err(files::Error::Changed(from));
            }
            self.copy(part, &from, &to.join(&part.path), root)
                .map_err(failed)
        };
        self.parts.iter().map(copy).collect()
    }

    /// Times are kept, since build tools go by them.
    fn copy(&self, part: &Part, from: &Path, to: &Path, root: &Path) -> io::Result<Stamp> {
        let modified = match &part.kind {
            Kind::Link(target) => {
                let target = self.rewrites.apply(target.as_os_str().as_bytes(), root);
                symlink(OsStr::from_bytes(&target), to)?;
                return Ok(Stamp::from_metadata(&fs::symlink_metadata(to)?));
            }
            Kind::Text(text) => {
                fs::write(to, self.rewrites.apply(text, root))?;
                fs::set_permissions(to, fs::metadata(from)?.permissions())?;
                part.modified + COARSEST_TICK
            }
            // This makes a reflink where the file system has them.
            Kind::File => fs::copy(from, to).map(|_| part.modified)?,
        };
        let copy = File::open(to)?;
        copy.set_modified(modified)?;
        Ok(Stamp::from_metadata(&copy.metadata()?))
    }
}
