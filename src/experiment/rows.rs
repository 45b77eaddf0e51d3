//! An experiment's rows: reading them, and holding the arms and the judge to their columns.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::error::{Error, invalid};
use super::file::{CorpusFile, GroupEntry, JudgeFile};
use crate::graph::arm::{Arm, Ask};
use crate::job::table::{self, Problem, Request, Selection, Use};
use crate::llm::protocol::{fault_in_messages, read_tools};
use crate::model::{ArmSource, Fields, Grouping, Row, RowSettings, Scoring};
use crate::score::Expectation;

/// `base` is the experiment's folder.
pub fn settings(corpus: &CorpusFile, judge: &JudgeFile, base: &Path) -> Result<RowSettings, Error> {
    let scoring = super::scoring::resolve(judge, base)?;
    let settings = RowSettings {
        logged: corpus
            .logged_step
            .clone()
            .map(|name| crate::model::LoggedStep {
                name,
                has_estimated_tokens: corpus.estimated_tokens == Some(true),
            }),
        hidden: corpus
            .hidden
            .iter()
            .flatten()
            .chain(&judge.expect)
            .chain(&judge.agree_with)
            .cloned()
            .collect(),
        scoring,
        field: judge.field.clone().unwrap_or(Ask::REPLY.into()),
        task: super::tasks::settings(corpus, judge)?,
        grouping: match &corpus.group {
            Some(GroupEntry::Column(name)) => Grouping::Column(name.clone()),
            Some(GroupEntry::Enabled(false)) => Grouping::Off,
            Some(GroupEntry::Enabled(true)) | None => Grouping::Automatic,
        },
        classes: judge.classes.clone(),
    };
    let id = corpus.id.as_deref().unwrap_or("id");
    let names = [id, &settings.field].map(str::to_owned);
    match names.iter().find(|name| settings.is_hidden(name)) {
        Some(name) => invalid(format!(
            "`{name}` is a hidden column, so it cannot be the id or the field that is scored. \
             Use another name"
        )),
        None => Ok(settings),
    }
}

/// The keys that mean nothing without rows.
pub fn refuse_without(
    corpus: &CorpusFile,
    judge: &JudgeFile,
    sample: Option<u32>,
) -> Result<(), Error> {
    let given = [
        ("id", corpus.id.is_some()),
        ("hidden", corpus.hidden.is_some()),
        ("sample", sample.is_some()),
        ("group", corpus.group.is_some()),
        ("classes", judge.classes.is_some()),
        ("expect", judge.expect.is_some()),
        ("field", judge.field.is_some()),
        ("match", judge.matching.is_some()),
        ("check", judge.check.is_some()),
        ("rubric", judge.rubric.is_some()),
        ("compare", judge.compare.is_some()),
        ("agree_with", judge.agree_with.is_some()),
        ("workspace", corpus.workspace.is_some()),
        ("revision", corpus.revision.is_some()),
        ("overlay", judge.overlay.is_some()),
        ("recheck", judge.recheck.is_some()),
    ];
    match given.iter().find(|(_, is_given)| *is_given) {
        Some((key, _)) => invalid(format!(
            "`{key}` is for rows. Name them with `[corpus] rows` or --rows"
        )),
        None => Ok(()),
    }
}

/// Keeps the answers from an arm, and makes sure that it gives one.
fn check_arm(arm: &Arm, settings: &RowSettings) -> Result<(), Error> {
    let name = &arm.name;
    let outputs = arm.outputs();
    if let Some(field) = outputs.iter().find(|field| settings.is_hidden(field)) {
        return invalid(format!(
            "the arm {name} sets `{field}`, which is the name of a hidden column. Rename the field"
        ));
    }
    if let Some(column) = arm
        .inputs()
        .keys()
        .find(|column| settings.is_hidden(column))
    {
        return invalid(format!(
            "the arm {name} reads `{column}`, a hidden column that only the judge may see. Remove that"
        ));
    }
    let is_graph = matches!(arm.source, ArmSource::Files { .. });
    let expects = match &settings.scoring {
        Some(Scoring::Expect { .. } | Scoring::Agreement(_)) => true,
        Some(Scoring::Model(judge)) => judge.is_pairwise,
        Some(Scoring::Check { .. }) | None => false,
    };
    if is_graph && expects && !outputs.contains(&settings.field) {
        return invalid(format!(
            "no node of the arm {name} sets `{}`, the field that is scored. Add an `ask` node or \
             a contract with it, or set `[judge] field`",
            settings.field
        ));
    }
    Ok(())
}

/// Why a cell that an `ask` node sends as it is could not be sent.
fn fault_in_request(name: &str, needs: Use, cell: &Value) -> Option<String> {
    let why = match needs {
        Use::Messages => fault_in_messages(cell)?,
        Use::Tools if read_tools(cell).is_none() => "a tool has no name",
        _ => return None,
    };
    Some(format!("its `{name}` is not in OpenAI's Chat form: {why}"))
}

pub fn problem_in(path: &Path) -> impl Fn(Problem) -> Error {
    move |problem| Error::Invalid(format!("{}{problem}", path.display()))
}

/// Reads the rows, or a `sample` of so many, sorted by id. `columns` are read beside those that the arms read.
pub fn load(
    path: &Path,
    id: Option<&str>,
    settings: &RowSettings,
    arms: &[&Arm],
    mut columns: Vec<String>,
    sample: Option<usize>,
) -> Result<Vec<Row>, Error> {
    columns.extend(settings.classes.iter().flatten().cloned());
    if let Grouping::Column(name) = &settings.grouping {
        columns.push(name.clone());
    }
    let mut uses: BTreeMap<_, _> = super::scoring::columns_of_prompt(settings, arms)?;
    uses.extend(columns.into_iter().map(|name| (name, Use::Named)));
    for arm in arms {
        check_arm(arm, settings)?;
        for (name, input) in arm.inputs() {
            let needs = uses.entry(name).or_insert(input.needs);
            *needs = input.needs.max(*needs);
        }
    }
    // A slip in a hidden column's name would show the answers to the arms.
    uses.extend(
        settings
            .hidden
            .iter()
            .map(|name| (name.clone(), Use::Named)),
    );
    let expectation = settings
        .scoring
        .as_ref()
        .and_then(Expectation::from_scoring);
    let fault_in = &|columns: &Fields| {
        let of_answer = expectation.as_ref().and_then(|expectation| {
            expectation.fault_in(columns.get(&expectation.column).unwrap_or_default())
        });
        let of_request =
            |(name, needs): (&String, &Use)| fault_in_request(name, *needs, columns.get(name)?);
        of_answer.or_else(|| uses.iter().find_map(of_request))
    };
    let request = Request {
        id,
        uses: &uses,
        fault_in,
        sample,
    };
    let Selection { rows, present } = table::select(path, &request).map_err(problem_in(path))?;
    for arm in arms {
        let checked = arm.check_fields(|name, _| present.contains(name));
        checked.map_err(|why| match arm.params.is_empty() {
            true => why.into(),
            false => Error::Invalid(format!("in the arm {}: {why}", arm.name)),
        })?;
    }
    Ok(rows)
}
