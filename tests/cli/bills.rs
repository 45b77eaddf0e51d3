//! What is priced and what is marked. The rates are those of the providers' price pages.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::bench::{Bench, saving, warning};
use crate::upstream::{ONE_CALL, Upstream, chat};

/// $2 and $10 for a million tokens, so that 1,000 in and 100 out cost $0.003.
const OWN: &str = "[prices.test-model]\ninput = 2\noutput = 10\ncache_read = 0.2\n\
                   cache_write = 2.5\ncache_write_1h = 4";

struct Bill {
    summary: Value,
    rows: Vec<BTreeMap<String, String>>,
}

impl Bill {
    /// Of one request to `api` for each of the replies.
    fn of(api: &str, prices: &str, replies: &[Value]) -> Self {
        let bench = Bench::with_arm(1, ONE_CALL).and(prices);
        let upstream = Upstream::replying(replies.to_vec());
        let flags = upstream.flags(&format!("{api} ").repeat(replies.len()));
        Self {
            summary: bench.json(0, &format!("run e.toml --out run --arm arm.toml {flags}")),
            rows: bench.rows("run", "request"),
        }
    }

    fn column(&self, name: &str) -> Vec<&str> {
        self.rows.iter().map(|row| &*row[name]).collect()
    }

    /// In millionths of a dollar, which makes a rate times a count. `None` is a lower bound.
    fn costs(&self) -> Vec<Option<u64>> {
        let cost = |row: &BTreeMap<String, String>| {
            let dollars: f64 = row["cost_usd"].parse().unwrap();
            (row["cost_is_lower_bound"] == "false").then_some((dollars * 1e6).round() as u64)
        };
        self.rows.iter().map(cost).collect()
    }
}

fn with(mut object: Value, more: Value) -> Value {
    let fields = more.as_object().unwrap().clone();
    object.as_object_mut().unwrap().extend(fields);
    object
}

