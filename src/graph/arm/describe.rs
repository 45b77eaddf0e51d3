//! An arm in words and as a diagram, and how two arms differ.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{Arm, Exit, Graph, Node, Work};
use crate::config::nearest;
use crate::model::Fields;

/// Mermaid reads `#NN;` as a character, so no label can end its quotes or become markup.
fn label(text: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || " _-.,=:()/".contains(c);
    text.chars()
        .map(|c| {
            if plain(c) {
                c.to_string()
            } else {
                format!("#{};", u32::from(c))
            }
        })
        .collect()
}

impl Graph {
    /// Each edge of a node: its condition, and where it leads.
    fn edges(node: &Node) -> Vec<(String, &[usize])> {
        let mut edges: Vec<(String, &[usize])> = match &node.exit {
            Exit::Next(targets) => vec![(String::new(), targets)],
            Exit::Routes(table) => table
                .rows
                .iter()
                .map(|row| (row.to_string(), &row.to[..]))
                .collect(),
        };
        edges.extend(node.on_error.as_deref().map(|to| ("on error".into(), to)));
        edges.extend(node.on_limit.as_deref().map(|to| ("on limit".into(), to)));
        edges
    }

    /// The graph that holds the node with this full name, and the node.
    pub fn find(&self, name: &str) -> Option<(&Self, &Node)> {
        self.nodes.iter().find_map(|node| {
            if *node.name == *name {
                Some((self, &**node))
            } else {
                node.subgraph()?.find(name)
            }
        })
    }

    fn draw(&self, id: &str, out: &mut String) {
        let indent = "  ".repeat(id.matches('_').count() + 1);
        let _ = writeln!(out, "{indent}{id}_start([start]) --> {id}_{}", self.start);
        for (index, node) in self
            .topology
            .order
            .iter()
            .map(|index| (index, &self.nodes[*index]))
        {
            let visits = node
                .max_visits
                .map(|most| format!(" (at most {most})"))
                .unwrap_or_default();
            let each = node
                .each
                .as_ref()
                .map(|field| format!(" (each of {field})"))
                .unwrap_or_default();
            let text = label(&format!("{}{each}{visits}", node.short_name()));
            if let Some(inner) = node.subgraph() {
                let _ = writeln!(out, "{indent}subgraph {id}_{index} [\"{text}\"]");
                inner.draw(&format!("{id}_{index}"), out);
                let _ = writeln!(out, "{indent}end");
            } else {
                let (open, close) = if node.table().is_some() {
                    ('{', '}')
                } else {
                    ('[', ']')
                };
                let _ = writeln!(out, "{indent}{id}_{index}{open}\"{text}\"{close}");
            }
            for (condition, targets) in Self::edges(node) {
                let arrow = if condition.is_empty() {
                    "-->".into()
                } else {
                    format!("-->|\"{}\"|", label(&condition))
                };
                let end = targets.is_empty().then(|| "done([\"end\"])".to_owned());
                for target in targets.iter().map(usize::to_string).chain(end) {
                    let _ = writeln!(out, "{indent}{id}_{index} {arrow} {id}_{target}");
                }
            }
        }
    }

    /// All that decides what a node does, by aspect.
    fn aspects(&self, node: &Node) -> BTreeMap<&'static str, String> {
        let edge = |(condition, to): (String, &[usize])| {
            format!("{condition} -> {}", self.target_names(to).join(", "))
                .trim()
                .to_owned()
        };
        let all = if node.table().is_some_and(|table| table.all) {
            "all of: "
        } else {
            ""
        };
        let mut aspects = BTreeMap::from([
            (
                "kind",
                format!("{:?} {}", node.kind(), node.corpus_bit.is_some()),
            ),
            (
                "edges",
                format!(
                    "{all}{}",
                    Self::edges(node)
                        .into_iter()
                        .map(edge)
                        .collect::<Vec<_>>()
                        .join("; ")
                ),
            ),
            (
                "contract",
                node.contract
                    .as_ref()
                    .map(|contract| contract.schema.to_string())
                    .unwrap_or_default(),
            ),
            (
                "limits",
                format!("{:?}", (node.max_visits, node.retries, node.timeout)),
            ),
            ("read_only", node.read_only.to_string()),
            ("each", format!("{:?}", node.each)),
            ("params", format!("{:?}", node.params)),
        ]);
        match &node.work {
            Work::Agent {
                agent,
                prompt,
                keep,
            } => {
                aspects.extend([
                    ("agent", agent.clone()),
                    ("prompt", prompt.text.clone()),
                    ("context", keep.to_string()),
                ]);
            }
            Work::Ask(ask) => {
                let texts: Vec<_> = node.work.templates().collect();
                let settings = (
                    ask.temperature,
                    ask.max_output_tokens,
                    &ask.extract,
                    ask.confidence,
                    Vec::from_iter(ask.sent_fields()),
                );
                aspects.extend([
                    ("agent", ask.agent.clone()),
                    ("prompt", texts.join("\n")),
                    ("settings", format!("{settings:?}")),
                ]);
            }
            Work::Predict(router) => aspects.extend([(
                "router",
                crate::model::Hash::of(router.to_json()).to_string(),
            )]),
            Work::Command(run) => aspects.extend([("command", format!("{run:?}"))]),
            Work::Program(command) => aspects.extend([("command", command.clone())]),
            Work::Graph { graph, mapping } => {
                aspects.extend([(
                    "subgraph",
                    format!(
                        "{:?}",
                        (mapping, &graph.nodes[graph.start].name, &graph.reducers)
                    ),
                )]);
            }
            Work::Sweep | Work::Pass => {}
        }
        aspects
    }
}

