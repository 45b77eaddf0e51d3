//! The section on time: the wall clock at each cap that was run, and on a page at others too.

use std::collections::BTreeSet;

use super::headline::clauses;
use super::{planning, savings};
use crate::analysis::{Metric, Record, Summary};
use crate::job::WorkspacePolicy;
use crate::plan::simulate::{Error, Scenario, predict};
use crate::report::charts::curves as charts;
use crate::report::focus::{Focus, Medium};
use crate::report::formats::document::Document;
use crate::report::view::Simulation;
use crate::report::wording::common::estimate_cells;
use crate::report::wording::words::seconds;

const CURVE: [u32; 12] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64];
/// Past this many node runs the curve has fewer points, since each is a replay of them all.
const MANY_RUNS: usize = 5000;
const MOST_DOUBTS: usize = 4;

pub fn time(doc: &mut Document, focus: &Focus, medium: Medium) -> Result<(), Error> {
    let simulation = match (medium == Medium::Html).then(|| curve(focus.record, focus.summary)) {
        None | Some(Err(Error::NothingToPlay)) => None,
        Some(other) => Some(other?),
    };
    doc.section("Calls and time", |doc| {
        other_savings(doc, focus);
        measured(doc, focus);
        savings::caps(doc, focus);
        if let Some(simulation) = simulation.filter(|simulation| !simulation.predictions.is_empty())
        {
            predicted(doc, focus, &simulation);
        }
    });
    Ok(())
}

/// Predictions over the usual caps and the live ones.
pub fn curve(record: &Record, summary: &Summary) -> Result<Simulation, Error> {
    let is_large = record
        .journal
        .trials
        .iter()
        .map(|trial| trial.nodes.len())
        .sum::<usize>()
        > MANY_RUNS;
    let usual = CURVE
        .into_iter()
        .filter(|cap| !is_large || [1, 4, 16, 64].contains(cap));
    let caps: BTreeSet<_> = usual.chain(summary.caps.iter().copied()).collect();
    let forecast = predict(record, summary, &Scenario::at(&Vec::from_iter(caps)))?;
    Ok(Simulation::new(forecast, summary))
}

/// What the rival saves beside the figure that decides.
fn other_savings(doc: &mut Document, focus: &Focus) {
    let Some(arm) = focus.rival else {
        return;
    };
    let Focus {
        summary,
        baseline,
        cap,
        ..
    } = focus;
    let estimates: Vec<_> = [Metric::Calls, Metric::WallS]
        .into_iter()
        .filter_map(|metric| Some((metric, summary.saving(arm, *cap, metric)?)))
        .filter(|(_, estimate)| estimate.comparable && estimate.saving.is_some())
        .collect();
    if !estimates.is_empty() {
        let savings = clauses(summary, estimates.into_iter());
        doc.paragraph(format!("At cap {cap}, {arm} against {baseline} {savings}."));
    }
}

fn measured(doc: &mut Document, focus: &Focus) {
    let summary = focus.summary;
    let mut rows = Vec::new();
    for &cap in &summary.caps {
        for arm in &focus.arms {
            let estimate = summary.saving(arm, cap, Metric::WallS);
            let paired = estimate.and_then(|estimate| estimate.mean);
            let Some(wall) = paired.or(summary.means(arm, cap).metric(Metric::WallS)) else {
                continue;
            };
            let cells = estimate.map_or(["baseline", "-", "-"].map(String::from), |estimate| {
                estimate_cells(estimate, true)
            });
            let first_cells = [arm.to_string(), cap.to_string(), seconds(wall)];
            rows.push(first_cells.into_iter().chain(cells));
        }
    }
    let head = [
        "arm",
        "cap",
        "wall clock",
        "result",
        "saving",
        "95% interval",
    ];
    let is_timed = !rows.is_empty();
    doc.table(head, rows);
    if is_timed && summary.job.workspace == WorkspacePolicy::PerItem {
        doc.note(
            "This is the tasks' own times, scheduled at the cap. It leaves out the copying of \
             their files, and their checks.",
        );
    }
    if summary
        .trials
        .iter()
        .any(|trial| trial.replayed_requests > 0)
    {
        doc.paragraph(
            "Replayed replies come at once, so their time is not measured. `routebench simulate` \
             predicts it from the recordings.",
        );
    }
}

fn predicted(doc: &mut Document, focus: &Focus, simulation: &Simulation) {
    doc.chart(
        charts::wall_by_cap(focus, simulation),
        simulation.assumption,
    );
    let knees = simulation
        .knees
        .iter()
        .filter(|knee| focus.shows(&knee.arm));
    doc.list(knees.map(planning::knee), focus.arms.len());
    planning::conditions(doc, simulation);
    doc.list(&simulation.warnings, MOST_DOUBTS);
    if !simulation.savings.is_empty() {
        doc.details("The saving in time at each cap", |doc| {
            let caption = "Each measured point has its 95% interval.";
            doc.chart(charts::saving_by_cap(focus, simulation, None), caption);
        });
    }
}
