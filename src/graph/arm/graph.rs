//! The checked form of an arm.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::Contract;
use super::ask::Ask;
use super::modes::{Reducer, Schedule};
use super::route::Table;
use super::topology::Topology;
use crate::config::{Source, Span};
use crate::model::{ArmSource, Fields, NodeKind, Settings};

/// One way of doing the job, checked and ready to run.
#[derive(Debug)]
pub struct Arm {
    pub name: String,
    pub description: String,
    pub schedule: Schedule,
    pub graph: Graph,
    pub source: ArmSource,
    /// The parameters that it uses, with their values.
    pub params: Fields,
}

/// Nodes are named by their index here. An empty list of targets is the end.
#[derive(Debug)]
pub struct Graph {
    pub start: usize,
    pub nodes: Vec<Arc<Node>>,
    pub reducers: BTreeMap<String, Reducer>,
    pub topology: Topology,
    /// Work on an item that has begun goes before the first node of another.
    pub is_item_by_item: bool,
    pub(super) source: Source,
}

/// One step of a graph.
#[derive(Debug)]
pub struct Node {
    /// With its subgraphs: `verify/lint`.
    pub name: Arc<str>,
    pub work: Work,
    pub contract: Option<Contract>,
    /// A corpus-scope node's number among those of its whole arm.
    pub corpus_bit: Option<usize>,
    /// For a subgraph: all of its nodes are.
    pub read_only: bool,
    pub exit: Exit,
    pub max_visits: Option<u32>,
    pub on_limit: Option<Vec<usize>>,
    pub retries: u32,
    pub on_error: Option<Vec<usize>>,
    pub timeout: Option<Duration>,
    pub each: Option<String>,
    /// The folder of the file that holds its template, if that asks for `here`.
    pub here: Option<String>,
    /// The arm's parameters, if its templates ask for `params`.
    pub params: Option<Fields>,
    pub(super) spans: Spans,
}

/// Where a node's parts stand in its file.
#[derive(Debug, Default)]
pub(super) struct Spans {
    pub name: Span,
    /// `prompt`, `run` or `graph`.
    pub work: Span,
    pub each: Span,
    pub inputs: Span,
    pub outputs: Span,
}

/// What a node does when it runs.
#[derive(Debug)]
pub enum Work {
    Agent {
        agent: String,
        prompt: Source,
        keep: bool,
    },
    Ask(Box<Ask>),
    Command(Vec<String>),
    Predict(Box<crate::router::Router>),
    Sweep,
    Pass,
    Graph {
        graph: Box<Graph>,
        mapping: Option<Mapping>,
    },
    Program(String),
}

impl Work {
    /// The experiment's agent whose model it may call.
    pub fn agent(&self) -> Option<&str> {
        match self {
            Self::Agent { agent, .. } => Some(agent),
            Self::Ask(ask) => Some(&ask.agent),
            Self::Program(_) => Some(Settings::PROGRAM_AGENT),
            Self::Command(_) | Self::Predict(_) | Self::Sweep | Self::Pass | Self::Graph { .. } => {
                None
            }
        }
    }

    /// Whether it works in a workspace, where it could change files. A subgraph's nodes say so themselves.
    pub fn may_edit(&self) -> bool {
        match self {
            Self::Agent { .. } | Self::Command(_) | Self::Program(_) => true,
            Self::Ask(_) | Self::Predict(_) | Self::Sweep | Self::Pass | Self::Graph { .. } => {
                false
            }
        }
    }

    /// Whether a node that sees only its templates and named fields may need this field.
    pub fn may_read(&self, field: &str) -> bool {
        let is_sent =
            matches!(self, Self::Ask(ask) if ask.sent_fields().any(|(name, _)| name == field));
        is_sent || self.templates().any(|text| text.contains(field))
    }

