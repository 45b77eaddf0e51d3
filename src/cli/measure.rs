//! What `run` and `search` share: loading an experiment, measuring it, and printing the result.

use std::path::{Path, PathBuf};

use clap::ArgMatches;

use super::exit::{Exit, signals};
use super::output::OutputArgs;
use super::progress::with_progress;
use crate::experiment::Caps;
use crate::{ArmSpec, Error, Experiment, Options, run};

#[derive(clap::Args)]
pub struct Measure {
    /// An experiment file; flags override it
    experiment: Option<PathBuf>,
    /// A built-in arm or an arm file; the first is the baseline [default: unrouted, routed]
    #[arg(long, value_name = "NAME|FILE")]
    arm: Vec<String>,
    /// A whole arm as a shell command, run once in each trial's workspace, or once for each row
    #[arg(long, value_name = "CMD")]
    program: Vec<String>,
    /// A whole arm as a shell command that stays running, and answers a row for each line of JSON
    #[arg(long, value_name = "CMD")]
    worker: Vec<String>,
    /// The most nodes that run at once: 2,16 or 1..64 [default: 2]
    #[arg(long, value_name = "LIST")]
    cap: Vec<Caps>,
    /// Show the trials, calls, estimated cost and upstreams, and contact nothing
    #[arg(long)]
    dry_run: bool,
    /// The run folder, which must be new or empty [default: a new one under results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    pub options: Options,
    #[command(flatten)]
    output_args: OutputArgs,
}

impl Measure {
    pub fn run(self, matches: &ArgMatches) -> Result<Exit, Error> {
        self.output_args.check()?;
        // Arms and programs keep the order in which they were typed, since the first is the
        // baseline.
        let indices = |id| matches.indices_of(id).into_iter().flatten();
        let mut arms: Vec<_> = indices("arm")
            .zip(self.arm.into_iter().map(ArmSpec::Graph))
            .collect();
        arms.extend(indices("program").zip(self.program.into_iter().map(ArmSpec::Program)));
        arms.extend(indices("worker").zip(self.worker.into_iter().map(ArmSpec::Worker)));
        arms.sort_by_key(|(index, _)| *index);
        let options = Options {
            arms: arms.into_iter().map(|(_, arm)| arm).collect(),
            caps: self.cap.into_iter().flat_map(|caps| caps.0).collect(),
            ..self.options
        };
        let experiment = Experiment::load(self.experiment.as_deref(), &options)?;
        let arms = experiment.settings.arms.iter().map(|arm| arm.name.clone());
        self.output_args.check_arms(&Vec::from_iter(arms))?;
        if self.dry_run {
            let plan = run::plan(&experiment, &signals()?)?;
            return self
                .output_args
                .for_answer()
                .print(&plan, super::dry_run::describe(&plan))
                .map(|()| Exit::Done);
        }
        let out = self.out.unwrap_or_else(new_folder);
        let finish = with_progress(|control| run::start(&experiment, &out, control))?;
        // Its rows make room for the journal, which is read next.
        drop(experiment);
        self.output_args.conclude(&out, &finish)
    }
}

/// The digits keep apart runs that start in the same second.
fn new_folder() -> PathBuf {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%d-%H%M%S");
    Path::new("results").join(format!("{now}-{:.4}", crate::model::random_id()))
}
