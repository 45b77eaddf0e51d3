//! Finding things in what a model or a program wrote.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Deserializer, Value};

/// How open models mark their thinking, where the server does not take it out of the text.
const OPENS: &str =
    r"<(?:seed:)?(?:think|thinking|thought)>|\[THINK\]|◁think▷|<\|channel\|>analysis";
const CLOSES: &str =
    r"</(?:seed:)?(?:think|thinking|thought)>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>";

static MARK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("(?i)(?P<opens>{OPENS})|{CLOSES}")).expect("a valid pattern")
});

/// The index in a text at which its last thinking ends.
pub fn end_of_thinking(text: &str) -> Option<usize> {
    let closing = MARK
        .captures_iter(text)
        .filter(|mark| mark.name("opens").is_none());
    closing.last().map(|mark| mark.get_match().end())
}

/// A reply without the model's thinking. Thinking that never ends leaves no answer.
pub fn without_thinking(text: &str) -> Cow<'_, str> {
    let mut answer = String::new();
    let mut done = 0;
    let mut opened = None;
    for mark in MARK.captures_iter(text) {
        let place = mark.get_match();
        match (mark.name("opens").is_some(), opened) {
            // The reply speaks of the tag.
            _ if opened.is_none() && text[..place.start()].ends_with('`') => {}
            (true, None) => opened = Some(place.start()),
            (true, Some(_)) => {}
            (false, start) => {
                // A chat template may have opened the thinking, which then has only its end.
                answer += start.map_or("", |start| &text[done..start]);
                done = place.end();
                opened = None;
            }
        }
    }
    let is_unfinished = opened.is_some_and(|start| text[done..start].trim().is_empty());
    if done == 0 && !is_unfinished {
        return text.into();
    }
    answer += if is_unfinished { "" } else { &text[done..] };
    answer.trim_start().to_owned().into()
}

/// The outermost JSON values of one kind in a text that may have logs, prose or a code fence around
/// them, and the text after the last. One inside JSON that is broken or cut off is none.
pub fn json_in(text: &str, is_wanted: fn(&Value) -> bool) -> (Vec<Value>, &str) {
    let mut found = Vec::new();
    let mut rest = text;
    let mut after_last = text;
    while let Some(start) = rest.find(['{', '[']) {
        rest = &rest[start..];
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        let length = match values.next() {
            Some(Err(error)) if error.is_eof() => break,
            // The fault's own character may open the next value.
            Some(Err(error)) => {
                let lines = rest.split_inclusive('\n').take(error.line() - 1);
                let before: usize = lines.map(str::len).sum();
                rest.floor_char_boundary(before + error.column().saturating_sub(1))
                    .max(1)
            }
            value => {
                if let Some(value) = value.and_then(Result::ok).filter(is_wanted) {
                    found.push(value);
                    after_last = &rest[values.byte_offset()..];
                }
                values.byte_offset()
            }
        };
        rest = &rest[length..];
    }
    (found, after_last)
}

/// The group's last match, or nothing. Markdown's emphasis must not hide an answer from the pattern.
pub fn extracted(pattern: &Regex, group: &str, reply: &str) -> String {
    let last_in = |text: &str| {
        let last = pattern
            .captures_iter(text)
            .filter_map(|found| found.name(group))
            .last();
        last.map(|found| found.as_str().to_owned())
    };
    let unmarked = || {
        let lines = reply
            .lines()
            .map(|line| line.trim_start_matches(['#', '>', ' ', '\t']));
        Vec::from_iter(lines)
            .join("\n")
            .replace("**", "")
            .replace("__", "")
            .replace('`', "")
    };
    // "**ANSWER: x**" and "ANSWER:** x" leave half of a pair in a match.
    let is_whole = |found: &String| {
        found.matches("**").count().is_multiple_of(2)
            || !(found.starts_with("**") || found.trim_end().ends_with("**"))
    };
    last_in(reply)
        .filter(is_whole)
        .or_else(|| last_in(&unmarked()))
        .or_else(|| last_in(&unmarked().replace(['*', '_'], "")))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_is_left_out_however_it_is_marked() {
        for (text, answer) in [
            ("<think>\nBergen?\n</think>\n\nOslo", "Oslo"),
            ("Bergen? No.\n</think>\nOslo", "Oslo"),
            (
                "<thinking>a</thinking>It is <thinking>b</thinking>Oslo",
                "It is Oslo",
            ),
            ("[THINK]Bergen[/THINK]Oslo", "Oslo"),
            (
                "<|channel|>analysis<|message|>Bergen<|end|><|channel|>final<|message|>Oslo",
                "Oslo",
            ),
            ("\n<think>Oslo, or", ""),
            (
                " Use `<think>` and `</think>`.",
                " Use `<think>` and `</think>`.",
            ),
            ("The tag is <think>.", "The tag is <think>."),
        ] {
            assert_eq!(without_thinking(text), answer, "{text}");
        }
    }
}
