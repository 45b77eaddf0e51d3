//! How often the decision is a switch, in simulated runs whose truth is known.
//!
//! `cargo test --lib advice_rates -- --nocapture` prints the table of docs/quality.md.

use std::f64::consts::TAU;

use super::decisions::asking;
use super::staging::{Draft, plain_method, reading, summary_of_rows};
use crate::analysis::decision::{Evidence, Requirement, assess};
use crate::analysis::quality::classes::lost_classes;
use crate::analysis::quality::columns::Column;
use crate::analysis::quality::score::ItemPair;
use crate::analysis::stats::estimate::ItemCosts;
use crate::analysis::stats::fieller::Pairs;
use crate::analysis::stats::method::Method;
use crate::analysis::{Action, Confidence, Estimate, Note, ScoreGap};
use crate::model::Groups;
use crate::table::Dice;

const RUNS: u64 = 1000;
/// For the cases that need a whole journal.
const FEWER_RUNS: u64 = 100;

/// One arm's results beside the baseline's, which costs 1 for each row.
#[derive(Clone)]
struct Arm {
    /// The baseline's score and the arm's.
    scores: Vec<(bool, bool)>,
    costs: Vec<f64>,
}

impl Arm {
    fn cheap(scores: impl IntoIterator<Item = (bool, bool)>) -> Self {
        let scores = Vec::from_iter(scores);
        let costs = vec![0.1; scores.len()];
        Self { scores, costs }
    }

    fn is_advised(&self, method: Method, classes: &[Column]) -> bool {
        let pair = |(index, &(baseline, arm)): (usize, &(bool, bool))| ItemPair {
            scale: 1.0,
            index,
            baseline: baseline.into(),
            arm: arm.into(),
        };
        let pairs: Vec<_> = self.scores.iter().enumerate().map(pair).collect();
        let gap = ScoreGap::new(method, &pairs, None).unwrap();
        let costs = ItemCosts::new(method, &vec![1.0; self.costs.len()], &self.costs, true);
        let block = Pairs(vec![(self.costs.len() as f64, self.costs.iter().sum())]);
        let saving = Estimate::with_items(
            &block,
            Some(&costs),
            method.confidence,
            1,
            None,
            Note::NoBlock,
        );
        let evidence = Evidence {
            gap: Some(&gap),
            lost_classes: &lost_classes(classes, &pairs, method, gap.margin),
            saving: &saving,
            saving_as_billed: None,
            veto: None,
            is_cost_only: false,
        };
        assess(evidence, Requirement::SWITCH).is_none()
    }
}

/// Every safeguard, or else none.
fn method(is_safe: bool, comparisons: usize, groups: Option<&Groups>) -> Method<'_> {
    let safe = Method {
        needs_labels: false,
        confidence: Confidence::among(comparisons),
        groups,
        margin: None,
        allows_for_tail: true,
    };
    if is_safe { safe } else { plain_method() }
}

/// The share of the runs that advise a switch, without the safeguards and with them.
fn rates(name: &str, runs: u64, is_advised: impl Fn(&mut Dice, bool) -> bool) -> [f64; 2] {
    let rates = [false, true].map(|is_safe| {
        let advised = (0..runs).filter(|seed| is_advised(&mut Dice::new(*seed), is_safe));
        advised.count() as f64 / runs as f64
    });
    println!(
        "| {name} | {:.1}% | {:.1}% |",
        100.0 * rates[0],
        100.0 * rates[1]
    );
    rates
}

#[track_caller]
fn assert_guards(name: &str, runs: u64, is_advised: impl Fn(&mut Dice, bool) -> bool) {
    let [unguarded, guarded] = rates(name, runs, is_advised);
    assert!(unguarded > 0.05, "{name} does not need its safeguard");
    assert!(guarded <= 0.05, "{name}");
}

/// The baseline solves 80%. The arm loses 12 points of those and wins 7, so it is at the margin.
fn at_the_margin(dice: &mut Dice, baseline: bool) -> (bool, bool) {
    (baseline, dice.share() < if baseline { 0.85 } else { 0.35 })
}

fn any_row_at_the_margin(dice: &mut Dice) -> (bool, bool) {
    let baseline = dice.share() < 0.8;
    at_the_margin(dice, baseline)
}

/// Each so many rows in turn are one group.
fn groups_of(size: usize, rows: usize) -> Groups {
    Groups {
        first_items: (0..rows).map(|row| row - row % size).collect(),
        column: None,
    }
}

#[test]
fn the_luckiest_of_many_variants() {
    for (variants, runs) in [(10, RUNS), (50, RUNS / 2)] {
        assert_guards(&format!("{variants} variants"), runs, |dice, is_safe| {
            let baseline: Vec<_> = (0..100).map(|_| dice.share() < 0.8).collect();
            (0..variants).any(|_| {
                let arm = Arm::cheap(baseline.iter().map(|solved| at_the_margin(dice, *solved)));
                arm.is_advised(method(is_safe, variants, None), &[])
            })
        });
    }
}

