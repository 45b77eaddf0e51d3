//! Which blocks give a pair, and how the two end states of a block differ.

use super::staging::{Draft, billed, charge, header, node, outage, record, request, summary};
use crate::analysis::{Estimate, Metric, Note, Pairing, Reason, Summary, summarise};
use crate::model::{Charge, Grade, Metering, NodeKind};

fn plain() -> Draft {
    Draft::costing(100)
}

fn estimate(summary: &Summary, metric: Metric) -> &Estimate {
    summary.saving("arm", 1, metric).unwrap()
}

/// The metrics in which this one block gives no pair, each with why.
fn left_out(block: [Draft; 2]) -> Vec<(Metric, Note)> {
    let savings = summary([block]).savings.into_iter();
    let unpaired = savings.filter(|saving| saving.estimate.blocks == 0);
    unpaired
        .map(|saving| (saving.metric, saving.estimate.note_code.unwrap()))
        .collect()
}

/// The same whichever of the two trials is the odd one.
#[track_caller]
fn assert_left_out(odd: impl Fn() -> Draft, by_hand: &[(Metric, Note)]) {
    assert_eq!(left_out([odd(), plain()]), by_hand);
    assert_eq!(left_out([plain(), odd()]), by_hand);
}

fn spoiled() -> Draft {
    Draft::costing(1).with(|trial| trial.to_redo = vec![crate::model::ItemId::new("a")])
}

#[test]
fn only_blocks_in_which_both_trials_ended_unspoiled_are_paired() {
    let unfinished = || Draft::costing(1).with(|trial| trial.end = None);
    let blocks = [
        vec![Draft::costing(100), Draft::costing(30)],
        vec![unfinished(), plain()],
        vec![plain(), unfinished()],
        vec![plain(), spoiled()],
        vec![Draft::costing(300), Draft::costing(70)],
        vec![plain()],
    ];
    let summary = summarise(&record(header(), blocks));
    let tokens = estimate(&summary, Metric::Tokens);
    assert_eq!(tokens.baseline_mean, Some(200.0));
    assert_eq!((tokens.mean, tokens.saving), (Some(50.0), Some(0.75)));
    assert_eq!((tokens.blocks, tokens.blocks_left_out), (2, 4));
    assert!(tokens.comparable);
}

#[test]
fn an_outage_is_the_reason_only_when_it_left_no_block() {
    let reason = |arm| {
        let summary = summary([[plain(), arm]]);
        estimate(&summary, Metric::Calls).shortfall.clone()
    };
    assert_eq!(reason(spoiled()), Some(Reason::Spoiled));
    assert_eq!(reason(plain().with(|trial| trial.end = None)), None);
}

#[test]
fn a_resumed_trial_gives_no_pair_in_billed_cost_or_wall_clock() {
    let resumed = || plain().with(|trial| trial.resumed = true);
    let by_hand = [
        Metric::CostUsd,
        Metric::WallS,
        Metric::CostPerSolvedUsd,
        Metric::CostAdjustedUsd,
    ]
    .map(|metric| (metric, Note::AllResumed));
    assert_left_out(resumed, &by_hand);
}

#[test]
fn wall_clocks_of_two_sessions_give_no_pair() {
    let later = || plain().with(|trial| trial.session = 1);
    assert_left_out(later, &[(Metric::WallS, Note::AllResumed)]);
}

#[test]
fn an_outage_of_over_a_fiftieth_of_the_nodes_time_gives_no_pair_in_wall_clock() {
    let delayed = |lost| Draft::idle().run(node("fix", 0.0, 100.0), [outage(lost), billed(100)]);
    assert_left_out(|| delayed(2.0), &[]);
    assert_left_out(|| delayed(2.1), &[(Metric::WallS, Note::AllDelayed)]);
}

