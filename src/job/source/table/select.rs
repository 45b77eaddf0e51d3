//! From a file's lines to the rows that an experiment asks for.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::line::Use;
use super::line::{Cell, Line, Position, Problem};
use crate::config::nearest;
use crate::model::{Fields, Hash, ItemId, Row, column_key, sorted_json};

/// More would not fit in memory as rows.
const MAX_BYTES: usize = 1 << 30;
const TOO_LARGE: &str = "its rows take more than 1 GiB. Take some of them with --sample";
/// A message names no more of the columns than this.
const MOST_NAMED: usize = 40;

/// Which rows and columns an experiment needs of a file.
pub struct Request<'a> {
    /// `None` takes a column named `id`, or else the row's number.
    pub id: Option<&'a str>,
    /// By the name that the experiment has for each, which the rows then have too.
    pub uses: &'a BTreeMap<String, Use>,
    /// Why a row cannot be used, if it cannot.
    pub fault_in: &'a dyn Fn(&Fields) -> Option<String>,
    /// Keeps only the rows that [`sample`] would. All are still checked.
    pub sample: Option<usize>,
}

/// The rows that a request gave.
pub struct Selection {
    /// Sorted by id.
    pub rows: Vec<Row>,
    /// Those of the request's names that the file has a column for.
    pub present: BTreeSet<String>,
}

/// A selection while its file is read.
struct Selector<'a> {
    request: &'a Request<'a>,
    folder: &'a Path,
    /// Each column so far, with its `column_key`.
    columns: IndexMap<Arc<str>, Arc<str>>,
    ids: HashMap<ItemId, Position>,
    count: usize,
    /// The first row that has no id, while none has.
    first_without_id: Option<Position>,
    /// By the hash of their ids, each with its size.
    kept: BTreeMap<Hash, (Row, usize)>,
    kept_bytes: usize,
}

impl Request<'_> {
    fn required(&self) -> impl Iterator<Item = &str> {
        let needed = self
            .uses
            .iter()
            .filter(|(_, needs)| **needs != Use::Optional);
        needed.map(|(name, _)| name.as_str()).chain(self.id)
    }
}

/// The place of the cell that a name means: the one of that very name, or else the one like it.
fn find(name: &str, cells: &[Cell], keys: &[Arc<str>]) -> Result<Option<usize>, String> {
    if let Some(position) = cells.iter().position(|cell| *cell.column == *name) {
        return Ok(Some(position));
    }
    let key = column_key(name);
    let mut alike = (0..cells.len()).filter(|position| *keys[*position] == key);
    match (alike.next(), alike.next()) {
        (Some(one), Some(other)) => Err(format!(
            "both `{}` and `{}` read as `{name}`. Rename one",
            cells[one].column, cells[other].column
        )),
        (found, _) => Ok(found),
    }
}

fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(values) => values.iter().map(size).sum(),
        Value::Object(fields) => fields.values().map(size).sum(),
        _ => size_of::<f64>(),
    }
}

