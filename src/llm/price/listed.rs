//! List prices, from the `genai-prices` table that is built into the binary.
//!
//! That crate prices whole requests, in floats, and falls back to the standard rate for whatever
//! it does not know. So rates are found by asking it for made-up requests, and a tier or a unit
//! that changes nothing in its answer is one that it has no rate for.

use std::collections::HashMap;
use std::time::SystemTime;

use genai_prices::{Calculator, PriceCalculation, PriceRequest, ProviderInfo, Usage, UsageKey};
use parking_lot::Mutex;

use super::custom::{bare, is_same_model};
use super::quote::Quote;
use crate::llm::endpoint::Vendor;
use crate::model::{Buckets, Extra, Money, Provider, Rates, Terms, Tier, Unit};

const MILLION: f64 = 1e6;
/// Past every threshold at which a request's size changes its rates.
const HUGE: u64 = 100_000_000;
/// From Anthropic's price page, since the table has neither.
const US_INFERENCE: f64 = 1.1;
const FAST_MODE: [(&str, f64); 1] = [("claude-opus-5", 2.0)];

/// Their makers have list prices for these, but anyone may host them at any price.
const OPEN_MODELS: [&str; 2] = ["gpt-oss", "gemma"];

/// Loading the table takes a moment, which must not fall into the first trial's clock.
pub fn load() {
    // The search by address also compiles the table's patterns.
    let _ = Calculator::bundled().find_provider(None, Some(""));
}

/// One model at one seller.
#[derive(Clone)]
struct Offer {
    seller: &'static str,
    model: String,
    /// What selects a variant of its rates.
    context: Option<(&'static str, String)>,
    time: SystemTime,
}

/// An offer, with its quote for any plain request if size does not matter to it.
type Found = Option<(Offer, Option<(Rates, Money)>)>;

/// A model and an address.
type Question = (String, Option<String>);

/// Looks up list prices as of one moment, and remembers them.
pub struct PriceList {
    /// Fixed for the whole run. Some rates depend on the time of day, and an arm must not be
    /// cheaper because it ran later.
    time: SystemTime,
    found: Mutex<HashMap<Question, Found>>,
}

impl PriceList {
    /// By default, as of now.
    pub fn as_of(time: Option<jiff::Timestamp>) -> Self {
        Self {
            time: time.map_or_else(SystemTime::now, |time| {
                SystemTime::UNIX_EPOCH
                    + std::time::Duration::from_secs(time.as_second().unsigned_abs())
            }),
            found: Mutex::default(),
        }
    }
    pub fn quote(
        &self,
        model: &str,
        address: Option<&str>,
        buckets: &Buckets,
        terms: &Terms,
    ) -> Option<Quote> {
        let (mut offer, flat) = self.find(model, address)?;
        if let Some((rates, fees)) = flat.filter(|_| terms.is_plain()) {
            return Some(Quote {
                fees,
                ..Quote::new(rates)
            });
        }
        let size = buckets.all_input();
        let mut tiers = terms.tiers.clone();
        if let Some((place, variant)) = offer.variant(&tiers, size) {
            tiers.remove(place);
            offer = variant;
        }
        let mut quote = Quote::new(offer.rates(size)?);
        offer.add_extras(&mut quote, buckets, &terms.extras)?;
        for tier in &tiers {
            quote.apply(tier, offer.factor(tier));
        }
        Some(quote)
    }

    fn find(&self, model: &str, address: Option<&str>) -> Found {
        let key = (model.to_owned(), address.map(str::to_owned));
        let look_up = || {
            let offer = Offer::find(model, address, self.time)?;
            let small = offer.rates(1)?;
            let fee = offer.fees(&plain(1, 1))?;
            let is_flat = offer.rates(HUGE) == Some(small);
            Some((offer, is_flat.then_some((small, fee))))
        };
        let mut found = self.found.lock();
        found.entry(key).or_insert_with(look_up).clone()
    }
}

fn plain(input: u64, output: u64) -> Usage {
    Usage::from([
        (UsageKey::INPUT_TOKENS, input as f64),
        (UsageKey::OUTPUT_TOKENS, output as f64),
    ])
}

fn key_of(unit: Unit) -> UsageKey {
    match unit {
        Unit::AudioInput => UsageKey::INPUT_AUDIO_TOKENS,
        Unit::CachedAudioInput => UsageKey::CACHE_AUDIO_READ_TOKENS,
        Unit::ImageInput => UsageKey::INPUT_IMAGE_TOKENS,
        Unit::VideoInput => UsageKey::INPUT_VIDEO_TOKENS,
        Unit::AudioOutput => UsageKey::OUTPUT_AUDIO_TOKENS,
        Unit::ImageOutput => UsageKey::OUTPUT_IMAGE_TOKENS,
        Unit::WebSearch => UsageKey::WEB_SEARCHES,
        Unit::FileSearch => UsageKey::STORAGE_SEARCHES,
    }
}

impl Offer {
    /// An unknown address is a gateway or a mock, which serves the providers' models at list price.
    /// Without an address, a model may start with its provider's name.
    fn find(model: &str, address: Option<&str>, time: SystemTime) -> Option<Self> {
        let hosted = model.split_once('/').filter(|_| address.is_none());
        let (model, address) =
            match hosted.and_then(|(vendor, name)| Some((name, Vendor::named(vendor)?))) {
                Some((name, vendor)) => (name, Some(vendor.price_address())),
                None => (model, address),
            };
        let is_open = OPEN_MODELS
            .iter()
            .any(|family| model.to_lowercase().contains(family));
        let at_address = address
            .and_then(|url| Calculator::bundled().find_provider(None, Some(url)).ok()?)
            .map(ProviderInfo::id);
        let sellers = at_address.into_iter().chain(
            Provider::ALL
                .map(Provider::name)
                .into_iter()
                .filter(|_| !is_open),
        );
        // Bedrock puts its prefix before a dot, as in `us.anthropic.claude-haiku-4-5`.
        let names = [model, bare(model).rsplit("anthropic.").next()?];
        let mut offers = sellers.flat_map(|seller| {
            names.map(|name| Self {
                seller,
                model: name.to_owned(),
                context: None,
                time,
            })
        });
        offers.find(|offer| offer.rates(1).is_some())
    }

