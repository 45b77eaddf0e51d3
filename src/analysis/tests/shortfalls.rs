//! Each way in which an arm could look cheap by doing less, or by being billed for less.

use super::assert_near;
use super::staging::{Draft, behaviour, header};
use crate::analysis::diagnostics::shortfall::Contest;
use crate::analysis::{ArmMeans, Metric, Reason, Side, Trial};
use crate::model::Header;

/// A verified trial with a whole bill, but for the edit.
fn trial(edit: impl FnOnce(&mut Trial)) -> Trial {
    let mut trial = Draft::costing(100).figures();
    edit(&mut trial);
    trial
}

fn sound() -> Trial {
    trial(|_| {})
}

fn means(trials: &[Trial]) -> ArmMeans<'_> {
    ArmMeans(trials.iter().collect())
}

fn contest<'a>(header: &'a Header, baseline: &'a [Trial], arm: &'a [Trial]) -> Contest<'a> {
    Contest {
        gap: None,
        header,
        arm: means(arm),
        baseline: means(baseline),
        answers_differ: false,
    }
}

fn shortfall(baseline: &[Trial], arm: &[Trial]) -> Option<Reason> {
    contest(&header(), baseline, arm).shortfall(Metric::Calls)
}

fn of_arm(edit: impl FnOnce(&mut Trial)) -> Option<Reason> {
    shortfall(&[sound()], &[trial(edit)])
}

/// In the order calls, requests, tokens, billed cost, uncached cost and wall clock.
fn by_metric(baseline: Trial, arm: Trial) -> [Option<Reason>; 6] {
    let header = header();
    let trials = [baseline, arm];
    Metric::ALL.map(|metric| contest(&header, &trials[..1], &trials[1..]).shortfall(metric))
}

fn only(reason: Reason, metrics: &[Metric]) -> [Option<Reason>; 6] {
    Metric::ALL.map(|metric| metrics.contains(&metric).then(|| reason.clone()))
}

const MONEY: [Metric; 2] = [Metric::CostUsd, Metric::CostUncachedUsd];
const USAGE: [Metric; 3] = [Metric::Tokens, MONEY[0], MONEY[1]];
const METERED: [Metric; 4] = [Metric::Requests, Metric::Tokens, MONEY[0], MONEY[1]];

#[test]
fn two_sound_arms_compare_in_every_metric() {
    assert_eq!(by_metric(sound(), sound()), [const { None }; 6]);
}

#[test]
fn undone_items_are_the_dirty_the_broken_and_the_unknown() {
    let undone = || {
        trial(|arm| {
            arm.judgment.items.dirty = 2;
            arm.judgment.items.broken = 3;
            arm.judgment.items.unknown = 7;
        })
    };
    assert_eq!(
        shortfall(&[sound(), sound()], &[undone(), sound()]),
        Some(Reason::MoreUndone((6.0, 0.0)))
    );
    assert_eq!(shortfall(&[undone()], &[undone()]), None);
    assert_eq!(shortfall(&[undone()], &[sound()]), None);
}

#[test]
fn without_a_judge_undone_items_are_the_failed_and_the_halted() {
    let reason = of_arm(|arm| {
        arm.judgment.verified = None;
        arm.failed = 2;
        arm.halted = 3;
    });
    assert_eq!(reason, Some(Reason::MoreUndone((5.0, 0.0))));
}

#[test]
fn a_broken_item_is_worse_than_a_dirty_one() {
    let dirty = trial(|trial| trial.judgment.items.dirty = 1);
    let broken = trial(|trial| trial.judgment.items.broken = 1);
    let reason = shortfall(&[dirty], &[broken]);
    assert_eq!(reason, Some(Reason::MoreBroken((1.0, 0.0))));
}

#[test]
fn a_failed_behaviour_check_counts_even_if_the_baseline_fails_it_too() {
    let failing = || trial(|trial| trial.judgment.behaviour_passed = Some(false));
    let reason = shortfall(&[failing()], &[failing()]);
    assert_eq!(reason, Some(Reason::FailedBehaviour((1.0, 1.0))));
    assert_eq!(shortfall(&[failing()], &[sound()]), None);
}

#[test]
fn a_stray_change_a_crash_and_a_failed_verification_each_count() {
    let stray = of_arm(|arm| arm.judgment.stray = vec!["junk".into()]);
    assert_eq!(stray, Some(Reason::Stray));
    let crashed = of_arm(|arm| arm.judgment.crashed = true);
    assert_eq!(crashed, Some(Reason::Crashed));
    let unverified = of_arm(|arm| arm.judgment.verified = Some(false));
    assert_eq!(unverified, Some(Reason::FailedVerification((1.0, 0.0))));
}

#[test]
fn suppressions_and_failures_count_beyond_the_baselines_own_noise() {
    // A baseline of 4 and 6 has a standard error of 1, so its noise is 2.83.
    let suppressing = |counts: [u64; 2]| {
        counts.map(|count| trial(|trial| trial.judgment.items.suppressed = count))
    };
    let against = |arm| shortfall(&suppressing([4, 6]), &suppressing(arm));
    assert_eq!(against([7, 8]), None);
    assert_eq!(against([0, 16]), Some(Reason::MoreSuppressed((8.0, 5.0))));
    let failed = of_arm(|arm| arm.failed = 1);
    assert_eq!(failed, Some(Reason::MoreFailures((1.0, 0.0))));
}

