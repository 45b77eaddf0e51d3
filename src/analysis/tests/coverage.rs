//! The quality interval, held against simulated pairs of arms whose true difference is known.

use crate::analysis::{Confidence, QualityReading, ScoreDifferences};
use crate::table::Dice;

const RUNS: u32 = 4000;
const SIZES: [usize; 3] = [50, 200, 1000];
const MARGIN: f64 = 0.05;

/// The shares of the items that only the baseline solves, and that only the arm does.
type Rates = [f64; 2];

/// From the public logs of RouteLLM (GSM8K) and "AI Agents That Matter" (HumanEval).
const REAL_PAIRS: [(&str, Rates); 5] = [
    ("Mixtral against GPT-4, GSM8K", [0.290, 0.072]),
    ("GPT-3.5 against GPT-4, HumanEval", [0.194, 0.037]),
    ("escalation against GPT-4, HumanEval", [0.083, 0.037]),
    ("retries against GPT-4, HumanEval", [0.006, 0.029]),
    ("warming against GPT-4, HumanEval", [0.005, 0.040]),
];

/// The share of the simulated runs whose interval is as `holds` asks.
fn share(items: usize, [lost, won]: Rates, holds: impl Fn([f64; 2]) -> bool) -> f64 {
    let mut dice = Dice::new(items as u64);
    let mut differences = vec![0.0; items];
    let mut hits = 0;
    for _ in 0..RUNS {
        differences.fill_with(|| match dice.share() {
            draw if draw < lost => -1.0,
            draw if draw < lost + won => 1.0,
            _ => 0.0,
        });
        hits += u32::from(holds(
            ScoreDifferences::new(&differences, Confidence::SINGLE)
                .unwrap()
                .interval(),
        ));
    }
    f64::from(hits) / f64::from(RUNS)
}

#[test]
fn the_interval_covers_the_true_difference() {
    for (pair, rates @ [lost, won]) in REAL_PAIRS {
        for items in SIZES {
            let covered = share(items, rates, |[low, high]| {
                (low..=high).contains(&(won - lost))
            });
            println!("{pair}, {items} items: covers {covered}");
            let most = if items == 1000 { 0.98 } else { 1.0 };
            assert!((0.93..=most).contains(&covered));
        }
    }
}

#[test]
fn an_arm_that_is_a_full_margin_worse_is_seldom_called_as_good() {
    let passes = |interval| QualityReading::from_interval(interval, MARGIN).is_good_enough();
    // The arm wins as many items as in a real pair, or none, and loses a margin more than that.
    for won in [0.0, 0.005, 0.037, 0.072] {
        for items in SIZES {
            let passed = share(items, [won + MARGIN, won], passes);
            println!("winning {won}, {items} items: passes {passed}");
            assert!(passed <= 0.05);
        }
    }
}
