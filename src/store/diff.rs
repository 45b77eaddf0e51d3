//! A change as a diff for a person to read. Replays use stored contents, never these.

use std::time::Duration;

use similar::TextDiff;

use super::folder::RunFolder;
use crate::job::files::read_entry;
use crate::model::{Change, Entry, FileKind};

const MAX_BYTES: usize = 1 << 20;

/// The diff of a change whose contents are in a run's seed or among its objects.
pub fn stored_diff(folder: &RunFolder, change: &Change) -> String {
    let content = |entry: Option<Entry>| {
        let hash = entry?.hash;
        let seeded = || {
            read_entry(&change.path.under(&folder.seed())).filter(|(found, _)| found.hash == hash)
        };
        folder.object(hash).ok().or_else(|| Some(seeded()?.1))
    };
    unified_diff(
        change,
        &content(change.before).unwrap_or_default(),
        &content(change.after).unwrap_or_default(),
    )
}

fn unified_diff(change: &Change, before: &[u8], after: &[u8]) -> String {
    let kind = |entry: Option<Entry>| match entry.map(|entry| entry.kind) {
        None => "absent",
        Some(FileKind::File) => "file",
        Some(FileKind::Executable) => "executable",
        Some(FileKind::Link) => "link",
        Some(FileKind::Other) => "special file",
    };
    let path = &change.path;
    let was = kind(change.before);
    let is = kind(change.after);
    let heading = if was == is {
        String::new()
    } else {
        format!("{path}: {was} -> {is}\n")
    };
    if [before, after]
        .iter()
        .any(|bytes| bytes.len() > MAX_BYTES || bytes.contains(&0))
    {
        return format!(
            "{heading}{path}: large or binary, {} -> {} bytes\n",
            before.len(),
            after.len()
        );
    }
    let before = String::from_utf8_lossy(before);
    let after = String::from_utf8_lossy(after);
    let diff = TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .diff_lines(&*before, &*after);
    format!(
        "{heading}{}",
        diff.unified_diff()
            .context_radius(2)
            .header(&format!("a/{path}"), &format!("b/{path}"))
    )
}
