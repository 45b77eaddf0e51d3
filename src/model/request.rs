//! What the meter records of one request.

use std::iter::Sum;
use std::ops::Add;

use serde::{Deserialize, Serialize};

use super::{JsonText, Micros, Money, TrialId};

/// Whose key and address a request uses.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Openai,
    Anthropic,
    Google,
}

impl Provider {
    pub const ALL: [Self; 3] = [Self::Openai, Self::Anthropic, Self::Google];

    pub fn name(self) -> &'static str {
        match self {
            Self::Openai => "openai",
            Self::Anthropic => "anthropic",
            Self::Google => "google",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let name = if name == "gemini" { "google" } else { name };
        Self::ALL
            .into_iter()
            .find(|provider| provider.name() == name)
    }

    /// Its base URL at a meter, as its SDK wants it.
    pub fn url_under(self, meter: &str) -> String {
        let version = if self == Self::Openai { "/v1" } else { "" };
        format!("{meter}/{}{version}", self.name())
    }

    /// The variable from which the official SDK reads its address.
    pub fn url_variable(self) -> &'static str {
        match self {
            Self::Openai => "OPENAI_BASE_URL",
            Self::Anthropic => "ANTHROPIC_BASE_URL",
            Self::Google => "GOOGLE_GEMINI_BASE_URL",
        }
    }
}

/// One of the four wire formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    Messages,
    Chat,
    Responses,
    Gemini,
}

/// Token counts. The first four are disjoint; each of the rest is part of one of them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Buckets {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    pub reasoning: u64,
    pub cache_write_1h: u64,
    pub cache_write_12h: u64,
}

impl Buckets {
    pub fn all_input(&self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }

    pub fn total(&self) -> u64 {
        self.all_input() + self.output
    }
}

impl Add for Buckets {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            input: self.input + other.input,
            cache_read: self.cache_read + other.cache_read,
            cache_write: self.cache_write + other.cache_write,
            output: self.output + other.output,
            reasoning: self.reasoning + other.reasoning,
            cache_write_1h: self.cache_write_1h + other.cache_write_1h,
            cache_write_12h: self.cache_write_12h + other.cache_write_12h,
        }
    }
}

impl Sum for Buckets {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

/// The price of one token. Tokens in a bucket without a rate make the request's cost unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rates {
    pub input: Money,
    pub output: Money,
    pub cache_read: Option<Money>,
    pub cache_write: Option<Money>,
    pub cache_write_1h: Option<Money>,
    pub cache_write_12h: Option<Money>,
}

/// One model's part of a request. Nearly every request has exactly one.
#[derive(Clone, Debug, PartialEq)]
pub struct Charge {
    pub model: String,
    pub buckets: Buckets,
    pub rates: Option<Rates>,
    pub cost: Option<Money>,
    pub cost_uncached: Option<Money>,
    pub terms: Terms,
    /// The fields of `terms` that have no known rate. With any, the cost is a lower bound.
    pub unpriced: Vec<String>,
}

/// What a charge depends on beside its model and its buckets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Terms {
    pub extras: Vec<Extra>,
    /// Only those that are not the standard one.
    pub tiers: Vec<Tier>,
    /// A refusal that the provider does not bill.
    pub waived: bool,
    /// The provider named this part's model, so the name that was asked for says nothing of it.
    pub names_its_model: bool,
}

impl Terms {
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}

/// A count that may cost more than the buckets' rates say.
#[derive(Clone, Debug, PartialEq)]
pub struct Extra {
    /// Where the provider reported it, as in `server_tool_use.web_search_requests`.
    pub field: String,
    pub count: u64,
    /// `None` for a field that routebench does not know.
    pub unit: Option<Unit>,
}

/// What an extra count stands for, where a price list has a rate for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// Like the other tokens here, these are also in their bucket.
    AudioInput,
    CachedAudioInput,
    ImageInput,
    VideoInput,
    AudioOutput,
    ImageOutput,
    WebSearch,
    FileSearch,
}

/// A way of serving a request that has its own rates, as in `speed` = `fast`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tier {
    pub field: String,
    pub value: String,
}

