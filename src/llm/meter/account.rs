//! One node run at the meter: where its requests go, and how the provider has served them.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;

use super::busy::BusyClock;
use super::health::Server;
use super::transport::Transport;
use crate::llm::endpoint::Endpoint;
use crate::llm::tape::Placeholders;
use crate::model::{Hash, Provider, TrialId, sorted_json};
use crate::workspace::process::Cancel;

/// How long a reply is still read after its client has gone: its usage comes last.
pub const DRAIN: Duration = Duration::from_secs(2);
/// This many failures in a row (two requests, each tried three times) count as an outage.
const OUTAGE: u32 = 6;
const GAVE_UP: &str = "a node ended while it waited for a request that [limits] had held back. \
                       Lower the cap, or raise the timeout";

/// Where one agent's requests to one provider go.
#[derive(Clone)]
pub struct Upstream {
    pub endpoint: Arc<Endpoint>,
    pub access: Access,
    /// The model that the offline one stands in for.
    pub rehearses: Option<String>,
    pub transport: Arc<dyn Transport>,
}

/// Whose credentials go upstream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// The harness's key, without which nothing is sent.
    Key,
    /// A server that may need no key. It gets its endpoint's, if that is set.
    Open,
    /// The client's own credentials.
    Login,
    Offline,
}

/// One agent's upstream for each provider's API.
pub type Upstreams = BTreeMap<Provider, Upstream>;

/// The node run that requests are charged to.
pub struct Caller {
    pub trial: TrialId,
    pub arm: String,
    pub local: Placeholders,
    pub attempt: u64,
    pub node: String,
    pub item: Option<String>,
    /// When the trial's clock read zero, as this node run sees it.
    pub origin: Instant,
    /// The node's timeout. In a replay, recorded latencies count against it.
    pub timeout: Option<Duration>,
    pub upstreams: Arc<Upstreams>,
    /// Cancelled when the meter has refused it and it should stop.
    pub cancel: Cancel,
}

/// How the provider has served one node run.
#[derive(Clone, Default)]
pub struct ProviderStats {
    /// Requests that got an answer, or a part of one.
    pub answered: u32,
    /// The provider's last failure, in its words.
    pub last_fault: Option<String>,
    /// The longest wait that the provider asked for.
    pub asked_wait: Duration,
    /// The requests that the provider failed, and that no retry made good.
    lost: HashSet<Hash>,
    faults_in_a_row: u32,
    /// By their number, the requests to which nothing has come back yet.
    pub(super) waiting: BTreeMap<u64, Waiting>,
    /// How long its replayed requests had kept it waiting when they were recorded.
    replayed_wait: Duration,
    /// The recorded latencies add up to more than the node's timeout.
    pub has_timed_out: bool,
}

#[derive(Clone)]
pub(super) struct Waiting {
    pub server: Server,
    pub request: bytes::Bytes,
    pub since: Instant,
}

/// The same for a request and its retry, even if a client retries a stream unstreamed.
fn identity(body: &[u8]) -> Hash {
    let Ok(Value::Object(mut fields)) = serde_json::from_slice(body) else {
        return Hash::of(body);
    };
    for key in [
        "stream",
        "stream_options",
        "max_tokens",
        "metadata",
        "thinking",
    ] {
        fields.remove(key);
    }
    Hash::of(sorted_json(&fields.into()))
}

impl ProviderStats {
    pub fn lost_requests(&self) -> u32 {
        self.lost.len() as u32
    }

    /// Whether the provider was down when the node run ended, so that even a success means nothing.
    pub fn ended_in_outage(&self) -> bool {
        self.faults_in_a_row >= OUTAGE || self.faults_in_a_row > 0 && self.answered == 0
    }

    pub(super) fn note_answer(&mut self, request: &[u8]) {
        self.answered += 1;
        self.faults_in_a_row = 0;
        if !self.lost.is_empty() {
            self.lost.remove(&identity(request));
        }
    }

    /// Counts a rate-limited request as lost until it is answered. If the node times out while it
    /// waits, it is then retried and not scored as the arm's failure.
    pub(super) fn note_held(&mut self, request: &[u8]) {
        self.lost.insert(identity(request));
        self.last_fault.get_or_insert_with(|| GAVE_UP.into());
    }

    /// `had_begun` says that the provider had started to answer.
    pub(super) fn note_fault(&mut self, request: &[u8], why: String, had_begun: bool) {
        self.answered += u32::from(had_begun);
        self.faults_in_a_row += 1;
        self.lost.insert(identity(request));
        self.last_fault = Some(why);
    }
}

/// A running node's stand-in key, and how it has been served.
pub struct Account {
    pub caller: Caller,
    /// What the node run has in place of a key.
    pub stand_in: String,
    /// Each request in flight holds a receiver. The value is true once the node run is over.
    pub closed: watch::Sender<bool>,
    refused: AtomicBool,
    pub service: Mutex<ProviderStats>,
    /// Its requests share the time for which it waits.
    pub(super) waits: BusyClock,
}

impl Account {
    pub fn new(caller: Caller, stand_in: String) -> Self {
        Self {
            caller,
            stand_in,
            closed: watch::Sender::new(false),
            refused: AtomicBool::new(false),
            service: Mutex::default(),
            waits: BusyClock::default(),
        }
    }

    /// Counts a recording's latency, and says whether the node run would still have been in time.
    pub(super) fn wait_for(&self, answer: &crate::llm::tape::RecordedReply) -> bool {
        let mut service = self.service.lock();
        let latency = answer.latency.map_or(Duration::ZERO, Duration::from);
        service.replayed_wait += answer.waited.map_or(latency, Duration::from);
        let waited = service.replayed_wait.max(latency);
        service.has_timed_out |= self.caller.timeout.is_some_and(|limit| waited > limit);
        !service.has_timed_out
    }

    pub fn was_refused(&self) -> bool {
        self.refused.load(Ordering::SeqCst)
    }

    /// Marks the node run as cut off. Once its replies are in, it has a moment to end by itself.
    pub fn refuse(self: &Arc<Self>) {
        if self.refused.swap(true, Ordering::SeqCst) {
            return;
        }
        let account = self.clone();
        tokio::spawn(async move {
            account.closed.closed().await;
            tokio::time::sleep(DRAIN).await;
            account.caller.cancel.cancel();
        });
    }
}
