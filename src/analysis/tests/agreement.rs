//! On any run, everything that gives advice says the same.

use serde_json::json;

use super::decisions::{asking, with_labels};
use super::staging::*;
use crate::analysis::{Action, Gate, Record, Summary, summarise};
use crate::model::*;
use crate::report::{Format, SummaryView, render};
use crate::table::Dice;

const RUNS: u64 = 300;

fn pick<T: Copy>(dice: &mut Dice, options: &[T]) -> T {
    options[(dice.share() * options.len() as f64) as usize]
}

/// An arm with any mix of loss, price and fault.
fn any_arm(dice: &mut Dice, rows: usize) -> Draft {
    let lost = pick(dice, &[0, 0, 0, 1, 6, rows / 3, rows]);
    let scores: Vec<_> = (0..rows).map(|row| f64::from(row >= lost)).collect();
    let price = pick(dice, &[0.001, 0.001, 0.001, 0.009_99, 0.01, 0.02]);
    let served = pick(dice, &["small", "small", "small", "small", "big"]);
    let draft = asking("small", served, price, &scores);
    match pick(dice, &[0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3]) {
        1 => draft.ending(|end| end.verdict.crashed = true),
        2 => draft.with(|trial| {
            let score = trial.scores.values_mut().next().unwrap();
            score.evidence = Some(Box::new(Evidence {
                suspect: vec![path("test_it.py")],
                ..Evidence::default()
            }));
        }),
        3 => Draft::of_requests(
            scores
                .iter()
                .map(|score| (reading(2000, 0.0, true), *score)),
        ),
        _ => draft,
    }
}

/// Turns a run of one block into a search's hold-out, or into a batch of `--until-decided`.
fn put_in_rounds(journal: &mut Journal, is_search: bool) {
    let rows = journal.header.items.len();
    let search = is_search.then(|| SearchSettings {
        goal: Goal::Cheapest,
        holdout: rows,
        max_evaluations: None,
        recipe: String::new(),
        origins: Vec::new(),
    });
    let groups = Default::default();
    journal.header.settings.rounds = Some(Rounds {
        seed: 0,
        search,
        groups,
    });
    let batch = |arm| ArmBatch {
        arm,
        start: 0,
        end: rows,
    };
    let batches = (0..journal.trials.len()).map(batch).collect();
    journal.rounds.push(Round {
        batches,
        is_last: is_search,
    });
    if !is_search {
        journal.rounds.push(Round {
            batches: Vec::new(),
            is_last: true,
        });
    }
    journal
        .trials
        .iter_mut()
        .for_each(|trial| trial.id.round = 1);
}

fn any_run(dice: &mut Dice) -> Record {
    let size = pick(dice, &[20, 60, 70, 300]);
    let kind = pick(dice, &["plain", "plain", "search", "until decided"]);
    let arms = if kind == "search" {
        2
    } else {
        pick(dice, &[2, 2, 3])
    };
    let mut header = with_labels(with_arms(header_of_rows(size), arms));
    header.settings.rows.as_mut().unwrap().task = Some(TaskSettings {
        workspace: String::new(),
        revision: None,
        overlay: None,
        may_change: None,
        recheck: false,
    });
    let baseline_score = pick(dice, &[1.0, 1.0, 1.0, 1.0, 1.0, 0.0]);
    let mut trials = vec![asking("big", "big", 0.01, &vec![baseline_score; size])];
    trials.extend((1..arms).map(|_| any_arm(dice, size)));
    let mut journal = journal(header, [trials]);
    match kind {
        "plain" if dice.share() < 0.1 => journal.header.settings.repeat = 2,
        "plain" => {}
        _ => put_in_rounds(&mut journal, kind == "search"),
    }
    let cells = (0..size).map(|row| json!({ "q": row + 1000, "answer": row < 6 }));
    record_of(journal, rows(cells))
}

fn passes(gate: &str, summary: &Summary) -> bool {
    Gate::results(&[gate.parse().unwrap()], summary)[0].passed
}

fn assert_agreement(record: &Record, summary: &SummaryView) {
    let decision = summary.decision.as_ref().unwrap();
    let openings: &[&str] = match decision.action {
        Action::Switch => &[&format!("Switch to {}:", decision.arm)],
        Action::MeasureMore => &["Measure more", "No decision, as the run is unfinished"],
        Action::Stay => &["Stay with base:", "Do not switch:"],
    };
    assert!(
        openings
            .iter()
            .any(|opening| summary.answer.starts_with(opening))
    );
    let is_switch = decision.action == Action::Switch;

    let rivals = || summary.arms[1..].iter();
    let passing: Vec<_> = rivals()
        .filter(|arm| passes(&format!("{arm}:cost>0%"), summary))
        .collect();
    assert_eq!(passing.contains(&&decision.arm), is_switch);
    assert_eq!(passing.is_empty(), !is_switch);

    let text = render(Format::Text, record, summary).unwrap();
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    for pairing in &summary.pairings {
        let arm = &pairing.arm;
        if pairing.objection.as_ref().is_some_and(|why| why.is_veto()) {
            assert!(!text.contains(&format!("look at {arm}:")), "{text}");
            assert!(!text.contains(&format!("On quality, {arm} ")), "{text}");
            assert!(!passes(&format!("{arm}:calls>=-100%"), summary));
        }
    }
    assert_eq!(
        text.contains("To settle"),
        decision.reason_code.ends_with("not_shown"),
        "{text}"
    );
    if let Some(search) = &summary.search {
        assert_eq!(search.confirmed, is_switch);
        assert_eq!(text.contains("To run its choice"), is_switch);
    }
    if let Some(sequence) = &summary.until_decided {
        assert!(!sequence.decided || decision.action != Action::MeasureMore);
        assert!(sequence.decided || !is_switch || summary.arms.len() > 2);
    }
}

#[test]
fn the_headline_the_decision_gates_searches_and_sequences_never_disagree() {
    let mut reasons = std::collections::BTreeSet::new();
    for seed in 0..RUNS {
        let record = any_run(&mut Dice::new(seed));
        let summary = SummaryView::new(summarise(&record), &record);
        println!("seed {seed}: {}", summary.answer);
        assert_agreement(&record, &summary);
        reasons.insert(summary.decision.as_ref().unwrap().reason_code);
    }
    // The runs must reach the branches that could disagree.
    for reason in [
        "cheaper_and_as_good",
        "changed_tests",
        "class_lost",
        "no_saving",
        "not_comparable",
        "quality_not_shown",
        "same_model",
        "saving_not_shown",
        "solved_nothing",
        "unfinished",
        "worse",
    ] {
        assert!(
            reasons.contains(reason),
            "{reason} is not among {reasons:?}"
        );
    }
}
