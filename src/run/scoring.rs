//! Scoring a trial's rows. Their last states come from the journal, by walking the arm again, so a
//! live trial, a resumed one and `verify` all score the same thing.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use super::error::Error;
use super::prepare::Prepared;
use super::stage::Stage;
use crate::corpus::Contents;
use crate::judge::{Answer, EndState, ModelAccess};
use crate::meter::{Caller, Ticket};
use crate::model::{
    Change, Event, ItemId, Lot, NodeRun, Outcome, Score, Scores, Settings, TrialId, changes_by_item,
};
use crate::process::cores;
use crate::schedule::Ending;
use crate::store::RunFolder;
use crate::tape::Local;

/// Scores are journalled in groups, so that a kill loses few that a check has paid for.
const GROUP: usize = 256;
/// A task's check can take minutes.
const TASKS_PER_CORE: usize = 8;

/// A trial as far as it has come.
pub struct Submission<'a> {
    pub lot: &'a Lot,
    pub nodes: &'a [NodeRun],
    pub changes: &'a [Change],
    pub contents: &'a Contents,
    /// Holds the contents of what tasks changed.
    pub folder: &'a RunFolder,
}

struct CheckAccess(Ticket);

impl ModelAccess for CheckAccess {
    fn environment(&self) -> Vec<(&'static str, String)> {
        self.0.environment()
    }

    fn was_used(&self) -> bool {
        self.0.service().answered > 0
    }

    fn failure(&self) -> Option<String> {
        let service = self.0.service();
        let stopped = self
            .0
            .was_refused()
            .then(|| "the run was stopped".to_owned());
        stopped.or(service
            .last_fault
            .clone()
            .filter(|_| service.lost_requests() > 0))
    }
}

/// The rows whose walk has ended: the answers, and the zeros of those that ended in a failure.
fn answers<'a>(
    prepared: &'a Prepared,
    submission: &Submission,
    is_wanted: impl Fn(&ItemId) -> bool,
) -> Result<(Vec<Answer<'a>>, BTreeMap<ItemId, Score>), Error> {
    let mut answers = Vec::new();
    let mut zeros = BTreeMap::new();
    let Some(settings) = prepared
        .row_settings
        .as_ref()
        .filter(|own| own.scoring.is_some())
    else {
        return Ok((answers, zeros));
    };
    let items = &submission.lot.items;
    let mut scheduler = prepared.scheduler(items, submission.lot.trial)?;
    let unfinished: HashSet<_> = scheduler.replay(submission.nodes)?.into_iter().collect();
    let mut changes = changes_by_item(submission.nodes);
    let mut failures = BTreeMap::new();
    for run in submission.nodes {
        if let Outcome::Failed(failure) = &run.outcome {
            failures.extend(run.items().iter().map(|item| (item, &failure.message)));
        }
    }
    for (place, row) in items.iter().map(|item| prepared.row(item)).enumerate() {
        match scheduler.outcome_of(place).filter(|_| is_wanted(&row.id)) {
            Some((Ending::Failed, _)) => {
                let why = failures.get(&row.id).map_or("", |why| why.as_str());
                zeros.insert(
                    row.id.clone(),
                    Score {
                        value: Some(0.0),
                        evidence: None,
                        remark: format!("failed: {why}"),
                    },
                );
            }
            Some((_, state)) if !unfinished.contains(&row.id) => {
                answers.push(Answer {
                    row,
                    state,
                    field: &settings.field,
                    changes: changes.remove(&row.id).unwrap_or_default(),
                });
            }
            _ => {}
        }
    }
    Ok((answers, zeros))
}

/// Scores the wanted rows, and hands each group of scores to `keep`. Without a stage, a check has
/// no way to a model.
pub fn score(
    prepared: &Prepared,
    stage: Option<&Stage>,
    submission: &Submission,
    is_wanted: impl Fn(&ItemId) -> bool,
    mut keep: impl FnMut(BTreeMap<ItemId, Score>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (answers, zeros) = answers(prepared, submission, is_wanted)?;
    keep(zeros)?;
    let admit = stage.and_then(|stage| {
        let upstreams = stage.upstreams.get(Settings::JUDGE)?;
        Some(move |item: &ItemId| -> Box<dyn ModelAccess> {
            Box::new(CheckAccess(stage.meter.admit(Caller {
                arm: prepared.arms[submission.lot.trial.arm].name.clone(),
                local: Local {
                    scratch: prepared.scratch.root().to_string_lossy().into_owned(),
                    ..Local::default()
                },
                trial: submission.lot.trial,
                // No node run has this number, so no arm is billed.
                attempt: 0,
                node: Settings::JUDGE.into(),
                item: Some(item.to_string()),
                origin: Instant::now(),
                upstreams: upstreams.clone(),
                cancel: prepared.cancel.child_token(),
            })))
        })
    });
    let group = prepared
        .tasks
        .as_ref()
        .map_or(GROUP, |_| TASKS_PER_CORE * cores());
    for answers in answers.chunks(group) {
        let of_tasks = submission
            .folder
            .contents(answers.iter().flat_map(|own| &own.changes))?;
        let contents = prepared
            .tasks
            .as_ref()
            .map_or(submission.contents, |_| &of_tasks);
        let mut scores = prepared.panel.scores(&EndState {
            answers,
            models: admit.as_ref().map(|admit| admit as _),
            ..EndState::of_tree(submission.changes, contents, None)
        })?;
        for score in scores.values_mut() {
            score.remark = prepared.keys.redact(&score.remark);
            if let Some(evidence) = &mut score.evidence {
                evidence.output = prepared.keys.redact(&evidence.output);
            }
        }
        keep(scores)?;
    }
    Ok(())
}

/// Journals a score for each row that has none in `known`, and says how many got no verdict.
pub fn score_the_rest(
    stage: &Stage,
    submission: &Submission,
    known: &BTreeMap<ItemId, Score>,
) -> Result<usize, Error> {
    let lacks_one = |item: &ItemId| known.get(item).is_none_or(|score| score.value.is_none());
    let mut unscored = 0;
    score(
        &stage.prepared,
        Some(stage),
        submission,
        lacks_one,
        |scores| {
            unscored += scores
                .values()
                .filter(|score| score.value.is_none())
                .count();
            stage.keep_scores(submission.lot.trial, scores)
        },
    )?;
    Ok(unscored)
}

impl Stage {
    pub fn keep_scores(
        &self,
        trial: TrialId,
        scores: BTreeMap<ItemId, Score>,
    ) -> Result<(), Error> {
        if !scores.is_empty() {
            self.journal
                .write(&Event::Scores(Scores { trial, scores }))?;
        }
        Ok(())
    }
}
