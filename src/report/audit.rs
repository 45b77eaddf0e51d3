//! What `verify RUN` says of a run folder.

use std::collections::HashMap;

use super::formats::document::Document;
use super::wording::words::{count, plural};
use crate::analysis::{Audit, AuditedTrial};
use crate::model::{Remedy, RunStop};
use crate::store::Problem;

pub fn problem(problem: &Problem) -> String {
    match problem {
        Problem::Damaged(why) => why.clone(),
        Problem::Edited(name) => format!("{name} was edited"),
        Problem::Added(name) => format!("{name} was added"),
        Problem::OtherFindings => {
            "the checker does not find in the seed what the journal says".into()
        }
        Problem::OtherVerdict(trial) => {
            format!("{trial} gets another verdict than the journal records")
        }
        Problem::OtherScores(trial, items) => format!(
            "{trial} gets another score than the journal records for {}",
            super::wording::words::some_of(items, 5)
        ),
    }
}

/// The meter words a spent budget for `resume`, which does nothing for a complete run.
pub fn stop_of_verify(RunStop { reason, remedy }: &RunStop) -> String {
    match remedy {
        Some(remedy @ (Remedy::MoreTokens | Remedy::MoreDollars)) => {
            let advice = format!("raise it with `verify RUN {}`", remedy.arguments());
            reason.replace(&remedy.to_string(), &advice)
        }
        _ => reason.to_owned(),
    }
}

fn lead_for_rows(audit: &Audit) -> String {
    let no_verdict = audit.rows(|rows| rows.no_verdict);
    let agree = audit.rows(|rows| rows.agree);
    let added = audit.rows(|rows| rows.added);
    if no_verdict > 0 {
        let rows = plural(no_verdict, "row");
        return match &audit.stop_reason {
            Some(reason) => {
                format!("The check was stopped, and reached no verdict on {rows}: {reason}.")
            }
            None => format!("The check reached no verdict on {rows}. Fix it, and verify again."),
        };
    }
    let state = match audit.unfinished {
        0 => "The folder is intact.".into(),
        trials => format!(
            "The run is incomplete: it lacks {}.",
            plural(trials, "trial")
        ),
    };
    let corrected = audit.rows(|rows| rows.corrected);
    let scored = match (agree, added) {
        _ if corrected > 0 => format!(
            "Rules that were corrected after this run score {} differently. The journal keeps the \
             old scores; to get the new ones, run the experiment again with --replay RUN.",
            plural(corrected, "row")
        ),
        (0, 0) => "Not judged: there is no `expect` and no `check`.".into(),
        (_, 0) => "The rows were scored again, and the scores agree with the journal's.".into(),
        _ => format!(
            "The rows were scored again. That gave {} that the journal lacked, and the rest agree.",
            plural(added, "verdict")
        ),
    };
    format!("{state} {scored}")
}

fn lead(audit: &Audit) -> String {
    let all = plural(audit.trials.len(), "finished trial");
    let failed = audit
        .trials
        .iter()
        .filter(|trial| trial.judgment.verified == Some(false))
        .count();
    match audit.verified {
        _ if audit.rows(|rows| rows.differ) > 0 => {
            "Some rows now get another score. The run folder was tampered with, or its check has \
             changed or does not always give the same score."
                .into()
        }
        _ if audit.tampered => "This run folder was tampered with, or damaged.".into(),
        None if audit.trials.iter().any(|trial| trial.rows.is_some()) => lead_for_rows(audit),
        _ if audit.unfinished > 0 => format!(
            "The run is incomplete: it lacks {}, and {failed} of {all} failed verification.",
            plural(audit.unfinished, "trial")
        ),
        None => {
            "The folder is intact. Not judged: there is no checker and no behaviour check.".into()
        }
        Some(false) => format!("The folder is intact, and {failed} of {all} failed verification."),
        Some(true) => format!("The folder is intact, and judging again verified its {all}."),
    }
}

fn name(trial: &AuditedTrial) -> Vec<String> {
    vec![
        trial.arm.clone(),
        trial.cap.to_string(),
        trial.repeat.to_string(),
    ]
}

/// A run in rounds has many parts of one trial, which share a line.
fn scores(trials: &[AuditedTrial]) -> Vec<Vec<String>> {
    let mut sums: Vec<(Vec<String>, [usize; 4])> = Vec::new();
    let mut indices = HashMap::new();
    for trial in trials {
        let rows = trial.rows.unwrap_or_default();
        let index = *indices.entry(name(trial)).or_insert_with(|| {
            sums.push((name(trial), [0; 4]));
            sums.len() - 1
        });
        let counts = [
            rows.agree,
            rows.differ + rows.corrected,
            rows.added,
            rows.no_verdict,
        ];
        for (sum, count) in sums[index].1.iter_mut().zip(counts) {
            *sum += count;
        }
    }
    sums.retain(|(_, counts)| *counts != [0; 4]);
    let line = |(name, counts): (Vec<String>, [usize; 4])| {
        [name, counts.map(|number| count(number as f64)).into()].concat()
    };
    sums.into_iter().map(line).collect()
}

fn grades(trial: &AuditedTrial) -> Vec<String> {
    let items = trial.judgment.items;
    let verified = trial
        .judgment
        .verified
        .map_or("not judged".into(), |verified| verified.to_string());
    let counts = [items.fixed, items.suppressed, items.dirty, items.broken];
    let mut cells = name(trial);
    cells.push(verified);
    cells.extend(counts.map(|count| count.to_string()));
    cells
}

pub fn audit(audit: &Audit) -> Document {
    let mut doc = Document::default();
    doc.lead(lead(audit));
    doc.list(&audit.problems, 50);
    let head = [
        "arm",
        "cap",
        "repeat",
        "verified",
        "fixed",
        "suppressed",
        "dirty",
        "broken",
    ];
    let has_grades =
        |trial: &&AuditedTrial| trial.rows.is_none() || trial.judgment.verified.is_some();
    doc.table(head, audit.trials.iter().filter(has_grades).map(grades));
    let head = [
        "arm",
        "cap",
        "repeat",
        "agree",
        "differ",
        "added",
        "no verdict",
    ];
    doc.table(head, scores(&audit.trials));
    doc
}
