//! From a log's calls to its requests: each counted once, and each in a step.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use super::log::{Entry, Location, Log, Name};
use super::prefixes::Node;
use crate::error::{Error, invalid};
use crate::job::logs::{self, Exchange, ReadStats, Usage};

/// A log whose parents form a circle must still come to an end.
const DEEPEST: usize = 200;
/// How many earlier calls of equal usage may be the same request.
const MOST_IN_FLIGHT: usize = 64;
/// A prompt's opening must come so often to be a step of its own.
const FEWEST_IN_A_STEP: usize = 3;
const UNNAMED: &str = "other";

/// A billed request.
pub struct Request {
    pub step: Name,
    pub entry: Entry,
}

/// The requests of some logs, in the order of time.
pub struct Requests {
    pub(super) all: Vec<Request>,
    pub(super) names: Vec<String>,
    pub(super) nodes: Vec<Node>,
    pub(super) reading: ReadStats,
    pub(super) duplicates: u64,
    pub(super) unbilled: u64,
    pub(super) is_simulated: bool,
    paths: Vec<PathBuf>,
}

/// A request with its words.
pub struct Sample<'a> {
    pub step: &'a str,
    pub model: Option<&'a str>,
    pub trace: Option<u64>,
    pub usage: Option<Usage>,
    pub latency_s: Option<f64>,
    pub exchange: Exchange,
}

/// What a call's surroundings say of its step. The earlier kinds say more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Naming {
    Step(Name),
    /// The root of its trace, which may hold several steps.
    Root(Name),
    None,
}

/// The spans above a call, from the nearest up, each with its index among the calls if it is one.
fn ancestors<'a>(
    log: &'a Log,
    entry: &Entry,
) -> impl Iterator<Item = (Location, Option<usize>)> + Clone + use<'a> {
    let find = |place: Location| {
        let parent = place.parent?;
        let call = log.call_ids.get(&parent).map(|call| *call as usize);
        call.map(|call| (log.calls[call].place, Some(call)))
            .or_else(|| Some((*log.others.get(&parent)?, None)))
    };
    std::iter::successors(find(entry.place), move |(place, _)| find(*place)).take(DEEPEST)
}

fn naming(log: &Log, entry: &Entry) -> Naming {
    let above = ancestors(log, entry);
    let mut all = std::iter::once(entry.place).chain(above.clone().map(|(place, _)| place));
    let named = all
        .clone()
        .find_map(|place| place.step)
        .or_else(|| all.find_map(|place| place.agent));
    let parent = above
        .clone()
        .find(|(_, call)| call.is_none())
        .map(|(place, _)| place);
    let is_workflow = |name: Name| log.names[name as usize].starts_with("invoke_workflow");
    match (
        named,
        parent.and_then(|parent| Some((parent.name?, parent.parent))),
    ) {
        (Some(name), _) => Naming::Step(name),
        (None, Some((name, Some(_)))) if !is_workflow(name) => Naming::Step(name),
        (None, Some((name, _))) => Naming::Root(name),
        (None, None) => Naming::None,
    }
}

/// Marks the calls that only repeat others above or below them. The innermost with usage counts.
fn mark_nested(log: &Log, is_repeat: &mut [bool]) {
    let above = |entry| ancestors(log, entry).filter_map(|(_, call)| call);
    for entry in log.calls.iter().filter(|entry| entry.usage.is_some()) {
        above(entry).for_each(|call| is_repeat[call] = true);
    }
    let with_usage = is_repeat.to_vec();
    for (place, entry) in log
        .calls
        .iter()
        .enumerate()
        .filter(|(_, entry)| entry.usage.is_none())
    {
        for call in above(entry) {
            let stands_for_it = log.calls[call].usage.is_some() && !with_usage[call];
            is_repeat[if stands_for_it { place } else { call }] = true;
        }
    }
}

fn are_one_request(one: &Entry, other: &Entry) -> bool {
    let overlap = one
        .time
        .zip(other.time)
        .is_some_and(|(one, other)| one[0] <= other[1] && other[0] <= one[1]);
    let has_same_id = one.response_id.is_some() && one.response_id == other.response_id;
    overlap && one.may_be(other) && (has_same_id || one.logger != other.logger)
}

/// Merges the calls that two libraries logged, and keeps the better name and its trace.
fn merge_twins(log: &mut Log, namings: &mut [Naming], is_repeat: &mut [bool]) {
    let size = |entry: &Entry| {
        entry
            .usage
            .map(|usage| (usage.buckets.all_input(), usage.buckets.output))
    };
    let mut order: Vec<_> = (0..log.calls.len())
        .filter(|place| !is_repeat[*place])
        .collect();
    order.sort_by_cached_key(|place| (size(&log.calls[*place]), start(&log.calls[*place])));
    let mut merged = HashSet::new();
    for (rank, &place) in order.iter().enumerate() {
        let entry = &log.calls[place];
        let earlier = order[..rank].iter().rev().take(MOST_IN_FLIGHT);
        let twin = earlier
            .take_while(|other| size(&log.calls[**other]) == size(entry))
            .find(|&&other| {
                !is_repeat[other]
                    && !merged.contains(&(other, entry.logger))
                    && are_one_request(entry, &log.calls[other])
            });
        let Some(&twin) = twin else { continue };
        if entry.logger != log.calls[twin].logger {
            merged.insert((twin, entry.logger));
        }
        is_repeat[place] = true;
        let [kept, entry] = log
            .calls
            .get_disjoint_mut([twin, place])
            .expect("two calls");
        kept.complete_from(entry);
        if namings[place] < namings[twin] {
            (namings[twin], kept.trace) = (namings[place], entry.trace);
        }
    }
}

