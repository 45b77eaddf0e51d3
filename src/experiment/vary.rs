//! `[vary]` and `--vary`: the keys, their values, and every combination of them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::error::{Error, invalid};
use crate::graph::arm::plain;
use crate::model::Fields;

pub const MAX_VARIANTS: usize = 10_000;

/// The values to try, by key.
#[derive(Default)]
pub struct Vary(BTreeMap<String, Vec<Value>>);

/// The agent and the setting that a key such as `agents.small.model` names.
pub fn agent_setting(key: &str) -> Option<(&str, &str)> {
    key.strip_prefix("agents.")?.split_once('.')
}

/// `name[key=value,key=value]`, or the name alone without settings.
pub fn label(name: &str, settings: &Fields) -> String {
    let setting = |(key, value)| format!("{key}={}", plain(value));
    let settings: Vec<_> = BTreeMap::from_iter(settings)
        .into_iter()
        .map(setting)
        .collect();
    match settings.is_empty() {
        true => name.to_owned(),
        false => format!("{name}[{}]", settings.join(",")),
    }
}

/// A flag's value: a number or a truth value if it reads as one, and else text.
fn typed(text: &str) -> Value {
    let text = text.trim();
    let number = || text.parse::<f64>().ok().filter(|number| number.is_finite());
    match serde_json::from_str(text) {
        Ok(value @ (Value::Number(_) | Value::Bool(_) | Value::String(_))) => value,
        _ => number().map_or(text.into(), Value::from),
    }
}

impl Vary {
    /// A flag replaces the file's values for its key.
    pub fn new(file: Fields, flags: &[String]) -> Result<Self, Error> {
        let mut vary = Self::default();
        for (key, values) in file {
            vary.add(&key, values)?;
        }
        let mut given = BTreeMap::<_, Vec<_>>::new();
        for flag in flags {
            let Some((key, values)) = flag.split_once('=') else {
                return invalid(format!(
                    "--vary takes KEY=A,B, as in threshold=0.5,0.9, and not {flag:?}"
                ));
            };
            let values = values.split(',').filter(|value| !value.trim().is_empty());
            given
                .entry(key.trim())
                .or_default()
                .extend(values.map(typed));
        }
        for (key, values) in given {
            vary.add(key, values.into())?;
        }
        Ok(vary)
    }

    fn add(&mut self, key: &str, values: Value) -> Result<(), Error> {
        let values = match values {
            // TOML reads a dotted key without quotes as tables within tables.
            Value::Object(inner) => {
                let mut inner = inner.into_iter();
                return inner
                    .try_for_each(|(name, nested)| self.add(&format!("{key}.{name}"), nested));
            }
            Value::Array(values) => values,
            single => vec![single],
        };
        if values.is_empty() {
            return invalid(format!(
                "`{key}` is varied over no values. List at least one"
            ));
        }
        let mut seen = std::collections::HashSet::new();
        let spelling = |value: &Value| {
            value
                .as_f64()
                .map_or(plain(value), |number| number.to_string())
        };
        if let Some(twice) = values.iter().find(|value| !seen.insert(spelling(value))) {
            return invalid(format!(
                "`{key}` is varied over {twice} twice, which would be paid for twice. Remove one"
            ));
        }
        let key = key.strip_prefix("params.").unwrap_or(key);
        self.0.insert(key.to_owned(), values);
        Ok(())
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// How many combinations the keys have that `is_used`.
    pub fn count(&self, is_used: impl Fn(&str) -> bool) -> usize {
        let used = self.0.iter().filter(|(key, _)| is_used(key));
        used.fold(1, |count, (_, values)| count.saturating_mul(values.len()))
    }

    pub fn combinations(&self, is_used: impl Fn(&str) -> bool) -> Vec<Fields> {
        let mut all = vec![Fields::new()];
        for (key, values) in self.0.iter().filter(|(key, _)| is_used(key)) {
            let with = |settings: &Fields, value: &Value| {
                let mut settings = settings.clone();
                settings.insert(key.clone(), value.clone());
                settings
            };
            all = (all.iter())
                .flat_map(|settings| values.iter().map(move |value| with(settings, value)))
                .collect();
        }
        all
    }
}
