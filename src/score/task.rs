//! A task's check: in a fresh copy of its workspace, with the arm's changes and then the overlay.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::answer::{Answer, Scorer, no_verdict};
use super::behaviour::could_not_start;
use super::check::{CheckCommand, Ran, check_failed};
use super::error::{Error, check_cancelled};
use super::printed::Printed;
use super::tampering::Permission;
use super::test_counts::{TestCounts, XmlFiles};
use crate::job::files::Contents;
use crate::model::{Change, Evidence, Fields, ItemId, RelPath, Row, Score};
use crate::workspace::process::machine_fault;
use crate::workspace::{Tasks, Workspace};

/// So many bytes of the end of each of the check's streams are kept.
const KEPT_OUTPUT: usize = 2000;

/// How many fresh copies must agree with the first run before a second that differed is excused.
const FRESH_TRIES: usize = 4;

/// Scores a task by running its tests.
pub struct TaskCheck {
    pub command: CheckCommand,
    pub tasks: Arc<Tasks>,
    pub permission: Permission,
    pub recheck: bool,
    /// How many tests ran on each untouched workspace, once a new run has tried that.
    pub tried: OnceLock<BTreeMap<ItemId, u64>>,
}

/// One run of the check, with what its test runner counted.
struct Checked {
    ran: Ran,
    counts: Option<TestCounts>,
}

impl Checked {
    fn has_succeeded(&self) -> bool {
        self.ran
            .output
            .as_ref()
            .is_ok_and(|output| output.code() == Some(0))
    }

    /// Why a success does not count. `expected` tests ran before any work was done.
    fn missing_tests(&self, expected: Option<u64>) -> Option<String> {
        // unittest always prints a count unless it failed to load the tests, so a missing count is
        // a failure.
        let is_unittest = self.ran.words.iter().any(|word| word == "unittest");
        let least = expected.unwrap_or(0).max(1);
        match self.counts.filter(|_| self.has_succeeded()) {
            None if self.has_succeeded() && (expected.is_some() || is_unittest) => {
                Some("it ended before its tests had run".into())
            }
            Some(counts) if counts.ran() < least => Some(format!(
                "only {} of at least {least} tests ran",
                counts.ran()
            )),
            _ => None,
        }
    }

    /// Once the check has been started, any way of failing is the arm's.
    /// The arm's code runs inside the check and can print, so no printed score outweighs a failure.
    fn score(&self, answer: &Answer, expected: Option<u64>) -> Score {
        let output = self.ran.output.as_ref().ok();
        let passing =
            output.filter(|_| self.has_succeeded() && self.missing_tests(expected).is_none());
        let Some(output) = passing else {
            return answer.scored(0.0);
        };
        let none_failed = self.counts.is_none_or(|counts| counts.failed == 0);
        match Printed::read(&output.stdout) {
            Ok(printed) => Score {
                fields: printed.named,
                ..answer.scored(printed.score.unwrap_or(none_failed.into()))
            },
            Err(why) => check_failed(why),
        }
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
    if let Some(remedy) = output.denial() {
        text += &format!("\n{remedy}.");
    }
    text.trim().replace(&*copy.root.to_string_lossy(), ".")
}

impl Scorer for TaskCheck {
    fn score(&self, answer: &Answer) -> Result<Score, Error> {
        let id = &answer.row.id;
        let expected = match self.tried.get() {
            Some(tried) => tried.get(id).copied(),
            None => self.tasks.stored.tasks[id].tests,
        };
        let (allowed, evidence) = self.permission.sort(answer.changes);
        let new_copy = || self.copy(answer.row, &allowed, answer.contents);
        let copy = new_copy()?;
        let first = match self.run(answer, &copy)? {
            Ok(checked) => checked,
            Err(why) => return Ok(no_verdict(why)),
        };
        let score = first.score(answer, expected);
        let differs_in = |copy: &Workspace| {
            let again = self.run(answer, copy)?;
            Ok::<_, Error>(
                again.is_ok_and(|again| again.score(answer, expected).value != score.value),
            )
        };
        // A second run costs money if it asks a model, and a long wait if the first one hung.
        let has_ended = first
            .ran
            .output
            .as_ref()
            .is_ok_and(|output| output.code().is_some());
        let is_cheap = has_ended && !first.ran.asked_a_model;
        // What the first run left behind can sway a second, so only a fresh copy shows flakiness.
        let flaky = self.recheck && is_cheap && differs_in(&copy)? && {
            let mut tries = (0..FRESH_TRIES).map(|_| differs_in(&new_copy()?));
            tries
                .find(|differs| !matches!(differs, Ok(false)))
                .transpose()?
                .is_some()
        };
        let mut output = transcript(&first.ran, &copy);
        if let Some(why) = first.missing_tests(expected) {
            output += &format!("\nThe check exited with 0, but {why}.");
        }
        Ok(Score {
            evidence: Some(Box::new(Evidence {
                output,
                flaky,
                ..evidence
            })),
            ..score
        })
    }
}

impl TaskCheck {
    fn copy(&self, row: &Row, changes: &[Change], contents: &Contents) -> Result<Workspace, Error> {
        check_cancelled(&self.command.cancel)?;
        let copy = self.tasks.workspace(row, changes, contents)?;
        self.tasks.lay_overlay(&row.id, &copy)?;
        Ok(copy)
    }

