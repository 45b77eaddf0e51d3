//! The main job: two arms, measured, judged and reported by one command.

use std::collections::BTreeSet;

use serde_json::json;

use crate::bench::{Bench, QUICK, column, saving};

#[test]
fn the_built_in_experiment_makes_86_and_24_calls_for_one_verified_result() {
    let bench = Bench::new();
    let summary = bench.json(0, &format!("run {QUICK} --out run"));
    let trials = &summary["trials"];
    let corpus = &summary["corpus"];
    assert_eq!(
        [&corpus["items"], &corpus["dirty"], &corpus["findings"]],
        [43, 12, 35]
    );
    assert_eq!(column(trials, "calls"), json!([86, 24]));
    assert_eq!(column(trials, "verified"), json!([true, true]));
    assert_eq!(column(trials, "items/clean"), json!([31, 31]));
    assert_eq!(column(trials, "peak_concurrency"), json!([2, 2]));
    assert_eq!(column(trials, "unchanged_calls"), json!([31, 0]));
    assert_eq!(summary["simulated"], true);

    let sweep = bench.json(0, "sweep");
    let dirty = sweep["files"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|file| file["findings"] != 0);
    let dirty: Vec<_> = dirty.map(|file| &file["path"]).collect();
    assert_eq!(column(trials, "changed"), json!([dirty, dirty]));
    assert_eq!(bench.json(0, "verify run")["verified"], true);
}

#[test]
fn shellcheck_itself_finds_35_faults_of_at_least_ten_codes_in_12_files() {
    let script =
        "cd \"$REPOSITORY/corpus\"; find . -type f -exec shellcheck -x -f json {} + || true";
    let findings = Bench::new().sh(script).json();
    let kinds = |field| {
        column(&findings, field)
            .as_array()
            .unwrap()
            .iter()
            .map(|v| v.to_string())
            .collect::<BTreeSet<_>>()
    };
    assert_eq!(
        (findings.as_array().unwrap().len(), kinds("file").len()),
        (35, 12)
    );
    assert!(kinds("code").len() >= 10);
}

#[test]
fn an_agent_that_only_claims_success_fails_verification() {
    let bench = Bench::with_corpus(1, 1);
    let liar = r#"[ "$ROUTEBENCH_NODE" = fix ] &&
        echo '{"file": "x", "before": 2, "after": 0, "exitCode": 0}' ||
        echo '{"file": "x", "findingsNow": 0, "exitCode": 0, "bashOk": true}'"#;
    bench.write_script("bin/liar", liar);
    let summary = bench.json(
        1,
        "run --corpus corpus --repeat 1 --agent-command liar --out run",
    );
    assert_eq!(
        column(&summary["trials"], "verified"),
        json!([false, false])
    );
    assert_eq!(column(&summary["trials"], "items/dirty"), json!([1, 1]));
    assert_eq!(column(&summary["trials"], "tokens"), json!([null, null]));
    assert_eq!(column(&summary["trials"], "silent_calls"), json!([4, 2]));
    assert_eq!(
        column(&summary["trials"], "wrong_before_claims"),
        json!([1, 0])
    );
}

#[test]
fn a_copy_of_the_run_folder_reports_what_the_run_printed() {
    let bench = Bench::with_corpus(2, 1);
    let before = bench.tree("corpus");
    let printed = bench
        .run("run --corpus corpus --repeat 2 --out run")
        .exits(0)
        .says("simulated")
        .stdout;
    assert_eq!(bench.tree("corpus"), before);
    bench.sh("cp -R run copy; rm -r run corpus").exits(0);
    assert_eq!(
        bench.run("report copy").exits(0).stdout,
        printed.replace("report run", "report copy")
    );
    assert!(bench.tree("../tmp").is_empty());
}

#[test]
fn arms_and_caps_rotate_from_block_to_block() {
    let summary = Bench::with_corpus(2, 1).json(0, "run --corpus corpus --cap 1,3 --repeat 2");
    let trials = &summary["trials"];
    assert_eq!(column(trials, "cap"), json!([1, 1, 3, 3, 3, 3, 1, 1]));
    assert_eq!(column(trials, "calls"), json!([6, 2, 6, 2, 2, 6, 2, 6]));
    assert_eq!(
        column(trials, "peak_concurrency"),
        json!([1, 1, 3, 1, 1, 3, 1, 1])
    );
    assert!((saving(&summary, "calls")["saving"].as_f64().unwrap() - 2.0 / 3.0).abs() < 1e-12);
    assert_eq!(summary["cap_savings"][0]["baseline_cap"], 1);
}

#[test]
fn a_node_that_fails_hangs_or_breaks_its_contract_stops_only_its_own_item() {
    let arm = "start = 'a'\n[nodes.a]\nkind = 'agent'\nprompt = 'prompt.md'\ncontract = { n = \
        'integer' }\n";
    let bench = Bench::with_arm(4, arm);
    let agent = r#"case $ROUTEBENCH_ITEM in
        0.txt) exit 7;; 1.txt) sleep 60;; 2.txt) echo '{"n": "one"}';; *) echo '{"n": 1}';; esac"#;
    bench.write_script("bin/agent", agent);
    let summary = bench.json(0, "run e.toml --agent-command agent --timeout 2s --out run");
    assert_eq!(column(&summary["trials"], "failed"), json!([3, 3]));
    let mut rows = bench.rows("run", "node");
    rows.truncate(4);
    rows.sort_by_key(|row| row["item"].clone());
    assert_eq!(
        rows.iter().map(|row| &row["outcome"]).collect::<Vec<_>>(),
        ["exit", "timeout", "contract", "done"]
    );
}

#[test]
fn init_writes_an_experiment_that_runs() {
    let bench = Bench::with_corpus(1, 1);
    bench
        .sh(&format!(
            "cd corpus; routebench init; routebench run experiment.toml {QUICK}"
        ))
        .exits(0)
        .says("verified");
    bench.run("init corpus").exits(2).says("experiment.toml");
}
