//! Item by item. A page lets the reader go from an arm to the items on which it differs, and from
//! an item to its route, replies and diff. The other formats list a few such items.

mod listed;
mod story;

use super::quality::disagreements;
use super::ranking::has_fold;
use super::savings::savings;
use crate::model::Row;
use crate::report::focus::{Focus, Medium};
use crate::report::formats::document::{Anchor, Document};
use crate::report::standings::standings;
use crate::report::wording::words::{count, plural};
use listed::{blocks, listed};
use story::{item, other_files};

/// For each arm, in each direction, where there is no page.
const MOST_EXAMPLES: usize = 3;
/// All the items of a page share this, which keeps it under 5 MB whatever they hold.
const MOST_BYTES: usize = 3_000_000;
const MOST_ITEMS: usize = 200;

pub fn items(doc: &mut Document, focus: &Focus, medium: Medium) {
    if medium == Medium::Html {
        doc.section("Item by item", |doc| folds(doc, focus));
        return;
    }
    doc.section("Where the scores differ", |doc| {
        let all = focus.summary.quality.iter();
        let mut shown =
            all.filter(|quality| quality.cap == focus.cap && focus.rival == Some(&quality.arm));
        if let Some(rival) = shown.find(|quality| !quality.differing.disagreements.is_empty()) {
            disagreements(doc, rival, MOST_EXAMPLES);
            doc.note("`--format html` shows more, and `--format csv --per item` every score.");
        }
    });
}

/// One for each arm, which the table of arms leads to.
fn folds(doc: &mut Document, focus: &Focus) {
    let record = focus.record;
    if record.journal.trials.is_empty() {
        return;
    }
    // The figures stand without the rows, so damage to them is left for `verify` to tell of.
    let rows = record.rows().unwrap_or_default();
    let mut arms: Vec<_> = (standings(focus).into_iter().enumerate())
        .filter(|(rank, standing)| has_fold(focus, *rank, standing))
        .map(|(_, standing)| standing)
        .filter(|standing| standing.place > 0 || focus.rival.is_none())
        .collect();
    arms.sort_by_key(|standing| !standing.matters(focus));
    let mut room = MOST_BYTES;
    for (done, standing) in arms.iter().enumerate() {
        let mut inner = Document::default();
        let pairing = focus.pairing(standing.arm, focus.cap);
        if let Some(pairing) = pairing.filter(|_| !focus.shows(standing.arm)) {
            savings(&mut inner, focus.summary, pairing);
        }
        // Among many arms, the one that the decision is about gets a larger share.
        let shares = if done == 0 {
            arms.len().min(4)
        } else {
            arms.len() - done
        };
        room -= arm_items(&mut inner, focus, standing.arm, &rows, room / shares);
        doc.fold(
            arm_title(focus, standing.arm),
            Some(Anchor(standing.place)),
            inner,
        );
    }
}

fn arm_title(focus: &Focus, arm: &str) -> String {
    let baseline = focus.baseline;
    let mut all = focus.summary.quality.iter();
    match all.find(|quality| quality.arm == arm && quality.cap == focus.cap) {
        None if arm == baseline => arm.into(),
        None => format!("{arm} against {baseline}"),
        Some(found) => format!(
            "{arm} against {baseline}: worse on {}, better on {}",
            plural(found.differing.baseline_ahead, focus.noun()),
            count(found.differing.arm_ahead as f64)
        ),
    }
}

/// Adds as many of an arm's items as fit in so many bytes, and says how many bytes they took.
fn arm_items(doc: &mut Document, focus: &Focus, arm: &str, rows: &[Row], room: usize) -> usize {
    let blocks = blocks(focus, arm);
    let all = listed(focus.record, &blocks);
    let mut shown = Document::default();
    let mut used = 0;
    for entry in all.iter().take(MOST_ITEMS) {
        let fold = item(
            focus,
            &blocks[entry.block],
            entry.place,
            rows.get(entry.place),
        );
        let size = fold.body().len();
        if used + size <= room {
            used += size;
            shown.0.extend(fold.0);
        }
    }
    let noun = focus.noun();
    doc.paragraph(match all.len() {
        0 => format!("No {noun} was changed or left unsolved."),
        size => format!(
            "{} scored differently, went unsolved or had changes. The most telling come first.",
            plural(size, noun)
        ),
    });
    if let left_out @ 1.. = all.len() - shown.0.len() {
        doc.note(format!(
            "This page leaves out {} of them. `--format csv --per item` has every score.",
            count(left_out as f64)
        ));
    }
    doc.0.append(&mut shown.0);
    let mut others = Document::default();
    for side in blocks.iter().take(1).flatten() {
        other_files(&mut others, focus.record, *side);
    }
    let size = others.body().len();
    if used + size > room {
        doc.note("This page leaves out the changes to files that are no items.");
        return used;
    }
    doc.0.append(&mut others.0);
    used + size
}