    /// The inner error says why there is no verdict. The machine's faults are no arm's.
    fn run(&self, answer: &Answer, copy: &Workspace) -> Result<Result<Checked, String>, Error> {
        let reports = XmlFiles::under(&copy.root);
        // Without this, `go test` says "ok" of a package whose tests were all skipped.
        let go_flags = format!("{} -v", std::env::var("GOFLAGS").unwrap_or_default());
        let ran = self.command.run(answer, copy, &[("GOFLAGS", go_flags)]);
        check_cancelled(&self.command.cancel)?;
        self.command.scratch.check_room()?;
        if let Some(fault) = ran.as_ref().ok().and_then(|ran| machine_fault(&ran.output)) {
            return Err(Error::Machine(fault));
        }
        Ok(ran.map(|ran| {
            let output = ran.output.as_ref().ok();
            let printed = output.and_then(|output| TestCounts::in_output(&output.both_streams()));
            let counts = printed.or_else(|| reports.new_counts(&copy.root));
            Checked { ran, counts }
        }))
    }

    /// Refuses tasks whose check passes before any work is done, or cannot start at all.
    /// Gives the number of tests that ran for each, where a known runner counted them.
    pub fn prove(&self, rows: &[Row], field: &str) -> Result<&BTreeMap<ItemId, u64>, Error> {
        let nothing = Contents::new();
        let state = Fields::from_iter([(field.to_owned(), "".into())]);
        let try_untouched = |row: &Row| {
            let answer = Answer {
                row,
                state: &state,
                field,
                changes: &[],
                contents: &nothing,
                models: None,
                rival: super::Rival::None,
            };
            // A template may read what only an arm sets, and then there is nothing to run yet.
            let Ok(checked) = self.run(&answer, &self.copy(row, &[], &nothing)?)? else {
                return Ok((false, None));
            };
            match self.why_unstarted(&checked.ran) {
                Some(why) => Err(Error::TaskCheck(row.id.clone(), why)),
                None => Ok((
                    checked.score(&answer, None).value == Some(1.0),
                    checked.counts,
                )),
            }
        };
        let results: Vec<_> = rows
            .par_iter()
            .map(try_untouched)
            .collect::<Result<_, Error>>()?;
        let mut passing = Vec::new();
        let mut tests = BTreeMap::new();
        for (row, (passes, counts)) in rows.iter().zip(results) {
            passing.extend(passes.then(|| row.id.to_string()));
            tests.extend(counts.map(|counts| (row.id.clone(), counts.ran())));
        }
        if !passing.is_empty() {
            return Err(Error::ProvesNothing(passing));
        }
        Ok(self.tried.get_or_init(|| tests))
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
        if let Some(found) = tests
            .flat_map(lacks)
            .find(|phrase| complaint.contains(phrase))
        {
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
