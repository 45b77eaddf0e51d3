//! Quality in words and tables: scores, the routes and where two arms disagree.

use std::collections::HashSet;

use crate::analysis::{
    Attempt, Ceiling, Disagreement, Group, Metric, Point, Quality, QualityReading, Reach, ScoreGap,
    Scorecard, Summary,
};
use crate::report::focus::Focus;
use crate::report::formats::document::Document;
use crate::report::wording::common::label;
use crate::report::wording::words::{
    UNKNOWN, change, count, end_of, percent, plural, points, seconds,
};

const MOST_GROUPS: usize = 40;
const MOST_ROUTES: usize = 8;
const ANSWER_CHARS: usize = 40;
/// What the judge notes for a row whose answer no node has set.
pub const NO_ANSWER: &str = "null";

pub fn score(value: Option<f64>) -> String {
    value.map_or(UNKNOWN.into(), percent)
}

pub fn reading(reading: QualityReading) -> &'static str {
    match reading {
        QualityReading::Better => "better",
        QualityReading::AsGood => "as good",
        QualityReading::Worse => "worse",
        QualityReading::CannotTellYet => "cannot tell yet",
    }
}

/// As in "scores 85.0% against 89.6% (worse)".
pub fn scores(gap: &ScoreGap) -> String {
    let verdict = match gap.reading {
        reading if gap.needs_labels && reading.is_good_enough() => {
            "not yet confirmed by labels".into()
        }
        QualityReading::AsGood => format!("as good, within a margin of {}", points(gap.margin)),
        QualityReading::CannotTellYet => "cannot tell yet whether that is as good".into(),
        other => reading(other).into(),
    };
    match gap.labels.as_ref().zip(gap.difference) {
        Some((labels, difference)) => format!(
            "changes the score by {} points by {} ({verdict})",
            change(difference),
            plural(labels.items, "label")
        ),
        None => format!(
            "scores {} against {} ({verdict})",
            score(gap.score),
            score(gap.baseline_score)
        ),
    }
}

/// The row of a table of savings. `None` where verification decides, and no interval.
pub fn cells(gap: &ScoreGap) -> Option<[String; 6]> {
    let [low, high] = gap.interval.filter(|_| !gap.strict)?;
    Some([
        "score".into(),
        score(gap.baseline_score),
        score(gap.score),
        reading(gap.reading).into(),
        format!("{} points", change(gap.difference?)),
        format!("{} to {}", change(low), change(high)),
    ])
}

/// What would let the run tell, if it cannot yet.
pub fn note(gap: &ScoreGap) -> Option<String> {
    let [low, _] = gap.interval?;
    (gap.reading == QualityReading::CannotTellYet && gap.labels.is_none()).then(|| {
        format!(
            "score, over {}: {}",
            plural(gap.items, "item"),
            remedy(low, gap.items_needed)
        )
    })
}

pub fn remedy(low: f64, items_needed: Option<u64>) -> String {
    let items = match items_needed {
        Some(items) => format!(
            "an estimated {} would tell, one way or the other",
            plural(items, "item")
        ),
        None => "more items like these are not likely to show it".into(),
    };
    // Rounded up, so that the margin that is named does suffice.
    let margin = (-low * 1000.0).floor() / 1000.0 + 0.001;
    if margin <= 0.0 {
        return items;
    }
    format!(
        "{items}; so far it is shown to be as good only at a margin of {}",
        percent(margin)
    )
}

pub fn reach(reach: &Reach) -> String {
    let needed = reach
        .items_needed
        .map_or("over a million items".into(), |n| plural(n, "item"));
    format!(
        "A margin of {} takes about {needed} to confirm, if the arms disagree on a tenth of them. These \
         items are enough for an estimated {}, or for {} if the arms never disagree.",
        percent(reach.wanted),
        percent(reach.usual),
        percent(reach.at_best)
    )
}

fn group_cells(card: &Scorecard, group: &Group) -> [String; 7] {
    [
        card.arm.clone(),
        if group.name.is_empty() {
            "(none)".into()
        } else {
            group.name.clone()
        },
        count(group.items),
        percent(group.share),
        score(group.score),
        Metric::Tokens.show(group.tokens),
        Metric::CostUsd.show(group.cost_usd),
    ]
}

fn group_table(doc: &mut Document, summary: &Summary, name: &str, rows: Vec<[String; 7]>) {
    let cost = format!("{} each", label(summary, Metric::CostUsd));
    doc.table(
        ["arm", name, "items", "share", "score", "tokens each", &cost],
        rows,
    );
}

/// How steady and how quick each arm is on an item.
pub fn scorecards(doc: &mut Document, focus: &Focus, cap: u32) {
    let row = |card: &Scorecard| {
        let time = |time: Option<f64>| time.map_or("-".into(), seconds);
        [
            card.arm.clone(),
            score(card.score),
            card.solved_every_time.map_or("-".into(), percent),
            time(card.item_median_s),
            time(card.item_p95_s),
        ]
    };
    let head = [
        "arm",
        "score",
        "solved every time",
        "item's median time",
        "p95",
    ];
    let says_more = |card: &&Scorecard| card.solved_every_time.or(card.item_median_s).is_some();
    doc.table(head, focus.scorecards(cap).filter(says_more).map(row));
}

/// For the arms whose items went different ways.
pub fn routes(doc: &mut Document, focus: &Focus) {
    let mut rows = Vec::new();
    let mut left_out = 0;
    for card in focus
        .scorecards(focus.cap)
        .filter(|card| card.routes.len() > 1)
    {
        let routes = card.routes.iter().take(MOST_ROUTES);
        for (index, route) in routes.enumerate() {
            let mut cells = group_cells(card, route);
            if index > 0 {
                cells[0].clear();
            }
            rows.push(cells);
        }
        left_out += card.routes.len().saturating_sub(MOST_ROUTES);
    }
    group_table(doc, focus.summary, "route", rows);
    if left_out > 0 {
        doc.note(format!(
            "`--format json` has {} more.",
            plural(left_out, "rarer route")
        ));
    }
}

