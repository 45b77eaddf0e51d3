//! Every format, from one summary.

use serde_json::{Value, json};

use crate::bench::{Bench, CLEAN, DIRTY, QUICK, column, saving};
use crate::upstream::{ONE_CALL, Reply, Upstream, client};
use crate::warnings::edit_journal;

const FORMATS: [&str; 6] = [
    "text",
    "markdown",
    "html",
    "svg",
    "csv --per node",
    "csv --per request",
];

#[test]
fn every_format_says_that_the_model_was_simulated_and_the_tables_add_up() {
    let bench = Bench::with_corpus(2, 1);
    let summary = bench.json(
        0,
        &format!("run --corpus corpus {QUICK} --cap 1,2 --out run"),
    );
    for format in FORMATS.iter().chain(&["trace", "json", "csv"]) {
        bench
            .run(&format!("report run --format {format}"))
            .exits(0)
            .says("imulated");
    }
    for per in ["trial", "node", "request"] {
        let tokens: u64 = bench
            .rows("run", per)
            .iter()
            .map(|row| row["tokens"].parse::<u64>().unwrap())
            .sum();
        assert_eq!(summary["spent"]["tokens"], tokens, "{per}");
    }
    let trace = bench.run("report run --format trace").json();
    let spans = trace["traceEvents"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|event| event["cat"] == "node");
    assert!(
        spans
            .clone()
            .all(|span| span["ts"].is_u64() && span["dur"].is_u64() && span["tid"].is_u64())
    );
    assert_eq!(spans.count(), bench.rows("run", "node").len());
    assert_eq!(
        bench.read("run/report.html"),
        bench.run("report run --format html").stdout
    );
    assert_eq!(summary["cap_checks"].as_array().unwrap().len(), 4);
}

#[test]
fn percentiles_and_the_harnesss_time_follow_from_the_nodes_times() {
    let bench = Bench::with_arm(20, "start = 'a'\nnodes.a = { kind = 'pass' }\n");
    bench.json(0, "run e.toml --arm arm.toml --cap 1 --out run");
    // One node starts every 2.5 ms, and they take 0.1, 0.2 and so on to 2 ms: 21 ms in all.
    let mut place = 0;
    edit_journal(&bench, |kind, event| match kind {
        "node" => {
            event["start"] = json!(place * 2500);
            event["end"] = json!(place * 2500 + (place + 1) * 100);
            place += 1;
        }
        "trial_end" => event["wall"] = json!(50_000),
        _ => {}
    });
    let trial = &bench.json(0, "report run")["trials"][0];
    assert_eq!(trial["harness_s"], 0.029);
    assert_eq!(
        trial["nodes"][0]["latency"],
        json!({ "samples": 20, "p50_s": 0.001, "p90_s": 0.0018, "p99_s": null })
    );
    assert_eq!(
        bench.rows("run", "trial")[0]["harness_s"].parse(),
        Ok(0.029)
    );
    bench
        .run("report run --full")
        .exits(0)
        .says("29 ms (58.0%)");
}

#[test]
fn names_and_agents_words_stay_text_in_every_format() {
    let bench = Bench::new();
    let names = [
        "<script>alert(1)<.sh",
        "=cmd|x.sh",
        "\u{1b}[31mred.sh",
        "[link](x)*b*.sh",
    ];
    names
        .iter()
        .for_each(|name| bench.write(format!("corpus/{name}"), DIRTY));
    let arm = "=<img src=x>.toml";
    bench.write(
        arm,
        "description = '<script>'\nstart = 'a'\n[nodes.a]\nkind = 'agent'\nprompt = 'p.md'\n",
    );
    bench.write("p.md", "{{ item }}");
    bench.write_script(
        "bin/agent",
        "echo '# <script>' >>\"./$ROUTEBENCH_ITEM\"; printf '\\033[2J<script>' >&2; exit 1",
    );
    bench
        .run(&format!(
            "run --corpus corpus --repeat 1 --arm '{arm}' --arm routed --agent-command \
            agent --out run"
        ))
        .exits(1);
    for format in FORMATS {
        let text = bench
            .run(&format!("report run --full --format {format}"))
            .exits(0)
            .stdout;
        // The page's own two, for its search box.
        let text =
            text.replacen("<script id=index ", "", 1)
                .replacen("<script>// The search box", "", 1);
        let harms: &[&str] = match format {
            "text" => &["\u{1b}"],
            "markdown" => &[
                "\u{1b}",
                " <script",
                " <img",
                "=<img",
                "[link](x)",
                "=cmd|x",
            ],
            "html" | "svg" => &["\u{1b}", "<script", "<img"],
            _ => &["\u{1b}", "\n=", ",=", "\"="],
        };
        harms
            .iter()
            .for_each(|harm| assert!(!text.contains(harm), "{harm:?} in {format}:\n{text}"));
    }
}

