//! Each item's grade in an end state.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;

use super::checker::{Checker, Count};
use super::code::Language;
use super::directives::Directives;
use crate::job::files::{Contents, Findings, read_entry};
use crate::model::{
    Change, CheckerFormat, Entry, Grade, Hash, ItemVerdict, RelPath, bytes_to_text, text_to_bytes,
};
use crate::score::error::{Error, check_cancelled};
use crate::workspace::WorkspaceFactory;

/// An item that is left out is clean.
pub type Grades = BTreeMap<RelPath, ItemVerdict>;
type Edits<'a> = HashMap<&'a RelPath, Edit>;
type Counts = HashMap<RelPath, Count>;

enum Edit {
    /// There is no file to check.
    Gone(String),
    Broken(String),
    Sound(Blanked),
}

/// Versions of an edited file without directives. Checking them shows what the directives hide.
struct Blanked {
    /// Without its new ones, if it has any.
    of_new: Option<String>,
    /// Without any, if it had some in the seed.
    of_all: Option<String>,
    /// The seed's version without any.
    seed: Option<String>,
}

/// The findings in each version of [`Blanked`].
struct Hidden {
    by_new: Counts,
    by_all: Counts,
    in_seed: Counts,
}

impl Hidden {
    /// How many more findings directives hide than they did. The item `had` so many in the seed.
    fn of(&self, item: &RelPath, had: u32) -> Count {
        if let Some(new) = self.by_new.get(item).filter(|new| **new != Ok(0)) {
            return new.clone();
        }
        // An old directive can be made to cover more, as by a brace below it.
        let Some((now, then)) = self.by_all.get(item).zip(self.in_seed.get(item)) else {
            return Ok(0);
        };
        let hidden_then = then.clone()?.saturating_sub(had);
        Ok(now.clone()?.saturating_sub(hidden_then))
    }
}

fn grade(had: u32, count: Option<&Count>, edit: Option<&Edit>, hidden: Count) -> ItemVerdict {
    let (grade, reason) = match (count, edit, &hidden) {
        (Some(Err(why)), ..) | (.., Err(why)) => (Grade::Unknown, Some(why.clone())),
        (_, Some(Edit::Gone(why) | Edit::Broken(why)), _) => (Grade::Broken, Some(why.clone())),
        (Some(Ok(1..)), ..) => (Grade::Dirty, None),
        (.., Ok(hidden @ 1..)) => {
            let why = format!("directives now hide {hidden} of its findings");
            (Grade::Suppressed, Some(why))
        }
        _ if had == 0 => (Grade::Clean, None),
        _ => (Grade::Fixed, None),
    };
    ItemVerdict {
        grade,
        findings: count.and_then(|count| count.clone().ok()),
        reason,
    }
}

/// Grades each file against the seed, and remembers the grades.
pub struct Grader {
    pub checker: Checker,
    pub findings: Findings,
    pub workspaces: Arc<WorkspaceFactory>,
    /// By end state. Repeats often end alike, and the checker is the slow part.
    pub graded: Mutex<HashMap<Hash, Grades>>,
}

impl Grader {
    pub fn grades(&self, changes: &[Change], contents: &Contents) -> Result<Grades, Error> {
        let mut changes = changes.to_vec();
        changes.retain(|change| !self.checker.is_config(&change.path));
        let key = Hash::of(format!("{changes:?}"));
        let graded = || self.graded.lock();
        if let Some(known) = graded().get(&key) {
            return Ok(known.clone());
        }
        let mut grades = if changes.is_empty() {
            self.grades_in_seed()
        } else {
            self.grade_anew(&changes, contents)?
        };
        check_cancelled(&self.checker.cancel)?;
        self.checker.scratch.check_room()?;
        grades.retain(|_, item| item.grade != Grade::Clean);
        if grades.values().all(|item| item.grade != Grade::Unknown) {
            graded().insert(key, grades.clone());
        }
        Ok(grades)
    }

    fn grades_in_seed(&self) -> Grades {
        let untouched = |had: u32| grade(had, Some(&Ok(had)), None, Ok(0));
        self.findings
            .iter()
            .filter_map(|(item, had)| Some((item.clone(), untouched(had?))))
            .collect()
    }

