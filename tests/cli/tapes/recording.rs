//! What a run puts on its own tape.

use std::time::Duration;

use serde_json::json;

use super::{assert_is_free_copy, export};
use crate::bench::{Bench, wait_until};
use crate::quiz::{Quiz, answer};
use crate::upstream::{ONE_CALL, Reply, Request, Upstream, chat};

fn tapes(bench: &Bench) -> String {
    let files = bench.tree("run/tapes").into_values();
    String::from_utf8(files.flatten().collect()).unwrap()
}

#[test]
fn every_reply_that_a_client_saw_outlives_a_kill_and_a_torn_line() {
    let mut quiz = Quiz::new(&[(3, "1", "2")]).with("caps = [8]", "caps = [1]");
    quiz.upstream = Upstream::new(|request| {
        if request.number == 4 {
            std::thread::sleep(Duration::from_secs(600));
        }
        answer(request)
    });
    let bench = &quiz.bench;
    let mut child = bench.spawn(&quiz.command("--out run"));
    wait_until(|| quiz.upstream.requests().len() == 5);
    child.kill().unwrap();
    child.wait().unwrap();
    let (name, _) = bench.tree("run/tapes").pop_first().unwrap();
    bench.append(&format!("run/tapes/{}", name.display()), "{\"part\":{\"ro");
    assert_eq!(export(bench, "run").len(), 4);

    let original = bench.json(0, "resume run");
    assert_eq!(export(bench, "run").len(), 6);
    assert_is_free_copy(&bench.json(0, "run e.toml --replay run"), &original);
}

/// A model that reads the file that `path` names, until it names none.
fn reader(path: fn(&Request) -> Option<String>) -> Upstream {
    Upstream::new(move |request| {
        let mut reply = chat(
            "m",
            json!({ "prompt_tokens": 100, "completion_tokens": 10 }),
        );
        if let Some(path) = path(request) {
            let arguments = json!({ "path": path }).to_string();
            reply["choices"][0]["message"] = json!({ "role": "assistant", "tool_calls": [
                { "id": "c", "function": { "name": "read_file", "arguments": arguments } }] });
        }
        Reply::json(200, &reply)
    })
}

/// Runs one call of the built-in agent into `run`, and holds its replay against it.
#[track_caller]
fn record_and_replay(bench: &Bench, upstream: &Upstream) {
    bench.append(
        "e.toml",
        "[agents.default]\nmodel = 'openai/m'\nmax_turns = 30\n",
    );
    let run = "run e.toml --arm arm.toml";
    let original = bench.json(0, &format!("{run} --base-url {} --out run", upstream.url));
    assert_is_free_copy(&bench.json(0, &format!("{run} --replay run")), &original);
}

#[test]
fn a_tape_holds_no_key_even_where_a_reply_and_then_a_request_quote_it() {
    const KEY: &str = "sk-made-up-for-tests";
    let upstream =
        reader(|request| (request.number == 0).then(|| request.headers["authorization"].clone()));
    let bench = Bench::with_arm(1, ONE_CALL)
        .env("OPENAI_API_KEY", KEY)
        .env("OPENAI_BASE_URL", &upstream.url);
    record_and_replay(&bench, &upstream);
    assert!(upstream.requests()[1].body.to_string().contains(KEY));

    for text in [tapes(&bench), json!(export(&bench, "run")).to_string()] {
        assert!(
            text.contains("[OPENAI_API_KEY]") && !text.contains(KEY),
            "{text}"
        );
    }
}

#[test]
fn thirty_turns_take_about_the_space_of_the_last_one() {
    let upstream =
        reader(|request| (request.number < 29).then(|| format!("{}.md", request.number)));
    let bench = Bench::with_arm(1, ONE_CALL);
    for turn in 0..29 {
        bench.write(
            format!("corpus/{turn}.md"),
            format!("Line of file {turn}. ").repeat(250),
        );
    }
    record_and_replay(&bench, &upstream);
    let last = upstream.requests()[29].body.to_string().len();
    let taped = tapes(&bench).len();
    assert!(
        last > 100_000 && taped < last * 5 / 4,
        "{taped} bytes for {last}"
    );
}

#[test]
fn the_providers_bad_day_is_not_recorded_but_a_requests_own_fault_is() {
    let mut quiz = Quiz::new(&[(1, "1", "1")]);
    quiz.upstream = Upstream::new(|request| match request.body["model"].as_str() {
        _ if request.number == 0 => Reply::error(429, "slow down"),
        Some("small") => Reply::error(400, "the prompt is too long"),
        _ => answer(request),
    });
    quiz.run(0, "");
    quiz.bench.json(0, "run e.toml --replay run --out again");
    let mut statuses: Vec<_> = (quiz.bench.rows("again", "request").iter())
        .map(|row| format!("{} {}", row["arm"], row["status"]))
        .collect();
    statuses.sort();
    assert_eq!(statuses, ["big 200", "small 400"]);
    quiz.bench
        .run("tape run")
        .exits(0)
        .says("Left out")
        .says("1 recording");
}

#[test]
fn a_run_without_a_tape_says_why_it_cannot_be_replayed() {
    let quiz = Quiz::new(&[(1, "1", "1")]);
    quiz.run(0, "--no-record");
    assert!(!quiz.bench.path("run/tapes").exists());
    for command in ["tape run", "run e.toml --replay run"] {
        quiz.bench.run(command).exits(2).says("--no-record");
    }
}
