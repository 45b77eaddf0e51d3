//! A run folder gives back what was written, and says so when it cannot.

use std::fs;
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::analysis::tests::staging::*;
use crate::model::*;

fn written(header: &Header, events: Vec<Event>) -> (RunFolder, TempDir) {
    let parent = tempfile::tempdir().unwrap();
    let folder = RunFolder::at(parent.path().join("run"));
    let writer = folder.create().unwrap();
    folder.begin(&writer, header).unwrap();
    events.iter().for_each(|event| writer.write(event).unwrap());
    fs::create_dir(folder.seed()).unwrap();
    folder.put("seed.json", b"{}").unwrap();
    (folder, parent)
}

fn one_trial() -> (RunFolder, TempDir) {
    let events = [
        vec![session("first")],
        Draft::of_rows(&[(10, 1.0), (20, 0.0)]).events(FIRST),
    ];
    written(&header_of_rows(2), events.concat())
}

fn edit_journal(folder: &RunFolder, edit: impl FnOnce(String) -> String) {
    let text = fs::read_to_string(folder.journal_path()).unwrap();
    fs::write(folder.journal_path(), edit(text)).unwrap();
}

fn damage(folder: &RunFolder) -> String {
    match folder.read() {
        Err(Error::Damaged { why, .. }) => why,
        other => panic!("it is not damaged: {:?}", other.err()),
    }
}

#[test]
fn events_are_sorted_into_trials_and_each_request_finds_its_node_run() {
    let (folder, _parent) = one_trial();
    let journal = folder.read().unwrap();
    assert!(journal.header.settings == header_of_rows(2).settings);
    let owners = Vec::from_iter(journal.requests.iter().map(|request| request.owner));
    assert_eq!(owners, [Some((0, 0)), Some((0, 1))]);
    assert_eq!(journal.requests[1].buckets().input, 20);
    assert_eq!(journal.trials[0].scores[&row(1)].value, Some(0.0));
    assert_eq!(journal.trials[0].final_states.len(), 2);
}

#[test]
fn a_torn_last_line_is_dropped_and_the_journal_goes_on_from_the_one_before() {
    let (folder, _parent) = one_trial();
    edit_journal(&folder, |text| text[..text.len() - 9].into());
    let (journal, writer) = folder.reopen().unwrap();
    assert!(journal.trials[0].end.is_none());
    writer.write(&session("second")).unwrap();
    writer
        .write(&Event::TrialStart(TrialStart { trial: FIRST }))
        .unwrap();
    let trial = &folder.read().unwrap().trials[0];
    assert_eq!(
        (trial.resumed, trial.session, trial.nodes.len()),
        (true, 1, 2)
    );
}

#[test]
fn an_edited_or_lost_line_is_named_and_other_line_ends_are_no_edit() {
    let (folder, _parent) = one_trial();
    edit_journal(&folder, |text| text.replace('\n', "\r\n"));
    assert_eq!(folder.read().unwrap().requests.len(), 2);
    edit_journal(&folder, |text| text.replace("\"input\":20", "\"input\":2"));
    assert!(damage(&folder).starts_with("line 7"));
    edit_journal(&folder, |text| {
        text.split_inclusive('\n')
            .filter(|line| !line.contains("trial_start"))
            .collect()
    });
    assert!(damage(&folder).starts_with("line 3"));
}

#[test]
fn a_folder_has_one_writer_and_is_never_overwritten() {
    let (folder, _parent) = one_trial();
    assert!(matches!(folder.create(), Err(Error::Occupied(..))));
    let _first = folder.reopen().unwrap();
    assert!(matches!(folder.reopen(), Err(Error::Locked(_))));
}

#[test]
fn an_object_is_held_to_its_name() {
    let (folder, _parent) = one_trial();
    let hash = folder.store(b"content").unwrap();
    assert_eq!(folder.object(hash).unwrap(), b"content");
    folder.put(&format!("objects/{hash}"), b"edited").unwrap();
    assert!(matches!(folder.object(hash), Err(Error::Damaged { .. })));
}

#[test]
fn of_two_folders_with_one_block_the_finished_one_counts_and_both_were_paid() {
    let stopped = Draft::costing(7).with(|trial| trial.end = None);
    let [(one, _one), (other, parent)] = [("one", stopped), ("other", Draft::costing(100))]
        .map(|(id, draft)| written(&header(), [vec![session(id)], draft.events(FIRST)].concat()));
    let merged = RunFolder::at(parent.path().join("merged"));
    merge(&[one.clone(), other, one], &merged).unwrap();
    let journal = merged.read().unwrap();
    let requests = Vec::from_iter(
        journal
            .requests
            .iter()
            .map(|request| (request.buckets().input, request.owner)),
    );
    assert_eq!(requests, [(7, None), (100, Some((0, 0)))]);
    assert_eq!(journal.trials.len(), 1);
}

#[test]
fn a_run_from_before_format_4_gets_the_final_states_that_its_scores_were_given_for() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let journal = RunFolder::at(fixtures.join("format-2/search"))
        .read()
        .unwrap();
    assert!(!journal.trials.is_empty());
    for trial in &journal.trials {
        assert!(trial.final_states.keys().eq(trial.scores.keys()));
        for (item, score) in &trial.scores {
            let FinalState::Done(state) = &trial.final_states[item] else {
                panic!("{item} failed");
            };
            assert_eq!(state.get("reply"), Some(&json!(score.remark)));
        }
    }
}
