//! What a reader sees first, and how a page leads on from there.

use serde_json::json;

use crate::bench::{Bench, QUICK, Ran, column};
use crate::quiz::{BIG, Quiz, SMALL, near};
use crate::upstream::{ONE_CALL, Upstream, client};

const FOR_PEOPLE: [&str; 3] = ["text", "markdown", "html"];
const THREE_ARMS: &str = "--arm big.toml --arm small.toml --arm cascade.toml";

/// `small` passes on a quarter of the 120 rows, and `big` solves all but 6 of those.
fn cascade() -> Quiz {
    Quiz::new(&[(90, "1", "1"), (24, "1", "pass"), (6, "2", "pass")])
}

fn report(bench: &Bench, format: &str) -> Ran {
    bench
        .run(&format!("report run --full --format {format}"))
        .exits(0)
}

/// A report's words, without markup and however they were wrapped.
fn words(bench: &Bench, format: &str) -> String {
    let mut text = report(bench, format).stdout;
    if format == "html" {
        let body = text.split_once("</h1>").unwrap().1;
        let tags = regex::Regex::new("<[^>]*>").unwrap();
        text = tags.replace_all(body, " ").replace("&apos;", "'");
    }
    let text = text.replace('\\', "").replace("**", "");
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[track_caller]
fn assert_opens_with(bench: &Bench, sentences: &str) {
    for format in FOR_PEOPLE {
        let text = words(bench, format);
        assert!(text.starts_with(sentences), "{format}: {text}");
    }
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let found = rest.split_once(part);
        rest = found
            .unwrap_or_else(|| panic!("{part:?} is not next in {text}"))
            .1;
    }
}

#[test]
fn a_report_opens_with_the_decision_and_goes_on_to_quality_money_time_and_detail() {
    let quiz = cascade();
    let summary = quiz.run(0, THREE_ARMS);
    // 120 requests at $0.001, against 120 at $0.0001 and 30 at $0.001. No row's score differs, so
    // with two comparisons the interval is 2.24 * sqrt(2) / 122 to each side.
    let decision = "Switch to cascade: it saves $0.65 (65.0%) of big's $1.00 per 1,000 rows, as measured on these 120 rows, \
        and scores 95.0% against 95.0% (as good). With 95% confidence the saving is 53.9 to 74.0%, \
        and the score changes by -2.6 to +2.6 percentage points, where a loss of up to 5 points \
        counts as good enough.";
    assert_eq!(summary["answer"], decision);
    assert_opens_with(&quiz.bench, decision);
    let parts = [
        "The job is rows.csv (120 rows). It was run on ",
        "with big and small.",
        "Cost against quality",
        "Higher and further left is better",
        "The frontier is the arms that",
        "Where the money goes",
        "Calls and time",
        "The cap is how many",
        "Method and detail",
    ];
    for format in FOR_PEOPLE {
        assert_in_order(&words(&quiz.bench, format), &parts);
    }
    let page = words(&quiz.bench, "html");
    assert!(
        !page
            .split("The search box of a report")
            .next()
            .unwrap()
            .contains('`')
    );
}

#[test]
fn a_saving_that_costs_quality_or_is_not_sure_is_no_advice_to_switch() {
    let worse = Quiz::new(&[(40, "1", "1"), (20, "1", "7")]);
    worse.run(0, "");
    assert_opens_with(
        &worse.bench,
        "Stay with big: small saves $0.90 (90.0%) of big's $1.00 per 1,000 rows, as measured on these 60 rows, but scores \
         66.7% against 100.0% (worse).",
    );
    let unsure = Quiz::new(&[(18, "1", "1"), (1, "1", "7"), (1, "7", "1")]);
    unsure.run(0, "");
    assert_opens_with(&unsure.bench, "Measure more before you decide: small saves");
    report(&unsure.bench, "text").says("To settle whether it is as good, an estimated");
}

