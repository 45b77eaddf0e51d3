//! What an arm could still save with no change to its replies.

use crate::analysis::record::Record;
use crate::llm::price::discounts::{BATCH_SHARE, CacheRules, cache_saving, maker};
use crate::model::Request;

/// Ceilings, as shares of an arm's bill. They overlap.
pub struct Discounts {
    /// If each start that a trial had sent before were read from the provider's cache.
    pub cache: f64,
    pub batch: f64,
}

impl Discounts {
    /// `None` unless the arm has a bill.
    pub fn new(record: &Record, arm: usize) -> Option<Self> {
        let (mut bill, mut cache, mut batch) = (0.0, 0.0, 0.0);
        let counts = |(of, request): &(usize, &Request)| *of == arm && request.owner.is_some();
        for (_, request) in record.arm_requests().filter(counts) {
            let Some(charge) = request.charges().first() else {
                continue;
            };
            let (usd, rates) = (charge.cost?.usd(), charge.rates?);
            bill += usd;
            let shared = request.start.shared_prefix.map_or(0.0, |prefix| {
                prefix.share * charge.buckets.all_input() as f64
            });
            let more_read = CacheRules::for_model(&charge.model)
                .readable(shared)
                .saturating_sub(charge.buckets.cache_read);
            cache += cache_saving(&rates, more_read, 0);
            if maker(&charge.model).is_some()
                && request.start.vendor.is_none()
                && charge.terms.is_plain()
            {
                batch += usd * (1.0 - BATCH_SHARE);
            }
        }
        (bill > 0.0).then(|| Self {
            cache: cache / bill,
            batch: batch / bill,
        })
    }
}
