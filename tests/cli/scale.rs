//! Work at size: the price before a run, workers, shards of rows, and a gate against an older run.

use serde_json::{Value, json};

use crate::bench::{Bench, column};
use crate::quiz::{BIG, Quiz, SMALL, near, scores};
use crate::upstream::Upstream;

const WORKER: &str = r#"
import json, os, sys, time, urllib.request
print("loading", flush=True)
for line in sys.stdin:
    row = json.loads(line)
    if row["do"] == "crash": sys.exit("it broke")
    if row["do"] == "hang": time.sleep(600)
    for _ in range(int(row["asks"])):
        body = json.dumps({"model": "gpt-4o", "messages": [{"role": "user", "content": "hi"}]}).encode()
        key = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
        urllib.request.urlopen(urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key)).read()
    print(json.dumps({"reply": "1", "pid": os.getpid()}))
"#;

#[test]
fn a_worker_bills_each_row_and_is_started_again_after_a_crash_or_a_hang() {
    let bench = Bench::new()
        .env("OPENAI_API_KEY", "sk-made-up-for-tests")
        .env("ROUTEBENCH_SANDBOX", "on");
    let upstream = Upstream::billing([100, 0, 10]);
    bench.write("worker.py", WORKER);
    bench.write(
        "rows.csv",
        "id,do,asks,answer\na,,1,1\nb,,3,1\nc,crash,0,1\nd,,2,1\ne,hang,0,1\nf,,1,1\n",
    );
    bench.write(
        "e.toml",
        "corpus.rows = 'rows.csv'\njudge.expect = 'answer'\n",
    );
    let worker = "--worker 'python3 -S \"$ROUTEBENCH_CWD/worker.py\"'";
    bench.json(
        0,
        &format!(
            "run e.toml {worker} --cap 1 --timeout 5s --base-url {} --out run",
            upstream.url
        ),
    );
    assert_eq!(scores(&bench), ["1", "1", "0", "1", "0", "1"]);
    let requests: Vec<_> = bench
        .rows("run", "request")
        .into_iter()
        .map(|row| row["item"].clone())
        .collect();
    assert_eq!(requests, ["a", "b", "b", "b", "d", "d", "f"]);
    let journal = bench.read("run/journal.jsonl");
    let pids: std::collections::BTreeSet<_> = journal
        .split("\"pid\":")
        .skip(1)
        .map(|rest| rest.split('}').next())
        .collect();
    assert_eq!(pids.len(), 3);
    assert!(journal.contains("it broke"));
}

#[test]
fn shards_of_rows_from_two_checkouts_merge_into_the_figures_of_the_whole() {
    let quiz = Quiz::new(&[(25, "1", "1"), (6, "1", "2")]).with(
        "expect = 'answer'",
        "check = ['sh', '{{ here }}/check.sh', '{{ reply }}']",
    );
    let bench = &quiz.bench;
    bench.write("check.sh", "test $1 = 1\n");
    bench.sh("mkdir one two; cp *.* one; cp *.* two").exits(0);
    let shard = |host: &str, index: u32| {
        bench.json(
            0,
            &format!(
                "run {host}/e.toml --base-url {} --max-cost 3 --shard {index}/3 --out s{index}",
                quiz.upstream.url
            ),
        )
    };
    assert_eq!(
        column(&shard("one", 1)["trials"], "requests"),
        json!([11, 11])
    );
    shard("two", 2);
    assert_eq!(
        bench.json(4, "merge s1 s2 --out part")["missing_blocks"],
        json!([3])
    );
    shard("two", 3);
    assert_eq!(quiz.upstream.requests().len(), 62);

    let (merged, whole) = (bench.json(0, "merge s1 s2 s3 --out all"), quiz.run(0, ""));
    assert_eq!(column(&merged["trials"], "solved"), json!([31, 25]));
    for figure in ["quality", "decision"] {
        assert_eq!(merged[figure], whole[figure]);
    }
    near(&merged["spent"]["cost_usd"], 31.0 * (BIG + SMALL));
    bench.run("verify all").exits(0);
    near(
        &bench.json(0, &quiz.command("--max-cost 3 --shard 1/3 --dry-run"))["max_cost"],
        1.0,
    );
}

#[test]
fn a_pilot_gives_the_price_of_the_rows_that_are_left() {
    let quiz = Quiz::new(&[(100, "1", "1")]);
    let estimate = |flags: &str| {
        quiz.bench
            .json(0, &quiz.command(&format!("--dry-run {flags}")))["estimate"]
            .take()
    };
    let by_prompts = estimate("");
    assert!(by_prompts[0]["cost_usd"].as_f64() > by_prompts[1]["cost_usd"].as_f64());
    quiz.run(0, "--sample 20");
    let piloted = estimate("--replay run --on-miss live");
    near(&piloted[0]["cost_usd"], 80.0 * BIG);
    near(&piloted[1]["cost_usd"], 80.0 * SMALL);
    assert_eq!(estimate("--program true")[0]["cost_usd"], Value::Null);
    quiz.bench
        .run(&quiz.command("--dry-run --program true"))
        .says("--sample 20");
}

#[test]
fn a_gate_against_an_older_run_fails_what_costs_more_or_scores_less() {
    let quiz = Quiz::new(&[(100, "1", "1"), (100, "1", "2")]);
    let bench = &quiz.bench;
    let run = |agent: &str, out: &str| {
        bench.write("app.toml", bench.read(format!("{agent}.toml")));
        bench.json(0, &quiz.command(&format!("--arm app.toml --out {out}")));
    };
    run("big", "big");
    run("big", "big-again");
    run("small", "small");
    let gate = "--gate 'cost_usd<=+20%'";
    bench.run(&format!("compare big big-again {gate}")).exits(0);
    bench
        .run(&format!("compare small big {gate}"))
        .exits(1)
        .says("is not met");
    bench.run(&format!("compare big small {gate}")).exits(1);
    bench
        .run("compare big small --gate 'cost_usd<=20%'")
        .exits(2)
        .says("give its sign");
}

#[test]
fn a_replay_of_the_older_run_passes_however_few_its_rows() {
    let quiz = Quiz::new(&[(3, "1", "1")]);
    quiz.run(0, "");
    quiz.bench
        .json(0, &quiz.command("--replay run --out replayed"));
    quiz.bench.json(0, &quiz.command("--out live"));
    let gates = "--gate 'cost_usd<=+0%' --gate 'quality>=0%'";
    quiz.bench
        .run(&format!("compare run replayed {gates}"))
        .exits(0);
    quiz.bench
        .run(&format!("compare run live {gates}"))
        .exits(1);
    quiz.bench
        .run("compare run replayed --gate 'cost_usd>=10%'")
        .exits(1);
}

#[test]
fn a_searchs_choice_runs_from_a_folder_that_looks_like_a_template() {
    let quiz = Quiz::new(&[(10, "1", "1")])
        .with("expect = 'answer'", "check = ['sh', '{{ here }}/check.sh']");
    quiz.bench.write("check.sh", "true\n");
    quiz.bench
        .sh("mkdir '{{name}}'; cp *.* '{{name}}'")
        .exits(0);
    quiz.bench.json(
        0,
        &format!(
            "search '{{{{name}}}}/e.toml' --base-url {} --goal best --out run",
            quiz.upstream.url
        ),
    );
    assert_eq!(
        quiz.bench.json(0, "run run/best.toml")["trials"][0]["solved"],
        10
    );
}
