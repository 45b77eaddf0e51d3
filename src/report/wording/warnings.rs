//! Warnings and caveats in words. Each warning names its remedy.

use std::collections::BTreeMap;

use super::common::can_repeat;
use super::words::{count, few_of, percent, plural, seconds, some_of, start_of};
use crate::analysis::{Caveat, CostBasis, ReplaySource, Summary, TrialName, Warning};

const MOST_FAILURE_CHARS: usize = 300;

fn name(TrialName { arm, cap, repeat }: &TrialName) -> String {
    format!("{arm} at cap {cap}, repeat {repeat}")
}

pub fn warning(warning: &Warning) -> String {
    match warning {
        Warning::UsageMissing { requests } => format!(
            "Usage is missing or cut short for {}, so the totals are lower bounds. \
             See `report --format csv --per request`.",
            plural(*requests, "request")
        ),
        Warning::NoPrice { models } => format!(
            "Dollars are unknown: there is no full price for {}. Add it under [prices], \
             or give it to `report --prices FILE`.",
            some_of(models, 3)
        ),
        Warning::NoRate { model, fields } => format!(
            "The cost of {model} is a lower bound, since no rate is known for {}. Give one under \
             `fees` or `factors` in [prices.{model:?}], with `report --prices FILE`.",
            fields.join(", ")
        ),
        Warning::UnknownEndpoint { requests } => format!(
            "{} went to an endpoint whose bill the meter cannot read. Check those against an \
             invoice.",
            plural(*requests, "request")
        ),
        Warning::UsageMismatch { requests, first } => format!(
            "In {} the usage does not add up: {first}. Check it against an invoice.",
            plural(*requests, "request")
        ),
        Warning::OtherModel {
            set,
            answered,
            requests,
        } => format!(
            "{answered} answered {} in place of {set}. Check that it is the model that you meant \
             to measure.",
            plural(*requests, "request")
        ),
        Warning::CacheNotAdjusted { requests } => format!(
            "{} read from a prompt cache, and the meter could not see which trial had filled it. \
             Their dollars are as billed, and may depend on the order of the trials.",
            plural(*requests, "request")
        ),
        Warning::AssumedPrices { models } => format!(
            "The price of {} is assumed. For real dollars, give yours to `report --prices FILE`.",
            few_of(models, 6)
        ),
        Warning::RateLimited { trials } => {
            let each = |(trial, times, lost): &(_, u64, f64)| {
                format!("{} ({times} times, {} lost)", name(trial), seconds(*lost))
            };
            format!(
                "The provider answered 429 to {}. Lower the cap to keep that out of the wall \
                 clock.",
                some_of(trials.iter().map(each), 3)
            )
        }
        Warning::Spoiled { trial, items } => format!(
            "In {}, the provider failed the work on {}. That has no verdict until you resume the \
             run.",
            name(trial),
            some_of(items, 5)
        ),
        Warning::LostRequests { trial, requests } => format!(
            "In {}, the provider failed {} that no retry made good, so that repeat gives no saving. \
             Make the agent fail when a request does, and routebench will run it again.",
            name(trial),
            plural(*requests, "request")
        ),
        Warning::EarlyStops {
            arm,
            refused,
            cut_off,
        } => early_stops(arm, *refused, *cut_off),
        Warning::SilentCalls { arm, calls } => format!(
            "In {arm}, {} made no request through the meter. A model that was reached another way \
             is not in the bill.",
            plural(*calls, "call")
        ),
        Warning::OfflineRepairedNothing { arm } => format!(
            "{arm} repaired nothing. The offline model repairs only for a prompt with a line that \
             starts with \"Repair\" or \"Fix\"."
        ),
        Warning::ClaimDiffers {
            arm,
            claimed,
            metered,
        } => {
            let seen = match metered {
                0 => "saw no usage".into(),
                _ => format!("counted {}", count(*metered as f64)),
            };
            let claimed = count(*claimed as f64);
            format!("In {arm}, the agents reported {claimed} tokens themselves; the meter {seen}.")
        }
        Warning::CapIgnored { trial, peak } => format!(
            "{} had {peak} requests in flight at once. Make the program obey ROUTEBENCH_CAP.",
            name(trial)
        ),
        Warning::HeldBack { cli, variables } => format!(
            "{cli} did not get {}. To pass one on, list it in the agent's `pass_env`, or a secret in `[sandbox] pass_env`.",
            variables.join(", ")
        ),
        Warning::Denied { count } => format!(
            "A command failed after it was denied something, in {count} of the node runs and checks. {}.",
            crate::model::DENIED
        ),
        Warning::Slept {
            trial,
            seconds: slept,
        } => format!(
            "The machine slept, or its clock was set, for {} during {}. Run it again awake.",
            seconds(*slept),
            name(trial)
        ),
        Warning::Resumed { trial } => format!(
            "{} was resumed, so it has no wall clock, and its cost may be left out. Its workspace was \
             rebuilt, so an earlier change to a file that was no node's own item may be missing.",
            name(trial)
        ),
        Warning::Retried { trial } => format!(
            "{} paused to retry what the provider had failed, so it has no wall clock.",
            name(trial)
        ),
        Warning::Outlier {
            trial,
            metric,
            value,
            median,
        } => format!(
            "{} is an outlier in {}: {} against a median of {}. It stays in the mean; add repeats.",
            name(trial),
            metric.label(),
            metric.show(Some(*value)),
            metric.show(Some(*median))
        ),
        Warning::OrderEffect {
            baseline,
            arm,
            cap,
            effect,
            is_balanced,
        } => format!(
            "There may be an order effect at cap {cap}: of {baseline} and {arm}, whichever ran \
             second was {} {}. {}",
            percent(effect.abs()),
            if *effect > 0.0 { "slower" } else { "faster" },
            match is_balanced {
                true => "Each led equally often, so it only widens the interval.",
                false => "A number of repeats that the number of arms divides cancels it.",
            }
        ),
        Warning::JudgeIsAnArm { model, arms } => format!(
            "The judge, {model}, also answers in {}. Models tend to prefer their own replies. Label some rows to correct for that.",
            few_of(arms, 3)
        ),
        Warning::CheckFailsOnSeed => "The behaviour check already fails on the seed, so a trial \
                                      passes only if its arm repairs that."
            .into(),
        Warning::BlindCheck => "The behaviour check passes even with every item broken, so it \
                                says nothing of them. Make it run the items of its own folder."
            .into(),
        Warning::Unscored {
            trial,
            items,
            cause,
        } => format!(
            "In {}, the judge reached no verdict on {}: {}. For the first, {}. They are left out of \
             the score. If that leaves the run incomplete, `resume` tries them again.",
            name(trial),
            plural(items.len(), "item"),
            some_of(items, 5),
            start_of(cause.trim_end_matches('.'), MOST_FAILURE_CHARS)
        ),
        Warning::NoAnswerFound {
            arm,
            answers,
            of,
            example: (item, reply),
        } => format!(
            "{} of {arm}'s {} scored 0 because no answer could be found in them, as for {item}: \
             \"{}\". If those are right, fit the prompt, `extract` or `match` to them.",
            count(*answers as f64),
            if *of == 1 {
                "1 reply".into()
            } else {
                format!("{} replies", count(*of as f64))
            },
            Vec::from_iter(reply.split_whitespace()).join(" ")
        ),
        Warning::IgnoredChanges { arms, tasks } => format!(
            "{} changed files that `may_change` does not allow, in {}. The check ran without \
             those changes.",
            few_of(arms, 3),
            plural(*tasks, "task")
        ),
        Warning::FlakyChecks { items } => format!(
            "The check is flaky on {}: it gave two scores for the same files. Fix it, or those \
             scores are partly luck.",
            few_of(items, 5)
        ),
        Warning::CostOnly => "`cost_only` is set, so a saving counts even if nothing shows that \
                              the arm did the work."
            .into(),
    }
}

