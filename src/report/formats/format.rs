//! The formats of a run's report. A new one is a variant here, and a file that writes it.

use super::csv::{Per, csv};
use super::json::json;
use super::trace::trace;
use crate::analysis::Record;
use crate::plan::simulate::Error;
use crate::report::charts::curves as charts;
use crate::report::focus::{Focus, Medium};
use crate::report::sections::overview::{overview, title};
use crate::report::sections::screen::screen;
use crate::report::sections::time;
use crate::report::view::SummaryView;
use crate::report::wording::warnings::replayed;

/// A form in which a run's report can be written.
#[derive(Clone, Copy)]
pub enum Format {
    /// What fits on one screen of a terminal.
    Screen,
    Text,
    Json,
    Markdown,
    /// The whole report, as one page that needs no other file.
    Html,
    Csv(Per),
    Trace,
    /// The saving against the cap, as an image of its own.
    Svg,
}

pub fn render(format: Format, record: &Record, summary: &SummaryView) -> Result<String, Error> {
    let focus = Focus::new(record, summary);
    Ok(match format {
        Format::Screen => screen(&focus),
        Format::Text => overview(&focus, Medium::Terminal)?.terminal(),
        Format::Json => json(summary),
        Format::Markdown => overview(&focus, Medium::Markdown)?.markdown(),
        Format::Html => overview(&focus, Medium::Html)?.html(&title(&focus)),
        Format::Csv(per) => csv(record, summary, per),
        Format::Trace => trace(record, summary),
        Format::Svg => {
            let curve = time::curve(record, summary)?;
            charts::saving_by_cap(&focus, &curve, replayed(summary)).svg
        }
    })
}
