//! A provider's usage object as buckets. Whatever else it counts is kept, and never dropped.

use serde_json::Value;

use crate::model::{Buckets, Extra, Stop, Terms, Tier, Unit};

/// A number under a name with one of these is a time or an amount of money, and no count.
const NO_COUNT: [&str; 8] = [
    "cost", "price", "time", "duration", "latency", "_ms", "per_sec", "_usd",
];
/// A name with one of these endings is kept even if it matches `NO_COUNT`, as `realtime_tokens` and
/// `latency_tier` do.
const COUNT: [&str; 5] = ["tokens", "requests", "calls", "count", "tier"];
const STANDARD_TIERS: [&str; 9] = [
    "",
    "auto",
    "default",
    "global",
    "not_available",
    "on_demand",
    "standard",
    "traffic_type_unspecified",
    "unspecified",
];

/// What one event, or one whole reply, says about its request.
pub struct UsageEvent<'a> {
    pub usage: &'a Value,
    pub model: &'a Value,
    pub tier: &'a Value,
    pub failed: bool,
    /// The model has stopped writing, so usage from here on is the total.
    pub finished: bool,
    pub stop: Option<Stop>,
    /// Billed work that the usage object leaves out, such as a hosted tool's.
    pub beside: Vec<Extra>,
}

/// One model's share of a request.
#[derive(Debug, Default)]
pub struct Part {
    /// `None` is the model that served the request.
    pub model: Option<String>,
    pub buckets: Buckets,
    pub terms: Terms,
}

/// A request's usage, by the model that each part is billed to.
#[derive(Debug, Default)]
pub struct ParsedUsage {
    pub parts: Vec<Part>,
    pub mismatch: Option<String>,
    /// Something that was billed is not in the buckets.
    pub(super) short: bool,
}

/// The largest of these counts that a usage object has. Gateways repeat one count under two names.
pub fn count(usage: &Value, pointers: &[&str]) -> Option<u64> {
    pointers
        .iter()
        .filter_map(|place| usage.pointer(place)?.as_f64())
        // The upper bound keeps sums from overflowing; no real count comes near it.
        .filter(|number| (0.0..1e12).contains(number))
        .map(|number| number as u64)
        .max()
}

pub fn extra(field: &str, count: u64, unit: Option<Unit>) -> Option<Extra> {
    (count > 0).then(|| Extra {
        field: field.to_owned(),
        count,
        unit,
    })
}

/// `None` for the standard tier, however it is spelt.
pub fn tier(field: &str, value: &str) -> Option<Tier> {
    let value = value.to_lowercase();
    let value = value
        .trim_start_matches("service_tier_")
        .trim_start_matches("on_demand_");
    (!STANDARD_TIERS.contains(&value)).then(|| Tier {
        field: field.to_owned(),
        value: value.to_owned(),
    })
}

/// The fields of one API's usage object, each as its keys with dots between them.
pub struct Vocabulary {
    /// Counts that are in the buckets or free. Whatever lies below one of these is covered too.
    pub covered: &'static [&'static str],
    pub priced: &'static [(&'static str, Unit)],
}

impl Vocabulary {
    /// Every count above zero that is not covered, and every tier that is not the standard one.
    pub fn terms(&self, usage: &Value) -> Terms {
        let mut terms = Terms::default();
        self.gather("", usage, &mut terms);
        terms
    }

    fn gather(&self, field: &str, value: &Value, terms: &mut Terms) {
        let name = field.rsplit('.').next().unwrap_or_default().to_lowercase();
        if self.covered.contains(&field) || is_no_count(&name) {
            return;
        }
        match value {
            Value::Object(fields) => {
                for (key, inner) in fields {
                    let below = format!("{field}.{key}");
                    self.gather(below.trim_start_matches('.'), inner, terms);
                }
            }
            Value::Array(elements) => {
                for element in elements {
                    self.gather(field, element, terms);
                }
            }
            Value::Number(_) => {
                let priced = self.priced.iter().find(|(known, _)| *known == field);
                let count = count(value, &[""]).unwrap_or(0);
                terms
                    .extras
                    .extend(extra(field, count, priced.map(|(_, unit)| *unit)));
            }
            Value::String(text) if names_a_tier(&name) => terms.tiers.extend(tier(field, text)),
            _ => {}
        }
    }
}

fn is_no_count(name: &str) -> bool {
    NO_COUNT.iter().any(|word| name.contains(word)) && !COUNT.iter().any(|end| name.ends_with(end))
}

fn names_a_tier(name: &str) -> bool {
    name.ends_with("tier") || matches!(name, "speed" | "inference_geo" | "traffictype")
}

impl ParsedUsage {
    /// For APIs whose `prompt` count includes the cache. `buckets.input` holds any input beside it.
    pub(super) fn checked(
        prompt: Option<u64>,
        mut buckets: Buckets,
        total: Option<u64>,
        terms: Terms,
    ) -> Self {
        let cached = buckets.cache_read + buckets.cache_write;
        let all = prompt.unwrap_or(0);
        buckets.input += all.saturating_sub(cached);
        let sum = buckets.total();
        let mismatch = if cached > all {
            Some(format!(
                "{cached} cached tokens in a prompt of {all} leave a negative input"
            ))
        } else {
            total
                .filter(|total| *total != sum && *total > 0)
                .map(|total| {
                    format!("the buckets add up to {sum}, the provider's total is {total}")
                })
        };
        Self {
            short: prompt.is_none() || cached > all || total > Some(sum),
            parts: vec![Part {
                model: None,
                buckets,
                terms,
            }],
            mismatch,
        }
    }
}
