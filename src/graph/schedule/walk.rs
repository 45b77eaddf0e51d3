//! One item's way through one graph: its branches, joins and loops.

use std::sync::Arc;

use serde_json::{Value, json};

use super::state::State;
use super::{Decision, Ending};
use crate::graph::arm::{Exit, Graph, Mapping, Work};
use crate::model::{Fields, ItemId, TaskKey, Written};

/// A route sees only a list's length, so of a longer list than this only that is recorded.
const LONGEST_RECORDED_LIST: usize = 16;

fn abridged(value: &Value) -> Value {
    match value.as_array() {
        Some(list) if list.len() > LONGEST_RECORDED_LIST => json!({ "length": list.len() }),
        _ => value.clone(),
    }
}

/// Where one item stands in one graph or subgraph.
pub struct Walk<'a> {
    pub graph: &'a Graph,
    pub item: usize,
    /// The walk and node whose subgraph this is.
    pub parent: Option<(usize, usize)>,
    pub step: Vec<u32>,
    /// The corpus-scope nodes that it can still reach, as bits.
    pub holds: u64,
    /// Its ending has been handed to its parent.
    pub reported: bool,
    each: Option<Box<Value>>,
    branches: Vec<Branch>,
    visits: Vec<u32>,
    moves: u64,
    /// The merged state of the branches that have reached the end.
    ended: State,
    ending: Ending,
}

struct Branch {
    node: usize,
    state: State,
    phase: Phase,
}

enum Phase {
    Waiting,
    /// It closed a loop at `tail`, and waits for the rest of that round.
    Looping {
        tail: usize,
    },
    Running(Box<NodeVisit>),
}

/// A node at work.
/// Its runs all see the branch's state; what they write is kept apart until the last ends.
#[derive(Default)]
struct NodeVisit {
    left: u32,
    failed: bool,
    elements: Vec<Value>,
    written: State,
}

/// A node that has started, for the scheduler to turn into tasks or subgraph walks.
pub struct Begun {
    pub index: usize,
    pub visit: u32,
    pub elements: u32,
}

impl Branch {
    /// Where it counts as being. A looping branch stays at the tail, so that what it blocks does
    /// not depend on how soon it got there.
    fn position(&self) -> usize {
        if let Phase::Looping { tail } = self.phase {
            tail
        } else {
            self.node
        }
    }

    fn run(&self) -> Option<&NodeVisit> {
        if let Phase::Running(run) = &self.phase {
            Some(run)
        } else {
            None
        }
    }

    fn is_waiting(&self) -> bool {
        matches!(self.phase, Phase::Waiting)
    }
}

impl<'a> Walk<'a> {
    pub fn new(graph: &'a Graph, item: usize, state: State) -> Self {
        Self {
            graph,
            item,
            parent: None,
            step: Vec::new(),
            holds: 0,
            reported: false,
            each: None,
            branches: vec![Branch {
                node: graph.start,
                state,
                phase: Phase::Waiting,
            }],
            visits: vec![0; graph.nodes.len()],
            moves: 0,
            ended: State::default(),
            ending: Ending::Completed,
        }
    }

    pub fn ending(&self) -> Option<Ending> {
        self.branches.is_empty().then_some(self.ending)
    }

    pub fn is_stopped(&self) -> bool {
        self.ending != Ending::Completed
    }

    pub fn take_state(&mut self) -> State {
        std::mem::take(&mut self.ended)
    }

    fn running(&self, node: usize) -> (&State, &NodeVisit) {
        let found = self
            .branches
            .iter()
            .find_map(|b| Some((&b.state, b.run().filter(|_| b.node == node)?)));
        found.expect("a task's node is running")
    }

    /// Counts one of the node's runs as over.
    fn finished(&mut self, node: usize) -> (&State, &mut NodeVisit) {
        let found = self
            .branches
            .iter_mut()
            .find_map(|branch| match &mut branch.phase {
                Phase::Running(run) if branch.node == node => Some((&branch.state, run)),
                _ => None,
            });
        let (state, run) = found.expect("a task's node is running");
        run.left -= 1;
        (state, run)
    }

    fn element(&self, node: usize, element: u32) -> Option<Value> {
        self.running(node)
            .1
            .elements
            .get(element as usize)
            .or(self.each.as_deref())
            .cloned()
    }

    pub fn view(&self, node: usize, element: u32, is_seen: impl Fn(&str) -> bool) -> Fields {
        let mut view = self.running(node).0.fields(is_seen);
        view.extend(
            self.element(node, element)
                .map(|each| ("each".to_owned(), each)),
        );
        view
    }

