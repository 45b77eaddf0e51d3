//! A tool's arguments, as a model wrote them.

use std::io;

use serde_json::Value;

/// A mistake that the model is told of.
pub fn refuse<T>(why: impl Into<String>) -> io::Result<T> {
    Err(io::Error::other(why.into()))
}

/// The JSON of one tool call.
#[derive(Clone, Copy)]
pub struct Input<'a>(pub &'a Value);

impl<'a> Input<'a> {
    pub fn text(self, key: &str) -> io::Result<&'a str> {
        match self.0[key].as_str() {
            Some(text) => Ok(text),
            None => refuse(format!("`{key}` must be a string")),
        }
    }

    /// Some models fill in every argument, with null or an empty text for one that they leave out.
    fn has(self, key: &str) -> bool {
        !self.0[key].is_null() && self.0[key] != ""
    }

    pub fn optional_text(self, key: &str) -> io::Result<Option<&'a str>> {
        self.has(key).then(|| self.text(key)).transpose()
    }

    /// Gemini may write 5 as 5.0, and small models write it as a text. Zero counts as left out.
    pub fn optional_count(self, key: &str) -> io::Result<Option<usize>> {
        let value = &self.0[key];
        match value.as_f64().or_else(|| value.as_str()?.parse().ok()) {
            Some(number) if number >= 0.0 => Ok(Some(number as usize).filter(|count| *count > 0)),
            _ if self.has(key) => refuse(format!("`{key}` must be a positive number")),
            _ => Ok(None),
        }
    }
}
