//! Which fields each node of a graph finds set, and with which types.

use std::collections::{BTreeMap, BTreeSet};

use super::contract::{Field, Shape};
use super::route::Table;
use super::topology::closure;
use super::{Exit, Graph, Mapping, Node, Reducer, Work};
use crate::config::{Diagnostics, Source, Span, nearest};

/// What is known of a field at one point.
#[derive(Clone, Default)]
pub struct Known {
    /// Its type in each node whose value it can hold.
    types: Vec<Field>,
    /// It is set on every path to this point.
    certain: bool,
}

/// The fields that are known at one point of a graph.
pub type Scope = BTreeMap<String, Known>;

impl Known {
    /// A field that is always there. No `types` means that its type is not known.
    pub fn given(types: Vec<Field>) -> Self {
        Self {
            types,
            certain: true,
        }
    }

    fn declared(field: &Field) -> Self {
        Self {
            types: vec![field.clone()],
            certain: field.required,
        }
    }

    fn add_types(&mut self, types: &[Field]) {
        for kind in types {
            if !self.types.contains(kind) {
                self.types.push(kind.clone());
            }
        }
    }

    fn reduce(&mut self, reducer: Reducer, node: &Node) {
        if node.each.is_some() {
            // With no elements these have no value; the others have 0, false, true or an empty
            // list.
            self.certain = !matches!(reducer, Reducer::Min | Reducer::Max);
        }
        for field in &mut self.types {
            if let (Shape::Number { min, max, .. }, Reducer::Sum)
            | (Shape::List { min, max }, Reducer::Union) = (&mut field.shape, reducer)
            {
                *min = if *min >= 0.0 { 0.0 } else { f64::NEG_INFINITY };
                *max = f64::INFINITY;
            }
        }
    }
}

/// The types of a field that something at `span` reads, if it is sure to be set.
pub fn read<'s>(
    scope: &'s Scope,
    name: &str,
    source: &Source,
    span: &Span,
) -> Result<&'s [Field], Diagnostics> {
    let Some(known) = scope.get(name) else {
        let remedy = if scope.is_empty() {
            "declare it in an earlier node's contract".to_owned()
        } else {
            nearest(name, scope.keys().map(String::as_str))
        };
        let message = format!("no node sets `{name}` before here");
        return Err(source.error(span.clone(), message, remedy));
    };
    if !known.certain {
        let message = format!("`{name}` is not set on every path to here");
        let remedy = format!(
            "require it in a contract on each path; \
             a template can also ask `{{% if {name} is defined %}}`"
        );
        return Err(source.error(span.clone(), message, remedy));
    }
    Ok(&known.types)
}

/// The scope once a node has made these writes.
pub fn overlay(mut scope: Scope, written: &Scope) -> Scope {
    for (name, new) in written {
        let known = scope.entry(name.clone()).or_default();
        if new.certain && !new.types.is_empty() {
            known.types.clear();
        }
        known.types.extend(new.types.clone());
        known.certain |= new.certain;
    }
    scope
}

/// The fields that a successful run of a node can set.
pub fn writes(graph: &Graph, node: &Node) -> Scope {
    let mut written = match &node.work {
        Work::Sweep => [("findings".to_owned(), Known::declared(&Field::count()))].into(),
        Work::Predict(_) => {
            let any_number = super::contract::Shape::Number {
                whole: false,
                min: f64::NEG_INFINITY,
                max: f64::INFINITY,
            };
            [(
                crate::router::Router::FIELD.to_owned(),
                Known::declared(&Field::required(any_number)),
            )]
            .into()
        }
        Work::Graph { graph, mapping } => handed_back(graph, mapping.as_ref()),
        _ => {
            let fields = node.contract.iter().flat_map(|contract| &contract.fields);
            fields
                .map(|(name, field)| (name.clone(), Known::declared(field)))
                .collect()
        }
    };
    if let Work::Ask(ask) = &node.work {
        for (name, field) in ask.fields() {
            written.entry(name).or_insert(Known::declared(&field));
        }
    }
    for (name, known) in &mut written {
        if let Some(reducer) = graph.reducers.get(name) {
            known.reduce(*reducer, node);
        }
    }
    written
}

