//! What a reader is warned of.
//! The times are set in the journal, so that no test waits on a real clock.

use serde_json::{Value, json};

use crate::bench::Bench;

/// A run of two like arms over four items, with its events passed through `edit`.
fn staged(flags: &str, edit: impl FnMut(&str, &mut Value)) -> Bench {
    let bench = Bench::with_arm(4, "start = 'a'\nnodes.a = { kind = 'pass' }\n");
    bench.json(0, &format!("run e.toml --out run {flags}"));
    edit_journal(&bench, edit);
    bench
}

/// Passes each event of `run` through `edit`, with its kind, and renews the checksums.
pub fn edit_journal(bench: &Bench, mut edit: impl FnMut(&str, &mut Value)) {
    let mut sum = 0u32;
    let mut journal = String::new();
    for line in bench.read("run/journal.jsonl").lines() {
        let line: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
        let (kind, mut event) = line.into_iter().find(|(key, _)| key != "sum").unwrap();
        edit(&kind, &mut event);
        let body = format!("{{\"{kind}\":{event}");
        let mut crc = flate2::Crc::new();
        crc.update(&[&sum.to_be_bytes(), body.as_bytes()].concat());
        sum = crc.sum();
        journal += &format!("{body},\"sum\":\"{sum:08x}\"}}\n");
    }
    bench.write("run/journal.jsonl", journal);
}

/// The warnings of a run whose trials took these seconds, in the order run.
fn warnings_for(walls: &[u64]) -> Vec<String> {
    let mut next = walls.iter();
    let bench = staged(&format!("--repeat {}", walls.len() / 2), |kind, event| {
        if kind == "trial_end" {
            event["wall"] = json!(next.next().unwrap() * 1_000_000);
        }
    });
    serde_json::from_value(bench.json(0, "report run")["warnings"].take()).unwrap()
}

#[test]
fn steady_trials_give_no_warning() {
    assert_eq!(
        warnings_for(&[100, 101, 99, 100, 102, 100, 100, 98]),
        [""; 0]
    );
}

#[test]
fn a_slow_second_place_is_an_order_effect() {
    let [warning] = &warnings_for(&[10, 13, 10, 13, 10, 13, 10, 13])[..] else {
        panic!("not one warning")
    };
    assert!(
        warning.contains("whichever ran second was 30.0% slower"),
        "{warning}"
    );
}

#[test]
fn a_trial_far_from_its_fellows_is_named() {
    let warnings = warnings_for(&[10, 10, 10, 10, 25, 10, 10, 10]);
    let [warning] = &warnings[..] else {
        panic!("{warnings:?}")
    };
    assert!(
        warning
            .contains("repeat 3 is an outlier in wall clock: 25.00 s against a median of 10.00 s"),
        "{warning}"
    );
}

#[test]
fn a_machine_that_slept_is_pointed_out() {
    let bench = staged("", |kind, event| {
        if kind == "trial_end" {
            event["slept"] = json!(60_000_000);
        }
    });
    bench
        .run("report run --full")
        .exits(0)
        .says("The machine slept, or its clock was set, for 60.00 s");
}

/// Four nodes of a second each, with `cpu` microseconds of processor time, on two cores.
fn on_two_cores(cap: u64, cpu: u64) -> Bench {
    staged(&format!("--cap {cap}"), |kind, event| match kind {
        "session" => event["host"]["cores"] = json!(2),
        "node" => {
            event["start"] = json!(0);
            event["end"] = json!(1_000_000);
            event["cpu"] = json!(cpu);
        }
        "trial_end" => event["wall"] = json!(4_000_000 / cap),
        _ => {}
    })
}

#[test]
fn predictions_warn_where_the_cores_would_be_the_limit_or_were() {
    on_two_cores(1, 500_000)
        .run("simulate run --cap 1..8")
        .exits(0)
        .says("Past cap 2, more slots save under 5%, because of the cores");
    on_two_cores(4, 500_000)
        .run("simulate run --cap 1")
        .exits(0)
        .says("kept the cores busy");
    assert_eq!(
        on_two_cores(2, 1000).json(0, "simulate run --cap 1..8")["warnings"],
        json!([])
    );
}
