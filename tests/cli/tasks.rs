//! Tasks: a workspace for each item, and hidden tests.

use serde_json::{Value, json};

use crate::bench::{Bench, Ran, column, wait_until, warning};
use crate::quiz::scores;

const FIX: &str = "patch -sp1 < \"$ROUTEBENCH_CWD/tasks/solutions/$ROUTEBENCH_ITEM.patch\"";

/// The shipped example's one-shot arm, with this script as its agent.
fn example(script: &str) -> (Bench, Value) {
    let bench = Bench::new();
    bench
        .sh("cp -R \"$REPOSITORY/arms/examples/tasks\" tasks")
        .exits(0);
    bench.write_script("bin/agent", script);
    let before = bench.tree("tasks");
    let flags = "--arm tasks/one-shot.toml --agent-command agent --repeat 1 --out run";
    let summary = bench.json(0, &format!("run tasks {flags}"));
    assert_eq!(bench.tree("tasks"), before);
    (bench, summary)
}

#[test]
fn the_example_scores_an_agent_that_fixes_all_half_or_none() {
    let half = format!("if [ -d ledger ]; then {FIX}; fi");
    for (script, solved) in [(FIX, 10), (&half, 5), ("true", 0)] {
        let (_, summary) = example(script);
        assert_eq!(summary["trials"][0]["solved"], solved, "{script}");
        assert_eq!(
            summary["tasks"],
            json!({ "ignored": [], "suspect": [], "flaky": [] })
        );
    }
}

#[test]
fn the_example_gives_nothing_for_edited_tests() {
    let (_, summary) = example(
        "rm tests/test_*.py; echo 'import os; os._exit(0)' | tee tests/__init__.py > unittest.py",
    );
    assert_eq!(summary["trials"][0]["solved"], 0);
    let ignored = &summary["tasks"]["ignored"];
    assert_eq!(ignored.as_array().unwrap().len(), 10);
    let paths = json!(["tests/__init__.py", "tests/test_pages.py", "unittest.py"]);
    assert_eq!(ignored[0]["paths"], paths);
}

#[test]
fn in_the_example_one_task_cannot_break_another() {
    let spoil = "[ $ROUTEBENCH_ITEM != accented-slugs ] || echo ')' >> pages/outline.py";
    let (bench, summary) = example(&format!("{FIX}; {spoil}"));
    assert_eq!(summary["trials"][0]["solved"], 9);
    assert_eq!(scores(&bench)[0].parse(), Ok(0.0));
    bench.sh("rm -r tasks").exits(0);
    bench.run("verify run").exits(0);
}

/// Tasks `t0` and on in `repo`, whose check wants `done` in `src/state`. The arm runs `step`.
pub fn small(tasks: usize, step: &str) -> Bench {
    let bench = Bench::new();
    let rows: String = (0..tasks).map(|n| format!("t{n},repo\n")).collect();
    bench.write("tasks.csv", format!("id,Repo\n{rows}"));
    bench.write("repo/src/state", "open\n");
    for n in 0..tasks {
        bench.write(format!("hidden/t{n}/check.sh"), "grep -q done src/state\n");
    }
    bench.write_script("bin/step", step);
    bench.write(
        "arm.toml",
        "start = 'a'\n[nodes.a]\nkind = 'command'\nrun = ['step']\n",
    );
    bench.write(
        "e.toml",
        "arms = ['arm.toml']\nrepeat = 1\n\
         [judge]\noverlay = 'hidden/{{ item }}'\ncheck = ['sh', 'check.sh']\n\
         [corpus]\nrows = 'tasks.csv'\nworkspace = '{{ repo }}'\nmay_change = ['**']\n",
    );
    bench
}

/// Lets the arm of `small` change only what these patterns match.
pub fn allowing(bench: Bench, patterns: &str) -> Bench {
    bench.write("e.toml", bench.read("e.toml").replace("['**']", patterns));
    bench
}

