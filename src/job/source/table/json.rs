//! JSON Lines, a JSON list of rows, or an object with that list under one key.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use indexmap::IndexMap;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::line::{Cell, Line, Position, Problem, Take};
use crate::config::{open_text, why_unreadable};

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let name = name.trim_end_matches(".gz");
    extensions.iter().any(|extension| name.ends_with(extension))
}

pub fn is_json(path: &Path) -> Result<bool, Problem> {
    let mut start = Vec::new();
    open_text(path)?.take(200).read_to_end(&mut start)?;
    start.retain(|byte| !byte.is_ascii_whitespace());
    let looks_like_it = start.starts_with(b"{\"") || start.starts_with(b"[{\"");
    Ok(looks_like_it || has_extension(path, &[".jsonl", ".ndjson", ".json"]))
}

/// Python writes a missing number as `NaN`, which is no JSON. This makes it `null`.
struct WithoutNan<R> {
    text: R,
    ready: io::Cursor<Vec<u8>>,
    is_in_string: bool,
    is_escaped: bool,
}

impl<R: BufRead> WithoutNan<R> {
    fn refill(&mut self) -> io::Result<()> {
        let mut ready = Vec::new();
        let chunk = self.text.fill_buf()?;
        let mut rest = [0; 2];
        let mut length = chunk.len();
        let mut has_nan = false;
        for (position, &byte) in chunk.iter().enumerate() {
            if !self.is_in_string && byte == b'N' {
                length = position + 1;
                has_nan = true;
                break;
            }
            self.is_in_string ^= byte == b'"' && !self.is_escaped;
            self.is_escaped = byte == b'\\' && !self.is_escaped;
        }
        ready.extend_from_slice(&chunk[..length]);
        self.text.consume(length);
        if has_nan {
            let count = self
                .text
                .by_ref()
                .take(2)
                .chain(&b"  "[..])
                .read_exact(&mut rest)
                .map(|()| 2)?;
            ready.extend_from_slice(&rest[..count]);
            if ready.ends_with(b"NaN") {
                ready.splice(ready.len() - 3.., *b"null");
            }
        }
        self.ready = io::Cursor::new(ready);
        Ok(())
    }
}

impl<R: BufRead> Read for WithoutNan<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.fill_buf()?.is_empty() {
            self.refill()?;
        }
        self.ready.read(buffer)
    }
}

fn open(path: &Path) -> io::Result<impl BufRead> {
    Ok(BufReader::new(WithoutNan {
        text: open_text(path)?,
        ready: io::Cursor::default(),
        is_in_string: false,
        is_escaped: false,
    }))
}

fn cell((column, raw): (String, &RawValue)) -> serde_json::Result<Cell> {
    let value: Value = serde_json::from_str(raw.get())?;
    let is_respelt = value
        .as_number()
        .is_some_and(|number| number.to_string() != raw.get());
    Ok(Cell {
        spelling: is_respelt.then(|| raw.get().to_owned()),
        ..Cell::new(column.trim().into(), value)
    })
}

fn take_row(text: &str, position: Position, take: Take) -> Result<(), Problem> {
    let fields = serde_json::from_str::<IndexMap<String, &RawValue>>(text);
    let cells: serde_json::Result<Vec<_>> =
        fields.and_then(|fields| fields.into_iter().map(cell).collect());
    let why = match cells {
        Ok(cells) if cells.is_empty() => return Ok(()),
        Ok(cells) => return take(Line { position, cells }),
        Err(error) if error.is_data() => "it is no JSON object. Write one for each row".into(),
        Err(_) if text.contains("Infinity") => {
            "it has `Infinity`, which is no JSON. Put it in quotes".into()
        }
        Err(error) => format!(
            "it is not valid JSON, from character {}. Write one object on each line",
            error.column()
        ),
    };
    Err(Problem::at(position, why))
}

