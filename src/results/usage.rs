//! Adding up requests.

use schemars::JsonSchema;
use serde::Serialize;

use super::step::Step;
use crate::model::{Buckets, Charge, Money, Request};

/// `input`, `cache_read`, `cache_write` and `output` are disjoint and add up to `total`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Tokens {
    pub total: u64,
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    /// Part of `output`.
    pub reasoning: u64,
}

/// What some requests cost. `None` is unknown, never zero.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Usage {
    pub requests: u64,
    /// Requests whose usage is missing or cut short. With any, tokens and dollars are lower bounds.
    pub unmetered_requests: u64,
    /// Requests with a fee, a kind of token or a tier whose rate is not known.
    pub unpriced_requests: u64,
    pub tokens: Option<Tokens>,
    pub cost_usd: Option<f64>,
    /// The true cost may be higher, since a request is unmetered or unpriced.
    pub cost_is_lower_bound: bool,
    /// With all input priced as uncached, so that the order of trials cannot move it.
    pub cost_uncached_usd: Option<f64>,
    /// As billed, but with no discount for a cache that another trial had filled. This is what new
    /// items would cost, so the decision, `--volume` and gates go by it.
    pub cost_adjusted_usd: Option<f64>,
}

impl Usage {
    /// With `expected`, a model should have been asked, so no requests means an unknown cost and not zero.
    pub(crate) fn new<'a>(
        requests: impl Iterator<Item = &'a Request> + Clone,
        expected: bool,
    ) -> Self {
        let charges = || requests.clone().flat_map(Request::charges);
        let count = |holds: fn(&Request) -> bool| {
            requests.clone().filter(|request| holds(request)).count() as u64
        };
        let all = count(|_| true);
        let unmetered = count(Request::is_unmetered);
        let unpriced = count(|request| {
            request
                .charges()
                .iter()
                .any(|charge| !charge.unpriced.is_empty())
        });
        let is_surely_free = unmetered == 0 && (all > 0 || !expected);
        let is_known = is_surely_free || charges().next().is_some();
        let sum_of = |cost: fn(&Charge) -> Option<Money>| {
            charges()
                .map(cost)
                .sum::<Option<Money>>()
                .filter(|_| is_known)
        };
        let billed = sum_of(|charge| charge.cost);
        let discounts = requests
            .clone()
            .filter_map(|request| request.inherited_discount);
        let sum: Buckets = charges().map(|charge| charge.buckets).sum();
        Self {
            requests: all,
            unmetered_requests: unmetered,
            unpriced_requests: unpriced,
            tokens: is_known.then_some(Tokens {
                total: sum.total(),
                input: sum.input,
                cache_read: sum.cache_read,
                cache_write: sum.cache_write,
                output: sum.output,
                reasoning: sum.reasoning,
            }),
            cost_usd: billed.map(Money::usd),
            cost_adjusted_usd: billed.map(|billed| (billed + discounts.sum()).usd()),
            cost_is_lower_bound: unmetered + unpriced > 0,
            cost_uncached_usd: sum_of(|charge| charge.cost_uncached).map(Money::usd),
        }
    }

    pub(crate) fn of_steps<'a>(steps: impl Iterator<Item = &'a Step<'a>> + Clone) -> Self {
        let expected = steps.clone().any(Step::may_ask);
        Self::new(
            steps.flat_map(|step| step.requests.iter().copied()),
            expected,
        )
    }

    pub(crate) fn total(&self) -> Option<u64> {
        self.tokens.map(|tokens| tokens.total)
    }
}
