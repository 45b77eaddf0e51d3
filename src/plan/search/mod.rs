//! Planning the rounds of a search, and of a run that goes on until it is decided.
//!
//! `run` asks for a round whenever it has finished the last. The answer comes from the run folder
//! alone, so a resumed run goes on exactly as the killed one would have.

mod policy;
mod race;
mod sequence;
pub mod table;

use crate::analysis::{Record, Standing, summarise};

use crate::run::Error;
use crate::store::RunFolder;

pub fn next_round(folder: &RunFolder) -> Result<Standing, Error> {
    let record =
        Record::read(folder.clone()).map_err(|why| Error::Halted(why.to_string().into()))?;
    let whole = &record.journal;
    let summary = summarise(&record);
    let round = match whole.header.settings.search() {
        Some(search) => race::next_round(whole, search, &summary.spent)?,
        None => sequence::next_round(whole, &summary),
    };
    Ok(Standing {
        round,
        number: whole.rounds.len() + 1,
        is_search: summary.search.is_some(),
        is_simulated: summary.simulated,
        arms: whole.header.settings.arms.len(),
        spent: summary.spent,
    })
}
