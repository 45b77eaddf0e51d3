//! An `ask` node: one request, whose tool calls are kept and never run.

use regex::Regex;
use toml::Spanned;

use super::contract::{Field, RESERVED, Shape};
use super::file::NodeFile;
use crate::config::{Diagnostics, Source};
use crate::job::table::Use;

/// What the model is asked.
#[derive(Debug)]
pub enum Question {
    Prompt(Source),
    /// The field that holds a conversation in OpenAI's Chat form.
    Messages(String),
}

/// What an `ask` node sends, and which fields it takes from the reply.
#[derive(Debug)]
pub struct Ask {
    pub agent: String,
    pub question: Question,
    /// The fields that hold the tools to offer, and the images to show.
    pub tools: Option<String>,
    pub images: Option<String>,
    pub system: Option<Source>,
    pub temperature: Option<f64>,
    pub max_output_tokens: Option<u32>,
    pub extract: Option<Regex>,
    pub confidence: bool,
}

impl Ask {
    pub const REPLY: &str = "reply";
    pub const CONFIDENCE: &str = "confidence";
    pub const TOOL_CALLS: &str = "tool_calls";

    /// `file` is the node's table in `source`.
    pub(super) fn new(
        file: &NodeFile,
        source: &Source,
        agent: String,
        question: Question,
        system: Option<Source>,
    ) -> Result<Self, Diagnostics> {
        let is_out_of_range = |given: &&Spanned<f64>| !(0.0..=2.0).contains(given.get_ref());
        if let Some(temperature) = file.temperature.as_ref().filter(is_out_of_range) {
            return Err(source.error(
                temperature.span(),
                "the temperature is out of range",
                "choose from 0 to 2",
            ));
        }
        let extract = file
            .extract
            .as_ref()
            .map(|pattern| extractor(pattern, source));
        Ok(Self {
            agent,
            question,
            tools: file.tools.as_ref().map(|name| name.get_ref().clone()),
            images: file.images.as_ref().map(|name| name.get_ref().clone()),
            system,
            temperature: file.temperature.as_ref().map(|given| *given.get_ref()),
            max_output_tokens: file
                .max_output_tokens
                .as_ref()
                .map(|given| given.get_ref().get()),
            extract: extract.transpose()?,
            confidence: file
                .confidence
                .as_ref()
                .is_some_and(|given| *given.get_ref()),
        })
    }

    pub fn templates(&self) -> impl Iterator<Item = &Source> {
        let prompt = match &self.question {
            Question::Prompt(prompt) => Some(prompt),
            Question::Messages(_) => None,
        };
        self.system.iter().chain(prompt)
    }

    /// The fields that it sends as they are, each with what it must hold.
    pub fn sent_fields(&self) -> impl Iterator<Item = (&str, Use)> {
        let messages = match &self.question {
            Question::Prompt(_) => None,
            Question::Messages(name) => Some((name.as_str(), Use::Messages)),
        };
        let tools = self.tools.as_deref().map(|name| (name, Use::Tools));
        let images = self.images.as_deref().map(|name| (name, Use::Images));
        messages.into_iter().chain(tools).chain(images)
    }

    pub fn groups(&self) -> impl Iterator<Item = &str> {
        self.extract
            .iter()
            .flat_map(|pattern| pattern.capture_names().flatten())
    }

    /// The fields that it sets beside its contract's.
    pub(super) fn fields(&self) -> Vec<(String, Field)> {
        let texts = self
            .groups()
            .chain([Self::REPLY])
            .map(|name| (name, Shape::Text));
        let probability = Shape::Number {
            whole: false,
            min: 0.0,
            max: 1.0,
        };
        let calls = Shape::List {
            min: 0.0,
            max: f64::INFINITY,
        };
        texts
            .chain(self.tools.as_ref().map(|_| (Self::TOOL_CALLS, calls)))
            .chain(self.confidence.then_some((Self::CONFIDENCE, probability)))
            .map(|(name, shape)| (name.to_owned(), Field::required(shape)))
            .collect()
    }
}

fn extractor(pattern: &Spanned<String>, source: &Source) -> Result<Regex, Diagnostics> {
    let refuse = |why: String, remedy| source.error(pattern.span(), why, remedy);
    let regex = Regex::new(pattern.get_ref()).map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default();
        refuse(
            format!("`extract` is no regular expression: {cause}"),
            "correct it",
        )
    })?;
    let names: Vec<_> = regex.capture_names().flatten().collect();
    match names
        .iter()
        .find(|name| RESERVED.contains(name) || **name == Ask::CONFIDENCE)
    {
        Some(name) => Err(refuse(
            format!("the name `{name}` is taken"),
            "rename the group",
        )),
        None if names.is_empty() => Err(refuse(
            "`extract` has no named group, so it sets nothing".into(),
            "name what it should keep, as in `(?P<value>\\d+)`",
        )),
        None => Ok(regex),
    }
}
