//! What the chosen router and its plain rivals do on the hold-out, and what it goes by.

use std::collections::{BTreeMap, BTreeSet};

use super::candidates::Candidate;
use super::examples::{Example, Pair};
use super::threshold::cuts;
use crate::analysis::{Confidence, Cue, LearnedRouter, RouterKind, RouterRival, ScoreDifferences};
use crate::router::features::{Block, bucket, text_in, tokens};
use crate::router::{Decides, Router, Rule, TextModel};

const CURVE_POINTS: usize = 40;
const MOST_WORDS: usize = 8;
const MOST_ROWS_FOR_WORDS: usize = 3000;

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// The share of the bill that is saved, and the change in score.
fn outcome(rows: &[Example], decides: Decides, kept: &[bool]) -> (f64, f64) {
    let saved = |(row, is_kept): (&Example, &bool)| match (is_kept, decides) {
        (true, _) => row.baseline_cost - row.cheap_cost,
        (false, Decides::After) => -row.cheap_cost,
        (false, Decides::Before) => 0.0,
    };
    let bill = mean(rows.iter().map(|row| row.baseline_cost)).max(f64::MIN_POSITIVE);
    let change = mean(
        rows.iter()
            .zip(kept)
            .map(|(row, is_kept)| if *is_kept { -row.gain } else { 0.0 }),
    );
    (mean(rows.iter().zip(kept).map(saved)) / bill, change)
}

/// RouteLLM's measure: the mean share of the gap that is recovered, as more and more rows go to the baseline.
fn apgr(rows: &[Example], scores: &[f64], decides: Decides) -> Option<f64> {
    let gap = Some(mean(rows.iter().map(|row| row.gain))).filter(|gap| *gap > 0.0)?;
    let cuts = cuts(rows, scores, decides);
    let last = cuts.last()?;
    let lost: f64 = cuts
        .windows(2)
        .map(|pair| (pair[1].kept - pair[0].kept) * pair[0].loss.midpoint(pair[1].loss))
        .sum();
    Some(1.0 - (lost + (1.0 - last.kept) * last.loss.midpoint(gap)) / gap)
}

fn curve(rows: &[Example], scores: &[f64], decides: Decides) -> Vec<[f64; 2]> {
    let cuts = cuts(rows, scores, decides);
    let shown = cuts
        .iter()
        .step_by(cuts.len().div_ceil(CURVE_POINTS))
        .chain(cuts.last());
    shown.map(|cut| [cut.saving, -cut.loss]).collect()
}

/// The words that weigh most, for how often they come, toward each arm.
fn words(model: &TextModel, rows: &[Example]) -> Vec<Cue> {
    let reply = Vec::from_iter(model.reply.clone());
    let mut weights = BTreeMap::<String, f64>::new();
    for row in rows.iter().take(MOST_ROWS_FOR_WORDS) {
        for (block, fields) in [(Block::Prompt, &model.fields), (Block::Reply, &reply)] {
            let text = text_in(&row.state, fields).to_ascii_lowercase();
            for word in BTreeSet::from_iter(tokens(&text))
                .into_iter()
                .filter(|word| word.len() > 2)
            {
                let index = model.buckets.binary_search(&bucket(block, &[word])).ok();
                let weight = index
                    .and_then(|index| model.gain.weights.get(index))
                    .unwrap_or(&0.0);
                *weights.entry(word.into()).or_default() += weight * weight.abs();
            }
        }
    }
    let mut ranked = Vec::from_iter(weights);
    ranked.sort_by(|one, other| one.1.total_cmp(&other.1));
    let lowest = ranked
        .iter()
        .take(MOST_WORDS)
        .filter(|(_, weight)| *weight < 0.0);
    let highest = ranked
        .iter()
        .rev()
        .take(MOST_WORDS)
        .filter(|(_, weight)| *weight > 0.0);
    highest
        .chain(lowest)
        .map(|(word, weight)| Cue {
            text: word.clone(),
            needs_baseline: *weight > 0.0,
        })
        .collect()
}

