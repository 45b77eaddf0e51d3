//! Each kind of rule, fitted to the training rows, with every row's score from a fit that did not see it.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::examples::{Example, FOLDS, Inputs};
use super::ridge::{Ridge, Sparse, Two};
use crate::analysis::RouterKind;
use crate::router::features::{BUCKETS, Features, number_in, text_in};
use crate::router::{Decides, Linear, Rule, TextModel};

/// A table that a person can read has no more values, and no longer ones.
const MOST_VALUES: usize = 100;
const LONGEST_VALUE: usize = 80;
/// Each value of a table starts from so many rows at the mean.
const PRIOR_ROWS: f64 = 10.0;

/// A rule that may become the router.
pub struct Candidate {
    pub kind: RouterKind,
    pub decides: Decides,
    pub rule: Rule,
    /// For each training row.
    pub scores: Vec<f64>,
}

fn unfitted(kind: RouterKind, decides: Decides, rule: Rule, rows: &[Example]) -> Candidate {
    Candidate {
        kind,
        decides,
        scores: rows.iter().map(|row| rule.score(&row.state)).collect(),
        rule,
    }
}

fn fit_table<'a>(field: &str, rows: impl Iterator<Item = &'a Example>) -> Rule {
    let mut sums = BTreeMap::<_, Two>::new();
    let (mut all, mut count) = ([0.0; 2], 0.0_f64);
    for row in rows {
        for sum in [
            sums.entry(text_in(&row.state, &[field.into()]))
                .or_default(),
            &mut all,
        ] {
            *sum = [sum[0] + row.gain, sum[1] + row.baseline_cost];
        }
        count += 1.0;
    }
    let [gain, cost] = all.map(|sum| sum / count.max(1.0));
    let score = |sum: Two| {
        (sum[0] + PRIOR_ROWS * gain) / (sum[1] / cost.max(f64::MIN_POSITIVE) + PRIOR_ROWS)
    };
    Rule::Table {
        field: field.into(),
        scores: sums
            .into_iter()
            .map(|(value, sum)| (value, score(sum)))
            .collect(),
        otherwise: gain,
    }
}

fn table(field: &str, decides: Decides, rows: &[Example]) -> Option<Candidate> {
    let rule = fit_table(field, rows.iter());
    let Rule::Table { scores, .. } = &rule else {
        return None;
    };
    let is_readable = (2..=MOST_VALUES.min(rows.len() / 10)).contains(&scores.len())
        && scores.keys().all(|value| value.len() <= LONGEST_VALUE);
    is_readable.then(|| {
        let folds: Vec<_> = (0..FOLDS)
            .map(|fold| fit_table(field, rows.iter().filter(|row| row.fold != fold)))
            .collect();
        let scores = rows
            .iter()
            .map(|row| folds[row.fold].score(&row.state))
            .collect();
        Candidate {
            kind: RouterKind::Table,
            decides,
            rule,
            scores,
        }
    })
}

fn by_field(field: &str, decides: Decides, rows: &[Example]) -> Vec<Candidate> {
    let is_number = rows
        .iter()
        .all(|row| row.has_failed || number_in(&row.state, field).is_some());
    let threshold = |sign| {
        unfitted(
            RouterKind::Threshold,
            decides,
            Rule::Threshold {
                field: field.into(),
                sign,
            },
            rows,
        )
    };
    let thresholds = [1.0, -1.0].into_iter().filter(|_| is_number).map(threshold);
    thresholds.chain(table(field, decides, rows)).collect()
}

fn scales(features: &[Features]) -> Vec<[f64; 2]> {
    let scale = |index: usize| {
        let values = features.iter().map(|features| features.measures[index]);
        let mean = values.clone().sum::<f64>() / features.len() as f64;
        let variance =
            values.map(|value| (value - mean).powi(2)).sum::<f64>() / features.len() as f64;
        [mean, variance.sqrt().max(1e-6)]
    };
    (0..features[0].measures.len()).map(scale).collect()
}

