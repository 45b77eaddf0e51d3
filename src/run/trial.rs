//! One trial from top to bottom: a fresh workspace, the clock, the walk, the verdict.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use super::Error;
use super::dispatch::{Walked, walk};
use super::session::Session;
use crate::arm::Arm;
use crate::corpus::{Contents, Globs, Manifest, Seed, apply};
use crate::journal::{
    self, AgentKind, Change, Event, Micros, NodeRun, RunFolder, TrialEnd, TrialId, TrialStart, random_id,
};
use crate::process::Cancel;
use crate::schedule::Ending;

pub struct Trial {
    pub session: Arc<Session>,
    pub id: TrialId,
    pub workspace: PathBuf,
    pub nonce: String,
    pub origin: Instant,
    /// Ends the running nodes when the harness cannot go on.
    pub cancel: Cancel,
    litter: Globs,
}

/// What `changes` left behind, from the run folder.
pub fn stored_contents<'a>(
    folder: &RunFolder,
    changes: impl IntoIterator<Item = &'a Change>,
) -> Result<Contents, journal::Error> {
    changes
        .into_iter()
        .filter_map(|change| change.after)
        .map(|entry| Ok((entry.hash, folder.object(entry.hash)?)))
        .collect()
}

impl Trial {
    /// `earlier` are the node runs that other sessions finished. None of them is run again.
    pub fn run(
        session: &Arc<Session>,
        id: TrialId,
        earlier: Vec<NodeRun>,
        progress: &dyn Fn((usize, usize), f64),
    ) -> Result<(), Error> {
        let (judge, journal) = (&session.prepared.judge, &session.journal);
        progress((0, 0), 0.0);
        let workspace = judge.fresh_copy()?;
        let replayed = || earlier.iter().flat_map(NodeRun::changes);
        apply(&workspace.0, replayed(), &stored_contents(&session.folder, replayed())?)?;
        journal.write(&Event::TrialStart(TrialStart { trial: id }))?;

        let (trial, calendar) = (Arc::new(Self::new(session, id, workspace.0.clone())?), SystemTime::now());
        let Walked { endings, editors } = walk(&trial, earlier, progress)?;
        let wall = Micros::since(trial.origin);
        let slept = Micros::from(calendar.elapsed().unwrap_or_default()) - wall;

        session.prepared.scratch.kill_strays();
        session.runtime.block_on(session.meter.settle());
        let (changes, contents) = trial.changes_since(&judge.seed.manifest, |_| true)?;
        let mut verdict = judge.verdict(&changes, &contents, Some(&editors))?;
        verdict.behaviour.iter_mut().for_each(|check| check.output = session.prepared.keys.redact(&check.output));
        let ended = |how| {
            session.items.iter().zip(&endings).filter(|(_, own)| **own == how).map(|(item, _)| item.clone()).collect()
        };
        let (failed, halted) = (ended(Ending::Failed), ended(Ending::Halted));
        Ok(journal.write(&Event::TrialEnd(TrialEnd { trial: id, wall, slept, failed, halted, changes, verdict }))?)
    }

    /// Starts the clock.
    fn new(session: &Arc<Session>, id: TrialId, workspace: PathBuf) -> Result<Self, Error> {
        let agents = session.header.settings.agents.values();
        let litter =
            agents.flat_map(|agent| if let AgentKind::Cli(preset) = &agent.kind { &preset.litter[..] } else { &[] });
        let (litter, cancel) = (Globs::new(&litter.collect::<Vec<_>>())?, session.cancel.child());
        Ok(Self { session: session.clone(), id, workspace, nonce: random_id(), cancel, litter, origin: Instant::now() })
    }

    pub fn arm(&self) -> &Arm {
        &self.session.prepared.arms[self.id.arm]
    }

    pub fn manifest(&self) -> Manifest {
        Manifest::of_workspace(&self.workspace, &Globs::default())
    }

    /// The workspace's changes, less the CLIs' litter, with their contents, which are also stored.
    pub fn changes_since(
        &self,
        before: &Manifest,
        wanted: impl Fn(&Change) -> bool,
    ) -> Result<(Vec<Change>, Contents), Error> {
        let mut changes = before.changes_to(&self.manifest());
        changes.retain(|change| wanted(change) && !(change.before.is_none() && self.litter.matches(&change.path)));
        let contents = Seed::collect(&self.workspace, &mut changes);
        contents.values().try_for_each(|content| self.session.folder.store(content).map(drop))?;
        Ok((changes, contents))
    }
}
