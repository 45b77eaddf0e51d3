//! Predictions, held against hand calculations and against the run that follows.

use serde_json::{Value, json};

use crate::bench::{Bench, QUICK, REPOSITORY, column};
use crate::warnings::edit_journal;

const ONE_COMMAND: &str = "start = 'a'\nnodes.a = { kind = 'command', run = ['true'] }\n";

#[test]
fn one_slot_takes_the_sum_of_the_recorded_times_and_many_take_the_longest() {
    let arm = "start = 'a'\n[nodes]\n\
               a = { kind = 'command', run = ['sleep', '0.0{{ item[0] }}'], next = 'b' }\n\
               b = { kind = 'command', run = ['sleep', '0.0{{ 3 - item[0] | int }}'] }\n";
    let bench = Bench::with_arm(4, arm);
    bench.json(0, "run e.toml --cap 4 --out run");
    edit_journal(&bench, |kind, event| {
        if kind == "node" {
            event["cpu"] = json!(0);
        }
    });
    let rows = bench.rows("run", "node");
    let time = |node: &str, item: usize| {
        let row = rows
            .iter()
            .find(|row| row["node"] == node && row["item"] == format!("{item}.txt"))
            .unwrap();
        row["duration_s"].parse::<f64>().unwrap()
    };
    let longest = |of: &dyn Fn(usize) -> f64| (0..4).map(of).fold(0.0, f64::max);
    for (flags, by_hand) in [
        (
            "--cap 1",
            (0..4).map(|item| time("a", item) + time("b", item)).sum(),
        ),
        (
            "--cap 4",
            longest(&|item| time("a", item)) + longest(&|item| time("b", item)),
        ),
        (
            "--cap 64 --schedule pipeline",
            longest(&|item| time("a", item) + time("b", item)),
        ),
    ] {
        let predicted = bench.json(0, &format!("simulate run {flags}"))["predictions"][0]["wall_s"]
            .as_f64()
            .unwrap();
        assert!(
            (predicted - by_hand).abs() < 1e-5,
            "{flags}: {predicted} against {by_hand}"
        );
    }
    bench
        .run("simulate run --cap 1..64")
        .exits(0)
        .says("Predicted");
}

/// Eight node runs on two cores, each with its start, its end and its processor time in seconds.
fn on_two_cores(cap: u32, times: impl Fn(u64) -> [u64; 3]) -> Bench {
    let bench = Bench::with_arm(8, ONE_COMMAND);
    bench.json(
        0,
        &format!("run e.toml --arm arm.toml --cap {cap} --out run"),
    );
    edit_journal(&bench, |kind, event| match kind {
        "session" => event["host"]["cores"] = json!(2),
        "trial_end" => event["wall"] = json!(times(7)[1] * 1_000_000),
        "node" => {
            let item = event["key"]["item"].as_str().unwrap()[..1].parse().unwrap();
            for (field, seconds) in ["start", "end", "cpu"].into_iter().zip(times(item)) {
                event[field] = json!(seconds * 1_000_000);
            }
        }
        _ => {}
    });
    bench
}

#[track_caller]
fn assert_walls(simulation: &Value, by_hand: &[f64]) {
    let walls = column(&simulation["predictions"], "wall_s");
    for (place, by_hand) in by_hand.iter().enumerate() {
        let error = walls[place].as_f64().unwrap() / by_hand - 1.0;
        assert!(error.abs() < 0.005, "{walls} against {by_hand}");
    }
}

#[test]
fn nodes_that_compute_together_share_the_cores() {
    let bench = on_two_cores(1, |item| [item, item + 1, 1]);
    let simulation = bench.json(0, "simulate run --cap 1,2,4,8");
    assert_walls(&simulation, &[8.0, 4.0, 4.0, 4.0]);
    assert_eq!(
        column(&simulation["predictions"], "bound_by"),
        json!(["cap", "cores", "cores", "cores"])
    );
    assert_eq!(simulation["knees"][0]["cap"], 2);
    assert_eq!(simulation["warning_codes"], json!([]));

    let larger = bench.json(0, "simulate run --cap 8 --cores 8");
    assert_walls(&larger, &[1.0]);
    assert_eq!(larger["predictions"][0]["bound_by"], "graph");
    assert_eq!(larger["cores"], 8);
}