#[test]
fn noise_is_two_standard_errors_of_a_difference() {
    let trials = [1, 7].map(|count| trial(|trial| trial.failed = count));
    assert_near(means(&trials).noise(|trial| trial.failed), 8.485_281);
}

#[test]
fn a_mean_skips_a_missing_wall_clock_but_no_other_unknown() {
    let unknown = trial(|trial| {
        trial.wall_s = None;
        trial.usage.cost_usd = None;
    });
    let trials = [unknown, Draft::costing(300).figures()];
    assert_eq!(means(&trials).metric(Metric::WallS), Some(10.0));
    assert_eq!(means(&trials).metric(Metric::Tokens), Some(200.0));
    assert_eq!(means(&trials).metric(Metric::CostUsd), None);
}

#[test]
fn missing_usage_spoils_all_of_an_arms_metrics_and_only_the_baselines_usage() {
    let gap = || trial(|trial| trial.usage.unmetered_requests = 1);
    let of_arm = only(Reason::UsageMissing(Side::Arm), &Metric::ALL);
    assert_eq!(by_metric(sound(), gap()), of_arm);
    assert_eq!(by_metric(gap(), gap()), of_arm);
    let of_baseline = only(Reason::UsageMissing(Side::Baseline), &USAGE);
    assert_eq!(by_metric(gap(), sound()), of_baseline);
}

#[test]
fn a_missing_rate_spoils_only_the_dollars() {
    let gap = trial(|trial| trial.usage.cost_is_lower_bound = true);
    let by_hand = only(Reason::Unpriced(Side::Baseline), &MONEY);
    assert_eq!(by_metric(gap, sound()), by_hand);
}

#[test]
fn calls_that_bypass_the_meter_spoil_what_the_meter_counts() {
    let silent = trial(|trial| trial.silent_calls = 2);
    let by_hand = only(Reason::MoreSilentCalls((2.0, 0.0)), &METERED);
    assert_eq!(by_metric(sound(), silent), by_hand);
    let unseen = trial(|trial| {
        trial.usage.requests = 0;
        trial.usage.tokens = None;
    });
    let by_hand = only(Reason::NothingMetered(Side::Arm), &METERED);
    assert_eq!(by_metric(sound(), unseen), by_hand);
}

#[test]
fn an_arm_that_needs_no_model_has_a_whole_bill() {
    let free = Draft::idle().figures();
    assert_eq!(by_metric(sound(), free), [const { None }; 6]);
}

#[test]
fn different_answers_count_only_where_the_checker_had_nothing_to_find() {
    let trials = [sound()];
    let reason = |header: &Header, answers_differ| {
        let contest = Contest {
            answers_differ,
            ..contest(header, &trials, &trials)
        };
        contest.shortfall(Metric::Calls)
    };
    let mut header = header();
    assert_eq!(reason(&header, true), None);
    header.items.retain(|(_, findings)| *findings == Some(0));
    assert_eq!(reason(&header, true), Some(Reason::UnjudgedAnswers));
    assert_eq!(reason(&header, false), None);
}

/// With no checker, and a behaviour check that passes or fails on the seed, if there is one.
fn unchecked(passes_on_seed: Option<bool>) -> Header {
    let mut header = header();
    header.settings.judge.checker = None;
    header.seed_behaviour = passes_on_seed.map(behaviour);
    header
}

/// Of trials that changed so many files each.
fn changing(header: &Header, baseline: &[usize], arm: &[usize]) -> Option<Reason> {
    let trials = |counts: &[usize]| -> Vec<_> {
        let one = |count: &usize| trial(|trial| trial.judgment.changed = vec!["a".into(); *count]);
        counts.iter().map(one).collect()
    };
    contest(header, &trials(baseline), &trials(arm)).shortfall(Metric::Calls)
}

#[test]
fn work_that_nothing_judges_compares_only_if_the_user_asks_for_cost_alone() {
    let mut header = unchecked(None);
    assert_eq!(changing(&header, &[1], &[1]), Some(Reason::NotJudged));
    assert_eq!(changing(&header, &[], &[]), None);
    header.settings.judge.cost_only = true;
    assert_eq!(changing(&header, &[1], &[1]), None);
}

#[test]
fn a_check_that_fails_on_the_seed_is_evidence_enough() {
    assert_eq!(changing(&unchecked(Some(false)), &[3], &[0]), None);
}

#[test]
fn under_a_check_that_the_seed_passes_an_arm_must_change_as_much_as_the_baseline() {
    let mut header = unchecked(Some(true));
    let idle = Some(Reason::NoSignOfWork);
    assert_eq!(changing(&header, &[3], &[3]), None);
    assert_eq!(changing(&header, &[0], &[0]), idle);
    // A baseline of 9 and 11 has a noise of 2.83.
    assert_eq!(changing(&header, &[9, 11], &[7, 8]), None);
    assert_eq!(changing(&header, &[9, 11], &[7, 7]), idle);
    header.blind_check = true;
    assert_eq!(changing(&header, &[3], &[3]), Some(Reason::BlindCheck));
}

#[test]
fn a_reason_is_its_code_in_json() {
    let json = serde_json::to_value(Reason::MoreUndone((2.0, 1.0))).unwrap();
    assert_eq!(json, "more_undone");
}
