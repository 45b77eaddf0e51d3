//! `routebench resume`

use std::path::PathBuf;

use super::Exit;
use super::output::Showing;
use super::progress::attend;
use super::run::Budget;
use crate::journal::RunFolder;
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
    #[command(flatten)]
    budget: Budget,
    #[command(flatten)]
    showing: Showing,
}

impl Args {
    pub fn run(self) -> Result<Exit, Error> {
        self.showing.check()?;
        let (tokens, usd) = self.budget.limits();
        let raised = experiment::budget(tokens, usd)?;
        let finish = attend(|control| run::resume(&RunFolder::at(&self.run), raised, control))?;
        self.showing.conclude(&self.run, &finish)
    }
}
