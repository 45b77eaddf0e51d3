//! Two runs side by side.

use super::assert_near;
use super::staging::{
    Draft, agent, billed, cheap, expensive, header, header_of_rows, node, record,
};
use crate::analysis::{Comparison, Error, Metric, Reason, Record, compare, summarise};
use crate::model::{Hash, Header, ItemId, Model, Settings};

/// A run of one arm, with one trial in each block.
fn run(mut header: Header, trials: Vec<Draft>) -> Record {
    header.settings.arms.truncate(1);
    record(header, trials.into_iter().map(|trial| vec![trial]))
}

fn compared(first: &Record, second: &Record) -> Result<Comparison, Error> {
    compare((first, &summarise(first)), (second, &summarise(second)))
}

/// The saving, and why it does not count.
fn result(first: &Record, second: &Record, metric: Metric) -> (Option<f64>, Option<Reason>) {
    let mut savings = compared(first, second).unwrap().savings.into_iter();
    let found = savings.find(|saving| saving.metric == metric).unwrap();
    assert_eq!(found.comparable, found.reason_code.is_none());
    (found.saving, found.reason_code)
}

fn plain() -> Record {
    run(header(), vec![Draft::costing(100)])
}

#[test]
fn a_saving_is_over_the_means_of_the_whole_trials_and_never_in_wall_clock() {
    let spoiled = Draft::costing(1).with(|trial| trial.to_redo = vec![ItemId::new("a")]);
    let unfinished = Draft::costing(1).with(|trial| trial.end = None);
    let trials = vec![Draft::costing(20), spoiled, unfinished, Draft::costing(30)];
    let second = run(header(), trials);
    assert_eq!(
        result(&plain(), &second, Metric::Tokens),
        (Some(0.75), None)
    );
    let savings = compared(&plain(), &second).unwrap().savings;
    assert!(savings.iter().all(|saving| saving.metric != Metric::WallS));
}

#[test]
fn a_comparison_is_simulated_if_either_run_is() {
    let is_simulated = |first, second| {
        let run = plain();
        let summary = |simulated| {
            let mut summary = summarise(&run);
            summary.simulated = simulated;
            summary
        };
        let comparison = compare((&run, &summary(first)), (&run, &summary(second)));
        comparison.unwrap().simulated
    };
    assert!(is_simulated(true, false));
    assert!(is_simulated(false, true));
    assert!(!is_simulated(false, false));
}

#[test]
fn a_run_without_a_finished_trial_is_not_comparable_from_either_side() {
    let begun = run(
        header(),
        vec![Draft::costing(1).with(|trial| trial.end = None)],
    );
    let by_hand = (None, Some(Reason::NoFinishedTrial));
    assert_eq!(result(&plain(), &begun, Metric::Tokens), by_hand);
    assert_eq!(result(&begun, &plain(), Metric::Tokens), by_hand);
}

#[test]
fn another_corpus_or_other_items_are_refused_and_other_findings_do_not_count() {
    let edited = |edit: fn(&mut Header)| {
        let mut header = header();
        edit(&mut header);
        run(header, vec![Draft::costing(50)])
    };
    let other_corpus = edited(|header| header.fingerprint = Hash::of("other"));
    assert!(matches!(
        compared(&plain(), &other_corpus),
        Err(Error::OtherCorpus(..))
    ));
    let fewer = edited(|header| header.items.truncate(2));
    assert!(matches!(compared(&plain(), &fewer), Err(Error::OtherItems)));
    let reason = |second| result(&plain(), &second, Metric::Calls).1;
    let dirtier = edited(|header| header.items[0].1 = Some(9));
    assert_eq!(reason(dirtier), Some(Reason::OtherFindings));
    let lenient = edited(|header| header.settings.judge.allow_suppressions = true);
    assert!(compared(&plain(), &lenient).unwrap().quality.is_empty());
    assert_eq!(reason(lenient), Some(Reason::OtherJudge));
}