/// Each of these three has 1,000 tokens in and 100 out, unless `more` says otherwise.
fn completion(model: &str, more: Value) -> Value {
    let usage = json!({ "prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100 });
    chat(model, with(usage, more))
}

fn message(model: &str, more: Value) -> Value {
    json!({ "type": "message", "model": model, "content": [{ "type": "text", "text": "{}" }],
        "stop_reason": "end_turn",
        "usage": with(json!({ "input_tokens": 1000, "output_tokens": 100 }), more) })
}

fn candidate(model: &str, more: Value) -> Value {
    let usage =
        json!({ "promptTokenCount": 1000, "candidatesTokenCount": 100, "totalTokenCount": 1100 });
    json!({ "modelVersion": model, "candidates": [{ "finishReason": "STOP" }],
        "usageMetadata": with(usage, more) })
}

#[test]
fn ordinary_replies_of_gateways_and_local_servers_stay_unmarked() {
    let openrouter = json!({ "cost": 3, "is_byok": false,
        "cost_details": { "upstream_inference_cost": 19 },
        "prompt_tokens_details": { "cached_tokens": 0, "audio_tokens": 0, "video_tokens": 0 },
        "completion_tokens_details": { "reasoning_tokens": 40, "image_tokens": 0 } });
    let vllm = json!({ "prompt_tokens_details": null });
    let groq = json!({ "queue_time": 1.5, "prompt_time": 2, "completion_time": 3 });
    let llama_cpp = json!({ "timings": { "cache_n": 0, "prompt_n": 1000, "predicted_n": 100 } });
    let bill = Bill::of(
        "chat",
        OWN,
        &[
            completion("test-model", openrouter),
            with(
                completion("test-model", vllm),
                json!({ "service_tier": null }),
            ),
            with(
                completion("test-model", json!({})),
                json!({ "system_fingerprint": "fp_ollama" }),
            ),
            with(completion("test-model", json!({})), llama_cpp),
            with(
                completion("test-model", groq),
                json!({ "service_tier": "on_demand" }),
            ),
        ],
    );
    assert_eq!(bill.costs(), [Some(3000); 5]);
    assert_eq!(bill.summary["warnings"], json!([]));
}

#[test]
fn a_count_or_tier_that_is_not_known_is_named_in_every_api_unless_it_is_zero() {
    type Maker = fn(&str, Value) -> Value;
    let response: Maker = |model, more| {
        json!({ "object": "response", "model": model, "status": "completed",
            "usage": with(json!({ "input_tokens": 1000, "output_tokens": 100 }), more) })
    };
    let apis: [(&str, Maker); 4] = [
        ("chat", completion),
        ("responses", response),
        ("messages", message),
        ("gemini", candidate),
    ];
    for (api, reply) in apis {
        let usages = [
            json!({ "dreams": { "realtime_tokens": 0 }, "service_tier": "standard" }),
            json!({ "dreams": { "realtime_tokens": 7 } }),
            json!({ "service_tier": "platinum" }),
        ];
        let bill = Bill::of(api, OWN, &usages.map(|usage| reply("test-model", usage)));
        assert_eq!(bill.costs(), [Some(3000), None, None], "{api}");
        let words = warning(&bill.summary, "no_rate").unwrap();
        assert!(
            words.contains("dreams.realtime_tokens") && words.contains("platinum"),
            "{words}"
        );
    }
}

#[test]
fn a_lower_bound_shows_in_every_format_and_passes_no_gate_until_its_rate_is_given() {
    let bench = Bench::with_arm(1, ONE_CALL)
        .and(OWN)
        .and("[judge]\ncost_only = true");
    let usage = json!({ "sandbox_requests": 2, "service_tier": "platinum" });
    let upstream = Upstream::replying(vec![completion("test-model", usage)]);
    bench.json(
        0,
        &format!("run e.toml --repeat 2 --out run {}", upstream.flags("chat")),
    );
    for format in ["text", "markdown", "html"] {
        let report = bench.run(&format!("report run --full --format {format}"));
        report.says("lower bound").says("sandbox");
    }
    bench.run("report run --gate 'tokens>=0%'").exits(0);
    bench
        .run("report run --gate 'cost_usd>=0%'")
        .exits(1)
        .says("only a lower bound");

    let rates = "fees = { sandbox_requests = 0.03 }\nfactors = { platinum = 3 }";
    bench.write("prices.toml", format!("{OWN}\n{rates}\n"));
    let summary = bench.json(0, "report run --prices prices.toml --gate 'cost_usd>=0%'");
    // Three times $0.003, and two fees.
    assert_eq!(summary["trials"][0]["cost_usd"], 0.069);
    assert_eq!(saving(&summary, "cost_usd")["comparable"], true);
}

#[test]
fn the_cache_fields_of_gateways_are_read_and_counted_once() {
    let usages = [
        json!({ "prompt_cache_hit_tokens": 500, "prompt_cache_miss_tokens": 500 }),
        json!({ "prompt_tokens_details": { "cached_tokens": 500, "cache_write_tokens": 200 } }),
        json!({ "prompt_tokens_details": { "cached_tokens": 500 },
            "cache_read_input_tokens": 500, "cache_creation_input_tokens": 200 }),
    ];
    let bill = Bill::of(
        "chat",
        OWN,
        &usages.map(|usage| completion("test-model", usage)),
    );
    assert_eq!(bill.column("input"), ["500", "300", "300"]);
    assert_eq!(bill.costs(), [Some(2100), Some(2200), Some(2200)]);
}

#[test]
fn thinking_is_kept_beside_iterations_and_billed_where_only_the_total_shows_it() {
    let usage = json!({ "output_tokens_details": { "thinking_tokens": 60 }, "iterations": [
        { "type": "compaction", "input_tokens": 4000, "output_tokens": 50 },
        { "type": "message", "input_tokens": 1000, "output_tokens": 100 },
    ] });
    let bill = Bill::of("messages", "", &[message("claude-haiku-4-5", usage)]);
    assert_eq!(bill.column("reasoning"), ["60"]);
    assert_eq!(bill.costs(), [Some(5000 + 150 * 5)]);

    let hidden = completion("gemini-2.5-flash", json!({ "total_tokens": 1400 }));
    let bill = Bill::of("chat", "", &[hidden]);
    assert_eq!(bill.column("reasoning"), ["300"]);
    assert_eq!(bill.costs(), [Some(300 + 1000)]);
}

#[test]
fn anthropics_tiers_regions_and_searches_are_priced() {
    let opus = |usage| message("claude-opus-4-6", usage);
    let bill = Bill::of(
        "messages",
        "",
        &[
            opus(json!({ "service_tier": "standard", "inference_geo": "global" })),
            opus(json!({ "inference_geo": "us" })),
            opus(json!({ "service_tier": "batch" })),
            opus(json!({ "server_tool_use": { "web_search_requests": 3 } })),
            opus(json!({ "inference_geo": "mars" })),
            message("claude-opus-5", json!({ "speed": "standard" })),
            message("claude-opus-5", json!({ "speed": "fast" })),
        ],
    );
    let costs = bill.costs();
    assert_eq!(
        costs[..5],
        [Some(7500), Some(8250), Some(3750), Some(37_500), None]
    );
    assert_eq!(costs[6], Some(2 * costs[5].unwrap()));
}

#[test]
fn openais_and_googles_tiers_and_other_kinds_of_token_are_priced() {
    let tiers = ["default", "flex", "priority"];
    let replies = tiers.map(|tier| {
        with(
            completion("gpt-5", json!({})),
            json!({ "service_tier": tier }),
        )
    });
    assert_eq!(
        Bill::of("chat", "", &replies).costs(),
        [Some(2250), Some(1125), Some(4500)]
    );

    let all_of = |kind, tokens| json!([{ "modality": kind, "tokenCount": tokens }]);
    let flash = |usage| candidate("gemini-2.5-flash", usage);
    let drawn = json!({ "candidatesTokensDetails": all_of("IMAGE", 100) });
    let replies = [
        flash(json!({ "promptTokensDetails": all_of("IMAGE", 1000) })),
        flash(json!({ "serviceTier": "flex" })),
        flash(json!({ "promptTokensDetails": all_of("AUDIO", 1000) })),
        candidate("gemini-2.5-flash-image", drawn),
    ];
    let costs = Bill::of("gemini", "", &replies).costs();
    assert_eq!(costs, [Some(550), Some(275), Some(1250), Some(3300)]);
}

#[test]
fn a_refusal_is_free_only_where_anthropic_does_not_bill_it() {
    let refusal = |category: Value, content: Value| {
        let ending = json!({ "stop_reason": "refusal", "content": content,
            "stop_details": { "type": "refusal", "category": category } });
        with(
            message("claude-haiku-4-5", json!({ "output_tokens": 0 })),
            ending,
        )
    };
    let bill = Bill::of(
        "messages",
        "",
        &[
            refusal(json!("cyber"), json!([])),
            refusal(json!(null), json!([])),
            refusal(json!("bio"), json!([])),
            refusal(json!("cyber"), json!([{ "type": "text", "text": "Well" }])),
            refusal(json!("astrology"), json!([])),
        ],
    );
    assert_eq!(
        bill.costs(),
        [Some(0), Some(0), Some(1000), Some(1000), None]
    );
    assert_eq!(bill.summary["trials"][0]["refused_replies"], 5);
}

#[test]
fn a_gateways_prefix_keeps_the_list_price_and_the_users_own_wins_under_either_name() {
    let names = [
        "openai/gpt-4o",
        "openrouter/openai/gpt-4o",
        "gpt-4o-2024-08-06",
    ];
    let replies = names.map(|name| completion(name, json!({})));
    assert_eq!(Bill::of("chat", "", &replies).costs(), [Some(3500); 3]);
    for prices in [OWN.to_owned(), OWN.replace("test-model", "gpt-4o")] {
        assert_eq!(Bill::of("chat", &prices, &replies).costs(), [Some(3000); 3]);
    }
}

#[test]
fn a_higher_tier_prices_a_cached_request_whole() {
    let prices = format!("{OWN}\nabove = {{ tokens = 999, input = 4, output = 15 }}");
    let cached = json!({ "prompt_tokens_details": { "cached_tokens": 500 } });
    let bill = Bill::of("chat", &prices, &[completion("test-model", cached)]);
    assert_eq!(bill.costs(), [Some(500 * 4 + 200 + 100 * 15)]);
}
