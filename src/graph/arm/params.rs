//! An arm's parameters: `"$name"` in its file, and `params.name` in its templates.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::config::{Diagnostics, Source, Span, nearest, variables};
use crate::model::Fields;

/// The variable under which a template sees the parameters.
pub const VARIABLE: &str = "params";

static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\w+$").expect("a valid pattern"));
static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\{[{%][^}]*\}"#).expect("a valid pattern"));
static ACCESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\bparams(?:\.|\[['"])(\w+)"#).expect("a valid pattern"));

#[derive(Deserialize)]
struct Declarations {
    #[serde(default)]
    params: BTreeMap<Spanned<String>, Value>,
}

/// The parameters of an arm, while its files are read.
#[derive(Default)]
pub struct Params {
    /// What a variant sets.
    given: Fields,
    /// The value of each that the current file or one around it declares. The outer default wins.
    pub declared: Fields,
    pub used: Fields,
}

/// A text such as `"$threshold"`, and where it stands.
struct Placeholder {
    name: String,
    span: Span,
    /// It is an argument of a command, where `$NAME` may be meant as it is written.
    is_argument: bool,
}

fn gather(value: &Spanned<DeValue>, is_argument: bool, found: &mut Vec<Placeholder>) {
    match value.get_ref() {
        DeValue::String(text) => {
            let name = text.strip_prefix('$').filter(|name| NAME.is_match(name));
            found.extend(name.map(|name| Placeholder {
                name: name.to_owned(),
                span: value.span(),
                is_argument,
            }));
        }
        DeValue::Array(all) => all
            .iter()
            .for_each(|inner| gather(inner, is_argument, found)),
        DeValue::Table(table) => {
            for (key, inner) in table {
                gather(inner, key.get_ref() == "run", found);
            }
        }
        _ => {}
    }
}

/// A value as a user would type it: a text without its quotes.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or(value.to_string(), str::to_owned)
}

impl Params {
    pub fn new(given: Fields) -> Self {
        Self {
            given,
            ..Self::default()
        }
    }

    /// Takes in the file's `[params]`, and gives the file with each value in its place.
    pub fn fill(&mut self, mut source: Source) -> Result<Source, Diagnostics> {
        let declarations: Declarations = source.parse()?;
        for (name, default) in declarations.params {
            if !NAME.is_match(name.get_ref()) || default.is_object() {
                let remedy = "write `NAME = VALUE`, with letters, digits and `_` in the name";
                let message = format!("`{name}` is not a parameter with a default");
                return Err(source.error(name.span(), message, remedy));
            }
            let value = self.given.get(name.get_ref()).cloned().unwrap_or(default);
            self.declared.entry(name.into_inner()).or_insert(value);
        }
        if self.declared.is_empty() {
            return Ok(source);
        }
        let mut found = Vec::new();
        let file = DeTable::parse(&source.text).map(Spanned::into_inner);
        for (key, value) in file.iter().flatten() {
            if key.get_ref() != VARIABLE {
                gather(value, false, &mut found);
            }
        }
        drop(file);
        // From the end, so that the places before each stay right.
        found.sort_by_key(|reference| std::cmp::Reverse(reference.span.start));
        for reference in found {
            if reference.is_argument && !self.declared.contains_key(&reference.name) {
                continue;
            }
            let value = self.take(&reference.name, &source, reference.span.clone())?;
            let literal = match toml::Value::try_from(&value) {
                Ok(literal) if !reference.is_argument => literal,
                _ => plain(&value).into(),
            };
            source
                .text
                .replace_range(reference.span, &literal.to_string());
        }
        Ok(source)
    }

    /// What these templates see as `params`, if they ask. `span` is their node's place in `source`.
    pub fn for_templates<'a>(
        &mut self,
        templates: impl Iterator<Item = &'a str>,
        source: &Source,
        span: &Span,
    ) -> Result<Option<Fields>, Diagnostics> {
        if self.declared.is_empty() {
            return Ok(None);
        }
        let asks = |text: &&str| variables(text).is_ok_and(|names| names.contains(VARIABLE));
        let mut seen = None;
        for text in templates.filter(asks) {
            let tags = MENTION.find_iter(text);
            for access in tags.flat_map(|tag| ACCESS.captures_iter(tag.as_str())) {
                self.take(&access[1], source, span.clone())?;
            }
            seen = Some(self.declared.clone());
        }
        Ok(seen)
    }

    fn take(&mut self, name: &str, source: &Source, span: Span) -> Result<Value, Diagnostics> {
        let Some(value) = self.declared.get(name) else {
            let remedy = nearest(name, self.declared.keys().map(String::as_str));
            return Err(source.error(span, format!("`[params]` has no `{name}`"), remedy));
        };
        self.used.insert(name.to_owned(), value.clone());
        Ok(value.clone())
    }
}
