//! The items that a simulation walks. Each takes as long as, and goes the way of, a recorded one.

use std::collections::{BTreeSet, HashMap};

use super::error::Error;
use crate::analysis::Record;
use crate::graph::arm::{Exit, Graph, Work};
use crate::model::{Fields, Hash, ItemId, Outcome};

/// The recorded items.
pub struct Items {
    pub ids: Vec<ItemId>,
    /// Of each row, the columns that can decide its way.
    states: HashMap<ItemId, Fields>,
}

fn fields_read<'a>(graph: &'a Graph, names: &mut BTreeSet<&'a str>) {
    for node in &graph.nodes {
        names.extend(node.each.as_deref());
        if let Exit::Routes(table) = &node.exit {
            names.extend(table.fields());
        }
        if let Work::Graph { graph, mapping } = &node.work {
            let maps = mapping
                .iter()
                .flat_map(|mapping| [&mapping.inputs, &mapping.outputs]);
            names.extend(maps.flat_map(|map| map.values()).map(String::as_str));
            fields_read(graph, names);
        }
    }
}

impl Items {
    pub fn from_record(record: &Record) -> Result<Self, Error> {
        let header = record.header();
        let mut read = BTreeSet::new();
        for arm in &record.arms {
            fields_read(&arm.graph, &mut read);
        }
        let mut states = HashMap::new();
        if let Some(settings) = header.settings.rows.as_ref().filter(|_| !read.is_empty()) {
            for mut row in record.folder.rows(header)? {
                row.columns.retain(|name, _| read.contains(name.as_str()));
                states.insert(row.id.clone(), settings.visible(&row));
            }
        }
        Ok(Self {
            ids: record.items(),
            states,
        })
    }
}

/// The items of a simulation, each with the recorded one that it stands for.
pub struct SimulatedItems<'a> {
    recorded: &'a Items,
    pub ids: Vec<ItemId>,
    /// For each of those, the recorded item that it takes after.
    pub sources: Vec<&'a ItemId>,
    /// How many times as much a corpus-scope node has to do.
    pub scale: f64,
}

impl<'a> SimulatedItems<'a> {
    /// Items that take after these, in this order.
    pub fn like(recorded: &'a Items, sources: impl IntoIterator<Item = &'a ItemId>) -> Self {
        let sources: Vec<_> = sources.into_iter().collect();
        // The scheduler starts work of one age in the order of the ids.
        let id = |index| ItemId::new(&format!("{index:09}"));
        Self {
            recorded,
            ids: (0..sources.len()).map(id).collect(),
            sources,
            scale: 1.0,
        }
    }

    /// Some of the recorded items, as they were.
    pub fn subset(recorded: &'a Items, ids: impl IntoIterator<Item = &'a ItemId>) -> Self {
        let sources: Vec<_> = ids.into_iter().collect();
        Self {
            recorded,
            ids: sources.iter().copied().cloned().collect(),
            sources,
            scale: 1.0,
        }
    }

    pub fn whole(recorded: &'a Items) -> Self {
        Self::subset(recorded, &recorded.ids)
    }

    /// Deals the recorded items out again and again, in an order that is shuffled but always the
    /// same. Unlike independent draws, that keeps their mix as it was.
    pub fn resampled(recorded: &'a Items, size: usize) -> Self {
        if size == recorded.ids.len() {
            return Self::whole(recorded);
        }
        let mut shuffled: Vec<_> = recorded.ids.iter().collect();
        shuffled.sort_by_cached_key(|id| Hash::of(id.as_str()));
        Self {
            scale: size as f64 / recorded.ids.len() as f64,
            ..Self::like(recorded, shuffled.into_iter().cycle().take(size))
        }
    }

    pub fn first_state(&self, index: usize) -> Fields {
        let state = self.recorded.states.get(self.sources[index]);
        state.cloned().unwrap_or_default()
    }

    /// A sweep's outcome under the simulated items' ids. `None` for any other, which names no item.
    pub fn renamed(&self, outcome: &Outcome) -> Option<Outcome> {
        let Outcome::Swept(findings) = outcome else {
            return None;
        };
        let pairs = self.ids.iter().zip(&self.sources);
        let found = pairs.filter_map(|(id, source)| Some((id.clone(), *findings.get(*source)?)));
        Some(Outcome::Swept(found.collect()))
    }
}
