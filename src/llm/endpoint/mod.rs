//! Where an agent's requests go: the address, the key that may go there, its dialect and its prices.

mod vendors;

use regex::regex;

pub use vendors::{VENDORS, Vendor, origin};

use crate::llm::protocol::{Quirks, default_url, is_azure};
use crate::model::{AgentSettings, Model, Provider};

/// One agent's way to one API.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// Whose SDK would speak to it.
    pub provider: Provider,
    pub base: String,
    pub key: KeySource,
    /// Nothing is sent without that key.
    pub needs_key: bool,
    pub quirks: Quirks,
    /// The name of a provider other than OpenAI, Anthropic and Google.
    pub vendor: Option<String>,
    /// The address by which list prices are looked up.
    pub price_address: String,
}

/// The variables from which an endpoint's key may come.
#[derive(Clone, Debug, PartialEq)]
pub enum KeySource {
    /// The variables that the provider's SDK reads.
    Sdk,
    Azure,
    Variable(String),
    None,
}

/// Whether the provider's own key may go to this address.
fn belongs_to(provider: Provider, base: &str) -> bool {
    let Some(wanted) = origin(base) else {
        return false;
    };
    let of_sdk = std::env::var(provider.url_variable()).unwrap_or_default();
    let is_regional = provider == Provider::Openai
        && wanted.starts_with("https://")
        && wanted.ends_with(".api.openai.com");
    is_regional
        || [default_url(provider), of_sdk.trim()]
            .iter()
            .any(|url| origin(url).as_ref() == Some(&wanted))
}

fn quirks(base: &str, model: &Model, vendor: Option<&Vendor>) -> Quirks {
    let openai_model = regex!(r"^(openai/)?(gpt-\d|gpt-chat|o\d|chatgpt|ft:)");
    let is_openai = base.contains("api.openai.com")
        || is_azure(base)
        || model.name().is_some_and(|name| openai_model.is_match(name));
    match vendor {
        Some(vendor) => vendor.quirks,
        None if is_openai => Quirks::OPENAI,
        None => Quirks::COMPATIBLE,
    }
}

impl Endpoint {
    pub fn new(agent: &AgentSettings, provider: Provider) -> Self {
        let named = agent.base_urls.get(&provider);
        let base = named.map_or(default_url(provider), String::as_str);
        let key = match agent.key_envs.get(&provider) {
            Some(variable) => KeySource::Variable(variable.clone()),
            None if agent.vendor_of(provider).is_some() => KeySource::None,
            None if belongs_to(provider, base) => KeySource::Sdk,
            None if provider == Provider::Openai && is_azure(base) => KeySource::Azure,
            None => KeySource::None,
        };
        let vendor = agent.vendor_of(provider);
        let built_in = vendor.and_then(Vendor::named).or_else(|| Vendor::at(base));
        Self {
            provider,
            base: base.to_owned(),
            needs_key: named.is_none() || matches!(key, KeySource::Variable(_)),
            key,
            quirks: quirks(base, &agent.model, built_in),
            vendor: vendor.map(str::to_owned),
            price_address: built_in
                .map_or(base, |vendor| vendor.price_address())
                .to_owned(),
        }
    }

    /// Where the provider's SDK would send its requests in this environment, with the app's own key.
    pub fn of_sdk(provider: Provider) -> Self {
        let older = (provider == Provider::Openai).then_some("OPENAI_API_BASE");
        let mut set = [provider.url_variable()]
            .into_iter()
            .chain(older)
            .filter_map(|name| std::env::var(name).ok());
        let base = set
            .find(|url| !url.trim().is_empty())
            .unwrap_or(default_url(provider).into());
        let base = base.trim().trim_end_matches('/');
        Self {
            quirks: quirks(base, &Model::Offline, Vendor::at(base)),
            ..Self::open(provider, base)
        }
    }

    /// A server that needs no key.
    pub fn open(provider: Provider, base: &str) -> Self {
        Self {
            provider,
            base: base.to_owned(),
            key: KeySource::None,
            needs_key: false,
            quirks: Quirks::COMPATIBLE,
            vendor: None,
            price_address: base.to_owned(),
        }
    }
}
