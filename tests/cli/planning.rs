//! Rate limits, as they are predicted and kept, and the bill for another number of items.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

use crate::bench::{Bench, column};
use crate::quiz::{BIG, Quiz, SMALL, answer, near};
use crate::upstream::{Reply, Upstream};
use crate::warnings::edit_journal;

const SECOND: u64 = 1_000_000;

fn rows(count: usize) -> Quiz {
    Quiz::new(&[(count, "1", "1")])
}

fn with_limits(quiz: Quiz, limits: &str) -> Quiz {
    quiz.with("[corpus]", &format!("[limits.big]\n{limits}\n[corpus]"))
}

/// Each node run of `run` becomes one request that takes a second.
fn take_a_second_each(bench: &Bench) {
    edit_journal(bench, |kind, event| match kind {
        "node" => {
            event["start"] = json!(0);
            event["end"] = json!(SECOND);
        }
        "request_start" => {
            event["start"] = json!(0);
            event["held"] = json!(0);
        }
        "request_end" => event["duration"] = json!(SECOND),
        _ => {}
    });
}

/// The arm `big`, recorded with a second for each request. A request has 110 tokens.
fn recorded(quiz: Quiz) -> Bench {
    quiz.run(0, "--arm big.toml");
    take_a_second_each(&quiz.bench);
    quiz.bench
}

