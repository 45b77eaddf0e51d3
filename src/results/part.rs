//! A stored trial, or some of its items, as a part of a reported trial.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::step::{Step, labelled_calls};
use crate::graph::arm::Arm;
use crate::job::{Job, WorkspacePolicy};
use crate::model::{
    AgentSettings, ItemId, Journal, NodeKind, NodeRun, Request, Settings, TrialRecord,
};

/// A stored trial, with the items that are taken from it.
#[derive(Clone)]
pub struct Part {
    journal: Arc<Journal>,
    /// Among the journal's trials.
    index: usize,
    /// Among the table's arms, the one whose graph ran.
    pub arm: usize,
    /// Sorted.
    items: Arc<[ItemId]>,
    /// The stored trial has other items too, whose work is left out.
    is_subset: bool,
    /// The names under which its nodes are shown, where those are not their own.
    renamed: HashMap<Arc<str>, String>,
}

impl Part {
    /// All of a stored trial, which had these items.
    pub(super) fn new(
        journal: &Arc<Journal>,
        index: usize,
        arm: usize,
        items: Arc<[ItemId]>,
    ) -> Self {
        Self {
            journal: journal.clone(),
            index,
            arm,
            items,
            is_subset: false,
            renamed: HashMap::new(),
        }
    }

    /// Only what it did for the wanted items, as the work of this arm.
    pub(super) fn subset(&self, arm: usize, is_wanted: impl Fn(&ItemId) -> bool) -> Self {
        let items = self.items.iter().filter(|item| is_wanted(item));
        Self {
            arm,
            items: items.cloned().collect(),
            is_subset: true,
            ..self.clone()
        }
    }

    /// Shows its nodes as those of a subgraph with this name.
    pub(super) fn in_subgraph(self, name: &str) -> Self {
        let nodes: HashSet<_> = self.nodes().map(|run| &run.key.node).collect();
        let rename = |node: &Arc<str>| (node.clone(), format!("{name}/{node}"));
        Self {
            renamed: nodes.into_iter().map(rename).collect(),
            ..self
        }
    }

    pub fn stored(&self) -> &TrialRecord {
        &self.journal.trials[self.index]
    }

    pub(super) fn has(&self, item: &ItemId) -> bool {
        self.items.binary_search(item).is_ok()
    }

    pub(super) fn has_own_workspaces(&self) -> bool {
        Job::new(&self.journal.header.settings).workspace == WorkspacePolicy::PerItem
    }

    /// The field of a final state that is the answer.
    pub(super) fn answer_field(&self) -> Option<&str> {
        self.journal.header.settings.answer_field()
    }

    fn takes(&self, run: &NodeRun) -> bool {
        !self.is_subset || run.key.item.as_ref().is_some_and(|item| self.has(item))
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = &NodeRun> + Clone {
        self.stored().nodes.iter().filter(|run| self.takes(run))
    }

    /// In the order in which they began. Those of abandoned attempts belong only to a whole trial.
    pub fn requests(&self) -> impl Iterator<Item = &Request> + Clone {
        let stored = self.stored();
        let all = stored
            .requests
            .iter()
            .map(|index| &self.journal.requests[*index]);
        all.filter(|request| match request.owner {
            Some((_, node)) => self.takes(&stored.nodes[node]),
            None => !self.is_subset,
        })
    }

    /// The agent that made one of its requests. `arm` is the one that [`Self::arm`] names.
    pub fn agent_of(&self, arm: &Arm, request: &Request) -> Option<&AgentSettings> {
        let settings = &self.journal.header.settings;
        let (_, node) = arm.graph.find(&request.start.node)?;
        let named = node.work.agent().unwrap_or(Settings::PROGRAM_AGENT);
        let variant = &settings.arms[self.stored().id.arm].variant;
        settings.agents.get(variant.agent(named))
    }

    pub(super) fn steps(&self) -> Vec<Step<'_>> {
        let stored = self.stored();
        let mut steps: Vec<_> = stored.nodes.iter().map(Step::new).collect();
        for request in self.requests() {
            if let Some((_, node)) = request.owner {
                steps[node].requests.push(request);
            }
        }
        steps.retain(|step| self.takes(step.run));
        if let [program] = &steps[..]
            && program.run.kind == NodeKind::Program
            && !program.is_call
            && let Some(calls) = labelled_calls(program)
        {
            steps = calls;
        }

        let of_nodes = stored.nodes.iter().flat_map(NodeRun::changes);
        let changes = of_nodes.chain(stored.end.iter().flat_map(|end| &end.changes));
        let changed: HashSet<_> = changes.map(|change| change.path.as_str()).collect();
        let seed = self.journal.header.items.iter();
        let clean = seed.filter(|(_, findings)| *findings == Some(0));
        let clean: HashSet<_> = clean.map(|(item, _)| item.as_str()).collect();
        for step in &mut steps {
            step.is_idle = step
                .item
                .is_some_and(|item| clean.contains(item) && !changed.contains(item));
            step.node = self
                .renamed
                .get(step.node)
                .map_or(step.node, String::as_str);
        }
        steps
    }
}
