//! Which rate limits a simulation assumes. Those of the scenario win over the experiment's, and
//! those over what the provider's headers told.

use std::collections::BTreeMap;

use serde::Serialize;

use super::scenario::Scenario;
use crate::analysis::Record;
use crate::llm::throttle::{Limit, Load, MINUTE, Throttle, listed_for, micros};
use crate::model::{Measure, Micros, RateLimits, Request};

/// Headers round what is left, so a bucket that was seen this full holds the whole minute's worth.
const NEARLY_FULL: f64 = 0.9;

/// Who said that a rate limit holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LimitSource {
    Headers,
    Experiment,
    Scenario,
}

/// One limit of one model.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RateLimit {
    pub model: String,
    pub measure: Measure,
    pub per_minute: u64,
    /// As much as this many seconds refill may be spent at once.
    pub burst_s: f64,
    pub source: LimitSource,
}

/// The limits that some requests share.
pub struct Lane {
    pub model: String,
    limits: BTreeMap<Measure, (Limit, LimitSource)>,
}

/// The rate limits of a simulation, by model.
#[derive(Default)]
pub struct Limits<'a> {
    /// Only those with a limit.
    pub lanes: Vec<Lane>,
    /// Each model's index among the lanes.
    indices: BTreeMap<&'a str, usize>,
}

pub fn load_of(request: &Request) -> Load {
    let start = &request.start;
    Load::from_usage(start.api, request.buckets(), start.max_output)
}

/// The offline model has the buckets of each model that it stands in for.
fn model_of(request: &Request) -> &str {
    let start = &request.start;
    let named = start.rehearses.as_ref().or(start.model.as_ref());
    named.map_or("unknown", String::as_str)
}

impl Lane {
    pub fn limits(&self) -> impl Iterator<Item = Limit> {
        self.limits.values().map(|(limit, _)| *limit)
    }

    fn set(&mut self, limits: impl IntoIterator<Item = Limit>, source: LimitSource) {
        let entry = |limit: Limit| (limit.measure, (limit, source));
        self.limits.extend(limits.into_iter().map(entry));
    }

    /// The last limit that was told counts. A bucket is as large as it was ever seen to be: a
    /// provider may allow less than a minute's worth at once, and others may draw on it too.
    fn hear(&mut self, request: &Request) {
        let Some(end) = &request.end else { return };
        for told in &end.allowances {
            let remaining = told.remaining.filter(|_| end.error.is_none());
            let known = self.limits.get(&told.measure).map(|(limit, _)| limit.burst);
            let mut limit = Limit {
                measure: told.measure,
                per_minute: told.per_minute,
                burst: known.unwrap_or_default(),
            };
            if let Some(remaining) = remaining {
                let held = remaining as f64 + load_of(request).amount(told.measure);
                let seen = micros(limit.seconds_to_refill(held));
                limit.burst = limit.burst.max(seen);
            }
            self.set([limit], LimitSource::Headers);
        }
    }

    fn hear_all<'a>(&mut self, requests: impl Iterator<Item = &'a Request>) {
        requests.for_each(|request| self.hear(request));
        for (limit, _) in self.limits.values_mut() {
            let was_never_seen = limit.burst == Micros(0);
            if was_never_seen || limit.burst.seconds() >= NEARLY_FULL * MINUTE.seconds() {
                limit.burst = MINUTE;
            }
        }
    }

    fn overrule(&mut self, written: Option<&RateLimits>, scenario: &Scenario) {
        let written = written.filter(|_| !scenario.no_limits);
        self.set(
            written.into_iter().flat_map(Limit::all),
            LimitSource::Experiment,
        );
        if scenario.tpm.is_some() {
            self.limits.retain(|measure, _| *measure == Measure::Rpm);
        }
        let asked = RateLimits {
            rpm: scenario.rpm,
            tpm: scenario.tpm,
            burst: written.and_then(|written| written.burst),
            ..RateLimits::default()
        };
        self.set(Limit::all(&asked), LimitSource::Scenario);
    }
}

impl<'a> Limits<'a> {
    pub fn new(record: &'a Record, scenario: &Scenario) -> Self {
        let written = &record.settings().limits;
        let mut by_model = BTreeMap::<_, Vec<_>>::new();
        for (_, request) in record
            .all_requests()
            .filter(|(_, request)| !request.is_judging())
        {
            by_model.entry(model_of(request)).or_default().push(request);
        }
        // Several spellings of a model may fall under one entry of the experiment.
        let mut by_lane = BTreeMap::<_, (Option<_>, Vec<_>)>::new();
        for (model, requests) in &by_model {
            let asked = requests[0].start.model.as_deref().unwrap_or_default();
            let (name, entry) = listed_for(written, asked).unzip();
            let lane = by_lane.entry(name.unwrap_or(model));
            lane.or_insert((entry, Vec::new())).1.push(*model);
        }
        let mut limits = Self::default();
        for (name, (entry, models)) in by_lane {
            let mut lane = Lane {
                model: name.to_owned(),
                limits: BTreeMap::new(),
            };
            if !scenario.no_limits {
                lane.hear_all(models.iter().flat_map(|model| &by_model[model]).copied());
            }
            lane.overrule(entry, scenario);
            if !lane.limits.is_empty() {
                let index = limits.lanes.len();
                limits
                    .indices
                    .extend(models.iter().map(|model| (*model, index)));
                limits.lanes.push(lane);
            }
        }
        limits
    }

    pub fn lane_of(&self, request: &Request) -> Option<usize> {
        self.indices.get(model_of(request)).copied()
    }

    pub fn full_buckets(&self) -> Vec<Throttle> {
        let throttle = |lane: &Lane| Throttle::new(lane.limits());
        self.lanes.iter().map(throttle).collect()
    }

    pub fn listed(&self) -> Vec<RateLimit> {
        let mut all = Vec::new();
        for lane in &self.lanes {
            all.extend(lane.limits.values().map(|(limit, source)| RateLimit {
                model: lane.model.clone(),
                measure: limit.measure,
                per_minute: limit.per_minute,
                burst_s: limit.burst.seconds(),
                source: *source,
            }));
        }
        all
    }
}
