//! Holding one set of trials against another, block by block.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::estimate::{Estimate, ItemCosts, Note};
use super::fieller::{Pairs, mean, mean_of_known};
use super::means::ArmMeans;
use super::method::Method;
use super::metric::Metric;
use crate::analysis::diagnostics::shortfall::{Contest, Reason};
use crate::analysis::quality::disagreement::Disagreements;
use crate::analysis::quality::score::{ItemPair, ScoreGap, pair_blocks, verification};
use crate::analysis::record::Record;
use crate::analysis::trial::Trial;
use crate::model::{FinalState, Grade, ItemId, NodeKind, Outcome};

use crate::analysis::quality::judge::JudgeRecord;
use crate::analysis::quality::labels::Replies;
use crate::results::TrialResults;

/// A trial that lost more than this share of its nodes' time to an outage has no fair wall clock.
const MOST_DELAY: f64 = 0.02;

/// An arm, by its index, at a cap.
pub type Lane = (usize, u32);

/// The blocks in which both of two lanes have finished unspoiled.
pub struct Paired<'a> {
    record: &'a Record,
    trials: &'a [Trial],
    /// Among the table's trials: the baseline's, and the other's.
    pub whole_blocks: Vec<(usize, usize)>,
    /// The same for the blocks whose scores count.
    scored: Vec<(usize, usize)>,
    pub scores: Vec<ItemPair>,
    method: Method<'a>,
    /// `None` if nothing judged the results.
    pub gap: Option<ScoreGap>,
    begun: usize,
    has_provider_failure: bool,
    pub differences: Differences,
}

/// Where two lanes ended differently in some block.
#[derive(Default)]
pub struct Differences {
    pub files: BTreeSet<String>,
    /// Those of `files` that both left free of findings.
    pub repaired: BTreeSet<String>,
    /// Items that neither changed, and for which they gave different results.
    pub answers: BTreeSet<String>,
}

/// Each field of each row's final state. Files have none, so theirs are the last values written,
/// with a corpus-scope node's under `None`.
fn end_fields(trial: &TrialResults) -> HashMap<(Option<&ItemId>, &str), &Value> {
    let mut results = HashMap::new();
    if trial.has_answers() {
        for item in trial.items.iter() {
            if let Some(FinalState::Done(fields)) = trial.final_state(item) {
                for (name, value) in fields.iter() {
                    results.insert((Some(item), name.as_str()), value);
                }
            }
        }
        return results;
    }
    for run in trial.nodes().filter(|run| run.kind != NodeKind::Pass) {
        if let Outcome::Done(fields) = &run.outcome {
            for (name, value) in fields.iter() {
                results.insert((run.key.item.as_ref(), name.as_str()), value);
            }
        }
    }
    results
}

impl Differences {
    fn add(&mut self, one: &TrialResults, other: &TrialResults) {
        let after = |trial: &TrialResults| -> HashMap<_, _> {
            trial
                .changes()
                .iter()
                .map(|change| (change.path.clone(), change.after))
                .collect()
        };
        let ours = after(one);
        let theirs = after(other);
        for path in ours.keys().chain(theirs.keys()) {
            let is_repaired = |trial: &TrialResults| {
                let item = trial
                    .verdict()
                    .and_then(|verdict| verdict.items.as_ref()?.get(path));
                item.is_some_and(|item| matches!(item.grade, Grade::Fixed | Grade::Suppressed))
            };
            if ours.get(path) != theirs.get(path) {
                self.files.insert(path.to_string());
                if is_repaired(one) && is_repaired(other) {
                    self.repaired.insert(path.to_string());
                }
            }
        }
        // Where a file changed, that is the result, and the fields only tell of the way there.
        let changed: BTreeSet<_> = ours
            .keys()
            .chain(theirs.keys())
            .map(|path| path.as_str())
            .collect();
        let is_unchanged = |item: Option<&ItemId>| match item {
            Some(item) => !changed.contains(item.as_str()),
            None => changed.is_empty(),
        };
        let other_results = end_fields(other);
        for (key @ (item, _), value) in end_fields(one) {
            if is_unchanged(item) && other_results.get(&key).is_some_and(|other| *other != value) {
                self.answers
                    .insert(item.map_or("the corpus", ItemId::as_str).to_owned());
            }
        }
    }
}

