//! The user's own command as a judge, such as the repository's tests.

use std::fs;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use regex::Regex;

use super::error::{Error, check_cancelled};
use super::panel::{EndState, Judge};
use crate::job::files::Globs;
use crate::model::Verdict;
use crate::model::{Behaviour, RelPath};
use crate::workspace::process::machine_fault;
use crate::workspace::process::{Cancel, Output, Scratch, last_words};
use crate::workspace::{Workspace, WorkspaceFactory};

/// A syntax error in any language.
const BROKEN: &str = ")]} routebench broke this file, to see whether the check notices\n";

/// How a runner says that what it was told to run is not there.
static NOT_THERE: LazyLock<Regex> = LazyLock::new(|| {
    let complaints = [
        r"\S*python\S*: (No module named|can't open file)",
        r"\S*sh: 0: (cannot|Can't) open",
        r"make: \*\*\* No (rule to make target '[^']*'\.|targets specified)",
        r"npm (error|ERR!) Missing script",
    ];
    Regex::new(&format!("(?m)^({})", complaints.join("|"))).expect("a valid pattern")
});

/// Runs `[judge] behaviour` in a copy of the end state.
pub struct BehaviourCheck {
    pub command: Vec<String>,
    pub timeout: Duration,
    pub workspaces: Arc<WorkspaceFactory>,
    pub scratch: Arc<Scratch>,
    pub cancel: Cancel,
}

impl Judge for BehaviourCheck {
    fn verdict(&self, end: &EndState) -> Result<Verdict, Error> {
        let copy = self.workspaces.with(end.changes, end.contents)?;
        let behaviour = outcome(&self.run(&copy)?, &copy);
        Ok(Verdict {
            verified: Some(behaviour.passed),
            behaviour: Some(behaviour),
            ..Verdict::default()
        })
    }
}

impl BehaviourCheck {
    /// The inner error says why it could not be started.
    fn run(&self, copy: &Workspace) -> Result<Result<Output, String>, Error> {
        let mut process = copy.process(&self.command, &self.cancel);
        process.timeout = Some(self.timeout);
        let ran = process.run(&self.scratch);
        check_cancelled(&self.cancel)?;
        if let Some(fault) = machine_fault(&ran) {
            return Err(Error::Machine(fault));
        }
        self.scratch.check_room()?;
        Ok(ran.map_err(|error| error.to_string()))
    }

    /// Its outcome on the untouched seed. A check that cannot start there is an error, unless it
    /// names a path that `may_change`, which an arm might be meant to write.
    pub fn on_seed(&self, may_change: &Globs) -> Result<Behaviour, Error> {
        let copy = self.workspaces.fresh()?;
        let ran = self.run(&copy)?;
        let mut words = self.command.iter().flat_map(|word| word.split_whitespace());
        let awaits_a_file =
            words.any(|word| may_change.matches(&RelPath::walked(word.trim_start_matches("./"))));
        match &ran {
            Err(why) => Err(Error::Behaviour(self.name(), why.clone())),
            Ok(output) if could_not_start(output) && !awaits_a_file => {
                let why = format!("it {}", output.describe());
                Err(Error::Behaviour(self.name(), why))
            }
            Ok(_) => Ok(outcome(&ran, &copy)),
        }
    }

    /// Whether it passes with every item broken, and so says nothing of them. That is an error if
    /// the likely cause is that it tests the user's own tree at `origin`.
    pub fn is_blind(&self, items: &[RelPath], origin: Option<&Path>) -> Result<bool, Error> {
        let copy = self.workspaces.fresh()?;
        for item in items {
            fs::write(item.under(&copy.root), BROKEN)?;
        }
        let is_blind = outcome(&self.run(&copy)?, &copy).passed;
        let names_origin = origin
            .and_then(Path::to_str)
            .is_some_and(|origin| self.name().contains(&format!("{origin}/")));
        if is_blind && (names_origin || self.workspaces.search_paths.any_retargeted()) {
            return Err(Error::ChecksOriginal(self.name()));
        }
        Ok(is_blind)
    }

    fn name(&self) -> String {
        self.command.join(" ")
    }
}

/// A shell exits with 126 for a program that cannot be run, and 127 for one that is missing.
pub(super) fn could_not_start(output: &Output) -> bool {
    matches!(output.code(), Some(126 | 127))
        || output.code() != Some(0) && NOT_THERE.is_match(&String::from_utf8_lossy(&output.stderr))
}

fn outcome(ran: &Result<Output, String>, copy: &Workspace) -> Behaviour {
    let output = match ran {
        Ok(output) if output.code() == Some(0) => String::new(),
        Ok(output) => format!("it {}\n{}", output.describe(), last_words(&output.stdout)),
        Err(why) => format!("it could not start: {why}"),
    };
    Behaviour {
        passed: output.is_empty(),
        output: output.trim().replace(&*copy.root.to_string_lossy(), "."),
    }
}
