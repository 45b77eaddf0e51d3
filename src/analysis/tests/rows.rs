//! Savings on rows, which are a sample, and which have scores in place of a verdict.

use super::assert_near;
use super::staging::*;
use crate::analysis::{
    Estimate, Metric, Note, QualityReading, Reading, Reason, Summary, summarise,
};
use crate::model::{Buckets, Fields, FinalState, ItemId, NodeKind};

fn estimate(summary: &Summary, metric: Metric) -> &Estimate {
    summary.saving("arm", 1, metric).unwrap()
}

#[test]
fn the_interval_over_the_rows_goes_by_each_rows_mean_over_the_blocks() {
    let first = Draft::of_rows(&[(30, 1.0), (60, 1.0), (60, 1.0)]);
    let second = Draft::of_rows(&[(50, 1.0), (40, 1.0), (60, 1.0)]);
    let summary = summary_of_rows([[expensive(3), first], [expensive(3), second]]);
    // The means are 40, 50 and 60, and the unseen row is 120. Those four have a mean of 67.5 and a
    // standard error of 17.96988, and t is 3.182446.
    let [low, _] = estimate(&summary, Metric::Tokens).item_interval.unwrap();
    assert_near(low, 0.325 - 0.571_882);
}

#[test]
fn an_unsolved_row_widens_the_interval_of_the_cost_per_solved_row() {
    let summary = summary_of_rows([[expensive(4), cheap(1, 4)]]);
    let per_solved = estimate(&summary, Metric::CostPerSolvedUsd);
    assert_near(per_solved.saving.unwrap(), 1.0 - 0.4 / 3.0);
    // By the delta method the rows stand in as 80 / 3 and three times 80 / 9. With the unseen one
    // at 160 / 3 their mean is 21.33333 and its standard error 8.709297, and t is 2.776445.
    let [low, _] = per_solved.item_interval.unwrap();
    assert_near(low, 1.0 - 0.213_333_3 - 2.776_445 * 0.087_092_97);
}

#[test]
fn an_arm_that_solves_nothing_has_no_cost_per_solved_row() {
    let summary = summary_of_rows([[expensive(4), cheap(4, 4)]]);
    let per_solved = estimate(&summary, Metric::CostPerSolvedUsd);
    assert_eq!(per_solved.saving, None);
    assert_eq!(per_solved.note_code, Some(Note::NothingSolved));
}

#[test]
fn a_worse_score_takes_the_saving_away_and_an_open_one_does_not() {
    let reason = |lost| {
        let summary = summary_of_rows([[expensive(20), cheap(lost, 20)]]);
        estimate(&summary, Metric::Tokens).shortfall.clone()
    };
    assert_eq!(reason(10), Some(Reason::Worse((0.5, 1.0))));
    assert_eq!(reason(1), None);
}

#[test]
fn a_failed_row_shows_in_the_score_alone_and_a_crash_does_not() {
    let reason = |arm| {
        let summary = summary_of_rows([[expensive(20), arm]]);
        estimate(&summary, Metric::Tokens).shortfall.clone()
    };
    let failed = cheap(1, 20).ending(|end| end.failed = vec![ItemId::new("000")]);
    assert_eq!(reason(failed), None);
    let crashed = cheap(1, 20).ending(|end| end.verdict.crashed = true);
    assert_eq!(reason(crashed), Some(Reason::Crashed));
}

#[test]
fn the_scores_of_a_spoiled_trial_count_though_its_bill_does_not() {
    let spoiled = cheap(10, 20).with(|trial| trial.to_redo = vec![ItemId::new("019")]);
    let summary = summary_of_rows([[expensive(20), spoiled]]);
    assert_eq!(summary.quality[0].gap.reading, QualityReading::Worse);
    assert_eq!(estimate(&summary, Metric::Tokens).blocks, 0);
}

