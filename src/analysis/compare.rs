//! Two stored runs side by side. They share no block, so a saving has no interval, and the wall
//! clocks are not compared.

use std::collections::BTreeSet;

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
use crate::model::{CorpusCounts, Header, Journal, Model, Scoring};

/// What one run saves against another, and how their judges differ.
#[derive(Serialize)]
pub struct Comparison {
    pub corpus: CorpusCounts,
    /// Either run used the offline model.
    pub simulated: bool,
    /// What limits either run's figures.
    pub caveats: Vec<String>,
    pub judge_differences: Vec<JudgeDifference>,
    pub savings: Vec<Difference>,
    pub quality: Vec<QualityDifference>,
    pub wall_clock_refused: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<super::GateResult>,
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
#[derive(Serialize)]
pub struct Difference {
    pub baseline: String,
    pub arm: String,
    pub metric: Metric,
    pub comparable: bool,
    pub reason: Option<String>,
    pub reason_code: Option<Reason>,
    pub first: Option<f64>,
    pub second: Option<f64>,
    pub saving: Option<f64>,
}

/// All that decides a verdict, each by its key in an experiment.
fn judging(header: &Header) -> Vec<(&'static str, Value)> {
    let judge = &header.settings.judge;
    let checker = judge.checker.as_ref();
    let version = checker.and_then(|checker| header.tools.get(&checker.run[0]));
    let rows = header.settings.rows.as_ref();
    let (expect, matching, check) = match rows.and_then(|rows| rows.scoring.as_ref()) {
        Some(Scoring::Expect {
            column, matching, ..
        }) => (Some(column), Some(matching), None),
        Some(Scoring::Check { run, .. }) => (None, None, Some(run)),
        _ => (None, None, None),
    };
    let model = header.settings.model_judge();
    vec![
        ("[judge] expect", json!(expect)),
        ("[judge] match", json!(matching)),
        ("[judge] check", json!(check)),
        (
            "the judge's prompt",
            json!(model.map(|judge| judge.prompt.as_ref().map(crate::model::Hash::of))),
        ),
        ("[judge] extract", json!(model.map(|judge| &judge.extract))),
        ("[judge] scores", json!(model.map(|judge| &judge.scores))),
        (
            "[judge] agree_with",
            json!(matches!(
                header.settings.scoring(),
                Some(Scoring::Agreement(_))
            )),
        ),
        (
            "the edition of the scoring rules",
            json!(rows.map(|_| header.scoring_rules)),
        ),
        ("[judge] field", json!(rows.map(|rows| &rows.field))),
        (
            "[judge] recheck",
            json!(header.settings.task().map(|task| task.recheck)),
        ),
        ("[checker] run", json!(checker.map(|checker| &checker.run))),
        ("[checker] version", json!(version)),
        (
            "[checker] format",
            json!(checker.map(|checker| checker.format)),
        ),
        (
            "[checker] parse",
            json!(checker.map(|checker| &checker.parse)),
        ),
        (
            "[checker] suppression",
            json!(checker.map(|checker| &checker.suppression)),
        ),
        (
            "[checker] blanket",
            json!(checker.map(|checker| &checker.blanket)),
        ),
        (
            "[checker] comment",
            json!(checker.map(|checker| &checker.comment)),
        ),
        (
            "[checker] config_files",
            json!(checker.map(|checker| &checker.config_files)),
        ),
        (
            "[checker] timeout",
            json!(checker.map(|checker| checker.timeout.seconds())),
        ),
        ("[judge] behaviour", json!(judge.behaviour)),
        (
            "[judge] behaviour_timeout",
            json!(judge.behaviour_timeout.seconds()),
        ),
        (
            "[judge] allow_suppressions",
            json!(judge.allow_suppressions),
        ),
        ("[judge] cost_only", json!(judge.cost_only)),
        (
            "[corpus] may_change",
            header
                .settings
                .task()
                .map_or(json!(judge.may_change), |task| json!(task.may_change)),
        ),
        ("[corpus] setup", json!(header.settings.corpus.setup)),
    ]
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
    let both = judging(&one.header).into_iter().zip(judging(&other.header));
    let mut all: Vec<_> = both
        .map(|((key, first), (_, second))| JudgeDifference { key, first, second })
        .collect();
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
    let judge_differences = judge_differences(one.whole(), other.whole());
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
        let header = &other.journal.header;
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
        let per_solved = other.job.has_answers.then_some(Metric::CostPerSolvedUsd);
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
                side.kept_warm(metric, other.job.has_answers, rival)
                    .metric(metric)
            };
            let first = figure(&contest.baseline, &contest.arm);
            let second = figure(&contest.arm, &contest.baseline);
            savings.push(Difference {
                baseline: baseline.clone(),
                arm: arm.clone(),
                metric,
                comparable: reason_code.is_none(),
                reason: None,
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
        caveats: Vec::new(),
        judge_differences,
        savings,
        quality,
        wall_clock_refused: "",
        gates: Vec::new(),
    })
}
