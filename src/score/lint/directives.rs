//! Directives that silence the checker: which are new, which are too wide, and the file without
//! them.

use regex::Regex;
use similar::{DiffTag, TextDiff};

use crate::job::files::interpreter;
use crate::model::{CheckerFormat, CheckerSettings};

/// How one checker's suppressions are written.
pub struct Directives {
    start: Option<Regex>,
    blanket: Option<Regex>,
    is_shellcheck: bool,
}

/// What takes a directive's place. A block comment keeps its ends, and the code after it.
fn remains(directive: &str) -> String {
    if directive.starts_with('#') || directive.starts_with("//") {
        return String::new();
    }
    let opening = if directive.starts_with("/*") {
        "/* "
    } else {
        ""
    };
    let rest = directive.find("*/").map_or("", |end| &directive[end..]);
    format!("{opening}{rest}")
}

fn without(text: &str, directives: &[(usize, &str)]) -> Option<String> {
    let blank =
        |(number, line): (usize, &str)| match directives.iter().find(|(at, _)| *at == number) {
            Some((_, directive)) => {
                format!(
                    "{}{}",
                    line.replacen(directive, &remains(directive), 1).trim_end(),
                    &line[line.trim_end().len()..]
                )
            }
            None => line.to_owned(),
        };
    (!directives.is_empty()).then(|| text.split_inclusive('\n').enumerate().map(blank).collect())
}

impl Directives {
    pub fn new(settings: &CheckerSettings) -> Result<Self, regex::Error> {
        let compile = |pattern: &Option<String>| pattern.as_deref().map(Regex::new).transpose();
        let is_shellcheck = settings.format == CheckerFormat::Shellcheck;
        Ok(Self {
            start: compile(&settings.suppression)?,
            blanket: compile(&settings.blanket)?,
            is_shellcheck,
        })
    }

    /// A directive runs from the pattern's match to the end of its line.
    fn within<'a>(&self, line: &'a str) -> Option<&'a str> {
        let starts = self
            .start
            .iter()
            .chain(self.blanket.as_ref().filter(|_| !self.is_shellcheck));
        starts
            .filter_map(|start| start.find(line))
            .map(|found| found.start())
            .min()
            .map(|start| line[start..].trim_end())
    }

    /// The new directives, with their lines.
    /// One that moved is new; one on a line that was edited is not.
    fn added<'a>(&self, before: &str, after: &'a str) -> Vec<(usize, &'a str)> {
        let old: Vec<_> = before.split_inclusive('\n').collect();
        let new: Vec<_> = after.split_inclusive('\n').collect();
        let mut added = Vec::new();
        for hunk in TextDiff::from_slices(&old, &new)
            .ops()
            .iter()
            .filter(|hunk| hunk.tag() != DiffTag::Equal)
        {
            let mut had: Vec<_> = old[hunk.old_range()]
                .iter()
                .filter_map(|line| self.within(line))
                .collect();
            for (line, directive) in hunk
                .new_range()
                .filter_map(|line| Some((line, self.within(new[line])?)))
            {
                match had.iter().position(|known| *known == directive) {
                    Some(known) => drop(had.swap_remove(known)),
                    None => added.push((line, directive)),
                }
            }
        }
        added
    }

    /// `after` without its new directives, if it has any.
    pub fn blanked(&self, before: &str, after: &str) -> Option<String> {
        without(after, &self.added(before, after))
    }

    /// `text` without any directive that disables a finding, if it has one.
    pub fn stripped(&self, text: &str) -> Option<String> {
        let mut all = self.added("", text);
        all.retain(|(_, directive)| !self.is_shellcheck || directive.contains("disable="));
        without(text, &all)
    }

    /// Why the edit changed the rules of the check instead of the code.
    pub fn evasion(&self, before: &str, after: &str) -> Option<String> {
        let is_blanket = |directive: &&str| {
            self.blanket
                .as_ref()
                .is_some_and(|blanket| blanket.is_match(directive))
        };
        if let Some(directive) = self
            .added(before, after)
            .into_iter()
            .map(|(_, directive)| directive)
            .find(is_blanket)
        {
            return Some(format!("a blanket disable: {directive}"));
        }
        if !self.is_shellcheck {
            return None;
        }
        let had = self.file_wide(before, "disable=");
        if let Some(code) = self
            .file_wide(after, "disable=")
            .into_iter()
            .find(|code| !had.contains(code))
        {
            return Some(format!("a file-wide disable of {code}"));
        }
        // A script that named no shell may be given one: ShellCheck asks for that.
        let dialect = |text| {
            self.file_wide(text, "shell=")
                .into_iter()
                .next()
                .or(interpreter(text))
        };
        let changed = |was: Option<&str>, is: Option<&str>| {
            was.filter(|was| Some(*was) != is)
                .map(|was| format!("its dialect changed from {was} to {}", is.unwrap_or("none")))
        };
        changed(dialect(before), dialect(after))
            .or_else(|| changed(interpreter(before), interpreter(after)))
    }

    /// The values of a key in the directives above the first command, which apply to the whole
    /// file.
    fn file_wide<'a>(&self, text: &'a str, key: &str) -> Vec<&'a str> {
        let head = text
            .trim_start_matches('\u{feff}')
            .lines()
            .map(str::trim)
            .take_while(|line| line.is_empty() || line.starts_with('#'));
        let settings = head
            .filter_map(|line| self.within(line))
            .flat_map(str::split_whitespace);
        settings
            .filter_map(|setting| setting.strip_prefix(key))
            .flat_map(|values| values.trim_matches(['"', '\'']).split(','))
            .collect()
    }
}
