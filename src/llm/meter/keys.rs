//! Custody of the real keys: they go upstream, and nowhere else.

use std::ffi::OsString;

use axum::http::{HeaderMap, HeaderValue};

use crate::llm::endpoint::{Endpoint, KeySource, VENDORS};
use crate::llm::protocol::{is_azure, key_variable};
use crate::model::{Provider, Settings};

/// Each variable with the header that it goes in. A provider's first is the one that its SDK reads.
const VARIABLES: [(Provider, &str, &str); 6] = [
    (Provider::Openai, "OPENAI_API_KEY", "authorization"),
    (Provider::Openai, "CODEX_API_KEY", "authorization"),
    (Provider::Anthropic, "ANTHROPIC_API_KEY", "x-api-key"),
    (Provider::Anthropic, "ANTHROPIC_AUTH_TOKEN", "authorization"),
    (Provider::Google, "GEMINI_API_KEY", "x-goog-api-key"),
    (Provider::Google, "GOOGLE_API_KEY", "x-goog-api-key"),
];
const LOGIN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
pub const AZURE: &str = "AZURE_OPENAI_API_KEY";
/// Keys that the meter does not use. With one, an agent could spend where the meter does not see.
const OTHERS: &[&str] = &[
    "ANTHROPIC_ADMIN_KEY",
    "ANTHROPIC_AWS_API_KEY",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_API_KEY",
    "AZURE_OPENAI_AD_TOKEN",
    "AZURE_OPENAI_KEY",
    "CEREBRAS_API_KEY",
    "CLAUDE_API_KEY",
    "COHERE_API_KEY",
    "GOOGLE_GENAI_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "OPENAI_ADMIN_KEY",
    "OPENAI_KEY",
    "PERPLEXITY_API_KEY",
];
/// How the providers' keys start, whatever variable they are in.
const PREFIXES: [&str; 5] = ["sk-ant-", "sk-proj-", "sk-svcacct-", "sk-admin-", "sk-or-"];

/// Keys that the meter uses only if the experiment names them.
fn other_names() -> impl Iterator<Item = &'static str> {
    let of_vendors = VENDORS.iter().filter_map(|vendor| vendor.key_env);
    of_vendors.chain(OTHERS.iter().copied())
}

fn names() -> impl Iterator<Item = &'static str> {
    let used = VARIABLES.iter().map(|(_, name, _)| *name);
    used.chain([LOGIN, AZURE]).chain(other_names())
}

fn looks_like_a_key(value: &str) -> bool {
    let mut words = value.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
    words.any(|word| word.len() >= 20 && PREFIXES.iter().any(|start| word.starts_with(start)))
}
/// Anything shorter is a placeholder such as `none`, which ordinary text could hold.
const SHORTEST_SECRET: usize = 8;
pub const CREDENTIALS: [&str; 4] = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];

/// The keys in the user's environment.
#[derive(Clone, Default)]
pub struct Keys {
    /// By variable.
    all: Vec<(String, String)>,
    /// The variables that the experiment names.
    named: Vec<String>,
}

impl Keys {
    pub fn from_settings(settings: &Settings) -> Self {
        let agents = settings.agents.values().chain(&settings.judge.agent);
        Self::with_named(
            agents
                .flat_map(|agent| agent.key_envs.values().cloned())
                .collect(),
        )
    }

    /// The usual variables, and these.
    pub fn with_named(named: Vec<String>) -> Self {
        // A key from a file that was saved on Windows ends in a carriage return.
        let read = |name: String| Some((std::env::var(&name).ok()?.trim().to_owned(), name));
        let variables =
            std::collections::BTreeSet::from_iter(names().map(str::to_owned).chain(named.clone()));
        let set = variables
            .into_iter()
            .filter_map(read)
            .filter(|(key, _)| !key.is_empty());
        Self {
            all: set.map(|(key, name)| (name, key)).collect(),
            named,
        }
    }