#[test]
fn runs_whose_checks_asked_different_models_were_judged_differently() {
    let judged_by = |asked: Option<&str>, model| {
        let mut header = header_of_rows(2);
        let mut judge = agent();
        judge.model = model;
        header.settings.judge.agent = Some(judge);
        let mut record = run(header, vec![expensive(2)]);
        std::sync::Arc::make_mut(&mut record.journal)
            .requests
            .extend(asked.map(|asked| {
                let mut request = billed(1);
                request.start.node = Settings::JUDGE.into();
                request.start.model = Some(asked.into());
                request
            }));
        record
    };
    let first = judged_by(Some("big"), Model::Own);
    let differences = |second| compared(&first, &second).unwrap().judge_differences.len();
    assert_eq!(differences(judged_by(Some("big"), Model::Own)), 0);
    assert_eq!(differences(judged_by(Some("small"), Model::Own)), 1);
    assert_eq!(differences(judged_by(Some("big"), Model::Offline)), 1);
    assert_eq!(differences(judged_by(None, Model::Own)), 0);
}

#[test]
fn rows_are_held_against_each_other_and_a_worse_score_takes_the_saving_away() {
    let first = run(header_of_rows(20), vec![expensive(20)]);
    let second = run(header_of_rows(20), vec![cheap(10, 20)]);
    let quality = compared(&first, &second).unwrap().quality;
    assert_eq!(quality[0].gap.difference, Some(-0.5));
    let (saving, reason) = result(&first, &second, Metric::CostPerSolvedUsd);
    assert_near(saving.unwrap(), 0.8);
    assert_eq!(reason, Some(Reason::Worse((0.5, 1.0))));
}

#[test]
fn a_resumed_trials_dollars_count_only_for_rows_that_used_no_cache() {
    let resumed = |draft: Draft| vec![draft.with(|trial| trial.resumed = true)];
    let files = run(header(), resumed(Draft::costing(50)));
    assert_eq!(result(&plain(), &files, Metric::CostUsd).0, None);
    assert_eq!(
        result(&plain(), &files, Metric::CostUncachedUsd).0,
        Some(0.5)
    );

    let rows = run(header_of_rows(2), resumed(cheap(0, 2)));
    let uncached = run(header_of_rows(2), vec![expensive(2)]);
    assert_near(result(&uncached, &rows, Metric::CostUsd).0.unwrap(), 0.9);
    let mut request = billed(1);
    request.end.as_mut().unwrap().charges[0].buckets.cache_read = 1;
    let cached = run(
        header_of_rows(2),
        vec![expensive(2).run(node("more", 0.0, 1.0), [request])],
    );
    assert_eq!(result(&cached, &rows, Metric::CostUsd).0, None);
    assert_eq!(result(&cached, &rows, Metric::CostPerSolvedUsd).0, None);
}

#[test]
fn arms_are_matched_by_name_and_only_without_a_shared_name_by_order() {
    let pairs = |names: [&str; 2]| {
        let block = || [vec![Draft::costing(100), Draft::costing(50)]];
        let mut renamed = header();
        for (arm, name) in renamed.settings.arms.iter_mut().zip(names) {
            arm.name = name.into();
        }
        let comparison = compared(&record(header(), block()), &record(renamed, block()));
        let savings = comparison.unwrap().savings.into_iter();
        let tokens = savings.filter(|saving| saving.metric == Metric::Tokens);
        Vec::from_iter(tokens.map(|saving| format!("{} {}", saving.baseline, saving.arm)))
    };
    assert_eq!(pairs(["arm", "new"]), ["arm arm"]);
    assert_eq!(pairs(["one", "two"]), ["base one", "arm two"]);
}

#[test]
fn a_resumed_trial_is_left_out_of_the_cost_of_files() {
    let resumed = Draft::costing(900).with(|trial| trial.resumed = true);
    let second = run(header(), vec![Draft::costing(25), resumed]);
    assert_near(result(&plain(), &second, Metric::CostUsd).0.unwrap(), 0.75);
}

#[test]
fn the_arms_of_two_runs_share_the_risk() {
    let two_arms = || super::staging::record_of_rows([[expensive(4), cheap(0, 4)]]);
    let comparison = compared(&two_arms(), &two_arms()).unwrap();
    assert_eq!(comparison.quality[0].gap.comparisons, 2);
}
