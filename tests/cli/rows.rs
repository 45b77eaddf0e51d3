//! Rows as items: reading them, keeping their answers hidden, and all that holds for files.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::bench::{Bench, QUICK, column, wait_until};
use crate::quiz::{BIG, Quiz, SMALL, answer, near, scores};
use crate::upstream::Upstream;

const PLAIN: &str = "id,question,answer\na,\"Zoë, or\n\"\"Zoe\"\"?\",1\nb,two,2\n";
const MIXED: [(usize, &str, &str); 3] = [(6, "1", "1"), (4, "1", "2"), (2, "2", "2")];

/// An experiment whose one arm is a program that appends its stdin to `seen`, and replies 1.
fn recording() -> Bench {
    let bench = Bench::new();
    let arm = "{ program = 'cat >>\"$ROUTEBENCH_CWD/seen\"; echo 1', name = 'own' }";
    let rest = "repeat = 1\ncaps = [1]\n[judge]\nexpect = 'answer'\n";
    bench.write("e.toml", format!("arms = [{arm}]\n{rest}"));
    bench
}

fn seen(bench: &Bench) -> Vec<Value> {
    let text = bench.read("seen");
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn every_way_of_saving_the_same_rows_gives_the_same_items() {
    let utf16 = format!("\u{feff}{PLAIN}");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(PLAIN.as_bytes()).unwrap();
    let with = |separator| {
        PLAIN
            .replace(',', separator)
            .replace(&format!("ë{separator}"), "ë,")
    };
    let titled = format!(
        "Quiz;;\n;;\n{};;\n\n",
        with(";").replace("answer", " Answer ")
    );
    let lines = "{\"id\":\"b\",\"question\":\"two\",\"answer\":2}\n\n\
                 {\"id\":\"a\",\"question\":\"Zoë, or\\n\\\"Zoe\\\"?\",\"answer\":1}";
    let files: [(&str, Vec<u8>); 8] = [
        ("plain.csv", PLAIN.into()),
        (
            "excel.csv",
            format!("\u{feff}{}", PLAIN.replace('\n', "\r\n")).into(),
        ),
        ("mac.csv", PLAIN.replace('\n', "\r").into()),
        (
            "wide.csv",
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ),
        ("titled.csv", titled.into()),
        ("tabs.tsv", with("\t").into()),
        ("packed.csv.gz", gzip.finish().unwrap()),
        ("lines.jsonl", lines.into()),
    ];
    let rows = [
        json!({ "id": "a", "question": "Zoë, or\n\"Zoe\"?" }),
        json!({ "id": "b", "question": "two" }),
    ];
    let mut first = None;
    for (name, bytes) in files {
        let bench = recording();
        bench.write(name, bytes);
        let summary = bench.json(0, &format!("run e.toml --rows {name}"));
        assert_eq!(seen(&bench), rows, "{name}");
        assert_eq!(summary["trials"][0]["solved"], 1, "{name}");
        let fingerprint = &summary["corpus"]["fingerprint"];
        assert_eq!(
            fingerprint,
            first.get_or_insert(fingerprint.clone()),
            "{name}"
        );
    }
}

#[test]
fn a_bad_file_is_refused_with_its_line_before_anything_runs() {
    let files: [(&[u8], &str); 9] = [
        (
            b"id,q,answer\na,\"x\ny\",1\n\na,z,2\n",
            "line 5: the id `a` is a duplicate of line 2's",
        ),
        (b"id,q,answr\na,x,1\n", "there is no column `answer`"),
        (
            b"id,q,answer\na,x,1\nb,x,y,1\n",
            "line 3: the header has 3 cells, and this line has 4",
        ),
        (
            b"id,q,answer\na,\"x,1\nb,y,2\n",
            "line 2: a quote is not closed",
        ),
        (
            b"id,q,answer\na,x,1\nb,y,\n",
            "line 3: its `answer` is empty",
        ),
        (b"id,q,answer\na,caf\xe9,1\n", "line 2: it is not UTF-8"),
        (
            b"{\"answer\":1}\n{\"answer\":\n",
            "line 2: it is not valid JSON",
        ),
        (b"id,q,answer\n", "it has no rows"),
        (b"", "it is empty"),
    ];
    for (bytes, why) in files {
        let bench = recording();
        bench.write("rows", bytes);
        bench.run("run e.toml --rows rows").exits(2).says(why);
        assert!(!bench.path("seen").exists());
    }
}

#[test]
fn hidden_columns_reach_no_program_and_no_workspace() {
    let bench = recording().and("[corpus]\nroot = 'data'\nrows = 'data/r.csv'\nhidden = ['why']");
    bench.write(
        "data/r.csv",
        "id,question,Why,answer\na,open,SECRET,SECRET\n",
    );
    bench.write("data/notes.txt", "in the workspace\n");
    let program = "--program '{ cat; env; cat ./*; } >\"$ROUTEBENCH_CWD/seen\"'";
    bench.json(0, &format!("run e.toml {program}"));
    let seen = bench.read("seen");
    assert!(seen.contains("\"open\"") && seen.contains("in the workspace"));
    assert!(!seen.contains("SECRET"), "{seen}");
}

#[test]
fn an_arm_may_neither_read_nor_set_a_hidden_column() {
    let quiz = Quiz::new(&MIXED);
    let refusal = || quiz.bench.run(&quiz.command("")).exits(2);
    quiz.bench.write("prompt.md", "{{ Answer }}");
    refusal().says("a hidden column");
    quiz.bench.write("prompt.md", "{{ big }}");
    quiz.bench
        .append("big.toml", "extract = '(?P<answer>.+)'\n");
    refusal().says("sets `answer`");
    assert_eq!(quiz.upstream.requests().len(), 0);
}

#[test]
fn a_sample_is_the_same_in_every_trial() {
    let quiz = Quiz::new(&MIXED);
    assert_eq!(quiz.run(0, "--sample 5 --repeat 2")["corpus"]["items"], 5);
    let rows = quiz.bench.rows("run", "item");
    let items: Vec<_> = rows.iter().map(|row| row["item"].as_str()).collect();
    assert_eq!(items, items[..5].repeat(4));
}

#[test]
fn a_program_answers_with_its_stdout_and_scores_nothing_where_it_crashes() {
    let bench = recording().and("field = 'value'");
    bench.write("rows.csv", "id,answer\na,1\nb,1\nc,2\n");
    bench.write_script(
        "bin/app",
        "echo '{\"value\": 1}'; test $ROUTEBENCH_ITEM != b",
    );
    let summary = bench.json(0, "run e.toml --rows rows.csv --program app --out run");
    assert_eq!(scores(&bench), ["1", "0", "0"]);
    let trial = &summary["trials"][0];
    assert_eq!((&trial["calls"], &trial["failed"]), (&json!(3), &json!(1)));
    assert_eq!(trial["verified"], Value::Null);
}

#[track_caller]
fn is_as_if_never_stopped(summary: &Value) {
    assert_eq!(summary["status"], "complete");
    assert_eq!(column(&summary["trials"], "solved"), json!([10, 6]));
    near(&summary["trials"][0]["cost_usd"], 12.0 * BIG);
    near(&summary["trials"][1]["cost_usd"], 12.0 * SMALL);
}

#[test]
fn a_killed_run_resumes_from_its_stored_rows_and_asks_only_for_the_rest() {
    let released = Arc::new(AtomicBool::new(false));
    let is_released = released.clone();
    let upstream = Upstream::new(move |request| {
        wait_until(|| request.number != 5 || is_released.load(Ordering::SeqCst));
        answer(request)
    });
    let quiz = Quiz {
        upstream,
        ..Quiz::new(&MIXED)
    };
    let mut child = quiz.bench.spawn(&quiz.command("--out run --cap 1"));
    wait_until(|| {
        quiz.upstream.requests().len() == 6 && quiz.bench.events("run", "node").len() == 5
    });
    child.kill().unwrap();
    child.wait().unwrap();
    released.store(true, Ordering::SeqCst);
    quiz.bench.write("rows.csv", "gone");
    is_as_if_never_stopped(&quiz.bench.json(0, "resume run"));
    assert_eq!(quiz.upstream.requests().len(), 25);
}

#[test]
fn a_budget_stops_the_rows_and_a_higher_one_finishes_them() {
    let quiz = Quiz::new(&MIXED);
    assert_eq!(
        quiz.run(4, "--cap 1 --max-tokens 500")["spent"]["requests"],
        5
    );
    is_as_if_never_stopped(&quiz.bench.json(0, "resume run --max-tokens 100000"));
    assert_eq!(quiz.upstream.requests().len(), 24);
}

#[test]
fn merged_shards_keep_their_scores() {
    let quiz = Quiz::new(&MIXED);
    for shard in [1, 2] {
        let flags = format!("--repeat 2 --shard {shard}/2 --out part{shard}");
        quiz.bench.json(0, &quiz.command(&flags));
    }
    let summary = quiz.bench.json(0, "merge part1 part2 --out run");
    assert_eq!(column(&summary["trials"], "solved"), json!([10, 6, 6, 10]));
    assert_eq!(summary["quality"][0]["items"], 12);
    quiz.bench.run("verify run").exits(0).says("scores agree");
}

#[test]
fn ids_and_answers_stay_text() {
    let quiz = Quiz::new(&[]);
    let rows = "id,kind,big,small,answer\n=<img src=x>,<img src=y>,1,<img src=z>\x1b[2J,1\n";
    quiz.bench.write("rows.csv", rows);
    quiz.run(0, "");
    let html = quiz
        .bench
        .run("report run --by kind --format html")
        .never_says("<img");
    html.says("&lt;img src=x")
        .says("&lt;img src=y")
        .says("&lt;img src=z");
    quiz.bench.run("report run").exits(0).never_says("\x1b");
    assert_eq!(quiz.bench.rows("run", "item")[0]["item"], "'=<img src=x>");
}

#[test]
fn init_writes_an_experiment_that_runs_and_shows_no_answer() {
    let bench = Bench::new();
    let rows = "My quiz;;;\n;;;\nTask;Gold Answer;Worked solution;Notes\nWhat?;4;2+2;easy\n";
    bench.write("mine.csv", rows);
    bench
        .run("init bench --rows mine.csv --question Task --question notes")
        .exits(0)
        .says("taken from `Gold Answer`");
    assert!(
        bench
            .read("bench/question.md")
            .starts_with("task: {{ task }}\nnotes: {{ notes }}\n\n")
    );
    let experiment = bench.read("bench/experiment.toml");
    assert!(experiment.contains("hidden = [\"Worked solution\"]"));
    assert!(experiment.contains("match = \"number\""));
    let summary = bench.json(0, &format!("run bench/experiment.toml {QUICK}"));
    assert_eq!(column(&summary["trials"], "calls"), json!([1, 2]));
}

#[test]
fn the_example_app_is_metered_for_each_row() {
    let bench = Bench::new();
    bench.sh("cp -R \"$REPOSITORY/arms\" .").exits(0);
    let summary = bench.json(
        0,
        &format!("run arms/examples/rows/app.toml --sample 2 {QUICK}"),
    );
    assert_eq!(column(&summary["trials"], "requests"), json!([2, 2]));
    assert_eq!(column(&summary["trials"], "failed"), json!([0, 0]));
}
