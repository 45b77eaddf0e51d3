//! Which recording answers a request, and what is said when none does.

use std::time::Duration;

use serde_json::{Value, json};

use super::{export, line, replaying, tape};
use crate::bench::{Bench, column};
use crate::quiz::{Quiz, answer};
use crate::upstream::Upstream;

/// Asks until the reply has a number in it, at most three times.
const RETRY: &str = "extract = '(?P<value>\\d+)'\nmax_visits = 3\n\
    routes = [{ when = { value = { empty = true } }, to = 'ask' }, { to = 'end' }]";
const USED_UP: &str = "each recording of it has already answered in this trial";

#[track_caller]
fn each_trials(field: &str, bench: &Bench, flags: &str) -> Value {
    column(
        &bench.json(0, &format!("run e.toml {flags}"))["trials"],
        field,
    )
}

#[test]
fn a_repeat_draws_only_on_its_own_recordings() {
    let lines = [
        line("q", "no", json!({ "repeat": 2 })),
        line("q", "yes", json!({})),
        line("other", "yes", json!({ "repeat": 3 })),
    ];
    let bench = replaying(&lines, "", &["a,q,yes"]);
    assert_eq!(each_trials("solved", &bench, "--repeat 2"), json!([1, 0]));
    let ran = bench.run("run e.toml --repeat 3").exits(4);
    ran.says("recorded only in other repeats than 3");
}

#[test]
fn more_repeats_than_were_recorded_are_refused_before_the_run_begins() {
    let bench = replaying(&[line("q", "yes", json!({}))], "", &["a,q,yes"]);
    for flags in ["--out run", "--dry-run"] {
        let ran = bench
            .run(&format!("run e.toml --repeat 2 {flags}"))
            .exits(2);
        ran.says("nothing was recorded for repeat 2")
            .says("falsely narrow");
    }
    assert!(!bench.path("run").exists());
}

#[test]
fn a_request_takes_first_the_recordings_of_its_own_arm_and_item() {
    let lines = [
        line("q", "stranger", json!({ "arm": "other", "item": "a" })),
        line("q", "for b", json!({ "arm": "arm", "item": "b" })),
        line("q", "for 7", json!({ "arm": "other", "item": 7 })),
        line("q", "for a", json!({ "arm": "arm", "item": "a" })),
    ];
    let bench = replaying(&lines, "", &["7,q,for 7", "a,q,for a", "b,q,for b"]);
    assert_eq!(each_trials("solved", &bench, ""), json!([3]));
}

#[test]
fn a_retry_gets_the_next_sample_and_each_trial_starts_afresh() {
    let lines = ["unsure", "unsure", "7", "8"].map(|text| line("q", text, json!({})));
    let bench = replaying(&lines, RETRY, &["a,q,7"]);
    let summary = bench.json(0, "run e.toml --cap 1,2");
    assert_eq!(column(&summary["trials"], "calls"), json!([3, 3]));
    assert_eq!(column(&summary["trials"], "solved"), json!([1, 1]));
}

#[test]
fn a_copy_of_a_recording_is_no_new_sample() {
    let bench = replaying(&[line("q", "unsure", json!({}))], "", &["a,q,7"]);
    bench.run("run e.toml --cap 1,2 --out run").exits(0);
    assert_eq!(export(&bench, "run").len(), 2);
    bench.write("copy.jsonl", bench.read("tape.jsonl"));
    bench.append("arm.toml", RETRY);
    let sources = "--replay tape.jsonl --replay copy.jsonl --replay run --replay run.jsonl";
    let summary = bench.json(4, &format!("run e.toml {sources}"));
    assert!(summary["stop_reason"].as_str().unwrap().contains(USED_UP));
    assert_eq!(summary["trials"][0]["replayed_requests"], 1);
}

