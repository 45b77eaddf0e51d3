//! What is predicted for other caps, limits and sizes.

use super::decision::objections::objection;
use crate::analysis::{Metric, Projection, Summary};
use crate::model::Measure;
use crate::plan::simulate::{BoundBy, Knee, LimitSource, Prediction, RateLimit};
use crate::report::view::Simulation;

use crate::report::formats::document::Document;
use crate::report::wording::common::{estimate_cells, label, notices};
use crate::report::wording::words::{
    at_least, count, dollars, listed, percent, plural, seconds, start_of,
};

pub fn bound_by(bound_by: BoundBy) -> &'static str {
    match bound_by {
        BoundBy::Cap => "the cap",
        BoundBy::Cores => "the cores",
        BoundBy::Rpm => "the request limit",
        BoundBy::Tpm => "the token limit",
        BoundBy::Graph => "the graph",
    }
}

/// The answer for one arm.
pub fn knee(knee: &Knee) -> String {
    let cause = match knee.bound_by {
        BoundBy::Graph => "the nodes that must follow each other",
        other => bound_by(other),
    };
    format!(
        "Cap {} is predicted to be enough for {}: it takes {}. Past cap {0}, more slots save \
         under 5%, because of {cause}.",
        knee.cap,
        knee.arm,
        seconds(knee.wall_s),
    )
}

/// The key to the dotted lines of the cap chart.
pub fn floors<'a>(knees: impl Iterator<Item = &'a Knee>) -> Option<String> {
    let cause = |knee: &Knee| {
        format!(
            "{} for {}",
            bound_by(knee.bound_by),
            start_of(&knee.arm, 24)
        )
    };
    let causes: Vec<_> = knees.map(cause).collect();
    (!causes.is_empty())
        .then(|| format!("Dotted: the limit for any cap, set by {}.", listed(&causes)))
}

fn limit_cells(limit: &RateLimit) -> [String; 5] {
    let measure = match limit.measure {
        Measure::Rpm => "requests",
        Measure::Tpm => "tokens",
        Measure::InputTpm => "input tokens",
        Measure::OutputTpm => "output tokens",
    };
    let source = match limit.source {
        LimitSource::Headers => "the provider's headers",
        LimitSource::Experiment => "the experiment",
        LimitSource::Scenario => "a flag",
    };
    let per_minute = limit.per_minute as f64;
    [
        limit.model.clone(),
        measure.into(),
        count(per_minute),
        count((per_minute * limit.burst_s / 60.0).round()),
        source.into(),
    ]
}

/// The size, the host and the limits that the predictions are for.
pub fn conditions(doc: &mut Document, simulation: &Simulation) {
    let mut items = plural(simulation.items, "item");
    if simulation.items != simulation.recorded_items {
        let recorded = count(simulation.recorded_items as f64);
        items += &format!(", resampled from the {recorded} recorded,");
    }
    let limits = if simulation.limits.is_empty() {
        "with no rate limit."
    } else {
        "under these rate limits. Each request waits just as long as it must, as it does with \
         [limits] in the experiment."
    };
    let cores = plural(simulation.cores, "core");
    doc.paragraph(format!("They are for {items} on {cores}, {limits}"));
    doc.table(
        ["model", "limit on", "a minute", "at once", "from"],
        simulation.limits.iter().map(limit_cells),
    );
}

fn prediction_cells(prediction: &Prediction) -> [String; 5] {
    let parts = prediction.critical_path.iter();
    let path: Vec<_> = parts
        .map(|part| format!("{} {}", part.runs, part.node))
        .collect();
    [
        prediction.cap.to_string(),
        seconds(prediction.wall_s),
        bound_by(prediction.bound_by).into(),
        prediction.slot_use.map_or("-".into(), percent),
        path.join(", then "),
    ]
}

