//! Reading a journal back, line by line.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use super::error::{Error, at};
use super::sorter::Sorter;
use super::wire::{self, FORMAT};
use super::writer::{SUM_PREFIX, chain};
use crate::model::{Event, Journal};

const SUM_LENGTH: usize = SUM_PREFIX.len() + "01234567\"}\n".len();

/// Where the whole lines end, and their last checksum.
pub(super) struct Tail {
    pub length: u64,
    pub sum: u32,
}

pub(super) fn read_events(
    path: &Path,
    mut each: impl FnMut(Event) -> Result<(), String>,
) -> Result<Tail, Error> {
    let folder = path.parent().unwrap_or(path);
    let file = File::open(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Error::NotARun(folder.to_owned()),
        _ => Error::Io(path.to_owned(), error),
    })?;
    let mut lines = BufReader::new(file);
    let mut line = Vec::new();
    let mut tail = Tail { length: 0, sum: 0 };
    for number in 1.. {
        line.clear();
        let length = lines.read_until(b'\n', &mut line).map_err(at(path))?;
        if line.last() != Some(&b'\n') {
            break;
        }
        if number == 1
            && let Some(format) = format_of(&line).filter(|format| *format > FORMAT.into())
        {
            return Err(Error::Newer(folder.to_owned(), format));
        }
        let damaged = |why| Error::Damaged {
            path: path.to_owned(),
            why: format!("line {number}: {why}"),
        };
        let (event, sum) = parse(&mut line, tail.sum).map_err(damaged)?;
        each(event).map_err(damaged)?;
        tail = Tail {
            length: tail.length + length as u64,
            sum,
        };
    }
    if tail.length == 0 {
        Err(Error::NeverStarted(folder.to_owned()))
    } else {
        Ok(tail)
    }
}

/// Reads the format alone: nothing else in a newer header can be relied on.
fn format_of(line: &[u8]) -> Option<u64> {
    #[derive(serde::Deserialize)]
    struct Line {
        header: Version,
    }
    #[derive(serde::Deserialize)]
    struct Version {
        format: u64,
    }
    serde_json::from_slice::<Line>(line)
        .ok()
        .map(|line| line.header.format)
}

fn parse(line: &mut Vec<u8>, previous: u32) -> Result<(Event, u32), String> {
    // Git on Windows may have changed the line ends of a published run.
    if line.ends_with(b"\r\n") {
        line.remove(line.len() - 2);
    }
    let body = line.len().saturating_sub(SUM_LENGTH);
    let sum = chain(previous, &line[..body]);
    if line[body..] != *format!("{SUM_PREFIX}{sum:08x}\"}}\n").as_bytes() {
        return Err("its checksum does not match".into());
    }
    line.truncate(body);
    line.push(b'}');
    wire::read_event(line)
        .map(|event| (event, sum))
        .map_err(|error| error.to_string())
}

pub(super) fn read(path: &Path) -> Result<(Journal, Tail), Error> {
    let mut sorter: Option<Sorter> = None;
    let tail = read_events(path, |event| match (&mut sorter, event) {
        (Some(sorter), event) => Ok(sorter.add(event)?),
        (None, Event::Header(header)) => {
            sorter = Some(Sorter::new(*header));
            Ok(())
        }
        (None, _) => Err("it is not a header".into()),
    })?;
    let sorter = sorter.expect("a journal with a whole line has a header");
    Ok((sorter.finish(), tail))
}
