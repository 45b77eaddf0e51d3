//! What a report says, in no format yet. All of it is plain text, which each format escapes.

use std::collections::HashMap;

use regex::regex;

use crate::report::wording::words::{NO_SPREAD, UNKNOWN};

/// A drawing, and what it shows in words.
pub struct Chart {
    pub svg: String,
    pub alternative: String,
}

/// A report as a list of blocks.
#[derive(Clone, Default)]
pub struct Document(pub(in crate::report) Vec<Block>);

#[derive(Clone)]
pub(in crate::report) enum Block {
    /// The answer.
    Lead(String),
    /// Something that limits the figures.
    Notice(String),
    Heading(String),
    Paragraph(String),
    /// Small print, such as what a term means.
    Note(String),
    List(Vec<String>),
    Table(Table),
    Code {
        language: &'static str,
        text: String,
    },
    /// For HTML only. `svg` is markup that the charts have already escaped.
    Chart {
        svg: String,
        caption: String,
        /// What the chart shows, for a reader who cannot see it.
        alternative: String,
    },
    /// For HTML only: a search box over this JSON, which holds no `<`.
    Finder(String),
    Fold(Fold),
}

#[derive(Clone)]
pub(in crate::report) struct Table {
    /// The first is the head.
    pub rows: Vec<Vec<String>>,
    /// For each row below the head, the fold to which its first cell leads. May be empty.
    pub links: Vec<Option<Anchor>>,
}

impl Table {
    /// Whether each row starts with an arm's name, which may be too long to share a line.
    pub fn is_by_arm(&self) -> bool {
        self.rows[0][0] == "arm"
    }
}

/// A part that is folded away where the format can.
#[derive(Clone)]
pub(in crate::report) struct Fold {
    pub title: String,
    pub anchor: Option<Anchor>,
    pub inner: Document,
}

/// Places among the run's arms and items, so that no text of a user's gets into an address.
#[derive(Clone, Copy)]
pub(in crate::report) enum Anchor {
    Arm(usize),
    Item { arm: usize, item: usize },
}

/// A stretch of a sentence.
pub(in crate::report) enum Span<'a> {
    Plain(&'a str),
    /// It stood between backticks.
    Code(&'a str),
}

/// Backticks mark code only around whole words, so that those in a file's name stay as they are.
pub(in crate::report) fn spans(text: &str) -> Vec<Span<'_>> {
    let code_pattern = regex!("(?:^|[ (])`([^`]+)`");
    let mut spans = Vec::new();
    let mut done = 0;
    for code in code_pattern
        .captures_iter(text)
        .filter_map(|found| found.get(1))
    {
        let next = text[code.end() + 1..].chars().next();
        if next.is_none_or(|c| " .,:;)".contains(c)) {
            spans.push(Span::Plain(&text[done..code.start() - 1]));
            spans.push(Span::Code(code.as_str()));
            done = code.end() + 1;
        }
    }
    spans.push(Span::Plain(&text[done..]));
    spans
}

/// Characters that move the cursor or turn the text around, instead of showing.
pub(in crate::report) fn is_hidden(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn spell_out(text: &str, kept: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) && !kept.contains(&c) {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
    }
    shown
}

/// Text of many lines, with all else that could steer a terminal spelt out.
pub fn visible(text: &str) -> String {
    spell_out(text, &['\n', '\t'])
}

pub(in crate::report) fn one_line(text: impl AsRef<str>) -> String {
    spell_out(text.as_ref(), &[])
}

/// Whether a column holds figures, which line up on the right.
pub(in crate::report) fn is_numeric(rows: &[Vec<String>], column: usize) -> bool {
    let is_figure = |cell: &str| {
        ["", "-", UNKNOWN, NO_SPREAD].contains(&cell)
            || cell
                .trim_start_matches(['-', '+', '$', '≥', ' '])
                .starts_with(|c: char| c.is_ascii_digit())
    };
    column > 0
        && 2 * rows[1..]
            .iter()
            .filter(|row| is_figure(&row[column]))
            .count()
            >= rows.len() - 1
}

impl Document {
    pub fn lead(&mut self, text: impl AsRef<str>) {
        self.0.push(Block::Lead(one_line(text)));
    }

