//! Checks on the shape of one graph: reach, bounds, and what may run side by side.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::tarjan_scc;
use toml::Spanned;

use super::contract::Shape;
use super::flow::writes;
use super::topology::{closure, digraph};
use super::{Graph, Node, Reducer, Work};
use crate::config::{Diagnostics, nearest};

pub fn check(
    graph: &Graph,
    declared: &BTreeMap<Spanned<String>, Reducer>,
) -> Result<(), Diagnostics> {
    let mut problems = Diagnostics::default();
    for (index, node) in graph.nodes.iter().enumerate() {
        let complain = |message: &str, remedy| {
            graph.source.error(
                node.spans.name.clone(),
                format!("`{}` {message}", node.short_name()),
                remedy,
            )
        };
        if !graph.topology.order.contains(&index) {
            problems.add(complain(
                "cannot be reached from `start`",
                "route to it, or remove it",
            ));
        }
        let in_cycle = || {
            closure(graph.nodes.len(), &[index], |from| {
                graph.nodes[from].successors()
            })[index]
        };
        let repeated = node.subgraph().is_some() && (node.each.is_some() || node.retries > 0);
        if node.corpus_bits() != 0 && (repeated || in_cycle()) {
            let message =
                "is or holds a corpus-scope node, which runs once, but it could be entered again";
            problems.add(complain(
                message,
                "move that node out of the loop, `each` or retried subgraph",
            ));
        }
        if node.each.is_some() {
            problems.add(clash(graph, node, node));
        }
    }
    problems.add(unbounded_cycles(graph));
    problems.add(misfit_reducers(graph, declared));
    problems.into_result()?;

    let mut problems = Diagnostics::default();
    for (a, b) in side_by_side(graph) {
        problems.add(clash(graph, &graph.nodes[a], &graph.nodes[b]));
    }
    problems.into_result()
}

/// A node with `max_visits` cuts every cycle through it, but for one through its own `on_limit`.
fn unbounded_cycles(graph: &Graph) -> Diagnostics {
    let endless = |index: usize| match &graph.nodes[index] {
        node if node.max_visits.is_some() => node.on_limit.clone().unwrap_or_default(),
        node => node.successors(),
    };
    let mut problems = Diagnostics::default();
    for component in tarjan_scc(&digraph(graph.nodes.len(), endless)) {
        let mut cycle: Vec<_> = component.iter().map(|node| node.index()).collect();
        cycle.sort_by_key(|node| graph.topology.rank(*node));
        if cycle.len() > 1 || endless(cycle[0]).contains(&cycle[0]) {
            let names: Vec<_> = cycle
                .iter()
                .map(|node| format!("`{}`", graph.nodes[*node].short_name()))
                .collect();
            problems.add(graph.source.error(
                graph.nodes[cycle[0]].spans.name.clone(),
                format!("the loop through {} has no bound", names.join(", ")),
                "give one of its nodes `max_visits`, with an `on_limit` (if any) that leaves the \
                 loop",
            ));
        }
    }
    problems
}

fn misfit_reducers(graph: &Graph, declared: &BTreeMap<Spanned<String>, Reducer>) -> Diagnostics {
    let written: Vec<_> = graph
        .nodes
        .iter()
        .map(|node| (node, writes(graph, node)))
        .collect();
    let mut problems = Diagnostics::default();
    for field in declared.keys().filter(|field| {
        !written
            .iter()
            .any(|(_, all)| all.contains_key(field.get_ref()))
    }) {
        let known: BTreeSet<_> = written
            .iter()
            .flat_map(|(_, all)| all.keys().map(String::as_str))
            .collect();
        problems.add(graph.source.error(
            field.span(),
            format!("no node writes `{field}`"),
            nearest(field.get_ref(), known),
        ));
    }
    for node in &graph.nodes {
        let declared = node.contract.iter().flat_map(|contract| &contract.fields);
        for (name, field, reducer) in
            declared.filter_map(|(name, field)| Some((name, field, graph.reducers.get(name)?)))
        {
            let (fits, wanted) = match reducer {
                Reducer::Sum | Reducer::Min | Reducer::Max => {
                    (matches!(field.shape, Shape::Number { .. }), "a number")
                }
                Reducer::Any | Reducer::All => (field.shape == Shape::Boolean, "a boolean"),
                Reducer::Union => (matches!(field.shape, Shape::List { .. }), "a list"),
            };
            if !fits || field.nullable {
                let message = format!(
                    "`{}` writes `{name}` as {}, which its reducer cannot combine",
                    node.short_name(),
                    field.shape.name()
                );
                problems.add(graph.source.error(
                    node.spans.name.clone(),
                    message,
                    format!("make it {wanted} that is never null, or change the reducer"),
                ));
            }
        }
    }
    problems
}

fn touches_files(node: &Node) -> bool {
    match &node.work {
        Work::Sweep => true,
        Work::Graph { graph, .. } => graph.nodes.iter().any(|node| touches_files(node)),
        work => work.may_edit(),
    }
}

/// What is wrong with `a` and `b` running at once for one item.
fn clash(graph: &Graph, a: &Node, b: &Node) -> Diagnostics {
    let who = match a.name == b.name {
        true => format!("the runs of `{}` for each element go", a.short_name()),
        false => format!("`{}` and `{}` can run", a.short_name(), b.short_name()),
    };
    let mut problems = Diagnostics::default();
    if let Some(editor) = [a, b]
        .into_iter()
        .find(|node| !node.read_only && touches_files(a) && touches_files(b))
    {
        let message = format!(
            "{who} side by side on one item, and `{}` may edit it",
            editor.short_name()
        );
        problems.add(graph.source.error(
            editor.spans.name.clone(),
            message,
            "set `read_only = true`, or run them one after the other",
        ));
    }
    let theirs = writes(graph, b);
    for field in writes(graph, a)
        .keys()
        .filter(|field| theirs.contains_key(*field) && !graph.reducers.contains_key(*field))
    {
        let message = format!("{who} side by side, and write `{field}` without a reducer");
        let remedy = format!(
            "add `{field} = \"sum\"` (or min, max, any, all, union) under `[reduce]`, or rename \
             the field"
        );
        problems.add(graph.source.error(b.spans.name.clone(), message, remedy));
    }
    problems
}

/// Follows every two branches of every fork, in every interleaving that the joins allow.
fn side_by_side(graph: &Graph) -> BTreeSet<(usize, usize)> {
    let shape = &graph.topology;
    let mut stack = Vec::new();
    for fork in graph.nodes.iter().flat_map(|node| node.forks()) {
        stack.extend(
            fork.iter()
                .flat_map(|a| fork.iter().filter(move |b| a < *b).map(move |b| (*a, *b))),
        );
    }
    let mut seen = BTreeSet::new();
    let mut pairs = BTreeSet::new();
    while let Some((a, b)) = stack.pop() {
        if !seen.insert((a.min(b), a.max(b))) || a == b && shape.is_join(a) {
            continue;
        }
        if a != b && !shape.blocks(a, b) && !shape.blocks(b, a) {
            pairs.insert((a.min(b), a.max(b)));
        }
        for (mover, other) in [(a, b), (b, a)]
            .into_iter()
            .filter(|(mover, other)| !shape.blocks(*other, *mover))
        {
            let free =
                |next: &usize| !(shape.closes_loop(mover, *next) && shape.feeds_loop(other, *next));
            stack.extend(
                graph.nodes[mover]
                    .successors()
                    .into_iter()
                    .filter(free)
                    .map(|next| (next, other)),
            );
        }
    }
    pairs
}
