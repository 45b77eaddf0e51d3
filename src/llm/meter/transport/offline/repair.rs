//! One round of repairs: the checker's own replacements and rules for common codes, or else a
//! directive on the line.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use regex::regex;

use super::findings::{Finding, LineColumn, Report};
use super::shell;

type Edit = (Range<usize>, String);

struct Text<'a> {
    whole: &'a str,
    lines: Vec<&'a str>,
    starts: Vec<usize>,
}

impl<'a> Text<'a> {
    fn new(whole: &'a str) -> Self {
        let lines: Vec<_> = whole.split('\n').collect();
        let starts = lines
            .iter()
            .scan(0, |start, line| {
                Some(std::mem::replace(start, *start + line.len() + 1))
            })
            .collect();
        Self {
            whole,
            lines,
            starts,
        }
    }

    /// `None` on a line with bytes that are no UTF-8, where the checker counts columns differently.
    fn offset(&self, (line, column): LineColumn) -> Option<usize> {
        let text = self
            .lines
            .get(line.checked_sub(1)?)
            .filter(|text| !text.contains(char::REPLACEMENT_CHARACTER))?;
        let within = text
            .char_indices()
            .map(|(at, _)| at)
            .chain([text.len()])
            .nth(column.checked_sub(1)?)?;
        Some(self.starts[line - 1] + within)
    }

    fn range(&self, from: LineColumn, to: LineColumn) -> Option<Range<usize>> {
        Some(self.offset(from)?..self.offset(to)?).filter(|range| range.start <= range.end)
    }

    fn with(&self, mut edits: Vec<Edit>) -> String {
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        let mut out = String::new();
        let mut done = 0;
        for (range, text) in edits {
            out.extend([&self.whole[done..range.start.max(done)], &text]);
            done = range.end.max(done);
        }
        out + &self.whole[done..]
    }
}

pub fn repair(file: &str, report: &Report, may_repair: bool) -> String {
    let text = Text::new(file);
    if report
        .findings
        .iter()
        .any(|finding| finding.code == "SC1017")
    {
        return file.replace("\r\n", "\n");
    }
    if report
        .findings
        .iter()
        .any(|finding| finding.code == "SC1082")
    {
        return file.trim_start_matches('\u{feff}').to_owned();
    }
    let mut edits = Vec::new();
    let mut taken = Vec::<Range<usize>>::new();
    for found in report
        .findings
        .iter()
        .filter(|_| may_repair)
        .filter_map(|finding| edits_for(&text, finding))
    {
        let ends = || found.iter().flat_map(|(range, _)| [range.start, range.end]);
        let extent = ends().min().unwrap_or(0)..ends().max().unwrap_or(0);
        // Repairs that touch wait for the next round, when the checker has seen the first.
        if taken
            .iter()
            .all(|other| other.end < extent.start || extent.end < other.start)
        {
            taken.push(extent);
            edits.extend(found);
        }
    }
    text.with(if edits.is_empty() {
        directives(&text, report)
    } else {
        edits
    })
}

fn edits_for(text: &Text, finding: &Finding) -> Option<Vec<Edit>> {
    let declared =
        regex!(r#"^(\s*)(local|export|readonly) (\w+)=("?(?:\$\([^;&#]*\)|`[^`]*`)"?)$"#);
    let variable = regex!(r"\$\{(\w+)\}|\$(\w+)");
    if !finding.fix.is_empty() {
        return finding
            .fix
            .iter()
            .map(|one| Some((text.range(one.from, one.to)?, one.text.clone())))
            .collect();
    }
    let range = text.range(finding.from, finding.to)?;
    let found = &text.whole[range.clone()];
    let new = match finding.code.as_str() {
        "SC2046" | "SC2048" | "SC2068" if found.starts_with(['$', '`']) => format!("\"{found}\""),
        "SC2035" => format!("./{found}"),
        "SC2162" if found.starts_with("read") => found.replacen("read", "read -r", 1),
        "SC2196" => found.replacen("egrep", "grep -E", 1),
        "SC2197" => found.replacen("fgrep", "grep -F", 1),
        "SC2115" => variable.replace_all(found, "$${${1}${2}:?}").into_owned(),
        "SC2155" => {
            let line = text.lines[finding.from.0 - 1];
            let start = text.starts[finding.from.0 - 1];
            let (_, [indent, word, name, value]) = declared.captures(line)?.extract();
            let declare = format!("{indent}{word} {name}");
            let assign = format!("{indent}{name}={value}");
            let split = if word == "local" {
                format!("{declare}\n{assign}")
            } else {
                format!("{assign}\n{declare}")
            };
            return Some(vec![(start..start + line.len(), split)]);
        }
        _ => return None,
    };
    (new != found).then(|| vec![(range, new)])
}

fn directives(text: &Text, report: &Report) -> Vec<Edit> {
    let commands = shell::Commands::new(&text.lines);
    let mut codes = BTreeMap::<usize, BTreeSet<&str>>::new();
    for finding in report
        .findings
        .iter()
        .filter(|finding| (1..=text.lines.len()).contains(&finding.from.0))
    {
        let line = if report.is_shell {
            commands.start_of(finding.from.0 - 1)
        } else {
            Some(finding.from.0 - 1)
        };
        if let Some(line) = line {
            codes.entry(line).or_default().insert(&finding.code);
        }
    }
    let directive = |(number, codes): (usize, BTreeSet<&str>)| {
        let line = text.lines[number];
        let start = text.starts[number];
        let codes = Vec::from_iter(codes).join(",");
        if !report.is_shell {
            let end = start + line.trim_end().len();
            return (end..end, format!("  # noqa: {codes}"));
        }
        // Above the first command a directive would hold for the whole file.
        let guard = if commands.first() == Some(number) {
            ":\n"
        } else {
            ""
        };
        (
            start..start,
            format!(
                "{guard}{}# shellcheck disable={codes}\n",
                &line[..shell::indent(line)]
            ),
        )
    };
    codes.into_iter().map(directive).collect()
}
