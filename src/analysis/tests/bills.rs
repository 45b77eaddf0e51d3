//! Adding up requests. What is unknown must never pass for zero.

use super::staging::journal;
use super::staging::{
    Draft, agent, billed, charge, header, node, outage, record, replayed, request,
};
use crate::analysis::{Caveat, Metric, Spent, summarise};
use crate::model::{
    Buckets, Charge, FailureKind, Metering, NodeKind, OnMiss, Outcome, Request, Settings,
};
use crate::results::{Tokens, Usage};

fn usage(requests: &[Request]) -> Usage {
    Usage::new(requests.iter(), true)
}

fn without_a_rate(input: u64) -> Request {
    let charge = Charge {
        unpriced: vec!["searches".into()],
        ..charge(input)
    };
    request(Metering::Complete, vec![charge])
}

#[test]
fn every_charge_of_every_request_is_added_up_by_bucket() {
    let buckets = Buckets {
        input: 1,
        cache_read: 20,
        cache_write: 300,
        output: 4000,
        reasoning: 500,
        ..Buckets::default()
    };
    let mixed = Charge {
        buckets,
        ..charge(100)
    };
    let of_two_models = request(Metering::Complete, vec![mixed, charge(2)]);
    let usage = usage(&[of_two_models, billed(5)]);
    let by_hand = Tokens {
        total: 4328,
        input: 8,
        cache_read: 20,
        cache_write: 300,
        output: 4000,
        reasoning: 500,
    };
    assert_eq!((usage.requests, usage.tokens), (2, Some(by_hand)));
    assert_eq!(usage.cost_usd, Some(0.107));
    assert_eq!(usage.cost_uncached_usd, Some(0.214));
    assert!(!usage.cost_is_lower_bound);
}

#[test]
fn silence_is_free_only_where_no_agent_was_at_work() {
    let figures = |usage: Usage| (usage.total(), usage.cost_usd);
    assert_eq!(figures(Usage::new([].iter(), false)), (Some(0), Some(0.0)));
    assert_eq!(figures(usage(&[])), (None, None));
}

#[test]
fn a_refused_request_is_free_and_an_unmetered_one_is_unknown() {
    assert_eq!(usage(&[outage(1.0)]).total(), Some(0));
    let missing = usage(&[request(Metering::Missing, Vec::new())]);
    assert_eq!((missing.total(), missing.cost_usd), (None, None));
}

#[test]
fn an_unmetered_or_unpriced_request_makes_the_cost_a_lower_bound() {
    let gaps = |requests: &[Request]| {
        let usage = usage(requests);
        assert!(usage.cost_is_lower_bound);
        assert_eq!(usage.cost_usd, Some(0.03));
        (usage.unmetered_requests, usage.unpriced_requests)
    };
    let partial = || request(Metering::Partial, vec![charge(10)]);
    assert_eq!(gaps(&[billed(20), partial()]), (1, 0));
    assert_eq!(gaps(&[billed(20), without_a_rate(10)]), (0, 1));
    assert_eq!(gaps(&[without_a_rate(20), partial()]), (1, 1));
}

#[test]
fn one_model_without_a_price_makes_the_dollars_unknown_and_leaves_the_tokens() {
    let unknown = Charge {
        cost: None,
        ..charge(10)
    };
    let usage = usage(&[billed(20), request(Metering::Complete, vec![unknown])]);
    assert_eq!((usage.total(), usage.cost_usd), (Some(30), None));
}

#[test]
fn what_was_spent_includes_what_no_trial_owns() {
    let mut journal = journal(header(), [vec![Draft::costing(100)]]);
    journal.requests.push(billed(7));
    let spent = Spent::new(&journal);
    assert_eq!((spent.requests, spent.tokens), (2, 107));
    assert_eq!(spent.cost_usd, Some(0.107));
    assert_eq!(spent.abandoned.total(), Some(7));
}

#[test]
fn a_run_without_requests_is_free_only_if_it_has_no_agent() {
    let mut journal = journal(header(), [vec![Draft::idle()]]);
    assert_eq!(Spent::new(&journal).cost_usd, Some(0.0));
    let agents = &mut journal.header.settings.agents;
    agents.insert("default".into(), agent());
    assert_eq!(Spent::new(&journal).cost_usd, None);
    assert_eq!(Spent::new(&journal).abandoned.cost_usd, Some(0.0));
}