/// For each row of the hold-out, the mean gain of the training rows with its value. APGR ranks by gain alone.
fn gains_by_value(pair: &Pair, field: &str) -> Vec<f64> {
    let value = |row: &Example| text_in(&row.state, &[field.into()]);
    let mut gains = BTreeMap::<_, Vec<_>>::new();
    for row in &pair.training {
        gains.entry(value(row)).or_default().push(row.gain);
    }
    let means: BTreeMap<_, _> = gains
        .into_iter()
        .map(|(value, gains)| (value, mean(gains.into_iter())))
        .collect();
    let overall = mean(pair.training.iter().map(|row| row.gain));
    pair.holdout
        .iter()
        .map(|row| *means.get(&value(row)).unwrap_or(&overall))
        .collect()
}

/// The router's figures on the hold-out. The caller fills in `rivals`, `cheap_arm` and `rows_needed`.
pub fn describe(pair: &Pair, router: &Router, kind: RouterKind, kept: &[bool]) -> LearnedRouter {
    let rows = &pair.holdout;
    let scores: Vec<_> = rows
        .iter()
        .map(|row| router.rule.score(&row.state))
        .collect();
    let gains = match &router.rule {
        Rule::Text(model) if kind == RouterKind::Text => rows
            .iter()
            .map(|row| model.predict(&model.features(&row.state))[0])
            .collect(),
        Rule::Table { field, .. } => gains_by_value(pair, field),
        _ => scores.clone(),
    };
    let known: Vec<_> = rows
        .iter()
        .map(|row| row.gain / row.baseline_cost.max(1e-12))
        .collect();
    let (saving, change) = outcome(rows, router.decides, kept);
    let (cheap_saving, cheap_change) = outcome(rows, Decides::Before, &vec![true; rows.len()]);
    LearnedRouter {
        decides: router.decides,
        kind,
        cheap_arm: String::new(),
        apgr: apgr(rows, &gains, router.decides),
        sent_to_baseline: mean(kept.iter().map(|is_kept| f64::from(!is_kept))),
        saving,
        change,
        learned_on: pair.training.len() as u64,
        rows_needed: None,
        rivals: Vec::new(),
        fields: router
            .rule
            .fields()
            .into_iter()
            .map(str::to_owned)
            .collect(),
        cues: match &router.rule {
            Rule::Text(model) => words(model, &pair.training),
            Rule::Table { scores, .. } => scores
                .iter()
                .map(|(value, score)| Cue {
                    text: value.clone(),
                    needs_baseline: *score >= router.threshold,
                })
                .collect(),
            _ => Vec::new(),
        },
        limit: match router.rule {
            Rule::Length { sign, .. } | Rule::Threshold { sign, .. } => {
                Some((sign * router.threshold, sign > 0.0))
            }
            _ => None,
        },
        curve: curve(rows, &scores, router.decides),
        perfect: curve(rows, &known, Decides::Before),
        cheap_alone: [cheap_saving, cheap_change],
    }
}

/// `kept` and `saving` are the chosen router's.
pub fn rival(
    rows: &[Example],
    candidate: &Candidate,
    threshold: f64,
    kept: &[bool],
    saving: f64,
) -> RouterRival {
    let scores: Vec<_> = rows
        .iter()
        .map(|row| candidate.rule.score(&row.state))
        .collect();
    let kept_below = |threshold: f64| Vec::from_iter(scores.iter().map(|score| *score < threshold));
    let (rival_saving, change) = outcome(rows, Decides::Before, &kept_below(threshold));
    // The two are compared where the rival saves no more than the router, which favours the rival.
    let cuts = cuts(rows, &scores, Decides::Before);
    let level = cuts
        .iter()
        .rfind(|cut| cut.saving <= saving)
        .unwrap_or(&cuts[0]);
    let mut by_group = BTreeMap::<_, f64>::new();
    for ((row, ours), theirs) in rows.iter().zip(kept).zip(kept_below(level.threshold)) {
        *by_group.entry(row.group).or_default() +=
            row.gain * (f64::from(theirs) - f64::from(*ours));
    }
    let size = rows.len() as f64 / by_group.len() as f64;
    let leads = ScoreDifferences::new(
        &Vec::from_iter(by_group.values().map(|sum| sum / size)),
        Confidence::SINGLE,
    );
    RouterRival {
        kind: candidate.kind,
        saving: rival_saving,
        change,
        is_beaten: leads.is_some_and(|leads| leads.interval()[0] > 0.0),
    }
}
