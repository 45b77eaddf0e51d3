//! What an arm reads of a row, and its checks once the row's columns are known.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::contract::{Field, RESERVED, Shape};
use super::graph::{Arm, Graph, Work};
use super::route::Test;
use super::{flow, reads};
use crate::config::{Diagnostics, template};
use crate::job::table::Use;

/// A field that an arm reads, and what its routes take it for.
#[derive(Clone)]
pub struct Input {
    pub needs: Use,
    /// The texts that routes compare it with.
    choices: Vec<Value>,
}

impl Input {
    /// The type of a column that is read in this way.
    fn field(&self) -> Field {
        Field::required(match self.needs {
            Use::Number => Shape::Number {
                whole: false,
                min: f64::NEG_INFINITY,
                max: f64::INFINITY,
            },
            Use::Boolean => Shape::Boolean,
            Use::List | Use::Messages | Use::Tools | Use::Images => Shape::List {
                min: 0.0,
                max: f64::INFINITY,
            },
            // A column may hold any other text too, which a table must provide for.
            _ if !self.choices.is_empty() => {
                Shape::Choice([&self.choices[..], &["".into(), "any other".into()]].concat())
            }
            _ => Shape::Text,
        })
    }
}

fn need_of(test: &Test) -> (Use, &[Value]) {
    match test {
        Test::Empty(_) => (Use::Text, &[]),
        Test::Within(..) => (Use::Number, &[]),
        Test::OneOf(values) => match values[0] {
            Value::Number(_) => (Use::Number, &[]),
            Value::Bool(_) => (Use::Boolean, &[]),
            _ => (Use::Text, values),
        },
    }
}

fn gather(graph: &Graph, inputs: &mut BTreeMap<String, Input>) {
    let mut note = |name: &str, (needs, choices): (Use, &[Value])| {
        let unseen = Input {
            needs,
            choices: Vec::new(),
        };
        let input = inputs.entry(name.to_owned()).or_insert(unseen);
        input.needs = input.needs.max(needs);
        input.choices.extend_from_slice(choices);
    };
    for node in &graph.nodes {
        for text in node.work.templates().filter(|_| node.corpus_bit.is_none()) {
            let mut names = template::variables(text).unwrap_or_default();
            names.retain(|name| node.params.is_none() || name != super::params::VARIABLE);
            for name in names {
                let needs = if template::guards(text, &name) {
                    Use::Optional
                } else {
                    Use::Any
                };
                note(&name, (needs, &[]));
            }
        }
        let rows = node.table().into_iter().flat_map(|table| &table.rows);
        for condition in rows.flat_map(|row| &row.when) {
            note(&condition.field, need_of(&condition.test));
        }
        if let Work::Ask(ask) = &node.work {
            ask.sent_fields()
                .for_each(|(name, needs)| note(name, (needs, &[])));
        }
        if let Work::Predict(router) = &node.work {
            router
                .rule
                .fields()
                .into_iter()
                .for_each(|name| note(name, (Use::Any, &[])));
        }
        if let Some(name) = &node.each {
            note(name, (Use::List, &[]));
        }
        if let Work::Graph {
            mapping: Some(mapping),
            ..
        } = &node.work
        {
            mapping
                .inputs
                .values()
                .for_each(|name| note(name, (Use::Any, &[])));
        }
    }
    for node in &graph.nodes {
        if let Work::Graph {
            graph,
            mapping: None,
        } = &node.work
        {
            gather(graph, inputs);
        }
    }
}

impl Arm {
    /// The fields that some node sets.
    pub fn outputs(&self) -> BTreeSet<String> {
        let nodes = self.graph.nodes.iter();
        nodes
            .flat_map(|node| flow::writes(&self.graph, node).into_keys())
            .collect()
    }

    /// The fields that it reads. One that a node also sets need not come from the row.
    pub fn inputs(&self) -> BTreeMap<String, Input> {
        let mut inputs = BTreeMap::new();
        gather(&self.graph, &mut inputs);
        inputs.retain(|name, _| !RESERVED.contains(&name.as_str()) && name != reads::HERE);
        for name in self.outputs() {
            inputs
                .entry(name)
                .and_modify(|input| input.needs = Use::Optional);
        }
        inputs
    }

    /// Checks that each field is set wherever it is read, where rows bring those that `is_column`.
    pub fn check_fields(
        &self,
        is_column: impl Fn(&str, &Input) -> bool,
    ) -> Result<(), Diagnostics> {
        let mut columns = self.inputs();
        columns.retain(|name, input| is_column(name, input));
        reads::check(
            &self.graph,
            columns
                .into_iter()
                .map(|(name, input)| (name, input.field())),
        )
    }
}
