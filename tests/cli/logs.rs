//! Profiles of logs, and experiments on one of their steps.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::bench::{Bench, column};
use crate::quiz::near;
use crate::upstream::{Reply, Upstream, chat, client};

/// A request of 2,000 tokens in and 100 out, at gpt-4o's $2.50 and $10 a million.
const REQUEST: f64 = 0.006;

fn policy() -> String {
    (0..150)
        .map(|number| format!("Rule {number} is to be kind to each customer. "))
        .collect()
}

fn with_log(records: impl IntoIterator<Item = Value>) -> Bench {
    let bench = Bench::new().env("OPENAI_API_KEY", "sk-made-up-for-tests");
    bench.write(
        "log.jsonl",
        records
            .into_iter()
            .map(|record| format!("{record}\r\n"))
            .collect::<String>(),
    );
    bench
}

fn span(id: &str, parent: &str, name: &str, attributes: Value) -> Value {
    let typed = |(key, value): (&String, &Value)| {
        let kind = if value.is_number() {
            "intValue"
        } else {
            "stringValue"
        };
        json!({ "key": key, "value": { kind: value.as_str().map_or(value.to_string(), str::to_owned) } })
    };
    let attributes: Value = attributes.as_object().unwrap().iter().map(typed).collect();
    json!({ "traceId": "t", "spanId": id, "parentSpanId": parent, "name": name, "attributes": attributes,
            "startTimeUnixNano": "1000000000", "endTimeUnixNano": 2_000_000_000_u64 })
}

fn usage_of(operation: &str) -> Value {
    json!({ "gen_ai.operation.name": operation, "gen_ai.request.model": "gpt-4o",
            "gen_ai.usage.input_tokens": 2000, "gen_ai.usage.output_tokens": 100 })
}

fn batch(scope: &str, spans: &[Value]) -> Value {
    json!({ "resourceSpans": [{ "scopeSpans": [{ "scope": { "name": scope }, "spans": spans }] }] })
}

fn payload(number: usize, system: &str, reply: Value) -> Value {
    let messages = json!([{ "role": "system", "content": system }, { "role": "user", "content": format!("Secret {number}") }]);
    json!({ "call_type": "completion", "model": "gpt-4o", "startTime": number * 10, "endTime": number * 10 + 1,
            "trace_id": format!("t{}", number / 2), "request_tags": ["step:review"], "messages": messages,
            "prompt_tokens": 2000, "completion_tokens": 100, "response": { "choices": [{ "message": reply }] } })
}

fn says(text: &str) -> Value {
    json!({ "role": "assistant", "content": text })
}

fn finding<'a>(profile: &'a Value, kind: &str) -> Option<&'a Value> {
    profile["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["kind"] == kind)
}

