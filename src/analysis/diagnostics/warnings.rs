//! Finding what a reader should be warned of.

use std::collections::{BTreeMap, BTreeSet};

use super::warning::{Caveat, TrialName, Warning};
use crate::analysis::quality::tasks::{TaskChanges, TaskFindings};
use crate::analysis::record::Record;
use crate::analysis::stats::fieller::{mean, median};
use crate::analysis::stats::metric::Metric;
use crate::analysis::stats::paired::Paired;
use crate::analysis::summary::{Status, Summary};
use crate::analysis::trial::Trial;
use crate::results::{TrialResults, Usage};

use crate::llm::price::{assumed_models, is_same_model};
use crate::model::{Flaw, Micros, Request};

/// Differences in time below this are the operating system's, and no cause for a warning.
const NOTICEABLE_S: f64 = 0.05;
/// With no answer in more than this share of its replies, the format may decide for an arm.
const NOTABLE_SHARE: f64 = 0.02;
const ASLEEP: Micros = Micros(2_000_000);

pub fn all(record: &Record, summary: &Summary) -> Vec<Warning> {
    let mut all = summary.tasks.as_ref().map_or(Vec::new(), of_the_tasks);
    all.extend(of_the_answers(record, summary));
    all.extend(of_the_judge(record));
    all.extend(of_the_bill(record));
    all.extend(of_the_models(record));
    all.extend(of_the_provider(summary));
    for arm in &summary.arms {
        all.extend(of_an_arm(summary, arm));
    }
    all.extend(of_the_trials(record, summary));
    all.extend(of_the_spread(record, summary));
    all.extend(of_the_set_up(record));
    all
}

pub fn caveats(record: &Record, summary: &Summary) -> Vec<Caveat> {
    let all = || summary.trials.iter();
    let runs: u64 = all().flat_map(|trial| trial.failures.values()).sum();
    let trials = all()
        .filter(|trial| trial.judgment.verified == Some(false))
        .count();
    let inheriting = all().filter(|trial| trial.inherited_cache).count();
    let usage = all_usage(record);
    let unmetered = usage.unmetered_requests;
    let unpriced = usage.unpriced_requests;
    let caveats = [
        (summary.status == Status::Incomplete, Caveat::Incomplete),
        (summary.shard.is_some(), Caveat::Shard),
        (summary.has_tapes(), Caveat::Replayed),
        (
            summary.basis.is_some() || !summary.assumed_prices().is_empty(),
            Caveat::CostBasis,
        ),
        (
            inheriting > 0,
            Caveat::InheritedCache { trials: inheriting },
        ),
        (trials > 0, Caveat::Unverified { trials }),
        (runs > 0, Caveat::FailedRuns { runs }),
        (
            unmetered > 0,
            Caveat::UsageMissing {
                requests: unmetered,
            },
        ),
        (unpriced > 0, Caveat::Unpriced { requests: unpriced }),
    ];
    caveats
        .into_iter()
        .filter_map(|(holds, caveat)| holds.then_some(caveat))
        .collect()
}

/// Replayed requests cost nothing, but count in the trials' figures.
fn all_usage(record: &Record) -> Usage {
    Usage::new(record.journal.requests.iter(), false)
}

fn name(trial: &Trial) -> TrialName {
    TrialName {
        arm: trial.arm.clone(),
        cap: trial.cap,
        repeat: trial.repeat,
    }
}

fn of_the_tasks(findings: &TaskFindings) -> Vec<Warning> {
    let concerned = |changes: &[TaskChanges]| {
        let arms: BTreeSet<_> = changes.iter().map(|change| change.arm.clone()).collect();
        let tasks: BTreeSet<_> = changes.iter().map(|change| &change.item).collect();
        (!changes.is_empty()).then(|| (Vec::from_iter(arms), tasks.len()))
    };
    let mut warnings = Vec::new();
    if !findings.flaky.is_empty() {
        warnings.push(Warning::FlakyChecks {
            items: findings.flaky.clone(),
        });
    }
    if let Some((arms, tasks)) = concerned(&findings.ignored) {
        warnings.push(Warning::IgnoredChanges { arms, tasks });
    }
    warnings
}

