//! Rates are in dollars for a million tokens, so tokens times a rate is in millionths of a dollar.
//! Own prices are test values. Listed ones are those of the `genai-prices` table.

use super::*;
use crate::model::{Extra, Money, Rates, Tier, Unit};

const GATEWAY: &str = "http://127.0.0.1:1";
const HAIKU: &str = "claude-haiku-4-5";

fn millionths(usd: f64) -> Money {
    Money::from_usd(usd / 1e6)
}

fn rates(input: f64, output: f64, read: f64, write: f64) -> Rates {
    Rates {
        input: millionths(input),
        output: millionths(output),
        cache_read: Some(millionths(read)),
        cache_write: Some(millionths(write)),
        ..Rates::default()
    }
}

fn at(rates: Rates) -> CustomPrice {
    CustomPrice {
        rates,
        ..CustomPrice::default()
    }
}

fn for_input(rate: f64) -> CustomPrice {
    at(rates(rate, 0.0, 0.0, 0.0))
}

fn prices<const N: usize>(custom: [(&str, CustomPrice); N]) -> Prices {
    Prices {
        custom: custom
            .map(|(model, price)| (model.to_owned(), price))
            .into(),
        price_as: None,
        list: PriceList::as_of(None),
        vendors: Default::default(),
    }
}

fn tokens(input: u64, output: u64) -> Buckets {
    Buckets {
        input,
        output,
        ..Buckets::default()
    }
}

fn served(model: &str) -> Served<'_> {
    Served {
        vendor: None,
        busy: None,
        model,
        requested: None,
        by: Seller::At(GATEWAY),
    }
}

fn tiers(tiers: &[(&str, &str)]) -> Terms {
    let tier = |&(field, value): &(&str, &str)| Tier {
        field: field.into(),
        value: value.into(),
    };
    Terms {
        tiers: tiers.iter().map(tier).collect(),
        ..Terms::default()
    }
}

/// Each is reported under its unit's name.
fn extras(extras: &[(Option<Unit>, u64)]) -> Terms {
    let extra = |&(unit, count): &(Option<Unit>, u64)| Extra {
        field: unit.map_or("new".into(), |unit| format!("{unit:?}")),
        count,
        unit,
    };
    Terms {
        extras: extras.iter().map(extra).collect(),
        ..Terms::default()
    }
}

fn at_price(price: CustomPrice, buckets: Buckets, terms: Terms) -> Charge {
    prices([("m", price)]).charge(served("m"), buckets, terms)
}

fn flat(rates: Rates, buckets: Buckets) -> Option<Money> {
    at_price(at(rates), buckets, Terms::default()).cost
}

/// For 1,000 tokens in and 100 out.
fn listed(model: &str, terms: Terms) -> Charge {
    prices([]).charge(served(model), tokens(1000, 100), terms)
}

#[track_caller]
fn assert_costs(charge: Charge, by_hand: f64, unpriced: &[&str]) {
    assert_eq!(charge.cost, Some(millionths(by_hand)));
    assert_eq!(charge.unpriced, unpriced);
}

#[test]
fn cached_input_is_charged_once_at_its_own_rate() {
    let buckets = Buckets {
        cache_read: 257_955,
        ..tokens(5_005, 1_744)
    };
    let cost = flat(rates(1.25, 10.0, 0.625, 0.0), buckets);
    assert_eq!(cost, Some(Money(184_918_125_000)));
    let buckets = Buckets {
        cache_read: 200,
        cache_write: 300,
        ..tokens(500, 0)
    };
    let cost = flat(rates(5.0, 0.0, 0.5, 6.25), buckets);
    assert_eq!(cost, Some(Money(4_475_000_000)));
}

#[test]
fn the_uncached_cost_prices_all_input_alike() {
    let buckets = Buckets {
        cache_read: 200,
        cache_write: 300,
        ..tokens(500, 10)
    };
    let charge = at_price(at(rates(5.0, 20.0, 0.5, 6.25)), buckets, Terms::default());
    assert_eq!(charge.cost_uncached, Some(millionths(5000.0 + 200.0)));
}

