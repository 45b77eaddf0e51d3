//! Token counts, under the names that providers and frameworks give them.

use serde_json::Value;

use super::span::Usage;
use super::values::{first, number};
use crate::model::Buckets;

/// A request's counts as a log has them.
#[derive(Default)]
pub struct Counts {
    /// With the cached tokens.
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    pub total: Option<u64>,
}

pub fn count(value: &Value) -> Option<u64> {
    number(value)
        .filter(|number| (0.0..1e12).contains(number))
        .map(|number| number as u64)
}

impl Counts {
    /// No request is free of tokens, so a log that says 0 has not counted.
    pub fn usage(self) -> Option<Usage> {
        let [input, output, cache_read, cache_write] =
            [self.input, self.output, self.cache_read, self.cache_write]
                .map(Option::unwrap_or_default);
        let buckets = Buckets {
            // An input below its cached part never included it.
            input: input.checked_sub(cache_read + cache_write).unwrap_or(input),
            cache_read,
            cache_write,
            output,
            ..Buckets::default()
        };
        (buckets.total() > 0).then_some(Usage {
            buckets,
            has_cache_count: self.cache_read.is_some(),
            is_partial: self.input.is_none()
                || self.output.is_none()
                || self.total > Some(buckets.total()),
            is_estimate: false,
        })
    }
}

/// A usage object of OpenAI, Anthropic, LangChain or Langfuse.
pub fn usage(object: &Value) -> Option<Usage> {
    if object["input"].is_number() || object["output"].is_number() {
        return of_langfuse(object);
    }
    let details = first(
        object,
        &[
            "prompt_tokens_details",
            "input_tokens_details",
            "input_token_details",
        ],
    );
    let [read_apart, written_apart] =
        ["cache_read_input_tokens", "cache_creation_input_tokens"].map(|name| count(&object[name]));
    // Only Anthropic's own object counts the cache beside the input.
    let beside = if details.is_null() {
        read_apart.unwrap_or(0) + written_apart.unwrap_or(0)
    } else {
        0
    };
    Counts {
        input: count(&object["prompt_tokens"])
            .or(count(&object["input_tokens"]).map(|input| input + beside)),
        output: count(first(object, &["completion_tokens", "output_tokens"])),
        cache_read: count(first(details, &["cached_tokens", "cache_read"])).or(read_apart),
        cache_write: count(first(
            details,
            &[
                "cache_write_tokens",
                "cache_creation_tokens",
                "cache_creation",
            ],
        ))
        .or(written_apart),
        total: count(&object["total_tokens"]),
    }
    .usage()
}

/// Its details stand beside `input` and `output`, unless the total shows that those include them.
fn of_langfuse(object: &Value) -> Option<Usage> {
    let sum = |is_wanted: &dyn Fn(&str) -> bool| {
        let fields = object
            .as_object()?
            .iter()
            .filter(|(name, _)| is_wanted(name));
        fields
            .filter_map(|(_, value)| count(value))
            .reduce(|sum, more| sum + more)
    };
    let [input, output, total] = ["input", "output", "total"].map(|name| count(&object[name]));
    let is_inclusive = total == Some(input.unwrap_or(0) + output.unwrap_or(0));
    let with_details = |count: Option<u64>, starts: &[&str]| {
        let details = sum(&|name| starts.iter().any(|start| name.starts_with(start)));
        Some(count? + details.filter(|_| !is_inclusive).unwrap_or(0))
    };
    Counts {
        input: with_details(input, &["input_", "cache_"]),
        output: with_details(output, &["output_"]),
        cache_read: sum(&|name| name.contains("cache_read") || name.contains("cached")),
        cache_write: count(first(
            object,
            &[
                "input_cache_creation",
                "cache_creation_input_tokens",
                "prompt_details.cache_write",
            ],
        )),
        total,
    }
    .usage()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn inclusive_and_disjoint_counts_give_the_same_buckets() {
        for object in [
            json!({ "prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": { "cached_tokens": 30 } }),
            json!({ "input_tokens": 100, "output_tokens": 7, "input_token_details": { "cache_read": 30 } }),
            json!({ "input_tokens": 70, "output_tokens": 7, "cache_read_input_tokens": 30 }),
            json!({ "input": 70, "output": 2, "input_cache_read": 30, "output_reasoning": 5, "total": 107 }),
            json!({ "input": 100, "output": 7, "input_cached_tokens": 30, "total": 107 }),
            json!({ "input": 100, "output": 7, "prompt_details.cache_read": 30 }),
        ] {
            let Usage {
                buckets,
                is_partial,
                ..
            } = usage(&object).unwrap();
            assert_eq!(
                (
                    buckets.input,
                    buckets.cache_read,
                    buckets.output,
                    is_partial
                ),
                (70, 30, 7, false),
                "{object}"
            );
        }
    }

    #[test]
    fn what_was_not_counted_is_not_zero() {
        assert_eq!(
            usage(&json!({ "prompt_tokens": 0, "completion_tokens": 0 })),
            None
        );
        assert!(
            usage(&json!({ "input": 9, "total": 9 }))
                .unwrap()
                .is_partial
        );
        assert!(
            usage(&json!({ "input": 9, "output": 1, "total": 50 }))
                .unwrap()
                .is_partial
        );
    }
}
