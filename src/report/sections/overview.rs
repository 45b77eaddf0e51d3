//! A run's report, in the order in which a reader needs it: the decision, what limits it, cost
//! against quality, the money, the time, the items, and last the detail.

use std::collections::BTreeSet;

use super::limitations::{limitations, other_warnings};
use super::spent::spent;
use super::{
    decision, detail, items, money, planning, problems, quality, ranking, search, tasks, time,
};
use crate::analysis::Status;
use crate::model::Confinement;
use crate::plan::simulate::Error;
use crate::report::focus::{Focus, Medium};
use crate::report::formats::document::Document;
use crate::report::wording::common::{MOST_LISTED, resume_command};
use crate::report::wording::terms;
use crate::report::wording::words::{count, few_of, listed, plural};

const MOST_MODELS: usize = 6;

pub fn overview(focus: &Focus, medium: Medium) -> Result<Document, Error> {
    let summary = focus.summary;
    let mut doc = Document::default();
    let [action, sureness] = decision::sentences(focus);
    // A pull request's reader first wants to know why its check is red or green.
    if medium == Medium::Markdown {
        decision::gates(&mut doc, summary);
    }
    doc.lead(action);
    doc.paragraph(sureness);
    if medium != Medium::Markdown {
        decision::gates(&mut doc, summary);
    }
    limitations(&mut doc, focus);
    if summary.status == Status::Incomplete {
        doc.paragraph(format!(
            "To finish it, run `{}`.",
            resume_command(focus.record)
        ));
    }
    doc.paragraph(job(focus));
    search::effort(&mut doc, focus);
    ranking::ranking(&mut doc, focus, medium);
    super::judge::behaviour(&mut doc, focus);
    quality::fields(&mut doc, focus);
    quality::groups(&mut doc, focus);
    money::money(&mut doc, focus);
    planning::projection(&mut doc, summary);
    time::time(&mut doc, focus, medium)?;
    tasks::changes(&mut doc, summary);
    problems::problems(&mut doc, summary);
    items::items(&mut doc, focus, medium);
    doc.section("Warnings", |doc| {
        doc.list(other_warnings(summary), 2 * MOST_LISTED)
    });
    doc.section("Method and detail", |doc| {
        detail::detail(doc, focus, medium)
    });
    doc.heading("Spent in all");
    doc.paragraph(spent(summary));
    terms::explain(&mut doc, medium != Medium::Terminal);
    Ok(doc)
}

pub fn title(focus: &Focus) -> String {
    let baseline = focus.baseline;
    let arms = match &focus.summary.arms[1..] {
        _ if focus.summary.search.is_some() => format!("a search against {baseline}"),
        [] => baseline.into(),
        few if few.len() <= 3 => format!("{} against {baseline}", listed(few)),
        many => format!("{} against {baseline}", plural(many.len(), "alternative")),
    };
    match job_name(focus) {
        Some(job) => format!("routebench: {arms}, on {job}"),
        None => format!("routebench: {arms}"),
    }
}

fn job_name<'a>(focus: &Focus<'a>) -> Option<&'a str> {
    let header = focus.record.header();
    // Format 1 stored no name.
    let built_in = (header.format > 1).then_some("the built-in shell scripts");
    header.job.as_deref().or(built_in)
}

/// What was run, when, and with which models.
fn job(focus: &Focus) -> String {
    let summary = focus.summary;
    let whole = &focus.record.journal;
    let mut size = plural(whole.header.items.len(), focus.noun());
    if let Some(dirty) = summary.corpus.dirty {
        size += &format!(", {} in need of repair", count(dirty as f64));
    }
    let mut text = match job_name(focus) {
        Some(name) => format!("The job is {name} ({size}). It was run"),
        None => format!("The job has {size}. It was run"),
    };
    if let Some(first) = focus.record.journal.sessions.first() {
        text += &format!(" on {}", first.started.strftime("%-d %B %Y"));
    }
    let of_arms = whole
        .requests
        .iter()
        .filter(|request| !request.is_judging());
    let charges = of_arms.flat_map(|request| request.charges());
    let models: BTreeSet<_> = charges
        .map(|charge| match charge.model.as_str() {
            "offline" => "a simulated model",
            real => real,
        })
        .collect();
    text += &match few_of(models, MOST_MODELS) {
        models if models.is_empty() => ", and no model answered.".into(),
        models => format!(" with {models}."),
    };
    text + match summary.sandbox {
        Some(Confinement::Wrap) => {
            " Its commands ran in the experiment's `wrap`, in place of the sandbox."
        }
        _ => "",
    }
}
