//! Whole trees among a run's objects, as the workspaces and overlays of tasks are.
//! A file that many revisions have is stored once.

use std::fs;
use std::path::Path;

use super::error::{Error, at};
use super::folder::RunFolder;
use super::wire;
use crate::job::files::{Manifest, Seed};
use crate::model::Hash;

impl RunFolder {
    /// Gives the hash that names the tree.
    pub fn put_tree(&self, tree: &Seed) -> Result<Hash, Error> {
        for (path, entry) in &tree.manifest.files {
            if !self.has_object(entry.hash) && self.store(&tree.read(path))? != entry.hash {
                return Err(Error::Damaged {
                    path: path.under(&tree.root),
                    why: "it changed while it was read".into(),
                });
            }
        }
        self.store(&wire::write_manifest(&tree.manifest))
    }

    pub fn tree(&self, hash: Hash) -> Result<Manifest, Error> {
        wire::read_manifest(&self.object(hash)?).ok_or_else(|| Error::Damaged {
            path: self.path().to_owned(),
            why: format!("the object {hash} is no list of files"),
        })
    }

    fn has_object(&self, hash: Hash) -> bool {
        self.path().join(format!("objects/{hash}")).exists()
    }

    pub fn copy_objects_of(&self, other: &Self) -> Result<(), Error> {
        let objects = |folder: &Path| folder.join("objects");
        let from = objects(other.path());
        let to = objects(self.path());
        fs::create_dir_all(&to).map_err(at(&to))?;
        for entry in fs::read_dir(&from).map_err(at(&from))? {
            let entry = entry.map_err(at(&from))?;
            fs::copy(entry.path(), to.join(entry.file_name())).map_err(at(&to))?;
        }
        Ok(())
    }
}