/// The rows as a matrix whose columns are `model.buckets`. A word that only one row has teaches nothing.
fn matrix(model: &mut TextModel, rows: &[Example]) -> Vec<Box<Sparse>> {
    let features: Vec<_> = rows
        .par_iter()
        .map(|row| model.features(&row.state))
        .collect();
    model.scales = scales(&features);
    let mut uses = vec![0_u32; BUCKETS as usize + model.scales.len()];
    for (bucket, _) in features
        .iter()
        .flat_map(|features| features.standardised(&model.scales))
    {
        uses[bucket as usize] += 1;
    }
    model.buckets = (0..uses.len() as u32)
        .filter(|bucket| uses[*bucket as usize] > 1)
        .collect();
    let mut columns = vec![None; uses.len()];
    (0..)
        .zip(&model.buckets)
        .for_each(|(column, bucket)| columns[*bucket as usize] = Some(column));
    let sparse = |features: &Features| {
        let values = features.standardised(&model.scales);
        values
            .filter_map(|(bucket, value)| Some((columns[bucket as usize]?, value as f32)))
            .collect()
    };
    features.iter().map(sparse).collect()
}

/// The rule by gain over cost, and the one by cost alone.
fn by_text(inputs: &Inputs, decides: Decides, rows: &[Example]) -> [Candidate; 2] {
    let constant = |intercept| Linear {
        intercept,
        weights: Vec::new(),
    };
    let mut model = TextModel {
        fields: inputs.prompt.clone(),
        reply: inputs.reply.clone().filter(|_| decides == Decides::After),
        confidence: inputs
            .confidence
            .clone()
            .filter(|_| decides == Decides::After),
        scales: Vec::new(),
        buckets: Vec::new(),
        gain: constant(0.0),
        log_cost: constant(0.0),
    };
    let matrix = matrix(&mut model, rows);
    let usual_cost = rows
        .iter()
        .map(|row| row.baseline_cost)
        .sum::<f64>()
        .max(f64::MIN_POSITIVE)
        / rows.len() as f64;
    let fit = |left_out: usize| {
        let kept = rows
            .iter()
            .zip(&matrix)
            .filter(|(row, _)| row.fold != left_out);
        let targets = kept.map(|(row, sparse)| {
            (
                &**sparse,
                [row.gain, (row.baseline_cost / usual_cost).max(1e-3).ln()],
            )
        });
        Ridge::fit(&Vec::from_iter(targets), model.buckets.len())
    };
    // The last leaves no fold out.
    let fits: Vec<_> = (0..=FOLDS).into_par_iter().map(fit).collect();
    let predicted: Vec<_> = rows
        .iter()
        .zip(&matrix)
        .map(|(row, sparse)| fits[row.fold].predict(sparse))
        .collect();
    let linear = |target: usize| Linear {
        intercept: fits[FOLDS].intercept[target],
        weights: fits[FOLDS]
            .weights
            .iter()
            .map(|weight| (weight[target] * 1e5).round() / 1e5)
            .collect(),
    };
    (model.gain, model.log_cost) = (linear(0), linear(1));
    let by_cost = Candidate {
        kind: RouterKind::Cost,
        decides,
        rule: Rule::Text(TextModel {
            gain: constant(1.0),
            ..model.clone()
        }),
        scores: predicted
            .iter()
            .map(|[_, log_cost]| TextModel::score([1.0, *log_cost]))
            .collect(),
    };
    let scores = predicted.into_iter().map(TextModel::score).collect();
    [
        Candidate {
            kind: RouterKind::Text,
            decides,
            rule: Rule::Text(model),
            scores,
        },
        by_cost,
    ]
}

/// `only` leaves out the learned rules that decide at the other time. The plain rivals always stay.
pub fn candidates(inputs: &Inputs, rows: &[Example], only: Option<Decides>) -> Vec<Candidate> {
    let fields = || inputs.prompt.clone();
    let mut all = vec![unfitted(
        RouterKind::Random,
        Decides::Before,
        Rule::Random { fields: fields() },
        rows,
    )];
    all.extend([1.0, -1.0].map(|sign| {
        unfitted(
            RouterKind::Length,
            Decides::Before,
            Rule::Length {
                fields: fields(),
                sign,
            },
            rows,
        )
    }));
    let [by_gain, by_cost] = by_text(inputs, Decides::Before, rows);
    all.push(by_cost);
    if only != Some(Decides::After) {
        all.extend(
            inputs
                .columns
                .iter()
                .flat_map(|column| by_field(column, Decides::Before, rows)),
        );
        all.push(by_gain);
    }
    if only != Some(Decides::Before) && inputs.reply.is_some() {
        all.extend(
            inputs
                .confidence
                .iter()
                .chain(&inputs.reply)
                .flat_map(|field| by_field(field, Decides::After, rows)),
        );
        all.extend(by_text(inputs, Decides::After, rows).into_iter().take(1));
    }
    all
}
