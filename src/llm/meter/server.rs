//! The meter as a run sees it: a server that hands each node run an address of its own.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::connect_info::Connected;
use axum::serve::IncomingStream;
use tokio::net::TcpListener;

use super::account::{Access, Account, Caller, DRAIN, ProviderStats};
use super::keys;
use super::proxy::{self, Connection};
use super::state::{MeterState, Setup};
use crate::model::{Provider, random_id};

/// Why the meter cannot start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen on a loopback port: {0}. The meter needs 127.0.0.1 to be up")]
    Listen(#[from] io::Error),
    #[error(
        "cannot set up HTTPS: {0:?}. Install the system's CA certificates, or set SSL_CERT_FILE"
    )]
    Client(#[from] reqwest::Error),
}

/// A request counts as stalled after half of its node run's time, or half of this if that is less.
const LONG_WAIT: Duration = Duration::from_secs(240);

/// The running proxy.
pub struct Meter {
    state: Arc<MeterState>,
    address: SocketAddr,
}

/// A node run's own address and stand-in key. Both stop working when it is dropped.
pub struct Ticket {
    state: Arc<MeterState>,
    address: SocketAddr,
    token: String,
    account: Arc<Account>,
}

impl Connected<IncomingStream<'_, TcpListener>> for Connection {
    fn connect_info(stream: IncomingStream<'_, TcpListener>) -> Self {
        let _ = stream.io().set_nodelay(true);
        Self::default()
    }
}

/// Serves `router` on a free loopback port for as long as the runtime lives.
pub async fn serve(router: axum::Router) -> io::Result<SocketAddr> {
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let listener = socket.listen(4096)?;
    let address = listener.local_addr()?;

    let service = router.into_make_service_with_connect_info::<Connection>();
    tokio::spawn(async { axum::serve(listener, service).await });
    Ok(address)
}

impl Meter {
    pub async fn start(setup: Setup) -> Result<Self, Error> {
        let state = Arc::new(MeterState::new(setup));
        let router = axum::Router::new().fallback(proxy::handle);
        let address = serve(router.with_state(state.clone())).await?;
        Ok(Self { state, address })
    }

    pub fn admit(&self, caller: Caller) -> Ticket {
        self.admit_at(random_id(), caller)
    }

    /// At the address and with the stand-in key of an earlier ticket, which must have been dropped.
    pub fn admit_at(&self, token: String, caller: Caller) -> Ticket {
        let account = Arc::new(Account::new(caller, format!("routebench-{token}")));
        self.state
            .accounts
            .lock()
            .insert(token.clone(), account.clone());
        Ticket {
            state: self.state.clone(),
            address: self.address,
            token,
            account,
        }
    }

    pub fn tokens_spent(&self) -> u64 {
        self.state.ledger.lock().tokens_spent()
    }

    /// Why nothing new may start.
    pub fn halt(&self) -> Option<crate::model::RunStop> {
        self.state.ledger.lock().halt()
    }

    /// How long until every bucket of `[limits]` is full again.
    pub fn time_to_refill(&self) -> Duration {
        self.state.pacer.time_to_refill()
    }

    /// Waits until every request has its last record.
    pub async fn settle(&self) {
        self.state.in_flight.wait().await;
    }
}

/// The user's `NO_PROXY`, with the meter's address added.
pub fn hosts_without_proxy() -> String {
    let listed = ["no_proxy", "NO_PROXY"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok());
    match listed.as_deref() {
        Some("*") => "*".to_owned(),
        None | Some("") => "127.0.0.1".to_owned(),
        Some(hosts) => format!("{hosts},127.0.0.1"),
    }
}

impl Ticket {
    /// The base URL as that provider's SDK wants it.
    pub fn url(&self, provider: Provider) -> String {
        provider.url_under(&format!("http://{}/{}", self.address, self.token))
    }

    pub fn stand_in(&self) -> &str {
        &self.account.stand_in
    }

    /// The variables that lead the official SDKs to the meter.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let mut variables = vec![
            ("OPENAI_API_BASE", self.url(Provider::Openai)),
            ("no_proxy", hosts_without_proxy()),
            ("NO_PROXY", hosts_without_proxy()),
        ];
        for (&provider, upstream) in self.account.caller.upstreams.iter() {
            variables.push((provider.url_variable(), self.url(provider)));
            if upstream.access != Access::Login {
                variables.push((
                    crate::llm::protocol::key_variable(provider),
                    self.stand_in().to_owned(),
                ));
            }
            if provider == Provider::Openai
                && crate::llm::protocol::is_azure(&upstream.endpoint.base)
            {
                variables.push(("AZURE_OPENAI_ENDPOINT", self.url(provider)));
                variables.push((keys::AZURE, self.stand_in().to_owned()));
            }
        }
        variables
    }

    /// Whether a budget or the provider cut the node run off, so that it must be run again.
    pub fn was_refused(&self) -> bool {
        self.account.was_refused()
    }

    /// Stops the run, for something that every other request would meet too.
    pub fn stop_run(&self, reason: String) {
        self.state.ledger.lock().stop(reason);
        self.account.refuse();
    }

    pub fn quirks(&self, provider: Provider) -> crate::llm::protocol::Quirks {
        self.account.caller.upstreams[&provider].endpoint.quirks
    }

    /// For a node run that failed after `lasted`. If it spent most of that on a request to a server
    /// that has gone silent, then the request is lost and the failure is the provider's.
    pub fn look_for_silence(&self, lasted: Duration) {
        let Caller {
            trial,
            node,
            item,
            cancel,
            ..
        } = &self.account.caller;
        let oldest = self.account.service.lock().waiting.pop_first();
        let Some((id, waiting)) =
            oldest.filter(|(_, waiting)| 2 * waiting.since.elapsed() >= lasted.min(LONG_WAIT))
        else {
            return;
        };
        let asked = std::time::Instant::now();
        while !self.state.health.lock().is_heard_since(&waiting.server, id) {
            if asked.elapsed() >= DRAIN
                || crate::workspace::process::is_cancelled_within(cancel, DRAIN / 20)
            {
                let why = format!(
                    "{} has gone silent, or needs longer than the node's timeout for every request",
                    waiting.server.0
                );
                if self.state.health.lock().note_ignored(
                    waiting.server,
                    id,
                    format!("{trial:?} {node} {item:?}"),
                ) {
                    self.account
                        .service
                        .lock()
                        .note_fault(&waiting.request, why, false);
                }
                return;
            }
        }
    }

    pub fn service(&self) -> ProviderStats {
        self.account.service.lock().clone()
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.state.accounts.lock().remove(&self.token);
        self.account.closed.send_replace(true);
    }
}
