//! Waiting out a provider's bad day.
//!
//! A node run that the provider failed is spoiled. It has no outcome, so it neither fails its item
//! nor saves its arm anything. The trial goes on without that item, and is then passed over again
//! as if it had been resumed. The pauses between passes double until the patience is used up.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::model::ItemId;

const DEFAULT_PATIENCE: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// So many spoiled items with no success between them mean that the provider is down.
const DOWN: usize = 3;
/// Work that keeps failing after it has been billed is not paid for more often than this.
const MOST_PAID_PASSES: u32 = 3;

/// What the provider did to one pass over a trial.
#[derive(Default)]
pub struct Outage {
    /// Its last failure. `None` if it spoiled nothing.
    pub fault: Option<String>,
    pub items: BTreeSet<ItemId>,
    /// The longest wait that it asked for.
    pub asked_wait: Duration,
    /// Some spoiled work had been billed.
    pub was_billed: bool,
    /// Node runs that it served to their end.
    pub served: usize,
    /// The pass was given up before every item had had its turn.
    pub cut_short: bool,
    /// The scorer reached no verdict on some rows. Waiting does not help those.
    pub lacks_verdicts: bool,
    failures_in_a_row: usize,
}

impl Outage {
    pub fn note_served(&mut self) {
        self.served += 1;
        self.failures_in_a_row = 0;
    }

    /// An item that was spoiled before may always fail, and so says nothing of the provider.
    pub fn note_failed(&mut self, items: Vec<ItemId>, before: &BTreeSet<ItemId>) {
        self.failures_in_a_row += usize::from(items.iter().any(|item| !before.contains(item)));
        self.items.extend(items);
        self.cut_short |= self.failures_in_a_row >= DOWN;
    }
}

/// How much longer a session will wait for a provider.
pub struct Patience {
    limit: Duration,
    /// Since the provider last served a node run.
    waited: Duration,
    paid_passes: u32,
}

impl Patience {
    pub fn new(limit: Option<Duration>) -> Self {
        Self {
            limit: limit.unwrap_or(DEFAULT_PATIENCE),
            waited: Duration::ZERO,
            paid_passes: 0,
        }
    }

    /// How long to wait before the next pass. `None` if there is to be none.
    pub fn pause_after(&mut self, outage: &Outage) -> Option<Duration> {
        if outage.served > 0 {
            *self = Self::new(Some(self.limit));
        }
        outage.fault.as_ref()?;
        self.paid_passes += u32::from(outage.was_billed);
        if self.waited >= self.limit || self.paid_passes >= MOST_PAID_PASSES {
            return None;
        }
        let doubled = (self.waited + FIRST_PAUSE).min(LONGEST_PAUSE);
        let pause = doubled.min(self.limit - self.waited).max(outage.asked_wait);
        self.waited += pause;
        Some(pause)
    }
}
