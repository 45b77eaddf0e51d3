//! One trial from top to bottom: a fresh workspace, the walk, the verdict.

use std::collections::BTreeSet;

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use super::dispatch::{Walked, walk};
use super::task_workspaces::TaskWorkspaces;
use super::trial_context::TrialContext;
use crate::graph::schedule::Ending;
use crate::model::{
    ArmSource, Event, ItemId, Micros, TrialEnd, TrialPlan, TrialRecord, TrialStart,
};
use crate::run::control::WalkProgress;
use crate::run::error::Error;
use crate::run::outage::Outage;
use crate::run::run_context::RunContext;
use crate::run::scoring::{Submission, score_the_rest};
use crate::score::EndState;

/// Runs what is left of a trial, and ends it unless the provider failed some of it.
/// `earlier` has the node runs that other passes finished. None of them is run again.
#[tracing::instrument(name = "trial", skip_all, fields(id = ?trial_plan.trial))]
pub fn pass(
    run_context: &Arc<RunContext>,
    trial_plan: &TrialPlan,
    earlier: Option<TrialRecord>,
    failed_before: &BTreeSet<ItemId>,
    progress: &dyn Fn(WalkProgress),
) -> Result<Outage, Error> {
    let id = trial_plan.trial;
    progress(WalkProgress::default());
    if let Some(ended) = earlier.as_ref().filter(|record| record.end.is_some()) {
        return add_missing_scores(run_context, trial_plan, ended);
    }
    let trial_context = TrialContext::new(run_context, trial_plan, earlier.as_ref())?;
    let workers =
        super::launch::start_workers(&trial_context, trial_plan.items.len().min(id.cap as usize))?;
    trial_context.idle_workers.lock().extend(workers);
    run_context
        .journal
        .write(&Event::TrialStart(TrialStart { trial: id }))?;

    let watch = SleepWatch::start();
    let (finished, ended, scored) = earlier
        .map(|record| (record.nodes, record.final_states, record.scores))
        .unwrap_or_default();

    let mut walked = trial_context
        .while_watching(|| walk(&trial_context, finished, ended, failed_before, progress))?;
    let slept = watch.slept();
    trial_context.idle_workers.lock().clear();
    run_context.settle();

    trial_context
        .task_workspaces
        .iter()
        .for_each(TaskWorkspaces::close_all);
    let kept = trial_context.keep_leftovers(&mut trial_context.scanner.lock());
    // The reason for stopping matters more than a failure to keep those.
    walked.stopped.take().map_or(kept, Err)?;

    tracing::info!("judging");
    let seed = &run_context.prepared.workspaces.seed;
    let (changes, contents) = trial_context.changes_since(&seed.manifest, |_| true)?;
    let submission = Submission {
        trial_plan,
        nodes: &walked.nodes,
        final_states: &walked.final_states,
        changes: &changes,
        contents: &contents,
        folder: &run_context.folder,
    };
    let lacks_verdicts = score_the_rest(run_context, &submission, &scored)?;
    if walked.outage.fault.is_none() {
        run_context.journal.write(&Event::TrialEnd(judge(
            &trial_context,
            &submission,
            &walked,
            slept,
        )?))?;
    }
    // The judge's commands can leave processes too.
    run_context.settle();
    walked.outage.lacks_verdicts = lacks_verdicts;
    Ok(walked.outage)
}

/// A trial that has ended needs only the verdicts that its check did not reach.
fn add_missing_scores(
    run_context: &RunContext,
    trial_plan: &TrialPlan,
    trial: &TrialRecord,
) -> Result<Outage, Error> {
    let changes = trial.end.as_ref().map_or(&[][..], |end| &end.changes);
    let contents = run_context.folder.contents(changes)?;
    let submission = Submission {
        trial_plan,
        nodes: &trial.nodes,
        final_states: &trial.final_states,
        changes,
        contents: &contents,
        folder: &run_context.folder,
    };
    let mut outage = Outage::default();
    outage.lacks_verdicts = score_the_rest(run_context, &submission, &trial.scores)?;
    Ok(outage)
}

fn judge(
    trial_context: &TrialContext,
    submission: &Submission,
    walked: &Walked,
    slept: Micros,
) -> Result<TrialEnd, Error> {
    let prepared = &trial_context.run_context.prepared;
    let ended = |how: Ending| -> Vec<_> {
        let items = trial_context.items.iter().zip(&walked.endings);
        items
            .filter(|(_, ending)| **ending == how)
            .map(|(item, _)| item.clone())
            .collect()
    };
    let end = EndState {
        changes: submission.changes,
        contents: submission.contents,
        nodes: Some(submission.nodes),
    };
    let mut verdict = prepared.panel.verdict(&end)?;
    if let Some(check) = &mut verdict.behaviour {
        check.output = prepared.keys.redact(&check.output);
    }
    let failed = ended(Ending::Failed);
    let is_program = matches!(trial_context.arm().source, ArmSource::Program(_));
    Ok(TrialEnd {
        trial: trial_context.id,
        wall: walked.wall,
        slept,
        verdict: verdict.with_crash(is_program && !failed.is_empty()),
        failed,
        halted: ended(Ending::Halted),
        changes: submission.changes.to_vec(),
    })
}

/// The calendar goes on while a machine sleeps, and the monotonic clock does not.
struct SleepWatch {
    calendar: SystemTime,
    monotonic: Instant,
}

impl SleepWatch {
    fn start() -> Self {
        Self {
            calendar: SystemTime::now(),
            monotonic: Instant::now(),
        }
    }

    fn slept(&self) -> Micros {
        Micros::from(self.calendar.elapsed().unwrap_or_default()) - Micros::since(self.monotonic)
    }
}
