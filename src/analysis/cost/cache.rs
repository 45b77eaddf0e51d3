//! Cache reads that a trial did not earn.
//!
//! A provider's prompt cache outlives a trial. So a second repeat, or a second arm with the same
//! prompts, reads what an earlier trial paid for, and new items in production would not. The meter
//! notes how much of each request an earlier one of the same trial shared. A read beyond that is
//! inherited, and the adjusted cost charges it as the trial would have paid on a cold cache.
//!
//! On a cold cache, not all that is shared is read: providers cache in blocks, from some least size
//! on, or only up to a mark. The run's cold requests show how much is, so no provider's rules are
//! written down here.

use std::collections::{HashMap, HashSet};

use crate::model::{Api, Charge, Journal, Money, Request, TrialId};

/// The meter measures bytes, and a prefix may have this many times the tokens per byte of the rest.
const DENSER: f64 = 1.5;
/// A server's chat template is shared too, and is in no request.
const TEMPLATE_TOKENS: f64 = 64.0;
/// The meter compares prefixes only every so often.
const GRAIN: f64 = 0.01;

/// One request's input, in tokens.
struct Input<'a> {
    trial: TrialId,
    model: &'a str,
    read: f64,
    /// An estimate of the prefix that it shares within its trial, and the most that could be.
    shared: f64,
    shared_at_most: f64,
    may_inherit: bool,
}

/// Requests that a provider caches alike: of one model, and with a shared prefix of like size.
/// Those of one arm are more alike still.
type Kind<'a> = (Option<usize>, &'a str, Option<u32>);

/// What cold requests of one kind read.
#[derive(Clone, Copy, Default)]
struct ColdReads {
    read: f64,
    shared: f64,
    largest_read: f64,
}

impl<'a> Input<'a> {
    fn from_request(request: &'a Request) -> Option<Self> {
        let prefix = request.start.shared_prefix?;
        let buckets = request.buckets();
        let tokens = buckets.all_input() as f64;
        let at_most = DENSER * prefix.share / (DENSER * prefix.share + 1.0 - prefix.share);
        Some(Self {
            trial: request.start.trial,
            model: &request.charges().first()?.model,
            read: buckets.cache_read as f64,
            shared: prefix.share * tokens,
            shared_at_most: (at_most + GRAIN) * tokens + TEMPLATE_TOKENS,
            may_inherit: prefix.is_longer_elsewhere,
        })
    }

    fn kinds(&self) -> [Kind<'a>; 2] {
        let size = (self.shared as u64).checked_ilog2();
        [Some(self.trial.arm), None].map(|arm| (arm, self.model, size))
    }

    fn is_cold(&self) -> bool {
        !self.may_inherit && self.read <= self.shared_at_most
    }

    /// Requests in flight reach a provider in any order. The first to leave may so read a prefix
    /// that a later one of its trial missed and paid for.
    fn was_overtaken(&self, largest_miss: &HashMap<(TrialId, &str), f64>) -> bool {
        let missed = largest_miss.get(&(self.trial, self.model));
        let is_first = !self.may_inherit && 2.0 * self.shared < self.read;
        is_first && missed.is_some_and(|missed| self.read <= *missed)
    }

    fn inherited_tokens(&self, cold: &HashMap<Kind, ColdReads>) -> u64 {
        let cold = self.kinds().into_iter().find_map(|kind| cold.get(&kind));
        let usual_at_most = cold.map_or(self.shared, |cold| cold.largest_read);
        if self.is_cold() || self.read <= usual_at_most.min(self.shared_at_most) {
            return 0;
        }
        let cold = cold.filter(|cold| cold.shared > 0.0);
        let earned = self.shared * cold.map_or(1.0, |cold| cold.read / cold.shared);
        (self.read - earned).max(0.0).round() as u64
    }
}

/// Notes in each request what its inherited reads took off its bill.
pub fn find_inherited_reads(journal: &mut Journal) {
    let of_arms = || {
        journal
            .requests
            .iter()
            .filter(|request| !request.is_judging())
    };
    let mut cold = HashMap::<_, ColdReads>::new();
    let mut largest_miss = HashMap::<_, f64>::new();
    for input in of_arms()
        .filter_map(Input::from_request)
        .filter(Input::is_cold)
    {
        if input.read == 0.0 {
            let missed = largest_miss.entry((input.trial, input.model)).or_default();
            *missed = missed.max(input.shared_at_most);
        }
        for kind in input.kinds() {
            let reads = cold.entry(kind).or_default();
            reads.read += input.read;
            reads.shared += input.shared;
            reads.largest_read = reads.largest_read.max(input.read);
        }
    }
    let billed_for_writes: HashSet<_> = (of_arms().flat_map(Request::charges))
        .filter(|charge| charge.buckets.cache_write > 0)
        .map(|charge| charge.model.as_str())
        .collect();
    let inherited = |request: &Request| {
        let input = Input::from_request(request).filter(|_| !request.is_judging());
        let input = input.filter(|input| !input.was_overtaken(&largest_miss))?;
        let tokens = Some(input.inherited_tokens(&cold)).filter(|tokens| *tokens > 0)?;
        let pays_to_write =
            request.start.api == Some(Api::Messages) || billed_for_writes.contains(input.model);
        let discount = discount(request.charges().first()?, pays_to_write);
        Some(discount.unwrap_or_default().times(tokens))
    };
    let all: Vec<_> = journal.requests.iter().map(inherited).collect();
    for (request, discount) in journal.requests.iter_mut().zip(all) {
        request.inherited_discount = discount;
    }
}

/// How much less a token costs when it is read than on a cold cache.
fn discount(charge: &Charge, pays_to_write: bool) -> Option<Money> {
    let rates = charge.rates.filter(|_| !charge.terms.waived)?;
    let cold = rates.cache_write.filter(|_| pays_to_write);
    Some(cold.unwrap_or(rates.input) - rates.cache_read?)
}