#[test]
fn nodes_that_compute_for_half_their_time_drift_out_of_step() {
    let bench = on_two_cores(1, |item| [2 * item, 2 * item + 2, 1]);
    let simulation = bench.json(0, "simulate run --cap 1,2,4 --items 64");
    assert_walls(&simulation, &[128.0, 64.0]);
    // Four of them take 3 s in step, and 2 s in perfect turns. Live ones took 2.5 to 2.9 s.
    let each_wave = simulation["predictions"][2]["wall_s"].as_f64().unwrap() / 16.0;
    assert!((2.5..2.9).contains(&each_wave), "{each_wave}");
}

#[test]
fn the_time_that_recorded_nodes_stood_in_line_for_a_core_is_not_their_own() {
    // All eight computed for 1 s, which took the two cores 4 s.
    let bench = on_two_cores(8, |_| [0, 4, 1]);
    let simulation = bench.json(0, "simulate run --cap 1,2,8");
    assert_walls(&simulation, &[8.0, 4.0, 4.0]);
    assert_eq!(simulation["knees"][0]["cap"], 2);
    assert_eq!(simulation["warning_codes"], json!(["filled_cores"]));
}

#[test]
fn a_node_that_used_two_cores_takes_twice_as_long_on_one() {
    let bench = on_two_cores(1, |item| [item, item + 1, 2]);
    assert_walls(&bench.json(0, "simulate run --cap 1"), &[8.0]);
    assert_walls(&bench.json(0, "simulate run --cap 1 --cores 1"), &[16.0]);
}

#[test]
fn the_reference_runs_caps_predict_each_other_within_15_percent() {
    let summary = Bench::new().json(0, &format!("report '{REPOSITORY}/results/reference'"));
    let checks = summary["cap_checks"].as_array().unwrap();
    assert_eq!(checks.len(), 4);
    for check in checks {
        assert!(check["error"].as_f64().unwrap().abs() <= 0.15, "{check}");
    }
}

#[test]
fn another_size_keeps_the_mix_of_the_recorded_items() {
    let bench = Bench::with_arm(4, ONE_COMMAND);
    bench.json(0, "run e.toml --arm arm.toml --cap 1 --out run");
    set_durations(&bench, |item| if item == "0.txt" { 7000 } else { 1000 });
    let simulation = bench.json(0, "simulate run --cap 1,400 --items 400");
    assert_eq!(
        column(&simulation["predictions"], "wall_s"),
        json!([1000.0, 7.0])
    );
    bench
        .run("simulate run --items 2k")
        .says("2,000 items, resampled from the 4 recorded");
    bench
        .run("simulate run --items 2M")
        .exits(2)
        .says("at most 1000000 items");
    for flag in ["items", "cores", "rpm", "tpm"] {
        let refused = bench.run(&format!("simulate run --{flag} 0")).exits(2);
        refused.says("a whole number above zero");
    }
}

#[test]
fn at_another_size_a_sweep_grows_and_still_routes_each_item() {
    let bench = Bench::with_corpus(3, 1);
    bench.json(
        0,
        &format!("run --corpus corpus {QUICK} --arm routed --out run"),
    );
    set_durations(&bench, |_| 1000);
    let simulation = bench.json(0, "simulate run --cap 1 --items 40");
    let path = &simulation["predictions"][0]["critical_path"];
    assert_eq!(column(path, "node"), json!(["sweep", "fix", "verify"]));
    assert_eq!(column(path, "runs"), json!([1, 10, 10]));
    assert_eq!(column(path, "time_s"), json!([10.0, 10.0, 10.0]));
    assert_eq!(simulation["warning_codes"], json!(["scaled"]));
}

