//! What a report adds for a search, and for a run that went on until it was decided.

use super::quality::score;
use crate::analysis::{Action, Metric, QualityReading, Racer, Search, Status, margin};
use crate::model::Goal;
use crate::report::focus::{Focus, Medium};
use crate::report::formats::document::Document;
use crate::report::wording::common::label;
use crate::report::wording::words::{count, plural, points};

const MOST_RACERS: usize = 12;
const MOST_RACERS_ON_A_PAGE: usize = 500;

/// The first two sentences, for a search with no variant to hold against the baseline.
pub fn without_a_variant(focus: &Focus, search: &Search) -> [String; 2] {
    let baseline = focus.baseline;
    let variants = plural(search.variants, "variant");
    let stay = match focus.summary.simulated {
        true => "With a simulated model, the advice would be to stay",
        false => "Stay",
    };
    if focus.summary.status == Status::Incomplete {
        return [
            format!("No decision, as the search among {variants} is unfinished."),
            "The figures of its race so far are no ground for a choice.".into(),
        ];
    }
    if let Some(holdout) = &search.holdout {
        return [
            format!("{stay} with {baseline}: in a search among {variants}, none scored higher."),
            format!(
                "It scores {} on the {} of the hold-out.",
                score(Some(holdout.score)),
                plural(holdout.items, "row")
            ),
        ];
    }
    let margin = margin(
        focus.record.method().margin,
        search.race[0].race_score.filter(|score| *score > 0.0),
    );
    let rows = search.race[1..]
        .iter()
        .map(|racer| racer.items)
        .max()
        .unwrap_or(0);
    [
        format!(
            "{stay} with {baseline}: in a search among {variants}, none was both cheaper and \
             within {} of its score.",
            points(margin)
        ),
        format!(
            "That goes by mean scores on up to {}, so it does not prove that none is good enough.",
            plural(rows, "row")
        ),
    ]
}

/// How the way in which the rows were taken bears on the figures.
pub fn caution(focus: &Focus) -> Option<String> {
    let summary = focus.summary;
    if summary.status == Status::Incomplete {
        return None;
    }
    if let Some(sequence) = &summary.until_decided {
        let all = plural(sequence.all_items, "row");
        let end = match sequence.decided {
            true if sequence.items < sequence.all_items => format!(
                "The run stopped once it was decided, after {} of {all}, so its figures may be \
                 somewhat exaggerated.",
                count(sequence.items as f64)
            ),
            true => format!("The run was decided only after all {all}."),
            false if sequence.items < sequence.all_items => format!(
                "The run stopped after {} of {all}, since more could not decide it.",
                count(sequence.items as f64)
            ),
            false => format!("The run took all {all}, and some arm is still not decided."),
        };
        return Some(format!(
            "{end} Its intervals are widened to hold wherever it stops."
        ));
    }
    let search = summary.search.as_ref()?;
    let arm = focus.rival?;
    let is_better = focus
        .gap(arm)
        .is_some_and(|gap| gap.reading == QualityReading::Better);
    let verdict = match search.goal {
        _ if focus.objection(arm) == Some(&crate::analysis::Objection::NeedsLabels) => {
            "needs labels to confirm it"
        }
        _ if !summary.is_good_enough(arm) => "does not confirm that it is good enough",
        _ if !search.confirmed => "does not confirm that it is cheaper",
        Goal::Best if !is_better => "confirms that it is good enough, but not that it is better",
        _ => "confirms that it is good enough",
    };
    Some(format!(
        "The search chose {arm} among {}, on other rows. The figures here are from the hold-out \
         alone, which {verdict}.",
        plural(search.variants, "variant")
    ))
}

/// What the search took, and what to do with its choice.
pub fn effort(doc: &mut Document, focus: &Focus) {
    let Some(search) = &focus.summary.search else {
        return;
    };
    let mut text = format!(
        "The search scored {}, where every arm on every row would be {}.",
        plural(search.evaluations, "answer"),
        count(search.exhaustive_evaluations as f64)
    );
    let is_open = focus.summary.status == Status::Complete
        && focus.summary.action() == Some(Action::MeasureMore);
    if search.confirmed {
        text += " To run its choice, use `routebench run best.toml` in the run folder.";
    } else if is_open {
        text += " To measure its choice further, give new rows to `best.toml` in the run folder.";
    }
    doc.paragraph(text);
}

pub fn race(doc: &mut Document, focus: &Focus, medium: Medium) {
    let summary = focus.summary;
    let Some(search) = &summary.search else {
        return;
    };
    let mut racers = Vec::from_iter(search.race.iter().filter(|racer| racer.items > 0));
    let progress = |racer: &Racer| (racer.items, racer.race_score);
    racers.sort_by(|a, b| {
        progress(b)
            .partial_cmp(&progress(a))
            .expect("scores are numbers")
    });
    if racers.is_empty() {
        return;
    }
    let is_priced = racers.iter().all(|racer| racer.cost_per_item_usd.is_some());
    let metric = if is_priced {
        Metric::CostUsd
    } else {
        Metric::Tokens
    };
    let row = |racer: &&Racer| {
        let each = if is_priced {
            racer.cost_per_item_usd
        } else {
            racer.tokens_per_item
        };
        [
            racer.arm.clone(),
            count(racer.items as f64),
            score(racer.race_score),
            metric.show(each),
        ]
    };
    let most = if medium == Medium::Html {
        MOST_RACERS_ON_A_PAGE
    } else {
        MOST_RACERS
    };
    doc.details("How far each arm came in the search", |doc| {
        doc.paragraph(
            "These figures made the choice, so the winner's score here is likely too high. Arms \
             that dropped out had fewer rows, and their figures cannot be held against the others'.",
        );
        let cost = format!("{} for a row", label(summary, metric));
        doc.table(["arm", "rows", "score in the race", &cost], racers.iter().take(most).map(row));
        if let more @ 1.. = racers.len().saturating_sub(most) {
            doc.note(format!("`--format json` has {}.", plural(more, "more arm")));
        }
    });
}