/// Each item's mean over the trials. These add up to the trials' mean total, so that the interval
/// over the items is one around the saving that is reported.
pub fn item_means(trials: &[&Trial], metric: Metric) -> Option<Vec<f64>> {
    let results = |index: usize| trials.iter().map(move |trial| &trial.by_item[index]);
    let indices = 0..trials.first()?.by_item.len();
    let costs: Vec<_> = (indices.clone())
        .map(|index| {
            mean_of_known(results(index).map(|result| Some(metric.amount(result)?.known_sum)))
        })
        .collect::<Option<_>>()?;
    if metric != Metric::CostPerSolvedUsd {
        return Some(costs);
    }
    // A ratio has no value for one item, so each stands in with its first-order effect on the ratio.
    let solved: Vec<_> = indices
        .map(|index| mean(results(index).map(|result| u8::from(result.is_solved()).into())))
        .collect::<Option<_>>()?;
    let share = mean(solved.iter().copied()).filter(|share| *share > 0.0)?;
    let ratio = mean(costs.iter().copied())? / share;
    let effect = |(cost, solved): (f64, f64)| ratio + (cost - ratio * solved) / share;
    Some(costs.into_iter().zip(solved).map(effect).collect())
}

/// Lays the labels of this block's arm over its gap.
fn correct(
    gap: &mut ScoreGap,
    record: &Record,
    trials: &[Trial],
    block: (usize, usize),
    method: Method,
) {
    let labels = record.labels.get(&trials[block.1].arm);
    if labels.is_none() && !gap.needs_labels {
        return;
    }
    let labels = &labels.cloned().unwrap_or_default();
    let pairs = pair_blocks(record.header(), &[(&trials[block.0], &trials[block.1])]);
    let replies = Replies::new(record, block, &pairs, labels);
    replies.correct(gap, method, labels);
    if gap.labels.is_some()
        && let Some((level, difference)) = replies
            .baseline_score(record, &pairs, labels)
            .zip(gap.difference)
    {
        gap.baseline_score = Some(level);
        gap.score = Some((level + difference).clamp(0.0, 1.0));
    }
}

impl<'a> Paired<'a> {
    pub fn new(record: &'a Record, trials: &'a [Trial], baseline: Lane, other: Lane) -> Self {
        Self::by_method(record, trials, [baseline, other], record.method())
    }

    pub fn by_method(
        record: &'a Record,
        trials: &'a [Trial],
        [baseline, other]: [Lane; 2],
        method: Method<'a>,
    ) -> Self {
        let results = &record.results.trials;
        let by_block = |lane: Lane| -> BTreeMap<u32, usize> {
            let ids = results.iter().map(|trial| trial.id).zip(0..);
            ids.filter(|(id, _)| (id.arm, id.cap) == lane)
                .map(|(id, index)| (id.repeat, index))
                .collect()
        };
        let left = by_block(baseline);
        let right = by_block(other);
        let is_whole =
            |index: &usize| trials[*index].finished && !trials[*index].was_failed_by_provider();
        let blocks: Vec<_> = left
            .iter()
            .filter_map(|(block, index)| Some((*index, *right.get(block)?)))
            .collect();
        let mut whole_blocks = blocks.clone();
        whole_blocks.retain(|(left, right)| is_whole(left) && is_whole(right));
        // An answer's score stands whatever became of the other items.
        let mut scored = blocks;
        scored.retain(|block| trials[block.0].has_answers || whole_blocks.contains(block));
        let both: Vec<_> = (scored.iter())
            .map(|&(left, right)| (&trials[left], &trials[right]))
            .collect();
        let scores = pair_blocks(record.header(), &both);
        let (of_baseline, of_arm): (Vec<_>, Vec<_>) = both.into_iter().unzip();
        let mut gap = ScoreGap::new(method, &scores, verification(&of_baseline, &of_arm));
        // Labels are of the first block's replies, at the first cap.
        let is_labelled =
            baseline == (0, record.settings().caps[0]) && other.0 > 0 && other.1 == baseline.1;
        if let (Some(gap), Some(block), true) = (&mut gap, scored.first(), is_labelled) {
            correct(gap, record, trials, *block, method);
        }
        let mut differences = Differences::default();
        // Scored answers are held against the right ones, and not against each other.
        if gap.is_none() || !scored.iter().any(|block| trials[block.0].has_answers) {
            for &(left, right) in &whole_blocks {
                differences.add(&results[left], &results[right]);
            }
        }
        let mut all = left.values().chain(right.values());
        Self {
            record,
            trials,
            whole_blocks,
            begun: left
                .keys()
                .chain(right.keys())
                .collect::<BTreeSet<_>>()
                .len(),
            has_provider_failure: all.any(|index| trials[*index].was_failed_by_provider()),
            differences,
            scored,
            scores,
            method,
            gap,
        }
    }

    pub fn disagreements(&self) -> Disagreements {
        Disagreements::new(self.record, self.trials, &self.scored, &self.scores)
    }