fn of_the_answers(record: &Record, summary: &Summary) -> Vec<Warning> {
    let of_arm = |(index, arm): (usize, &String)| {
        let trials = record
            .results
            .trials
            .iter()
            .filter(|trial| trial.id.arm == index);
        let scores = trials.flat_map(TrialResults::scores);
        let of = scores.clone().count();
        let mut lost = scores.filter(|(_, score)| score.flaw == Some(Flaw::NoAnswerFound));
        let answers = lost.clone().count();
        let (item, score) = lost.next()?;
        (answers as f64 > NOTABLE_SHARE * of as f64).then(|| Warning::NoAnswerFound {
            arm: arm.clone(),
            answers,
            of,
            example: (item.to_string(), score.remark.clone()),
        })
    };
    // The offline model knows no format.
    let arms = summary
        .arms
        .iter()
        .enumerate()
        .filter(|_| !summary.simulated);
    arms.filter_map(of_arm).collect()
}

fn of_the_judge(record: &Record) -> Option<Warning> {
    let settings = record.settings();
    let model = settings
        .model_judge()
        .and(settings.judge.agent.as_ref())?
        .model
        .name()?;
    let with_it = record.arm_requests().filter(|(_, request)| {
        request
            .start
            .model
            .as_deref()
            .is_some_and(|asked| is_same_model(model, asked))
    });
    let arms: BTreeSet<_> = with_it.map(|(arm, _)| arm).collect();
    (!arms.is_empty()).then(|| Warning::JudgeIsAnArm {
        model: model.into(),
        arms: arms
            .into_iter()
            .map(|arm| record.arms[arm].name.clone())
            .collect(),
    })
}

fn of_the_bill(record: &Record) -> Vec<Warning> {
    let all = &record.journal.requests;
    let mut warnings = Vec::new();
    if let requests @ 1.. = all_usage(record).unmetered_requests {
        warnings.push(Warning::UsageMissing { requests });
    }
    let is_unknown = |request: &&Request| request.start.api.is_none() && request.is_unmetered();
    if let requests @ 1.. = all.iter().filter(is_unknown).count() {
        warnings.push(Warning::UnknownEndpoint { requests });
    }
    let mut without_price = BTreeSet::new();
    let mut without_rate = BTreeMap::<_, BTreeSet<_>>::new();
    for charge in all.iter().flat_map(Request::charges) {
        if charge.cost.is_none() && charge.model != "offline" {
            without_price.insert(charge.model.clone());
        }
        for field in &charge.unpriced {
            without_rate
                .entry(&charge.model)
                .or_default()
                .insert(field.clone());
        }
    }
    if !without_price.is_empty() {
        let models = without_price.into_iter().collect();
        warnings.push(Warning::NoPrice { models });
    }
    warnings.extend(
        without_rate
            .into_iter()
            .map(|(model, fields)| Warning::NoRate {
                model: model.clone(),
                fields: fields.into_iter().collect(),
            }),
    );
    let mut mismatches = all
        .iter()
        .filter_map(|request| request.end.as_ref()?.mismatch.as_ref());
    if let Some(first) = mismatches.next().cloned() {
        let requests = 1 + mismatches.count();
        warnings.push(Warning::UsageMismatch { requests, first });
    }
    let is_unseen = |request: &&Request| {
        request.start.shared_prefix.is_none() && request.buckets().cache_read > 0
    };
    let of_arms = all.iter().filter(|request| !request.is_judging());
    if let requests @ 1.. = of_arms.filter(is_unseen).count() {
        warnings.push(Warning::CacheNotAdjusted { requests });
    }
    let models: Vec<_> = assumed_models(&record.journal)
        .into_iter()
        .map(str::to_owned)
        .collect();
    if !models.is_empty() {
        warnings.push(Warning::AssumedPrices { models });
    }
    warnings
}

