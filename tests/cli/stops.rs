//! Answers that stop a run, answers that must not, and budgets that hold without usage.

use serde_json::{Value, json};

use crate::bench::{Bench, column, warning};
use crate::upstream::{ONE_CALL, Reply, Request, Upstream, chat};

/// Twelve calls, one at a time, of which the server answers the first and then gives `reply`.
fn after_one_answer(
    api: &str,
    code: i32,
    reply: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> (Value, usize) {
    let upstream = Upstream::new(move |request| match request.number {
        0 => request.answer([10, 0, 5]),
        _ => reply(request),
    });
    let bench = Bench::with_arm(6, ONE_CALL).set("patience = '0s'");
    let flags = upstream.flags(&format!("{api}+strict"));
    let summary = bench.json(code, &format!("run e.toml --cap 1 {flags}"));
    (summary, upstream.requests().len())
}

fn google_quota(id: &str) -> Value {
    json!({ "code": 429, "status": "RESOURCE_EXHAUSTED", "details": [{
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        "violations": [{ "quotaId": id, "quotaValue": "250" }] }] })
}

#[test]
fn a_spent_quota_is_told_by_its_code_whatever_its_words() {
    let limit = json!({ "error_code": "enforced_spend_limit_reached" });
    for (api, status, mut error) in [
        (
            "chat",
            429,
            json!({ "type": "insufficient_quota", "code": "insufficient_quota" }),
        ),
        (
            "responses",
            400,
            json!({ "code": "billing_hard_limit_reached" }),
        ),
        (
            "responses",
            429,
            json!({ "code": "project_spend_limit_exceeded" }),
        ),
        ("messages", 402, json!({ "type": "billing_error" })),
        (
            "messages",
            429,
            json!({ "type": "rate_limit_error", "details": limit }),
        ),
        (
            "gemini",
            429,
            google_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"),
        ),
    ] {
        error["message"] = json!("Nichts geht mehr");
        let body = json!({ "error": error });
        let (summary, requests) = after_one_answer(api, 4, move |_| Reply::json(status, &body));
        let why = summary["stop_reason"].as_str().unwrap();
        assert!(
            why.contains("Nichts geht mehr") && why.contains("credit"),
            "{why}"
        );
        assert_eq!(requests, 2, "{error}");
    }
}

#[test]
fn a_quota_for_a_minute_is_waited_out_although_it_is_worded_as_a_spent_one() {
    let mut error = google_quota("GenerateRequestsPerMinutePerProjectPerModel");
    error["message"] = json!("You exceeded your quota, please check your plan and billing details");
    let upstream = Upstream::new(move |request| match request.number {
        1 => Reply::json(429, &json!({ "error": error })),
        _ => request.answer([10, 0, 5]),
    });
    let bench = Bench::with_arm(1, ONE_CALL);
    let summary = bench.json(
        0,
        &format!("run e.toml {}", upstream.flags("gemini+strict")),
    );
    assert_eq!(column(&summary["trials"], "tokens/total"), json!([15, 15]));
}

#[test]
fn an_error_that_every_request_gets_stops_the_run_and_a_prompts_own_does_not() {
    let coded = |status, code: &'static str| {
        move |_: &Request| {
            Reply::json(
                status,
                &json!({ "error": { "message": "no", "code": code } }),
            )
        }
    };
    assert_eq!(
        after_one_answer("chat", 4, coded(401, "invalid_api_key")).1,
        2
    );
    assert_eq!(
        after_one_answer("chat", 4, coded(400, "unsupported_parameter")).1,
        2
    );
    let (summary, _) = after_one_answer("chat", 4, coded(400, "never_seen_before"));
    assert_eq!(summary["status"], "incomplete");
    let (summary, _) = after_one_answer("chat", 0, coded(400, "context_length_exceeded"));
    assert_eq!(column(&summary["trials"], "failed"), json!([5, 6]));
}

#[test]
fn a_long_retry_after_stops_the_run_for_resume() {
    for wait in ["300", "Fri, 01 Jan 2049 00:00:00 GMT"] {
        let upstream = Upstream::new(move |request| match request.number {
            1 => Reply::json(429, &json!({})).with_header("retry-after", wait),
            _ => request.answer([10, 0, 5]),
        });
        let bench = Bench::with_arm(1, ONE_CALL);
        let flags = format!("--model openai/m --base-url {}", upstream.url);
        let stopped = bench.run(&format!("run e.toml --out run {flags}"));
        stopped.exits(4).says("asks to wait");
        assert_eq!(upstream.requests().len(), 2);
        assert_eq!(bench.json(0, "resume run")["spent"]["tokens"], 30);
    }
}

#[test]
fn a_refused_or_cut_off_reply_is_reported_as_that() {
    let usage = json!({ "input_tokens": 9, "output_tokens": 1 });
    let finished = |reason| {
        let mut reply = chat("m", json!({ "prompt_tokens": 9, "completion_tokens": 1 }));
        reply["choices"][0]["finish_reason"] = json!(reason);
        reply
    };
    let stopped = |reason| json!({ "content": [], "stop_reason": reason, "usage": usage });
    let incomplete = |reason| {
        json!({ "object": "response", "status": "incomplete", "output": [], "usage": usage,
            "incomplete_details": { "reason": reason } })
    };
    for (model, replies) in [
        ("openai/m", ["content_filter", "length"].map(finished)),
        ("anthropic/m", ["refusal", "max_tokens"].map(stopped)),
        (
            "openai/gpt-5-codex",
            ["content_filter", "max_output_tokens"].map(incomplete),
        ),
    ] {
        let upstream = Upstream::replying(replies.to_vec());
        let bench = Bench::with_arm(1, ONE_CALL);
        let flags = format!("--model {model} --base-url {}", upstream.url);
        let summary = bench.json(0, &format!("run e.toml --out run {flags}"));
        let rows = bench.rows("run", "node");
        assert_eq!(
            [&rows[0]["outcome"], &rows[1]["outcome"]],
            ["refusal", "cut_off"],
            "{model}"
        );
        assert!(warning(&summary, "early_stops").is_some());
    }
}

#[test]
fn a_budget_holds_when_usage_is_lost_or_the_endpoint_is_unknown() {
    let cut = |request: &Request| Reply {
        cut_at: (request.number > 0).then_some(30),
        ..request.answer([2000, 0, 0])
    };
    let silent = |_: &Request| {
        Reply::json(
            200,
            &json!({ "choices": [{ "message": { "content": "{}" } }] }),
        )
    };
    // Each request is billed 2,000 tokens, so the third passes the budget.
    for (upstream, request, most) in [
        (Upstream::new(cut), "chat+stream ", 3),
        (Upstream::new(silent), "chat ", 1),
        (Upstream::new(silent), "speech ", 1),
    ] {
        let bench = Bench::with_arm(4, ONE_CALL);
        let flags = upstream.flags(&request.repeat(5));
        let stopped = bench.run(&format!("run e.toml --cap 1 --max-tokens 5000 {flags}"));
        stopped.exits(4).says("budget");
        assert_eq!(upstream.requests().len(), most, "{request}");
    }
}
