//! Which objection an arm gets at each border, and which arm the decision is about.

use super::staging::*;
use crate::analysis::decision::{Candidate, Evidence, Requirement, assess, choose};
use crate::analysis::{
    Estimate, Gate, Metric, Note, Objection, QualityReading, Reason, ScoreGap, Side, Summary,
    summarise,
};
use crate::model::*;

/// An arm that saves 90% and loses nothing on 200 rows, at a margin of 5 points.
fn good() -> Summary {
    summary_of_rows([[expensive(200), cheap(0, 200)]])
}

/// The objection to that arm, once its figures are edited.
fn objection(
    required: Requirement,
    edit: impl FnOnce(&mut ScoreGap, &mut Estimate),
) -> Option<Objection> {
    let summary = good();
    let mut gap = summary.gap("arm", 1).unwrap().clone();
    let mut saving = summary.saving("arm", 1, Metric::CostUsd).unwrap().clone();
    edit(&mut gap, &mut saving);
    let evidence = summary.evidence("arm", 1, Metric::CostUsd).unwrap();
    assess(
        Evidence {
            gap: Some(&gap),
            saving: &saving,
            ..evidence
        },
        required,
    )
}

fn undecided(gap: &mut ScoreGap, difference: f64) {
    gap.reading = QualityReading::CannotTellYet;
    gap.difference = Some(difference);
}

#[test]
fn the_weightier_of_two_objections_is_given() {
    let both = |reading, difference, saved: Option<f64>| {
        objection(Requirement::SWITCH, |gap, saving| {
            undecided(gap, difference);
            gap.reading = reading;
            saving.saving = saved;
            saving.note_code = Some(Note::NoPrice);
        })
    };
    let open = QualityReading::CannotTellYet;
    assert_eq!(
        both(QualityReading::Worse, -0.2, Some(-0.1)),
        Some(Objection::Worse)
    );
    assert_eq!(both(open, -0.2, Some(-0.1)), Some(Objection::NoSaving));
    assert_eq!(both(open, -0.2, None), Some(Objection::LikelyWorse));
    assert_eq!(
        both(open, 0.0, None),
        Some(Objection::CostUnknown(Some(Note::NoPrice)))
    );
}

#[test]
fn a_loss_of_just_the_margin_is_not_inside_it_whoever_judged() {
    let at = |difference, needs_labels| {
        objection(Requirement::SWITCH, |gap, _| {
            undecided(gap, difference);
            gap.needs_labels = needs_labels;
        })
    };
    assert_eq!(at(-0.04, false), Some(Objection::QualityNotShown));
    assert_eq!(at(-0.04, true), Some(Objection::NeedsLabels));
    assert_eq!(
        [false, true].map(|judge| at(-0.05, judge)),
        [const { Some(Objection::LikelyWorse) }; 2]
    );
}

#[test]
fn an_interval_that_only_touches_the_requirement_shows_nothing() {
    let required = Requirement {
        saving: Some(0.5),
        quality: Some(-0.02),
    };
    let of_quality = |interval| objection(required, |gap, _| gap.interval = Some(interval));
    assert_eq!(of_quality([-0.02, 0.1]), Some(Objection::QualityNotShown));
    assert_eq!(of_quality([-0.1, -0.02]), Some(Objection::QualityNotShown));
    let of_saving = objection(required, |_, saving| {
        saving.leading_interval = Some([0.5, 0.95])
    });
    assert_eq!(of_saving, Some(Objection::SavingNotShown));
    let unverified = objection(required, |gap, _| {
        gap.strict = true;
        gap.reading = QualityReading::Worse;
    });
    assert_eq!(unverified, Some(Objection::Worse));
}

#[test]
fn unjudged_results_pass_only_on_the_users_trust_and_a_gap_in_the_bill_is_no_veto() {
    let summary = good();
    let evidence = Evidence {
        gap: None,
        ..summary.evidence("arm", 1, Metric::CostUsd).unwrap()
    };
    let trusted = Evidence {
        is_cost_only: true,
        ..evidence
    };
    let on_quality = Requirement {
        saving: None,
        quality: Some(-0.02),
    };
    assert_eq!(
        assess(evidence, Requirement::SWITCH),
        Some(Objection::NotJudged)
    );
    assert_eq!(assess(trusted, Requirement::SWITCH), None);
    assert_eq!(assess(trusted, on_quality), Some(Objection::NotJudged));

    let missing = Reason::UsageMissing(Side::Arm);
    let found = objection(Requirement::SWITCH, |_, saving| {
        saving.shortfall = Some(missing.clone())
    });
    assert_eq!(found, Some(Objection::IncompleteBill(missing)));
    let objections = [
        Objection::ChangedTests,
        Objection::NoSavingAsBilled(-0.1),
        Objection::NoSaving,
    ];
    assert_eq!(
        objections.map(|why| why.rules_out_a_saving()),
        [true, true, false]
    );
}