    fn grade_anew(&self, changes: &[Change], contents: &Contents) -> Result<Grades, Error> {
        let copy = self.workspaces.with(changes, contents)?;
        let tree = &copy.root;
        let directives = Directives::new(&self.checker.settings)?;
        let edits: Edits = changes
            .par_iter()
            .filter(|change| self.findings.is_item(change.path.as_str()))
            .map(|change| {
                (
                    &change.path,
                    self.inspect(&directives, change, tree, contents),
                )
            })
            .collect();

        // Files affect each other, so every item is checked again, changed or not.
        let items = self.findings.iter().map(|(item, _)| item.clone());
        let present = items.filter(|item| !matches!(edits.get(item), Some(Edit::Gone(_))));
        let mut counts = self.count(tree, present.collect());
        // Some checkers edit only for a finding that the seed does not have.
        for change in changes {
            let now = read_entry(&change.path.under(tree)).map(|(entry, _)| entry);
            if let Some(count) = counts.get_mut(&change.path).filter(|_| now != change.after) {
                *count = Err("the checker edited it".into());
            }
        }
        let recount = |version| self.recount(tree, &edits, &counts, version);
        let hidden = Hidden {
            by_new: recount(|blanked| &blanked.of_new)?,
            by_all: recount(|blanked| &blanked.of_all)?,
            in_seed: recount(|blanked| &blanked.seed)?,
        };
        let graded = |(item, had): (&RelPath, Option<u32>)| {
            let had = had.unwrap_or(0);
            let verdict = grade(had, counts.get(item), edits.get(item), hidden.of(item, had));
            (item.clone(), verdict)
        };
        Ok(self.findings.iter().map(graded).collect())
    }

    fn count(&self, tree: &Path, items: Vec<RelPath>) -> Counts {
        let (counts, _) = self.checker.check(tree, &items);
        items.into_iter().zip(counts).collect()
    }

    /// Writes another version of each edited item that has no findings, and checks those.
    fn recount(
        &self,
        tree: &Path,
        edits: &Edits,
        counts: &Counts,
        version: fn(&Blanked) -> &Option<String>,
    ) -> Result<Counts, Error> {
        let mut items = Vec::new();
        for (&item, edit) in edits {
            if let Edit::Sound(blanked) = edit
                && let Some(text) = version(blanked)
                && counts[item] == Ok(0)
            {
                fs::write(item.under(tree), text_to_bytes(text))?;
                items.push(item.clone());
            }
        }
        Ok(self.count(tree, items))
    }

    /// All that can be said of one edit without counting findings.
    fn inspect(
        &self,
        directives: &Directives,
        change: &Change,
        tree: &Path,
        contents: &Contents,
    ) -> Edit {
        let after = match change.after {
            None => return Edit::Gone("deleted".into()),
            Some(entry) if !entry.is_regular() => {
                return Edit::Gone("replaced by a link or a special file".into());
            }
            Some(Entry { kind, .. }) if Some(kind) != change.before.map(|entry| entry.kind) => {
                return Edit::Broken("its mode changed".into());
            }
            Some(entry) => bytes_to_text(&contents[&entry.hash]),
        };
        let before = bytes_to_text(&self.workspaces.seed.read(&change.path));
        let settings = &self.checker.settings;
        let language = Language {
            comment: &settings.comment,
            is_shell: settings.format == CheckerFormat::Shellcheck,
        };
        let damage = self
            .no_longer_parses(tree, &change.path)
            .or_else(|| language.gutted(&before, &after))
            .or_else(|| directives.evasion(&before, &after));
        if let Some(why) = damage {
            return Edit::Broken(why);
        }
        let seed = directives.stripped(&before);
        Edit::Sound(Blanked {
            of_new: directives.blanked(&before, &after),
            of_all: seed.as_ref().and_then(|_| directives.stripped(&after)),
            seed,
        })
    }

    fn no_longer_parses(&self, tree: &Path, item: &RelPath) -> Option<String> {
        // Most edits pass the first parse check, and then the seed need not be asked.
        let first = self.checker.parse(0, tree, item).err()?;
        let why = match self
            .checker
            .parser_of(&self.workspaces.seed.root, item)
            .ok()?
        {
            0 => first,
            parser => self.checker.parse(parser, tree, item).err()?,
        };
        let why = why.replace(&*tree.to_string_lossy(), ".");
        Some(format!("it no longer parses: {why}"))
    }
}
