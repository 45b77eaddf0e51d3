//! From the rates of one request to its cost.

use crate::model::{Buckets, Charge, Money, Rates, Terms, Tier};

/// What one request's tokens and extras go for.
pub struct Quote {
    /// With the request's tiers applied.
    pub rates: Rates,
    /// What its tokens that are no text cost beyond `rates`, in dollars. It can be negative.
    pub surcharge: f64,
    /// For searches and the like.
    pub fees: Money,
    /// The fields that no rate is known for.
    pub unpriced: Vec<String>,
}

impl Quote {
    pub fn new(rates: Rates) -> Self {
        Self {
            rates,
            surcharge: 0.0,
            fees: Money(0),
            unpriced: Vec::new(),
        }
    }

    /// Multiplies every token's rate by a tier's factor, or marks the tier if that is not known.
    pub fn apply(&mut self, tier: &Tier, factor: Option<f64>) {
        let Some(factor) = factor else {
            return self
                .unpriced
                .push(format!("{} = {}", tier.field, tier.value));
        };
        let scale = |rate: Money| rate.scaled(factor);
        self.surcharge *= factor;
        self.rates = Rates {
            input: scale(self.rates.input),
            output: scale(self.rates.output),
            cache_read: self.rates.cache_read.map(scale),
            cache_write: self.rates.cache_write.map(scale),
            cache_write_1h: self.rates.cache_write_1h.map(scale),
            cache_write_12h: self.rates.cache_write_12h.map(scale),
        };
    }

    fn with_extras(&self, tokens: Money) -> Money {
        tokens + self.fees + Money::from_usd(self.surcharge) - Money::from_usd(-self.surcharge)
    }

    /// `None` if a bucket holds tokens but has no rate.
    fn cost(&self, buckets: &Buckets) -> Option<Money> {
        let rates = self.rates;
        let long_lived = buckets.cache_write_1h + buckets.cache_write_12h;
        let parts = [
            (buckets.input, Some(rates.input)),
            (buckets.output, Some(rates.output)),
            (buckets.cache_read, rates.cache_read),
            (
                buckets.cache_write.saturating_sub(long_lived),
                rates.cache_write,
            ),
            (buckets.cache_write_1h, rates.cache_write_1h),
            (buckets.cache_write_12h, rates.cache_write_12h),
        ];
        let tokens = parts
            .into_iter()
            .filter(|(tokens, _)| *tokens > 0)
            .map(|(tokens, rate)| Some(rate?.times(tokens)))
            .sum::<Option<Money>>()?;
        Some(self.with_extras(tokens))
    }

    fn cost_uncached(&self, buckets: &Buckets) -> Money {
        let input = self.rates.input.times(buckets.all_input());
        self.with_extras(input + self.rates.output.times(buckets.output))
    }
}

pub fn charge(model: &str, buckets: Buckets, terms: Terms, quote: Option<Quote>) -> Charge {
    let billed = if terms.waived {
        Buckets::default()
    } else {
        buckets
    };
    Charge {
        model: model.to_owned(),
        rates: quote.as_ref().map(|quote| quote.rates),
        cost: quote.as_ref().and_then(|quote| quote.cost(&billed)),
        cost_uncached: quote.as_ref().map(|quote| quote.cost_uncached(&billed)),
        unpriced: quote.map(|quote| quote.unpriced).unwrap_or_default(),
        buckets,
        terms,
    }
}
