//! The bill, held against what the server itself sent.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;

use crate::bench::{Bench, column, saving, seeded};
use crate::upstream::{ONE_CALL, Reply, Upstream, client};

const EVERY_API: &str =
    "chat chat+stream responses responses+stream messages messages+stream gemini gemini+stream";

#[test]
fn at_cap_64_and_under_faults_every_nodes_count_equals_the_servers_ledger() {
    // By sender: requests, unmetered requests, input, cache read, output.
    let ledger = Arc::new(Mutex::new(BTreeMap::<String, [u64; 5]>::new()));
    let shared = ledger.clone();
    let upstream = Upstream::new(move |request| {
        let sender = request.body["user"].as_str().unwrap();
        let mut ledger = shared.lock().unwrap();
        let sums = ledger.entry(sender.into()).or_default();
        // Not by order of arrival, which may give one sender enough faults in a row for an outage.
        let fold = |seed: u64, byte| seed.wrapping_mul(257).wrapping_add(u64::from(byte));
        let mut below = seeded(sender.bytes().fold(sums[0], fold));
        let usage = [1 + below(5000), below(5000), 2 + below(500)];
        let whole = request.answer(usage);
        let [input, read, output] = usage;
        let first_event = whole.body.windows(2).position(|pair| pair == b"\n\n");
        let (reply, entry) = match (below(10), first_event) {
            (0, _) => (Reply::error(429, "slow down"), [1, 0, 0, 0, 0]),
            (1, _) => (Reply::error(500, "oops"), [1, 0, 0, 0, 0]),
            (2, _) => (
                Reply {
                    cut_at: Some(20),
                    ..whole
                },
                [1, 1, 0, 0, 0],
            ),
            // Anthropic's first event tells the input, and one token of output so far.
            (3, Some(end)) if request.path.ends_with("/messages") => (
                Reply {
                    cut_at: Some(end + 9),
                    ..whole
                },
                [1, 1, input, read, 1],
            ),
            (4, _) => (whole.compressed("gzip"), [1, 0, input, read, output]),
            (5, _) => (whole.compressed("zstd"), [1, 0, input, read, output]),
            _ => (whole, [1, 0, input, read, output]),
        };
        sums.iter_mut()
            .zip(entry)
            .for_each(|(sum, more)| *sum += more);
        reply
    });
    let bench = Bench::with_arm(64, ONE_CALL);
    let summary = bench.json(
        0,
        &format!(
            "run e.toml --cap 64 --out run {}",
            upstream.flags(EVERY_API)
        ),
    );
    let counts = |row: &BTreeMap<String, String>| {
        let figures = [
            "requests",
            "unmetered_requests",
            "input",
            "cache_read",
            "output",
        ];
        let sender = format!("{} {} {}", row["arm"], row["node"], row["item"]);
        (sender, figures.map(|name| row[name].parse().unwrap_or(0)))
    };
    let metered: BTreeMap<_, _> = bench.rows("run", "node").iter().map(counts).collect();
    assert_eq!(metered.len(), 128);
    assert_eq!(metered, *ledger.lock().unwrap());
    assert_eq!(summary["spent"]["requests"], 128 * 8);
    assert_eq!(saving(&summary, "tokens")["comparable"], false);
    assert!(
        summary["trials"][0]["rate_limited_requests"]
            .as_u64()
            .unwrap()
            > 0
    );
    bench.run("report run").says("at least");
}

#[test]
fn the_meter_asks_for_stream_usage_and_hides_it_from_a_client_that_did_not() {
    let bench = Bench::with_arm(1, ONE_CALL);
    let upstream = Upstream::billing([75, 0, 31]);
    let agent = format!("{} 2>\"$ROUTEBENCH_CWD/seen\"", client("chat+stream+show"));
    let summary = bench.json(
        0,
        &format!(
            "run e.toml --base-url {}/v1/ --agent-command '{agent}'",
            upstream.url
        ),
    );
    assert_eq!(
        column(&summary["trials"], "tokens/total"),
        json!([106, 106])
    );
    let seen = bench.read("seen");
    let sent = &upstream.requests()[0];
    assert!(
        seen.contains("é€😀") && seen.contains("[DONE]") && !seen.contains("prompt_tokens"),
        "{seen}"
    );
    let asked = json!({ "user": "arm ask 0.txt", "model": "test-model", "stream": true,
        "stream_options": { "include_usage": true } });
    assert_eq!(
        (&*sent.path, &sent.body, &*sent.headers["x-own"]),
        ("/v1/chat/completions", &asked, "kept")
    );
}

