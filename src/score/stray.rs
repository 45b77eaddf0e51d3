//! Changes that no node was entitled to make.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::job::files::{Findings, Globs};
use crate::model::{Change, NodeRun, RelPath};
use crate::workspace::WorkspaceFactory;

/// Who may change what.
pub struct ChangePolicy {
    pub findings: Findings,
    pub may_change: Globs,
    pub workspaces: Arc<WorkspaceFactory>,
}

impl ChangePolicy {
    /// The changes to items, and to the other paths that may change.
    pub(super) fn allowed(&self, changes: &[Change]) -> Vec<Change> {
        let is_allowed = |change: &&Change| {
            self.findings.is_item(change.path.as_str()) || self.may_change.matches(&change.path)
        };
        changes.iter().filter(is_allowed).cloned().collect()
    }

    /// Each stray path with its reason. Without `nodes`, only the end state is known.
    pub(super) fn strays(
        &self,
        changes: &[Change],
        nodes: Option<&[NodeRun]>,
    ) -> BTreeMap<RelPath, String> {
        let mut stray = BTreeMap::new();
        for change in changes {
            let path = change.path.as_str();
            let reason = match (change.before, change.after) {
                _ if self.findings.of(path) == Some(0) => "a clean item was changed",
                _ if self.findings.is_item(path) => continue,
                (None, _) => "a new file",
                (_, None) => "a file that is no item was deleted",
                _ => "a file that is no item was changed",
            };
            stray.insert(change.path.clone(), reason.to_owned());
        }
        stray.extend(
            nodes
                .map(|nodes| self.misconduct(changes, nodes))
                .unwrap_or_default(),
        );
        stray.retain(|path, _| !self.may_change.matches(path));
        stray
    }

    /// Follows each item from the seed through its own nodes' changes.
    /// A gap is someone else's edit.
    fn misconduct(&self, changes: &[Change], nodes: &[NodeRun]) -> BTreeMap<RelPath, String> {
        let outsider = || "it changed while none of its own nodes ran".to_owned();
        let mut found = BTreeMap::new();
        let mut last = HashMap::new();
        let seed = |path: &RelPath| self.workspaces.seed.manifest.files.get(path).copied();
        for (node, change) in nodes
            .iter()
            .flat_map(|node| node.changes().iter().map(move |change| (node, change)))
        {
            let expected = last
                .insert(&change.path, change.after)
                .unwrap_or_else(|| seed(&change.path));
            if node.read_only {
                found.insert(
                    change.path.clone(),
                    format!("the read_only node `{}` changed it", node.key.node),
                );
            } else if expected != change.before && self.findings.is_item(change.path.as_str()) {
                found.entry(change.path.clone()).or_insert_with(outsider);
            }
        }
        let end: HashMap<_, _> = changes
            .iter()
            .map(|change| (&change.path, change.after))
            .collect();
        for path in end
            .keys()
            .chain(last.keys())
            .filter(|path| self.findings.is_item(path.as_str()))
        {
            if end.get(path).copied().unwrap_or_else(|| seed(path))
                != last.get(path).copied().unwrap_or_else(|| seed(path))
            {
                found.entry((*path).clone()).or_insert_with(outsider);
            }
        }
        found
    }
}
