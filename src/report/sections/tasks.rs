//! What a report adds for coding tasks.

use crate::analysis::{Summary, TaskChanges};
use crate::report::formats::document::Document;
use crate::report::wording::common::MOST_LISTED;
use crate::report::wording::words::{few_of, start_of};

const MOST_PATHS: usize = 4;

fn line(changes: &TaskChanges) -> String {
    let paths = changes.paths.iter().map(|path| start_of(path, 200));
    format!(
        "{}, in {}: {}",
        changes.arm,
        changes.item,
        few_of(paths, MOST_PATHS)
    )
}

/// The changes behind a veto, and those that a warning only counts.
pub fn changes(doc: &mut Document, summary: &Summary) {
    let Some(tasks) = &summary.tasks else {
        return;
    };
    doc.section("Changes to tests, which the check ran with", |doc| {
        doc.list(tasks.suspect.iter().map(line), MOST_LISTED)
    });
    doc.section(
        "Changes that were not allowed, which the check ran without",
        |doc| doc.list(tasks.ignored.iter().map(line), MOST_LISTED),
    );
}
