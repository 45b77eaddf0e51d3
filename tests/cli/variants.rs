//! `[params]`, `[vary]` and `--vary`.

use serde_json::json;

use crate::bench::{column, warning};
use crate::quiz::{BIG, Quiz, SMALL, near};

/// Asks `big` where `kind` is above the parameter `limit`.
const GATED: &str = "start = 'gate'\n[params]\nlimit = 0\n\
    [nodes.gate]\nkind = 'pass'\n\
    routes = [{ when = { kind = { max = '$limit' } }, to = 'small' }, { to = 'big' }]\n\
    [nodes.small]\nkind = 'ask'\nagent = 'small'\nprompt = 'prompt.md'\n\
    [nodes.big]\nkind = 'ask'\nagent = 'big'\nprompt = 'prompt.md'\n";

/// Three kinds of `size` rows. `small` solves the first two kinds, and `big` all.
pub fn gated(size: usize) -> Quiz {
    let quiz = Quiz::new(&[(size, "1", "1"), (size, "1", "1"), (size, "1", "7")]);
    quiz.bench.write("gated.toml", GATED);
    quiz.with("'small.toml'", "'gated.toml'")
}

#[test]
fn each_value_of_a_parameter_is_an_arm_with_its_own_routes() {
    let quiz = gated(2);
    quiz.bench.append("e.toml", "[vary]\nlimit = [0, 1, 2]\n");
    let summary = quiz.run(0, "");
    let names = ["big", "gated[limit=0]", "gated[limit=1]", "gated[limit=2]"];
    assert_eq!(summary["arms"], json!(names));
    assert_eq!(column(&summary["trials"], "solved"), json!([6, 6, 6, 4]));
    near(&summary["trials"][2]["cost_usd"], 4.0 * SMALL + 2.0 * BIG);
    quiz.bench.run("verify run").exits(0);
    let gate = "report run --gate 'gated[limit=1]:quality>=-90%'";
    quiz.bench.run(gate).exits(0);
}

#[test]
fn an_arm_is_varied_only_by_the_keys_that_it_uses() {
    let quiz = gated(1).with("'gated.toml'", "'gated.toml', 'small.toml', 'big.toml'");
    quiz.bench
        .append("e.toml", "[vary]\nagents.small.temperature = [0, 1.5]\n");
    let plan = quiz
        .bench
        .json(0, &quiz.command("--dry-run --vary limit=1,2"));
    let names = json!([
        "gated[agents.small.temperature=0,limit=1]",
        "gated[agents.small.temperature=1.5,limit=1]",
        "gated[agents.small.temperature=0,limit=2]",
        "gated[agents.small.temperature=1.5,limit=2]",
        "small[agents.small.temperature=0]",
        "small[agents.small.temperature=1.5]",
        "big-2",
    ]);
    assert_eq!(column(&plan["variants"], "arm"), names);
    assert_eq!(plan["evaluations"], 24);
    assert!(quiz.upstream.requests().is_empty());
}

#[test]
fn a_varied_model_is_asked_and_billed_and_the_baseline_keeps_its_own() {
    let quiz = gated(1).with("'gated.toml'", "'big.toml'");
    let summary = quiz.run(0, "--vary agents.big.model=openai/small,openai/big");
    assert_eq!(column(&summary["trials"], "solved"), json!([3, 2, 3]));
    near(&summary["trials"][0]["cost_usd"], 3.0 * BIG);
    near(&summary["trials"][1]["cost_usd"], 3.0 * SMALL);
}

#[test]
fn a_parameter_reaches_templates_settings_and_subgraphs() {
    let quiz = gated(1).with("'gated.toml'", "'outer.toml'");
    quiz.bench.write("said.md", "x|{{ params.word }}\n");
    quiz.bench.write(
        "inner.toml",
        "start = 'a'\n[params]\nword = 'inner'\nheat = 0.25\n\
         [nodes.a]\nkind = 'ask'\nagent = 'small'\nprompt = 'said.md'\ntemperature = '$heat'\n",
    );
    quiz.bench.write(
        "outer.toml",
        "start = 'g'\n[params]\nword = '1'\n[nodes.g]\nkind = 'graph'\ngraph = 'inner.toml'\n",
    );
    let summary = quiz.run(0, "--vary heat=0.5");
    assert_eq!(summary["trials"][1]["solved"], 3);
    let last = quiz.upstream.requests().pop().unwrap();
    assert_eq!(last.body["temperature"], 0.5);
    assert_eq!(last.body["messages"][0]["content"], "x|1");
}

