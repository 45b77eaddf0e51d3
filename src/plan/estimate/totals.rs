//! From an item's cost to the run's.

use serde::Serialize;

use super::amount::Amount;
use super::pilot::{self, Piloted};
use super::prompts::Prompts;
use crate::graph::arm::Arm;
use crate::model::{Row, Settings};

/// What an arm, or the judge, would spend. Recorded requests are free. What cannot be known is null.
#[derive(Serialize)]
pub struct Estimated {
    pub arm: String,
    pub cost_usd: Option<f64>,
    pub interval: Option<[f64; 2]>,
    /// The time spent waiting for the models.
    pub time_s: Option<[f64; 2]>,
    pub is_from_pilot: bool,
}

fn visible_length(settings: &Settings, row: &Row) -> f64 {
    let is_visible = |name: &str| {
        settings
            .rows
            .as_ref()
            .is_some_and(|rows| !rows.is_hidden(name))
    };
    let cells = row.columns.iter().filter(|(name, _)| is_visible(name));
    cells
        .map(|(_, cell)| crate::model::cell_text(cell).len())
        .sum::<usize>() as f64
}

/// `rows` is empty where the `items` are files.
pub fn estimate(settings: &Settings, arms: &[Arm], rows: &[&Row], items: usize) -> Vec<Estimated> {
    if settings.is_simulated() {
        return Vec::new();
    }
    let pilots = pilot::pilots(settings);
    let prompts = Prompts::new(settings, rows);
    let passes = items as f64 * f64::from(settings.repeat);
    let total = |name: &str, piloted: Option<Piloted>, by_prompts: &dyn Fn() -> Option<Amount>| {
        let of_pilot = piloted.map(|pilot| {
            let recorded = rows
                .iter()
                .filter(|row| pilot.usd.contains_key(row.id.as_str()));
            let free = recorded.count() as f64 * f64::from(settings.repeat.min(pilot.repeats));
            let growth = pilot
                .growth(rows, |row| visible_length(settings, row))
                .unwrap_or(1.0);
            pilot.per_item.times([growth * (passes - free); 3])
        });
        let of_prompts = by_prompts().map(|amount| amount.times([passes; 3]));
        // Other tapes than the pilot's may hold all that it asks.
        let of_pilot = of_pilot.filter(|_| of_prompts.is_none_or(|amount| amount.usd[2] > 0.0));
        let amount = of_pilot.or(of_prompts);
        let usd = amount.map(|amount| amount.usd.map(|usd| usd * settings.caps.len() as f64));
        let in_turn: f64 = settings
            .caps
            .iter()
            .map(|cap| 1.0 / f64::from(*cap).min(items as f64))
            .sum();
        let seconds = amount.map(|amount| amount.seconds.map(|seconds| seconds * in_turn));
        Estimated {
            arm: name.into(),
            cost_usd: usd.map(|[_, usd, _]| usd),
            interval: usd.map(|[low, _, high]| [low, high]),
            time_s: seconds
                .map(|[low, _, high]| [low, high])
                .filter(|[_, high]| high.is_finite()),
            is_from_pilot: of_pilot.is_some(),
        }
    };
    let of_arm = |(index, arm): (usize, &Arm)| {
        let piloted = pilots
            .iter()
            .find_map(|record| pilot::of_arm(record, settings, index, arm));
        total(&arm.name, piloted, &|| {
            prompts.arm(&arm.graph, &settings.arms[index])
        })
    };
    let mut all: Vec<_> = arms.iter().enumerate().map(of_arm).collect();
    let piloted = pilots
        .iter()
        .find_map(|record| pilot::of_judge(record, settings));
    if settings.model_judge().is_some()
        || piloted
            .as_ref()
            .is_some_and(|pilot| pilot.per_item.usd[1] > 0.0)
    {
        all.push(total(Settings::JUDGE, piloted, &|| prompts.judge()));
    }
    all
}
