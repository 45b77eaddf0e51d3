//! The run folder: where each thing lies, and how it is opened.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::error::{Error, at};
use super::migrate;
use super::writer::Writer;
use super::{reader, wire};
use crate::model::{ArmSource, Change, Event, Hash, Header, Journal, MARKER, RelPath, TrialId};

/// The summary as JSON, Markdown and HTML.
const REPORTS: [&str; 3] = ["summary.json", "report.md", "report.html"];
/// As `sha256sum` writes them.
/// A later version words its reports differently, so it could not check them otherwise.
pub(super) const REPORT_DIGESTS: &str = "reports.sha256";

/// The path of a run folder, which need not exist yet.
#[derive(Clone, Debug)]
pub struct RunFolder(PathBuf);

/// A name that is safe, and short enough, on any file system.
pub fn slug(text: &str) -> String {
    let safe = |c: char| {
        if c.is_ascii_alphanumeric() || "-._".contains(c) {
            c
        } else {
            '_'
        }
    };
    text.chars()
        .map(safe)
        .skip(text.chars().count().saturating_sub(60))
        .collect()
}

impl RunFolder {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub(super) fn journal_path(&self) -> PathBuf {
        self.0.join("journal.jsonl")
    }

    pub fn tape_path(&self, session: &str) -> PathBuf {
        self.path()
            .join("tapes")
            .join(format!("{}.jsonl", slug(session)))
    }

    pub fn seed(&self) -> PathBuf {
        self.0.join("seed")
    }

    pub fn read(&self) -> Result<Journal, Error> {
        self.read_to_tail().map(|(journal, _)| journal)
    }

    fn read_to_tail(&self) -> Result<(Journal, reader::Tail), Error> {
        let (mut journal, tail) = reader::read(&self.journal_path())?;
        if journal.header.format < migrate::FIRST_WITH_FINAL_STATES {
            let rows = self.rows(&journal.header)?;
            migrate::add_final_states(&mut journal, &rows).map_err(|why| Error::Damaged {
                path: self.journal_path(),
                why: format!("its node runs do not fit its arms: {why}"),
            })?;
        }
        Ok((journal, tail))
    }

    /// Fails unless a new run may be written here.
    /// A run stopped during set-up holds nothing to keep.
    pub fn check_free(&self) -> Result<(), Error> {
        let occupied = |what| Err(Error::Occupied(self.0.clone(), what));
        match self.read() {
            Err(Error::NeverStarted(_)) if self.0.join(MARKER).exists() => Ok(()),
            Err(Error::NotARun(_)) => match fs::read_dir(&self.0) {
                Ok(mut entries) => match entries
                    .any(|entry| entry.is_ok_and(|entry| entry.file_name() != MARKER))
                {
                    true => occupied("other files"),
                    false => Ok(()),
                },
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                Err(error) => Err(Error::Io(self.0.clone(), error)),
            },
            _ => occupied("a run (see `routebench report` and `routebench resume`)"),
        }
    }

