//! A run's labels. They have a file of their own, since they are made after the run and may be undone.

use std::fs::{self, File};
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::error::{Error, at};
use super::folder::RunFolder;
use crate::model::{ItemId, Label, RunLabels};

const FILE: &str = "labels.jsonl";

/// One line of the file. This is part of the stored format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LabelEvent {
    /// A batch begins, which ends once the arm has `until` labels.
    Batch {
        arm: String,
        until: usize,
    },
    Label {
        arm: String,
        item: ItemId,
        difference: f64,
    },
    Undo {
        arm: String,
        item: ItemId,
    },
}

impl LabelEvent {
    pub fn apply(self, labels: &mut RunLabels) {
        match self {
            Self::Batch { arm, until } => labels.entry(arm).or_default().batch_ends.push(until),
            Self::Label {
                arm,
                item,
                difference,
            } => {
                let label = Label {
                    difference,
                    baseline_score: None,
                };
                labels.entry(arm).or_default().by_item.insert(item, label);
            }
            Self::Undo { arm, item } => {
                labels.entry(arm).or_default().by_item.remove(&item);
            }
        }
    }
}

impl RunFolder {
    pub fn labels(&self) -> Result<RunLabels, Error> {
        let path = self.path().join(FILE);
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            other => other.map_err(at(&path))?,
        };
        let mut labels = RunLabels::new();
        for (line, number) in text.lines().zip(1..) {
            match serde_json::from_str::<LabelEvent>(line) {
                Ok(event) => event.apply(&mut labels),
                // A line that a kill or a full disk cut short.
                Err(error) if error.is_eof() => {}
                Err(error) => {
                    let why = format!("line {number}: {error}");
                    return Err(Error::Damaged { path, why });
                }
            }
        }
        Ok(labels)
    }

    /// They are on disk once this returns.
    pub fn add_labels(&self, events: &[LabelEvent]) -> Result<(), Error> {
        let path = self.path().join(FILE);
        let is_torn = fs::read(&path).is_ok_and(|bytes| !bytes.ends_with(b"\n"));
        let mut lines = String::from(if is_torn { "\n" } else { "" });
        for event in events {
            lines += &format!("{}\n", serde_json::json!(event));
        }
        let append = || {
            let mut file = File::options().create(true).append(true).open(&path)?;
            file.write_all(lines.as_bytes())?;
            file.sync_data()
        };
        append().map_err(at(&path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn label(item: &str, difference: f64) -> LabelEvent {
        LabelEvent::Label {
            arm: "small".into(),
            item: ItemId::new(item),
            difference,
        }
    }

    #[test]
    fn a_torn_line_loses_only_its_own_label() {
        let dir = tempfile::tempdir().unwrap();
        let folder = RunFolder::at(dir.path());
        let batch = LabelEvent::Batch {
            arm: "small".into(),
            until: 5,
        };
        folder
            .add_labels(&[batch, label("a", 1.0), label("b", 0.0)])
            .unwrap();
        let whole = fs::read(dir.path().join(FILE)).unwrap();
        fs::write(dir.path().join(FILE), &whole[..whole.len() - 9]).unwrap();
        folder.add_labels(&[label("c", -1.0)]).unwrap();

        let labels = &folder.labels().unwrap()["small"];
        assert_eq!(
            Vec::from_iter(labels.by_item.keys().map(ItemId::as_str)),
            ["a", "c"]
        );
        assert_eq!(labels.owed(), 3);
    }
}
