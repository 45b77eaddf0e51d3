//! The seed and the rows in a run folder.

use std::fs;
use std::path::PathBuf;

use super::error::Error;
use super::folder::RunFolder;
use super::wire;
use crate::job::files::{self, Manifest, Seed};
use crate::model::{Hash, Header, Row, StoredRows};

impl RunFolder {
    fn manifest(&self) -> Option<Manifest> {
        wire::read_manifest(&fs::read(self.seed_manifest()).ok()?)
    }

    pub(super) fn seed_manifest(&self) -> PathBuf {
        self.path().join("seed.json")
    }

    /// Fails unless its manifest has this fingerprint.
    pub fn open_seed(&self, fingerprint: Hash) -> Result<Seed, files::Error> {
        let manifest = self
            .manifest()
            .filter(|manifest| manifest.fingerprint() == fingerprint);
        Ok(Seed {
            root: self.seed(),
            manifest: manifest.ok_or(files::Error::Changed(self.seed_manifest()))?,
        })
    }

    pub fn put_seed(&self, seed: &Seed) -> Result<(), files::Error> {
        seed.copy_to(&self.seed())?;
        fs::write(self.seed_manifest(), wire::write_manifest(&seed.manifest))
            .map_err(|error| files::Error::Io(self.seed_manifest(), error))
    }

    pub fn put_rows(&self, rows: &[Row], fingerprint: Hash) -> Result<StoredRows, Error> {
        Ok(StoredRows {
            object: self.store(&wire::write_rows(rows))?,
            fingerprint,
        })
    }

    /// Sorted by id. A run of files has none.
    pub fn rows(&self, header: &Header) -> Result<Vec<Row>, Error> {
        let Some(stored) = header.rows else {
            return Ok(Vec::new());
        };
        wire::read_rows(&self.object(stored.object)?).map_err(|error| Error::Damaged {
            path: self.path().to_owned(),
            why: format!("its rows cannot be read: {error}"),
        })
    }

    /// Names a file in which two runs' seeds differ, as the end of a sentence. Often it is a log
    /// of the first run.
    pub fn seed_difference(&self, other: &Self) -> String {
        let both = self.manifest().zip(other.manifest());
        let changes = both.map(|(ours, theirs)| ours.changes_to(&theirs));
        match changes.unwrap_or_default().first() {
            Some(change) => format!(", first in the file {:?}", change.path.as_str()),
            None => String::new(),
        }
    }
}