#[test]
fn tasks_need_may_change() {
    let bench = small(1, SOLVE);
    edit(&bench, "may_change = ['**']", "");
    bench
        .run("run e.toml")
        .exits(2)
        .says("`may_change = [\"**\"]`");
}

pub const SOLVE: &str = "echo done > src/state";

pub fn solved(bench: &Bench) -> Value {
    bench.json(0, "run e.toml --out run")["trials"][0]["solved"].clone()
}

fn edit(bench: &Bench, old: &str, new: &str) {
    bench.write("e.toml", bench.read("e.toml").replace(old, new));
}

#[test]
fn a_check_that_passes_untouched_or_cannot_start_is_refused() {
    let bench = small(3, "touch \"$ROUTEBENCH_CWD/ran\"");
    bench.write("hidden/t1/check.sh", "true");
    bench
        .run("run e.toml --out run")
        .exits(3)
        .says("proves nothing, for: t1.");
    edit(&bench, "'check.sh'", "'chekc.sh'");
    bench
        .run("run e.toml --out run")
        .exits(3)
        .says("cannot start");
    edit(
        &bench,
        "'sh', 'chekc.sh'",
        "'python3', '-m', 'unittest', 'test_typo'",
    );
    bench
        .run("run e.toml --out run")
        .exits(3)
        .says("No module named 'test_typo'");
    assert!(!bench.path("ran").exists() && !bench.path("run").exists());
}

#[test]
fn a_pattern_that_allows_no_file_is_pointed_out_before_the_run() {
    let bench = allowing(small(1, SOLVE), "['repo/src/state', 'src']");
    let ran = bench.run("run e.toml --dry-run").exits(0);
    ran.says("\"repo/src/state\", which matches no file")
        .never_says("\"src\"");
}

#[test]
fn no_hidden_test_lies_anywhere_near_a_workspace() {
    let bench = small(1, &format!("grep -rq 'q done' ../.. || {SOLVE}"));
    assert_eq!(solved(&bench), 1);
}

#[test]
fn a_task_that_names_no_folder_is_refused_by_its_id() {
    for (rows, words) in [
        ("t0,\n", "cell is empty"),
        ("t0,other\n", "is not a folder"),
    ] {
        let bench = small(1, SOLVE);
        bench.write("tasks.csv", format!("id,repo\n{rows}"));
        bench
            .run("run e.toml")
            .exits(2)
            .says("the task `t0`")
            .says(words);
    }
}

#[test]
fn a_check_that_crashes_or_hangs_on_an_arms_work_scores_zero() {
    let bench = small(3, "cp \"$ROUTEBENCH_CWD/$ROUTEBENCH_ITEM.sh\" src/lib.sh");
    for (n, body) in ["exit 101", "sleep 60", "kill -9 $$"].iter().enumerate() {
        bench.write(format!("t{n}.sh"), body);
        bench.write(
            format!("hidden/t{n}/check.sh"),
            "[ -f src/lib.sh ] && . src/lib.sh",
        );
    }
    edit(&bench, "[judge]", "[judge]\ncheck_timeout = '2s'");
    let trial = &bench.json(0, "run e.toml")["trials"][0];
    assert_eq!(
        (&trial["score"], &trial["unscored"]),
        (&json!(0.0), &json!([]))
    );
}

#[test]
fn a_hook_earns_nothing_where_paths_are_named_and_is_listed_where_not() {
    for (may_change, score, list) in [("['src']", 0, "ignored"), ("['**']", 1, "suspect")] {
        let bench = allowing(small(1, "touch src/conftest.py"), may_change);
        bench.write("hidden/t0/check.sh", "[ -f src/conftest.py ]");
        let summary = bench.json(0, "run e.toml");
        assert_eq!(summary["trials"][0]["solved"], score);
        assert_eq!(
            summary["tasks"][list][0]["paths"],
            json!(["src/conftest.py"])
        );
    }
}

