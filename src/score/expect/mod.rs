//! A row's answer against the right one. Each way to match is a file.

mod choice;
mod json;
mod number;
mod text;

pub(super) use text::equals as is_same_text;

use regex::regex;
use serde_json::Value;

use super::answer::{Answer, Scorer, end_of};
use super::error::Error;
use crate::graph::arm::Ask;
use crate::model::{Flaw, Matching, Score, Scoring, cell_text, texts_in};

/// Scores a row by the right answer in one of its columns.
pub struct Expectation {
    pub column: String,
    pub matching: Matching,
    pub first_option: Option<u32>,
}

/// Each answer that a cell accepts. A worked solution accepts its result too.
fn accepted(cell: &Value) -> Vec<String> {
    match cell {
        Value::Array(entries) => entries.iter().map(cell_text).collect(),
        // As in SQuAD, which also says where each stands in its passage.
        Value::Object(fields) if fields.contains_key("answer_start") => accepted(&cell["text"]),
        // As in TriviaQA.
        Value::Object(fields) if fields.keys().any(|key| key.eq_ignore_ascii_case("aliases")) => {
            let is_answer = |key: &str| ["value", "aliases"].contains(&key.to_lowercase().as_str());
            fields
                .iter()
                .filter(|(key, _)| is_answer(key))
                .flat_map(|(_, inner)| accepted(inner))
                .collect()
        }
        Value::String(cell) => match texts_in(cell) {
            Some(entries) => entries,
            None => vec![text::result_of(cell).unwrap_or(cell).to_owned()],
        },
        other => vec![cell_text(other)],
    }
}

impl Expectation {
    pub fn from_scoring(scoring: &Scoring) -> Option<Self> {
        let Scoring::Expect {
            column,
            matching,
            first_option,
        } = scoring
        else {
            return None;
        };
        Some(Self {
            column: column.clone(),
            matching: *matching,
            first_option: *first_option,
        })
    }

    /// The answers that a cell accepts, as the replies are held against them.
    pub fn right_answers(&self, cell: &Value) -> Vec<String> {
        let shown = |answer: String| match self.matching {
            Matching::Choice => {
                choice::right_letter(&answer, self.first_option).map_or(answer, String::from)
            }
            _ => answer.trim().to_owned(),
        };
        match self.matching {
            Matching::Json => vec![cell_text(cell)],
            _ => accepted(cell).into_iter().map(shown).collect(),
        }
    }

    /// Why no answer could be held against this cell, if none could.
    pub fn fault_in(&self, cell: &Value) -> Option<String> {
        let sheet_error = regex!(
            r"^(#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!|ERROR!|##+)|Err:\d{3})$"
        );
        let answers = self.right_answers(cell);
        let fault = |answer: &String| {
            let why = match self.matching {
                _ if sheet_error.is_match(answer) => Some("is a spreadsheet's error. Correct it"),
                Matching::Number => number::right_number(answer).err(),
                Matching::Choice => choice::right_letter(answer, self.first_option).err(),
                Matching::Json => json::right_fields(cell).err(),
                Matching::Exact | Matching::Contains => None,
            };
            why.map(|why| {
                format!(
                    "its `{}` is {:?}, which {why}",
                    self.column,
                    end_of(&answer.as_str().into())
                )
            })
        };
        if answers.iter().all(String::is_empty) {
            return Some(format!(
                "its `{}` is empty. Fill it in, or remove the row",
                self.column
            ));
        }
        answers
            .iter()
            .filter(|answer| !answer.is_empty())
            .find_map(fault)
    }

    /// `None` if the reply has no answer of the kind that is looked for.
    fn is_right(&self, reply: &str, cell: &Value) -> Option<bool> {
        let answers = self.right_answers(cell);
        let mut answers = answers.iter().filter(|answer| !answer.is_empty());
        match self.matching {
            _ if reply.trim().is_empty() => None,
            Matching::Number => {
                let given = number::last_number(reply)?;
                let mut right = answers.filter_map(|answer| number::right_number(answer).ok());
                Some(right.any(|right| given.contains(&right)))
            }
            Matching::Choice => {
                let letter = choice::settled_on(reply)?;
                Some(answers.any(|answer| answer.chars().eq([letter])))
            }
            Matching::Contains => Some(answers.any(|answer| text::contains(reply, answer))),
            // The cell's own text is right too, even where it reads as a list.
            _ if text::equals(reply, &cell_text(cell)) => Some(true),
            _ if cell.is_number()
                && reply.trim().parse().ok() == cell.as_f64()
                && cell.is_f64() =>
            {
                Some(true)
            }
            _ if answers.clone().any(|answer| text::equals(reply, answer)) => Some(true),
            _ => (!answers.any(|answer| text::is_buried(reply, answer))).then_some(false),
        }
    }
}

impl Scorer for Expectation {
    fn score(&self, answer: &Answer) -> Result<Score, Error> {
        let cell = answer.row.columns.get(&self.column).unwrap_or_default();
        let given = answer.given();
        let (value, fields) = match self.matching {
            Matching::Json => json::score(&given, cell),
            _ => (
                self.is_right(&cell_text(&given), cell).map(f64::from),
                Vec::new(),
            ),
        };
        let mut score = Score {
            fields,
            ..answer.scored(value.unwrap_or(0.0))
        };
        if value.is_none() {
            score.flaw = Some(Flaw::NoAnswerFound);
            // Where `extract` found nothing, the reply shows why.
            if let Some(reply) = answer
                .state
                .get(Ask::REPLY)
                .filter(|_| score.remark.is_empty())
            {
                score.remark = end_of(reply);
            }
        }
        Ok(score)
    }

    fn is_free(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests;
