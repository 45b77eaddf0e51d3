//! `routebench run`

use clap::ArgMatches;

use super::exit::Exit;
use super::measure::Measure;
use crate::Error;

const EXAMPLES: &str = "\
Examples:
  routebench run
  routebench run --corpus . --agent claude-code --cap 2,16 --repeat 3 --max-cost 20
  routebench run --corpus . --model openai/MODEL --base-url http://localhost:8080/v1
  routebench run --corpus . --program 'python old.py' --program 'python new.py'
  routebench run experiment.toml --vary threshold=0.5,0.9 --dry-run
  routebench run experiment.toml --until-decided";

/// Measure the arms, then print the summary
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Take the rows in batches, and stop once quality and saving are both decided
    #[arg(long)]
    until_decided: bool,
    /// Decides the order of the rows for --until-decided [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    measure: Measure,
}

impl Args {
    pub fn run(mut self, matches: &ArgMatches) -> Result<Exit, Error> {
        self.measure.options.until_decided = self.until_decided;
        self.measure.options.seed = self.seed;
        self.measure.run(matches)
    }
}
