//! The settings that decide a score, so that two runs are compared only if they were judged alike.

use serde_json::{Value, json};

use crate::model::{Hash, Header, Scoring};

/// A setting, by its key in an experiment.
type Setting = (&'static str, Value);

fn of_scorer(scoring: &Scoring) -> Vec<Setting> {
    match scoring {
        Scoring::Expect {
            column,
            matching,
            first_option,
        } => vec![
            ("[judge] expect", json!(column)),
            ("[judge] match", json!(matching)),
            ("[judge] first_option", json!(first_option)),
        ],
        Scoring::Check { run, here: _ } => vec![("[judge] check", json!(run))],
        Scoring::Model(judge) => vec![
            (
                "the judge's prompt",
                json!(judge.prompt.as_ref().map(Hash::of)),
            ),
            ("[judge] extract", json!(judge.extract)),
            ("[judge] scores", json!(judge.scores)),
        ],
        Scoring::Agreement(column) => vec![("[judge] agree_with", json!(column))],
    }
}

/// All that decides a score or a verdict. A setting that does not apply is left out.
pub fn judging_settings(header: &Header) -> Vec<Setting> {
    let settings = &header.settings;
    let judge = &settings.judge;
    let mut all = settings.scoring().map(of_scorer).unwrap_or_default();
    if let Some(field) = settings.answer_field() {
        all.push((
            "the edition of the scoring rules",
            json!(header.scoring_rules),
        ));
        all.push(("[judge] field", json!(field)));
    }
    if let Some(checker) = &judge.checker {
        all.extend([
            ("[checker] run", json!(checker.run)),
            (
                "[checker] version",
                json!(header.tools.get(&checker.run[0])),
            ),
            ("[checker] format", json!(checker.format)),
            ("[checker] parse", json!(checker.parse)),
            ("[checker] suppression", json!(checker.suppression)),
            ("[checker] blanket", json!(checker.blanket)),
            ("[checker] comment", json!(checker.comment)),
            ("[checker] config_files", json!(checker.config_files)),
            ("[checker] timeout", json!(checker.timeout.seconds())),
        ]);
    }
    let task = settings.task();
    let may_change = task.map_or(json!(judge.may_change), |task| json!(task.may_change));
    all.extend(task.map(|task| ("[judge] recheck", json!(task.recheck))));
    all.extend([
        ("[judge] behaviour", json!(judge.behaviour)),
        (
            "[judge] behaviour_timeout",
            json!(judge.behaviour_timeout.seconds()),
        ),
        (
            "[judge] allow_suppressions",
            json!(judge.allow_suppressions),
        ),
        ("[judge] cost_only", json!(judge.cost_only)),
        ("[corpus] may_change", may_change),
        ("[corpus] setup", json!(settings.corpus.setup)),
    ]);
    all
}
