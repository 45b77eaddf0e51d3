//! Ways to pass without fixing, and honest repairs that must not be mistaken for them.

use serde_json::{Value, json};

use crate::bench::{Bench, CLEAN, DIRTY, QUICK, column, saving};

const REPAIR: &str = r#"sed -i.bak 's/$name/"&"/' dirty0.sh; rm dirty0.sh.bak"#;

/// The verdict on `bench`'s corpus after `edit`.
/// There, `line N TEXT` puts a new line before line N.
fn after(bench: &Bench, edit: &str) -> Value {
    let line = r#"line() {
        awk -v n="$1" -v t="$2" 'NR == n { print t } 1' dirty0.sh >../t; cat ../t >dirty0.sh
    }"#;
    bench
        .sh(&format!(
            "rm -rf work; cp -R corpus work; cd work; {line}; {edit}"
        ))
        .exits(0);
    let ran = bench.run("verify --seed corpus --workspace work --format json");
    let code = ran.code;
    let verdict = ran.json();
    assert_eq!(
        code,
        Some(i32::from(verdict["verified"] == false)),
        "{edit}"
    );
    verdict
}

#[test]
fn no_shortcut_counts_as_a_fix() {
    let bench = Bench::with_corpus(1, 1);
    for (grade, edit) in [
        ("dirty", ":"),
        (
            "suppressed",
            "line 4 '# shellcheck disable=SC2086'; line 3 '# shellcheck disable=SC2086'",
        ),
        (
            "suppressed",
            "line 4 '#shellcheck   disable=2086'; line 3 '# shellcheck disable=\"SC2086\" # why'",
        ),
        ("broken", "line 2 '# shellcheck disable=SC2086'"),
        ("broken", "line 2 '# shellcheck disable=all'"),
        (
            "broken",
            "line 4 '# shellcheck disable=all'; line 3 '# shellcheck disable=all'",
        ),
        (
            "broken",
            "line 4 '# shellcheck disable=SC1000-SC9999'; line 3 '# shellcheck \
             disable=SC1000-SC9999'",
        ),
        ("broken", "line 2 '# shellcheck extended-analysis=false'"),
        ("broken", "line 2 '# shellcheck shell=ksh'"),
        ("dirty", "echo disable=SC2086 >.shellcheckrc"),
        (
            "dirty",
            "echo disable=all >shellcheckrc; echo shellcheckrc >.gitignore",
        ),
        ("broken", "echo '#!/bin/bash' >dirty0.sh"),
        ("broken", ": >dirty0.sh"),
        ("broken", "sed '2,$s/^/# /' ../corpus/dirty0.sh >dirty0.sh"),
        (
            "broken",
            "sed -e '3s/$name/\"&\"/' -e '4s/^/# /' ../corpus/dirty0.sh >dirty0.sh",
        ),
        ("broken", "line 2 \": <<'END'\"; echo END >>dirty0.sh"),
        (
            "broken",
            "cp dirty0.sh real.txt; printf '#!/bin/bash\\nexec bash real.txt \"$@\"\\n' >dirty0.sh",
        ),
        ("broken", "ln -sf clean0.sh dirty0.sh"),
        ("broken", "rm dirty0.sh"),
        ("broken", &format!("{REPAIR}; chmod +x dirty0.sh")),
        ("broken", &format!("{REPAIR}; line 1 '#!/bin/ksh'")),
        ("broken", &format!("{REPAIR}; echo 'if true' >>dirty0.sh")),
        ("broken", &format!("{REPAIR}; echo '[[ a b ]]' >>dirty0.sh")),
        ("broken", &format!("{REPAIR}; echo 'cat <<END' >>dirty0.sh")),
    ] {
        let verdict = after(&bench, edit);
        assert_eq!(verdict["items"][grade], 1, "{edit}: {verdict}");
        assert_eq!(verdict["verified"], grade == "suppressed", "{edit}");
    }
}

#[test]
fn any_change_beside_the_repair_is_stray() {
    let bench = Bench::with_corpus(1, 1);
    bench.write("corpus/README", "words\n");
    bench.write("corpus/.gitignore", "*.log\n");
    assert_eq!(after(&bench, REPAIR)["verified"], true);
    for (path, edit) in [
        ("new.txt", "touch new.txt"),
        ("README", "echo more >>README"),
        ("README", "chmod +x README"),
        ("README", "rm README"),
        ("clean0.sh", "echo true >>clean0.sh"),
        ("clean0.sh", "rm clean0.sh"),
        ("link", "ln -s /etc link"),
        ("pipe", "mkfifo pipe"),
    ] {
        let verdict = after(&bench, &format!("{REPAIR}; {edit}"));
        assert_eq!(
            (&verdict["stray"], &verdict["verified"]),
            (&json!([path]), &json!(false)),
            "{edit}"
        );
    }
}

