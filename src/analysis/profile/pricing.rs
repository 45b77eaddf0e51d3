//! Pricing a million requests with a few look-ups.

use std::collections::HashMap;

use super::log::Entry;
use super::steps::Requests;
use crate::llm::price::discounts::BATCH_SHARE;
use crate::llm::price::{Prices, Seller, Served};
use crate::model::{Buckets, Charge, Rates, Terms};

/// Rates change with a request's size only at multiples of this.
const SIZE_STEP: u64 = 1000;

/// What one request cost.
#[derive(Clone, Copy)]
pub struct Priced {
    pub usd: f64,
    pub rates: Rates,
    /// Something in it has no rate.
    pub is_lower_bound: bool,
}

/// The model that answered, and the one that was asked for.
type Models<'a> = (&'a str, Option<&'a str>);

/// Prices requests at list prices, or the user's own.
pub struct Pricing<'a> {
    prices: Prices,
    requests: &'a Requests,
    /// The rates and a request's fee, by model and size.
    known: HashMap<(Models<'a>, u64), Option<(Rates, f64)>>,
}

fn at_rates(rates: &Rates, buckets: &Buckets) -> Option<f64> {
    let parts = [
        (buckets.input, Some(rates.input)),
        (buckets.output, Some(rates.output)),
        (buckets.cache_read, rates.cache_read),
        (buckets.cache_write, rates.cache_write),
    ];
    let used = parts.into_iter().filter(|(tokens, _)| *tokens > 0);
    used.map(|(tokens, rate)| Some(rate?.times(tokens).usd()))
        .sum()
}

fn charge(prices: &Prices, (model, requested): Models, buckets: Buckets, terms: Terms) -> Charge {
    let at = |by| {
        prices.charge(
            Served {
                model,
                requested,
                by,
                vendor: None,
                busy: None,
            },
            buckets,
            terms.clone(),
        )
    };
    // With no address, a name such as `groq/llama-3.1-8b-instant` says who sold it.
    Some(at(Seller::At("")))
        .filter(|charge| charge.cost.is_some())
        .unwrap_or_else(|| at(Seller::Offline(Some(model))))
}

impl<'a> Pricing<'a> {
    pub fn new(prices: Prices, requests: &'a Requests) -> Self {
        Self {
            prices,
            requests,
            known: HashMap::new(),
        }
    }

    /// `None` without usage, a model or a price.
    pub fn of(&mut self, entry: &Entry) -> Option<Priced> {
        let asked = self.requests.model(entry);
        let answered = entry
            .answered_by
            .map(|name| self.requests.name(name))
            .or(asked)?;
        self.priced((answered, asked), entry)
            .or_else(|| self.with_model(asked?, entry))
    }

    /// The same tokens at another model's prices.
    pub fn with_model(&mut self, model: &'a str, entry: &Entry) -> Option<Priced> {
        self.priced((model, None), entry)
    }

    fn priced(&mut self, models: Models<'a>, entry: &Entry) -> Option<Priced> {
        let buckets = entry.usage?.buckets;
        if entry.terms.is_some() || buckets.cache_write_1h + buckets.cache_write_12h > 0 {
            let charge = charge(
                &self.prices,
                models,
                buckets,
                entry.terms.as_deref().cloned().unwrap_or_default(),
            );
            return Some(Priced {
                usd: charge.cost?.usd(),
                rates: charge.rates?,
                is_lower_bound: !charge.unpriced.is_empty(),
            });
        }
        let steps = buckets.all_input().div_ceil(SIZE_STEP);
        let (rates, fee) = (*self.known.entry((models, steps)).or_insert_with(|| {
            let typical = Buckets {
                input: steps * SIZE_STEP,
                ..Buckets::default()
            };
            let charge = charge(&self.prices, models, typical, Terms::default());
            let rates = charge.rates?;
            Some((
                rates,
                (charge.cost? - rates.input.times(typical.input)).usd(),
            ))
        }))?;
        let share = if entry.is_batch { BATCH_SHARE } else { 1.0 };
        Some(Priced {
            usd: share * (at_rates(&rates, &buckets)? + fee),
            rates,
            is_lower_bound: false,
        })
    }
}