#[test]
fn a_write_is_priced_by_its_lifetime_and_is_unknown_without_that_rate() {
    let buckets = Buckets {
        cache_write: 1000,
        cache_write_1h: 300,
        cache_write_12h: 200,
        ..Buckets::default()
    };
    let short = rates(5.0, 0.0, 0.5, 6.0);
    let all = Rates {
        cache_write_1h: Some(millionths(10.0)),
        cache_write_12h: Some(millionths(20.0)),
        ..short
    };
    let by_hand = 500.0 * 6.0 + 300.0 * 10.0 + 200.0 * 20.0;
    assert_eq!(flat(all, buckets), Some(millionths(by_hand)));
    assert_eq!(flat(short, buckets), None);
}

#[test]
fn a_waived_request_keeps_its_tokens_and_costs_nothing() {
    let waived = Terms {
        waived: true,
        ..Terms::default()
    };
    let charge = listed(HAIKU, waived);
    assert_eq!(charge.buckets, tokens(1000, 100));
    assert_eq!(charge.cost_uncached, Some(Money(0)));
    assert_costs(charge, 0.0, &[]);
}

#[test]
fn a_surcharge_of_either_sign_is_scaled_with_the_rates_and_a_fee_is_not() {
    for (surcharge, by_hand) in [(0.0005, 3000.0 + 1500.0), (-0.0005, 3000.0 - 1500.0)] {
        let mut quote = Quote {
            surcharge,
            fees: millionths(7.0),
            ..Quote::new(rates(1.0, 2.0, 3.0, 4.0))
        };
        quote.apply(&tiers(&[("speed", "fast")]).tiers[0], Some(3.0));
        assert_eq!(quote.rates, rates(3.0, 6.0, 9.0, 12.0));
        let charge = quote::charge("m", tokens(1000, 0), Terms::default(), Some(quote));
        assert_costs(charge, by_hand + 7.0, &[]);
    }
}

#[test]
fn a_request_above_the_threshold_is_priced_whole_at_the_higher_rates() {
    let price = CustomPrice {
        above: Some((200_000, rates(6.0, 0.0, 0.0, 0.0))),
        ..for_input(3.0)
    };
    let charge = |input| at_price(price.clone(), tokens(input, 0), Terms::default());
    assert_costs(charge(150_000), 450_000.0, &[]);
    assert_costs(charge(200_000), 600_000.0, &[]);
    assert_costs(charge(200_001), 1_200_006.0, &[]);
}

#[test]
fn an_own_price_goes_by_the_name_that_served_and_then_by_the_one_asked_for() {
    let prices = prices([("gate/M", for_input(3.0)), ("asked", for_input(7.0))]);
    let charge = |model, names_its_model| {
        let served = Served {
            vendor: None,
            busy: None,
            requested: Some("asked"),
            ..served(model)
        };
        let terms = Terms {
            names_its_model,
            ..Terms::default()
        };
        prices.charge(served, tokens(1, 0), terms)
    };
    for model in ["gate/M", "m", "other/m", "m-2026-01-01", "m:latest"] {
        assert_costs(charge(model, false), 3.0, &[]);
    }
    assert_costs(charge("m-mini", false), 7.0, &[]);
    assert_eq!(charge("m-mini", true).cost, None);
}

#[test]
fn an_own_price_wins_over_the_list() {
    let prices = prices([(HAIKU, for_input(3.0))]);
    let charge = prices.charge(served(HAIKU), tokens(1, 0), Terms::default());
    assert_costs(charge, 3.0, &[]);
}

#[test]
fn names_are_one_model_if_only_a_prefix_a_date_or_the_spelling_differs() {
    assert!(is_same_model(
        "openrouter/openai/gpt-4o",
        "gpt-4o-2024-08-06"
    ));
    assert!(is_same_model(
        "Claude-Haiku-4.5",
        "claude-haiku-4-5@20251001"
    ));
    assert!(!is_same_model("gpt-4o", "gpt-4o-mini"));
    assert!(!is_same_model("claude-opus-4", "claude-opus-4-1"));
}

