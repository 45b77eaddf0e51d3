//! What an item cost in a run that is replayed.

use std::collections::HashMap;
use std::path::Path;

use super::amount::{Amount, Range};
use crate::analysis::{Confidence, Record};
use crate::graph::arm::Arm;
use crate::model::{AgentSettings, Request, Settings};
use crate::store::RunFolder;

/// An arm's or the judge's part of a pilot.
pub struct Piloted {
    pub per_item: Amount,
    /// For each item that it has, the number of times that it was recorded.
    pub recorded: HashMap<String, u32>,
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
    all.retain(|record| {
        record.journal.is_complete() && !record.journal.header.settings.is_simulated()
    });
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

fn piloted(record: &Record, is_own: impl Fn(&Request) -> bool) -> Option<Piloted> {
    let settings = &record.journal.header.settings;
    let passes = settings.repeat as usize * settings.caps.len();
    let mut by_item: HashMap<_, _> = record
        .findings
        .0
        .iter()
        .map(|(item, _)| (item.as_str(), [0.0; 2]))
        .collect();
    for request in record
        .journal
        .requests
        .iter()
        .filter(|request| is_own(request))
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
        recorded: by_item
            .keys()
            .map(|item| (item.to_string(), settings.repeat))
            .collect(),
    })
}

fn asks_alike(one: Option<&AgentSettings>, other: Option<&AgentSettings>) -> bool {
    one.zip(other)
        .is_some_and(|(one, other)| (&one.model, &one.sampling) == (&other.model, &other.sampling))
}

/// `None` unless the pilot ran this very arm, on the same models.
pub fn of_arm(record: &Record, settings: &Settings, place: usize, arm: &Arm) -> Option<Piloted> {
    let (stored, theirs) = (&settings.arms[place], &record.journal.header.settings);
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
    piloted(record, |request| {
        request.owner.is_some() && request.start.trial.arm == found
    })
}

pub fn of_judge(record: &Record, settings: &Settings) -> Option<Piloted> {
    let theirs = &record.journal.header.settings;
    let is_alike = (theirs.scoring(), &theirs.arms) == (settings.scoring(), &settings.arms);
    (is_alike && asks_alike(settings.judge.agent.as_ref(), theirs.judge.agent.as_ref()))
        .then_some(())?;
    piloted(record, Request::is_judging)
}
