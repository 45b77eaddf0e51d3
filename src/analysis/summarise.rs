//! Filling a summary's figures from a run's table of results.

use std::collections::{BTreeMap, BTreeSet};

use super::cost::bill::Spent;
use super::cost::replayed;
use super::decision::{decide, frontier};
use super::diagnostics::warnings;
use super::quality::classes::lost_classes;
use super::quality::scorecard::Scorecard;
use super::quality::tasks::TaskFindings;
use super::record::Record;
use super::rounds::conclusion;
use super::stats::confidence::Confidence;
use super::stats::method::Method;
use super::stats::metric::Metric;
use super::stats::paired::Paired;
use super::summary::{CapSaving, CostBasis, Pairing, Quality, Saving, Status, Summary};
use super::trial::Trial;
use crate::model::{CorpusCounts, Journal, Model};

/// The measured figures of a run. `Run::summary` adds the predictions and the gates.
pub fn summarise(record: &Record) -> Summary {
    let journal = &record.journal;
    let header = record.header();
    let mut missing: BTreeSet<_> = journal
        .unfinished()
        .iter()
        .map(|trial_plan| match header.settings.item_shards {
            Some(_) => trial_plan.trial.round,
            None => trial_plan.trial.repeat,
        })
        .collect();
    missing.extend(journal.awaits_round().then_some(1));
    let mut tools = header.tools.clone();
    tools.insert("routebench".into(), header.routebench.clone());
    let mut summary = Summary {
        format: header.format,
        status: if missing.is_empty() {
            Status::Complete
        } else {
            Status::Incomplete
        },
        simulated: header.settings.is_simulated(),
        stop_reason: journal
            .stop
            .as_ref()
            .map(ToString::to_string)
            .filter(|_| !missing.is_empty()),
        missing_blocks: missing.into_iter().collect(),
        shard: header
            .shard
            .map(|shard| format!("{}/{}", shard.index, shard.count)),
        basis: cost_basis(journal),
        corpus: CorpusCounts::of_run(header),
        arms: record.arms.iter().map(|arm| arm.name.clone()).collect(),
        caps: header.settings.caps.clone(),
        models: models(record),
        tools,
        sandbox: record
            .journal
            .sessions
            .iter()
            .filter_map(|session| session.confinement)
            .max(),
        replayed: replayed::sources(journal),
        spent: Spent::new(journal),
        trials: record
            .results
            .trials
            .iter()
            .map(|trial| Trial::new(record, trial))
            .collect(),
        savings: Vec::new(),
        cap_savings: Vec::new(),
        pairings: Vec::new(),
        cap_checks: Vec::new(),
        projection: Vec::new(),
        router: None,
        quality: Vec::new(),
        scorecards: Vec::new(),
        by: record.by.as_ref().map(|column| column.name.clone()),
        frontier: Vec::new(),
        decision: None,
        rival: None,
        gates: Vec::new(),
        group: record.groups.column.clone(),
        is_cost_only: header.settings.judge.cost_only,
        search: None,
        until_decided: None,
        tasks: TaskFindings::new(&record.results),
        job: record.job,
        has_margin: header.settings.judge.margin.is_some(),
        warnings: Vec::new(),
        caveats: Vec::new(),
    };
    compare_arms(&mut summary, record);
    compare_caps(&mut summary, record);
    summary.scorecards = scorecards(&summary, record);
    decide(record, &mut summary);
    summary.frontier = frontier(&summary);
    summary.search = conclusion::search(record, &summary);
    summary.until_decided = conclusion::sequence(record, &summary);
    summary.warnings = warnings::all(record, &summary);
    summary.caveats = warnings::caveats(record, &summary);
    summary
}

fn scorecards(summary: &Summary, record: &Record) -> Vec<Scorecard> {
    let at_cap = |&cap| summary.arms.iter().map(move |arm| summary.means(arm, cap));
    (summary.caps.iter().flat_map(at_cap))
        .filter_map(|means| Scorecard::new(record, &means))
        .collect()
}

