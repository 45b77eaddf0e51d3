//! How a dataset's right answers are to be matched, and what a model must be told of their form.

use std::collections::BTreeSet;

use regex::regex;
use serde_json::Value;

use super::roles::{Options, Roles};
use crate::model::{Matching, cell_text};
use crate::score::Expectation;

/// A prompt lists the labels of a classification that has no more than these.
const MOST_LABELS: usize = 200;
/// A column with one of these words in its name holds classes, however rare each is.
const CLASSES: &str = "label class category intent sentiment topic tag";
/// No model would repeat a longer answer word for word.
const MOST_WORDS: usize = 12;

/// The `match` for a dataset, and the instruction that goes with it.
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
    let could_be_places = sampled().all(|(row, answer)| {
        answer
            .parse()
            .is_ok_and(|index: usize| index <= roles.input.options.of_row(row).len())
    });
    if !could_be_places
        && sampled().all(|(row, answer)| {
            roles
                .input
                .options
                .of_row(row)
                .iter()
                .any(|option| option.trim() == answer.trim())
        })
    {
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
    let from_one = sampled()
        .any(|(row, answer)| answer.parse() == Ok(roles.input.options.of_row(row).len() as f64));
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
    let second_option = regex!(r#"(?:^|\s|\\n)\(?B[.):]"#);
    let mut columns = roles.input.shown.iter().chain(&roles.input.conversation);
    columns.any(|column| column.holds(|cell| second_option.is_match(&cell_text(cell))))
}

/// `number` would take "Apollo 11" for 11, and so accept "Soyuz 11".
fn is_only_a_number(answer: &str) -> bool {
    let notation = regex!(r"\\[dt]?frac|\d[eE][-+]?\d");
    !notation
        .replace_all(answer, "")
        .contains(char::is_alphabetic)
}

/// `answers` are those of all rows. `is_named` says that the user chose their column.
pub fn choose(roles: &Roles, answers: &[Value], is_named: bool) -> Result<Scoring, String> {
    let name = &roles.answer.name;
    if !matches!(roles.input.options, Options::None) {
        return of_options(roles, answers);
    }
    let letters = by_letter(roles, None);
    if lists_options(roles) && letters.accepts(answers) {
        return Ok(letters);
    }
    let is_one_answer = |answer: &Value| {
        let entries = answer.as_array().filter(|entries| entries.len() > 1);
        entries.is_some_and(|entries| {
            roles.answer.has_word(CLASSES) || entries.iter().all(Value::is_number)
        })
    };
    if !is_named && answers.iter().any(is_one_answer) {
        return Err(format!(
            "`{name}` holds lists. If any one entry is a right answer, add --answer. If the whole list is, \
             write each as an object such as {{\"list\": [...]}}"
        ));
    }
    if answers
        .iter()
        .any(|answer| answer["choices"].is_array() && answer["labels"].is_array())
    {
        return Err(format!(
            "`{name}` holds the options too. Put those into a column `choices`, in a random order"
        ));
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
    let one_of = format!(
        "Answer with one of these: {}",
        Vec::from_iter(labels.iter().copied()).join(" | ")
    );
    let numbers = scoring(roles, Matching::Number, None, "Answer with a number.");
    if labels.iter().all(|text| is_only_a_number(text)) && numbers.accepts(answers) {
        let are_codes = roles.answer.has_word("label class target")
            && labels.len() <= MOST_LABELS
            && 2 * labels.len() <= texts.len();
        return match are_codes {
            true if is_named => Ok(scoring(roles, Matching::Number, None, &one_of)),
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
    // Some objects only list the answers that are accepted.
    if objects.len() == answers.len() && texts.iter().all(|text| text.starts_with('{')) {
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
             with --answer. Or add --judge, and a model will compare the replies with it in sight"
        ));
    }
    if !(2..=MOST_LABELS).contains(&labels.len()) {
        return Ok(exact);
    }
    // To list answers that are no classes would give them away.
    let is_rare = |label: &&&str| texts.iter().filter(|text| text == *label).nth(1).is_none();
    let are_classes =
        roles.answer.has_word(CLASSES) || 50 * labels.iter().filter(is_rare).count() <= texts.len();
    Ok(if are_classes {
        scoring(roles, Matching::Exact, None, &one_of)
    } else {
        exact
    })
}
