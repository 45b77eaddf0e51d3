//! What a check's output says of the score.

use std::sync::LazyLock;

use regex::{Regex, regex};
use serde_json::Value;

use crate::model::Fields;

/// The scores that a check printed as a JSON object.
#[derive(Debug, Default, PartialEq)]
pub struct Printed {
    pub score: Option<f64>,
    pub named: Vec<(String, f64)>,
}

fn as_score(value: &Value) -> Option<f64> {
    let number = value.as_f64().or(value.as_bool().map(f64::from));
    number.filter(|score| (0.0..=1.0).contains(score))
}

impl Printed {
    /// The error names a score that is not from 0 to 1.
    pub fn read(stdout: &[u8]) -> Result<Self, String> {
        // Python prints these for a division by zero, and they are no JSON.
        let no_number = regex!(r#"":\s*(-?Infinity|NaN)\b"#);
        let text = String::from_utf8_lossy(stdout);
        let text = no_number.replace_all(&text, r#"": "$1""#);
        // It may print its object over several lines, or after a log.
        let candidates = [text.as_ref()].into_iter().chain(text.lines().rev());
        let objects: Vec<Fields> = candidates
            .filter_map(|text| serde_json::from_str(text).ok())
            .collect();
        let has_score =
            |object: &&Fields| object.contains_key("score") || object.contains_key("scores");
        let object = objects.iter().find(has_score).or(objects.first());
        object.map_or(Ok(Self::default()), Self::from_object)
    }

    fn from_object(object: &Fields) -> Result<Self, String> {
        let checked = |value: &Value| {
            as_score(value).ok_or_else(|| {
                format!("the check printed the score {value}, which is not from 0 to 1")
            })
        };
        let score = object.get("score").map(checked).transpose()?;
        let Some(scores) = object.get("scores").and_then(Value::as_object) else {
            let others = object.iter().filter(|(name, _)| *name != "score");
            let named = others.filter_map(|(name, value)| Some((name.clone(), as_score(value)?)));
            return Ok(Self {
                score,
                named: named.collect(),
            });
        };
        let named = scores
            .iter()
            .map(|(name, value)| Ok((name.clone(), checked(value)?)));
        let named: Vec<_> = named.collect::<Result<_, String>>()?;
        let sum: f64 = named.iter().map(|(_, score)| score).sum();
        let mean = (!named.is_empty()).then(|| sum / named.len() as f64);
        Ok(Self {
            score: score.or(mean),
            named,
        })
    }
}

/// The error that ended a script, if its stderr ends as an interpreter's does on an uncaught one.
/// A failed assertion is no such error: it is how a check says "wrong".
pub fn uncaught_error(stderr: &[u8]) -> Option<String> {
    static ENDINGS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let python = r#"(?m)^ *File ".*", line \d+.*\n(?: .*\n)*(?P<error>[\w.]+(?::.*)?)$"#;
        let node = r"(?ms)^(?P<error>\w*(?:Error|Exception)\b[^\n]*)$.*^Node\.js v";
        let ruby = r"(?m)^\S+:\d+:in .*?: (?P<error>.*\([\w:]+\))$";
        let java = r#"(?m)^Exception in thread "\w+" (?P<error>.*)$"#;
        let r = r"(?ms)^(?P<error>Error[^\n]*).*^Execution halted";
        let patterns = [python, node, ruby, java, r].map(Regex::new);
        patterns
            .map(|pattern| pattern.expect("a valid pattern"))
            .into()
    });
    let text = String::from_utf8_lossy(stderr);
    let last = ENDINGS
        .iter()
        .find_map(|ending| ending.captures_iter(&text).last())?;
    let error = &last["error"];
    (!error.contains("AssertionError")).then(|| error.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<(Option<f64>, usize), String> {
        Printed::read(text.as_bytes()).map(|printed| (printed.score, printed.named.len()))
    }

    #[test]
    fn named_scores_stand_beside_the_score_or_make_it() {
        assert_eq!(
            read(r#"{"scores": {"tone": 1, "facts": 0}}"#),
            Ok((Some(0.5), 2))
        );
        assert_eq!(
            read(r#"{"score": 1, "tone": false, "words": 40}"#),
            Ok((Some(1.0), 1))
        );
        assert_eq!(read("fine"), Ok((None, 0)));
    }

    #[test]
    fn a_score_outside_the_range_is_none() {
        for text in [
            r#"{"score": 20}"#,
            r#"{"score": NaN}"#,
            r#"{"scores": {"a": -1}}"#,
        ] {
            assert!(
                read(text).unwrap_err().contains("not from 0 to 1"),
                "{text}"
            );
        }
    }
}
