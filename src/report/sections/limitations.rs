//! What limits the decision, right below it.

use std::collections::{BTreeSet, HashSet};
use std::mem::discriminant;

use super::decision::objections::{lost_class, objection, passed_over};
use super::quality::{NO_ANSWER, remedy, scores};
use super::search;
use crate::analysis::{
    Action, Metric, Objection, QualityReading, Reading, Status, Summary, Trial, Warning,
};
use crate::job::WorkspacePolicy;
use crate::model::ArmSource;
use crate::report::focus::Focus;
use crate::report::formats::document::Document;
use crate::report::wording::common::{can_repeat, notices};
use crate::report::wording::warnings::{caveats, warning};
use crate::report::wording::words::{few_of, percent, plural};

/// More would push the rest off the first screen.
const MOST_WARNINGS: usize = 3;

pub fn limitations(doc: &mut Document, focus: &Focus) {
    let summary = focus.summary;
    notices(doc, summary.simulated, &caveats(summary));
    if let Some(caution) = search::caution(focus) {
        doc.notice(caution);
    }
    let of_rival = focus.rival.into_iter().flat_map(|arm| {
        [
            safeguard(focus),
            super::judge::next_step(focus, arm).or_else(|| to_settle_it(focus, arm)),
            lost_by_column(focus, arm),
            changed_tests(focus),
            bill_at_another_cap(focus, arm),
            slower(focus, arm),
            better_arm(focus, arm).or_else(|| higher_score(focus, arm)),
        ]
    });
    for caution in of_rival
        .chain([
            super::judge::logged_step(focus),
            program_never_ran(focus),
            nothing_scored(focus),
            unconfined(summary),
        ])
        .flatten()
    {
        doc.notice(caution);
    }
    let (first, rest) = warnings(summary);
    for weighty in first {
        doc.notice(warning(weighty));
    }
    if let more @ 1.. = rest
        .into_iter()
        .filter(|warning| is_weighty(warning))
        .count()
    {
        doc.notice(format!(
            "See {} under Warnings.",
            plural(more, "more such warning")
        ));
    }
}

/// Those for the first screen, each of another kind, and the rest with the weighty ones first.
fn warnings(summary: &Summary) -> (Vec<&Warning>, Vec<&Warning>) {
    let mut kinds = HashSet::new();
    let (first, mut rest): (Vec<_>, Vec<_>) = summary.warnings.iter().partition(|warning| {
        is_weighty(warning) && kinds.len() < MOST_WARNINGS && kinds.insert(discriminant(*warning))
    });
    rest.sort_by_key(|warning| !is_weighty(warning));
    (first, rest)
}

/// Those that `limitations` has not shown.
pub fn other_warnings(summary: &Summary) -> impl Iterator<Item = String> {
    warnings(summary).1.into_iter().map(warning)
}

/// Whether it could make the decision wrong, and no caveat says the same.
fn is_weighty(warning: &Warning) -> bool {
    matches!(
        warning,
        Warning::NoAnswerFound { .. }
            | Warning::CacheNotAdjusted { .. }
            | Warning::IgnoredChanges { .. }
            | Warning::FlakyChecks { .. }
            | Warning::NoPrice { .. }
            | Warning::OtherModel { .. }
            | Warning::Spoiled { .. }
            | Warning::LostRequests { .. }
            | Warning::EarlyStops { .. }
            | Warning::SilentCalls { .. }
            | Warning::OfflineRepairedNothing { .. }
            | Warning::Denied { .. }
            | Warning::BlindCheck
            | Warning::CostOnly
            | Warning::JudgeIsAnArm { .. }
            | Warning::Unscored { .. }
    )
}

/// `None` where the first sentence gives no decision.
fn action(focus: &Focus) -> Option<Action> {
    let summary = focus.summary;
    summary
        .action()
        .filter(|_| summary.status == Status::Complete)
}

