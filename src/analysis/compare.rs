//! Two stored runs side by side. They share no block, so a saving has no interval, and the wall
//! clocks are not compared.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::{Value, json};

use super::diagnostics::shortfall::{Contest, Reason};
use super::quality::score::{ScoreGap, pair_runs, verification};
use super::record::{Error, Record};
use super::stats::confidence::Confidence;
use super::stats::fieller::Pairs;
use super::stats::means::ArmMeans;
use super::stats::method::Method;
use super::stats::metric::Metric;
use super::summary::Summary;
use crate::model::{CorpusCounts, Journal, Model};
use crate::score::judging_settings;

/// What one run saves against another, and how their judges differ.
#[derive(Serialize)]
pub struct Comparison {
    pub corpus: CorpusCounts,
    /// Either run used the offline model.
    pub simulated: bool,
    pub judge_differences: Vec<JudgeDifference>,
    #[serde(skip)]
    pub savings: Vec<Difference>,
    pub quality: Vec<QualityDifference>,
}

/// The second run's scores against the first's, item by item.
#[derive(Serialize)]
pub struct QualityDifference {
    pub baseline: String,
    pub arm: String,
    #[serde(flatten)]
    pub gap: ScoreGap,
}

/// A setting by which the two runs were judged differently.
#[derive(Serialize)]
pub struct JudgeDifference {
    pub key: &'static str,
    pub first: Value,
    pub second: Value,
}

/// The second run against the first, as means over each arm's finished trials.
#[derive(Clone, Serialize)]
pub struct Difference {
    pub baseline: String,
    pub arm: String,
    pub metric: Metric,
    pub comparable: bool,
    pub reason_code: Option<Reason>,
    pub first: Option<f64>,
    pub second: Option<f64>,
    pub saving: Option<f64>,
}

/// The models that a run's check asked for. One that the offline model answered is another model.
fn judging_models(journal: &Journal) -> BTreeSet<&str> {
    let agent = journal.header.settings.judge.agent.as_ref();
    let is_offline = agent.is_some_and(|agent| agent.model == Model::Offline);
    let requests = journal
        .requests
        .iter()
        .filter(|request| request.is_judging());
    let asked = requests.filter_map(|request| request.start.model.as_deref());
    asked
        .map(|model| if is_offline { "offline" } else { model })
        .collect()
}

fn judge_differences(one: &Journal, other: &Journal) -> Vec<JudgeDifference> {
    let [first, second] =
        [one, other].map(|journal| IndexMap::<_, _>::from_iter(judging_settings(&journal.header)));
    let keys: IndexSet<_> = first.keys().chain(second.keys()).collect();
    let both = |&key| JudgeDifference {
        key,
        first: json!(first.get(key)),
        second: json!(second.get(key)),
    };
    let mut all: Vec<_> = keys.into_iter().map(both).collect();
    let first = judging_models(one);
    let second = judging_models(other);
    // A check that had nothing to ask has not shown which model it uses.
    if !first.is_empty() && !second.is_empty() {
        all.push(JudgeDifference {
            key: "the check's models",
            first: json!(first),
            second: json!(second),
        });
    }
    all.retain(|difference| difference.first != difference.second);
    all
}

/// Arms of one name; if there are none, the arms in their order.
fn matching_arms<'a>(first: &'a Summary, second: &'a Summary) -> Vec<(&'a String, &'a String)> {
    let shared = first.arms.iter().filter(|arm| second.arms.contains(arm));
    let shared: Vec<_> = shared.map(|arm| (arm, arm)).collect();
    if shared.is_empty() {
        first.arms.iter().zip(&second.arms).collect()
    } else {
        shared
    }
}

pub fn compare(
    (one, first): (&Record, &Summary),
    (other, second): (&Record, &Summary),
) -> Result<Comparison, Error> {
    if first.corpus.fingerprint != second.corpus.fingerprint {
        return Err(Error::OtherCorpus(
            first.corpus.fingerprint.clone(),
            second.corpus.fingerprint.clone(),
            one.folder.seed_difference(&other.folder),
        ));
    }
    if one.items() != other.items() {
        return Err(Error::OtherItems);
    }
    let judge_differences = judge_differences(&one.journal, &other.journal);
    let mismatch = [
        (first.simulated != second.simulated).then_some(Reason::OneSimulated),
        (!judge_differences.is_empty()).then_some(Reason::OtherJudge),
        (one.findings != other.findings).then_some(Reason::OtherFindings),
    ];
    let mismatch = mismatch.into_iter().flatten().next();
    let mut savings = Vec::new();
    let mut quality = Vec::new();
    let arms = matching_arms(first, second);
    let method = Method {
        confidence: Confidence::among(arms.len()),
        ..other.method()
    };
    for (baseline, arm) in arms {
        let header = other.header();
        let theirs = first.whole_trials(baseline);
        let ours = second.whole_trials(arm);
        let pairs = pair_runs(header, &theirs.0, &ours.0);
        let gap = ScoreGap::new(method, &pairs, verification(&theirs.0, &ours.0));
        let contest = Contest {
            header,
            baseline: theirs,
            arm: ours,
            answers_differ: false,
            gap: gap.clone().filter(|gap| !gap.strict),
        };
        if mismatch.is_none() && contest.lack_of_evidence().is_none() {
            quality.extend(gap.map(|gap| QualityDifference {
                baseline: baseline.clone(),
                arm: arm.clone(),
                gap,
            }));
        }
        let per_solved = second.has_answers().then_some(Metric::CostPerSolvedUsd);
        let has_inherited = first.has_inherited_cache() || second.has_inherited_cache();
        let is_unfinished = contest.arm.0.is_empty() || contest.baseline.0.is_empty();
        for metric in Metric::ALL
            .into_iter()
            .filter(|metric| *metric != Metric::WallS)
            .chain(per_solved)
            .chain(has_inherited.then_some(Metric::CostAdjustedUsd))
        {
            let reason_code = (mismatch.clone())
                .or(is_unfinished.then_some(Reason::NoFinishedTrial))
                .or_else(|| contest.shortfall(metric));
            let figure = |side: &ArmMeans, rival: &ArmMeans| {
                side.kept_warm(metric, other.job.is_sample, rival)
                    .metric(metric)
            };
            let first = figure(&contest.baseline, &contest.arm);
            let second = figure(&contest.arm, &contest.baseline);
            savings.push(Difference {
                baseline: baseline.clone(),
                arm: arm.clone(),
                metric,
                comparable: reason_code.is_none(),
                reason_code,
                first,
                second,
                saving: Pairs(first.zip(second).into_iter().collect()).saving(),
            });
        }
    }
    Ok(Comparison {
        corpus: first.corpus.clone(),
        simulated: first.simulated || second.simulated,
        judge_differences,
        savings,
        quality,
    })
}
