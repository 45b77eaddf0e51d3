//! The pairs of replies that there are to label, in a seeded random order and with no arm's name.

use serde::Serialize;

use crate::analysis::Record;
use crate::error::{Error, invalid};
use crate::job::WorkspacePolicy;
use crate::model::{Hash, ItemId, Row, TrialRecord};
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

/// Each row's reply, with the diff of a task.
fn replies(record: &Record, trial: &TrialRecord, rows: &[Row], field: &str) -> Vec<String> {
    record.map_finals(trial, rows, |row, end| {
        let mut text = match end.answer(field) {
            Some(FinalAnswer::Text(text)) => text,
            _ => "(no reply)".into(),
        };
        if record.job.workspace == WorkspacePolicy::PerItem {
            text.extend(
                trial
                    .changes_of(&row.id)
                    .iter()
                    .map(|change| format!("\n{}", stored_diff(&record.folder, change))),
            );
        }
        text
    })
}

impl Pairs {
    /// From the first repeat at the first cap. `arm` is a place among the run's arms.
    pub fn new(record: &Record, arm: usize) -> Result<Self, Error> {
        let journal = &record.journal;
        let settings = &journal.header.settings;
        let field = &settings
            .rows
            .as_ref()
            .ok_or_else(|| invalid("the run's items are files, which have no replies to label"))?
            .field;
        let first_trial = |arm: usize| {
            let of_arm = journal
                .trials
                .iter()
                .enumerate()
                .filter(|(_, trial)| (trial.id.arm, trial.id.cap) == (arm, settings.caps[0]));
            of_arm
                .min_by_key(|(_, trial)| trial.id.repeat)
                .ok_or_else(|| invalid("the run is unfinished. Resume it first"))
        };
        let [(left, baseline), (right, other)] = [first_trial(0)?, first_trial(arm)?];
        let rows = record.rows()?;
        let name = &record.arms[arm].name;
        let seed = journal.sessions.first().map_or("", |session| &session.id);
        let hashes = record.answer_hashes();

        let texts = replies(record, baseline, &rows, field)
            .into_iter()
            .zip(replies(record, other, &rows, field));
        let mut all = Vec::new();
        for (place, (row, (theirs, ours))) in rows.iter().zip(texts).enumerate() {
            if hashes[left][place]
                .zip(hashes[right][place])
                .is_none_or(|(one, other)| one == other)
            {
                continue;
            }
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
