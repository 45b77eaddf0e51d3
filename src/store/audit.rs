//! Whether the files of a run folder still say what its journal says.

use super::error::Error;
use super::folder::{REPORT_DIGESTS, RunFolder};
use crate::job::files::{Manifest, Seed};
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
}

impl RunFolder {
    /// A stored report is held to its digest, and not to today's figures, which may be corrected ones.
    pub fn audit(&self, journal: &Journal, seed: &Seed) -> Result<Vec<Problem>, Error> {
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
}