fn of_the_models(record: &Record) -> impl Iterator<Item = Warning> {
    let mut counts = BTreeMap::<_, u64>::new();
    for (request, agent) in (0..record.arms.len()).flat_map(|arm| record.requests_with_agents(arm))
    {
        // An agent with no model of its own is held to the one that it asked for.
        let set = agent.and_then(|agent| agent.model.name().or(request.start.model.as_deref()));
        for charge in request
            .charges()
            .iter()
            .filter(|charge| charge.model != "offline")
        {
            *counts.entry((set, charge.model.as_str())).or_default() += 1;
        }
    }
    counts
        .into_iter()
        .filter_map(|((set, answered), requests)| {
            let set = set.filter(|set| !is_same_model(set, answered))?;
            Some(Warning::OtherModel {
                set: set.to_owned(),
                answered: answered.to_owned(),
                requests,
            })
        })
}

fn of_the_provider(summary: &Summary) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let mut limited = Vec::new();
    for trial in &summary.trials {
        if !trial.spoiled.is_empty() {
            warnings.push(Warning::Spoiled {
                trial: name(trial),
                items: trial.spoiled.clone(),
            });
        }
        if let requests @ 1.. = trial.lost_requests {
            warnings.push(Warning::LostRequests {
                trial: name(trial),
                requests,
            });
        }
        if trial.rate_limited_requests > 0 {
            limited.push((
                name(trial),
                trial.rate_limited_requests,
                trial.rate_limited_s,
            ));
        }
    }
    if !limited.is_empty() {
        warnings.push(Warning::RateLimited { trials: limited });
    }
    warnings
}

fn of_an_arm(summary: &Summary, arm: &str) -> Vec<Warning> {
    let trials = || summary.trials.iter().filter(|trial| trial.arm == arm);
    let sum = |value: fn(&Trial) -> u64| trials().map(value).sum::<u64>();
    let mut warnings = Vec::new();
    if let calls @ 1.. = sum(|trial| trial.silent_calls) {
        warnings.push(Warning::SilentCalls {
            arm: arm.into(),
            calls,
        });
    }
    let did_nothing = |trial: &Trial| {
        let judgment = &trial.judgment;
        trial.editing_calls > 0 && judgment.changed.is_empty() && judgment.items.dirty > 0
    };
    if summary.simulated && trials().any(did_nothing) {
        warnings.push(Warning::OfflineRepairedNothing { arm: arm.into() });
    }
    let claimed = sum(|trial| trial.claimed_tokens.unwrap_or(0));
    let metered = sum(|trial| trial.claimed_tokens.and(trial.usage.total()).unwrap_or(0));
    if claimed != metered {
        warnings.push(Warning::ClaimDiffers {
            arm: arm.into(),
            claimed,
            metered,
        });
    }
    let refused = sum(|trial| trial.refused_replies);
    let cut_off = sum(|trial| trial.cut_off_replies);
    if refused + cut_off > 0 {
        warnings.push(Warning::EarlyStops {
            arm: arm.into(),
            refused,
            cut_off,
        });
    }
    warnings
}

fn of_the_trials(record: &Record, summary: &Summary) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for (figures, results) in summary.trials.iter().zip(&record.results.trials) {
        if record.is_program(results.id.arm) && figures.peak_requests > figures.cap.into() {
            warnings.push(Warning::CapIgnored {
                trial: name(figures),
                peak: figures.peak_requests,
            });
        }
        if results.slept() > ASLEEP {
            warnings.push(Warning::Slept {
                trial: name(figures),
                seconds: results.slept().seconds(),
            });
        }
        if let Some((_, first)) = results.scores().find(|(_, score)| score.value.is_none()) {
            warnings.push(Warning::Unscored {
                trial: name(figures),
                items: figures.unscored.clone(),
                cause: first.remark.clone(),
            });
        }
        if figures.resumed {
            let trial = name(figures);
            let has_new_session = results
                .stored()
                .any(|part| part.session != part.first_session);
            warnings.push(match has_new_session {
                true => Warning::Resumed { trial },
                false => Warning::Retried { trial },
            });
        }
    }
    warnings
}