    pub fn templates(&self) -> Box<dyn Iterator<Item = &str> + '_> {
        match self {
            Self::Agent { prompt, .. } => Box::new([prompt.text.as_str()].into_iter()),
            Self::Ask(ask) => Box::new(ask.templates().map(|source| source.text.as_str())),
            Self::Command(run) => Box::new(run.iter().map(String::as_str)),
            Self::Predict(_) | Self::Sweep | Self::Pass | Self::Graph { .. } | Self::Program(_) => {
                Box::new(std::iter::empty())
            }
        }
    }
}

/// Each map is from the destination's field to the source's.
#[derive(Debug, PartialEq)]
pub struct Mapping {
    pub inputs: BTreeMap<String, String>,
    pub outputs: BTreeMap<String, String>,
}

/// How a node chooses what comes after it.
#[derive(Debug)]
pub enum Exit {
    Next(Vec<usize>),
    Routes(Table),
}

impl Node {
    /// `None` for a subgraph, which does no work of its own.
    pub fn kind(&self) -> Option<NodeKind> {
        match self.work {
            Work::Agent { .. } => Some(NodeKind::Agent),
            Work::Ask(_) => Some(NodeKind::Ask),
            Work::Command(_) => Some(NodeKind::Command),
            Work::Predict(_) => Some(NodeKind::Predict),
            Work::Sweep => Some(NodeKind::Sweep),
            Work::Pass => Some(NodeKind::Pass),
            Work::Program(_) => Some(NodeKind::Program),
            Work::Graph { .. } => None,
        }
    }

    pub fn subgraph(&self) -> Option<&Graph> {
        if let Work::Graph { graph, .. } = &self.work {
            Some(graph)
        } else {
            None
        }
    }

    pub fn table(&self) -> Option<&Table> {
        if let Exit::Routes(table) = &self.exit {
            Some(table)
        } else {
            None
        }
    }

    pub fn short_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// Whether it can set several runs going at once for one item.
    pub fn fans_out(&self) -> bool {
        self.each.is_some() || self.forks().iter().any(|fork| fork.len() > 1)
    }

    /// The sets of nodes that can start together after it.
    pub(super) fn forks(&self) -> Vec<Vec<usize>> {
        let mut forks = match &self.exit {
            Exit::Routes(table) if !table.all => {
                table.rows.iter().map(|row| row.to.clone()).collect()
            }
            _ => vec![self.targets()],
        };
        forks.extend(self.on_error.iter().chain(&self.on_limit).cloned());
        forks
    }

    /// The corpus-scope nodes that it is or holds, as bits.
    pub fn corpus_bits(&self) -> u64 {
        let inner = self.subgraph().into_iter().flat_map(|graph| &graph.nodes);
        inner.fold(
            self.corpus_bit.map_or(0, |corpus_bit| 1 << corpus_bit),
            |corpus_bits, node| corpus_bits | node.corpus_bits(),
        )
    }

    /// Every node that a successful run can lead to.
    pub(super) fn targets(&self) -> Vec<usize> {
        match &self.exit {
            Exit::Next(targets) => targets.clone(),
            Exit::Routes(table) => table.rows.iter().flat_map(|row| row.to.clone()).collect(),
        }
    }

    pub(super) fn successors(&self) -> Vec<usize> {
        let mut all = self.targets();
        all.extend(self.on_error.iter().chain(&self.on_limit).flatten());
        all.sort_unstable();
        all.dedup();
        all
    }
}

impl Graph {
    /// Every node in walking order, each subgraph's after its own.
    pub fn all_nodes(&self) -> Vec<&Arc<Node>> {
        let mut all = Vec::new();
        for node in self.topology.order.iter().map(|index| &self.nodes[*index]) {
            all.push(node);
            all.extend(node.subgraph().into_iter().flat_map(Self::all_nodes));
        }
        all
    }

    pub fn target_names(&self, targets: &[usize]) -> Vec<String> {
        if targets.is_empty() {
            return vec!["end".into()];
        }
        targets
            .iter()
            .map(|target| self.nodes[*target].name.to_string())
            .collect()
    }
}
