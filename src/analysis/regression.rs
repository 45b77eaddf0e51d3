//! An arm of a new run against the same arm of an old one, as a run of two arms that is decided like any other.

use std::collections::BTreeSet;

use super::record::{Error, Record};
use crate::llm::tape::each_recording;
use crate::model::{Hash, Journal, TrialId};

/// Adds one arm's trials at its first cap as the arm at `place`, up to the journal's number of repeats.
fn take(journal: &mut Journal, source: &Record, arm: usize, place: usize) {
    let from = &source.journal;
    let settings = &mut journal.header.settings;
    let mut stored = from.header.settings.arms[arm].clone();
    // The two runs may give one name to different agents.
    for named in source.arms[arm].agents() {
        let own = format!("{named} {place}");
        settings.agents.insert(
            own.clone(),
            from.header.settings.agents[stored.variant.agent(named)].clone(),
        );
        stored.variant.agents.insert(named.into(), own);
    }
    if place == 0 {
        stored.name.insert_str(0, "the old ");
    }
    settings.arms.push(stored);
    let (cap, repeats) = (settings.caps[0], settings.repeat);
    let is_wanted = |id: TrialId| {
        (id.arm, id.cap) == (arm, from.header.settings.caps[0]) && id.repeat <= repeats
    };
    for trial in from.trials.iter().filter(|trial| is_wanted(trial.id)) {
        let mut trial = trial.clone();
        let id = TrialId {
            arm: place,
            cap,
            ..trial.id
        };
        // The runs were not side by side, so their wall clocks say nothing.
        (trial.id, trial.session, trial.resumed) = (id, 0, true);
        trial.nodes.iter_mut().for_each(|run| run.trial = id);
        trial.routes.iter_mut().for_each(|route| route.trial = id);
        trial.end.iter_mut().for_each(|end| end.trial = id);
        for index in &mut trial.requests {
            let mut request = from.requests[*index].clone();
            (request.start.trial, request.session) = (id, 0);
            request.owner = request.owner.map(|(_, node)| (journal.trials.len(), node));
            *index = journal.requests.len();
            journal.requests.push(request);
        }
        journal.trials.push(trial);
    }
}

/// Each run comes with the arm's place in it. They must have the same items.
pub fn side_by_side(old: (&Record, usize), new: (&Record, usize)) -> Result<Record, Error> {
    let mut header = new.0.journal.header.clone();
    (header.shard, header.earlier_comparisons) = (None, Vec::new());
    let settings = &mut header.settings;
    (
        settings.arms,
        settings.agents,
        settings.rounds,
        settings.item_shards,
    ) = Default::default();
    settings.repeat = settings.repeat.min(old.0.journal.header.settings.repeat);
    settings.caps.truncate(1);
    let mut journal = Journal {
        header,
        sessions: new.0.journal.sessions.clone(),
        trials: Vec::new(),
        requests: Vec::new(),
        rounds: Vec::new(),
        stop: None,
        later_prices: new.0.journal.later_prices.clone(),
    };
    take(&mut journal, old.0, old.1, 0);
    take(&mut journal, new.0, new.1, 1);
    Record::new(new.0.folder.clone(), journal, new.0.rows()?)
}

/// The recordings that answered an arm, or that it made.
fn recordings((record, arm): (&Record, usize)) -> BTreeSet<Hash> {
    let of_arm = record
        .journal
        .requests
        .iter()
        .filter(|request| request.owner.is_some() && request.start.trial.arm == arm);
    let mut ids: BTreeSet<_> = of_arm
        .filter_map(|request| Some(request.start.replayed.as_ref()?.recording))
        .collect();
    // A run without a tape made no recording.
    let _ = each_recording(record.folder.path(), |recording| {
        let is_own = recording.place.arm.as_ref() == Some(&record.arms[arm].name)
            && recording.place.node.as_deref() != Some(crate::model::Settings::JUDGE);
        ids.extend((is_own && !recording.is_spare).then_some(recording.id));
    });
    ids
}

/// Whether the new arm only replayed the old one's requests, to the same scores. `both` is [`side_by_side`] of them.
pub fn is_unchanged(old: (&Record, usize), new: (&Record, usize), both: &super::Summary) -> bool {
    let of_arm = |name: &String| {
        let trials = both.trials.iter().filter(|trial| trial.arm == *name);
        let items = trials.flat_map(|trial| &trial.by_item);
        Vec::from_iter(items.map(|item| (item.score, item.bill.requests, item.bill.tokens)))
    };
    let replayed = recordings(new);
    !replayed.is_empty()
        && replayed == recordings(old)
        && of_arm(&both.arms[0]) == of_arm(&both.arms[1])
}