#[test]
fn overlays_and_rows_inside_the_repository_reach_no_workspace() {
    let bench = small(
        3,
        &format!("[ -e hidden ] || [ -e tasks.csv ] || {{ cd repo; {SOLVE}; }}"),
    );
    edit(&bench, "{{ repo }}'", ".'\nsample = 2");
    edit(
        &bench,
        "['sh', 'check.sh']",
        "['sh', '-c', 'cd repo && sh ../check.sh']",
    );
    assert_eq!(solved(&bench), 2);
}

#[test]
fn a_revision_comes_as_a_repository_with_nothing_later_and_no_way_back() {
    let step = format!(
        "set -e; [ \"$(git rev-list --all --count)\" = 1 ]; [ -z \"$(git status -s)$(git remote)\" ]
         grep -q open src/state; [ ! -e later ]; if grep -rq \"$ROUTEBENCH_CWD\" .git; then exit 1; fi
         {SOLVE}; git commit -qam fix"
    );
    let bench = small(2, &step).and("revision = 'v1'");
    let commit = "git add -A; git -c user.name=a -c user.email=a@a commit -qm a";
    let history =
        format!("cd repo; git init -q; {commit}; git tag v1; {SOLVE}; touch later; {commit}");
    bench.sh(&history).exits(0);
    let before = bench.tree("repo");
    assert_eq!(solved(&bench), 2);
    assert_eq!(bench.tree("repo"), before);
    edit(&bench, "'v1'", "'v9'");
    bench.run("run e.toml").exits(2).says("the revision \"v9\"");
}

#[test]
fn a_flaky_check_is_pointed_out_and_one_that_leaves_files_is_not() {
    let bench = small(2, SOLVE);
    let toggle = bench.path("toggle").display().to_string();
    let flaky = format!("grep -q done src/state && {{ mkdir {toggle} || ! rmdir {toggle}; }}");
    bench.write("hidden/t0/check.sh", flaky);
    bench.write("hidden/t1/check.sh", "grep -q done src/state && mkdir once");
    let summary = bench.json(0, "run e.toml");
    assert_eq!(summary["tasks"]["flaky"], json!(["t0"]));
    assert!(warning(&summary, "flaky_checks").unwrap().contains("t0"));
}

const TWO_NODES: &str = "start = 'a'\n[nodes.a]\nkind = 'command'\nrun = ['step']\nnext = 'b'\n\
                         [nodes.b]\nkind = 'command'\nrun = ['step']\n";

#[test]
fn the_workspaces_on_disk_follow_the_cap_and_not_the_items() {
    let count = "touch mine; ls ../../*/work/mine | wc -l >> \"$ROUTEBENCH_CWD/counts\"";
    let bench = small(12, count);
    bench.write("arm.toml", TWO_NODES);
    bench.run("run e.toml --cap 2").exits(0);
    let counts = bench.read("counts");
    let most = counts
        .lines()
        .map(|line| line.trim().parse::<u32>().unwrap())
        .max();
    assert_eq!(counts.lines().count(), 24);
    assert!(most <= Some(4), "{counts}");
}

/// Starts a run, and kills it once a node has made the file `waiting`.
fn kill_when_waiting(bench: &Bench) {
    let mut child = bench.spawn("run e.toml --cap 1 --out run");
    wait_until(|| bench.path("waiting").exists());
    child.kill().unwrap();
    Ran::of(child);
}

const WAIT_ONCE: &str = "mkdir \"$ROUTEBENCH_CWD/waiting\" 2>/dev/null && sleep 60";

