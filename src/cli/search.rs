//! `routebench search`

use clap::ArgMatches;

use super::exit::Exit;
use super::job::Job;
use crate::experiment::Margin;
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
    goal: Wanted,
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
    job: Job,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Wanted {
    /// The cheapest variant that is likely to be confirmed as good enough
    Cheapest,
    /// The top score
    Best,
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    let share = text.parse::<Margin>().map(|share| share.0);
    share.map_err(|_| "write a share of the rows, such as 0.3 or 30%")
}

impl Args {
    pub fn run(self, matches: &ArgMatches) -> Result<Exit, Error> {
        self.job.run(matches, |options| {
            options.goal = Some(match self.goal {
                Wanted::Cheapest => Goal::Cheapest,
                Wanted::Best => Goal::Best,
            });
            options.holdout = self.holdout;
            options.seed = self.seed;
            options.max_evaluations = self.max_evaluations;
        })
    }
}
