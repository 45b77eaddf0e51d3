//! `routebench label`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::exit::{Exit, invalid, signals};
use super::output::{OutputArgs, tell};
use crate::analysis::Status;
use crate::api::Run;
use crate::error::Error;
use crate::label::{self, Pairs};
use crate::report::word;
use crate::report::words::plural;

const EXAMPLES: &str = "\
Examples:
  routebench label RUN
  routebench label RUN --export pairs.csv --count 100
  routebench label RUN --import pairs.csv";

/// The size of a batch where no estimate says how many would decide.
const USUAL_BATCH: usize = 100;

/// Label pairs of replies blind, to correct the judge
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A finished run of rows
    run: PathBuf,
    /// The arm to hold against the baseline [default: the one that the decision is about]
    #[arg(long, value_name = "NAME")]
    arm: Option<String>,
    /// How many pairs to label [default: as many as are likely to decide]
    #[arg(long, value_name = "N")]
    count: Option<NonZeroUsize>,
    /// Write the pairs to a new CSV file, in place of serving a page
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    /// Store the labels of such a file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["export", "count", "arm"])]
    import: Option<PathBuf>,
    #[command(flatten)]
    output_args: OutputArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit, Error> {
        self.output_args.check()?;
        let run = Run::open(&self.run)?;
        if run.summary().status == Status::Incomplete {
            return Err(invalid(
                "the run is unfinished, and labels must come from all of its rows. Resume it first",
            ));
        }
        if let Some(sheet) = &self.import {
            let (stored, blank) = label::import(&run.record, sheet)?;
            tell(format!(
                "Stored {}, and passed over {}.",
                plural(stored, "label"),
                plural(blank, "blank row")
            ));
            return self
                .output_args
                .conclude(&self.run, &crate::run::Finish::Complete);
        }

        let named = self.arm.as_deref().or(run.summary().rival.as_deref());
        let pairs = Pairs::new(
            &run.record,
            run.record.rival_named(named.unwrap_or_default())?,
        )?;
        let size = self.batch_size(&run, &pairs)?;
        if let Some(sheet) = &self.export {
            label::export(pairs.unlabelled(&run.record).take(size), sheet)?;
            tell(format!(
                "Wrote {}. Fill in `better` with A, B or tie in every row, and then run:\n  routebench label {} --import {}",
                plural(size, "pair"),
                word(&self.run),
                word(sheet)
            ));
            return Ok(Exit::Done);
        }
        label::serve(&run.record, pairs, size, &signals()?, |address| {
            tell(format!(
                "Open {address}\nIt has {} to label. Ctrl-C stops, and loses nothing.",
                plural(size, "pair")
            ));
        })?;
        self.output_args
            .conclude(&self.run, &crate::run::Finish::Complete)
    }

    /// It is fixed before the first label, and a batch that was begun keeps its size.
    fn batch_size(&self, run: &Run, pairs: &Pairs) -> Result<usize, Error> {
        let left = pairs.unlabelled(&run.record).count();
        if left == 0 {
            return Err(invalid(format!(
                "there is nothing to label: each reply of {} has a label, or is the same as the baseline's",
                pairs.arm
            )));
        }
        let owed = run
            .record
            .labels
            .get(&pairs.arm)
            .map(|labels| labels.owed())
            .filter(|owed| *owed > 0);
        let needed = run
            .summary()
            .gap(&pairs.arm, run.summary().caps[0])
            .and_then(|gap| gap.labels_needed);
        let size = owed
            .or(self.count.map(usize::from))
            .or(needed.map(|labels| labels as usize));
        Ok(size.unwrap_or(USUAL_BATCH).min(left))
    }
}
