//! Whole runs from recordings: the same again, a new arm, and the demo.

use serde_json::{Value, json};

use super::{assert_is_free_copy, export, line, replaying};
use crate::bench::{Bench, QUICK, REPOSITORY, column, saving};
use crate::quiz::{BIG, Quiz, SMALL, near};
use crate::upstream::{Upstream, client};

/// The small model has no answer for 2 of the 10 rows, and a wrong one for 1.
const ROWS: [(usize, &str, &str); 3] = [(7, "1", "1"), (2, "1", "none"), (1, "1", "2")];

#[test]
fn the_built_in_agents_tool_loops_replay_in_every_api() {
    for api in ["chat", "responses", "messages", "gemini"] {
        let bench = Bench::with_corpus(1, 1);
        bench.write(
            "e.toml",
            format!("[agents.default]\nmodel = 'offline'\napi = '{api}'\n"),
        );
        let run = format!("run e.toml --corpus corpus {QUICK} --price-as openai/gpt-4o");
        let original = bench.json(0, &format!("{run} --out run"));
        assert_eq!(column(&original["trials"], "verified"), json!([true, true]));
        export(&bench, "run");
        for source in ["run", "run.jsonl"] {
            let replay = bench.json(0, &format!("{run} --replay {source}"));
            assert_is_free_copy(&replay, &original);
            assert_eq!(replay["simulated"], true);
        }
    }
}

#[test]
fn tasks_replay_though_each_item_has_a_new_workspace() {
    let bench = Bench::new();
    let run = format!("run '{REPOSITORY}/arms/examples/tasks/experiment.toml' --sample 1 {QUICK}");
    let original = bench.json(0, &format!("{run} --out run"));
    assert_is_free_copy(&bench.json(0, &format!("{run} --replay run")), &original);
}

#[test]
fn merged_shards_replay_as_one_run() {
    let quiz = Quiz::new(&ROWS).with("repeat = 1", "repeat = 2");
    for shard in [1, 2] {
        quiz.bench.json(
            0,
            &quiz.command(&format!("--shard {shard}/2 --out {shard}")),
        );
    }
    let cut_short = "cp -R 1 early; for tape in early/tapes/*; do : > \"$tape\"; done";
    quiz.bench.sh(cut_short).exits(0);
    let merged = quiz.bench.json(0, "merge 1 2 early --out all");
    assert_is_free_copy(&quiz.bench.json(0, "run e.toml --replay all"), &merged);
}

#[test]
fn a_checks_requests_to_a_model_are_replayed_too() {
    let check = format!("check = ['sh', '-c', '''{}''']", client("chat+strict"));
    let mut quiz = Quiz::new(&[(2, "1", "1")]).with("expect = 'answer'", &check);
    quiz.upstream = Upstream::billing([100, 0, 10]);
    let original = quiz.run(0, "");
    assert_eq!(original["spent"]["judging"]["requests"], 4);
    assert_is_free_copy(
        &quiz.bench.json(0, &quiz.command("--replay run")),
        &original,
    );
    assert_eq!(quiz.upstream.requests().len(), 8);
}

#[test]
fn two_runs_of_one_model_each_give_their_cascade_for_nothing() {
    let quiz = Quiz::new(&ROWS);
    for arm in ["big", "small"] {
        quiz.bench
            .json(0, &quiz.command(&format!("--arm {arm}.toml --out {arm}")));
    }
    let arms = "--arm big.toml --arm cascade.toml";
    let replay = quiz.bench.json(
        0,
        &quiz.command(&format!("{arms} --replay big --replay small")),
    );
    assert_eq!(quiz.upstream.requests().len(), 20);
    assert_eq!(column(&replay["replayed"], "requests"), json!([12, 10]));
    assert_eq!(column(&replay["trials"], "solved"), json!([10, 9]));
    assert_eq!(column(&replay["trials"], "wall_s"), json!([null, null]));
    near(&replay["trials"][1]["cost_usd"], 10.0 * SMALL + 2.0 * BIG);
    near(&saving(&replay, "cost_usd")["saving"], 0.7);
    assert_is_free_copy(&replay, &quiz.run(0, arms));
}

