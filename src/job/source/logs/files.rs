//! Finding the logs, and handing each record to the format that knows it.

use std::collections::BTreeMap;
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::span::{Format, Sink};
use super::{
    batch::Batch, chat::Chat, langfuse::Langfuse, langsmith::LangSmith, litellm::LiteLlm,
    otlp::Otlp, tape::Tape,
};
use crate::config::{open_text, why_unreadable};
use crate::error::{Error, invalid};
use crate::llm::tape;

/// What was found, beside the spans.
#[derive(Default)]
pub struct ReadStats {
    /// Each format, with the setting that makes it log content.
    pub formats: BTreeMap<&'static str, &'static str>,
    /// Lines that are broken, or of no known format.
    pub unread_records: u64,
    /// Files of a folder that are no logs.
    pub unread_files: Vec<PathBuf>,
}

struct Reader<'a> {
    formats: [Box<dyn Format>; 7],
    sink: Sink<'a>,
    reading: ReadStats,
    known_records: u64,
}

impl Reader<'_> {
    fn record(&mut self, record: &Value) {
        if let Value::Array(records) = record {
            return records.iter().for_each(|record| self.record(record));
        }
        match self
            .formats
            .iter_mut()
            .find(|format| format.recognises(record))
        {
            Some(format) => {
                self.known_records += 1;
                self.reading
                    .formats
                    .insert(format.name(), format.content_setting());
                format.read(record, self.sink);
            }
            None => self.reading.unread_records += 1,
        }
    }

    fn records_of(&mut self, path: &Path) -> io::Result<()> {
        let lines = open_text(path)?.lines();
        let mut lines = lines
            .filter(|line| !line.as_ref().is_ok_and(|line| line.trim().is_empty()))
            .peekable();
        let opens_a_value = |line: &str| {
            line.starts_with(['[', '{'])
                && serde_json::from_str::<Value>(line).is_err_and(|why| why.is_eof())
        };
        if matches!(lines.peek(), Some(Ok(line)) if opens_a_value(line.trim())) {
            for record in serde_json::Deserializer::from_reader(open_text(path)?).into_iter() {
                self.record(&record.map_err(io::Error::other)?);
            }
            return Ok(());
        }
        for line in lines {
            self.record(
                &serde_json::from_str(line?.trim_start_matches('\u{feff}')).unwrap_or_default(),
            );
        }
        Ok(())
    }

    /// Says whether the file is a log.
    fn file(&mut self, path: &Path, is_named: bool) -> Result<bool, Error> {
        let (known, unread) = (self.known_records, self.reading.unread_records);
        let result = self.records_of(path);
        let is_log = self.known_records > known;
        if !is_log {
            self.reading.unread_records = unread;
        }
        match result {
            Err(why) if is_log || is_named && why.kind() != io::ErrorKind::InvalidData => {
                Err(invalid(format!(
                    "cannot read the log {}: {}",
                    path.display(),
                    why_unreadable(&why)
                )))
            }
            _ => Ok(is_log),
        }
    }

    fn run_folder(&mut self, path: &Path) -> Result<bool, Error> {
        tape::each_recording(path, |recording| {
            let without_usage =
                || json!({ "model": recording.question.model, "text": "", "input_tokens": null });
            if recording.answer.status == 200 && !recording.is_spare {
                self.record(&tape::line(&recording).unwrap_or_else(without_usage));
            }
        })?;
        Ok(true)
    }

    fn folder(&mut self, path: &Path) -> Result<bool, Error> {
        let known = self.known_records;
        for entry in ignore::WalkBuilder::new(path)
            .standard_filters(false)
            .hidden(true)
            .sort_by_file_path(Ord::cmp)
            .build()
        {
            let file = entry
                .map_err(|why| invalid(format!("cannot read {}: {why}", path.display())))?
                .into_path();
            if file.is_file() && !self.file(&file, false)? {
                self.reading.unread_files.push(file);
            }
        }
        Ok(self.known_records > known)
    }
}

/// Reads files, folders and run folders. The same paths always give the same spans in the same order.
pub fn read(paths: &[PathBuf], sink: Sink) -> Result<ReadStats, Error> {
    let mut reader = Reader {
        formats: [
            Box::new(Otlp::default()),
            Box::new(LangSmith),
            Box::new(LiteLlm),
            Box::new(Langfuse),
            Box::new(Batch::default()),
            Box::new(Tape),
            Box::new(Chat::default()),
        ],
        sink,
        reading: ReadStats::default(),
        known_records: 0,
    };
    for path in paths {
        let is_log = match path.is_dir() {
            true if path.join("journal.jsonl").exists() => reader.run_folder(path)?,
            true => reader.folder(path)?,
            false => reader.file(path, true)?,
        };
        if !is_log {
            let known =
                Vec::from_iter(reader.formats.iter().map(|format| format.name())).join(", ");
            return Err(invalid(format!(
                "{} holds no log that routebench knows. It reads these, as JSON or JSON Lines, plain or .gz: {known}",
                path.display()
            )));
        }
    }
    for format in &mut reader.formats {
        format.finish(reader.sink);
    }
    Ok(reader.reading)
}
