//! Percentiles, and the harness's part of the wall clock.

use super::staging::{Draft, node, seconds};
use crate::analysis::Latency;

/// Of runs that take 1, 2, 3 and so on microseconds, which the histogram holds exactly.
fn latency(runs: u32) -> Latency {
    let add = |draft: Draft, micros| draft.run(node("fix", 0.0, f64::from(micros) / 1e6), []);
    let trial = (1..=runs).fold(Draft::idle(), add).figures();
    trial.nodes[0].latency.clone()
}

#[test]
fn a_percentile_is_the_nearest_rank_and_needs_two_samples_above_it() {
    for (runs, by_hand) in [
        (3, [None, None, None]),
        (4, [Some(2), None, None]),
        (19, [Some(10), None, None]),
        (20, [Some(10), Some(18), None]),
        (199, [Some(100), Some(180), None]),
        (200, [Some(100), Some(180), Some(198)]),
    ] {
        let latency = latency(runs);
        let found = [latency.p50_s, latency.p90_s, latency.p99_s];
        let micros = found.map(|percentile| percentile.map(|value| seconds(value).0));
        assert_eq!((latency.samples, micros), (runs.into(), by_hand));
    }
}

#[test]
fn a_percentile_of_long_runs_is_right_to_three_digits() {
    let add = |draft: Draft, end| draft.run(node("fix", 0.0, end), []);
    let draft = [7200.0, 1.0, 3600.0, 9000.0]
        .into_iter()
        .fold(Draft::idle(), add);
    let median = draft.figures().nodes[0].latency.p50_s.unwrap();
    assert!((3600.0..3603.6).contains(&median), "{median}");
}

fn overlapping() -> Draft {
    Draft::idle()
        .run(node("short", 0.5, 2.0), [])
        .run(node("long", 0.25, 4.0), [])
        .run(node("last", 5.0, 9.5), [])
}

#[test]
fn the_harness_has_the_wall_clock_less_the_critical_path() {
    // `short` runs beside `long`, so of ten seconds the path holds 3.75 + 4.5.
    let trial = overlapping().figures();
    assert_eq!((trial.wall_s, trial.harness_s), (Some(10.0), Some(1.75)));
    assert_eq!(trial.peak_concurrency, Some(2));
}

#[test]
fn a_resumed_trial_has_no_wall_clock_to_share_out() {
    let trial = overlapping().with(|trial| trial.resumed = true).figures();
    assert_eq!((trial.wall_s, trial.harness_s), (None, None));
}