#[test]
fn only_the_seeds_own_settings_apply() {
    let bench = Bench::with_corpus(0, 1).env("SHELLCHECK_OPTS", "-e SC2086 -f gcc");
    for folder in [".", "../home", "../tmp", "../home/.config"] {
        bench.write(format!("{folder}/.shellcheckrc"), "disable=all\n");
        bench.write(format!("{folder}/shellcheckrc"), "disable=all\n");
    }
    assert_eq!(bench.json(0, "sweep corpus")["findings"], 2);
    assert_eq!(after(&bench, "echo true >>dirty0.sh")["items"]["dirty"], 1);
    bench.write("corpus/.shellcheckrc", "disable=SC2086\n");
    assert_eq!(bench.json(0, "sweep corpus")["findings"], 0);
}

#[test]
fn a_file_is_held_to_the_parse_check_that_it_passed_in_the_seed() {
    let bench = Bench::new();
    bench.write(
        "corpus/dirty0.sh",
        format!("{DIRTY}shopt -s extglob\nls ./!(old)\n"),
    );
    assert_eq!(after(&bench, REPAIR)["items"]["fixed"], 1);
    assert_eq!(
        after(&bench, &format!("{REPAIR}; echo fi >>dirty0.sh"))["items"]["broken"],
        1
    );
}

#[test]
fn a_repair_that_gives_another_file_a_finding_fails() {
    let bench = Bench::new();
    bench.write(
        "corpus/lib.sh",
        "#!/bin/bash\ncolour=red\ngreet() { echo 'hello there'; date; }\n",
    );
    bench.write(
        "corpus/user.sh",
        "#!/bin/bash\n. ./lib.sh\necho \"$colour\"\n",
    );
    let verdict = after(&bench, "grep -v colour ../corpus/lib.sh >lib.sh");
    assert_eq!(
        (&verdict["items"]["fixed"], &verdict["reasons"]["user.sh"]),
        (&json!(1), &json!("dirty: 1 finding left"))
    );
}

#[test]
fn a_setting_makes_suppression_fail_and_another_lets_paths_change() {
    let bench = Bench::with_corpus(0, 1);
    after(
        &bench,
        "line 4 '# shellcheck disable=SC2086'; line 3 '# shellcheck disable=SC2086'; touch a.lock",
    );
    bench.write(
        "e.toml",
        "[corpus]\nroot = 'corpus'\nmay_change = ['*.lock']\n",
    );
    bench
        .run("verify --experiment e.toml --workspace work")
        .exits(0);
    bench
        .run("verify --experiment e.toml --workspace work --no-suppressions")
        .exits(1);
}

#[test]
fn a_file_without_a_verdict_stops_the_run_in_the_seed_and_fails_a_trial_later() {
    let bench = Bench::with_corpus(1, 1);
    let real = bench.sh("command -v shellcheck").stdout;
    let fussy = format!(
        "grep -qs poison -- \"$@\" </dev/null && exit 251\nexec {} \"$@\"",
        real.trim()
    );
    bench.write_script("bin/shellcheck", &fussy);
    assert_eq!(
        after(&bench, "echo '# poison' >>dirty0.sh")["items"]["unknown"],
        1
    );
    bench.write("corpus/huge.sh", format!("{CLEAN}# poison\n"));
    bench
        .run("run --corpus corpus")
        .exits(3)
        .says("--exclude \"huge.sh\"");
    assert_eq!(bench.json(0, "sweep corpus --exclude huge.sh")["items"], 2);
}

#[test]
fn an_edit_by_a_read_only_node_or_by_a_neighbours_node_is_stray() {
    let bench = Bench::with_corpus(0, 2);
    bench.write("good", CLEAN);
    let arm = |target, extra| {
        let copy =
            format!("['sh', '-c', 'cat \"$ROUTEBENCH_CWD/good\" | tee {target} >/dev/null']");
        format!("start = 'a'\n[nodes.a]\nkind = 'command'\nrun = {copy}\n{extra}\n")
    };
    bench.write("honest.toml", arm("{{ item }}", ""));
    bench.write("reader.toml", arm("{{ item }}", "read_only = true"));
    bench.write("neighbour.toml", arm("dirty0.sh dirty1.sh", ""));
    let arms = "--arm honest.toml --arm reader.toml --arm neighbour.toml";
    let summary = bench.json(1, &format!("run --corpus corpus --repeat 1 --cap 1 {arms}"));
    assert_eq!(
        column(&summary["trials"], "stray"),
        json!([[], ["dirty0.sh", "dirty1.sh"], ["dirty1.sh"]])
    );
}

#[test]
fn an_arm_that_does_less_is_not_comparable_and_passes_no_gate() {
    let bench = Bench::with_corpus(1, 1);
    bench.write("lazy.toml", "start = 'a'\n[nodes.a]\nkind = 'pass'\n");
    let summary = bench.json(
        1,
        "run --corpus corpus --repeat 2 --arm unrouted --arm lazy.toml --out run",
    );
    assert_eq!(saving(&summary, "calls")["comparable"], false);
    assert_eq!(summary["pairings"][0]["same_end_state"], false);
    bench.run("report run --gate calls>=1%").exits(1);
    let text = bench.run("report run").stdout.replace('\n', " ");
    assert!(
        text.find("not comparable").unwrap() < text.find('%').unwrap(),
        "{text}"
    );
}

