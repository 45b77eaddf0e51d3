//! What became of one item: what it asked, and each arm's route, replies, diff and check.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::listed::{Block, Blocks, Side};
use crate::analysis::Record;
use crate::model::{Change, Evidence, Fields, Grade, ItemId, NodeRun, Outcome, Row};
use crate::report::formats::document::{Anchor, Document};
use crate::report::sections::quality::mark;
use crate::report::wording::words::{both_ends, end_of, few_of, plural, start_of};
use crate::score::FinalAnswer;
use crate::store::stored_diff;

/// How much of an item is shown.
#[derive(Clone, Copy)]
pub struct Limits {
    runs: usize,
    files: usize,
    fields: usize,
    text_chars: usize,
    diff_chars: usize,
}

impl Limits {
    pub const PAGE: Self = Self {
        runs: 12,
        files: 8,
        fields: 12,
        text_chars: 1200,
        diff_chars: 4000,
    };
    pub const NONE: Self = Self {
        runs: usize::MAX,
        files: usize::MAX,
        fields: usize::MAX,
        text_chars: usize::MAX,
        diff_chars: usize::MAX,
    };

    fn text(self, value: &Value) -> String {
        both_ends(crate::graph::arm::plain(value).trim(), self.text_chars)
    }

    fn lines<'a>(self, fields: impl ExactSizeIterator<Item = (&'a String, &'a Value)>) -> String {
        let more = (fields.len() > self.fields).then(|| "…".to_owned());
        let line =
            |(name, value): (&String, _)| format!("{}: {}", start_of(name, 60), self.text(value));
        Vec::from_iter(fields.take(self.fields).map(line).chain(more)).join("\n")
    }
}

/// One item of a run.
pub struct Story<'a> {
    pub record: &'a Record,
    /// Among the run's items.
    pub index: usize,
    pub row: Option<&'a Row>,
    pub limits: Limits,
}

impl Story<'_> {
    fn id(&self) -> &ItemId {
        &self.record.findings.0[self.index].0
    }

    /// The item as a fold of its own, with the trials of one block.
    pub fn fold(&self, blocks: &Blocks, block: &Block) -> Document {
        let mut inner = Document::default();
        self.question(&mut inner);
        self.attempts(&mut inner, block);
        let outcome = |side: &Side| {
            let arm = &side.trial.arm;
            let tally = blocks.tally(arm, self.index);
            let is_repeated = tally.0.iter().any(|score| *score != tally.0[0])
                || tally.0.len() > 1 && self.row.is_some();
            let outcome = if is_repeated {
                tally.words()
            } else {
                self.outcome(*side)
            };
            format!("{outcome} by {}", start_of(arm, 60))
        };
        let outcomes: Vec<_> = block.iter().map(outcome).collect();
        let arm = block[block.len() - 1].results.id.arm;
        let anchor = Anchor::Item {
            arm,
            item: self.index,
        };
        let mut doc = Document::default();
        doc.fold(
            format!("{}: {}", self.id(), outcomes.join(", ")),
            Some(anchor),
            inner,
        );
        doc
    }

    /// What the arms were given, and the right answer.
    pub fn question(&self, doc: &mut Document) {
        let settings = self.record.settings();
        let Some(row) = self.row else {
            return;
        };
        let visible = settings.visible(row);
        doc.code(
            "text",
            &self
                .limits
                .lines(by_relevance(self.record, &visible).into_iter()),
        );
        if let Some(column) = settings.expected_column()
            && let Some(expected) = row.columns.get(column)
        {
            doc.code(
                "text",
                &format!("right answer: {}", self.limits.text(expected)),
            );
        }
    }

    /// What each of these trials made of it.
    pub fn attempts(&self, doc: &mut Document, sides: &[Side]) {
        let mut last_changes = Vec::new();
        for &side in sides {
            let result = side.trial.by_item.get(self.index);
            let route = result
                .map(|result| &*result.path)
                .filter(|path| !path.is_empty());
            let route = route.map_or("No node ran".into(), |path| {
                format!("Route: {}", start_of(path, 200))
            });
            doc.heading(format!("{}: {}", side.trial.arm, self.outcome(side)));
            doc.note(format!(
                "{route}. This is from repeat {} at cap {}.",
                side.trial.repeat, side.trial.cap
            ));
            self.node_runs(doc, side);
            self.verdict(doc, side);
            let changes = self.changes(side);
            if !changes.is_empty() && changes == last_changes {
                doc.paragraph("It made the same change.");
            } else {
                diffs(doc, self.record, &Vec::from_iter(&changes), self.limits);
            }
            if let Some(evidence) = side.evidence(self.id()) {
                if changes.is_empty() {
                    doc.paragraph("It changed no file.");
                }
                check(doc, evidence, self.limits);
            }
            last_changes = changes;
        }
    }

    /// A task's changes to its workspace, with those to its tests first, or a file's to itself.
    fn changes(&self, side: Side) -> Vec<Change> {
        let id = self.id();
        let evidence = side.evidence(id).into_iter();
        let in_doubt =
            evidence.flat_map(|evidence| evidence.suspect.iter().chain(&evidence.ignored));
        let in_doubt: HashSet<_> = in_doubt.map(|path| path.as_str()).collect();
        let mut changes = side.results.changes_of(id);
        changes.sort_by_key(|change| !in_doubt.contains(change.path.as_str()));
        changes
    }

    /// A file's grade, or a row's mark.
    fn outcome(&self, side: Side) -> String {
        let id = self.id();
        let score = side.score(self.index);
        let mut graded = side
            .results
            .verdict()
            .into_iter()
            .flat_map(|verdict| &verdict.items)
            .flatten();
        let has_changed_tests = side
            .evidence(id)
            .is_some_and(|evidence| !evidence.suspect.is_empty());
        match graded.find(|(path, _)| path.as_str() == id.as_str()) {
            Some((_, verdict)) if verdict.grade == Grade::Dirty => "left dirty".into(),
            Some((_, verdict)) => verdict.grade.name().into(),
            None if has_changed_tests => format!("{} with changed tests", mark(score)),
            None => mark(score),
        }
    }

    /// What each node gave for the item.
    fn node_runs(&self, doc: &mut Document, side: Side) {
        let is_for_item = |run: &&NodeRun| run.key.item.as_ref() == Some(self.id());
        let mut runs = side.results.nodes().filter(is_for_item);
        for run in runs.by_ref().take(self.limits.runs) {
            let node = &run.key.node;
            match &run.outcome {
                Outcome::Done(fields) if !fields.is_empty() => {
                    let lines = self.limits.lines(fields.to_fields().iter());
                    doc.code("text", &format!("[{node}]\n{lines}"));
                }
                Outcome::Failed(failure) => {
                    let why = both_ends(&failure.message, self.limits.text_chars);
                    doc.code("text", &format!("[{node}] failed: {why}"));
                }
                Outcome::Done(_) | Outcome::Swept(_) => {}
            }
        }
        if let more @ 1.. = runs.count() {
            doc.note(format!(
                "`report RUN --item ID` has {}.",
                plural(more, "later step")
            ));
        }
    }

    /// The answer that was scored. Where a check ran on the item's files, it read none.
    fn answer(&self, side: Side) -> Option<String> {
        match side.results.answer(self.id())? {
            FinalAnswer::Text(text) if side.evidence(self.id()).is_none() => Some(text),
            _ => None,
        }
    }

    /// What the judge read, and what it said.
    fn verdict(&self, doc: &mut Document, side: Side) {
        let cut = |text: &str| both_ends(text.trim(), self.limits.text_chars);
        if let Some(answer) = self.answer(side) {
            let answer = if answer.trim().is_empty() {
                "(nothing)".into()
            } else {
                cut(&answer)
            };
            doc.code("text", &format!("[what the judge read]\n{answer}"));
        }
        let notes = side
            .results
            .score(self.id())
            .and_then(|score| score.judge.as_ref());
        let replies = notes.map_or(&[][..], |notes| &notes.replies);
        for ((_, reply), letter) in replies.iter().zip(["B", "A"]) {
            let order = match replies.len() {
                1 => String::new(),
                _ => format!(", with this reply as {letter}"),
            };
            doc.code("text", &format!("[the judge{order}]\n{}", cut(reply)));
        }
        if let Some(why) = side.trial.judgment.reasons().get(self.id().as_str()) {
            doc.paragraph(cut(why));
        }
    }
}

