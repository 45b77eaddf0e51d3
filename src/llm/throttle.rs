//! When a request may go under a provider's rate limits. The meter asks this with the real time,
//! and the simulator with its own.
//!
//! Each limit is a bucket that refills steadily. A request waits until every bucket holds its load.

use std::collections::BTreeMap;

use crate::llm::price::is_same_model;
use crate::model::{Api, Buckets, Measure, Micros, RateLimits};

pub const MINUTE: Micros = Micros(60_000_000);

/// The entry of `[limits]` for a model. As with prices, a prefix or a date need not be written.
pub fn listed_for<'a, T>(listed: &'a BTreeMap<String, T>, model: &str) -> Option<(&'a str, &'a T)> {
    let alike = || listed.iter().find(|(name, _)| is_same_model(name, model));
    let (name, entry) = listed.get_key_value(model).or_else(alike)?;
    Some((name, entry))
}

/// One rate limit, as a bucket that refills.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    pub measure: Measure,
    pub per_minute: u64,
    /// The bucket holds what this much time refills.
    pub burst: Micros,
}

impl Limit {
    pub fn all(written: &RateLimits) -> Vec<Self> {
        let limit = |(measure, per_minute): (Measure, Option<u64>)| {
            Some(Self {
                measure,
                per_minute: per_minute?,
                burst: written.burst.unwrap_or(MINUTE),
            })
        };
        let measures = [
            (Measure::Rpm, written.rpm),
            (Measure::Tpm, written.tpm),
            (Measure::InputTpm, written.input_tpm),
            (Measure::OutputTpm, written.output_tpm),
        ];
        measures.into_iter().filter_map(limit).collect()
    }

    pub fn seconds_to_refill(self, amount: f64) -> f64 {
        amount * MINUTE.seconds() / self.per_minute as f64
    }
}

/// The tokens of one request, as its provider counts them against each limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    pub input: u64,
    pub output: u64,
    pub total: u64,
}

impl Load {
    /// `max_output` is the most output that the request asked for.
    pub fn from_usage(api: Option<Api>, used: Buckets, max_output: Option<u64>) -> Self {
        let input = match api {
            Some(Api::Messages) => used.input + used.cache_write,
            _ => used.all_input(),
        };
        Self::counting(api, input, used.output, max_output)
    }

    /// `input` leaves out whatever the provider lets pass for free.
    pub fn counting(api: Option<Api>, input: u64, output: u64, max_output: Option<u64>) -> Self {
        let counted_output = match api {
            Some(Api::Messages) => output,
            Some(Api::Gemini) => 0,
            _ => output.max(max_output.unwrap_or(0)),
        };
        Self {
            input,
            output,
            total: input.saturating_add(counted_output),
        }
    }

    pub fn amount(self, measure: Measure) -> f64 {
        match measure {
            Measure::Rpm => 1.0,
            Measure::Tpm => self.total as f64,
            Measure::InputTpm => self.input as f64,
            Measure::OutputTpm => self.output as f64,
        }
    }
}

#[derive(Clone)]
struct Bucket {
    limit: Limit,
    /// In seconds. A token refills in less than a microsecond under a high limit.
    full_at: f64,
}

impl Bucket {
    fn cost(&self, load: Load) -> f64 {
        let amount = load.amount(self.limit.measure);
        self.limit.seconds_to_refill(amount)
    }

    /// A load that is larger than the bucket goes when the bucket is full, and leaves it in debt.
    fn holds_at(&self, load: Load) -> f64 {
        let spare = self.limit.burst.seconds() - self.cost(load);
        self.full_at - spare.max(0.0)
    }
}

/// One model's buckets. They are full at time zero.
#[derive(Clone)]
pub struct Throttle(Vec<Bucket>);

pub fn micros(seconds: f64) -> Micros {
    Micros((seconds * 1e6).round() as u64)
}

impl Throttle {
    pub fn new(limits: impl IntoIterator<Item = Limit>) -> Self {
        let full = |limit| Bucket {
            limit,
            full_at: 0.0,
        };
        Self(limits.into_iter().map(full).collect())
    }

    /// Until when the load must wait, and for which limit. `None` if it may go now.
    pub fn delay(&self, load: Load, now: Micros) -> Option<(Micros, Measure)> {
        let of_bucket = |bucket: &Bucket| (micros(bucket.holds_at(load)), bucket.limit.measure);
        let last = self.0.iter().map(of_bucket).max();
        last.filter(|(until, _)| *until > now)
    }

    pub fn take(&mut self, load: Load, now: Micros) {
        for bucket in &mut self.0 {
            bucket.full_at = bucket.full_at.max(now.seconds()) + bucket.cost(load);
        }
    }

    /// Replaces an estimate that was taken with the load as it turned out.
    pub fn correct(&mut self, taken: Load, actual: Load, now: Micros) {
        for bucket in &mut self.0 {
            let more = bucket.cost(actual) - bucket.cost(taken);
            if more > 0.0 {
                bucket.full_at = bucket.full_at.max(now.seconds());
            }
            bucket.full_at += more;
        }
    }

    pub fn full_at(&self) -> Micros {
        let each = self.0.iter().map(|bucket| micros(bucket.full_at));
        each.max().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(total: u64) -> Load {
        Load::counting(None, total, 0, None)
    }

    /// A bucket of 600 tokens, to which each second adds 10.
    fn drained() -> Throttle {
        let mut throttle = Throttle::new(Limit::all(&RateLimits {
            tpm: Some(600),
            ..RateLimits::default()
        }));
        assert_eq!(throttle.delay(tokens(600), Micros(0)), None);
        throttle.take(tokens(600), Micros(0));
        throttle
    }

    fn delay_s(throttle: &Throttle, total: u64) -> Option<f64> {
        let (until, _) = throttle.delay(tokens(total), Micros(0))?;
        Some(until.seconds())
    }

    #[test]
    fn a_load_waits_for_its_own_size_and_at_most_for_a_full_bucket() {
        assert_eq!(delay_s(&drained(), 50), Some(5.0));
        assert_eq!(delay_s(&drained(), 9000), Some(60.0));
    }

    #[test]
    fn a_correction_gives_back_or_takes_the_difference() {
        let mut throttle = drained();
        throttle.correct(tokens(600), tokens(500), Micros(0));
        assert_eq!(delay_s(&throttle, 100), None);
        throttle.correct(tokens(500), tokens(700), Micros(0));
        assert_eq!(delay_s(&throttle, 100), Some(20.0));
        assert_eq!(throttle.full_at().seconds(), 70.0);
    }

    #[test]
    fn each_provider_counts_tokens_in_its_own_way() {
        let used = Buckets {
            input: 1,
            cache_read: 20,
            cache_write: 300,
            output: 4000,
            ..Buckets::default()
        };
        let total = |api, max_output| Load::from_usage(Some(api), used, max_output).total;
        assert_eq!(total(Api::Messages, Some(50_000)), 4301);
        assert_eq!(total(Api::Chat, Some(50_000)), 50_321);
        assert_eq!(total(Api::Responses, None), 4321);
        assert_eq!(total(Api::Gemini, Some(50_000)), 321);
    }
}
