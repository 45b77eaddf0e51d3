//! Which arm is advised, and which safeguard stands in the way of another.

use serde_json::json;

use super::staging::*;
use crate::analysis::{Action, Rule, Summary, summarise};
use crate::model::{Grade, Header, Matching, Money, Rates, Scoring};

fn advice(summary: &Summary) -> (Action, &str, &str) {
    let decision = summary.decision.as_ref().unwrap();
    (decision.action, &decision.arm, decision.reason_code)
}

fn rules(summary: &Summary) -> &[Rule] {
    let decision = summary.decision.as_ref().unwrap();
    &decision.passed_over.as_ref().unwrap().rules
}

fn losing(lost: usize, rows: usize) -> Summary {
    summary_of_rows([[expensive(rows), cheap(lost, rows)]])
}

#[test]
fn the_estimates_decide_between_measuring_more_and_staying() {
    let switch = (Action::Switch, "arm", "cheaper_and_as_good");
    assert_eq!(advice(&losing(4, 400)), switch);
    // 3.5 points are surely lost, and probably less than the margin.
    let open = (Action::MeasureMore, "arm", "quality_not_shown");
    assert_eq!(advice(&losing(14, 400)), open);
    assert_eq!(
        advice(&losing(24, 400)),
        (Action::Stay, "base", "likely_worse")
    );
    assert_eq!(advice(&losing(40, 400)), (Action::Stay, "base", "worse"));
    let costlier = summary_of_rows([[cheap(0, 400), expensive(400)]]);
    assert_eq!(advice(&costlier), (Action::Stay, "base", "no_saving"));
}

#[test]
fn of_several_good_arms_the_cheapest_is_advised() {
    let costing = |tokens| Draft::of_rows(&[(tokens, 1.0); 200]);
    let arms = vec![costing(100), costing(50), costing(20), cheap(9, 200)];
    let summary = summarise(&record(with_arms(header_of_rows(200), 4), [arms]));
    assert_eq!(advice(&summary).1, "arm2");
    assert_eq!(summary.frontier, ["arm3", "arm2"]);
}

#[test]
fn what_is_enough_for_one_arm_is_not_for_the_best_of_two() {
    assert_eq!(advice(&losing(0, 55)).0, Action::Switch);
    let arms = vec![expensive(55), cheap(0, 55), cheap(9, 55)];
    let summary = summarise(&record(with_arms(header_of_rows(55), 3), [arms]));
    assert_eq!(advice(&summary).0, Action::MeasureMore);
    assert_eq!(rules(&summary), [Rule::Comparisons]);
}

#[test]
fn copies_of_a_row_are_no_new_evidence() {
    let run = |questions: usize| {
        let cells = (0..150).map(|number| json!({ "question": number % questions + 1000 }));
        let journal = journal(header_of_rows(150), [vec![expensive(150), cheap(0, 150)]]);
        summarise(&record_of(journal, rows(cells)))
    };
    assert_eq!(advice(&run(150)).0, Action::Switch);
    assert_eq!(run(15).quality[0].gap.groups, 15);
    assert_eq!(rules(&run(15)), [Rule::Groups]);
    // 54 groups would do, of ten rows each.
    assert!(matches!(
        run(15).quality[0].gap.items_needed,
        Some(540..=550)
    ));
}

#[test]
fn half_of_a_low_score_is_not_within_the_default_margin() {
    let solving = |solved: usize, tokens| {
        let mut marks = vec![(tokens, 0.0); 800];
        marks[..solved].fill((tokens, 1.0));
        Draft::of_rows(&marks)
    };
    let summary = summary_of_rows([[solving(56, 100), solving(28, 10)]]);
    assert_eq!(advice(&summary).2, "worse");
    assert_eq!(rules(&summary), [Rule::SmallerMargin]);
}

#[test]
fn a_saving_must_bear_one_more_item_at_twice_the_highest_cost() {
    let mut marks = vec![(50, 1.0); 60];
    marks[0].0 = 900;
    let summary = summary_of_rows([[expensive(60), Draft::of_rows(&marks)]]);
    assert_eq!(advice(&summary).2, "saving_not_shown");
    assert_eq!(rules(&summary), [Rule::LongTail]);
}

pub fn with_labels(mut header: Header) -> Header {
    header.settings.rows.as_mut().unwrap().scoring = Some(Scoring::Expect {
        column: "answer".into(),
        matching: Matching::Exact,
        first_option: None,
    });
    header
}

#[test]
fn a_lost_class_is_a_veto_only_where_the_right_answers_are_labels() {
    let run = |answer: fn(usize) -> String| {
        let cells = (0..1000).map(|number| json!({ "q": number + 1000, "answer": answer(number) }));
        let arms = vec![expensive(1000), cheap(30, 1000)];
        let journal = journal(with_labels(header_of_rows(1000)), [arms]);
        summarise(&record_of(journal, rows(cells)))
    };
    let labelled = run(|number| if number < 30 { "Fraud" } else { "fine" }.into());
    assert_eq!(advice(&labelled), (Action::Stay, "base", "class_lost"));
    let lost = &labelled.quality[0].lost_classes[0];
    assert_eq!((&*lost.class, lost.items, lost.score), ("Fraud", 30, 0.0));
    assert_eq!(
        advice(&run(|number| (number % 2).to_string())).0,
        Action::Switch
    );
    assert_eq!(
        advice(&run(|number| number.max(29).to_string())).0,
        Action::Switch
    );
}

#[test]
fn an_arm_that_only_suppresses_has_solved_nothing() {
    let hushing = |tokens| {
        let draft = Draft::costing(tokens).leaving("a", "", Grade::Suppressed);
        draft.leaving("b", "", Grade::Suppressed)
    };
    let summary = summary([(); 2].map(|()| [hushing(100), hushing(10)]));
    assert_eq!(advice(&summary), (Action::Stay, "base", "solved_nothing"));
}

#[test]
fn a_failure_at_another_cap_is_a_veto() {
    let run = |lost| {
        let mut header = header_of_rows(100);
        header.settings.caps = vec![1, 4];
        let trials = vec![
            expensive(100),
            cheap(0, 100),
            expensive(100),
            cheap(lost, 100),
        ];
        summarise(&record(header, [trials]))
    };
    assert_eq!(advice(&run(1)).0, Action::Switch);
    assert_eq!(advice(&run(50)).2, "failed_at_other_cap");
}

/// It asks for this model, at this price for a token, and `served` answers.
pub fn asking(asked: &str, served: &str, price: f64, scores: &[f64]) -> Draft {
    let mut request = billed(100);
    request.start.model = Some(asked.into());
    let charge = &mut request.end.as_mut().unwrap().charges[0];
    let input = Money::from_usd(price);
    charge.model = served.into();
    charge.cost = Some(input.times(100));
    charge.rates = Some(Rates {
        input,
        ..Rates::default()
    });
    Draft::of_requests(scores.iter().map(|score| (request.clone(), *score)))
}

#[test]
fn one_model_under_two_names_is_a_veto() {
    let run = |asked, served| {
        let baseline = asking("big", "gguf", 0.01, &[1.0; 100]);
        summary_of_rows([[baseline, asking(asked, served, 0.001, &[1.0; 100])]])
    };
    assert_eq!(advice(&run("small", "gguf")).2, "same_model");
    assert_eq!(run("small", "gguf").frontier, ["base"]);
    assert_eq!(advice(&run("small", "small")).0, Action::Switch);
    // A cheaper tier of one model is a true saving.
    assert_eq!(advice(&run("big", "gguf")).0, Action::Switch);
}
