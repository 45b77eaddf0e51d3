//! The judge alone: on any two folders, or on every end state that a run stored.

use std::collections::HashMap;
use std::path::Path;

use super::error::Error;
use super::run_context::RunContext;
use super::scoring::{Submission, score};
use super::setup::prepare::Prepared;
use crate::analysis::{Judgment, Rescored};
use crate::experiment::Experiment;
use crate::job::files::read_entry;
use crate::llm::meter::Ledger;
use crate::model::{Change, Event, Flaw, Header, ItemId, Journal, Score, Scoring, Verdict};
use crate::score::{self, EndState};
use crate::store::RunFolder;
use crate::workspace;
use crate::workspace::process::Cancel;

/// Judges `edited` against the experiment's corpus.
pub fn judge_trees(
    experiment: &Experiment,
    edited: &Path,
    cancel: &Cancel,
) -> Result<Judgment, Error> {
    if !edited.is_dir() {
        return Err(Error::Invalid(format!(
            "the workspace {} is not a folder. Name an edited copy of the seed",
            edited.display()
        )));
    }
    if experiment.settings.rows.is_some() {
        return Err(Error::Invalid(
            "the experiment has rows, which only a run can answer. Name a run folder".into(),
        ));
    }
    let mut experiment = experiment.clone();
    experiment.settings.corpus.ignore.push(".git".into());
    let prepared = Prepared::from_corpus(&experiment, super::Purpose::Judge, cancel)?;
    let workspaces = &prepared.workspaces;
    let mut changes = workspaces
        .seed
        .manifest
        .changes_to(&workspaces.manifest_of(edited));
    // A run folder is in both trees but not in the seed, and counts only if it differs.
    let original = |change: &Change| {
        let (entry, _) = read_entry(&change.path.under(experiment.corpus.as_ref()?))?;
        Some(entry)
    };
    changes.retain(|change| change.before.is_some() || change.after != original(change));
    let contents = workspace::collect(edited, &mut changes);
    let end = EndState {
        changes: &changes,
        contents: &contents,
        nodes: None,
    };
    Ok(Judgment::new(
        prepared.panel.verdict(&end)?,
        &changes,
        prepared.items.0.len(),
    ))
}

/// A stored run, as the judge sees it now.
pub struct Rejudged {
    /// The checker finds in the seed what the journal says.
    pub seed_agrees: bool,
    /// One for each finished trial.
    pub verdicts: Vec<Verdict>,
    /// For each finished trial, how its rows fared, and those that now get another score.
    pub rescored: Vec<(Rescored, Vec<ItemId>)>,
    /// The journal has grown, by a check's requests or by verdicts that were missing.
    pub has_written: bool,
    /// Why a check could no longer ask its model, such as a budget that is spent.
    pub stop_reason: Option<crate::model::RunStop>,
}

/// A limit in `changed` replaces the run's.
pub fn judge_again(
    folder: &RunFolder,
    journal: &Journal,
    changed: &super::ResumeOverrides,
    cancel: &Cancel,
) -> Result<Rejudged, Error> {
    let mut header = journal.header.clone();
    header.sandbox.is_off |= changed.no_sandbox;
    let header = &header;
    let prepared = Prepared::from_run(header, folder, false, cancel)?;
    prepared.remember(journal, |_| true);
    // A model judge is not asked again: its stored replies are read again.
    if header.settings.judge.agent.is_none() || prepared.model_judge().is_some() {
        return judge_trials(&prepared, None, folder, journal);
    }
    // A check may ask a model, and whatever is spent belongs in the journal.
    let (_, writer) = folder.reopen()?;
    let last = journal
        .sessions
        .last()
        .map_or(header.budget, |session| session.budget);
    let ledger = Ledger::new(changed.budget.or(last), &journal.requests);
    let replay_index = super::setup::access::replay_index(&header.settings, &[])?;
    let run_context = RunContext::open(
        prepared,
        header.clone(),
        folder.clone(),
        writer,
        ledger,
        replay_index,
    )?;
    // A new session clears the reason why the run stopped, but this one does not go on with it.
    if let Some(reason) = &journal.stop {
        run_context.journal.write(&Event::Stop(reason.clone()))?;
    }
    let rejudged = judge_trials(&run_context.prepared, Some(&run_context), folder, journal);
    run_context.settle();
    run_context.journal.sync()?;
    Ok(Rejudged {
        stop_reason: run_context.meter.halt(),
        ..rejudged?
    })
}

/// Whether today's rules, which gave this score, differ from those that scored the run.
fn may_be_corrected(header: &Header, score: &Score) -> bool {
    let settings = &header.settings;
    let is_ours =
        matches!(settings.scoring(), Some(Scoring::Expect { .. })) || settings.task().is_some();
    header.scoring_rules < score::RULES
        && (is_ours && score.value.is_some() || score.flaw == Some(Flaw::CheckFailed))
}

fn judge_trials(
    prepared: &Prepared,
    run_context: Option<&RunContext>,
    folder: &RunFolder,
    journal: &Journal,
) -> Result<Rejudged, Error> {
    let mut rejudged = Rejudged {
        seed_agrees: prepared.items.0 == journal.header.items,
        verdicts: Vec::new(),
        rescored: Vec::new(),
        has_written: run_context.is_some(),
        stop_reason: None,
    };
    let trial_plans = journal.header.trial_plans(&journal.rounds).into_iter();
    let trial_plans: HashMap<_, _> = trial_plans
        .map(|trial_plan| (trial_plan.trial, trial_plan))
        .collect();
    for trial in &journal.trials {
        let Some(end) = &trial.end else { continue };
        let changes = &end.changes;
        let contents = &folder.contents(changes)?;
        let verdict = prepared.panel.verdict(&EndState {
            changes,
            contents,
            nodes: Some(&trial.nodes),
        })?;
        rejudged
            .verdicts
            .push(verdict.with_crash(end.verdict.crashed));

        let stored = |item: &ItemId| trial.scores.get(item).and_then(|score| score.value);
        let unplanned = || Error::Invalid("the journal has a trial that it never planned".into());
        let submission = Submission {
            trial_plan: trial_plans.get(&trial.id).ok_or_else(unplanned)?,
            nodes: &trial.nodes,
            final_states: &trial.final_states,
            folder,
            changes,
            contents,
        };
        let mut counts = Rescored::default();
        let mut differing = Vec::new();
        score(
            prepared,
            run_context,
            &submission,
            |_| true,
            |mut scores| {
                for (item, score) in &scores {
                    match (stored(item), score.value) {
                        (Some(before), now)
                            if now != Some(before) && may_be_corrected(&journal.header, score) =>
                        {
                            counts.corrected += 1;
                        }
                        (None, None) if score.flaw == Some(Flaw::UnreadableVerdict) => {
                            counts.agree += 1
                        }
                        // A check that cannot run today says nothing against the journal.
                        (_, None) => counts.no_verdict += 1,
                        (None, Some(_)) => counts.added += 1,
                        (before, now) if before == now => counts.agree += 1,
                        _ => differing.push(item.clone()),
                    }
                }
                // A verdict that was missing is kept. One that the journal has is never replaced.
                scores.retain(|item, _| stored(item).is_none());
                run_context.map_or(Ok(()), |run_context| {
                    run_context.keep_scores(trial.id, scores)
                })
            },
        )?;
        differing.sort();
        counts.differ = differing.len();
        rejudged.rescored.push((counts, differing));
    }
    Ok(rejudged)
}
