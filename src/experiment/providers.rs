//! `[providers]`, and from those the address and key of each agent.

use std::collections::BTreeMap;

use super::error::{Error, flag, invalid};
use super::file::{AgentFile, ExperimentFile, ProviderFile};
use super::values::{BaseUrl, KeyVariable};
use crate::config::nearest;
use crate::llm::endpoint::{VENDORS, Vendor, origin};
use crate::llm::protocol::{default_url, is_azure, key_variable};
use crate::model::{Api, Model, Provider};

/// The built-in ones and the experiment's. OpenAI, Anthropic and Google are here only if it has their table.
#[derive(Default)]
pub struct Providers(BTreeMap<String, ProviderFile>);

/// Where one agent's requests go.
#[derive(Default)]
pub struct Addresses {
    pub base_urls: BTreeMap<Provider, String>,
    pub key_envs: BTreeMap<Provider, String>,
}

/// An agent's model as it is sent.
pub struct Hosting {
    pub model: Model,
    pub vendor: Option<String>,
    pub api: Option<Api>,
}

pub fn provider_of(api: Api) -> Provider {
    match api {
        Api::Chat | Api::Responses => Provider::Openai,
        Api::Messages => Provider::Anthropic,
        Api::Gemini => Provider::Google,
    }
}

impl Addresses {
    fn set_key(&mut self, provider: Provider, variable: Option<&KeyVariable>) {
        match variable.filter(|KeyVariable(name)| !name.is_empty()) {
            Some(KeyVariable(name)) => self.key_envs.insert(provider, name.clone()),
            None => self.key_envs.remove(&provider),
        };
    }
}

impl Providers {
    pub fn from_file(file: &ExperimentFile) -> Result<Self, Error> {
        let of_vendor = |vendor: &Vendor| ProviderFile {
            base_url: Some(BaseUrl(vendor.base_url.into())),
            api: None,
            key_env: vendor.key_env.map(|name| KeyVariable(name.into())),
        };
        let mut all: BTreeMap<_, _> = VENDORS
            .iter()
            .map(|vendor| (vendor.name.to_owned(), of_vendor(vendor)))
            .collect();
        for (name, table) in file.providers.iter().flatten() {
            let first_party = Provider::named(name);
            let name = first_party.map_or(name.as_str(), |provider| provider.name());
            let known = all.remove(name).unwrap_or_default();
            let mut key_env = table.key_env.clone().or(known.key_env);
            let base_url = table.base_url.clone().or(known.base_url);
            match (first_party, &base_url) {
                (None, None) => return invalid(format!("[providers.{name}] needs a `base_url`")),
                (Some(provider), Some(BaseUrl(url))) if !is_azure(url) => {
                    key_env.get_or_insert(KeyVariable(key_variable(provider).into()));
                }
                _ => {}
            }
            all.insert(
                name.to_owned(),
                ProviderFile {
                    base_url,
                    api: table.api,
                    key_env,
                },
            );
        }
        let providers = Self(all);
        // A rehearsal is the time to find a slip.
        for table in file.agents.iter().flat_map(BTreeMap::values) {
            table
                .model
                .as_ref()
                .map(|model| providers.hosting(&model.0, table.api))
                .transpose()?;
        }
        Ok(providers)
    }

    /// `api` is the agent's own.
    pub fn hosting(&self, model: &Model, api: Option<Api>) -> Result<Hosting, Error> {
        let api_of = |name: &str| api.or_else(|| self.0.get(name)?.api);
        let Model::Hosted(text) = model else {
            let api = match model {
                Model::Named(provider, _) => api_of(provider.name()),
                _ => api,
            };
            return Ok(Hosting {
                model: model.clone(),
                vendor: None,
                api,
            });
        };
        let (vendor, name) = text.split_once('/').unwrap_or_default();
        if !self.0.contains_key(vendor) {
            let known = Provider::ALL
                .map(Provider::name)
                .into_iter()
                .chain(self.0.keys().map(String::as_str));
            return invalid(format!(
                "{text:?} is not a model, since `{vendor}` is no provider and there is no [providers.{vendor}] table; {}",
                nearest(vendor, known)
            ));
        }
        let api = api_of(vendor).unwrap_or(Api::Chat);
        Ok(Hosting {
            model: Model::Named(provider_of(api), name.to_owned()),
            vendor: Some(vendor.to_owned()),
            api: Some(api),
        })
    }

    /// `named_url` replaces every provider's address, and gets no key of theirs.
    pub fn addresses(
        &self,
        table: &AgentFile,
        hosting: &Hosting,
        named_url: Option<&str>,
    ) -> Result<Addresses, Error> {
        let mut addresses = Addresses::default();
        let spoken = match hosting.model {
            Model::Offline => return Ok(addresses),
            Model::Named(provider, _) => Some(provider),
            _ => None,
        };
        for provider in Provider::ALL {
            let vendor = hosting
                .vendor
                .as_deref()
                .filter(|_| spoken == Some(provider));
            let entry = self.0.get(vendor.unwrap_or(provider.name()));
            let listed = entry.and_then(|entry| entry.base_url.clone());
            // The SDKs obey this variable, and the agent's own copy of it will point at the meter.
            let of_sdk = std::env::var(provider.url_variable())
                .ok()
                .filter(|url| !url.is_empty() && named_url.is_none());
            let usual = listed
                .or(flag(
                    provider.url_variable(),
                    of_sdk.as_deref(),
                    str::parse,
                )?)
                .map(|BaseUrl(url)| url);
            let is_usual = named_url.is_none_or(|url| {
                origin(url) == origin(usual.as_deref().unwrap_or(default_url(provider)))
            });
            let of_provider = entry
                .and_then(|entry| entry.key_env.as_ref())
                .filter(|_| is_usual);
            // An agent's key is for the one address that it names, or for its model's provider.
            let of_agent = table
                .key_env
                .as_ref()
                .filter(|_| named_url.is_some() || spoken == Some(provider));
            addresses.set_key(provider, of_agent.or(of_provider));
            addresses.base_urls.extend(
                named_url
                    .map(str::to_owned)
                    .or(usual)
                    .map(|url| (provider, url)),
            );
        }
        if table.key_env.is_some() && named_url.is_none() && spoken.is_none() {
            return invalid(
                "`key_env` needs a base URL or a model, which says where that key goes",
            );
        }
        Ok(addresses)
    }
}
