//! The two ways into a session: a new run, and one that is resumed.
//!
//! Resuming needs no saved state of the scheduler. The scheduler is deterministic, so a trial is
//! simply walked again from its start. Each task that the journal has an outcome for is answered
//! from there, at no cost, and only the others run. The workspace is rebuilt in the same way, from
//! the seed and the journalled changes.

use std::collections::BTreeMap;
use std::path::Path;

use super::control::{Control, Finish};
use super::error::Error;
use super::run_context::RunContext;
use super::session::Session;
use super::setup::prepare::{Prepared, Purpose};
use super::setup::start_warnings::start_warnings;
use super::setup::{access, header};
use crate::experiment::Experiment;
use crate::llm::meter::Ledger;
use crate::llm::price::reprice;
use crate::model::{Budget, CustomPrice, Event, Journal, OnMiss, Scoring, TrialPlan};
use crate::score;
use crate::store::RunFolder;
use crate::workspace::process::Scratch;

/// What `resume` may change of a run.
#[derive(Default)]
pub struct ResumeOverrides {
    /// A limit in it replaces the last session's.
    pub budget: Budget,
    pub prices: BTreeMap<String, CustomPrice>,
    /// For this session alone.
    pub on_miss: Option<OnMiss>,
    /// For this session alone.
    pub no_sandbox: bool,
    /// For this session alone: the variable with the key for each base URL that has none.
    pub key_env: Option<String>,
}

/// Starts a run. Whatever can be refused is refused before `out` is made.
pub fn start(experiment: &Experiment, out: &Path, control: Control) -> Result<Finish, Error> {
    let folder = RunFolder::at(out);
    let settings = &experiment.settings;
    folder.check_free()?;
    let agents = settings.agents.values().chain(&experiment.judge);
    access::check(settings, agents, experiment.budget)?;
    let trials = settings.plan(experiment.shard);
    let replay_index = access::replay_index(settings, &trials)?;
    let replay_index = access::sharing(settings, replay_index, None)?;
    let prepared = Prepared::from_corpus(experiment, Purpose::Run(Some(out)), control.cancel)?;
    // The workspaces of tasks are first made for the header, and can add warnings.
    let header = header::build(&prepared, experiment);
    start_warnings(&prepared, experiment)
        .into_iter()
        .for_each(control.warn);
    let mut header = header?;
    prepared.reserve_files(settings)?;

    let writer = folder.create()?;
    folder.put_seed(&prepared.workspaces.seed)?;
    if prepared.has_rows() {
        header.rows = Some(folder.put_rows(&prepared.rows, prepared.rows_fingerprint())?);
    }
    if let Some(tasks) = &prepared.tasks {
        tasks.move_tree_store(&folder)?;
    }
    folder.begin(&writer, &header)?;
    let ledger = Ledger::new(experiment.budget, &[]);
    let trial_plans = header.trial_plans(&[]);
    let run_context = RunContext::open(prepared, header, folder, writer, ledger, replay_index)?;
    Session::new(run_context, control).run(
        &trial_plans,
        Vec::new(),
        settings.rounds.as_ref().map(|_| 1),
    )
}

/// Two arms must never be scored by different rules. So where the rules have been corrected since a
/// run began, and scoring is free, every trial is scored again.
fn left_to_do(journal: &mut Journal) -> Vec<TrialPlan> {
    let is_free = matches!(
        journal.header.settings.scoring(),
        Some(Scoring::Expect { .. })
    );
    if !is_free || journal.header.scoring_rules == score::RULES {
        return journal.unfinished();
    }
    journal
        .trials
        .iter_mut()
        .for_each(|trial| trial.scores.clear());
    journal.header.trial_plans(&journal.rounds)
}

/// Finishes a run from what its folder holds.
pub fn resume(
    folder: &RunFolder,
    changed: ResumeOverrides,
    control: Control,
) -> Result<Finish, Error> {
    if changed.prices.is_empty() && folder.read()?.is_complete() {
        return Ok(Finish::Complete);
    }
    let (mut journal, writer) = folder.reopen()?;
    if !changed.prices.is_empty() {
        writer.write(&Event::Prices(changed.prices.clone()))?;
    }
    if journal.is_complete() {
        return Ok(Finish::Complete);
    }
    let mut prices = journal.later_prices.clone();
    prices.extend(changed.prices);
    reprice(&mut journal, &prices);
    let mut header = journal.header.clone();
    header.sandbox.is_off |= changed.no_sandbox;
    header.priced_at = header
        .priced_at
        .or(journal.sessions.first().map(|session| session.started));
    if let Some(variable) = &changed.key_env {
        access::give_key(&mut header.settings, variable);
    }
    let tapes = &mut header.settings.tapes;
    tapes.on_miss = changed.on_miss.unwrap_or(tapes.on_miss);
    let replay_index = access::replay_index(&header.settings, &[])?;
    let mut replay_index = access::sharing(&header.settings, replay_index, Some(folder.path()))?;
    replay_index
        .iter_mut()
        .for_each(|replay_index| replay_index.mark_used_in(&journal));
    header.settings.prices.extend(prices);

    for session in &journal.sessions {
        Scratch::remove_stale(&session.id);
    }
    let last = journal
        .sessions
        .last()
        .map_or(header.budget, |session| session.budget);
    // As in `run`, a budget is for all the shards together.
    let shards = header.shard.map_or(1, |shard| shard.count);
    let budget = changed.budget.scaled(1.0 / f64::from(shards)).or(last);
    let settings = &header.settings;
    let judge = settings.model_judge().and(settings.judge.agent.as_ref());
    access::check(settings, settings.agents.values().chain(judge), budget)?;

    let prepared = Prepared::from_run(&header, folder, true, control.cancel)?;
    if prepared.items.0 != header.items {
        let why = "the checker no longer finds in the seed what it found when the run began. \
                   Restore its set-up";
        return Err(Error::CannotStart(why.into()));
    }
    prepared.reserve_files(&header.settings)?;
    prepared.remember(&journal, |score| score.flaw.is_none());
    let ledger = Ledger::new(budget, &journal.requests);
    let run_context = RunContext::open(
        prepared,
        header,
        folder.clone(),
        writer,
        ledger,
        replay_index,
    )?;
    let todo = left_to_do(&mut journal);
    let next_round = journal.awaits_round().then_some(journal.rounds.len() + 1);
    Session::new(run_context, control).run(&todo, journal.trials, next_round)
}
