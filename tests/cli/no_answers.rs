//! A reply that is no answer is no wrong answer, and a recording answers only what was asked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::bench::{Bench, column};
use crate::datasets::saying;
use crate::providers::asking;
use crate::upstream::{Reply, Upstream};

fn choosing(choice: Value) -> Reply {
    Reply::json(
        200,
        &json!({ "choices": [choice], "usage": { "prompt_tokens": 9, "completion_tokens": 1 } }),
    )
}

fn yes() -> Reply {
    choosing(json!({ "message": { "content": "yes" } }))
}

fn run(bench: &Bench, server: &Upstream, code: i32, flags: &str) -> Value {
    bench.json(
        code,
        &format!(
            "run e.toml --model openai/m --base-url {} {flags}",
            server.url
        ),
    )
}

#[test]
fn a_reply_without_an_answer_is_asked_again_and_never_recorded() {
    fn plain(body: Vec<u8>) -> Reply {
        Reply {
            status: 200,
            body,
            ..Reply::default()
        }
    }
    let broken: [fn() -> Reply; 8] = [
        || choosing(json!({ "message": { "content": "<think>yes</think>" } })),
        || Reply::error(500, "The upstream server took too long to respond"),
        || plain(Vec::new()),
        || plain("<html>Busy</html>".into()),
        || plain(vec![b' '; (64 << 20) + 1]),
        || {
            Reply::json(
                200,
                &json!({ "choices": [], "usage": { "prompt_tokens": 9 } }),
            )
        },
        || choosing(json!({ "message": { "content": "", "reasoning_content": "yes" } })),
        || {
            choosing(
                json!({ "message": { "content": "y" }, "finish_reason": "insufficient_system_resource" }),
            )
        },
    ];
    for (place, first) in broken.into_iter().enumerate() {
        let server =
            Upstream::new(move |request| if request.number == 0 { first() } else { yes() });
        let bench = asking(1, &["default"], "", "");
        assert_eq!(
            run(&bench, &server, 0, "--out run")["trials"][0]["score"],
            1.0,
            "{place}"
        );
        assert_eq!(bench.run("tape run").json()["text"], "yes", "{place}");
    }
}

#[test]
fn a_request_above_the_accounts_limit_stops_the_run_at_once() {
    let words = "Request too large for m on tokens per min (TPM): Limit 4000, Requested 9100.";
    let server = Upstream::new(move |_| Reply::error(429, words));
    let summary = run(&asking(1, &["default"], "", ""), &server, 4, "");
    assert!(summary["stop_reason"].as_str().unwrap().contains("No wait"));
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_silent_provider_is_an_outage() {
    let is_back = Arc::new(AtomicBool::new(false));
    let seen = is_back.clone();
    let server = Upstream::new(move |_| {
        while !seen.load(Ordering::SeqCst) {
            sleep(Duration::from_millis(20));
        }
        yes()
    });
    let bench = asking(3, &["default"], "timeout = '2s'", "patience = '0s'");
    let summary = run(&bench, &server, 4, "--cap 3 --out run");
    is_back.store(true, Ordering::SeqCst);
    assert!(
        summary["stop_reason"]
            .as_str()
            .unwrap()
            .contains("gone silent")
    );
    assert_eq!(bench.json(0, "resume run")["trials"][0]["score"], 1.0);
}

#[test]
fn a_recorded_latency_counts_against_the_timeout() {
    let bench = asking(2, &["default"], "timeout = '30s'", "");
    let line = |question, seconds| json!({ "model": "m", "messages": [{ "role": "user", "content": question }], "text": "yes", "input_tokens": 9, "output_tokens": 1, "latency_s": seconds });
    bench.write(
        "tape.jsonl",
        format!("{}\n{}\n", line("Q0", 29), line("Q1", 31)),
    );
    let trial = &bench.json(0, "run e.toml --model openai/m --replay tape.jsonl")["trials"][0];
    assert_eq!(trial["score"], 0.5);
    assert!(
        trial["failures"]
            .to_string()
            .contains("timed out after 30s")
    );
}

#[test]
fn a_server_that_can_be_asked_is_not_answered_for() {
    let bench = asking(1, &["default"], "", "");
    run(&bench, &saying("yes"), 0, "--out run");
    let other = saying("no");
    let score = |flags| column(&run(&bench, &other, 0, flags)["trials"], "score");
    assert_eq!(score("--replay run"), json!([1.0]));
    assert_eq!(score("--replay run --on-miss live"), json!([0.0]));
}

#[test]
fn an_edited_tape_is_noticed() {
    let server = saying("no");
    for edit in ["s/no\\\\\"/yes\\\\\"/", "s/Q0/Q7/"] {
        let bench = asking(2, &["default"], "", "");
        run(&bench, &server, 0, "--out run");
        bench.run("verify run").exits(0);
        bench
            .sh(&format!(
                "for tape in run/tapes/*; do sed '{edit}' $tape > new; mv new $tape; done"
            ))
            .exits(0);
        bench.run("verify run").exits(1).says("tapes/");
        bench
            .run("run e.toml --model openai/m --replay run")
            .exits(2)
            .says("was changed after its run");
    }
}
