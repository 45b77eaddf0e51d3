//! `routebench advise`

use std::path::PathBuf;

use super::exit::{Exit, invalid};
use super::output::AnswerFormat;
use crate::analysis::ceilings;
use crate::plan::simulate::advise;
use crate::report::WithAnswer;
use crate::{Error, Run, report};

const EXAMPLES: &str = "\
Examples:
  routebench run --arm unrouted --repeat 1 --out results/unrouted
  routebench advise results/unrouted";

/// Find the calls that had nothing to do, and predict what a router would save
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run folder; one un-routed trial is enough, or for rows one arm for each model
    run: PathBuf,
    /// A TOML file of [prices] tables, which win over the stored rates
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
    #[command(flatten)]
    answer: AnswerFormat,
}

impl Args {
    pub fn run(self) -> Result<Exit, Error> {
        let mut run = Run::open(self.run)?;
        if let Some(file) = self.prices {
            run = run.with_prices(file)?;
        }
        let (advice, ceilings) = if run.record.settings().rows.is_some() {
            (Vec::new(), ceilings(run.summary()))
        } else {
            (advise(&run.record)?, Vec::new())
        };
        if advice.is_empty() && ceilings.is_empty() {
            return Err(invalid(
                "for rows, advise needs two arms with scores. Run one arm for each model, with \
                 `expect` or `check` under [judge]",
            ));
        }
        let simulated = run.summary().simulated;
        let caveats = report::caveats(run.summary());
        let answer = |figures| WithAnswer {
            answer: report::gain(figures),
            figures,
        };
        let figures = serde_json::json!({
            "simulated": simulated,
            "caveats": caveats,
            "advice": Vec::from_iter(advice.iter().map(answer)),
            "ceilings": ceilings,
        });
        self.answer
            .print(
                &figures,
                report::advice(&advice, &ceilings, simulated, &caveats),
            )
            .map(|()| Exit::Done)
    }
}
