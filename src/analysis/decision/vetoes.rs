//! The vetoes that an arm's own figures do not show.

use std::collections::{BTreeMap, BTreeSet};

use super::assess::{Requirement, assess};
use super::objection::Objection;
use crate::analysis::record::Record;
use crate::analysis::stats::metric::Metric;
use crate::analysis::summary::Summary;
use crate::model::Rates;

/// The first veto against the arm at this index.
pub fn find(record: &Record, summary: &Summary, index: usize) -> Option<Objection> {
    let arm = &summary.arms[index];
    let mut suspect = summary.tasks.iter().flat_map(|tasks| &tasks.suspect);
    if suspect.any(|changes| changes.arm == *arm) {
        return Some(Objection::ChangedTests);
    }
    same_model(record, index).or_else(|| failure_at_other_cap(summary, arm))
}

fn failure_at_other_cap(summary: &Summary, arm: &str) -> Option<Objection> {
    summary.caps[1..].iter().find_map(|&cap| {
        let evidence = summary.evidence(arm, cap, Metric::Calls)?;
        let why = assess(evidence, Requirement::GOOD_ENOUGH)?;
        // A cap that the run has not reached is no failure.
        let has_failed = why == Objection::Worse || why.is_veto() && why != Objection::NotJudged;
        has_failed.then(|| Objection::FailedAtOtherCap(cap, Box::new(why)))
    })
}

/// A server with a single model answers to any name. Each name is then billed at its own price.
fn same_model(record: &Record, index: usize) -> Option<Objection> {
    let of_baseline = prices_by_model(record, 0);
    let of_arm = prices_by_model(record, index);
    let is_priced_twice = |(key, prices): &(&ModelAt, &BTreeSet<NamedPrice>)| {
        let mut theirs = of_baseline.get(*key).into_iter().flatten();
        theirs.any(|their| {
            prices
                .iter()
                .any(|our| our.0 != their.0 && our.1 != their.1)
        })
    };
    let ((_, model), _) = of_arm.iter().find(is_priced_twice)?;
    Some(Objection::SameModel((*model).to_owned()))
}

/// An address, and the model that it says answered.
type ModelAt<'a> = (Vec<&'a str>, &'a str);
/// The name that was asked for, and the rates that were charged.
type NamedPrice<'a> = (&'a str, Rates);

fn prices_by_model(record: &Record, arm: usize) -> BTreeMap<ModelAt<'_>, BTreeSet<NamedPrice<'_>>> {
    let mut prices = BTreeMap::<_, BTreeSet<_>>::new();
    for (request, agent) in record.requests_with_agents(arm) {
        let (Some(charge), Some(asked)) = (request.charges().first(), &request.start.model) else {
            continue;
        };
        // A rehearsal says everywhere that it is one.
        let Some(rates) = charge.rates.filter(|_| charge.model != "offline") else {
            continue;
        };
        let addresses = agent
            .iter()
            .flat_map(|agent| agent.base_urls.values())
            .map(String::as_str);
        let addresses = Vec::from_iter(BTreeSet::from_iter(addresses));
        let known = prices
            .entry((addresses, charge.model.as_str()))
            .or_default();
        known.insert((asked.as_str(), rates));
    }
    prices
}
