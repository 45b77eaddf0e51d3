//! The answers of the verbs that give no summary.

use super::formats::document::Document;
use super::sections::quality;
use super::view::{ComparisonView, GateView};
use super::wording::common::{corpus_line, notices};
use super::wording::predictions::gain;
use super::wording::words::{count, percent, seconds};
use crate::analysis::{Ceiling, Judgment, Metric};
use crate::plan::simulate::Advice;

fn opening(simulated: bool, caveats: &[String]) -> Document {
    let mut doc = Document::default();
    notices(&mut doc, simulated, caveats);
    doc
}

pub fn judgment(judgment: &Judgment) -> Document {
    let mut doc = Document::default();
    let items = judgment.items;
    doc.lead(match judgment.verified {
        Some(true) => "Verified.",
        Some(false) => "Not verified.",
        None => "Not judged: there is no checker and no behaviour check.",
    });
    let figures = [
        items.clean,
        items.fixed,
        items.suppressed,
        items.dirty,
        items.broken,
        items.unknown,
    ];
    let figures = figures
        .into_iter()
        .chain([judgment.changed.len() as u64, judgment.stray.len() as u64]);
    let head = [
        "clean",
        "fixed",
        "suppressed",
        "dirty",
        "broken",
        "unknown",
        "changed",
        "stray",
    ];
    doc.table(head, [figures.map(|figure| count(figure as f64))]);
    doc.list(
        judgment
            .reasons()
            .iter()
            .map(|(path, why)| format!("{path}: {why}")),
        200,
    );
    if let Some(output) = &judgment.behaviour_output {
        doc.paragraph("The behaviour check failed:");
        doc.code("text", output);
    }
    doc
}

pub fn advice(
    all: &[Advice],
    ceilings: &[Ceiling],
    simulated: bool,
    caveats: &[String],
) -> Document {
    let mut doc = opening(simulated, caveats);
    for ceiling in ceilings {
        quality::ceiling(&mut doc, ceiling);
    }
    for advice in all {
        doc.heading(format!("{} at cap {}", advice.arm, advice.cap));
        doc.lead(gain(advice));
        let columns = [&advice.measured, &advice.idle, &advice.predicted];
        let row = |metric: Metric, values: [Option<f64>; 3]| {
            let cells = values.map(|value| value.map_or("-".into(), |_| metric.show(value)));
            values[0]
                .or(values[2])
                .map(|_| [metric.label().to_owned()].into_iter().chain(cells))
        };
        let rows = [
            row(
                Metric::Calls,
                columns.map(|column| Some(column.calls as f64)),
            ),
            row(
                Metric::Tokens,
                columns.map(|column| Some(column.tokens? as f64)),
            ),
            row(Metric::CostUsd, columns.map(|column| column.cost_usd)),
            row(Metric::WallS, columns.map(|column| column.wall_s)),
        ];
        doc.table(
            ["", "measured", "of that, idle", "predicted with a sweep"],
            rows.into_iter().flatten(),
        );
        if let Some(share) = advice.break_even_dirty_share {
            let limit = match share {
                0.0 => "never to pay in wall clock at this cap".into(),
                _ => format!(
                    "to stop paying in wall clock when about {:.0}% of the items are dirty",
                    share * 100.0
                ),
            };
            doc.paragraph(format!(
                "The sweep is charged {}. Routing is predicted {limit}; in calls and tokens it \
                 pays while any item is clean.",
                seconds(advice.sweep_s)
            ));
        }
        let mut idle: Vec<_> = advice.idle_list.iter().collect();
        idle.sort_by_key(|call| std::cmp::Reverse(call.tokens));
        let rows = idle.iter().take(10).map(|call| {
            let tokens = Metric::Tokens.show(call.tokens.map(|tokens| tokens as f64));
            [
                call.item.clone(),
                call.node.clone(),
                tokens,
                seconds(call.time_s),
            ]
        });
        doc.table(["idle call on", "node", "tokens", "time"], rows);
        if idle.len() > 10 {
            doc.paragraph(format!(
                "These are the most expensive; --format json lists all {}.",
                count(idle.len() as f64)
            ));
        }
    }
    doc
}

pub fn comparison(comparison: &ComparisonView) -> Document {
    let mut doc = Document::default();
    // A pull request's reader first wants to know why its check is red or green.
    let verdict = |gate: &GateView| {
        let verdict = if gate.passed { "met" } else { "not met" };
        format!("Gate `{}` is {verdict}: {}.", gate.gate, gate.reason)
    };
    doc.list(comparison.gates.iter().map(verdict), usize::MAX);
    notices(&mut doc, comparison.simulated, &comparison.caveats);
    doc.paragraph(corpus_line(&comparison.corpus));
    for savings in comparison.savings.chunk_by(|a, b| a.arm == b.arm) {
        doc.heading(format!(
            "{} in the second run against {} in the first",
            savings[0].arm, savings[0].baseline
        ));
        if let Some(reason) = savings.iter().find_map(|saving| saving.reason.as_ref()) {
            doc.notice(format!("They are not comparable: {reason}."));
        }
        let mut qualities = comparison.quality.iter();
        if let Some(difference) =
            qualities.find(|other| other.arm == savings[0].arm && !other.gap.strict)
        {
            doc.paragraph(format!("The second {}.", quality::scores(&difference.gap)));
            doc.list(quality::note(&difference.gap), 1);
        }
        let rows = savings.iter().map(|metric_saving| {
            let limit = if metric_saving.comparable {
                ""
            } else {
                "not comparable: "
            };
            let saving = metric_saving
                .saving
                .map_or("-".into(), |saving| format!("{limit}{}", percent(saving)));
            [
                metric_saving.metric.label().into(),
                metric_saving.metric.show(metric_saving.first),
                metric_saving.metric.show(metric_saving.second),
                saving,
            ]
        });
        doc.table(["", "first", "second", "saving"], rows);
    }
    doc.notice(comparison.wall_clock_refused);
    doc
}
