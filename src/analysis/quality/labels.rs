//! Laying a run's labels over the scorer's own difference, and how many more labels would decide.

use super::score::{ItemPair, LabelEffect, QualityReading, ScoreGap};
use crate::analysis::record::Record;
use crate::analysis::stats::confidence::Confidence;
use crate::analysis::stats::fieller::mean;
use crate::analysis::stats::labelled::{Judged, Population, variance, weight};
use crate::analysis::stats::method::Method;
use crate::model::ArmLabels;

/// Before there are labels, a plan assumes that their differences vary at least this much, and that the
/// judge explains this share of that. Both are about what public sets of people's labels show.
const USUAL_VARIANCE: f64 = 0.4;
const USUAL_EXPLAINED: f64 = 0.25;
/// With fewer labels, the assumptions above are better than what the labels show.
const FEWEST_TELLING: usize = 20;

/// The items of one block, by whether the two replies differ.
pub struct Replies {
    equal: Vec<usize>,
    pub differing: Vec<Judged>,
}

impl Replies {
    /// `block` has the indices of the baseline's trial and the arm's. An item with no verdict counts as
    /// a tie of the scorer's, which the labels correct as they do any other error.
    pub fn new(
        record: &Record,
        (baseline, arm): (usize, usize),
        pairs: &[ItemPair],
        labels: &ArmLabels,
    ) -> Self {
        let [theirs, ours] =
            [baseline, arm].map(|trial| record.results.trials[trial].result_hashes());
        let mut replies = Self {
            equal: Vec::new(),
            differing: Vec::new(),
        };
        for (index, (item, _)) in record.findings.0.iter().enumerate() {
            let pair = pairs
                .binary_search_by_key(&index, |pair| pair.index)
                .ok()
                .map(|found| &pairs[found]);
            match theirs[index].zip(ours[index]) {
                None => {}
                Some(_) if pair.is_none() && !record.job.is_sample => {}
                Some((theirs, ours)) if theirs == ours => replies.equal.push(index),
                Some(_) => replies.differing.push(Judged {
                    index,
                    judge: pair.map_or(0.0, |pair| pair.difference().1),
                    label: labels.by_item.get(item).map(|label| label.difference),
                }),
            }
        }
        replies
    }

    fn labelled(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        self.differing
            .iter()
            .filter_map(|item| Some((item.judge, item.label?)))
    }

    /// Each batch of labels is another look, and takes its share of the risk.
    fn population<'a>(&'a self, method: Method<'a>, looks: usize) -> Population<'a> {
        let confidence = Confidence {
            comparisons: method.confidence.comparisons * looks.max(1),
            ..method.confidence
        };
        Population {
            method: Method {
                confidence,
                ..method
            },
            equal: &self.equal,
            differing: &self.differing,
        }
    }

    /// Corrects `gap` where there are labels, and says in it how many more are needed.
    pub fn correct(&self, gap: &mut ScoreGap, method: Method, labels: &ArmLabels) {
        // A judge that had nothing to tell apart has had no say.
        gap.needs_labels &= !self.differing.is_empty();
        if self.labelled().next().is_some() {
            self.apply(gap, &self.population(method, labels.batch_ends.len()));
            gap.needs_labels = labels.owed() > 0;
        }
        let is_open = gap.labels.is_none() || gap.reading == QualityReading::CannotTellYet;
        gap.labels_needed = match labels.owed() {
            0 if is_open => self.labels_to_decide(
                gap.margin,
                &self.population(method, labels.batch_ends.len() + 1),
            ),
            0 => None,
            owed => Some(owed as u64),
        };
    }

    fn apply(&self, gap: &mut ScoreGap, population: &Population) {
        let corrected = population.corrected(weight(&self.differing));
        let interval = population.interval(corrected);
        let agrees = |(judge, label): (f64, f64)| {
            f64::from(judge.partial_cmp(&0.0) == label.partial_cmp(&0.0))
        };
        gap.labels = Some(LabelEffect {
            items: self.labelled().count() as u64,
            agreement: mean(self.labelled().map(agrees)).unwrap_or(0.0),
            worth: population.worth(corrected),
            judge_difference: gap.difference,
            judge_interval: gap.interval,
            judge_baseline_score: gap.baseline_score,
            judge_score: gap.score,
        });
        gap.difference = Some(corrected.difference);
        gap.interval = Some(interval);
        gap.reading = QualityReading::from_interval(interval, gap.margin);
        gap.items = (self.equal.len() + self.differing.len()) as u64;
        gap.groups = population.groups() as u64;
        gap.strict = false;
        gap.items_needed = None;
        gap.differences = None;
    }

    /// An estimate, in tens, if the difference stays what it seems to be. `None` if all would not do.
    fn labels_to_decide(&self, margin: f64, population: &Population) -> Option<u64> {
        let (have, all) = (self.labelled().count(), self.differing.len());
        let judged: Vec<_> = self.differing.iter().map(|item| item.judge).collect();
        let (difference, spread, explained) = if have < FEWEST_TELLING {
            (
                mean(judged.iter().copied())?,
                variance(&judged).max(USUAL_VARIANCE),
                USUAL_EXPLAINED,
            )
        } else {
            let spread = variance(&Vec::from_iter(self.labelled().map(|(_, label)| label)));
            let errors = Vec::from_iter(
                self.labelled()
                    .map(|(judge, label)| label - weight(&self.differing) * judge),
            );
            let difference =
                weight(&self.differing) * mean(judged)? + mean(errors.iter().copied())?;
            (
                difference,
                spread,
                (1.0 - variance(&errors) / spread).max(0.0),
            )
        };
        let decides = |labels: &usize| {
            let (labels, all) = (*labels as f64, all as f64);
            let left = spread * (1.0 - explained * (1.0 - labels / all));
            let expected = population
                .spread_over_all(difference, (left * labels + 2.0) / (labels + 2.0).powi(2));
            QualityReading::from_interval(population.interval(expected), margin)
                != QualityReading::CannotTellYet
        };
        let sizes = (have.max(FEWEST_TELLING) + 10..all)
            .step_by(10)
            .chain([all]);
        sizes
            .filter(|size| *size > have)
            .find(decides)
            .map(|size| (size - have) as u64)
    }

    /// The baseline's score by the labels, if they give each reply a score and cover both kinds of item.
    pub fn baseline_score(
        &self,
        record: &Record,
        pairs: &[ItemPair],
        labels: &ArmLabels,
    ) -> Option<f64> {
        let total = |indices: Vec<usize>| {
            let judged = |index: usize| Judged {
                index,
                judge: pairs
                    .binary_search_by_key(&index, |pair| pair.index)
                    .map_or(0.0, |found| pairs[found].baseline),
                label: labels
                    .by_item
                    .get(&record.findings.0[index].0)
                    .and_then(|label| label.baseline_score),
            };
            let items: Vec<_> = indices.into_iter().map(judged).collect();
            let Some(of_judge) = mean(items.iter().map(|item| item.judge)) else {
                return Some(0.0);
            };
            let weight = weight(&items);
            let bias = mean(
                items
                    .iter()
                    .filter_map(|item| Some(item.label? - weight * item.judge)),
            )?;
            Some((weight * of_judge + bias) * items.len() as f64)
        };
        let sum = total(self.equal.clone())?
            + total(self.differing.iter().map(|item| item.index).collect())?;
        Some((sum / (self.equal.len() + self.differing.len()) as f64).clamp(0.0, 1.0))
    }
}
