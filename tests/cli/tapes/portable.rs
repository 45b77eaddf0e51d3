//! The portable tape, in and out.

use std::io::Write;

use serde_json::{Value, json};

use super::{assert_is_free_copy, export, line, replaying, tape};
use crate::quiz::Quiz;

fn gzip(text: &str) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    gzip.finish().unwrap()
}

#[test]
fn a_runs_portable_tape_has_the_documented_fields_and_replays_it() {
    let quiz = Quiz::new(&[(2, "1", "2")]).with("repeat = 1", "repeat = 2");
    let original = quiz.run(0, "");
    let lines = export(&quiz.bench, "run");
    assert_eq!(lines.len(), 8);
    let is_wanted =
        |line: &Value| line["arm"] == "small" && line["item"] == "q001" && line["repeat"] == 2;
    let found = lines.into_iter().find(is_wanted).unwrap();
    assert!(found["latency_s"].as_f64().unwrap() > 0.0);
    let rest = json!({ "model": "small", "arm": "small", "item": "q001", "repeat": 2,
        "cap": 8, "node": "small", "settings": {},
        "latency_s": found["latency_s"], "recording": found["recording"] });
    assert_eq!(found, line("1|2|q001", "2", rest));
    assert_is_free_copy(
        &quiz.bench.json(0, "run e.toml --replay run.jsonl"),
        &original,
    );
}

#[test]
fn a_tape_as_users_save_it_gives_what_a_clean_one_does() {
    let lines = [line("é", "sí", json!({})), line("b", "no", json!({}))];
    let clean = tape(&lines);
    let (first, second) = clean.split_at(clean.find('\n').unwrap() + 1);
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let from_a_frame = json!({ "input_tokens": 100.0, "repeat": 1.0, "temperature": null,
        "arm": null, "item": null, "cost": 0.1 });
    let in_parts =
        json!({ "messages": [{ "role": "user", "content": [{ "type": "text", "text": "b" }] }] });
    let files: [(&str, Vec<u8>); 7] = [
        ("notepad.txt", windows.clone().into()),
        (
            "powershell.jsonl",
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ),
        (
            "joined.jsonl",
            format!("\u{feff}{first}\u{feff}{second}").into(),
        ),
        (
            "with gaps.jsonl",
            format!("\n{first} \n\n  {}", second.trim()).into(),
        ),
        ("TAPE.JSONL.GZ", gzip(&clean)),
        ("joined.jsonl.gz", [gzip(first), gzip(second)].concat()),
        (
            "log.jsonl",
            tape(&[line("é", "sí", from_a_frame), line("", "no", in_parts)]).into(),
        ),
    ];
    let bench = replaying(&lines, "", &["a,é,sí", "b,b,no"]);
    let original = bench.json(0, "run e.toml");
    assert_eq!(original["trials"][0]["solved"], 2);
    for (name, bytes) in files {
        bench.write(name, bytes);
        assert_is_free_copy(
            &bench.json(0, &format!("run e.toml --replay '{name}'")),
            &original,
        );
    }
}

#[test]
fn a_bad_line_gets_its_number_and_its_cause() {
    let good = line("q", "yes", json!({})).to_string();
    let with = |fields: Value| line("q", "yes", fields).to_string();
    let cases = [
        (good[..30].to_owned(), "it is not valid JSON"),
        (format!("[{good}]"), "it is no JSON object"),
        (format!("{good},"), "more follows its JSON object"),
        (
            good.replace("\"text\"", "\"reply\""),
            "missing field `text`",
        ),
        (with(json!({ "text": null })), "`text`: invalid type: null"),
        (
            with(json!({ "input_tokens": -1 })),
            "`input_tokens`: -1 is no whole number",
        ),
        (with(json!({ "input_tokens": 1e30 })), "`input_tokens`:"),
        (
            with(json!({ "output_tokens": "9" })),
            "`output_tokens`: \"9\" is no whole number",
        ),
        (with(json!({ "messages": [] })), "`messages` is empty"),
        (
            with(json!({ "messages": [{ "content": "q" }] })),
            "a message has no `role`",
        ),
        (
            with(json!({ "messages": [{ "role": "user" }] })),
            "a message has no text",
        ),
        (
            with(json!({ "cache_read_tokens": 101 })),
            "more tokens are cached",
        ),
        (
            with(json!({ "reasoning_tokens": 11 })),
            "`reasoning_tokens` is above",
        ),
        (with(json!({ "repeat": 0 })), "`repeat` counts from 1"),
        (
            with(json!({ "confidence": 93 })),
            "`confidence` is no probability",
        ),
        (
            with(json!({ "latency_s": -1 })),
            "`latency_s` is no number of seconds",
        ),
    ];
    let bench = replaying(&[], "", &["a,q,yes"]);
    for (bad, why) in cases {
        bench.write("tape.jsonl", format!("{good}\n\n{bad}\n{good}\n"));
        let ran = bench.run("run e.toml --out run").exits(2);
        ran.says(&format!("tape.jsonl, line 3: {why}"));
    }
    assert!(!bench.path("run").exists());
}

#[test]
fn a_file_that_is_no_tape_gets_its_cause() {
    let good = tape(&[line("q", "yes", json!({}))]);
    let packed = gzip(&good);
    let files: [(&str, &[u8], &str); 5] = [
        ("empty.jsonl", b"\n", "holds no recording"),
        (
            "latin.jsonl",
            b"{\"text\": \"\xe9\"}\n",
            "line 1: it is not UTF-8",
        ),
        ("packed.jsonl", &packed, "it is compressed"),
        ("cut.jsonl.gz", &packed[..packed.len() - 4], "cut short"),
        ("plain.jsonl.gz", good.as_bytes(), "gzip"),
    ];
    let bench = replaying(&[], "", &["a,q,yes"]);
    for (name, bytes, why) in files {
        bench.write(name, bytes);
        bench
            .run(&format!("run e.toml --replay {name}"))
            .exits(2)
            .says(name)
            .says(why);
    }
    bench
        .run("run e.toml --replay absent")
        .exits(2)
        .says("cannot replay absent");
}