/// Why a reply ended before the model had finished.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Refused,
    /// At the limit of output tokens.
    CutOff,
}

/// How much of a request's usage is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Metering {
    Complete,
    /// A lower bound.
    Partial,
    Missing,
    /// Refused with an HTTP error, or never delivered: providers bill neither.
    Unbilled,
}

/// What a program says of its own request, in `x-routebench-*` headers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels {
    pub call: Option<String>,
    pub node: Option<String>,
    pub item: Option<String>,
}

/// What is known of a request when it leaves the meter.
#[derive(Clone, Debug, PartialEq)]
pub struct RequestStart {
    /// Unique in its session.
    pub id: u64,
    pub trial: TrialId,
    /// The node run that made it.
    pub attempt: u64,
    pub node: String,
    pub item: Option<String>,
    pub labels: Option<Labels>,
    /// `None` for an endpoint whose usage the meter cannot read.
    pub api: Option<Api>,
    pub model: Option<String>,
    /// The model that the offline one answers in place of.
    pub rehearses: Option<String>,
    /// The provider that it went to, unless that is OpenAI, Anthropic or Google.
    pub vendor: Option<String>,
    /// When it left the meter.
    pub start: Micros,
    /// How long the meter had held it back by then, to stay under a rate limit.
    pub held: Micros,
    /// The most output that it asked for, which OpenAI counts against its limits.
    pub max_output: Option<u64>,
    /// `None` if it went upstream.
    pub replayed: Option<Replayed>,
    /// `None` if the meter could not see all of its input.
    pub shared_prefix: Option<SharedPrefix>,
}

/// How much of a request's start had been sent before, and so may be read from a cache.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SharedPrefix {
    /// The share of its text that an earlier request of the same trial began with.
    pub share: f64,
    /// A request of another trial began with more of it.
    pub is_longer_elsewhere: bool,
}

/// The recording that answered a request.
#[derive(Clone, Debug, PartialEq)]
pub struct Replayed {
    /// Among the run's tapes.
    pub source: usize,
    pub recording: super::Hash,
    /// How long the reply took when it was recorded.
    pub latency: Option<Micros>,
}

/// What a rate limit counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Measure {
    /// Requests.
    Rpm,
    /// Tokens.
    Tpm,
    InputTpm,
    OutputTpm,
}

/// A rate limit, as a reply's headers told it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Allowance {
    pub measure: Measure,
    pub per_minute: u64,
    /// What this request left of it.
    pub remaining: Option<u64>,
}

/// A later record for the same request replaces an earlier one.
#[derive(Clone, Debug, PartialEq)]
pub struct RequestEnd {
    pub id: u64,
    pub status: Option<u16>,
    pub first_byte: Option<Micros>,
    pub duration: Micros,
    pub metering: Metering,
    pub raw_usage: Option<JsonText>,
    pub charges: Vec<Charge>,
    /// How the buckets disagree with the provider's own total.
    pub mismatch: Option<String>,
    pub error: Option<String>,
    /// The error came of what was asked, as with a prompt that is too long.
    pub own_fault: bool,
    pub stop: Option<Stop>,
    pub allowances: Vec<Allowance>,
    /// Its share of the time for which its server was busy with this model.
    pub busy: Option<Micros>,
    /// The digest of what the run's tape got for it.
    pub taped: Option<super::Hash>,
}

impl RequestEnd {
    /// The error of a request whose client did not wait for the reply.
    pub const HUNG_UP: &str = "the client hung up";

    /// Whether it failed for the provider's reasons, as in an outage or under a rate limit.
    pub fn is_providers_fault(&self) -> bool {
        let has_failed = self.error.as_ref().is_some_and(|why| why != Self::HUNG_UP);
        let may_pass = matches!(self.status, None | Some(200..300 | 408 | 409 | 429 | 500..));
        has_failed && may_pass && !self.own_fault
    }
    pub fn buckets(&self) -> Buckets {
        self.charges.iter().map(|charge| charge.buckets).sum()
    }
}
