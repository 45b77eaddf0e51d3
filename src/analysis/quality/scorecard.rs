//! One arm's figures in groups: its items by route and by a column's value, and its bill by node
//! and model.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::analysis::cost::bill::percentile;
use crate::analysis::record::Record;
use crate::analysis::stats::fieller::{mean, mean_of_known, median};
use crate::analysis::stats::means::ArmMeans;
use crate::analysis::stats::metric::Metric;
use crate::model::Request;
use crate::results::{ItemResult, Step, TrialResults, Usage};

/// One arm at one cap, over its finished trials.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Scorecard {
    pub arm: String,
    pub cap: u32,
    pub score: Option<f64>,
    /// The share of the items that every repeat solved. `None` with one repeat.
    pub solved_every_time: Option<f64>,
    /// How long an item's own nodes ran. Waiting for a slot does not count.
    pub item_median_s: Option<f64>,
    pub item_p95_s: Option<f64>,
    /// By the nodes that ran for an item, the most taken first.
    pub routes: Vec<Group>,
    /// By the value of the summary's `by` column.
    pub groups: Vec<Group>,
    /// Where the money goes, the most expensive first.
    pub spending: Vec<Spending>,
    /// Under `json`, or a check that prints named scores.
    pub fields: Vec<FieldScore>,
}

/// The mean score of one field, over the rows that have it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FieldScore {
    pub name: String,
    pub score: f64,
}

fn finished_trials<'a>(record: &'a Record, arm: &str, cap: u32) -> Vec<&'a TrialResults> {
    let is_wanted = |trial: &&TrialResults| {
        trial.is_finished() && trial.id.cap == cap && record.arms[trial.id.arm].name == arm
    };
    record.results.trials.iter().filter(is_wanted).collect()
}

/// In the order in which the rows first name them.
fn field_scores(trials: &[&TrialResults]) -> Vec<FieldScore> {
    let scores = trials.iter().flat_map(|trial| trial.scores());
    let mut by_name = BTreeMap::<_, (usize, Vec<f64>)>::new();
    for (index, (name, score)) in scores.flat_map(|(_, score)| &score.fields).enumerate() {
        by_name
            .entry(name)
            .or_insert((index, Vec::new()))
            .1
            .push(*score);
    }
    let mut fields = Vec::from_iter(by_name);
    fields.sort_by_key(|(_, (index, _))| *index);
    let field = |(name, (_, scores)): (&String, (usize, Vec<f64>))| {
        Some(FieldScore {
            name: name.clone(),
            score: mean(scores)?,
        })
    };
    fields.into_iter().filter_map(field).collect()
}

/// What one node spends on one model in a trial, on average.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Spending {
    /// For a program, the node that it names in the request's labels.
    pub node: String,
    pub model: Option<String>,
    pub requests: f64,
    pub tokens: Option<f64>,
    pub cost_usd: Option<f64>,
    pub cost_is_lower_bound: bool,
}

fn node_and_model<'a>(step: &Step<'a>, request: &'a Request) -> (&'a str, Option<&'a String>) {
    let start = &request.start;
    let labelled = start
        .labels
        .as_ref()
        .and_then(|labels| labels.node.as_deref());
    let served = request.charges().first().map(|charge| &charge.model);
    let model = start.rehearses.as_ref().or(served).or(start.model.as_ref());
    (labelled.unwrap_or(step.node), model)
}

fn spending(trials: &[&TrialResults]) -> Vec<Spending> {
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for step in trials.iter().flat_map(|trial| trial.steps()) {
        for &request in &step.requests {
            members
                .entry(node_and_model(&step, request))
                .or_default()
                .push(request);
        }
    }
    let each = |sum: f64| sum / trials.len() as f64;
    let mut all = Vec::new();
    for ((node, model), requests) in members {
        let usage = Usage::new(requests.into_iter(), true);
        all.push(Spending {
            node: node.into(),
            model: model.cloned(),
            requests: each(usage.requests as f64),
            tokens: usage.total().map(|tokens| each(tokens as f64)),
            cost_usd: usage.cost_usd.map(each),
            cost_is_lower_bound: usage.cost_is_lower_bound,
        });
    }
    let size =
        |spending: &Spending| [spending.cost_usd, spending.tokens].map(Option::unwrap_or_default);
    all.sort_by(|a, b| size(b).partial_cmp(&size(a)).expect("bills are numbers"));
    all
}

/// Some of an arm's items. The figures are means for one item.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Group {
    /// The path, or the column's value.
    pub name: String,
    /// In one trial, on average.
    pub items: f64,
    pub share: f64,
    pub score: Option<f64>,
    pub tokens: Option<f64>,
    pub cost_usd: Option<f64>,
}

fn groups<'a>(means: &'a ArmMeans, name: impl Fn(usize, &'a ItemResult) -> &'a str) -> Vec<Group> {
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for trial in &means.0 {
        for (index, item) in trial.by_item.iter().enumerate() {
            members.entry(name(index, item)).or_default().push(item);
        }
    }
    let all: usize = members.values().map(Vec::len).sum();
    let group = |(name, items): (&str, Vec<&ItemResult>)| Group {
        name: name.to_owned(),
        items: items.len() as f64 / means.0.len() as f64,
        share: items.len() as f64 / all as f64,
        score: mean(items.iter().filter_map(|item| item.score)),
        tokens: mean_of_known(items.iter().map(|item| Metric::Tokens.of_item(item))),
        cost_usd: mean_of_known(items.iter().map(|item| Metric::CostUsd.of_item(item))),
    };
    members.into_iter().map(group).collect()
}

impl Scorecard {
    /// `None` while no trial has finished.
    pub(crate) fn new(record: &Record, means: &ArmMeans) -> Option<Self> {
        let first = means.0.first()?;
        let results = finished_trials(record, &first.arm, first.cap);
        let items = || means.0.iter().flat_map(|trial| trial.by_item.iter());
        let times: Vec<_> = items().filter_map(|item| item.time_s).collect();
        let score = means.of(|trial| trial.score);
        let is_always_solved = |index: usize| !means.any(|trial| !trial.by_item[index].is_solved());
        // An item with no verdict is neither solved nor unsolved.
        let is_scored = |index: &usize| !means.any(|trial| trial.by_item[*index].score.is_none());
        let indices = (0..first.by_item.len()).filter(is_scored);
        let always = mean(indices.map(|index| u8::from(is_always_solved(index)).into()));
        let mut routes = groups(means, |_, item| &item.path);
        routes.sort_by(|a, b| b.share.total_cmp(&a.share));
        Some(Self {
            arm: first.arm.clone(),
            cap: first.cap,
            score,
            solved_every_time: always.filter(|_| score.is_some() && means.0.len() > 1),
            item_median_s: median(times.clone()),
            item_p95_s: percentile(&times, 0.95),
            routes,
            spending: spending(&results),
            fields: field_scores(&results),
            groups: record.by.as_ref().map_or(Vec::new(), |column| {
                groups(means, |index, _| &column.values[index])
            }),
        })
    }
}
