//! The tools that list files and search them.
//! Their order is that of the names, so that a replayed run asks what the recorded one did.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use globset::Glob;
use ignore::WalkBuilder;
use regex::Regex;

use super::files::bytes_of;
use super::input::{Input, refuse};
use super::paths::{inside, is_git};
use crate::model::{RelPath, bytes_to_text};
use crate::workspace::process::Cancel;

/// The most lines of a listing or a search.
const MOST_LINES: usize = 200;
/// The most bytes that are shown of a matching line, which may be a whole minified file.
const LINE_LIMIT: usize = 300;

pub fn list(root: &Path, input: Input, cancel: &Cancel) -> io::Result<String> {
    let start = start_of(root, input)?;
    let files = chosen_files(root, &start, input, cancel)?;
    let name = |path: &Path| relative(root, path);
    if files.len() <= MOST_LINES {
        return Ok(bounded(files.iter().map(|file| name(file))));
    }
    // The first few of many files would show one corner only, so the folders are summed up.
    let mut counts = BTreeMap::<&Path, usize>::new();
    for file in &files {
        let top = file.ancestors().find(|part| part.parent() == Some(&start));
        *counts.entry(top.unwrap_or(file)).or_default() += 1;
    }
    Ok(bounded(counts.into_iter().map(|(path, count)| {
        if path.is_dir() {
            format!("{}/ ({count} files)", name(path))
        } else {
            name(path)
        }
    })))
}

pub fn search(root: &Path, input: Input, cancel: &Cancel) -> io::Result<String> {
    let pattern = Regex::new(input.text("pattern")?).map_err(io::Error::other)?;
    let files = chosen_files(root, &start_of(root, input)?, input, cancel)?;
    let found = files
        .iter()
        .take_while(|_| !cancel.is_cancelled())
        // A link may lead out, and what one leads to inside is searched under its own name.
        .filter(|file| !file.is_symlink())
        .flat_map(|file| matches_in(root, file, &pattern));
    Ok(bounded(found))
}

/// As `name:line:text`. A file that is binary, too large or unreadable has none.
fn matches_in(root: &Path, file: &Path, pattern: &Regex) -> Vec<String> {
    let bytes = bytes_of(file).ok().filter(|bytes| !bytes.contains(&0));
    let text = bytes_to_text(&bytes.unwrap_or_default());
    let name = relative(root, file);
    let show = |(line, number): (&str, usize)| {
        let shown = &line[..line.floor_char_boundary(LINE_LIMIT)];
        let mark = if shown.len() < line.len() {
            " [cut]"
        } else {
            ""
        };
        format!("{name}:{number}:{shown}{mark}")
    };
    text.lines()
        .zip(1..)
        .filter(|(line, _)| pattern.is_match(line))
        .take(MOST_LINES + 1)
        .map(show)
        .collect()
}

fn bounded(mut lines: impl Iterator<Item = String>) -> String {
    let mut shown: Vec<_> = lines.by_ref().take(MOST_LINES).collect();
    if shown.is_empty() {
        return "[nothing was found]".into();
    }
    if lines.next().is_some() {
        shown.push(format!(
            "[only the first {MOST_LINES} are shown; ask for less]"
        ));
    }
    shown.join("\n")
}

fn relative(root: &Path, path: &Path) -> String {
    RelPath::walked(path.strip_prefix(root).unwrap_or(path)).to_string()
}

fn start_of(root: &Path, input: Input) -> io::Result<PathBuf> {
    let start = inside(root, input.optional_text("path")?.unwrap_or("."))?;
    if !start.exists() {
        return refuse("there is no such file or folder");
    }
    Ok(start)
}

/// The files under `start` that the call's `glob` lets through, by their name or their path.
fn chosen_files(
    root: &Path,
    start: &Path,
    input: Input,
    cancel: &Cancel,
) -> io::Result<Vec<PathBuf>> {
    let glob = Glob::new(input.optional_text("glob")?.unwrap_or("*"))
        .map_err(io::Error::other)?
        .compile_matcher();
    let mut files = walk(root, start, true, cancel);
    // Whoever names an ignored folder, such as a library in `.venv`, wants to see it.
    if files.is_empty() {
        files = walk(root, start, false, cancel);
    }
    files.retain(|file| {
        let bases = [root, start, file.parent().unwrap_or(root)];
        let mut names = bases.iter().filter_map(|base| file.strip_prefix(base).ok());
        names.any(|name| glob.is_match(name))
    });
    Ok(files)
}

/// It begins at the root, so that each `.gitignore` on the way to `start` applies, and none above.
fn walk(root: &Path, start: &Path, skips_ignored: bool, cancel: &Cancel) -> Vec<PathBuf> {
    let start = start.to_owned();
    let is_wanted = move |path: &Path| path.starts_with(&start) || start.starts_with(path);
    WalkBuilder::new(root)
        .standard_filters(false)
        .git_ignore(skips_ignored)
        .git_exclude(skips_ignored)
        .require_git(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| !is_git(entry.file_name()) && is_wanted(entry.path()))
        .build()
        .take_while(|_| !cancel.is_cancelled())
        .flatten()
        .filter(|entry| {
            entry
                .file_type()
                .is_some_and(|kind| kind.is_file() || kind.is_symlink())
        })
        .map(ignore::DirEntry::into_path)
        .collect()
}
