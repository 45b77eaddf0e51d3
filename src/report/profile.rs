//! The profile of a log: its bill, its largest possible savings, what limits them, and its steps.

use super::charts::curves;
use super::formats::document::Document;
use super::wording::common::word;
use super::wording::words::{UNKNOWN, count, dollars, few_of, percent, plural};
use crate::analysis::profile::{Bill, Finding, FindingKind, Profile};
use crate::job::logs::Lack;

const LEADING_FINDINGS: usize = 3;
const MOST_STEPS: usize = 20;

fn cost(bill: &Bill) -> String {
    let mark = if bill.cost_is_lower_bound { "≥" } else { "" };
    bill.cost_usd
        .map_or(UNKNOWN.into(), |usd| format!("{mark}{}", dollars(usd)))
}

fn lead(profile: &Profile) -> String {
    let bill = &profile.bill;
    let size = match profile.traces == bill.requests {
        true => plural(bill.requests, "request"),
        false => format!(
            "{} in {}",
            plural(bill.requests, "request"),
            plural(profile.traces, "trace")
        ),
    };
    let basis = match () {
        () if profile.simulated => "a simulated ",
        () if bill.requests_with_estimated_tokens > 0 => "an estimated ",
        () if bill.cost_is_lower_bound => "at least ",
        () => "",
    };
    let Some(usd) = bill.cost_usd else {
        return format!("The bill of {size} is unknown.");
    };
    let projected = profile.projection.as_ref().and_then(|projection| {
        Some(format!(
            " Projected to {}, that is {}.",
            plural(projection.traces, "trace"),
            dollars(projection.cost_usd?)
        ))
    });
    format!(
        "{size} cost {basis}{}.{}",
        dollars(usd),
        projected.unwrap_or_default()
    )
}

/// What was found, and what to do about it.
fn advice(profile: &Profile, finding: &Finding, logs: &str) -> String {
    let step = finding.step.as_deref().unwrap_or_default();
    let requests = plural(finding.requests, "request");
    match &finding.kind {
        FindingKind::SameReply { replies } => format!(
            "{step} gave one reply to {} of {}. Put a cheap check before it, and call it only where that finds something.",
            count(finding.requests as f64),
            plural(*replies, "request")
        ),
        FindingKind::RepeatedRequest => {
            format!("{requests} had been paid for before. Keep the replies, and use them again.")
        }
        FindingKind::UncachedPrefix {
            text_must_move,
            is_opt_in,
        } => {
            let remedy = match (text_must_move, is_opt_in) {
                (true, false) => {
                    "Something that changes, such as an id or a date, stands before it. Move that to the end."
                }
                (true, true) => {
                    "Something that changes stands before it. Move that to the end, and mark the rest with `cache_control`."
                }
                (false, true) => "Mark its end with `cache_control`.",
                (false, false) if profile.has_cache_counts => {
                    "Send such requests close together, with one cache key."
                }
                (false, false) => "The provider may cache it already, so check your invoice first.",
            };
            format!(
                "{requests} of {step} share a long text that the log does not show as cached. {remedy}"
            )
        }
        FindingKind::Batch => {
            "The provider's batch API halves the price of work that can wait for up to a day."
                .into()
        }
        FindingKind::CheaperModel { model } => format!(
            "{step} at the prices of {model}. Test its quality with `routebench init bench --logs {logs} --step {}`.",
            word(step.as_ref())
        ),
    }
}

fn finding(profile: &Profile, finding: &Finding, logs: &str) -> String {
    let scale = profile
        .projection
        .as_ref()
        .map(|projection| projection.traces as f64 / profile.traces as f64);
    let amount = finding
        .at_most_usd
        .zip(profile.bill.cost_usd)
        .map(|(usd, bill)| {
            let projected = scale.map(|scale| format!(", or {} projected", dollars(usd * scale)));
            format!(
                "Up to {} ({}){}: ",
                dollars(usd),
                percent(usd / bill),
                projected.unwrap_or_default()
            )
        });
    amount.unwrap_or_default() + &advice(profile, finding, logs)
}

fn lack_of_content(profile: &Profile) -> String {
    let why = |(lack, requests): (&Lack, &u64)| {
        let why = match lack {
            Lack::Absent => "not logged",
            Lack::Redacted => "redacted",
            Lack::Truncated => "truncated",
            Lack::Unreadable => "not logged as messages",
        };
        format!("{why} for {}", plural(*requests, "request"))
    };
    let remedy = profile
        .content_settings
        .iter()
        .map(|setting| format!(" To log it, {setting}."));
    format!(
        "The content is {}, so repeats and shared text cannot be found there.{}",
        few_of(profile.lacks.iter().map(why), 4),
        String::from_iter(remedy)
    )
}

