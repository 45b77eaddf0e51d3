//! What a gate lets through.

use super::staging::{Draft, cheap, expensive, header, record, summary, summary_of_rows};
use crate::analysis::summarise;
use crate::analysis::{Gate, Metric, Objection, Reason, Status, Summary};

/// A baseline of 100 tokens, against an arm of these.
fn run(arm: &[u64]) -> Summary {
    let block = |tokens: &u64| [Draft::costing(100), Draft::costing(*tokens)];
    summary(arm.iter().map(block))
}

fn gate(text: &str) -> Gate {
    text.parse().unwrap()
}

fn passes(text: &str, summary: &Summary) -> bool {
    all_pass(&[text], summary)
}

fn objection(text: &str, summary: &Summary) -> Option<Objection> {
    Gate::results(&[gate(text)], summary)[0].checks[0]
        .objection
        .clone()
}

#[track_caller]
fn assert_unmet(summary: &Summary, why: Objection) {
    assert_eq!(objection("tokens>=1%", summary), Some(why));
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
    let result = &Gate::results(&[gate(" tokens>=26% ")], &summary)[0];
    assert_eq!((&*result.gate, result.passed), ("tokens>=26%", false));
    assert_eq!(result.checks[0].objection, Some(Objection::SavingNotShown));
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
        let saving = summary
            .savings
            .iter_mut()
            .find(|saving| saving.metric == metric);
        let estimate = &mut saving.unwrap().estimate;
        estimate.saving = Some(0.65);
        estimate.leading_interval = Some([0.6, 0.7]);
        assert!(passes(&text, &summary), "{name}");
    }
}

#[test]
fn no_gate_passes_with_one_arm_one_repeat_or_an_incomplete_run() {
    assert_unmet(&run(&[50]), Objection::SavingNotShown);
    let mut summary = run(&[50; 2]);
    summary.status = Status::Incomplete;
    assert_unmet(&summary, Objection::Unfinished);
    summary.pairings.clear();
    assert!(!passes("tokens>=1%", &summary));
}

#[test]
fn no_gate_passes_an_arm_that_did_less() {
    let crashed = || Draft::costing(1).ending(|end| end.verdict.crashed = true);
    let summary = summary([(); 2].map(|()| [Draft::costing(100), crashed()]));
    assert_unmet(&summary, Objection::NotComparable(Reason::Crashed));
}

#[test]
fn no_gate_passes_on_a_few_files_if_a_trial_of_either_side_failed_verification() {
    for side in [0, 1] {
        let mut blocks = [(); 2].map(|()| vec![Draft::costing(100), Draft::costing(50)]);
        let failing = blocks[0]
            .remove(side)
            .ending(|end| end.verdict.verified = Some(false));
        blocks[0].insert(side, failing);
        assert!(!passes("tokens>=1%", &summarise(&record(header(), blocks))));
    }
}

#[test]
fn a_gate_that_names_an_arm_holds_that_arm_alone() {
    let summary = run(&[50; 2]);
    assert!(!passes("arm:tokens>=60%", &summary));
    assert!(passes("arm:tokens>=40%", &summary));
    assert!(
        Gate::results(&[gate("other:tokens>=60%")], &summary)[0]
            .checks
            .is_empty()
    );
    assert_eq!(
        gate("other:tokens>=60%").unknown_arm(&["arm"]),
        Some("other")
    );
    assert_eq!(gate("arm:tokens>=60%").unknown_arm(&["arm"]), None);
    assert_eq!(gate("tokens>=60%").unknown_arm(&["arm"]), None);
}

/// The arm takes a tenth of the tokens, and gets so many rows wrong that the baseline solves.
fn losing(lost: usize, rows: usize) -> Summary {
    summary_of_rows([[expensive(rows), cheap(lost, rows)]])
}

fn all_pass(texts: &[&str], summary: &Summary) -> bool {
    let gates: Vec<_> = texts.iter().map(|text| gate(text)).collect();
    Gate::results(&gates, summary)
        .iter()
        .all(|result| result.passed)
}

#[test]
fn a_quality_gate_goes_by_the_low_end_of_the_difference_in_score() {
    // Bonett and Price: -20 / 100, less 1.96 x the root of (22 / 100 - 0.04) / 100, is -28.3%.
    let summary = losing(20, 98);
    assert!(passes("quality>=-29%", &summary));
    assert_eq!(
        objection("quality>=-28%", &summary),
        Some(Objection::QualityNotShown)
    );
    assert_eq!(
        objection("quality>=-20%", &summary),
        Some(Objection::LikelyWorse)
    );
    assert_eq!(objection("quality>=-11%", &summary), Some(Objection::Worse));
}

#[test]
fn a_worse_arm_meets_a_saving_only_beside_a_quality_gate_of_its_own() {
    let summary = losing(20, 98);
    assert_unmet(&summary, Objection::Worse);
    assert!(all_pass(&["tokens>=1%", "quality>=-29%"], &summary));
    assert!(!all_pass(&["tokens>=1%", "other:quality>=-29%"], &summary));
    assert!(!all_pass(&["tokens>=1%", "calls>=-1%"], &summary));
}

#[test]
fn a_saving_is_not_met_while_too_few_rows_leave_the_quality_open() {
    // With no row lost, the interval reaches 1.96 x root 2 / (rows + 2), against a margin of 5%.
    assert_unmet(&losing(0, 53), Objection::QualityNotShown);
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
fn on_files_a_gate_on_quality_goes_by_the_interval() {
    // Two files that needed work reach 1.96 x root 2 / 4, which is 69.3%.
    let summary = run(&[50; 2]);
    assert!(passes("tokens>=1%", &summary));
    assert!(passes("quality>=-70%", &summary));
    assert!(!passes("quality>=-69%", &summary));
}

#[test]
fn no_gate_passes_where_nothing_was_solved() {
    let unsolved = Draft::of_rows(&[(100, 0.0); 100]);
    let summary = summary_of_rows([[unsolved, cheap(100, 100)]]);
    for text in ["tokens>=1%", "quality>=-50%"] {
        assert_eq!(objection(text, &summary), Some(Objection::SolvedNothing));
    }
}

#[test]
fn beside_a_baseline_that_verifies_no_margin_excuses_an_arm_that_does_not() {
    let failing = Draft::costing(50).ending(|end| end.verdict.verified = Some(false));
    let mut summary = summary([[Draft::costing(100), failing]]);
    summary.has_margin = true;
    assert!(!passes("quality>=-100%", &summary));
}
