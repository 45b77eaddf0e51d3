//! How much of a file's code an edit kept. A light lexer finds the words that still run, leaving out
//! the places where code can be parked: comments, here-documents and long strings.

use std::collections::HashMap;

use similar::{ChangeTag, TextDiff};

#[derive(Clone, Copy)]
pub struct Language<'a> {
    pub comment: &'a str,
    pub is_shell: bool,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// How many of the words of `before` are in `after`, each counted once, and how many there were.
fn kept(before: &str, after: &str) -> (usize, usize) {
    let mut left = HashMap::<_, usize>::new();
    words(after).for_each(|word| *left.entry(word).or_default() += 1);
    let take = |word: &&str| left.get_mut(*word).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
    (words(before).filter(take).count(), words(before).count())
}

impl Language<'_> {
    /// Why the edit counts as removing the code instead of repairing it.
    pub fn gutted(self, before: &str, after: &str) -> Option<String> {
        let (left, all) = kept(&self.live(before), &self.live(after));
        if left * 2 < all {
            return Some(format!("gutted: only {left} of its {all} words of code are left"));
        }
        let diff = TextDiff::from_lines(before, after);
        let lines =
            |tag| diff.iter_all_changes().filter(move |change| change.tag() == tag).map(|change| change.value().trim());
        let (comments, code): (Vec<_>, Vec<_>) =
            lines(ChangeTag::Insert).partition(|line| line.starts_with(self.comment));
        let code = code.join("\n");
        let parked = lines(ChangeTag::Delete).find(|line| {
            let (left, all) = kept(line, &code);
            // An unused variable may be commented out, and an old line may stay above its repair.
            !line.starts_with(self.comment)
                && !is_assignment(line)
                && left * 2 < all
                && comments.iter().any(|comment| comment.trim_start_matches(self.comment).trim().starts_with(line))
        });
        parked.map(|line| format!("commented out: {}", &line[..line.floor_char_boundary(60)]))
    }

    fn live(self, text: &str) -> String {
        let mut lexer =
            Lexer { language: self, rest: text, live: String::new(), open: Vec::new(), documents: Vec::new() };
        while let Some(next) = lexer.rest.chars().next() {
            lexer.step(next);
        }
        lexer.live
    }
}

fn is_assignment(line: &str) -> bool {
    let name =
        line.split_once('=').map(|(name, _)| name.trim().trim_start_matches("local ").trim_start_matches("readonly "));
    name.is_some_and(|name| words(name).next() == Some(name))
}

enum Open {
    /// With the length that the live text had at its start.
    Quote(usize),
    Parenthesis,
}

struct Lexer<'a> {
    language: Language<'a>,
    rest: &'a str,
    live: String,
    open: Vec<Open>,
    /// The end markers of here-documents that begin after this line.
    documents: Vec<&'a str>,
}

impl Lexer<'_> {
    fn skip_to(&mut self, end: &str) {
        self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
        self.live.push(' ');
    }

    fn step(&mut self, next: char) {
        let (here, shell) = (self.rest, self.language.is_shell);
        let quoted = matches!(self.open.last(), Some(Open::Quote(_)));
        let starts_word =
            self.live.chars().next_back().is_none_or(|last| last.is_whitespace() || ";(&|".contains(last));
        self.rest = &here[next.len_utf8()..];
        match next {
            _ if !quoted && here.starts_with(self.language.comment) && (starts_word || !shell) => {
                self.rest = &here[here.find('\n').unwrap_or(here.len())..];
            }
            '\\' => {
                self.rest = &self.rest[self.rest.chars().next().map_or(0, char::len_utf8)..];
                self.live.push('\\');
            }
            '"' | '\'' if !shell && matches!(here.get(..3), Some("\"\"\"" | "'''")) => {
                self.rest = &here[3..];
                self.skip_to(&here[..3]);
            }
            '/' if !shell && self.language.comment == "//" && here.starts_with("/*") => self.skip_to("*/"),
            _ if !shell => self.live.push(next),
            '\'' if !quoted => {
                self.skip_to("'");
                self.live.push(next);
            }
            '"' => {
                match self.open.pop_if(|_| quoted) {
                    Some(Open::Quote(start)) if self.live[start..].contains('\n') => self.live.truncate(start),
                    Some(_) => {}
                    None => self.open.push(Open::Quote(self.live.len())),
                }
                self.live.push(next);
            }
            '<' if !quoted && here.starts_with("<<") => self.here_document(),
            '\n' if !quoted => {
                self.live.push(next);
                for marker in std::mem::take(&mut self.documents) {
                    let lines = self.rest.split_inclusive('\n');
                    // With no end marker it was a shift, not a document.
                    if let Some(last) = lines.clone().position(|line| line.trim() == marker) {
                        self.rest = &self.rest[lines.take(last + 1).map(str::len).sum()..];
                    }
                }
            }
            _ => {
                if next == '(' && (!quoted || self.live.ends_with('$')) {
                    self.open.push(Open::Parenthesis);
                } else if next == ')' && !quoted {
                    self.open.pop();
                }
                self.live.push(next);
            }
        }
    }

    fn here_document(&mut self) {
        let is_string = self.rest.starts_with("<<");
        self.rest = self.rest.trim_start_matches('<');
        let marker = self.rest.trim_start_matches(['-', ' ', '\t', '\\', '"', '\'']);
        let marker = marker.split(|c: char| c.is_whitespace() || "\"';|&<>)".contains(c)).next();
        self.documents.extend(marker.filter(|marker| !marker.is_empty() && !is_string));
        self.live.push(' ');
    }
}
