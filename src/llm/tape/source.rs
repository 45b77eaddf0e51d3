//! Reading the recordings of a run folder or a file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::portable;
use super::recorder::{self, Journalled};
use super::recording::{Error, Recording};
use crate::model::Journal;
use crate::store::RunFolder;

/// In the order in which they were made. A source without any is an error.
pub fn each_recording(source: &Path, mut take: impl FnMut(Recording)) -> Result<(), Error> {
    let mut is_empty = true;
    let mut take = |recording| {
        is_empty = false;
        take(recording);
    };
    if source.is_dir() {
        let folder = RunFolder::at(source);
        let journal = folder.read()?;
        for (path, requests) in tapes_of(&folder, &journal) {
            recorder::read(&path, &requests, &mut take)?;
        }
    } else {
        portable::read(source, &mut take)?;
    }
    if is_empty {
        return Err(Error::Empty(source.to_owned()));
    }
    Ok(())
}

/// Each session's tape that is there, with what the journal says of that session's requests.
fn tapes_of(folder: &RunFolder, journal: &Journal) -> Vec<(PathBuf, HashMap<u64, Journalled>)> {
    let paths = journal
        .sessions
        .iter()
        .map(|session| folder.tape_path(&session.id));
    let mut tapes: Vec<_> = paths.map(|path| (path, HashMap::new())).collect();
    for request in &journal.requests {
        let is_counted = request.owner.is_some() || request.is_judging();
        let known = Journalled {
            counted_in: is_counted.then_some(request.start.trial),
            digest: request.end.as_ref().and_then(|end| end.taped),
        };
        tapes[request.session].1.insert(request.start.id, known);
    }
    tapes.retain(|(path, _)| path.exists());
    tapes
}

/// The tapes of a run in which a recording was changed, or from which one was removed.
pub fn edited_tapes(folder: &RunFolder, journal: &Journal) -> Vec<PathBuf> {
    let is_edited = |(path, requests): &(PathBuf, HashMap<u64, Journalled>)| {
        let digests = requests.values().filter(|request| request.digest.is_some());
        recorder::read(path, requests, &mut drop).ok() != Some(digests.count())
    };
    tapes_of(folder, journal)
        .into_iter()
        .filter(is_edited)
        .map(|(path, _)| path)
        .collect()
}
