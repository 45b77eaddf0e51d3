//! A real server, over HTTP.
//!
//! A server may close a connection that it said it would keep, as llama.cpp does after a stream.
//! A request sent over it fails, and nobody can tell whether it was billed, so it cannot be sent
//! again unseen. The meter must not cause such a failure that the client would not have had. So
//! over HTTP/1 it reuses a connection only where the client does, and never one that has streamed.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt};
use futures_util::stream::{self, StreamExt};
use reqwest::{Client, ClientBuilder, Version};

use super::{Incoming, NoAnswer, Outgoing, Transport};
use crate::llm::protocol::upstream_url;
use crate::model::Provider;

/// Below the two to five seconds after which common servers close an idle connection.
const IDLE_LIMIT: Duration = Duration::from_secs(1);

/// A client that neither retries nor follows a redirect, so that one request is one attempt.
fn plain_client() -> ClientBuilder {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in seconds and needs no CMake"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(Duration::from_secs(10))
}

/// A client for the meter itself, which never goes through the user's proxy.
pub fn loopback_client() -> reqwest::Result<Client> {
    plain_client().no_proxy().tls_certs_only([]).build()
}

/// An HTTP client for each way of reusing connections.
#[derive(Clone)]
pub struct Clients {
    /// A new connection for each request.
    fresh: Client,
    reusing: Client,
    /// For HTTP/2, in which a server says which requests it took before it closes.
    multiplexing: Client,
}

impl Clients {
    pub fn new(uses_https: bool) -> reqwest::Result<Self> {
        // Loading the certificates is slow, and fails on a machine that has none.
        let client = || match uses_https {
            true => plain_client(),
            false => plain_client().tls_certs_only([]),
        };
        Ok(Self {
            fresh: client().pool_max_idle_per_host(0).build()?,
            reusing: client().pool_idle_timeout(IDLE_LIMIT).build()?,
            multiplexing: client().build()?,
        })
    }
}

/// The transport to one address.
pub struct Live {
    provider: Provider,
    base: String,
    clients: Clients,
    speaks_http2: AtomicBool,
    /// It has dropped a request, so none of its connections is used twice any more.
    drops_connections: AtomicBool,
}

/// The innermost cause, without the address that the outer ones repeat.
fn cause(error: &reqwest::Error) -> String {
    let chain = std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

impl Live {
    pub fn new(provider: Provider, base: &str, clients: &Clients) -> Self {
        Self {
            provider,
            base: base.to_owned(),
            clients: clients.clone(),
            speaks_http2: AtomicBool::new(false),
            drops_connections: AtomicBool::new(false),
        }
    }

    fn client_for(&self, request: &Outgoing) -> &Client {
        let may_reuse = request.on_used_connection
            && !request.is_stream
            && !self.drops_connections.load(Ordering::Relaxed);
        if self.speaks_http2.load(Ordering::Relaxed) {
            &self.clients.multiplexing
        } else if may_reuse {
            &self.clients.reusing
        } else {
            &self.clients.fresh
        }
    }

    async fn exchange(&self, request: Outgoing) -> Result<Incoming, NoAnswer> {
        let url = upstream_url(self.provider, &self.base, &request.path, &request.query);
        let builder = self.client_for(&request).request(request.method, url);
        let sent = builder.headers(request.headers).body(request.body).send();
        let mut reply = sent.await.map_err(|error| {
            let was_delivered = !error.is_connect() && !error.is_builder();
            self.drops_connections
                .fetch_or(was_delivered, Ordering::Relaxed);
            NoAnswer {
                why: cause(&error),
                was_delivered,
            }
        })?;
        let is_http2 = reply.version() == Version::HTTP_2;
        self.speaks_http2.store(is_http2, Ordering::Relaxed);
        let next_chunk = async |mut reply: reqwest::Response| match reply.chunk().await {
            Ok(chunk) => Ok(chunk.map(|chunk| (chunk, reply))),
            Err(error) => Err(format!("the reply was cut: {}", cause(&error))),
        };
        Ok(Incoming {
            status: reply.status(),
            length: reply.content_length(),
            headers: std::mem::take(reply.headers_mut()),
            body: stream::try_unfold(reply, next_chunk).boxed(),
        })
    }
}

impl Transport for Live {
    fn send(&self, request: Outgoing) -> BoxFuture<'_, Result<Incoming, NoAnswer>> {
        self.exchange(request).boxed()
    }
}
