//! Labels that were made elsewhere, as a file of `item`, `arm` and `score`.

use std::collections::BTreeMap;
use std::path::Path;

use crate::analysis::Record;
use crate::config::nearest;
use crate::error::{Error, invalid};
use crate::job::table::{self, Problem};
use crate::model::{ItemId, Label, RunLabels, cell_text, column_key};

const COLUMNS: [&str; 3] = ["item", "arm", "score"];

fn score_in(text: &str) -> Option<f64> {
    match text.to_lowercase().as_str() {
        "yes" | "true" | "pass" => Some(1.0),
        "no" | "false" | "fail" => Some(0.0),
        number => number
            .replace(',', ".")
            .parse()
            .ok()
            .filter(|score| (0.0..=1.0).contains(score)),
    }
}

/// An item counts for an arm where the baseline's reply has a score too.
pub fn read_scores(record: &Record, path: &Path) -> Result<RunLabels, Error> {
    let whole = &record.journal.header;
    let arms = || whole.settings.arms.iter().map(|arm| arm.name.as_str());
    let mut scores = BTreeMap::new();
    let read = table::read(path, &COLUMNS, &mut |line| {
        let refuse = |why: String| Problem::at(line.position, why);
        let [item, arm, score] = COLUMNS.map(|name| {
            let cell = line
                .cells
                .iter()
                .find(|cell| column_key(&cell.column) == name);
            let text = cell.map(|cell| cell_text(&cell.value).trim().to_owned());
            text.ok_or_else(|| {
                refuse(format!(
                    "it has no `{name}`. Labels have the columns item, arm and score"
                ))
            })
        });
        let (item, arm, score) = (ItemId::new(&item?), arm?, score?);
        if score.is_empty() {
            return Ok(());
        }
        if !arms().any(|name| name == arm) {
            return Err(refuse(format!(
                "the run has no arm {arm:?}; {}",
                nearest(&arm, arms())
            )));
        }
        if whole
            .items
            .binary_search_by(|(known, _)| known.cmp(&item))
            .is_err()
        {
            return Err(refuse(format!("the run has no item {:?}", item.as_str())));
        }
        let score =
            score_in(&score).ok_or_else(|| refuse(format!("{score:?} is no score from 0 to 1")))?;
        match scores.insert((arm, item), score) {
            Some(earlier) if earlier != score => Err(refuse(
                "an earlier row gives this reply another score".into(),
            )),
            _ => Ok(()),
        }
    });
    read.map_err(|problem| invalid(format!("{}{problem}", path.display())))?;

    let baseline = &record.arms[0].name;
    let mut labels = RunLabels::new();
    for ((arm, item), score) in scores.iter().filter(|((arm, _), _)| arm != baseline) {
        if let Some(&theirs) = scores.get(&(baseline.clone(), item.clone())) {
            let label = Label {
                difference: score - theirs,
                baseline_score: Some(theirs),
            };
            labels
                .entry(arm.clone())
                .or_default()
                .by_item
                .insert(item.clone(), label);
        }
    }
    if labels.is_empty() {
        return Err(invalid(format!(
            "{} has no item with a score for both {baseline} and another arm. Score both replies of each item",
            path.display()
        )));
    }
    Ok(labels)
}