impl Selector<'_> {
    fn has_column(&self, name: &str) -> bool {
        let key = column_key(name);
        self.columns.values().any(|other| **other == key)
    }

    fn keys(&mut self, line: &Line) -> Vec<Arc<str>> {
        let key = |cell: &Cell| {
            let known = self.columns.entry(cell.column.clone());
            known
                .or_insert_with(|| column_key(&cell.column).into())
                .clone()
        };
        line.cells.iter().map(key).collect()
    }

    fn id(&mut self, line: &Line, keys: &[Arc<str>]) -> Result<ItemId, String> {
        const EMPTY: &str = "its id is empty. Give it one, or remove the row";
        let column = find(self.request.id.unwrap_or("id"), &line.cells, keys)?;
        let Some(cell) = column.map(|position| &line.cells[position]) else {
            self.first_without_id.get_or_insert(line.position);
            let is_numbered = self.ids.is_empty() && self.request.id.is_none();
            return is_numbered
                .then(|| ItemId::new(&self.count.to_string()))
                .ok_or(EMPTY.into());
        };
        let id = ItemId::new(cell.text().trim());
        if let Some(other) = self.first_without_id {
            return Err(format!(
                "it has an id, and {other} has none. Give every row one"
            ));
        }
        match self.ids.insert(id.clone(), line.position) {
            _ if id.as_str().is_empty() => Err(EMPTY.into()),
            Some(first) => Err(format!(
                "the id `{id}` is a duplicate of {first}'s. Change one"
            )),
            None => Ok(id),
        }
    }

    /// A column that the experiment uses goes by its names there, and any other by its own.
    fn fields(&self, cells: Vec<Cell>, keys: &[Arc<str>]) -> Result<Fields, String> {
        let mut used = BTreeMap::<_, Vec<_>>::new();
        let mut absent = Vec::new();
        for (name, &needs) in self.request.uses {
            match (find(name, &cells, keys)?, needs) {
                (Some(position), _) => {
                    let value = cells[position].converted(needs, self.folder);
                    let value = value.map_err(|why| format!("an arm needs `{name}` as {why}"))?;
                    used.entry(position)
                        .or_default()
                        .push((name.clone(), value));
                }
                (None, Use::Optional | Use::Named) => {}
                (None, Use::Tools | Use::Images) => {
                    absent.push((name.clone(), Value::Array(Vec::new())))
                }
                (None, _) => return Err(format!("it has no `{name}`. Add that")),
            }
        }
        let named = cells.into_iter().enumerate().flat_map(|(position, cell)| {
            used.remove(&position)
                .unwrap_or_else(|| vec![(cell.column.to_string(), cell.into_value())])
        });
        Ok(named.chain(absent).collect())
    }

    fn add(&mut self, line: Line, keys: &[Arc<str>]) -> Result<(), String> {
        self.count += 1;
        let id = self.id(&line, keys)?;
        let columns = self.fields(line.cells, keys)?;
        (self.request.fault_in)(&columns).map_or(Ok(()), Err)?;
        let bytes = columns.values().map(size).sum();
        self.kept
            .insert(Hash::of(id.as_str()), (Row { id, columns }, bytes));
        self.kept_bytes += bytes;
        if self
            .request
            .sample
            .is_some_and(|size| self.kept.len() > size)
        {
            self.kept_bytes -= self.kept.pop_last().map_or(0, |(_, (_, bytes))| bytes);
        }
        if self.kept_bytes > MAX_BYTES {
            return Err(TOO_LARGE.into());
        }
        Ok(())
    }

    fn missing_column(&self) -> Option<Problem> {
        let name = self
            .request
            .required()
            .find(|name| !self.has_column(name))?;
        let remedy = nearest(
            name,
            self.columns.keys().take(MOST_NAMED).map(|column| &**column),
        );
        Some(Problem::whole(format!(
            "there is no column `{name}`; {remedy}"
        )))
    }
}

pub fn select(path: &Path, request: &Request) -> Result<Selection, Problem> {
    if request.sample.is_none() && path.metadata()?.len() > MAX_BYTES as u64 {
        return Err(Problem::whole(TOO_LARGE));
    }
    let mut selector = Selector {
        request,
        folder: path.parent().unwrap_or(Path::new("")),
        columns: IndexMap::new(),
        ids: HashMap::new(),
        count: 0,
        first_without_id: None,
        kept: BTreeMap::new(),
        kept_bytes: 0,
    };
    let wanted: Vec<_> = request
        .required()
        .chain(request.id.is_none().then_some("id"))
        .collect();
    // A column that no line has is a slip in its name, and says more than the first line's lack of it.
    let mut first_problem = None;
    let read = super::read(path, &wanted, &mut |line| {
        let known = selector.columns.len();
        let keys = selector.keys(&line);
        let position = line.position;
        if first_problem.is_none() {
            first_problem = selector
                .add(line, &keys)
                .err()
                .map(|why| Problem::at(position, why));
        } else if selector.columns.len() == known {
            return Ok(());
        }
        first_problem
            .take_if(|_| selector.missing_column().is_none())
            .map_or(Ok(()), Err)
    });
    if selector.count == 0 {
        return Err(read.err().unwrap_or(Problem::whole("it has no rows")));
    }
    if first_problem.is_none() {
        read?;
    }
    selector
        .missing_column()
        .or(first_problem)
        .map_or(Ok(()), Err)?;
    let present = request
        .uses
        .keys()
        .filter(|name| selector.has_column(name))
        .cloned()
        .collect();
    let mut rows: Vec<_> = selector.kept.into_values().map(|(row, _)| row).collect();
    rows.sort_by(|one, other| one.id.cmp(&other.id));
    Ok(Selection { rows, present })
}

fn text_of(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| sorted_json(value), str::to_owned)
}

/// Keeps so many rows. The choice goes by their ids alone, so it is the same on any machine, and a
/// larger sample holds a smaller one. Gives the others.
pub fn sample(rows: &mut Vec<Row>, size: usize) -> Vec<Row> {
    rows.sort_by_cached_key(|row| Hash::of(row.id.as_str()));
    let others = rows.split_off(size.min(rows.len()));
    rows.sort_by(|one, other| one.id.cmp(&other.id));
    others
}

/// SHA-256 over each row's id and cells as text, whatever the file's format and spelling.
pub fn fingerprint(rows: &[Row]) -> Hash {
    let of_row = |row: &Row| {
        let cells = row
            .columns
            .iter()
            .map(|(name, cell)| (column_key(name), text_of(cell)));
        let cells = BTreeSet::from_iter(cells)
            .into_iter()
            .flat_map(|(name, cell)| [name, cell]);
        Hash::of_parts([row.id.to_string()].into_iter().chain(cells)).0
    };
    Hash::of_parts(rows.iter().map(of_row))
}
