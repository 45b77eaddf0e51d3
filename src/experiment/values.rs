//! Values that are checked as they are read, so that a file's error points at its line and a flag
//! is held to the same rule.

use std::borrow::Cow;
use std::fmt::Debug;
use std::str::FromStr;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::config::{parse_duration, variables};
use crate::job::files::Globs;
use crate::model::{Model, Money, Shard};

const MAX_CAP: u32 = 65_536;
const MAX_CAPS: usize = 1024;
const MAX_REPEAT: u32 = 10_000;

/// Declares a type that is read from text, or from a number or list of numbers as if that were
/// text.
macro_rules! value {
    ($(#[$doc:meta])* $name:ident($inner:ty), $json:tt, $parse:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name(pub $inner);

        impl $name {
            pub fn parse(text: &str) -> Result<$inner, String> {
                $parse(text)
            }
        }

        impl FromStr for $name {
            type Err = String;
            fn from_str(text: &str) -> Result<Self, String> {
                Self::parse(text).map(Self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                as_text(&Value::deserialize(from)?).parse().map_err(serde::de::Error::custom)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }
            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": $json })
            }
        }
    };
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(as_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

value!(Caps(Vec<u32>), ["array", "integer", "string"], parse_caps);
value!(Repeat(u32), "integer", |text| count(
    text,
    "number of repeats",
    MAX_REPEAT
));
value!(Span(Duration), ["string", "number"], parse_duration);
value!(
    /// A duration above zero.
    Limit(Duration),
    ["string", "number"],
    parse_limit
);
value!(Tokens(u64), ["integer", "string"], parse_tokens);
value!(Dollars(Money), ["number", "string"], parse_dollars);
value!(
    /// `None` is no limit.
    MaxCost(Option<Money>),
    ["number", "string"],
    |text: &str| match text.trim().to_lowercase().as_str() {
        "none" | "inf" => Ok(None),
        _ => parse_dollars(text).map(Some),
    }
);
value!(
    /// The name of the variable that holds a key. An empty one is no key.
    KeyVariable(String),
    "string",
    parse_variable
);
value!(ModelName(Model), "string", |text: &str| text.trim().parse());
value!(BaseUrl(String), "string", parse_url);
value!(Pattern(String), "string", parse_pattern);
value!(Share((u32, u32)), "string", parse_shard);
value!(Margin(f64), ["number", "string"], parse_margin);

impl Margin {
    pub fn new(share: f64) -> Result<Self, String> {
        let margin = (0.0..1.0).contains(&share).then_some(Self(share));
        margin.ok_or_else(|| no_margin(share))
    }
}

impl Repeat {
    pub fn new(repeats: u32) -> Result<Self, String> {
        within(repeats, "number of repeats", MAX_REPEAT).map(Self)
    }
}

impl Limit {
    pub fn new(limit: Duration) -> Result<Self, String> {
        let limit = (!limit.is_zero()).then_some(Self(limit));
        limit.ok_or("a timeout must be above zero, such as 90s".into())
    }
}

impl Tokens {
    pub fn new(tokens: u64) -> Result<Self, String> {
        (tokens > 0)
            .then_some(Self(tokens))
            .ok_or_else(|| no_tokens(tokens))
    }
}

impl MaxCost {
    /// Infinity is no limit.
    pub fn new(usd: f64) -> Result<Self, String> {
        match usd {
            f64::INFINITY => Ok(Self(None)),
            _ => dollars(usd)
                .map(Some)
                .map(Self)
                .ok_or_else(|| no_dollars(usd)),
        }
    }

    pub fn parse_usd(text: &str) -> Result<f64, String> {
        Ok(Self::parse(text)?.map_or(f64::INFINITY, Money::usd))
    }
}

impl Caps {
    /// Keeps the first of each.
    pub fn new(caps: impl IntoIterator<Item = u32>) -> Result<Self, String> {
        let mut distinct = indexmap::IndexSet::new();
        for cap in caps {
            distinct.insert(within(cap, "cap", MAX_CAP)?);
            if distinct.len() > MAX_CAPS {
                return Err(format!(
                    "that is more than {MAX_CAPS} caps: list the ones that matter, as in 2,16,64"
                ));
            }
        }
        Ok(Self(distinct.into_iter().collect()))
    }
}

/// Share `index`, from 1, of `count`.
pub fn shard((index, count): (u32, u32)) -> Result<Shard, String> {
    let count = within(count, "number of shards", MAX_REPEAT)?;
    Ok(Shard {
        index: within(index, "shard", count)?,
        count,
    })
}

fn no_margin(given: impl Debug) -> String {
    format!("{given:?} is not a margin: write five points as 0.05 or 5%")
}

fn no_tokens(given: impl Debug) -> String {
    format!("{given:?} is not a number of tokens: write one above zero, such as 500000 or 2M")
}

fn no_dollars(given: impl Debug) -> String {
    format!("{given:?} is not an amount of dollars: write it as 20 or 0.5")
}

fn no_count(given: impl Debug, what: &str, most: u32) -> String {
    format!("{given:?} is not a {what}: write a whole number from 1 to {most}")
}

/// A bare 5 could be five points or a slip, so it is refused.
fn parse_margin(text: &str) -> Result<f64, String> {
    let share = match text.trim().strip_suffix('%') {
        Some(points) => points.trim().parse::<f64>().map(|points| points / 100.0),
        None => text.trim().parse(),
    };
    let margin = share.ok().and_then(|share| Margin::new(share).ok());
    margin.map(|margin| margin.0).ok_or_else(|| no_margin(text))
}

fn within(number: u32, what: &str, most: u32) -> Result<u32, String> {
    (1..=most)
        .contains(&number)
        .then_some(number)
        .ok_or_else(|| no_count(number, what, most))
}

fn count(text: &str, what: &str, most: u32) -> Result<u32, String> {
    let number = text
        .trim()
        .parse()
        .ok()
        .and_then(|number| within(number, what, most).ok());
    number.ok_or_else(|| no_count(text.trim(), what, most))
}

fn parse_caps(text: &str) -> Result<Vec<u32>, String> {
    let has_separator = text
        .split(',')
        .skip(1)
        .any(|part| part.starts_with('0') && part.len() >= 3);
    if has_separator {
        return Err(format!(
            "{:?} looks like one number with a thousands separator, but a comma separates caps. \
         Write it without one",
            text.trim()
        ));
    }
    let mut caps = Vec::new();
    for part in text.trim().trim_end_matches(',').split(',') {
        let (low, high) = part
            .split_once("..=")
            .or(part.split_once(".."))
            .unwrap_or((part, part));
        let low = count(low, "cap", MAX_CAP)?;
        let high = count(high, "cap", MAX_CAP)?;
        if low > high {
            return Err(format!(
                "the range {part} is empty: write the lower cap first"
            ));
        }
        caps.push(low..=high);
    }
    Ok(Caps::new(caps.into_iter().flatten())?.0)
}

fn parse_limit(text: &str) -> Result<Duration, String> {
    Ok(Limit::new(parse_duration(text)?)?.0)
}

fn parse_tokens(text: &str) -> Result<u64, String> {
    let plain = text.trim().replace('_', "").to_lowercase();
    let number = plain
        .replace('k', "e3")
        .replace('m', "e6")
        .parse::<f64>()
        .ok();
    let whole = number
        .filter(|number| *number >= 1.0 && number.fract() == 0.0)
        .map(|number| number as u64);
    whole.ok_or_else(|| no_tokens(text))
}

fn dollars(usd: f64) -> Option<Money> {
    (0.0..=1e7).contains(&usd).then(|| Money::from_usd(usd))
}

fn parse_dollars(text: &str) -> Result<Money, String> {
    let usd = text.trim().trim_start_matches('$').parse().ok();
    usd.and_then(dollars).ok_or_else(|| no_dollars(text))
}

/// The text is never repeated in the message, since it may be the key itself.
fn parse_variable(text: &str) -> Result<String, String> {
    let name = text.trim().trim_start_matches('$');
    let is_like_a_key = name.len() > 24 && name.contains(char::is_lowercase);
    match name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') && !is_like_a_key {
        true => Ok(name.to_owned()),
        false => Err("write the name of the variable that holds the key, such as GATEWAY_KEY, and not the key".into()),
    }
}

/// The address is never repeated in the message, since it may hold a secret.
fn parse_url(text: &str) -> Result<String, String> {
    let url = reqwest::Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url =
        url.ok_or("a base URL starts with http:// or https://, as in http://localhost:8080/v1")?;
    // Azure's deployments need their version, which is no secret.
    let has_other_query = url.query_pairs().any(|(name, _)| name != "api-version");
    if url.authority().contains('@') || has_other_query || url.fragment().is_some() {
        return Err(
            "a base URL is stored with the run, so it may hold no login, and no query but \
                `api-version`: put the key in its variable"
                .into(),
        );
    }
    let address = url.as_str().split('?').next().unwrap_or_default();
    // Azure's portal gives the whole address of an endpoint.
    let endpoints = ["/chat/completions", "/responses"];
    let base = endpoints
        .iter()
        .fold(address.trim_end_matches('/'), |base, end| {
            base.trim_end_matches(end)
        });
    Ok(url
        .query()
        .map_or(base.to_owned(), |query| format!("{base}?{query}")))
}

fn parse_pattern(text: &str) -> Result<String, String> {
    match regex::Regex::new(text) {
        Ok(pattern) if pattern.is_match("") => {
            Err("this pattern matches every line: write the directive's start".into())
        }
        Ok(_) => Ok(text.to_owned()),
        Err(error) => Err(format!(
            "not a regular expression: {}",
            error.to_string().lines().last().unwrap_or_default()
        )),
    }
}

fn parse_shard(text: &str) -> Result<(u32, u32), String> {
    let (index, total) = text.split_once('/').ok_or("a shard is K/N, such as 1/4")?;
    let total = count(total, "number of shards", MAX_REPEAT)?;
    Ok((count(index, "shard", total)?, total))
}

/// A command and its arguments, each a template.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
pub struct Argv(pub Vec<String>);

impl TryFrom<Vec<String>> for Argv {
    type Error = String;
    fn try_from(words: Vec<String>) -> Result<Self, String> {
        if words.first().is_none_or(String::is_empty) {
            return Err("the command is empty: list the program, then each argument".into());
        }
        Ok(Self(words))
    }
}

impl Argv {
    /// The variables that its templates read.
    pub fn variables(&self) -> Result<Vec<String>, String> {
        let each = |word: &String| {
            variables(word).map_err(|(why, _)| format!("{word:?} is not a valid template: {why}"))
        };
        Ok(self
            .0
            .iter()
            .map(each)
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .flatten()
            .collect())
    }
}

/// Patterns as in `.gitignore`.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
pub struct GlobList(pub Vec<String>);

impl TryFrom<Vec<String>> for GlobList {
    type Error = String;
    fn try_from(patterns: Vec<String>) -> Result<Self, String> {
        if let Some(pattern) = patterns.iter().find(|pattern| pattern.starts_with('!')) {
            return Err(format!(
                "{pattern:?} is negated, which globs here cannot be: use `items` with `exclude`"
            ));
        }
        // A backslash is a separator from Windows; `[[]` matches a bracket.
        let patterns: Vec<_> = patterns
            .iter()
            .map(|pattern| pattern.replace('\\', "/"))
            .collect();
        Globs::new(&patterns)
            .map(|_| Self(patterns))
            .map_err(|error| error.to_string())
    }
}
