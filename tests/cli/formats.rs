//! Whatever a release stored opens whole. The fixtures are never written again.

use serde_json::Value;

use crate::bench::{Bench, REPOSITORY};

/// Later versions may add fields and reword sentences. Every figure stays.
fn assert_within(old: &Value, new: &Value, place: &str) {
    match old {
        Value::Object(fields) => {
            for (key, old) in fields {
                assert!(new.get(key).is_some(), "{place}/{key} is gone");
                // These are worked out by today's rules, and are no measurements.
                if [
                    "item_interval",
                    "saving_interval",
                    "warnings",
                    "warning_codes",
                    "reading",
                    "margin",
                    "decision",
                ]
                .contains(&&**key)
                {
                    continue;
                }
                assert_within(old, &new[key], &format!("{place}/{key}"));
            }
        }
        Value::Array(list) => {
            assert!(new.is_array(), "{place}");
            for (at, old) in list.iter().enumerate() {
                assert_within(old, &new[at], &format!("{place}/{at}"));
            }
        }
        Value::String(text) if text.contains(' ') => assert!(new.is_string(), "{place}"),
        Value::Number(number) => {
            let gap = (number.as_f64().unwrap() - new.as_f64().unwrap()).abs();
            assert!(gap < 1e-9, "{place}: {old} became {new}");
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}

#[test]
fn a_run_folder_of_any_format_gives_every_figure_that_it_stored() {
    for fixture in [
        "format-1",
        "format-2/search",
        "format-2/tasks",
        "format-3",
        "format-4",
    ] {
        let bench = Bench::new();
        let copy = format!("cp -R '{REPOSITORY}/tests/fixtures/{fixture}' run");
        bench.sh(&copy).exits(0);
        let old: Value = serde_json::from_str(&bench.read("run/summary.json")).unwrap();
        assert_within(&old, &bench.json(0, "report run"), fixture);
        assert_eq!(bench.json(0, "verify run")["tampered"], false, "{fixture}");
    }
}

#[test]
fn a_stored_tape_of_format_2_still_gives_its_recordings() {
    let bench = Bench::new();
    let tape = bench.run(&format!(
        "tape '{REPOSITORY}/tests/fixtures/format-2/search'"
    ));
    assert!(tape.exits(0).stdout.contains("Is q0 fine?"));
}

#[test]
fn verify_names_every_command_of_a_run_before_it_starts_them() {
    let bench = Bench::with_corpus(1, 1);
    let checker = "[checker]\nversion = ['echo', 'one']\nparse = ['true', 'two', '{{ item }}']";
    bench.write(
        "e.toml",
        format!("[corpus]\nroot = 'corpus'\nsetup = ['echo', 'three']\n{checker}"),
    );
    bench
        .run(&format!("run e.toml --out run {}", crate::bench::QUICK))
        .exits(0);
    bench
        .run("verify run")
        .exits(0)
        .says("echo one")
        .says("true two")
        .says("echo three");
}
