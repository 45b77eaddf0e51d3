//! Datasets as they are published, and the experiment that `init --rows` writes for each.

use serde_json::{Value, json};

use crate::bench::Bench;
use crate::quiz::scores;
use crate::upstream::{Reply, Upstream, chat};

/// A model that says `reply` to everything.
pub fn saying(reply: &str) -> Upstream {
    let mut body = chat("m", json!({ "prompt_tokens": 9, "completion_tokens": 1 }));
    body["choices"][0]["message"]["content"] = reply.into();
    Upstream::new(move |_| Reply::json(200, &body))
}

/// What the baseline that `init` wrote sends first, when `answer` is right for each row.
#[track_caller]
fn first_request(name: &str, rows: &str, flags: &str, answer: &str) -> String {
    let bench = Bench::new().env("OPENAI_API_KEY", "sk-made-up-for-tests");
    bench.write(name, rows);
    let init = bench.run(&format!("init quiz --rows {name} {flags}"));
    init.exits(0)
        .says("The first prompt:")
        .says("Its right answer");
    let experiment = bench
        .read("quiz/experiment.toml")
        .replace("\"offline\"", "\"openai/m\"");
    bench.write("quiz/experiment.toml", experiment);
    let model = saying(&format!("Let me see.\n\n**ANSWER:** {answer}"));
    bench.json(
        0,
        &format!(
            "run quiz --arm quiz/big.toml --cap 1 --out run --base-url {}",
            model.url
        ),
    );
    assert!(
        scores(&bench).iter().all(|score| score.parse() == Ok(1.0)),
        "{rows}"
    );
    let body = &model.requests()[0].body;
    let texts = body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|message| message["content"].as_str());
    Vec::from_iter(texts).join("\n")
}

fn line(row: Value) -> String {
    format!("{row}\n")
}

#[test]
fn a_model_that_knows_the_answers_scores_in_full_on_what_init_writes() {
    let gsm8k = line(
        json!({ "question": "How many?", "answer": "3 * 400 = <<3*400=1200>>1200\n#### 1,200" }),
    );
    let math = line(
        json!({ "problem": "Half?", "level": "Level 1", "solution": "So it is $\\boxed{\\frac{1}{2}}$." }),
    );
    let mmlu = line(
        json!({ "question": "Which?", "subject": "trees", "choices": ["oak", "elm"], "answer": 0 }),
    );
    let arc = line(
        json!({ "id": "a", "question": "Which?", "choices": { "text": ["oak", "elm"], "label": ["A", "B"] }, "answerKey": "B" }),
    );
    let bbh = line(
        json!({ "canary": "x", "examples": [{ "input": "Which?\nOptions:\n(A) oak\n(B) elm", "target": "(B)" }] }),
    );
    let alpaca = line(json!({ "instruction": "Translate.", "input": "chat", "output": "cat" }));
    let squad = line(
        json!({ "context": "It rains.", "question": "What?", "answers": { "text": ["rain", "rains"], "answer_start": [3, 3] } }),
    );
    let chat =
        line(json!({ "input": [{ "role": "user", "content": "Say \"no\"." }], "ideal": "no" }));
    let fields = line(json!({ "text": "Ann is 3.", "expected": { "name": "Ann", "age": 3 } }));
    for (name, rows, answer, shown) in [
        (
            "a.jsonl",
            &*gsm8k,
            "1200",
            "How many?\n\nAnswer with a number.",
        ),
        ("a.jsonl", &math, "0.5", "Half?\n"),
        ("a.jsonl", &mmlu, "A", "Which?\nA. oak\nB. elm\n"),
        ("a.jsonl", &arc, "(B) elm", "Which?\nA. oak\nB. elm\n"),
        ("a.json", &bbh, "B", "(A) oak\n(B) elm\n"),
        (
            "a.jsonl",
            &alpaca,
            "Cat.",
            "instruction: Translate.\ninput: chat\n",
        ),
        (
            "a.jsonl",
            &squad,
            "rains",
            "context: It rains.\nquestion: What?\n",
        ),
        ("a.jsonl", &chat, "no", "Say \"no\"."),
        (
            "a.jsonl",
            &fields,
            r#"{"age": 3, "name": "Ann"}"#,
            "Its keys are: name, age.",
        ),
        (
            "a.csv",
            "question,A,B,C,D,E,answer\nWhich?,a,b,c,d,fir,E\n",
            "E",
            "D. d\nE. fir\n",
        ),
        (
            "a.csv",
            "Item,Category\nkettle,kitchen\n",
            "kitchen",
            "kettle\n",
        ),
    ] {
        let sent = first_request(name, rows, "", answer);
        assert!(sent.contains(shown), "{shown:?} is not in {sent:?}");
    }
}

