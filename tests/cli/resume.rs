//! Nothing that was paid for is lost or paid for again.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::bench::{Bench, CLEAN, QUICK, column, saving, seeded, wait_until};
use crate::upstream::{ONE_CALL, Reply, Upstream, client};

const BILL: [u64; 3] = [70, 20, 10];

/// A sweep, a loop of two repairs, a fan-out and a subgraph: 3 dirty items of 6 calls each.
fn every_shape(bench: &Bench) {
    let agent = "kind = 'agent', prompt = 'prompt.md'";
    let arm = format!(
        "start = 'sweep'\nschedule = 'pipeline'\n[nodes]\n\
         sweep = {{ kind = 'sweep', routes = [\
             {{ when = {{ findings = 0 }}, to = 'end' }}, {{ to = 'fix' }}] }}\n\
         fix = {{ {agent}, max_visits = 2, next = 'fix', on_limit = 'list' }}\n\
         list = {{ kind = 'command', run = ['echo', '{{ \"parts\": [1, 2] }}'], \
             contract = {{ parts = 'array' }}, next = 'part' }}\n\
         part = {{ {agent}, each = 'parts', read_only = true, next = 'inner' }}\n\
         inner = {{ kind = 'graph', graph = 'inner.toml' }}\n"
    );
    bench.write("arm.toml", arm);
    let inner = format!(
        "start = 'a'\n[nodes]\na = {{ {agent}, read_only = true, next = 'b' }}\nb = {{ {agent}, \
         read_only = true }}\n"
    );
    bench.write("inner.toml", inner);
    bench.write("prompt.md", "Work on {{ item }}.\n");
    bench.write("good", CLEAN);
    // A repair leaves one more line each time, so an edit that is lost or made twice shows in the
    // end state.
    let fix = "{ cat \"$ROUTEBENCH_CWD/good\"; grep visit \"$ROUTEBENCH_ITEM\"; echo '# visit'; }";
    let edit = format!(
        "[ $ROUTEBENCH_NODE != fix ] || {{ text=$({fix}); echo \"$text\" >\"$ROUTEBENCH_ITEM\"; }}"
    );
    bench.write_script(
        "bin/agent",
        &format!("{edit}\n{}", client("messages+stream")),
    );
}

/// Gives the number of kills.
fn killed_and_resumed_until_done(seed: u64) -> u64 {
    let upstream = Upstream::new(|request| Reply {
        pause: Duration::from_millis(20),
        ..request.answer(BILL)
    });
    let bench = Bench::with_corpus(1, 3);
    let mut below = seeded(seed);
    let mut kills = 0;
    every_shape(&bench);
    let flags = format!(
        "--arm arm.toml --arm arm.toml --cap 3 --repeat 1 --agent-command agent --base-url {}",
        upstream.url
    );
    loop {
        let began = !bench.events("run", "header").is_empty();
        let mut child = bench.spawn(&if began {
            "resume run".into()
        } else {
            format!("run --corpus corpus --out run {flags}")
        });
        // The span grows, so that a slow machine gets to the end as well.
        std::thread::sleep(Duration::from_millis(below(1000 + 100 * kills)));
        child.kill().unwrap();
        if let Some(code) = child.wait().unwrap().code() {
            assert_eq!(code, 0, "seed {seed}: {:?}", crate::bench::Ran::of(child));
            break;
        }
        kills += 1;
        if !bench.events("run", "header").is_empty() {
            let is_done = bench.events("run", "trial_end").len() == 2;
            assert_eq!(
                bench.json(0, "report run")["status"],
                if is_done { "complete" } else { "incomplete" }
            );
        }
    }
    let summary = bench.json(0, "report run");
    assert_eq!(
        column(&summary["trials"], "verified"),
        json!([true, true]),
        "seed {seed}"
    );
    assert_eq!(
        column(&summary["trials"], "tokens/total"),
        json!([1800, 1800]),
        "seed {seed}"
    );
    let repaired = format!("{CLEAN}# visit\n# visit\n");
    let ends = bench.events("run", "trial_end");
    let hashes = ends
        .iter()
        .flat_map(|end| end["changes"].as_array().unwrap())
        .map(|change| &change["after"]["hash"]);
    hashes.for_each(|hash| {
        assert_eq!(
            bench.read(format!("run/objects/{}", hash.as_str().unwrap())),
            repaired
        )
    });

    let nodes = bench.events("run", "node");
    let distinct: BTreeSet<_> = nodes
        .iter()
        .map(|node| json!([node["trial"], node["key"]]).to_string())
        .collect();
    assert_eq!((nodes.len(), distinct.len()), (44, 44), "seed {seed}");
    let [requests, unmetered, tokens] = ["requests", "unmetered_requests", "tokens"]
        .map(|key| summary["spent"][key].as_u64().unwrap());
    let served = upstream.requests().len() as u64;
    assert!(
        requests >= served
            && (served - unmetered.min(served)) * 100 <= tokens
            && tokens <= served * 100,
        "seed {seed}"
    );
    bench.run("verify run").exits(0);
    wait_until(|| std::fs::read_dir(bench.path("../tmp")).unwrap().count() == 0);
    kills
}