fn early_stops(arm: &str, refused: u64, cut_off: u64) -> String {
    let mut sentences = Vec::new();
    if refused > 0 {
        let requests = plural(refused, "request");
        sentences.push(format!(
            "In {arm}, the model refused {requests}. Reword the prompt."
        ));
    }
    if cut_off > 0 {
        let requests = plural(cut_off, "request");
        sentences.push(format!(
            "In {arm}, the reply to {requests} was cut off. Raise the limit of output tokens."
        ));
    }
    sentences.join(" ")
}

/// What the dollars are, if they are not the bill itself.
pub fn cost_basis(summary: &Summary) -> Option<String> {
    let basis = summary.basis.as_ref().map(|basis| match basis {
        CostBasis::Estimate(models) if models.is_empty() => {
            "an estimate: simulated tokens at the experiment's rates".into()
        }
        CostBasis::Estimate(models) => {
            format!(
                "an estimate: simulated tokens at the rates of {}",
                some_of(models, 6)
            )
        }
        CostBasis::Login => {
            "list-price equivalents: a login was used, so this is not what was charged".into()
        }
    });
    let assumed = Some(summary.assumed_prices())
        .filter(|models| !models.is_empty())
        .map(|models| {
            format!(
                "at assumed prices for {}, and not at real ones",
                few_of(models, 6)
            )
        });
    basis
        .into_iter()
        .chain(assumed)
        .reduce(|one, other| format!("{one}, and {other}"))
}