/// The fields that a subgraph sets in its parent.
fn handed_back(subgraph: &Graph, mapping: Option<&Mapping>) -> Scope {
    let Some(Mapping { inputs, outputs }) = mapping else {
        return Flow::new(subgraph, Scope::new()).at_end();
    };
    let untyped = |name: &String| (name.clone(), Known::given(Vec::new()));
    let end = Flow::new(subgraph, inputs.keys().map(untyped).collect()).at_end();
    outputs
        .iter()
        .filter_map(|(to, from)| Some((to.clone(), end.get(from)?.clone())))
        .collect()
}

/// One way in which a node can hand an item on. The index past the last node is the end.
struct Way {
    to: Vec<usize>,
    kind: WayKind,
}

impl Way {
    fn leads_to_any(&self, marked: &[bool]) -> bool {
        self.to.iter().any(|node| marked[*node])
    }
}

#[derive(Clone, Copy, PartialEq)]
enum WayKind {
    Success,
    Error,
    Limit,
}

fn ways_out(node: &Node, end: usize) -> Vec<Way> {
    let way = |kind, to: Vec<usize>| Way {
        to: if to.is_empty() { vec![end] } else { to },
        kind,
    };
    let successes = match &node.exit {
        Exit::Next(targets) => vec![targets.clone()],
        Exit::Routes(table) if table.all => least_matches(table),
        Exit::Routes(table) => table.rows.iter().map(|row| row.to.clone()).collect(),
    };
    let mut ways = Vec::new();
    ways.extend(successes.into_iter().map(|to| way(WayKind::Success, to)));
    ways.extend(node.on_error.clone().map(|to| way(WayKind::Error, to)));
    ways.extend(node.on_limit.clone().map(|to| way(WayKind::Limit, to)));
    ways
}

/// Where a table with `match = "all"` leads when at most one of its conditions holds.
/// More rows only add branches, and so can only set more fields.
fn least_matches(table: &Table) -> Vec<Vec<usize>> {
    let rows = 0..table.rows.len();
    let is_unconditional = |row: &usize| table.rows[*row].when.is_empty();
    let always: Vec<_> = rows.clone().filter(is_unconditional).collect();
    let with = |row| table.targets(&[&always[..], &[row]].concat());
    rows.map(with).chain([table.targets(&always)]).collect()
}

/// Follows the fields through one graph.
pub struct Flow<'a> {
    pub graph: &'a Graph,
    /// For each node.
    pub writes: Vec<Scope>,
    /// The fields that an item enters the graph with.
    given: Scope,
    /// For each node, and last for the end, which has none.
    ways: Vec<Vec<Way>>,
}

impl<'a> Flow<'a> {
    pub fn new(graph: &'a Graph, given: Scope) -> Self {
        let end = graph.nodes.len();
        let mut ways: Vec<_> = graph.nodes.iter().map(|node| ways_out(node, end)).collect();
        ways.push(Vec::new());
        Self {
            graph,
            writes: graph.nodes.iter().map(|node| writes(graph, node)).collect(),
            given,
            ways,
        }
    }

    pub fn at_end(&self) -> Scope {
        self.scopes().pop().unwrap_or_default()
    }

    /// What each node, and last the end, sees on arrival.
    pub fn scopes(&self) -> Vec<Scope> {
        let all = self.writes.iter().chain([&self.given]);
        let names: BTreeSet<_> = all.flat_map(Scope::keys).collect();
        let count = self.ways.len();
        let mut scopes = vec![Scope::new(); count];
        for name in names {
            let certain = self.certainty(name);
            for (known, first) in self.origins(name) {
                let reached = closure(count, &first, |node| self.unwritten(node, name));
                for node in (0..count).filter(|node| reached[*node] || first.contains(node)) {
                    let seen = scopes[node].entry(name.clone()).or_default();
                    seen.certain = certain[node];
                    seen.add_types(&known.types);
                }
            }
        }
        scopes
    }

    /// Each place where a field gets a value, with the nodes that see that value first.
    fn origins(&self, name: &str) -> Vec<(&Known, Vec<usize>)> {
        let mut origins = Vec::new();
        if let Some(known) = self.given.get(name) {
            origins.push((known, vec![self.graph.start]));
        }
        for (written, ways) in self.writes.iter().zip(&self.ways) {
            if let Some(known) = written.get(name) {
                let successes = ways.iter().filter(|way| way.kind == WayKind::Success);
                origins.push((known, successes.flat_map(|way| way.to.clone()).collect()));
            }
        }
        origins
    }

