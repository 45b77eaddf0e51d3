//! Scoring a trial's rows. Their last states come from the journal, by walking the arm again, so a
//! live trial, a resumed one and `verify` all score the same thing.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;
use std::time::Instant;

use rayon::prelude::*;

use super::error::Error;
use super::run_context::RunContext;
use super::setup::prepare::Prepared;
use crate::graph::schedule::Ending;
use crate::job::files::Contents;
use crate::llm::meter::{Caller, Ticket};
use crate::llm::tape::Local;
use crate::model::{
    Change, Event, Fields, ItemId, NodeRun, Outcome, Row, Score, Scores, Settings, TrialId,
    TrialPlan, changes_by_item,
};
use crate::score::{Answer, ModelAccess};
use crate::store::RunFolder;

/// Marks that cost nothing are journalled so many at a time. Any other is journalled as it comes.
const FREE_MARKS_PER_LINE: usize = 256;

/// A row whose walk has come to its end.
struct Finished<'a> {
    row: &'a Row,
    state: Fields,
    /// For a task: how its workspace differs from the one that it was given.
    changes: Vec<Change>,
}

/// A trial as far as it has come.
pub struct Submission<'a> {
    pub trial_plan: &'a TrialPlan,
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
) -> Result<(Vec<Finished<'a>>, BTreeMap<ItemId, Score>), Error> {
    let mut answers = Vec::new();
    let mut zeros = BTreeMap::new();
    let items = &submission.trial_plan.items;
    let mut scheduler = prepared.scheduler(items, submission.trial_plan.trial)?;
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
                        remark: format!("failed: {why}"),
                        ..Score::default()
                    },
                );
            }
            Some((_, state)) if !unfinished.contains(&row.id) => {
                answers.push(Finished {
                    row,
                    state,
                    changes: changes.remove(&row.id).unwrap_or_default(),
                });
            }
            _ => {}
        }
    }
    Ok((answers, zeros))
}

/// Scores the wanted rows, and hands each group of scores to `keep`. Without a run context, a check has
/// no way to a model.
pub fn score(
    prepared: &Prepared,
    run_context: Option<&RunContext>,
    submission: &Submission,
    is_wanted: impl Fn(&ItemId) -> bool,
    mut keep: impl FnMut(BTreeMap<ItemId, Score>) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let (Some(scorer), Some(settings)) = (&prepared.scorer, &prepared.row_settings) else {
        return Ok(());
    };
    let (answers, zeros) = answers(prepared, submission, is_wanted)?;
    keep(zeros)?;
    let admit = run_context.and_then(|run_context| {
        let upstreams = run_context.upstreams.get(Settings::JUDGE)?;
        Some(move |item: &ItemId| -> Box<dyn ModelAccess> {
            Box::new(CheckAccess(run_context.meter.admit(Caller {
                arm: prepared.arms[submission.trial_plan.trial.arm].name.clone(),
                local: Local {
                    scratch: prepared.scratch.root().to_string_lossy().into_owned(),
                    ..Local::default()
                },
                trial: submission.trial_plan.trial,
                // No node run has this number, so no arm is billed.
                attempt: 0,
                node: Settings::JUDGE.into(),
                item: Some(item.to_string()),
                origin: Instant::now(),
                timeout: None,
                upstreams: upstreams.clone(),
                cancel: prepared.cancel.child_token(),
            })))
        })
    });
    let mark = |finished: &Finished| {
        let of_task = submission.folder.contents(&finished.changes)?;
        let (changes, contents) = match prepared.tasks {
            Some(_) => (&finished.changes[..], &of_task),
            None => (submission.changes, submission.contents),
        };
        let mut score = scorer.score(&Answer {
            row: finished.row,
            state: &finished.state,
            field: &settings.field,
            changes,
            contents,
            models: admit.as_ref().map(|admit| admit as _),
        })?;
        score.remark = prepared.keys.redact(&score.remark);
        if let Some(evidence) = &mut score.evidence {
            evidence.output = prepared.keys.redact(&evidence.output);
        }
        Ok((finished.row.id.clone(), score))
    };
    let keep = Mutex::new(keep);
    let size = if scorer.is_free() {
        FREE_MARKS_PER_LINE
    } else {
        1
    };
    answers.par_chunks(size).try_for_each(|group| {
        let scores = group.iter().map(mark).collect::<Result<_, Error>>()?;
        keep.lock().expect("no panic while keeping a score")(scores)
    })
}

/// Journals a score for each row that has none in `known`, and says how many got no verdict.
pub fn score_the_rest(
    run_context: &RunContext,
    submission: &Submission,
    known: &BTreeMap<ItemId, Score>,
) -> Result<usize, Error> {
    let lacks_one = |item: &ItemId| known.get(item).is_none_or(|score| score.value.is_none());
    let mut unscored = 0;
    score(
        &run_context.prepared,
        Some(run_context),
        submission,
        lacks_one,
        |scores| {
            unscored += scores
                .values()
                .filter(|score| score.value.is_none())
                .count();
            run_context.keep_scores(submission.trial_plan.trial, scores)
        },
    )?;
    Ok(unscored)
}

impl RunContext {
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
