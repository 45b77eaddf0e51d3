//! What became of one item: what it asked, and each arm's route, replies, diff and check.

use std::collections::HashSet;

use serde_json::Value;

use super::listed::{Block, Side};
use crate::analysis::{Record, Trial};
use crate::model::{Change, Evidence, Fields, Grade, ItemId, NodeRun, Outcome, Row, Scoring};
use crate::report::focus::Focus;
use crate::report::formats::document::Document;
use crate::report::sections::quality::mark;
use crate::report::wording::words::{end_of, few_of, plural, start_of};
use crate::store::stored_diff;

const MOST_RUNS: usize = 12;
const MOST_FILES: usize = 8;
const MOST_FIELDS: usize = 12;
const MOST_TEXT_CHARS: usize = 1200;
const MOST_DIFF_CHARS: usize = 4000;

/// One item as a fold of its own.
pub fn item(focus: &Focus, block: &Block, place: usize, row: Option<&Row>) -> Document {
    let (id, _) = &focus.record.findings.0[place];
    let mut inner = Document::default();
    if let Some(row) = row {
        question(&mut inner, focus.record, row);
    }
    let mut outcomes = Vec::new();
    let mut last_changes = Vec::new();
    for side in block {
        let Trial {
            arm,
            repeat,
            by_item,
            ..
        } = side.trial;
        let result = by_item.get(place);
        let outcome = outcome(*side, id, result.and_then(|result| result.score));
        let route = result
            .map(|result| &*result.path)
            .filter(|path| !path.is_empty());
        let route = route.map_or("No node ran".into(), |path| {
            format!("Route: {}", start_of(path, 200))
        });
        inner.heading(format!("{arm}: {outcome}"));
        inner.note(format!("{route}. This is from repeat {repeat}."));
        attempt(&mut inner, *side, id);
        let changes = changes(focus.record, *side, id);
        if !changes.is_empty() && changes == last_changes {
            inner.paragraph("It made the same change.");
        } else {
            diffs(&mut inner, focus.record, &Vec::from_iter(&changes));
        }
        if let Some(evidence) = side.evidence(id) {
            if changes.is_empty() {
                inner.paragraph("It changed no file.");
            }
            check(&mut inner, evidence);
        }
        last_changes = changes;
        outcomes.push(format!("{outcome} by {}", start_of(arm, 60)));
    }
    let mut doc = Document::default();
    doc.fold(format!("{id}: {}", outcomes.join(", ")), None, inner);
    doc
}

/// A task's changes to its workspace, or a file's to itself.
fn changes(record: &Record, side: Side, id: &ItemId) -> Vec<Change> {
    if record.job.workspace == crate::job::WorkspacePolicy::PerItem {
        return side.stored.changes_of(id);
    }
    let all = side.stored.end.iter().flat_map(|end| &end.changes);
    all.filter(|change| change.path.as_str() == id.as_str())
        .cloned()
        .collect()
}

fn check(doc: &mut Document, evidence: &Evidence) {
    if !evidence.suspect.is_empty() {
        let paths = few_of(&evidence.suspect, MOST_FILES);
        doc.notice(format!("The check ran with its changes to {paths}."));
    }
    if !evidence.ignored.is_empty() {
        let paths = few_of(&evidence.ignored, MOST_FILES);
        doc.notice(format!(
            "The check ran without its changes to {paths}, which were not allowed."
        ));
    }
    if evidence.flaky {
        doc.notice("Two runs of the check on these files disagreed.");
    }
    match evidence.output.trim() {
        "" => doc.note("The check wrote nothing."),
        output => {
            doc.note("The check wrote:");
            doc.code("text", &end_of(output, MOST_DIFF_CHARS));
        }
    }
}

/// A file's grade, or a row's mark.
fn outcome(side: Side, id: &ItemId, score: Option<f64>) -> String {
    let graded = side
        .stored
        .end
        .iter()
        .flat_map(|end| &end.verdict.items)
        .flatten();
    match graded
        .into_iter()
        .find(|(path, _)| path.as_str() == id.as_str())
    {
        Some((_, verdict)) if verdict.grade == Grade::Dirty => "left dirty".into(),
        Some((_, verdict)) => verdict.grade.name().into(),
        None if side
            .evidence(id)
            .is_some_and(|evidence| !evidence.suspect.is_empty()) =>
        {
            format!("{} with changed tests", mark(score))
        }
        None => mark(score),
    }
}

