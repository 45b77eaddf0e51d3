//! `routebench resume`

use std::path::PathBuf;

use super::exit::Exit;
use super::flags::Budget;
use super::output::OutputArgs;
use super::progress::with_progress;
use crate::store::RunFolder;
use crate::{Error, experiment, run};

const EXAMPLES: &str = "\
Examples:
  routebench resume RUN
  routebench resume RUN --max-cost 30";

/// Finish a run, and repeat no node that has finished
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run folder
    run: PathBuf,
    /// A TOML file of [prices] tables, which hold for the whole run from now on
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
    /// What a replay does this time with a request that no recording answers
    #[arg(long, value_enum)]
    on_miss: Option<crate::OnMiss>,
    /// The variable that holds the key for each base URL that has none
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    #[command(flatten)]
    sandbox: super::flags::Sandbox,
    #[command(flatten)]
    budget: Budget,
    #[command(flatten)]
    output_args: OutputArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit, Error> {
        self.output_args.check()?;
        let prices = self.prices.as_deref().map(experiment::read_prices);
        let changed = run::ResumeOverrides {
            on_miss: self.on_miss,
            no_sandbox: self.sandbox.no_sandbox,
            key_env: self
                .key_env
                .as_deref()
                .map(experiment::KeyVariable::parse)
                .transpose()
                .map_err(super::exit::invalid)?,
            budget: self.budget.limits()?,
            prices: prices.transpose()?.unwrap_or_default(),
        };
        let finish =
            with_progress(|control| run::resume(&RunFolder::at(&self.run), changed, control))?;
        self.output_args.conclude(&self.run, &finish)
    }
}