/// How much was replayed, and from where.
pub fn replayed(summary: &Summary) -> Option<String> {
    let sources = summary.replayed.iter();
    let replayed = sources
        .clone()
        .map(|source| source.requests)
        .reduce(u64::saturating_add)?;
    if replayed + summary.spent.requests == 0 {
        return None;
    }
    let origin = match &summary.replayed[..] {
        [only] => format!(" from {}", only.source),
        _ => {
            let part = |source: &ReplaySource| {
                format!("{} from {}", count(source.requests as f64), source.source)
            };
            format!(": {}", some_of(sources.map(part), 5))
        }
    };
    Some(format!(
        "{} of {} were replayed{origin}.",
        count(replayed as f64),
        plural(replayed + summary.spent.requests, "request"),
    ))
}

/// What limits the run's figures. Whatever shows figures that come from them must show these too.
pub fn caveats(summary: &Summary) -> Vec<String> {
    summary
        .caveats
        .iter()
        .map(|code| caveat(*code, summary))
        .collect()
}

/// A failed node run's message, cut to a line. A traceback ends in its cause.
pub fn failure(message: &str) -> String {
    let line = match message.split_once('\n').zip(message.splitn(3, ": ").last()) {
        Some((_, output)) => message.replace(output, output.lines().last().unwrap_or_default()),
        None => message.into(),
    };
    start_of(&line, MOST_FAILURE_CHARS)
}

fn commonest_failure(summary: &Summary) -> Option<String> {
    let mut counts = BTreeMap::<_, u64>::new();
    for (message, times) in summary.trials.iter().flat_map(|trial| &trial.failures) {
        *counts.entry(message).or_default() += times;
    }
    let (message, _) = counts.into_iter().max_by_key(|(_, times)| *times)?;
    Some(failure(message))
}

fn caveat(caveat: Caveat, summary: &Summary) -> String {
    match caveat {
        Caveat::Incomplete => {
            let stopped = |why: &String| format!(" It stopped: {}.", why.trim_end_matches('.'));
            let missing = can_repeat(summary).then(|| {
                format!(
                    "; unfinished repeats: {}",
                    some_of(&summary.missing_blocks, 12)
                )
            });
            format!(
                "This run is incomplete{}.{}",
                missing.unwrap_or_default(),
                summary
                    .stop_reason
                    .as_ref()
                    .map(stopped)
                    .unwrap_or_default()
            )
        }
        Caveat::Shard => format!(
            "This is shard {} of a larger run. Merge all the shards before you decide.",
            summary.shard.as_deref().unwrap_or_default()
        ),
        Caveat::Replayed => format!(
            "{} Their tokens and dollars are the recordings', and were not spent again.",
            replayed(summary).unwrap_or_default()
        ),
        Caveat::CostBasis => format!("Dollars are {}.", cost_basis(summary).unwrap_or_default()),
        Caveat::InheritedCache { trials } => format!(
            "{} read from a prompt cache that another trial had filled. New items would not get \
             that discount, so the adjusted cost leaves it out.",
            plural(trials, "trial")
        ),
        Caveat::Unverified { trials } => {
            let has_failed = |arm: &&String| {
                let mut of_arm = summary.trials.iter().filter(|trial| trial.arm == **arm);
                of_arm.any(|trial| trial.judgment.verified == Some(false))
            };
            let arms = few_of(summary.arms.iter().filter(has_failed), 4);
            format!(
                "{} failed verification, in {arms}.",
                plural(trials, "trial")
            )
        }
        Caveat::FailedRuns { runs } => format!(
            "{} failed, and what they cost is in the figures. The commonest failure is at {}",
            plural(runs, "node run"),
            commonest_failure(summary).unwrap_or_default()
        ),
        Caveat::UsageMissing { requests } => format!(
            "Usage is missing for {}, so tokens and dollars that cover them are lower bounds.",
            plural(requests, "request")
        ),
        Caveat::Unpriced { requests } => format!(
            "A rate is missing for {}, so dollars that cover them are lower bounds.",
            plural(requests, "request")
        ),
    }
}
