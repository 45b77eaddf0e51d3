//! A client of any API gets back what the provider sent, whichever of the two was a stream.

use serde_json::{Value, json};

use super::{assert_is_free_copy, export, line, replaying};
use crate::bench::{Bench, column};
use crate::upstream::{ONE_CALL, Reply, Request, Upstream, client};

/// One reply with a text and a tool call, as a whole and as the events of a stream.
type Forms = (Value, Vec<Value>);

fn chat() -> Forms {
    let usage = json!({ "prompt_tokens": 70, "completion_tokens": 9,
        "prompt_tokens_details": { "cached_tokens": 30 } });
    let call = |arguments| {
        json!([{ "index": 0, "id": "c1", "type": "function",
            "function": { "name": "look", "arguments": arguments } }])
    };
    let chunk = |delta: Value, reason: Option<&str>| {
        json!({ "model": "test-model",
            "choices": [{ "index": 0, "delta": delta, "finish_reason": reason }] })
    };
    let rest = json!([{ "index": 0, "function": { "arguments": "1}" } }]);
    let message =
        json!({ "role": "assistant", "content": "Héllo", "tool_calls": call("{\"a\":1}") });
    let whole = json!({ "model": "test-model", "usage": usage,
        "choices": [{ "index": 0, "message": message, "finish_reason": "tool_calls" }] });
    let events = vec![
        chunk(json!({ "role": "assistant", "content": "Hé" }), None),
        chunk(json!({ "content": "llo" }), None),
        chunk(json!({ "tool_calls": call("{\"a\":") }), None),
        chunk(json!({ "tool_calls": rest }), None),
        chunk(json!({}), Some("tool_calls")),
        json!({ "model": "test-model", "choices": [], "usage": usage }),
        json!("[DONE]"),
    ];
    (whole, events)
}

fn messages() -> Forms {
    let usage = |output| json!({ "input_tokens": 40, "cache_read_input_tokens": 30, "output_tokens": output });
    let call = |input| json!({ "type": "tool_use", "id": "c1", "name": "look", "input": input });
    let start = |index, block| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let delta =
        |index, delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let whole = json!({ "type": "message", "model": "test-model", "usage": usage(9),
        "stop_reason": "tool_use", "content": [
            { "type": "thinking", "thinking": "Hm.", "signature": "signed" },
            { "type": "text", "text": "Héllo" },
            call(json!({ "a": 1 }))] });
    let events = vec![
        json!({ "type": "message_start", "message": { "type": "message", "model": "test-model",
            "content": [], "usage": usage(1) } }),
        start(0, json!({ "type": "thinking", "thinking": "" })),
        delta(0, json!({ "type": "thinking_delta", "thinking": "Hm." })),
        delta(
            0,
            json!({ "type": "signature_delta", "signature": "signed" }),
        ),
        start(1, json!({ "type": "text", "text": "" })),
        delta(1, json!({ "type": "text_delta", "text": "Hé" })),
        delta(1, json!({ "type": "text_delta", "text": "llo" })),
        start(2, call(json!({}))),
        delta(
            2,
            json!({ "type": "input_json_delta", "partial_json": "{\"a\":" }),
        ),
        delta(
            2,
            json!({ "type": "input_json_delta", "partial_json": "1}" }),
        ),
        json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" },
            "usage": { "output_tokens": 9 } }),
        json!({ "type": "message_stop" }),
    ];
    (whole, events)
}

fn responses() -> Forms {
    let items = [
        json!({ "type": "message", "role": "assistant",
            "content": [{ "type": "output_text", "text": "Héllo" }] }),
        json!({ "type": "function_call", "call_id": "c1", "name": "look", "arguments": "{\"a\":1}" }),
    ];
    let response = |output: &[Value]| {
        json!({ "object": "response", "model": "test-model", "status": "completed",
            "output": output, "usage": { "input_tokens": 70, "output_tokens": 9,
                "input_tokens_details": { "cached_tokens": 30 } } })
    };
    let events = vec![
        json!({ "type": "response.output_item.done", "item": items[0] }),
        json!({ "type": "response.output_item.done", "item": items[1] }),
        json!({ "type": "response.completed", "response": response(&[]) }),
    ];
    (response(&items), events)
}

fn gemini() -> Forms {
    let call = json!({ "functionCall": { "name": "look", "args": { "a": 1 } } });
    let chunk = |parts: Value| json!({ "candidates": [{ "content": { "role": "model", "parts": parts } }] });
    let last = |parts: Value| {
        let mut last = chunk(parts);
        last["candidates"][0]["finishReason"] = json!("STOP");
        last["usageMetadata"] = json!({ "promptTokenCount": 70, "cachedContentTokenCount": 30,
            "candidatesTokenCount": 9 });
        last
    };
    let events = vec![
        chunk(json!([{ "text": "Hé" }])),
        chunk(json!([{ "text": "llo" }])),
        last(json!([call])),
    ];
    (last(json!([{ "text": "Héllo" }, call])), events)
}

/// The summary of a run of one request, and the body that its client saw.
fn one_request(bench: &Bench, request: &str, flags: &str) -> (Value, String) {
    let agent = format!(
        "{} 2>\"$ROUTEBENCH_CWD/seen\"",
        client(&format!("{request}+show"))
    );
    let summary = bench.json(
        0,
        &format!("run e.toml --arm arm.toml --agent-command '{agent}' {flags}"),
    );
    let seen = bench.read("seen");
    (summary, seen.strip_prefix("200 ").unwrap().to_owned())
}

fn priced() -> Bench {
    Bench::with_arm(1, ONE_CALL).and("[prices.test-model]\ninput = 10\ncache_read = 1\noutput = 50")
}

