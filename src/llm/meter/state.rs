//! What all requests share: the journal, the keys, the prices, and the running totals.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

use super::account::Account;
use super::busy::{BusyClock, Share};
use super::health::{Health, Server};
use super::keys::Keys;
use super::ledger::Ledger;
use super::pacer::Pacer;
use super::prefixes::SentPrefixes;
use crate::llm::price::Prices;
use crate::llm::tape::{Recorder, ReplayIndex};
use crate::model::RateLimits;
use crate::store::Writer;

/// A session's tapes. The default neither records nor replays.
#[derive(Default)]
pub struct Tapes {
    pub recorder: Option<Recorder>,
    pub replay_index: Option<ReplayIndex>,
    /// A request that no recording answers stops the run.
    pub is_closed: bool,
}

/// What a meter starts from.
pub struct Setup {
    pub journal: Arc<Writer>,
    pub keys: Keys,
    pub prices: Prices,
    pub ledger: Ledger,
    /// By model.
    pub limits: BTreeMap<String, RateLimits>,
    pub tapes: Tapes,
}

/// The state behind the meter's address.
pub struct MeterState {
    pub journal: Arc<Writer>,
    pub keys: Keys,
    pub prices: Prices,
    pub tapes: Tapes,
    pub pacer: Pacer,
    pub next_id: AtomicU64,
    /// One task for each request in flight.
    pub in_flight: TaskTracker,
    pub accounts: Mutex<HashMap<String, Arc<Account>>>,
    pub ledger: Mutex<Ledger>,
    pub health: Mutex<Health>,
    pub prefixes: Mutex<SentPrefixes>,
    busy: Mutex<HashMap<Server, BusyClock>>,
}

impl MeterState {
    pub fn new(setup: Setup) -> Self {
        let in_flight = TaskTracker::new();
        // A closed tracker still takes tasks, and can be waited on whenever it is empty.
        in_flight.close();
        Self {
            journal: setup.journal,
            keys: setup.keys,
            prices: setup.prices,
            tapes: setup.tapes,
            pacer: Pacer::new(&setup.limits),
            next_id: AtomicU64::new(1),
            in_flight,
            accounts: Mutex::default(),
            ledger: Mutex::new(setup.ledger),
            health: Mutex::default(),
            prefixes: Mutex::default(),
            busy: Mutex::default(),
        }
    }

    pub fn occupy(&self, server: Server) -> Share {
        let mut clocks = self.busy.lock();
        clocks.entry(server).or_default().join()
    }
}

/// The name by which `ROUTEBENCH_LOG` selects the meter's messages.
pub const LOG_TARGET: &str = "routebench::meter";
