//! A score for each row: `expect`, `check`, and scoring again.

use serde_json::{Value, json};

use crate::bench::{Bench, column};
use crate::quiz::{BIG, Quiz, near, scores};

/// One arm that replies with the column `say`.
fn matching(how: &str, rows: &[(&str, &str)]) -> Bench {
    let bench = Bench::new();
    let line = |(say, answer): &(_, _)| format!("{}\n", json!({ "say": say, "answer": answer }));
    bench.write("rows.jsonl", rows.iter().map(line).collect::<String>());
    bench.write(
        "e.toml",
        "arms = [{ program = 'cat' }]\nrepeat = 1\ncorpus.rows = 'rows.jsonl'\n",
    );
    bench.and(&format!(
        "[judge]\nexpect = 'answer'\nfield = 'say'\nmatch = '{how}'"
    ))
}

/// One arm, and a shell script as its check. The script's argument is the row's id.
fn checked(rows: usize, script: &str) -> Quiz {
    let check = "check = ['{{ here }}/check', '{{ item }}']";
    let quiz = Quiz::new(&[(rows, "1", "1")]).with("expect = 'answer'", check);
    quiz.bench.write_script("check", script);
    quiz.with(", 'small.toml'", "")
}

#[test]
fn each_match_takes_what_it_should_and_no_more() {
    let exact = [
        (" PARIS\n", "Paris"),
        ("Zoë", "ZOË"),
        ("It is Paris", "Paris"),
        ("1.0", "1"),
    ];
    let number = [
        ("3, so $1,234.50.", "1234.5"),
        ("-7", "-7.0"),
        ("7", "-7"),
        ("5 or 6", "5"),
    ];
    let contains = [
        ("It is PARIS.", "Paris"),
        ("Paris", " paris "),
        ("Par", "Paris"),
        ("", "a"),
    ];
    for (how, rows) in [("exact", exact), ("number", number), ("contains", contains)] {
        let bench = matching(how, &rows);
        bench.json(0, "run e.toml --out run");
        assert_eq!(scores(&bench), ["1", "1", "0", "0"], "{how}");
    }
}

#[test]
fn a_right_answer_that_would_be_misread_as_a_number_is_refused() {
    for cell in ["1,5", "10:30", "1 234", "1.234.567", "(12)", "many"] {
        let bench = matching("number", &[("1", "1"), ("1", cell)]);
        bench
            .run("run e.toml")
            .exits(2)
            .says("line 2: its `answer`");
    }
}

#[test]
fn a_check_scores_by_its_exit_code_or_by_what_it_prints() {
    let script = "case $1 in q001) exit 1;; q002) echo log; echo '{\"score\": 0.5}';; esac";
    let quiz = checked(3, script);
    let trial = &quiz.run(0, "")["trials"][0];
    assert_eq!(scores(&quiz.bench), ["1", "0", "0.5"]);
    assert_eq!(
        (&trial["solved"], &trial["score"]),
        (&json!(1), &json!(0.5))
    );
}

#[test]
fn a_check_sees_the_whole_row_whatever_the_arm_says_of_it() {
    let quiz = checked(1, "cat >\"$HOME/seen\"").with("[corpus]", "[corpus]\nhidden = ['answer']");
    quiz.bench.write_script(
        "bin/app",
        r#"echo '{"answer": "2", "item": "x", "reply": "2"}'"#,
    );
    quiz.run(0, "--program app");
    let seen: Value = serde_json::from_str(&quiz.bench.read("../home/seen")).unwrap();
    let fields = ["item", "answer", "kind", "reply"].map(|name| &seen[name]);
    assert_eq!(json!(fields), json!(["q000", "1", "0", "2"]));
}

#[test]
fn no_verdict_is_no_zero_and_holds_every_gate_until_it_is_mended() {
    for (mend, fault) in [("resume", "exit 2"), ("verify", "echo '{\"score\": 7}'")] {
        let quiz = checked(4, &format!("if [ $1 = q001 ]; then {fault}; fi"));
        let bench = &quiz.bench;
        let summary = quiz.run(4, "--arm big.toml --arm small.toml --repeat 2");
        assert_eq!(
            column(&summary["trials"], "score"),
            json!([1.0, 1.0, 1.0, 1.0])
        );
        assert_eq!(
            column(&summary["scorecards"], "solved_every_time"),
            json!([1.0, 1.0])
        );
        assert_eq!(summary["quality"][0]["items"], 3);
        assert_eq!(scores(bench)[..4], ["1", "", "1", "1"]);
        let gate = "report run --gate 'quality>=-90%'";
        bench.run(gate).exits(1).says("no verdict on 1 item: q001");
        bench
            .run("verify run")
            .exits(4)
            .says("no verdict on 4 rows");

        bench.write_script("check", "true");
        bench.run(&format!("{mend} run")).exits(0);
        bench.run(gate).exits(0);
        assert_eq!(scores(bench), ["1"; 16]);
        assert_eq!(quiz.upstream.requests().len(), 16);
        bench.run("verify run").exits(0).says("scores agree");
    }
}