/// Whether `seen` has all that `sent` has. A reply that is put together may have more.
fn covers(seen: &Value, sent: &Value) -> bool {
    match (seen, sent) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, inner)| covers(&seen[key], inner)),
        (Value::Array(seen), Value::Array(sent)) => {
            seen.len() == sent.len() && seen.iter().zip(sent).all(|(a, b)| covers(a, b))
        }
        _ => seen == sent,
    }
}

fn replays_in_both_forms(api: &str, (whole, events): Forms, end_of_stream: &str) {
    let sent = whole.clone();
    let upstream = Upstream::new(move |request: &Request| {
        if request.is_stream() {
            Reply::stream(&events)
        } else {
            Reply::json(200, &sent)
        }
    });
    let bench = priced();
    let streamed = format!("{api}+stream");
    for (run, request) in [("whole", api), ("streamed", &streamed)] {
        let flags = format!("--base-url {} --out {run}", upstream.url);
        let (original, _) = one_request(&bench, request, &flags);
        assert_eq!(original["trials"][0]["cost_usd"], 0.00088, "{run}");

        let (replay, seen) = one_request(&bench, api, &format!("--replay {run}"));
        assert_is_free_copy(&replay, &original);
        assert!(
            covers(&serde_json::from_str(&seen).unwrap(), &whole),
            "{run}: {seen}"
        );

        let exported = export(&bench, run);
        assert_eq!(exported[0]["text"], "Héllo");
        assert_eq!(
            exported[0]["tool_calls"][0]["function"]["arguments"],
            "{\"a\":1}"
        );
        for source in [run.to_owned(), format!("{run}.jsonl")] {
            let (replay, seen) = one_request(&bench, &streamed, &format!("--replay {source}"));
            assert_is_free_copy(&replay, &original);
            for part in ["data: ", "Héllo", "look", end_of_stream] {
                assert!(seen.contains(part), "{source}: {part} is not in {seen}");
            }
        }
    }
    assert_eq!(upstream.requests().len(), 2);
}

#[test]
fn chat_replays_streamed_and_not() {
    replays_in_both_forms("chat", chat(), "[DONE]");
}

#[test]
fn messages_replays_streamed_and_not() {
    replays_in_both_forms("messages", messages(), "message_stop");
}

#[test]
fn responses_replays_streamed_and_not() {
    replays_in_both_forms("responses", responses(), "response.completed");
}

#[test]
fn gemini_replays_streamed_and_not() {
    replays_in_both_forms("gemini", gemini(), "STOP");
}

#[test]
fn a_fee_a_tier_and_an_hours_cache_cost_the_same_from_the_run_and_from_its_portable_tape() {
    let upstream = Upstream::new(|request| {
        let (mut whole, _) = messages();
        if !request.path.ends_with("/messages") {
            return Reply::json(200, &gemini().0).with_header("x-gemini-service-tier", "flex");
        }
        whole["usage"] = json!({ "input_tokens": 0, "output_tokens": 0,
            "cache_creation": { "ephemeral_1h_input_tokens": 1000 },
            "server_tool_use": { "web_search_requests": 2 } });
        Reply::json(200, &whole)
    });
    let bench = priced().and(
        "cache_write = 12\ncache_write_1h = 20\nfactors = { flex = 0.5 }\n\
         fees = { 'server_tool_use.web_search_requests' = 0.01 }",
    );
    for (api, cost) in [("messages", 0.04), ("gemini", 0.00044)] {
        let flags = format!("--base-url {} --out {api}", upstream.url);
        let (original, _) = one_request(&bench, api, &flags);
        assert_eq!(original["trials"][0]["cost_usd"], cost);
        export(&bench, api);
        for source in [api.to_owned(), format!("{api}.jsonl")] {
            let (replay, _) = one_request(&bench, api, &format!("--replay {source}"));
            assert_is_free_copy(&replay, &original);
        }
    }
}

#[test]
fn a_portable_line_answers_in_every_api_and_a_refusal_stays_one() {
    let lines = [
        line("one", "yes", json!({ "cache_read_tokens": 60 })),
        line("two", "yes", json!({ "stop": "refused" })),
        line("three", "yes", json!({ "stop": "cut_off" })),
    ];
    for agent in [
        "'openai/m'",
        "'openai/m'\napi = 'responses'",
        "'anthropic/m'",
        "'google/m'",
    ] {
        let bench = replaying(&lines, "", &["a,one,yes", "b,two,yes", "c,three,yes"]);
        bench.write("e.toml", bench.read("e.toml").replace("'openai/m'", agent));
        let summary = bench.json(0, "run e.toml");
        let figures = [
            "solved",
            "failed",
            "cut_off_replies",
            "tokens/total",
            "tokens/cache_read",
        ];
        assert_eq!(
            json!(figures.map(|field| column(&summary["trials"], field))),
            json!([[2], [1], [1], [330], [60]]),
            "{agent}"
        );
    }
}

#[test]
fn a_recording_without_a_hosted_tool_does_not_answer_a_request_with_one() {
    let upstream = Upstream::new(|_| Reply::json(200, &gemini().0));
    let bench = replaying(&[], "", &["a,q,yes"]);
    let file = bench.read("e.toml").replace("replay = ['tape.jsonl']", "");
    bench.write("e.toml", file.replace("openai/", "google/"));
    bench.json(
        0,
        &format!("run e.toml --base-url {} --out run", upstream.url),
    );
    bench.append("e.toml", "extra_body = { tools = [{ googleSearch = {} }] }");
    let ran = bench.run("run e.toml --replay run").exits(4);
    ran.says("its `hosted_tools` is not set");
}
