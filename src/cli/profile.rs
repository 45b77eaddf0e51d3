//! `routebench profile`

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroU64;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::exit::{Exit, invalid};
use super::flags::whole_number;
use super::output::{print, tell};
use crate::analysis::profile::{Profile, Requests};
use crate::error::Error;
use crate::experiment::read_prices;
use crate::llm::price::Prices;
use crate::model::CustomPrice;
use crate::report::words::{plural, start_of};
use crate::report::{self, word};
use crate::run::observe::observe;
use crate::store::RunFolder;

const EXAMPLES: &str = "\
Examples:
  routebench profile traces.jsonl
  routebench profile logs/ --volume 1M --format html > profile.html
  routebench profile --out app.jsonl -- python app.py";

const EXAMPLE_CHARS: usize = 120;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
    Html,
}

/// Show where an app's money goes, and what could save some, from its logs or by running it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files or folders of logs, plain or .gz, or a run folder
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    logs: Vec<PathBuf>,
    /// With a command: keep its requests and replies in this new file, as a portable tape
    #[arg(long, value_name = "FILE", conflicts_with = "logs")]
    out: Option<PathBuf>,
    /// A TOML file of [prices] tables, which win over list prices
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
    /// The model of the requests for which the log names none
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Project the bill for this many traces
    #[arg(long, value_name = "N", value_parser = whole_number)]
    volume: Option<NonZeroU64>,
    /// Show the start of a prompt and a reply of each step. They may be customers' words
    #[arg(long)]
    show_content: bool,
    /// How to print the profile
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
    /// An app to run behind the meter, with your own keys. The profile then goes to stderr
    #[arg(last = true)]
    command: Vec<OsString>,
}

/// A new file that only its owner can read.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)
}

fn add_examples(profile: &mut Profile, requests: &Requests) -> Result<(), Error> {
    let samples = requests.samples(|_| true, 1)?;
    for step in &mut profile.steps {
        step.example = samples
            .iter()
            .find(|sample| sample.step == step.name)
            .map(|sample| {
                let reply = sample
                    .exchange
                    .reply
                    .as_ref()
                    .map(|reply| reply.text.clone() + &reply.calls_text());
                [
                    &sample.exchange.messages[0].text,
                    &reply.unwrap_or_default(),
                ]
                .map(|text| start_of(text, EXAMPLE_CHARS))
            });
    }
    Ok(())
}

impl Args {
    /// Those of the run folders, and over them the file's.
    fn custom_prices(&self) -> Result<BTreeMap<String, CustomPrice>, Error> {
        let mut prices = BTreeMap::new();
        for folder in self
            .logs
            .iter()
            .filter(|path| path.join("journal.jsonl").exists())
        {
            let journal = RunFolder::at(folder).read()?;
            prices.extend(
                journal
                    .header
                    .settings
                    .prices
                    .into_iter()
                    .chain(journal.later_prices),
            );
        }
        prices.extend(
            self.prices
                .as_deref()
                .map(read_prices)
                .transpose()?
                .unwrap_or_default(),
        );
        Ok(prices)
    }

    /// `named` stands for the logs in the commands that the profile advises.
    fn render(&self, logs: &[PathBuf], named: &str, prices: Prices) -> Result<String, Error> {
        let requests = Requests::read(logs, self.model.as_deref())?;
        let mut profile = requests.profile(prices);
        if let Some(traces) = self.volume {
            profile.project(traces.get());
        }
        if self.show_content {
            add_examples(&mut profile, &requests)?;
        }
        let document = report::profile(&profile, named);
        Ok(match self.format {
            Format::Text => document.terminal(),
            Format::Json => report::json(&profile),
            Format::Markdown => document.markdown(),
            Format::Html => document.html("routebench: where the money goes"),
        })
    }

    /// Gives the app's exit code.
    fn run_app(&self, prices: Prices) -> Result<i32, Error> {
        let create = |path: &PathBuf| {
            create_private(path).map_err(|why| {
                invalid(format!(
                    "cannot write {}: {why}. Name a new file",
                    path.display()
                ))
            })
        };
        let no_log = |why| invalid(format!("cannot make a temporary file: {why}"));
        let log = tempfile::NamedTempFile::new().map_err(no_log)?;
        let tape = self.out.as_ref().map(create).transpose()?;
        let observed = observe(&self.command, log.reopen().map_err(no_log)?, tape)?;
        if observed.unfinished > 0 {
            tell(format!(
                "The app ended with {} under way, which the bill leaves out.",
                plural(observed.unfinished, "request")
            ));
        }
        if observed.requests == 0 {
            tell(
                "No request passed the meter. An app must take its address from OPENAI_BASE_URL, ANTHROPIC_BASE_URL or GOOGLE_GEMINI_BASE_URL.",
            );
        } else {
            let named = self.out.as_deref().map_or("TAPE".into(), word);
            let _ = io::stderr().write_all(
                self.render(&[log.path().to_owned()], &named, prices)?
                    .as_bytes(),
            );
        }
        Ok(observed.exit_code)
    }

    pub fn run(self) -> Result<Exit, Error> {
        let prices = Prices::with_custom(self.custom_prices()?);
        if !self.command.is_empty() {
            std::process::exit(self.run_app(prices)?);
        }
        let named = Vec::from_iter(self.logs.iter().map(|path| word(path))).join(" ");
        print(self.render(&self.logs, &named, prices)?)?;
        Ok(Exit::Done)
    }
}
