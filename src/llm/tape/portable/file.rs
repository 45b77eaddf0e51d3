//! Reading a portable tape from a file, however it was saved.

use std::collections::HashMap;
use std::io::BufRead;
use std::path::Path;

use rayon::prelude::*;

use super::line::parse;
use crate::config::{open_text, why_unreadable};
use crate::llm::tape::recording::{Error, Recording};
use crate::model::Hash;

/// So many lines are parsed side by side, and no more of a file is held at once.
const BATCH: usize = 512;

struct Unparsed {
    number: usize,
    text: String,
    id: Hash,
}

/// The lines that are not empty.
fn lines(path: &Path) -> Result<impl Iterator<Item = Result<Unparsed, Error>>, Error> {
    let reader = open_text(path).map_err(|why| Error::Unreadable(path.to_owned(), why))?;
    let mut copies = HashMap::<_, u64>::new();
    Ok(reader.lines().zip(1..).filter_map(move |(text, number)| {
        let text = match text {
            // Files that were joined each bring a byte-order mark.
            Ok(text) => text.trim_start_matches('\u{feff}').trim().to_owned(),
            Err(error) => {
                let why = why_unreadable(&error);
                return Some(Err(Error::BadLine(path.to_owned(), number, why)));
            }
        };
        // Equal lines of one file are samples that happened to agree.
        let hash = Hash::of(&text);
        let copy = copies.entry(hash).or_default();
        *copy += 1;
        let id = Hash::of_parts([&hash.0[..], &copy.to_be_bytes()]);
        (!text.is_empty()).then_some(Ok(Unparsed { number, text, id }))
    }))
}

pub fn read(path: &Path, take: &mut dyn FnMut(Recording)) -> Result<(), Error> {
    let mut lines = lines(path)?.peekable();
    while lines.peek().is_some() {
        let batch = lines.by_ref().take(BATCH).collect::<Result<Vec<_>, _>>()?;
        let recordings: Vec<_> = (batch.par_iter())
            .map(|line| {
                let bad = |why| Error::BadLine(path.to_owned(), line.number, why);
                parse(&line.text, line.id).map_err(bad)
            })
            .collect();
        for recording in recordings {
            take(recording?);
        }
    }
    Ok(())
}