/// By the column that `--by` names.
pub fn groups(doc: &mut Document, focus: &Focus) {
    let Some(column) = &focus.summary.by else {
        return;
    };
    let cards = || focus.scorecards(focus.cap);
    let size = cards().map(|card| card.groups.len()).max().unwrap_or(0);
    let rows = (0..size.min(MOST_GROUPS)).flat_map(|index| {
        cards().filter_map(move |card| Some(group_cells(card, card.groups.get(index)?)))
    });
    doc.heading(format!("Score and cost by {column}"));
    group_table(doc, focus.summary, column, rows.collect());
    if size > MOST_GROUPS {
        doc.note(format!(
            "`--format json` has all {}.",
            plural(size, "value")
        ));
    }
}

/// Each field's score for each arm, with those first that the first sentence's arm loses most of.
pub fn fields(doc: &mut Document, focus: &Focus) {
    let cards: Vec<_> = focus.scorecards(focus.cap).collect();
    let score_of = |arm: &str, name: &str| {
        let card = cards.iter().find(|card| card.arm == arm)?;
        Some(card.fields.iter().find(|field| field.name == name)?.score)
    };
    let loss = |name: &str| Some(score_of(focus.baseline, name)? - score_of(focus.rival?, name)?);
    let mut seen = HashSet::new();
    let all = cards.iter().flat_map(|card| &card.fields);
    let mut names: Vec<_> = all
        .map(|field| &field.name)
        .filter(|name| seen.insert(*name))
        .collect();
    names.sort_by(|one, other| {
        loss(other)
            .unwrap_or(0.0)
            .total_cmp(&loss(one).unwrap_or(0.0))
    });
    let row = |name: &&String| {
        let scores = cards
            .iter()
            .map(|card| score_of(&card.arm, name).map_or("-".into(), percent));
        Vec::from_iter([(*name).clone()].into_iter().chain(scores))
    };
    doc.section("Score by field", |doc| {
        let head = ["field"]
            .into_iter()
            .chain(cards.iter().map(|card| card.arm.as_str()));
        doc.table(head, names.iter().take(MOST_GROUPS).map(row));
        if names.len() > MOST_GROUPS {
            doc.note(format!(
                "`--format json` has all {}.",
                plural(names.len(), "field")
            ));
        }
    });
}

/// An item's score, as a word where it has one.
pub fn mark(score: Option<f64>) -> String {
    match score {
        None => "no score".into(),
        Some(1.0) => "solved".into(),
        Some(0.0) => "not solved".into(),
        Some(part) => format!("scored {}", percent(part)),
    }
}

/// `None` where the work is in files, and no answer was asked for.
fn answer(attempt: &Attempt) -> Option<String> {
    let answer = attempt
        .answer
        .as_deref()
        .filter(|text| *text != NO_ANSWER)?;
    Some(end_of(
        &Vec::from_iter(answer.split_whitespace()).join(" "),
        ANSWER_CHARS,
    ))
}

/// Lists up to `most` of the items on which each of the two arms is ahead.
pub fn disagreements(doc: &mut Document, quality: &Quality, most: usize) {
    let Quality {
        baseline,
        arm,
        differing,
        ..
    } = quality;
    if differing.disagreements.is_empty() {
        return;
    }
    doc.paragraph(format!(
        "{baseline} does better on {}, and {arm} on {}.",
        plural(differing.baseline_ahead, "item"),
        count(differing.arm_ahead as f64)
    ));
    let ahead = |is_arm: bool| {
        let all = differing.disagreements.iter();
        all.filter(move |item| (item.arm.score > item.baseline.score) == is_arm)
            .take(most)
    };
    let shown: Vec<_> = ahead(false).chain(ahead(true)).collect();
    let has_answers = shown
        .iter()
        .any(|item| answer(&item.baseline).or(answer(&item.arm)).is_some());
    let row = |item: &&Disagreement| {
        let mut cells = vec![item.item.clone()];
        for attempt in [&item.baseline, &item.arm] {
            cells.push(format!("{} ({})", mark(Some(attempt.score)), attempt.path));
            cells.extend(has_answers.then(|| answer(attempt).unwrap_or_default()));
        }
        cells
    };
    let mut head = vec!["item".to_owned()];
    for name in [baseline, arm] {
        head.push(format!("{name} (route)"));
        head.extend(has_answers.then(|| "its answer".into()));
    }
    doc.table(head, shown.iter().map(row));
}

pub fn ceiling(doc: &mut Document, ceiling: &Ceiling) {
    let Ceiling { baseline, arm, .. } = ceiling;
    doc.heading(format!(
        "The ceiling for a router between {baseline} and {arm}"
    ));
    doc.lead(format!(
        "A perfect router is predicted to score {}, by sending {} of the items to {arm}.",
        percent(ceiling.perfect.score),
        percent(ceiling.share)
    ));
    let row = |(name, point): (&str, Point)| {
        let tokens = Metric::Tokens.show(point.tokens);
        [
            name.to_owned(),
            percent(point.score),
            tokens,
            Metric::CostUsd.show(point.cost_usd),
        ]
    };
    let rows = [
        (baseline.as_str(), ceiling.baseline_alone),
        (arm.as_str(), ceiling.arm_alone),
        ("perfect router (predicted)", ceiling.perfect),
    ];
    doc.table(["", "score", "tokens", "cost"], rows.map(row));
    doc.paragraph(
        "It knows each outcome beforehand and costs nothing, so no real router does better.",
    );
}
