//! `routebench verify`

use std::path::{Path, PathBuf};

use super::exit::{Exit, invalid, signals};
use super::flags::{Budget, Items, Sandbox};
use super::output::{AnswerFormat, tell};
use crate::api::verify::audit_of_damage;
use crate::{Error, Experiment, Options, Run, report};

const EXAMPLES: &str = "\
Examples:
  routebench verify RUN
  routebench verify --seed before --workspace after";

/// Judge two folders, or judge a stored run again; only a `check` that asks a model can spend
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run folder. This runs the checker and the checks that it names
    #[arg(conflicts_with_all = ["seed", "workspace", "experiment", "items", "exclude", "no_suppressions"])]
    run: Option<PathBuf>,
    /// The tree before the work
    #[arg(long, value_name = "DIR")]
    seed: Option<PathBuf>,
    /// The tree after it
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Take the items, the checker and the judge's settings from this experiment
    #[arg(long, value_name = "FILE")]
    experiment: Option<PathBuf>,
    #[command(flatten)]
    items: Items,
    /// Fail if any item is suppressed
    #[arg(long)]
    no_suppressions: bool,
    #[command(flatten)]
    sandbox: Sandbox,
    #[command(flatten)]
    answer: AnswerFormat,
    #[command(flatten)]
    budget: Budget,
}

impl Args {
    pub fn run(self) -> Result<Exit, Error> {
        match (self.run, self.workspace) {
            (Some(folder), _) => stored_run(&folder, &self.budget, &self.sandbox, &self.answer),
            (_, Some(workspace)) if self.seed.is_some() || self.experiment.is_some() => {
                let options = Options {
                    no_suppressions: self.no_suppressions,
                    no_sandbox: self.sandbox.no_sandbox,
                    ..self.items.into_options(self.seed)
                };
                let experiment = Experiment::load(self.experiment.as_deref(), &options)?;
                let judgment = crate::run::judge_trees(&experiment, &workspace, &signals()?)?;
                let view = report::WithReasons::new(&judgment, &judgment);
                self.answer.print(&view, report::judgment(&judgment))?;
                Ok(if judgment.verified == Some(false) {
                    Exit::Failed
                } else {
                    Exit::Done
                })
            }
            _ => Err(invalid(
                "name a run folder, or both --seed DIR and --workspace DIR",
            )),
        }
    }
}

/// The commands come from the folder, which may be a stranger's.
fn tell_commands(run: &Run) {
    let header = run.record.header();
    let settings = &header.settings;
    for command in header.judging_commands() {
        tell(format!(
            "Judging with the run's own command: {}",
            command.join(" ")
        ));
    }
    let sandbox = &run.record.header().sandbox;
    if sandbox.is_off || !settings.corpus.wrap.is_empty() {
        tell("The run's own settings turn the sandbox off.");
    } else if !sandbox.write.is_empty() {
        tell(format!(
            "The run's own settings let it write {}",
            sandbox.write.join(", ")
        ));
    }
}

fn stored_run(
    folder: &Path,
    budget: &Budget,
    sandbox: &Sandbox,
    answer: &AnswerFormat,
) -> Result<Exit, Error> {
    let changed = crate::run::ResumeOverrides {
        budget: budget.limits()?,
        no_sandbox: sandbox.no_sandbox,
        ..Default::default()
    };
    let audit = match Run::open(folder).inspect(tell_commands) {
        Ok(run) => run.verify_within(&changed, &signals()?)?,
        Err(error) => audit_of_damage(error)?,
    };
    answer.print(&audit, report::audit(&audit))?;
    Ok(match audit.verified {
        _ if audit.is_incomplete() && !audit.tampered => Exit::Incomplete,
        Some(false) => Exit::Failed,
        _ => Exit::Done,
    })
}
