//! What a request cost, in whole picodollars.
//!
//! One rule holds throughout: what cannot be priced is marked. A model without a price costs an
//! unknown amount, never nothing. A count or a tier without a rate makes the cost a lower bound.

mod custom;
pub mod discounts;
mod listed;
mod quote;

use std::collections::{BTreeMap, BTreeSet};

use crate::llm::endpoint::Endpoint;
use crate::model::{
    Buckets, Charge, CustomPrice, Journal, Micros, Model, RequestStart, Settings, Terms,
};
use custom::Vendors;
use listed::PriceList;
use quote::Quote;

/// The user's prices, and behind them the list prices.
pub struct Prices {
    custom: BTreeMap<String, CustomPrice>,
    price_as: Option<String>,
    list: PriceList,
    vendors: BTreeSet<String>,
}

/// Who served a request.
#[derive(Clone, Copy)]
pub struct Served<'a> {
    pub model: &'a str,
    pub requested: Option<&'a str>,
    pub by: Seller<'a>,
    /// Its provider, unless that is OpenAI, Anthropic or Google.
    pub vendor: Option<&'a str>,
    /// Its share of its server's time.
    pub busy: Option<Micros>,
}

impl<'a> Served<'a> {
    /// For a request that is yet to be made.
    pub fn at(model: &'a str, endpoint: &'a Endpoint) -> Self {
        Self {
            model,
            by: Seller::At(&endpoint.price_address),
            vendor: endpoint.vendor.as_deref(),
            ..Self::offline(None)
        }
    }

    pub fn offline(rehearsed: Option<&'a str>) -> Self {
        Self {
            model: "offline",
            requested: None,
            by: Seller::Offline(rehearsed),
            vendor: None,
            busy: Some(Micros(0)),
        }
    }
}

fn vendors_of(settings: &Settings) -> BTreeSet<String> {
    let agents = settings.agents.values().chain(&settings.judge.agent);
    agents.filter_map(|agent| agent.vendor.clone()).collect()
}

/// Whose prices apply to a request.
#[derive(Clone, Copy)]
pub enum Seller<'a> {
    /// The server at this base URL.
    At(&'a str),
    /// The offline model, in place of the named one if there is one.
    Offline(Option<&'a str>),
}

impl Prices {
    pub fn new(settings: &Settings) -> Self {
        if !settings.agents.is_empty() {
            listed::load();
        }
        let price_as = settings.offline.price_as.as_ref().and_then(Model::name);
        Self {
            custom: settings.prices.clone(),
            price_as: price_as.map(str::to_owned),
            list: PriceList::as_of(None),
            vendors: vendors_of(settings),
        }
    }

    /// For requests that no experiment made.
    pub fn with_custom(custom: BTreeMap<String, CustomPrice>) -> Self {
        Self {
            custom,
            price_as: None,
            list: PriceList::as_of(None),
            vendors: BTreeSet::new(),
        }
    }

    /// With the list prices of another moment than now.
    pub fn with_time(self, time: Option<jiff::Timestamp>) -> Self {
        Self {
            list: PriceList::as_of(time),
            ..self
        }
    }

    /// A tier applies to a whole request, so sums of requests must never be priced.
    pub fn charge(&self, served: Served, buckets: Buckets, terms: Terms) -> Charge {
        let quote = self.quote(served, &buckets, &terms);
        quote::charge(served.model, buckets, terms, quote)
    }

    pub fn has_hourly(&self) -> bool {
        self.custom.values().any(|price| price.per_hour.is_some())
    }

    pub fn has_price(&self, served: Served) -> bool {
        self.quote(served, &Buckets::default(), &Terms::default())
            .is_some()
    }

    fn quote(&self, served: Served, buckets: &Buckets, terms: &Terms) -> Option<Quote> {
        let requested = served.requested.filter(|_| !terms.names_its_model);
        let (model, requested, address) = match served.by {
            Seller::At(address) => (served.model, requested, Some(address)),
            Seller::Offline(named) => {
                let offline = self.custom.contains_key("offline").then_some("offline");
                let model = self
                    .price_as
                    .as_deref()
                    .or(offline)
                    .or(named)
                    .or(requested)?;
                (model, None, None)
            }
        };
        let listed = || self.list.quote(model, address, buckets, terms);
        let vendors = Vendors {
            serving: served.vendor,
            all: &self.vendors,
        };
        match custom::find(&self.custom, model, requested, vendors) {
            Some(price) => custom::quote(price, served.busy, buckets, terms, listed),
            None => listed(),
        }
    }
}

/// Prices a stored run's requests again, wherever one of these prices applies.
pub fn reprice(journal: &mut Journal, prices: &BTreeMap<String, CustomPrice>) {
    let list = PriceList::as_of(journal.header.priced_at);
    let settings = &journal.header.settings;
    for request in journal.requests.iter_mut().filter(|_| !prices.is_empty()) {
        let busy = request.end.as_ref().and_then(|end| end.busy);
        for charge in request.end.iter_mut().flat_map(|end| &mut end.charges) {
            if let Some(price) = custom_price(prices, settings, &request.start, charge) {
                let Charge {
                    model,
                    buckets,
                    terms,
                    ..
                } = charge.clone();
                let listed = || list.quote(&model, None, &buckets, &terms);
                let quote = custom::quote(price, busy, &buckets, &terms, listed);
                *charge = quote::charge(&model, buckets, terms, quote);
            }
        }
    }
}

/// The one among the user's prices that applies to a stored charge.
fn custom_price<'a>(
    prices: &'a BTreeMap<String, CustomPrice>,
    settings: &Settings,
    request: &RequestStart,
    charge: &Charge,
) -> Option<&'a CustomPrice> {
    let asked = request
        .model
        .as_deref()
        .filter(|_| !charge.terms.names_its_model);
    let price_as = settings.offline.price_as.as_ref().and_then(Model::name);
    let requested = price_as
        .filter(|_| charge.model == "offline")
        .or(request.rehearses.as_deref())
        .or(asked);
    let vendors = Vendors {
        serving: request.vendor.as_deref(),
        all: &vendors_of(settings),
    };
    custom::find(prices, &charge.model, requested, vendors)
}

/// The models that were charged at a price which the user marked as assumed.
pub fn assumed_models(journal: &Journal) -> BTreeSet<&str> {
    let settings = &journal.header.settings;
    let tables = [&journal.later_prices, &settings.prices];
    let mut models = BTreeSet::new();
    for request in &journal.requests {
        for charge in request.charges() {
            let find = |prices| custom_price(prices, settings, &request.start, charge);
            if tables
                .into_iter()
                .find_map(find)
                .is_some_and(|price| price.assumed)
            {
                models.insert(charge.model.as_str());
            }
        }
    }
    models
}

pub use custom::is_same_model;

#[cfg(test)]
mod tests;
