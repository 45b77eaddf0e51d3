//! `search` and `run --until-decided`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::bench::{Ran, column, wait_until};
use crate::quiz::{BIG, Quiz, near};
use crate::upstream::{Reply, Upstream, chat};
use crate::variants::gated;

/// No two rows ask the same, so that each request says which row it is for.
fn distinct(quiz: Quiz) -> Quiz {
    quiz.bench
        .write("prompt.md", "{{ big }}|{{ small }}|{{ item }}");
    quiz
}

fn command(quiz: &Quiz, flags: &str) -> String {
    let run = quiz.command(&format!("--out run --vary limit=0,1,2 {flags}"));
    run.replacen("run", "search", 1)
}

fn search(quiz: &Quiz, flags: &str) -> Value {
    quiz.bench.json(0, &command(quiz, flags))
}

fn asked(quiz: &Quiz) -> Vec<String> {
    let requests = quiz.upstream.requests().into_iter();
    requests.map(|request| request.body.to_string()).collect()
}

#[test]
fn the_cheapest_good_variant_is_chosen_and_only_its_holdout_is_reported() {
    let quiz = distinct(gated(100));
    let summary = search(&quiz, "");
    let search = &summary["search"];
    let chosen = json!({ "arm": "gated[limit=1]", "settings": { "limit": 1 } });
    assert_eq!(search["chosen"], chosen);
    assert_eq!(search["confirmed"], true);
    assert_eq!(search["holdout"]["items"], 90);
    assert_eq!(search["exhaustive_evaluations"], 1200);
    assert!(search["evaluations"].as_u64().unwrap() < 800);
    assert_eq!(summary["arms"], json!(["big", "gated[limit=1]"]));
    assert_eq!(column(&summary["trials"], "calls"), json!([90, 90]));
    near(&summary["trials"][0]["cost_usd"], 90.0 * BIG);
    assert_eq!(summary["decision"]["action"], "switch");

    let asked = asked(&quiz);
    assert_eq!(summary["spent"]["requests"], asked.len());
    assert_eq!(BTreeSet::from_iter(&asked).len(), asked.len());

    let mut held_out = BTreeSet::new();
    let mut raced = BTreeSet::new();
    let rounds = quiz.bench.events("run", "round").len();
    for node in quiz.bench.events("run", "node") {
        let is_last = node["trial"]["round"] == rounds;
        let items = if is_last { &mut held_out } else { &mut raced };
        items.insert(node["key"]["item"].to_string());
    }
    assert!(held_out.len() == 90 && held_out.is_disjoint(&raced));

    assert_eq!(quiz.bench.json(0, "report run"), summary);
    quiz.bench
        .run("merge run --out joined")
        .exits(2)
        .says("no shards");
    quiz.bench.run("verify run").exits(0);
    for format in [
        "text",
        "markdown",
        "html",
        "csv --per item",
        "csv --per request",
        "trace",
    ] {
        quiz.bench
            .run(&format!("report run --by kind --format {format}"))
            .exits(0);
    }
    let best = quiz
        .bench
        .sh("cd .. && routebench run cwd/run/best.toml --format json");
    let best = best.exits(0).json();
    assert_eq!(best["arms"], summary["arms"]);
    assert_eq!(column(&best["trials"], "solved"), json!([300, 300]));
}

#[test]
fn nothing_is_chosen_if_every_cheaper_variant_is_worse() {
    let quiz = Quiz::new(&[(50, "1", "1"), (50, "1", "7")]);
    let command = quiz.command("--out run").replacen("run", "search", 1);
    let summary = quiz.bench.json(0, &command);
    assert_eq!(summary["search"]["chosen"], Value::Null);
    assert_eq!(summary["search"]["confirmed"], false);
    assert_eq!(
        summary["decision"],
        json!({ "arm": "big", "action": "stay", "reason_code": "no_candidate" })
    );
    assert!(!quiz.bench.path("run/best.toml").exists());
    quiz.bench.run("report run").exits(0);

    let best = quiz
        .bench
        .json(0, &command.replace("out run", "out best --goal best"));
    assert_eq!(best["search"]["chosen"]["arm"], "big");
    assert_eq!(best["search"]["holdout"]["score"], 1.0);
}

#[test]
fn a_search_keeps_to_its_budgets_and_still_runs_the_holdout() {
    let summary = search(&distinct(gated(100)), "--max-evaluations 260");
    assert!(summary["search"]["evaluations"].as_u64().unwrap() <= 260);
    assert_eq!(summary["search"]["holdout"]["items"], 90);

    let summary = search(&distinct(gated(100)), "--max-cost 0.25");
    assert!(summary["spent"]["cost_usd"].as_f64().unwrap() <= 0.25);
    assert_eq!(summary["search"]["holdout"]["items"], 90);
}

