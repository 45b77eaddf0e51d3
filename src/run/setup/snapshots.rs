//! Taking the snapshots that tasks start from and are judged by.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::secrets::refuse_key_in_tree;
use crate::experiment::{TaskSource, TaskSources};
use crate::job::files::{self, Seed, git};
use crate::llm::meter::Keys;
use crate::model::{
    CorpusSettings, Hash, Row, StoredTasks, Task, WorkspaceTemplate, bytes_to_text,
};
use crate::run::error::Error;
use crate::store::RunFolder;
use crate::workspace::TempTree;
use crate::workspace::process::{Cancel, Scratch};

/// Stores each distinct workspace and overlay once.
pub struct TaskSnapshots<'a> {
    pub sources: &'a TaskSources,
    pub corpus: &'a CorpusSettings,
    /// Takes the trees, as objects.
    pub tree_store: &'a RunFolder,
    pub keys: &'a Keys,
    pub scratch: &'a Scratch,
    pub cancel: &'a Cancel,
}

impl TaskSnapshots<'_> {
    pub fn all(&self, rows: &[Row]) -> Result<StoredTasks, Error> {
        let mut bases = Vec::new();
        let mut places = HashMap::new();
        let mut overlays = HashMap::new();
        let mut tasks = BTreeMap::new();
        for (row, source) in rows.iter().zip(&self.sources.all) {
            if self.cancel.is_cancelled() {
                return Err(Error::Interrupted);
            }
            let key = (&source.folder, &source.revision, &source.setup);
            let base = *places.entry(key).or_insert(bases.len());
            if base == bases.len() {
                bases.push(self.base(source)?);
            }
            if let Some(folder) = source
                .overlay
                .as_ref()
                .filter(|folder| !overlays.contains_key(folder))
            {
                overlays.insert(folder, self.overlay(folder)?);
            }
            let overlay = source.overlay.as_ref().map(|folder| overlays[folder]);
            tasks.insert(
                row.id.clone(),
                Task {
                    base,
                    overlay,
                    tests: None,
                },
            );
        }
        Ok(StoredTasks { bases, tasks })
    }

    fn base(&self, source: &TaskSource) -> Result<WorkspaceTemplate, Error> {
        let folder = &source.folder;
        tracing::info!(folder = %folder.display(), source.revision, "taking a task's workspace");
        let temp_tree = TempTree::new(self.scratch)?;
        let (root, tracked) = match &source.revision {
            None => (folder, git::tracked(folder).unwrap_or_default()),
            Some(revision) => {
                let refuse = |why: std::io::Error| files::Error::Revision {
                    folder: folder.clone(),
                    revision: revision.clone(),
                    why: why.to_string(),
                };
                (
                    &temp_tree.0,
                    git::export(folder, revision, &temp_tree.0).map_err(refuse)?,
                )
            }
        };
        let mut ignore = self.corpus.ignore.clone();
        ignore.extend(
            self.sources
                .secrets
                .iter()
                .filter_map(|secret| pattern_for(secret, folder)),
        );
        Ok(WorkspaceTemplate {
            tree: self.put(&Seed::scan(root, &ignore, &tracked)?)?,
            setup: source.setup.clone(),
            origin: Some(bytes_to_text(folder.as_os_str().as_encoded_bytes())),
        })
    }

    fn overlay(&self, folder: &Path) -> Result<Hash, Error> {
        self.put(&Seed::scan(folder, &["__pycache__".into()], &[])?)
    }

    fn put(&self, tree: &Seed) -> Result<Hash, Error> {
        refuse_key_in_tree(self.keys, tree)?;
        Ok(self.tree_store.put_tree(tree)?)
    }
}

fn pattern_for(secret: &Path, folder: &Path) -> Option<String> {
    let below = secret.strip_prefix(folder).ok()?.to_str()?;
    (!below.is_empty()).then(|| format!("/{}", globset::escape(below)))
}

/// A folder to share that nobody has and no set-up could make is a slip.
pub fn require_shared(corpus: &CorpusSettings, origins: &[&PathBuf]) -> Result<(), Error> {
    let is_missing = |folder: &&crate::model::RelPath| {
        !origins.iter().any(|origin| folder.under(origin).is_dir())
    };
    match corpus
        .share
        .iter()
        .find(is_missing)
        .filter(|_| corpus.setup.is_none())
    {
        Some(folder) => Err(Error::CannotStart(format!(
            "`share` names {folder}, but there is no such folder. Make it, add a `setup` that \
             does, or remove it from the list"
        ))),
        None => Ok(()),
    }
}
