//! Whether the files of a run folder still say what its journal says.

use std::fs;

use serde_json::Value;

use super::error::Error;
use super::folder::{REPORT_DIGESTS, RunFolder};
use super::wire::FORMAT;
use crate::corpus::{Manifest, Seed};
use crate::model::Journal;

/// A sign of tampering or damage.
pub enum Problem {
    Damaged(String),
    Edited(String),
    Added(String),
    OtherFindings,
    /// Of the trial with this folder.
    OtherVerdict(String),
    /// The same, with the rows concerned.
    OtherScores(String, Vec<String>),
    OtherFigures,
}

/// What no later version may work out differently from a stored journal.
const TRIAL_FIGURES: [&str; 10] = [
    "arm", "cap", "calls", "requests", "tokens", "cost_usd", "wall_s", "verified", "items",
    "changed",
];
const SAVING_FIGURES: [&str; 4] = ["arm", "cap", "metric", "saving"];

impl RunFolder {
    /// `summary` is the run's summary as it is worked out now.
    pub fn audit(
        &self,
        journal: &Journal,
        seed: &Seed,
        summary: &Value,
    ) -> Result<Vec<Problem>, Error> {
        let mut edited = self.edited_copies(&journal.header);

        // No figure rests on the notes, so a run may be published without its conversations.
        let has_notes = self.path().join("trials").exists();
        for trial in &journal.trials {
            self.contents(trial.changes())?;
            let notes = trial
                .nodes
                .iter()
                .filter_map(|node| node.detail.as_ref()?.notes.as_ref());
            for (dir, digest) in notes.filter(|_| has_notes) {
                if self.notes_digest(dir).ok() != Some(*digest) {
                    edited.push(dir.to_string());
                }
            }
        }
        let mut problems: Vec<_> = edited.into_iter().map(Problem::Edited).collect();
        problems.extend(self.problems_of_reports());
        let stored = Manifest::of_workspace(&seed.root, &Default::default());
        let added = stored
            .files
            .keys()
            .filter(|path| !seed.manifest.files.contains_key(path));
        problems.extend(added.map(|path| Problem::Added(format!("seed/{path}"))));
        problems.extend(
            self.has_other_figures(journal, summary)
                .then_some(Problem::OtherFigures),
        );
        Ok(problems)
    }

    fn problems_of_reports(&self) -> Vec<Problem> {
        let has_digests = self.path().join(REPORT_DIGESTS).exists();
        let problem = |name| {
            if has_digests {
                Problem::Edited(name)
            } else {
                Problem::Damaged(format!(
                    "{name} cannot be checked: {REPORT_DIGESTS} is missing"
                ))
            }
        };
        self.edited_reports().map(problem).collect()
    }

    fn has_other_figures(&self, journal: &Journal, summary: &Value) -> bool {
        let Ok(bytes) = fs::read(self.path().join("summary.json")) else {
            return false;
        };
        let stored: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        // A resume that was killed leaves the summary of the session before it.
        if stored["status"] == "incomplete" && journal.sessions.len() > 1 {
            return false;
        }
        let agree =
            |list: &str, keys: &[&str]| cells(&stored[list], keys) == cells(&summary[list], keys);
        // The release that wrote format 1 counted a provider's failures in its savings.
        let has_faults = journal
            .requests
            .iter()
            .any(|request| request.is_providers_fault());
        let savings_may_differ = journal.header.format < FORMAT && has_faults;
        let savings_agree =
            agree("savings", &SAVING_FIGURES) && agree("cap_savings", &SAVING_FIGURES);
        !(agree("trials", &TRIAL_FIGURES)
            && (savings_agree || savings_may_differ)
            && stored["spent"]["tokens"] == summary["spent"]["tokens"])
    }
}

fn cells<'a>(rows: &'a Value, keys: &[&str]) -> Vec<&'a Value> {
    let rows = rows.as_array().into_iter().flatten();
    // These follow from the other figures, by rules that a later release may correct.
    let derived = ["cost_per_solved_usd", "cost_adjusted_usd"];
    let rows = rows.filter(|row| !derived.iter().any(|metric| row["metric"] == *metric));
    rows.flat_map(|row| keys.iter().map(move |key| &row[key]))
        .collect()
}
