//! An item's fields. Each value remembers who wrote it, so that merging branches is a union of
//! sets: the order does not matter, and what both inherited from their fork counts once.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::graph::arm::Reducer;
use crate::model::Fields;

/// Identifies a write. A write sorts after every write that its node could see.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Writer {
    depth: u32,
    node: Arc<str>,
    step: Vec<u32>,
}

#[derive(Clone, Debug, Default)]
struct Cell {
    reducer: Option<Reducer>,
    /// Sorted by writer. Without a reducer only the last is kept.
    /// Branches share them until one writes, so that a fan-out copies nothing.
    writes: Arc<Writes>,
}

#[derive(Clone, Debug, Default)]
struct Writes {
    all: Vec<(Arc<Writer>, Arc<Value>)>,
    /// What they reduce to, once that has been asked.
    reduced: OnceLock<Option<Arc<Value>>>,
}

/// The fields of one item on one branch.
#[derive(Clone, Debug, Default)]
pub struct State {
    depth: u32,
    /// Sorted by name. A state has few fields, and a run has a state for each item.
    cells: Vec<(Arc<str>, Cell)>,
}

impl Cell {
    fn merge(&mut self, other: Self) {
        self.reducer = self.reducer.or(other.reducer);
        if Arc::ptr_eq(&self.writes, &other.writes) {
            return;
        }
        let Writes { all, reduced } = Arc::make_mut(&mut self.writes);
        reduced.take();
        for write in &other.writes.all {
            if let Err(index) = all.binary_search_by(|(writer, _)| writer.cmp(&write.0)) {
                all.insert(index, write.clone());
            }
        }
        if self.reducer.is_none() {
            all.drain(..all.len().saturating_sub(1));
        }
    }

    fn value(&self) -> Option<Arc<Value>> {
        let Some(reducer) = self.reducer else {
            return self.writes.all.last().map(|(_, value)| value.clone());
        };
        let reduce = || self.reduce(reducer).map(Arc::new);
        self.writes.reduced.get_or_init(reduce).clone()
    }

    fn reduce(&self, reducer: Reducer) -> Option<Value> {
        let mut values = self.writes.all.iter().map(|(_, value)| &**value);
        let by_number = |a: &&Value, b: &&Value| {
            a.as_f64()
                .partial_cmp(&b.as_f64())
                .unwrap_or(std::cmp::Ordering::Equal)
        };
        Some(match reducer {
            Reducer::Sum => match values
                .clone()
                .try_fold(0i64, |sum, value| sum.checked_add(value.as_i64()?))
            {
                Some(whole) => whole.into(),
                None => values.filter_map(Value::as_f64).sum::<f64>().into(),
            },
            Reducer::Min => values.min_by(by_number)?.clone(),
            Reducer::Max => values.max_by(by_number)?.clone(),
            Reducer::Any => values.any(|value| *value == true).into(),
            Reducer::All => values.all(|value| *value == true).into(),
            Reducer::Union => {
                let mut all: Vec<_> = values.filter_map(Value::as_array).flatten().collect();
                all.sort_by(|a, b| by_number(a, b).then_with(|| a.to_string().cmp(&b.to_string())));
                all.dedup();
                all.into_iter().cloned().collect()
            }
        })
    }
}

impl State {
    /// A state whose fields come before any node's.
    pub fn given(fields: Fields) -> Self {
        let mut state = Self::default();
        if !fields.is_empty() {
            let writer = state.writer(&"".into(), &[]);
            for (name, value) in fields {
                state.write(&writer, &name, Arc::new(value), None);
            }
        }
        state
    }
    fn cell(&self, name: &str) -> Option<&Cell> {
        self.cells
            .iter()
            .find(|(key, _)| **key == *name)
            .map(|(_, cell)| cell)
    }

    fn put(&mut self, name: &str, cell: Cell) {
        match self.cells.binary_search_by(|(key, _)| (**key).cmp(name)) {
            Ok(index) => self.cells[index].1.merge(cell),
            Err(index) => {
                self.cells.reserve_exact(1);
                self.cells.insert(index, (name.into(), cell));
            }
        }
    }

    pub fn get(&self, name: &str) -> Option<Arc<Value>> {
        self.cell(name)?.value()
    }

    pub fn fields(&self, is_wanted: impl Fn(&str) -> bool) -> Fields {
        self.cells
            .iter()
            .filter(|(name, _)| is_wanted(name))
            .filter_map(|(name, cell)| Some((name.to_string(), Value::clone(&*cell.value()?))))
            .collect()
    }

    pub fn merge(&mut self, other: Self) {
        self.depth = self.depth.max(other.depth);
        if self.cells.is_empty() {
            self.cells = other.cells;
        } else {
            other
                .cells
                .into_iter()
                .for_each(|(name, cell)| self.put(&name, cell));
        }
    }

    /// The identity of a node run that saw this state.
    pub fn writer(&self, node: &Arc<str>, step: &[u32]) -> Arc<Writer> {
        Arc::new(Writer {
            depth: self.depth + 1,
            node: node.clone(),
            step: step.to_vec(),
        })
    }

    pub fn write(
        &mut self,
        writer: &Arc<Writer>,
        name: &str,
        value: Arc<Value>,
        reducer: Option<Reducer>,
    ) {
        self.depth = self.depth.max(writer.depth);
        self.put(
            name,
            Cell {
                reducer,
                writes: Arc::new(Writes {
                    all: vec![(writer.clone(), value)],
                    reduced: OnceLock::new(),
                }),
            },
        );
    }

    /// Gives a reduced field its neutral value, for an `each` over no elements.
    pub fn declare(&mut self, name: &str, reducer: Reducer) {
        self.put(
            name,
            Cell {
                reducer: Some(reducer),
                writes: Arc::default(),
            },
        );
    }

    /// The fields named by `mapping`, from destination to source, for a graph with these reducers.
    /// Where both sides reduce alike the writes cross one by one, so none counts twice on the way
    /// back.
    pub fn export(
        &self,
        mapping: &BTreeMap<String, String>,
        reducers: &BTreeMap<String, Reducer>,
        writer: &Arc<Writer>,
    ) -> Self {
        let mut exported = Self {
            depth: writer.depth,
            cells: Vec::new(),
        };
        for (to, cell) in mapping
            .iter()
            .filter_map(|(to, from)| Some((to, self.cell(from)?)))
        {
            match (reducers.get(to).copied(), cell.value()) {
                (reducer @ Some(_), _) if cell.reducer == reducer => exported.put(to, cell.clone()),
                (reducer, Some(value)) => exported.write(writer, to, value, reducer),
                (_, None) => {}
            }
        }
        exported
    }
}
