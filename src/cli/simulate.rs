//! `routebench simulate`

use std::collections::BTreeSet;
use std::num::NonZeroU64;
use std::path::PathBuf;

use super::exit::Exit;
use super::flags::whole_number;
use super::output::AnswerFormat;
use crate::experiment::Caps;
use crate::{Error, Run, Scenario, Schedule, report};

const EXAMPLES: &str = "\
Examples:
  routebench simulate RUN --cap 1..64
  routebench simulate RUN --cap 2,16 --schedule pipeline
  routebench simulate RUN --rpm 500 --tpm 200k --items 10000";

/// Predict the wall clock at other caps, rate limits and sizes from a recorded run
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run folder
    run: PathBuf,
    /// The caps to predict: 2,16 or 1..64
    #[arg(long, value_name = "LIST", default_value = "1,2,4,8,16,32,64")]
    cap: Vec<Caps>,
    /// Use this schedule for every arm [default: each arm's own]
    #[arg(long, value_enum)]
    schedule: Option<Schedule>,
    /// Requests a minute that each model allows [default: [limits], or else the recorded headers]
    #[arg(long, value_name = "N", value_parser = whole_number)]
    rpm: Option<NonZeroU64>,
    /// Tokens a minute that each model allows [default: likewise]
    #[arg(long, value_name = "N", value_parser = whole_number)]
    tpm: Option<NonZeroU64>,
    /// Leave out [limits] and the limits in the recorded headers
    #[arg(long)]
    no_limits: bool,
    /// Resample the recorded items to this many
    #[arg(long, value_name = "N", value_parser = whole_number)]
    items: Option<NonZeroU64>,
    /// The host's cores [default: those of the recorded run]
    #[arg(long, value_name = "N", value_parser = whole_number)]
    cores: Option<NonZeroU64>,
    #[command(flatten)]
    answer: AnswerFormat,
}

impl Args {
    pub fn run(self) -> Result<Exit, Error> {
        let caps: BTreeSet<_> = self.cap.into_iter().flat_map(|caps| caps.0).collect();
        let size = |number: NonZeroU64| usize::try_from(number.get()).unwrap_or(usize::MAX);
        let scenario = Scenario {
            caps: Vec::from_iter(caps),
            schedule: self.schedule,
            rpm: self.rpm.map(u64::from),
            tpm: self.tpm.map(u64::from),
            no_limits: self.no_limits,
            items: self.items.map(size),
            cores: self.cores.map(size),
        };
        let simulation = Run::open(self.run)?.predict(&scenario)?;
        self.answer
            .print(&simulation, report::simulation(&simulation))
            .map(|()| Exit::Done)
    }
}
