//! Which files of a corpus get work.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{Error, Globs, Manifest};
use crate::model::{CorpusSettings, RelPath};

/// The items, sorted, each with the checker's count in the seed. No checker, no count.
#[derive(Clone, Debug, PartialEq)]
pub struct Findings<Item = RelPath>(pub Vec<(Item, Option<u32>)>);

impl<Item> FromIterator<(Item, Option<u32>)> for Findings<Item> {
    fn from_iter<I: IntoIterator<Item = (Item, Option<u32>)>>(items: I) -> Self {
        Self(items.into_iter().collect())
    }
}

impl<Item: AsRef<str> + Clone> Findings<Item> {
    pub fn iter(&self) -> impl Iterator<Item = (&Item, Option<u32>)> {
        self.0.iter().map(|(item, count)| (item, *count))
    }

    pub fn items(&self) -> Vec<Item> {
        self.iter().map(|(item, _)| item.clone()).collect()
    }

    pub fn index(&self, item: &str) -> Option<usize> {
        self.0
            .binary_search_by(|(listed, _)| listed.as_ref().cmp(item))
            .ok()
    }

    pub fn is_item(&self, item: &str) -> bool {
        self.index(item).is_some()
    }

    pub fn of(&self, item: &str) -> Option<u32> {
        self.0[self.index(item)?].1
    }
}

/// The program that a shebang names, through `env` if need be.
pub fn interpreter(text: &str) -> Option<&str> {
    let line = text
        .trim_start_matches('\u{feff}')
        .lines()
        .next()?
        .strip_prefix("#!")?;
    let words = line
        .split_whitespace()
        .filter(|word| !word.starts_with('-') && !word.contains('='));
    words
        .filter_map(|word| word.rsplit('/').next())
        .find(|name| !matches!(*name, "env" | "busybox"))
}

pub fn is_shell_script(path: &RelPath, root: &Path) -> bool {
    if path.as_str().ends_with(".sh") || path.as_str().ends_with(".bash") {
        return true;
    }
    let mut head = Vec::new();
    File::open(path.under(root))
        .and_then(|file| file.take(256).read_to_end(&mut head))
        .is_ok()
        && matches!(
            interpreter(&String::from_utf8_lossy(&head)),
            Some("sh" | "bash" | "dash" | "ksh")
        )
}

/// The items, sorted by path. A link is never one: it would make one file two items.
pub fn select_items(
    manifest: &Manifest,
    root: &Path,
    settings: &CorpusSettings,
) -> Result<Vec<RelPath>, Error> {
    let include = settings.items.as_deref().map(Globs::new).transpose()?;
    let exclude = Globs::new(&settings.exclude)?;
    let regular = manifest
        .files
        .iter()
        .filter(|(_, entry)| entry.is_regular())
        .map(|(path, _)| path);
    let wanted = |path: &&RelPath| {
        include
            .as_ref()
            .map_or_else(|| is_shell_script(path, root), |g| g.matches(path))
    };
    let items: Vec<_> = regular
        .filter(|path| !exclude.matches(path))
        .filter(wanted)
        .cloned()
        .collect();
    match (items.is_empty(), include) {
        (false, _) => Ok(items),
        _ if manifest.files.is_empty() => Err(Error::NoItems(
            root.to_owned(),
            "it is empty. Name the root of a repository",
        )),
        (_, Some(_)) => Err(Error::NoItems(
            root.to_owned(),
            "no file matches `items` without matching `exclude`. Check those globs",
        )),
        (_, None) => Err(Error::NoItems(
            root.to_owned(),
            "no file that is not excluded is named .sh or .bash or has a shell's shebang. \
             For other files, write an experiment with `[corpus] items` and a `[checker] preset`",
        )),
    }
}

/// The patterns of `items` and `exclude` that match no file. Such a one is often a typo.
pub fn idle_patterns<'a>(manifest: &Manifest, settings: &'a CorpusSettings) -> Vec<&'a String> {
    let is_idle = |pattern: &&String| {
        Globs::new(&[pattern])
            .is_ok_and(|glob| !manifest.files.keys().any(|path| glob.matches(path)))
    };
    settings
        .items
        .iter()
        .flatten()
        .chain(&settings.exclude)
        .filter(is_idle)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shebang_names_its_interpreter() {
        for (line, name) in [
            ("#!/bin/sh\n", Some("sh")),
            ("#! /usr/bin/env -S LC_ALL=C bash -e\r\n", Some("bash")),
            ("\u{feff}#!/bin/ksh", Some("ksh")),
            ("#!/usr/bin/env zsh", Some("zsh")),
            ("# !/bin/sh", None),
        ] {
            assert_eq!(interpreter(line), name, "{line:?}");
        }
    }

    #[test]
    fn globs_read_as_they_do_in_gitignore() {
        let matches = |glob, path| Globs::new(&[glob]).unwrap().matches(&RelPath::walked(path));
        assert!(
            matches("*.lock", "a/b.lock")
                && matches("vendor", "vendor/a/b.sh")
                && matches("./a/", "a/b")
        );
        assert!(
            !matches("a/*.sh", "a/b/c.sh")
                && !matches("/b.sh", "a/b.sh")
                && !matches("a/*", "a/b/c")
        );
    }
}
