//! Reading the recordings of a run folder or a file.

use std::collections::HashMap;
use std::path::Path;

use super::recording::{Error, Recording};
use super::{portable, recorder};
use crate::store::RunFolder;

/// In the order in which they were made. A source without any is an error.
pub fn each_recording(source: &Path, mut take: impl FnMut(Recording)) -> Result<(), Error> {
    let mut is_empty = true;
    let mut take = |recording| {
        is_empty = false;
        take(recording);
    };
    if source.is_dir() {
        of_run(&RunFolder::at(source), &mut take)?;
    } else {
        portable::read(source, &mut take)?;
    }
    if is_empty {
        return Err(Error::Empty(source.to_owned()));
    }
    Ok(())
}

fn of_run(folder: &RunFolder, take: &mut dyn FnMut(Recording)) -> Result<(), Error> {
    let journal = folder.read()?;
    let counted: HashMap<_, _> = (journal.requests.iter())
        .filter(|request| request.owner.is_some() || request.is_judging())
        .map(|request| ((request.session, request.start.id), request.start.trial))
        .collect();
    for (place, session) in journal.sessions.iter().enumerate() {
        let path = folder.tape_path(&session.id);
        if path.exists() {
            let counted_in = |request| counted.get(&(place, request)).copied();
            recorder::read(&path, counted_in, take)?;
        }
    }
    Ok(())
}