#[test]
fn a_join_waits_for_the_slower_of_its_branches() {
    let node = "kind = 'command', run = ['true'], read_only = true";
    let arm = format!(
        "start = 'a'\nschedule = 'pipeline'\n[nodes]\na = {{ {node}, next = ['b', 'c'] }}\n\
         b = {{ {node}, next = 'd' }}\nc = {{ {node}, next = 'd' }}\nd = {{ {node} }}\n"
    );
    let bench = Bench::with_arm(1, &arm);
    bench.json(0, "run e.toml --arm arm.toml --cap 1 --out run");
    edit_journal(&bench, |kind, event| {
        if kind == "node" {
            let seconds = if event["key"]["node"] == "b" { 5 } else { 1 };
            event["start"] = json!(0);
            event["end"] = json!(seconds * 1_000_000);
            event["cpu"] = json!(0);
        }
    });
    let simulation = bench.json(0, "simulate run --cap 1,2");
    assert_eq!(
        column(&simulation["predictions"], "wall_s"),
        json!([8.0, 7.0])
    );
}

#[test]
fn a_cap_between_two_live_ones_takes_a_share_of_each() {
    let arm = "start = 'a'\nnodes.a = { kind = 'command', run = ['sh', '-c', 'sleep \
        0.0$ROUTEBENCH_CAP'] }\n";
    let bench = Bench::with_arm(1, arm);
    bench.json(0, "run e.toml --arm arm.toml --cap 1,5 --out run");
    let rows = bench.rows("run", "node");
    let [low, high] = [0, 1].map(|row| rows[row]["duration_s"].parse::<f64>().unwrap());
    let predicted = column(
        &bench.json(0, "simulate run --cap 1,2,5,9")["predictions"],
        "wall_s",
    );
    for (place, by_hand) in [low, 0.75 * low + 0.25 * high, high, high]
        .into_iter()
        .enumerate()
    {
        assert!(
            (predicted[place].as_f64().unwrap() - by_hand).abs() < 1e-5,
            "{predicted} against {by_hand}"
        );
    }
}

#[test]
fn advice_from_the_unrouted_arm_foretells_the_routed_arms_calls_and_tokens() {
    let bench = Bench::with_corpus(3, 2);
    bench.json(
        0,
        &format!("run --corpus corpus {QUICK} --arm unrouted --out run"),
    );
    let advice = &bench.json(0, "advise run")["advice"][0];
    let routed = &bench.json(0, &format!("run --corpus corpus {QUICK} --arm routed"))["trials"][0];
    // Two calls on each of five items, of which three are clean.
    assert_eq!(advice["measured"]["calls"], 10);
    assert_eq!(advice["idle_calls"], 6);
    assert_eq!(advice["predicted"]["calls"], 4);
    assert_eq!(routed["calls"], 4);
    let ratio = advice["predicted"]["tokens"].as_f64().unwrap()
        / routed["tokens"]["total"].as_f64().unwrap();
    assert!((ratio - 1.0).abs() < 0.02, "{ratio}");
}

#[test]
fn advice_says_when_routing_would_not_help() {
    let bench = Bench::with_corpus(0, 2);
    bench.json(0, &format!("run --corpus corpus {QUICK} --out run"));
    let advice = &bench.json(0, "advise run")["advice"][0];
    assert_eq!(advice["idle_calls"], 0);
    assert_eq!(advice["routing_helps"], false);
    assert_eq!(advice["break_even_dirty_share"], Value::Null);
    bench.run("advise run").says("would not help");
}

/// Gives each node run of `run` the milliseconds of its item, and no processor time.
fn set_durations(bench: &Bench, of_item: impl Fn(&str) -> u64) {
    edit_journal(bench, |kind, event| {
        if kind == "node" {
            let millis = of_item(event["key"]["item"].as_str().unwrap_or_default());
            event["start"] = json!(0);
            event["end"] = json!(millis * 1000);
            event["cpu"] = json!(0);
        }
    });
}

