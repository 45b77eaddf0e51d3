//! Each provider with its own address, key, dialect and prices.

use serde_json::{Value, json};

use crate::bench::{Bench, column};
use crate::datasets::saying;
use crate::quiz::near;
use crate::upstream::{Reply, Upstream, chat};

/// So many rows whose right answer is "yes", and for each agent an arm of that name with these `keys`.
pub fn asking(rows: usize, agents: &[&str], keys: &str, tables: &str) -> Bench {
    let bench = Bench::new().env("OPENAI_API_KEY", "made-up-for-openai");
    let lines: String = (0..rows).map(|row| format!("Q{row},yes\n")).collect();
    bench.write("rows.csv", format!("question,answer\n{lines}"));
    bench.write("prompt.md", "{{ question }}");
    for agent in agents {
        let node = format!("kind = 'ask'\nagent = '{agent}'\nprompt = 'prompt.md'\n{keys}");
        bench.write(
            format!("{agent}.toml"),
            format!("start = 'a'\n[nodes.a]\n{node}"),
        );
    }
    let arms: Vec<_> = agents.iter().map(|agent| format!("{agent}.toml")).collect();
    bench.write("e.toml", format!("arms = {arms:?}\nrepeat = 1\ncorpus.rows = 'rows.csv'\njudge.expect = 'answer'\n{tables}\n"));
    bench
}

fn keys_seen(server: &Upstream) -> Vec<String> {
    let requests = server.requests().into_iter();
    requests
        .map(|request| {
            request
                .headers
                .get("authorization")
                .cloned()
                .unwrap_or_default()
        })
        .collect()
}

#[test]
fn three_providers_each_see_only_their_own_key() {
    let [openai, groq, gateway] = ["yes"; 3].map(saying);
    let tables = format!(
        "agents.a.model = 'openai/m'\nagents.b.model = 'groq/m'\nagents.c.model = 'gateway/m'\n\
         providers.groq.base_url = '{}'\nproviders.gateway = {{ base_url = '{}', key_env = 'GATEWAY' }}\n\
         [prices]\nm = {{ input = 1, output = 1 }}\n'groq/m' = {{ input = 2, output = 2 }}\n'gateway/m' = {{ input = 3, output = 3 }}",
        groq.url, gateway.url
    );
    let bench = asking(1, &["a", "b", "c"], "", &tables)
        .env("OPENAI_BASE_URL", &openai.url)
        .env("GROQ_API_KEY", "made-up-for-groq");
    bench
        .run("run e.toml")
        .exits(3)
        .says("there is no key for gateway. Set GATEWAY");
    let bench = bench.env("GATEWAY", "made-up-for-gateway");
    let summary = bench.json(0, "run e.toml --out run");
    for (server, name) in [(&openai, "openai"), (&groq, "groq"), (&gateway, "gateway")] {
        assert_eq!(keys_seen(server), [format!("Bearer made-up-for-{name}")]);
    }
    assert_eq!(
        column(&summary["trials"], "cost_usd"),
        json!([1e-5, 2e-5, 3e-5])
    );
    assert_eq!(summary["agents"]["b"], "builtin on groq/m");
    bench.sh("! grep -r made-up-for run").exits(0);
}

#[test]
fn a_base_url_gets_only_the_key_that_is_named_for_it() {
    let bench = asking(1, &["default"], "", "")
        .env("GROQ_API_KEY", "made-up-for-groq")
        .env("MINE", "made-up-for-me");
    for (flags, key) in [
        ("--model openai/m", ""),
        ("--model groq/m", ""),
        ("--model groq/m --key-env MINE", "Bearer made-up-for-me"),
    ] {
        let server = saying("yes");
        bench.json(0, &format!("run e.toml {flags} --base-url {}", server.url));
        assert_eq!(keys_seen(&server), [key], "{flags}");
    }
    bench
        .run("run e.toml --model grok/m")
        .exits(2)
        .says("did you mean `groq`");
    bench
        .run("run e.toml --model groq/m --key-env sk-made-up")
        .exits(2)
        .never_says("sk-made-up");
}

#[test]
fn an_agents_key_and_a_providers_price_do_not_follow_it_to_another_provider() {
    let server = saying("yes");
    let tables = format!(
        "agents.default = {{ model = 'groq/m', key_env = 'MINE' }}\nproviders.vllm.base_url = '{}'\nprices.'groq/m' = {{ input = 1, output = 1 }}",
        server.url
    );
    let bench = asking(1, &["default"], "", &tables).env("MINE", "made-up-for-me");
    assert_eq!(
        bench.json(0, "run e.toml --model vllm/m")["spent"]["cost_usd"],
        Value::Null
    );
    assert_eq!(keys_seen(&server), [""]);
}

