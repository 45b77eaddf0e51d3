//! The hold-out as a run of two arms, put together from what the source run stored.
//!
//! The router's arm has, for each row, the calls and the score of the arm that it sends the row to.

use std::collections::{HashMap, HashSet};

use super::examples::Pair;
use crate::analysis::Record;
use crate::error::Error;
use crate::model::{ArmLabels, ItemId, Journal, Row, StoredArm, TrialId, TrialRecord};
use crate::router::Decides;

pub const ROUTED: &str = "routed";

/// Adds to the journal's last trial what `source` did for these items.
fn take(
    journal: &mut Journal,
    from: &Journal,
    source: &TrialRecord,
    items: &HashSet<&ItemId>,
    prefix: &str,
) {
    let place = journal.trials.len() - 1;
    let trial = &mut journal.trials[place];
    let mut moved = HashMap::new();
    for (old, run) in source.nodes.iter().enumerate().filter(|(_, run)| {
        run.key
            .item
            .as_ref()
            .is_some_and(|item| items.contains(item))
    }) {
        moved.insert(old, trial.nodes.len());
        let mut run = run.clone();
        run.trial = trial.id;
        run.key.node = format!("{prefix}{}", run.key.node).into();
        trial.nodes.push(run);
    }
    for request in source
        .requests
        .iter()
        .map(|request| &from.requests[*request])
    {
        let Some(node) = request.owner.and_then(|(_, node)| moved.get(&node)) else {
            continue;
        };
        let mut request = request.clone();
        request.owner = Some((place, *node));
        request.start.trial = trial.id;
        request.start.node.insert_str(0, prefix);
        trial.requests.push(journal.requests.len());
        journal.requests.push(request);
    }
    let scores = source
        .scores
        .iter()
        .filter(|(item, _)| items.contains(item));
    trial
        .scores
        .extend(scores.map(|(item, score)| (item.clone(), score.clone())));
    if let Some((end, from)) = trial.end.as_mut().zip(source.end.as_ref()) {
        for (list, from) in [
            (&mut end.failed, &from.failed),
            (&mut end.halted, &from.halted),
        ] {
            list.retain(|item| !items.contains(item));
            list.extend(from.iter().filter(|item| items.contains(item)).cloned());
        }
    }
}

fn empty_trial(like: &TrialRecord, arm: usize) -> TrialRecord {
    let id = TrialId {
        arm,
        repeat: 1,
        ..like.id
    };
    let mut end = like.end.clone();
    if let Some(end) = &mut end {
        (end.trial, end.failed, end.halted) = (id, Vec::new(), Vec::new());
    }
    TrialRecord {
        id,
        session: like.session,
        // Its parts ran at different times, so it has no wall clock.
        resumed: true,
        nodes: Vec::new(),
        carried_over: 0,
        requests: Vec::new(),
        routes: Vec::new(),
        leftovers: Vec::new(),
        spoiled: Vec::new(),
        scores: Default::default(),
        end,
    }
}

/// `kept` says for each of the hold-out's rows whether it stays with the cheap arm.
pub fn composed(
    source: &Record,
    pair: &Pair,
    decides: Decides,
    kept: &[bool],
    rows: Vec<Row>,
) -> Result<Record, Error> {
    let from = &source.journal;
    let items = |is_wanted: fn(bool) -> bool| {
        let wanted = pair
            .holdout
            .iter()
            .zip(kept)
            .filter(|(_, is_kept)| is_wanted(**is_kept));
        wanted
            .map(|(row, _)| &source.findings.0[row.place].0)
            .collect::<HashSet<_>>()
    };
    let (all, cheap, sent) = (
        items(|_| true),
        items(|is_kept| is_kept),
        items(|is_kept| !is_kept),
    );
    let mut header = from.header.clone();
    header.items.retain(|(item, _)| all.contains(item));
    (header.shard, header.earlier_comparisons) = (None, Vec::new());
    let settings = &mut header.settings;
    settings.arms = vec![
        settings.arms[0].clone(),
        StoredArm {
            name: ROUTED.into(),
            ..settings.arms[pair.arm].clone()
        },
    ];
    (settings.repeat, settings.rounds, settings.item_shards) = (1, None, None);
    settings.caps.truncate(1);

    let [baseline, other] = pair.trials.map(|trial| &from.trials[trial]);
    let mut journal = Journal {
        header,
        sessions: from.sessions.clone(),
        trials: vec![empty_trial(baseline, 0)],
        requests: Vec::new(),
        rounds: Vec::new(),
        stop: None,
        later_prices: from.later_prices.clone(),
    };
    take(&mut journal, from, baseline, &all, "");
    journal.trials.push(empty_trial(other, 1));
    take(
        &mut journal,
        from,
        other,
        if decides == Decides::After {
            &all
        } else {
            &cheap
        },
        "",
    );
    take(&mut journal, from, baseline, &sent, "baseline/");

    let mut record = Record::new(source.folder.clone(), journal, rows)?;
    let hashes = source.answer_hashes();
    let hashes_of = |trial_of: &dyn Fn(bool) -> usize| {
        pair.holdout
            .iter()
            .zip(kept)
            .map(|(row, is_kept)| hashes[trial_of(*is_kept)][row.place])
            .collect()
    };
    record.answer_hashes = vec![
        hashes_of(&|_| pair.trials[0]),
        hashes_of(&|is_kept| pair.trials[usize::from(is_kept)]),
    ]
    .into();
    if let Some(labels) = source
        .labels
        .get(&source.arms[pair.arm].name)
        .filter(|labels| labels.owed() == 0)
    {
        let mut by_item = labels.by_item.clone();
        by_item.retain(|item, _| cheap.contains(item));
        let batch_ends = vec![by_item.len(); labels.batch_ends.len()];
        record.labels.insert(
            ROUTED.into(),
            ArmLabels {
                by_item,
                batch_ends,
            },
        );
    }
    Ok(record)
}
