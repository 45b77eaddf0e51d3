//! What a report adds where a model judged, labels correct the scores, or a log stands for the right answers.

use crate::analysis::{Action, JudgeRecord, Objection, Quality, QualityReading, ScoreGap};
use crate::model::Scoring;
use crate::report::focus::Focus;
use crate::report::formats::document::Document;
use crate::report::wording::common::word;
use crate::report::wording::words::{change, count, dollars, percent, plural};

/// How the arm did, as in "scores 85.0% against 89.6%", in the words that fit its scorer.
pub fn outcome(focus: &Focus, arm: &str, gap: &ScoreGap) -> String {
    let settings = focus.record.settings();
    let record = focus
        .summary
        .quality_of(arm, focus.cap)
        .and_then(|quality| quality.judge.as_ref());
    let [ours, theirs] = [gap.score, gap.baseline_score].map(super::quality::score);
    match (&gap.labels, record, settings.scoring()) {
        (Some(labels), ..) => format!(
            "changes the score by {} points by {}, where the judge alone says {}",
            gap.difference.map(change).unwrap_or_default(),
            plural(labels.items, "label"),
            labels.judge_difference.map(change).unwrap_or_default()
        ),
        (
            None,
            Some(JudgeRecord {
                wins, ties, losses, ..
            }),
            _,
        ) if settings.is_pairwise() => {
            let [wins, ties, losses] = [wins, ties, losses].map(|number| count(*number as f64));
            format!("by the judge wins {wins}, ties {ties} and loses {losses}")
        }
        (None, Some(_), _) => format!("by the judge scores {ours} against {theirs}"),
        (None, None, Some(Scoring::Agreement(_))) => {
            format!("agrees with the log on {ours} against {theirs}")
        }
        (None, None, _) => format!("scores {ours} against {theirs}"),
    }
}

/// The command that labels this arm's replies, if labels are what the decision waits for.
pub fn label_command(focus: &Focus, arm: &str) -> Option<String> {
    let gap = focus.gap(arm)?;
    let is_open = gap.needs_labels || gap.labels_needed.is_some();
    let choice = match focus.summary.arms.len() {
        2 => String::new(),
        _ => format!(" --arm {}", word(arm.as_ref())),
    };
    let is_moot = focus
        .objection(arm)
        .is_none_or(|why| matches!(why, Objection::NoSaving | Objection::Unfinished));
    (is_open && !is_moot && !focus.summary.simulated).then(|| {
        format!(
            "routebench label {}{choice}",
            word(focus.record.folder.path())
        )
    })
}

pub fn next_step(focus: &Focus, arm: &str) -> Option<String> {
    let state = state_of_labels(focus, arm)?;
    Some(match label_command(focus, arm) {
        Some(command) => format!("{state} To label, run `{command}`."),
        None => state,
    })
}

fn state_of_labels(focus: &Focus, arm: &str) -> Option<String> {
    let gap = focus.gap(arm)?;
    let needed = match gap.labels_needed {
        Some(labels) => format!("An estimated {} would decide", plural(labels, "label")),
        None => "Even labels on every pair may not decide, so more rows would help too".into(),
    };
    match &gap.labels {
        Some(_) if gap.needs_labels => Some(format!(
            "The batch of labels lacks {}. It decides nothing until it is whole, since stopping on a lucky streak would mislead.",
            count(gap.labels_needed? as f64)
        )),
        Some(_) if gap.reading == QualityReading::CannotTellYet => {
            Some(format!("The labels so far do not decide. {needed}."))
        }
        None if gap.needs_labels && focus.summary.action() == Some(Action::MeasureMore) => {
            Some(format!(
                "A model judge can be biased, so it cannot advise a switch until your own labels correct it. {needed}."
            ))
        }
        None if gap.needs_labels => Some(
            "These scores are the judge's alone. It can be biased, and labels may overturn them."
                .into(),
        ),
        _ => None,
    }
}

pub fn logged_step(focus: &Focus) -> Option<String> {
    let step = focus.record.settings().logged_step()?;
    let estimated = if step.has_estimated_tokens {
        " The logged replies' tokens are estimates."
    } else {
        ""
    };
    Some(format!(
        "This tested the step `{}` on logged inputs, and not the conversations that new replies would have led to.{estimated}",
        step.name
    ))
}

fn verdicts(quality: &Quality) -> Option<[String; 7]> {
    let record = quality.judge.as_ref()?;
    let share = |part: u64, whole: u64| match whole {
        0 => "-".into(),
        _ => format!("{} of {}", count(part as f64), count(whole as f64)),
    };
    Some([
        quality.arm.clone(),
        count(record.wins as f64),
        count(record.ties as f64),
        count(record.losses as f64),
        count(record.unreadable as f64),
        share(record.order_changed, record.asked_both_ways),
        share(record.longer_won, record.longer_won + record.shorter_won),
    ])
}

fn correction(quality: &Quality) -> Option<[String; 6]> {
    let labels = quality.gap.labels.as_ref()?;
    let with_interval =
        |difference: Option<f64>, interval: Option<[f64; 2]>| match difference.zip(interval) {
            Some((difference, [low, high])) => format!(
                "{} ({} to {})",
                change(difference),
                change(low),
                change(high)
            ),
            None => "-".into(),
        };
    Some([
        quality.arm.clone(),
        with_interval(quality.gap.difference, quality.gap.interval),
        with_interval(labels.judge_difference, labels.judge_interval),
        count(labels.items as f64),
        percent(labels.agreement),
        format!("{:.2}", labels.worth),
    ])
}

pub fn behaviour(doc: &mut Document, focus: &Focus) {
    let all = focus.summary.quality.iter();
    let shown = all.filter(|quality| quality.cap == focus.cap && focus.shows(&quality.arm));
    doc.section("The judge", |doc| {
        let head = ["arm", "corrected change", "judge alone", "labels", "agreement", "a label's worth"];
        doc.table(head, shown.clone().filter_map(correction));
        if shown.clone().any(|quality| quality.gap.labels.is_some()) {
            doc.note("Changes are in points of score. With no judge, and with equal replies labelled too, as narrow an interval would take a label's worth times as many labels.");
        }
        let head = ["arm", "wins", "ties", "losses", "unreadable", "order changed it", "longer reply won"];
        doc.table(head, shown.clone().filter_map(verdicts));
        if shown.clone().any(|quality| quality.judge.as_ref().is_some_and(|record| record.favours_longer)) {
            doc.paragraph("The judge favours the longer reply more than chance would. That may be a bias, or the longer ones may be better.");
        }
        let spent = &focus.summary.spent.judging;
        if shown.clone().any(|quality| quality.judge.is_some()) {
            let cost = spent.cost_usd.map_or("an unknown amount".into(), dollars);
            let basis = if focus.summary.simulated { " (simulated)" } else { "" };
            doc.paragraph(format!("Judging cost {cost}{basis}, for {} that no tape answered.", plural(spent.requests, "request")));
        }
    });
}