    fn sets(&self, node: usize, name: &str) -> bool {
        self.writes
            .get(node)
            .and_then(|all| all.get(name))
            .is_some_and(|known| known.certain)
    }

    /// Where an item can go from `node` with `name` as it was.
    fn unwritten(&self, node: usize, name: &str) -> Vec<usize> {
        let keeps = |way: &&Way| way.kind != WayKind::Success || !self.sets(node, name);
        self.ways[node]
            .iter()
            .filter(keeps)
            .flat_map(|way| way.to.clone())
            .collect()
    }

    /// At which nodes the field is always set.
    /// At a join, one branch that is sure to bring it is enough.
    fn certainty(&self, name: &str) -> Vec<bool> {
        let count = self.ways.len();
        let end = self.graph.nodes.len();
        if self.given.get(name).is_some_and(|known| known.certain) {
            return vec![true; count];
        }
        // `on_limit` is taken only after a full pass of the loop, so a field that every pass sets
        // is set there.
        let each_round: Vec<_> = (0..count)
            .map(|node| {
                let limited = self.ways[node].iter().any(|way| way.kind == WayKind::Limit);
                limited && !closure(count, &[node], |from| self.unwritten(from, name))[node]
            })
            .collect();
        let mut certain = vec![false; count];
        for goal in self.graph.topology.order.iter().copied().chain([end]) {
            let has_field = |node: usize, way: &Way| {
                certain[node]
                    || match way.kind {
                        WayKind::Success => self.sets(node, name),
                        WayKind::Limit => each_round[node],
                        WayKind::Error => false,
                    }
            };
            certain[goal] = !self.may_lack(goal, &has_field)[self.graph.start];
        }
        certain
    }

    /// From which nodes an item that lacks a field can come to `goal` and still lack it.
    /// `has_field` says whether the field is set when an item leaves a node by some way.
    fn may_lack(&self, goal: usize, has_field: &impl Fn(usize, &Way) -> bool) -> Vec<bool> {
        let brings = self.surely_brings(goal, has_field);
        self.settle(false, |node, lacks| {
            let is_risky = |way: &Way| {
                !has_field(node, way) && way.leads_to_any(lacks) && !way.leads_to_any(&brings)
            };
            node == goal || self.ways[node].iter().any(is_risky)
        })
    }

    /// From which nodes some branch is sure to bring the field to `goal`, if that is a join.
    fn surely_brings(&self, goal: usize, has_field: &impl Fn(usize, &Way) -> bool) -> Vec<bool> {
        let end = self.graph.nodes.len();
        let joins = goal == end || self.graph.topology.is_join(goal);
        let arrives = self.surely_arrives(goal);
        self.settle(true, |node, brings| {
            let is_sure = |way: &Way| {
                way.leads_to_any(if has_field(node, way) {
                    &arrives
                } else {
                    brings
                })
            };
            joins && node != goal && node != end && self.ways[node].iter().all(is_sure)
        })
    }

    /// From which nodes some branch is sure to come to `goal`, whichever way each node takes.
    fn surely_arrives(&self, goal: usize) -> Vec<bool> {
        let end = self.graph.nodes.len();
        self.settle(true, |node, arrives| {
            let mut ways = self.ways[node].iter();
            node == goal || node != end && ways.all(|way| way.leads_to_any(arrives))
        })
    }

    /// The fixed point of a monotone rule, from all true or all false.
    fn settle(&self, from: bool, rule: impl Fn(usize, &[bool]) -> bool) -> Vec<bool> {
        let mut values = vec![from; self.ways.len()];
        let order: Vec<_> = [self.graph.nodes.len()]
            .into_iter()
            .chain(self.graph.topology.order.iter().rev().copied())
            .collect();
        loop {
            let mut changed = false;
            for node in &order {
                let value = rule(*node, &values);
                changed |= std::mem::replace(&mut values[*node], value) != value;
            }
            if !changed {
                return values;
            }
        }
    }
}
