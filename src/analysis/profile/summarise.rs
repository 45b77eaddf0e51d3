//! Adding up a log's requests.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::figures::{Bill, Profile, Step};
use super::findings::findings;
use super::pricing::{Priced, Pricing};
use super::steps::{Request, Requests};
use crate::job::logs::Usage;
use crate::llm::price::Prices;

const NO_MODEL: &str = "unknown";

impl Bill {
    fn add(&mut self, usage: Option<Usage>, priced: Option<Priced>) {
        self.requests += 1;
        self.requests_without_usage += u64::from(usage.is_none());
        let Usage {
            buckets,
            is_partial,
            is_estimate,
            ..
        } = usage.unwrap_or_default();
        self.requests_with_partial_usage += u64::from(is_partial);
        self.requests_with_estimated_tokens += u64::from(is_estimate);
        self.tokens.input += buckets.input;
        self.tokens.cache_read += buckets.cache_read;
        self.tokens.cache_write += buckets.cache_write;
        self.tokens.output += buckets.output;
        self.cost_is_lower_bound |= is_partial || priced.is_none_or(|priced| priced.is_lower_bound);
        if let Some(priced) = priced {
            *self.cost_usd.get_or_insert_default() += priced.usd;
        }
    }
}

impl Requests {
    pub fn profile(&self, prices: Prices) -> Profile {
        let mut pricing = Pricing::new(prices, self);
        let mut bill = Bill {
            cost_is_lower_bound: self.reading.unread_records > 0,
            ..Bill::default()
        };
        let mut by_step = BTreeMap::<_, (Bill, BTreeMap<_, Bill>)>::new();
        let mut lacks = BTreeMap::new();
        let mut unpriced_models = BTreeSet::new();
        for Request { step, entry } in &self.all {
            let (priced, model) = (pricing.of(entry), self.model(entry).unwrap_or(NO_MODEL));
            let (of_step, by_model) = by_step.entry(self.name(*step)).or_default();
            for sum in [&mut bill, of_step, by_model.entry(model).or_default()] {
                sum.add(entry.usage, priced);
            }
            unpriced_models.extend((priced.is_none() && entry.usage.is_some()).then_some(model));
            if let Err(lack) = entry.content {
                *lacks.entry(lack).or_default() += 1;
            }
        }
        let step = |(name, (bill, by_model)): (&str, (Bill, BTreeMap<&str, Bill>))| Step {
            name: name.into(),
            bill,
            models: by_model.keys().map(ToString::to_string).collect(),
            by_model: by_model.into_values().collect(),
            example: None,
        };
        let mut steps: Vec<_> = by_step.into_iter().map(step).collect();
        steps.sort_by(|one, other| {
            other
                .bill
                .cost_usd
                .unwrap_or(0.0)
                .total_cmp(&one.bill.cost_usd.unwrap_or(0.0))
        });
        let entries = self.all.iter().map(|request| &request.entry);
        let traces = entries
            .clone()
            .filter_map(|entry| entry.trace)
            .collect::<HashSet<_>>()
            .len();
        Profile {
            bill,
            merged_duplicates: self.duplicates,
            unbilled_requests: self.unbilled,
            traces: (traces
                + entries
                    .clone()
                    .filter(|entry| entry.trace.is_none())
                    .count()) as u64,
            simulated: self.is_simulated,
            has_cache_counts: entries
                .clone()
                .any(|entry| entry.usage.is_some_and(|usage| usage.has_cache_count)),
            requests_without_content: lacks.values().sum(),
            lacks,
            content_settings: self
                .reading
                .formats
                .values()
                .copied()
                .filter(|setting| !setting.is_empty())
                .collect(),
            unpriced_models: unpriced_models.into_iter().map(str::to_owned).collect(),
            formats: self.reading.formats.keys().copied().collect(),
            unread_records: self.reading.unread_records,
            unread_files: self
                .reading
                .unread_files
                .iter()
                .map(|file| file.display().to_string())
                .collect(),
            steps,
            findings: findings(self, &mut pricing),
            projection: None,
        }
    }
}
