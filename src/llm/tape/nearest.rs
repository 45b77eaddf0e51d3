//! Saying how a request differs from the recording that is most like it.

use std::path::Path;

use regex::Regex;

use super::recording::Wanted;
use super::source::each_recording;

/// How many characters are shown before the first difference, and in all.
const BEFORE: usize = 24;
const SHOWN: usize = 80;

fn shared(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).count()
}

/// Reads the sources again, since the replay index keeps no messages and a miss ends the run.
pub fn difference(sources: &[String], wanted: &Wanted, ignore: &[Regex]) -> String {
    let asked = Vec::from_iter(wanted.question.texts(ignore)).join("\n");
    let mut best: Option<(_, String, String, usize)> = None;
    for source in sources {
        // A source that can no longer be read only makes this less exact.
        let _ = each_recording(Path::new(source), |recording| {
            let text = Vec::from_iter(recording.question.texts(ignore)).join("\n");
            let start = shared(text.chars(), asked.chars());
            let end = shared(text.chars().rev(), asked.chars().rev());
            let is_same_model = recording.question.model == wanted.question.model;
            let is_same_item =
                recording.place.item.is_some() && recording.place.item == wanted.place.item;
            let rank = (text == asked, is_same_model, is_same_item, start + end);
            if best.as_ref().is_none_or(|(known, ..)| rank > *known) {
                best = Some((rank, recording.question.model, text, start));
            }
        });
    }
    let Some((_, model, text, start)) = best else {
        return "the tapes can no longer be read".into();
    };
    if model != wanted.question.model {
        return format!(
            "the nearest is of the model {model}, and not {}",
            wanted.question.model
        );
    }
    let excerpt = |text: &str| -> String {
        text.chars()
            .skip(start.saturating_sub(BEFORE))
            .take(SHOWN)
            .collect()
    };
    format!(
        "the nearest has {:?} where the request has {:?}",
        excerpt(&text),
        excerpt(&asked)
    )
}