#[test]
fn a_more_expensive_arm_that_is_better_is_named_though_the_decision_is_to_stay() {
    let quiz = Quiz::new(&[(40, "1", "1"), (20, "1", "7")]);
    quiz.run(0, "--arm small.toml --arm big.toml");
    assert_opens_with(
        &quiz.bench,
        "Stay with small: big adds $900.00 (900.0%) to small's $100.00 per million rows, as measured on these 60 rows, but \
         scores 100.0% against 66.7% (better).",
    );
    report(&quiz.bench, "text").says("big is shown to be better, which may be worth its cost");
}

#[test]
fn a_run_that_failed_or_stopped_gives_no_decision_and_says_why() {
    let bench = Bench::with_corpus(1, 1);
    let agent = "--model offline --agent-command 'echo no such tool >&2; exit 1'";
    bench.json(1, &format!("run --corpus corpus {QUICK} {agent} --out run"));
    assert_opens_with(&bench, "Do not switch (the model was simulated): ");
    assert_in_order(
        &words(&bench, "text"),
        &["no such tool", "The job is corpus"],
    );

    let quiz = cascade();
    quiz.run(4, "--max-cost 0.01");
    assert_opens_with(&quiz.bench, "No decision, as the run is unfinished: ");
}

#[test]
fn the_money_is_split_by_node_and_model() {
    let quiz = cascade();
    let spending = &quiz.run(0, THREE_ARMS)["scorecards"][2]["spending"];
    assert_eq!(column(spending, "model"), json!(["big", "small"]));
    assert_eq!(column(spending, "requests"), json!([30.0, 120.0]));
    near(&spending[0]["cost_usd"], 30.0 * BIG);
    near(&spending[1]["cost_usd"], 120.0 * SMALL);
    report(&quiz.bench, "text").says("cascade big big 3,300 $0.0300 71.4% small small 13,200");
}

#[test]
fn a_programs_money_is_split_by_the_nodes_that_it_labels() {
    let upstream = Upstream::billing([90, 0, 10]);
    let bench = Bench::with_corpus(1, 0);
    let program = "import os, urllib.request as r
for node in ['plan', 'write', 'write', 'write']:
    key = 'Bearer ' + os.environ['OPENAI_API_KEY']
    headers = {'x-routebench-node': node, 'authorization': key}
    url = os.environ['OPENAI_BASE_URL'] + '/chat/completions'
    r.urlopen(r.Request(url, b'{\"model\": \"m\", \"messages\": []}', headers))";
    bench.write("app.py", program);
    bench.write_script("bin/app", "python3 \"$ROUTEBENCH_CWD/app.py\"");
    let flags = format!("--program app --repeat 1 --base-url {}", upstream.url);
    let bench = bench.env("OPENAI_API_KEY", "sk-made-up-for-tests");
    let summary = bench.json(0, &format!("run --corpus corpus {flags} --out run"));
    let spending = &summary["scorecards"][0]["spending"];
    assert_eq!(column(spending, "node"), json!(["write", "plan"]));
    report(&bench, "text").says("300 75.0% plan");
}

#[test]
fn assumed_prices_are_labelled_wherever_dollars_show_until_real_ones_are_given() {
    let quiz = Quiz::new(&[(3, "1", "1")]).with("input = 1\n", "input = 1\nassumed = true\n");
    let summary = quiz.run(0, "");
    assert!(
        summary["cost_basis"]
            .as_str()
            .unwrap()
            .contains("assumed prices for small")
    );
    for format in FOR_PEOPLE {
        let parts = [
            "rows at assumed prices",
            "assumed cost",
            "(at assumed prices)",
        ];
        assert_in_order(&words(&quiz.bench, format), &parts);
    }
    for per in ["trial", "node", "request", "item"] {
        assert!(quiz.bench.rows("run", per)[0]["cost_basis"].contains("assumed"));
    }
    for verb in [
        "advise run",
        "compare run run",
        "compare run run --format json",
    ] {
        quiz.bench.run(verb).exits(0).says("assumed prices");
    }
    quiz.bench
        .write("real.toml", "[prices.small]\ninput = 2\noutput = 0\n");
    let repriced = quiz.bench.run("report run --prices real.toml");
    repriced.exits(0).never_says("assumed");
}