fn text_of(value: &Value) -> String {
    let text = value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned);
    start_of(text.trim(), MOST_TEXT_CHARS)
}

fn lines_of(fields: &Fields) -> String {
    let lines = fields
        .iter()
        .map(|(name, value)| format!("{}: {}", start_of(name, 60), text_of(value)));
    let more = (fields.len() > MOST_FIELDS).then(|| "…".to_owned());
    Vec::from_iter(lines.take(MOST_FIELDS).chain(more)).join("\n")
}

/// What the arms were given, and the right answer.
fn question(doc: &mut Document, record: &Record, row: &Row) {
    let Some(settings) = &record.journal.header.settings.rows else {
        return;
    };
    doc.code("text", &lines_of(&settings.visible(row)));
    if let Some(Scoring::Expect { column, .. }) = &settings.scoring
        && let Some(expected) = row.columns.get(column)
    {
        doc.code("text", &format!("right answer: {}", text_of(expected)));
    }
}

/// What each node gave for the item, and what the judge said.
fn attempt(doc: &mut Document, side: Side, id: &ItemId) {
    let is_own = |run: &&NodeRun| run.key.item.as_ref() == Some(id);
    let mut runs = side.stored.nodes.iter().filter(is_own);
    for run in runs.by_ref().take(MOST_RUNS) {
        let node = &run.key.node;
        match &run.outcome {
            Outcome::Done(fields) if !fields.is_empty() => {
                let lines = lines_of(&fields.to_fields());
                doc.code("text", &format!("[{node}]\n{lines}"));
            }
            Outcome::Failed(failure) => {
                let why = start_of(&failure.message, MOST_TEXT_CHARS);
                doc.code("text", &format!("[{node}] failed: {why}"));
            }
            Outcome::Done(_) | Outcome::Swept(_) => {}
        }
    }
    if let more @ 1.. = runs.count() {
        doc.note(format!(
            "The run folder has {}.",
            plural(more, "later step")
        ));
    }
    let notes = side
        .stored
        .scores
        .get(id)
        .and_then(|score| score.judge.as_ref());
    let replies = notes.map_or(&[][..], |notes| &notes.replies);
    for ((_, reply), letter) in replies.iter().zip(["B", "A"]) {
        let order = if replies.len() > 1 {
            format!(", with this reply as {letter}")
        } else {
            String::new()
        };
        doc.code(
            "text",
            &format!("[the judge{order}]\n{}", text_of(&reply.as_str().into())),
        );
    }
    if let Some(why) = side.trial.judgment.reasons.get(id.as_str()) {
        doc.paragraph(start_of(why, MOST_TEXT_CHARS));
    }
}

fn diffs(doc: &mut Document, record: &Record, changes: &[&Change]) {
    let mut is_cut = changes.len() > MOST_FILES;
    for change in changes.iter().take(MOST_FILES) {
        let diff = stored_diff(&record.folder, change);
        let shown = start_of(&diff, MOST_DIFF_CHARS);
        is_cut |= shown != diff;
        doc.code("diff", &shown);
    }
    if is_cut {
        doc.note("The run folder has the rest of the changes.");
    }
}

/// The changes that belong to no item, the stray ones first.
pub fn other_files(doc: &mut Document, record: &Record, side: Side) {
    let Some(end) = side
        .stored
        .end
        .as_ref()
        .filter(|end| !end.changes.is_empty())
    else {
        return;
    };
    let items: HashSet<_> = record
        .findings
        .0
        .iter()
        .map(|(item, _)| item.as_str())
        .collect();
    let mut changes = Vec::from_iter(&end.changes);
    changes.retain(|change| !items.contains(change.path.as_str()));
    changes.sort_by_key(|change| !end.verdict.stray.contains_key(&change.path));
    let title = format!(
        "{} changed by {}",
        plural(changes.len(), "other file"),
        side.trial.arm
    );
    doc.details(title, |doc| diffs(doc, record, &changes));
}
