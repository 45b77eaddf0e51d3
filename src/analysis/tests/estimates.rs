//! What an interval allows one to say, and how often that is true.

use std::f64::consts::TAU;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::assert_near;
use super::staging::plain_method;
use crate::analysis::stats::estimate::ItemCosts;
use crate::analysis::stats::fieller::Pairs;
use crate::analysis::{Confidence, Estimate, Note, Reading, Reason};

fn estimate(pairs: &[(f64, f64)]) -> Estimate {
    Estimate::new(&Pairs(pairs.to_vec()), pairs.len(), None, Note::NoBlock)
}

#[test]
fn the_reference_experiments_figures_give_its_savings() {
    let [calls, tokens, wall] =
        [(86.0, 24.0), (2_419_777.0, 684_636.0), (456.1, 211.8)].map(|pair| estimate(&[pair]));
    assert_eq!(
        [&calls, &tokens, &wall].map(|one| format!("{:.1}%", 100.0 * one.saving.unwrap())),
        ["72.1%", "71.7%", "53.6%"]
    );
    assert_eq!(format!("{:.2}", wall.factor.unwrap()), "2.15");
    assert_eq!(
        (wall.interval, wall.note_code),
        (None, Some(Note::OneRepeat))
    );
}

#[test]
fn a_baseline_of_zero_has_no_ratio() {
    let json = serde_json::to_value(estimate(&[(0.0, 3.0), (0.0, 4.0)])).unwrap();
    assert!(json["saving"].is_null() && json["interval"].is_null() && json["factor"].is_null());
    assert_eq!(json["reading"], "unknown");
}

#[test]
fn an_interval_reads_as_what_it_allows() {
    assert_eq!(
        estimate(&[(10.0, 5.0), (10.2, 5.1), (9.9, 5.0)]).reading,
        Reading::Saving
    );
    assert_eq!(
        estimate(&[(5.0, 10.0), (5.1, 10.2), (5.0, 9.9)]).reading,
        Reading::Loss
    );
    assert_eq!(estimate(&[(5.0, 5.0), (5.0, 5.0)]).reading, Reading::Same);
    let noisy = estimate(&[(10.0, 9.0), (10.0, 10.5), (10.0, 8.5)]);
    // The differences have mean 0.667 and deviation 1.041, and t(11) x 1.561 is the first below the
    // root of n.
    assert_eq!(
        (noisy.reading, noisy.repeats_needed),
        (Reading::CannotTellYet, Some(12))
    );
    assert_eq!(
        estimate(&[(1.0, 1.0), (9.0, 2.0)]).interval,
        None,
        "unbounded"
    );
}

#[test]
fn no_interval_promises_more_than_everything() {
    assert_eq!(
        estimate(&[(10.0, 4.0), (10.0, 6.0)]).interval.unwrap()[1],
        1.0
    );
}

#[test]
fn with_a_steady_baseline_the_interval_is_students() {
    let [low, high] = estimate(&[(10.0, 4.0), (10.0, 5.0), (10.0, 6.0)])
        .interval
        .unwrap();
    let half = 4.302_653 / 3f64.sqrt() / 10.0;
    assert!(
        (low - (0.5 - half)).abs() < 1e-6 && (high - (0.5 + half)).abs() < 1e-6,
        "{low} {high}"
    );
}

#[test]
fn one_repeat_cannot_tell_and_asks_for_three() {
    let one = estimate(&[(10.0, 2.0)]);
    assert_eq!(one.reading, Reading::CannotTellYet);
    assert_eq!(one.repeats_needed, Some(3));
    assert_eq!(estimate(&[(10.0, 2.0); 2]).repeats_needed, None);
}

#[test]
fn the_factor_is_the_baseline_over_the_arm_while_both_cost_something() {
    let fifth = estimate(&[(10.0, 2.0)]);
    assert_eq!((fifth.baseline_mean, fifth.mean), (Some(10.0), Some(2.0)));
    assert_eq!(fifth.factor, Some(5.0));
    let free = estimate(&[(10.0, 0.0)]);
    assert_eq!((free.saving, free.factor), (Some(1.0), None));
}

#[test]
fn a_note_says_why_there_is_no_interval() {
    let note = |pairs: &[_]| estimate(pairs).note_code;
    assert_eq!(note(&[]), Some(Note::NoBlock));
    assert_eq!(note(&[(0.0, 1.0)]), Some(Note::ZeroBaseline));
    assert_eq!(note(&[(1.0, 1.0), (9.0, 2.0)]), Some(Note::BaselineVaries));
    assert_eq!(note(&[(2.0, 1.0); 2]), None);
}

#[test]
fn a_shortfall_keeps_the_figures_and_takes_the_reading_away() {
    let pairs = Pairs(vec![(10.0, 5.0); 2]);
    let short = Estimate::new(&pairs, 5, Some(Reason::Stray), Note::NoBlock);
    assert_eq!(short.reading, Reading::NotComparable);
    assert_eq!((short.comparable, short.saving), (false, Some(0.5)));
    assert_eq!((short.blocks, short.blocks_left_out), (2, 3));
}

