//! The report of a learned router, and the line of random mixing that any router must beat.

use super::decision;
use super::limitations::limitations;
use crate::analysis::{LearnedRouter, Record, RouterKind, Summary};
use crate::report::charts::plane::{Curve, Plane};
use crate::report::focus::Focus;
use crate::report::formats::document::Document;
use crate::report::standings::{Standing, standings};
use crate::report::wording::words::{change, count, few_of, listed, percent, plural};

const MOST_CUES: usize = 12;
const MIXING: &str = "random mixing";

fn manner(kind: RouterKind) -> &'static str {
    match kind {
        RouterKind::Random => "at random",
        RouterKind::Length => "by length",
        RouterKind::Threshold => "by a threshold",
        RouterKind::Table => "by a table",
        RouterKind::Cost => "by cost",
        RouterKind::Text => "by the text",
    }
}

fn goes_by(router: &LearnedRouter, baseline: &str) -> String {
    let cheap = &router.cheap_arm;
    let fields = few_of(router.fields.iter().map(|field| format!("`{field}`")), 5);
    let cues = |needs_baseline: bool| {
        let cues = router
            .cues
            .iter()
            .filter(|cue| cue.needs_baseline == needs_baseline);
        Some(few_of(cues.map(|cue| format!("{:?}", cue.text)), MOST_CUES))
            .filter(|cues| !cues.is_empty())
            .unwrap_or("none".into())
    };
    let limit = router.limit.map(|(number, is_above)| {
        let decimals = if router.kind == RouterKind::Length {
            1
        } else {
            3
        };
        format!(
            "{} {number:.decimals$}",
            if is_above { "above" } else { "below" }
        )
    });
    match router.kind {
        _ if router.sent_to_baseline == 0.0 => {
            format!("It sends no row to {baseline}, so {cheap} alone would do the same.")
        }
        _ if router.sent_to_baseline == 1.0 => {
            format!("It sends every row to {baseline}: no rule kept the score with {cheap}.")
        }
        RouterKind::Random => "It chooses the rows at random.".into(),
        RouterKind::Length => format!(
            "It sends a row to {baseline} if the length of {fields} is {} characters.",
            limit.unwrap_or_default()
        ),
        RouterKind::Threshold => format!(
            "It sends a row to {baseline} if {fields} is {}.",
            limit.unwrap_or_default()
        ),
        RouterKind::Table => format!(
            "It goes by {fields}. To {baseline}: {}. To {cheap}: {}.",
            cues(true),
            cues(false)
        ),
        RouterKind::Cost => format!(
            "It sends to {baseline} the rows that are predicted, from {fields}, to cost least there."
        ),
        RouterKind::Text => format!(
            "It goes by the words of {fields}. Toward {baseline}: {}. Toward {cheap}: {}.",
            cues(true),
            cues(false)
        ),
    }
}

fn what_it_adds(router: &LearnedRouter) -> String {
    let unbeaten: Vec<_> = router
        .rivals
        .iter()
        .filter(|rival| !rival.is_beaten)
        .map(|rival| manner(rival.kind).to_owned())
        .collect();
    if router.rivals.iter().any(|rival| rival.kind == router.kind) {
        format!(
            "Learning adds nothing here: no learned rule saved clearly more than routing {}, so that is the router.",
            manner(router.kind)
        )
    } else if unbeaten.is_empty() {
        "At the same saving, it scores higher than each of these plain rules, with 95% confidence."
            .into()
    } else {
        format!(
            "At the same saving, it is not shown to score higher than routing {}.",
            listed(&unbeaten)
        )
    }
}

/// A straight line, in enough pieces to bend on a logarithmic axis.
fn mixing([from, to]: [(f64, f64); 2]) -> Curve {
    let at = |share: f64| {
        (
            from.0 + share * (to.0 - from.0),
            from.1 + share * (to.1 - from.1),
        )
    };
    Curve {
        name: MIXING,
        points: (0..=20).map(|step| at(f64::from(step) / 20.0)).collect(),
    }
}

