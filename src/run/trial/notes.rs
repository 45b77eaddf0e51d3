//! A node run's prompt, result and diff, as files that a person can browse.

use serde_json::json;

use super::trial_context::TrialContext;
use crate::graph::node::Done;
use crate::llm::meter::Keys;
use crate::model::{Change, Hash, RelPath, TaskKey};
use crate::run::error::Error;
use crate::store::stored_diff;
use crate::store::{RunFolder, slug};

/// An agent is never given a key, but it can come across one.
pub fn redact(done: &mut Done, keys: &Keys) {
    if !keys.could_leak() {
        return;
    }
    match &mut done.result {
        Ok(fields) => {
            *fields = serde_json::from_str(&keys.redact(&json!(fields).to_string()))
                .unwrap_or(fields.clone())
        }
        Err(failure) => failure.message = keys.redact(&failure.message),
    }
    for bytes in done
        .notes
        .iter_mut()
        .map(|(_, bytes)| bytes)
        .chain(&mut done.conversation)
    {
        *bytes = keys.redact_bytes(std::mem::take(bytes));
    }
}

/// The folder and its digest. A command that had nothing to show gets none.
pub fn write(
    trial_context: &TrialContext,
    key: &TaskKey,
    done: &mut Done,
    changes: &[Change],
) -> Result<Option<(RelPath, Hash)>, Error> {
    let run_context = &trial_context.run_context;
    let mut files = std::mem::take(&mut done.notes);
    if !changes.is_empty() {
        let diffs: String = changes
            .iter()
            .map(|change| stored_diff(&run_context.folder, change))
            .collect();
        files.push(("change.diff", diffs.into_bytes()));
    }
    if files.is_empty() {
        return Ok(None);
    }
    files.push(match &done.result {
        Ok(fields) => ("result.json", format!("{:#}\n", json!(fields)).into_bytes()),
        Err(failure) => ("failure.txt", format!("{}\n", failure.message).into_bytes()),
    });
    // Slugs can collide, so an item's carries its number and an odd node name a digest.
    let number = |item| run_context.items.binary_search(item).unwrap_or_default() + 1;
    let item = key.item.as_ref().map_or("corpus".into(), |item| {
        format!("{:03}-{}", number(item), slug(item.as_str()))
    });
    let mut name = slug(&key.node);
    if name.to_lowercase() != *key.node || name.contains('.') {
        name += &format!("-{:.6}", Hash::of(&*key.node).to_string());
    }
    if key.step != [1, 0, 0] {
        name.extend(key.step.iter().map(|step| format!(".{step}")));
    }
    let dir = RelPath::walked(format!(
        "{}/{item}/{name}",
        RunFolder::trial_dir(trial_context.id, &trial_context.arm().name)
    ));
    Ok(Some((
        dir.clone(),
        run_context.folder.put_notes(&dir, files)?,
    )))
}
