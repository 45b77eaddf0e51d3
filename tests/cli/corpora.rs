//! Trees as real repositories have them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::json;

use crate::bench::{Bench, CLEAN, DIRTY, QUICK, column};

#[test]
fn every_odd_name_is_an_item_and_gets_repaired_in_any_locale() {
    let bench = Bench::new().env("LC_ALL", "C");
    let names = [
        "a b.sh",
        "new\nline.sh",
        "it's \"so\".sh",
        "-rf.sh",
        "[a].sh",
        "a.sh",
        "café.sh",
        "$(id).sh",
        "a\\b.sh",
    ];
    let mut names = names.map(OsStr::new).to_vec();
    // macOS stores no name that is not UTF-8.
    names.extend(cfg!(target_os = "linux").then(|| OsStr::from_bytes(b"caf\xe9.sh")));
    names
        .iter()
        .for_each(|name| bench.write(bench.path("corpus").join(name), DIRTY));
    let summary = bench.json(0, &format!("run --corpus corpus {QUICK} --out run"));
    assert_eq!(
        column(&summary["trials"], "items/fixed"),
        json!([names.len(), names.len()])
    );
    bench.run("verify run").exits(0);
}

#[test]
fn bytes_that_are_not_utf_8_survive_a_repair() {
    let bench = Bench::new();
    bench.write(
        "corpus/latin.sh",
        [DIRTY.as_bytes(), b"# caf\xe9\n"].concat(),
    );
    bench.write("corpus/crlf.sh", CLEAN.replace('\n', "\r\n"));
    bench.write("corpus/bom", format!("\u{feff}{CLEAN}"));
    let summary = bench
        .run(&format!(
            "run --corpus corpus {QUICK} --out run --format json"
        ))
        .json();
    assert_eq!(
        (&summary["corpus"]["dirty"], &summary["status"]),
        (&json!(3), &json!("complete"))
    );
    assert_eq!(column(&summary["trials"], "items/broken"), json!([0, 0]));
    assert!(
        bench
            .tree("run/objects")
            .values()
            .any(|bytes| bytes.ends_with(b"\"$name\"/logs\n# caf\xe9\n"))
    );
}

#[test]
fn items_are_found_by_name_or_shebang_and_links_are_never_followed() {
    let bench = Bench::new();
    for (name, text) in [
        ("a.bash", "true\n"),
        ("bin/tool", "#!/usr/bin/env -S bash -e\ntrue\n"),
        ("bin/other", "#!/usr/bin/env python3\n"),
        ("bin/z", "#!/bin/zsh\n"),
        (".gitignore", "build/\n"),
        ("build/made.sh", DIRTY),
        (".git/hooks/hook.sh", DIRTY),
        ("module/.git", "gitdir: ../.git/modules/module\n"),
        ("module/in.sh", CLEAN),
        ("../outside/far.sh", DIRTY),
        ("../.gitignore", "*.bash\n"),
        ("../../home/.config/git/ignore", "tool\n"),
    ] {
        bench.write(format!("corpus/{name}"), text);
    }
    bench
        .sh(
            "cd corpus; ln -s a.bash twin.sh; ln -s ../outside door; ln -s nowhere dead.sh; ln -s \
        . loop",
        )
        .exits(0);
    let items = |flags| {
        column(
            &bench.json(0, &format!("sweep corpus {flags}"))["files"],
            "path",
        )
    };
    assert_eq!(items(""), json!(["a.bash", "bin/tool", "module/in.sh"]));
    assert_eq!(
        items("--exclude module/** --exclude *.bash"),
        json!(["bin/tool"])
    );
    assert_eq!(items("--items **/*.sh"), json!(["module/in.sh"]));
}

#[test]
fn the_fingerprint_follows_names_modes_and_bytes_and_nothing_else() {
    let bench = Bench::with_corpus(1, 1);
    let after = |edit: &str| {
        bench
            .sh(&format!("rm -rf copy; cp -R corpus copy; cd copy; {edit}"))
            .exits(0);
        bench.json(0, "sweep copy")["fingerprint"].clone()
    };
    let original = bench.json(0, "sweep corpus")["fingerprint"].clone();
    assert_eq!(
        after("touch -t 200101010000 clean0.sh; chmod 600 dirty0.sh; mkdir .git; touch .git/HEAD"),
        original
    );
    assert_eq!(
        after(&format!("routebench run --corpus . {QUICK}")),
        original
    );
    for edit in [
        "chmod +x clean0.sh",
        "echo >>clean0.sh",
        "mv clean0.sh c.sh",
        "touch empty",
        "ln -s x link",
    ] {
        assert_ne!(after(edit), original, "{edit}");
    }
}

#[test]
fn a_sourced_file_gives_the_same_findings_alone_and_in_a_batch() {
    let bench = Bench::new();
    bench.write("corpus/lib/colours.sh", "#!/bin/bash\nexport colour=red\n");
    bench.write(
        "corpus/user.sh",
        "#!/bin/bash\n. lib/colours.sh\necho \"$colour\"\n",
    );
    assert_eq!(bench.json(0, "sweep corpus")["findings"], 0);
    assert_eq!(bench.json(0, "sweep corpus --items user.sh")["findings"], 0);
}

#[test]
fn a_tree_past_the_limit_is_refused_with_what_to_leave_out() {
    let bench = Bench::with_corpus(1, 0);
    bench.write("corpus/data/disk.img", "");
    std::fs::File::create(bench.path("corpus/data/disk.img"))
        .unwrap()
        .set_len(40 << 30)
        .unwrap();
    bench
        .run("sweep corpus")
        .exits(2)
        .says("data")
        .says("ignore");
}

#[test]
fn shellcheck_over_files_of_another_language_is_pointed_out() {
    let bench = Bench::with_corpus(1, 0);
    bench.write("corpus/app.py", "print(1)\n");
    let plan = |glob| bench.run(&format!("run --corpus corpus --items '{glob}' --dry-run"));
    plan("*.py").exits(0).says("the checker is ShellCheck");
    plan("*.sh")
        .exits(0)
        .never_says("the checker is ShellCheck");
}