#[test]
fn a_request_counts_once_under_its_agent_in_two_libraries_and_in_two_exports() {
    let mut agent = usage_of("invoke_agent");
    agent["gen_ai.agent.name"] = "answer".into();
    let framework = batch(
        "framework",
        &[
            span("c", "a", "chat", usage_of("chat")),
            span("a", "", "agent", agent),
        ],
    );
    let bench = with_log([
        batch("sdk", &[span("x", "", "chat", usage_of("chat"))]),
        framework.clone(),
        framework,
    ]);
    let profile = bench.json(0, "profile log.jsonl");
    assert_eq!(column(&profile["steps"], "name"), json!(["answer"]));
    assert_eq!(
        (&profile["requests"], &profile["merged_duplicates"]),
        (&json!(1), &json!(4))
    );
    near(&profile["cost_usd"], REQUEST);
    bench
        .run("profile log.jsonl")
        .says("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
}

#[test]
fn equal_requests_of_one_library_at_one_time_are_two() {
    let bench = with_log([batch(
        "sdk",
        &["x", "y"].map(|id| span(id, "", "chat", usage_of("chat"))),
    )]);
    near(
        &bench.json(0, "profile log.jsonl")["cost_usd"],
        2.0 * REQUEST,
    );
}

#[test]
fn unknown_usage_an_unknown_price_and_a_torn_line_each_make_a_lower_bound() {
    let known = batch("sdk", &[span("x", "", "chat", usage_of("chat"))]);
    let mut unpriced = usage_of("chat");
    unpriced["gen_ai.request.model"] = "ours".into();
    for (more, words) in [
        (
            batch(
                "sdk",
                &[span(
                    "y",
                    "",
                    "chat",
                    json!({ "gen_ai.operation.name": "chat" }),
                )],
            )
            .to_string(),
            "Usage is unknown",
        ),
        (
            batch("sdk", &[span("y", "", "chat", unpriced)]).to_string(),
            "no price for ours",
        ),
        ("{\"resourceSp".into(), "leaves out 1 line"),
    ] {
        let bench = with_log([known.clone()]);
        bench.append("log.jsonl", &more);
        bench
            .run("profile log.jsonl")
            .exits(0)
            .says("cost at least $0.00600")
            .says(words);
    }
}

#[test]
fn an_id_before_a_long_policy_and_a_step_that_always_agrees_are_found_without_showing_a_word() {
    let bench = with_log((0..20).map(|number| {
        payload(
            number,
            &format!("Ticket {number}. {}", policy()),
            says("APPROVED"),
        )
    }));
    let profile = bench.json(0, "profile log.jsonl --volume 1000");
    near(&profile["projection"]["cost_usd"], 2000.0 * REQUEST);
    near(
        &finding(&profile, "same_reply").unwrap()["at_most_usd"],
        20.0 * REQUEST,
    );
    near(
        &finding(&profile, "batch").unwrap()["at_most_usd"],
        10.0 * REQUEST,
    );
    // The first two show what is shared. Each other could read 15 blocks of 128 tokens at half price.
    let cache = finding(&profile, "uncached_prefix").unwrap();
    near(&cache["at_most_usd"], 18.0 * 1920.0 * 1.25e-6);
    assert_eq!(cache["text_must_move"], true);
    assert!(finding(&profile, "repeated_request").is_none());
    for format in ["text", "json", "html"] {
        bench
            .run(&format!("profile log.jsonl --format {format}"))
            .exits(0)
            .never_says("APPROVED")
            .never_says("Ticket");
    }
    bench
        .run("profile log.jsonl --show-content")
        .says("APPROVED");
}

#[test]
fn what_was_cached_or_has_expired_is_no_saving() {
    let cache_saving = |edit: fn(&mut Value, usize)| {
        let bench = with_log((0..5).map(|number| {
            let mut line = payload(number, &policy(), says("Yes"));
            edit(&mut line, number);
            line
        }));
        finding(&bench.json(0, "profile log.jsonl"), "uncached_prefix")
            .map(|found| found["requests"].clone())
    };
    assert_eq!(cache_saving(|_, _| {}), Some(json!(4)));
    assert_eq!(
        cache_saving(|line, _| line["prompt_tokens_details"] = json!({ "cached_tokens": 1920 })),
        None
    );
    assert_eq!(
        cache_saving(|line, number| line["startTime"] = json!(number * 86_400)),
        None
    );
}

#[test]
fn a_batchs_two_files_are_joined_at_half_price() {
    let body = json!({ "model": "gpt-4o", "messages": [{ "role": "user", "content": "Hi" }] });
    let response = chat(
        "gpt-4o",
        json!({ "prompt_tokens": 2000, "completion_tokens": 100 }),
    );
    let bench = with_log([json!({ "custom_id": "a", "response": { "body": response } })]);
    bench.write(
        "input.jsonl",
        json!({ "custom_id": "a", "body": body }).to_string(),
    );
    let profile = bench.json(0, "profile .");
    near(&profile["cost_usd"], REQUEST / 2.0);
    assert_eq!(
        (&profile["requests"], &profile["requests_without_content"]),
        (&json!(1), &json!(0))
    );
    assert!(finding(&profile, "batch").is_none());
}

#[test]
fn a_conversation_without_usage_is_estimated_and_says_so() {
    let user = json!({ "role": "user", "content": "Hello" });
    let bench = with_log([json!({ "messages": [user, says("Hi"), user, says("Bye")] })]);
    bench.run("profile log.jsonl").exits(0).says("is unknown");
    bench
        .run("profile log.jsonl --model gpt-4o")
        .says("2 requests in 1 trace cost an estimated");
}

#[test]
fn an_unknown_file_gets_the_list_of_formats() {
    let bench = with_log([json!({ "level": "info" })]);
    bench
        .run("profile log.jsonl")
        .exits(2)
        .says("OTLP JSON")
        .says("LangSmith");
    bench
        .run("profile missing.jsonl")
        .exits(2)
        .says("cannot read");
}

#[test]
fn a_step_becomes_a_private_experiment_with_a_free_baseline() {
    let call = |arguments: &str| json!({ "role": "assistant", "tool_calls": [{ "id": "1", "type": "function", "function": { "name": "f", "arguments": arguments } }] });
    let bench = with_log((0..20).map(|number| {
        let mut line = payload(
            number,
            "Be kind.",
            call(if number < 15 {
                r#"{"a":1,"b":2}"#
            } else {
                "{}"
            }),
        );
        line["model_parameters"] =
            json!({ "tools": [{ "type": "function", "function": { "name": "f" } }] });
        line
    }));
    bench
        .run("init bench --logs log.jsonl --step reviw")
        .exits(2)
        .says("review");
    bench
        .run("init bench --logs log.jsonl --step review")
        .exits(0);
    assert_eq!(
        bench
            .path("bench/rows.jsonl")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o077,
        0
    );
    assert_eq!(
        bench
            .sh("cd bench; git init -q; git status --porcelain")
            .exits(0)
            .stdout,
        ""
    );

    let mut reply = chat(
        "gpt-4o-mini",
        json!({ "prompt_tokens": 2000, "completion_tokens": 100 }),
    );
    reply["choices"][0]["message"] = call(r#"{"b": 2, "a": 1}"#);
    let upstream = Upstream::new(move |_| Reply::json(200, &reply));
    let summary = bench.json(
        0,
        &format!(
            "run bench/experiment.toml --base-url {} --out run",
            upstream.url
        ),
    );
    assert_eq!(column(&summary["trials"], "solved"), json!([20, 15]));
    assert_eq!(summary["quality"][0]["groups"], 10);
    assert!(
        upstream
            .requests()
            .iter()
            .all(|request| request.body["model"] == "gpt-4o-mini")
    );
    bench
        .run("report run --full")
        .says("agrees with the log")
        .says("on logged inputs")
        .says("through a batch API");
    assert_eq!(bench.json(0, "profile run")["requests"], 40);
}

#[test]
fn free_text_gets_a_judge_that_does_not_see_which_reply_was_logged() {
    let bench = with_log((0..3).map(|number| {
        payload(
            number,
            "Be kind.",
            says("Thank you very much for writing to us."),
        )
    }));
    bench.run("init bench --logs log.jsonl").exits(0);
    assert!(
        bench
            .read("bench/experiment.toml")
            .contains("compare = true")
    );
    assert!(!bench.read("bench/rows.jsonl").contains("Thank you"));
}

#[test]
fn an_app_is_billed_with_its_own_key_and_leaves_a_tape() {
    let upstream = Upstream::billing([2000, 0, 100]);
    let bench = Bench::new()
        .env("OPENAI_API_KEY", "sk-made-up-for-tests")
        .env("OPENAI_BASE_URL", &upstream.url);
    let script = format!(
        "routebench profile --out app.jsonl -- sh -c '{}; echo done; exit 9'",
        client("chat+label chat+stream")
    );
    let ran = bench.sh(&script).exits(9).says("2 requests");
    assert!(ran.stdout.ends_with("done\n") && !ran.stdout.contains("requests"));
    assert_eq!(
        upstream.requests()[0].headers["authorization"],
        "Bearer sk-made-up-for-tests"
    );
    let headers = &upstream.requests()[0].headers;
    assert!(!headers.keys().any(|name| name.starts_with("x-routebench")));
    assert_eq!(bench.json(0, "profile app.jsonl")["tokens"]["input"], 4000);
    bench
        .run("profile --out app.jsonl -- true")
        .exits(2)
        .says("Name a new file");
}

#[test]
fn another_replay_never_makes_the_logged_baseline_ask_its_model() {
    let bench = Bench::new();
    bench.run("init desk --demo-logs").exits(0);
    bench
        .run("init sort --logs desk/traces.jsonl.gz --step sort")
        .exits(0);
    let run = "run sort/experiment.toml --replay desk/small.jsonl.gz --on-miss fail";
    let pilot = bench.json(0, &format!("{run} --sample 20 --out pilot"));
    assert_eq!(pilot["trials"][0]["replayed_requests"], 20);
    let plan = bench.json(0, &format!("{run} --replay pilot --dry-run"));
    assert_eq!(
        crate::bench::column(&plan["estimate"], "cost_usd"),
        json!([0.0, 0.0])
    );
}