#[test]
fn of_arms_that_all_fail_the_best_cheaper_one_without_a_veto_comes_nearest() {
    let arm = |objection, saving, score| Candidate {
        objection: Some(objection),
        saving: Some(saving),
        score: Some(score),
    };
    let worse = &Objection::Worse;
    let arms = [
        arm(worse, 0.0, 0.9),
        arm(worse, -0.5, 0.9),
        arm(worse, 0.5, 0.6),
        arm(worse, 0.9, 0.5),
    ];
    assert_eq!(choose(&arms), Some(2));
    let twins = [
        arm(&Objection::ChangedTests, 0.5, 0.6),
        arm(worse, 0.5, 0.6),
        arm(worse, 0.5, 0.6),
    ];
    assert_eq!(choose(&twins), Some(1));
}

#[test]
fn only_a_finished_and_judged_run_of_two_arms_is_decided() {
    let reason = |header, trials: Vec<Draft>| {
        let summary = summarise(&record(header, [trials]));
        (
            summary
                .decision
                .as_ref()
                .map(|decision| decision.reason_code),
            summary.is_good_enough("arm"),
        )
    };
    let rows = || header_of_rows(200);
    assert_eq!(
        reason(rows(), vec![expensive(200), cheap(0, 200)]),
        (Some("cheaper_and_as_good"), true)
    );
    assert_eq!(
        reason(rows(), vec![expensive(200), cheap(90, 200)]),
        (Some("worse"), false)
    );
    assert_eq!(
        reason(with_arms(rows(), 3), vec![expensive(200), cheap(0, 200)]),
        (Some("unfinished"), false)
    );
    let unscored = || expensive(200).with(|trial| trial.scores.clear());
    assert_eq!(reason(rows(), vec![unscored(), unscored()]), (None, false));

    let mut alone = rows();
    alone.settings.arms.truncate(1);
    assert_eq!(reason(alone, vec![expensive(200)]), (None, false));
}

#[test]
fn a_search_without_a_candidate_says_so_once_it_is_over() {
    let reason = |rounds| {
        let mut header = header_of_rows(4);
        let search = SearchSettings {
            goal: Goal::Cheapest,
            holdout: 2,
            max_evaluations: None,
            recipe: String::new(),
            origins: vec![0, 1],
        };
        header.settings.rounds = Some(Rounds {
            seed: 0,
            search: Some(search),
            groups: Default::default(),
        });
        let journal = Journal {
            rounds,
            ..journal(header, [])
        };
        summarise(&record_of(journal, Vec::new()))
            .decision
            .map(|decision| decision.reason_code)
    };
    assert_eq!(reason(Vec::new()), None);
    assert_eq!(
        reason(vec![Round {
            batches: Vec::new(),
            is_last: true
        }]),
        Some("no_candidate")
    );
}

#[test]
fn a_change_to_the_tests_vetoes_that_arm_alone_and_fails_its_gates() {
    let cheat = cheap(0, 200).with(|trial| {
        let evidence = crate::model::Evidence {
            suspect: vec![path("test.py")],
            ..Default::default()
        };
        trial.scores.get_mut(&row(0)).unwrap().evidence = Some(Box::new(evidence));
    });
    let header = with_arms(header_of_rows(200), 3);
    let summary = summarise(&record(
        header,
        [vec![expensive(200), cheat, cheap(0, 200)]],
    ));
    let objections = Vec::from_iter(
        summary
            .pairings
            .iter()
            .map(|pairing| pairing.objection.clone()),
    );
    assert_eq!(objections, [Some(Objection::ChangedTests), None]);
    let gates = ["arm:cost>=50%", "arm2:cost>=50%"].map(|gate| gate.parse::<Gate>().unwrap());
    assert_eq!(
        Vec::from_iter(
            Gate::results(&gates, &summary)
                .iter()
                .map(|gate| gate.passed)
        ),
        [false, true]
    );
}

#[test]
fn a_gate_with_an_upper_limit_takes_a_signed_change_of_a_cost() {
    let gate = |text: &str| text.parse::<Gate>();
    let passes = |text| Gate::results(&[gate(text).unwrap()], &good())[0].passed;
    assert_eq!(
        ["cost<=+20%", "cost<=-80%", "cost<=-95%"].map(passes),
        [true, true, false]
    );
    assert!(gate("cost<=20%").unwrap_err().contains("give its sign"));
    assert!(gate("quality<=+2%").unwrap_err().contains("least change"));
    let allows = |text| gate(text).unwrap().allows_no_change();
    assert_eq!(["cost<=+20%", "cost<=-20%"].map(allows), [true, false]);
}