#[test]
fn the_knee_is_the_first_cap_within_a_twentieth_of_the_shortest_wall_clock() {
    let bench = Bench::with_arm(8, ONE_COMMAND);
    bench.json(0, "run e.toml --arm arm.toml --cap 1 --out run");
    // The first item takes 20 s, and at cap 2 the other seven share one slot. They end after
    // 21 s, of which 20 is 95.2%, or after 21.7 s, of which it is 92.2%. Eight like items take
    // two rounds until each has a slot.
    for (others, walls, knee) in [
        (3_000, [41.0, 21.0, 20.0], 2),
        (3_100, [41.7, 21.7, 20.0], 3),
        (20_000, [160.0, 80.0, 60.0], 8),
    ] {
        set_durations(&bench, |item| if item == "0.txt" { 20_000 } else { others });
        let simulation = bench.json(0, "simulate run --cap 1..3");
        assert_eq!(column(&simulation["predictions"], "wall_s"), json!(walls));
        assert_eq!(column(&simulation["knees"], "cap"), json!([knee]));
    }
    bench
        .run("simulate run --cap 1")
        .exits(0)
        .says("Past cap 8, more slots save under 5%");
}

#[test]
fn routing_breaks_even_where_the_clean_items_take_no_longer_than_the_sweep() {
    let bench = Bench::with_corpus(8, 2);
    bench.write("arm.toml", ONE_COMMAND);
    bench.json(
        1,
        "run --corpus corpus --arm arm.toml --cap 1 --repeat 1 --out run",
    );
    set_durations(&bench, |item| {
        if item.starts_with("clean") {
            1000
        } else {
            3000
        }
    });
    // In one slot a sweep saves a second for each clean item of the ten. One of 4.5 s stops
    // paying at four clean items, and one of 9 s at nine.
    for (sweep_s, share, helps) in [(0.5, 1.0, true), (4.5, 0.6, true), (9.0, 0.1, false)] {
        edit_journal(&bench, |kind, event| {
            if kind == "header" {
                event["seed_check"] = json!((sweep_s * 1e6) as u64);
            }
        });
        let advice = &bench.json(0, "advise run")["advice"][0];
        assert_eq!(advice["break_even_dirty_share"], share, "{sweep_s}");
        assert_eq!(advice["predicted"]["wall_s"], sweep_s + 2.0 * 3.0);
        assert_eq!(advice["routing_helps"], helps, "{sweep_s}");
    }
}

#[test]
fn a_cap_check_holds_one_live_caps_prediction_against_anothers_wall_clock() {
    let bench = Bench::with_arm(4, ONE_COMMAND);
    bench.json(0, "run e.toml --arm arm.toml --cap 1,2 --out run");
    set_durations(&bench, |_| 1000);
    edit_journal(&bench, |kind, event| {
        if kind == "trial_end" {
            event["wall"] = json!(4_000_000);
        }
    });
    let checks = &bench.json(0, "report run")["cap_checks"];
    assert_eq!(column(checks, "cap"), json!([2, 1]));
    assert_eq!(column(checks, "predicted_wall_s"), json!([2.0, 4.0]));
    assert_eq!(column(checks, "error"), json!([-0.5, 0.0]));
}

#[test]
fn no_cap_is_advised_where_the_measured_caps_refute_the_prediction() {
    let bench = Bench::with_arm(4, ONE_COMMAND);
    bench.json(0, "run e.toml --arm arm.toml --cap 1,4 --out run");
    edit_journal(&bench, |kind, event| {
        if kind == "trial_end" {
            event["wall"] = json!(60_000_000);
        }
    });
    assert_eq!(bench.json(0, "simulate run")["knees"], json!([]));
    for command in ["simulate run", "report run --format html"] {
        let report = bench.run(command).exits(0);
        report.says("No cap is advised").never_says("to be enough");
    }
}
