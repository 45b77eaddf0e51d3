//! Planning the rounds of a search, and of a run that goes on until it is decided.
//!
//! `run` asks for a round whenever it has finished the last. The answer comes from the run folder
//! alone, so a resumed run goes on exactly as the killed one would have.

mod policy;
mod race;
mod sequence;
pub mod table;

use crate::analysis::{Record, RoundProgress, summarise};

use crate::run::Error;
use crate::store::RunFolder;

pub fn next_round(folder: &RunFolder) -> Result<RoundProgress, Error> {
    let record =
        Record::read(folder.clone()).map_err(|why| Error::Halted(why.to_string().into()))?;
    let journal = &record.journal;
    let summary = summarise(&record);
    let round = match journal.header.settings.search() {
        Some(search) => race::next_round(journal, search, &summary.spent)?,
        None => sequence::next_round(journal, &summary),
    };
    Ok(RoundProgress {
        round,
        number: journal.rounds.len() + 1,
        is_search: summary.search.is_some(),
        is_simulated: summary.simulated,
        arms: journal.header.settings.arms.len(),
        spent: summary.spent,
    })
}
