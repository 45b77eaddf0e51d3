//! A row's answer against the right one.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::error::Error;
use super::ruling::{Answer, EndState, Judge, Ruling};
use crate::model::{Matching, Score};

pub struct Expectation {
    pub column: String,
    pub matching: Matching,
}

/// A JSON value as a person would write it in a cell.
fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_lowercase(),
        Value::Null => String::new(),
        other => other.to_string().to_lowercase(),
    }
}

/// A comma counts as part of a number only before three digits, and a dash as its sign only where
/// it joins no words, so that `1,2` and `3-4` are two numbers each.
fn last_number(text: &str) -> Option<f64> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let sign = r"(?P<minus>\B[-−])?[$€£]?";
        let digits = r"[0-9]+(,[0-9]{3}\b)*(\.[0-9]+)?(e[-+][0-9]+)?|\B\.[0-9]+";
        Regex::new(&format!("{sign}(?P<digits>{digits})")).expect("a valid pattern")
    });
    let last = NUMBER.captures_iter(text).last()?;
    let size: f64 = last["digits"].replace(',', "").parse().ok()?;
    Some(if last.name("minus").is_some() {
        -size
    } else {
        size
    })
}

impl Expectation {
    /// Why no answer could be held against this cell, if none could.
    pub fn fault_in(&self, expected: &Value) -> Option<String> {
        static DECIMAL_COMMA: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^-?[0-9.]+,([0-9]{1,2}|[0-9]{4,})$").expect("a valid pattern")
        });
        // A fraction, a time, thousands set off by spaces or points, or an accountant's minus.
        static IN_PIECES: LazyLock<Regex> = LazyLock::new(|| {
            let joined = r"[0-9 ]+[/:][0-9 ]+|[0-9]{1,3}([\s'’][0-9]{3})+([.,][0-9]+)?";
            let others = r"[0-9]{1,3}(\.[0-9]{3}){2,}|\([$€£]?[0-9][0-9,.]*\)";
            Regex::new(&format!("^[-−]?({joined}|{others})$")).expect("a valid pattern")
        });
        let column = &self.column;
        let text = text_of(expected);
        match self.matching {
            _ if text.is_empty() => Some(format!(
                "its `{column}` is empty. Fill it in, or remove the row"
            )),
            Matching::Number if DECIMAL_COMMA.is_match(&text) => Some(format!(
                "its `{column}` is {text:?}, which seems to have a decimal comma. Write a point"
            )),
            Matching::Number if IN_PIECES.is_match(&text) => Some(format!(
                "its `{column}` is {text:?}, which `number` would misread. Write it as in \
                 -1234.5, or use another `match`"
            )),
            Matching::Number if last_number(&text).is_none() => Some(format!(
                "its `{column}` holds no number. Correct it, or use another `match`"
            )),
            _ => None,
        }
    }

    fn holds(&self, given: &Value, expected: &Value) -> bool {
        let given = text_of(given);
        let expected = text_of(expected);
        match self.matching {
            Matching::Exact => given == expected,
            Matching::Contains => given.contains(&expected),
            Matching::Number => {
                last_number(&given).is_some_and(|own| Some(own) == last_number(&expected))
            }
        }
    }

    fn score(&self, answer: &Answer) -> Score {
        let expected = answer.row.columns.get(&self.column).unwrap_or(&Value::Null);
        answer.scored(f64::from(self.holds(answer.given(), expected)))
    }
}

impl Judge for Expectation {
    fn rule(&self, end: &EndState) -> Result<Ruling, Error> {
        let scores = end
            .answers
            .iter()
            .map(|own| (own.row.id.clone(), self.score(own)));
        Ok(Ruling {
            scores: scores.collect(),
            ..Ruling::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_number_is_read_as_people_write_it() {
        for (text, number) in [
            ("it costs $1,234.50.", 1234.5),
            ("1234.5", 1234.5),
            ("from 2 to -7 degrees", -7.0),
            ("a loss of -$12", -12.0),
            ("pages 3-4", 4.0),
            ("1,2", 2.0),
            ("about .5", 0.5),
            ("#### 18.00", 18.0),
        ] {
            assert_eq!(last_number(text), Some(number), "{text}");
        }
        assert_eq!(last_number("none"), None);
    }
}
