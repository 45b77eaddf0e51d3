//! Where a request goes, and what its path says of it.

use serde::Deserialize;
use serde_json::Value;

use crate::model::{Api, Provider};

/// Counting tokens, moderating and storing files cost nothing.
const FREE: [&str; 8] = [
    "/cancel",
    "/count_tokens",
    ":countTokens",
    "/detokenize",
    "/files",
    "/input_tokens",
    "/moderations",
    "/tokenize",
];

const DEPLOYMENT: &str = "/openai/deployments/";

/// What a request to some path costs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PathKind {
    Billed(Api),
    Free,
    /// It may be billed, in a way that the meter cannot read.
    Unknown,
}

impl PathKind {
    /// Fetching a stored response repeats its usage, so only a POST is ever billed.
    pub fn classify(is_post: bool, path: &str) -> Self {
        let ends = |ends: &[&str]| {
            ends.iter()
                .any(|end| path.trim_end_matches('/').ends_with(end))
        };
        match () {
            () if !is_post || ends(&FREE) => Self::Free,
            () if ends(&["/messages"]) => Self::Billed(Api::Messages),
            () if ends(&["/completions", "/embeddings"]) => Self::Billed(Api::Chat),
            () if ends(&["/responses", "/responses/compact"]) => Self::Billed(Api::Responses),
            () if ends(&[":generateContent", ":streamGenerateContent"]) => {
                Self::Billed(Api::Gemini)
            }
            () if is_embedding(path) => Self::Billed(Api::Gemini),
            () => Self::Unknown,
        }
    }
}

/// The few fields of a request that the meter needs.
#[derive(Default, Deserialize)]
pub struct RequestFields {
    pub model: Option<String>,
    stream: Option<bool>,
    pub(super) stream_options: Option<Value>,
    tools: Option<serde::de::IgnoredAny>,
    max_tokens: Option<Value>,
    max_completion_tokens: Option<Value>,
    max_output_tokens: Option<Value>,
}

impl RequestFields {
    pub fn read(path: &str, body: &[u8]) -> Self {
        let mut asked: Self = serde_json::from_slice(body).unwrap_or_default();
        if let Some((model, method)) = path
            .rsplit_once("/models/")
            .and_then(|(_, rest)| rest.rsplit_once(':'))
        {
            asked.model = Some(model.to_owned());
            asked.stream = Some(method.starts_with("stream"));
        }
        asked
    }

    pub fn has_tools(&self) -> bool {
        self.tools.is_some()
    }

    pub fn streams(&self) -> bool {
        self.stream == Some(true)
    }

    pub fn max_output(&self) -> Option<u64> {
        let names = [
            &self.max_completion_tokens,
            &self.max_output_tokens,
            &self.max_tokens,
        ];
        names.into_iter().flatten().find_map(Value::as_u64)
    }

    pub fn wants_usage(&self) -> bool {
        self.stream_options
            .as_ref()
            .is_some_and(|options| options["include_usage"] == true)
    }
}

pub fn default_url(provider: Provider) -> &'static str {
    match provider {
        Provider::Openai => "https://api.openai.com",
        Provider::Anthropic => "https://api.anthropic.com",
        Provider::Google => "https://generativelanguage.googleapis.com",
    }
}

/// The variable from which the official SDK reads its key.
pub fn key_variable(provider: Provider) -> &'static str {
    match provider {
        Provider::Openai => "OPENAI_API_KEY",
        Provider::Anthropic => "ANTHROPIC_API_KEY",
        Provider::Google => "GEMINI_API_KEY",
    }
}

pub fn is_embedding(path: &str) -> bool {
    ["/embeddings", ":embedContent", ":batchEmbedContents"]
        .iter()
        .any(|end| path.trim_end_matches('/').ends_with(end))
}

/// Whether a base URL is one of Azure's, which take the key in a header of their own.
pub fn is_azure(base: &str) -> bool {
    let host = base.split('/').nth(2).unwrap_or_default();
    let clouds = [".azure.com", ".azure.us", ".azure.cn"];
    clouds.iter().any(|cloud| host.ends_with(cloud)) || base.contains(DEPLOYMENT)
}

/// Joins a base URL, given with or without its version, and the path and query of a request.
pub fn upstream_url(provider: Provider, base: &str, path: &str, query: &[String]) -> String {
    let (base, own_query) = base.split_once('?').unwrap_or((base, ""));
    let is_version = |part: &str| {
        part.strip_prefix('v')
            .is_some_and(|rest| rest.starts_with(char::is_numeric))
    };
    let below_host: Vec<_> = base.split('/').skip(3).collect();
    let is_whole = |part: &&str| is_version(part) || matches!(*part, "backend-api" | "deployments");
    let unversioned = path.strip_prefix("/v1").unwrap_or(path);
    let url = match provider {
        // Azure's own SDK names the deployment itself.
        Provider::Openai if unversioned.starts_with("/openai/") => {
            let resource = base.split_once("/openai/").map_or(base, |(host, _)| host);
            format!("{}{unversioned}", resource.trim_end_matches("/openai"))
        }
        // Azure serves Responses for a whole resource, and takes the model for the deployment.
        Provider::Openai if unversioned.starts_with("/responses") && base.contains(DEPLOYMENT) => {
            let resource = base.split(DEPLOYMENT).next().unwrap_or(base);
            format!("{resource}/openai{unversioned}")
        }
        Provider::Openai if below_host.iter().any(is_whole) => format!("{base}{unversioned}"),
        Provider::Openai if below_host.is_empty() && is_azure(base) => {
            format!("{base}/openai{path}")
        }
        Provider::Openai => format!("{base}{path}"),
        _ => match base.rsplit_once('/') {
            Some((above, last)) if !below_host.is_empty() && is_version(last) => {
                format!("{above}{path}")
            }
            _ => format!("{base}{path}"),
        },
    };
    let has_version = query.iter().any(|pair| pair.starts_with("api-version="));
    let own_query = (!has_version && !own_query.is_empty()).then_some(own_query);
    let pairs: Vec<_> = query.iter().map(String::as_str).chain(own_query).collect();
    if pairs.is_empty() {
        url
    } else {
        format!("{url}?{}", pairs.join("&"))
    }
}
