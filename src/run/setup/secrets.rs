//! Keeping the user's keys out of the run folder, which people publish.

use crate::job::files::Seed;
use crate::llm::meter::Keys;
use crate::model::{RelPath, Row, Settings};
use crate::run::error::Error;

/// A larger file is data, and reading it for a key would slow every start.
const LARGEST_SEARCHED: u64 = 1 << 20;

pub fn refuse_stored_keys(
    keys: &Keys,
    settings: &Settings,
    rows: &[Row],
    seed: &Seed,
) -> Result<(), Error> {
    if let Some(name) = keys.found_in(format!("{settings:?}").as_bytes()) {
        return Err(Error::Invalid(format!(
            "the experiment holds the value of {name}. Remove it: the meter adds the key"
        )));
    }
    let holds_key = |row: &Row| keys.found_in(format!("{:?}", row.columns).as_bytes());
    let mut rows = rows.iter().filter(|_| keys.could_leak());
    if let Some((row, name)) = rows.find_map(|row| Some((row, holds_key(row)?))) {
        return Err(Error::Invalid(format!(
            "the row `{}` holds the value of {name}, and the run would store it. Remove it",
            row.id
        )));
    }
    refuse_key_in_tree(keys, seed)
}

pub fn refuse_key_in_tree(keys: &Keys, seed: &Seed) -> Result<(), Error> {
    let is_small = |path: &&RelPath| {
        let file = std::fs::symlink_metadata(path.under(&seed.root));
        file.is_ok_and(|file| file.len() <= LARGEST_SEARCHED)
    };
    let files = seed.manifest.files.keys().filter(|_| keys.could_leak());
    for path in files.filter(is_small) {
        if let Some(name) = keys.found_in(&seed.read(path)) {
            return Err(Error::Invalid(format!(
                "{path} holds the value of {name}, and the run would store it. \
                 List it in .gitignore or under `[corpus] ignore`"
            )));
        }
    }
    Ok(())
}
