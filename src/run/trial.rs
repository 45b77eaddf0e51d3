//! One trial from top to bottom: a fresh workspace, the walk, the verdict.

use std::collections::BTreeSet;

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use super::control::WalkProgress;
use super::desks::Desks;
use super::dispatch::{Walked, walk};
use super::error::Error;
use super::outage::Damage;
use super::scene::Scene;
use super::scoring::{Submission, score_the_rest};
use super::stage::Stage;
use crate::model::{ArmSource, Event, ItemId, Lot, Micros, TrialEnd, TrialRecord, TrialStart};
use crate::schedule::Ending;
use crate::score::EndState;

/// Runs what is left of a trial, and ends it unless the provider spoiled some of it.
/// `earlier` has the node runs that other passes finished. None of them is run again.
#[tracing::instrument(name = "trial", skip_all, fields(lot.trial.repeat, lot.trial.cap, lot.trial.arm))]
pub fn pass(
    stage: &Arc<Stage>,
    lot: &Lot,
    earlier: Option<TrialRecord>,
    suspects: &BTreeSet<ItemId>,
    progress: &dyn Fn(WalkProgress),
) -> Result<Damage, Error> {
    let id = lot.trial;
    progress(WalkProgress::default());
    if let Some(ended) = earlier.as_ref().filter(|own| own.end.is_some()) {
        return mend_scores(stage, lot, ended);
    }
    let scene = Scene::new(stage, lot, earlier.as_ref())?;
    stage
        .journal
        .write(&Event::TrialStart(TrialStart { trial: id }))?;

    let watch = SleepWatch::start();
    let (finished, scored) = earlier
        .map(|own| (own.nodes, own.scores))
        .unwrap_or_default();

    let mut walked = scene.while_watching(|| walk(&scene, finished, suspects, progress))?;
    let slept = watch.slept();
    stage.settle();

    scene.desks.iter().for_each(Desks::close_all);
    let kept = scene.keep_leftovers(&mut scene.watch());
    // The reason for stopping matters more than a failure to keep those.
    walked.stopped.take().map_or(kept, Err)?;

    tracing::info!("judging");
    let seed = &stage.prepared.workspaces.seed;
    let (changes, contents) = scene.changes_since(&seed.manifest, |_| true)?;
    let submission = Submission {
        lot,
        nodes: &walked.nodes,
        changes: &changes,
        contents: &contents,
        folder: &stage.folder,
    };
    let unscored = score_the_rest(stage, &submission, &scored)?;
    if walked.damage.fault.is_none() {
        stage.journal.write(&Event::TrialEnd(judge(
            &scene,
            &submission,
            &walked,
            slept,
        )?))?;
    }
    // The judge's commands can leave processes too.
    stage.settle();
    walked.damage.unscored = unscored;
    Ok(walked.damage)
}

/// A trial that has ended needs only the verdicts that its check did not reach.
fn mend_scores(stage: &Stage, lot: &Lot, trial: &TrialRecord) -> Result<Damage, Error> {
    let changes = trial.end.as_ref().map_or(&[][..], |end| &end.changes);
    let contents = stage.folder.contents(changes)?;
    let submission = Submission {
        lot,
        nodes: &trial.nodes,
        changes,
        contents: &contents,
        folder: &stage.folder,
    };
    let mut damage = Damage::default();
    damage.unscored = score_the_rest(stage, &submission, &trial.scores)?;
    Ok(damage)
}

fn judge(
    scene: &Scene,
    submission: &Submission,
    walked: &Walked,
    slept: Micros,
) -> Result<TrialEnd, Error> {
    let prepared = &scene.stage.prepared;
    let ended = |how: Ending| -> Vec<_> {
        let items = scene.items.iter().zip(&walked.endings);
        items
            .filter(|(_, own)| **own == how)
            .map(|(item, _)| item.clone())
            .collect()
    };
    let end = EndState::of_tree(
        submission.changes,
        submission.contents,
        Some(submission.nodes),
    );
    let mut verdict = prepared.panel.verdict(&end)?;
    if let Some(check) = &mut verdict.behaviour {
        check.output = prepared.keys.redact(&check.output);
    }
    let failed = ended(Ending::Failed);
    let is_program = matches!(scene.arm().source, ArmSource::Program(_));
    Ok(TrialEnd {
        trial: scene.id,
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