#[test]
fn a_resumed_replay_does_not_use_a_sample_again() {
    let unsure = line("q", "unsure", json!({}));
    let bench = replaying(std::slice::from_ref(&unsure), RETRY, &["a,q,7"]);
    bench.run("run e.toml --out run").exits(4).says(USED_UP);
    bench.write("tape.jsonl", tape(&[unsure, line("q", "7", json!({}))]));
    let trial = &bench.json(0, "resume run")["trials"][0];
    assert_eq!(json!([trial["calls"], trial["solved"]]), json!([2, 1]));
}

#[test]
fn a_request_matches_on_the_settings_that_the_recording_has_and_not_on_outer_white_space() {
    let lines = [
        line("q", "cold", json!({ "temperature": 0 })),
        line("\n q \n", "warm", json!({ "temperature": 0.5 })),
        line("r", "any", json!({})),
    ];
    let bench = replaying(&lines, "temperature = 0.5", &["a,q,warm", "b,r,any"]);
    assert_eq!(each_trials("solved", &bench, ""), json!([2]));
}

#[test]
fn a_miss_stops_the_run_and_shows_how_the_nearest_recording_differs() {
    let asked = "Is the sky blue?";
    let cases = [
        (
            line("Is the sea blue?", "yes", json!({})),
            "",
            "has \"user: Is the sea blue?\" where the request has \"user: Is the sky blue?\"",
        ),
        (
            line(asked, "yes", json!({ "model": "large" })),
            "",
            "the nearest is of the model large, and not m",
        ),
        (
            line(asked, "yes", json!({ "temperature": 1 })),
            "temperature = 0",
            "its `temperature` is 1.0, and the request's is 0.0",
        ),
        (
            line(asked, "yes", json!({ "settings": {} })),
            "temperature = 0",
            "its `temperature` is not set",
        ),
        (
            line(asked, "yes", json!({})),
            "confidence = true",
            "it has no confidence",
        ),
        (
            line(asked, "yes", json!({})),
            "max_output_tokens = 9",
            "longer than the request allows",
        ),
        (
            line(asked, "yes", json!({ "simulated": true })),
            "",
            "the offline model",
        ),
    ];
    for (nearest, keys, why) in cases {
        let far = line("What is the time?", "late", json!({}));
        let bench = replaying(&[far, nearest], keys, &["a,Is the sky blue?,yes"]);
        let ran = bench.run("run e.toml").exits(4);
        ran.says("`ask` in arm for a")
            .says(why)
            .says("--on-miss live");
    }
}

#[test]
fn a_replay_that_stops_at_its_first_request_is_known_to_have_cost_nothing() {
    let bench = replaying(&[line("other", "yes", json!({}))], "", &["a,q,yes"]);
    assert_eq!(bench.json(4, "run e.toml")["spent"]["cost_usd"], 0.0);
}

#[test]
fn a_reply_that_came_after_the_timeout_solves_no_row_in_a_replay() {
    let mut quiz = Quiz::new(&[(1, "1", "1")]).with(", 'small.toml'", "");
    quiz.upstream = Upstream::new(|request| {
        std::thread::sleep(Duration::from_millis(1500));
        answer(request)
    });
    let live = quiz.run(0, "--timeout 0.5s");
    assert_eq!(live["trials"][0]["solved"], 0);
    assert_eq!(live["spent"]["tokens"], 110);
    let replay = quiz.bench.run(&quiz.command("--timeout 0.5s --replay run"));
    replay.exits(4).says("after the client had given up");
    assert!(export(&quiz.bench, "run").is_empty());
}

#[test]
fn a_portable_tape_gives_each_cap_its_own_sample() {
    let lines = [("7", 1), ("8", 2)].map(|(text, cap)| line("q", text, json!({ "cap": cap })));
    let bench = replaying(&lines, "", &["a,q,7"]);
    let solved = |flags| each_trials("solved", &bench, flags);
    assert_eq!(solved("--cap 1,2 --out run"), json!([1, 0]));
    export(&bench, "run");
    assert_eq!(solved("--cap 1,2 --replay run.jsonl"), json!([1, 0]));
}
