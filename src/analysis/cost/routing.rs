//! What a trial's routing cost and got wrong, held against the seed's findings.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::analysis::record::Record;
use crate::model::{Grade, Micros, NodeKind, Outcome};
use crate::results::{Step, TrialResults, Usage, covered};

/// Some of a trial's node runs, taken together.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Portion {
    /// The items that they ran for.
    pub items: u64,
    pub calls: u64,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    /// The sum of their durations.
    pub time_s: f64,
    /// The share of the wall clock in which one of them was running.
    pub wall_share: Option<f64>,
}

impl Portion {
    fn new(steps: &[&Step], wall: Option<Micros>) -> Self {
        let usage = Usage::of_steps(steps.iter().copied());
        let items: HashSet<_> = steps.iter().flat_map(|step| step.items()).collect();
        let busy = covered(steps).seconds();
        Self {
            items: items.len() as u64,
            calls: steps.iter().filter(|step| step.is_call).count() as u64,
            tokens: usage.total(),
            cost_usd: usage.cost_usd,
            time_s: steps
                .iter()
                .map(|step| step.duration())
                .sum::<Micros>()
                .seconds(),
            wall_share: wall
                .filter(|wall| wall.0 > 0)
                .map(|wall| busy / wall.seconds()),
        }
    }
}

/// A trial's wrong skips, and the bills of its router and its wasted calls.
pub struct Routing {
    /// `None` where it cannot be known which items got work.
    pub wrongly_skipped: Option<Vec<String>>,
    pub router: Option<Portion>,
    pub wasted: Portion,
}

impl Routing {
    pub fn new(
        record: &Record,
        trial: &TrialResults,
        steps: &[Step],
        wall: Option<Micros>,
    ) -> Self {
        let work = steps.iter().filter(|step| step.run.is_work());
        let worked: HashSet<_> = work.flat_map(Step::items).collect();
        let names_items =
            !record.is_program(trial.id.arm) || steps.iter().any(|step| step.item.is_some());
        let (deciding, mut wasted) = split_at_first_work(steps);
        wasted.retain(|step| step.is_idle && step.item.is_some_and(|item| worked.contains(item)));
        // A cascade's first stage answers rows, which is work.
        let has_router =
            !trial.has_answers() && trial.routes().next().is_some() && !deciding.is_empty();
        Self {
            wrongly_skipped: wrongly_skipped(record, trial, &worked).filter(|_| names_items),
            router: has_router.then(|| Portion::new(&deciding, wall)),
            wasted: Portion::new(&wasted, wall),
        }
    }
}

fn wrongly_skipped(
    record: &Record,
    trial: &TrialResults,
    worked: &HashSet<&str>,
) -> Option<Vec<String>> {
    let graded = trial.verdict()?.items.as_ref()?;
    let skipped = graded
        .iter()
        .filter(|(_, item)| item.grade == Grade::Dirty)
        .map(|(path, _)| path.as_str())
        .filter(|item| !worked.contains(item) && record.findings.of(item) > Some(0));
    Some(skipped.map(str::to_owned).collect())
}

/// The steps that came before any work on their items, and the rest.
fn split_at_first_work<'a>(steps: &'a [Step<'a>]) -> (Vec<&'a Step<'a>>, Vec<&'a Step<'a>>) {
    let mut worked = HashSet::new();
    steps.iter().partition(|step| {
        if step.run.is_work() {
            worked.extend(step.items());
            false
        } else if step.run.kind == NodeKind::Sweep {
            worked.is_empty()
        } else {
            step.items().all(|item| !worked.contains(item))
        }
    })
}

/// Whether each call's own `before` count is true. Only a claim that was made before the item's
/// first edit can be held to the seed.
pub fn before_claims(record: &Record, trial: &TrialResults) -> Vec<bool> {
    let mut edited = HashSet::new();
    let mut claims = Vec::new();
    for run in trial.nodes() {
        if run.kind == NodeKind::Agent
            && let Outcome::Done(fields) = &run.outcome
            && let Some(claim) = fields.get("before").and_then(|claim| claim.as_f64())
            && let Some(item) = run
                .key
                .item
                .as_ref()
                .filter(|item| !edited.contains(item.as_str()))
            && let Some(truth) = record.findings.of(item.as_str())
        {
            claims.push(claim == f64::from(truth));
        }
        edited.extend(run.changes().iter().map(|change| change.path.as_str()));
    }
    claims
}
