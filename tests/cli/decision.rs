//! The safeguards of the decision, from an experiment's file to the first screen.

use std::collections::{BTreeSet, HashSet};
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::bench::{column, saving};
use crate::quiz::{Quiz, near};
use crate::upstream::{Reply, Request, Upstream, chat};

/// Both models are right on so many rows.
fn equal_arms(rows: usize) -> Quiz {
    Quiz::new(&[(rows, "1", "1")])
}

/// Adds a column to the rows.
fn add_column(quiz: &Quiz, name: &str, cell: impl Fn(usize) -> String) {
    let rows = quiz.bench.read("rows.csv");
    let mut lines = rows.lines();
    let head = format!("{},{name}\n", lines.next().unwrap());
    let lines = lines.enumerate();
    let body = lines.map(|(row, line)| format!("{line},{}\n", cell(row)));
    quiz.bench
        .write("rows.csv", head + &body.collect::<String>());
}

#[test]
fn copies_count_once_unless_grouping_is_off() {
    let run = |key: &str| {
        let quiz = equal_arms(100).with("[corpus]\n", &format!("[corpus]\n{key}\n"));
        add_column(&quiz, "question", |row| {
            format!("{}why {}", " ".repeat(row % 2), row % 5)
        });
        quiz.bench
            .write("prompt.md", "{{ big }}|{{ small }}|{{ question }}");
        (quiz.run(0, ""), quiz)
    };
    let (summary, quiz) = run("");
    assert_eq!(summary["decision"]["action"], "measure_more");
    assert_eq!(summary["quality"][0]["groups"], 5);
    let said = quiz.bench.run("report run");
    said.says("small would be advised, but the 100 rows count as 5 groups");
    assert_eq!(run("group = false").0["decision"]["action"], "switch");
}

#[test]
fn a_shared_document_or_a_named_column_makes_the_groups() {
    let groups = |key: &str, words: usize, values: usize| {
        let quiz = equal_arms(60).with("[corpus]\n", &format!("[corpus]\n{key}\n"));
        add_column(&quiz, "Source Text", |row| {
            format!("{}{}", "word ".repeat(words), row % values)
        });
        quiz.run(0, "")["quality"][0]["groups"].clone()
    };
    assert_eq!(groups("", 40, 12), 12);
    // A short text is a category, and a long one with few values an instruction.
    assert_eq!(groups("", 1, 12), 60);
    assert_eq!(groups("", 40, 9), 60);
    assert_eq!(groups("group = 'source_text'", 1, 4), 4);
}

#[test]
fn a_slip_in_the_name_of_a_group_or_class_is_refused() {
    for (table, key) in [
        ("[corpus]\n", "group = 'knd'"),
        ("[judge]\n", "classes = ['knd']"),
    ] {
        let quiz = equal_arms(4).with(table, &format!("{table}{key}\n"));
        quiz.bench
            .run(&quiz.command(""))
            .exits(2)
            .says("no column `knd`");
    }
}

#[test]
fn a_holdout_keeps_each_group_together() {
    let quiz = equal_arms(70).with("[corpus]\n", "[corpus]\ngroup = 'doc'\n");
    add_column(&quiz, "doc", |row| (row % 10).to_string());
    let search = format!(
        "search e.toml --base-url {} --holdout 0.25 --out run",
        quiz.upstream.url
    );
    quiz.bench.run(&search).exits(0);
    let rows = quiz.bench.rows("run", "item");
    let held_out: BTreeSet<_> = rows.iter().map(|row| row["item"].clone()).collect();
    let documents: BTreeSet<_> = held_out.iter().map(|id| id.chars().last()).collect();
    assert_eq!((held_out.len(), documents.len()), (21, 3));
}

#[test]
fn each_distinct_look_of_a_replayed_run_counts_once() {
    let quiz = equal_arms(60);
    let comparisons = |flags: &str| {
        let summary = quiz.bench.json(0, &quiz.command(flags));
        summary["quality"][0]["comparisons"].clone()
    };
    assert_eq!(comparisons("--sample 20 --out pilot"), 1);
    assert_eq!(
        comparisons("--sample 50 --replay pilot --on-miss live --out first"),
        1
    );
    assert_eq!(comparisons("--replay first --on-miss live --out second"), 2);
    assert_eq!(comparisons("--replay second --out again"), 2);
    assert_eq!(
        comparisons("--replay again --arm big.toml --arm cascade.toml"),
        3
    );
    quiz.bench.run("report second").says(
        "small would be advised, but the intervals are widened for 2 comparisons on these rows, 1 of \
         them in runs that were replayed",
    );
}

