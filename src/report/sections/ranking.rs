//! The section on cost against quality: one chart, and a table of the arms.

use super::decision::objections::{comparisons, groups, veto_cell};
use crate::report::focus::{Focus, Medium};
use crate::report::formats::document::{Anchor, Document};
use crate::report::wording::common::{interval, label};

use super::quality::{reading, score};
use crate::report::charts::plane::Plane;
use crate::report::standings::{Standing, standings};
use crate::report::wording::words::{change, percent, plural};

/// The column with the change in score, or the verified trials.
const EVIDENCE: usize = 5;
const MOST_ON_FRONTIER: usize = 50;
/// How many of the arms off the frontier stand in the first table.
const MOST_RUNNERS_UP: usize = 10;
/// A page has room for this many arms, each with a fold of its own.
pub const MOST_FOLDED: usize = 150;

pub fn ranking(doc: &mut Document, focus: &Focus, medium: Medium) {
    let all = standings(focus);
    if all
        .iter()
        .filter(|standing| standing.cost.or(standing.score).is_some())
        .count()
        < 2
    {
        return;
    }
    // Beside scores of nothing, a saving would only mislead.
    if all.iter().all(|standing| standing.score == Some(0.0)) {
        return;
    }
    doc.heading("Cost against quality");
    let (mixing, against_mixing) = super::router::random_mixing(focus, &all).unzip();
    let plane = Plane::new(focus, &all, Vec::from_iter(mixing));
    match (&plane, medium) {
        (None, _) => {}
        (Some(plane), Medium::Html) => doc.chart(plane.chart(), plane.svg_caption()),
        (Some(plane), _) => {
            doc.code("text", &plane.text());
            doc.note(plane.text_caption());
        }
    }
    let frontier = focus.summary.frontier.len().min(MOST_ON_FRONTIER);
    let (mut first, rest): (Vec<_>, Vec<_>) =
        (all.iter().enumerate()).partition(|(rank, standing)| {
            *rank < frontier + MOST_RUNNERS_UP || standing.matters(focus)
        });
    first.sort_by_key(|(_, standing)| precedence(focus, standing));
    let table = |doc: &mut Document, arms: &[(usize, &Standing)]| {
        let rows = arms
            .iter()
            .map(|(_, standing)| row(focus, standing, plane.is_some()));
        doc.table(head(focus), rows);
        let link = |(rank, standing): &(usize, &Standing)| {
            (standing.index > 0 && has_fold(focus, *rank, standing))
                .then_some(Anchor::Arm(standing.index))
        };
        doc.link_rows(arms.iter().map(link));
    };
    table(doc, &first);
    doc.note(legend(focus));
    against_mixing
        .into_iter()
        .for_each(|sentence| doc.paragraph(sentence));
    let room = if medium == Medium::Terminal {
        0
    } else {
        MOST_FOLDED
    };
    let (folded, left_out) = rest.split_at(rest.len().min(room));
    doc.details(format!("The next {}", plural(folded.len(), "arm")), |doc| {
        table(doc, folded)
    });
    if !left_out.is_empty() {
        let arms = plural(left_out.len(), "lower-ranked arm");
        doc.note(format!(
            "This leaves out {arms}. `--format csv` has them all."
        ));
    }
}

/// The advised arm comes first, and then the other that the decision is about.
fn precedence(focus: &Focus, standing: &Standing) -> impl Ord + use<> {
    (
        focus.advised() != Some(standing.arm),
        !standing.matters(focus),
        standing.index == 0,
    )
}

/// The table alone, with at most so many arms.
pub fn leading_arms(doc: &mut Document, focus: &Focus, most: usize) {
    let mut all = standings(focus);
    if all
        .iter()
        .all(|standing| standing.cost.or(standing.score).is_none())
    {
        return;
    }
    all.sort_by_key(|standing| {
        (
            precedence(focus, standing),
            !focus.summary.is_good_enough(standing.arm),
        )
    });
    // Without the change in score, most names fit beside their figures.
    let narrow = |mut cells: Vec<String>| {
        if has_intervals(focus) {
            cells.remove(EVIDENCE);
        }
        cells
    };
    let row = |standing: &Standing| {
        let mut cells = narrow(row(focus, standing, false));
        cells[0] = name(focus, standing);
        cells
    };
    doc.table(narrow(head(focus)), all.iter().take(most).map(row));
    let others = match all.len().saturating_sub(most) {
        0 => String::new(),
        more => format!(" This leaves out {}.", plural(more, "arm")),
    };
    doc.note(format!("{}{others}", basis(focus)));
}

