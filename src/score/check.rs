//! The user's own command as the judge of each row.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::answer::{Answer, Scorer, no_verdict};
use super::error::{Error, check_cancelled};
use super::printed::{Printed, uncaught_error};
use super::test_counts::TestCounts;
use crate::config::{ItemKind, render_arguments};
use crate::model::{Flaw, Score};
use crate::workspace::process::{Cancel, Output, Scratch};
use crate::workspace::{Workspace, WorkspaceFactory};

/// The command, which rows and tasks run in different places.
pub struct CheckCommand {
    pub run: Vec<String>,
    /// The experiment's folder.
    pub here: Option<String>,
    /// The variables that it gets although they would be held back.
    pub pass_env: Vec<String>,
    pub timeout: Duration,
    pub scratch: Arc<Scratch>,
    pub cancel: Cancel,
}

/// One run of the command.
pub(super) struct Ran {
    pub words: Vec<String>,
    pub output: io::Result<Output>,
    pub asked_a_model: bool,
}

/// Scores a row by running `[judge] check` on its answer.
pub struct RowCheck {
    pub command: CheckCommand,
    pub workspaces: Arc<WorkspaceFactory>,
}

impl Scorer for RowCheck {
    fn score(&self, answer: &Answer) -> Result<Score, Error> {
        check_cancelled(&self.command.cancel)?;
        // Checks run side by side, and one may write its answer to a file to run it.
        let copy = self.workspaces.with(answer.changes, answer.contents)?;
        let score = match self.command.run(answer, &copy, &[]).map(|ran| ran.output) {
            Ok(Ok(output)) => mark(answer, &output),
            Ok(Err(error)) => no_verdict(format!("the check cannot run: {error}")),
            Err(why) => no_verdict(why),
        };
        // A verdict stands even if the run was stopped meanwhile, since it may have been paid for.
        if score.value.is_none() {
            check_cancelled(&self.command.cancel)?;
        }
        self.command.scratch.check_room()?;
        Ok(score)
    }
}

pub(super) fn check_failed(why: String) -> Score {
    Score {
        flaw: Some(Flaw::CheckFailed),
        ..no_verdict(why)
    }
}

fn mark(answer: &Answer, output: &Output) -> Score {
    let Some(code @ (0 | 1)) = output.code() else {
        return no_verdict(format!("the check {}", output.describe()));
    };
    let printed = match Printed::read(&output.stdout) {
        Ok(printed) => printed,
        Err(why) => return check_failed(why),
    };
    // Python and Node exit with 1 for their own faults too. A test runner reports those of its tests.
    if code == 1
        && printed.score.is_none()
        && TestCounts::in_output(&output.both_streams()).is_none()
        && let Some(error) = uncaught_error(&output.stderr)
    {
        return check_failed(format!("the check died of an uncaught error: {error}"));
    }
    Score {
        fields: printed.named,
        ..answer.scored(printed.score.unwrap_or(f64::from(code == 0)))
    }
}

impl CheckCommand {
    /// An error says why there is no verdict, whatever the arm did.
    pub(super) fn run(
        &self,
        answer: &Answer,
        copy: &Workspace,
        variables: &[(&str, String)],
    ) -> Result<Ran, String> {
        let input = answer.view();
        let mut view = input.clone();
        view.extend(
            self.here
                .as_deref()
                .map(|here| ("here".to_owned(), here.into())),
        );

        let words = render_arguments(&self.run, &view, ItemKind::Row)?;
        let mut process = copy.process(&words, &self.cancel);
        process.command.envs(variables.iter().cloned());
        let passed = self
            .pass_env
            .iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        process.command.envs(passed);
        let access = answer.models.map(|admit| admit.admit(&answer.row.id));
        process
            .command
            .env("ROUTEBENCH_ITEM", answer.row.id.as_str());
        process
            .command
            .envs(access.iter().flat_map(|access| access.environment()));
        process.stdin = format!("{}\n", Value::from(input)).into_bytes();
        process.timeout = Some(self.timeout);
        let output = process.run(&self.scratch);
        if let Some(why) = access.as_ref().and_then(|access| access.failure()) {
            return Err(format!("a request of the check failed: {why}"));
        }
        Ok(Ran {
            words,
            output,
            asked_a_model: access.is_some_and(|access| access.was_used()),
        })
    }
}
