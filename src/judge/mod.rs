//! The harness's own verdict on an end state. It works on its own copy, so nothing that an agent
//! left behind can sway it.

mod checker;
mod code;
mod directives;
mod findings;
mod stray;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use checker::{Checker, new_tree};
use code::Language;
use directives::Directives;

use crate::corpus::{self, Contents, Globs, Manifest, Seed, apply, read_entry};
use crate::journal::{
    Behaviour, Change, CheckerFormat, Entry, Grade, Hash, ItemVerdict, JudgeSettings, Micros, NodeRun, RelPath,
    Verdict, bytes_to_text, text_to_bytes,
};
use crate::process::{Cancel, Job, Scratch, last_words, remove_tree};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the checker gave no verdict on {item} in the seed{others}: {why}. Leave it out with --exclude {item:?} or \
         `[corpus] exclude`"
    )]
    NoVerdict { item: String, others: String, why: String },
    #[error("cannot run the behaviour check `{0}`: {1}. Install it, or correct `[judge] behaviour`")]
    Behaviour(String, #[source] io::Error),
    #[error("a pattern of the checker is not valid: {0}")]
    Pattern(#[from] regex::Error),
    #[error("cannot make a scratch folder: {0}. Free some space, or set TMPDIR")]
    Scratch(#[source] io::Error),
    #[error(transparent)]
    Corpus(#[from] corpus::Error),
    #[error("interrupted")]
    Interrupted,
}

type Grades = BTreeMap<RelPath, ItemVerdict>;

pub struct Judge {
    pub seed: Seed,
    /// Sorted by path, each with its findings in the seed.
    pub items: Vec<(RelPath, Option<u32>)>,
    pub checker: Option<Checker>,
    /// How long the checker took over the seed.
    pub seed_check: Micros,
    settings: JudgeSettings,
    may_change: Globs,
    scratch: Arc<Scratch>,
    cancel: Cancel,
    /// By end state. Repeats often end alike, and the checker is the slow part.
    graded: Mutex<HashMap<Hash, Grades>>,
}

/// A scratch tree that goes when it is dropped.
pub struct Tree(pub PathBuf);

impl Drop for Tree {
    fn drop(&mut self) {
        remove_tree(self.0.parent().unwrap_or(&self.0));
    }
}

impl Judge {
    /// Takes its own copy of the seed and checks every item in it.
    pub fn new(
        settings: &JudgeSettings,
        seed: &Seed,
        items: Vec<RelPath>,
        scratch: &Arc<Scratch>,
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        let mut judge = Self {
            seed: seed.copy_to(&new_tree(scratch)?)?,
            items: items.iter().map(|item| (item.clone(), None)).collect(),
            checker: None,
            seed_check: Micros(0),
            settings: settings.clone(),
            may_change: Globs::new(&settings.may_change)?,
            scratch: scratch.clone(),
            cancel: cancel.clone(),
            graded: Mutex::default(),
        };
        let Some(settings) = &settings.checker else { return Ok(judge) };
        let mut checker = Checker::new(settings, scratch, cancel);
        // Such an rc file undoes -x, so that findings depend on the batch again.
        let mut configs = seed.manifest.files.keys().filter(|path| judge.is_config(path));
        checker.batches &= !configs.any(|path| bytes_to_text(&seed.read(path)).contains("external-sources=false"));
        // Another checker may leave a cache behind, which must not get into the seed.
        let copy = (settings.format != CheckerFormat::Shellcheck).then(|| judge.fresh_copy()).transpose()?;
        let started = Instant::now();
        let (counts, _) = checker.check(copy.as_ref().map_or(&judge.seed.root, |copy| &copy.0), &items);
        judge.seed_check = Micros::since(started);
        judge.go_on()?;
        let unknown: Vec<_> =
            items.iter().zip(&counts).filter_map(|(item, count)| Some((item, count.clone().err()?))).collect();
        if let Some((item, why)) = unknown.first() {
            let others =
                if unknown.len() > 1 { format!(" (nor on {} more)", unknown.len() - 1) } else { String::new() };
            return Err(Error::NoVerdict { item: item.to_string(), others, why: why.clone() });
        }
        judge.items = items.into_iter().zip(counts.into_iter().map(Result::ok)).collect();
        Ok(Self { checker: Some(checker), ..judge })
    }

    fn go_on(&self) -> Result<(), Error> {
        if self.cancel.is_set() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// `None` if the path is no item.
    fn seed_findings(&self, path: &RelPath) -> Option<Option<u32>> {
        self.items.binary_search_by(|(item, _)| item.cmp(path)).ok().map(|place| self.items[place].1)
    }

    fn is_config(&self, path: &RelPath) -> bool {
        self.settings.checker.iter().flat_map(|checker| &checker.config_files).any(|name| name == path.name())
    }

    /// A copy of the seed whose fingerprint has been checked.
    pub fn fresh_copy(&self) -> Result<Tree, Error> {
        let tree = Tree(new_tree(&self.scratch)?);
        self.seed.copy_to(&tree.0)?;
        Ok(tree)
    }

    fn copy_with<'a>(&self, changes: impl Iterator<Item = &'a Change>, contents: &Contents) -> Result<Tree, Error> {
        let tree = self.fresh_copy()?;
        apply(&tree.0, changes, contents)?;
        Ok(tree)
    }

    /// Calls `check` on a live workspace, or on a copy of it with the seed's configuration if an agent
    /// has changed what applies to these items.
    pub fn with_seed_config<T>(
        &self,
        workspace: &Path,
        items: &[RelPath],
        check: impl FnOnce(&Path) -> T,
    ) -> Result<T, Error> {
        let dirs: BTreeSet<_> = items.iter().flat_map(|item| Path::new(item.as_str()).ancestors().skip(1)).collect();
        let names = || self.settings.checker.iter().flat_map(|checker| &checker.config_files);
        let mut configs = dirs
            .iter()
            .flat_map(|dir| names().filter_map(|name| RelPath::try_from(dir.join(name).to_str()?.to_owned()).ok()));
        let as_seeded = |path: RelPath| {
            read_entry(&path.under(workspace)).map(|(entry, _)| entry) == self.seed.manifest.files.get(&path).copied()
        };
        if checker::is_shielded(workspace) && configs.all(as_seeded) {
            return Ok(check(workspace));
        }
        let mut changes = self.seed.manifest.changes_to(&Manifest::of_workspace(workspace, &Globs::default()));
        let contents = Seed::collect(workspace, &mut changes);
        Ok(check(&self.copy_with(changes.iter().filter(|change| !self.is_config(&change.path)), &contents)?.0))
    }

    /// The verdict on the seed with `changes`. `nodes` are the runs that made them, where those are known.
    pub fn verdict(
        &self,
        changes: &[Change],
        contents: &Contents,
        nodes: Option<&[NodeRun]>,
    ) -> Result<Verdict, Error> {
        let stray = self.strays(changes, nodes);
        // A stray change is reported, but earns nothing: no new rc file or edited test takes part.
        let counts =
            |change: &&Change| self.seed_findings(&change.path).is_some() || self.may_change.matches(&change.path);
        let changes: Vec<_> = changes.iter().filter(counts).collect();
        let items = self.checker.as_ref().map(|checker| self.grades(checker, &changes, contents)).transpose()?;
        let behaviour = self.behaviour(&changes, contents)?;
        let behaves = behaviour.as_ref().map(|behaviour| behaviour.passed);
        let passes = |item: &ItemVerdict| {
            !item.grade.fails() && (item.grade != Grade::Suppressed || self.settings.allow_suppressions)
        };
        let verified = match &items {
            Some(items) => Some(items.values().all(passes) && stray.is_empty() && behaves != Some(false)),
            None => behaves,
        };
        Ok(Verdict { verified, items, stray, behaviour })
    }

    pub fn behaviour(&self, changes: &[&Change], contents: &Contents) -> Result<Option<Behaviour>, Error> {
        let Some(command) = &self.settings.behaviour else { return Ok(None) };
        let tree = self.copy_with(changes.iter().copied(), contents)?;
        let mut job = Job::new(command, &tree.0, &self.cancel);
        job.timeout = Some(self.settings.behaviour_timeout.into());
        let behaviour = match job.run(&self.scratch) {
            Ok(output) if output.code() == Some(0) => Behaviour { passed: true, output: String::new() },
            Ok(output) => {
                let output = format!("it {}\n{}", output.describe(), last_words(&output.stdout));
                Behaviour { passed: false, output: output.trim().replace(&*tree.0.to_string_lossy(), ".") }
            }
            Err(error) if changes.is_empty() => return Err(Error::Behaviour(command.join(" "), error)),
            Err(error) => Behaviour { passed: false, output: format!("it could not start: {error}") },
        };
        self.go_on().map(|()| Some(behaviour))
    }

    fn grades(&self, checker: &Checker, changes: &[&Change], contents: &Contents) -> Result<Grades, Error> {
        let changes: Vec<_> = changes.iter().copied().filter(|change| !self.is_config(&change.path)).collect();
        let key = Hash::of(serde_json::to_vec(&changes).expect("changes are JSON"));
        let graded = || self.graded.lock().expect("no panic while grading");
        if let Some(known) = graded().get(&key) {
            return Ok(known.clone());
        }
        let grades = if changes.is_empty() {
            let dirty = self.items.iter().filter(|(_, findings)| *findings != Some(0));
            dirty
                .map(|(item, findings)| {
                    (item.clone(), ItemVerdict { grade: Grade::Dirty, findings: *findings, reason: None })
                })
                .collect()
        } else {
            self.grade_anew(checker, &changes, contents)?
        };
        self.go_on()?;
        if grades.values().all(|item| item.grade != Grade::Unknown) {
            graded().insert(key, grades.clone());
        }
        Ok(grades)
    }

    fn grade_anew(&self, checker: &Checker, changes: &[&Change], contents: &Contents) -> Result<Grades, Error> {
        let tree = self.copy_with(changes.iter().copied(), contents)?;
        let directives = Directives::new(&checker.settings)?;
        let edited: Vec<_> =
            changes.iter().copied().filter(|change| self.seed_findings(&change.path).is_some()).collect();
        let inspect = |change: &&Change| self.inspect(checker, &directives, change, &tree.0, contents);
        let edits: HashMap<_, _> =
            edited.iter().map(|change| &change.path).zip(checker::in_parallel(&edited, inspect)).collect();

        // Files affect each other, so every item is checked again, changed or not.
        let is_file = |item: &RelPath| !matches!(edits.get(item), Some(Edit::Gone(_)));
        let present: Vec<_> = self.items.iter().map(|(item, _)| item.clone()).filter(is_file).collect();
        let counts: HashMap<_, _> = present.iter().zip(checker.check(&tree.0, &present).0).collect();
        let mut silenced = Vec::new();
        for (item, edit) in &edits {
            if let Edit::Silenced(blanked) = edit {
                std::fs::write(item.under(&tree.0), blanked).map_err(Error::Scratch)?;
                silenced.push((*item).clone());
            }
        }
        let bare: HashMap<_, _> = silenced.iter().zip(checker.check(&tree.0, &silenced).0).collect();

        let grade = |(item, had): &(RelPath, Option<u32>)| {
            let (grade, reason) = match (counts.get(item), edits.get(item), bare.get(item)) {
                (Some(Err(why)), ..) | (Some(Ok(0)), _, Some(Err(why))) => (Grade::Unknown, Some(why.clone())),
                (_, Some(Edit::Gone(why) | Edit::Broken(why)), _) => (Grade::Broken, Some(why.clone())),
                (Some(Ok(1..)), ..) => (Grade::Dirty, None),
                (.., Some(Ok(hidden @ 1..))) => {
                    (Grade::Suppressed, Some(format!("new directives hide {hidden} of its findings")))
                }
                _ if *had == Some(0) => return None,
                _ => (Grade::Fixed, None),
            };
            Some((
                item.clone(),
                ItemVerdict { grade, findings: counts.get(item).and_then(|count| count.clone().ok()), reason },
            ))
        };
        Ok(self.items.iter().filter_map(grade).collect())
    }

    /// All that can be said of one edit without counting findings.
    fn inspect(
        &self,
        checker: &Checker,
        directives: &Directives,
        change: &Change,
        tree: &Path,
        contents: &Contents,
    ) -> Edit {
        let after = match change.after {
            None => return Edit::Gone("deleted".into()),
            Some(entry) if !entry.is_regular() => return Edit::Gone("replaced by a link or a special file".into()),
            Some(Entry { kind, .. }) if Some(kind) != change.before.map(|entry| entry.kind) => {
                return Edit::Broken("its mode changed".into());
            }
            Some(entry) => bytes_to_text(&contents[&entry.hash]),
        };
        let before = bytes_to_text(&self.seed.read(&change.path));
        let language = Language {
            comment: &checker.settings.comment,
            is_shell: checker.settings.format == CheckerFormat::Shellcheck,
        };
        let unparsed = || {
            // Most edits pass the first parse check, and then the seed need not be asked.
            let first = checker.parse(0, tree, &change.path).err()?;
            let parser = checker.parser_of(&self.seed.root, &change.path).ok()?;
            let why = if parser == 0 { first } else { checker.parse(parser, tree, &change.path).err()? };
            Some(format!("it no longer parses: {}", why.replace(&*tree.to_string_lossy(), ".")))
        };
        match unparsed().or_else(|| language.gutted(&before, &after)).or_else(|| directives.evasion(&before, &after)) {
            Some(why) => Edit::Broken(why),
            None => {
                directives.blanked(&before, &after).map_or(Edit::Plain, |text| Edit::Silenced(text_to_bytes(&text)))
            }
        }
    }
}

enum Edit {
    /// There is no file to check.
    Gone(String),
    Broken(String),
    /// With the file as it would be without its new directives.
    Silenced(Vec<u8>),
    Plain,
}
