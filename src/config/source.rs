//! A file that a user wrote, and complaints that point into it.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;

use super::text::{open_text, why_unreadable};

/// A range of bytes in a file.
pub type Span = Range<usize>;

/// A file's text, under the name that complaints give it.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

/// Complaints, each rendered with its file, line and remedy.
#[derive(Debug, Default, thiserror::Error)]
pub struct Diagnostics(Vec<String>);

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // Whoever prints an error supplies the first "error: ".
        f.write_str(self.0.join("\n\n").trim_start_matches("error: "))
    }
}

impl Diagnostics {
    pub fn add(&mut self, more: Self) {
        for one in more.0 {
            if !self.0.contains(&one) {
                self.0.push(one);
            }
        }
    }

    pub fn into_result(self) -> Result<(), Self> {
        if self.0.is_empty() { Ok(()) } else { Err(self) }
    }
}

impl Source {
    /// Gives the same text whichever byte-order mark and line ends an editor saved it with.
    pub fn read(path: &Path) -> Result<Self, String> {
        let text = open_text(path).and_then(std::io::read_to_string);
        Ok(Self {
            name: path.display().to_string(),
            text: text
                .map_err(|error| why_unreadable(&error))?
                .replace("\r\n", "\n"),
        })
    }

    pub fn error(
        &self,
        span: Span,
        message: impl AsRef<str>,
        remedy: impl AsRef<str>,
    ) -> Diagnostics {
        let inside = |offset: usize| self.text.floor_char_boundary(offset);
        let place =
            AnnotationKind::Primary.span(inside(span.start)..inside(span.end.max(span.start)));
        let snippet = Snippet::source(&self.text)
            .path(&self.name)
            .annotation(place);
        let report = Level::ERROR
            .primary_title(message.as_ref())
            .element(snippet);
        Diagnostics(vec![
            Renderer::plain().render(&[report.element(Level::HELP.message(remedy.as_ref()))]),
        ])
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Diagnostics> {
        toml::from_str(&self.text).map_err(|error| {
            let span = error.span().unwrap_or(0..0);
            let message = error.message();
            let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
            match (message.split(" `").next(), quoted.split_first()) {
                (Some("unknown field"), Some((key, known))) => self.error(
                    span,
                    format!("unknown key `{key}`"),
                    nearest(key, known.iter().copied()),
                ),
                (Some("unknown variant"), Some((value, known))) => self.error(
                    span,
                    format!("unknown value `{value}`"),
                    nearest(value, known.iter().copied()),
                ),
                (Some("missing field"), Some((key, _))) => self.error(
                    span,
                    format!("the key `{key}` is missing"),
                    format!("add `{key} = ...`"),
                ),
                _ => self.error(span.clone(), message, self.syntax_remedy(span.start)),
            }
        })
    }

    fn syntax_remedy(&self, offset: usize) -> &'static str {
        let line = self.text[..self.text.floor_char_boundary(offset)]
            .matches('\n')
            .count();
        match self.text.lines().nth(line).unwrap_or_default() {
            line if line.contains(['“', '”', '‘', '’']) => {
                "replace the curly quotes with straight ones"
            }
            line if line.contains('\u{a0}') => "replace the no-break spaces with plain ones",
            line if line.contains('\\') => {
                "a backslash needs single quotes around its text; paths may also use `/`"
            }
            _ => "correct this place; in TOML, text needs quotes and a list needs brackets",
        }
    }
}

/// A remedy for a name that is not among `known`.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_CHOICES: usize = 30;
    let known: Vec<_> = known.into_iter().collect();
    let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    let shown = known
        .iter()
        .take(MOST_CHOICES)
        .map(|name| format!("`{name}`"));
    let more =
        (known.len() > MOST_CHOICES).then(|| format!("and {} more", known.len() - MOST_CHOICES));
    let choices = Vec::from_iter(shown.chain(more)).join(", ");
    match known
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
    {
        Some(best) if likeness(best) > 0.75 => format!("did you mean `{best}`?"),
        Some(_) => format!("the choices here are {choices}"),
        None => "remove it: there is nothing to choose from here".into(),
    }
}

/// A path from a user's file, which may have been written on Windows.
pub fn portable_path(text: &str) -> PathBuf {
    text.replace('\\', "/").into()
}

/// `90s`, `1.5m`, `250ms`; a bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let seconds = text
        .trim()
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .or_else(|| humantime::parse_duration(text.trim()).ok())
        .ok_or_else(|| format!("{text:?} is not a duration such as 90s, 5m or 250ms"))
}
