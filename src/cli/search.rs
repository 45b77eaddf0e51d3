//! `routebench search`

use clap::ArgMatches;

use super::exit::Exit;
use super::flags::share;
use super::measure::Measure;
use crate::{Error, Goal};

const EXAMPLES: &str = "\
Examples:
  routebench search experiment.toml --vary threshold=0.5,0.7,0.9
  routebench search experiment.toml --goal best --max-evaluations 2000
  routebench search experiment.toml --max-cost 5 --dry-run";

/// Race the variants for as little as it takes, and confirm the choice on held-out rows
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES,
    mut_arg("repeat", |flag| flag.hide(true)),
    mut_arg("shard", |flag| flag.hide(true))
)]
pub struct Args {
    /// What to look for
    #[arg(long, value_enum, default_value = "cheapest", ignore_case = true)]
    goal: Goal,
    /// The share of the rows that only the choice and the baseline see [default: 0.3]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    holdout: Option<f64>,
    /// Decides which rows are held out, and the order of the others [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most (arm, row) pairs to score, the baseline's and the hold-out's included
    #[arg(long, value_name = "N")]
    max_evaluations: Option<u64>,
    #[command(flatten)]
    measure: Measure,
}

impl Args {
    pub fn run(mut self, matches: &ArgMatches) -> Result<Exit, Error> {
        let options = &mut self.measure.options;
        options.goal = Some(self.goal);
        options.holdout = self.holdout;
        options.seed = self.seed;
        options.max_evaluations = self.max_evaluations;
        self.measure.run(matches)
    }
}
