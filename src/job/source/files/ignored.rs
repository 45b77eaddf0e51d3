//! The paths of a workspace that are no part of the work, and so are neither hashed nor stored.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Globs;
use crate::model::RelPath;

/// The rules are the seed's. An ignore file that an agent writes or edits has no effect.
#[derive(Default)]
pub struct Ignored {
    /// By the folder of each `.gitignore`.
    rules: HashMap<PathBuf, Gitignore>,
    patterns: Globs,
    /// The seed's files that a rule matches, and the folders above them. These count all the same.
    kept: HashSet<PathBuf>,
}

impl Ignored {
    /// `files` are those of the seed at `root`, and `patterns` are ignored beside its own rules.
    pub fn new<'a>(
        root: &Path,
        files: impl Iterator<Item = &'a RelPath> + Clone,
        patterns: Globs,
    ) -> Self {
        let mut ignored = Self {
            patterns,
            ..Self::default()
        };
        for file in files.clone().filter(|file| file.name() == ".gitignore") {
            let folder = Path::new(file.as_str()).parent().unwrap_or(Path::new(""));
            let mut rules = GitignoreBuilder::new(".");
            // As git does, skip a line that is no pattern.
            let _ = rules.add(file.under(root));
            let rules = rules.build().unwrap_or_else(|_| Gitignore::empty());
            ignored.rules.insert(folder.to_owned(), rules);
        }
        for file in files {
            if ignored.covers(file, false) {
                let path = Path::new(file.as_str());
                ignored.kept.extend(path.ancestors().map(Path::to_owned));
            }
        }
        ignored
    }

    pub fn covers(&self, path: &RelPath, is_folder: bool) -> bool {
        let relative = Path::new(path.as_str());
        if self.kept.contains(relative) {
            return false;
        }
        let mut folders_above = relative.ancestors().skip(1);
        self.patterns.matches(path)
            || self.is_listed(relative, is_folder)
            || folders_above.any(|folder| self.is_listed(folder, true))
    }

    /// The nearest `.gitignore` that says anything of the path decides.
    fn is_listed(&self, path: &Path, is_folder: bool) -> bool {
        let ruling = |folder: &Path| {
            let below = path.strip_prefix(folder).ok()?;
            let found = self.rules.get(folder)?.matched(below, is_folder);
            (!found.is_none()).then(|| found.is_ignore())
        };
        path.ancestors().skip(1).find_map(ruling).unwrap_or(false)
    }
}
