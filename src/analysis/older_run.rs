//! An arm of a new run against the same arm of an old one, as a run of two arms that is decided like any other.

use std::collections::BTreeSet;

use super::record::{Error, Record};
use super::stats::metric::Metric;
use crate::llm::tape::each_recording;
use crate::model::Hash;

/// Each run comes with the arm's index in it. They must have the same items.
pub fn side_by_side(
    (old, old_arm): (&Record, usize),
    (new, arm): (&Record, usize),
) -> Result<Record, Error> {
    new.with_table(new.results.against(arm, &old.results, old_arm), new.rows()?)
}

/// The recordings that answered an arm, or that it made.
fn recordings((record, arm): (&Record, usize)) -> BTreeSet<Hash> {
    let of_arm = record
        .arm_requests()
        .filter(|(of, request)| *of == arm && request.owner.is_some());
    let mut ids: BTreeSet<_> = of_arm
        .filter_map(|(_, request)| Some(request.start.replayed.as_ref()?.recording))
        .collect();
    // A run without a tape made no recording.
    let _ = each_recording(record.folder.path(), |recording| {
        let is_of_arm = recording.place.arm.as_ref() == Some(&record.arms[arm].name)
            && recording.place.node.as_deref() != Some(crate::model::Settings::JUDGE);
        ids.extend((is_of_arm && !recording.is_spare).then_some(recording.id));
    });
    ids
}

/// Whether the new arm only replayed the old one's requests, to the same scores. `both` is [`side_by_side`] of them.
pub fn is_unchanged(old: (&Record, usize), new: (&Record, usize), both: &super::Summary) -> bool {
    let of_arm = |name: &String| {
        let trials = both.trials.iter().filter(|trial| trial.arm == *name);
        let items = trials.flat_map(|trial| trial.by_item.iter());
        Vec::from_iter(items.map(|item| {
            (
                item.score,
                Metric::Requests.of_item(item),
                Metric::Tokens.of_item(item),
            )
        }))
    };
    let replayed = recordings(new);
    !replayed.is_empty()
        && replayed == recordings(old)
        && of_arm(&both.arms[0]) == of_arm(&both.arms[1])
}