    pub fn notice(&mut self, text: impl AsRef<str>) {
        self.0.push(Block::Notice(one_line(text)));
    }

    pub fn heading(&mut self, text: impl AsRef<str>) {
        self.0.push(Block::Heading(one_line(text)));
    }

    pub fn paragraph(&mut self, text: impl AsRef<str>) {
        self.0.push(Block::Paragraph(one_line(text)));
    }

    /// Shows the first `most`, and says how many more there are.
    pub fn list(&mut self, items: impl IntoIterator<Item = impl AsRef<str>>, most: usize) {
        let mut items = items.into_iter();
        let mut shown: Vec<_> = items.by_ref().take(most).map(one_line).collect();
        shown.extend(
            Some(items.count())
                .filter(|more| *more > 0)
                .map(|more| format!("and {more} more")),
        );
        self.0
            .extend((!shown.is_empty()).then_some(Block::List(shown)));
    }

    /// A table without rows is left out.
    pub fn table<R: IntoIterator<Item = String>>(
        &mut self,
        head: impl IntoIterator<Item = impl AsRef<str>>,
        rows: impl IntoIterator<Item = R>,
    ) {
        let mut all = vec![head.into_iter().map(one_line).collect()];
        all.extend(
            rows.into_iter()
                .map(|row| row.into_iter().map(one_line).collect()),
        );
        if all.len() > 1 {
            self.0.push(Block::Table(Table {
                rows: all,
                links: Vec::new(),
            }));
        }
    }

    /// Makes each row of the table that was just added lead to a fold.
    pub(in crate::report) fn link_rows(&mut self, links: impl IntoIterator<Item = Option<Anchor>>) {
        if let Some(Block::Table(table)) = self.0.last_mut() {
            table.links = links.into_iter().collect();
        }
    }

    pub(in crate::report) fn note(&mut self, text: impl AsRef<str>) {
        self.0.push(Block::Note(one_line(text)));
    }

    pub fn code(&mut self, language: &'static str, text: &str) {
        self.0.push(Block::Code {
            language,
            text: visible(text.trim_end()),
        });
    }

    pub(in crate::report) fn chart(&mut self, chart: Chart, caption: impl AsRef<str>) {
        self.0.push(Block::Chart {
            svg: chart.svg,
            caption: one_line(caption),
            alternative: one_line(chart.alternative),
        });
    }

    pub(in crate::report) fn finder(&mut self, json: String) {
        self.0.push(Block::Finder(json));
    }

    /// Replaces each key by its value in sentences and tables. Code stays as it is, to be pasted.
    pub(in crate::report) fn replace(&mut self, names: &HashMap<&str, String>) {
        for block in &mut self.0 {
            let texts: Vec<_> = match block {
                Block::Lead(text) | Block::Notice(text) | Block::Paragraph(text) => vec![text],
                Block::Table(table) => table.rows.iter_mut().flatten().collect(),
                _ => Vec::new(),
            };
            for text in texts {
                let span = |span| match span {
                    Span::Plain(plain) => {
                        names.iter().fold(plain.to_owned(), |text, (name, short)| {
                            text.replace(name, &one_line(short))
                        })
                    }
                    Span::Code(code) => format!("`{code}`"),
                };
                *text = spans(text).into_iter().map(span).collect();
            }
        }
    }

    /// A fold with nothing in it is left out.
    pub(in crate::report) fn details(
        &mut self,
        title: impl AsRef<str>,
        fill: impl FnOnce(&mut Self),
    ) {
        let mut inner = Self::default();
        fill(&mut inner);
        if !inner.0.is_empty() {
            self.fold(title, None, inner);
        }
    }

    pub(in crate::report) fn fold(
        &mut self,
        title: impl AsRef<str>,
        anchor: Option<Anchor>,
        inner: Self,
    ) {
        let title = one_line(title);
        self.0.push(Block::Fold(Fold {
            title,
            anchor,
            inner,
        }));
    }

    /// A section with nothing in it is left out.
    pub(in crate::report) fn section(
        &mut self,
        heading: impl AsRef<str>,
        fill: impl FnOnce(&mut Self),
    ) {
        let mut inner = Self::default();
        fill(&mut inner);
        if !inner.0.is_empty() {
            self.heading(heading);
            self.0.append(&mut inner.0);
        }
    }
}
