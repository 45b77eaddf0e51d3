//! What a node's keys mean in the file that it stands in: names, counts and routing tables.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use toml::Spanned;

use super::Reducer;
use super::file::{RowFile, Targets};
use super::route::{Condition, Row, Table, Test};
use crate::config::{Diagnostics, Source, Span, nearest};

const MAX_BRANCHES: usize = 64;
const MAX_REPEATS: u32 = 1000;

/// A part of a graph, or the complaints about its file.
pub type Built<T> = Result<T, Diagnostics>;
/// By field, how the values of branches are merged.
pub type Reducers = BTreeMap<String, Reducer>;

/// The file that a node stands in.
pub struct FileContext<'a> {
    pub source: &'a Source,
    /// Of its nodes, in their order.
    pub names: Vec<&'a str>,
    /// The subgraphs that it lies in, as in `verify/`.
    pub prefix: &'a str,
    pub reducers: &'a Reducers,
}

impl FileContext<'_> {
    pub fn count(&self, key: &Option<Spanned<u32>>, least: u32) -> Built<Option<u32>> {
        match key {
            Some(count) if !(least..=MAX_REPEATS).contains(count.get_ref()) => {
                Err(self.source.error(
                    count.span(),
                    format!("{count} is out of range"),
                    format!("choose from {least} to {MAX_REPEATS}"),
                ))
            }
            _ => Ok(key.as_ref().map(|count| *count.get_ref())),
        }
    }

    pub fn index(&self, name: &str, span: Span) -> Built<usize> {
        self.names
            .iter()
            .position(|known| *known == name)
            .ok_or_else(|| {
                self.source.error(
                    span,
                    format!("there is no node `{name}`"),
                    nearest(
                        name,
                        self.names
                            .iter()
                            .copied()
                            .chain(["end"])
                            .filter(|known| *known != name),
                    ),
                )
            })
    }

    pub fn targets(&self, targets: &Spanned<Targets>) -> Built<Vec<usize>> {
        let names = match targets.get_ref() {
            Targets::One(name) => std::slice::from_ref(name),
            Targets::Many(names) => names,
        };
        if names.len() > MAX_BRANCHES {
            let message = format!("more than {MAX_BRANCHES} branches would run side by side");
            return Err(self
                .source
                .error(targets.span(), message, "use one node with `each`"));
        }
        let nodes = names
            .iter()
            .filter(|name| *name != "end")
            .map(|name| self.index(name, targets.span()));
        let mut nodes = nodes.collect::<Built<Vec<_>>>()?;
        nodes.sort_unstable();
        nodes.dedup();
        Ok(nodes)
    }

    pub fn table(&self, rows: &Spanned<Vec<RowFile>>, all: bool) -> Built<Table> {
        let condition = |(field, value): (&Spanned<String>, &serde_json::Value)| {
            let test = Test::parse(value).ok_or_else(|| {
                let remedy = "write a value, a list of values, `{ min = 1, max = 9 }` or `{ empty \
                    = false }`";
                self.source
                    .error(field.span(), format!("{value} is not a test"), remedy)
            })?;
            Ok(Condition {
                field: field.get_ref().clone(),
                test,
                span: field.span(),
            })
        };
        let row = |row: &RowFile| {
            let when = row.when.iter().map(condition).collect::<Built<_>>()?;
            Ok(Row {
                when,
                to: self.targets(&row.to)?,
                span: row.to.span(),
            })
        };
        Ok(Table {
            all,
            rows: rows.get_ref().iter().map(row).collect::<Built<_>>()?,
            cases: OnceLock::new(),
            types: OnceLock::new(),
            span: rows.span(),
        })
    }
}