    /// A walk of the subgraph at `node`; `id` is this walk's own number.
    pub fn enter(
        &self,
        id: usize,
        node: usize,
        step: Vec<u32>,
        graph: &'a Graph,
        mapping: Option<&Mapping>,
    ) -> Self {
        let outer = self.running(node).0;
        let state = mapping.map_or_else(
            || outer.clone(),
            |mapping| {
                outer.export(
                    &mapping.inputs,
                    &graph.reducers,
                    &outer.writer(&self.graph.nodes[node].name, &step),
                )
            },
        );
        let each = self.element(node, step[step.len() - 2]).map(Box::new);
        Self {
            parent: Some((id, node)),
            step,
            each,
            ..Self::new(graph, self.item, state)
        }
    }

    pub fn leave(&mut self, node: usize, step: &[u32], inner: State) {
        let graph = self.graph;
        let state = match &graph.nodes[node].work {
            Work::Graph {
                mapping: Some(mapping),
                ..
            } => inner.export(
                &mapping.outputs,
                &graph.reducers,
                &inner.writer(&graph.nodes[node].name, step),
            ),
            _ => inner,
        };
        self.finished(node).1.written.merge(state);
    }

    pub fn record(&mut self, node: usize, step: &[u32], fields: &Written) {
        let graph = self.graph;
        let (state, run) = self.finished(node);
        if !fields.is_empty() {
            let writer = state.writer(&graph.nodes[node].name, step);
            for (name, value) in fields.iter() {
                run.written.write(
                    &writer,
                    name,
                    Arc::new(value.clone()),
                    graph.reducers.get(name).copied(),
                );
            }
        }
    }

    pub fn fail(&mut self, node: usize) {
        self.finished(node).1.failed = true;
        if self.graph.nodes[node].on_error.is_none() {
            self.ending = Ending::Failed;
        }
    }

    pub fn halt(&mut self, node: usize) {
        self.finished(node);
        self.ending = self.ending.max(Ending::Halted);
    }

    /// Halts at a subgraph that has itself halted, and keeps the state as far as it came.
    pub fn halt_after(&mut self, node: usize) {
        let (state, run) = self.running(node);
        let mut state = state.clone();
        state.merge(run.written.clone());
        self.ended.merge(state);
        self.ending = self.ending.max(Ending::Halted);
    }

    pub fn last_state(&self) -> Fields {
        self.ended.fields(|_| true)
    }

    /// Routes the nodes that are over, and starts all that may start.
    /// `None` if the backstop is passed.
    pub fn advance(&mut self, item: &ItemId, decisions: &mut Vec<Decision>) -> Option<Vec<Begun>> {
        let mut begun = Vec::new();
        loop {
            if self.is_stopped() {
                self.branches
                    .retain(|branch| branch.run().is_some_and(|run| run.left > 0));
                break;
            } else if let Some(over) = self
                .branches
                .iter()
                .position(|b| b.run().is_some_and(|run| run.left == 0))
            {
                self.route(over, item, decisions);
            } else if let Some(free) = self.startable() {
                self.moves += 1;
                if self.moves > self.graph.nodes.len() as u64 && self.moves > self.backstop() {
                    return None;
                }
                begun.extend(self.start(free));
            } else if !self.next_round() {
                break;
            }
        }
        self.holds =
            self.branches
                .iter()
                .filter(|_| !self.is_stopped())
                .fold(0, |holds, branch| {
                    let held = if branch.run().is_some() {
                        0
                    } else {
                        self.graph.nodes[branch.node].corpus_bits()
                    };
                    holds | held | self.graph.topology.corpus_bits_ahead[branch.node]
                });
        if self.branches.is_empty() {
            // An ended walk keeps no memory, since a run has one for each item.
            self.branches = Vec::new();
            self.visits = Vec::new();
        }
        Some(begun)
    }

    /// An upper bound on node starts, to catch a fault in the scheduler. Every cycle has a node
    /// with `max_visits`. Between two visits to such nodes the graph is acyclic, and allows at most
    /// nodes² starts.
    fn backstop(&self) -> u64 {
        let visits: u64 = self
            .graph
            .nodes
            .iter()
            .filter_map(|node| node.max_visits)
            .map(u64::from)
            .sum();
        (visits + 1) * (self.graph.nodes.len() as u64 + 1).pow(2)
    }

