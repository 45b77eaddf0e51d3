//! Patterns for paths.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::Error;
use crate::model::RelPath;

/// Patterns as in `.gitignore`: one without a slash matches at any depth, and a folder covers its
/// content.
#[derive(Clone, Debug, Default)]
pub struct Globs(GlobSet);

impl Globs {
    pub fn new<S: AsRef<str>>(patterns: &[S]) -> Result<Self, Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns.iter().map(AsRef::as_ref) {
            let trimmed = pattern.trim_end_matches('/');
            let rooted = match trimmed.strip_prefix("./").or(trimmed.strip_prefix('/')) {
                Some(rest) => rest.to_owned(),
                None if trimmed.contains('/') => trimmed.to_owned(),
                None => format!("**/{trimmed}"),
            };
            // `scripts/*` means that folder's own files, not all that lies below it.
            let below = (!rooted.ends_with('*')).then(|| format!("{rooted}/**"));
            for glob in [rooted].into_iter().chain(below) {
                let glob = GlobBuilder::new(&glob).literal_separator(true).build();
                set.add(
                    glob.map_err(|error| {
                        Error::Glob(pattern.to_owned(), error.kind().to_string())
                    })?,
                );
            }
        }
        set.build().map(Self).map_err(|error| {
            Error::Glob(error.glob().unwrap_or_default().into(), error.to_string())
        })
    }

    pub fn matches(&self, path: &RelPath) -> bool {
        !self.0.is_empty() && self.0.is_match(path.as_str())
    }
}
