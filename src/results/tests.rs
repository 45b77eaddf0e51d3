//! Tables of results, held against hand calculations.

use std::collections::HashMap;
use std::sync::Arc;

use super::*;
use crate::analysis::tests::staging::*;
use crate::analysis::{Metric, summarise};
use crate::model::*;

fn column(trial: &TrialResults, metric: Metric) -> Vec<f64> {
    Vec::from_iter(
        trial
            .by_item
            .iter()
            .map(|item| metric.of_item(item).unwrap()),
    )
}

/// Four rows in two shards. The first has rows 0 and 2, and each row costs its number and 1.
fn sharded(finished: &[u32]) -> Journal {
    let mut header = header_of_rows(4);
    header.settings.arms.truncate(1);
    header.settings.item_shards = Some(2);
    let shard = |first: usize| {
        let mut draft = Draft::idle().ending(|end| end.verdict = Verdict::default());
        for number in [first, first + 2] {
            let mut run = node("ask", 1.0, 2.0);
            run.key.item = Some(row(number));
            draft = draft.run(run, [billed(number as u64 + 1)]);
        }
        vec![draft]
    };
    let mut journal = journal(header, [shard(0), shard(1)]);
    journal.header.settings.repeat = 1;
    for (trial, round) in journal.trials.iter_mut().zip(1..) {
        trial.id = TrialId { round, ..FIRST };
        trial.end.take_if(|_| !finished.contains(&round));
    }
    journal
}

#[test]
fn shards_make_one_trial_whose_parts_follow_each_other_on_one_clock() {
    let mut journal = sharded(&[1, 2]);
    join_clocks(&mut journal);
    let table = Table::reported(&Arc::new(journal));
    let [trial] = &table.trials[..] else {
        panic!("the shards stand apart")
    };
    assert_eq!(column(trial, Metric::Tokens), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(trial.wall(), Some(seconds(20.0)));
    let starts = Vec::from_iter(trial.steps().iter().map(|step| step.start.seconds()));
    assert_eq!(starts, [1.0, 1.0, 11.0, 11.0]);
}

#[test]
fn an_unfinished_shard_is_left_out_with_its_items_unless_there_is_no_other() {
    let tokens = |finished| {
        let table = Table::reported(&Arc::new(sharded(finished)));
        assert_eq!(table.header.items.len(), 2);
        column(&table.trials[0], Metric::Tokens)
    };
    assert_eq!(tokens(&[2]), [2.0, 4.0]);
    assert_eq!(tokens(&[]), [1.0, 3.0]);
}

#[test]
fn a_router_pays_for_a_cheap_attempt_that_it_throws_away_and_is_scored_by_the_baseline() {
    let record = record_of_rows([[expensive(3), cheap(2, 3)]]);
    let trials = [0, 1].map(|arm| record.results.first_trial(arm).unwrap());
    let [sent, kept] = [row(0), row(1)];
    let is_kept = HashMap::from([(&sent, false), (&kept, true)]);
    let routed = |sees_reply| {
        record
            .results
            .routed("routed", trials, &is_kept, sees_reply)
            .trials
    };

    let [baseline, after] = &routed(true)[..] else {
        panic!("there are not two trials")
    };
    assert_eq!(column(baseline, Metric::Tokens), [100.0, 100.0]);
    assert_eq!(column(after, Metric::Tokens), [110.0, 10.0]);
    assert_eq!(
        [&sent, &kept].map(|item| after.result(item).unwrap().score),
        [Some(1.0), Some(0.0)]
    );
    assert_eq!(&*after.by_item[0].path, "ask > baseline/ask");
    assert_eq!(column(&routed(false)[1], Metric::Tokens), [100.0, 10.0]);
}

#[test]
fn two_runs_side_by_side_have_no_wall_clock_but_keep_their_costs_where_they_read_a_cache() {
    let run = |cached| {
        let requests = (0..3).map(|_| (reading(cached, 1.0, false), 1.0));
        record_of_rows([[expensive(3), Draft::of_requests(requests)]])
    };
    let (old, new) = (run(1000), run(1500));
    let table = new.results.against(1, &old.results, 1);
    let summary = summarise(&new.with_table(table, Vec::new()).unwrap());
    let saving = |metric| summary.saving("arm", 1, metric).unwrap().saving;
    assert_eq!(saving(Metric::WallS), None);
    // A row cost $1.00 + $0.10, and now costs $0.50 + $0.15.
    assert!((saving(Metric::CostUsd).unwrap() - 0.45 / 1.1).abs() < 1e-9);
}

#[test]
fn an_item_that_an_unfinished_trial_never_reached_has_no_bill() {
    let bills = |draft: Draft| {
        Vec::from_iter(
            draft
                .figures()
                .by_item
                .iter()
                .map(|item| Metric::Tokens.of_item(item)),
        )
    };
    assert_eq!(bills(Draft::costing(5)), [Some(5.0), Some(0.0), Some(0.0)]);
    assert_eq!(
        bills(Draft::costing(5).with(|trial| trial.end = None)),
        [Some(5.0), None, None]
    );
}
