//! What each arm would cost for another number of items like the recorded ones.

use super::means::ArmMeans;
use super::metric::Metric;
use super::stats::{mean, standard_error, t_for};
use super::summary::{Projection, Summary};
use super::trial::Trial;

/// The interval for the sum over `volume` new items. Both the mean of the recorded items and the
/// new items themselves are a draw, so both add to its width.
fn interval_of_total(values: &[f64], volume: f64) -> Option<[f64; 2]> {
    let size = Some(values.len()).filter(|size| *size > 1)?;
    let total = volume * mean(values.iter().copied())?;
    let error = volume * standard_error(values) * (1.0 + size as f64 / volume).sqrt();
    // Rounding must not give a width to values that never vary.
    let varies = values.iter().any(|value| *value != values[0]);
    let reach = if varies { t_for(size) * error } else { 0.0 };
    Some([total - reach, total + reach])
}

/// Each item's mean cost.
fn costs_by_item(trials: &ArmMeans) -> Option<Vec<f64>> {
    let items = 0..trials.0.first()?.by_item.len();
    items
        .map(|item| trials.of(|trial| trial.by_item[item].bill.cost_usd))
        .collect()
}

pub fn project(summary: &Summary, items: u64) -> Vec<Projection> {
    let volume = items as f64;
    let all = ArmMeans(summary.trials.iter().collect());
    let trials_of = |arm: &str| {
        let whole = summary.whole_trials(arm);
        whole.kept_warm(Metric::CostUsd, summary.has_rows, &all)
    };
    let cost_of = |trials: &ArmMeans| {
        let per_item = |trial: &Trial| Some(trial.usage.cost_usd? / trial.by_item.len() as f64);
        Some(trials.of(per_item)? * volume)
    };
    let baseline = trials_of(&summary.arms[0]);
    let baseline_costs = costs_by_item(&baseline);
    let projection = |(place, arm): (usize, &String)| {
        let trials = trials_of(arm);
        let costs = costs_by_item(&trials);
        let is_rival = place > 0;
        let saving = || Some(cost_of(&baseline)? - cost_of(&trials)?);
        let saving_interval = || {
            let pairs = baseline_costs.as_ref()?.iter().zip(costs.as_ref()?);
            let savings: Vec<_> = pairs.map(|(baseline, arm)| baseline - arm).collect();
            interval_of_total(&savings, volume)
        };
        let interval = (costs.as_ref()).and_then(|costs| interval_of_total(costs, volume));
        let measured = |cap: &u32| summary.saving(arm, *cap, Metric::CostUsd);
        let mut measured = summary.caps.iter().filter_map(measured);
        Projection {
            arm: arm.clone(),
            items,
            cost_usd: cost_of(&trials),
            interval: interval.map(|[low, high]| [low.max(0.0), high]),
            cost_is_lower_bound: trials.any(|trial| trial.usage.cost_is_lower_bound),
            saving_usd: saving().filter(|_| is_rival),
            saving_interval: saving_interval().filter(|_| is_rival),
            comparable: is_rival.then(|| measured.all(|own| own.comparable)),
            score: trials.of(|trial| trial.score),
        }
    };
    summary.arms.iter().enumerate().map(projection).collect()
}
