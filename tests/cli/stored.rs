//! What a stored run shows, in every format. The fixture holds a loop, failures, prices and a
//! resume, and is never written again, so any change here is a change in routebench.

use serde_json::{Value, json};

use crate::bench::{Bench, REPOSITORY, column, saving};
use crate::warnings::edit_journal;

/// With a copy of the fixture as `run`.
fn copy_of(fixture: &str) -> Bench {
    let bench = Bench::new();
    bench
        .sh(&format!(
            "cp -R '{REPOSITORY}/tests/fixtures/{fixture}' run"
        ))
        .exits(0);
    bench
}

fn stored() -> Bench {
    copy_of("format-1")
}

fn assert_outputs(commands: &[(&str, &str)]) {
    assert_outputs_of(&stored(), commands);
}

fn assert_outputs_of(bench: &Bench, commands: &[(&str, &str)]) {
    let before = bench.tree("run");
    for (name, command) in commands {
        let output = bench.run(command).exits(0).stdout;
        insta::with_settings!({ prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(format!("stored_{name}"), output, command);
        });
    }
    assert!(bench.tree("run") == before, "reading changed the folder");
}

#[test]
fn the_reports_for_people_read_as_before() {
    assert_outputs(&[
        ("report_screen", "report run"),
        ("report_text", "report run --full"),
        ("report_markdown", "report run --format markdown"),
        ("report_html", "report run --format html"),
        ("report_svg", "report run --format svg"),
    ]);
}

#[test]
fn the_reports_for_programs_hold_what_they_did() {
    assert_outputs(&[
        ("report_json", "report run --format json"),
        ("report_trace", "report run --format trace"),
        ("csv_per_trial", "report run --format csv --per trial"),
        ("csv_per_node", "report run --format csv --per node"),
        ("csv_per_request", "report run --format csv --per request"),
        ("csv_per_item", "report run --format csv --per item"),
    ]);
}

#[test]
fn predictions_advice_and_comparisons_read_as_before() {
    assert_outputs(&[
        ("simulate_text", "simulate run --cap 1..3"),
        ("simulate_json", "simulate run --cap 1..3 --format json"),
        ("advise_text", "advise run"),
        ("advise_json", "advise run --format json"),
        ("compare_text", "compare run run"),
    ]);
}

#[test]
fn a_stored_search_and_stored_tasks_read_as_before() {
    for kind in ["search", "tasks"] {
        let bench = copy_of(&format!("format-2/{kind}"));
        let text = format!("{kind}_text");
        let json = format!("{kind}_json");
        let commands = [
            (&*text, "report run --full"),
            (&*json, "report run --format json"),
        ];
        assert_outputs_of(&bench, &commands);
    }
}

#[track_caller]
fn assert_near(found: &Value, by_hand: f64) {
    let gap = (found.as_f64().unwrap() - by_hand).abs();
    assert!(gap < 1e-9, "{found} is not {by_hand}");
}

#[test]
fn the_figures_follow_by_hand_from_the_journal() {
    let summary = stored().json(0, "report run");
    let trials = &summary["trials"];
    // In microseconds: the trial's wall clock, less `fix` and then `verify` on dirty.sh.
    let harness = 327_025 - (232_561 - 1_596) - (326_162 - 234_210);
    assert_near(&trials[0]["harness_s"], f64::from(harness) / 1e6);
    assert_eq!(
        column(trials, "tokens/total"),
        json!([5070, 3552, 3552, 5070])
    );
    assert_near(&saving(&summary, "tokens")["saving"], 1.0 - 3552.0 / 5070.0);
    // Claude Haiku 4.5 takes $1 for a million tokens in, and $5 for a million out.
    for trial in trials.as_array().unwrap() {
        let tokens = |bucket: &str| trial["tokens"][bucket].as_f64().unwrap();
        let by_hand = (tokens("input") + 5.0 * tokens("output")) / 1e6;
        assert_near(&trial["cost_usd"], by_hand);
    }
}

#[test]
fn a_run_whose_arm_breaks_todays_rules_still_opens() {
    for (file, addition, complaint) in [
        ("looped.toml", "spare.kind = 'pass'\n", "cannot be reached"),
        ("fix.md", "{{ never_set }}\n", "never_set"),
    ] {
        let bench = stored();
        let figures = || {
            let mut summary = bench.json(0, "report run");
            let parts = [summary["trials"].take(), summary["savings"].take()];
            let predictions = ["simulate run", "advise run"].map(|verb| bench.json(0, verb));
            (parts, predictions)
        };
        let before = figures();

        let copy = format!("run/arms/2-looped/{file}");
        bench.append(&copy, addition);
        edit_journal(&bench, |kind, event| {
            if kind == "header" {
                let files = &mut event["settings"]["arms"][1]["source"]["files"]["files"];
                files[file] = json!(bench.read(&copy));
            }
        });
        bench
            .run("check run/arms/2-looped/looped.toml")
            .exits(2)
            .says(complaint);
        assert_eq!(figures(), before, "{file}");
    }
}
