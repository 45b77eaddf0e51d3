//! Prices that come from a run's settings, or that are laid over a stored run.

use super::staging::{Draft, billed, charge, header, node, record, request};
use crate::analysis::Trial;
use crate::llm::price::{Prices, Seller, Served, assumed_models};
use crate::model::{Buckets, CustomPrice, Header, Metering, Money, Rates, Request, Terms};

/// What the request's 100 tokens cost once this model's go for $0.005. They were stored at $0.10.
fn repriced(header: Header, request: Request, model: &str) -> f64 {
    let rates = Rates {
        input: Money::from_usd(0.005),
        ..Rates::default()
    };
    let price = CustomPrice {
        rates,
        ..CustomPrice::default()
    };
    let draft = Draft::idle().run(node("fix", 0.0, 1.0), [request]);
    let mut record = record(header, [vec![draft]]);
    record.reprice(&[(model.to_owned(), price)].into());
    Trial::new(&record, &record.results.trials[0])
        .usage
        .cost_usd
        .unwrap()
}

fn served_by(model: &str, names_its_model: bool) -> Request {
    let mut charge = charge(100);
    charge.model = model.into();
    charge.terms.names_its_model = names_its_model;
    let mut request = request(Metering::Complete, vec![charge]);
    request.start.model = Some("asked".into());
    request
}

fn priced_as_haiku() -> Header {
    let mut header = header();
    header.settings.offline.price_as = "anthropic/claude-haiku-4-5".parse().ok();
    header
}

#[test]
fn a_later_price_replaces_the_stored_cost_of_its_own_model_alone() {
    assert_eq!(repriced(header(), billed(100), "m"), 0.5);
    assert_eq!(repriced(header(), billed(100), "other"), 0.1);
}

#[test]
fn the_name_asked_for_counts_unless_the_provider_named_the_parts_model() {
    assert_eq!(repriced(header(), served_by("m", false), "asked"), 0.5);
    assert_eq!(repriced(header(), served_by("m", true), "asked"), 0.1);
}

#[test]
fn the_offline_model_is_repriced_as_the_model_that_it_stands_in_for() {
    let haiku = |served| repriced(priced_as_haiku(), served, "claude-haiku-4-5");
    assert_eq!(haiku(served_by("offline", false)), 0.5);
    assert_eq!(haiku(served_by("m", false)), 0.1);
    let mut rehearsal = served_by("offline", false);
    rehearsal.start.rehearses = Some("real".into());
    assert_eq!(repriced(header(), rehearsal, "real"), 0.5);
}

#[test]
fn a_runs_settings_say_what_the_offline_model_costs() {
    let served = Served {
        vendor: None,
        busy: None,
        model: "offline",
        requested: None,
        by: Seller::Offline(None),
    };
    let buckets = Buckets {
        output: 1_000_000,
        ..Buckets::default()
    };
    let prices = Prices::new(&priced_as_haiku().settings);
    let cost = prices.charge(served, buckets, Terms::default()).cost;
    assert_eq!(cost, Some(Money::from_usd(5.0)));
}

#[test]
fn a_price_is_assumed_if_the_one_that_wins_is_marked_so() {
    let price = |model: &str, assumed| {
        let price = CustomPrice {
            assumed,
            ..CustomPrice::default()
        };
        (model.to_owned(), price)
    };
    let mut header = header();
    header.settings.prices = [price("m", true), price("n", false), price("idle", true)].into();
    let requests = [served_by("m", false), served_by("n", false)];
    let draft = Draft::idle().run(node("fix", 0.0, 1.0), requests);
    let mut record = record(header, [vec![draft]]);
    assert_eq!(assumed_models(&record.journal), ["m"].into());
    record.reprice(&[price("m", false), price("n", true)].into());
    assert_eq!(assumed_models(&record.journal), ["n"].into());
}
