//! What a gate lets through.

use super::assert_near;
use super::staging::{Draft, cheap, dear, summary, summary_of_rows};
use crate::analysis::{Gate, Metric, Note, Reason, Status, Summary, Unmet};

/// A baseline of 100 tokens, against an arm of these.
fn run(arm: &[u64]) -> Summary {
    let block = |tokens: &u64| [Draft::costing(100), Draft::costing(*tokens)];
    summary(arm.iter().map(block))
}

fn gate(text: &str) -> Gate {
    text.parse().unwrap()
}

fn passes(text: &str, summary: &Summary) -> bool {
    Gate::failures(&[gate(text)], summary).is_empty()
}

#[track_caller]
fn assert_unmet(summary: &Summary, is_why: impl Fn(&Unmet) -> bool) {
    let gates = [gate("tokens>=1%")];
    let failures = Gate::failures(&gates, summary);
    assert!(matches!(&failures[..], [failure] if is_why(&failure.why)));
}

#[test]
fn an_exact_saving_meets_at_least_and_does_not_meet_more_than() {
    // In floats, 1 - 0.9 is below 10%, and 1 - 0.7 is above 30%.
    for (tokens, percent) in [(90, 10), (70, 30), (0, 100), (120, -20)] {
        let summary = run(&[tokens; 2]);
        assert!(passes(&format!("tokens>={percent}%"), &summary));
        assert!(!passes(&format!("tokens>{percent}%"), &summary));
        assert!(passes(&format!("tokens>{}%", percent - 1), &summary));
    }
}

#[test]
fn a_gate_goes_by_the_near_end_of_the_interval() {
    // 50% less 4.302653 x 10% / root 3.
    let summary = run(&[40, 50, 60]);
    assert!(passes("tokens>=25%", &summary));
    let gates = [gate(" tokens>=26% ")];
    let failures = Gate::failures(&gates, &summary);
    assert_eq!(failures[0].gate, "tokens>=26%");
    assert_eq!(failures[0].arm, Some(("arm", 1)));
    let Unmet::NearEnd(near) = failures[0].why else {
        panic!("another reason");
    };
    assert_near(near, 0.251_586);
}

#[test]
fn an_amount_is_a_percentage_or_a_share() {
    let summary = run(&[50; 2]);
    assert!(passes("tokens>=0.5", &summary));
    assert!(!passes("tokens>=0.51", &summary));
    assert!(passes("Tokens >= 50 %", &summary));
    assert!(!passes("Tokens >= 51 %", &summary));
}

#[test]
fn an_amount_that_is_ambiguous_or_beyond_reach_is_refused() {
    for amount in ["1", "-1", "50", "101%", "-inf%", "NaN", "half", ""] {
        let error = format!("tokens>={amount}").parse::<Gate>().unwrap_err();
        assert!(error.contains("METRIC>=PERCENT"), "{amount}: {error}");
    }
    assert!("tokens=50%".parse::<Gate>().is_err());
    let error = "tokns>=50%".parse::<Gate>().unwrap_err();
    assert!(error.contains("tokens"), "{error}");
}

#[test]
fn each_name_gates_its_own_metric_alone() {
    for (name, metric) in [
        ("calls", Metric::Calls),
        ("requests", Metric::Requests),
        ("tokens", Metric::Tokens),
        ("cost", Metric::CostUsd),
        ("cost_usd", Metric::CostUsd),
        ("cost_uncached_usd", Metric::CostUncachedUsd),
        ("wall", Metric::WallS),
        ("wall_s", Metric::WallS),
    ] {
        let mut summary = run(&[100; 2]);
        let text = format!("{name}>=50%");
        assert!(!passes(&text, &summary), "{name}");
        let saving = summary.savings.iter_mut().find(|own| own.metric == metric);
        saving.unwrap().estimate.leading_interval = Some([0.6, 0.7]);
        assert!(passes(&text, &summary), "{name}");
    }
}

#[test]
fn no_gate_passes_with_one_arm_one_repeat_or_an_incomplete_run() {
    assert_unmet(&run(&[50]), |why| {
        matches!(why, Unmet::NoInterval(Some(Note::OneRepeat)))
    });
    let mut summary = run(&[50; 2]);
    summary.status = Status::Incomplete;
    assert_unmet(&summary, |why| matches!(why, Unmet::Incomplete));
    summary.pairings.clear();
    assert_unmet(&summary, |why| matches!(why, Unmet::OneArm));
}

