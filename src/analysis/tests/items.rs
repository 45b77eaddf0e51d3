//! What each item of a trial cost, and how long it took.

use super::assert_near;
use super::staging::{Draft, billed, node, outage, replayed};
use crate::analysis::Metric;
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
    let tokens = Vec::from_iter(
        trial
            .by_item
            .iter()
            .map(|item| Metric::Tokens.of_item(item)),
    );
    assert_eq!(tokens, [Some(130.0), Some(30.0), Some(0.0)]);
    assert_eq!(Metric::Calls.of_item(&trial.by_item[0]), Some(1.5));
    assert_near(Metric::CostUsd.of_item(&trial.by_item[1]).unwrap(), 0.03);
    assert_eq!(&*trial.by_item[0].path, "fix > batch");
}

#[test]
fn a_call_for_no_item_leaves_every_items_bill_unknown() {
    let trial = Draft::costing(100).run(batch(&[]), [billed(60)]).figures();
    let tokens = Vec::from_iter(
        trial
            .by_item
            .iter()
            .map(|item| Metric::Tokens.of_item(item)),
    );
    assert_eq!(tokens, [None; 3]);
}

#[test]
fn an_item_does_not_count_the_requests_that_the_provider_failed() {
    let requests = [outage(1.0), billed(10), billed(10)];
    let trial = Draft::idle().run(node("fix", 0.0, 5.0), requests).figures();
    assert_eq!(Metric::Requests.of_item(&trial.by_item[0]), Some(2.0));
}

#[test]
fn a_silent_call_makes_the_bill_unknown_and_adds_nothing_to_the_metered_part() {
    let trial = Draft::costing(100)
        .run(node("silent", 10.0, 11.0), [])
        .figures();
    let bill = trial.by_item[0].bill.unwrap();
    assert_eq!(bill.cost_usd.known(), None);
    assert_eq!(bill.tokens.known_sum, 100.0);
    assert_near(bill.cost_usd.known_sum, 0.1);
    assert_near(bill.cost_uncached_usd.known_sum, 0.2);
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

#[test]
fn an_item_is_unmetered_if_any_of_its_requests_is() {
    let lost = super::staging::request(crate::model::Metering::Missing, Vec::new());
    let is_unmetered = |draft: Draft| draft.figures().by_item[0].bill.unwrap().is_unmetered;
    assert!(!is_unmetered(Draft::costing(100)));
    assert!(is_unmetered(
        Draft::costing(100).run(node("again", 10.0, 11.0), [lost])
    ));
}
