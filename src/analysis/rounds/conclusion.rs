//! The part of a summary that only a run in rounds has.

use super::search::{Chosen, Holdout, Racer, Search, Sequence};
use crate::analysis::decision::Objection;
use crate::analysis::record::Record;
use crate::analysis::stats::estimate::Reading;
use crate::analysis::stats::method::LARGEST_DEFAULT_MARGIN;
use crate::analysis::summary::{Action, Pairing, Status, Summary};
use crate::model::Goal;
use crate::results::reported_arms;

pub fn search(record: &Record, summary: &Summary) -> Option<Search> {
    let journal = &record.journal;
    let settings = &journal.header.settings;
    let has_choice = journal
        .rounds
        .last()
        .is_some_and(|last| last.is_last && !last.batches.is_empty());
    let chosen = reported_arms(journal).pop().filter(|_| has_choice);
    let holdout = holdout(summary).filter(|_| summary.status == Status::Complete);
    let goal = record.settings().search()?.goal;
    let confirmed = match goal {
        Goal::Cheapest => summary.action() == Some(Action::Switch),
        Goal::Best => summary
            .rival
            .as_ref()
            .is_some_and(|arm| summary.is_good_enough(arm)),
    };
    Some(Search {
        goal,
        seed: settings.rounds.as_ref()?.seed,
        variants: settings.arms.len() as u64 - 1,
        chosen: chosen.map(|arm| Chosen {
            arm: settings.arms[arm].name.clone(),
            settings: settings.arms[arm].variant.settings.clone(),
        }),
        confirmed,
        holdout,
        evaluations: journal
            .trials
            .iter()
            .map(|trial| trial.scores.len() as u64)
            .sum(),
        exhaustive_evaluations: (settings.arms.len() * journal.header.items.len()) as u64,
        race: Racer::all(journal),
    })
}

/// A router's hold-out, in the form of a search's. Learning scores nothing anew.
pub fn of_router(summary: &Summary, seed: u64) -> Search {
    Search {
        goal: Goal::Cheapest,
        seed,
        variants: 1,
        chosen: summary.arms.last().map(|arm| Chosen {
            arm: arm.clone(),
            settings: Default::default(),
        }),
        confirmed: summary.action() == Some(Action::Switch),
        holdout: holdout(summary),
        evaluations: 0,
        exhaustive_evaluations: 0,
        race: Vec::new(),
    }
}

fn holdout(summary: &Summary) -> Option<Holdout> {
    let cap = summary.caps[0];
    let chosen = summary.arms.last()?;
    let score = |arm| summary.means(arm, cap).of(|trial| trial.score);
    let gap = summary.gap(chosen, cap);
    let metric = gap
        .and(summary.decision.as_ref())
        .map(|decision| decision.metric);
    let saving = metric.and_then(|metric| summary.saving(chosen, cap, metric));
    Some(Holdout {
        items: summary.corpus.items as u64,
        score: score(chosen)?,
        baseline_score: score(&summary.arms[0])?,
        interval: gap.and_then(|gap| gap.interval),
        reading: gap.map(|gap| gap.reading),
        saving: saving.and_then(|saving| saving.saving),
        saving_metric: metric,
        saving_interval: saving.and_then(|saving| saving.leading_interval),
    })
}

pub fn sequence(record: &Record, summary: &Summary) -> Option<Sequence> {
    let header = &record.journal.header;
    let rounds = record
        .settings()
        .rounds
        .as_ref()
        .filter(|rounds| rounds.search.is_none())?;
    let pairings = || summary.pairings.iter();
    let is_over = pairings().all(|pairing| is_settled(summary, pairing));
    let is_open =
        |pairing: &Pairing| Action::given(pairing.objection.as_ref()) == Action::MeasureMore;
    Some(Sequence {
        seed: rounds.seed,
        decided: is_over && !pairings().any(is_open),
        is_over,
        items: summary.corpus.items as u64,
        all_items: header.items.len() as u64,
    })
}

/// Whether more rows could no longer change what is said of this arm.
fn is_settled(summary: &Summary, pairing: &Pairing) -> bool {
    let Pairing { arm, cap, .. } = pairing;
    let saving = summary
        .cost_metric()
        .and_then(|metric| summary.saving(arm, *cap, metric));
    let Some((gap, saving)) = summary.gap(arm, *cap).zip(saving) else {
        return false;
    };
    match &pairing.objection {
        Some(Objection::NeedsLabels) => {
            gap.reading.is_good_enough() && saving.reading_of_cost == Reading::Saving
        }
        Some(Objection::NoSaving) => saving.reading_of_cost != Reading::CannotTellYet,
        // Its first few rows may just have been hard ones.
        Some(Objection::SolvedNothing) => gap
            .interval
            .is_some_and(|[_, high]| high < LARGEST_DEFAULT_MARGIN),
        Some(
            Objection::LikelyWorse
            | Objection::NoSavingAsBilled(_)
            | Objection::QualityNotShown
            | Objection::SavingNotShown,
        ) => false,
        _ => true,
    }
}
