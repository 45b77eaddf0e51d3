//! CSV and its kin. The separator is the one under which the wanted columns appear.

use std::cmp::Reverse;
use std::io::{self, Read};
use std::path::Path;

use csv::{ByteRecord, ReaderBuilder};
use regex::bytes::Regex;

use super::grid::{self, FIRST_ROWS, Record, commonest, find_header};
use super::line::{Position, Problem, Take};
use crate::config::{MAX_LINE, NOT_TEXT, open_text};

const SEPARATORS: [u8; 4] = [b',', b'\t', b';', b'|'];
const MISQUOTED: &str =
    "a quote is not closed where its cell ends. Inside a cell, write \" as \"\"";

/// How a file writes its cells.
#[derive(Clone, Copy)]
struct Dialect {
    separator: u8,
    has_quotes: bool,
    /// A space follows each separator, as people type it.
    is_spaced: bool,
}

/// The text on its way to the CSV reader, with what the reader has not yet made a record of.
struct Source<R> {
    text: R,
    dialect: Dialect,
    unread: Vec<u8>,
    /// How much of `unread` has become records.
    used: usize,
    is_quoted: bool,
    starts_cell: bool,
}

impl<R> Source<R> {
    /// The reader would take a quote after a space for a part of the cell.
    fn drop_spaces(&mut self, chunk: &mut [u8]) -> usize {
        let mut kept = 0;
        for position in 0..chunk.len() {
            let byte = chunk[position];
            if self.starts_cell && byte == b' ' {
                continue;
            }
            self.is_quoted ^= byte == b'"'
                && (self.is_quoted || self.starts_cell || chunk[kept.max(1) - 1] == b'"');
            self.starts_cell =
                !self.is_quoted && [self.dialect.separator, b'\n', b'\r'].contains(&byte);
            chunk[kept] = byte;
            kept += 1;
        }
        kept
    }
}

impl<R: Read> Read for Source<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.unread.drain(..std::mem::take(&mut self.used));
        if self.unread.len() > MAX_LINE {
            return Err(io::Error::other(MISQUOTED));
        }
        loop {
            let read = self.text.read(buffer)?;
            let kept = if self.dialect.is_spaced {
                self.drop_spaces(&mut buffer[..read])
            } else {
                read
            };
            if kept > 0 || read == 0 {
                self.unread.extend_from_slice(&buffer[..kept]);
                return Ok(kept);
            }
        }
    }
}

fn count_lines(text: &[u8]) -> usize {
    let count = |end: u8| text.iter().filter(|byte| **byte == end).count();
    count(b'\n').max(count(b'\r'))
}

/// A row as the file has it.
struct Parsed {
    record: Record,
    /// The reader takes a stray quote for the start of a cell, and swallows the rows after it.
    is_misquoted: bool,
}

/// The rows that are not empty.
fn rows(
    path: &Path,
    dialect: Dialect,
) -> Result<impl Iterator<Item = Result<Parsed, Problem>>, Problem> {
    let between = regex::escape(&char::from(dialect.separator).to_string());
    let cell = format!(r#"(?:"(?:[^"]|"")*" *|[^"{between}][^{between}]*|)"#);
    let well_quoted =
        Regex::new(&format!("(?-u)^{cell}(?:{between}{cell})*$")).expect("a valid pattern");
    let source = Source {
        text: open_text(path)?,
        dialect,
        unread: Vec::new(),
        used: 0,
        is_quoted: false,
        starts_cell: true,
    };
    let mut reader = ReaderBuilder::new()
        .delimiter(dialect.separator)
        .quoting(dialect.has_quotes)
        .has_headers(false)
        .flexible(true)
        .from_reader(source);
    let mut line = 1;
    let mut cells = ByteRecord::new();
    let mut follows_return = false;
    let mut next = move || {
        let start = reader.position().byte();
        let at = |line, why: String| Problem::at(Position::Line(line), why);
        match reader
            .read_byte_record(&mut cells)
            .map_err(csv::Error::into_kind)
        {
            Ok(true) => {}
            Ok(false) => return Ok(None),
            Err(csv::ErrorKind::Io(error)) => {
                return Err(at(line, crate::config::why_unreadable(&error)));
            }
            Err(other) => return Err(at(line, format!("{other:?}"))),
        }
        let length = (reader.position().byte() - start) as usize;
        let source = reader.get_mut();
        let taken = &source.unread[source.used..][..length];
        source.used += length;
        // The reader ends a record at the first half of a CRLF.
        let taken = taken
            .strip_prefix(b"\n")
            .filter(|_| follows_return)
            .unwrap_or(taken);
        follows_return = taken.ends_with(b"\r");
        let blank = taken
            .iter()
            .take_while(|byte| b"\r\n".contains(byte))
            .count();
        let first_line = line + count_lines(&taken[..blank]);
        line += count_lines(taken);
        let text = |cell| match str::from_utf8(cell) {
            Ok(text) if text.contains('\r') => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
            Ok(text) if !text.contains('\0') => Ok(text.to_owned()),
            _ => Err(at(first_line, NOT_TEXT.into())),
        };
        let raw = taken[blank..].trim_ascii_end();
        Ok(Some(Parsed {
            is_misquoted: dialect.has_quotes && raw.contains(&b'"') && !well_quoted.is_match(raw),
            record: Record {
                position: Position::Line(first_line),
                cells: cells.iter().map(text).collect::<Result<_, _>>()?,
            },
        }))
    };
    let all = std::iter::from_fn(move || next().transpose());
    Ok(all.filter(|row| !row.as_ref().is_ok_and(|row| row.record.filled() == 0)))
}

fn find_dialect(path: &Path, wanted: &[&str]) -> Result<Dialect, Problem> {
    let mut rated = Vec::new();
    for separator in SEPARATORS {
        let mut dialect = Dialect {
            separator,
            has_quotes: true,
            is_spaced: false,
        };
        let first = rows(path, dialect)?
            .take(FIRST_ROWS)
            .map(|row| row.map(|row| row.record));
        let first: Vec<_> = match first.collect() {
            Ok(first) => first,
            Err(problem) if rated.is_empty() => return Err(problem),
            Err(_) => continue,
        };
        let table = &first[find_header(&first, wanted)..];
        let Some(head) = table.first() else { continue };
        dialect.is_spaced =
            head.cells.len() > 1 && head.cells[1..].iter().all(|cell| cell.starts_with(' '));
        let (_, fitting) = commonest(table.iter().map(|row| row.cells.len()));
        let rating = (
            head.names(wanted),
            head.filled() > 1,
            fitting,
            head.filled(),
        );
        rated.push((rating, dialect));
    }
    // Of equals the first wins, which is the commoner separator.
    let best = rated.into_iter().min_by_key(|(rating, _)| Reverse(*rating));
    best.map(|(_, dialect)| dialect)
        .ok_or(Problem::whole("it is empty"))
}

pub fn read(path: &Path, wanted: &[&str], take: Take) -> Result<(), Problem> {
    let mut dialect = find_dialect(path, wanted)?;
    // Spreadsheets quote their tab-separated files, and most datasets do not.
    if dialect.separator == b'\t' {
        dialect.has_quotes = rows(path, dialect)?.all(|row| row.is_ok_and(|row| !row.is_misquoted));
    }
    let records = rows(path, dialect)?.map(|row| match row? {
        Parsed {
            record,
            is_misquoted: true,
        } => Err(Problem::at(record.position, MISQUOTED)),
        Parsed { record, .. } => Ok(record),
    });
    grid::read(records, wanted, take)
}
