//! What the shape of a graph implies: its loops, its joins, and who waits for whom.
//!
//! The join rule. A node that several branches lead to must run once, with all that arrive. It
//! cannot wait for every incoming edge, since a route may never take some of them. It cannot start
//! at the first arrival either, or a longer branch would run it again. So it waits for as long as
//! any live branch could still reach it. A way that goes round one of the node's own loops does not
//! count: that branch belongs to the next round, and waiting for it would never end.

use std::collections::BTreeSet;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsEvent, depth_first_search};

/// The order, loops and joins of one graph's nodes.
#[derive(Debug)]
pub struct Topology {
    /// The reachable nodes, each before all that it leads to without going round a loop.
    pub order: Vec<usize>,
    /// Edges that close a loop, from its tail to its head.
    back_edges: BTreeSet<(usize, usize)>,
    /// Joins, loop heads and corpus-scope nodes.
    /// Any other node has one way in, and nothing to wait for.
    waits: Vec<bool>,
    /// `leads[m][n]`: there is a way from `m` to `n` that does not go round a loop of `n`'s.
    leads: Vec<Vec<bool>>,
    /// `feeds[head][m]`: `m` is inside that head's loop, or on the way into it.
    feeds: Vec<Vec<bool>>,
    /// The corpus-scope nodes that can follow each node, as bits.
    pub corpus_bits_ahead: Vec<u64>,
}

pub(super) fn digraph(count: usize, edges: impl Fn(usize) -> Vec<usize>) -> DiGraph<(), (), usize> {
    let mut graph = DiGraph::default();
    let nodes: Vec<_> = (0..count).map(|_| graph.add_node(())).collect();
    graph.extend_with_edges(
        (0..count)
            .flat_map(|from| edges(from).into_iter().map(move |to| (from, to)))
            .map(|(a, b)| (nodes[a], nodes[b])),
    );
    graph
}

/// The nodes that one or more steps lead to from `from`.
pub(super) fn closure(
    count: usize,
    from: &[usize],
    steps: impl Fn(usize) -> Vec<usize>,
) -> Vec<bool> {
    let mut seen = vec![false; count];
    let mut stack = from.to_vec();
    while let Some(node) = stack.pop() {
        stack.extend(
            steps(node)
                .into_iter()
                .filter(|next| !std::mem::replace(&mut seen[*next], true)),
        );
    }
    seen
}

/// A graph's edges, seen from both ends.
struct Edges<'a> {
    after: &'a [Vec<usize>],
    before: Vec<Vec<usize>>,
    back: &'a BTreeSet<(usize, usize)>,
}

impl Edges<'_> {
    /// Which nodes lie in the loop that begins at `head`. None do if no loop begins there.
    fn loop_body(&self, head: usize) -> Vec<bool> {
        let count = self.after.len();
        let mut tails = self.before[head].clone();
        tails.retain(|tail| self.back.contains(&(*tail, head)));
        if tails.is_empty() {
            return vec![false; count];
        }
        let below_head = closure(count, &[head], |from| {
            let mut onward = self.after[from].clone();
            onward.retain(|to| !self.back.contains(&(from, *to)));
            onward
        });
        let above_tail = closure(count, &tails, |node| {
            if node == head {
                Vec::new()
            } else {
                self.before[node].clone()
            }
        });
        let reaches_tail = |node: usize| above_tail[node] || tails.contains(&node);
        (0..count)
            .map(|node| node == head || below_head[node] && reaches_tail(node))
            .collect()
    }

    /// Which nodes lead to `goal` without going round a loop that it lies in.
    fn leading_to(&self, goal: usize, bodies: &[Vec<bool>]) -> Vec<bool> {
        closure(self.after.len(), &[goal], |to| {
            let begins_a_round = |from: usize| self.back.contains(&(from, to)) && bodies[to][goal];
            let mut sources = self.before[to].clone();
            sources.retain(|from| !begins_a_round(*from));
            sources
        })
    }
}

impl Topology {
    /// For each node, `after` has its successors and `corpus_bits` the corpus-scope nodes in it, as bits.
    pub(super) fn new(after: &[Vec<usize>], corpus_bits: &[u64], start: usize) -> Self {
        let count = after.len();
        let mut order = Vec::new();
        let mut back_edges = BTreeSet::new();
        let graph = digraph(count, |node| after[node].clone());
        depth_first_search(&graph, [NodeIndex::new(start)], |event| match event {
            DfsEvent::BackEdge(tail, head) => {
                back_edges.insert((tail.index(), head.index()));
            }
            DfsEvent::Finish(node, _) => order.insert(0, node.index()),
            _ => {}
        });
        let sources = |to| {
            (0..count)
                .filter(|from| after[*from].contains(&to))
                .collect()
        };
        let edges = Edges {
            after,
            before: (0..count).map(sources).collect(),
            back: &back_edges,
        };
        let bodies: Vec<_> = (0..count).map(|head| edges.loop_body(head)).collect();
        let led_from: Vec<_> = (0..count)
            .map(|goal| edges.leading_to(goal, &bodies))
            .collect();
        let leads = (0..count)
            .map(|m| (0..count).map(|n| led_from[n][m]).collect())
            .collect();
        let feeds = |body: &Vec<bool>| {
            (0..count)
                .map(|m| body[m] || (0..count).any(|inner| body[inner] && led_from[inner][m]))
                .collect()
        };
        let corpus_bits_ahead = |node: usize| {
            let ahead = closure(count, &[node], |m| after[m].clone());
            (0..count)
                .filter(|n| ahead[*n])
                .fold(0, |all, n| all | corpus_bits[n])
        };
        Self {
            waits: (0..count)
                .map(|n| edges.before[n].len() > 1 || bodies[n][n] || corpus_bits[n] != 0)
                .collect(),
            feeds: bodies.iter().map(feeds).collect(),
            corpus_bits_ahead: (0..count).map(corpus_bits_ahead).collect(),
            order,
            back_edges,
            leads,
        }
    }

    pub fn closes_loop(&self, from: usize, to: usize) -> bool {
        self.back_edges.contains(&(from, to))
    }

    /// Whether the branches that arrive at `node` become one.
    pub fn is_join(&self, node: usize) -> bool {
        self.waits[node]
    }

    /// Whether a live branch at `other` keeps `node` from starting.
    pub fn blocks(&self, other: usize, node: usize) -> bool {
        other != node && self.waits[node] && self.leads[other][node]
    }

    /// Whether a live branch at `other` keeps the loop at `head` from its next round.
    pub fn feeds_loop(&self, other: usize, head: usize) -> bool {
        self.feeds[head][other]
    }

    pub fn rank(&self, node: usize) -> usize {
        self.order
            .iter()
            .position(|other| *other == node)
            .unwrap_or(usize::MAX)
    }
}
