//! Item by item. A page lets the reader find any item, go from an arm to the items on which it
//! differs, and from an item to its route, replies and diff. The other formats list a few such items.

mod listed;
mod search_data;
mod story;

use super::quality::disagreements;
use super::ranking::has_fold;
use super::savings::savings;
use crate::analysis::{Record, Summary};
use crate::model::Row;
use crate::report::focus::{Focus, Medium};
use crate::report::formats::document::{Anchor, Document};
use crate::report::standings::{Standing, standings};
use crate::report::wording::words::{count, plural};
use listed::{Blocks, Interest, Listed, Side};
use story::{Limits, Story, other_files};

/// For each arm, in each direction, where there is no page.
const MOST_EXAMPLES: usize = 3;
/// All the folds of a page share this, whatever their items hold.
const MOST_BYTES: usize = 1_600_000;
const MOST_ITEMS: usize = 500;

pub fn items(doc: &mut Document, focus: &Focus, medium: Medium) {
    if medium == Medium::Html {
        doc.section("Item by item", |doc| on_a_page(doc, focus));
        return;
    }
    doc.section("Where the scores differ", |doc| {
        let rival = focus
            .rival
            .and_then(|arm| focus.summary.quality_of(arm, focus.cap));
        if let Some(rival) = rival.filter(|rival| !rival.differing.disagreements.is_empty()) {
            disagreements(doc, rival, MOST_EXAMPLES);
            doc.note("`--item ID` shows one in full, and `--format csv --per item` every score.");
        }
    });
}

/// One item in full, with every trial of every arm. `index` is among the run's items.
pub fn item(record: &Record, summary: &Summary, index: usize, row: Option<&Row>) -> Document {
    let story = Story {
        record,
        index,
        row,
        limits: Limits::NONE,
    };
    let mut doc = Document::default();
    doc.lead(format!(
        "The {} {}",
        summary.job.noun, record.findings.0[index].0
    ));
    story.question(&mut doc);
    let trials = record.results.trials.iter().zip(&summary.trials);
    let mut sides: Vec<_> = trials
        .map(|(results, trial)| Side { results, trial })
        .collect();
    sides.sort_by_key(|side| (side.results.id.arm, side.trial.cap, side.trial.repeat));
    story.attempts(&mut doc, &sides);
    for arm in &summary.arms {
        if !sides.iter().any(|side| side.trial.arm == *arm) {
            doc.heading(format!("{arm}: never ran"));
        }
    }
    doc
}

fn on_a_page(doc: &mut Document, focus: &Focus) {
    if focus.record.results.trials.is_empty() {
        return;
    }
    // The figures stand without the rows, so damage to them is left for `verify` to tell of.
    let rows = focus.record.rows().unwrap_or_default();
    let mut arms: Vec<_> = (standings(focus).into_iter().enumerate())
        .filter(|(rank, standing)| has_fold(focus, *rank, standing))
        .map(|(_, standing)| standing)
        .collect();
    arms.sort_by_key(|standing| (!standing.matters(focus), standing.index == 0));
    search_data::finder(doc, focus, &arms, &rows);
    arms.retain(|standing| standing.index > 0 || focus.rival.is_none());
    folds(doc, focus, &arms, &rows);
}

/// One for each arm, which the table of arms leads to.
fn folds(doc: &mut Document, focus: &Focus, arms: &[Standing], rows: &[Row]) {
    let mut room = MOST_BYTES;
    for (done, standing) in arms.iter().enumerate() {
        let mut inner = Document::default();
        let pairing = focus.pairing(standing.arm, focus.cap);
        if let Some(pairing) = pairing.filter(|_| !focus.shows(standing.arm)) {
            savings(&mut inner, focus.summary, pairing);
        }
        // Among many arms, the one that the decision is about gets half of the room.
        let shares = if done == 0 {
            arms.len().min(2)
        } else {
            arms.len() - done
        };
        room -= arm_items(&mut inner, focus, standing.arm, rows, room / shares);
        doc.fold(
            arm_title(focus, standing.arm),
            Some(Anchor::Arm(standing.index)),
            inner,
        );
    }
}

fn arm_title(focus: &Focus, arm: &str) -> String {
    let baseline = focus.baseline;
    match focus.summary.quality_of(arm, focus.cap) {
        _ if !focus.has_run(arm) => format!("{arm} never ran"),
        None if arm == baseline => arm.into(),
        None => format!("{arm} against {baseline}"),
        Some(found) => format!(
            "{arm} against {baseline}: worse on {}, better on {}",
            plural(found.differing.baseline_ahead, focus.noun()),
            count(found.differing.arm_ahead as f64)
        ),
    }
}

/// What the list below an arm's title holds.
fn contents(focus: &Focus, blocks: &Blocks, all: &[Listed]) -> String {
    let noun = focus.noun();
    let differs = |entry: &&Listed| blocks.against_baseline(entry.index).is_ne();
    let differing = all.iter().filter(differs).count();
    let has_losses = all.iter().any(|entry| entry.interest == Interest::Lost);
    let order = if has_losses {
        " Its losses come first."
    } else {
        ""
    };
    match (differing, all.len() - differing) {
        (0, 0) if blocks.all.iter().flatten().any(|side| !side.trial.finished) => {
            "It did not finish.".into()
        }
        (0, 0) => format!("No {noun} was changed or left unsolved."),
        (0, others) => format!("{} went unsolved or had changes.", plural(others, noun)),
        (_, 0) => format!("{} scored differently.{order}", plural(differing, noun)),
        (_, others) => format!(
            "{} scored differently, and {} more went unsolved or had changes.{order}",
            plural(differing, noun),
            count(others as f64)
        ),
    }
}

/// Adds as many of an arm's items as fit in so many bytes, and says how many bytes they took.
fn arm_items(doc: &mut Document, focus: &Focus, arm: &str, rows: &[Row], room: usize) -> usize {
    let record = focus.record;
    let blocks = Blocks::new(focus, arm);
    if blocks.all.is_empty() {
        doc.paragraph("The run stopped before this arm's turn.");
        return 0;
    }
    let all = blocks.listed(record);
    let mut shown = Document::default();
    let mut used = 0;
    for entry in all.iter().take(MOST_ITEMS) {
        let story = Story {
            record,
            index: entry.index,
            row: rows.get(entry.index),
            limits: Limits::PAGE,
        };
        let fold = story.fold(&blocks, &blocks.all[entry.block]);
        let size = fold.body().len();
        if used + size > room {
            break;
        }
        used += size;
        shown.0.extend(fold.0);
    }
    doc.paragraph(contents(focus, &blocks, &all));
    if let left_out @ 1.. = all.len() - shown.0.len() {
        doc.note(format!(
            "This list leaves out {} of them. `routebench report RUN --item ID` shows any.",
            count(left_out as f64)
        ));
    }
    doc.0.append(&mut shown.0);

    let mut others = Document::default();
    for side in &blocks.all[0] {
        other_files(&mut others, record, *side);
    }
    let size = others.body().len();
    if used + size > room {
        doc.note("This page leaves out the changes to files that are no items.");
        return used;
    }
    doc.0.append(&mut others.0);
    used + size
}