/// `KILL_ROUNDS=200` makes it a long one.
#[test]
fn a_run_that_is_killed_at_random_moments_resumes_to_the_same_end() {
    let rounds = std::env::var("KILL_ROUNDS").map_or(4, |rounds| rounds.parse().unwrap());
    let kills: u64 = (0..rounds).map(killed_and_resumed_until_done).sum();
    println!("{rounds} rounds, {kills} kills");
    assert!(kills > 0);
}

#[test]
fn a_request_in_flight_at_a_kill_is_unmetered_and_abandoned_spend_skews_no_saving() {
    let upstream = Upstream::new(|request| {
        let pause = Duration::from_secs(if request.number == 1 { 600 } else { 0 });
        Reply {
            pause,
            ..request.answer(BILL)
        }
    });
    let bench = Bench::with_arm(1, ONE_CALL);
    bench.append(
        "e.toml",
        "[prices.test-model]\ninput = 1\noutput = 1\ncache_read = 1\n",
    );
    let mut child = bench.spawn(&format!(
        "run e.toml --out run {}",
        upstream.flags("chat chat")
    ));
    wait_until(|| upstream.requests().len() == 2);
    child.kill().unwrap();
    child.wait().unwrap();
    let spent = |summary: &Value| {
        json!([
            summary["spent"]["requests"],
            summary["spent"]["unmetered_requests"],
            summary["spent"]["tokens"]
        ])
    };
    assert_eq!(spent(&bench.json(0, "report run")), json!([2, 1, 100]));

    let summary = bench.json(0, "resume run");
    assert_eq!(spent(&summary), json!([6, 1, 500]));
    assert_eq!(summary["spent"]["abandoned"]["requests"], 2);
    assert_eq!(summary["spent"]["abandoned"]["tokens"]["total"], 100);
    assert_eq!(summary["spent"]["cost_usd"], 0.0005);
    assert_eq!(summary["spent"]["cost_is_lower_bound"], true);
    assert_eq!(
        column(&summary["trials"], "tokens/total"),
        json!([200, 200])
    );
    let savings =
        ["tokens", "wall_s", "cost_usd"].map(|metric| &saving(&summary, metric)["saving"]);
    assert_eq!(json!(savings), json!([0.0, null, null]));

    let compared = bench.json(0, "compare run run");
    assert_eq!(saving(&compared, "cost_usd")["saving"], Value::Null);

    let before = bench.tree("run");
    bench.run("resume run").exits(0);
    assert_eq!(bench.tree("run"), before);
}

#[test]
fn what_a_finished_node_left_beside_its_item_is_judged_and_what_a_cut_off_one_left_is_not() {
    let bench = Bench::with_corpus(2, 0);
    let upstream = Upstream::billing(BILL);
    bench.write(
        "arm.toml",
        "start = 'a'\nnodes.a = { kind = 'agent', prompt = 'prompt.md' }\n",
    );
    bench.write("prompt.md", "Work.\n");
    let once = client("chat");
    let twice = client("chat chat");
    let first = format!("touch junk; echo true >>clean1.sh; sleep 0.1; {once}");
    let second =
        format!("touch draft; {twice} || exit; [ -e \"$ROUTEBENCH_CWD/resumed\" ] && rm draft");
    let second = format!("[ ! -e draft ] || exit 9; {second}");
    bench.write_script(
        "bin/agent",
        &format!("if [ $ROUTEBENCH_ITEM = clean0.sh ]; then {first}; else {second}; fi"),
    );
    let flags = format!(
        "--arm arm.toml --cap 1 --repeat 1 --agent-command agent --base-url {}",
        upstream.url
    );
    bench
        .run(&format!(
            "run --corpus corpus {flags} --max-tokens 150 --out run"
        ))
        .exits(4)
        .says("run --max-tokens N");
    bench.write("resumed", "");
    let trial = &bench.json(1, "resume run --max-tokens 1000")["trials"][0];
    assert_eq!(
        (&trial["stray"], &trial["failed"]),
        (&json!(["clean1.sh", "junk"]), &json!(0))
    );
    assert_eq!(bench.json(1, "verify run")["tampered"], false);
}

