//! `routebench compare`

use std::path::PathBuf;

use super::exit::Exit;
use super::output::AnswerFormat;
use crate::{Error, Run, report};

/// Set two runs of one corpus side by side on calls, tokens and dollars
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  routebench compare results/before results/after")]
pub struct Args {
    /// The run that is the baseline
    first: PathBuf,
    /// The run to hold against it
    second: PathBuf,
    #[command(flatten)]
    answer: AnswerFormat,
}

impl Args {
    pub fn run(self) -> Result<Exit, Error> {
        let comparison = Run::open(self.first)?.compare(&Run::open(self.second)?)?;
        self.answer
            .print(&comparison, report::comparison(&comparison))
            .map(|()| Exit::Done)
    }
}
