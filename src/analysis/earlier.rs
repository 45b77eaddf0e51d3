//! The comparisons that were made on a run's rows before it, in the runs that it replays.
//!
//! Each was a chance to be lucky, and so takes its share of the risk. A comparison is named by a
//! hash of its arm's name and of all that the arm did. So one that is only replayed counts once.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use crate::model::{Hash, Header, ItemId, Journal, NodeRun, Outcome, Row, TrialRecord};
use crate::store::{Error, RunFolder};

/// A smaller run is a pilot, which could have decided nothing.
const FEWEST_ROWS: usize = 50;

/// The comparisons that the replayed runs made on any of the rows that will decide this one.
pub fn earlier_comparisons(header: &Header, rows: &[Row]) -> Result<Vec<Hash>, Error> {
    let sources = header.settings.tapes.replay.iter().map(Path::new);
    let mut found = BTreeSet::new();
    for folder in sources.filter(|path| path.is_dir()).map(RunFolder::at) {
        let source = folder.read()?;
        let shared = shared_rows(header, rows, folder.rows(&source.header)?);
        if shared.is_empty() {
            continue;
        }
        found.extend(source.header.earlier_comparisons.iter().copied());
        for (name, trials) in comparisons(&source) {
            let scored: HashSet<_> = trials
                .iter()
                .flat_map(|trial| trial.scores.keys())
                .collect();
            if name != header.settings.arms[0].name
                && scored.len() >= FEWEST_ROWS
                && scored.iter().any(|item| shared.contains(*item))
            {
                found.insert(fingerprint(name, &trials));
            }
        }
    }
    Ok(found.into_iter().collect())
}

/// How many of a run's earlier comparisons it does not simply make again.
pub fn count_earlier(earlier: &[Hash], journal: &Journal) -> usize {
    if earlier.is_empty() {
        return 0;
    }
    let made_here: HashSet<_> = comparisons(journal)
        .map(|(name, trials)| fingerprint(name, &trials))
        .collect();
    earlier
        .iter()
        .filter(|hash| !made_here.contains(hash))
        .count()
}

/// The ids of an earlier run's rows that also decide this run, under that id or with those cells.
fn shared_rows(header: &Header, rows: &[Row], earlier: Vec<Row>) -> HashSet<ItemId> {
    let cells = |row: &Row| {
        let texts = row.columns.keys().map(|name| row.text(name));
        Hash::of_parts(
            texts
                .filter(|text| text != row.id.as_str())
                .map(String::from),
        )
    };
    let deciding = header.deciding_items();
    let rows = rows.iter().filter(|row| deciding.contains(&row.id));
    let known: HashSet<_> = rows.map(cells).collect();
    (earlier.into_iter())
        .filter(|row| deciding.contains(&row.id) || known.contains(&cells(row)))
        .map(|row| row.id)
        .collect()
}

/// Each arm that was held against a baseline, or run alone, with its trials.
/// A search's race and its hold-out are on other rows, and so are two comparisons.
fn comparisons(journal: &Journal) -> impl Iterator<Item = (&str, Vec<&TrialRecord>)> {
    let settings = &journal.header.settings;
    let mut trials = BTreeMap::<_, Vec<_>>::new();
    for trial in &journal.trials {
        let is_held_out = journal.last_round() == Some(trial.id.round);
        if trial.id.arm > 0 || settings.arms.len() == 1 {
            trials
                .entry((trial.id.arm, is_held_out))
                .or_default()
                .push(trial);
        }
    }
    (trials.into_iter()).map(|((arm, _), trials)| (settings.arms[arm].name.as_str(), trials))
}

fn fingerprint(name: &str, trials: &[&TrialRecord]) -> Hash {
    let runs = trials.iter().flat_map(|trial| &trial.nodes);
    let results: BTreeSet<_> = runs.map(result_of).collect();
    let results = results.iter().map(|hash| &hash.0[..]);
    Hash::of_parts(results.chain([name.as_bytes()]))
}

fn result_of(run: &NodeRun) -> Hash {
    let mut parts = vec![run.key.node.to_string()];
    parts.extend(run.items().iter().map(ItemId::to_string));
    if let Outcome::Done(fields) = &run.outcome {
        parts.extend(fields.iter().map(|(name, value)| format!("{name} {value}")));
    }
    let contents = run.changes().iter().filter_map(|change| change.after);
    parts.extend(contents.map(|entry| entry.hash.to_string()));
    Hash::of_parts(parts)
}
