//! Which address and which API a request goes to, and over which connection.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::json;

use crate::bench::{Bench, column};
use crate::upstream::{ONE_CALL, Reply, Upstream, chat, client};

#[test]
fn azures_base_urls_keep_their_path_and_version_and_get_the_key_in_their_own_header() {
    let deployment = "/openai/deployments/ours";
    let version = "?api-version=2024-10-21";
    for (base, path) in [
        (
            format!("{deployment}{version}"),
            format!("{deployment}/chat/completions{version}"),
        ),
        (
            format!("{deployment}/"),
            format!("{deployment}/chat/completions"),
        ),
        ("/openai/v1/".into(), "/openai/v1/chat/completions".into()),
    ] {
        let usage = json!({ "prompt_tokens": 10, "completion_tokens": 5 });
        let upstream = Upstream::replying(vec![chat("ours", usage)]);
        let bench = Bench::with_arm(1, ONE_CALL).env("AZURE_OPENAI_API_KEY", "made-up-for-azure");
        let flags = format!("--model openai/ours --base-url '{}{base}'", upstream.url);
        assert_eq!(
            bench.json(0, &format!("run e.toml {flags}"))["spent"]["tokens"],
            30
        );
        let sent = &upstream.requests()[0];
        assert_eq!(sent.path, path);
        if base.starts_with(deployment) {
            assert_eq!(sent.headers["api-key"], "made-up-for-azure");
        }
    }
}

#[test]
fn responses_go_to_azures_resource_and_not_its_deployment_as_its_own_sdk_sends_them() {
    let upstream = Upstream::new(|_| Reply::json(200, &json!({})));
    let version = "?api-version=2025-04-01-preview";
    let base = format!("{}/openai/deployments/gpt-5-codex{version}", upstream.url);
    let run = format!("run e.toml --model openai/gpt-5-codex --base-url '{base}'");
    Bench::with_arm(1, ONE_CALL).run(&run);
    assert_eq!(
        upstream.requests()[0].path,
        format!("/openai/responses{version}")
    );
}

#[test]
fn the_built_in_agent_speaks_responses_to_the_models_that_take_tools_only_there() {
    for (model, setting, path) in [
        ("gpt-5.1-codex-mini", "", "/v1/responses"),
        ("gpt-5-pro", "", "/v1/responses"),
        ("o3-pro", "", "/v1/responses"),
        ("gpt-5.4", "", "/v1/responses"),
        ("gpt-5-mini", "", "/v1/chat/completions"),
        ("gemini-2.5-pro", "", "/v1/chat/completions"),
        ("our-deployment", "api = 'responses'", "/v1/responses"),
        ("gpt-5.4", "api = 'chat'", "/v1/chat/completions"),
    ] {
        let upstream = Upstream::billing([10, 0, 5]);
        let agent = format!("[agents.default]\nmodel = 'openai/{model}'\n{setting}");
        let bench = Bench::with_arm(1, ONE_CALL).and(&agent);
        let summary = bench.json(0, &format!("run e.toml --base-url {}", upstream.url));
        assert_eq!(
            column(&summary["trials"], "failed"),
            json!([0, 0]),
            "{model}"
        );
        assert_eq!(upstream.requests()[0].path, path, "{model}");
    }
}

#[test]
fn over_responses_a_tools_answer_goes_back_under_its_call_id() {
    let reply = |output| {
        json!({ "object": "response", "status": "completed", "output": [output],
            "usage": { "input_tokens": 10, "output_tokens": 5 } })
    };
    let upstream = Upstream::replying(vec![
        reply(
            json!({ "type": "function_call", "id": "fc_1", "call_id": "call_1",
            "name": "read_file", "arguments": "{\"path\":\"0.txt\"}" }),
        ),
        reply(json!({ "type": "message", "role": "assistant",
            "content": [{ "type": "output_text", "text": "Done." }] })),
    ]);
    let flags = format!("--model openai/gpt-5-codex --base-url {}", upstream.url);
    Bench::with_arm(1, ONE_CALL).json(0, &format!("run e.toml {flags}"));
    let body = &upstream.requests()[1].body;
    let answer = body["input"].as_array().unwrap().last().unwrap();
    assert_eq!(
        [&answer["type"], &answer["call_id"]],
        ["function_call_output", "call_1"]
    );
    assert!(answer["output"].as_str().unwrap().contains("text"));
    assert!(body["tools"][0]["name"].is_string());
}

/// Streams one reply and promises to keep the connection, but drops it at the next request.
fn serve_once(mut socket: TcpStream) -> std::io::Result<()> {
    let mut reader = BufReader::new(socket.try_clone()?);
    let head = (&mut reader).lines().map_while(Result::ok);
    let length = head
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.strip_prefix("content-length: ")?.parse::<usize>().ok())
        .sum();
    reader.read_exact(&mut vec![0; length])?;
    let choice = json!({ "delta": { "content": "{}" }, "finish_reason": "stop" });
    let usage =
        json!({ "choices": [choice], "usage": { "prompt_tokens": 9, "completion_tokens": 1 } });
    let body = format!("data: {usage}\n\ndata: [DONE]\n\n");
    write!(
        socket,
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nkeep-alive: timeout=5\r\n\
         transfer-encoding: chunked\r\n\r\n{:x}\r\n{body}\r\n0\r\n\r\n",
        body.len()
    )?;
    reader.read(&mut [0]).map(drop)
}

#[test]
fn a_server_that_closes_after_each_stream_fails_no_request() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            thread::spawn(move || serve_once(socket));
        }
    });
    let agent = client(&"chat+stream+strict ".repeat(6));
    let run = format!("run e.toml --base-url http://{address} --agent-command '{agent}'");
    let spent = &Bench::with_arm(3, ONE_CALL).json(0, &run)["spent"];
    assert_eq!([&spent["requests"], &spent["tokens"]], [36, 360]);
}
