//! Quality beside every saving. The intervals here were worked out apart from the product.

use serde_json::{Value, json};

use crate::bench::{column, saving};
use crate::quiz::{BIG, Quiz, SMALL, near};

/// 60 rows, of which both models solve 30, and only `big` or only `small` so many more.
fn quiz(only_big: usize, only_small: usize) -> Quiz {
    let neither = 30 - only_big - only_small;
    Quiz::new(&[
        (30, "1", "1"),
        (only_big, "1", "7"),
        (only_small, "8", "1"),
        (neither, "2", "2"),
    ])
}

#[track_caller]
fn expect(summary: &Value, reading: &str, [low, high]: [f64; 2], decision: [&str; 2]) {
    let quality = &summary["quality"][0];
    assert_eq!(quality["reading"], reading);
    near(&quality["interval"][0], low);
    near(&quality["interval"][1], high);
    let found = &summary["decision"];
    assert_eq!([&found["action"], &found["arm"]], decision);
}

#[track_caller]
fn gates(quiz: &Quiz, code: i32, flags: &str) -> crate::bench::Ran {
    quiz.bench.run(&format!("report run {flags}")).exits(code)
}

#[test]
fn a_cheaper_arm_with_the_same_answers_is_as_good_and_is_chosen() {
    let quiz = quiz(0, 0);
    let summary = quiz.run(0, "--gate 'cost_usd>=89%'");
    expect(
        &summary,
        "as_good",
        [-0.044707, 0.044707],
        ["switch", "small"],
    );
    assert_eq!(summary["frontier"], json!(["small"]));
    assert_eq!(column(&summary["trials"], "verified"), json!([null, null]));
    near(&saving(&summary, "cost_usd")["saving"], 0.9);
    gates(&quiz, 1, "--gate 'quality>=-2%'").says("items would tell");
}

#[test]
fn a_cheaper_arm_that_solves_more_is_better() {
    let summary = quiz(2, 20).run(0, "");
    expect(
        &summary,
        "better",
        [0.153349, 0.427296],
        ["switch", "small"],
    );
}

#[test]
fn a_worse_arm_is_a_trade_that_only_a_quality_gate_can_accept() {
    let quiz = quiz(20, 2);
    let summary = quiz.run(0, "");
    expect(&summary, "worse", [-0.427296, -0.153349], ["stay", "big"]);
    near(&summary["quality"][0]["difference"], -0.3);
    assert_eq!(summary["frontier"], json!(["small", "big"]));
    assert_eq!(saving(&summary, "cost_usd")["comparable"], false);
    let per_solved = 1.0 - (SMALL / 32.0) / (BIG / 50.0);
    near(
        &saving(&summary, "cost_per_solved_usd")["saving"],
        per_solved,
    );
    for format in ["text", "markdown", "html"] {
        let report = gates(&quiz, 0, &format!("--format {format}"));
        report
            .says("scores 53.3% against 83.3% (worse)")
            .says("0.90 (90.0%) of big");
    }
    gates(&quiz, 0, "--full").says("cost $0.0600 $0.00600 trade 90.0%");
    gates(&quiz, 1, "--gate 'cost_usd>=50%'");
    gates(&quiz, 1, "--gate 'cost_usd>=50%' --gate 'quality>=-42%'");
    gates(&quiz, 0, "--gate 'cost_usd>=50%' --gate 'quality>=-43%'");
}

#[test]
fn too_few_items_cannot_tell_and_the_margin_that_is_named_would() {
    let quiz = quiz(4, 2);
    // -2 / 62, and 1.96 x the root of (8 / 62 - (2 / 62)²) / 62 to each side.
    let interval = [-0.121310, 0.056794];
    expect(
        &quiz.run(0, ""),
        "cannot_tell_yet",
        interval,
        ["measure_more", "small"],
    );
    gates(&quiz, 1, "--gate 'cost_usd>=50%'").says("only at a margin of 12.2%");
    gates(&quiz, 1, "--gate 'cost_usd>=50%' --margin 12.1%");
    let wider = quiz
        .bench
        .json(0, "report run --gate 'cost_usd>=50%' --margin 12.2%");
    expect(&wider, "as_good", interval, ["switch", "small"]);
    assert_eq!(
        quiz.bench.json(0, "report run")["quality"][0]["margin"],
        0.05
    );
}

