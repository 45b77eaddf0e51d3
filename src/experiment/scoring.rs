//! What scores the rows, from the keys of `[judge]`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

use super::error::{Error, invalid};
use super::file::{CompareEntry, JudgeFile};
use crate::config::template::variables;
use crate::config::{Source, portable_path};
use crate::graph::arm::{Arm, Ask};
use crate::job::table::Use;
use crate::model::{ArmSource, Matching, ModelJudge, RowSettings, Scoring};

const DEFAULT_EXTRACT: &str = r"(?i)VERDICT:\s*(?P<verdict>\w+)";
const PAIR: [&str; 2] = ["reply_a", "reply_b"];

/// `base` is the experiment's folder.
pub fn resolve(judge: &JudgeFile, base: &Path) -> Result<Option<Scoring>, Error> {
    check_keys(judge)?;
    if let Some(column) = &judge.expect {
        return Ok(Some(Scoring::Expect {
            column: column.clone(),
            matching: judge.matching.unwrap_or_default(),
            first_option: judge.first_option,
        }));
    }
    if let Some(run) = &judge.check {
        let variables = run.variables().map_err(Error::Invalid)?;
        let here = base.join(".").canonicalize().ok();
        let here = here.filter(|_| variables.iter().any(|name| name == "here"));
        return Ok(Some(Scoring::Check {
            run: run.0.clone(),
            here: here.map(|path| path.to_string_lossy().into_owned()),
        }));
    }
    if judge.has_model() {
        return Ok(Some(Scoring::Model(model_judge(judge, base)?)));
    }
    Ok(judge.agree_with.clone().map(Scoring::Agreement))
}

fn check_keys(judge: &JudgeFile) -> Result<(), Error> {
    let scorers = [
        ("expect", judge.expect.is_some()),
        ("check", judge.check.is_some()),
        ("rubric", judge.rubric.is_some()),
        ("compare", judge.compares()),
        ("agree_with", judge.agree_with.is_some()),
    ];
    let mut given = scorers.iter().filter(|(_, is_given)| *is_given);
    if let (Some((one, _)), Some((other, _))) = (given.next(), given.next()) {
        return invalid(format!("[judge] has both `{one}` and `{other}`. Keep one"));
    }
    let a_model = "`rubric` or `compare`";
    let dependent = [
        (
            "first_option",
            judge.first_option.is_some(),
            "`match = \"choice\"`",
            judge.matching == Some(Matching::Choice),
        ),
        (
            "match",
            judge.matching.is_some(),
            "`expect`",
            judge.expect.is_some(),
        ),
        (
            "scores",
            judge.scores.is_some(),
            "`rubric`",
            judge.rubric.is_some(),
        ),
        (
            "extract",
            judge.extract.is_some(),
            a_model,
            judge.has_model(),
        ),
        ("trust", judge.trust.is_some(), a_model, judge.has_model()),
    ];
    match dependent
        .iter()
        .find(|(_, is_given, _, is_met)| *is_given && !is_met)
    {
        Some((key, _, needed, _)) => invalid(format!("[judge] `{key}` needs {needed}")),
        None => Ok(()),
    }
}

fn model_judge(judge: &JudgeFile, base: &Path) -> Result<ModelJudge, Error> {
    let path = match &judge.compare {
        Some(CompareEntry::Prompt(path)) => Some(path),
        _ => judge.rubric.as_ref(),
    };
    let read = |path: &String| match Source::read(&base.join(portable_path(path))) {
        Ok(source) => Ok(source.text),
        Err(why) => invalid(format!(
            "[judge]: cannot read {path:?}: {why}. Name a file, from the experiment's folder"
        )),
    };
    let extract = judge.extract.as_deref().unwrap_or(DEFAULT_EXTRACT);
    let pattern = Regex::new(extract).map_err(|why| {
        Error::Invalid(format!("[judge] `extract` is no regular expression: {why}"))
    })?;
    if !pattern.capture_names().any(|name| name == Some("verdict")) {
        return invalid(
            r"[judge] `extract` needs a group named `verdict`, as in '(?P<verdict>\w+)'",
        );
    }
    let scores = judge
        .scores
        .clone()
        .unwrap_or([("yes".into(), 1.0), ("no".into(), 0.0)].into());
    if scores.is_empty() || !scores.values().all(|score| (0.0..=1.0).contains(score)) {
        return invalid(
            "[judge] `scores` gives each verdict a score from 0 to 1, as in { good = 1, fair = 0.5, bad = 0 }",
        );
    }
    Ok(ModelJudge {
        prompt: path.map(read).transpose()?,
        is_pairwise: judge.compares(),
        extract: extract.into(),
        scores: scores
            .into_iter()
            .map(|(verdict, score)| (verdict.trim().to_lowercase(), score))
            .collect(),
        is_trusted: judge.trust == Some(true),
    })
}

/// The columns that a model judge's prompt reads. A prompt that never shows the reply is refused.
pub fn columns_of_prompt(
    settings: &RowSettings,
    arms: &[&Arm],
) -> Result<BTreeMap<String, Use>, Error> {
    let Some(Scoring::Model(ModelJudge {
        prompt: Some(prompt),
        is_pairwise,
        ..
    })) = &settings.scoring
    else {
        return Ok(BTreeMap::new());
    };
    let read = variables(prompt)
        .map_err(|(why, line)| Error::Invalid(format!("the judge's prompt, line {line}: {why}")))?;
    let of_arms: BTreeSet<String> = match is_pairwise {
        true => PAIR.map(String::from).into(),
        false => arms
            .iter()
            .flat_map(|arm| arm.outputs())
            .chain([Ask::REPLY.into(), settings.field.clone()])
            .collect(),
    };
    // No contract says what a program sets.
    let has_program = !is_pairwise
        && arms
            .iter()
            .any(|arm| !matches!(arm.source, ArmSource::Files { .. }));
    if *is_pairwise && !of_arms.is_subset(&read) {
        return invalid("the judge's prompt must show both `{{ reply_a }}` and `{{ reply_b }}`");
    }
    if read.is_disjoint(&of_arms) && !has_program {
        return invalid(format!(
            "the rubric never shows what an arm answered. Add `{{{{ {} }}}}` to it",
            settings.field
        ));
    }
    let is_needed = |name: &str| !has_program && !crate::config::template::guards(prompt, name);
    let columns = read.difference(&of_arms).filter(|name| *name != "item");
    Ok(columns
        .map(|name| {
            (
                name.clone(),
                if is_needed(name) {
                    Use::Named
                } else {
                    Use::Optional
                },
            )
        })
        .collect())
}