#[test]
fn an_unknown_figure_gives_no_pair_and_says_what_is_missing() {
    let no_price = [
        Metric::CostUsd,
        Metric::CostUncachedUsd,
        Metric::CostPerSolvedUsd,
        Metric::CostAdjustedUsd,
    ]
    .map(|metric| (metric, Note::NoPrice));
    let unpriced = || {
        let charge = Charge {
            cost: None,
            cost_uncached: None,
            ..charge(1)
        };
        let requests = [request(Metering::Complete, vec![charge])];
        Draft::idle().run(node("fix", 0.0, 1.0), requests)
    };
    assert_left_out(unpriced, &no_price);

    let silent = || Draft::idle().run(node("fix", 0.0, 1.0), []);
    let no_usage = (Metric::Tokens, Note::NoUsage);
    assert_left_out(silent, &[&[no_usage], &no_price[..]].concat());

    let program = || {
        plain().with(|trial| {
            trial.nodes[0].kind = NodeKind::Program;
            trial.nodes[0].key.item = None;
        })
    };
    assert_left_out(program, &[(Metric::Calls, Note::Unlabelled)]);
}

#[test]
fn one_arm_at_two_caps_needs_no_evidence_of_its_work_but_must_not_do_less() {
    let mut header = header();
    header.settings.caps = vec![1, 4];
    header.settings.judge.checker = None;
    let crashed = plain().ending(|end| end.verdict.crashed = true);
    let block = vec![plain(), plain(), Draft::costing(25), crashed];
    let summary = summarise(&record(header, [block]));
    let between_arms = estimate(&summary, Metric::Tokens);
    assert_eq!(between_arms.shortfall, Some(Reason::NotJudged));
    let savings = summary.cap_savings.iter();
    let tokens = savings.filter(|saving| saving.metric == Metric::Tokens);
    let found = tokens.map(|saving| (saving.estimate.saving, saving.estimate.shortfall.clone()));
    let by_hand = [(Some(0.75), None), (Some(0.0), Some(Reason::Crashed))];
    assert_eq!(found.collect::<Vec<_>>(), by_hand);
}

fn pairing(baseline: Draft, arm: Draft) -> Pairing {
    summary([[baseline, arm]]).pairings.remove(0)
}

#[test]
fn files_differ_by_their_content_and_are_repaired_if_both_arms_cleared_them() {
    let baseline = plain()
        .leaving("a", "same", Grade::Fixed)
        .leaving("b", "one way", Grade::Fixed)
        .leaving("c", "one way", Grade::Fixed);
    let arm = plain()
        .leaving("a", "same", Grade::Fixed)
        .leaving("b", "another", Grade::Suppressed)
        .leaving("c", "another", Grade::Dirty)
        .leaving("d", "new", Grade::Fixed);
    let pairing = pairing(baseline, arm);
    assert_eq!(pairing.differing, ["b", "c", "d"]);
    assert_eq!(pairing.repaired_differently, ["b"]);
    assert_eq!(pairing.same_end_state, Some(false));
}

fn saying(item: Option<&str>, answer: &str) -> Draft {
    plain().answering(NodeKind::Command, item, answer)
}

#[test]
fn an_items_last_answer_is_its_result_and_a_pass_node_gives_none() {
    let differing = |arm| pairing(saying(Some("a"), "yes"), arm).differing_answers;
    assert_eq!(differing(saying(Some("a"), "no")), ["a"]);
    let corrected = saying(Some("a"), "no").answering(NodeKind::Command, Some("a"), "yes");
    assert!(differing(corrected).is_empty());
    let passed_on = saying(Some("a"), "yes").answering(NodeKind::Pass, Some("a"), "no");
    assert!(differing(passed_on).is_empty());
    assert!(differing(plain()).is_empty());
}

#[test]
fn answers_count_only_where_neither_arm_changed_a_file() {
    for (item, name) in [(Some("a"), "a"), (None, "the corpus")] {
        let yes = || saying(item, "yes");
        let no = || saying(item, "no");
        let edited = |draft: Draft| draft.leaving("a", "new", Grade::Fixed);
        assert_eq!(pairing(yes(), no()).differing_answers, [name]);
        assert!(pairing(edited(yes()), no()).differing_answers.is_empty());
        assert!(pairing(yes(), edited(no())).differing_answers.is_empty());
    }
}

#[test]
fn different_answers_on_a_clean_corpus_are_not_comparable() {
    let reason = |answer| {
        let mut header = header();
        header.items.retain(|(_, findings)| *findings == Some(0));
        let block = vec![saying(Some("c"), "yes"), saying(Some("c"), answer)];
        let summary = summarise(&record(header, [block]));
        estimate(&summary, Metric::Calls).shortfall.clone()
    };
    assert_eq!(reason("no"), Some(Reason::UnjudgedAnswers));
    assert_eq!(reason("yes"), None);
}