#[test]
fn no_gate_passes_an_arm_that_did_less() {
    let crashed = || Draft::costing(1).ending(|end| end.verdict.crashed = true);
    let summary = summary([(); 2].map(|()| [Draft::costing(100), crashed()]));
    assert_unmet(&summary, |why| {
        matches!(why, Unmet::NotComparable(Reason::Crashed))
    });
}

#[test]
fn no_gate_passes_if_a_trial_of_either_side_failed_verification() {
    for side in [0, 1] {
        let mut summary = run(&[50; 2]);
        summary.trials[side].judgment.verified = Some(false);
        assert_unmet(&summary, |why| matches!(why, Unmet::Unverified));
    }
}

#[test]
fn a_gate_that_names_an_arm_holds_that_arm_alone() {
    let summary = run(&[50; 2]);
    assert!(!passes("arm:tokens>=60%", &summary));
    assert!(passes("other:tokens>=60%", &summary));
    assert_eq!(
        gate("other:tokens>=60%").unknown_arm(&["arm"]),
        Some("other")
    );
    assert_eq!(gate("arm:tokens>=60%").unknown_arm(&["arm"]), None);
    assert_eq!(gate("tokens>=60%").unknown_arm(&["arm"]), None);
}

/// The arm takes a tenth of the tokens, and gets so many rows wrong that the baseline solves.
fn losing(lost: usize, rows: usize) -> Summary {
    summary_of_rows([[dear(rows), cheap(lost, rows)]])
}

fn all_pass(texts: &[&str], summary: &Summary) -> bool {
    let gates: Vec<_> = texts.iter().map(|text| gate(text)).collect();
    Gate::failures(&gates, summary).is_empty()
}

#[test]
fn a_quality_gate_goes_by_the_low_end_of_the_difference_in_score() {
    // Bonett and Price: -20 / 100, less 1.96 x the root of (22 / 100 - 0.04) / 100, is -28.3%.
    let summary = losing(20, 98);
    assert!(passes("quality>=-29%", &summary));
    let gates = [gate("quality>=-28%")];
    let failures = Gate::failures(&gates, &summary);
    let Unmet::Quality { low, items_needed } = failures[0].why else {
        panic!("another reason");
    };
    assert_near(low, -0.283_154);
    // At the same rate of losses, 105 rows give -28.04% and 110 give -27.86%.
    assert!(matches!(items_needed, Some(106..=110)), "{items_needed:?}");
}

#[test]
fn a_worse_arm_meets_a_saving_only_beside_a_quality_gate_of_its_own() {
    let summary = losing(20, 98);
    assert_unmet(&summary, |why| {
        matches!(why, Unmet::NotComparable(Reason::Worse(_)))
    });
    assert!(all_pass(&["tokens>=1%", "quality>=-29%"], &summary));
    assert!(!all_pass(&["tokens>=1%", "other:quality>=-29%"], &summary));
    assert!(!all_pass(&["tokens>=1%", "calls>=-1%"], &summary));
}

#[test]
fn a_saving_is_not_met_while_too_few_rows_leave_the_quality_open() {
    // With no row lost, the interval reaches 1.96 x root 2 / (rows + 2), against a margin of 5%.
    assert_unmet(&losing(0, 53), |why| {
        let needs_54 = |needed: &Option<u64>| matches!(needed, Some(54..=55));
        matches!(why, Unmet::Quality { items_needed, .. } if needs_54(items_needed))
    });
    assert!(passes("tokens>=1%", &losing(0, 54)));
    assert!(all_pass(&["tokens>=1%", "quality>=-6%"], &losing(0, 53)));
}

#[test]
fn a_quality_gate_sets_no_other_shortfall_aside() {
    let mut summary = losing(0, 98);
    for saving in &mut summary.savings {
        saving.estimate.shortfall = Some(Reason::Stray);
    }
    assert!(!all_pass(&["tokens>=1%", "quality>=-50%"], &summary));
}

#[test]
fn arms_that_both_verify_lose_no_quality_and_gain_none() {
    let summary = run(&[50; 2]);
    assert!(passes("quality>=0%", &summary));
    assert!(!passes("quality>0%", &summary));
}

#[test]
fn beside_a_baseline_that_verifies_no_margin_excuses_an_arm_that_does_not() {
    let failing = Draft::costing(50).ending(|end| end.verdict.verified = Some(false));
    let mut summary = summary([[Draft::costing(100), failing]]);
    summary.has_margin = true;
    assert!(!passes("quality>=-100%", &summary));
}