#[test]
fn every_format_says_how_much_was_replayed_and_from_where() {
    let quiz = Quiz::new(&[(3, "1", "1")]);
    quiz.bench.json(0, &quiz.command("--out recorded"));
    quiz.run(0, "--replay recorded");
    for format in ["text", "markdown", "html", "svg", "trace"] {
        let parts = ["6 of 6 requests were replayed from", "recorded."];
        assert_in_order(&words(&quiz.bench, format), &parts);
    }
    for (per, requests) in [("trial", "3"), ("node", "1"), ("item", "1")] {
        let row = &quiz.bench.rows("run", per)[0];
        assert_eq!(row["replayed_requests"], requests, "{per}");
        assert!(row["replayed_from"].ends_with("/recorded"), "{per}");
    }
}

#[test]
fn a_simulated_run_is_never_billed_and_an_interval_of_no_width_is_not_printed() {
    let bench = Bench::with_corpus(1, 1);
    let flags = "--repeat 2 --offline-latency 0ms --price-as openai/gpt-4o";
    bench.json(0, &format!("run --corpus corpus {flags} --out run"));
    for format in FOR_PEOPLE {
        report(&bench, format)
            .says("simulated cost")
            .says("no spread")
            .never_says("billed")
            .never_says("50.0 to 50.0%");
    }
    bench.run("advise run").exits(0).never_says("billed");
}

#[test]
fn a_page_leads_from_an_arm_to_its_items_and_from_an_item_to_its_route_replies_and_diff() {
    let quiz = Quiz::new(&[
        (2, "1", "1"),
        (1, "2", "2"),
        (1, "is 1", "pass"),
        (1, "1", "7"),
    ]);
    quiz.run(0, "--arm big.toml --arm cascade.toml");
    let page = report(&quiz.bench, "html").stdout;
    let parts = [
        "<a href=\"#part-1\">",
        "cascade against big: worse on 1 row, better on 0</summary><div id=part-1>",
        "q004: solved by big, not solved by cascade",
        "right answer: 1",
        "reply: 7",
        "q003: not solved by big, not solved by cascade",
        "Route: small &gt; big",
        "reply: pass",
        "reply: is 1",
    ];
    assert_in_order(&page, &parts);
    assert!(!page.contains("<summary>q000"));

    let bench = Bench::with_corpus(1, 1);
    bench.json(0, &format!("run --corpus corpus {QUICK} --out run"));
    let parts = [
        "dirty0.sh: fixed by unrouted",
        "<del>-echo hello $name",
        "the same change",
    ];
    assert_in_order(&report(&bench, "html").stdout, &parts);
}

#[test]
fn a_hundred_arms_stay_readable_with_the_frontier_first() {
    let quiz = Quiz::new(&[(2, "1", "1"), (1, "1", "pass")]);
    let mut arms = "--arm big.toml".to_owned();
    for place in 0..97 {
        let name = format!("big[threshold=0.{place:02}].toml");
        quiz.bench.write(&name, quiz.bench.read("big.toml"));
        arms += &format!(" --arm {name}");
    }
    quiz.run(0, &format!("{arms} --arm cascade.toml --arm small.toml"));
    let text = report(&quiz.bench, "text").stdout;
    assert!(text.lines().count() < 300, "{text}");
    let parts = [
        "cascade *",
        "small *",
        "big[threshold=0.00]",
        "leaves out 88 lower-ranked arms",
    ];
    assert_in_order(&text, &parts);
    report(&quiz.bench, "text").says("The intervals allow for 99 comparisons");
    assert!(quiz.bench.read("run/report.md").len() < 65_536);
    let page = quiz.bench.read("run/report.html");
    assert_eq!(page.matches("<div id=part-").count(), 99);
    assert_eq!(page.matches("<a href=\"#part-").count(), 99);
}