fn curves(router: &LearnedRouter, all: &[Standing], stretch: f64) -> Option<Vec<Curve>> {
    let baseline = all.iter().find(|standing| standing.index == 0)?;
    let (cost, score) = baseline.cost.zip(baseline.score)?;
    let point = |[saving, change]: &[f64; 2]| (cost * (1.0 - saving), score + change / stretch);
    Some(vec![
        mixing([point(&router.cheap_alone), (cost, score)]),
        Curve {
            name: "other thresholds",
            points: router.curve.iter().map(point).collect(),
        },
        Curve {
            name: "perfect router",
            points: router.perfect.iter().map(point).collect(),
        },
    ])
}

/// For a run with an arm that routes, and a cheaper one that does not: the line, and how the first lies to it.
pub fn random_mixing(focus: &Focus, all: &[Standing]) -> Option<(Curve, String)> {
    let routes = |standing: &&Standing| {
        focus.record.arms[standing.index]
            .graph
            .all_nodes()
            .iter()
            .any(|node| node.table().is_some())
    };
    let point = |standing: &Standing| {
        standing
            .cost
            .zip(standing.score)
            .filter(|_| !standing.cost_is_lower_bound)
    };
    let others = all
        .iter()
        .filter(|standing| standing.index > 0 && focus.summary.has_answers());
    let cascade = others
        .clone()
        .filter(routes)
        .max_by_key(|standing| Some(standing.arm) == focus.rival)?;
    let plain = others
        .filter(|standing| !routes(standing))
        .filter_map(|standing| Some((standing.arm, point(standing)?)));
    let (cheap, low) = plain.min_by(|one, other| one.1.0.total_cmp(&other.1.0))?;
    let (high, (cost, score)) = (
        point(all.iter().find(|standing| standing.index == 0)?)?,
        point(cascade)?,
    );
    let share =
        Some((cost - low.0) / (high.0 - low.0)).filter(|share| (0.0..=1.0).contains(share))?;
    let sentence = format!(
        "At the cost of {}, sending rows at random to {cheap} or {} would score an estimated {}, against its {}.",
        cascade.arm,
        focus.baseline,
        percent(low.1 + share * (high.1 - low.1)),
        percent(score)
    );
    Some((mixing([low, high]), sentence))
}

fn document(focus: &Focus, router: &LearnedRouter, plane: Option<Plane>) -> Document {
    let mut doc = Document::default();
    let [action, sureness] = decision::sentences(focus);
    doc.lead(action);
    doc.paragraph(sureness);
    if let Some(rows) = router.rows_needed {
        doc.notice(format!("The rows are too few to confirm a router that saves this much. An estimated {} in all would do.", count(rows as f64)));
    }
    limitations(&mut doc, focus);
    doc.heading("The router");
    let when = if router.decides == crate::router::Decides::After {
        "after the cheap call"
    } else {
        "before any call"
    };
    doc.paragraph(format!(
        "It was learned on {}, and all figures are from the others, as the run stored them. It decides {when}, and sends {} of the rows to {}. {}",
        plural(router.learned_on, "row"),
        percent(router.sent_to_baseline),
        focus.baseline,
        goes_by(router, focus.baseline)
    ));
    let row =
        |name: String, saving: f64, difference: f64| [name, percent(saving), change(difference)];
    let rivals = router
        .rivals
        .iter()
        .map(|rival| row(manner(rival.kind).into(), rival.saving, rival.change));
    let of_router = row("this router".into(), router.saving, router.change);
    let alone = row(
        format!("all to {}", router.cheap_arm),
        router.cheap_alone[0],
        router.cheap_alone[1],
    );
    doc.table(
        ["routing", "saving", "change in score"],
        [of_router].into_iter().chain(rivals).chain([alone]),
    );
    let apgr = router
        .apgr
        .map(|apgr| format!(" Over all thresholds it recovers {apgr:.3} of the gap in score (APGR), and random routing 0.5."));
    doc.paragraph(what_it_adds(router) + &apgr.unwrap_or_default());
    if let Some(plane) = plane {
        doc.chart(plane.chart(), plane.svg_caption());
    }
    doc
}

/// Without its chart, and with it.
pub fn learned(record: &Record, summary: &Summary) -> [Document; 2] {
    let focus = Focus::new(record, summary);
    let router = summary.router.as_ref().expect("the summary is a router's");
    let all = standings(&focus);
    let stretch = record.settings().score_scale();
    let plane = Plane::new(
        &focus,
        &all,
        curves(router, &all, stretch).unwrap_or_default(),
    );
    [None, plane].map(|plane| document(&focus, router, plane))
}