#[test]
fn a_server_that_wants_a_key_gets_it_on_resume() {
    let server = Upstream::new(|request| match request.headers.get("authorization") {
        Some(_) => request.answer([9, 0, 1]),
        None => Reply::error(401, "Who is it?"),
    });
    let bench = asking(1, &["default"], "", "");
    bench
        .run(&format!(
            "run e.toml --model openai/m --base-url {} --out run",
            server.url
        ))
        .exits(4)
        .says("--key-env");
    bench.json(0, "resume run --key-env OPENAI_API_KEY");
}

fn request_to(model: &str, keys: &str) -> Value {
    let server = Upstream::billing([9, 0, 1]);
    asking(1, &["default"], keys, "").json(
        0,
        &format!("run e.toml --model {model} --base-url {}", server.url),
    );
    server.requests()[0].body.clone()
}

#[test]
fn each_provider_gets_the_output_limit_under_its_name_and_none_of_ours() {
    for (model, field) in [
        ("openai/gpt-5", "max_completion_tokens"),
        ("openai/tiny", "max_tokens"),
        ("mistral/m", "max_tokens"),
        ("ollama/gpt-4", "max_tokens"),
    ] {
        assert_eq!(
            request_to(model, "max_output_tokens = 7")[field],
            7,
            "{model}"
        );
        assert_eq!(request_to(model, "")[field], Value::Null, "{model}");
    }
    assert_eq!(
        request_to("anthropic/claude-haiku-4-5", "")["max_tokens"],
        64_000
    );
}

#[test]
fn a_contract_keeps_its_order_in_the_form_that_each_provider_takes() {
    let contract = "contract = { why = 'string', stars = { type = 'integer', minimum = 1 } }";
    let in_order = |text: String| text.find("why").unwrap() < text.rfind("stars\":{").unwrap();
    let openai = request_to("openai/m", contract);
    assert!(in_order(openai["response_format"].to_string()), "{openai}");
    let anthropic = &request_to("anthropic/m", contract)["output_config"]["format"]["schema"];
    assert!(
        in_order(anthropic.to_string()) && anthropic["properties"]["stars"]["minimum"].is_null()
    );
    let deepseek = request_to("deepseek/m", contract);
    assert_eq!(
        deepseek["response_format"],
        json!({ "type": "json_object" })
    );
    assert!(in_order(
        deepseek["messages"][0]["content"].as_str().unwrap().into()
    ));
}

#[test]
fn an_open_model_has_a_price_only_at_a_known_provider() {
    let server = Upstream::billing([1_000_000, 0, 0]);
    let cost = |model: &str| {
        let run = format!("run e.toml --model {model} --base-url {}", server.url);
        asking(1, &["default"], "", "").json(0, &run)["spent"]["cost_usd"].clone()
    };
    assert_eq!(
        [cost("openai/gpt-oss-120b"), cost("vllm/gpt-oss-120b")],
        [Value::Null, Value::Null]
    );
    near(&cost("groq/openai/gpt-oss-120b"), 0.15);
}

#[test]
fn requests_in_flight_share_a_server_that_is_paid_by_the_hour() {
    let server = Upstream::new(|request| {
        std::thread::sleep(std::time::Duration::from_millis(200));
        request.answer([9, 0, 1])
    });
    let bench = asking(
        8,
        &["default"],
        "",
        "agents.default.model = 'vllm/m'\nprices.m.per_hour = 3600",
    );
    let run = format!("run e.toml --cap 8 --base-url {}", server.url);
    let trial = &bench.json(0, &format!("{run} --out run"))["trials"][0];
    let dollars = trial["cost_usd"].as_f64().unwrap();
    assert!(
        dollars >= 0.2 && dollars <= trial["wall_s"].as_f64().unwrap() + 0.05,
        "{trial}"
    );
    near(
        &bench.json(0, &format!("{run} --replay run"))["trials"][0]["cost_usd"],
        dollars,
    );
}

#[test]
fn a_run_stops_at_ten_dollars_unless_that_is_lifted() {
    let usage = json!({ "prompt_tokens": 1_000_000, "completion_tokens": 0 });
    let server = Upstream::new(move |_| Reply::json(200, &chat("gpt-4o", usage.clone())));
    let bench = asking(
        6,
        &["default"],
        "",
        "agents.default.model = 'openai/gpt-4o'",
    );
    let run = format!("run e.toml --cap 1 --base-url {}", server.url);
    assert_eq!(
        bench.json(4, &format!("{run} --out run"))["spent"]["cost_usd"],
        10.0
    );
    assert_eq!(
        bench.json(0, "resume run --max-cost none")["spent"]["cost_usd"],
        15.0
    );
    bench.json(0, &format!("{run} --max-cost 20"));
}