#[test]
fn repeats_of_the_same_items_do_not_narrow_the_interval() {
    let summary = quiz(2, 2).run(0, "--repeat 2");
    expect(
        &summary,
        "cannot_tell_yet",
        [-0.077434, 0.077434],
        ["measure_more", "small"],
    );
    near(&summary["scorecards"][0]["solved_every_time"], 32.0 / 60.0);
}

#[test]
fn a_cascade_is_shown_by_route_and_its_saving_is_gated_over_the_items() {
    let quiz = Quiz::new(&[(45, "1", "1"), (12, "1", "pass"), (3, "2", "pass")]);
    let summary = quiz.run(
        0,
        "--arm big.toml --arm cascade.toml --arm small.toml --repeat 2",
    );
    let routes = &summary["scorecards"][1]["routes"];
    assert_eq!(column(routes, "name"), json!(["small", "small > big"]));
    assert_eq!(column(routes, "share"), json!([0.75, 0.25]));
    assert_eq!(column(routes, "score"), json!([1.0, 0.8]));
    near(&routes[1]["cost_usd"], SMALL + BIG);

    // The baseline costs the same for each item, so Fieller's interval is Student's.
    let cost = saving(&summary, "cost_usd");
    near(&cost["interval"][0], 0.65);
    // The unseen row costs 2.2 times the baseline's, and the risk is split over two arms.
    near(&cost["item_interval"][0], 0.474385);
    gates(&quiz, 0, "--margin 6% --gate 'cascade:cost_usd>=47%'").never_says("router's");
    gates(&quiz, 1, "--margin 6% --gate 'cascade:cost_usd>=48%'");
    gates(&quiz, 1, "--margin 6% --gate 'cost_usd>=47%'").says("not met: for small");
    gates(&quiz, 2, "--gate 'cascad:cost_usd>=53%'");

    let rows = quiz.bench.rows("run", "item");
    let row = rows
        .iter()
        .find(|row| row["arm"] == "cascade" && row["item"] == "q059")
        .unwrap();
    let cells = ["score", "calls", "tokens", "path"].map(|name| row[name].as_str());
    assert_eq!(cells, ["0", "2", "220", "small > big"]);
    near(&row["cost_usd"].parse().unwrap(), SMALL + BIG);
}

#[test]
fn the_report_shows_where_the_arms_differ_and_advise_gives_the_ceiling() {
    let quiz = quiz(20, 2);
    let quality = &quiz.run(0, "")["quality"][0];
    assert_eq!([&quality["baseline_ahead"], &quality["arm_ahead"]], [20, 2]);
    let first = json!({ "item": "q030",
        "baseline": { "score": 1.0, "answer": "1", "path": "big" },
        "arm": { "score": 0.0, "answer": "7", "path": "small" } });
    assert_eq!(quality["disagreements"][0], first);

    let groups = &quiz.bench.json(0, "report run --by KIND")["scorecards"][1]["groups"];
    assert_eq!(column(groups, "items"), json!([30.0, 20.0, 2.0, 8.0]));
    assert_eq!(column(groups, "score"), json!([1.0, 0.0, 1.0, 0.0]));
    gates(&quiz, 2, "--by knd").says("did you mean `kind`");

    let ceiling = &quiz.bench.json(0, "advise run")["ceilings"][0];
    near(&ceiling["score"], 52.0 / 60.0);
    near(&ceiling["cost_usd"], 20.0 * BIG + 40.0 * SMALL);
}

#[test]
fn compare_sets_a_later_runs_score_against_the_first() {
    let quiz = quiz(20, 2).with(", 'small.toml'", "");
    quiz.run(0, "");
    let quiz = quiz.with("model = 'openai/big'", "model = 'openai/small'");
    quiz.bench.json(0, &quiz.command("--out later"));
    let compared = quiz.bench.json(0, "compare run later");
    assert_eq!(compared["quality"][0]["reading"], "worse");
    near(&compared["quality"][0]["interval"][0], -0.427296);
    assert_eq!(saving(&compared, "cost_usd")["comparable"], false);
}

#[test]
fn a_dry_run_says_what_margin_its_items_can_show() {
    let quiz = quiz(0, 0);
    quiz.bench
        .run(&quiz.command("--dry-run"))
        .exits(0)
        .says("or for 4.5% if the arms never disagree");
    assert_eq!(quiz.upstream.requests().len(), 0);
}
