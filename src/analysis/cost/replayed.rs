//! How much of a run was answered from recordings, and from where.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::Journal;

/// A run folder or a file that the run was told to replay.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ReplaySource {
    pub source: String,
    /// How many requests it answered.
    pub requests: u64,
    /// It stands for the equal requests that a search paid only once.
    #[serde(skip)]
    pub(crate) is_own_run: bool,
}

const OWN_RUN: &str = "this run";

pub fn sources(journal: &Journal) -> Vec<ReplaySource> {
    let replayed = || {
        journal
            .requests
            .iter()
            .flat_map(|request| &request.start.replayed)
    };
    let paths = journal.header.settings.tapes.replay.iter();
    // In a search, the index after the last source stands for the run itself.
    let own_index = paths.len();
    let source = |(index, path): (usize, &String)| ReplaySource {
        source: path.clone(),
        requests: replayed()
            .filter(|replayed| replayed.source == index)
            .count() as u64,
        is_own_run: index == own_index,
    };
    let of_this_run = source((own_index, &OWN_RUN.to_owned()));
    let of_this_run = Some(of_this_run).filter(|source| source.requests > 0);
    paths.enumerate().map(source).chain(of_this_run).collect()
}
