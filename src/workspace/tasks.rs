//! The workspaces of tasks, made from the trees that a run has stored.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::copy::{TempTree, Workspace};
use super::error::Error;
use super::factory::{WorkspaceFactory, WorkspaceSetup};
use crate::job::files::{self, Contents, Globs, Manifest, apply};
use crate::model::{Change, CorpusSettings, Fields, Hash, ItemId, Row, StoredTasks, text_to_os};
use crate::store::RunFolder;
use crate::workspace::process::{Cancel, Scratch, remove_tree};

/// So many bases stay ready on disk. One with a set-up always stays, since that runs only once.
const READY_BASES: usize = 8;
/// What running any code leaves behind, and the agent's own repository.
const LITTER: [&str; 3] = [".git", "__pycache__", ".pytest_cache"];

type Slot = Arc<Mutex<Option<Arc<WorkspaceFactory>>>>;

/// Makes each task's workspace from its stored template.
pub struct Tasks {
    pub stored: StoredTasks,
    /// The folder whose objects hold the trees.
    tree_store: Mutex<RunFolder>,
    corpus: CorpusSettings,
    /// By base, the one that was used last at the end.
    ready: Mutex<VecDeque<(usize, Slot)>>,
    /// The bases that turned out to need the place of the user's folder.
    with_origin: Mutex<BTreeSet<usize>>,
    scratch: Arc<Scratch>,
    cancel: Cancel,
}

impl Tasks {
    pub fn new(
        stored: StoredTasks,
        tree_store: RunFolder,
        mut corpus: CorpusSettings,
        scratch: &Arc<Scratch>,
        cancel: &Cancel,
    ) -> Self {
        corpus.ignore.extend(LITTER.map(String::from));
        Self {
            stored,
            tree_store: Mutex::new(tree_store),
            corpus,
            ready: Mutex::default(),
            with_origin: Mutex::default(),
            scratch: scratch.clone(),
            cancel: cancel.clone(),
        }
    }

    /// A fresh workspace for the row, with these changes made.
    pub fn workspace(
        &self,
        row: &Row,
        changes: &[Change],
        contents: &Contents,
    ) -> Result<Workspace, Error> {
        let workspace = self.factory(&row.id)?.fresh_for(&view(row))?;
        apply(&workspace.root, changes, contents)?;
        Ok(workspace)
    }

    pub fn try_wrap(&self, row: &Row) -> Result<(), Error> {
        self.factory(&row.id)?.try_wrap(&view(row), &self.cancel)
    }

    /// Only ever for a check's own copy.
    pub fn lay_overlay(&self, item: &ItemId, copy: &Workspace) -> Result<(), Error> {
        let overlay = self.stored.tasks[item].overlay;
        overlay.map_or(Ok(()), |tree| self.write(tree, &copy.root).map(drop))
    }

    /// People publish run folders, so a path of this machine is stored only where it is needed.
    /// That is known once every base has been made.
    pub fn to_store(&self) -> StoredTasks {
        let with_origin = self.with_origin.lock();
        let mut stored = self.stored.clone();
        for (index, base) in stored.bases.iter_mut().enumerate() {
            base.origin.take_if(|_| !with_origin.contains(&index));
        }
        stored
    }

    /// Moves the trees into the run folder, so that no hidden test lies near a workspace.
    pub fn move_tree_store(&self, to: &RunFolder) -> Result<(), Error> {
        let mut tree_store = self.tree_store.lock();
        to.copy_objects_of(&tree_store)?;
        remove_tree(std::mem::replace(&mut *tree_store, to.clone()).path());
        Ok(())
    }

    /// Those of the patterns that match no file of any task's workspace.
    pub fn idle_patterns<'a>(&self, patterns: &'a [String]) -> Result<Vec<&'a String>, Error> {
        let mut idle: Vec<_> = patterns
            .iter()
            .map(|pattern| Ok((pattern, Globs::new(&[pattern])?)))
            .collect::<Result<_, Error>>()?;
        let mut bases = self.stored.bases.iter();
        while let Some(base) = bases.next().filter(|_| !idle.is_empty()) {
            let files = self.tree_store.lock().tree(base.tree)?.files;
            idle.retain(|(_, glob)| !files.keys().any(|path| glob.matches(path)));
        }
        Ok(idle.into_iter().map(|(pattern, _)| pattern).collect())
    }

    fn factory(&self, item: &ItemId) -> Result<Arc<WorkspaceFactory>, Error> {
        let base = self.stored.tasks[item].base;
        let slot = self.slot(base);
        let mut slot = slot.lock();
        let of_task = |error| match error {
            Error::Command(key, why) => {
                Error::Command(key, format!("for the task `{item}`, {why}"))
            }
            other => other,
        };
        let factory = slot
            .clone()
            .map_or_else(|| self.make(base), Ok)
            .map_err(of_task)?;
        Ok(slot.insert(factory).clone())
    }

    fn slot(&self, base: usize) -> Slot {
        let mut ready = self.ready.lock();
        let index = ready.iter().position(|(other, _)| *other == base);
        let known = index.and_then(|index| ready.remove(index));
        let slot = known.map(|(_, slot)| slot).unwrap_or_default();
        ready.push_back((base, slot.clone()));
        if ready.len() > READY_BASES && self.corpus.setup.is_none() {
            ready.pop_front();
        }
        slot
    }

    fn make(&self, index: usize) -> Result<Arc<WorkspaceFactory>, Error> {
        let base = &self.stored.bases[index];
        let temp_tree = TempTree::new(&self.scratch)?;
        let manifest = self.write(base.tree, &temp_tree.0)?;
        let origin: Option<PathBuf> = base.origin.as_deref().map(|text| text_to_os(text).into());
        let workspace_setup = WorkspaceSetup {
            origin: origin.as_deref(),
            ignore: &self.corpus.ignore,
            share: &self.corpus.share,
            setup: base.setup.as_deref(),
            wrap: &self.corpus.wrap,
            has_repository: true,
        };
        let factory = WorkspaceFactory::new(
            temp_tree,
            manifest,
            &workspace_setup,
            &self.scratch,
            &self.cancel,
        )?;
        if factory.leads_to_origin() || !self.corpus.share.is_empty() {
            let mut with_origin = self.with_origin.lock();
            with_origin.insert(index);
        }
        Ok(Arc::new(factory))
    }

    fn write(&self, tree: Hash, root: &Path) -> Result<Manifest, Error> {
        let tree_store = self.tree_store.lock().clone();
        let manifest = tree_store.tree(tree)?;
        fs::create_dir_all(root)?;
        for (path, entry) in &manifest.files {
            files::put(root, path, entry.kind, &tree_store.object(entry.hash)?)?;
        }
        for folder in &manifest.empty_dirs {
            files::put_folder(root, folder)?;
        }
        Ok(manifest)
    }
}

fn view(row: &Row) -> Fields {
    let mut view = row.columns.clone();
    view.entry("item").or_insert(row.id.as_str().into());
    view
}
