//! Choosing the cheap arm, the rule and its threshold, all without a look at the hold-out.

use std::collections::HashMap;

use super::candidates::{Candidate, candidates};
use super::examples::first_trials;
use super::examples::{Pair, groups, split};
use super::figures::{describe, rival};
use super::threshold::{Aim, Cut, best, cuts, is_kept};
use crate::analysis::{LearnedRouter, Record, RouterKind, Status, Summary, margin};
use crate::error::{Error, invalid};
use crate::graph::arm::Arm;
use crate::model::Row;
use crate::router::{Decides, Router};

const ROUTED: &str = "routed";
/// A simpler rule is taken unless another saves this much more of the bill.
const WORTH_COMPLEXITY: f64 = 0.015;
/// A table moves whole classes of rows, and may leave some of the margin unused. That may cost this much.
const UNUSED_MARGIN: f64 = 0.05;
/// If a confirmable rule saves less than this share of what a bolder one does, the rows are too few.
const TIMID: f64 = 0.25;

/// No one is sent for more rows to confirm a smaller saving than this.
const WORTH_MORE_ROWS: f64 = 0.05;

/// What the user asked of `learn`.
pub struct Wanted {
    pub arm: Option<usize>,
    pub decides: Option<Decides>,
    pub holdout: f64,
    pub seed: u64,
}

/// A router, and the hold-out as a run of it beside the baseline.
pub struct Learned {
    pub router: Router,
    /// The cheap arm's index in the source run.
    pub arm: usize,
    pub figures: LearnedRouter,
    pub record: Record,
    pub rows: Vec<Row>,
}

/// A pair with all its candidates.
struct Fitted {
    pair: Pair,
    candidates: Vec<(Candidate, Vec<Cut>)>,
}

impl Fitted {
    /// The simplest of the wanted candidates that saves about as much as any.
    fn choose(
        &self,
        aim: Aim,
        is_wanted: impl Fn(&Candidate) -> bool,
    ) -> Option<(&Candidate, Cut)> {
        let wanted = self
            .candidates
            .iter()
            .filter(|(candidate, _)| is_wanted(candidate));
        let all: Vec<_> = wanted
            .clone()
            .map(|(candidate, cuts)| (candidate, best(cuts, aim)))
            .collect();
        let most = all
            .iter()
            .map(|(_, cut)| cut.saving)
            .fold(f64::MIN, f64::max);
        let is_beaten_at_its_loss = |cut: &Cut| {
            let mut others = wanted.clone().flat_map(|(_, cuts)| cuts);
            others
                .any(|other| other.loss <= cut.loss && other.saving > cut.saving + WORTH_COMPLEXITY)
        };
        let near_best = all.into_iter().filter(|(_, cut)| {
            cut.saving >= most - WORTH_COMPLEXITY
                || cut.saving >= most - UNUSED_MARGIN && !is_beaten_at_its_loss(cut)
        });
        near_best.min_by(|one, other| {
            one.0
                .kind
                .cmp(&other.0.kind)
                .then(other.1.saving.total_cmp(&one.1.saving))
        })
    }
}

/// A rule with its threshold, and what it was chosen for.
struct Choice<'a> {
    aim: Aim,
    fitted: &'a Fitted,
    candidate: &'a Candidate,
    cut: Cut,
}

/// Each row is routed by itself, so no arm may have a bill that all the rows share.
fn check_routable(arm: &Arm) -> Result<(), Error> {
    let mut nodes = arm.graph.all_nodes().into_iter();
    match nodes.find(|node| node.corpus_bit.is_some() && node.work.agent().is_some()) {
        None => Ok(()),
        Some(node) => Err(invalid(format!(
            "the node `{}` of the arm {} asks a model once for all rows, so its cost cannot be \
             routed row by row. Learn from arms without it",
            node.name, arm.name
        ))),
    }
}

/// About how many rows in all would let the hold-out confirm this cut.
fn rows_needed(cut: &Cut, aim: Aim, rows: usize) -> Option<u64> {
    let factors = std::iter::successors(Some(1.0_f64), |factor| Some(factor * 1.05)).take(200);
    let mut enough = factors.filter(|factor| {
        Aim {
            sizes: aim.sizes.map(|sizes| sizes.map(|size| size * factor)),
            ..aim
        }
        .allows(cut)
    });
    enough
        .next()
        .map(|factor| (factor * rows as f64 / 10.0).ceil() as u64 * 10)
}