    fn price(&self, usage: &Usage) -> Option<PriceCalculation> {
        let mut request = PriceRequest::new(&self.model, usage)
            .with_provider_id(self.seller)
            .with_timestamp(self.time);
        if let Some((key, value)) = &self.context {
            request = request.with_price_context(key, value);
        }
        genai_prices::calculate(&request).ok()
    }

    /// The part of a request's price that is not for tokens.
    fn fees(&self, usage: &Usage) -> Option<Money> {
        let price = self.price(usage)?;
        Some(Money::from_usd(
            price.total_price - price.input_price - price.output_price,
        ))
    }

    /// A request of this size that lies wholly in one bucket gives that bucket's rate.
    fn rates(&self, size: u64) -> Option<Rates> {
        let size = size.max(1);
        let ask = |buckets: &[UsageKey]| {
            let mut usage = plain(size, MILLION as u64);
            for bucket in buckets {
                usage.insert(bucket.clone(), size as f64);
            }
            self.price(&usage)
        };
        let input_rate = |price: PriceCalculation| Money::from_usd(price.input_price / size as f64);
        // A model that is listed without token prices is not free.
        let uncached = ask(&[]).filter(|price| price.input_price + price.output_price > 0.0)?;
        let hour = [
            UsageKey::CACHE_WRITE_TOKENS,
            UsageKey::CACHE_WRITE_1H_TOKENS,
        ];
        Some(Rates {
            output: Money::from_usd(uncached.output_price / MILLION),
            input: input_rate(uncached),
            cache_read: ask(&[UsageKey::CACHE_READ_TOKENS]).map(input_rate),
            cache_write: ask(&[UsageKey::CACHE_WRITE_TOKENS]).map(input_rate),
            cache_write_1h: ask(&hour).map(input_rate),
            cache_write_12h: None,
        })
    }

    /// The first of the tiers that the table has rates for, by its place.
    fn variant(&self, tiers: &[Tier], size: u64) -> Option<(usize, Self)> {
        let with = |key, value: &str| {
            let variant = Self {
                context: Some((key, value.to_owned())),
                ..self.clone()
            };
            (variant.rates(size) != self.rates(size)).then_some(variant)
        };
        tiers.iter().enumerate().find_map(|(place, tier)| {
            // Google bills flex as it does a batch.
            let is_batch = tier.value == "batch" || tier.value == "flex" && self.seller == "google";
            let batch = || with("processing", "batch").filter(|_| is_batch);
            Some((place, with("service_tier", &tier.value).or_else(batch)?))
        })
    }

    fn factor(&self, tier: &Tier) -> Option<f64> {
        let mut fast = FAST_MODE.iter();
        match (tier.field.as_str(), tier.value.as_str()) {
            ("inference_geo", "us") => Some(US_INFERENCE),
            ("speed", "fast") => fast
                .find(|(model, _)| is_same_model(model, &self.model))
                .map(|(_, factor)| *factor),
            _ => None,
        }
    }

    fn add_extras(&self, quote: &mut Quote, buckets: &Buckets, extras: &[Extra]) -> Option<()> {
        let mut usage = plain(buckets.all_input(), buckets.output);
        usage.insert(UsageKey::CACHE_READ_TOKENS, buckets.cache_read as f64);
        let as_text = self.price(&usage)?;
        let mut so_far = as_text.clone();
        for extra in extras {
            let mut with_it = usage.clone();
            let priced = extra.unit.and_then(|unit| {
                with_it.insert(key_of(unit), extra.count as f64);
                let price = self.price(&with_it)?;
                let has_rate = (price.total_price - so_far.total_price).abs() > 1e-13;
                (has_rate || self.bills_as_text(unit)).then_some(price)
            });
            match priced {
                Some(price) => {
                    so_far = price;
                    usage = with_it;
                }
                None => quote.unpriced.push(extra.field.clone()),
            }
        }
        let for_tokens = |price: &PriceCalculation| price.input_price + price.output_price;
        quote.surcharge = for_tokens(&so_far) - for_tokens(&as_text);
        quote.fees = self.fees(&usage)?;
        Some(())
    }

    /// Whether the lack of a rate for this unit means that there is no special one.
    fn bills_as_text(&self, unit: Unit) -> bool {
        match unit {
            Unit::ImageInput | Unit::VideoInput => true,
            Unit::AudioInput | Unit::CachedAudioInput => self.seller == "google",
            _ => false,
        }
    }
}