#[test]
fn bytes_pass_as_they_arrive_and_a_client_that_hangs_up_leaves_what_is_known() {
    let upstream = Upstream::new(|request| Reply {
        pause: Duration::from_secs(600),
        ..request.answer([40, 0, 9])
    });
    let bench = Bench::with_arm(1, ONE_CALL);
    let summary = bench.json(
        0,
        &format!(
            "run e.toml --timeout 60s {}",
            upstream.flags("messages+stream+hang-up")
        ),
    );
    assert_eq!(column(&summary["trials"], "failed"), json!([0, 0]));
    assert_eq!(column(&summary["trials"], "tokens/total"), json!([41, 41]));
    assert_eq!(
        column(&summary["trials"], "unmetered_requests"),
        json!([1, 1])
    );
}

#[test]
fn a_node_that_spends_500_tokens_and_times_out_is_a_failure_that_cost_500() {
    let bench = Bench::with_arm(1, ONE_CALL);
    let upstream = Upstream::billing([400, 0, 100]);
    let summary = bench.json(
        0,
        &format!(
            "run e.toml --timeout 4s {}",
            upstream.flags("chat; sleep 60")
        ),
    );
    assert_eq!(column(&summary["trials"], "failed"), json!([1, 1]));
    assert_eq!(
        column(&summary["trials"], "tokens/total"),
        json!([500, 500])
    );
}

#[test]
fn when_the_wire_shows_1000_and_a_cli_claims_2000_the_bill_is_1000_and_the_gap_is_shown() {
    let bench = Bench::with_arm(1, ONE_CALL);
    let upstream = Upstream::billing([900, 0, 100]);
    let cli = format!(
        "{} >/dev/null; mkdir .boaster; touch .boaster/log",
        client("chat")
    );
    bench.write_script(
        "bin/boaster",
        &format!(
            "[ \"$1\" ] && echo 1.2 && exit\n{cli}\necho '{{\"said\": \"hi\", \"used\": 2000}}'"
        ),
    );
    let preset = "provider = 'openai'\nrun = ['boaster']\nresult = ['/said']\ntokens = \
        ['/used']\nlitter = ['/.boaster']";
    bench.append(
        "e.toml",
        &format!("[agents.default]\nkind = 'boaster'\n[presets.boaster]\n{preset}\n"),
    );
    let summary = bench.json(
        0,
        &format!("run e.toml --out run --base-url {}", upstream.url),
    );
    let trial = &summary["trials"][0];
    assert_eq!(
        [&trial["tokens"]["total"], &trial["claimed_tokens"]],
        [1000, 2000]
    );
    assert_eq!(
        (&trial["stray"], &summary["tools"]["boaster"]),
        (&json!([]), &json!("1.2"))
    );
    bench.run("report run").says("2,000");

    let silent = Upstream::new(|_| Reply::json(200, &json!({ "choices": [] })));
    let summary = bench.json(0, &format!("run e.toml --base-url {}", silent.url));
    assert!(
        summary["warnings"]
            .to_string()
            .contains("2,000 tokens themselves; the meter saw no usage")
    );
}