#[test]
fn a_key_or_value_that_cannot_work_is_refused_before_anything_is_spent() {
    let quiz = gated(1);
    let hundred: Vec<_> = (1..=101).map(|number| number.to_string()).collect();
    let hundred = hundred.join(",");
    let too_many = format!("--vary limit={hundred} --vary agents.big.max_turns={hundred}");
    for (flags, words) in [
        ("--vary limt=1,2", "did you mean `limit`?"),
        ("--vary agents.smal.model=openai/x", "`agents.small.model`"),
        (
            "--vary agents.small.modle=openai/x",
            "unknown field `modle`",
        ),
        ("--vary agents.small.temperature=0,9", "not from 0 to 2"),
        ("--vary limit=1,1.0", "twice"),
        ("--vary limit=", "no values"),
        ("--vary limit", "KEY=A,B"),
        ("--vary limit=1,high", "gated[limit=high]"),
        (&too_many, "10201 variants"),
    ] {
        quiz.bench.run(&quiz.command(flags)).exits(2).says(words);
    }
    quiz.bench
        .write("gated.toml", GATED.replace("$limit", "$limt"));
    let ran = quiz.bench.run(&quiz.command(""));
    ran.exits(2).says("`[params]` has no `limt`");
    assert!(quiz.upstream.requests().is_empty());
}

#[test]
fn check_proves_the_routes_of_every_variant() {
    let quiz = gated(1);
    let with_gap = GATED.replace(
        "{ to = 'big' }",
        "{ when = { kind = { min = 1 } }, to = 'big' }",
    );
    quiz.bench
        .write("gated.toml", with_gap.replace("limit = 0", "limit = 1"));
    for file in ["e.toml", "gated.toml"] {
        let check = |values| {
            quiz.bench
                .run(&format!("check {file} --vary limit={values}"))
        };
        check("1,2").exits(0).says("gated[limit=2] is valid");
        check("1,0").exits(2).says("gated[limit=0]");
    }
}

#[test]
fn a_flag_for_an_agent_that_no_node_uses_is_pointed_out() {
    let quiz = gated(1);
    let ran = quiz
        .bench
        .run(&quiz.command("--dry-run --model openai/gpt-4o"));
    ran.exits(0)
        .says("--model has no effect")
        .says("[agents.big]");
}

#[test]
fn each_subgraph_keeps_its_own_default() {
    let quiz = gated(1).with("'big.toml', 'gated.toml'", "'outer.toml'");
    for (name, heat) in [("a", 0.25), ("b", 0.75)] {
        let node = "kind = 'ask'\nagent = 'small'\nprompt = 'prompt.md'\ntemperature = '$heat'";
        let inner = format!("start = 'n'\n[params]\nheat = {heat}\n[nodes.n]\n{node}\n");
        quiz.bench.write(format!("{name}.toml"), inner);
    }
    quiz.bench.write(
        "outer.toml",
        "start = 'a'\nnodes.a = { kind = 'graph', graph = 'a.toml', next = 'b' }\n\
         nodes.b = { kind = 'graph', graph = 'b.toml' }\n",
    );
    quiz.run(0, "--sample 1");
    let requests = quiz.upstream.requests().into_iter();
    let heats: Vec<_> = requests
        .map(|request| request.body["temperature"].clone())
        .collect();
    assert_eq!(heats, [0.25, 0.75]);
}

#[test]
fn a_varied_model_is_the_one_that_its_variant_is_meant_to_be_answered_by() {
    let quiz = Quiz::new(&[(2, "1", "1")]);
    let summary = quiz.run(0, "--vary agents.small.model=openai/small,openai/big");
    assert_eq!(summary["models"], json!({ "big": 4, "small": 2 }));
    assert_eq!(warning(&summary, "other_model"), None);
}