fn start(entry: &Entry) -> Option<i64> {
    entry.time.map(|[start, _]| (start * 1e6) as i64)
}

/// Calls that no span names are told apart by the opening of their prompts, which no name may show.
fn name_steps(log: &mut Log, calls: &[(Naming, Entry)]) -> Vec<Name> {
    let group = |(naming, entry): &(Naming, Entry)| {
        let digest = entry
            .content
            .ok()
            .filter(|digest| digest.has_system_prompt || *naming == Naming::None);
        (*naming, digest.map(|digest| digest.opening))
    };
    let mut sizes = BTreeMap::<_, usize>::new();
    for call in calls
        .iter()
        .filter(|(naming, _)| !matches!(naming, Naming::Step(_)))
    {
        *sizes.entry(group(call)).or_default() += 1;
    }
    let is_step = |size: usize| {
        size >= FEWEST_IN_A_STEP
            .max(calls.len() / 200)
            .min(calls.len().div_ceil(10))
    };
    let has_several = |naming: Naming| {
        sizes
            .range((naming, None)..=(naming, Some(u32::MAX)))
            .filter(|(_, size)| is_step(**size))
            .count()
            > 1
    };
    let mut named = BTreeMap::new();
    let mut prompts = 0;
    let name = |call: &(Naming, Entry)| match group(call) {
        (Naming::Step(name), _) => name,
        key => *named.entry(key).or_insert_with(|| match key {
            (naming, Some(_))
                if is_step(sizes[&key]) && (naming == Naming::None || has_several(naming)) =>
            {
                prompts += 1;
                log.name(format!("prompt-{prompts}"))
            }
            (Naming::Root(name), _) => name,
            _ => log.name(UNNAMED.into()),
        }),
    };
    calls.iter().map(name).collect()
}

impl Requests {
    /// `model` stands for the calls that name none.
    pub fn read(paths: &[PathBuf], model: Option<&str>) -> Result<Self, Error> {
        let mut log = Log::new();
        let reading = logs::read(paths, &mut |mut span| {
            if let Some(call) = span
                .call
                .as_mut()
                .filter(|call| call.model.is_none() && call.answered_by.is_none())
            {
                call.model = model.map(str::to_owned);
            }
            log.add(span);
        })?;
        let nodes = std::mem::replace(&mut log.prefixes, super::prefixes::Prefixes::new()).nodes;
        let mut namings: Vec<_> = log.calls.iter().map(|entry| naming(&log, entry)).collect();
        let mut is_repeat = vec![false; log.calls.len()];
        mark_nested(&log, &mut is_repeat);
        (log.call_ids, log.others) = Default::default();
        merge_twins(&mut log, &mut namings, &mut is_repeat);

        let mut calls: Vec<_> = std::mem::take(&mut log.calls)
            .into_iter()
            .zip(namings)
            .map(|(entry, naming)| (naming, entry))
            .collect();
        let logged = calls.len();
        let mut is_repeat = is_repeat.into_iter();
        calls.retain(|_| is_repeat.next() == Some(false));
        let distinct = calls.len();
        calls.retain(|(_, entry)| !entry.is_unbilled);
        if calls.is_empty() {
            return Err(invalid(
                "the log holds no request that a model answered. Check that the model's client is instrumented",
            ));
        }
        calls.sort_by_cached_key(|(_, entry)| start(entry));
        let steps = name_steps(&mut log, &calls);
        Ok(Self {
            duplicates: log.duplicates + (logged - distinct) as u64,
            unbilled: (distinct - calls.len()) as u64,
            all: calls
                .into_iter()
                .zip(steps)
                .map(|((_, entry), step)| Request { step, entry })
                .collect(),
            names: log.names.into_iter().collect(),
            is_simulated: log.is_simulated,
            paths: paths.to_vec(),
            nodes,
            reading,
        })
    }

    pub(super) fn name(&self, name: Name) -> &str {
        &self.names[name as usize]
    }

    pub(super) fn model(&self, entry: &Entry) -> Option<&str> {
        Some(self.name(entry.model.or(entry.answered_by)?))
    }

    /// Reads the logs again for the words of at most so many requests of a step, spread evenly over them.
    pub fn samples(
        &self,
        is_wanted: impl Fn(&str) -> bool,
        most: usize,
    ) -> Result<Vec<Sample<'_>>, Error> {
        let mut by_step = BTreeMap::<_, Vec<_>>::new();
        for request in self
            .all
            .iter()
            .filter(|request| is_wanted(self.name(request.step)))
        {
            by_step
                .entry(request.step)
                .or_default()
                .extend(request.entry.content.map(|digest| (digest.span, request)));
        }
        let spread = by_step.values().flat_map(|all| {
            let count = all.len().min(most);
            (0..count).map(move |place| all[place * all.len() / count])
        });
        let wanted: HashMap<_, _> = spread.collect();
        let mut samples = Vec::new();
        let mut numbers = 0..;
        logs::read(&self.paths, &mut |span| {
            let request = numbers.next().and_then(|number| wanted.get(&number));
            samples.extend(
                request
                    .zip(span.call.and_then(|call| call.content.ok()))
                    .map(|(request, exchange)| Sample {
                        step: self.name(request.step),
                        model: self.model(&request.entry),
                        trace: request.entry.trace.map(u64::from),
                        usage: request.entry.usage,
                        latency_s: request
                            .entry
                            .time
                            .map(|[start, end]| end - start)
                            .filter(|seconds| (1e-6..1e5).contains(seconds)),
                        exchange,
                    }),
            );
        })?;
        Ok(samples)
    }
}
