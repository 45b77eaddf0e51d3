//! Which of the safeguards kept an arm from being advised.
//!
//! A reader who sees good figures and no "Switch" must be told why. So each arm that was passed over
//! is assessed again with the safeguards off, and then with each one on alone.

use super::assess::{Evidence, Requirement, assess};
use super::objection::Objection;
use super::results::{PassedOver, Rule};
use crate::analysis::record::Record;
use crate::analysis::stats::confidence::Confidence;
use crate::analysis::stats::method::{LARGEST_DEFAULT_MARGIN, Method};
use crate::analysis::stats::metric::Metric;
use crate::analysis::stats::paired::Paired;
use crate::analysis::summary::{Pairing, Summary};

const RULES: [Rule; 5] = [
    Rule::Comparisons,
    Rule::Groups,
    Rule::SmallerMargin,
    Rule::LongTail,
    Rule::InheritedCache,
];

/// `candidates` save more than the advised arm, if there is one. The cheapest is the first.
pub fn passed_over(
    record: &Record,
    summary: &Summary,
    metric: Metric,
    candidates: &[&Pairing],
) -> Option<PassedOver> {
    candidates.iter().find_map(|pairing| {
        let passes = |rules: &[Rule]| passes_under(record, summary, pairing, metric, rules);
        let rules = match pairing.objection.as_ref()? {
            _ if !passes(&[]) => return None,
            veto if veto.is_veto() => Vec::new(),
            Objection::NoSavingAsBilled(_) => vec![Rule::InheritedCache],
            _ => deciding_rules(passes),
        };
        let arm = pairing.arm.clone();
        Some(PassedOver { arm, rules })
    })
}

/// Those that stop the arm alone, or else a set that stops it only together.
fn deciding_rules(passes: impl Fn(&[Rule]) -> bool) -> Vec<Rule> {
    let alone: Vec<_> = RULES.into_iter().filter(|rule| !passes(&[*rule])).collect();
    if !alone.is_empty() {
        return alone;
    }
    let mut needed = RULES.to_vec();
    for rule in RULES {
        let others: Vec<_> = needed
            .iter()
            .copied()
            .filter(|other| *other != rule)
            .collect();
        if !passes(&others) {
            needed = others;
        }
    }
    needed
}

/// Whether the arm would be one to switch to, if only these rules held and no veto did.
fn passes_under(
    record: &Record,
    summary: &Summary,
    pairing: &Pairing,
    metric: Metric,
    rules: &[Rule],
) -> bool {
    let full = record.method();
    let has = |rule| rules.contains(&rule);
    let method = Method {
        confidence: Confidence {
            comparisons: if has(Rule::Comparisons) {
                full.confidence.comparisons
            } else {
                1
            },
            ..full.confidence
        },
        groups: full.groups.filter(|_| has(Rule::Groups)),
        margin: (full.margin).or((!has(Rule::SmallerMargin)).then_some(LARGEST_DEFAULT_MARGIN)),
        allows_for_tail: has(Rule::LongTail),
        ..full
    };
    let metric = match metric {
        Metric::CostAdjustedUsd if !has(Rule::InheritedCache) => Metric::CostUsd,
        metric => metric,
    };
    let index = summary.arms.iter().position(|arm| *arm == pairing.arm);
    let lanes = [0, index.expect("a pairing is of the run's arms")].map(|arm| (arm, pairing.cap));
    let paired = Paired::by_method(record, &summary.trials, lanes, method);
    let evidence = Evidence {
        gap: paired.gap.as_ref(),
        lost_classes: &[],
        saving: &paired.estimate(metric),
        saving_as_billed: None,
        veto: None,
        is_cost_only: false,
    };
    assess(evidence, Requirement::SWITCH).is_none()
}