#[test]
fn an_own_factor_scales_its_tier_and_any_other_tier_is_marked() {
    let price = CustomPrice {
        factors: [("flex".to_owned(), 0.5)].into(),
        ..for_input(3.0)
    };
    let terms = tiers(&[("service_tier", "flex"), ("speed", "fast")]);
    assert_costs(
        at_price(price, tokens(10, 0), terms),
        15.0,
        &["speed = fast"],
    );
}

#[test]
fn own_fees_add_up_and_images_go_as_text_and_any_other_count_is_marked() {
    let fees = [("WebSearch", 100.0), ("new", 7.0)];
    let price = CustomPrice {
        fees: fees
            .map(|(name, fee)| (name.into(), millionths(fee)))
            .into(),
        ..for_input(3.0)
    };
    let terms = extras(&[
        (Some(Unit::WebSearch), 2),
        (None, 3),
        (Some(Unit::ImageInput), 4),
        (Some(Unit::AudioInput), 5),
    ]);
    let charge = at_price(price, tokens(10, 0), terms);
    assert_costs(charge, 30.0 + 200.0 + 21.0, &["AudioInput"]);
}

#[test]
fn an_own_price_without_fees_takes_a_searchs_fee_from_the_list() {
    let charge = |model, price, unit| {
        let terms = extras(&[(Some(unit), 2)]);
        prices([(model, price)]).charge(served(model), tokens(10, 0), terms)
    };
    let plain = || for_input(3.0);
    assert_costs(charge(HAIKU, plain(), Unit::WebSearch), 20_030.0, &[]);
    assert_costs(
        charge(HAIKU, plain(), Unit::FileSearch),
        30.0,
        &["FileSearch"],
    );
    assert_costs(charge("m", plain(), Unit::WebSearch), 30.0, &["WebSearch"]);
    let with_fees = CustomPrice {
        fees: [("other".to_owned(), Money(1))].into(),
        ..plain()
    };
    assert_costs(
        charge(HAIKU, with_fees, Unit::WebSearch),
        30.0,
        &["WebSearch"],
    );
}

#[test]
fn the_offline_model_takes_the_first_price_that_is_set_for_it() {
    let rate = |prices: &Prices, named, requested| {
        let served = Served {
            vendor: None,
            busy: None,
            model: "offline",
            requested,
            by: Seller::Offline(named),
        };
        prices.charge(served, tokens(1, 0), Terms::default()).cost
    };
    let mut prices = prices([("asked", for_input(2.0)), ("named", for_input(3.0))]);
    let of_both = |prices: &Prices| rate(prices, Some("named"), Some("asked"));
    assert_eq!(rate(&prices, None, None), None);
    assert_eq!(rate(&prices, None, Some("asked")), Some(millionths(2.0)));
    assert_eq!(of_both(&prices), Some(millionths(3.0)));
    prices.custom.insert("offline".into(), for_input(4.0));
    assert_eq!(of_both(&prices), Some(millionths(4.0)));
    prices.price_as = Some(HAIKU.into());
    assert_eq!(of_both(&prices), Some(millionths(1.0)));
}

#[test]
fn listed_rates_are_the_published_ones_under_any_prefix() {
    let published = Rates {
        cache_write_1h: Some(millionths(2.0)),
        ..rates(1.0, 5.0, 0.1, 1.25)
    };
    for prefix in ["", "gate/", "us.anthropic."] {
        let charge = listed(&format!("{prefix}{HAIKU}"), Terms::default());
        assert_eq!(charge.rates, Some(published), "{prefix}");
        assert_costs(charge, 1500.0, &[]);
    }
}

#[test]
fn a_model_without_token_prices_is_unknown_and_not_free() {
    for model in ["no-such-model", "whisper-1"] {
        assert!(!prices([]).has_price(served(model)), "{model}");
        assert_eq!(listed(model, Terms::default()).cost, None, "{model}");
    }
    assert!(prices([]).has_price(served(HAIKU)));
}

#[test]
fn a_model_that_charges_for_input_alone_has_a_price() {
    let charge = listed("text-embedding-3-small", Terms::default());
    assert_costs(charge, 20.0, &[]);
}