fn limits(doc: &mut Document, profile: &Profile) {
    let bill = &profile.bill;
    let counted = [
        (
            bill.requests_without_usage,
            "request",
            "Usage is unknown, and left out of the bill, for",
            " A stream needs `include_usage`.",
        ),
        (
            bill.requests_with_partial_usage,
            "request",
            "The log lacks some of the tokens of",
            "",
        ),
        (
            bill.requests_with_estimated_tokens,
            "request",
            "The tokens are estimates for",
            " The provider's own counts were not logged.",
        ),
        (
            profile.unread_records,
            "line",
            "The bill leaves out",
            " They are broken, or of no known format.",
        ),
    ];
    for (number, noun, before, after) in counted.into_iter().filter(|(number, ..)| *number > 0) {
        doc.notice(format!("{before} {}.{after}", plural(number, noun)));
    }
    if !profile.unpriced_models.is_empty() {
        doc.notice(format!(
            "There is no price for {}. Give prices with `--prices FILE`, and name an unknown model with `--model`.",
            few_of(&profile.unpriced_models, 5)
        ));
    }
    if !profile.has_cache_counts && bill.cost_usd.is_some() {
        doc.notice("The log counts no cached tokens. All input is priced in full, so the real bill may be lower.");
    }
    if profile.requests_without_content > 0 {
        doc.notice(lack_of_content(profile));
    }
}

fn steps(doc: &mut Document, profile: &Profile) {
    let shown = &profile.steps[..profile.steps.len().min(MOST_STEPS)];
    let rows = shown.iter().flat_map(|step| {
        step.models.iter().zip(&step.by_model).map(|(model, bill)| {
            let tokens = bill.tokens;
            let counts = [
                bill.requests,
                tokens.input + tokens.cache_read + tokens.cache_write,
                tokens.cache_read,
                tokens.output,
            ];
            let share = bill
                .cost_usd
                .zip(profile.bill.cost_usd)
                .map_or("-".into(), |(part, whole)| percent(part / whole));
            let names = [step.name.clone(), model.clone()].into_iter();
            names
                .chain(counts.map(|number| count(number as f64)))
                .chain([cost(bill), share])
        })
    });
    doc.table(
        [
            "step", "model", "requests", "input", "cached", "output", "cost", "share",
        ],
        rows,
    );
    if let more @ 1.. = profile.steps.len() - shown.len() {
        doc.note(format!(
            "`--format json` has {} more.",
            plural(more, "smaller step")
        ));
    }
    let bars: Vec<_> = shown
        .iter()
        .map(|step| {
            let tokens = step.bill.tokens;
            (
                step.name.clone(),
                [
                    tokens.input,
                    tokens.cache_read,
                    tokens.cache_write,
                    tokens.output,
                ]
                .map(|number| number as f64),
            )
        })
        .collect();
    doc.chart(
        curves::tokens(&bars),
        "The tokens of each step, with the most expensive step first.",
    );
    let examples = shown.iter().filter_map(|step| {
        let [prompt, reply] = step.example.as_ref()?;
        Some(format!(
            "{} was asked {prompt:?}, and replied {reply:?}",
            step.name
        ))
    });
    doc.list(examples, MOST_STEPS);
}

/// `logs` stands for the logs in the commands that it advises.
pub fn profile(profile: &Profile, logs: &str) -> Document {
    let mut doc = Document::default();
    doc.lead(lead(profile));
    let mut findings = profile
        .findings
        .iter()
        .map(|found| finding(profile, found, logs));
    doc.list(findings.by_ref().take(LEADING_FINDINGS), LEADING_FINDINGS);
    if !profile.findings.is_empty() {
        doc.note("Each saving is an estimated ceiling, and they do not add up.");
    }
    limits(&mut doc, profile);
    doc.section("Steps", |doc| steps(doc, profile));
    doc.section("Smaller savings", |doc| doc.list(findings, 10));
    let passed_over = [
        (
            profile.merged_duplicates,
            "record",
            "that repeated a request",
        ),
        (
            profile.unbilled_requests,
            "request",
            "that failed or came from a gateway's cache",
        ),
        (
            profile.unread_files.len() as u64,
            "file",
            "of no known format",
        ),
    ];
    let passed_over = passed_over.iter().filter(|(number, ..)| *number > 0);
    let passed_over: String = passed_over
        .map(|(number, noun, why)| format!(" Not counted: {} {why}.", plural(*number, noun)))
        .collect();
    doc.note(format!(
        "Read as {}. Input includes the cached tokens.{passed_over}",
        few_of(&profile.formats, 7)
    ));
    doc
}