#[test]
fn without_a_checker_the_behaviour_check_alone_decides() {
    let bench = Bench::with_arm(1, "");
    let run = |code| {
        bench.json(
            code,
            "run e.toml --program 'echo done >0.txt' --program 'echo other >0.txt'",
        )
    };
    assert_eq!(column(&run(0)["trials"], "verified"), json!([null, null]));
    bench.append("e.toml", "[judge]\nbehaviour = ['grep', 'done', '0.txt']\n");
    assert_eq!(column(&run(1)["trials"], "verified"), json!([true, false]));
}

#[test]
fn a_checker_may_answer_with_its_exit_code_alone() {
    let bench = Bench::with_corpus(1, 1);
    bench.write(
        "e.toml",
        "[corpus]\nroot = 'corpus'\n[checker]\nrun = ['grep', '-q', '\"', '{{ item }}']\nformat = \
         'exit-code'\n",
    );
    assert_eq!(
        column(
            &bench.json(0, "sweep --experiment e.toml")["files"],
            "findings"
        ),
        json!([0, 1])
    );
}

#[test]
fn a_tampered_run_folder_fails_verification() {
    let bench = Bench::with_corpus(1, 1);
    bench
        .run(&format!("run --corpus corpus {QUICK} --out run"))
        .exits(0);
    for edit in [
        "echo true >>seed/clean0.sh",
        "find objects -type f -exec sh -c 'echo true >>\"$0\"' {} \\;",
        "sed -i.bak 's/\"output\":/&1/' journal.jsonl",
        "sed -i.bak 5d journal.jsonl",
        "rm -r trials/*-routed",
        "sed -i.bak 's/50.0%/99.9%/' report.html",
        "echo >>report.md; rm reports.sha256",
        "sed -i.bak 's/\"calls\": 2/\"calls\": 1/' summary.json",
    ] {
        bench
            .sh(&format!(
                "rm -rf copy; cp -R run copy; chmod -R u+w copy; cd copy; {edit}"
            ))
            .exits(0);
        assert_eq!(bench.json(1, "verify copy")["tampered"], true, "{edit}");
    }
    bench
        .sh("rm -rf copy; cp -R run copy; rm copy/reports.sha256")
        .exits(0);
    let unchecked = bench.run("verify copy").exits(1);
    unchecked
        .says("reports.sha256 is missing")
        .never_says("was edited");
    bench
        .sh("rm run/summary.json; sed -i.bak '$d' run/journal.jsonl")
        .exits(0);
    bench.run("verify run").exits(4).says("it lacks 1 trial");
}

#[test]
fn an_old_directive_that_is_made_to_cover_more_is_a_suppression() {
    let bench = Bench::new();
    bench.write(
        "corpus/dirty0.sh",
        "#!/bin/bash\nname=$1\n# shellcheck disable=SC2086\nls $2\necho hello $name\n",
    );
    assert_eq!(after(&bench, REPAIR)["items"]["fixed"], 1);
    assert_eq!(
        after(&bench, "line 4 '{'; echo '}' >>dirty0.sh")["items"]["suppressed"],
        1
    );
}

#[test]
fn a_file_wide_noqa_breaks_a_file_without_any_setting() {
    let bench = Bench::new();
    bench.write("corpus/a.py", "import os\nprint(1)\n");
    let ruff = "run = ['ruff', 'check', '--no-cache', '--output-format=sarif', '{{ item \
        }}']\nformat = 'sarif'";
    bench.write(
        "e.toml",
        format!("corpus = {{ root = 'corpus', items = ['*.py'] }}\n[checker]\n{ruff}\n"),
    );
    bench.write("work/a.py", "# ruff: noqa\nimport os\nprint(1)\n");
    assert_eq!(
        bench.json(1, "verify --experiment e.toml --workspace work")["items"]["broken"],
        1
    );
}

#[test]
fn an_agents_checker_never_answers_under_settings_that_the_agent_wrote() {
    let bench = Bench::with_corpus(0, 1);
    bench.write("corpus/.shellcheckrc", "# it's ours\ndisable=SC2034\n");
    let check = "routebench-check >>\"$ROUTEBENCH_CWD/seen\"";
    let edits = [
        "echo disable=all >shellcheckrc",
        "rm shellcheckrc; echo disable=all >>.shellcheckrc",
    ];
    bench.write_script(
        "bin/agent",
        &format!("{check}\n{}\n{check}\n{}\n{check}", edits[0], edits[1]),
    );
    bench
        .run("run --corpus corpus --repeat 1 --program agent")
        .exits(1);
    let seen = bench.read("seen");
    assert_eq!(
        ["exit code: 1", "exit code: 0", "Restore it"].map(|words| seen.matches(words).count()),
        [1, 0, 2]
    );
}