#[test]
fn a_known_address_has_its_own_sellers_rates_and_fees() {
    let served = Served {
        vendor: None,
        busy: None,
        by: Seller::At("https://api.perplexity.ai"),
        ..served("sonar")
    };
    // $1 for a million tokens either way, and $12 for a thousand requests.
    let charge = prices([]).charge(served, tokens(1000, 100), Terms::default());
    assert_costs(charge, 1100.0 + 12_000.0, &[]);
}

#[test]
fn listed_rates_rise_with_the_size_of_a_request() {
    let prices = prices([]);
    let sonnet = served("claude-sonnet-4-5");
    let charge = |input| prices.charge(sonnet, tokens(input, 100), Terms::default());
    assert_costs(charge(100_000), 300_000.0 + 1500.0, &[]);
    assert_costs(charge(300_000), 1_800_000.0 + 2250.0, &[]);
}

#[test]
fn a_listed_tier_has_its_own_rates() {
    let tier = |model, value| listed(model, tiers(&[("service_tier", value)]));
    assert_costs(tier("gpt-5", "flex"), 625.0 + 500.0, &[]);
    assert_costs(tier("gpt-5", "priority"), 2500.0 + 2000.0, &[]);
    assert_costs(tier(HAIKU, "batch"), 500.0 + 250.0, &[]);
    assert_costs(tier("gemini-2.5-flash", "flex"), 150.0 + 125.0, &[]);
}

#[test]
fn a_tier_that_the_list_lacks_is_marked_and_priced_as_standard() {
    for (model, field, value, standard) in [
        (HAIKU, "service_tier", "flex", 1500.0),
        (HAIKU, "speed", "fast", 1500.0),
        (HAIKU, "inference_geo", "eu", 1500.0),
        ("gemini-2.5-flash", "service_tier", "new", 550.0),
    ] {
        let charge = listed(model, tiers(&[(field, value)]));
        assert_costs(charge, standard, &[&format!("{field} = {value}")]);
    }
}

#[test]
fn anthropics_factors_multiply_with_each_other_and_with_a_batch() {
    let us = ("inference_geo", "us");
    let fast = listed("claude-opus-5", tiers(&[us, ("speed", "fast")]));
    assert_costs(fast, 7500.0 * 1.1 * 2.0, &[]);
    let batch = listed(HAIKU, tiers(&[us, ("service_tier", "batch")]));
    assert_costs(batch, 750.0 * 1.1, &[]);
}

#[test]
fn listed_searches_cost_their_fees_on_top() {
    let terms = extras(&[(Some(Unit::WebSearch), 3), (Some(Unit::FileSearch), 2)]);
    assert_costs(listed("gpt-4o", terms), 3500.0 + 30_000.0 + 5000.0, &[]);
}

#[test]
fn audio_tokens_cost_their_own_rate_in_place_of_the_text_rate() {
    let terms = extras(&[(Some(Unit::AudioInput), 400), (Some(Unit::AudioOutput), 30)]);
    let by_hand = 600.0 * 2.5 + 400.0 * 32.0 + 70.0 * 10.0 + 30.0 * 64.0;
    assert_costs(listed("gpt-audio", terms), by_hand, &[]);
}

#[test]
fn a_count_without_a_listed_rate_is_marked_unless_it_is_billed_as_text() {
    let with = |model, unit| listed(model, extras(&[(unit, 10)]));
    assert_costs(with("gpt-4o", Some(Unit::ImageInput)), 3500.0, &[]);
    assert_costs(with("gemini-2.5-pro", Some(Unit::AudioInput)), 2250.0, &[]);
    assert_costs(
        with("gpt-4o", Some(Unit::AudioInput)),
        3500.0,
        &["AudioInput"],
    );
    assert_costs(
        with("gpt-4o", Some(Unit::AudioOutput)),
        3500.0,
        &["AudioOutput"],
    );
    assert_costs(with("gpt-4o", None), 3500.0, &["new"]);
}

