//! What an item cost in a run that is replayed.

use std::collections::HashMap;
use std::path::Path;

use statrs::statistics::Statistics;

use super::amount::{Amount, Range};
use crate::analysis::{Confidence, Record};
use crate::graph::arm::Arm;
use crate::model::{AgentSettings, Request, Row, Settings};
use crate::store::RunFolder;

/// An arm's or the judge's part of a pilot.
pub struct Piloted {
    pub per_item: Amount,
    /// What each of its items cost.
    pub usd: HashMap<String, f64>,
    /// How many times each was recorded.
    pub repeats: u32,
}

impl Piloted {
    /// What the mean of these rows would cost against the pilot's, by a regression on their lengths.
    /// A cost is taken to grow with the length, but no faster than it.
    pub fn growth(&self, rows: &[&Row], length: impl Fn(&Row) -> f64) -> Option<f64> {
        let known = rows
            .iter()
            .filter_map(|row| Some((length(row), *self.usd.get(row.id.as_str())?)));
        let (lengths, costs): (Vec<_>, Vec<_>) = known.unzip();
        let (usual_length, usual_cost) = ((&lengths).mean(), (&costs).mean());
        let slope = (&lengths).covariance(&costs) / (&lengths).variance();
        let elasticity = (slope * usual_length / usual_cost).clamp(0.0, 1.0);
        let longer = rows.iter().map(|row| length(row)).mean() / usual_length;
        Some(1.0 + elasticity * (longer - 1.0)).filter(|growth| growth.is_finite())
    }
}

/// The finished runs among those that are replayed, the largest first.
pub fn pilots(settings: &Settings) -> Vec<Record> {
    let folders = settings
        .tapes
        .replay
        .iter()
        .map(Path::new)
        .filter(|path| path.is_dir());
    let mut all: Vec<_> = folders
        .filter_map(|path| Record::read(RunFolder::at(path)).ok())
        .collect();
    all.retain(|record| record.journal.is_complete() && !record.settings().is_simulated());
    all.sort_by_key(|record| std::cmp::Reverse(record.findings.0.len()));
    all
}

fn mean_with_interval(values: &[f64]) -> Range {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values
        .iter()
        .map(|value| (value - mean).powi(2))
        .sum::<f64>()
        / (count - 1.0);
    let reach = Confidence::SINGLE.t(values.len()) * (variance / count).sqrt();
    [(mean - reach).max(0.0), mean, mean + reach]
}

fn piloted(record: &Record, is_wanted: impl Fn(usize, &Request) -> bool) -> Option<Piloted> {
    let settings = record.settings();
    let passes = settings.repeat as usize * settings.caps.len();
    let mut by_item: HashMap<_, _> = record
        .findings
        .0
        .iter()
        .map(|(item, _)| (item.as_str(), [0.0; 2]))
        .collect();
    for (_, request) in record
        .all_requests()
        .filter(|(trial, request)| is_wanted(trial.arm, request))
    {
        let sums = by_item.get_mut(request.start.item.as_deref()?)?;
        let latency = request
            .start
            .replayed
            .as_ref()
            .map_or(request.end.as_ref().map(|end| end.duration), |replayed| {
                replayed.latency
            });
        sums[0] += request
            .charges()
            .iter()
            .map(|charge| Some(charge.cost?.usd()))
            .sum::<Option<f64>>()?
            / passes as f64;
        // A tape without latencies leaves the time unknown.
        sums[1] += latency.map_or(f64::NAN, |latency| latency.seconds()) / passes as f64;
    }
    let range = |figure: usize| {
        mean_with_interval(&Vec::from_iter(by_item.values().map(|sums| sums[figure])))
    };
    (by_item.len() > 1).then(|| Piloted {
        per_item: Amount {
            usd: range(0),
            seconds: range(1),
        },
        usd: by_item
            .iter()
            .map(|(item, [usd, _])| (item.to_string(), *usd))
            .collect(),
        repeats: settings.repeat,
    })
}

fn asks_alike(one: Option<&AgentSettings>, other: Option<&AgentSettings>) -> bool {
    one.zip(other)
        .is_some_and(|(one, other)| (&one.model, &one.sampling) == (&other.model, &other.sampling))
}

/// `None` unless the pilot ran this very arm, on the same models.
pub fn of_arm(record: &Record, settings: &Settings, index: usize, arm: &Arm) -> Option<Piloted> {
    let (stored, theirs) = (&settings.arms[index], record.settings());
    let found = theirs
        .arms
        .iter()
        .position(|other| (&other.source, &other.variant) == (&stored.source, &stored.variant))?;
    let mut agents = arm
        .agents()
        .into_iter()
        .map(|named| stored.variant.agent(named));
    agents
        .all(|name| asks_alike(settings.agents.get(name), theirs.agents.get(name)))
        .then_some(())?;
    piloted(record, |arm, request| {
        arm == found && request.owner.is_some()
    })
}

pub fn of_judge(record: &Record, settings: &Settings) -> Option<Piloted> {
    let theirs = record.settings();
    let is_alike = (theirs.scoring(), &theirs.arms) == (settings.scoring(), &settings.arms);
    (is_alike && asks_alike(settings.judge.agent.as_ref(), theirs.judge.agent.as_ref()))
        .then_some(())?;
    piloted(record, |_, request| request.is_judging())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ItemId;

    /// The first two rows are the pilot, of the lengths 1 and 3. With the third, the mean length is twice theirs.
    fn growth(costs: [f64; 2]) -> Option<f64> {
        let rows = ["a", "bbb", "cccccccc"].map(|id| Row {
            id: ItemId::new(id),
            columns: Default::default(),
        });
        let usd = ["a", "bbb"]
            .map(String::from)
            .into_iter()
            .zip(costs)
            .collect();
        let pilot = Piloted {
            per_item: Amount::default(),
            usd,
            repeats: 1,
        };
        pilot.growth(&Vec::from_iter(&rows), |row| row.id.as_str().len() as f64)
    }

    #[test]
    fn longer_rows_cost_more_as_far_as_the_pilot_shows_it() {
        let costs = [
            [1.0, 3.0],
            [3.0, 5.0],
            [2.0, 2.0],
            [3.0, 1.0],
            [0.0, 9.0],
            [0.0, 0.0],
        ];
        let by_hand = [Some(2.0), Some(1.5), Some(1.0), Some(1.0), Some(2.0), None];
        assert_eq!(costs.map(growth), by_hand);
    }
}
