//! The format of `router.json`, and deciding by it.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::features::{Features, number_in, text_in};
use crate::model::Fields;

const FORMAT: u32 = 1;
const PYTHON: &str = include_str!("router.py");
/// The score of a row that lacks the number to go by. It is above any threshold.
const UNKNOWN: f64 = 1e300;

/// What a router sees.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Decides {
    /// Only the row, before any call.
    Before,
    /// The cheap arm's reply too.
    After,
}

/// Decides which rows need the baseline. `routebench learn` writes one as `router.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Router {
    format: u32,
    pub(crate) decides: Decides,
    /// The field that holds the cheap arm's reply.
    pub(crate) reply_field: String,
    pub(crate) threshold: f64,
    pub(crate) rule: Rule,
}

/// Gives each row a score. The higher it is, the more the row needs the baseline.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Rule {
    /// By a hash of the fields' text, from 0 to 1.
    Random {
        fields: Vec<String>,
    },
    Length {
        fields: Vec<String>,
        sign: f64,
    },
    Threshold {
        field: String,
        sign: f64,
    },
    Table {
        field: String,
        scores: BTreeMap<String, f64>,
        otherwise: f64,
    },
    Text(TextModel),
}

/// Predicts what the baseline gains on a row, for what it costs there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TextModel {
    pub fields: Vec<String>,
    pub reply: Option<String>,
    pub confidence: Option<String>,
    pub scales: Vec<[f64; 2]>,
    /// Sorted. Each has its weights at the same place in `gain` and `log_cost`.
    pub buckets: Vec<u32>,
    pub gain: Linear,
    /// Against the usual cost.
    pub log_cost: Linear,
}

/// A weight that is left out is 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Linear {
    pub intercept: f64,
    pub weights: Vec<f64>,
}

impl TextModel {
    pub fn features(&self, state: &Fields) -> Features {
        let reply = self
            .reply
            .as_ref()
            .map(|name| text_in(state, std::slice::from_ref(name)));
        let confidence = self
            .confidence
            .as_ref()
            .map(|name| number_in(state, name).unwrap_or(0.0));
        Features::new(&text_in(state, &self.fields), reply.as_deref(), confidence)
    }

    /// The gain, and the logarithm of the cost.
    pub fn predict(&self, features: &Features) -> [f64; 2] {
        let mut sums = [self.gain.intercept, self.log_cost.intercept];
        for (bucket, value) in features.standardised(&self.scales) {
            let Ok(index) = self.buckets.binary_search(&bucket) else {
                continue;
            };
            for (sum, linear) in sums.iter_mut().zip([&self.gain, &self.log_cost]) {
                *sum += value * linear.weights.get(index).unwrap_or(&0.0);
            }
        }
        sums
    }

    pub fn score([gain, log_cost]: [f64; 2]) -> f64 {
        gain / log_cost.clamp(-20.0, 20.0).exp()
    }
}

impl Rule {
    pub fn score(&self, state: &Fields) -> f64 {
        match self {
            Self::Random { fields } => {
                f64::from(crc32fast::hash(text_in(state, fields).as_bytes())) / 2_f64.powi(32)
            }
            Self::Length { fields, sign } => sign * text_in(state, fields).chars().count() as f64,
            Self::Threshold { field, sign } => {
                number_in(state, field).map_or(UNKNOWN, |number| sign * number)
            }
            Self::Table {
                field,
                scores,
                otherwise,
            } => *scores
                .get(&text_in(state, std::slice::from_ref(field)))
                .unwrap_or(otherwise),
            Self::Text(model) => TextModel::score(model.predict(&model.features(state))),
        }
    }

    /// The fields that it reads.
    pub fn fields(&self) -> Vec<&str> {
        let names: Vec<_> = match self {
            Self::Random { fields } | Self::Length { fields, .. } => fields.iter().collect(),
            Self::Threshold { field, .. } | Self::Table { field, .. } => vec![field],
            Self::Text(model) => model
                .fields
                .iter()
                .chain(&model.reply)
                .chain(&model.confidence)
                .collect(),
        };
        names.into_iter().map(String::as_str).collect()
    }
}

impl Router {
    /// The field that a `predict` node sets.
    pub(crate) const FIELD: &str = "prediction";

    pub(crate) fn new(decides: Decides, reply_field: String, threshold: f64, rule: Rule) -> Self {
        Self {
            format: FORMAT,
            decides,
            reply_field,
            threshold,
            rule,
        }
    }

    /// Reads a `router.json`.
    pub fn load(path: impl AsRef<Path>) -> std::io::Result<Self> {
        Self::parse(&std::fs::read_to_string(path)?).map_err(std::io::Error::other)
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let no_router = |why: serde_json::Error| format!("it is no router: {why}");
        match serde_json::from_str::<Head>(text)
            .map_err(no_router)?
            .format
        {
            FORMAT => serde_json::from_str(text).map_err(no_router),
            other => Err(format!("the router has format {other}. Upgrade routebench")),
        }
    }

    /// A router that decides after the cheap call needs its `reply`, and any `confidence` in `row`.
    /// Without a reply, as when that call failed, it asks for the baseline.
    pub fn needs_baseline(
        &self,
        row: &serde_json::Map<String, serde_json::Value>,
        reply: Option<&str>,
    ) -> bool {
        let score = match (self.decides, reply) {
            (Decides::Before, _) => self.rule.score(row),
            (Decides::After, None) => return true,
            (Decides::After, Some(reply)) => {
                let mut state = row.clone();
                state.insert(self.reply_field.clone(), reply.into());
                self.rule.score(&state)
            }
        };
        score >= self.threshold
    }

    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string(self).expect("JSON can be written")
    }

    /// A string of JSON is also one of Python, so the user's text stays data.
    pub(crate) fn to_python(&self) -> String {
        PYTHON.replacen(
            r#"json.loads("{}")"#,
            &format!("json.loads({})", serde_json::Value::from(self.to_json())),
            1,
        )
    }
}