#[test]
fn a_budget_that_cannot_pay_for_the_holdout_stops_the_search_before_it_chooses() {
    let quiz = distinct(gated(100));
    let ran = quiz.bench.run(&command(&quiz, "--max-cost 0.02"));
    ran.exits(4).says("hold-out").says("resume run --max-cost");
    let summary = quiz.bench.json(0, "resume run --max-cost 5");
    assert_eq!(summary["search"]["chosen"]["arm"], "gated[limit=1]");
}

#[test]
fn a_killed_search_ends_as_a_whole_one_and_pays_for_nothing_twice() {
    let whole = search(&distinct(gated(60)), "--cap 1");
    let quiz = distinct(gated(60));
    let mut child = quiz.bench.spawn(&command(&quiz, "--cap 1"));
    wait_until(|| quiz.upstream.requests().len() > 70);
    child.kill().unwrap();
    Ran::of(child);
    assert_eq!(
        quiz.bench.run("report run --format json").json()["status"],
        "incomplete"
    );

    let resumed = quiz.bench.json(0, "resume run");
    assert_eq!(resumed["search"], whole["search"]);
    let asked = asked(&quiz);
    let in_flight = 1;
    assert!(asked.len() <= BTreeSet::from_iter(&asked).len() + in_flight);
}

#[test]
fn the_seed_decides_the_holdout() {
    let held_out = |flags| {
        let quiz = gated(10);
        search(&quiz, flags);
        let rows = quiz.bench.rows("run", "item").into_iter();
        BTreeSet::from_iter(rows.map(|row| row["item"].clone()))
    };
    assert_eq!(held_out("--seed 1 --holdout 50%").len(), 15);
    assert_eq!(held_out("--seed 1"), held_out("--seed 1"));
    assert_ne!(held_out("--seed 1"), held_out("--seed 2"));
}

#[test]
fn what_a_search_cannot_do_is_said_before_anything_is_spent() {
    let quiz = gated(20);
    let ran = quiz.bench.run(&command(&quiz, "--dry-run")).exits(0);
    ran.says("hold-out of 18 items is too small")
        .says("hold-out of about 1");
    for (flags, words) in [
        ("--holdout 30", "a share of the rows"),
        ("--max-evaluations 39", "makes that 40"),
        ("--holdout 0", "between 0 and 1"),
        ("--repeat 2", "Leave out --repeat"),
        (
            "--vary agents.small.model=openai/unheard-of",
            "has no price",
        ),
    ] {
        quiz.bench.run(&command(&quiz, flags)).exits(2).says(words);
    }
    quiz.bench.run("search").exits(2).says("works on rows");
    assert!(quiz.upstream.requests().is_empty());
}

#[test]
fn a_run_stops_once_it_is_decided_and_reports_the_rows_that_it_took() {
    let quiz = Quiz::new(&[(600, "1", "1"), (400, "1", "7")]);
    let summary = quiz.run(0, "--until-decided");
    assert_eq!(summary["quality"][0]["reading"], "worse");
    let taken = summary["until_decided"]["items"].as_u64().unwrap();
    assert!(taken <= 100 && summary["until_decided"]["decided"] == true);
    assert_eq!(quiz.upstream.requests().len() as u64, 2 * taken);
    assert_eq!(column(&summary["trials"], "calls"), json!([taken, taken]));
    quiz.bench.run("verify run").exits(0);
}

#[test]
fn rows_that_run_out_leave_it_undecided_with_the_wider_interval() {
    let quiz = Quiz::new(&[(100, "1", "1"), (5, "1", "7"), (5, "7", "1")]);
    let summary = quiz.run(0, "--until-decided");
    assert_eq!(summary["until_decided"]["decided"], false);
    assert_eq!(column(&summary["trials"], "solved"), json!([105, 105]));
    near(&summary["trials"][0]["cost_usd"], 110.0 * BIG);
    let fixed = quiz.bench.json(0, &quiz.command("--out fixed"));
    let reach = |summary: &Value| summary["quality"][0]["interval"][1].as_f64().unwrap();
    assert!(reach(&summary) > 1.5 * reach(&fixed));
}

#[test]
fn a_variant_whose_usage_is_unknown_is_not_taken_for_free() {
    let quiz = gated(20);
    let command = quiz.command("--arm big.toml --program 'echo 1' --out run");
    let ran = quiz.bench.run(&command.replacen("run", "search", 1));
    ran.exits(4).says("cannot tell what echo costs");
    let summary = quiz.bench.run("report run --format json").json();
    assert_eq!(
        summary["search"]["race"][1]["cost_per_item_usd"],
        Value::Null
    );
}

