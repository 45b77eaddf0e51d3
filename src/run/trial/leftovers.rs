//! What node runs change in a shared workspace beside their own items.
//!
//! Nothing says which run made such a change, so it is journalled as the trial's, whenever a run
//! ends. A resumed trial then has all that its finished runs did. It may also have a change that a
//! run beside them had made before it was killed.
//!
//! Finding these changes takes a look at the whole tree, during which no run can begin or end.
//! The clock leaves that time out. So if short runs queued for their scans, few would really run at
//! once, and each would seem faster than it is at the trial's cap. Their scans are therefore put
//! off, and one later look serves many runs.

use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use crate::job::files::Manifest;
use crate::model::{Change, ItemId};

/// A file's times come from a clock that moves in ticks.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(20);
/// A look at so few files takes less time than it does to start a process.
const SMALL_TREE: usize = 100;
/// In a larger tree, looking takes about one part in so many of the time.
const SCAN_TIME_RATIO: u32 = 10;
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);

/// What the journal knows of a shared workspace, and when it is next scanned.
pub struct WorkspaceScanner {
    /// The workspace as the journal knows it.
    pub known: Manifest,
    /// The items of the runs that have no outcome yet, once for each such run.
    running_items: Vec<ItemId>,
    /// When the runs that will never have one were at work.
    cut_off: Vec<Range<SystemTime>>,
    /// How long the last look took. `None` before the first.
    scan_time: Option<Duration>,
    /// A run has finished since the last look.
    is_scan_deferred: bool,
}

impl WorkspaceScanner {
    pub fn new(known: Manifest) -> Self {
        Self {
            known,
            running_items: Vec::new(),
            cut_off: Vec::new(),
            scan_time: None,
            is_scan_deferred: false,
        }
    }

    pub fn begin(&mut self, items: &[ItemId]) {
        self.running_items.extend_from_slice(items);
    }

    /// A run has finished, and its own changes go into the journal with it.
    pub fn finish(&mut self, items: &[ItemId], journalled: &[Change]) {
        let mut left: std::collections::HashSet<_> = items.iter().collect();
        self.running_items.retain(|item| !left.remove(item));
        self.known.apply(journalled);
        self.is_scan_deferred = true;
    }

    pub fn cut_off(&mut self, span: Range<SystemTime>) {
        self.cut_off.push(span);
    }

    /// Whether a scan after every node run is cheap enough, with `cap` runs of this length at once.
    pub fn can_afford_scan(&self, run_time: Duration, cap: u32) -> bool {
        let is_brief = |look: Duration| look * SCAN_TIME_RATIO <= run_time / cap;
        self.known.files.len() <= SMALL_TREE || self.scan_time.is_none_or(is_brief)
    }

    pub fn is_scan_deferred(&self) -> bool {
        self.is_scan_deferred
    }

    /// How long a look that is put off has to wait.
    pub fn pause(&self) -> Duration {
        SHORTEST_PAUSE.max(self.scan_time.unwrap_or_default() * SCAN_TIME_RATIO)
    }

    pub fn note_scan(&mut self, began: Instant, found: &[Change]) {
        self.known.apply(found);
        self.scan_time = Some(began.elapsed());
        self.is_scan_deferred = false;
    }

    /// A change that may come from a run that was cut off may be half done, and is dropped with it.
    pub fn is_settled(&self, change: &Change, root: &Path) -> bool {
        // A deleted file shows in the time of its folder.
        let file = change.path.under(root);
        let found = file
            .ancestors()
            .find_map(|path| path.symlink_metadata().ok());
        let touched = found.map(|metadata| {
            UNIX_EPOCH + Duration::new(metadata.ctime() as u64, metadata.ctime_nsec() as u32)
        });
        let is_outside = |span: &Range<SystemTime>| {
            touched
                .is_some_and(|touched| touched + FILE_CLOCK_LAG < span.start || span.end < touched)
        };
        !self.running_items.contains(&change.path.id()) && self.cut_off.iter().all(is_outside)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Entry, FileKind, Hash, RelPath};

    /// After a look that took a second.
    fn watch_of(files: usize) -> WorkspaceScanner {
        let entry = Entry {
            kind: FileKind::File,
            hash: Hash::of(""),
        };
        let file = |number: usize| (RelPath::walked(number.to_string()), entry);
        let mut scanner = WorkspaceScanner::new(Manifest {
            files: (0..files).map(file).collect(),
            ..Manifest::default()
        });
        scanner.scan_time = Some(Duration::from_secs(1));
        scanner
    }

    #[test]
    fn runs_wait_for_their_own_looks_only_if_those_take_a_tenth_of_the_time() {
        let scanner = watch_of(1000);
        assert!(scanner.can_afford_scan(Duration::from_secs(10), 1));
        assert!(!scanner.can_afford_scan(Duration::from_secs(9), 1));
        assert!(scanner.can_afford_scan(Duration::from_secs(160), 16));
        assert!(!scanner.can_afford_scan(Duration::from_secs(159), 16));
        assert_eq!(scanner.pause(), Duration::from_secs(10));
    }

    #[test]
    fn a_small_tree_is_looked_at_after_every_run() {
        assert!(watch_of(100).can_afford_scan(Duration::ZERO, 16));
        assert!(!watch_of(101).can_afford_scan(Duration::ZERO, 16));
    }
}