fn safeguard(focus: &Focus) -> Option<String> {
    passed_over(
        focus,
        focus.summary.decision.as_ref()?.passed_over.as_ref()?,
    )
}

/// `--by` asks a question of a stored run, and so changes no decision.
fn lost_by_column(focus: &Focus, arm: &str) -> Option<String> {
    let quality = focus.summary.quality_of(arm, focus.cap)?;
    let is_vetoed = matches!(
        focus.objection(arm),
        Some(Objection::ClassLost(_) | Objection::Worse)
    );
    let (worst, others) = quality.lost_by.split_first().filter(|_| !is_vetoed)?;
    let others = match others.len() {
        0 => String::new(),
        more => format!(", and so does it for {}", plural(more, "more value")),
    };
    Some(format!(
        "{arm} loses more than twice the margin for one value of {}{others}: {}. To make that a \
         veto, list the column in `[judge] classes`.",
        worst.column,
        lost_class(worst)
    ))
}

/// Their scores stand in the table, whether or not the first sentence is about them.
fn changed_tests(focus: &Focus) -> Option<String> {
    let suspect = &focus.summary.tasks.as_ref()?.suspect;
    let arms: BTreeSet<_> = suspect.iter().map(|changes| &changes.arm).collect();
    let tasks: BTreeSet<_> = suspect.iter().map(|changes| &changes.item).collect();
    (!arms.is_empty()).then(|| {
        format!(
            "{} changed tests, or what runs them, in {}, so a pass there may be a cheat. Name what \
             may change in `[corpus] may_change`.",
            few_of(arms, 3),
            plural(tasks.len(), "task")
        )
    })
}

fn to_settle_it(focus: &Focus, arm: &str) -> Option<String> {
    action(focus).filter(|action| *action == Action::MeasureMore)?;
    // A router's report has an estimate of its own, for the rows that it learns on too.
    if focus
        .summary
        .router
        .as_ref()
        .is_some_and(|router| router.rows_needed.is_some())
    {
        return None;
    }
    let gap = focus.gap(arm)?;
    if gap.reading == QualityReading::CannotTellYet && gap.labels.is_none() {
        let [low, _] = gap.interval?;
        return Some(format!(
            "To settle whether it is as good, {}.",
            remedy(low, gap.items_needed)
        ));
    }
    let saving = focus
        .saving(arm)
        .filter(|saving| saving.reading == Reading::CannotTellYet)?;
    let remedy = match saving.repeats_needed.filter(|_| can_repeat(focus.summary)) {
        Some(repeats) => format!("run about {repeats} repeats"),
        None if focus.summary.job.is_sample => format!("measure more {}s", focus.noun()),
        None => return None,
    };
    Some(format!("To settle whether it saves anything, {remedy}."))
}

fn bill_at_another_cap(focus: &Focus, arm: &str) -> Option<String> {
    focus.saving(arm).filter(|saving| saving.comparable)?;
    focus.summary.caps[1..].iter().find_map(|&cap| {
        let why = focus.pairing(arm, cap)?.objection.as_ref();
        let why = why.filter(|why| matches!(why, Objection::IncompleteBill(_)))?;
        Some(format!(
            "These figures are for cap {}. At cap {cap}, {arm} is not comparable, since {}.",
            focus.cap,
            objection(why)
        ))
    })
}

fn slower(focus: &Focus, arm: &str) -> Option<String> {
    action(focus).filter(|action| *action != Action::Stay && focus.metric != Metric::WallS)?;
    focus.summary.caps.iter().find_map(|&cap| {
        let wall = focus.summary.saving(arm, cap, Metric::WallS)?;
        let more = percent(-wall.saving.filter(|_| wall.reading == Reading::Loss)?);
        Some(format!(
            "{arm} is slower: at cap {cap} it takes {more} more time."
        ))
    })
}