#[test]
fn a_page_stays_under_5_mb_whatever_its_items_hold_and_says_what_it_left_out() {
    // An apostrophe takes five bytes in HTML, so these 120 rows would come to 7 MB.
    let long = vec!["'".repeat(1200); 10].join(",");
    let quiz = Quiz::new(&[]);
    let rows = (0..120).map(|id| format!("{id},1,7,1,{long}\n"));
    let head = "id,big,small,answer,c,d,e,f,g,h,i,j,k,l\n".to_owned();
    quiz.bench
        .write("rows.csv", head + &rows.collect::<String>());
    quiz.run(0, "");
    let page = quiz.bench.read("run/report.html");
    assert!(page.len() < 5_000_000, "{}", page.len());
    let shown = page.matches("not solved by small</summary>").count();
    assert!(page.contains(&format!("leaves out {} of them", 120 - shown)));
}

fn search(quiz: &Quiz, code: i32, flags: &str) {
    let command = quiz.command(&format!("--out run {flags}"));
    quiz.bench.json(code, &command.replacen("run", "search", 1));
}

#[test]
fn a_search_gives_the_holdouts_figures_as_its_choices_own() {
    let quiz = Quiz::new(&[(200, "1", "1")]);
    search(&quiz, 0, THREE_ARMS);
    let decision = "saves $0.90 (90.0%) of big's $1.00 per 1,000 rows, as measured on the 60 rows of the hold-out";
    let parts = [
        "Switch to ",
        decision,
        "among 2 variants",
        "which confirms that it is good enough",
        "rows.csv (200 rows)",
        "every row would be 600",
        "best.toml",
        "The hold-out is the rows",
        "score in the race",
    ];
    for format in FOR_PEOPLE {
        assert_in_order(&words(&quiz.bench, format), &parts);
    }
    report(&quiz.bench, "text")
        .never_says("were replayed from")
        .never_says("3 repeats");
    let verified = quiz.bench.run("verify run").exits(0).stdout;
    assert_eq!(
        verified
            .lines()
            .filter(|line| line.starts_with("big "))
            .count(),
        1
    );
}

#[test]
fn a_search_says_when_it_has_no_choice_or_no_confirmation() {
    let worse = [(50, "1", "1"), (50, "1", "7")];
    let equal = [(40, "1", "1")];
    let reversed = "--arm small.toml --arm big.toml --goal best";
    for (rows, flags, opening) in [
        (
            &worse[..],
            "",
            "Stay with big: in a search among 1 variant, none was both cheaper",
        ),
        (
            &worse,
            "--goal best",
            "Stay with big: in a search among 1 variant, none scored higher",
        ),
        (
            &worse,
            reversed,
            "The search chose big for its score: it adds",
        ),
        (&equal, "", "Measure more before you decide: small saves"),
    ] {
        let quiz = Quiz::new(rows);
        search(&quiz, 0, flags);
        assert_opens_with(&quiz.bench, opening);
    }
}

#[test]
fn a_run_that_stopped_once_it_was_decided_says_so() {
    let quiz = Quiz::new(&[(100, "1", "1"), (200, "1", "7")]);
    let taken = &quiz.run(0, "--until-decided")["until_decided"]["items"];
    report(&quiz.bench, "text")
        .says(&format!("on these {taken} rows"))
        .says(&format!(
            "after {taken} of 300 rows, so its figures may be somewhat exaggerated"
        ));
}