    /// `None` unless a model judged.
    pub fn judge_record(&self) -> Option<JudgeRecord> {
        let results = &self.record.results.trials;
        let blocks = self
            .scored
            .iter()
            .map(|(left, right)| [&results[*left], &results[*right]]);
        self.record
            .settings()
            .model_judge()
            .map(|_| JudgeRecord::new(blocks))
    }

    pub fn contest(&self) -> Contest<'a> {
        let pair = |&(left, right): &(usize, usize)| (&self.trials[left], &self.trials[right]);
        let (baseline, arm) = self.whole_blocks.iter().map(pair).unzip();
        Contest {
            header: self.record.header(),
            arm: ArmMeans(arm),
            baseline: ArmMeans(baseline),
            answers_differ: !self.differences.answers.is_empty(),
            gap: self.gap.clone().filter(|gap| !gap.strict),
        }
    }

    /// Why a block gives no pair for this metric, if it gives none.
    fn exclusion(&self, (left, right): (usize, usize), metric: Metric) -> Option<Note> {
        let results = &self.record.results.trials;
        let was_resumed = results[left].is_resumed() || results[right].is_resumed();
        let sessions = results[left].session.zip(results[right].session);
        let was_delayed = |index: usize| self.trials[index].outage_share() > MOST_DELAY;
        let both = [&self.trials[left], &self.trials[right]];
        let went_cold = metric.is_raised_by_a_pause(self.record.job.is_sample, &both);
        match metric {
            // A resumed trial's clock broke.
            Metric::WallS if was_resumed => Some(Note::AllResumed),
            _ if was_resumed && went_cold => Some(Note::AllResumed),
            // Wall clocks compare only back to back on one host.
            Metric::WallS if sessions.is_none_or(|(one, other)| one != other) => {
                Some(Note::AllResumed)
            }
            Metric::WallS if was_delayed(left) || was_delayed(right) => Some(Note::AllDelayed),
            _ => None,
        }
    }

    pub fn estimate(&self, metric: Metric) -> Estimate {
        self.estimate_with(metric, self.contest().shortfall(metric))
    }

    /// Both lanes are one arm, which needs no evidence that it does what it does.
    pub fn estimate_for_cap(&self, metric: Metric) -> Estimate {
        let shortfall = self.contest().shortfall(metric);
        self.estimate_with(
            metric,
            shortfall.filter(|reason| !reason.is_lack_of_evidence()),
        )
    }

    /// The baseline's and the arm's trial in each block that gives this figure for both.
    pub fn trials_with(&self, metric: Metric) -> (Vec<&'a Trial>, Vec<&'a Trial>) {
        let usable = (self.whole_blocks.iter())
            .filter(|block| self.why_no_figure(**block, metric).is_none());
        usable
            .map(|&(left, right)| (&self.trials[left], &self.trials[right]))
            .unzip()
    }

    /// What each group of items costs in those blocks. `None` if a bill cannot be split by item.
    pub fn item_costs(&self, metric: Metric) -> Option<ItemCosts> {
        let (baseline, arm) = self.trials_with(metric);
        Some(ItemCosts::new(
            self.method,
            &item_means(&baseline, metric)?,
            &item_means(&arm, metric)?,
            self.record.job.is_sample,
        ))
    }

    /// Why a block does not give this figure for both, if it does not.
    fn why_no_figure(&self, block: (usize, usize), metric: Metric) -> Option<Note> {
        let both = [&self.trials[block.0], &self.trials[block.1]];
        let is_priced = both.iter().all(|trial| trial.usage.cost_usd.is_some());
        let missing = both.iter().any(|trial| metric.of(trial).is_none());
        self.exclusion(block, metric)
            .or(missing.then_some(match metric {
                Metric::CostPerSolvedUsd if is_priced => Note::NothingSolved,
                Metric::WallS => Note::Replayed,
                Metric::Calls => Note::Unlabelled,
                Metric::Tokens => Note::NoUsage,
                _ => Note::NoPrice,
            }))
    }

    fn estimate_with(&self, metric: Metric, shortfall: Option<Reason>) -> Estimate {
        let (baseline, arm) = self.trials_with(metric);
        let blocks = baseline.into_iter().zip(arm);
        let figures = blocks.filter_map(|(baseline, arm)| metric.of(baseline).zip(metric.of(arm)));
        let lack = self
            .whole_blocks
            .iter()
            .rev()
            .find_map(|block| self.why_no_figure(*block, metric));
        let spoiled =
            (self.has_provider_failure && self.whole_blocks.is_empty()).then_some(Reason::Spoiled);
        Estimate::with_items(
            &Pairs(figures.collect()),
            self.item_costs(metric).as_ref(),
            self.method.confidence,
            self.begun,
            spoiled.or(shortfall),
            lack.unwrap_or(Note::NoBlock),
        )
    }
}