impl Arm {
    /// The rows that fire, from 1, and where they lead. A state that no run could have is refused,
    /// so that a slip in a user's test does not pass as the last row.
    pub fn route(&self, name: &str, state: &Fields) -> Result<(Vec<usize>, Vec<String>), String> {
        let (graph, node) = self.graph.find(name).ok_or_else(|| {
            let nodes = self.graph.all_nodes();
            format!(
                "{} has no node `{name}`; {}",
                self.name,
                nearest(name, nodes.iter().map(|node| &*node.name))
            )
        })?;
        let table = match &node.exit {
            Exit::Next(targets) => return Ok((Vec::new(), graph.target_names(targets))),
            Exit::Routes(table) => table,
        };
        for (field, kinds) in table.types.get().into_iter().flatten() {
            let value = state.get(field).ok_or(format!(
                "the routes of `{name}` read `{field}`. Add it to the state"
            ))?;
            if !kinds.iter().any(|kind| kind.admits(value)) {
                let shape = kinds[0].shape.name();
                return Err(format!(
                    "`{field}` is {shape}, and no run could set it to {value}. See its contract"
                ));
            }
        }
        let rows = table.decide(|field| state.get(field));
        Ok((
            rows.iter().map(|row| row + 1).collect(),
            graph.target_names(&table.targets(&rows)),
        ))
    }

    pub fn mermaid(&self) -> String {
        let mut out = "flowchart TD\n".to_owned();
        self.graph.draw("n", &mut out);
        out
    }
}

/// In which nodes, prompts and edges two arms differ, a sentence each.
pub fn differences(a: &Arm, b: &Arm) -> Vec<String> {
    let mut found = Vec::new();
    let mut contrast = |what: &str, left: &str, right: &str| {
        if left != right {
            found.push(format!(
                "{what}: `{left}` in {}, `{right}` in {}",
                a.name, b.name
            ));
        }
    };
    let overall = |arm: &Arm| {
        let schedule = arm.schedule.name().to_owned();
        [
            schedule,
            arm.graph.nodes[arm.graph.start].name.to_string(),
            format!("{:?}", arm.graph.reducers).to_lowercase(),
        ]
    };
    for ((what, left), right) in ["schedule", "start", "reducers"]
        .into_iter()
        .zip(overall(a))
        .zip(overall(b))
    {
        contrast(what, &left, &right);
    }
    let aspects = |arm: &Arm, name: &str| {
        arm.graph
            .find(name)
            .map(|(graph, node)| graph.aspects(node))
    };
    let mut others = Vec::new();
    for (arm, other) in [(a, b), (b, a)] {
        for node in arm.graph.all_nodes() {
            match (aspects(arm, &node.name), aspects(other, &node.name)) {
                (Some(only), None) => others.push(format!(
                    "only {} has the node `{}` ({})",
                    arm.name, node.name, only["edges"]
                )),
                (Some(left), Some(right)) if std::ptr::eq(arm, a) => {
                    contrast(
                        &format!("edges of `{}`", node.name),
                        &left["edges"],
                        &right["edges"],
                    );
                    let differing = left
                        .iter()
                        .filter(|(key, value)| **key != "edges" && right.get(*key) != Some(value));
                    others.extend(
                        differing.map(|(key, _)| format!("`{}` differs in its {key}", node.name)),
                    );
                }
                _ => {}
            }
        }
    }
    found.extend(others);
    found
}
