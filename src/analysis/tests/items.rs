//! What each item of a trial cost, and how long it took.

use super::assert_near;
use super::staging::{Draft, billed, node, outage, replayed};
use crate::model::{Detail, ItemId, NodeRun};

/// One run for the whole corpus, which these items reached.
fn batch(items: &[&str]) -> NodeRun {
    let mut run = node("batch", 0.0, 8.0);
    run.key.item = None;
    run.detail = Some(Box::new(Detail {
        items: items.iter().map(|item| ItemId::new(item)).collect(),
        ..Detail::default()
    }));
    run
}

#[test]
fn a_node_that_ran_for_several_items_is_split_evenly_among_them() {
    let trial = Draft::costing(100)
        .run(batch(&["a", "b"]), [billed(60)])
        .figures();
    let bills = Vec::from_iter(trial.by_item.iter().map(|item| item.bill));
    let tokens = Vec::from_iter(bills.iter().map(|bill| bill.tokens));
    assert_eq!(tokens, [Some(130.0), Some(30.0), Some(0.0)]);
    assert_eq!(bills[0].calls, Some(1.5));
    assert_near(bills[1].cost_usd.unwrap(), 0.03);
    assert_eq!(&*trial.by_item[0].path, "fix > batch");
}

#[test]
fn a_call_for_no_item_leaves_every_items_bill_unknown() {
    let trial = Draft::costing(100).run(batch(&[]), [billed(60)]).figures();
    let tokens = Vec::from_iter(trial.by_item.iter().map(|item| item.bill.tokens));
    assert_eq!(tokens, [None; 3]);
}

#[test]
fn an_item_does_not_count_the_requests_that_the_provider_failed() {
    let requests = [outage(1.0), billed(10), billed(10)];
    let trial = Draft::idle().run(node("fix", 0.0, 5.0), requests).figures();
    assert_eq!(trial.by_item[0].bill.requests, Some(2.0));
}

#[test]
fn a_silent_call_makes_the_bill_unknown_and_adds_nothing_to_the_metered_part() {
    let trial = Draft::costing(100)
        .run(node("silent", 10.0, 11.0), [])
        .figures();
    let item = &trial.by_item[0];
    assert_eq!(item.bill.cost_usd, None);
    assert_eq!(item.metered.tokens, Some(100.0));
    assert_near(item.metered.cost_usd.unwrap(), 0.1);
    assert_near(item.metered.cost_uncached_usd.unwrap(), 0.2);
}

#[test]
fn an_items_time_is_what_its_own_live_nodes_cover() {
    let times = |request| {
        let trial = Draft::costing(100)
            .run(node("check", 8.0, 12.0), [request])
            .run(batch(&["a", "b"]), [billed(60)])
            .figures();
        Vec::from_iter(trial.by_item.iter().map(|item| item.time_s))
    };
    assert_eq!(times(billed(1)), [Some(12.0), None, None]);
    assert_eq!(times(replayed(billed(1))), [None; 3]);
}
