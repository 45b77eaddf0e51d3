//! `routebench merge`

use std::path::PathBuf;

use super::exit::Exit;
use super::output::OutputArgs;
use crate::Error;
use crate::run::Finish;
use crate::store::{self, RunFolder};

const EXAMPLES: &str = "\
Examples:
  routebench run --repeat 4 --shard 1/2 --out results/shard-1
  routebench run --repeat 4 --shard 2/2 --out results/shard-2
  routebench merge results/shard-1 results/shard-2 --out results/all";

/// Join the shards of one experiment into one run
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shards' run folders
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// The joined run's folder, which must be new or empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    output_args: OutputArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit, Error> {
        self.output_args.check()?;
        store::merge(
            &self.runs.iter().map(RunFolder::at).collect::<Vec<_>>(),
            &RunFolder::at(&self.out),
        )?;
        self.output_args.conclude(&self.out, &Finish::Complete)
    }
}
