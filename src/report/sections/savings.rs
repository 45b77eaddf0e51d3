//! The tables of savings: an arm against the baseline, and a cap against the first.

use super::quality;
use crate::analysis::{Estimate, Metric, Pairing, Reading, Summary};
use crate::report::focus::Focus;
use crate::report::formats::document::Document;
use crate::report::wording::common::{
    MOST_LISTED, can_repeat, estimate_cells, figure, label, metrics,
};
use crate::report::wording::words::{percent, plural, seconds, some_of};

/// A longer name would crowd the figures out of their columns.
const LONGEST_IN_HEAD: usize = 12;

/// What the table has no room for. Metrics with the same note share a line.
fn notes<'a>(
    summary: &Summary,
    estimates: impl Iterator<Item = (String, &'a Estimate)>,
) -> Vec<String> {
    let mut notes: Vec<(String, Vec<String>)> = Vec::new();
    for (label, estimate) in estimates {
        let needed = match estimate.repeats_needed {
            Some(_) if !can_repeat(summary) => None,
            Some(repeats) if estimate.blocks == 1 => {
                Some(format!("run at least {repeats} repeats"))
            }
            Some(repeats) => Some(format!("about {repeats} repeats would tell")),
            None if estimate.leading_interval != estimate.interval => {
                (estimate.reading == Reading::CannotTellYet).then(|| "more items may tell".into())
            }
            None => (estimate.reading == Reading::CannotTellYet)
                .then(|| "too small for 1,000 repeats to tell".into()),
        };
        let left_out = (estimate.blocks_left_out > 0 && estimate.blocks > 0)
            .then(|| format!("{} left out", plural(estimate.blocks_left_out, "repeat")));
        let note = [estimate.note(), needed, left_out]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("; ");
        match notes.iter_mut().find(|(known, _)| *known == note) {
            Some((_, labels)) => labels.push(label),
            None => notes.extend((!note.is_empty()).then(|| (note, vec![label]))),
        }
    }
    notes
        .into_iter()
        .map(|(note, labels)| format!("{}: {note}", labels.join(", ")))
        .collect()
}

pub fn savings(doc: &mut Document, summary: &Summary, pairing: &Pairing) {
    let Pairing {
        baseline, arm, cap, ..
    } = pairing;
    let find = |metric: Metric| Some((metric, summary.saving(arm, *cap, metric)?));
    let estimates: Vec<_> = metrics(summary).into_iter().filter_map(find).collect();
    let changed_a_file = summary
        .means(arm, *cap)
        .any(|trial| !trial.judgment.changed.is_empty());
    if !pairing.differing_answers.is_empty() {
        doc.notice(format!(
            "The answers of {baseline} and {arm} differ for {}: {}.",
            plural(pairing.differing_answers.len(), "item"),
            some_of(&pairing.differing_answers, 5)
        ));
    }
    if pairing.same_end_state == Some(true) && changed_a_file {
        doc.paragraph(format!(
            "{baseline} and {arm} reached the same end state, byte for byte."
        ));
    } else if pairing.same_end_state == Some(true) && !summary.has_answers() {
        doc.paragraph(format!("Neither {baseline} nor {arm} changed a file."));
    } else if !pairing.differing.is_empty() {
        let repaired = Some(&pairing.repaired_differently).filter(|files| !files.is_empty());
        let repaired = repaired
            .map(|files| format!(" Both repaired, but differently: {}.", some_of(files, 5)));
        let size = plural(pairing.differing.len(), "file");
        let files = some_of(&pairing.differing, 5);
        let repaired = repaired.unwrap_or_default();
        doc.notice(format!(
            "The end states of {baseline} and {arm} differ in {size}: {files}.{repaired}"
        ));
    }
    if let Some(reason) = estimates.iter().find_map(|(_, estimate)| estimate.reason()) {
        doc.notice(format!(
            "{arm} is not comparable with {baseline}: {reason}."
        ));
    }
    let theirs = summary.means(baseline, *cap);
    let ours = summary.means(arm, *cap);
    let row = |(metric, estimate): &(Metric, &Estimate)| {
        let bills = [(&theirs, estimate.baseline_mean), (&ours, estimate.mean)]
            .map(|(means, paired)| figure(means, *metric, paired.or(means.metric(*metric))));
        // The whole label would push the table past 80 columns.
        [label(summary, *metric).trim_end_matches(" item").into()]
            .into_iter()
            .chain(bills)
            .chain(estimate_cells(estimate, *metric == Metric::WallS))
    };
    let gap = summary.gap(arm, *cap);
    let score_row = gap.and_then(quality::cells).map(Vec::from);
    let mut names = [baseline.as_str(), arm];
    if names
        .iter()
        .any(|name| name.chars().count() > LONGEST_IN_HEAD)
    {
        doc.paragraph(format!("{arm} against the baseline, {baseline}:"));
        names = ["baseline", "this arm"];
    }
    doc.table(
        ["", names[0], names[1], "result", "saving", "95% interval"],
        score_row
            .into_iter()
            .chain(estimates.iter().map(|estimate| row(estimate).collect())),
    );
    doc.list(gap.and_then(quality::note), 1);
    doc.list(
        notes(
            summary,
            estimates
                .iter()
                .map(|(metric, estimate)| (label(summary, *metric), *estimate)),
        ),
        MOST_LISTED,
    );
}

/// Each later cap against the first.
pub fn caps(doc: &mut Document, focus: &Focus) {
    let summary = focus.summary;
    let gains = || {
        summary
            .cap_savings
            .iter()
            .filter(|gain| gain.metric == Metric::WallS && gain.estimate.blocks > 0)
            .filter(|gain| focus.shows(&gain.arm))
    };
    if gains().next().is_none() {
        return;
    }
    doc.paragraph(format!(
        "What each other cap saves over cap {}:",
        summary.caps[0]
    ));
    for gain in gains() {
        let Some(reason) = gain.estimate.reason() else {
            continue;
        };
        doc.notice(format!(
            "{} at cap {} is not comparable with itself at the first cap: {reason}.",
            gain.arm, gain.cap
        ));
    }
    let rows = gains().map(|gain| {
        let names = [
            gain.arm.clone(),
            gain.cap.to_string(),
            Metric::WallS.show(gain.estimate.mean),
        ];
        names
            .into_iter()
            .chain(estimate_cells(&gain.estimate, true))
    });
    doc.table(
        [
            "arm",
            "cap",
            "wall clock",
            "result",
            "saving",
            "95% interval",
        ],
        rows,
    );
    doc.list(
        notes(
            summary,
            gains().map(|gain| (format!("{} at cap {}", gain.arm, gain.cap), &gain.estimate)),
        ),
        MOST_LISTED,
    );
}

pub fn cap_checks(doc: &mut Document, focus: &Focus) {
    let checks = || (focus.summary.cap_checks.iter()).filter(|check| focus.shows(&check.arm));
    let rows = checks().map(|check| {
        let predicted = seconds(check.predicted_wall_s);
        let measured = seconds(check.measured_wall_s);
        [
            check.arm.clone(),
            check.from_cap.to_string(),
            check.cap.to_string(),
            predicted,
            measured,
            percent(check.error),
        ]
    });
    doc.details("How well each live cap predicts the others", |doc| {
        doc.table(
            [
                "arm",
                "from cap",
                "to cap",
                "predicted",
                "measured",
                "error",
            ],
            rows,
        );
        if checks().any(|check| check.error.abs() > 0.1) {
            doc.paragraph(
                "Nodes did not take as long at one cap as at another, as when the machine's cores \
                 or the provider are the limit. Trust the measured caps.",
            );
        }
    });
}