#[test]
fn the_terminals_tables_fit_80_columns() {
    let bench = Bench::with_corpus(1, 1);
    let name = "an-arm-with-a-name-that-goes-on-and-on-and-on-and-on-and-on.toml";
    bench.write(name, "start = 'a'\n[nodes.a]\nkind = 'sweep'\n");
    let arms = format!("--arm unrouted --arm routed --arm pipelined --arm {name}");
    let run = format!(
        "run --corpus corpus --repeat 2 --cap 1,2 --offline-latency 0ms --price-as openai/gpt-4o \
         {arms} --out run"
    );
    for arguments in [
        &run,
        "simulate run --cap 1..9",
        "advise run",
        "compare run run",
        "sweep corpus",
        "verify run",
    ] {
        let text = bench.run(arguments).stdout;
        assert!(
            !text.is_empty() && text.lines().all(|line| line.chars().count() <= 80),
            "{text}"
        );
    }
}

#[test]
fn a_gate_needs_an_interval_whose_near_end_clears_it() {
    let bench = Bench::with_corpus(3, 1);
    bench
        .run(&format!("run --corpus corpus {QUICK} --gate calls>=10%"))
        .exits(1)
        .says("no interval");
    bench
        .run("run --corpus corpus --repeat 2 --gate calls>=75% --out run")
        .exits(0);
    // Two calls on each of four items, against two on the one that is dirty.
    bench
        .run("report run --gate calls>=76%")
        .exits(1)
        .says("calls>=76%");
    bench.run("report run --gate calls>75%").exits(1);
    let summary = bench.json(0, "report run");
    assert_eq!(column(&summary["trials"], "calls"), json!([8, 2, 2, 8]));
    assert_eq!(saving(&summary, "calls")["interval"], json!([0.75, 0.75]));
    bench
        .run("report run --gate calls>=75% --gate cost_usd>=1%")
        .exits(1);
}

#[test]
fn an_arm_against_itself_has_no_winner() {
    let summary = Bench::with_corpus(1, 1).json(
        0,
        "run --corpus corpus --repeat 2 --arm routed --arm routed",
    );
    assert_eq!(summary["arms"], json!(["routed", "routed-2"]));
    for metric in ["calls", "requests", "tokens"] {
        assert_eq!(saving(&summary, metric)["reading"], "same", "{metric}");
        assert_eq!(saving(&summary, metric)["saving"], 0.0, "{metric}");
    }
    assert_eq!(summary["pairings"][0]["same_end_state"], true);
}

#[test]
fn compare_needs_one_fingerprint_and_refuses_wall_clocks() {
    let bench = Bench::with_corpus(1, 1);
    bench
        .sh(&format!(
            "for out in a b; do routebench run --corpus corpus {QUICK} --out $out; done"
        ))
        .exits(0);
    bench
        .run("compare a b")
        .exits(0)
        .says("tokens")
        .says("Wall clocks are not compared");
    let compared = bench.json(0, "compare a b");
    let calls = saving(&compared, "calls");
    assert_eq!([&calls["first"], &calls["second"]], [4.0, 4.0]);
    assert_eq!(saving(&compared, "tokens")["saving"], 0.0);
    let metrics = column(&compared["savings"], "metric");
    assert!(!metrics.as_array().unwrap().contains(&json!("wall_s")));
    bench.append("corpus/clean0.sh", "true\n");
    bench
        .run(&format!("run --corpus corpus {QUICK} --out c"))
        .exits(0);
    bench.run("compare a c").exits(2).says("fingerprint");
}

