//! The built-in providers beside OpenAI, Anthropic and Google. Each speaks OpenAI's Chat.

use crate::llm::protocol::Quirks;

/// One entry of the table of providers.
pub struct Vendor {
    pub name: &'static str,
    pub base_url: &'static str,
    pub key_env: Option<&'static str>,
    /// The address by which the price list knows it, if that is another.
    pub listed_at: Option<&'static str>,
    pub quirks: Quirks,
}

const fn local(name: &'static str, base_url: &'static str) -> Vendor {
    Vendor {
        name,
        base_url,
        key_env: None,
        listed_at: None,
        quirks: Quirks::COMPATIBLE,
    }
}

const fn hosted(name: &'static str, base_url: &'static str, key_env: &'static str) -> Vendor {
    Vendor {
        key_env: Some(key_env),
        ..local(name, base_url)
    }
}

pub static VENDORS: &[Vendor] = &[
    hosted(
        "openrouter",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
    ),
    Vendor {
        // Only a few of its models take a schema.
        quirks: Quirks {
            takes_schema: false,
            ..Quirks::OPENAI
        },
        ..hosted("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY")
    },
    Vendor {
        listed_at: Some("https://api.together.xyz/v1"),
        quirks: Quirks {
            counts_logprobs: true,
            ..Quirks::COMPATIBLE
        },
        ..hosted("together", "https://api.together.ai/v1", "TOGETHER_API_KEY")
    },
    hosted(
        "fireworks",
        "https://api.fireworks.ai/inference/v1",
        "FIREWORKS_API_KEY",
    ),
    Vendor {
        quirks: Quirks {
            takes_schema: false,
            ..Quirks::COMPATIBLE
        },
        ..hosted(
            "deepseek",
            "https://api.deepseek.com/v1",
            "DEEPSEEK_API_KEY",
        )
    },
    Vendor {
        quirks: Quirks {
            takes_stream_options: false,
            ..Quirks::COMPATIBLE
        },
        ..hosted("mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY")
    },
    hosted("xai", "https://api.x.ai/v1", "XAI_API_KEY"),
    local("ollama", "http://localhost:11434/v1"),
    local("vllm", "http://localhost:8000/v1"),
];

/// The scheme, host and port.
pub fn origin(url: &str) -> Option<String> {
    Some(
        reqwest::Url::parse(url)
            .ok()?
            .origin()
            .ascii_serialization(),
    )
}

impl Vendor {
    pub fn named(name: &str) -> Option<&'static Self> {
        VENDORS.iter().find(|vendor| vendor.name == name)
    }

    /// The hosted one whose address this is.
    pub fn at(url: &str) -> Option<&'static Self> {
        let wanted = origin(url)?;
        let is_there = |vendor: &&Self| {
            let mut addresses = [vendor.base_url].into_iter().chain(vendor.listed_at);
            vendor.key_env.is_some()
                && addresses.any(|address| origin(address).as_ref() == Some(&wanted))
        };
        VENDORS.iter().find(is_there)
    }

    pub fn price_address(&self) -> &'static str {
        self.listed_at.unwrap_or(self.base_url)
    }
}
