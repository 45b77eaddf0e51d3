//! The section on where the money goes: by node and model, and by route.

use super::quality::routes;
use crate::analysis::{Discounts, Metric, Scorecard};
use crate::report::focus::Focus;
use crate::report::formats::document::Document;
use crate::report::wording::common::{is_about_scores, label};
use crate::report::wording::words::{UNKNOWN, at_least, percent, plural};

const MOST_PER_ARM: usize = 8;

pub fn money(doc: &mut Document, focus: &Focus) {
    let cards: Vec<_> = focus.scorecards(focus.cap).collect();
    let mut parts = cards.iter().flat_map(|card| &card.spending);
    let is_priced = parts.any(|part| part.cost_usd.is_some());
    let heading = if is_priced {
        "Where the money goes"
    } else {
        "Where the tokens go"
    };
    doc.section(heading, |doc| {
        let cost = is_priced.then(|| label(focus.summary, Metric::CostUsd));
        let head = ["arm", "node", "model", "tokens"].map(String::from);
        let head = head.into_iter().chain(cost).chain(["share".into()]);
        doc.table(head, cards.iter().flat_map(|card| rows(card, is_priced)));
        let beyond = |card: &&Scorecard| card.spending.len().saturating_sub(MOST_PER_ARM);
        if let left_out @ 1.. = cards.iter().map(beyond).sum::<usize>() {
            doc.note(format!(
                "`--format json` has {} more.",
                plural(left_out, "smaller part")
            ));
        }
        discounts(doc, focus);
        if is_about_scores(focus.summary) && cards.iter().any(|card| !card.spending.is_empty()) {
            routes(doc, focus);
        }
    });
}

/// They cost no quality, so they stand beside what routing saves.
fn discounts(doc: &mut Document, focus: &Focus) {
    let Some(Discounts { cache, batch }) = Discounts::new(focus.record, 0) else {
        return;
    };
    let ways = [
        (cache, "from the provider's prompt cache"),
        (batch, "through a batch API, if the replies can wait"),
    ];
    let ways = ways.iter().filter(|(share, _)| *share >= 0.01);
    let ways: Vec<_> = ways
        .map(|(share, way)| format!("{} {way}", percent(*share)))
        .collect();
    if !ways.is_empty() {
        doc.paragraph(format!(
            "With the same replies, {} could save at most an estimated {}.",
            focus.baseline,
            ways.join(", or ")
        ));
    }
}

fn rows(card: &Scorecard, is_priced: bool) -> Vec<Vec<String>> {
    let sizes = card.spending.iter();
    let sizes = sizes.map(|part| {
        if is_priced {
            part.cost_usd
        } else {
            part.tokens
        }
    });
    let whole = sizes
        .clone()
        .sum::<Option<f64>>()
        .filter(|whole| *whole > 0.0);
    let mut rows = Vec::new();
    for (part, size) in card.spending.iter().zip(sizes).take(MOST_PER_ARM) {
        let mut row = vec![
            if rows.is_empty() {
                card.arm.clone()
            } else {
                String::new()
            },
            part.node.clone(),
            part.model.clone().unwrap_or(UNKNOWN.into()),
            Metric::Tokens.show(part.tokens),
        ];
        if is_priced {
            row.push(at_least(
                part.cost_is_lower_bound,
                Metric::CostUsd,
                part.cost_usd,
            ));
        }
        row.push(
            size.zip(whole)
                .map_or("-".into(), |(size, whole)| percent(size / whole)),
        );
        rows.push(row);
    }
    rows
}
