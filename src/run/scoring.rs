//! Scoring a trial's rows.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use rayon::prelude::*;

use super::error::Error;
use super::judge_access::Admission;
use super::run_context::RunContext;
use super::setup::prepare::Prepared;
use crate::job::files::Contents;
use crate::model::FinalState;
use crate::model::{
    Change, Event, Flaw, ItemId, Journal, NodeRun, Row, Score, Scores, Settings, TrialId,
    TrialPlan, changes_by_item,
};
use crate::score::{Answer, FinalAnswer, Rival};
use crate::store::RunFolder;
use crate::workspace::process::cores;

/// Marks that cost nothing are journalled so many at a time. Any other is journalled as it comes.
const FREE_MARKS_PER_LINE: usize = 128;

/// A trial as far as it has come.
pub struct Submission<'a> {
    pub trial_plan: &'a TrialPlan,
    pub nodes: &'a [NodeRun],
    pub final_states: &'a BTreeMap<ItemId, FinalState>,
    pub changes: &'a [Change],
    pub contents: &'a Contents,
    /// Holds the contents of what tasks changed.
    pub folder: &'a RunFolder,
}

/// The baseline's answers in this trial's block. In a search they may come from any round.
fn baseline_answers(
    journal: &Journal,
    trial: TrialId,
    field: &str,
) -> HashMap<ItemId, FinalAnswer> {
    let is_beside =
        |other: TrialId| (other.arm, other.repeat, other.cap) == (0, trial.repeat, trial.cap);
    let baselines = journal.trials.iter().filter(|other| is_beside(other.id));
    let states = baselines.flat_map(|baseline| &baseline.final_states);
    states
        .map(|(item, state)| (item.clone(), FinalAnswer::new(state, field)))
        .collect()
}

/// Scores the wanted rows, and hands each group of scores to `keep`. Without a run context, a check has
/// no way to a model.
pub fn score(
    prepared: &Prepared,
    run_context: Option<&RunContext>,
    submission: &Submission,
    is_wanted: impl Fn(&ItemId) -> bool,
    keep: impl FnMut(BTreeMap<ItemId, Score>) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let (Some(scorer), Some(settings)) = (&prepared.scorer, &prepared.row_settings) else {
        return Ok(());
    };
    let trial = submission.trial_plan.trial;
    let baseline = match prepared.model_judge() {
        Some(judge) if judge.is_pairwise && trial.arm > 0 => Some(baseline_answers(
            &submission.folder.read()?,
            trial,
            &settings.field,
        )),
        _ => None,
    };
    let with_models =
        run_context.filter(|run_context| run_context.upstreams.contains_key(Settings::JUDGE));
    let admit = with_models.map(|run_context| Admission { run_context, trial });
    let task_changes = changes_by_item(submission.nodes);

    let mark = |&(row, end): &(&Row, &FinalState)| {
        let rival = baseline
            .as_ref()
            .map_or(Rival::None, |answers| Rival::Baseline(answers.get(&row.id)));
        let mut state = settings.visible(row);
        match end {
            FinalState::Done(fields) => state.extend(fields.to_fields()),
            FinalState::Failed(why) => {
                return Ok((row.id.clone(), scorer.score_failure(why, rival)));
            }
        }
        let of_task = task_changes.get(&row.id).map_or(&[][..], Vec::as_slice);
        let task_contents = submission.folder.contents(of_task)?;
        let (changes, contents) = match prepared.tasks {
            Some(_) => (of_task, &task_contents),
            None => (submission.changes, submission.contents),
        };
        let models = admit.as_ref().map(|admit| admit as _);
        let mut score = scorer.score(&Answer {
            row,
            state: &state,
            field: &settings.field,
            changes,
            contents,
            models,
            rival,
        })?;
        score.remark = prepared.keys.redact(&score.remark);
        if let Some(evidence) = &mut score.evidence {
            evidence.output = prepared.keys.redact(&evidence.output);
        }
        Ok((row.id.clone(), score))
    };
    let keep = Mutex::new(keep);
    let mark_and_keep = |group: &[(&Row, &FinalState)]| {
        // A stopped run must not fill its journal with a refusal for every row that is left.
        with_models
            .filter(|_| prepared.model_judge().is_some())
            .map_or(Ok(()), RunContext::check_may_continue)?;
        let scores = group.iter().map(mark).collect::<Result<_, Error>>()?;
        keep.lock()(scores)
    };

    // A judge waits for its provider, and a check computes.
    let threads = if prepared.model_judge().is_some() {
        trial.cap as usize
    } else {
        cores()
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads.min(submission.trial_plan.items.len()))
        .build();
    let pool = pool.map_err(std::io::Error::other)?;
    let size = if scorer.is_free() {
        FREE_MARKS_PER_LINE
    } else {
        1
    };
    let wanted = submission
        .final_states
        .iter()
        .filter(|(item, _)| is_wanted(item));
    let rows: Vec<_> = wanted
        .map(|(item, end)| (prepared.row(item), end))
        .collect();
    pool.install(|| {
        rows.par_chunks(size)
            .with_max_len(1)
            .try_for_each(mark_and_keep)
    })
}

/// Journals a score for each row that has none in `known`, and says whether verdicts are still lacking.
pub fn score_the_rest(
    run_context: &RunContext,
    submission: &Submission,
    known: &BTreeMap<ItemId, Score>,
) -> Result<bool, Error> {
    let lacks_one = |item: &ItemId| known.get(item).is_none_or(|score| score.value.is_none());
    let mut missing = Vec::new();
    score(
        &run_context.prepared,
        Some(run_context),
        submission,
        lacks_one,
        |scores| {
            missing.extend(
                scores
                    .values()
                    .filter(|score| score.value.is_none())
                    .map(|score| score.flaw),
            );
            run_context.keep_scores(submission.trial_plan.trial, scores)
        },
    )?;
    Ok(Flaw::hold_a_run_up(
        &missing,
        submission.trial_plan.items.len(),
    ))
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