/// The fields that the arms read come first, and the longest first, since that is usually the question.
pub fn by_relevance<'a>(record: &Record, fields: &'a Fields) -> Vec<(&'a String, &'a Value)> {
    let read: BTreeSet<_> = record
        .arms
        .iter()
        .take(2)
        .flat_map(|arm| arm.inputs().into_keys())
        .collect();
    let mut fields = Vec::from_iter(fields);
    fields.sort_by_cached_key(|(name, value)| {
        (!read.contains(*name), Reverse(value.to_string().len()))
    });
    fields
}

fn check(doc: &mut Document, evidence: &Evidence, limits: Limits) {
    if !evidence.suspect.is_empty() {
        let paths = few_of(&evidence.suspect, limits.files);
        doc.notice(format!("The check ran with its changes to {paths}."));
    }
    if !evidence.ignored.is_empty() {
        let paths = few_of(&evidence.ignored, limits.files);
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
            doc.code("text", &end_of(output, limits.diff_chars));
        }
    }
}

fn diffs(doc: &mut Document, record: &Record, changes: &[&Change], limits: Limits) {
    let mut is_cut = changes.len() > limits.files;
    for change in changes.iter().take(limits.files) {
        let diff = stored_diff(&record.folder, change);
        let shown = start_of(&diff, limits.diff_chars);
        is_cut |= shown != diff;
        doc.code("diff", &shown);
    }
    if is_cut {
        doc.note("The run folder has the rest of the changes.");
    }
}

/// The changes that belong to no item, the stray ones first.
pub fn other_files(doc: &mut Document, record: &Record, side: Side) {
    let Some(verdict) = side.results.verdict() else {
        return;
    };
    let mut changes = Vec::from_iter(side.results.changes());
    changes.retain(|change| !record.findings.is_item(change.path.as_str()));
    changes.sort_by_key(|change| !verdict.stray.contains_key(&change.path));
    let title = format!(
        "{} changed by {}",
        plural(changes.len(), "other file"),
        side.trial.arm
    );
    doc.details(title, |doc| diffs(doc, record, &changes, Limits::PAGE));
}
