//! The interval of a difference in score, and what it allows one to say.

use super::assert_near;
use super::staging::{Draft, cheap, expensive, header, summary, summary_of_rows};
use crate::analysis::stats::method::{Method, margin};
use crate::analysis::{Confidence, QualityReading, Reach, ScoreDifferences, ScoreGap, Summary};
use crate::model::{Goal, Grade, Groups, Rounds, SearchSettings};

fn gap(mut summary: Summary) -> ScoreGap {
    summary.quality.remove(0).gap
}

#[test]
fn the_interval_is_bonett_and_prices() {
    // With 3 won and 1 lost of 8, the adjusted shares are 4 and 2 of 10.
    // The variance is (0.6 - 0.04) / 10, which makes the reach 0.463812.
    let differences = [1.0, 1.0, 1.0, -1.0, 0.0, 0.0, 0.0, 0.0];
    let [low, high] = ScoreDifferences::new(&differences, Confidence::SINGLE)
        .unwrap()
        .interval();
    assert_near(low, 0.2 - 0.463_812);
    assert_near(high, 0.2 + 0.463_812);
}

#[test]
fn partial_scores_count_by_their_squares_and_no_interval_leaves_the_possible() {
    let interval = |all: &[f64]| {
        ScoreDifferences::new(all, Confidence::SINGLE).map(|differences| differences.interval())
    };
    // The variance is (4 / 10 - 0.16) / 10.
    assert_near(interval(&[0.5; 8]).unwrap()[0], 0.4 - 0.303_636);
    assert_eq!(interval(&[-1.0]).unwrap()[0], -1.0);
    assert_eq!(interval(&[1.0]).unwrap()[1], 1.0);
    assert_eq!(interval(&[]), None);
}

#[test]
fn repeated_looks_reach_as_far_as_the_confidence_sequence() {
    // Each of four figures has a risk of 1.25%, and the sequence is tuned for 400 items.
    let sequential = |comparisons| Confidence {
        comparisons,
        is_sequential: true,
    };
    let looks = sequential(2);
    assert_near(looks.z(400.0), 3.503_072);
    assert_near(looks.z(50.0), 4.075_384);
    assert_near(sequential(1).z(400.0), 3.279_214);
}

#[test]
fn the_risk_is_split_evenly_over_the_comparisons() {
    // The published points for 2.5%, 0.25% and 0.05% in one tail.
    assert_near(Confidence::SINGLE.z(50.0), 1.959_964);
    assert_near(Confidence::among(10).z(50.0), 2.807_034);
    assert_near(Confidence::among(50).t(11), 4.586_894);
}

#[test]
fn the_default_margin_is_at_most_a_tenth_of_the_baselines_score() {
    assert_eq!(margin(None, Some(0.9)), 0.05);
    assert_near(margin(None, Some(0.07)), 0.007);
    assert_eq!(margin(None, None), 0.05);
    assert_eq!(margin(Some(0.05), Some(0.07)), 0.05);
}

#[test]
fn every_rival_and_earlier_comparison_counts_but_a_search_has_one_rival() {
    let looks = |rounds| {
        let mut settings = header().settings;
        settings.arms.push(settings.arms[1].clone());
        settings.arms.push(settings.arms[1].clone());
        settings.rounds = rounds;
        let confidence = Method::new(&settings, &Groups::default(), 2).confidence;
        (confidence.comparisons, confidence.is_sequential)
    };
    let rounds = |search| {
        Some(Rounds {
            seed: 0,
            search,
            groups: Default::default(),
        })
    };
    let search = SearchSettings {
        goal: Goal::Cheapest,
        holdout: 1,
        max_evaluations: None,
        recipe: String::new(),
        origins: Vec::new(),
    };
    assert_eq!(looks(rounds(None)), (5, true));
    assert_eq!(looks(rounds(Some(search))), (3, false));
    assert_eq!(looks(None), (5, false));
}