#[test]
fn a_planned_request_is_priced_by_its_model_its_address_and_its_vendor() {
    use crate::analysis::tests::staging::{agent, header};
    use crate::model::Provider;

    let mut agent = agent();
    agent.model = Model::Named(Provider::Openai, "m".into());
    agent.vendor = Some("groq".into());
    let endpoint = Endpoint::new(&agent, Provider::Openai);
    let served = Served::at("m", &endpoint);
    assert_eq!((served.model, served.vendor), ("m", Some("groq")));
    assert!(matches!(served.by, Seller::At(_)));

    let mut settings = header().settings;
    settings.agents.insert("default".into(), agent);
    assert_eq!(Vec::from_iter(vendors_of(&settings)), ["groq"]);
}

#[test]
fn only_a_price_for_an_hour_is_hourly() {
    let hourly = CustomPrice {
        per_hour: Some(Money::from_usd(2.0)),
        ..CustomPrice::default()
    };
    assert!(prices([("m", hourly)]).has_hourly());
    assert!(!prices([("m", for_input(1.0))]).has_hourly());
}

#[test]
fn an_hourly_price_is_shared_out_by_the_time_that_a_request_kept_its_server_busy() {
    let quote = |rates| {
        let price = CustomPrice {
            per_hour: Some(Money::from_usd(3.6)),
            ..at(rates)
        };
        let terms = extras(&[(None, 1)]);
        custom::quote(
            &price,
            Some(Micros(2_000_000)),
            &tokens(0, 0),
            &terms,
            || None,
        )
        .unwrap()
    };
    let by_the_hour = quote(Rates::default());
    assert_eq!(
        (by_the_hour.fees, by_the_hour.unpriced.len()),
        (Money::from_usd(0.002), 0)
    );
    // Beside rates for tokens, an extra count may cost more.
    assert_eq!(quote(rates(1.0, 2.0, 0.0, 0.0)).unpriced.len(), 1);
}

#[test]
fn a_price_under_a_providers_name_is_that_providers_unless_it_is_the_models_whole_name() {
    let custom = BTreeMap::from([("groq/llama".to_owned(), for_input(1.0))]);
    let has_price = |served, requested, serving: Option<&str>| {
        let all = &BTreeSet::from_iter(serving.map(str::to_owned));
        custom::find(&custom, served, requested, custom::Vendors { serving, all }).is_some()
    };
    assert!(has_price("llama", None, Some("groq")));
    assert!(!has_price("llama", Some("llama"), None));
    assert!(has_price("groq/llama", None, None));
    assert!(has_price("other", Some("groq/llama"), None));
}

#[test]
fn only_a_makers_own_model_has_a_smaller_one() {
    let models = [
        "openai/gpt-4o",
        "o3",
        "claude-sonnet-4-5",
        "gpt-oss-120b",
        "olmo3",
        "gpt-4o-mini",
    ];
    let smaller = [
        Some("gpt-4o-mini"),
        Some("o4-mini"),
        Some("claude-haiku-4-5"),
        None,
        None,
        None,
    ];
    assert_eq!(models.map(discounts::smaller_model), smaller);
}

#[test]
fn a_cache_is_read_by_each_makers_rules() {
    let rules = discounts::CacheRules::for_model;
    let readable = |model, shared| rules(model).readable(shared);
    assert_eq!(
        [1023.0, 1200.0].map(|shared| readable("gpt-4o", shared)),
        [0, 1152]
    );
    assert_eq!(
        ["claude-sonnet-4-5", HAIKU].map(|model| readable(model, 1200.0)),
        [1200, 0]
    );
    assert_eq!(
        ["gemini-2.5-flash", "gemini-2.5-pro"].map(|model| readable(model, 1200.0)),
        [1200, 0]
    );
    assert_eq!(
        (rules(HAIKU).lifetime_s, rules(HAIKU).is_opt_in),
        (300.0, true)
    );
    // A million reads save $2.70, and two million writes add $1.50.
    let saving = discounts::cache_saving(&rates(3.0, 0.0, 0.3, 3.75), 1_000_000, 2_000_000);
    assert!((saving - 1.2).abs() < 1e-9);
}
