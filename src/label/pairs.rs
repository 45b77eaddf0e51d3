//! The pairs of replies that there are to label, in a seeded random order and with no arm's name.

use serde::Serialize;

use crate::analysis::Record;
use crate::error::{Error, invalid};
use crate::model::{Hash, ItemId};
use crate::results::TrialResults;
use crate::score::{FinalAnswer, row_text};
use crate::store::{LabelEvent, stored_diff};

/// Two replies to one row, as the labeller sees them.
#[derive(Serialize)]
pub struct Pair {
    /// Names the pair, and tells nothing of it. It starts with letters, so a spreadsheet leaves it alone.
    pub code: String,
    pub input: String,
    pub a: String,
    pub b: String,
    #[serde(skip)]
    pub item: ItemId,
    #[serde(skip)]
    is_arm_first: bool,
}

/// The labeller's choice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    A,
    B,
    Tie,
}

impl Choice {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let word = text.trim().trim_start_matches("reply");
        match word.trim_matches(|c: char| c.is_whitespace() || "_.'\"".contains(c)) {
            "a" => Some(Self::A),
            "b" => Some(Self::B),
            "tie" | "t" | "=" | "same" | "equal" | "both" | "neither" => Some(Self::Tie),
            _ => None,
        }
    }
}

/// All the pairs of one arm and the baseline whose replies differ.
pub struct Pairs {
    pub arm: String,
    pub all: Vec<Pair>,
}

/// An item's reply, with the diff of its workspace if it has one.
fn reply(record: &Record, trial: &TrialResults, item: &ItemId) -> String {
    let mut text = match trial.answer(item) {
        Some(FinalAnswer::Text(text)) => text,
        _ => "(no reply)".into(),
    };
    for change in trial.changes_of(item) {
        text += &format!("\n{}", stored_diff(&record.folder, &change));
    }
    text
}

impl Pairs {
    /// From the first repeat at the first cap. `arm` is a place among the run's arms.
    pub fn new(record: &Record, arm: usize) -> Result<Self, Error> {
        let rows = record.rows()?;
        if rows.is_empty() {
            return Err(invalid(
                "the run's items are files, which have no replies to label",
            ));
        }
        let trials = record
            .results
            .first_trial(0)
            .zip(record.results.first_trial(arm));
        let (baseline, other) =
            trials.ok_or_else(|| invalid("the run is unfinished. Resume it first"))?;
        let name = &record.arms[arm].name;
        let seed = record
            .journal
            .sessions
            .first()
            .map_or("", |session| &session.id);
        let hashes = baseline
            .result_hashes()
            .into_iter()
            .zip(other.result_hashes());
        let mut all = Vec::new();
        for (row, (one, another)) in rows.iter().zip(hashes) {
            if one.is_none() || another.is_none() || one == another {
                continue;
            }
            let [theirs, ours] = [baseline, other].map(|trial| reply(record, trial, &row.id));
            let hash = Hash::of_parts([seed, name, row.id.as_str()]);
            let is_arm_first = hash.0[31].is_multiple_of(2);
            let (a, b) = if is_arm_first {
                (ours, theirs)
            } else {
                (theirs, ours)
            };
            all.push(Pair {
                code: format!("pair-{:.12}", hash.to_string()),
                input: row_text(row),
                a,
                b,
                item: row.id.clone(),
                is_arm_first,
            });
        }
        all.sort_by(|one, other| one.code.cmp(&other.code));
        Ok(Self {
            arm: name.clone(),
            all,
        })
    }

    /// Those that have no label in the run yet.
    pub fn unlabelled<'a>(&'a self, record: &'a Record) -> impl Iterator<Item = &'a Pair> {
        let labels = record.labels.get(&self.arm);
        self.all.iter().filter(move |pair| {
            labels.is_none_or(|labels| !labels.by_item.contains_key(&pair.item))
        })
    }

    pub fn label(&self, pair: &Pair, choice: Choice) -> LabelEvent {
        let difference = match choice {
            Choice::Tie => 0.0,
            _ if (choice == Choice::A) == pair.is_arm_first => 1.0,
            _ => -1.0,
        };
        LabelEvent::Label {
            arm: self.arm.clone(),
            item: pair.item.clone(),
            difference,
        }
    }
}
