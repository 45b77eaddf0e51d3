//! Replies as models really write them, and checks that go wrong.

use serde_json::{Value, json};

use crate::bench::{Bench, warning};
use crate::datasets::saying;
use crate::quiz::scores;
use crate::upstream::Upstream;

/// One `ask` arm with these `keys`, on the rows, under these keys of `[judge]`.
fn quiz(rows: &[Value], keys: &str, judge: &str) -> Bench {
    let bench = Bench::new();
    bench.write("rows.json", json!(rows).to_string());
    bench.write("prompt.md", "{{ item }}");
    bench.write(
        "arm.toml",
        format!("start = 'a'\n[nodes.a]\nkind = 'ask'\n{keys}\n"),
    );
    bench.write(
        "e.toml",
        format!(
            "arms = ['arm.toml']\nrepeat = 1\n[corpus]\nrows = 'rows.json'\n[judge]\n{judge}\n"
        ),
    );
    ["OPENAI", "ANTHROPIC", "GEMINI"]
        .iter()
        .fold(bench, |bench, provider| {
            bench.env(&format!("{provider}_API_KEY"), "sk-made-up-for-tests")
        })
}

const PROMPT: &str = "prompt = 'prompt.md'";

fn answered(bench: &Bench, code: i32, reply: &str) -> Value {
    let model = saying(reply);
    bench.json(
        code,
        &format!(
            "run e.toml --model openai/m --base-url {} --out run",
            model.url
        ),
    )
}

#[test]
fn thinking_is_never_the_answer() {
    for (reply, score) in [
        ("<think>Paris?</think>Lyon", 0.0),
        ("Paris?</think>Lyon", 0.0),
        ("<think>Lyon?</think>Paris", 1.0),
    ] {
        let bench = quiz(
            &[json!({ "answer": "Paris" })],
            PROMPT,
            "expect = 'answer'\nmatch = 'contains'",
        );
        assert_eq!(
            answered(&bench, 0, reply)["trials"][0]["score"],
            score,
            "{reply}"
        );
    }
}

#[test]
fn the_first_screen_says_when_no_answer_can_be_found() {
    let bench = quiz(
        &vec![json!({ "answer": "B" }); 4],
        PROMPT,
        "expect = 'answer'\nmatch = 'choice'",
    );
    let summary = answered(&bench, 0, "It is the second one.");
    assert!(
        warning(&summary, "no_answer_found")
            .unwrap()
            .contains("It is the second one.")
    );
}

#[test]
fn the_report_shows_which_fields_an_arm_loses() {
    let bench = quiz(
        &[json!({ "answer": { "name": "Ann", "age": 3 } })],
        PROMPT,
        "expect = 'answer'\nmatch = 'json'",
    );
    let summary = answered(
        &bench,
        0,
        "Here:\n```json\n{\"age\": 4, \"name\": \"ann\"}\n```",
    );
    assert_eq!(summary["trials"][0]["score"], 0.5);
    let fields = json!([{ "name": "age", "score": 0.0 }, { "name": "name", "score": 1.0 }]);
    let mut found = summary["scorecards"][0]["fields"]
        .as_array()
        .unwrap()
        .clone();
    found.sort_by_key(|field| field["name"].to_string());
    assert_eq!(json!(found), fields);
    bench
        .run("report run --format markdown")
        .says("Score by field");
}

#[test]
fn a_check_gives_named_scores_or_no_verdict() {
    let check = |script: &str| {
        let bench = quiz(
            &[json!({ "question": "a" })],
            PROMPT,
            "check = ['python3', '{{ here }}/check.py']",
        );
        bench.write("check.py", script);
        bench
    };
    let named = check(r#"print('{"scores": {"facts": 1, "tone": 0}}')"#);
    assert_eq!(
        answered(&named, 0, "x")["scorecards"][0]["fields"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(
        answered(&check("assert False"), 0, "x")["trials"][0]["score"],
        0.0
    );
    for script in [
        "{}['missing']",
        "import missing",
        r#"print('{"score": 20}')"#,
    ] {
        let bench = check(script);
        answered(&bench, 4, "x");
        assert_eq!(scores(&bench), [""], "{script}");
    }
}

#[test]
fn a_conversation_with_tools_and_images_is_sent_in_each_api() {
    let call = json!({ "id": "c1", "type": "function", "function": { "name": "weather", "arguments": "{\"city\": \"Oslo\"}" } });
    let row = json!({
        "chat": [
            { "role": "system", "content": "Be brief." },
            { "role": "user", "content": "Is it cold?" },
            { "role": "assistant", "content": null, "tool_calls": [call] },
            { "role": "tool", "tool_call_id": "c1", "content": "minus 3" },
            { "role": "user", "content": "And here?" },
        ],
        "offered": [{ "type": "function", "function": { "name": "weather", "parameters": { "type": "object", "properties": {} } } }],
        "picture": "data:image/png;base64,AAAA",
    });
    for (agent, expected) in [
        (
            "model = 'openai/m'\napi = 'chat'",
            [
                ("/messages/3/tool_call_id", "c1"),
                ("/tools/0/function/name", "weather"),
                ("/messages/0/content", "Be brief."),
            ],
        ),
        (
            "model = 'openai/m'\napi = 'responses'",
            [
                ("/input/2/output", "minus 3"),
                ("/tools/0/name", "weather"),
                ("/instructions", "Be brief."),
            ],
        ),
        (
            "model = 'anthropic/m'",
            [
                ("/messages/1/content/0/input/city", "Oslo"),
                ("/tools/0/name", "weather"),
                ("/messages/2/content/0/tool_use_id", "c1"),
            ],
        ),
        (
            "model = 'google/m'",
            [
                ("/contents/1/parts/0/functionCall/args/city", "Oslo"),
                ("/tools/0/functionDeclarations/0/name", "weather"),
                ("/systemInstruction/parts/0/text", "Be brief."),
            ],
        ),
    ] {
        let keys = "messages = 'chat'\ntools = 'offered'\nimages = 'picture'";
        let bench = quiz(
            std::slice::from_ref(&row),
            keys,
            &format!("[agents.default]\n{agent}"),
        );
        let model = Upstream::billing([9, 0, 1]);
        bench.json(0, &format!("run e.toml --base-url {}", model.url));
        let body = &model.requests()[0].body;
        for (pointer, value) in expected {
            assert_eq!(
                body.pointer(pointer),
                Some(&json!(value)),
                "{pointer} of {body}"
            );
        }
        assert_eq!(body.to_string().matches("AAAA").count(), 1, "{body}");
    }
}
