//! An experiment for a user's dataset, which a model that knows every answer would score 100% on.

mod column;
mod roles;
mod scoring;

pub use roles::Answers;
use roles::Input;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::exit::invalid;
use crate::Error;
use crate::config::{render, variables};
use crate::experiment::problem_in;
use crate::job::table::{self, Request, Use};
use crate::model::{Fields, cell_text};
use column::Column;
use roles::{Options, Roles, listed, messages_in};
use scoring::Scoring;

const ARMS: [(&str, &str); 3] = [
    (
        "big.toml",
        include_str!("../../../arms/examples/rows/big.toml"),
    ),
    (
        "cascade.toml",
        include_str!("../../../arms/examples/rows/cascade.toml"),
    ),
    (
        "confident.toml",
        include_str!("../../../arms/examples/rows/confident.toml"),
    ),
];
const PROMPT: &str = include_str!("../../../arms/examples/rows/question.md");
const PROMPT_KEY: &str = "prompt = \"question.md\"";

/// The files to write.
pub struct Starter {
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// Ends a sentence that starts "Wrote the experiment and".
    pub assumed: String,
    /// Paragraphs to print after it.
    pub preview: String,
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// A template that gives `text`, whatever braces it has.
fn literal(text: &str) -> String {
    text.replace('{', "{{ '{' }}")
}

/// The part of a prompt that shows a row.
fn question(input: &Input) -> String {
    // A row may lack a column, or have fewer options than the others.
    let if_filled = |column: &Column, before: &str| {
        let name = column.variable();
        match column
            .cells
            .iter()
            .any(|cell| cell_text(cell).trim().is_empty())
        {
            true => {
                format!("{{% if {name}|default('') != '' %}}{before}{{{{ {name} }}}}{{% endif %}}")
            }
            false => format!("{before}{{{{ {name} }}}}"),
        }
    };
    let line = |column: &&Column| match input.shown.len() {
        1 => if_filled(column, ""),
        _ => if_filled(column, &format!("{}: ", column.key.replace('_', " "))),
    };
    let mut lines: Vec<_> = input.shown.iter().map(line).collect();
    match &input.options {
        Options::None => {}
        Options::List(column) => lines.push(format!("{{{{ {}|lettered }}}}", column.variable())),
        Options::Columns(columns) => {
            let options = columns.iter().zip('A'..='Z');
            lines.extend(options.map(|(column, letter)| if_filled(column, &format!("{letter}. "))));
        }
    }
    lines.join("\n")
}

fn prompt(input: &Input, scoring: &Scoring) -> String {
    let paragraphs = [question(input), literal(&scoring.instruction)];
    let paragraphs: Vec<_> = paragraphs
        .into_iter()
        .filter(|text| !text.is_empty())
        .collect();
    PROMPT
        .replace("{{ question }}", &paragraphs.join("\n\n"))
        .trim_start()
        .into()
}

/// The keys of an `ask` node that say what it sends.
fn request_keys(input: &Input) -> String {
    let question = match input.conversation {
        Some(column) => format!(
            "messages = {}\nsystem = \"question.md\"",
            quoted(&column.variable())
        ),
        None => PROMPT_KEY.into(),
    };
    let images = input
        .images
        .map(|column| format!("\nimages = {}", quoted(&column.variable())));
    question + &images.unwrap_or_default()
}

fn experiment(rows: &Path, roles: &Roles, scoring: &Scoring) -> String {
    let hidden: Vec<_> = roles
        .input
        .hidden
        .iter()
        .map(|column| quoted(&column.name))
        .collect();
    let first_option = scoring
        .expectation
        .first_option
        .map(|number| format!("# The number that stands for A.\nfirst_option = {number}\n"));
    format!(
        include_str!("experiment.toml"),
        rows = quoted(&rows.to_string_lossy()),
        hidden = hidden.join(", "),
        expect = quoted(&roles.answer.name),
        matching = scoring.expectation.matching,
        first_option = first_option.unwrap_or_default(),
    )
}

/// Checks every row as a run will, and gives the first.
fn first_row(path: &Path, roles: &Roles, scoring: &Scoring, prompt: &str) -> Result<Fields, Error> {
    let read = variables(prompt).map_err(|(why, _)| {
        invalid(format!(
            "{}: a column's name cannot stand in a prompt ({why}). Rename it",
            path.display()
        ))
    })?;
    let mut uses: BTreeMap<_, _> = read.into_iter().map(|name| (name, Use::Optional)).collect();
    uses.insert(roles.answer.name.clone(), Use::Named);
    uses.extend(
        roles
            .input
            .conversation
            .map(|column| (column.variable(), Use::Messages)),
    );
    uses.extend(
        roles
            .input
            .images
            .map(|column| (column.variable(), Use::Images)),
    );
    let first = std::cell::OnceCell::new();
    let fault_in = &|columns: &Fields| {
        first.get_or_init(|| columns.clone());
        let answer = columns.get(&roles.answer.name).unwrap_or_default();
        scoring
            .expectation
            .fault_in(answer)
            .or_else(|| render(prompt, columns).err())
    };
    let request = Request {
        id: None,
        uses: &uses,
        fault_in,
        sample: Some(1),
    };
    table::select(path, &request).map_err(problem_in(path))?;
    Ok(first.into_inner().unwrap_or_default())
}

fn preview(row: &Fields, roles: &Roles, scoring: &Scoring, prompt: &str) -> String {
    let mut text = render(prompt, row).unwrap_or_default();
    let messages = roles
        .input
        .conversation
        .and_then(|column| messages_in(row.get(&column.variable())?));
    for message in messages.unwrap_or_default() {
        text += &format!(
            "\n\n{}: {}",
            cell_text(&message["role"]),
            cell_text(&message["content"])
        );
    }
    let lines: Vec<_> = text
        .lines()
        .map(|line| format!("  {line:.400}").trim_end().to_owned())
        .collect();
    let answers = scoring
        .expectation
        .right_answers(row.get(&roles.answer.name).unwrap_or(&Value::Null));
    format!(
        "\nThe first prompt:\n{}\n\nIts right answer, matched as \"{}\": {:.400}\n\n",
        lines.join("\n"),
        scoring.expectation.matching,
        match &answers[..] {
            [only] => only.clone(),
            several => format!("any of {several:?}"),
        }
    )
}

/// The dataset as an experiment in `dir` names it: from there if it lies within, and else whole.
fn path_from(dir: &Path, rows: &Path) -> PathBuf {
    let rows = rows.canonicalize().unwrap_or(rows.into());
    let within = dir
        .canonicalize()
        .ok()
        .and_then(|dir| rows.strip_prefix(dir).ok());
    within.unwrap_or(&rows).into()
}

/// For a dataset with no right answers: two arms, whose replies a model compares.
fn judged(dir: &Path, path: &Path, input: &Input) -> Starter {
    let hidden: Vec<_> = input
        .hidden
        .iter()
        .map(|column| quoted(&column.name))
        .collect();
    let experiment = format!(
        include_str!("judged.toml"),
        rows = quoted(&path_from(dir, path).to_string_lossy()),
        hidden = hidden.join(", ")
    );
    let arm = |agent: &str| {
        let keys = request_keys(input);
        (
            dir.join(format!("{agent}.toml")),
            format!(
                "start = \"{agent}\"\n\n[nodes.{agent}]\nkind = \"ask\"\nagent = \"{agent}\"\n{keys}\n"
            ),
        )
    };
    let files = [
        (dir.join("experiment.toml"), experiment),
        (dir.join("question.md"), question(input) + "\n"),
        arm("big"),
        arm("small"),
    ];
    let shown = input.conversation.iter().chain(&input.shown).copied();
    Starter {
        files: files.map(|(path, text)| (path, text.into())).into(),
        assumed: format!(
            "its arms. The prompt shows {}. There are no right answers, so a model compares the replies",
            listed(&Vec::from_iter(shown))
        ),
        preview: String::new(),
    }
}

/// `questions` are the columns that the user named.
pub fn starter(
    dir: &Path,
    path: &Path,
    questions: &[String],
    answers: Answers,
) -> Result<Starter, Error> {
    let answer = match answers {
        Answers::In(name) => Some(name),
        _ => None,
    };
    let unclear = |why| invalid(format!("{}: {why}", path.display()));
    let named: Vec<_> = questions.iter().map(String::as_str).chain(answer).collect();
    let columns = column::sample(path, &named).map_err(problem_in(path))?;
    let roles = match roles::assign(&columns, questions, answers).map_err(unclear)? {
        (input, Some(answer)) => Roles { input, answer },
        (input, None) => return Ok(judged(dir, path, &input)),
    };
    let answers = column::all_cells(path, roles.answer).map_err(problem_in(path))?;
    let scoring = scoring::choose(&roles, &answers, answer.is_some()).map_err(unclear)?;
    let prompt = prompt(&roles.input, &scoring);
    let first = first_row(path, &roles, &scoring, &prompt)?;
    let shown = roles
        .input
        .conversation
        .iter()
        .chain(&roles.input.shown)
        .chain(roles.input.options.columns())
        .chain(&roles.input.images);
    let texts = [
        (
            "experiment.toml",
            experiment(&path_from(dir, path), &roles, &scoring),
        ),
        ("question.md", prompt.clone()),
    ];
    let arms =
        ARMS.map(|(name, text)| (name, text.replace(PROMPT_KEY, &request_keys(&roles.input))));
    Ok(Starter {
        files: texts
            .into_iter()
            .chain(arms)
            .map(|(name, text)| (dir.join(name), text.into()))
            .collect(),
        assumed: format!(
            "its arms. The prompt shows {}, and the right answer is taken from `{}`",
            listed(&Vec::from_iter(shown.copied())),
            roles.answer.name
        ),
        preview: preview(&first, &roles, &scoring, &prompt),
    })
}
