//! `routebench sweep`

use std::path::PathBuf;

use serde_json::json;

use super::exit::{Exit, signals};
use super::flags::Items;
use super::output::AnswerFormat;
use crate::report::{Document, corpus_line};
use crate::run::Prepared;
use crate::run::start_warnings;
use crate::{Error, Experiment};

const EXAMPLES: &str = "\
Examples:
  routebench sweep . --exclude 'vendor/**'
  routebench sweep --experiment experiment.toml --format json";

/// Fingerprint a corpus and count each item's findings; spends nothing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The corpus [default: the experiment's, or else the built-in one]
    dir: Option<PathBuf>,
    /// Take the items and the checker from this experiment
    #[arg(long, value_name = "FILE")]
    experiment: Option<PathBuf>,
    #[command(flatten)]
    items: Items,
    #[command(flatten)]
    sandbox: super::flags::Sandbox,
    #[command(flatten)]
    answer: AnswerFormat,
}

impl Args {
    pub fn run(self) -> Result<Exit, Error> {
        let mut options = self.items.into_options(self.dir);
        options.no_sandbox = self.sandbox.no_sandbox;
        let experiment = Experiment::load(self.experiment.as_deref(), &options)?;
        let prepared = Prepared::from_corpus(&experiment, crate::run::Purpose::Judge, &signals()?)?;
        let findings = &prepared.items;
        let counts = prepared.corpus();
        let mut figures = json!(counts);
        let file = |(path, found)| json!({ "path": path, "findings": found });
        figures["files"] = findings.iter().map(file).collect();

        let mut doc = Document::default();
        doc.lead(corpus_line(&counts));
        start_warnings(&prepared, &experiment)
            .iter()
            .for_each(|warning| doc.notice(warning));
        doc.paragraph(format!("Fingerprint: {}", counts.fingerprint));
        let dirty = findings
            .iter()
            .filter_map(|(path, found)| Some((path, found.filter(|found| *found > 0)?)));
        doc.table(
            ["dirty item", "findings"],
            dirty.map(|(path, found)| [path.to_string(), found.to_string()]),
        );
        self.answer.print(&figures, doc).map(|()| Exit::Done)
    }
}