    /// The headers that carry an endpoint's key, or what to do about its lack.
    pub fn headers(&self, endpoint: &Endpoint) -> Result<HeaderMap, String> {
        let provider = endpoint.provider;
        let at_azure = provider == Provider::Openai && is_azure(&endpoint.base);
        let of_sdk = VARIABLES
            .iter()
            .filter(|(other, ..)| *other == provider)
            .map(|(_, name, header)| (*name, *header));
        let variables: Vec<_> = match &endpoint.key {
            KeySource::Sdk => at_azure
                .then_some((AZURE, "authorization"))
                .into_iter()
                .chain(of_sdk)
                .collect(),
            KeySource::Azure => vec![(AZURE, "authorization")],
            KeySource::Variable(name) if name == "ANTHROPIC_AUTH_TOKEN" => {
                vec![(name, "authorization")]
            }
            KeySource::Variable(name) => of_sdk
                .take(1)
                .map(|(_, header)| (name.as_str(), header))
                .collect(),
            KeySource::None => Vec::new(),
        };
        let key_in = |name: &str| Some(&self.all.iter().find(|(other, _)| other == name)?.1);
        let found = variables
            .iter()
            .find_map(|(name, header)| Some((name, *header, key_in(name)?)));
        let Some((name, header, key)) = found else {
            return Err(format!(
                "there is no key for {}. Set {}, name a server with --base-url, or rehearse with --model offline",
                endpoint.vendor.as_deref().unwrap_or(provider.name()),
                variables
                    .first()
                    .map_or(key_variable(provider), |(name, _)| name),
            ));
        };
        let mut headers = HeaderMap::new();
        // Azure's deployments read `api-key`, and its newer paths either header.
        for header in [header].into_iter().chain(at_azure.then_some("api-key")) {
            let scheme = if header == "authorization" {
                "Bearer "
            } else {
                ""
            };
            let mut value = HeaderValue::try_from(format!("{scheme}{key}"))
                .map_err(|_| format!("{name} holds a character that no key has. Set it again"))?;
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        Ok(headers)
    }

    fn secrets(&self) -> impl Iterator<Item = &(String, String)> {
        self.all
            .iter()
            .filter(|(_, key)| key.len() >= SHORTEST_SECRET)
    }

    /// The variables that no child may inherit: the providers' own, and any other that holds a key.
    pub fn hidden(&self, login: bool) -> Vec<OsString> {
        let holds_key = |value: &OsString| {
            let value = value.to_string_lossy();
            looks_like_a_key(&value) || self.secrets().any(|(_, key)| value.contains(key))
        };
        let copies = std::env::vars_os().filter(|(_, value)| holds_key(value));
        names()
            .map(OsString::from)
            .chain(self.named.iter().map(OsString::from))
            .chain(copies.map(|(name, _)| name))
            .filter(|name| !login || name != LOGIN)
            .collect()
    }

    /// Whether the meter stands in for this variable, as it does for a provider's key and address.
    pub fn is_replaced(variable: &str) -> bool {
        VARIABLES
            .iter()
            .any(|(provider, name, _)| [*name, provider.url_variable()].contains(&variable))
    }

    /// Whether the meter uses the key in this variable, or a part of its value, so that no agent
    /// may.
    pub fn guards(&self, variable: &str) -> bool {
        let value = std::env::var(variable).unwrap_or_default();
        let mut used = self.secrets().filter(|(name, _)| {
            self.named.contains(name) || !other_names().any(|other| other == name)
        });
        used.any(|(_, key)| value.contains(key))
    }

    /// The variable whose key stands in `bytes`. Only a key of a real one's length counts.
    pub fn found_in(&self, bytes: &[u8]) -> Option<&str> {
        let text = String::from_utf8_lossy(bytes);
        self.secrets()
            .find(|(_, key)| key.len() >= 20 && text.contains(key))
            .map(|(name, _)| name.as_str())
    }

    pub fn could_leak(&self) -> bool {
        self.secrets().next().is_some()
    }

    pub fn redact(&self, text: &str) -> String {
        self.secrets().fold(text.to_owned(), |text, (name, key)| {
            text.replace(key, &format!("[{name}]"))
        })
    }

    pub fn redact_bytes(&self, bytes: Vec<u8>) -> Vec<u8> {
        use crate::model::{bytes_to_text, text_to_bytes};
        if self.could_leak() {
            text_to_bytes(&self.redact(&bytes_to_text(&bytes)))
        } else {
            bytes
        }
    }
}
