//! The rate limits that a reply's headers tell of.

use std::ops::Range;

use axum::http::HeaderMap;

use crate::model::{Allowance, Measure};

/// A bucket that takes this many hours to refill is a day's quota.
const ABOUT_A_DAY: Range<f64> = 20.0..28.0;

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// `name` gives the header that holds the `limit`, what is `remaining`, or the time to its `reset`.
fn read(headers: &HeaderMap, measure: Measure, name: impl Fn(&str) -> String) -> Option<Allowance> {
    let number = |part| text(headers, &name(part))?.parse::<u64>().ok();
    let limit = number("limit").filter(|limit| *limit > 0)?;
    let remaining = number("remaining");
    // Groq, and OpenAI in its lowest tiers, put a day's quota under the same names.
    let hours_to_refill = || {
        let reset = humantime::parse_duration(text(headers, &name("reset"))?).ok()?;
        let used = limit.checked_sub(remaining?)?;
        Some(reset.as_secs_f64() / 3600.0 * limit as f64 / used as f64)
    };
    let is_daily = hours_to_refill().is_some_and(|hours| ABOUT_A_DAY.contains(&hours));
    (!is_daily).then_some(Allowance {
        measure,
        per_minute: limit,
        remaining,
    })
}

pub fn allowances(headers: &HeaderMap) -> Vec<Allowance> {
    let tells = |name: &axum::http::HeaderName| name.as_str().contains("ratelimit");
    if !headers.keys().any(tells) {
        return Vec::new();
    }
    let openai = |measure, of| read(headers, measure, |part| format!("x-ratelimit-{part}-{of}"));
    let anthropic = |measure, of| {
        read(headers, measure, |part| {
            format!("anthropic-ratelimit-{of}-{part}")
        })
    };
    let input = anthropic(Measure::InputTpm, "input-tokens");
    let output = anthropic(Measure::OutputTpm, "output-tokens");
    // Anthropic's `tokens` may only repeat whichever of those two is the tighter.
    let belongs_to_it = |total: &Allowance| {
        let mut parts = input.iter().chain(&output);
        parts.all(|part| part.per_minute != total.per_minute)
    };
    let total = anthropic(Measure::Tpm, "tokens").filter(belongs_to_it);
    let all = [
        anthropic(Measure::Rpm, "requests").or(openai(Measure::Rpm, "requests")),
        total.or(openai(Measure::Tpm, "tokens")),
        input,
        output,
    ];
    all.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(headers: &[(&'static str, &'static str)]) -> Vec<(Measure, u64)> {
        let pair = |(name, value): &(&str, &str)| (name.parse().unwrap(), value.parse().unwrap());
        let found = allowances(&headers.iter().map(pair).collect()).into_iter();
        found
            .map(|allowance| (allowance.measure, allowance.per_minute))
            .collect()
    }

    #[test]
    fn a_days_quota_is_no_limit_for_a_minute() {
        let found = limits(&[
            ("x-ratelimit-limit-requests", "14400"),
            ("x-ratelimit-remaining-requests", "14370"),
            ("x-ratelimit-reset-requests", "2m59.56s"),
            ("x-ratelimit-limit-tokens", "18000"),
            ("x-ratelimit-remaining-tokens", "15702"),
            ("x-ratelimit-reset-tokens", "7.66s"),
        ]);
        assert_eq!(found, [(Measure::Tpm, 18_000)]);
    }

    #[test]
    fn a_total_that_repeats_a_part_or_is_no_number_is_left_out() {
        let found = limits(&[
            ("anthropic-ratelimit-requests-limit", "-1"),
            ("anthropic-ratelimit-tokens-limit", "8000"),
            ("anthropic-ratelimit-input-tokens-limit", "30000"),
            ("anthropic-ratelimit-output-tokens-limit", "8000"),
        ]);
        let expected = [(Measure::InputTpm, 30_000), (Measure::OutputTpm, 8000)];
        assert_eq!(found, expected);
    }
}