/// The router beside the baseline. `kept` says for each of the hold-out's rows whether it stays with the cheap arm.
fn holdout_record(
    source: &Record,
    pair: &Pair,
    decides: Decides,
    kept: &[bool],
    rows: Vec<Row>,
) -> Result<Record, Error> {
    let items = pair
        .holdout
        .iter()
        .map(|row| &source.findings.0[row.index].0);
    let is_kept: HashMap<_, _> = items.zip(kept.iter().copied()).collect();
    let trials = first_trials(source, pair.arm);
    let table = source
        .results
        .routed(ROUTED, trials, &is_kept, decides == Decides::After);
    let mut record = source.with_table(table, rows)?;
    let labels = source.labels.get(&source.arms[pair.arm].name);
    if let Some(mut labels) = labels.filter(|labels| labels.owed() == 0).cloned() {
        labels
            .by_item
            .retain(|item, _| is_kept.get(item) == Some(&true));
        labels.batch_ends.fill(labels.by_item.len());
        record.labels.insert(ROUTED.into(), labels);
    }
    Ok(record)
}

pub fn learn(record: &Record, summary: &Summary, wanted: &Wanted) -> Result<Learned, Error> {
    if record.settings().answer_field().is_none() || record.arms.len() < 2 {
        return Err(invalid(
            "a router is learned from a run of rows with a baseline and a cheaper arm",
        ));
    }
    if summary.status == Status::Incomplete {
        return Err(invalid("the run is unfinished. Resume it first"));
    }
    let rows = record.rows()?;
    let folds = split(record, &rows, wanted.seed, wanted.holdout)?;
    let fit = |arm: usize| {
        let pair = Pair::new(record, &rows, &folds, arm)?;
        let with_cuts = |candidate: Candidate| {
            let cuts = cuts(&pair.training, &candidate.scores, candidate.decides);
            (candidate, cuts)
        };
        let candidates = candidates(&pair.inputs, &pair.training, wanted.decides)
            .into_iter()
            .map(with_cuts)
            .collect();
        Ok(Fitted { pair, candidates })
    };
    let arms = (1..record.arms.len()).filter(|arm| wanted.arm.is_none_or(|only| only == *arm));
    for arm in arms.clone().chain([0]) {
        check_routable(&record.arms[arm])?;
    }
    let mut all: Vec<_> = arms.map(fit).collect::<Result<_, Error>>()?;
    all.retain(|fitted| {
        fitted
            .pair
            .training
            .iter()
            .any(|row| row.baseline_score > row.gain)
    });
    if all.is_empty() {
        return Err(invalid(
            "the cheaper arm scored 0 on every row, so there is nothing to route to it. Stay with the baseline",
        ));
    }

    let Pair {
        training, holdout, ..
    } = &all[0].pair;
    let baseline_score =
        training.iter().map(|row| row.baseline_score).sum::<f64>() / training.len() as f64;
    let careful = Aim {
        margin: margin(record.settings().judge.margin, Some(baseline_score)),
        sizes: Some([groups(training) as f64, groups(holdout) as f64]),
    };
    let choose = |aim: Aim| {
        let is_wanted =
            |candidate: &Candidate| wanted.decides.is_none_or(|only| only == candidate.decides);
        let choices = all.iter().filter_map(|fitted| {
            let (candidate, cut) = fitted.choose(aim, is_wanted)?;
            Some(Choice {
                aim,
                fitted,
                candidate,
                cut,
            })
        });
        choices.max_by(|one, other| one.cut.saving.total_cmp(&other.cut.saving))
    };
    let (safe, bold) = choose(careful).zip(choose(Aim { sizes: None, ..careful })).ok_or_else(|| {
        invalid("a task's cheap attempt changes its workspace, so no router can decide after it. Leave out --decide")
    })?;
    let is_too_few = bold.cut.saving > WORTH_MORE_ROWS && safe.cut.saving < TIMID * bold.cut.saving;
    let Choice {
        aim,
        fitted,
        candidate,
        cut,
    } = if is_too_few { bold } else { safe };

    let pair = &fitted.pair;
    let router = Router::new(
        candidate.decides,
        pair.inputs.reply.clone().unwrap_or_default(),
        cut.threshold,
        candidate.rule.clone(),
    );
    let kept: Vec<_> = pair
        .holdout
        .iter()
        .map(|row| {
            is_kept(
                row,
                router.decides,
                router.rule.score(&row.state),
                router.threshold,
            )
        })
        .collect();
    let mut figures = describe(pair, &router, candidate.kind, &kept);
    figures.cheap_arm.clone_from(&record.arms[pair.arm].name);
    figures.rows_needed = rows_needed(&cut, careful, rows.len()).filter(|_| is_too_few);
    for kind in [RouterKind::Random, RouterKind::Length, RouterKind::Cost] {
        let chosen = fitted.choose(aim, |candidate| candidate.kind == kind);
        figures.rivals.extend(chosen.map(|(candidate, cut)| {
            rival(
                &pair.holdout,
                candidate,
                cut.threshold,
                &kept,
                figures.saving,
            )
        }));
    }
    let held_rows: Vec<_> = pair
        .holdout
        .iter()
        .map(|row| rows[row.index].clone())
        .collect();
    Ok(Learned {
        record: holdout_record(record, pair, router.decides, &kept, held_rows.clone())?,
        rows: held_rows,
        arm: pair.arm,
        router,
        figures,
    })
}
