//! Keeping the file tools inside the workspace, and out of its `.git`.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::input::refuse;
use crate::model::text_to_os;

/// A hook or a setting written there would run commands. Some file systems ignore letter case.
pub fn is_git(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git")
}

/// Where a path really leads, whether or not anything is there yet.
/// Links are resolved before the test, so that none leads out.
pub fn inside(root: &Path, path: &str) -> io::Result<PathBuf> {
    let path = root.join(text_to_os(path));
    let existing = path
        .ancestors()
        .find(|part| fs::symlink_metadata(part).is_ok())
        .unwrap_or(root);
    let mut real = existing.canonicalize()?;
    real.extend(path.strip_prefix(existing).unwrap_or(&path));
    let within = real
        .strip_prefix(root)
        .ok()
        .filter(|within| within.iter().all(|part| part != ".."));
    match within {
        None => refuse("that path is outside the workspace"),
        Some(within) if within.iter().any(is_git) => refuse("the file tools do not open .git"),
        Some(_) => Ok(real),
    }
}

/// The same for a path that is to be opened. A named pipe would never answer.
pub fn file_inside(root: &Path, path: &str) -> io::Result<PathBuf> {
    let real = inside(root, path)?;
    if real.exists() && !real.is_file() {
        return refuse("that is not a regular file");
    }
    Ok(real)
}
