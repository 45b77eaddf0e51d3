//! Labelling through a spreadsheet.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::pairs::{Choice, Pair, Pairs};
use crate::analysis::Record;
use crate::error::{Error, invalid};
use crate::job::table::{self, Problem};
use crate::model::{cell_text, column_key};
use crate::report::{spreadsheet_text, words::start_of};
use crate::store::LabelEvent;

const CODE: &str = "pair";
const CHOICE: &str = "better";
/// Excel would spill a longer cell into the next rows.
const MOST_CHARS: usize = 32_000;

/// Writes a new CSV file, with an empty column for the labeller.
pub fn export<'a>(pairs: impl Iterator<Item = &'a Pair>, path: &Path) -> Result<(), Error> {
    let write = || -> io::Result<()> {
        let mut file = File::create_new(path)?;
        // Without this mark, Excel does not take the file for UTF-8.
        file.write_all("\u{feff}".as_bytes())?;
        let mut sheet = csv::Writer::from_writer(file);
        sheet.write_record([CODE, "input", "reply_a", "reply_b", CHOICE])?;
        for pair in pairs {
            let cells = [&pair.code, &pair.input, &pair.a, &pair.b, ""];
            sheet.write_record(cells.map(|text| spreadsheet_text(start_of(text, MOST_CHARS))))?;
        }
        sheet.flush()
    };
    write().map_err(|why| {
        invalid(format!(
            "cannot write {}: {why}. Name a new file",
            path.display()
        ))
    })
}

/// Stores the sheet's labels, all or none, and says how many it had and how many rows were blank.
pub fn import(record: &Record, path: &Path) -> Result<(usize, usize), Error> {
    let arms = (1..record.arms.len())
        .map(|arm| Pairs::new(record, arm))
        .collect::<Result<Vec<_>, _>>()?;
    let by_code: HashMap<_, _> = arms
        .iter()
        .flat_map(|pairs| {
            pairs
                .all
                .iter()
                .map(move |pair| (pair.code.as_str(), (pairs, pair)))
        })
        .collect();
    let mut choices = HashMap::new();
    let mut events = Vec::new();
    let mut blank = 0;
    let read = table::read(path, &[CODE, CHOICE], &mut |line| {
        let cell = |name: &str| {
            line.cells
                .iter()
                .find(|cell| column_key(&cell.column) == name)
                .map(|cell| cell_text(&cell.value))
        };
        let refuse = |why: String| Problem::at(line.position, why);
        let code = cell(CODE).ok_or_else(|| {
            refuse(format!(
                "it has no column `{CODE}`. Import the sheet that --export wrote"
            ))
        })?;
        let written = cell(CHOICE).unwrap_or_default();
        if written.trim().is_empty() {
            blank += 1;
            return Ok(());
        }
        let code = code.trim().to_lowercase();
        let (pairs, pair) = by_code
            .get(code.as_str())
            .ok_or_else(|| refuse(format!("{code:?} is no pair of this run")))?;
        let choice = Choice::parse(&written)
            .ok_or_else(|| refuse(format!("`{CHOICE}` is {written:?}. Write A, B or tie")))?;
        match choices.insert(code, choice) {
            Some(earlier) if earlier != choice => {
                return Err(refuse(
                    "an earlier row gives this pair another label".into(),
                ));
            }
            Some(_) => {}
            None => events.push(pairs.label(pair, choice)),
        }
        Ok(())
    });
    read.map_err(|problem| invalid(format!("{}{problem}", path.display())))?;
    if events.is_empty() {
        return Err(invalid(format!(
            "{} has no labels. Write A, B or tie in its column `{CHOICE}`",
            path.display()
        )));
    }

    // New labels outside a batch that was begun are a batch of their own.
    for pairs in &arms {
        let labels = record.labels.get(&pairs.arm).cloned().unwrap_or_default();
        let new = pairs
            .unlabelled(record)
            .filter(|pair| choices.contains_key(&pair.code))
            .count();
        if new > 0 && labels.owed() == 0 {
            events.push(LabelEvent::Batch {
                arm: pairs.arm.clone(),
                until: labels.by_item.len() + new,
            });
        }
    }
    record.folder.add_labels(&events)?;
    Ok((choices.len(), blank))
}