    /// Claims the folder. The caller stores the seed and then calls [`Self::begin`].
    pub fn create(&self) -> Result<Writer, Error> {
        self.check_free()?;
        self.put(MARKER, b"")?;
        let writer = Writer::lock(&self.journal_path())?;
        self.check_free()?;
        writer.continue_from(0, 0)?;
        // It will hold copies of rows, prompts and replies, which may be private.
        self.put(
            ".gitignore",
            b"# Remove this file to let git take the run.\n*\n",
        )?;
        // Some file systems have no modes.
        let _ = fs::set_permissions(&self.0, std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let _ = fs::remove_dir_all(self.seed());
        Ok(writer)
    }

    pub fn begin(&self, writer: &Writer, header: &Header) -> Result<(), Error> {
        for (name, text) in Self::copies(header) {
            self.put(&name, text.as_bytes())?;
        }
        writer.write(&Event::Header(Box::new(header.clone())))
    }

    /// Takes the lock first, so that what is read is the last word.
    pub fn reopen(&self) -> Result<(Journal, Writer), Error> {
        if !self.journal_path().exists() {
            return Err(Error::NotARun(self.0.clone()));
        }
        let writer = Writer::lock(&self.journal_path())?;
        let (journal, tail) = self.read_to_tail()?;
        writer.continue_from(tail.length, tail.sum)?;
        Ok((journal, writer))
    }

    /// Parts of the header, laid out as files for a person to read.
    fn copies(header: &Header) -> Vec<(String, String)> {
        let mut copies = Vec::new();
        for (index, arm) in header.settings.arms.iter().enumerate() {
            let ArmSource::Files { files, .. } = &arm.source else {
                continue;
            };
            for (name, text) in files {
                let parts: Vec<_> = name
                    .split('/')
                    .map(|part| slug(&part.replace("..", "up")))
                    .collect();
                copies.push((
                    format!("arms/{}-{}/{}", index + 1, slug(&arm.name), parts.join("/")),
                    text.clone(),
                ));
            }
        }
        let experiment = serde_json::json!({
            "routebench": header.routebench,
            "fingerprint": header.fingerprint,
            "tools": header.tools,
            "settings": wire::write_settings(&header.settings),
        });
        copies.push(("experiment.json".into(), format!("{experiment:#}\n")));
        copies
    }

    /// The readable copies that no longer say what the header says.
    pub fn edited_copies(&self, header: &Header) -> Vec<String> {
        let edited = |(name, text): &(String, String)| {
            let found = fs::read_to_string(self.0.join(name)).unwrap_or_default();
            // A later version may add settings, so JSON is compared as far as it goes.
            match (name.as_str(), serde_json::from_str::<Value>(&found)) {
                ("experiment.json", Ok(found)) => {
                    wire::read_settings(found["settings"].clone()).as_ref()
                        != Some(&header.settings)
                        || found["fingerprint"] != header.fingerprint.to_string()
                        || found["tools"] != serde_json::json!(header.tools)
                }
                _ => found != *text,
            }
        };
        Self::copies(header)
            .into_iter()
            .filter(edited)
            .map(|(name, _)| name)
            .collect()
    }

    pub fn put(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.0))
            .and_then(|()| fs::write(&path, bytes))
            .map_err(at(&path))
    }

    /// A kill cannot leave half of it under that name.
    fn put_whole(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let draft = format!("{name}.{}.part", crate::model::random_id());
        let path = self.0.join(name);
        self.put(&draft, bytes)?;
        fs::rename(self.0.join(draft), &path).map_err(at(&path))
    }

    /// Takes the summary as JSON, Markdown and HTML. At no moment is one there without its digest.
    pub fn put_reports(&self, texts: [String; 3]) -> Result<(), Error> {
        REPORTS
            .iter()
            .for_each(|name| drop(fs::remove_file(self.0.join(name))));
        let reports = || REPORTS.into_iter().zip(&texts);
        let digests: String = reports()
            .map(|(name, text)| format!("{}  {name}\n", Hash::of(text)))
            .collect();
        self.put(REPORT_DIGESTS, digests.as_bytes())?;
        reports().try_for_each(|(name, text)| self.put_whole(name, text.as_bytes()))
    }

    /// The reports that are there, but not as they were written.
    pub fn edited_reports(&self) -> impl Iterator<Item = String> {
        let digests = fs::read_to_string(self.0.join(REPORT_DIGESTS)).unwrap_or_default();
        let is_known = move |name: &str, bytes: Vec<u8>| {
            digests.contains(&format!("{}  {name}", Hash::of(bytes)))
        };
        let edited = move |name: &&str| {
            fs::read(self.0.join(name)).is_ok_and(|bytes| !is_known(name, bytes))
        };
        REPORTS.into_iter().filter(edited).map(str::to_owned)
    }

    /// Stores content under its hash.
    pub fn store(&self, bytes: &[u8]) -> Result<Hash, Error> {
        let hash = Hash::of(bytes);
        let name = format!("objects/{hash}");
        if !self.0.join(&name).exists() {
            self.put_whole(&name, bytes)?;
        }
        Ok(hash)
    }

    pub fn object(&self, hash: Hash) -> Result<Vec<u8>, Error> {
        let path = self.0.join(format!("objects/{hash}"));
        match fs::read(&path) {
            Ok(bytes) if Hash::of(&bytes) == hash => Ok(bytes),
            Ok(_) => Err(Error::Damaged {
                path,
                why: "its content does not match its name".into(),
            }),
            Err(error) => Err(Error::Damaged {
                path,
                why: error.to_string(),
            }),
        }
    }

    /// What these changes left behind, by its hash.
    pub fn contents<'a>(
        &self,
        changes: impl IntoIterator<Item = &'a Change>,
    ) -> Result<HashMap<Hash, Vec<u8>>, Error> {
        let entries = changes.into_iter().filter_map(|change| change.after);
        entries
            .map(|entry| Ok((entry.hash, self.object(entry.hash)?)))
            .collect()
    }

    pub fn trial_dir(trial: TrialId, arm: &str) -> String {
        let block = match trial.round {
            0 => format!("repeat{}", trial.repeat),
            round => format!("round{round}"),
        };
        format!(
            "trials/{block}-cap{}-{}-{}",
            trial.cap,
            trial.arm + 1,
            slug(arm)
        )
    }

    /// Writes a node run's browsable files, and gives the digest that [`Self::notes_digest`] must
    /// find.
    pub fn put_notes(&self, dir: &RelPath, mut files: Vec<(&str, Vec<u8>)>) -> Result<Hash, Error> {
        // An attempt that was killed before its journal line may have left files here.
        let _ = fs::remove_dir_all(dir.under(&self.0));
        files.sort();
        for (name, bytes) in &files {
            self.put(&format!("{dir}/{name}"), bytes)?;
        }
        Ok(Hash::of_parts(
            files
                .iter()
                .flat_map(|(name, bytes)| [name.as_bytes(), bytes]),
        ))
    }

    pub fn notes_digest(&self, dir: &RelPath) -> io::Result<Hash> {
        let mut files = Vec::new();
        for entry in fs::read_dir(dir.under(&self.0))? {
            let entry = entry?;
            // File managers leave hidden files in folders that a person browses.
            if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                files.push([
                    entry.file_name().into_encoded_bytes(),
                    fs::read(entry.path())?,
                ]);
            }
        }
        files.sort();
        Ok(Hash::of_parts(files.iter().flatten()))
    }
}