pub fn simulation(simulation: &Simulation) -> Document {
    let mut doc = Document::default();
    for found in &simulation.knees {
        doc.lead(knee(found));
    }
    notices(&mut doc, simulation.simulated, &simulation.caveats);
    for warning in &simulation.warnings {
        doc.notice(warning);
    }
    doc.notice(simulation.assumption);
    conditions(&mut doc, simulation);
    for found in simulation.predictions.chunk_by(|a, b| a.arm == b.arm) {
        let Prediction { arm, schedule, .. } = &found[0];
        doc.heading(format!("Predicted for {arm}, as a {}", schedule.name()));
        doc.table(
            [
                "cap",
                "wall clock",
                "bound by",
                "slot use",
                "runs on the critical path",
            ],
            found.iter().map(prediction_cells),
        );
    }
    savings(&mut doc, simulation);
    doc
}

fn savings(doc: &mut Document, simulation: &Simulation) {
    for savings in simulation.savings.chunk_by(|a, b| a.arm == b.arm) {
        let arm = &savings[0].arm;
        let baseline = &savings[0].baseline;
        doc.heading(format!(
            "Predicted wall-clock saving of {arm} against {baseline}"
        ));
        if let Some(reason) = &savings[0].reason {
            doc.notice(format!(
                "{arm} is not comparable with {baseline}: {reason}."
            ));
        }
        let rows = savings.iter().map(|saving| {
            [saving.cap.to_string()]
                .into_iter()
                .chain(estimate_cells(&saving.estimate, true))
        });
        doc.table(["cap", "result", "saving", "95% interval"], rows);
        doc.list(savings.iter().find_map(|saving| saving.note.as_ref()), 1);
    }
}

fn signed_dollars(usd: f64) -> String {
    let sign = if usd < 0.0 { "-" } else { "" };
    format!("{sign}{}", dollars(usd.abs()))
}

/// An interval of no width is not shown.
fn dollar_interval(interval: Option<[f64; 2]>) -> String {
    match interval.map(|ends| ends.map(signed_dollars)) {
        Some([low, high]) if low != high => format!("{low} to {high}"),
        _ => "-".into(),
    }
}

fn projection_cells(projection: &Projection) -> [String; 6] {
    [
        projection.arm.clone(),
        projection.score.map_or("-".into(), percent),
        at_least(
            projection.cost_is_lower_bound,
            Metric::CostUsd,
            projection.cost_usd,
        ),
        dollar_interval(projection.interval),
        projection.saving_usd.map_or("-".into(), signed_dollars),
        dollar_interval(projection.saving_interval),
    ]
}

/// Nothing, unless a volume was asked for.
pub fn projection(doc: &mut Document, summary: &Summary) {
    let Some(baseline) = summary.projection.first() else {
        return;
    };
    doc.heading(format!("Projected for {}", plural(baseline.items, "item")));
    let mut basis = format!(
        "These dollars are an estimate from the {} measured, for new items of the same kind at the \
         same prices.",
        plural(summary.corpus.items, "item")
    );
    if summary.simulated {
        basis += " The model was simulated, so they say nothing of a real one.";
    }
    doc.paragraph(basis);
    for projection in &summary.projection {
        let cap = summary.caps[0];
        let saving = summary.saving(&projection.arm, cap, Metric::CostAdjustedUsd);
        let why_not = summary
            .pairing(&projection.arm, cap)
            .and_then(|pairing| pairing.objection.as_ref());
        if let Some(reason) = saving.and_then(|saving| saving.reason()) {
            doc.notice(format!(
                "{} is not comparable with {}: {reason}.",
                projection.arm, baseline.arm
            ));
        } else if let Some(why) = why_not.filter(|why| why.rules_out_a_saving()) {
            doc.notice(format!(
                "{} is ruled out, since {}.",
                projection.arm,
                objection(why)
            ));
        }
    }
    let cost = label(summary, summary.leading_cost());
    let head = [
        "arm",
        "score",
        &cost,
        "95% interval",
        "saving",
        "95% interval",
    ];
    doc.table(head, summary.projection.iter().map(projection_cells));
}