pub const ASKS_A_MODEL: &str = r#"python3 -IS -c '
import os, urllib.request as web
body = b"""{"model": "big", "messages": [{"role": "user", "content": "1|1|%d"}]}""" % os.getpid()
key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
web.urlopen(web.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key)).read()'"#;

#[test]
fn a_judges_own_agent_is_planned_and_needs_its_key_and_price_before_anything_is_spent() {
    let quiz = checked(2, ASKS_A_MODEL);
    quiz.bench.append(
        "e.toml",
        "[agents.judge]\nmodel = 'anthropic/no-such-model'\n",
    );
    let plan = quiz.bench.json(0, "run e.toml --dry-run");
    assert_eq!(plan["upstreams"][1]["agent"], "judge");
    assert_eq!(plan["upstreams"][1]["credentials"], "a key that is not set");
    let priced = quiz.bench.run(&quiz.command("--max-cost 1"));
    priced.exits(2).says("no-such-model has no price");
    let url = &quiz.upstream.url;
    let own_url = format!("model = 'openai/big'\nbase_url = '{url}'");
    let quiz = quiz.with("model = 'openai/big'", &own_url);
    quiz.bench
        .run("run e.toml")
        .exits(3)
        .says("ANTHROPIC_API_KEY");
    assert!(quiz.upstream.requests().is_empty());
}

#[test]
fn what_a_check_asks_of_a_model_is_billed_to_no_arm() {
    let quiz = checked(2, ASKS_A_MODEL);
    let summary = quiz.run(0, "");
    assert_eq!(summary["trials"][0]["solved"], 2);
    near(&summary["trials"][0]["cost_usd"], 2.0 * BIG);
    near(&summary["spent"]["judging"]["cost_usd"], 2.0 * BIG);
    near(&summary["spent"]["cost_usd"], 4.0 * BIG);
    quiz.bench.run("verify run").exits(0);
    near(
        &quiz.bench.json(0, "report run")["spent"]["judging"]["cost_usd"],
        4.0 * BIG,
    );
}

#[test]
fn verify_says_that_the_runs_budget_is_spent_and_takes_a_higher_one() {
    // The run takes 440 tokens, and each time that it is verified 220.
    let quiz = checked(2, ASKS_A_MODEL);
    quiz.run(0, "--max-tokens 441");
    quiz.bench.run("verify run");
    let refused = quiz.bench.run("verify run").exits(4);
    refused
        .says("the budget of 441 tokens is spent")
        .says("verify RUN --max-tokens N")
        .never_says("Mend");
    let audit = quiz.bench.json(0, "verify run --max-tokens 2000");
    assert_eq!(audit["trials"][0]["rows"]["agree"], 2);
    assert_eq!(audit["stop_reason"], Value::Null);
}

#[test]
fn verify_keeps_the_reason_why_a_run_stopped() {
    let quiz = checked(4, ASKS_A_MODEL);
    let reason = quiz.run(4, "--max-tokens 100 --cap 1")["stop_reason"].take();
    assert!(reason.as_str().unwrap().contains("budget"));
    quiz.bench.run("verify run").exits(4);
    assert_eq!(quiz.bench.json(0, "report run")["stop_reason"], reason);
}

#[test]
fn verify_tells_agreement_from_other_scores_and_from_a_check_that_cannot_run() {
    let quiz = checked(3, "true");
    quiz.run(0, "");
    let verify = || quiz.bench.run("verify run");
    verify()
        .exits(0)
        .says("scored again")
        .says("{{ here }}/check")
        .never_says("Not judged");
    quiz.bench.write_script("check", "test $1 != q001");
    verify()
        .exits(1)
        .says("another score than the journal records for q001");
    let counts = json!({ "agree": 2, "differ": 1, "corrected": 0, "added": 0, "no_verdict": 0 });
    assert_eq!(
        quiz.bench.json(1, "verify run")["trials"][0]["rows"],
        counts
    );
    quiz.bench.write_script("check", "exit 2");
    verify()
        .exits(4)
        .says("no verdict on 3 rows")
        .never_says("tampered");
    assert_eq!(scores(&quiz.bench), ["1"; 3]);
}

#[test]
fn a_run_in_which_nothing_scores_says_that_this_shows_nothing() {
    let quiz = Quiz::new(&[(2, "It is 1.", "It is 1.")]);
    quiz.bench
        .run(&quiz.command(""))
        .exits(0)
        .says("Every answer scored 0");
}

#[test]
fn each_rows_check_has_a_folder_of_its_own() {
    let check = "check = ['mkdir', 'candidate']";
    let quiz = Quiz::new(&[(6, "1", "1")]).with("expect = 'answer'", check);
    assert_eq!(quiz.run(0, "")["trials"][0]["solved"], 6);
}
