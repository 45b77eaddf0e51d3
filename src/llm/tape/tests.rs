//! A tape gives back what was recorded, and only to a request that asks the same.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::recorder::{self, Journalled};
use super::*;
use crate::analysis::tests::staging::{FIRST, header};
use crate::model::{Api, Hash, TrialId};

fn question(turns: &[&str], temperature: f64) -> Question {
    let messages = Vec::from_iter(
        turns
            .iter()
            .map(|text| json!({ "role": "user", "content": text })),
    );
    Question::new(
        Api::Chat,
        "m",
        &json!({ "messages": messages, "temperature": temperature }),
    )
}

fn origin() -> RequestOrigin {
    RequestOrigin {
        repeat: 1,
        arm: None,
        item: None,
        cap: None,
        node: None,
        server: None,
    }
}

fn recording(turns: &[&str], reply: &str) -> Recording {
    let body = json!({
        "model": "m",
        "choices": [{ "message": { "role": "assistant", "content": reply }, "finish_reason": "stop" }],
        "usage": { "prompt_tokens": 7, "completion_tokens": 2 },
    });
    Recording {
        id: Hash::of(reply),
        question: question(turns, 0.0),
        place: origin(),
        answer: serde_json::from_value(
            json!({ "api": "chat", "status": 200, "body": body.to_string(), "simulated": false }),
        )
        .unwrap(),
        has_all_settings: true,
        is_spare: false,
        counted_in: None,
    }
}

/// A conversation of two turns. Gives what its journal would say.
fn record(path: &Path) -> HashMap<u64, Journalled> {
    let recorder = Recorder::new(path.into());
    let recordings = [
        recording(&["first turn"], "one"),
        recording(&["first turn", "second turn"], "two"),
    ];
    let add = |(request, recording)| {
        let digest = Some(recorder.add(request, recording).unwrap());
        (
            request,
            Journalled {
                counted_in: Some(FIRST),
                digest,
            },
        )
    };
    (0..).zip(recordings).map(add).collect()
}

fn turns(path: &Path, requests: &HashMap<u64, Journalled>) -> Result<Vec<usize>, Error> {
    let mut turns = Vec::new();
    recorder::read(path, requests, &mut |recording| {
        turns.push(recording.question.messages.len())
    })?;
    Ok(turns)
}

#[test]
fn a_message_is_stored_once_a_torn_end_is_dropped_and_an_edit_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tape.jsonl");
    let requests = record(&path);
    let text = fs::read_to_string(&path).unwrap();
    assert_eq!(text.matches("first turn").count(), 1);
    assert_eq!(turns(&path, &requests).unwrap(), [1, 2]);

    fs::write(&path, &text[..text.len() - 5]).unwrap();
    assert_eq!(turns(&path, &requests).unwrap(), [1]);
    fs::write(&path, text.replace("second turn", "other turn")).unwrap();
    assert!(matches!(turns(&path, &requests), Err(Error::Edited(_))));
}

#[test]
fn a_portable_recording_answers_once_in_a_trial_and_only_the_same_request() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tape.jsonl");
    let line: Value = line(&recording(&["Is it raining?"], "yes")).unwrap();
    fs::write(&path, format!("{line}\n")).unwrap();
    let mut settings = header().settings;
    settings.tapes.replay = vec![path.display().to_string()];
    let index = ReplayIndex::load(&settings).unwrap();

    let ask = |text, temperature, arm| {
        let wanted = Wanted {
            question: &question(&[text], temperature),
            api: Api::Chat,
            trial: TrialId { arm, ..FIRST },
            place: &origin(),
            simulated: false,
        };
        let found = index
            .draw(&wanted)
            .ok_or_else(|| index.explain_miss(&wanted))?;
        Ok::<_, String>(found.answer.reply().unwrap().text)
    };
    assert!(
        ask("Is it raining?", 0.7, 0)
            .unwrap_err()
            .contains("`temperature`")
    );
    assert!(
        ask("Is it snowing?", 0.0, 0)
            .unwrap_err()
            .contains("raining")
    );
    assert_eq!(ask("Is it raining?", 0.0, 0).unwrap(), "yes");
    assert!(
        ask("Is it raining?", 0.0, 0)
            .unwrap_err()
            .contains("already answered")
    );
    assert_eq!(ask("Is it raining?", 0.0, 1).unwrap(), "yes");
}
