//! A run's own tape: a file of JSON Lines for each session.
//!
//! Each distinct message or tool is written once, and recordings name it by its number. So a
//! growing conversation takes the space of its last request.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::question::Question;
use super::recording::{Error, RecordedReply, Recording, RequestOrigin};
use crate::model::{Fields, Hash, TrialId};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    /// Numbered from 0, in the order of the file.
    Part(Value),
    Recording(Box<Stored>),
}

#[derive(Serialize, Deserialize)]
struct Stored {
    id: Hash,
    /// Its number in the journal's session.
    request: u64,
    place: RequestOrigin,
    model: String,
    messages: Vec<usize>,
    tools: Vec<usize>,
    settings: usize,
    answer: RecordedReply,
}

/// Appends recordings to a session's tape.
pub struct Recorder {
    path: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Made with the first recording.
    file: Option<File>,
    parts: HashMap<Hash, usize>,
    /// After a failed write nothing more is added, so that the torn line stays the last.
    has_failed: bool,
}

impl State {
    fn append(&mut self, path: &Path, lines: &[u8]) -> io::Result<()> {
        if std::mem::replace(&mut self.has_failed, true) {
            return Err(io::Error::other("an earlier write failed"));
        }
        if self.file.is_none() {
            path.parent().map(fs::create_dir_all).transpose()?;
            self.file = Some(File::create(path)?);
        }
        self.file
            .iter_mut()
            .try_for_each(|file| file.write_all(lines))?;
        self.has_failed = false;
        Ok(())
    }
}

impl Recorder {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            state: Mutex::default(),
        }
    }

    /// The recording outlives a `kill -9` once this returns. Gives the digest of the lines that it added.
    pub fn add(&self, request: u64, recording: Recording) -> io::Result<Hash> {
        let Recording {
            id,
            question,
            place,
            answer,
            ..
        } = recording;
        let mut state = self.state.lock();
        let mut lines = Vec::new();
        let mut number = |part: Value| {
            let mut line = serde_json::to_vec(&Line::Part(part)).expect("JSON can be written");
            line.push(b'\n');
            let next = state.parts.len();
            *state.parts.entry(Hash::of(&line)).or_insert_with(|| {
                lines.extend(line);
                next
            })
        };
        let stored = Stored {
            id,
            request,
            place,
            model: question.model,
            messages: question.messages.into_iter().map(&mut number).collect(),
            tools: question.tools.into_iter().map(&mut number).collect(),
            settings: number(question.settings.into()),
            answer,
        };
        serde_json::to_writer(&mut lines, &Line::Recording(Box::new(stored)))?;
        lines.push(b'\n');
        state.append(&self.path, &lines)?;
        Ok(Hash::of(lines))
    }
}

impl Stored {
    fn with_parts(self, parts: &[Box<str>], counted_in: Option<TrialId>) -> Option<Recording> {
        let part = |number: &usize| serde_json::from_str(parts.get(*number)?).ok();
        let settings: Fields = serde_json::from_value(part(&self.settings)?).ok()?;
        Some(Recording {
            id: self.id,
            question: Question {
                model: self.model,
                messages: self.messages.iter().map(part).collect::<Option<_>>()?,
                tools: self.tools.iter().map(part).collect::<Option<_>>()?,
                settings,
                wants_confidence: false,
            },
            place: self.place,
            answer: self.answer,
            has_all_settings: true,
            is_spare: counted_in.is_none(),
            counted_in,
        })
    }
}

/// What a journal says of one request.
pub struct Journalled {
    pub counted_in: Option<TrialId>,
    pub digest: Option<Hash>,
}

/// `requests` are those of the tape's session, by number. Gives how many digests it has met.
pub fn read(
    path: &Path,
    requests: &HashMap<u64, Journalled>,
    take: &mut dyn FnMut(Recording),
) -> Result<usize, Error> {
    let has_digests = requests.values().any(|request| request.digest.is_some());
    let mut met = 0;
    let mut added = Vec::new();
    let unreadable = |error| Error::Unreadable(path.to_owned(), error);
    let mut reader = BufReader::new(File::open(path).map_err(unreadable)?);
    let mut parts = Vec::new();
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        reader.read_until(b'\n', &mut line).map_err(unreadable)?;
        // A kill can tear the last line.
        if !line.ends_with(b"\n") {
            break;
        }
        added.extend_from_slice(&line);
        let damaged = || Error::BadLine(path.to_owned(), number, "the tape is damaged".into());
        match serde_json::from_slice(&line).map_err(|_| damaged())? {
            Line::Part(part) => parts.push(part.to_string().into()),
            Line::Recording(stored) => {
                let known = requests.get(&stored.request);
                let found = Hash::of(std::mem::take(&mut added));
                match known.and_then(|request| request.digest) {
                    Some(digest) if digest != found => return Err(Error::Edited(path.to_owned())),
                    Some(_) => met += 1,
                    // A kill came before the journal could vouch for it.
                    None if has_digests => continue,
                    None => {}
                }
                let trial = known.and_then(|request| request.counted_in);
                take(stored.with_parts(&parts, trial).ok_or_else(damaged)?);
            }
        }
    }
    Ok(met)
}