fn telling(headers: &'static [(&'static str, &'static str)]) -> Upstream {
    Upstream::new(move |request| {
        let with =
            |reply: Reply, (name, value): &(&'static str, &str)| reply.with_header(name, value);
        headers.iter().fold(answer(request), with)
    })
}

/// The wall clock, and what binds it.
#[track_caller]
fn predicted(bench: &Bench, flags: &str) -> Value {
    let prediction = &bench.json(0, &format!("simulate run {flags}"))["predictions"][0];
    json!([prediction["wall_s"], prediction["bound_by"]])
}

#[test]
fn what_a_full_bucket_does_not_hold_comes_at_the_rate_of_its_refill() {
    let bench = recorded(rows(12));
    assert_eq!(predicted(&bench, "--cap 12"), json!([1.0, "graph"]));
    // Ten go at once, and then one every 6 s.
    assert_eq!(predicted(&bench, "--cap 12 --rpm 10"), json!([13.0, "rpm"]));
    assert_eq!(
        predicted(&bench, "--cap 12 --tpm 1100"),
        json!([13.0, "tpm"])
    );
    assert_eq!(predicted(&bench, "--cap 2 --rpm 12"), json!([6.0, "cap"]));
    let both = "--cap 12 --rpm 10 --tpm 660";
    assert_eq!(predicted(&bench, both), json!([61.0, "tpm"]));
}

#[test]
fn the_cap_that_is_enough_is_the_one_that_keeps_up_with_the_limit() {
    let bench = recorded(rows(4));
    // The last of 2,640 requests has its turn after 600 s. Four slots would need 660 s.
    let flags = "simulate run --items 2640 --rpm 240";
    let knee = &bench.json(0, flags)["knees"][0];
    assert_eq!(knee["cap"], 5);
    near(&knee["shortest_wall_s"], 601.0);
    assert_eq!(knee["bound_by"], "rpm");
    bench
        .run(flags)
        .says("Cap 5 is predicted to be enough for big")
        .says("because of the request limit");
}

#[test]
fn openai_counts_the_most_output_that_was_asked_for() {
    let model = "model = 'openai/big'\n";
    let bench = recorded(rows(3).with(model, &format!("{model}max_output_tokens = 400\n")));
    // Two requests of 100 and 400 tokens empty the bucket.
    assert_eq!(
        predicted(&bench, "--cap 3 --tpm 1000"),
        json!([31.0, "tpm"])
    );
    let too_small = bench.json(0, "simulate run --tpm 499");
    assert_eq!(too_small["warning_codes"], json!(["too_large"]));
}

#[test]
fn the_providers_headers_are_the_limits_unless_a_flag_says_otherwise() {
    let mut quiz = rows(12);
    quiz.upstream = telling(&[
        ("x-ratelimit-limit-requests", "10"),
        ("x-ratelimit-remaining-requests", "9"),
    ]);
    let bench = recorded(quiz);
    assert_eq!(
        bench.json(0, "simulate run")["limits"],
        json!([{ "model": "big", "measure": "rpm", "per_minute": 10, "burst_s": 60.0,
            "source": "headers" }])
    );
    assert_eq!(predicted(&bench, "--cap 12"), json!([13.0, "rpm"]));
    assert_eq!(predicted(&bench, "--cap 12 --rpm 6"), json!([61.0, "rpm"]));
    assert_eq!(
        predicted(&bench, "--cap 12 --no-limits"),
        json!([1.0, "graph"])
    );
}

#[test]
fn the_cap_chart_names_the_limit() {
    let bench = recorded(with_limits(rows(12), "rpm = 12"));
    edit_journal(&bench, |kind, event| {
        if kind == "header" {
            event["settings"]["limits"]["big"]["rpm"] = json!(10);
        }
    });
    let page = bench.run("report run --format html").exits(0);
    page.says("the limit for any cap, set by the request limit");
}

#[test]
fn a_bucket_is_no_larger_than_the_headers_ever_showed_it() {
    let mut quiz = rows(12);
    quiz.upstream = telling(&[
        ("x-ratelimit-limit-requests", "60"),
        ("x-ratelimit-remaining-requests", "1"),
    ]);
    // Two go at once, and then one a second.
    assert_eq!(predicted(&recorded(quiz), "--cap 12"), json!([11.0, "rpm"]));
}

#[test]
fn the_experiments_limits_win_over_the_headers() {
    let mut quiz = with_limits(rows(2), "rpm = 600\noutput_tpm = 600");
    quiz.upstream = telling(&[("x-ratelimit-limit-requests", "1")]);
    let bench = recorded(quiz);
    // Sixty requests of 10 output tokens go at once, and then one a second.
    assert_eq!(
        predicted(&bench, "--cap 70 --items 70"),
        json!([11.0, "tpm"])
    );
    let lifted = "--cap 70 --items 70 --tpm 1M";
    assert_eq!(predicted(&bench, lifted), json!([1.0, "graph"]));
}

#[test]
fn a_wait_after_a_429_or_in_the_meter_is_not_the_nodes_own_time() {
    let mut quiz = rows(1);
    quiz.upstream = Upstream::new(|request| match request.number {
        0 => Reply::error(429, "slow down"),
        _ => answer(request),
    });
    quiz.run(0, "--arm big.toml");
    // The node works for 1 s and meets a 429. It asks again at 6 s, is held until 9 s, has its
    // answer at 11 s, and ends at 12 s.
    edit_journal(&quiz.bench, |kind, event| {
        match (kind, event["id"].as_u64()) {
            ("node", _) => {
                event["start"] = json!(0);
                event["end"] = json!(12 * SECOND);
            }
            ("request_start", Some(1)) => event["start"] = json!(SECOND),
            ("request_start", _) => {
                event["start"] = json!(9 * SECOND);
                event["held"] = json!(3 * SECOND);
            }
            ("request_end", _) => event["duration"] = json!(2 * SECOND),
            _ => {}
        }
    });
    let simulation = quiz.bench.json(0, "simulate run --cap 1");
    assert_eq!(simulation["predictions"][0]["wall_s"], 4.0);
    assert_eq!(simulation["warning_codes"], json!(["rate_limited"]));
    let trial = &quiz.bench.json(0, "report run")["trials"][0];
    assert_eq!(trial["rate_limited_s"], 5.0);
    assert_eq!(trial["paced_s"], 3.0);
    assert_eq!(trial["paced_requests"], 1);
}

#[test]
fn a_route_on_a_rows_own_column_is_taken_in_the_simulation_too() {
    let quiz = Quiz::new(&[(2, "1", "a"), (3, "1", "b")]);
    let arm = "start = 'sort'\n[nodes.sort]\nkind = 'pass'\n\
               routes = [{ when = { small = 'b' }, to = 'big' }, { to = 'end' }]\n\
               [nodes.big]\nkind = 'ask'\nagent = 'big'\nprompt = 'prompt.md'\n";
    quiz.bench.write("big.toml", arm);
    let bench = recorded(quiz);
    // Five runs of `sort`, and three of `big`.
    assert_eq!(predicted(&bench, "--cap 1")[0], 8.0);
    assert_eq!(predicted(&bench, "--cap 1 --items 50")[0], 80.0);
}

/// Refuses whatever a bucket of `size`, which refills in a second, does not hold.
fn with_bucket(size: f64, per_request: f64) -> Upstream {
    let bucket = Mutex::new((size, Instant::now()));
    Upstream::new(move |request| {
        let (level, read_at) = &mut *bucket.lock().unwrap();
        let now = Instant::now();
        *level = size.min(*level + size * (now - *read_at).as_secs_f64());
        *read_at = now;
        if *level < per_request {
            return Reply::error(429, "slow down");
        }
        *level -= per_request;
        answer(request)
    })
}

#[test]
fn a_paced_run_stays_under_a_limit_on_requests_or_on_tokens() {
    // The meter is told of half of each bucket, so that a busy machine cannot bunch its requests.
    for (limit, provider) in [
        ("rpm = 600", with_bucket(10.0, 1.0)),
        ("tpm = 66000", with_bucket(1100.0, 110.0)),
    ] {
        let mut quiz = with_limits(rows(24), &format!("{limit}\nburst = '500ms'"));
        quiz.upstream = provider;
        let trial = &quiz.run(0, "--arm big.toml --cap 4")["trials"][0];
        assert_eq!(trial["solved"], 24);
        assert_eq!(trial["rate_limited_requests"], 0, "{limit}");
        assert!(trial["paced_requests"].as_u64() > Some(0), "{limit}");
        let starts = quiz.bench.events("run", "request_start");
        let held = starts.iter().filter_map(|start| start["held"].as_f64());
        near(&trial["paced_s"], held.sum::<f64>() / 1e6);
    }
}

#[test]
fn a_trial_waits_for_the_bucket_that_the_one_before_it_drained() {
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let noted = arrivals.clone();
    // The bucket holds three requests, and refills in 1.5 s.
    let mut quiz = with_limits(rows(3), "rpm = 120\nburst = '2s'");
    quiz.upstream = Upstream::new(move |request| {
        noted.lock().unwrap().push(Instant::now());
        answer(request)
    });
    let summary = quiz.run(0, "--arm big.toml --repeat 2");
    assert_eq!(column(&summary["trials"], "paced_requests"), json!([0, 0]));
    let arrivals = arrivals.lock().unwrap();
    assert!((arrivals[3] - arrivals[0]).as_secs_f64() > 1.0);
}

#[test]
fn a_node_that_times_out_while_it_is_held_back_is_run_again_and_not_failed() {
    // The second request would have its turn after 3 s.
    let quiz = with_limits(rows(2), "rpm = 20\nburst = '1s'");
    let trial = &quiz.run(0, "--arm big.toml --timeout 2s")["trials"][0];
    assert_eq!(trial["solved"], 2);
    assert_eq!(trial["resumed"], true);
    assert_eq!(quiz.upstream.requests().len(), 2);
}

#[test]
fn a_replay_is_not_held_back() {
    let quiz = rows(3);
    quiz.run(0, "--arm big.toml");
    let quiz = with_limits(quiz, "rpm = 1");
    let command = quiz.command("--arm big.toml --replay run");
    let trial = &quiz.bench.json(0, &command)["trials"][0];
    assert_eq!(trial["replayed_requests"], 3);
    assert_eq!(trial["paced_requests"], 0);
}

#[test]
fn limits_that_would_do_nothing_are_pointed_out() {
    for (limits, code, words) in [
        ("", 2, "sets no limit"),
        ("rpm = 0", 2, "rpm"),
        ("rpm = 5\nburst = '2m'", 2, "is a part of a minute"),
        ("rpm = 5\n[limits.bog]\nrpm = 5", 0, "[limits.\"bog\"]"),
    ] {
        let quiz = with_limits(rows(1), limits);
        let ran = quiz.bench.run(&quiz.command("--dry-run"));
        ran.exits(code)
            .says(words)
            .never_says("model of [limits.\"big\"]");
    }
}

#[test]
fn a_volume_gives_each_arms_dollars_and_the_saving_with_their_intervals() {
    // The cascade asks the big model too for two rows of the ten.
    let quiz = Quiz::new(&[(8, "1", "1"), (2, "1", "unsure")]);
    quiz.run(0, "--arm big.toml --arm cascade.toml");
    let summary = quiz.bench.json(0, "report run --volume 1000");
    let [big, cascade] = [0, 1].map(|arm| &summary["projection"][arm]);
    assert_eq!(
        column(&summary["projection"], "arm"),
        json!(["big", "cascade"])
    );
    near(&big["cost_usd"], 1000.0 * BIG);
    assert_eq!(big["interval"][0], big["interval"][1]);
    assert_eq!(big["saving_usd"], Value::Null);

    let cost = 1000.0 * (SMALL + 0.2 * BIG);
    // Student's t for 9 degrees of freedom, and the variance of an item's cost.
    let variance = BIG * BIG * 0.2 * 0.8 * 10.0 / 9.0;
    let reach = 2.262_157 * (variance * (1000.0 * 1000.0 / 10.0 + 1000.0)).sqrt();
    near(&cascade["cost_usd"], cost);
    near(&cascade["interval"][0], 0.0);
    near(&cascade["interval"][1], cost + reach);
    near(&cascade["saving_usd"], 1.0 - cost);
    // With an unseen row at $0.0022, eleven rows save $0.000527273 each, with a standard error of
    // $0.000210998. Student's t for 10 degrees of freedom is 2.228139.
    let reach = 2.228_139 * 0.210_998_1 * 1.01_f64.sqrt();
    assert!((cascade["saving_interval"][0].as_f64().unwrap() - (0.527_273 - reach)).abs() < 1e-3);
    quiz.bench
        .run("report run --volume 1k --full")
        .says("Projected for 1,000 items")
        .says("$0.7000");
    assert_eq!(quiz.bench.json(0, "report run").get("projection"), None);
}

#[test]
fn a_volume_of_a_model_without_a_price_is_unknown_and_not_zero() {
    let quiz = rows(3).with("[prices.small]", "[prices.other]");
    quiz.run(0, "");
    let small = &quiz.bench.json(0, "report run --volume 1000")["projection"][1];
    for field in ["cost_usd", "interval", "saving_usd", "saving_interval"] {
        assert_eq!(small[field], Value::Null, "{field}");
    }
}
