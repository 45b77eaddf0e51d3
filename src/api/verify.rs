//! Checking a run folder against its journal, and judging it again.

use super::Run;
use crate::analysis::{Audit, AuditedTrial, Judgment};
use crate::error::{Error, ErrorKind};
use crate::report::{self};
use crate::run::{self};
use crate::store::{Problem, RunFolder};
use crate::workspace::process::Cancel;

impl Run {
    /// Checks the folder against its journal, and judges each end state again.
    ///
    /// This runs the checker and the behaviour check that the folder names.
    pub fn verify(&self) -> Result<Audit, Error> {
        self.verify_within(&run::ResumeOverrides::default(), &Cancel::default())
    }

    pub(crate) fn verify_within(
        &self,
        changed: &run::ResumeOverrides,
        cancel: &Cancel,
    ) -> Result<Audit, Error> {
        self.audit(changed, cancel).or_else(audit_of_damage)
    }

    fn audit(&self, changed: &run::ResumeOverrides, cancel: &Cancel) -> Result<Audit, Error> {
        let folder = &self.record.folder;
        let journal = &self.record.journal;
        let arms = &journal.header.settings.arms;
        let seed = folder.open_seed(journal.header.fingerprint)?;
        let mut problems = folder.audit(journal, &seed)?;
        for path in crate::llm::tape::edited_tapes(folder, journal) {
            let name = path.strip_prefix(folder.path()).unwrap_or(&path);
            problems.push(Problem::Edited(name.display().to_string()));
        }
        let rejudged = run::judge_again(folder, journal, changed, cancel)?;
        problems.extend((!rejudged.seed_agrees).then_some(Problem::OtherFindings));
        let ends = journal.trials.iter().flat_map(|trial| &trial.end);
        let mut trials = Vec::new();
        for ((end, verdict), rescored) in ends.zip(&rejudged.verdicts).zip(&rejudged.rescored) {
            let arm = &arms[end.trial.arm].name;
            let (rows, differing) = rescored;
            if !differing.is_empty() {
                let items = differing.iter().map(ToString::to_string).collect();
                problems.push(Problem::OtherScores(
                    RunFolder::trial_dir(end.trial, arm),
                    items,
                ));
            }
            if !verdict.agrees_with(&end.verdict) {
                problems.push(Problem::OtherVerdict(RunFolder::trial_dir(end.trial, arm)));
            }
            let judgment = Judgment::new(verdict.clone(), &end.changes, journal.header.items.len());
            trials.push(AuditedTrial {
                arm: arm.clone(),
                cap: end.trial.cap,
                repeat: end.trial.repeat,
                reasons: judgment.reasons(),
                judgment,
                rows: journal.header.settings.rows.is_some().then_some(*rows),
            });
        }
        let mut unfinished = journal.unfinished().len();
        // Writing over the reports of a folder with problems would hide them.
        if rejudged.has_written && problems.is_empty() {
            let reopened = Self::open(folder.path())?;
            reopened.store_reports()?;
            unfinished = reopened.record.journal.unfinished().len();
        }
        let problems = problems.iter().map(report::problem).collect();
        let mut audit = Audit::new(problems, unfinished, trials);
        if audit.rows(|rows| rows.no_verdict) > 0 {
            audit.stop_reason = rejudged.stop_reason.as_ref().map(report::stop_of_verify);
        }
        Ok(audit)
    }
}

/// Damage is what an audit is there to find, and so is its result and no error.
pub(crate) fn audit_of_damage(error: Error) -> Result<Audit, Error> {
    if error.kind() != ErrorKind::Damaged {
        return Err(error);
    }
    let problem = report::problem(&Problem::Damaged(error.to_string()));
    Ok(Audit::new(vec![problem], 0, Vec::new()))
}