    fn startable(&self) -> Option<usize> {
        let shape = &self.graph.topology;
        let waiting = || {
            self.branches
                .iter()
                .enumerate()
                .filter(|(_, branch)| branch.is_waiting())
        };
        let blocked = |node: usize| {
            self.branches.iter().any(|other| {
                shape.blocks(other.position(), node) || other.node == node && other.run().is_some()
            })
        };
        // In a loop with two ways in, joins can wait for each other; the earliest then goes first.
        let earliest = || {
            waiting()
                .filter(|_| self.branches.iter().all(Branch::is_waiting))
                .min_by_key(|(_, b)| shape.rank(b.node))
        };
        waiting()
            .find(|(_, branch)| !blocked(branch.node))
            .or_else(earliest)
            .map(|(position, _)| position)
    }

    fn start(&mut self, position: usize) -> Option<Begun> {
        let Branch {
            node: index,
            mut state,
            ..
        } = self.branches.remove(position);
        let node = &self.graph.nodes[index];
        if self.graph.topology.is_join(index) {
            self.branches
                .extract_if(.., |b| b.node == index && b.is_waiting())
                .for_each(|other| state.merge(other.state));
        }
        if node
            .max_visits
            .is_some_and(|most| self.visits[index] >= most)
        {
            match &node.on_limit {
                Some(targets) => self.send(index, targets, state),
                None => {
                    self.ending = Ending::Halted;
                    self.ended.merge(state);
                }
            }
            return None;
        }
        self.visits[index] += 1;
        let mut run = NodeVisit {
            left: 1,
            ..NodeVisit::default()
        };
        if let Some(field) = &node.each {
            let list = state.get(field).unwrap_or_default();
            run.elements = list.as_array().cloned().unwrap_or_default();
            run.left = run.elements.len() as u32;
            self.graph
                .reducers
                .iter()
                .for_each(|(name, reducer)| run.written.declare(name, *reducer));
        }
        let begun = Begun {
            index,
            visit: self.visits[index],
            elements: run.left,
        };
        self.branches.push(Branch {
            node: index,
            state,
            phase: Phase::Running(Box::new(run)),
        });
        Some(begun)
    }

    fn route(&mut self, position: usize, item: &ItemId, decisions: &mut Vec<Decision>) {
        let Branch {
            node: index,
            mut state,
            phase: Phase::Running(run),
        } = self.branches.remove(position)
        else {
            return;
        };
        let node = &self.graph.nodes[index];
        if run.failed {
            return self.send(index, node.on_error.as_deref().unwrap_or_default(), state);
        }
        state.merge(run.written);
        match &node.exit {
            Exit::Next(targets) => self.send(index, targets, state),
            Exit::Routes(table) => {
                let rows = table.decide(|name| state.get(name));
                let fields = table.fields().into_iter();
                let read = fields
                    .filter_map(|name| Some((name.to_owned(), abridged(&*state.get(name)?))))
                    .collect();
                self.send(index, &table.targets(&rows), state);
                let step = [&self.step[..], &[self.visits[index], 0, 0]].concat();
                decisions.push(Decision {
                    key: TaskKey {
                        node: node.name.clone(),
                        item: Some(item.clone()),
                        step,
                    },
                    rows,
                    read,
                });
            }
        }
    }

    fn send(&mut self, from: usize, targets: &[usize], state: State) {
        if targets.is_empty() {
            return self.ended.merge(state);
        }
        for (&node, state) in targets
            .iter()
            .zip(std::iter::repeat_n(state, targets.len()))
        {
            let phase = if self.graph.topology.closes_loop(from, node) {
                Phase::Looping { tail: from }
            } else {
                Phase::Waiting
            };
            self.branches.push(Branch { node, state, phase });
        }
    }

    /// Sends the innermost loop whose round is over back to its head.
    fn next_round(&mut self) -> bool {
        let shape = &self.graph.topology;
        let busy = |head: usize| {
            self.branches
                .iter()
                .any(|other| other.run().is_some() && shape.feeds_loop(other.node, head))
        };
        let heads = self
            .branches
            .iter()
            .filter(|branch| matches!(branch.phase, Phase::Looping { .. }))
            .map(|branch| branch.node);
        let Some(head) = heads
            .filter(|head| !busy(*head))
            .max_by_key(|head| shape.rank(*head))
        else {
            return false;
        };
        self.branches
            .iter_mut()
            .filter(|branch| branch.node == head)
            .for_each(|branch| branch.phase = Phase::Waiting);
        true
    }
}
