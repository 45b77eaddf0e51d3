//! The first two sentences of a report: what to do, and how sure that is.
//! They use as few of our own terms as they can.

mod clauses;
mod gates;
pub mod objections;

pub use gates::{gate_line, gate_reason, gates};

use super::search::without_a_variant;
use crate::analysis::{Action, Estimate, Note, Objection, Reason, Status};
use crate::model::Goal;
use crate::report::focus::Focus;
use crate::report::wording::reasons::{note, reason};
use crate::report::wording::words::{count, percent, plural};
use clauses::{cost, on_the_items, scores, sureness_of_score, total, verification};
use objections::objection;

pub fn sentences(focus: &Focus) -> [String; 2] {
    let Some(arm) = focus.rival else {
        return match &focus.summary.search {
            Some(search) => without_a_variant(focus, search),
            None => of_lone_arm(focus),
        };
    };
    let baseline = focus.baseline;
    let opening = opening(focus, arm);
    let Some(saving) = focus.saving(arm).filter(|saving| saving.blocks > 0) else {
        return [
            format!("{opening}: there are no figures of both {baseline} and {arm} to compare."),
            format!("That is because {}.", why_no_figures(focus, arm)),
        ];
    };
    if let Some(why) = no_contest(focus, arm, saving) {
        let is_trade = matches!(
            focus.objection(arm),
            Some(Objection::ClassLost(_) | Objection::FailedAtOtherCap(..))
        );
        let caution = if is_trade {
            ""
        } else {
            ", but that shows no saving"
        };
        return [
            format!("{opening}: {why}."),
            format!(
                "{arm} took {} and {baseline} {} {}{caution}.",
                total(focus, arm, saving.mean),
                total(focus, baseline, saving.baseline_mean),
                on_the_items(focus)
            ),
        ];
    }
    let is_named = focus.summary.action() == Some(Action::Switch);
    let subject = if is_named || is_chosen_for_score(focus) {
        "it"
    } else {
        arm
    };
    let (quality, sureness) = match focus.gap(arm) {
        Some(gap) if !gap.strict => (
            scores(focus, arm, gap, saving),
            sureness_of_score(focus, gap, saving),
        ),
        _ => verification(focus, arm, saving),
    };
    [
        format!("{opening}: {subject} {}, {quality}.", cost(focus, saving)),
        format!("{sureness}."),
    ]
}

/// Why the two bills do not say which arm to use, if they do not.
fn no_contest(focus: &Focus, arm: &str, saving: &Estimate) -> Option<String> {
    let baseline = focus.baseline;
    let shortfall = saving
        .shortfall
        .as_ref()
        .filter(|why| !matches!(why, Reason::Worse(_)));
    let not_comparable = |why| {
        format!(
            "{arm} is not comparable with {baseline}, since {}",
            reason(why)
        )
    };
    match focus.objection(arm) {
        Some(Objection::NotComparable(why)) => Some(not_comparable(why)),
        Some(Objection::SolvedNothing) if baseline_solved_nothing(focus) => {
            Some(format!("neither {baseline} nor {arm} solved anything"))
        }
        Some(Objection::NotJudged) => shortfall.map(not_comparable),
        Some(why) if why.rules_out_a_saving() => {
            Some(format!("{arm} is ruled out, since {}", objection(why)))
        }
        _ => shortfall.map(not_comparable),
    }
}

fn baseline_solved_nothing(focus: &Focus) -> bool {
    let gap = focus.rival.and_then(|arm| focus.gap(arm));
    gap.is_some_and(|gap| gap.baseline_score == Some(0.0))
}

/// The decision goes by cost, which a search for the best score did not ask about.
fn is_chosen_for_score(focus: &Focus) -> bool {
    let search = focus.summary.search.as_ref();
    search.is_some_and(|search| search.goal == Goal::Best && search.confirmed)
}

/// The decision in words.
fn opening(focus: &Focus, arm: &str) -> String {
    let summary = focus.summary;
    let baseline = focus.baseline;
    let choose = |verb: &str, name: &str| match summary.simulated {
        true => format!(
            "With a simulated model, the advice would be to {} {name}",
            verb.to_lowercase()
        ),
        false => format!("{verb} {name}"),
    };
    let objection = summary
        .decision
        .as_ref()
        .and_then(|decision| decision.objection.as_ref());
    let is_baseline_at_fault = match objection {
        Some(Objection::SolvedNothing) => baseline_solved_nothing(focus),
        Some(Objection::NotComparable(_)) => has_failed(focus, baseline),
        _ => false,
    };
    let words = match (summary.action(), objection) {
        _ if summary.status == Status::Incomplete => "No decision, as the run is unfinished",
        (Some(Action::Switch), _) => return choose("Switch to", arm),
        _ if is_chosen_for_score(focus) => &format!("The search chose {arm} for its score"),
        (None, _) if !summary.quality.is_empty() => "No decision without a price for each model",
        (None, _) => "No decision",
        _ if summary.cost_metric() != Some(focus.metric)
            && objection.is_some_and(Objection::is_lack_of_data) =>
        {
            "No decision on cost"
        }
        (Some(Action::MeasureMore), _) => "Measure more before you decide",
        _ if is_baseline_at_fault => "Do not switch",
        (Some(Action::Stay), _) => return choose("Stay with", baseline),
    };
    let simulated = if summary.simulated {
        " (the model was simulated)"
    } else {
        ""
    };
    format!("{words}{simulated}")
}

fn has_failed(focus: &Focus, arm: &str) -> bool {
    let trials = focus.summary.means(arm, focus.cap);
    trials.any(|trial| trial.judgment.verified == Some(false))
}

fn why_no_figures(focus: &Focus, arm: &str) -> String {
    let saving = focus.saving(arm);
    match saving.and_then(|saving| saving.shortfall.as_ref()) {
        Some(why @ Reason::Spoiled) => reason(why),
        _ => note(
            saving
                .and_then(|saving| saving.note_code)
                .unwrap_or(Note::NoBlock),
        )
        .into(),
    }
}

fn of_lone_arm(focus: &Focus) -> [String; 2] {
    let arm = focus.baseline;
    let means = focus.summary.means(arm, focus.cap);
    let advice = "Nothing else was run, so there is nothing to compare it with.".into();
    let opening = if focus.summary.simulated {
        "With a simulated model, "
    } else {
        ""
    };
    let Some(first) = means.0.first() else {
        return [format!("{opening}{arm} has not finished the job."), advice];
    };
    let verified = means
        .0
        .iter()
        .filter(|trial| trial.judgment.verified == Some(true));
    let quality = match (first.judgment.verified, means.of(|trial| trial.score)) {
        (Some(_), _) => format!(
            "was verified in {} of {}",
            count(verified.count() as f64),
            plural(means.0.len(), "trial")
        ),
        (None, Some(score)) => format!("scored {}", percent(score)),
        (None, None) => "was not judged".into(),
    };
    let cost = total(focus, arm, means.metric(focus.metric));
    [
        format!(
            "{opening}{arm} took {cost} {}, and {quality}.",
            on_the_items(focus)
        ),
        advice,
    ]
}