#[test]
fn servers_that_share_a_models_name_do_not_answer_for_each_other() {
    let always = |answer: &'static str| {
        Upstream::new(move |_| {
            let mut reply = chat(
                "big",
                json!({ "prompt_tokens": 100, "completion_tokens": 10 }),
            );
            reply["choices"][0]["message"]["content"] = json!(answer);
            Reply::json(200, &reply)
        })
    };
    let servers = [always("7"), always("1")];
    let quiz = distinct(Quiz::new(&[(60, "1", "1")]));
    let mut text = "arms = ['big.toml', 'small.toml']\ncorpus.rows = 'rows.csv'\n".to_owned();
    text += "judge.expect = 'answer'\nprices.big = { input = 1, output = 1 }\n";
    for (agent, Upstream { url, .. }) in ["big", "small"].iter().zip(&servers) {
        text += &format!("agents.{agent} = {{ model = 'openai/big', base_url = '{url}' }}\n");
    }
    quiz.bench.write("e.toml", text);
    let summary = quiz.bench.json(0, "search e.toml --goal best");
    assert_eq!(summary["search"]["chosen"]["arm"], "small");
    assert_eq!(summary["replayed"], json!([]));
}

#[test]
fn a_resumed_search_takes_a_new_sample_where_a_trial_asks_the_same_again() {
    let quiz = distinct(Quiz::new(&[(10, "1", "1")]));
    let ask = "kind = 'ask', agent = 'big', prompt = 'prompt.md'";
    let wait =
        r#"[ -e "$ROUTEBENCH_CWD/resumed" ] || { touch "$ROUTEBENCH_CWD/waiting"; sleep 60; }"#;
    let arm = format!(
        "start = 'one'\nnodes.one = {{ {ask}, next = 'wait' }}\nnodes.two = {{ {ask} }}\n\
         nodes.wait = {{ kind = 'command', run = ['sh', '-c', '{wait}'], next = 'two' }}"
    );
    quiz.bench.write("big.toml", arm);
    let command = quiz
        .command("--out run --cap 1")
        .replacen("run", "search", 1);
    let mut child = quiz.bench.spawn(&command);
    wait_until(|| quiz.bench.path("waiting").exists());
    child.kill().unwrap();
    Ran::of(child);
    quiz.bench.write("resumed", "");
    assert_eq!(quiz.bench.json(0, "resume run")["replayed"], json!([]));
}

#[test]
fn a_replayed_search_that_goes_live_still_keeps_enough_for_its_holdout() {
    let quiz = distinct(gated(100));
    quiz.bench.json(0, &quiz.command("--out tape --sample 2"));
    quiz.bench
        .run(&command(&quiz, "--replay tape --max-cost 0.02"))
        .exits(4);
    let resumed = quiz.bench.run("resume run --on-miss live");
    resumed.exits(4).says("hold-out of 90 items alone");
}

#[test]
fn what_a_check_will_ask_of_a_model_is_kept_back_for_the_holdout_too() {
    // The arms' 90 held-out rows take under $0.25, and the check's 180 calls take as much again.
    let quiz = distinct(gated(100)).with("expect = 'answer'", "check = ['{{ here }}/check']");
    quiz.bench
        .write_script("check", crate::scoring::ASKS_A_MODEL);
    let ran = quiz.bench.run(&command(&quiz, "--max-cost 0.4"));
    ran.exits(4).says("hold-out of 90 items alone");
}

#[test]
fn a_corpus_scope_node_is_not_paid_for_once_for_each_batch() {
    let quiz = Quiz::new(&[(20, "1", "1")]);
    let small = quiz.bench.read("small.toml");
    let first = |work: &str| {
        let node = format!("[nodes.first]\n{work}\nscope = 'corpus'\nnext = 'small'\n");
        let arm = small.replace("start = 'small'", "start = 'first'") + &node;
        quiz.bench.write("small.toml", arm);
    };
    quiz.bench.write("plan.md", "Make a plan.");
    let search = quiz.command("--dry-run").replacen("run", "search", 1);
    for command in [search, quiz.command("--until-decided --dry-run")] {
        first("kind = 'ask'\nagent = 'big'\nprompt = 'plan.md'");
        let refused = quiz.bench.run(&command).exits(2);
        refused.says("`first`").says("would look costlier");
        quiz.bench.run(&quiz.command("--dry-run")).exits(0);
        first("kind = 'command'\nrun = ['true']");
        quiz.bench
            .run(&command)
            .exits(0)
            .says("see only that batch");
    }
}
