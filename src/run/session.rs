//! One process's turn at a run: its trials, one after another.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::control::{Control, Finish, Progress, WalkProgress};
use super::error::Error;
use super::outage::Patience;
use super::run_context::RunContext;
use super::trial::pass as trial;
use crate::model::{Event, Spoiled, TrialPlan, TrialRecord};
use crate::workspace::process::is_cancelled_within;

/// Runs trials until they are whole, or the run must stop.
pub struct Session<'a> {
    run_context: Arc<RunContext>,
    control: Control<'a>,
    patience: Patience,
    /// Why a trial was left with items that have no verdict, if one was.
    incomplete_reason: Option<String>,
    /// The trials are a search's race, whose wall clocks are compared with nothing.
    is_racing: bool,
}

impl<'a> Session<'a> {
    pub fn new(run_context: Arc<RunContext>, control: Control<'a>) -> Self {
        Self {
            patience: Patience::new(run_context.header.settings.patience.map(Duration::from)),
            run_context,
            control,
            incomplete_reason: None,
            is_racing: false,
        }
    }

    /// `earlier` holds what other sessions did of these trials.
    /// `next_round` is the number of the round that is to be planned after them, if one is.
    pub fn run(
        mut self,
        todo: &[TrialPlan],
        earlier: Vec<TrialRecord>,
        next_round: Option<usize>,
    ) -> Result<Finish, Error> {
        let ran = self.run_all(todo, earlier);
        let ran = ran.and_then(|()| next_round.map_or(Ok(()), |first| self.run_rounds(first)));
        let run_context = &self.run_context;
        run_context.settle();
        let is_interrupted = run_context.prepared.cancel.is_cancelled();
        let mut stop = match ran.and_then(|()| Ok(run_context.journal.sync()?)) {
            Ok(()) => return Ok(Finish::Complete),
            Err(fault @ (Error::Schedule(_) | Error::Panic)) => return Err(fault),
            Err(_) if is_interrupted => "it was interrupted".to_owned().into(),
            Err(Error::Halted(stop)) => stop,
            Err(error) => error.to_string().into(),
        };
        stop.reason = run_context.prepared.keys.redact(&stop.reason);
        // The journal itself may be what failed; the caller still learns the reason.
        let written = run_context.journal.write(&Event::Stop(stop.clone()));
        let _ = written.and_then(|()| run_context.journal.sync());
        Ok(if is_interrupted {
            Finish::Interrupted
        } else {
            Finish::Stopped(stop.reason)
        })
    }

    fn run_rounds(&mut self, first: usize) -> Result<(), Error> {
        let run_context = self.run_context.clone();
        let order = run_context.header.order();
        for number in first.. {
            run_context.journal.flush()?;
            let round = (self.control.next_round)(&run_context.folder)?;
            if !round.batches.is_empty() {
                run_context.check_may_continue()?;
            }
            self.is_racing = run_context.header.settings.search().is_some() && !round.is_last;
            run_context.journal.write(&Event::Round(round.clone()))?;
            let trial_plans =
                round.trial_plans(number, run_context.header.settings.caps[0], &order);
            self.run_all(&trial_plans, Vec::new())?;
            if round.is_last {
                break;
            }
        }
        Ok(())
    }

    fn run_all(&mut self, todo: &[TrialPlan], mut earlier: Vec<TrialRecord>) -> Result<(), Error> {
        let run_context = self.run_context.clone();
        let control = self.control;
        let mut todo = todo.to_vec();
        if run_context.header.settings.is_pairwise() {
            // The judge needs the baseline's reply to score any other.
            todo.sort_by_key(|TrialPlan { trial, .. }| {
                (trial.round, trial.repeat, trial.cap, trial.arm > 0)
            });
        }
        for (finished_trials, trial_plan) in todo.iter().enumerate() {
            let trial = trial_plan.trial;
            let progress = |walk| {
                (control.progress)(Progress {
                    trial,
                    arm: &run_context.prepared.arms[trial.arm].name,
                    finished_trials,
                    all_trials: todo.len(),
                    walk,
                    tokens: run_context.meter.tokens_spent(),
                });
            };
            let begun = earlier.extract_if(.., |record| record.id == trial).next();
            self.run_with_retries(trial_plan, begun, &progress)?;
        }
        self.incomplete_reason
            .take()
            .map_or(Ok(()), |why| Err(Error::Halted(why.into())))
    }

    /// Passes over a trial until the provider has spoiled none of it, or the patience is used up.
    fn run_with_retries(
        &mut self,
        trial_plan: &TrialPlan,
        mut earlier: Option<TrialRecord>,
        progress: &dyn Fn(WalkProgress),
    ) -> Result<(), Error> {
        let run_context = &self.run_context;
        let trial = trial_plan.trial;
        let mut failed_before =
            BTreeSet::from_iter(earlier.iter().flat_map(|record| record.to_redo.clone()));
        let mut served = 0;
        loop {
            run_context.check_may_continue()?;
            if !self.is_racing {
                run_context.wait_for_full_buckets(self.control.warn)?;
            }
            let outage = trial::pass(run_context, trial_plan, earlier, &failed_before, progress)?;
            let pause = self.patience.pause_after(&outage);
            if outage.lacks_verdicts {
                // A budget that ran out under the check is the better reason.
                run_context.check_may_continue()?;
                let why = match run_context.prepared.model_judge() {
                    Some(_) => "the judge gave no verdict on some rows. Resume to ask it again",
                    None => "the check reached no verdict on some rows. Fix the check, then resume",
                };
                self.incomplete_reason.get_or_insert(why.into());
            }
            let Some(fault) = outage.fault else {
                return Ok(());
            };
            served += outage.served;
            failed_before.extend(outage.items.iter().cloned());
            let items = outage.items.into_iter().collect();
            run_context
                .journal
                .write(&Event::Spoiled(Spoiled { trial, items }))?;

            let Some(pause) = pause else {
                let why = format!("{fault}. The provider kept failing, so resume when it is back");
                // If it serves the other items, the other trials are worth running.
                if outage.cut_short || served == 0 && failed_before.len() == trial_plan.items.len()
                {
                    return Err(Error::Halted(why.into()));
                }
                self.incomplete_reason = Some(why);
                return Ok(());
            };
            let wait = humantime::format_duration(pause);
            (self.control.warn)(format!("{fault}. Trying again in {wait}."));
            is_cancelled_within(&run_context.prepared.cancel, pause);
            earlier = run_context
                .folder
                .read()?
                .trials
                .into_iter()
                .find(|record| record.id == trial);
        }
    }
}
