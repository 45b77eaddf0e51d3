//! A checker as a judge: are the findings gone, and is the code still there?

mod checker;
mod code;
mod directives;
mod findings;
mod grade;
mod script;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

pub use checker::Checker;
use checker::Count;
use grade::Grader;

use crate::job::files::{Findings, read_entry};
use crate::model::Verdict;
use crate::model::{Grade, ItemVerdict, Micros, RelPath, bytes_to_text};
use crate::score::error::{Error, check_cancelled};
use crate::score::panel::{EndState, Judge};
use crate::workspace::{self, Workspace, WorkspaceFactory};

/// The judge that goes by a checker's findings.
pub struct Lint {
    pub checker: Checker,
    grader: Grader,
    allow_suppressions: bool,
    workspaces: Arc<WorkspaceFactory>,
}

/// What a checker makes of the seed.
pub struct Survey {
    pub findings: Findings,
    pub took: Micros,
    /// Patterns for what the checker itself writes, such as its cache. No arm is to blame for it.
    pub litter: Vec<String>,
}

impl Survey {
    pub fn without_checker(items: Vec<RelPath>) -> Self {
        Self {
            findings: items.into_iter().map(|item| (item, None)).collect(),
            took: Micros(0),
            litter: Vec::new(),
        }
    }
    /// Refuses a checker that edits, or that has no verdict on some item.
    pub fn take(
        checker: &mut Checker,
        workspaces: &WorkspaceFactory,
        items: &[RelPath],
    ) -> Result<Self, Error> {
        tracing::info!(items = items.len(), "running the checker on the seed");
        let seed = &workspaces.seed;
        // Such an rc file undoes -x, so that findings depend on the batch again.
        let undoes_batches = |path: &RelPath| {
            checker.is_config(path)
                && bytes_to_text(&seed.read(path)).contains("external-sources=false")
        };
        checker.batches &= !seed.manifest.files.keys().any(undoes_batches);

        // ShellCheck writes nothing, which saves a copy.
        let copy = (checker.settings.run[0] != "shellcheck")
            .then(|| workspaces.fresh())
            .transpose()?;
        let started = Instant::now();
        let (counts, _) = checker.check(copy.as_ref().map_or(&seed.root, |copy| &copy.root), items);
        let took = Micros::since(started);
        check_cancelled(&checker.cancel)?;

        let mut litter = Vec::new();
        if let Some(copy) = copy {
            let _ = checker.parser_of(&copy.root, &items[0]);
            litter = litter_in(&copy, workspaces)?;
        }
        Ok(Self {
            findings: all_known(items, counts)?,
            took,
            litter,
        })
    }
}

/// The names of the files and folders that have appeared in a copy, as patterns.
fn litter_in(copy: &Workspace, workspaces: &WorkspaceFactory) -> Result<Vec<String>, Error> {
    let seed = &workspaces.seed;
    let mut names = BTreeSet::new();
    for change in seed.manifest.changes_to(&copy.manifest()) {
        if change.before.is_some() {
            return Err(Error::CheckerEdits(change.path));
        }
        let parts = Path::new(change.path.as_str()).ancestors();
        let outermost = parts
            .take_while(|part| !seed.root.join(part).exists())
            .last();
        let name = outermost.and_then(|part| part.file_name()?.to_str());
        names.extend(name.map(globset::escape));
    }
    Ok(names.into_iter().collect())
}

fn all_known(items: &[RelPath], counts: Vec<Count>) -> Result<Findings, Error> {
    let checked = || items.iter().zip(&counts);
    let mut unknown = checked().filter_map(|(item, count)| Some((item, count.as_ref().err()?)));
    match unknown.next() {
        None => Ok(checked()
            .map(|(item, count)| (item.clone(), count.clone().ok()))
            .collect()),
        Some((item, why)) => Err(Error::NoVerdict {
            item: item.to_string(),
            why: why.clone(),
            others: match unknown.count() {
                0 => String::new(),
                more => format!(" (nor on {more} more)"),
            },
        }),
    }
}

impl Judge for Lint {
    fn verdict(&self, end: &EndState) -> Result<Verdict, Error> {
        let grades = self.grader.grades(end.changes, end.contents)?;
        let passes = |item: &ItemVerdict| match item.grade {
            Grade::Suppressed => self.allow_suppressions,
            grade => !grade.fails(),
        };
        Ok(Verdict {
            verified: Some(grades.values().all(passes)),
            items: Some(grades),
            ..Verdict::default()
        })
    }
}

impl Lint {
    pub fn new(
        checker: Checker,
        findings: &Findings,
        allow_suppressions: bool,
        workspaces: &Arc<WorkspaceFactory>,
    ) -> Self {
        Self {
            grader: Grader {
                checker: checker.clone(),
                findings: findings.clone(),
                workspaces: workspaces.clone(),
                graded: Default::default(),
            },
            checker,
            allow_suppressions,
            workspaces: workspaces.clone(),
        }
    }

    /// Each place in the tree where a settings file would apply to one of these items.
    fn configs_of(&self, items: &[RelPath]) -> Vec<RelPath> {
        let folders: BTreeSet<_> = items
            .iter()
            .flat_map(|item| Path::new(item.as_str()).ancestors().skip(1))
            .collect();
        let names = &self.checker.settings.config_files;
        folders
            .into_iter()
            .flat_map(|folder| names.iter().map(|name| folder.join(name)))
            .filter_map(|path| RelPath::try_from(path.to_str()?.to_owned()).ok())
            .collect()
    }

    /// A shell script that runs the checker on these items, for agents in other processes.
    pub fn script(&self, workspace: &Workspace, items: &[RelPath]) -> Vec<u8> {
        let seed = &self.workspaces.seed;
        let with_content = |path: RelPath| {
            let is_seeded = seed.manifest.files.contains_key(&path);
            let content = is_seeded.then(|| fs::read(path.under(&seed.root)).unwrap_or_default());
            (path, content)
        };
        let configs = self.configs_of(items).into_iter().map(with_content);
        script::write(&self.checker.settings, &workspace.root, items, configs)
    }

    /// Calls `check` on a live workspace. If an agent has changed the settings that apply to these
    /// items, it gets a copy with the seed's.
    pub fn with_seed_config<T>(
        &self,
        workspace: &Workspace,
        items: &[RelPath],
        check: impl FnOnce(&Path) -> T,
    ) -> Result<T, Error> {
        let seeded = &self.workspaces.seed.manifest;
        let is_as_seeded = |path: &RelPath| {
            let found = read_entry(&path.under(&workspace.root)).map(|(entry, _)| entry);
            found.as_ref() == seeded.files.get(path)
        };
        if workspace.is_shielded() && self.configs_of(items).iter().all(is_as_seeded) {
            return Ok(check(&workspace.root));
        }
        let mut changes = seeded.changes_to(&workspace.manifest());
        changes.retain(|change| !self.checker.is_config(&change.path));
        let contents = workspace::collect(&workspace.root, &mut changes);
        Ok(check(&self.workspaces.with(&changes, &contents)?.root))
    }
}
