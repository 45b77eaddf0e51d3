//! Joining the folders of shards into one run.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::Path;

use indexmap::IndexMap;

use super::error::{Error, at};
use super::folder::RunFolder;
use super::reader::read_events;
use super::wire;
use crate::model::{Event, Header, Journal, Session};

/// Writes one run that holds every session of `sources` once. Where two of them ran the same block,
/// the one that got further counts, and the other is kept as spend.
pub fn merge(sources: &[RunFolder], out: &RunFolder) -> Result<(), Error> {
    let journals = sources
        .iter()
        .map(RunFolder::read)
        .collect::<Result<Vec<_>, _>>()?;
    let Some(first) = journals.first() else {
        return Err(Error::NotARun(out.path().to_owned()));
    };
    for (source, journal) in sources.iter().zip(&journals) {
        if journal.header.settings.rounds.is_some() {
            return Err(Error::InRounds(source.path().to_owned()));
        }
        if let Some(why) = difference(&first.header, &journal.header) {
            let why = why + &sources[0].seed_difference(source);
            return Err(Error::Mismatch(
                sources[0].path().to_owned(),
                source.path().to_owned(),
                why,
            ));
        }
    }
    let owners = block_owners(&journals);
    let sessions = distinct_sessions(sources)?;

    let writer = out.create()?;
    copy(&sources[0].seed(), &out.seed())?;
    copy(&sources[0].seed_manifest(), &out.seed_manifest())?;
    for (index, (source, journal)) in sources.iter().zip(&journals).enumerate() {
        let kept = journal
            .trials
            .iter()
            .filter(|trial| owners[&trial.id.block()] == index);
        let dirs = kept.map(|trial| {
            RunFolder::trial_dir(trial.id, &first.header.settings.arms[trial.id.arm].name)
        });
        for dir in dirs
            .chain(["objects".into(), "tapes".into()])
            .filter(|dir| source.path().join(dir).exists())
        {
            copy(&source.path().join(&dir), &out.path().join(&dir))?;
        }
    }
    out.begin(
        &writer,
        &Header {
            // The events are copied as they are, so the oldest of them still need their migration.
            format: journals
                .iter()
                .map(|journal| journal.header.format)
                .fold(first.header.format, u32::min),
            scoring_rules: journals
                .iter()
                .map(|journal| journal.header.scoring_rules)
                .fold(first.header.scoring_rules, u32::min),
            shard: None,
            budget: first
                .header
                .budget
                .scaled(first.header.shard.map_or(1.0, |shard| shard.count.into())),
            ..first.header.clone()
        },
    )?;
    let superseded = |session: &Session| {
        let counts_in = |block: &u32, owner: &Journal| {
            let mut sessions = owner.sessions.iter();
            sessions.any(|other| other.id == session.id && !other.superseded.contains(block))
        };
        let lost = owners
            .iter()
            .filter(|(block, owner)| !counts_in(block, &journals[**owner]));
        lost.map(|(block, _)| *block).collect()
    };
    for (id, source) in sessions {
        let mut written = Ok(());
        each_event(source, |of_session, mut event| {
            if let Event::Session(session) = &mut event {
                session.superseded = superseded(session);
            }
            if of_session == id && written.is_ok() {
                written = writer.buffer(&event);
            }
        })?;
        written?;
    }
    writer.sync()
}

/// A hash of the settings with paths made relative to `base`, the experiment's folder, so that shards
/// from different checkouts can be merged.
pub fn experiment_hash(settings: &crate::model::Settings, base: &Path) -> crate::model::Hash {
    let mut text = wire::write_settings(settings).to_string();
    let base = base.canonicalize().unwrap_or_default();
    for (height, folder) in base
        .ancestors()
        .filter(|folder| folder.parent().is_some())
        .enumerate()
    {
        let quoted = serde_json::Value::from(folder.to_string_lossy()).to_string();
        text = text.replace(&quoted[1..quoted.len() - 1], &"^".repeat(height + 1));
    }
    crate::model::Hash::of(text)
}

