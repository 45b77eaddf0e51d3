//! The most that each kind of change could save. They overlap, so they do not add up.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::figures::{Finding, FindingKind};
use super::log::{Entry, Name};
use super::prefixes::{KnownRun, Shape};
use super::pricing::{Priced, Pricing};
use super::steps::{Request, Requests};
use crate::llm::price::discounts::{BATCH_SHARE, CacheRules, cache_saving, maker, smaller_model};

/// A step nearly always answers the same if this share of at least so many replies are one.
const NEARLY_ALWAYS: f64 = 0.9;
const FEWEST_REPLIES: u64 = 10;
/// A smaller share of a step's bill is within what the estimate of a cache can be off by.
const LEAST_CACHE_SHARE: f64 = 0.03;
/// Less shared text is not worth moving.
const LEAST_MOVED_BYTES: u32 = 1024;

/// Some requests, and the dollars that they could save.
#[derive(Clone, Copy, Default)]
struct Sum {
    requests: u64,
    usd: Option<f64>,
}

impl Sum {
    fn add(&mut self, usd: Option<f64>) {
        self.requests += 1;
        self.usd = usd.map(|usd| usd + self.usd.unwrap_or(0.0)).or(self.usd);
    }

    fn finding(self, kind: FindingKind, step: Option<&str>) -> Finding {
        Finding {
            kind,
            step: step.map(str::to_owned),
            at_most_usd: self.usd,
            requests: self.requests,
        }
    }
}

/// A provider's cache, as it would be if every shared start were kept.
struct Cache<'a> {
    requests: &'a Requests,
    /// For each node of the tree: when it was last sent, and whether writing it has been paid for.
    nodes: Vec<Option<(f64, bool)>>,
    /// The same for runs of sentences, by their keys.
    known_runs: HashMap<u32, (f64, bool)>,
}

impl Cache<'_> {
    /// The bytes that a request could read, and those of them that nobody has paid to write yet.
    fn send(&mut self, shape: Shape, now: f64, rules: CacheRules) -> (u32, u32) {
        let (mut shared, mut paid) = (0, 0);
        let tree = &self.requests.nodes;
        for node in std::iter::successors(shape.node, |node| tree[*node as usize].parent) {
            let (slot, bytes) = (&mut self.nodes[node as usize], tree[node as usize].bytes);
            let alive = slot.filter(|(sent, _)| now - sent <= rules.lifetime_s);
            if let Some((_, is_paid)) = alive {
                shared = shared.max(bytes);
                paid = paid.max(if is_paid { bytes } else { 0 });
            }
            *slot = Some((now, alive.is_some()));
        }
        (shared, shared - paid)
    }

    /// The same for the text that it shares with earlier requests further on.
    fn send_run(&mut self, run: KnownRun, now: f64, rules: CacheRules) -> (u32, u32) {
        let alive = self
            .known_runs
            .get(&run.key)
            .copied()
            .filter(|(sent, _)| now - sent <= rules.lifetime_s);
        self.known_runs.insert(run.key, (now, alive.is_some()));
        alive.map_or((0, 0), |(_, is_paid)| {
            (run.bytes, if is_paid { 0 } else { run.bytes })
        })
    }

    /// The dollars that a request would save, and whether its text would have to be moved.
    fn saving(&mut self, entry: &Entry, priced: Priced) -> Option<(f64, bool)> {
        let (shape, buckets) = (entry.content.ok()?.shape, entry.usage?.buckets);
        let rules = CacheRules::for_model(self.requests.model(entry)?);
        // Without times, the cache is taken to stay warm.
        let now = entry.time.map_or(0.0, |[start, _]| start);
        let tokens =
            |bytes: u32| f64::from(bytes) / f64::from(shape.bytes) * buckets.all_input() as f64;
        let (as_sent, moved) = (
            self.send(shape, now, rules),
            self.send_run(shape.known, now, rules),
        );
        let is_blocked =
            moved.0 >= LEAST_MOVED_BYTES && shape.known.start > 0 && as_sent.0 <= shape.known.start;
        let (shared, unpaid) = if is_blocked {
            (as_sent.0 + moved.0, as_sent.1 + moved.1)
        } else {
            as_sent
        };
        let more_read = rules
            .readable(tokens(shared))
            .saturating_sub(buckets.cache_read);
        let share = if entry.is_batch { BATCH_SHARE } else { 1.0 };
        let written = (tokens(unpaid) as u64).min(more_read);
        (more_read > 0).then(|| {
            (
                share * cache_saving(&priced.rates, more_read, written),
                is_blocked,
            )
        })
    }
}