/// Whether the page has a fold for the arm of this rank.
pub fn has_fold(focus: &Focus, rank: usize, standing: &Standing) -> bool {
    rank < MOST_FOLDED || standing.matters(focus)
}

/// Whether intervals decide on quality, and not verification.
fn has_intervals(focus: &Focus) -> bool {
    focus
        .summary
        .quality
        .iter()
        .any(|quality| !quality.gap.strict)
}

fn head(focus: &Focus) -> Vec<String> {
    let cost = label(focus.summary, focus.metric);
    let evidence = if has_intervals(focus) {
        "change"
    } else {
        "verified"
    };
    let head = [
        "arm",
        &cost,
        "saving",
        "95% interval",
        "score",
        evidence,
        "quality",
    ];
    head.map(String::from).into()
}

fn name(focus: &Focus, standing: &Standing) -> String {
    match focus.advised() == Some(standing.arm) {
        true => format!("{} (advised)", standing.arm),
        false => standing.arm.into(),
    }
}

fn row(focus: &Focus, standing: &Standing, has_chart: bool) -> Vec<String> {
    let key = standing
        .key
        .filter(|_| has_chart)
        .map(|key| format!("{key} "));
    let star = if standing.is_on_frontier { " *" } else { "" };
    let saving = standing.shown_saving();
    let evidence = match has_intervals(focus) {
        true => (standing.gap.and_then(|gap| gap.interval))
            .map(|[low, high]| format!("{} to {}", change(low), change(high))),
        false => verified(focus, standing.arm),
    };
    let quality = match standing.gap {
        _ if !focus.has_run(standing.arm) => "never ran",
        _ if standing.index == 0 => "baseline",
        _ if saving.is_none() => "not comparable",
        Some(gap) => {
            (focus.objection(standing.arm).and_then(veto_cell)).unwrap_or(reading(gap.reading))
        }
        None if focus.summary.means(standing.arm, focus.cap).0.is_empty() => "unfinished",
        None => "not judged",
    };
    let or_dash = |cell: Option<String>| cell.unwrap_or("-".into());
    vec![
        format!("{}{}{star}", key.unwrap_or_default(), name(focus, standing)),
        focus.cost(standing.cost, standing.cost_is_lower_bound),
        or_dash(saving.and_then(|saving| saving.saving).map(percent)),
        or_dash(
            saving
                .and_then(|saving| saving.leading_interval)
                .map(interval),
        ),
        score(standing.score),
        or_dash(evidence),
        quality.into(),
    ]
}

fn verified(focus: &Focus, arm: &str) -> Option<String> {
    let trials = focus.summary.means(arm, focus.cap).0;
    let verdicts = trials
        .iter()
        .map(|trial| trial.judgment.verified.map(usize::from));
    let passed = verdicts
        .sum::<Option<usize>>()
        .filter(|_| !trials.is_empty())?;
    Some(format!("{passed} of {}", trials.len()))
}

/// What the table's figures are for.
fn basis(focus: &Focus) -> String {
    let summary = focus.summary;
    let items = plural(summary.corpus.items, focus.noun());
    let mut text = match &focus.unit {
        Some(unit) => format!("Dollars are {}, as measured on {items}", unit.words),
        None => format!("Figures are totals for {items}"),
    };
    if summary.caps.len() > 1 {
        text += &format!(", at cap {}", focus.cap);
    }
    if !summary.has_answers() && !summary.quality.is_empty() {
        text += ", but the score is the share of those in need of repair that were fixed";
    }
    text += ".";
    text
}

fn legend(focus: &Focus) -> String {
    let summary = focus.summary;
    let mut text = basis(focus);
    if has_intervals(focus) {
        text += " The change in score is a 95% interval too, in percentage points.";
    }
    if let Some(gap) = focus.rival.and_then(|arm| focus.gap(arm)) {
        if gap.comparisons > 1 {
            text += &format!(" The intervals allow for {}.", comparisons(focus, gap));
        }
        if gap.groups < gap.items {
            text += &format!(" In the intervals, {}.", groups(focus, gap));
        }
    }
    if !summary.frontier.is_empty() {
        text += " A * marks the frontier.";
    }
    if summary.arms.len() > summary.frontier.len() + 1 {
        text += " The other arms are ranked by score.";
    }
    text
}