#[test]
fn each_reading_needs_its_end_of_the_interval_strictly_past_its_line() {
    let reading = |interval| QualityReading::from_interval(interval, 0.05);
    assert_eq!(reading([0.01, 0.2]), QualityReading::Better);
    assert_eq!(reading([0.0, 0.2]), QualityReading::AsGood);
    assert_eq!(reading([-0.04, -0.01]), QualityReading::AsGood);
    assert_eq!(reading([-0.2, -0.051]), QualityReading::Worse);
    assert_eq!(reading([-0.2, -0.05]), QualityReading::CannotTellYet);
    assert_eq!(reading([-0.05, 0.0]), QualityReading::CannotTellYet);
    assert!(reading([0.0, 0.2]).is_good_enough());
    assert!(!reading([-0.05, 0.0]).is_good_enough());
}

#[test]
fn a_row_counts_once_with_its_mean_over_the_blocks() {
    let gap = gap(summary_of_rows([
        [expensive(4), cheap(2, 4)],
        [expensive(4), cheap(1, 4)],
    ]));
    assert_eq!((gap.items, gap.strict), (4, false));
    assert_eq!((gap.baseline_score, gap.score), (Some(1.0), Some(0.625)));
    assert_eq!(gap.difference, Some(-0.375));
}

#[test]
fn only_an_open_reading_says_how_many_items_would_tell() {
    let needed = |rows| gap(summary_of_rows([[expensive(rows), cheap(0, rows)]])).items_needed;
    // 1.96 x root 2 / (rows + 2) is below 5% from 54 rows on. The estimate moves in steps of 2%.
    assert!(matches!(needed(10), Some(54..=55)));
    assert_eq!(needed(54), None);
}

#[test]
fn a_clean_file_counts_only_once_an_arm_has_harmed_it() {
    let items = |arm| gap(summary([[Draft::costing(1), arm]])).items;
    assert_eq!(items(Draft::costing(1)), 2);
    assert_eq!(items(Draft::costing(1).leaving("c", "", Grade::Broken)), 3);
}

#[test]
fn verification_decides_only_beside_a_baseline_that_always_verifies() {
    let sound = || Draft::costing(1);
    let failing = || sound().ending(|end| end.verdict.verified = Some(false));
    let outcome = |block| {
        let gap = gap(summary([block]));
        (gap.strict, gap.reading)
    };
    assert_eq!(outcome([sound(), sound()]), (true, QualityReading::AsGood));
    assert_eq!(outcome([sound(), failing()]), (true, QualityReading::Worse));
    assert_eq!(
        outcome([failing(), sound()]),
        (false, QualityReading::CannotTellYet)
    );
}

#[test]
fn a_plan_says_which_margins_so_many_items_can_show() {
    let reach = Reach::new(98, 98, &header().settings);
    assert_eq!(reach.wanted, 0.05);
    // 1.96 x root 2 / 100, and 1.96 x the root of (9.8 + 2) / 100.
    assert_near(reach.at_best, 0.027_718);
    assert_near(reach.usual, 0.067_327);
    // The latter is below 5% from 168 items on.
    assert!(matches!(reach.items_needed, Some(168..=172)));
}

#[test]
fn a_group_counts_once_with_its_sum_over_the_mean_size() {
    let groups = Groups {
        first_items: vec![0, 0, 0, 3],
        column: None,
    };
    let method = Method {
        groups: Some(&groups),
        ..super::staging::plain_method()
    };
    let by_group = method.by_group([(0, -1.0), (1, -1.0), (2, -1.0), (3, 1.0)]);
    assert_eq!(by_group, [-1.5, 0.5]);
}

#[test]
fn a_file_with_no_verdict_has_no_score_and_does_not_flatter_its_arm() {
    let failing = |grade| {
        let draft = Draft::costing(1).leaving("a", "", grade);
        draft.ending(|end| end.verdict.verified = Some(false))
    };
    let summary = summary([[failing(Grade::Dirty), failing(Grade::Unknown)]]);
    assert_eq!(summary.trials[0].score, Some(2.0 / 3.0));
    assert_eq!(summary.trials[1].score, Some(1.0));
    assert_eq!(summary.trials[1].cost_per_solved_usd, None);
    assert_eq!(summary.quality[0].gap.items, 1);
    assert_eq!(summary.decision.unwrap().reason_code, "not_comparable");
}