/// What one step's requests add up to.
#[derive(Default)]
struct Step<'a> {
    bill: Sum,
    replies: HashMap<u64, Sum>,
    cache: Sum,
    blocked: u64,
    is_opt_in: bool,
    smaller: BTreeMap<&'a str, Sum>,
}

impl Step<'_> {
    fn findings(&self, name: &str) -> Vec<Finding> {
        let mut findings = Vec::new();
        let replies: u64 = self.replies.values().map(|same| same.requests).sum();
        let is_usual = |same: &&Sum| {
            replies >= FEWEST_REPLIES && same.requests as f64 >= NEARLY_ALWAYS * replies as f64
        };
        let usual = self.replies.values().find(is_usual);
        findings
            .extend(usual.map(|same| same.finding(FindingKind::SameReply { replies }, Some(name))));
        if self.cache.usd > self.bill.usd.map(|bill| bill * LEAST_CACHE_SHARE) {
            let kind = FindingKind::UncachedPrefix {
                text_must_move: 2 * self.blocked > self.cache.requests,
                is_opt_in: self.is_opt_in,
            };
            findings.push(self.cache.finding(kind, Some(name)));
        }
        let cheaper = self
            .smaller
            .iter()
            .filter(|(_, saved)| saved.usd > Some(0.0));
        findings.extend(cheaper.map(|(model, saved)| {
            saved.finding(
                FindingKind::CheaperModel {
                    model: (*model).into(),
                },
                Some(name),
            )
        }));
        findings
    }
}

/// The largest first.
pub fn findings<'a>(requests: &'a Requests, pricing: &mut Pricing<'a>) -> Vec<Finding> {
    let mut cache = Cache {
        requests,
        nodes: vec![None; requests.nodes.len()],
        known_runs: HashMap::new(),
    };
    let mut steps = BTreeMap::<Name, Step>::new();
    let (mut repeated, mut batch) = (Sum::default(), Sum::default());
    let mut seen = HashSet::new();
    for Request { step, entry } in &requests.all {
        let step = steps.entry(*step).or_default();
        let priced = pricing.of(entry);
        let usd = priced.map(|priced| priced.usd);
        step.bill.add(usd);
        if let Ok(digest) = entry.content {
            if let Some(reply) = digest.reply {
                step.replies.entry(reply.into()).or_default().add(usd);
            }
            if !seen.insert(digest.shape.request) {
                repeated.add(usd);
            }
        }
        let Some((priced, model)) = priced.zip(requests.model(entry)) else {
            continue;
        };
        if let Some((usd, is_blocked)) = cache.saving(entry, priced) {
            step.cache.add(Some(usd));
            step.blocked += u64::from(is_blocked);
            step.is_opt_in |= CacheRules::for_model(model).is_opt_in;
        }
        if maker(model).is_some() && !entry.is_batch && entry.terms.is_none() {
            batch.add(Some(priced.usd * (1.0 - BATCH_SHARE)));
        }
        if let Some(smaller) = smaller_model(model)
            && let Some(cheaper) = pricing.with_model(smaller, entry)
        {
            step.smaller
                .entry(smaller)
                .or_default()
                .add(Some(priced.usd - cheaper.usd));
        }
    }
    let mut all: Vec<_> = steps
        .iter()
        .flat_map(|(name, step)| step.findings(requests.name(*name)))
        .collect();
    all.extend([
        repeated.finding(FindingKind::RepeatedRequest, None),
        batch.finding(FindingKind::Batch, None),
    ]);
    all.retain(|finding| finding.requests > 0);
    all.sort_by(|one, other| {
        other
            .at_most_usd
            .unwrap_or(0.0)
            .total_cmp(&one.at_most_usd.unwrap_or(0.0))
    });
    all
}