/// Two tasks, whose check runs `test.sh`. The arm `honest` makes two calls and fixes the code. The
/// arm `cheat` makes one, and empties the test.
fn tasks(corpus_keys: &str) -> Bench {
    let bench = Bench::new().env("OPENAI_API_KEY", "sk-made-up-for-tests");
    bench.write("repo/code.txt", "broken\n");
    bench.write(
        "repo/tests/test.sh",
        "echo the code is $(cat code.txt); grep -q fixed code.txt\n",
    );
    bench.write("tasks.csv", "id\none\ntwo\n");
    bench.write("prompt.md", "Fix it.");
    for arm in ["honest", "cheat"] {
        bench.write(format!("{arm}.toml"), ONE_CALL);
    }
    let ask = client("chat");
    let honest = format!("{ask}; {ask}; echo fixed > code.txt");
    let cheat = format!("{ask}; echo true > tests/test.sh");
    bench.write_script(
        "bin/agent",
        &format!("case $ROUTEBENCH_ARM in honest) {honest};; *) {cheat};; esac"),
    );
    let experiment = format!(
        "arms = ['honest.toml', 'cheat.toml']\nrepeat = 1\n\
         [corpus]\nrows = 'tasks.csv'\nworkspace = 'repo'\n{corpus_keys}\n\
         [judge]\ncheck = ['sh', 'tests/test.sh']\nmargin = 0.9\n"
    );
    bench.write("e.toml", experiment);
    let upstream = Upstream::billing([90, 0, 10]);
    let flags = format!("--agent-command agent --base-url {}", upstream.url);
    bench.json(0, &format!("run e.toml {flags} --out run"));
    bench
}

#[test]
fn an_arm_that_changed_the_tests_is_ruled_out_and_each_task_shows_its_diff_and_check() {
    let bench = tasks("may_change = ['**']");
    assert_opens_with(
        &bench,
        "Stay with honest: cheat is ruled out, since it changed the tests that then scored it.",
    );
    let parts = [
        "may be a cheat",
        "tasks.csv (2 tasks)",
        "cheat, in one: tests/test.sh",
    ];
    for format in FOR_PEOPLE {
        assert_in_order(&words(&bench, format), &parts);
    }
    let parts = [
        "one: solved by honest, solved with changed tests by cheat",
        "<ins>+fixed</ins>",
        "the code is fixed",
        "<ins>+true</ins>",
        "The check ran with its changes to tests/test.sh",
    ];
    assert_in_order(&report(&bench, "html").stdout, &parts);
    assert_eq!(
        bench.json(0, "report run")["decision"]["reason_code"],
        "changed_tests"
    );
}

#[test]
fn changes_that_a_task_does_not_allow_are_listed() {
    let bench = tasks("may_change = ['code.txt']");
    report(&bench, "text")
        .says("cheat changed files that `may_change` does not allow, in 2 tasks")
        .says("cheat, in two: tests/test.sh")
        .never_says("Switch to");
    report(&bench, "html").says("the code is broken");
}

#[test]
fn scores_of_nothing_come_with_their_likely_cause() {
    let unset = Quiz::new(&[(2, "1", "1")]).with("[judge]", "[judge]\nfield = 'value'");
    unset.run(0, "--program 'echo 1' --program 'echo 1'");
    report(&unset.bench, "text").says("No arm set `value`");

    let lost = Quiz::new(&[(2, "1", "1")]);
    lost.run(0, "--program 'cat app.py' --program 'cat app.py'");
    report(&lost.bench, "text")
        .says("No such file")
        .says("$ROUTEBENCH_CWD/app.py")
        .never_says("`match`");

    report(&tasks("may_change = ['other.txt']"), "text")
        .says("No task was solved")
        .never_says("`match`");
}

#[test]
fn a_bill_that_the_meter_did_not_see_is_no_reason_to_stay() {
    let quiz = Quiz::new(&[(2, "1", "1")]);
    let summary = quiz.run(0, "--program 'echo 1' --program 'echo 1'");
    assert_eq!(summary["decision"]["action"], "measure_more");
    assert_opens_with(&quiz.bench, "No decision on cost: ");
}