#[test]
fn a_program_has_calls_only_if_it_labels_its_requests() {
    let bench = Bench::with_arm(1, "");
    let upstream = Upstream::billing([7, 0, 3]);
    let programs = format!(
        "--program '{}' --program '{}'",
        client("chat chat chat"),
        client("chat+label gemini+label")
    );
    let summary = bench.json(
        0,
        &format!(
            "run e.toml --repeat 2 --out run --base-url {} {programs}",
            upstream.url
        ),
    );
    assert_eq!(
        column(&summary["trials"], "calls"),
        json!([null, 2, 2, null])
    );
    assert_eq!(
        column(&summary["trials"], "tokens/total"),
        json!([30, 20, 20, 30])
    );
    assert!(
        upstream
            .requests()
            .iter()
            .all(|request| !request.headers.contains_key("x-routebench-call"))
    );
    bench.run("simulate run --cap 4").says("program");
}

#[test]
fn the_built_in_agent_retries_twice_on_both_its_apis_and_each_attempt_is_a_request() {
    for model in ["openai/m", "anthropic/m"] {
        let upstream = Upstream::new(|request| match request.number {
            0 | 3..=5 => Reply::error(429, "slow down"),
            1 => Reply::error(500, "oops"),
            _ => request.answer([10, 0, 5]),
        });
        let bench = Bench::with_arm(1, ONE_CALL);
        let summary = bench.json(
            0,
            &format!(
                "run e.toml --out run --model {model} --base-url {}",
                upstream.url
            ),
        );
        // The second call gave up after three attempts, and was made again.
        assert_eq!(column(&summary["trials"], "requests"), json!([3, 1]));
        assert_eq!(summary["spent"]["abandoned"]["requests"], 3);
        assert_eq!(column(&summary["trials"], "failed"), json!([0, 0]));
        assert_eq!(summary["spent"]["tokens"], 30);
        assert_eq!(
            column(&summary["trials"], "rate_limited_requests"),
            json!([1, 0])
        );
        bench
            .run("simulate run --cap 8")
            .exits(0)
            .says("met 429s at cap 2");
    }
}

#[test]
fn the_built_in_agent_cannot_leave_the_workspace_and_stops_at_its_turn_limit() {
    let bench = Bench::with_arm(1, ONE_CALL);
    bench.write("secret", "the crown jewels");
    bench.sh("ln -s \"$PWD/secret\" corpus/door").exits(0);
    let paths = [
        bench.path("secret").display().to_string(),
        "../../../../cwd/secret".into(),
        "door".into(),
        "0.txt".into(),
    ];
    let upstream = Upstream::new(move |request| {
        let arguments = json!({ "path": paths[request.number as usize % 4] }).to_string();
        let call = json!({ "id": "1", "type": "function",
            "function": { "name": "read_file", "arguments": arguments } });
        let message = json!({ "role": "assistant", "tool_calls": [call] });
        Reply::json(
            200,
            &json!({ "choices": [{ "message": message, "finish_reason": "tool_calls" }] }),
        )
    });
    bench.append("e.toml", "[agents.default]\nmax_turns = 5\n");
    bench.json(
        0,
        &format!(
            "run e.toml --model openai/m --base-url {} --out run",
            upstream.url
        ),
    );
    let told = upstream.requests()[4].body["messages"].to_string();
    assert!(
        told.contains("text\\n") && !told.contains("jewels"),
        "{told}"
    );
    let row = &bench.rows("run", "node")[0];
    assert_eq!((&*row["outcome"], &*row["requests"]), ("turn_limit", "5"));
}

#[test]
fn a_trial_that_inherits_a_cache_is_flagged_and_priced_both_ways() {
    let upstream = Upstream::new(|request| {
        request.answer(if request.number == 0 {
            [1000, 0, 0]
        } else {
            [0, 1000, 0]
        })
    });
    let bench = Bench::with_arm(1, ONE_CALL);
    bench.append(
        "e.toml",
        "[prices.test-model]\ninput = 10\noutput = 50\ncache_read = 1\n",
    );
    let summary = bench.json(0, &format!("run e.toml {}", upstream.flags("messages")));
    assert_eq!(
        column(&summary["trials"], "inherited_cache"),
        json!([false, true])
    );
    assert_eq!(column(&summary["trials"], "cost_usd"), json!([0.01, 0.001]));
    assert_eq!(
        column(&summary["trials"], "cost_uncached_usd"),
        json!([0.01, 0.01])
    );
}