fn of_the_spread(record: &Record, summary: &Summary) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for &cap in &summary.caps {
        for (index, arm) in summary.arms.iter().enumerate() {
            let trials = summary.means(arm, cap).0;
            warnings.extend(outliers(&trials, Metric::WallS));
            warnings.extend(outliers(&trials, Metric::Tokens));
            if index == 0 {
                continue;
            }
            let paired = Paired::new(record, &summary.trials, (0, cap), (index, cap));
            warnings.extend(order_effect(&paired, &summary.trials).map(|effect| {
                Warning::OrderEffect {
                    baseline: summary.arms[0].clone(),
                    arm: arm.clone(),
                    cap,
                    effect,
                    is_balanced: paired.whole_blocks.len().is_multiple_of(summary.arms.len()),
                }
            }));
        }
    }
    warnings
}

fn denials(trial: &TrialResults) -> usize {
    let of_nodes = trial.nodes().filter_map(|run| match &run.outcome {
        crate::model::Outcome::Failed(failure) => Some(&failure.message),
        _ => None,
    });
    let of_checks = trial
        .scores()
        .filter_map(|(_, score)| match &score.evidence {
            Some(evidence) => Some(&evidence.output),
            // The remark of a score of 0 repeats its node's failure.
            None => score.value.is_none().then_some(&score.remark),
        });
    of_nodes
        .chain(of_checks)
        .filter(|text| text.contains(crate::model::DENIED))
        .count()
}

fn of_the_set_up(record: &Record) -> Vec<Warning> {
    let header = record.header();
    let held_back = header.held_back.clone().into_iter();
    let mut warnings: Vec<_> = held_back
        .map(|(cli, variables)| Warning::HeldBack { cli, variables })
        .collect();
    let count = record.results.trials.iter().map(denials).sum();
    warnings.extend((count > 0).then_some(Warning::Denied { count }));
    let fails_on_seed = header
        .seed_behaviour
        .as_ref()
        .is_some_and(|check| !check.passed);
    warnings.extend(fails_on_seed.then_some(Warning::CheckFailsOnSeed));
    warnings.extend(header.blind_check.then_some(Warning::BlindCheck));
    warnings.extend(header.settings.judge.cost_only.then_some(Warning::CostOnly));
    warnings
}

/// Trials far from the median, both as a share of it and against the usual distance from it.
fn outliers(trials: &[&Trial], metric: Metric) -> Vec<Warning> {
    let values = || {
        trials
            .iter()
            .filter_map(|trial| Some((*trial, metric.of(trial)?)))
    };
    let middle = median(values().map(|(_, value)| value).collect());
    let Some(middle) = middle.filter(|_| values().count() >= 3) else {
        return Vec::new();
    };
    let distance = |value: f64| (value - middle).abs();
    let usual = median(values().map(|(_, value)| distance(value)).collect()).unwrap_or(0.0);
    let limit = (7.0 * usual).max(0.3 * middle).max(NOTICEABLE_S);
    values()
        .filter(|(_, value)| distance(*value) > limit)
        .map(|(trial, value)| Warning::Outlier {
            trial: name(trial),
            metric,
            value,
            median: middle,
        })
        .collect()
}

/// How much slower the second of the two ran, if the blocks of one order all lie to one side of
/// the other's.
fn order_effect(paired: &Paired, trials: &[Trial]) -> Option<f64> {
    let log_ratios = |baseline_first: bool| -> Vec<f64> {
        let blocks = paired.whole_blocks.iter();
        blocks
            .filter(|(baseline, arm)| (baseline < arm) == baseline_first)
            .filter_map(|(baseline, arm)| {
                Some((trials[*arm].wall_s? / trials[*baseline].wall_s?).ln())
            })
            .collect()
    };
    let as_second = log_ratios(true);
    let as_first = log_ratios(false);
    let effect = ((mean(as_second.clone())? - mean(as_first.clone())?) / 2.0).exp() - 1.0;
    let is_beyond_all = |second: &f64| as_first.iter().all(|first| (second - first) * effect > 0.0);
    let wall = paired.contest().arm.metric(Metric::WallS)?;
    let is_large = effect.abs() > 0.1 && effect.abs() * wall > NOTICEABLE_S;
    (is_large && as_second.iter().all(is_beyond_all)).then_some(effect)
}