#[test]
fn init_lists_the_labels_and_shows_no_column_that_gives_one_away() {
    let bench = Bench::new();
    bench.write(
        "a.csv",
        "text,label,label_text\nfine,1,glad\nbad,0,sad\ngood,1,glad\npoor,0,sad\n",
    );
    bench
        .run("init quiz --rows a.csv")
        .exits(0)
        .says("one of these: glad | sad");
    assert!(!bench.read("quiz/question.md").contains("label"));
}

#[test]
fn init_lists_no_answers_that_are_no_classes_and_takes_any_alias() {
    let bench = Bench::new();
    bench.write(
        "a.csv",
        "question,answer\na,yes\nb,yes\nc,no\nd,no\ne,no\nf,Oslo\n",
    );
    bench
        .run("init quiz --rows a.csv")
        .exits(0)
        .never_says("Oslo");
    let trivia =
        line(json!({ "question": "Who?", "answer": { "aliases": ["Bob"], "value": "Robert" } }));
    assert!(!first_request("a.jsonl", &trivia, "", "Bob").contains("aliases"));
}

#[test]
fn init_asks_where_it_cannot_tell() {
    let essay = format!("question,answer\nWhy?,{}\n", "word ".repeat(30));
    for (rows, cause) in [
        ("review,stars,mood\nfine,5,glad\n", "--answer"),
        ("question,hint,answer\nWhy?,think,so\n", "may see `hint`"),
        ("text,label\na,0\nb,1\nc,0\nd,1\n", "holds codes"),
        (
            "question,distractor1,correct_answer\nWhich?,oak,elm\n",
            "wrong options",
        ),
        (
            "question,A,B,C,answer\nWhich?,oak,elm,fir,1\n",
            "which options",
        ),
        (&essay, "free text"),
    ] {
        let bench = Bench::new();
        bench.write("a.csv", rows);
        bench.run("init quiz --rows a.csv").exits(2).says(cause);
        assert!(!bench.path("quiz").exists());
    }
    let sent = first_request(
        "a.csv",
        "review,stars,mood\nfine,5,glad\n",
        "--question review --answer mood",
        "glad",
    );
    assert!(sent.starts_with("fine\n") && !sent.contains('5'), "{sent}");
}

/// What a program gets of each row, and the run's end.
fn run_on(name: &str, rows: &str) -> crate::bench::Ran {
    let bench = Bench::new();
    bench.write(name, rows);
    bench.write(
        "e.toml",
        format!("repeat = 1\n[corpus]\nrows = '{name}'\n[judge]\nexpect = 'answer'\n"),
    );
    bench.run("run e.toml --program 'echo 4' --model offline --format json")
}

#[test]
fn no_row_is_taken_for_the_header_or_dropped() {
    for (rows, cause) in [
        ("question,answer\na,4\nb,c,4\nd,4\ne,4\n", "line 3"),
        ("What is 2 + 2?,4\nWhat is 1 + 3?,4\n", "header"),
        ("question,answer\na,4\nb,4\nTotal,8\n", "a total"),
        ("question,answer\na,4\nb,#DIV/0!\n", "spreadsheet's error"),
    ] {
        run_on("a.csv", rows).exits(2).says(cause);
    }
}

#[test]
fn the_same_rows_have_one_fingerprint_in_each_text_format() {
    let rows = r#"{"question": "a", "answer": 4}, {"question": "b", "answer": 4}"#;
    let fingerprint =
        |name, rows: &str| run_on(name, rows).exits(0).json()["corpus"]["fingerprint"].clone();
    let expected = fingerprint("a.csv", "question,answer\na,4\nb,4\n");
    assert!(expected.is_string(), "{expected}");
    for text in [
        format!("[{rows}]"),
        format!("{{\n\"name\": \"x\",\n\"data\": [{rows}]}}"),
        rows.replace("}, ", "}\n"),
    ] {
        assert_eq!(fingerprint("a.json", &text), expected, "{text}");
    }
}
