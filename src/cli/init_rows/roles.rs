//! What each column of a dataset is for, by its name and its cells. It asks where it cannot tell.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::column::Column;
use crate::config::nearest;
use crate::model::{cell_text, column_key, lettered_options};

// The usual names of columns, the likeliest first.
const ANSWERS: &str = "answers answer answerkey answer_key expected expected_answer expected_output \
    correct_answer final_answer gold ground_truth ideal label_text label target references reference output solution";
const QUESTIONS: &str =
    "question prompt messages query problem instruction input text sentence premise sentence1";
/// These are part of what is asked, in the order in which a prompt shows them.
const SHOWN: &str = "system system_prompt instruction instructions title context passage article story \
    paragraph background premise hypothesis sentence1 sentence2 input text sentence prompt problem query question";
const OPTION_LISTS: &str = "choices options endings candidates";
const IMAGES: &str = "image images";
/// A column with one of these words in its name might give the answer away.
const GIVEAWAYS: &str = "answer answerkey expected gold truth label target reference output solution \
    rationale explanation reasoning cot correct";
/// A column with one of these words is about a row, and no part of it.
const METADATA: &str = "id idx index uid uuid unnamed topic category subject subfield source src split \
    level difficulty type domain language lang url date tag license meta metadata";

/// The options of a multiple-choice question.
pub enum Options<'a> {
    None,
    Columns(Vec<&'a Column>),
    List(&'a Column),
}

/// The columns that a prompt shows, and those that it must not.
pub struct Input<'a> {
    pub shown: Vec<&'a Column>,
    pub options: Options<'a>,
    pub conversation: Option<&'a Column>,
    pub images: Option<&'a Column>,
    pub hidden: Vec<&'a Column>,
}

/// The columns of a dataset that has right answers.
pub struct Roles<'a> {
    pub input: Input<'a>,
    pub answer: &'a Column,
}

/// What the user said of the right answers.
#[derive(Clone, Copy)]
pub enum Answers<'a> {
    Unsaid,
    In(&'a str),
    /// A model is to judge, whatever the columns hold.
    Judged,
}

impl<'a> Options<'a> {
    fn find(columns: &[&'a Column]) -> Self {
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            let name = r"^(?:(?:option|choice|ending|answer|sol|op)_?(?P<place>[a-z]|\d\d?)|(?P<letter>[a-z]))$";
            Regex::new(name).expect("a valid pattern")
        });
        let place = |column: &Column| {
            let found = NAME
                .captures(&column.key)
                .filter(|_| !column.is_named("answers choices options"))?;
            let place = found.name("place").or(found.name("letter"))?.as_str();
            Some(place.parse().unwrap_or_else(|_| place.as_bytes()[0] - b'a'))
        };
        let mut placed: Vec<_> = columns
            .iter()
            .filter_map(|column| Some((place(column)?, *column)))
            .collect();
        placed.sort_by_key(|(place, _)| *place);
        let first = placed.first().map_or(0, |(place, _)| *place);
        let run = placed
            .into_iter()
            .zip(first..)
            .take_while(|((place, _), due)| place == due);
        let run: Vec<_> = run.map(|((_, column), _)| column).collect();
        let is_list = |column: &&&Column| {
            column.is_named(OPTION_LISTS) && column.holds(|cell| lettered_options(cell).is_some())
        };
        match columns.iter().find(is_list) {
            Some(list) => Self::List(list),
            None if first <= 1 && (2..=26).contains(&run.len()) => Self::Columns(run),
            None => Self::None,
        }
    }

    pub fn columns(&self) -> &[&'a Column] {
        match self {
            Self::None => &[],
            Self::Columns(columns) => columns,
            Self::List(column) => std::slice::from_ref(column),
        }
    }

    /// Those of a sampled row.
    pub fn of_row(&self, row: usize) -> Vec<String> {
        match self {
            Self::List(column) => lettered_options(&column.cells[row]).unwrap_or_default(),
            _ => self
                .columns()
                .iter()
                .map(|column| cell_text(&column.cells[row]))
                .collect(),
        }
    }
}

fn first_named<'a>(columns: &[&'a Column], names: &str) -> Option<&'a Column> {
    names
        .split_whitespace()
        .find_map(|name| columns.iter().copied().find(|column| column.key == name))
}

fn named_by_user<'a>(columns: &'a [Column], name: &str) -> Result<&'a Column, String> {
    let alike = || columns.iter().find(|column| column.key == column_key(name));
    columns
        .iter()
        .find(|column| column.name == name)
        .or_else(alike)
        .ok_or_else(|| {
            let remedy = nearest(
                name,
                columns.iter().take(40).map(|column| column.name.as_str()),
            );
            format!("there is no column `{name}`; {remedy}")
        })
}

/// A cell's chat messages, which a CSV file holds as text.
pub fn messages_in(cell: &Value) -> Option<Vec<Value>> {
    let messages: Vec<Value> = serde_json::from_str(&cell_text(cell)).ok()?;
    messages.first()?.get("role").is_some().then_some(messages)
}