/// Against a baseline of 100 in every block and for every item.
fn with_items(blocks: &[f64], items: &[f64], is_sample: bool) -> Estimate {
    let pairs = |arm: &[f64]| Pairs(arm.iter().map(|value| (100.0, *value)).collect());
    let items = ItemCosts::new(plain_method(), &vec![100.0; items.len()], items, is_sample);
    Estimate::with_items(
        &pairs(blocks),
        Some(&items),
        Confidence::SINGLE,
        blocks.len(),
        None,
        Note::NoBlock,
    )
}

#[test]
fn for_a_sample_of_items_the_leading_interval_covers_both() {
    // Each is its mean less 4.302653 x its step / root 3.
    let wide = [40.0, 50.0, 60.0];
    let near_end = |blocks: &[_], items: &[_], is_sample| {
        with_items(blocks, items, is_sample)
            .leading_interval
            .unwrap()[0]
    };
    for narrow in [[49.0, 50.0, 51.0], [9.0, 10.0, 11.0]] {
        assert_near(near_end(&wide, &narrow, true), 0.251_586);
        assert_near(near_end(&narrow, &wide, true), 0.251_586);
    }
    assert_near(near_end(&[89.0, 90.0, 91.0], &wide, true), 0.075_159);
    assert_near(near_end(&[49.0, 50.0, 51.0], &wide, false), 0.475_159);
}

#[test]
fn a_sample_of_items_stands_in_for_repeats_and_one_item_is_no_sample() {
    let once = with_items(&[50.0], &[40.0, 50.0, 60.0], true);
    assert_eq!((once.reading, once.interval), (Reading::Saving, None));
    let one_item = with_items(&[49.0, 50.0, 51.0], &[50.0], true);
    assert_eq!(one_item.reading, Reading::CannotTellYet);
    assert_eq!(one_item.leading_interval, None);
}

#[test]
fn more_repeats_are_not_advised_where_the_items_leave_the_doubt() {
    let once = with_items(&[90.0], &[60.0, 90.0, 120.0], true);
    assert_eq!(once.reading, Reading::CannotTellYet);
    assert_eq!(once.repeats_needed, None);
}

#[test]
fn arms_read_the_same_only_if_nothing_that_leads_differs() {
    assert_eq!(estimate(&[(5.0, 5.0), (5.1, 5.1)]).reading, Reading::Same);
    assert_eq!(
        with_items(&[100.0], &[100.0; 3], true).reading,
        Reading::Same
    );
    let by_chance = with_items(&[100.0; 2], &[90.0, 100.0, 110.0], true);
    assert_eq!(by_chance.reading, Reading::CannotTellYet);
}

struct Noise(TestRng);

impl Noise {
    fn seeded() -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &[43; 32]))
    }

    /// A log-normal factor with a mean of 1.
    fn factor(&mut self, sigma: f64) -> f64 {
        let [u, v] = [(); 2].map(|()| (f64::from(self.0.next_u32()) + 0.5) / 2f64.powi(32));
        (sigma * (-2.0 * u.ln()).sqrt() * (TAU * v).cos() - sigma * sigma / 2.0).exp()
    }
}

#[test]
fn intervals_cover_the_truth_95_times_in_100() {
    let mut noise = Noise::seeded();
    for repeats in [2, 3, 5, 10] {
        let mut block = || {
            let host = noise.factor(0.02);
            (
                100.0 * host * noise.factor(0.03),
                40.0 * host * noise.factor(0.08),
            )
        };
        let intervals: Vec<_> = (0..2000)
            .filter_map(|_| {
                Pairs((0..repeats).map(|_| block()).collect())
                    .interval(Confidence::SINGLE)
                    .ok()
            })
            .collect();
        let covered = intervals
            .iter()
            .filter(|[low, high]| (*low..=*high).contains(&0.6))
            .count();
        let share = covered as f64 / intervals.len() as f64;
        assert!(
            intervals.len() > 1900 && (0.93..=0.97).contains(&share),
            "{repeats} repeats: {share}"
        );
    }
}

#[test]
fn rotation_keeps_a_slow_second_place_from_making_a_winner() {
    let mut noise = Noise::seeded();
    for repeats in [2, 3, 4, 5, 10] {
        for _ in 0..200 {
            let block = |repeat| {
                let first = noise.factor(0.02);
                let second = 1.3 * noise.factor(0.02);
                if repeat % 2 == 0 {
                    (first, second)
                } else {
                    (second, first)
                }
            };
            assert_eq!(
                estimate(&(1..=repeats).map(block).collect::<Vec<_>>()).reading,
                Reading::CannotTellYet
            );
        }
    }
}
