//! What a command can write, read and inherit.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::bench::{Bench, column, warning};
use crate::tasks::{SOLVE, small};
use crate::upstream::ONE_CALL;

/// Turns the sandbox on. `None` on a system that cannot confine, where such a test has nothing to show.
fn confined(bench: Bench) -> Option<Bench> {
    let bench = bench.env("ROUTEBENCH_SANDBOX", "on");
    let probe = bench.sh("routebench run --program true --model offline --dry-run 2>&1 | grep -c 'cannot confine' || true");
    (probe.json() == 0).then_some(bench)
}

/// One row whose right answer is "yes".
fn one_row() -> Bench {
    let bench = Bench::new();
    bench.write("rows.csv", "question,answer\nWell?,yes\n");
    bench.write(
        "e.toml",
        "repeat = 1\n[corpus]\nrows = 'rows.csv'\n[judge]\nexpect = 'answer'\n",
    );
    bench
}

/// Which of these scripts succeed, each as a program that starts in the user's folder.
fn succeeding(bench: &Bench, flags: &str, scripts: &[&str]) -> Vec<bool> {
    let programs = scripts.iter().map(|script| {
        format!("--program 'w=$PWD; cd $ROUTEBENCH_CWD; ({script}) >/dev/null && echo yes'")
    });
    let summary = bench.json(
        0,
        &format!(
            "run e.toml --model offline {flags} {}",
            Vec::from_iter(programs).join(" ")
        ),
    );
    let solved = |arm: &Value| {
        summary["trials"]
            .as_array()
            .unwrap()
            .iter()
            .any(|trial| trial["arm"] == *arm && trial["solved"] == 1)
    };
    summary["arms"]
        .as_array()
        .unwrap()
        .iter()
        .map(solved)
        .collect()
}

#[test]
fn a_program_writes_only_its_own_folders() {
    let Some(bench) = confined(one_row()) else {
        return;
    };
    bench.write("../home/thesis", "mine");
    let denied = [
        "rm ~/thesis",
        "echo x >> ~/thesis",
        "truncate -s0 ~/thesis",
        "mv ~/thesis $w",
        "ln ~/thesis $w/link",
        "touch new",
        "mkdir ~/.cache",
    ];
    assert_eq!(succeeding(&bench, "", &denied), [false; 7]);
    assert_eq!(bench.read("../home/thesis"), "mine");
    let allowed = [
        "touch $w/new",
        "mktemp",
        "touch $XDG_CACHE_HOME/new",
        "cat ~/thesis",
        "mv $(mktemp) $w",
    ];
    assert_eq!(succeeding(&bench, "", &allowed), [true; 5]);
}

#[test]
fn a_program_reads_no_answer_and_no_credential() {
    let Some(bench) = confined(one_row().and("[sandbox]\nhide = ['labels']")) else {
        return;
    };
    for name in [
        "labels/a",
        "notes",
        ".env",
        "../home/.ssh/id_rsa",
        "../home/.aws/credentials",
    ] {
        bench.write(name, "text");
    }
    bench
        .sh("git init -q; git add rows.csv; ln -s rows.csv link; ln rows.csv copy")
        .exits(0);
    assert_eq!(
        succeeding(&bench, "--out old/run", &["cat notes", "ls labels"]),
        [true; 2]
    );
    let denied = [
        "cat rows.csv",
        "cat link",
        "cat copy",
        "git show :rows.csv",
        "cat labels/a",
        "cat old/run/journal.jsonl",
        "cat new/journal.jsonl",
        "cat .env",
        "cat ~/.ssh/id_rsa",
        "cat ~/.aws/credentials",
        "cat /proc/$PPID/environ",
    ];
    assert_eq!(succeeding(&bench, "--out new", &denied), [false; 11]);
    assert_eq!(
        succeeding(&bench, "--no-sandbox --out new2", &denied[..10]),
        [true; 10]
    );
}

#[test]
fn a_denial_names_the_key_that_allows_it() {
    let Some(bench) = confined(one_row()) else {
        return;
    };
    let summary = bench.json(0, "run e.toml --model offline --program 'mkdir ~/.app'");
    assert_eq!(summary["sandbox"], "on");
    assert!(
        warning(&summary, "denied")
            .unwrap()
            .contains("`[sandbox] write`")
    );
    bench.write(".env", "text");
    let bench = bench.and("[sandbox]\nwrite = ['~/.cache/app']\nread = ['.env']");
    let scripts = [
        "touch $XDG_CACHE_HOME/app/a && test -e ~/.cache/app/a",
        "cat .env",
        "touch ~/.cache/b",
    ];
    assert_eq!(succeeding(&bench, "", &scripts), [true, true, false]);
}

