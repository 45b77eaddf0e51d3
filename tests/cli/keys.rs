//! The real key goes upstream and nowhere else.

use crate::bench::Bench;
use crate::upstream::{ONE_CALL, Reply, Upstream, client};

const KEY: &str = "made-up-key-0123456789abcdef";

fn with_keys(bench: Bench) -> Bench {
    [
        "OPENAI_API_KEY",
        "ANTHROPIC_API_KEY",
        "GEMINI_API_KEY",
        "MY_COPY",
    ]
    .iter()
    .fold(bench, |bench, name| bench.env(name, KEY))
}

#[test]
fn the_upstream_gets_the_key_and_the_agent_a_stand_in() {
    let bench = with_keys(Bench::with_arm(1, ONE_CALL)).env("MINE", "kept");
    let upstream = Upstream::billing([1, 0, 1]);
    bench.json(
        0,
        &format!(
            "run e.toml --key-env MY_COPY {}",
            upstream.flags("chat messages gemini; env >\"$ROUTEBENCH_CWD/env\"")
        ),
    );
    let environment = bench.read("env");
    assert!(
        environment.contains("MINE=kept") && !environment.contains(KEY),
        "{environment}"
    );
    let requests = upstream.requests();
    assert_eq!(
        requests[0].headers["authorization"],
        format!("Bearer {KEY}")
    );
    assert_eq!(
        [
            &requests[1].headers["x-api-key"],
            &requests[2].headers["x-goog-api-key"]
        ],
        [KEY, KEY]
    );
}

#[test]
fn a_stand_in_works_only_while_its_node_runs() {
    let bench = Bench::with_arm(2, ONE_CALL);
    let upstream = Upstream::billing([1, 0, 1]);
    let agent = format!(
        "cd \"$ROUTEBENCH_CWD\"\nif [ -e first ]; then . ./first; else export -p | grep OPENAI \
         >first; fi\n{} 2>>replies",
        client("chat+show")
    );
    bench.write_script("bin/agent", &agent);
    bench.json(
        0,
        &format!(
            "run e.toml --cap 1 --agent-command agent --base-url {}",
            upstream.url
        ),
    );
    assert_eq!(
        (
            upstream.requests().len(),
            bench.read("replies").lines().count()
        ),
        (1, 4)
    );
}

#[test]
fn a_key_that_the_provider_echoes_is_stored_and_shown_nowhere() {
    let bench = with_keys(Bench::with_arm(1, ONE_CALL));
    let upstream =
        Upstream::new(|_| Reply::error(401, &format!("Incorrect API key provided: {KEY}")));
    let ran = bench
        .run(&format!(
            "run e.toml --out run {}",
            upstream.flags("chat+show")
        ))
        .exits(4)
        .says("Incorrect API key");
    let stored = bench
        .tree("run")
        .into_values()
        .map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(
        stored
            .chain([ran.stdout, ran.stderr])
            .all(|text| !text.contains(KEY))
    );
}

#[test]
fn with_login_the_agents_own_credentials_pass_through() {
    let bench = Bench::with_arm(1, ONE_CALL);
    let upstream = Upstream::billing([1, 0, 1]);
    bench.append("e.toml", "[prices.test-model]\ninput = 1\noutput = 1\n");
    let agent = format!("OPENAI_API_KEY=own-login {}", client("chat"));
    bench
        .run(&format!(
            "run e.toml --login --base-url {} --agent-command '{agent}'",
            upstream.url
        ))
        .exits(0)
        .says("list-price");
    assert_eq!(
        upstream.requests()[0].headers["authorization"],
        "Bearer own-login"
    );
}

#[test]
fn upstream_requests_take_the_users_proxy_and_the_meters_address_does_not() {
    let proxy = Upstream::billing([1, 0, 1]);
    let bench = Bench::with_arm(1, ONE_CALL)
        .env("HTTP_PROXY", &proxy.url)
        .env("http_proxy", &proxy.url);
    bench.json(
        0,
        "run e.toml --model openai/m --base-url http://provider.invalid",
    );
    let paths: Vec<_> = proxy
        .requests()
        .into_iter()
        .map(|request| request.path)
        .collect();
    assert_eq!(paths, ["http://provider.invalid/v1/chat/completions"; 2]);
    bench.json(
        0,
        "run e.toml --model offline --agent-command 'echo \"$NO_PROXY $no_proxy\" \
         >\"$ROUTEBENCH_CWD/spared\"'",
    );
    assert_eq!(bench.read("spared").matches("127.0.0.1").count(), 2);
}
