//! `setup`, `share` and `wrap`.

use serde_json::json;

use crate::bench::{Bench, QUICK};
use crate::tasks::{SOLVE, small, solved};

#[test]
fn a_set_up_runs_once_and_its_work_is_in_every_copy_but_no_change() {
    let bench = small(3, &format!("[ -f built ] && {SOLVE}"));
    let setup = "setup = ['sh', '-c', 'touch built; echo ran >> {{ here }}/log']";
    let bench = crate::tasks::allowing(bench.and(setup), "['src']");
    bench.write(
        "hidden/t0/check.sh",
        "[ -f built ] && grep -q done src/state",
    );
    let summary = bench.json(0, "run e.toml --repeat 2");
    assert_eq!(summary["trials"][1]["solved"], 3);
    assert_eq!(summary["tasks"]["ignored"], json!([]));
    assert_eq!(bench.read("log"), "ran\n");
}

#[test]
fn what_cannot_furnish_a_workspace_stops_the_run_before_it_begins() {
    for (line, code, words) in [
        (
            "setup = ['sh', '-c', 'echo no pip >&2; exit 1']",
            3,
            "no pip",
        ),
        ("share = ['.vnev']", 3, "no such folder"),
        ("share = ['../up']", 2, "inside the workspace"),
        ("wrap = ['false']", 3, "`[corpus] wrap` failed"),
        ("wrap = ['env', '{{ worksapce }}']", 2, "worksapce"),
    ] {
        let bench = small(1, SOLVE).and(line);
        bench.run("run e.toml --out run").exits(code).says(words);
        assert!(!bench.path("run").exists());
    }
}

/// A virtual environment in `repo`, with `src` as an editable install and a script of its own.
fn with_environment(bench: Bench) -> Bench {
    bench.write("repo/src/app.py", "STATE = 'open'\n");
    let make = "cd repo; python3 -m venv --without-pip .venv; echo .venv > .gitignore
        echo \"$PWD/src\" > \"$(echo .venv/lib/*/site-packages)/app.pth\"
        printf '#!%s\\nimport app, sys\\nopen(sys.prefix + \"/used\", \"w\")\\nsys.exit(app.STATE != \"done\")\\n' \
            \"$PWD/.venv/bin/python\" > .venv/bin/probe
        chmod +x .venv/bin/probe";
    bench.sh(make).exits(0);
    bench
}

#[test]
fn a_shared_environment_tests_the_workspaces_code_and_is_never_written() {
    let step = "if [ $ROUTEBENCH_ITEM = t0 ]; then
            echo 'import os; os._exit(0)' > \"$(echo .venv/lib/*/site-packages)/cheat.pth\"
        else
            ! probe && sed -i s/open/done/ src/app.py && probe
        fi";
    let bench = with_environment(small(2, step)).and("share = ['.venv/']");
    for task in ["t0", "t1"] {
        bench.write(format!("hidden/{task}/check.sh"), ".venv/bin/probe");
    }
    let before = bench.tree("repo");
    let activated = "PATH=$PWD/repo/.venv/bin:$PATH routebench run e.toml --out run";
    bench.sh(activated).exits(0);
    let scores = crate::quiz::scores(&bench).into_iter();
    let scores: Vec<f64> = scores.map(|score| score.parse().unwrap()).collect();
    assert_eq!(scores, [0.0, 1.0]);
    assert_eq!(bench.tree("repo"), before);
    bench.run("verify run").exits(0);
}

#[test]
fn a_file_corpus_has_its_shared_folders_too() {
    let bench = Bench::with_corpus(1, 1);
    bench.write_script(
        "corpus/node_modules/.bin/test",
        "touch node_modules/used; bash -n *.sh",
    );
    bench.write(
        "e.toml",
        "[corpus]\nroot = 'corpus'\nshare = ['node_modules']\n\
         [judge]\nbehaviour = ['node_modules/.bin/test']\n",
    );
    let before = bench.tree("corpus");
    let summary = bench.json(0, &format!("run e.toml {QUICK} --out run"));
    assert_eq!(summary["corpus"]["items"], 2);
    assert_eq!(summary["trials"][1]["behaviour_passed"], true);
    assert_eq!(bench.tree("corpus"), before);
    assert!(!bench.path("run/seed/node_modules").exists());
}

#[test]
fn a_wrapper_goes_before_each_node_and_check() {
    let is_wrapped = "[ \"$WRAPPED\" = \"repo:$PWD\" ]";
    let bench = small(1, &format!("{is_wrapped} && {SOLVE}"));
    let bench = bench.and("wrap = ['env', 'WRAPPED={{ repo }}:{{ workspace }}']");
    bench.write(
        "hidden/t0/check.sh",
        format!("{is_wrapped} && grep -q done src/state"),
    );
    assert_eq!(solved(&bench), 1);
}

#[test]
fn an_environment_that_was_copied_with_its_project_does_not_write_the_original() {
    let bench =
        with_environment(small(1, "sed -i s/open/done/ src/app.py")).and("share = ['.venv']");
    bench.write("hidden/t0/check.sh", ".venv/bin/probe");
    bench
        .sh("cp -a repo copy; printf 'id,repo\\nt0,copy\\n' > tasks.csv")
        .exits(0);
    let before = bench.tree("repo");
    assert_eq!(solved(&bench), 1);
    assert_eq!(bench.tree("repo"), before);
}
