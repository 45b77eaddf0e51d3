//! `routebench report`

use std::num::NonZeroU64;
use std::path::PathBuf;

use super::exit::Exit;
use super::flags::whole_number;
use super::output::OutputArgs;
use crate::Error;
use crate::experiment::Margin;

const EXAMPLES: &str = "\
Examples:
  routebench report RUN
  routebench report RUN --format markdown --gate 'tokens>=50%'
  routebench report RUN --margin 5% --by topic
  routebench report RUN --volume 100000
  routebench report RUN --item q17
  routebench report RUN --format csv --per request";

/// Print a run's summary again
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run folder, finished or not
    run: PathBuf,
    /// A TOML file of [prices] tables, which win over the stored rates
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
    /// How many points of score may be given up, such as 5% [default: the run's]
    #[arg(long, value_name = "SHARE")]
    margin: Option<Margin>,
    /// Show score and cost for each value of this column of the rows
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// Correct the scores by a file of item,arm,score, on items chosen at random; nothing is stored
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Project each arm's dollars for this many items
    #[arg(long, value_name = "N", value_parser = whole_number)]
    volume: Option<NonZeroU64>,
    /// Show one row, task or file in full: its input, and each arm's replies, changes and verdict
    #[arg(long, value_name = "ID", conflicts_with_all = ["gate", "by", "volume"])]
    item: Option<String>,
    #[command(flatten)]
    output_args: OutputArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit, Error> {
        self.output_args.check()?;
        let mut run = self.output_args.open(&self.run)?;
        if let Some(file) = self.prices {
            run = run.with_prices(file)?;
        }
        if let Some(margin) = self.margin {
            run = run.with_margin(margin.0)?;
        }
        if let Some(column) = &self.by {
            run = run.by(column)?;
        }
        if let Some(file) = &self.labels {
            run = run.with_labels(file)?;
        }
        if let Some(items) = self.volume {
            run = run.with_volume(items);
        }
        if let Some(id) = &self.item {
            self.output_args
                .show_document(&run.item(id)?, &format!("routebench: {id}"))?;
            return Ok(Exit::Done);
        }
        self.output_args.check_arms(&run.summary().arms)?;
        Ok(if self.output_args.show(&run)? {
            Exit::Done
        } else {
            Exit::Failed
        })
    }
}