/// The decision goes by cost, and a reader may care more for quality.
fn better_arm(focus: &Focus, rival: &str) -> Option<String> {
    let score = focus.gap(rival)?.score;
    let best = (focus.summary.quality.iter())
        .filter(|quality| quality.cap == focus.cap && quality.gap.reading == QualityReading::Better)
        .filter(|quality| quality.gap.score > score && focus.summary.is_good_enough(&quality.arm))
        .reduce(|best, next| {
            if next.gap.score > best.gap.score {
                next
            } else {
                best
            }
        })?;
    Some(format!(
        "If quality matters more than cost, look at {}: it {}, with {} at {}.",
        best.arm,
        scores(&best.gap),
        focus.cost_label(),
        focus.cost(focus.saving(&best.arm)?.mean, false)
    ))
}

/// The advice to stay says only that nothing cheaper will do.
fn higher_score(focus: &Focus, arm: &str) -> Option<String> {
    action(focus).filter(|action| *action == Action::Stay && focus.summary.search.is_none())?;
    focus.objection(arm).filter(|why| !why.is_veto())?;
    focus.saving(arm).filter(|saving| saving.comparable)?;
    let gap = focus
        .gap(arm)
        .filter(|gap| !gap.strict && gap.difference > Some(0.0))?;
    let finding = match gap.reading {
        QualityReading::Better => "is shown to be better, which may be worth its cost".into(),
        _ => format!("may be better, which more {}s would tell", focus.noun()),
    };
    Some(format!(
        "The advice to stay goes by cost. On quality, {arm} {finding}."
    ))
}

fn unconfined(summary: &Summary) -> Option<String> {
    (summary.sandbox == Some(crate::model::Confinement::Off)).then(|| {
        "The sandbox was off, so commands could read the answers and write any file.".into()
    })
}

fn failed_on_all(trial: &Trial) -> bool {
    trial.failed == trial.by_item.len() as u64
}

/// The usual cause is a path from the folder in which the user stands.
fn program_never_ran(focus: &Focus) -> Option<String> {
    let is_program = |name: &str| {
        let mut arms = focus.record.arms.iter();
        arms.any(|arm| {
            arm.name == name
                && matches!(arm.source, ArmSource::RowProgram(_) | ArmSource::Worker(_))
        })
    };
    let mut trials = focus.summary.trials.iter();
    let trial = trials.find(|trial| {
        failed_on_all(trial) && trial.usage.requests == 0 && is_program(&trial.arm)
    })?;
    Some(format!(
        "{} failed on every {} before it asked a model. A program runs in a folder of its own, \
         so name your files as in `\"$ROUTEBENCH_CWD/app.py\"`.",
        trial.arm,
        focus.noun()
    ))
}

/// Scores of 0 all round are more often a slip in the experiment than the arms' doing.
fn nothing_scored(focus: &Focus) -> Option<String> {
    let summary = focus.summary;
    let field = focus.record.settings().answer_field()?;
    let cards = &summary.scorecards;
    let all_zero = !cards.is_empty() && cards.iter().all(|card| card.score == Some(0.0));
    // Where all failed, a caveat has given the cause.
    if !all_zero || summary.simulated || summary.trials.iter().all(failed_on_all) {
        return None;
    }
    if summary.job.workspace == WorkspacePolicy::PerItem {
        return Some(
            "No task was solved, so equal scores show nothing. Read what the check wrote in \
             report.html, and see that `[judge] check` and `[corpus] may_change` fit the tasks."
                .into(),
        );
    }
    let mut scores = focus
        .record
        .results
        .trials
        .iter()
        .flat_map(|trial| trial.scores());
    let advice = match scores.all(|(_, score)| score.remark == NO_ANSWER) {
        true => format!("No arm set `{field}`, which `[judge] field` names as the answer."),
        false => {
            "See that `[judge] field` and `match`, or the check, fit what the arms reply.".into()
        }
    };
    Some(format!(
        "Every answer scored 0, so equal scores show nothing. {advice}"
    ))
}
