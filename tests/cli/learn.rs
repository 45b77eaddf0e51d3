//! Routers learned from a stored run, on rows whose replies and bills the test knows.

use serde_json::{Value, json};

use crate::bench::{column, seeded};
use crate::quiz::{BIG, Quiz, SMALL, near};

/// The small model is wrong on the rows of one kind, which are a fifth.
fn stored() -> Quiz {
    let quiz = Quiz::new(&[]);
    let row = |row: u32| format!("q{row},{},1,{},1,note {row:03}\n", row / 480, 1 + row / 480);
    let rows: String = (0..600).map(row).collect();
    quiz.bench
        .write("rows.csv", format!("id,kind,big,small,answer,note\n{rows}"));
    quiz.bench
        .write("prompt.md", "{{ big }}|{{ small }}|{{ note }}");
    quiz.run(0, "");
    quiz
}

/// A run from a tape, in which `is_wrong` says where the small model fails.
fn from_tape(
    rows: u64,
    text: impl Fn(u64) -> String,
    mut is_wrong: impl FnMut(u64) -> bool,
) -> Quiz {
    let quiz = Quiz::new(&[]).with("repeat = 1", "replay = ['tape.jsonl']");
    let (mut table, mut tape) = (String::from("id,text,answer\n"), String::new());
    for row in 0..rows {
        table += &format!("q{row},{},1\n", text(row));
        for (model, reply) in [
            ("big", "1"),
            ("small", if is_wrong(row) { "2" } else { "1" }),
        ] {
            let messages = [json!({ "role": "user", "content": text(row) })];
            tape += &format!(
                "{}\n",
                json!({ "model": model, "messages": messages, "text": reply, "input_tokens": 100, "output_tokens": 1 })
            );
        }
    }
    quiz.bench.write("rows.csv", table);
    quiz.bench.write("tape.jsonl", tape);
    quiz.bench.write("prompt.md", "{{ text }}");
    quiz.run(0, "");
    quiz
}

fn figures(summary: &Value) -> [Value; 2] {
    ["solved", "requests"].map(|field| column(&summary["trials"], field))
}

#[test]
fn a_table_is_confirmed_and_its_experiment_gives_the_same_figures_for_free() {
    let Quiz { bench, upstream } = stored();
    let learned = bench.json(0, "learn run --out router");
    let router = &learned["router"];
    assert_eq!(learned["search"]["confirmed"], true);
    assert_eq!(
        (&router["decides"], &learned["search"]["holdout"]["items"]),
        (&json!("before"), &json!(180))
    );
    assert!(["table", "threshold"].contains(&router["kind"].as_str().unwrap()));
    let kept = 1.0 - router["sent_to_baseline"].as_f64().unwrap();
    near(
        &learned["search"]["holdout"]["saving"],
        kept * (1.0 - SMALL / BIG),
    );

    assert_eq!(
        figures(&bench.json(0, "run router/best.toml")),
        figures(&learned)
    );
    assert_eq!(upstream.requests().len(), 1200);
    bench.run("check router/best.toml").exits(0);
    bench.run("learn run --out again").exits(0);
    assert_eq!(
        bench.read("again/router.json"),
        bench.read("router/router.json")
    );
    bench
        .run("learn run --out router")
        .exits(2)
        .says("never overwrites");
}

#[test]
fn deciding_after_the_call_pays_for_every_cheap_reply() {
    let bench = stored().bench;
    let learned = bench.json(0, "learn run --decide after");
    let sent = learned["router"]["sent_to_baseline"].as_f64().unwrap();
    near(
        &learned["search"]["holdout"]["saving"],
        1.0 - sent - SMALL / BIG,
    );
    assert_eq!(
        figures(&bench.json(0, "run router/best.toml")),
        figures(&learned)
    );

    let router = routebench::Router::load(bench.path("router/router.json")).unwrap();
    let row = serde_json::Map::new();
    assert_eq!(
        [Some("1"), Some("2"), None].map(|reply| router.needs_baseline(&row, reply)),
        [false, true, true]
    );
}

#[test]
fn the_word_that_makes_a_row_hard_is_found_and_shown() {
    let text = |row: u64| {
        format!(
            "case {row} is about {} today",
            ["apples", "pears", "plums", "taxes"][row as usize % 4]
        )
    };
    let bench = from_tape(600, text, |row| row % 4 == 3).bench;
    bench
        .run("learn run --decide before")
        .exits(0)
        .says("Switch to routed")
        .says("Toward big: \"taxes\"");
    assert!(bench.read("router/report.html").contains("perfect router"));
}

#[test]
fn noise_gives_no_gain_and_no_confirmed_loss() {
    let mut draw = seeded(5);
    let words = |row: u64| {
        format!(
            "{row} w{} v{}",
            "a".repeat(row as usize % 7),
            "b".repeat(row as usize % 11)
        )
    };
    let bench = from_tape(800, words, |_| draw(10) < 3).bench;
    for seed in 0..5 {
        let learned = bench.json(
            0,
            &format!("learn run --decide before --seed {seed} --out r{seed}"),
        );
        // The truth is a loss of 30 points on each row that is kept, whichever those are.
        let true_loss = 0.3 * (1.0 - learned["router"]["sent_to_baseline"].as_f64().unwrap());
        assert!(
            learned["search"]["confirmed"] == false || true_loss <= 0.05,
            "{learned}"
        );
        assert_eq!(learned["router"]["rivals"][0]["is_beaten"], false);
    }
}

#[test]
fn a_judge_alone_confirms_no_router() {
    let bench = crate::bench::Bench::new();
    bench.sh("cp -R \"$REPOSITORY/arms/examples/judged\" .; routebench run judged/experiment.toml --out run").exits(0);
    let learned = bench.json(0, "learn run --margin 90%");
    assert_eq!(learned["decision"]["reason_code"], "needs_labels");
    assert_eq!(
        figures(&bench.json(0, "run router/best.toml")),
        figures(&learned)
    );
}

#[test]
fn the_demo_says_how_many_rows_would_do_and_sets_its_cascade_beside_random_mixing() {
    let bench = crate::bench::Bench::new();
    bench.run("init tickets --demo").exits(0);
    bench.run("run tickets/experiment.toml --out run").exits(0);
    assert!(
        bench
            .read("run/report.md")
            .contains("sending rows at random to small or large")
    );
    bench
        .run("learn run --arm small")
        .exits(0)
        .says("in all would do");
}

#[test]
fn an_arm_that_solves_nothing_gets_no_router() {
    let quiz = Quiz::new(&[(100, "1", "7")]);
    quiz.run(0, "");
    quiz.bench.run("report run").never_says("routebench learn");
    quiz.bench
        .run("learn run")
        .exits(2)
        .says("Stay with the baseline");
}

#[test]
fn an_arm_that_asks_once_for_all_rows_is_neither_routed_nor_sharded() {
    let quiz = Quiz::new(&[(60, "1", "1")]);
    let plan = "[nodes.plan]\nkind = 'ask'\nagent = 'big'\nscope = 'corpus'\nprompt = 'plan.md'\nnext = 'small'\n";
    let small = quiz
        .bench
        .read("small.toml")
        .replace("start = 'small'", "start = 'plan'");
    quiz.bench.write("small.toml", format!("{small}\n{plan}"));
    quiz.bench.write("plan.md", "a plan|a plan");
    quiz.bench
        .run(&quiz.command("--shard 1/2"))
        .exits(2)
        .says("without rounds or shards");
    quiz.run(0, "");
    quiz.bench
        .run("learn run")
        .exits(2)
        .says("once for all rows");
}
