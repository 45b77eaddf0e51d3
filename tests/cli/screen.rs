//! The one screen of a terminal, and one item in full.

use serde_json::Value;

use crate::bench::{Bench, Ran};
use crate::quiz::Quiz;

#[track_caller]
fn assert_one_screen(ran: &Ran) {
    let lines = |text: &str| -> usize {
        text.lines()
            .map(|line| line.chars().count().div_ceil(80).max(1))
            .sum()
    };
    assert!(
        lines(&ran.stdout) + lines(&ran.stderr) <= 45,
        "{}{}",
        ran.stdout,
        ran.stderr
    );
}

fn tickets() -> Bench {
    let bench = Bench::new();
    bench.run("init tickets --demo").exits(0);
    bench
}

#[test]
fn each_demo_ends_on_one_screen_with_its_next_command() {
    let bench = tickets();
    for (command, next) in [
        (
            "run --offline-latency 0ms --repeat 1 --out files",
            "routebench report files --full",
        ),
        (
            "run tickets/experiment.toml --out rows",
            "routebench learn rows",
        ),
        (
            "search tickets/search.toml --out found",
            "routebench run found/best.toml",
        ),
        (
            "run tickets/experiment.toml --shard 1/2 --out part",
            "routebench merge",
        ),
    ] {
        assert_one_screen(&bench.run(command).exits(0).says(next).never_says("resumed"));
    }
    bench
        .run("report found --full")
        .exits(0)
        .says("Method and detail")
        .never_says("resumed");
}

#[test]
fn small_totals_are_per_thousand_rows_or_for_the_volume() {
    // 120 rows at $0.001 against $0.0001.
    let quiz = Quiz::new(&[(120, "1", "1")]);
    quiz.run(0, "");
    let report = |flags: &str| quiz.bench.run(&format!("report run {flags}")).exits(0);
    report("")
        .says("saves $0.90 (90.0%) of big's $1.00 per 1,000 rows")
        .says("small (advised) $0.10 90.0%");
    report("--volume 2M")
        .says("saves $1,800 (90.0%) of big's $2,000 for 2,000,000 rows (an estimate)");
}

#[test]
fn a_stopped_run_gives_the_command_that_resumes_it_in_every_form() {
    let quiz = Quiz::new(&[(20, "1", "1")]);
    quiz.run(4, "--max-cost 0.002");
    for flags in ["", "--full", "--format markdown", "--format html"] {
        let report = quiz.bench.run(&format!("report run {flags}")).exits(0);
        report.says("routebench resume run --max-cost");
    }
    assert!(
        quiz.bench
            .read("run/report.html")
            .contains("<summary>small never ran</summary>")
    );
}

#[test]
fn many_variants_get_short_whole_names_and_every_row_is_on_the_page() {
    let quiz = Quiz::new(&[(150, "1", "1")]);
    let models = (0..20).map(|place| format!("openai/small-model-with-a-long-name-{place}"));
    let prices = (0..20).map(|place| {
        format!("[prices.small-model-with-a-long-name-{place}]\ninput = 1.{place:02}\noutput = 0\n")
    });
    quiz.bench.write("prices.toml", String::from_iter(prices));
    let flags = format!(
        "--out run --prices prices.toml --vary agents.small.temperature=0 --vary agents.small.model={}",
        Vec::from_iter(models).join(",")
    );
    let ran = quiz.bench.run(&quiz.command(&flags)).exits(0);
    assert_one_screen(&ran);
    ran.says("Switch to small[small=small-model-with-a-long-name-0]: ")
        .says("This leaves out");

    let page = quiz.bench.read("run/report.html");
    let data = page
        .split("application/json>")
        .nth(1)
        .unwrap()
        .split("</script>")
        .next()
        .unwrap();
    let index: Value = serde_json::from_str(data).unwrap();
    assert_eq!(index["ids"].as_array().unwrap().len(), 150);
    assert_eq!(index["arms"].as_array().unwrap().len(), 21);
}

#[test]
fn an_item_keeps_the_end_of_a_long_reply_and_the_question_of_a_wide_row() {
    let quiz = Quiz::new(&[]);
    let thought = "let me think ".repeat(300);
    let others = Vec::from_iter((0..20).map(|place| format!("a{place}"))).join(",");
    let row = format!("{others},q,{thought}so 1,{thought}so 7,1");
    quiz.bench
        .write("rows.csv", format!("{others},id,big,small,answer\n{row}\n"));
    let quiz = quiz.with("[judge]", "[judge]\nmatch = 'number'");
    quiz.run(0, "--repeat 2");
    let page = quiz.bench.read("run/report.html");
    assert!(page.contains("q: solved 2 of 2 times by big, solved 0 of 2 times by small"));
    assert!(page.contains("big: let me think") && page.contains("so 7\n</pre>"));

    let item = quiz.bench.run("report run --item q").exits(0);
    item.says(&format!("[what the judge read] {thought}so 7"))
        .says("a19: a19")
        .says("repeat 2");
    quiz.bench
        .run("report run --item p")
        .exits(2)
        .says("no item \"p\"");
}