fn compare_arms(summary: &mut Summary, record: &Record) {
    let baseline = &summary.arms[0];
    // These come last, so that the older savings keep their indices in the list.
    let mut per_solved = Vec::new();
    let mut adjusted = Vec::new();
    for &cap in &summary.caps {
        for (index, arm) in summary.arms.iter().enumerate().skip(1) {
            let paired = Paired::new(record, &summary.trials, (0, cap), (index, cap));
            let saving = |metric| Saving {
                baseline: baseline.clone(),
                arm: arm.clone(),
                cap,
                metric,
                estimate: paired.estimate(metric),
            };
            summary.savings.extend(Metric::ALL.map(saving));
            adjusted.push(saving(Metric::CostAdjustedUsd));
            if summary.trials.iter().any(|trial| trial.solved.is_some()) {
                per_solved.push(saving(Metric::CostPerSolvedUsd));
            }
            // A check that could not fail is no evidence of quality.
            let lacks_evidence = paired.contest().lack_of_evidence().is_some();
            if let Some(gap) = paired.gap.clone().filter(|_| !lacks_evidence) {
                let lost =
                    |columns| lost_classes(columns, &paired.scores, record.method(), gap.margin);
                summary.quality.push(Quality {
                    baseline: baseline.clone(),
                    arm: arm.clone(),
                    cap,
                    differing: paired.disagreements(),
                    judge: paired.judge_record(),
                    lost_classes: lost(&record.classes),
                    lost_by: lost(record.by.as_slice()),
                    gap,
                });
            }
            let is_scored_apart = summary.quality.last().is_some_and(|last| {
                (&last.arm, last.cap) == (arm, cap) && !last.differing.disagreements.is_empty()
            });
            let differences = paired.differences;
            let is_same = differences.files.is_empty() && differences.answers.is_empty();
            summary.pairings.push(Pairing {
                baseline: baseline.clone(),
                arm: arm.clone(),
                cap,
                same_end_state: (!paired.whole_blocks.is_empty())
                    .then_some(is_same && !is_scored_apart),
                differing: differences.files.into_iter().collect(),
                repaired_differently: differences.repaired.into_iter().collect(),
                differing_answers: differences.answers.into_iter().collect(),
                objection: None,
                veto: None,
            });
        }
    }
    summary.savings.extend(per_solved);
    summary.savings.extend(adjusted);
}

fn compare_caps(summary: &mut Summary, record: &Record) {
    let baseline_cap = summary.caps[0];
    // No arm is picked by these figures.
    let method = Method {
        confidence: Confidence::SINGLE,
        ..record.method()
    };
    for (index, arm) in summary.arms.iter().enumerate() {
        for &cap in &summary.caps[1..] {
            let lanes = [(index, baseline_cap), (index, cap)];
            let paired = Paired::by_method(record, &summary.trials, lanes, method);
            summary
                .cap_savings
                .extend(Metric::ALL.map(|metric| CapSaving {
                    arm: arm.clone(),
                    baseline_cap,
                    cap,
                    metric,
                    estimate: paired.estimate_for_cap(metric),
                }));
        }
    }
}

fn models(record: &Record) -> BTreeMap<String, u64> {
    let mut models = BTreeMap::new();
    for charge in record
        .arm_requests()
        .flat_map(|(_, request)| request.charges())
    {
        *models.entry(charge.model.clone()).or_default() += 1;
    }
    models
}

fn cost_basis(journal: &Journal) -> Option<CostBasis> {
    let settings = &journal.header.settings;
    let mut charges = journal
        .requests
        .iter()
        .flat_map(|request| request.charges());
    if charges.any(|charge| charge.model == "offline" && charge.rates.is_some()) {
        let rehearsed = settings.agents.values().flat_map(|agent| &agent.rehearses);
        let models: BTreeSet<_> = match &settings.offline.price_as {
            Some(model @ (Model::Named(..) | Model::Hosted(_))) => [model.to_string()].into(),
            _ if settings.prices.contains_key("offline") => BTreeSet::new(),
            _ => rehearsed.map(Model::to_string).collect(),
        };
        return Some(CostBasis::Estimate(models.into_iter().collect()));
    }
    let has_login = settings.agents.values().any(|agent| agent.login);
    has_login.then_some(CostBasis::Login)
}
