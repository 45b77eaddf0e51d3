//! What a trial's requests would have cost on a cold cache.

use super::assert_near;
use super::staging::{Draft, reading, summary_of_rows};
use crate::analysis::{Action, Summary, Warning};
use crate::model::{Api, Request};

const ROWS: usize = 100;

/// Each row's request is like this one.
fn trial(request: Request) -> Draft {
    Draft::of_requests(vec![(request, 1.0); ROWS])
}

fn per_row(summary: &Summary, trial: usize) -> [f64; 2] {
    let usage = &summary.trials[trial].usage;
    [usage.cost_usd, usage.cost_adjusted_usd].map(|cost| cost.unwrap() / ROWS as f64)
}

#[track_caller]
fn assert_costs(summary: &Summary, trial: usize, [billed, adjusted]: [f64; 2]) {
    assert_near(per_row(summary, trial)[0], billed);
    assert_near(per_row(summary, trial)[1], adjusted);
}

#[test]
fn a_twin_that_found_the_cache_warm_costs_what_the_first_did() {
    let twins = [reading(0, 0.0, false), reading(1920, 0.0, true)].map(trial);
    let summary = summary_of_rows([twins]);
    assert_costs(&summary, 1, [0.272, 2.0]);
    assert_eq!(summary.decision.unwrap().reason_code, "no_saving");
}

#[test]
fn a_cache_that_an_earlier_run_filled_is_inherited_too() {
    let summary = summary_of_rows([[0, 1920].map(|cached| trial(reading(cached, 0.5, false)))]);
    // No cold request read any of the half that it shared.
    assert_costs(&summary, 1, [0.272, 2.0]);
}

#[test]
fn a_warm_trial_keeps_as_much_of_its_shared_prefix_as_cold_ones_read() {
    // The provider caches whole blocks, so it reads 1,792 of the 1,900 that are shared.
    let twins = [reading(1792, 0.95, false), reading(1920, 0.95, true)].map(trial);
    let summary = summary_of_rows([twins]);
    assert_costs(&summary, 0, [0.3872, 0.3872]);
    assert_costs(&summary, 1, [0.272, 0.3872]);
}

#[test]
fn with_no_cold_request_all_of_the_shared_prefix_counts() {
    let summary = summary_of_rows([[(); 2].map(|()| trial(reading(2000, 0.5, true)))]);
    assert_costs(&summary, 0, [0.2, 1.1]);
}

#[test]
fn a_prefix_with_more_tokens_than_its_bytes_suggest_stands_as_billed() {
    let summary = summary_of_rows([[(); 2].map(|()| trial(reading(1860, 0.9, false)))]);
    assert!(!summary.has_inherited_cache());
}

#[test]
fn where_a_cold_cache_is_written_at_a_price_an_inherited_read_costs_that() {
    let mut warm = reading(2000, 0.0, true);
    warm.start.api = Some(Api::Messages);
    let summary = summary_of_rows([[reading(0, 0.0, false), warm].map(trial)]);
    assert_costs(&summary, 1, [0.2, 2.5]);
}

#[test]
fn moving_shared_text_to_the_front_shows_its_saving_over_warm_repeats() {
    let cold = [reading(0, 0.0, false), reading(1792, 0.9, false)].map(trial);
    let warm = || [reading(1920, 0.0, true), reading(1920, 0.9, true)].map(trial);
    let summary = summary_of_rows([cold, warm(), warm()]);
    assert_costs(&summary, 4, [0.272, 2.0]);
    assert_costs(&summary, 5, [0.272, 0.3872]);
    assert_eq!(summary.action(), Some(Action::Switch));
}

#[test]
fn no_arm_is_advised_whose_bill_was_higher() {
    let baseline = trial(reading(2000, 0.0, true));
    let summary = summary_of_rows([[baseline, Draft::of_rows(&[(1000, 1.0); ROWS])]]);
    assert_eq!(summary.decision.unwrap().reason_code, "no_saving_as_billed");
}

#[test]
fn a_read_that_the_meter_could_not_measure_stands_as_billed_and_is_marked() {
    let mut unseen = reading(1920, 0.0, false);
    unseen.start.shared_prefix = None;
    let summary = summary_of_rows([[reading(0, 0.0, false), unseen].map(trial)]);
    assert_costs(&summary, 1, [0.272, 0.272]);
    let warning = Warning::CacheNotAdjusted { requests: ROWS };
    assert!(summary.warnings.contains(&warning));
}

#[test]
fn a_request_that_was_overtaken_by_one_of_its_own_trial_inherits_nothing() {
    let inherits = |first: Request, second: Request| {
        let trials =
            [0, 1].map(|_| Draft::of_requests([(first.clone(), 1.0), (second.clone(), 1.0)]));
        summary_of_rows([trials]).has_inherited_cache()
    };
    // It missed half of its text, which is at most (0.6 + 0.01) x 2,000 + 64 = 1,284 tokens.
    let miss = || reading(0, 0.5, false);
    assert!(!inherits(reading(1283, 0.0, false), miss()));
    assert!(inherits(reading(1285, 0.0, false), miss()));
    assert!(inherits(reading(1000, 0.0, true), miss()));
    assert!(inherits(
        reading(1000, 0.0, false),
        reading(500, 0.5, false)
    ));
    // One that shares half of what it read was not the first to leave.
    assert!(inherits(reading(1000, 0.25, false), miss()));
    assert!(!inherits(reading(1001, 0.25, false), miss()));
}