/// The lines that are not empty.
fn lines(
    path: &Path,
) -> Result<impl Iterator<Item = Result<(String, Position), Problem>>, Problem> {
    // An old Mac ends its lines with a return alone, which JSON has nowhere inside a line.
    let chunks = open(path)?.lines().map(|line| match line {
        Ok(line) => line.split('\r').map(|part| Ok(part.to_owned())).collect(),
        Err(error) => vec![Err(why_unreadable(&error))],
    });
    let numbered = chunks.flatten().zip(1..).map(|(line, number)| {
        let position = Position::Line(number);
        Ok((line.map_err(|why| Problem::at(position, why))?, position))
    });
    Ok(numbered.filter(|line| !line.as_ref().is_ok_and(|(text, _)| text.trim().is_empty())))
}

/// Whether the file is one JSON value, which holds the rows, and not a row on each line.
fn is_document(path: &Path) -> Result<bool, Problem> {
    let mut lines = lines(path)?;
    let Some((first, _)) = lines.next().transpose()? else {
        return Err(Problem::whole("it is empty"));
    };
    let is_whole = serde_json::from_str::<IgnoredAny>(&first).is_ok();
    if is_whole && lines.next().is_some() {
        return Ok(false);
    }
    Ok(first.trim_start().starts_with('[') || !has_extension(path, &[".jsonl", ".ndjson"]))
}

/// Looks for the list of rows in a document, and hands them over as they are parsed.
struct Rows<'a> {
    take: Take<'a>,
    count: usize,
    /// The key that is being read, and the one under which rows were found.
    key: Option<String>,
    found_under: Option<String>,
    problem: Option<Problem>,
}

impl Rows<'_> {
    fn row(&mut self, raw: &RawValue) -> Result<(), Problem> {
        if let (Some(found), Some(key)) = (&self.found_under, &self.key)
            && found != key
        {
            return Err(Problem::whole(format!(
                "both `{found}` and `{key}` hold a list of rows. Keep one"
            )));
        }
        self.found_under.clone_from(&self.key);
        self.count += 1;
        take_row(raw.get(), Position::Row(self.count), self.take)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Rows<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

/// Methods of a visitor that pass a plain value over.
macro_rules! ignore {
    ($($method:ident($($kind:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $kind)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Rows<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of rows")
    }

    ignore!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(raw) = entries.next_element::<Box<RawValue>>()? {
            // Under a key, a list of anything else describes the dataset.
            let is_rows = raw.get().starts_with('{') || self.found_under == self.key;
            if is_rows && let Err(problem) = self.row(&raw) {
                self.problem = Some(problem);
                return Err(de::Error::custom("a row is refused"));
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        if self.key.is_some() {
            return IgnoredAny.visit_map(fields).map(drop);
        }
        while let Some(key) = fields.next_key()? {
            self.key = Some(key);
            fields.next_value_seed(&mut *self)?;
        }
        Ok(())
    }
}

fn read_document(path: &Path, take: Take) -> Result<usize, Problem> {
    let mut rows = Rows {
        take,
        count: 0,
        key: None,
        found_under: None,
        problem: None,
    };
    let mut json = Deserializer::from_reader(open(path)?);
    match rows.deserialize(&mut json).and_then(|()| json.end()) {
        Ok(()) => Ok(rows.count),
        Err(error) if error.is_io() => Err(io::Error::from(error).into()),
        Err(error) => Err(rows
            .problem
            .unwrap_or(Problem::whole(format!("it is not valid JSON: {error}")))),
    }
}

pub fn read(path: &Path, take: Take) -> Result<(), Problem> {
    if !is_document(path)? {
        return lines(path)?.try_for_each(|line| {
            line.and_then(|(text, position)| take_row(&text, position, take))
        });
    }
    match read_document(path, take)? {
        0 => Err(Problem::whole(
            "it holds no list of rows. Write a list of objects, as pandas does with \
             orient=\"records\", or one object on each line of a .jsonl file",
        )),
        _ => Ok(()),
    }
}