#[test]
fn in_a_large_tree_what_a_short_node_left_is_journalled_while_the_next_one_runs() {
    let script = "case $ROUTEBENCH_ITEM in 1.txt) touch junk ;; \
                  2.txt) [ -e \"$ROUTEBENCH_CWD/resumed\" ] || sleep 60 ;; esac";
    let arm = format!("start = 'a'\n[nodes.a]\nkind = 'command'\nrun = ['sh', '-c', '{script}']");
    let bench = Bench::with_arm(3, &arm);
    (0..2000).for_each(|n| bench.write(format!("corpus/other/{n}"), ""));
    let mut child = bench.spawn("run e.toml --arm arm.toml --cap 1 --out run");
    wait_until(|| bench.events("run", "node").len() == 2);
    wait_until(|| !bench.events("run", "leftovers").is_empty());
    child.kill().unwrap();
    child.wait().unwrap();
    bench.write("resumed", "");
    bench.run("resume run").exits(0);
    let changes = &bench.events("run", "trial_end")[0]["changes"];
    assert_eq!(column(changes, "path"), json!(["junk"]));
}

#[test]
fn resume_uses_what_the_run_stored_and_refuses_another_version_of_the_checker() {
    let bench = Bench::with_corpus(1, 1);
    bench
        .run(&format!(
            "run --corpus corpus {QUICK} --max-tokens 1 --out run"
        ))
        .exits(4);
    bench.write_script("bin/shellcheck", "echo 'version: 99.0'");
    bench
        .run("resume run --max-tokens 1000000")
        .exits(3)
        .says("99.0");
    bench
        .sh("rm -r bin corpus; routebench resume run --max-tokens 1000000")
        .exits(0);
    let trials = &bench.json(0, "report run")["trials"];
    assert_eq!(column(trials, "verified"), json!([true, true]));
    assert_eq!(column(trials, "calls"), json!([4, 2]));
}

#[test]
fn a_torn_last_line_is_normal_and_other_damage_is_an_error() {
    let bench = Bench::with_corpus(1, 1);
    bench
        .run(&format!("run --corpus corpus {QUICK} --out run"))
        .exits(0);
    let whole = bench.read("run/journal.jsonl");
    bench.write("run/journal.jsonl", &whole[..whole.len() - 30]);
    let torn = bench.json(0, "report run");
    assert_eq!(torn["status"], "incomplete");
    assert_eq!(column(&torn["trials"], "finished"), json!([true, false]));
    // Only the trial's end was lost, so nothing is paid for again.
    let resumed = bench.json(0, "resume run");
    assert_eq!(resumed["status"], "complete");
    assert_eq!(resumed["spent"], torn["spent"]);
    bench.write(
        "run/journal.jsonl",
        whole.replacen("\"trial_start\"", "\"trial_", 1),
    );
    bench.run("report run").exits(2).says("line 3");
    bench.write(
        "run/journal.jsonl",
        whole.replacen("\"format\":4", "\"format\":99", 1),
    );
    bench.run("report run").exits(2).says("Upgrade routebench");
}

/// A limit on the size of files makes writes fail as a full disk does.
#[test]
fn a_journal_that_cannot_grow_stops_the_run_and_leaves_it_resumable() {
    let bench = Bench::with_corpus(6, 6);
    bench
        .sh(&format!(
            "trap '' XFSZ; ulimit -f 64; routebench run --corpus corpus {QUICK} --out run"
        ))
        .exits(4)
        .says("resume");
    let trials = &bench.json(0, "resume run")["trials"];
    assert_eq!(column(trials, "verified"), json!([true, true]));
    assert_eq!(column(trials, "calls"), json!([24, 12]));
    assert_eq!(column(trials, "items/fixed"), json!([6, 6]));
}
