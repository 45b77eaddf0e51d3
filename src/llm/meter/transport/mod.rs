//! How a request reaches whatever answers it. Each way is one implementation of [`Transport`].

mod live;
mod offline;

use super::http;
use axum::http::{HeaderMap, Method, StatusCode, header};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, StreamExt};

pub use live::{Clients, Live, loopback_client};
pub use offline::Offline;

/// Sends a request to a server, or to the offline model.
pub trait Transport: Send + Sync {
    /// One attempt. A transport never sends a request twice.
    fn send(&self, request: Outgoing) -> BoxFuture<'_, Result<Incoming, NoAnswer>>;
}

/// A request as it leaves the meter.
pub struct Outgoing {
    pub method: Method,
    /// Below the address that the provider's SDK was given.
    pub path: String,
    /// Each `name=value`.
    pub query: Vec<String>,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub is_stream: bool,
    /// The client sent it over a connection that it had used before.
    pub on_used_connection: bool,
}

/// A reply's head, and its body as a stream.
pub struct Incoming {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub length: Option<u64>,
    /// An error says why the body was cut.
    pub body: BoxStream<'static, Result<Bytes, String>>,
}

/// Why not even a reply's head came.
pub struct NoAnswer {
    pub why: String,
    /// The server may have read the request, and may bill it.
    pub was_delivered: bool,
}

impl Incoming {
    /// An answer that is there all at once.
    pub fn whole(status: StatusCode, content_type: &'static str, body: String) -> Self {
        let content_type = header::HeaderValue::from_static(content_type);
        Self {
            status,
            headers: HeaderMap::from_iter([(header::CONTENT_TYPE, content_type)]),
            length: Some(body.len() as u64),
            body: stream::iter([Ok(body.into())]).boxed(),
        }
    }
}

impl Outgoing {
    /// A client's request, without the headers that belong to its connection.
    pub fn new(head: axum::http::request::Parts, path: String, body: Bytes) -> Self {
        let query = head.uri.query().into_iter().flat_map(|all| all.split('&'));
        let mut headers = http::end_to_end(head.headers);
        http::remove(&mut headers, &["content-length", "upgrade"]);
        Self {
            method: head.method,
            path,
            query: query.map(str::to_owned).collect(),
            headers,
            body,
            is_stream: false,
            on_used_connection: false,
        }
    }
}
