//! Results to stdout, all else to stderr, and how a verb that ends in a summary ends.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use clap::ValueEnum;

use super::exit::{Exit, invalid};
use crate::analysis::Gate;
use crate::config::nearest;

use crate::report::{self, Document};
use crate::run::Finish;
use crate::{Error, ErrorKind, Run, Status};

pub fn print(text: impl AsRef<[u8]>) -> Result<(), Error> {
    match io::stdout()
        .write_all(text.as_ref())
        .and_then(|()| io::stdout().flush())
    {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::new(
            ErrorKind::Machine,
            format!("cannot write the result: {error}"),
        )),
        _ => Ok(()),
    }
}

pub fn tell(text: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", report::visible(text.as_ref()));
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

/// The format of an answer that is no summary.
#[derive(clap::Args)]
pub struct AnswerFormat {
    /// How to print the result
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
}

impl AnswerFormat {
    pub fn print(&self, figures: &impl serde::Serialize, document: Document) -> Result<(), Error> {
        print(match self.format {
            Format::Text => document.terminal(),
            Format::Json => report::json(figures),
            Format::Markdown => document.markdown(),
        })
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SummaryFormat {
    Text,
    Json,
    Markdown,
    Html,
    Csv,
    /// A Chrome trace, for Perfetto
    Trace,
    /// The chart of the saving against the cap
    Svg,
}

/// How a summary is shown, and what it must show.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// How to print the summary
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: SummaryFormat,
    /// Print the whole report, and not only one screen of it
    #[arg(long)]
    full: bool,
    /// With --format csv: a row for each trial (the default), node run, request or item
    #[arg(long, value_enum)]
    per: Option<report::Per>,
    /// What an interval's near end must reach: 'tokens>=50%', 'quality>=-2%', 'ARM:cost>=60%'
    #[arg(long, value_name = "GATE")]
    gate: Vec<Gate>,
}

impl OutputArgs {
    /// Called before anything is spent.
    pub fn check(&self) -> Result<(), Error> {
        match self.per {
            Some(_) if self.format != SummaryFormat::Csv => {
                Err(invalid("--per chooses a CSV's rows. Add --format csv"))
            }
            _ => Ok(()),
        }
    }

    /// A gate on an arm that is not there would hold nothing.
    pub fn check_arms(&self, arms: &[String]) -> Result<(), Error> {
        let rivals: Vec<_> = arms.iter().skip(1).map(String::as_str).collect();
        match self.gate.iter().find_map(|gate| gate.unknown_arm(&rivals)) {
            Some(arm) => Err(invalid(format!(
                "a gate names {arm:?}, which is no arm beside the baseline; {}",
                nearest(arm, rivals)
            ))),
            None => Ok(()),
        }
    }

    pub fn for_answer(&self) -> AnswerFormat {
        let format = match self.format {
            SummaryFormat::Json => Format::Json,
            SummaryFormat::Markdown => Format::Markdown,
            _ => Format::Text,
        };
        AnswerFormat { format }
    }

    /// Prints something that has no figures, and so no form for programs.
    pub fn show_document(&self, document: &Document, title: &str) -> Result<(), Error> {
        print(match self.format {
            SummaryFormat::Text => document.terminal(),
            SummaryFormat::Markdown => document.markdown(),
            SummaryFormat::Html => document.html(title),
            _ => {
                return Err(invalid(
                    "an item is shown as text, markdown or html. For its figures, use --format csv --per item",
                ));
            }
        })
    }

    /// Opens a run, to be held to the gates.
    pub fn open(&self, folder: &Path) -> Result<Run, Error> {
        Ok(Run::open(folder)?.with_gates(&self.gate))
    }

    /// Prints the summary, and says whether every gate is met.
    pub fn show(&self, run: &Run) -> Result<bool, Error> {
        let per = self.per.unwrap_or(report::Per::Trial);
        print(run.render(match self.format {
            // A table by column was asked for, and one screen has no room for it.
            SummaryFormat::Text if self.full || run.record.by.is_some() => report::Format::Text,
            SummaryFormat::Text => report::Format::Screen,
            SummaryFormat::Json => report::Format::Json,
            SummaryFormat::Markdown => report::Format::Markdown,
            SummaryFormat::Html => report::Format::Html,
            SummaryFormat::Csv => report::Format::Csv(per),
            SummaryFormat::Trace => report::Format::Trace,
            SummaryFormat::Svg => report::Format::Svg,
        })?)?;
        // `resume` and `merge` learn the arms only here.
        self.check_arms(&run.summary().arms)?;
        let gates = &run.summary().gates;
        // On a terminal the text has just said so, and a second telling would scroll it away.
        let is_told = self.format == SummaryFormat::Text && io::stdout().is_terminal();
        for failed in gates.iter().filter(|gate| !gate.passed && !is_told) {
            tell(format!(
                "the gate {} is not met: {}",
                failed.gate, failed.reason
            ));
        }
        Ok(gates.iter().all(|gate| gate.passed))
    }

    /// Stores the reports of a folder that has just been written, and prints what `report` would.
    pub fn conclude(&self, folder: &Path, finish: &Finish) -> Result<Exit, Error> {
        let run = self.open(folder)?;
        // On a full disk the bill must still be printed.
        let stored = run.store_reports();
        let gates_met = self.show(&run)?;

        match &stored {
            Ok(()) => tell(format!(
                "The full report is in {}",
                folder.join("report.html").display()
            )),
            Err(error) => tell(format!("error: the reports were not stored: {error}")),
        }
        if let Finish::Stopped(reason) = finish {
            tell(format!("The run stopped: {reason}"));
        }
        let is_incomplete = run.summary().status == Status::Incomplete;
        // A text says so itself.
        if is_incomplete && self.format != SummaryFormat::Text {
            tell(format!(
                "To finish it: {}",
                report::resume_command(&run.record)
            ));
        }
        Ok(match finish {
            Finish::Interrupted => Exit::Interrupted,
            _ if is_incomplete || stored.is_err() => Exit::Incomplete,
            _ if !gates_met || run.summary().has_failure() => Exit::Failed,
            _ => Exit::Done,
        })
    }
}
