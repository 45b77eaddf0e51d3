//! What went wrong in each arm.

use std::collections::BTreeSet;

use crate::analysis::Summary;
use crate::report::formats::document::Document;
use crate::report::wording::common::MOST_LISTED;
use crate::report::wording::warnings::failure;
use crate::report::wording::words::{few_of, plural, start_of};

const MOST_SECTIONS: usize = 4;
const MOST_CHARS: usize = 400;

/// Each thing that went wrong or was suppressed in an arm, once and worst first, and a failed
/// behaviour check's output.
fn problems_of<'a>(summary: &'a Summary, arm: &str) -> (Vec<String>, Option<&'a String>) {
    let trials = || summary.trials.iter().filter(|trial| trial.arm == arm);
    let mut lines: BTreeSet<_> = (trials().flat_map(|trial| trial.judgment.reasons()))
        .map(|(path, why)| {
            (
                if why.starts_with("suppressed") { 3 } else { 2 },
                format!("{path}: {why}"),
            )
        })
        .collect();
    let skipped = trials().flat_map(|trial| &trial.wrongly_skipped);
    lines.extend(skipped.map(|item| {
        (
            0,
            format!("{item}: wrongly skipped; no node that may edit ran on it"),
        )
    }));

    let failures: BTreeSet<_> = trials()
        .flat_map(|trial| trial.failures.keys())
        .map(|message| failure(message))
        .collect();
    lines.extend(failures.into_iter().take(3).map(|message| {
        (
            1,
            format!("a run failed at {message} (see trials/ in the run folder)"),
        )
    }));
    let behaviour = trials().find_map(|trial| trial.judgment.behaviour_output.as_ref());
    let lines = lines.iter().map(|(_, line)| start_of(line, MOST_CHARS));
    (lines.collect(), behaviour)
}

/// Neighbouring arms with the same problems share a section.
pub fn problems(doc: &mut Document, summary: &Summary) {
    let all: Vec<_> = summary
        .arms
        .iter()
        .map(|arm| (arm.as_str(), problems_of(summary, arm)))
        .filter(|(_, (lines, behaviour))| !lines.is_empty() || behaviour.is_some())
        .collect();
    let mut sections = all.chunk_by(|a, b| a.1 == b.1);
    for alike in sections.by_ref().take(MOST_SECTIONS) {
        let arms = few_of(alike.iter().map(|(arm, _)| arm), 4);
        let (lines, behaviour) = &alike[0].1;
        doc.heading(format!("To look at in {arms}"));
        doc.list(lines, MOST_LISTED);
        if let Some(output) = behaviour {
            doc.paragraph("The behaviour check failed:");
            let lines: Vec<_> = output
                .lines()
                .map(|line| start_of(line, MOST_CHARS))
                .collect();
            doc.code(
                "text",
                &lines[lines.len().saturating_sub(MOST_LISTED)..].join("\n"),
            );
        }
    }
    if let arms @ 1.. = sections.flatten().count() {
        doc.note(format!(
            "`--format json` has the problems of {}.",
            plural(arms, "more arm")
        ));
    }
}