fn without<'a>(columns: &[&'a Column], others: &[&Column]) -> Vec<&'a Column> {
    let is_other = |column: &Column| others.iter().any(|other| other.name == column.name);
    columns
        .iter()
        .copied()
        .filter(|column| !is_other(column))
        .collect()
}

pub fn listed(columns: &[&Column]) -> String {
    let names: Vec<_> = columns
        .iter()
        .take(12)
        .map(|column| format!("`{}`", column.name))
        .collect();
    names.join(", ")
}

fn guess_answer<'a>(usable: &[&'a Column]) -> Option<&'a Column> {
    let resembling: Vec<_> = usable
        .iter()
        .filter(|column| column.has_word("answer expected gold truth label target"))
        .collect();
    match (first_named(usable, ANSWERS), &resembling[..], usable) {
        (Some(named), _, _) => Some(named),
        (None, [only], _) => Some(only),
        (None, [], [one, other])
            if !other.has_word("id idx index uid uuid source url date language lang topic") =>
        {
            // Of two columns, the question has the longer cells.
            let length = |column: &Column| {
                column
                    .cells
                    .iter()
                    .map(|cell| cell_text(cell).len())
                    .sum::<usize>()
            };
            let is_reversed = other.is_named(QUESTIONS) || length(other) > 2 * length(one);
            Some(if is_reversed && !one.is_named(QUESTIONS) {
                one
            } else {
                other
            })
        }
        _ => None,
    }
}

/// Gives the column of right answers too, if there is one. The error is a sentence about the file.
pub fn assign<'a>(
    columns: &'a [Column],
    questions: &[String],
    answers: Answers,
) -> Result<(Input<'a>, Option<&'a Column>), String> {
    let ask = |why: String| {
        format!(
            "{why}. Name the columns to show with --question, and the right answer's with --answer"
        )
    };
    let questions = questions.iter().map(|name| named_by_user(columns, name));
    let questions: Vec<_> = questions.collect::<Result<_, _>>()?;
    let answer = match answers {
        Answers::In(name) => Some(named_by_user(columns, name)?),
        _ => None,
    };
    let usable: Vec<_> = columns
        .iter()
        .filter(|column| !column.is_empty() && !column.key.is_empty() && column.key != "id")
        .collect();
    let options = Options::find(&without(&usable, answer.as_slice()));
    let usable = without(&usable, options.columns());
    let answer = match answers {
        Answers::Unsaid => guess_answer(&without(&usable, &questions)),
        Answers::In(_) | Answers::Judged => answer,
    };
    let may_hold_answers =
        !matches!(options, Options::None) || usable.iter().any(|column| column.has_word(GIVEAWAYS));
    if matches!(answers, Answers::Unsaid) && answer.is_none() && may_hold_answers {
        return Err(ask(format!(
            "none of {} is clearly the right answer",
            listed(&usable)
        )) + ", or add --judge");
    }
    if let Some(answer) =
        answer.filter(|answer| questions.iter().any(|column| column.name == answer.name))
    {
        return Err(format!(
            "`{}` cannot be both shown and the right answer",
            answer.name
        ));
    }
    let others = without(&without(&usable, answer.as_slice()), &questions);
    if let Some(wrong) = others
        .iter()
        .find(|column| column.key.contains("distractor") || column.key.contains("incorrect"))
    {
        return Err(format!(
            "`{}` holds wrong options, apart from the right one. Put each row's options into one list, in a random order",
            wrong.name
        ));
    }
    let images = first_named(&usable, IMAGES);
    let (hidden, others): (Vec<_>, Vec<_>) = others
        .into_iter()
        .partition(|column| column.has_word(GIVEAWAYS));
    let mut shown = without(&questions, options.columns());
    if questions.is_empty() {
        shown.extend(
            SHOWN
                .split_whitespace()
                .chain(["messages"])
                .filter_map(|name| first_named(&others, name)),
        );
        let mut unknown = without(&without(&others, &shown), images.as_slice());
        if shown.is_empty() && unknown.len() == 1 {
            shown.append(&mut unknown);
        }
        unknown.retain(|column| !column.has_word(METADATA));
        if !unknown.is_empty() {
            return Err(ask(format!(
                "it is unclear whether the model may see {}",
                listed(&unknown)
            )));
        }
    }
    let mut shown = without(&shown, images.as_slice());
    let conversation = shown
        .iter()
        .copied()
        .find(|column| column.holds(|cell| messages_in(cell).is_some()));
    shown = without(&shown, conversation.as_slice());
    if shown.is_empty() && conversation.is_none() {
        return Err(ask("no column looks like the question".into()));
    }
    let ends_with_reply = |cell: &Value| {
        messages_in(cell)
            .and_then(|mut messages| messages.pop())
            .is_some_and(|last| last["role"] == "assistant")
    };
    if let Some(column) = conversation.filter(|column| column.cells.iter().any(ends_with_reply)) {
        return Err(format!(
            "`{}` ends with the assistant's reply, which would show the answer. Remove that message",
            column.name
        ));
    }
    Ok((
        Input {
            shown,
            options,
            conversation,
            images,
            hidden,
        },
        answer,
    ))
}