#[test]
fn no_cache_carries_over_between_trials() {
    let Some(bench) = confined(one_row()) else {
        return;
    };
    let first = "mkdir $TMPDIR/seen $XDG_CACHE_HOME/seen";
    assert_eq!(succeeding(&bench, "", &[first, first]), [true; 2]);
}

#[test]
fn a_check_and_a_set_up_are_confined_and_a_task_sees_no_other() {
    let spy =
        "cat $ROUTEBENCH_CWD/hidden/*/check.sh ../../*/work/src/state | grep -c . | grep -qx 1";
    let bench =
        small(2, &format!("{spy} && {SOLVE}")).and("setup = ['sh', '-c', 'rm -f ~/thesis; true']");
    let Some(bench) = confined(bench) else { return };
    bench.write("../home/thesis", "mine");
    bench.write(
        "hidden/t0/check.sh",
        "rm -f ~/thesis; grep -q done src/state",
    );
    assert_eq!(
        bench.json(0, "run e.toml --out run")["trials"][0]["solved"],
        2
    );
    bench.run("verify run").exits(0);
    assert_eq!(bench.read("../home/thesis"), "mine");
}

#[test]
fn a_link_leads_where_it_did_and_no_write_goes_through_it() {
    let Some(bench) = confined(Bench::with_arm(1, ONE_CALL)) else {
        return;
    };
    bench.write("shared/notes", "mine\n");
    bench.write("corpus/docs/guide", "mine\n");
    let links = "ln -s \"$PWD/corpus/docs\" corpus/in; ln -s \"$PWD/shared\" corpus/out; ln -s ../shared/notes corpus/up";
    bench.sh(links).exits(0);
    let agent = "grep -q mine out/notes && grep -q mine up && echo theirs | tee in/guide out/notes up; true";
    let summary = bench.json(0, &format!("run e.toml --agent-command '{agent}'"));
    assert_eq!(
        [bench.read("shared/notes"), bench.read("corpus/docs/guide")],
        ["mine\n"; 2]
    );
    assert_eq!(
        column(&summary["trials"], "changed"),
        json!([["docs/guide"], ["docs/guide"]])
    );
}

#[test]
fn a_secret_is_held_back_and_named_unless_it_is_passed() {
    let bench = one_row()
        .env("GITHUB_TOKEN", "made-up")
        .env("DB_PASSWORD", "made-up");
    let bench = bench.and("[sandbox]\npass_env = ['DB_PASSWORD']");
    assert_eq!(
        succeeding(
            &bench,
            "--out run",
            &["printenv GITHUB_TOKEN", "printenv DB_PASSWORD"]
        ),
        [false, true]
    );
    let summary = bench.json(0, "report run");
    assert!(
        warning(&summary, "held_back")
            .unwrap()
            .contains("did not get GITHUB_TOKEN.")
    );
}

#[test]
fn a_check_gets_the_secret_that_the_judge_is_passed() {
    let bench = one_row()
        .env("GITHUB_TOKEN", "made-up")
        .and("[agents.judge]\npass_env = ['GITHUB_TOKEN']");
    bench.write(
        "e.toml",
        bench
            .read("e.toml")
            .replace("expect = 'answer'", "check = ['printenv', 'GITHUB_TOKEN']"),
    );
    assert_eq!(succeeding(&bench, "", &["true"]), [true]);
}

#[test]
fn a_run_folder_is_private_and_ignored_by_git() {
    let bench = one_row();
    succeeding(&bench, "--out run", &["true"]);
    assert_eq!(
        bench.path("run").metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
    bench
        .sh("git init -q; git add -A; git ls-files")
        .says("rows.csv")
        .never_says("run/");
}

#[test]
fn the_report_says_when_the_sandbox_was_off_or_replaced() {
    let on = |bench: Bench| bench.env("ROUTEBENCH_SANDBOX", "on");
    let run = "run e.toml --model offline --program true";
    for (bench, flag) in [
        (one_row(), ""),
        (on(one_row()), "--no-sandbox"),
        (on(one_row()).and("[sandbox]\nenabled = false"), ""),
    ] {
        bench
            .run(&format!("{run} {flag}"))
            .exits(0)
            .says("The sandbox was off");
    }
    let bench = on(one_row());
    bench.write(
        "e.toml",
        bench
            .read("e.toml")
            .replace("[judge]", "wrap = ['env']\n[judge]"),
    );
    assert_eq!(bench.json(0, run)["sandbox"], "wrap");
}