#[test]
fn answers_are_held_against_each_other_only_where_nothing_scores_them() {
    let differing = |is_scored: bool| {
        let saying = |answer| {
            let draft = expensive(2).answering(NodeKind::Ask, Some("000"), answer);
            draft.with(|trial| {
                let scores = trial.scores.values_mut();
                scores.for_each(|score| score.value = is_scored.then_some(1.0));
            })
        };
        let mut summary = summary_of_rows([[saying("yes"), saying("no")]]);
        summary.pairings.remove(0).differing_answers
    };
    assert_eq!(differing(false), ["000"]);
    assert!(differing(true).is_empty());
}

#[test]
fn a_resumed_trial_keeps_its_dollars_unless_either_side_used_a_cache() {
    let resumed = |cache_read, cache_write| {
        let mut request = billed(1);
        request.end.as_mut().unwrap().charges[0].buckets = Buckets {
            cache_read,
            cache_write,
            ..Buckets::default()
        };
        let mut run = node("more", 0.0, 1.0);
        run.key.item = Some(ItemId::new("000"));
        expensive(2)
            .run(run, [request])
            .with(|trial| trial.resumed = true)
    };
    let blocks = |block| estimate(&summary_of_rows([block]), Metric::CostUsd).blocks;
    assert_eq!(blocks([expensive(2), resumed(0, 0)]), 1);
    assert_eq!(blocks([expensive(2), resumed(5, 0)]), 0);
    assert_eq!(blocks([resumed(0, 5), expensive(2)]), 0);
}

#[test]
fn a_replayed_trial_has_no_wall_clock_to_compare() {
    let arm = expensive(2).run(node("more", 0.0, 1.0), [replayed(billed(1))]);
    let summary = summary_of_rows([[expensive(2), arm]]);
    assert_eq!(
        estimate(&summary, Metric::WallS).note_code,
        Some(Note::Replayed)
    );
}

#[test]
fn a_row_that_asks_no_model_leaves_the_interval_over_the_rows_in_the_lead() {
    let with_a_silent_row = |marks: &[(u64, f64)]| Draft::of_rows(marks).without_requests_of(0);
    let baseline = || with_a_silent_row(&[(100, 1.0); 5]);
    let arm = || with_a_silent_row(&[(5, 1.0), (5, 1.0), (5, 1.0), (5, 1.0), (320, 1.0)]);
    let summary = summary_of_rows([[baseline(), arm()], [baseline(), arm()]]);
    let tokens = estimate(&summary, Metric::Tokens);
    assert_near(tokens.saving.unwrap(), 1.0 - 335.0 / 400.0);
    assert_eq!(tokens.leading_interval, tokens.item_interval);
    assert_eq!(tokens.reading, Reading::CannotTellYet);
}

#[test]
fn unscored_rows_are_compared_by_their_final_states_whatever_their_nodes_wrote_last() {
    let ending = |last_write: &str, sum: u64| {
        let state = Fields::from_iter([("answer".to_owned(), sum.into())]);
        expensive(1)
            .answering(NodeKind::Command, Some("000"), last_write)
            .with(|trial| {
                trial.scores.clear();
                trial
                    .final_states
                    .insert(row(0), FinalState::Done(state.into()));
            })
    };
    let is_same = |arm| {
        summarise(&record(header_of_rows(1), [vec![ending("2", 3), arm]])).pairings[0]
            .same_end_state
    };
    assert_eq!(is_same(ending("1", 3)), Some(true));
    assert_eq!(is_same(ending("2", 42)), Some(false));
}

#[test]
fn a_pause_is_a_resume_only_if_another_session_went_on() {
    let code = |first_session| {
        let paused = expensive(1).with(|trial| {
            trial.resumed = true;
            trial.session = 1;
            trial.first_session = first_session;
        });
        <&str>::from(&summary_of_rows([[expensive(1), paused]]).warnings[0])
    };
    assert_eq!([0, 1].map(code), ["resumed", "retried"]);
}

#[test]
fn equal_costs_on_one_row_give_no_interval_and_on_several_read_as_the_same() {
    let equal = |rows| summary_of_rows([[expensive(rows), expensive(rows)]]);
    assert_eq!(
        estimate(&equal(1), Metric::Tokens).note_code,
        Some(Note::OneItem)
    );
    assert_eq!(estimate(&equal(5), Metric::Tokens).reading, Reading::Same);
}