#[test]
fn a_lost_class_is_a_veto_where_it_is_listed_and_a_marked_line_under_by() {
    let runs = [(500, "1", "1"), (10, "1", "0")];
    let quiz = Quiz::new(&runs);
    assert_eq!(quiz.run(0, "")["decision"]["action"], "switch");
    quiz.bench
        .run("report run --by kind")
        .says("Switch to small")
        .says("on the 10 rows whose kind is \"1\" it scores 0.0% against 100.0%");

    let quiz = Quiz::new(&runs).with("[judge]\n", "[judge]\nclasses = ['kind']\n");
    let summary = quiz.run(1, "--gate 'cost>=50%' --gate 'quality>=-5%'");
    assert_eq!(summary["decision"]["reason_code"], "class_lost");
    assert_eq!(column(&summary["gates"], "passed"), json!([false, false]));
    let answer = summary["answer"].as_str().unwrap();
    assert!(answer.starts_with("Stay with big: small is ruled out, since on the 10 rows"));
}

#[test]
fn a_pull_request_comment_opens_with_each_gate() {
    let quiz = equal_arms(60);
    let flags = "--out run --format markdown --gate 'cost>=50%' --gate 'calls>=10%'";
    let comment = quiz.bench.run(&quiz.command(flags)).exits(1).stdout;
    let lines: Vec<_> = comment.lines().collect();
    assert!(
        lines[0].starts_with(
            "- Gate `cost>=50%` passed: for small at cap 8, the saving in cost is 90.0%"
        )
    );
    assert!(lines[1].starts_with(
        "- Gate `calls>=10%` FAILED: for small at cap 8, the saving in calls is 0.0%"
    ));
    assert_eq!(comment, quiz.bench.read("run/report.md"));
}

#[test]
fn a_run_until_decided_goes_on_past_a_sure_loss_that_is_inside_the_margin() {
    let quiz = Quiz::new(&[(170, "1", "1"), (30, "1", "0")]);
    let summary = quiz.run(0, "--until-decided --margin 30%");
    assert_eq!(summary["decision"]["action"], "switch");
    assert_eq!(summary["until_decided"]["decided"], true);
}

/// A provider that takes four bytes for a token, and caches blocks of 128 from 1,024 tokens on.
fn caching_provider() -> Upstream {
    let cached = Mutex::new(HashSet::<String>::new());
    Upstream::new(move |request: &Request| {
        let prompt = request.body["messages"][0]["content"].as_str().unwrap();
        let ends = (4096..=prompt.len()).step_by(512);
        let mut cached = cached.lock().unwrap();
        let hits = ends.filter(|end| !cached.insert(prompt[..*end].to_owned()));
        let usage = json!({
            "prompt_tokens": prompt.len() / 4,
            "prompt_tokens_details": { "cached_tokens": hits.max().unwrap_or(0) / 4 },
            "completion_tokens": 1,
        });
        let mut reply = chat("big", usage);
        reply["choices"][0]["message"]["content"] = json!("1");
        Reply::json(200, &reply)
    })
}

/// Two arms of one model, with these prompts, in which `POLICY` stands for 2,000 tokens.
fn run_with_cache(prompts: [&str; 2], flags: &str) -> (Value, Quiz) {
    let mut quiz = equal_arms(60).with("input = 10\n", "input = 10\ncache_read = 1\n");
    quiz.upstream = caching_provider();
    for (arm, prompt) in ["big", "small"].into_iter().zip(prompts) {
        let graph =
            format!("start = 'ask'\n[nodes.ask]\nkind = 'ask'\nagent = 'big'\nprompt = '{arm}.md'");
        quiz.bench.write(format!("{arm}.toml"), graph);
        let prompt = prompt.replace("POLICY", &"rule".repeat(2000));
        quiz.bench.write(
            format!("{arm}.md"),
            prompt.replace("ROW", &"{{ id }}".repeat(200)),
        );
    }
    let quiz = quiz.with("[agents.small]\nmodel = 'openai/small'\n", "");
    (quiz.run(0, flags), quiz)
}

#[test]
fn a_twin_saves_nothing_by_the_cache_that_the_baseline_filled() {
    for prompt in ["ROW POLICY", "POLICY ROW"] {
        let (summary, quiz) = run_with_cache([prompt; 2], "");
        assert!(saving(&summary, "cost_usd")["saving"].as_f64() > Some(0.3));
        assert!(saving(&summary, "cost_adjusted_usd")["saving"].as_f64() < Some(0.1));
        assert_eq!(
            column(&summary["trials"], "inherited_cache"),
            json!([false, true])
        );
        assert_ne!(summary["decision"]["action"], "switch", "{prompt}");
        quiz.bench.run("report run --gate 'cost_usd>=10%'").exits(1);
    }
}

#[test]
fn shared_text_at_the_front_saves_and_the_volume_is_that_of_a_cold_cache() {
    let (summary, quiz) = run_with_cache(["ROW POLICY", "POLICY ROW"], "--repeat 3");
    assert_eq!(summary["decision"]["action"], "switch");
    let projected = quiz
        .bench
        .json(0, "report run --volume 600 --gate 'cost_usd>=40%'");
    // A prompt has 2,200 tokens, at $10 a million.
    near(&projected["projection"][0]["cost_usd"], 600.0 * 0.022);
    let adjusted = saving(&summary, "cost_adjusted_usd");
    near(
        &projected["projection"][1]["cost_usd"],
        10.0 * adjusted["mean"].as_f64().unwrap(),
    );
}
