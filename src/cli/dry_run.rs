//! What `--dry-run` says.

use crate::analysis::Metric;
use crate::report::words::{count, dollars, plural};
use crate::report::{Document, corpus_line, reach};
use crate::run::{Plan, PlannedRounds};

fn size(plan: &Plan) -> String {
    let evaluations = plural(plan.evaluations, "evaluation");
    let variants = plural(plan.variants.len(), "variant");
    let calls = match plan.calls {
        Some(calls) => format!("{} if no node fails", plural(calls, "call")),
        None => "as many calls as their results decide".into(),
    };
    let trials = plural(plan.trials.len(), "trial");
    match &plan.rounds {
        None if plan
            .variants
            .iter()
            .all(|variant| variant.settings.is_empty()) =>
        {
            format!("The run would have {trials} and {calls}.")
        }
        None => format!(
            "The run would have {trials} and {calls}. That is {evaluations} of one arm on one \
             item, for the baseline and {variants}."
        ),
        Some(PlannedRounds { holdout: None, .. }) => format!(
            "The run would stop once it is decided, after at most {evaluations} of one arm on \
             one item."
        ),
        Some(PlannedRounds {
            holdout: Some(holdout),
            max_evaluations,
        }) => format!(
            "The search would race {variants}, and hold out {}. Running them all would take \
             {evaluations} of one arm on one item, and the search takes {}.",
            plural(*holdout, "item"),
            max_evaluations.map_or("as few as it can".into(), |most| format!(
                "at most {}",
                count(most as f64)
            ))
        ),
    }
}

fn trials(doc: &mut Document, plan: &Plan) {
    let trials = plan.trials.iter().map(|trial| {
        [
            trial.arm.clone(),
            trial.repeat.to_string(),
            trial.cap.to_string(),
            Metric::Calls.show(trial.calls.map(|calls| calls as f64)),
        ]
    });
    doc.table(["arm", "repeat", "cap", "calls"], trials);
}

fn estimate(doc: &mut Document, plan: &Plan) {
    let range = |ends: Option<[f64; 2]>, show: fn(f64) -> String| {
        ends.map_or("unknown".into(), |ends| ends.map(show).join(" to "))
    };
    let rows = plan.estimate.iter().map(|part| {
        let basis = if part.is_from_pilot {
            "a pilot"
        } else {
            "its prompts"
        };
        [
            part.arm.clone(),
            Metric::CostUsd.show(part.cost_usd),
            range(part.interval, dollars),
            range(part.time_s, crate::report::words::seconds),
            part.cost_usd.map_or("-", |_| basis).into(),
        ]
    });
    doc.table(["arm", "estimated cost", "range", "time", "going by"], rows);
    let total = plan
        .estimate
        .iter()
        .map(|part| part.cost_usd)
        .sum::<Option<f64>>()
        .filter(|_| !plan.estimate.is_empty());
    if let Some(total) = total {
        let most = if plan.rounds.is_some() {
            "at most "
        } else {
            ""
        };
        let budget = plan.max_cost.map(|limit| {
            format!(
                ", {} the budget of {}",
                if total > limit { "above" } else { "within" },
                dollars(limit)
            )
        });
        doc.paragraph(format!(
            "In all that is {most}an estimated {}{}.",
            dollars(total),
            budget.unwrap_or_default()
        ));
    }
    if plan
        .estimate
        .iter()
        .any(|part| !part.is_from_pilot && part.cost_usd != Some(0.0))
    {
        let why = match total {
            Some(_) => "The replies' lengths are assumed.",
            None => {
                "A cost is unknown where a program or an agent decides what to ask, or a model has no price."
            }
        };
        doc.paragraph(format!(
            "{why} To know better, run a pilot with `--sample 20 --out pilot` in place of --dry-run. Then add `--replay pilot --on-miss live`."
        ));
    }
}

pub fn describe(plan: &Plan) -> Document {
    let mut doc = Document::default();
    doc.lead(format!("{} Nothing was contacted.", size(plan)));
    plan.warnings.iter().for_each(|warning| doc.notice(warning));
    doc.paragraph(corpus_line(&plan.corpus));
    if let Some(margin) = &plan.margin {
        if plan
            .rounds
            .as_ref()
            .is_some_and(|rounds| rounds.holdout.is_some())
        {
            doc.paragraph("Only the items of the hold-out can confirm the choice.");
        }
        doc.paragraph(reach(margin));
    }
    match &plan.rounds {
        Some(_) => doc.list(plan.variants.iter().map(|variant| &variant.arm), usize::MAX),
        None => trials(&mut doc, plan),
    }
    estimate(&mut doc, plan);
    let upstreams = plan.upstreams.iter().map(|upstream| match &upstream.url {
        Some(url) => format!(
            "agent {}: {} at {url}; credentials: {}",
            upstream.agent, upstream.model, upstream.credentials
        ),
        None => format!(
            "agent {}: the offline model, which is simulated",
            upstream.agent
        ),
    });
    let tapes = plan
        .replay
        .iter()
        .map(|source| format!("replayed from {source}"));
    let upstreams = tapes.chain(upstreams);
    let budgets = [
        plan.max_tokens
            .map(|tokens| count(tokens as f64) + " tokens"),
        plan.max_cost.map(|limit| {
            dollars(limit)
                + if plan.is_default_cost {
                    " of priced spending, by default"
                } else {
                    ""
                }
        }),
    ];
    let budgets = budgets
        .into_iter()
        .flatten()
        .reduce(|one, other| format!("{one} or {other}"));
    doc.list(
        upstreams.chain([format!("budget: {}", budgets.unwrap_or("none".into()))]),
        usize::MAX,
    );
    doc
}
