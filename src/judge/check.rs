//! The user's own command as the judge of each row.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;
use serde_json::Value;

use super::error::{Error, go_on};
use super::ruling::{Answer, EndState, Judge, Ruling};
use crate::config::render_arguments;
use crate::model::{Fields, Score};
use crate::process::{Cancel, Output, Scratch};
use crate::workspace::{Workspace, Workspaces};

/// The command, which rows and tasks run in different places.
pub struct CheckCommand {
    pub run: Vec<String>,
    /// The experiment's folder.
    pub here: Option<String>,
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

pub struct RowCheck {
    pub command: CheckCommand,
    pub workspaces: Arc<Workspaces>,
}

impl Judge for RowCheck {
    fn rule(&self, end: &EndState) -> Result<Ruling, Error> {
        let score = |answer: &Answer| {
            go_on(&self.command.cancel)?;
            // Checks run side by side, and one may write its answer to a file to run it.
            let copy = self.workspaces.with(end.changes, end.contents)?;
            let score = self
                .mark(answer, end, &copy)
                .map_or_else(no_verdict, |own| answer.scored(own));
            Ok((answer.row.id.clone(), score))
        };
        let scores = end
            .answers
            .par_iter()
            .map(score)
            .collect::<Result<_, Error>>()?;
        go_on(&self.command.cancel)?;
        self.command.scratch.check_room()?;
        Ok(Ruling {
            scores,
            ..Ruling::default()
        })
    }
}

impl RowCheck {
    /// An error says why there is no verdict.
    fn mark(&self, answer: &Answer, end: &EndState, copy: &Workspace) -> Result<f64, String> {
        let output = self.command.run(answer, end, copy)?.output;
        read(&output.map_err(|error| format!("the check cannot run: {error}"))?)
    }
}

pub(super) fn no_verdict(why: String) -> Score {
    Score {
        value: None,
        remark: why,
        evidence: None,
    }
}

impl CheckCommand {
    /// An error says why there is no verdict, whatever the arm did.
    pub(super) fn run(
        &self,
        answer: &Answer,
        end: &EndState,
        copy: &Workspace,
    ) -> Result<Ran, String> {
        // The row comes last, so that no arm can change what it is judged against.
        let mut input = answer.state.clone();
        input.insert("item".into(), answer.row.id.as_str().into());
        input.extend(answer.row.columns.clone());
        input.insert(answer.field.to_owned(), answer.given().clone());
        let mut view = input.clone();
        view.extend(
            self.here
                .as_deref()
                .map(|here| ("here".to_owned(), here.into())),
        );

        let words = render_arguments(&self.run, &view)?;
        let mut job = copy.job(&words, &self.cancel);
        let access = end.models.map(|admit| admit(&answer.row.id));
        job.command.env("ROUTEBENCH_ITEM", answer.row.id.as_str());
        job.command
            .envs(access.iter().flat_map(|own| own.environment()));
        job.stdin = format!("{}\n", Value::from(input)).into_bytes();
        job.timeout = Some(self.timeout);
        let output = job.run(&self.scratch);
        if let Some(why) = access.as_ref().and_then(|own| own.failure()) {
            return Err(format!("a request of the check failed: {why}"));
        }
        Ok(Ran {
            words,
            output,
            asked_a_model: access.is_some_and(|own| own.was_used()),
        })
    }
}

pub(super) fn read(output: &Output) -> Result<f64, String> {
    let Some(code @ (0 | 1)) = output.code() else {
        return Err(format!("the check {}", output.describe()));
    };
    let text = String::from_utf8_lossy(&output.stdout);
    // It may print its object over several lines, or after a log.
    let candidates = [text.as_ref()].into_iter().chain(text.lines().rev());
    let mut objects = candidates.filter_map(|own| serde_json::from_str::<Fields>(own).ok());
    match objects.find_map(|mut object| object.remove("score")) {
        None => Ok(f64::from(code == 0)),
        Some(score) => (score.as_f64().or(score.as_bool().map(f64::from)))
            .filter(|score| (0.0..=1.0).contains(score))
            .ok_or(format!(
                "the check printed the score {score}, which is not from 0 to 1"
            )),
    }
}
