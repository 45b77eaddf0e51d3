//! The user's own prices, which win over the list.

use std::collections::{BTreeMap, BTreeSet};

use regex::regex;

use super::quote::Quote;
use crate::llm::endpoint::Vendor;
use crate::model::{Buckets, CustomPrice, Micros, Terms, Unit};

/// The name without a gateway's prefix, as in `openrouter/openai/gpt-4o`.
pub fn bare(model: &str) -> &str {
    model.rsplit('/').next().unwrap_or(model)
}

/// The name without what tells one snapshot of a model from another.
fn undated(model: &str) -> &str {
    let snapshot = regex!(r"[-@:](latest|\d{4}-\d\d-\d\d|\d\d-\d\d|\d{3,})$");
    snapshot
        .find(model)
        .map_or(model, |found| &model[..found.start()])
}

/// Whether two names differ only in a prefix or a date.
pub fn is_same_model(one: &str, other: &str) -> bool {
    let family = |name| undated(bare(name)).replace('.', "-").to_lowercase();
    family(one) == family(other)
}

/// Which provider served a request, among the `all` that its run uses beside the three makers.
#[derive(Clone, Copy)]
pub struct Vendors<'a> {
    pub serving: Option<&'a str>,
    pub all: &'a BTreeSet<String>,
}

/// A price under the name that served wins over one under the name that was asked for.
/// One that starts with a provider's name is for that provider alone.
pub fn find<'a>(
    prices: &'a BTreeMap<String, CustomPrice>,
    served: &str,
    requested: Option<&str>,
    vendors: Vendors,
) -> Option<&'a CustomPrice> {
    let vendor_in = |listed: &'a str| {
        let (prefix, _) = listed.split_once('/')?;
        // A gateway's own name for a model may start with a provider's too.
        let is_whole_name = listed == served || Some(listed) == requested;
        (vendors.all.contains(prefix) || Vendor::named(prefix).is_some() && !is_whole_name)
            .then_some(prefix)
    };
    let among = |vendor: Option<&str>| {
        let fitting = || {
            prices
                .iter()
                .filter(|(listed, _)| vendor_in(listed) == vendor)
        };
        let listed_as =
            |name: &str| fitting().find(|(listed, _)| bare(listed).eq_ignore_ascii_case(name));
        let under = |name: &str| {
            let exact = fitting().find(|(listed, _)| *listed == name);
            exact
                .or_else(|| listed_as(bare(name)))
                .or_else(|| listed_as(undated(bare(name))))
        };
        Some(under(served).or_else(|| under(requested?))?.1)
    };
    if prices.is_empty() {
        return None;
    }
    among(vendors.serving).or_else(|| among(None))
}

/// `listed` is the list's quote for the same request, which knows what searches cost.
/// `None` for a price by the hour, if the request's `busy` time is not known.
pub fn quote(
    price: &CustomPrice,
    busy: Option<Micros>,
    buckets: &Buckets,
    terms: &Terms,
    listed: impl Fn() -> Option<Quote>,
) -> Option<Quote> {
    let higher = price
        .above
        .filter(|(threshold, _)| buckets.all_input() > *threshold);
    let mut quote = Quote::new(higher.map_or(price.rates, |(_, rates)| rates));
    if let Some(per_hour) = price.per_hour {
        quote.fees = per_hour.scaled(busy?.seconds() / 3600.0);
        if price.rates.input + price.rates.output == Default::default() {
            return Some(quote);
        }
    }
    for tier in &terms.tiers {
        quote.apply(tier, price.factors.get(&tier.value).copied());
    }
    let mut searches = Vec::new();
    for extra in &terms.extras {
        match (price.fees.get(&extra.field), extra.unit) {
            (Some(fee), _) => quote.fees += fee.times(extra.count),
            // Nearly every model bills these as it does text.
            (None, Some(Unit::ImageInput | Unit::VideoInput)) => {}
            (None, Some(Unit::WebSearch | Unit::FileSearch)) => searches.push(extra.field.clone()),
            (None, _) => quote.unpriced.push(extra.field.clone()),
        }
    }
    if !searches.is_empty() {
        let knows_all =
            |listed: &Quote| !searches.iter().any(|field| listed.unpriced.contains(field));
        match listed().filter(knows_all).filter(|_| price.fees.is_empty()) {
            Some(listed) => quote.fees += listed.fees,
            None => quote.unpriced.extend(searches),
        }
    }
    Some(quote)
}
