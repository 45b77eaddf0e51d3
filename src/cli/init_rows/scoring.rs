//! How a dataset's right answers are to be matched, and what a model must be told of their form.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::roles::{Options, Roles};
use crate::model::{Matching, cell_text};
use crate::score::Expectation;

/// A prompt lists the labels of a classification that has no more than these.
const MOST_LABELS: usize = 200;
/// No model would repeat a longer answer word for word.
const MOST_WORDS: usize = 12;

pub struct Scoring {
    pub expectation: Expectation,
    /// A line for the prompt, or nothing.
    pub instruction: String,
}

fn scoring(
    roles: &Roles,
    matching: Matching,
    first_option: Option<u32>,
    instruction: &str,
) -> Scoring {
    let column = roles.answer.name.clone();
    Scoring {
        expectation: Expectation {
            column,
            matching,
            first_option,
        },
        instruction: instruction.into(),
    }
}

fn by_letter(roles: &Roles, first_option: Option<u32>) -> Scoring {
    scoring(
        roles,
        Matching::Choice,
        first_option,
        "Answer with the letter of the right option.",
    )
}

impl Scoring {
    fn accepts(&self, answers: &[Value]) -> bool {
        answers
            .iter()
            .all(|answer| self.expectation.fault_in(answer).is_none())
    }
}

fn of_options(roles: &Roles, answers: &[Value]) -> Result<Scoring, String> {
    let sampled = || roles.answer.cells.iter().map(cell_text).enumerate();
    let letters = by_letter(roles, None);
    if letters.accepts(answers) {
        return Ok(letters);
    }
    if sampled().all(|(row, answer)| {
        roles
            .options
            .of_row(row)
            .iter()
            .any(|option| option.trim() == answer.trim())
    }) {
        return Ok(scoring(
            roles,
            Matching::Exact,
            None,
            "Answer with the text of the right option, without its letter.",
        ));
    }
    let from_zero = answers
        .iter()
        .any(|answer| cell_text(answer).parse() == Ok(0.0));
    let from_one =
        sampled().any(|(row, answer)| answer.parse() == Ok(roles.options.of_row(row).len() as f64));
    let numbers = by_letter(roles, Some(u32::from(from_one)));
    match from_zero != from_one && numbers.accepts(answers) {
        true => Ok(numbers),
        false => Err(format!(
            "it is unclear which options `{}` names. Write the right answers as letters, from A",
            roles.answer.name
        )),
    }
}

/// Whether the questions list their options themselves, as those of BIG-Bench Hard do.
fn lists_options(roles: &Roles) -> bool {
    static SECOND_OPTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?:^|\s|\\n)\(?B[.):]"#).expect("a valid pattern"));
    let mut columns = roles.shown.iter().chain(&roles.conversation);
    columns.any(|column| column.holds(|cell| SECOND_OPTION.is_match(&cell_text(cell))))
}

/// `number` would take "Apollo 11" for 11, and so accept "Soyuz 11".
fn is_only_a_number(answer: &str) -> bool {
    static NOTATION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\[dt]?frac|\d[eE][-+]?\d").expect("a valid pattern"));
    !NOTATION
        .replace_all(answer, "")
        .contains(char::is_alphabetic)
}

/// `answers` are those of all rows. `is_named` says that the user chose their column.
pub fn choose(roles: &Roles, answers: &[Value], is_named: bool) -> Result<Scoring, String> {
    let name = &roles.answer.name;
    if !matches!(roles.options, Options::None) {
        return of_options(roles, answers);
    }
    let letters = by_letter(roles, None);
    if lists_options(roles) && letters.accepts(answers) {
        return Ok(letters);
    }
    let exact = scoring(roles, Matching::Exact, None, "");
    let texts: Vec<_> = answers
        .iter()
        .flat_map(|answer| exact.expectation.right_answers(answer))
        .collect();
    let labels = BTreeSet::from_iter(
        texts
            .iter()
            .map(String::as_str)
            .filter(|text| !text.is_empty()),
    );
    let numbers = scoring(roles, Matching::Number, None, "Answer with a number.");
    if labels.iter().all(|text| is_only_a_number(text)) && numbers.accepts(answers) {
        let are_codes = roles.answer.has_word("label class target")
            && labels.len() <= MOST_LABELS
            && 2 * labels.len() <= texts.len();
        return match are_codes && !is_named {
            true => Err(format!(
                "`{name}` holds codes, whose meaning a model cannot know. Write the classes' names in their place. \
                 If the questions explain them, add --answer"
            )),
            false => Ok(numbers),
        };
    }
    let objects: Vec<serde_json::Map<_, _>> = answers
        .iter()
        .filter_map(|answer| serde_json::from_str(&cell_text(answer)).ok())
        .collect();
    if objects.len() == answers.len() && !objects[0].contains_key("answer_start") {
        let keys = indexmap::IndexSet::<_>::from_iter(
            objects
                .iter()
                .flat_map(|object| object.keys().map(String::as_str)),
        );
        let instruction = format!(
            "Answer with a JSON object on one line. Its keys are: {}.",
            Vec::from_iter(keys).join(", ")
        );
        return Ok(scoring(roles, Matching::Json, None, &instruction));
    }
    let long = texts
        .iter()
        .filter(|text| text.split_whitespace().count() > MOST_WORDS)
        .count();
    if 2 * long > texts.len() && !is_named {
        return Err(format!(
            "`{name}` holds free text, which no model would repeat word for word. Name a column of short answers \
             with --answer. Or name this one, and then score it with a `[judge] check`"
        ));
    }
    if labels.len() <= MOST_LABELS && labels.len() > 1 && 2 * labels.len() <= texts.len() {
        let instruction = format!(
            "Answer with one of these: {}",
            Vec::from_iter(labels).join(" | ")
        );
        return Ok(scoring(roles, Matching::Exact, None, &instruction));
    }
    Ok(exact)
}
