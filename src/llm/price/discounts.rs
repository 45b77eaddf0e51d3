//! The discounts that cost no quality, by each provider's rules, and each provider's smaller models.
//!
//! These rules change often, and are used only for ceilings.

use crate::model::{Provider, Rates};

/// OpenAI, Anthropic and Google all bill a batch at this share of the price.
pub const BATCH_SHARE: f64 = 0.5;

/// The first entry whose text is in a model's name holds.
const SMALLER: [(&str, Option<&str>); 14] = [
    ("nano", None),
    ("gpt-4o-mini", None),
    ("gpt-4.1-mini", Some("gpt-4.1-nano")),
    ("gpt-4.1", Some("gpt-4.1-mini")),
    ("gpt-5-mini", Some("gpt-5-nano")),
    ("gpt-5", Some("gpt-5-mini")),
    ("gpt-", Some("gpt-4o-mini")),
    ("o1", Some("o4-mini")),
    ("o3", Some("o4-mini")),
    ("opus", Some("claude-sonnet-4-5")),
    ("sonnet", Some("claude-haiku-4-5")),
    ("flash-lite", None),
    ("flash", Some("gemini-2.5-flash-lite")),
    ("-pro", Some("gemini-2.5-flash")),
];

/// The provider that makes a model and alone sets its prices.
pub fn maker(model: &str) -> Option<Provider> {
    let name = model.rsplit('/').next()?;
    let is_reasoning = name.starts_with('o') && name[1..].starts_with(char::is_numeric);
    if name.starts_with("gpt-") && !name.starts_with("gpt-oss") || is_reasoning {
        Some(Provider::Openai)
    } else if name.contains("claude") {
        Some(Provider::Anthropic)
    } else {
        name.starts_with("gemini").then_some(Provider::Google)
    }
}

pub fn smaller_model(model: &str) -> Option<&'static str> {
    maker(model)?;
    SMALLER.iter().find(|(part, _)| model.contains(part))?.1
}

/// When a provider reads a prompt's start from its cache.
#[derive(Clone, Copy)]
pub struct CacheRules {
    pub least_tokens: u64,
    block_tokens: u64,
    /// From the last use.
    pub lifetime_s: f64,
    /// A request must mark what is to be cached.
    pub is_opt_in: bool,
}

impl CacheRules {
    pub fn for_model(model: &str) -> Self {
        let usual = Self {
            least_tokens: 1024,
            block_tokens: 1,
            lifetime_s: 3600.0,
            is_opt_in: false,
        };
        let least_tokens = |larger: &[&str]| {
            if larger.iter().any(|part| model.contains(part)) {
                4096
            } else {
                1024
            }
        };
        match maker(model) {
            Some(Provider::Openai) => Self {
                block_tokens: 128,
                ..usual
            },
            Some(Provider::Anthropic) => Self {
                least_tokens: least_tokens(&["haiku", "opus-4-5", "opus-4-6"]),
                lifetime_s: 300.0,
                is_opt_in: true,
                ..usual
            },
            Some(Provider::Google) => Self {
                least_tokens: least_tokens(&["pro"]),
                ..usual
            },
            None => usual,
        }
    }

    /// How much of a shared start can be read.
    pub fn readable(self, shared_tokens: f64) -> u64 {
        Some(shared_tokens as u64 / self.block_tokens * self.block_tokens)
            .filter(|tokens| *tokens >= self.least_tokens)
            .unwrap_or(0)
    }
}

/// The dollars that reading so many more tokens saves, less what writing so many adds.
pub fn cache_saving(rates: &Rates, more_read: u64, written: u64) -> f64 {
    let beside_input =
        |rate: Option<crate::model::Money>| rate.map_or(0.0, |rate| rate.usd() - rates.input.usd());
    -beside_input(rates.cache_read) * more_read as f64
        - beside_input(rates.cache_write) * written as f64
}
