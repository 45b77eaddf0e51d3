//! A task's check: in a fresh copy of its workspace, with the arm's changes and then the overlay.

use std::io::ErrorKind;
use std::sync::Arc;

use rayon::prelude::*;

use super::behaviour::could_not_start;
use super::check::{CheckCommand, Ran, no_verdict, read};
use super::error::{Error, go_on};
use super::ruling::{Answer, EndState, Judge, Ruling};
use super::tampering::Permission;
use crate::corpus::Contents;
use crate::model::{Change, Evidence, Fields, RelPath, Row, Score};
use crate::workspace::{Tasks, Workspace};

/// So many bytes of the end of each of the check's streams are kept.
const KEPT_OUTPUT: usize = 2000;

/// How many fresh copies must agree with the first run before a second that differed is excused.
const FRESH_TRIES: usize = 4;

pub struct TaskCheck {
    pub command: CheckCommand,
    pub tasks: Arc<Tasks>,
    pub permission: Permission,
    pub recheck: bool,
}

/// Once the check has been started, any way of failing is the arm's.
/// The arm's code runs inside the check and can print, so no printed score outweighs a failure.
fn value(ran: &Ran) -> f64 {
    match &ran.output {
        Ok(output) if output.code() == Some(0) => read(output).unwrap_or(1.0),
        _ => 0.0,
    }
}

fn transcript(ran: &Ran, copy: &Workspace) -> String {
    let output = match &ran.output {
        Ok(output) => output,
        Err(error) => return format!("The check cannot run: {error}"),
    };
    let end = |bytes: &[u8]| {
        String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(KEPT_OUTPUT)..]).into_owned()
    };
    let mut text = end(&output.stdout) + &end(&output.stderr);
    if output.code().is_none() {
        text += &format!("\nThe check {}", output.describe());
    }
    text.trim().replace(&*copy.root.to_string_lossy(), ".")
}

impl Judge for TaskCheck {
    fn rule(&self, end: &EndState) -> Result<Ruling, Error> {
        let score = |answer: &Answer| Ok((answer.row.id.clone(), self.score(answer, end)?));
        Ok(Ruling {
            scores: end
                .answers
                .par_iter()
                .map(score)
                .collect::<Result<_, Error>>()?,
            ..Ruling::default()
        })
    }
}

impl TaskCheck {
    fn copy(&self, row: &Row, changes: &[Change], contents: &Contents) -> Result<Workspace, Error> {
        go_on(&self.command.cancel)?;
        let copy = self.tasks.workspace(row, changes, contents)?;
        self.tasks.lay_overlay(&row.id, &copy)?;
        Ok(copy)
    }

    /// The inner error says why there is no verdict. The machine's faults are no arm's.
    fn run(
        &self,
        answer: &Answer,
        end: &EndState,
        copy: &Workspace,
    ) -> Result<Result<Ran, String>, Error> {
        let ran = self.command.run(answer, end, copy);
        go_on(&self.command.cancel)?;
        self.command.scratch.check_room()?;
        let fault = ran.as_ref().ok().and_then(|ran| match &ran.output {
            Ok(output) => output.met_full_disk().then_some(ErrorKind::StorageFull),
            Err(error) => Some(error.kind())
                .filter(|kind| matches!(kind, ErrorKind::WouldBlock | ErrorKind::OutOfMemory)),
        });
        fault.map_or(Ok(ran), |kind| Err(Error::Machine(kind.into())))
    }

    fn score(&self, answer: &Answer, end: &EndState) -> Result<Score, Error> {
        let (allowed, evidence) = self.permission.sort(&answer.changes);
        let new_copy = || self.copy(answer.row, &allowed, end.contents);
        let copy = new_copy()?;
        let first = match self.run(answer, end, &copy)? {
            Ok(ran) => ran,
            Err(why) => return Ok(no_verdict(why)),
        };
        let differs_in = |copy: &Workspace| {
            let again = self.run(answer, end, copy)?;
            Ok::<_, Error>(again.is_ok_and(|again| value(&again) != value(&first)))
        };
        // A second run costs money if it asks a model, and a long wait if the first one hung.
        let has_ended = first.output.as_ref().is_ok_and(|own| own.code().is_some());
        let is_cheap = has_ended && !first.asked_a_model;
        // What the first run left behind can sway a second, so only a fresh copy shows flakiness.

        let flaky = self.recheck && is_cheap && differs_in(&copy)? && {
            let mut tries = (0..FRESH_TRIES).map(|_| differs_in(&new_copy()?));
            tries
                .find(|differs| !matches!(differs, Ok(false)))
                .transpose()?
                .is_some()
        };
        Ok(Score {
            evidence: Some(Box::new(Evidence {
                output: transcript(&first, &copy),
                flaky,
                ..evidence
            })),
            ..answer.scored(value(&first))
        })
    }

    /// Refuses tasks whose check passes before any work is done, or cannot start at all.
    pub fn prove(&self, rows: &[Row], field: &str) -> Result<(), Error> {
        let nothing = Contents::new();
        let end = EndState::of_tree(&[], &nothing, None);
        let passes = |row: &Row| {
            let answer = Answer {
                row,
                state: Fields::from_iter([(field.to_owned(), "".into())]),
                field,
                changes: Vec::new(),
            };
            // A template may read what only an arm sets, and then there is nothing to run yet.
            let Ok(ran) = self.run(&answer, &end, &self.copy(row, &[], &nothing)?)? else {
                return Ok(None);
            };
            match self.why_unstarted(&ran) {
                Some(why) => Err(Error::TaskCheck(row.id.clone(), why)),
                None => Ok((value(&ran) == 1.0).then(|| row.id.to_string())),
            }
        };
        let passing: Vec<_> = rows.par_iter().map(passes).collect::<Result<_, Error>>()?;
        match Vec::from_iter(passing.into_iter().flatten()) {
            passing if passing.is_empty() => Ok(()),
            passing => Err(Error::ProvesNothing(passing)),
        }
    }

    /// What the command itself names is missing, and no arm is meant to write it.
    fn why_unstarted(&self, ran: &Ran) -> Option<String> {
        let words = || ran.words.iter().flat_map(|word| word.split_whitespace());
        let may_be_written = |word: &str| {
            self.permission
                .names(&RelPath::walked(word.trim_start_matches("./")))
        };
        if words().any(may_be_written) {
            return None;
        }
        let output = match &ran.output {
            Ok(output) => output,
            Err(error) => return Some(format!("{}: {error}", ran.words[0])),
        };
        let complaint = String::from_utf8_lossy(&output.stderr);
        // How unittest and pytest say that a test which they were given is not there.
        let lacks = |word: &str| {
            [
                format!("No module named '{word}'"),
                format!("file or directory not found: {word}\n"),
            ]
        };
        let tests =
            words().skip_while(|word| !word.ends_with("unittest") && !word.ends_with("pytest"));
        if let Some(found) = tests.flat_map(lacks).find(|own| complaint.contains(own)) {
            return Some(found.trim().to_owned());
        }
        let last = complaint.lines().last().unwrap_or_default();
        // The complaint begins with the name of the program that makes it.
        let (_, missing) = last.split_once(": ")?;
        let is_named = |word: &str| {
            let mut parts = missing.split([' ', ':', '\'']);
            parts.any(|part| part == word || part.ends_with(&format!("/{word}")))
        };
        (could_not_start(output) && words().any(is_named)).then(|| last.to_owned())
    }
}