#[test]
fn the_schemas_accept_the_shipped_files_and_a_summary_and_refuse_a_typo() {
    let bench = Bench::with_corpus(1, 1);
    let schema = |name| {
        jsonschema::validator_for(&bench.run(&format!("schema {name}")).exits(0).json()).unwrap()
    };
    let arm = schema("arm");
    let experiment = schema("experiment");
    bench
        .sh("cp -R \"$REPOSITORY/arms\" arms; rm arms/examples/python/corpus/ruff.toml")
        .exits(0);
    for (path, bytes) in bench
        .tree("arms")
        .iter()
        .filter(|(path, _)| path.extension().is_some_and(|ending| ending == "toml"))
    {
        let mut file = toml::from_slice::<Value>(bytes).unwrap();
        let schema = if file.get("nodes").is_some() {
            &arm
        } else {
            &experiment
        };
        assert!(schema.is_valid(&file), "{path:?}");
        file["typo"] = json!(1);
        assert!(!schema.is_valid(&file), "{path:?}");
    }
    schema("summary")
        .validate(&bench.json(0, &format!("run --corpus corpus {QUICK}")))
        .unwrap();
}

#[test]
fn each_verb_has_examples_a_man_page_and_completions() {
    let bench = Bench::new();
    bench.run("man --out man").exits(0);
    let completions = bench.run("completions bash").exits(0).stdout;
    for verb in [
        "run", "report", "compare", "sweep", "verify", "check", "simulate", "advise", "resume",
        "merge", "init",
    ] {
        bench
            .run(&format!("{verb} --help"))
            .exits(0)
            .says("Examples: routebench");
        assert!(
            bench
                .read(format!("man/routebench-{verb}.1"))
                .contains(".SH SYNOPSIS")
                && completions.contains(verb)
        );
    }
}

#[test]
fn no_gate_passes_on_work_that_failed_or_bypassed_the_meter() {
    let upstream = Upstream::billing([10, 0, 10]);
    let bench = Bench::with_corpus(1, 1);
    let ask = client("chat");
    bench.write("good", CLEAN);
    let fix = "cp \"$ROUTEBENCH_CWD/good\" dirty0.sh";
    let dear = client("chat chat");
    for (baseline, arm, why) in [
        (fix, format!("{fix}; {ask}"), None),
        (
            fix,
            format!("{fix}; {ask}; exit 1"),
            Some("more items end in a failure"),
        ),
        (fix, fix.to_owned(), Some("sent nothing through the meter")),
        (":", ask.clone(), Some("it solved nothing")),
    ] {
        bench.write_script("bin/baseline", &format!("{baseline}; {dear}"));
        bench.write_script("bin/arm", &arm);
        let flags = format!(
            "--program baseline --program arm --repeat 2 --base-url {}",
            upstream.url
        );
        bench.sh(&format!(
            "rm -rf run; routebench run --corpus corpus {flags} --out run"
        ));
        bench
            .run("report run --full --gate requests>=40%")
            .exits(why.is_some().into())
            .says(why.unwrap_or("requests 2 1 saving 50.0%"));
    }
}

#[test]
fn every_verb_repeats_what_limits_a_runs_figures() {
    let upstream = Upstream::new(|request| match request.number {
        0 => Reply::json(200, &json!({ "choices": [] })),
        _ => request.answer([7, 0, 3]),
    });
    let bench = Bench::with_corpus(1, 1);
    bench.write("arm.toml", ONE_CALL);
    bench.write("prompt.md", "Look.");
    let agent = format!("OPENAI_API_KEY=own-login {}", client("chat"));
    let flags = format!(
        "--repeat 1 --login --base-url {} --agent-command '{agent}'",
        upstream.url
    );
    bench.json(
        1,
        &format!("run --corpus corpus --arm arm.toml --out run {flags}"),
    );
    for verb in [
        "report run",
        "advise run",
        "simulate run",
        "compare run run",
    ] {
        let text = bench.run(&format!("{verb} --format markdown")).stdout;
        let listed = (verb != "report run").then(|| bench.json(0, verb)["caveats"].to_string());
        for caveat in [
            "Usage is missing for 1 request",
            "a login was used",
            "1 trial failed verification",
        ] {
            assert!(text.contains(caveat), "{verb}: {text}");
            assert!(
                listed.iter().all(|listed| listed.contains(caveat)),
                "{verb}: {listed:?}"
            );
        }
    }
    for per in ["trial", "node", "request"] {
        assert!(
            bench.rows("run", per)[0]["cost_basis"].starts_with("list-price"),
            "{per}"
        );
    }
}