fn difference(a: &Header, b: &Header) -> Option<String> {
    if a.fingerprint != b.fingerprint {
        return Some(format!(
            "their corpora have different fingerprints ({} and {})",
            a.fingerprint, b.fingerprint
        ));
    }
    if a.rows.map(|rows| rows.fingerprint) != b.rows.map(|rows| rows.fingerprint) {
        return Some("their rows have different fingerprints".into());
    }
    let left = wire::write_settings(&a.settings);
    let right = wire::write_settings(&b.settings);
    if let Some((key, _)) = left
        .as_object()?
        .iter()
        .find(|(key, value)| right[key] != **value)
        .filter(|_| a.experiment_hash.is_none() || a.experiment_hash != b.experiment_hash)
    {
        return Some(format!("their experiments differ in `{key}`"));
    }
    if a.tools != b.tools {
        return Some(format!(
            "they used different tools ({:?} and {:?})",
            a.tools, b.tools
        ));
    }
    (a.items != b.items).then(|| "the checker found different things in their seeds".into())
}

/// For each block, the first of the journals that got furthest with it.
fn block_owners(journals: &[Journal]) -> BTreeMap<u32, usize> {
    let mut owners = BTreeMap::new();
    for (index, journal) in journals.iter().enumerate() {
        for block in journal.trials.iter().map(|trial| trial.id.block()) {
            let progress = |journal: &Journal| {
                let trials = journal
                    .trials
                    .iter()
                    .filter(|trial| trial.id.block() == block);
                let nodes: usize = trials
                    .clone()
                    .filter(|t| t.end.is_none())
                    .map(|t| t.nodes.len() + 1)
                    .sum();
                (trials.filter(|trial| trial.end.is_some()).count(), nodes)
            };
            let owner = owners.entry(block).or_insert(index);
            if progress(journal) > progress(&journals[*owner]) {
                *owner = index;
            }
        }
    }
    owners
}

/// Gives each event after the header, with its session's id.
fn each_event(source: &RunFolder, mut take: impl FnMut(&str, Event)) -> Result<(), Error> {
    let mut id = None;
    read_events(&source.journal_path(), |event| {
        if let Event::Session(session) = &event {
            id = Some(session.id.clone());
        }
        if let Some(id) = &id {
            take(id, event);
        }
        Ok(())
    })
    .map(drop)
}

/// Each session's id, with the folder that has the longest copy of it.
fn distinct_sessions(sources: &[RunFolder]) -> Result<Vec<(String, &RunFolder)>, Error> {
    let mut longest = IndexMap::new();
    for source in sources {
        let mut lengths = IndexMap::<String, usize>::new();
        each_event(source, |id, _| *lengths.entry(id.into()).or_default() += 1)?;
        for (id, length) in lengths {
            let known = longest.entry(id).or_insert((length, source));
            if length > known.0 {
                *known = (length, source);
            }
        }
    }
    Ok(longest
        .into_iter()
        .map(|(id, (_, source))| (id, source))
        .collect())
}

fn copy(from: &Path, to: &Path) -> Result<(), Error> {
    fn tree(from: &Path, to: &Path) -> io::Result<()> {
        let kind = fs::symlink_metadata(from)?.file_type();
        if kind.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(from)?, to)
        } else if kind.is_dir() {
            fs::create_dir_all(to)?;
            fs::read_dir(from)?
                .try_for_each(|entry| entry.and_then(|e| tree(&e.path(), &to.join(e.file_name()))))
        } else if to.exists() && fs::metadata(to)?.len() >= fs::metadata(from)?.len() {
            // Of two copies of one session's tape, the longer holds the other.
            Ok(())
        } else {
            fs::copy(from, to).map(drop)
        }
    }
    tree(from, to).map_err(at(from))
}
