//! Cells in rows and columns, as CSV files and workbooks have them: which row is the header, and
//! whether the rest fit it.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use regex::regex;

use super::line::{Cell, Line, Position, Problem, Take};
use crate::model::column_key;

/// The header is looked for in so many rows.
pub const FIRST_ROWS: usize = 30;
/// A longer cell is no column's name.
const LONGEST_NAME: usize = 60;

/// One row of cells, of which some is not empty.
pub struct Record {
    pub position: Position,
    pub cells: Vec<String>,
}

impl Record {
    pub fn filled(&self) -> usize {
        self.cells
            .iter()
            .filter(|cell| !cell.trim().is_empty())
            .count()
    }

    /// How many of the wanted columns it names.
    pub fn names(&self, wanted: &[&str]) -> usize {
        let short = self
            .cells
            .iter()
            .filter(|cell| cell.len() <= 4 * LONGEST_NAME);
        let keys: HashSet<_> = short.map(|cell| column_key(cell)).collect();
        wanted
            .iter()
            .filter(|name| keys.contains(&column_key(name)))
            .count()
    }
}

/// The commonest value, and how often it comes. Of equals, the first wins.
pub fn commonest(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let values: Vec<_> = values.collect();
    let counted = values.iter().map(|value| {
        (
            *value,
            values.iter().filter(|other| *other == value).count(),
        )
    });
    counted
        .min_by_key(|(_, count)| Reverse(*count))
        .unwrap_or_default()
}

/// The header's place among the first rows. Only a row with fewer cells can be a title above it,
/// so no data row is ever passed over.
pub fn find_header(first: &[Record], wanted: &[&str]) -> usize {
    let is_below_titles = |position: &usize| {
        first[..*position]
            .iter()
            .all(|row| row.filled() < first[*position].filled())
    };
    let candidates = (0..first.len()).filter(is_below_titles);
    let named = candidates.min_by_key(|position| Reverse(first[*position].names(wanted)));
    let (usual, _) = commonest(first.iter().rev().map(Record::filled));
    let is_title = |row: &&Record| usual > 1 && (row.filled() == 1 || 2 * row.filled() < usual);
    named
        .filter(|position| first[*position].names(wanted) > 0)
        .unwrap_or(first.iter().take_while(is_title).count())
}

/// Whether a row that names no wanted column is more likely data than a header.
fn is_data(head: &Record, below: &[Record]) -> bool {
    head.cells.iter().enumerate().any(|(column, cell)| {
        let cell = cell.trim();
        let is_sentence = cell.chars().count() > LONGEST_NAME
            || cell.contains(' ') && cell.ends_with(['?', '.']) && cell.len() > 12;
        let comes_again = below.iter().any(|row| {
            row.cells
                .get(column)
                .is_some_and(|other| other.trim() == cell)
        });
        !cell.is_empty() && (is_number(cell) || is_sentence || comes_again)
    })
}

fn is_number(cell: &str) -> bool {
    let number = regex!(r"^[-$€£]*[0-9][0-9.,' ]*[%€]?$");
    number.is_match(cell)
}

/// Whether a row is a spreadsheet's sum of those above it.
fn is_total(row: &Record) -> bool {
    let total_pattern = regex!(r"(?i)^((grand |sub)?totals?|sum|summe|gesamt|average):?$");
    let mut cells = row
        .cells
        .iter()
        .map(|cell| cell.trim())
        .filter(|cell| !cell.is_empty());
    cells
        .next()
        .is_some_and(|first| total_pattern.is_match(first))
        && cells.all(is_number)
}

struct Header {
    row: Record,
    /// A column without a name is a spreadsheet's margin, or a data frame's index.
    named: Vec<(usize, Arc<str>)>,
}

impl Header {
    fn new(row: Record) -> Result<Self, Problem> {
        let names = row
            .cells
            .iter()
            .map(|cell| Arc::from(cell.trim()))
            .enumerate();
        let named: Vec<(_, Arc<str>)> = names
            .filter(|(_, name): &(_, Arc<str>)| !name.is_empty())
            .collect();
        let mut seen = HashSet::new();
        if let Some((_, name)) = named.iter().find(|(_, name)| !seen.insert(name)) {
            return Err(Problem::at(
                row.position,
                format!("two columns are named `{name}`. Rename one"),
            ));
        }
        Ok(Self { row, named })
    }

    fn line(
        &self,
        Record {
            position,
            mut cells,
        }: Record,
    ) -> Result<Line, Problem> {
        let width = self.named.last().map_or(0, |(last, _)| last + 1);
        if cells.len() < width || cells[width..].iter().any(|cell| !cell.trim().is_empty()) {
            let remedy = match cells.len() < width {
                true => "Add the missing ones, or remove it if it is no row",
                false => "Put quotes around a cell that holds the separator",
            };
            let why = format!(
                "the header has {width} cells, and this line has {}. {remedy}",
                cells.len()
            );
            return Err(Problem::at(position, why));
        }
        if cells == self.row.cells && self.named.len() > 1 {
            return Err(Problem::at(position, "it repeats the header. Remove it"));
        }
        let cell = |(column, name): &(usize, Arc<str>)| {
            Cell::new(name.clone(), std::mem::take(&mut cells[*column]).into())
        };
        Ok(Line {
            position,
            cells: self.named.iter().map(cell).collect(),
        })
    }
}

pub fn read(
    mut records: impl Iterator<Item = Result<Record, Problem>>,
    wanted: &[&str],
    take: Take,
) -> Result<(), Problem> {
    let mut first: Vec<_> = records
        .by_ref()
        .take(FIRST_ROWS)
        .collect::<Result<_, _>>()?;
    let mut below = first.split_off(find_header(&first, wanted));
    if below.is_empty() {
        return Err(Problem::whole("it is empty"));
    }
    let head = below.remove(0);
    let has_repeat = below.iter().any(|row| row.cells == head.cells);
    if head.names(wanted) == 0 && !has_repeat && is_data(&head, &below) {
        let why = "it looks like a row of data, so the file seems to have no header. Add a first \
                   line that names the columns, such as `question,answer`";
        return Err(Problem::at(head.position, why));
    }
    let header = Header::new(head)?;
    let mut rows = below.into_iter().map(Ok).chain(records).peekable();
    while let Some(row) = rows.next().transpose()? {
        if rows.peek().is_none() && is_total(&row) {
            let why = "it looks like a total of the rows above it. Remove it or, if it is a row, move it up";
            return Err(Problem::at(row.position, why));
        }
        take(header.line(row)?)?;
    }
    Ok(())
}