#[test]
fn nodes_are_billed_in_the_order_run_and_a_subgraph_is_the_sum_of_its_nodes() {
    let mut lint = node("verify/lint", 3.0, 3.5);
    lint.kind = NodeKind::Command;
    lint.outcome = Outcome::Failed(FailureKind::Exit.with("exit 1"));
    let trial = Draft::idle()
        .run(node("write", 0.0, 1.0), [billed(10), billed(20)])
        .run(node("write", 1.0, 3.0), [billed(40)])
        .run(lint, [])
        .run(node("verify/ask", 4.0, 8.0), [billed(5)])
        .figures();
    let bills = trial.nodes.iter().map(|bill| {
        let counts = [bill.runs, bill.failed_runs, bill.calls];
        let name = bill.node.as_str();
        (name, bill.subgraph, counts, bill.usage.total(), bill.time_s)
    });
    let by_hand = [
        ("write", false, [2, 0, 2], Some(70), 3.0),
        ("verify", true, [2, 1, 1], Some(5), 4.5),
        ("verify/lint", false, [1, 1, 0], Some(0), 0.5),
        ("verify/ask", false, [1, 0, 1], Some(5), 4.0),
    ];
    assert_eq!(bills.collect::<Vec<_>>(), by_hand);
}

#[test]
fn each_metric_reads_its_own_figure_and_a_providers_failure_is_no_request() {
    let requests = [outage(0.0), outage(0.0), billed(10), billed(20), billed(40)];
    let trial = Draft::idle().run(node("fix", 0.0, 1.0), requests).figures();
    assert_eq!(
        Metric::ALL.map(|metric| metric.of(&trial)),
        [1.0, 3.0, 70.0, 0.07, 0.14, 10.0].map(Some)
    );
}

#[test]
fn a_gap_in_the_bill_bounds_only_the_metrics_that_rest_on_it() {
    let bounded = |request| {
        let draft = Draft::idle().run(node("fix", 0.0, 1.0), [request]);
        let trial = draft.figures();
        let all = Metric::ALL.into_iter();
        all.filter(|metric| metric.is_lower_bound(&trial))
            .collect::<Vec<_>>()
    };
    let money = [Metric::CostUsd, Metric::CostUncachedUsd];
    assert_eq!(bounded(billed(1)), []);
    assert_eq!(bounded(without_a_rate(1)), money);
    assert_eq!(
        bounded(request(Metering::Partial, vec![charge(1)])),
        [Metric::Tokens, money[0], money[1]]
    );
}

#[test]
fn what_a_check_spent_is_set_apart_and_what_was_replayed_is_not_spent() {
    let mut journal = journal(header(), [vec![Draft::costing(100)]]);
    let mut judging = billed(20);
    judging.start.node = Settings::JUDGE.into();
    journal
        .requests
        .extend([judging, billed(3), replayed(billed(4000))]);
    let spent = Spent::new(&journal);
    assert_eq!(spent.tokens, 123);
    assert_eq!(spent.judging.total(), Some(20));
    assert_eq!(spent.abandoned.total(), Some(3));
}

#[test]
fn a_replay_without_requests_is_free_only_if_it_may_not_go_live() {
    let cost = |on_miss| {
        let mut header = header();
        header.settings.agents.insert("default".into(), agent());
        header.settings.tapes.replay = vec!["tape".into()];
        header.settings.tapes.on_miss = on_miss;
        Spent::new(&record(header, [Vec::new()]).journal).cost_usd
    };
    assert_eq!(cost(OnMiss::Fail), Some(0.0));
    assert_eq!(cost(OnMiss::Live), None);
}

#[test]
fn a_gap_in_a_replayed_bill_is_a_caveat_though_nothing_was_spent() {
    let requests = [without_a_rate(1), request(Metering::Missing, Vec::new())].map(replayed);
    let draft = Draft::idle().run(node("fix", 0.0, 1.0), requests);
    let caveats = summarise(&record(header(), [vec![draft]])).caveats;
    let has = |is_it: fn(&Caveat) -> bool| caveats.iter().any(is_it);
    assert!(has(|caveat| matches!(
        caveat,
        Caveat::UsageMissing { requests: 1 }
    )));
    assert!(has(|caveat| matches!(
        caveat,
        Caveat::Unpriced { requests: 1 }
    )));
}

#[test]
fn a_percentile_is_the_least_time_that_so_many_do_not_exceed() {
    use crate::analysis::cost::bill::percentile;
    let seconds = [0.4, 0.1, 30.0, 0.2, 0.3];
    assert_eq!(
        [0.5, 0.95].map(|share| percentile(&seconds, share)),
        [Some(0.3), Some(30.0)]
    );
    assert_eq!(percentile(&[], 0.5), None);
}
