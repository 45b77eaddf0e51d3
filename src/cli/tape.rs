//! `routebench tape`

use std::path::PathBuf;

use super::exit::Exit;
use super::output::{print, tell};
use crate::Error;
use crate::llm::tape;
use crate::report::words::plural;

const EXAMPLES: &str = "\
Examples:
  routebench tape RUN | gzip > tape.jsonl.gz
  routebench run experiment.toml --replay tape.jsonl.gz";

/// Print a run's requests and replies as a portable tape, in JSON Lines
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run folder
    run: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<Exit, Error> {
        let mut printed = Ok(());
        let mut spares = Vec::new();
        let mut left_out = 0;
        tape::each_recording(&self.run, |recording| match tape::line(&recording) {
            None => left_out += 1,
            // Last, so that a replay takes first what the run's own trials counted.
            Some(line) if recording.is_spare => spares.push(format!("{line}\n")),
            Some(line) if printed.is_ok() => printed = print(format!("{line}\n")),
            Some(_) => {}
        })?;
        printed.and_then(|()| print(spares.concat()))?;
        if left_out > 0 {
            tell(format!(
                "Left out, for want of a reply that came in time, or of its usage: {}.",
                plural(left_out, "recording")
            ));
        }
        Ok(Exit::Done)
    }
}