#[test]
fn one_look_after_another() {
    assert_guards("five looks", RUNS, |dice, is_safe| {
        let scores: Vec<_> = (0..600).map(|_| any_row_at_the_margin(dice)).collect();
        [100, 200, 300, 400, 600]
            .into_iter()
            .zip(1..)
            .any(|(rows, look)| {
                Arm::cheap(scores[..rows].to_vec()).is_advised(method(is_safe, look, None), &[])
            })
    });
}

#[test]
fn rows_that_fail_together() {
    let groups = groups_of(10, 400);
    assert_guards("copies", RUNS, |dice, is_safe| {
        let arm = Arm::cheap((0..40).flat_map(|_| [any_row_at_the_margin(dice); 10]));
        arm.is_advised(method(is_safe, 1, Some(&groups)), &[])
    });
    assert_guards("documents", RUNS, |dice, is_safe| {
        let mut scores = Vec::new();
        for _ in 0..40 {
            // Half of a document's rows share one outcome.
            scores.extend([any_row_at_the_margin(dice); 5]);
            scores.extend((0..5).map(|_| any_row_at_the_margin(dice)));
        }
        Arm::cheap(scores).is_advised(method(is_safe, 1, Some(&groups)), &[])
    });
}

#[test]
fn a_baseline_that_solves_little() {
    for (name, kept) in [("a tenth of 7% lost", 0.9), ("half of 7% lost", 0.5)] {
        assert_guards(name, RUNS, |dice, is_safe| {
            let row = |_| {
                let baseline = dice.share() < 0.07;
                (baseline, baseline && dice.share() < kept)
            };
            Arm::cheap((0..800).map(row)).is_advised(method(is_safe, 1, None), &[])
        });
    }
}

#[test]
fn a_rare_class_that_is_lost_whole() {
    assert_guards("a class of 3% lost", RUNS / 2, |dice, is_safe| {
        let is_rare: Vec<_> = (0..1000).map(|_| dice.share() < 0.03).collect();
        let labels = Column {
            name: "answer".into(),
            values: is_rare.iter().map(bool::to_string).collect(),
        };
        let arm = Arm::cheap(is_rare.iter().map(|is_rare| (true, !is_rare)));
        arm.is_advised(
            method(is_safe, 1, None),
            &Vec::from_iter(is_safe.then_some(labels)),
        )
    });
}

#[test]
fn costs_with_a_long_tail() {
    let no_cheaper = |sigma: f64| {
        move |dice: &mut Dice, is_safe| {
            let log_normal = |_| {
                let normal = (-2.0 * (1.0 - dice.share()).ln()).sqrt() * (TAU * dice.share()).cos();
                (sigma * normal - sigma * sigma / 2.0).exp()
            };
            let arm = Arm {
                scores: vec![(true, true); 60],
                costs: (0..60).map(log_normal).collect(),
            };
            arm.is_advised(method(is_safe, 1, None), &[])
        }
    };
    assert_guards("sigma 1.5", 4 * RUNS, no_cheaper(1.5));
    let [unguarded, guarded] = rates("sigma 2", 4 * RUNS, no_cheaper(2.0));
    assert!(guarded < unguarded / 2.0);
}

#[test]
fn a_twin_that_inherits_a_cache() {
    assert_guards("a twin with a warm cache", FEWER_RUNS, |dice, is_safe| {
        let share = dice.share();
        let mut trial = |is_warm| {
            let row = |_| {
                // A cache holds whole blocks from 1,024 tokens on, and misses one time in ten.
                let known = if is_warm {
                    2000
                } else {
                    (share * 2000.0) as u64
                };
                let is_hit = known >= 1024 && dice.share() < 0.9;
                let mut request = reading(u64::from(is_hit) * (known / 128 * 128), share, is_warm);
                request.start.shared_prefix = request.start.shared_prefix.filter(|_| is_safe);
                (request, 1.0)
            };
            Draft::of_requests((0..100).map(row))
        };
        summary_of_rows([[trial(false), trial(true)]]).action() == Some(Action::Switch)
    });
}

#[test]
fn one_model_under_two_names() {
    assert_guards("one model with two prices", FEWER_RUNS, |dice, is_safe| {
        let scores: Vec<_> = (0..100).map(|_| f64::from(dice.share() < 0.8)).collect();
        // Without the name that answered, nothing tells the two apart.
        let served = if is_safe { "big" } else { "small" };
        let arms = [
            asking("big", "big", 0.01, &scores),
            asking("small", served, 0.001, &scores),
        ];
        summary_of_rows([arms]).action() == Some(Action::Switch)
    });
}

#[test]
fn an_equal_arm_is_still_advised() {
    for (comparisons, least) in [(1, 0.95), (10, 0.8)] {
        let name = format!("an equal arm among {comparisons}");
        let [_, guarded] = rates(&name, RUNS, |dice, is_safe| {
            let row = |_| match dice.share() {
                ..0.05 => (true, false),
                ..0.1 => (false, true),
                luck => (luck < 0.85, luck < 0.85),
            };
            Arm::cheap((0..600).map(row)).is_advised(method(is_safe, comparisons, None), &[])
        });
        assert!(guarded >= least, "{name}");
    }
}
