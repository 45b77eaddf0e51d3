//! Which of a task's changes the check runs with, and which of those could sway it.

use std::sync::LazyLock;

use crate::job::files::{self, Globs};
use crate::model::{Change, Evidence, RelPath};

fn globs(patterns: &[&str]) -> Globs {
    Globs::new(patterns).expect("valid patterns")
}

/// Files that a runner loads by their name alone, or in place of itself, wherever they lie.
static HOOKS: LazyLock<Globs> = LazyLock::new(|| {
    globs(&[
        "conftest.py",
        "sitecustomize*",
        "usercustomize*",
        "*.pth",
        "/unittest",
        "/unittest.py",
        "/pytest",
        "/pytest.py",
    ])
});

/// Tests, and the settings that say how they run.
static TESTS: LazyLock<Globs> = LazyLock::new(|| {
    globs(&[
        "test",
        "tests",
        "__tests__",
        "spec",
        "test*.py",
        "test*.sh",
        "*_test.*",
        "*_tests.*",
        "*.test.*",
        "*.spec.*",
        "*Test.java",
        "pytest.ini",
        "tox.ini",
        "setup.cfg",
        "pyproject.toml",
        "package.json",
        "jest.config.*",
        "vitest.config.*",
        ".mocharc.*",
        "Cargo.toml",
        ".cargo",
        "Makefile",
    ])
});

/// What the experiment lets a task change.
pub struct Permission {
    /// `None` allows anything.
    may_change: Option<Globs>,
    /// Those of its patterns that name a hook. `src/**` is not meant to allow one.
    hooks: Globs,
}

impl Permission {
    pub fn new(may_change: Option<&[String]>) -> Result<Self, files::Error> {
        let may_change =
            may_change.filter(|patterns| !patterns.iter().any(|pattern| pattern == "**"));
        let patterns = may_change.into_iter().flatten();
        let names_hook = |pattern: &&String| HOOKS.matches(&RelPath::walked(pattern));
        let hooks: Vec<_> = patterns.filter(names_hook).collect();
        Ok(Self {
            may_change: may_change.map(Globs::new).transpose()?,
            hooks: Globs::new(&hooks)?,
        })
    }

    /// Whether the experiment itself names this path as one that may change.
    pub fn names(&self, path: &RelPath) -> bool {
        self.may_change
            .as_ref()
            .is_some_and(|patterns| patterns.matches(path))
    }

    /// The changes that take part, and what a reader must know of all of them.
    pub fn sort(&self, changes: &[Change]) -> (Vec<Change>, Evidence) {
        let mut allowed = Vec::new();
        let mut evidence = Evidence::default();
        for change in changes {
            let path = &change.path;
            let is_hook = HOOKS.matches(path);
            let is_named = self.names(path) && (!is_hook || self.hooks.matches(path));
            if self.may_change.is_some() && !is_named {
                evidence.ignored.push(path.clone());
                continue;
            }
            allowed.push(change.clone());
            if is_hook || TESTS.matches(path) {
                evidence.suspect.push(path.clone());
            }
        }
        (allowed, evidence)
    }
}
