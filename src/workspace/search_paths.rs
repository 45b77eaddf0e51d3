//! Search paths that lead to the user's own tree, as an editable install's do.
//!
//! A check that loaded its code from there would pass whatever an arm had done to the workspace.
//! So each such folder is replaced by the workspace's own.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::job::files::Seed;
use crate::model::RelPath;

const PYTHON: &str = "PYTHONPATH";
const VARIABLES: [&str; 5] = [PYTHON, "NODE_PATH", "PERL5LIB", "RUBYLIB", "CLASSPATH"];

/// The variables that a workspace's children get with other values.
#[derive(Default)]
pub struct SearchPaths {
    /// By variable. A relative entry is below the workspace.
    entries: BTreeMap<OsString, Vec<PathBuf>>,
}

fn listing(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

fn entries_of(variable: &str) -> Vec<PathBuf> {
    let value = env::var_os(variable).unwrap_or_default();
    env::split_paths(&value)
        .filter(|entry| !entry.as_os_str().is_empty())
        .collect()
}

/// The `site-packages` folders of each Python that a child is likely to start.
fn site_folders(origin: &Path) -> BTreeSet<PathBuf> {
    let on_path = entries_of("PATH").into_iter().map(|bin| bin.join(".."));
    let of_user = env::home_dir().map(|home| home.join(".local"));
    let beside = [".venv", "venv"].map(|name| origin.join(name));
    let prefixes = on_path
        .chain(of_user)
        .chain(beside)
        .chain(entries_of("VIRTUAL_ENV"));
    prefixes
        .flat_map(|prefix| listing(&prefix.join("lib")))
        .filter(|folder| name_of(folder).starts_with("python"))
        .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)))
        .filter_map(|folder| folder.canonicalize().ok())
        .collect()
}

fn name_of(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

/// The folders that a file of `site-packages` adds to Python's search path.
fn installed_by(file: &Path) -> Vec<PathBuf> {
    let text = || fs::read_to_string(file).unwrap_or_default();
    let name = name_of(file);
    if name.ends_with(".pth") {
        text().lines().map(|line| line.trim().into()).collect()
    } else if name.contains("editable") && name.ends_with(".py") {
        // An import hook, which quotes the path of each package.
        let text = text();
        let packages = text.split(['\'', '"']).filter(|part| part.starts_with('/'));
        packages
            .filter_map(|package| Some(Path::new(package).parent()?.to_owned()))
            .collect()
    } else {
        Vec::new()
    }
}

/// The path from the workspace's root, if `entry` lies in a shared folder of the user's.
fn in_share(entry: &Path, origin: &Path, shared: &[RelPath]) -> Option<PathBuf> {
    let real = entry.canonicalize().ok().filter(|_| entry.is_absolute())?;
    shared.iter().find_map(|folder| {
        let below = real
            .strip_prefix(folder.under(origin).canonicalize().ok()?)
            .ok()?;
        Some(
            folder
                .under(Path::new(""))
                .join(below)
                .components()
                .collect(),
        )
    })
}

impl SearchPaths {
    pub(super) fn new(seed: &Seed, origin: Option<&Path>, shared: &[RelPath]) -> Self {
        let Some(origin) = origin else {
            return Self::default();
        };
        let in_seed = |entry: &PathBuf| {
            let real = entry.canonicalize().ok().filter(|_| entry.is_absolute())?;
            let below = Path::new(".").join(real.strip_prefix(origin).ok()?);
            seed.root.join(&below).exists().then_some(below)
        };
        let mut paths = Self::default();
        // An activated environment is on PATH, and any variable may name a shared folder.
        for (variable, value) in env::vars_os().filter(|_| !shared.is_empty()) {
            let given: Vec<_> = env::split_paths(&value).collect();
            let retargeted = given
                .iter()
                .map(|entry| in_share(entry, origin, shared).unwrap_or(entry.clone()));
            paths.set(variable, retargeted.collect(), &given);
        }
        for variable in VARIABLES {
            let given = entries_of(variable);
            let retarget = |entry: &PathBuf| in_seed(entry).or(in_share(entry, origin, shared));
            let mut entries: Vec<_> = given
                .iter()
                .map(|entry| retarget(entry).unwrap_or(entry.clone()))
                .collect();
            if variable == PYTHON {
                let sites = site_folders(origin);
                let files = sites.iter().flat_map(|site| listing(site));
                let installed = files.flat_map(|file| installed_by(&file));
                entries.extend(installed.filter_map(|folder| in_seed(&folder)));
            }
            paths.set(variable.into(), entries, &given);
        }
        paths
    }

    fn set(&mut self, variable: OsString, entries: Vec<PathBuf>, given: &[PathBuf]) {
        if entries != given {
            self.entries.insert(variable, entries);
        }
    }

    pub fn any_retargeted(&self) -> bool {
        !self.entries.is_empty()
    }

    pub(super) fn under(&self, root: &Path) -> Vec<(OsString, OsString)> {
        let value =
            |entries: &[PathBuf]| env::join_paths(entries.iter().map(|entry| root.join(entry)));
        self.entries
            .iter()
            .filter_map(|(variable, entries)| Some((variable.clone(), value(entries).ok()?)))
            .collect()
    }
}
