//! A run's report on one screen of a terminal: the decision, what limits it, one table, and the
//! next command.

use super::limitations::{limitations, other_warnings};
use super::spent::spent;
use super::{decision, judge, ranking};
use crate::analysis::{Action, Status};
use crate::report::focus::Focus;
use crate::report::formats::document::{Block, Document};
use crate::report::formats::terminal::height;
use crate::report::short_names::short_names;
use crate::report::wording::common::{resume_command, word};
use crate::report::wording::words::plural;

/// Of 45, the rest is left for what the command writes to stderr.
const MOST_LINES: usize = 42;
const MOST_ARMS: usize = 8;
const MOST_GATE_CHARS: usize = 290;
/// The baseline and the arm that the decision is about.
const FEWEST_ARMS: usize = 2;

/// Arms give way first, and then the last limitations.
pub fn screen(focus: &Focus) -> String {
    let mut limits = Document::default();
    let mut gates = Vec::from_iter(&focus.summary.gates);
    gates.sort_by_key(|gate| gate.passed);
    for gate in gates {
        limits.notice(decision::gate_line(focus.summary, gate, MOST_GATE_CHARS));
    }
    limitations(&mut limits, focus);
    let all = limits.0.len();
    let fewer_arms = (FEWEST_ARMS..=MOST_ARMS).rev().map(|arms| (arms, all));
    let fewer_limits = (0..all).rev().map(|shown| (FEWEST_ARMS, shown));
    let names = short_names(&focus.record.journal.header.settings.arms);
    let mut text = String::new();
    for (arms, shown) in fewer_arms.chain(fewer_limits) {
        let mut doc = document(focus, arms, &limits.0, shown);
        doc.replace(&names);
        text = doc.terminal();
        if height(&text) <= MOST_LINES {
            break;
        }
    }
    text
}

fn document(focus: &Focus, arms: usize, limits: &[Block], shown: usize) -> Document {
    let summary = focus.summary;
    let mut doc = Document::default();
    let [action, sureness] = decision::sentences(focus);
    doc.lead(action);
    doc.paragraph(sureness);
    doc.0.extend_from_slice(&limits[..shown]);
    if let more @ 1.. = limits.len() - shown {
        doc.notice(format!(
            "Before you act, read {} with `--full`.",
            plural(more, "more caution")
        ));
    }
    ranking::leading_arms(&mut doc, focus, arms);
    doc.paragraph(format!("Spent: {}", spent(summary)));

    let run = word(focus.record.folder.path());
    let rest = match other_warnings(summary).count() {
        0 => "For the rest".to_owned(),
        warnings => format!("For the rest, with {}", plural(warnings, "warning")),
    };
    let rest = format!("{rest}: routebench report {run} --full");
    let lines = Vec::from_iter([rest].into_iter().chain(next_command(focus, &run)));
    doc.code("text", &lines.join("\n"));
    doc
}

fn next_command(focus: &Focus, run: &str) -> Option<String> {
    let summary = focus.summary;
    let label = focus.rival.and_then(|arm| judge::label_command(focus, arm));
    let (purpose, command) = match &summary.search {
        _ if summary.status == Status::Incomplete => ("finish it", resume_command(focus.record)),
        _ if summary.shard.is_some() => (
            "join the shards",
            "routebench merge SHARD... --out merged".into(),
        ),
        _ if label.is_some() => ("check the judge", label?),
        Some(search) if search.confirmed || summary.action() == Some(Action::MeasureMore) => {
            let best = focus.record.folder.path().join("best.toml");
            (
                "try its choice on new rows",
                format!("routebench run {} --rows NEW", word(&best)),
            )
        }
        None if could_route(focus) => ("learn a router", format!("routebench learn {run}")),
        _ => return None,
    };
    Some(format!("To {purpose}: {command}"))
}

/// Whether some arm is cheaper than the baseline, but not good enough for every row.
fn could_route(focus: &Focus) -> bool {
    let summary = focus.summary;
    let is_a_trade = |arm: &String| {
        let saves = focus
            .saving(arm)
            .is_some_and(|saving| saving.saving > Some(0.0));
        saves
            && focus
                .gap(arm)
                .is_some_and(|gap| gap.score > Some(0.0) && !gap.reading.is_good_enough())
    };
    summary.has_answers() && !summary.simulated && summary.arms[1..].iter().any(is_a_trade)
}
