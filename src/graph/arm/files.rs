//! Where an arm's files come from. Each one read is kept, so that a run can store the whole arm.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use include_dir::{Dir, include_dir};

use crate::config::Source;
use crate::model::Fields;

static BUILTIN: Dir = include_dir!("$CARGO_MANIFEST_DIR/arms");

pub fn builtin_names() -> Vec<&'static str> {
    let mut names: Vec<_> = BUILTIN
        .files()
        .filter_map(|file| file.path().to_str()?.strip_suffix(".toml"))
        .collect();
    names.sort_unstable();
    names
}

/// The built-in arms with their prompts and contracts, as paths and texts.
pub fn builtin_files() -> impl Iterator<Item = (&'static Path, &'static [u8])> {
    let shared = ["prompts", "contracts"]
        .into_iter()
        .filter_map(|name| BUILTIN.get_dir(name))
        .flat_map(Dir::files);
    BUILTIN
        .files()
        .chain(shared)
        .map(|file| (file.path(), file.contents()))
}

/// The demo's experiment, arms, rows and tape, by their names.
pub fn demo_files(name: &str) -> impl Iterator<Item = (&'static OsStr, &'static [u8])> {
    let files = BUILTIN
        .get_dir(format!("examples/{name}"))
        .into_iter()
        .flat_map(Dir::files);
    files.filter_map(|file| Some((file.path().file_name()?, file.contents())))
}

/// Where an arm's files are read from.
pub enum Origin<'a> {
    Builtin,
    Disk(&'a Path),
    Stored(&'a BTreeMap<String, String>),
    #[cfg(test)]
    Given(&'a BTreeMap<String, String>),
}

/// Reads an arm's files, and keeps each.
pub struct Files<'a> {
    origin: Origin<'a>,
    pub read: BTreeMap<String, String>,
    /// Where the arm's own file lies or lay, if that is known.
    pub folder: Option<String>,
    /// What a variant sets.
    pub given: Fields,
}

impl<'a> Files<'a> {
    pub fn new(origin: Origin<'a>) -> Self {
        Self {
            origin,
            read: BTreeMap::new(),
            folder: None,
            given: Fields::new(),
        }
    }

    pub fn is_stored(&self) -> bool {
        matches!(self.origin, Origin::Stored(_))
    }

    pub fn open(&mut self, name: &str) -> Result<Source, String> {
        let embedded = |text: Option<&str>| {
            text.map(|text| Source {
                name: name.to_owned(),
                text: text.to_owned(),
            })
            .ok_or("there is no such file")
        };
        let source = match self.origin {
            Origin::Builtin => {
                embedded(BUILTIN.get_file(name).and_then(|file| file.contents_utf8()))?
            }
            Origin::Stored(files) => embedded(files.get(name).map(String::as_str))?,
            #[cfg(test)]
            Origin::Given(files) => embedded(files.get(name).map(String::as_str))?,
            Origin::Disk(dir) if !dir.join(name).is_file() => embedded(None)?,
            Origin::Disk(dir) => Source::read(&dir.join(name))?,
        };
        self.read.insert(name.to_owned(), source.text.clone());
        Ok(source)
    }
}

/// The name of the file that `from` refers to as `path`, spelt one way only.
pub fn beside(from: &str, path: &str) -> String {
    let path = path.replace('\\', "/");
    let mut parts: Vec<_> = if path.starts_with('/') {
        vec!["", ""]
    } else {
        from.split('/').collect()
    };
    parts.pop();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| !matches!(*last, ".." | "")) {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts.join("/")
}