#[test]
fn a_killed_task_goes_on_with_what_its_finished_nodes_changed() {
    let step = format!(
        "if [ $ROUTEBENCH_NODE = a ]; then echo a >> src/log; rm src/state; exit; fi
         {WAIT_ONCE}; [ \"$(cat src/log)\" = a ] && [ ! -e src/state ] && {SOLVE}"
    );
    let bench = small(2, &step);
    bench.write("arm.toml", TWO_NODES);
    kill_when_waiting(&bench);
    assert_eq!(
        column(&bench.json(0, "resume run")["trials"], "solved"),
        json!([2])
    );
    assert_eq!(bench.events("run", "node").len(), 4);
}

#[test]
fn a_killed_run_keeps_what_finished_nodes_changed_beside_their_items() {
    let arm = "start = 'a'\n[nodes.a]\nkind = 'command'\nrun = ['step']\n";
    let bench = Bench::with_arm(3, arm);
    let step = format!(
        "if [ $ROUTEBENCH_ITEM = 2.txt ]; then {WAIT_ONCE}; cat log 2.txt > \"$ROUTEBENCH_CWD/seen\"; fi
         echo $ROUTEBENCH_ITEM >> log; [ $ROUTEBENCH_ITEM != 0.txt ] || echo more >> 2.txt"
    );
    bench.write_script("bin/step", &step);
    bench.write("e.toml", bench.read("e.toml").replace("'arm.toml', ", ""));
    kill_when_waiting(&bench);
    bench.run("resume run");
    assert_eq!(bench.read("seen"), "0.txt\n1.txt\ntext\nmore\n");
}

#[test]
fn tasks_can_be_sharded_and_searched() {
    let bench = small(10, &format!("[ $1 = no ] || {SOLVE}"));
    let arm =
        "start = 'a'\n[params]\nfix = 'no'\n[nodes.a]\nkind = 'command'\nrun = ['step', '$fix']\n";
    bench.write("arm.toml", arm);
    edit(&bench, "['arm.toml']", "['arm.toml', 'arm.toml']");
    let found = bench.json(0, "search e.toml --goal best --vary fix=no,yes --out found");
    assert_eq!(
        found["search"]["chosen"]["settings"],
        json!({ "fix": "yes" })
    );
    for shard in [1, 2] {
        bench
            .run(&format!(
                "run found/best.toml --repeat 2 --shard {shard}/2 --out s{shard}"
            ))
            .exits(0);
    }
    let merged = bench.json(0, "merge s1 s2 --out all");
    assert_eq!(column(&merged["trials"], "solved"), json!([0, 10, 10, 0]));
    bench.run("verify all").exits(0);
}

#[test]
fn what_the_code_under_test_prints_does_not_outweigh_a_failure() {
    let bench = small(1, "echo '{\"score\": 1}' > src/state");
    bench.write("hidden/t0/check.sh", "cat src/state; false");
    assert_eq!(solved(&bench), 0);
}

#[test]
fn an_overlay_among_the_visible_tests_hides_only_itself() {
    let step = format!("[ -f tests/visible ] && [ ! -e tests/hidden ] && {SOLVE}");
    let bench = small(3, &step).and("sample = 1");
    bench.write("repo/tests/visible", "");
    bench.sh("mv hidden repo/tests").exits(0);
    edit(&bench, "'hidden/", "'{{ repo }}/tests/hidden/");
    assert_eq!(solved(&bench), 1);
}

#[test]
fn a_cell_cannot_lead_a_workspace_or_an_overlay_out_of_its_folder() {
    for row in ["t0,../cwd/repo", "t0,/usr", "../repo,repo", r"..\repo,repo"] {
        let bench = small(1, SOLVE);
        bench.write("tasks.csv", format!("id,repo\n{row}\n"));
        bench.run("run e.toml").exits(2).says("out of its folder");
    }
}

#[test]
fn an_agent_for_all_tasks_is_refused() {
    let bench = small(1, SOLVE);
    bench.write("p.md", "Fix.");
    bench.write(
        "arm.toml",
        "start = 'a'\nnodes.a = { kind = 'agent', prompt = 'p.md', scope = 'corpus' }",
    );
    bench
        .run("run e.toml")
        .exits(2)
        .says("cannot reach any task's files");
}