#[test]
fn on_miss_live_pays_only_for_what_is_new_and_records_it() {
    let quiz = Quiz::new(&ROWS);
    quiz.bench
        .json(0, &quiz.command("--arm small.toml --out small"));
    let mixed = quiz.run(
        0,
        "--arm cascade.toml --replay small --on-miss live --max-cost 0.0025",
    );
    let paid = quiz.upstream.requests().split_off(10);
    assert_eq!(
        Vec::from_iter(paid.iter().map(|request| &request.body["model"])),
        ["big", "big"]
    );
    near(&mixed["spent"]["cost_usd"], 2.0 * BIG);
    near(&mixed["trials"][0]["cost_usd"], 10.0 * SMALL + 2.0 * BIG);
    assert_eq!(mixed["trials"][0]["replayed_requests"], 10);

    std::fs::remove_dir_all(quiz.bench.path("small")).unwrap();
    quiz.bench
        .run("report run")
        .exits(0)
        .says("10 of 12 requests were replayed");
    let again = quiz
        .bench
        .json(0, "run e.toml --arm cascade.toml --replay run");
    assert_is_free_copy(&again, &mixed);
}

#[test]
fn a_replay_that_stopped_at_a_miss_goes_on_live_and_pays_for_further_repeats() {
    let quiz = Quiz::new(&ROWS);
    quiz.bench
        .json(0, &quiz.command("--arm small.toml --out small"));
    quiz.run(4, "--arm cascade.toml --replay small");
    assert_eq!(quiz.upstream.requests().len(), 10);
    let resumed = quiz.bench.json(0, "resume run --on-miss live");
    assert_eq!(
        json!([resumed["spent"]["requests"], resumed["trials"][0]["solved"]]),
        json!([2, 9])
    );

    let flags = "--arm small.toml --replay small --on-miss live --repeat 2";
    let twice = quiz.bench.json(0, &quiz.command(flags));
    assert_eq!(
        column(&twice["trials"], "replayed_requests"),
        json!([10, 0])
    );
}

#[test]
fn simulate_predicts_a_replays_wall_clock_from_the_recorded_latencies() {
    let lines = ["a", "b", "c", "d"].map(|prompt| line(prompt, "yes", json!({ "latency_s": 100 })));
    let bench = replaying(&lines, "", &["a,a,yes", "b,b,yes", "c,c,yes", "d,d,yes"]);
    bench.run("run e.toml --out run").exits(0);
    let simulated = bench.json(0, "simulate run --cap 1,2,4");
    let hundreds = |seconds: &Value| (seconds.as_f64().unwrap() / 100.0).round();
    let walls = column(&simulated["predictions"], "wall_s");
    assert_eq!(
        Vec::from_iter(walls.as_array().unwrap().iter().map(hundreds)),
        [4.0, 2.0, 1.0]
    );
}

#[test]
fn every_output_says_what_was_replayed() {
    let quiz = Quiz::new(&ROWS);
    let bench = &quiz.bench;
    bench.json(0, &quiz.command("--out first-run"));
    let said = "20 of 20 requests were replayed";
    bench
        .run("run e.toml --replay first-run --dry-run")
        .exits(0)
        .says("first-run");
    bench
        .run("run e.toml --replay first-run --out run")
        .exits(0)
        .says(said);
    let sources = &bench.json(0, "report run")["replayed"];
    assert!(
        sources[0]["source"]
            .as_str()
            .unwrap()
            .ends_with("first-run")
    );
    assert_eq!(sources[0]["requests"], 20);
    for format in ["text", "markdown", "html"] {
        let ran = bench.run(&format!("report run --format {format}")).exits(0);
        ran.says(said).says("first-run");
    }
    for (per, requests) in [("trial", "10"), ("node", "1"), ("item", "1")] {
        assert_eq!(
            bench.rows("run", per)[0]["replayed_requests"],
            requests,
            "{per}"
        );
    }
    assert!(bench.rows("run", "request")[0]["replayed_from"].ends_with("first-run"));
    let others = [
        "report run --format svg",
        "report run --format trace",
        "simulate run",
        "simulate run --format json",
        "advise run",
        "advise run --format json",
        "compare first-run run",
        "compare first-run run --format json",
    ];
    for command in others {
        bench.run(command).exits(0).says("replayed");
    }
    bench.run("report first-run").never_says("replayed");
}

#[test]
fn the_demo_runs_from_the_binary_alone_and_reports_what_its_tape_holds() {
    let bench = Bench::new();
    bench
        .run("init --demo demo")
        .exits(0)
        .says("routebench run demo/experiment.toml");
    let summary = bench.json(0, "run demo/experiment.toml --out run");
    assert_eq!(
        column(&summary["trials"], "arm"),
        json!(["large", "small", "cascade"])
    );
    assert_eq!(column(&summary["trials"], "solved"), json!([256, 221, 255]));
    assert_eq!(summary["spent"]["requests"], 0);
    assert_eq!(summary["simulated"], false);
    bench.run("report run").says("assumed");
}
