//! What all the trials of a session share: the run folder, the meter and its runtime.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use tokio::runtime::{Handle, Runtime};

use super::error::Error;
use super::setup::access::access;
use super::setup::prepare::Prepared;
use crate::llm::endpoint::Endpoint;
use crate::llm::meter::transport::{Clients, Live, Offline, Transport, loopback_client};
use crate::llm::meter::{self, Access, Ledger, Meter, Setup, Tapes, Upstream, Upstreams};
use crate::llm::price::Prices;
use crate::llm::tape::{Recorder, ReplayIndex};
use crate::model::{
    AgentSettings, Event, Header, Host, ItemId, Model, Provider, Session, Settings,
};
use crate::store::{RunFolder, Writer};
use crate::workspace::process::{cores, is_cancelled_within};

/// A node run holds a blocking thread, and the offline model needs others beside those.
const SPARE_THREADS: usize = 64;
/// Workers that are mostly idle wake each other for every request, which takes longer than its
/// work.
const SLOTS_PER_WORKER: usize = 32;

/// An open run: its header, journal and meter.
pub struct RunContext {
    pub prepared: Prepared,
    pub header: Header,
    pub items: Vec<ItemId>,
    pub folder: RunFolder,
    pub journal: Arc<Writer>,
    pub meter: Meter,
    /// By agent.
    pub upstreams: BTreeMap<String, Arc<Upstreams>>,
    /// For the built-in agent's requests to the meter.
    pub client: reqwest::Client,
    pub runtime: Handle,
    /// The number of the next node run.
    pub attempts: AtomicU64,
    _runtime: BackgroundRuntime,
}

/// The last holder of a run's context may be one of the runtime's threads, which must not wait for itself.
struct BackgroundRuntime(Option<Runtime>);

impl Drop for BackgroundRuntime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

fn runtime(settings: &Settings) -> std::io::Result<Runtime> {
    let slots = settings.caps.iter().max().map_or(1, |cap| *cap as usize);
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(slots.div_ceil(SLOTS_PER_WORKER).min(cores()))
        .max_blocking_threads(slots + SPARE_THREADS)
        .enable_all()
        .build()
}

/// Chooses each agent's transport to each provider.
fn upstreams(settings: &Settings) -> Result<BTreeMap<String, Arc<Upstreams>>, meter::Error> {
    let of_arms = settings
        .agents
        .iter()
        .map(|(name, agent)| (name.as_str(), agent));
    let agents = of_arms.chain(
        settings
            .judge
            .agent
            .iter()
            .map(|agent| (Settings::JUDGE, agent)),
    );
    let uses_https = agents.clone().any(|(_, agent)| {
        let is_https = |provider| Endpoint::new(agent, provider).base.starts_with("https");
        agent.model != Model::Offline && Provider::ALL.into_iter().any(is_https)
    });
    let clients = Clients::new(uses_https && !settings.tapes.is_closed())?;
    let upstream = |agent: &AgentSettings, provider| {
        let mut endpoint = Endpoint::new(agent, provider);
        let access = access(agent, &endpoint);
        let transport: Arc<dyn Transport> = match access {
            Access::Offline => Arc::new(Offline::new(&settings.offline)),
            Access::Key | Access::Open | Access::Login => {
                Arc::new(Live::new(provider, &endpoint.base, &clients))
            }
        };
        if access == Access::Offline {
            endpoint.base = "the offline model".into();
        }
        Upstream {
            endpoint: Arc::new(endpoint),
            access,
            rehearses: agent
                .rehearses
                .as_ref()
                .and_then(Model::name)
                .map(str::to_owned),
            transport,
        }
    };
    let of_agent = |(name, agent): (&str, &AgentSettings)| {
        let all = Provider::ALL.map(|provider| (provider, upstream(agent, provider)));
        (name.to_owned(), Arc::new(all.into()))
    };
    Ok(agents.map(of_agent).collect())
}

impl RunContext {
    pub fn open(
        prepared: Prepared,
        header: Header,
        folder: RunFolder,
        journal: Writer,
        ledger: Ledger,
        replay_index: Option<ReplayIndex>,
    ) -> Result<Arc<Self>, Error> {
        let journal = Arc::new(journal);
        journal.buffer(&Event::Session(Session {
            id: prepared.scratch.id().to_owned(),
            started: jiff::Timestamp::now(),
            host: Host {
                os: std::env::consts::OS.into(),
                arch: std::env::consts::ARCH.into(),
                cores: cores(),
            },
            budget: ledger.budget(),
            superseded: Vec::new(),
            confinement: prepared.confinement,
        }))?;
        let runtime = runtime(&header.settings)?;
        let tape = folder.tape_path(prepared.scratch.id());
        let tapes = Tapes {
            recorder: header.settings.tapes.record.then(|| Recorder::new(tape)),
            replay_index,
            is_closed: header.settings.tapes.is_closed(),
        };
        let meter = runtime.block_on(Meter::start(Setup {
            journal: journal.clone(),
            keys: prepared.keys.clone(),
            prices: Prices::new(&header.settings).with_time(header.priced_at),
            limits: header.settings.limits.clone(),
            tapes,
            ledger,
        }))?;
        Ok(Arc::new(Self {
            items: prepared.items.items(),
            upstreams: upstreams(&header.settings)?,
            client: loopback_client().map_err(meter::Error::Client)?,
            runtime: runtime.handle().clone(),
            attempts: AtomicU64::new(1),
            _runtime: BackgroundRuntime(Some(runtime)),
            prepared,
            header,
            folder,
            journal,
            meter,
        }))
    }

    /// Fails if nothing new may start.
    pub fn check_may_continue(&self) -> Result<(), Error> {
        if self.prepared.cancel.is_cancelled() {
            return Err(Error::Interrupted);
        }
        self.meter
            .halt()
            .map_or(Ok(()), |why| Err(Error::Halted(why)))
    }

    /// No trial may start on a bucket that the one before it drained.
    pub fn wait_for_full_buckets(&self, warn: &dyn Fn(String)) -> Result<(), Error> {
        let wait = self.meter.time_to_refill();
        if let seconds @ 1.. = wait.as_secs() {
            warn(format!(
                "Waiting {seconds} s for the rate limits to refill."
            ));
        }
        is_cancelled_within(&self.prepared.cancel, wait);
        self.check_may_continue()
    }

    /// Ends whatever the node runs left running, and waits for their last requests.
    pub fn settle(&self) {
        self.prepared.scratch.kill_strays();
        self.runtime.block_on(self.meter.settle());
    }
}
