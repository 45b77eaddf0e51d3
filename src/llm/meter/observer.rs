//! The meter for an app that is only watched. It has no budget, holds no key and stops nothing.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use axum::body::{Body, to_bytes};
use axum::extract::{Path, Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::task::TaskTracker;

use super::account::DRAIN;
use super::decode::{Decoder, MAX_BODY};
use super::exchange::{Content, MAX_REPLY};
use super::http::{self, end_to_end};
use super::keys::Keys;
use super::proxy::read_body;
use super::proxy::take_labels;
use super::server::{Error, hosts_without_proxy, serve};
use super::transport::{Clients, Incoming, Live, Outgoing, Transport};
use crate::llm::endpoint::Endpoint;
use crate::llm::protocol::{PathKind, ReplyParser, whole_reply};
use crate::llm::tape::{self, Question, RecordedReply, Recording, RequestOrigin};
use crate::model::Labels;
use crate::model::{Api, Hash, Micros, Provider, random_id};

/// Takes each billed request, as a line of a portable tape. Where usage is unknown, `input_tokens` is null.
type Keep = Box<dyn Fn(Value) + Send + Sync>;

struct Shared {
    upstreams: BTreeMap<Provider, (Endpoint, Live)>,
    keys: Keys,
    keep: Keep,
    in_flight: TaskTracker,
}

/// A proxy on loopback, before the addresses that the environment names.
pub struct Observer {
    shared: Arc<Shared>,
    address: String,
}

/// A billed request that is under way.
struct Watched {
    api: Option<Api>,
    model: String,
    body: Bytes,
    node: Option<String>,
    item: Option<String>,
    started_at: jiff::Timestamp,
    began: Instant,
}

impl Watched {
    fn recorded(&self, reply: &[u8], keys: &Keys) -> Option<Value> {
        let api = self.api?;
        let request = serde_json::from_str(&keys.redact(str::from_utf8(&self.body).ok()?)).ok()?;
        tape::line(&Recording {
            id: Hash::of(random_id()),
            question: Question::new(api, &self.model, &request),
            place: RequestOrigin {
                repeat: 1,
                arm: None,
                item: self.item.clone(),
                cap: None,
                node: self.node.clone(),
                server: None,
            },
            answer: RecordedReply {
                api,
                status: 200,
                body: keys.redact(&whole_reply(api, reply)?.to_string()),
                tier: None,
                latency: Some(Micros::since(self.began)),
                busy: None,
                waited: None,
                simulated: false,
                came_late: false,
            },
            has_all_settings: true,
            is_spare: false,
            counted_in: None,
        })
    }

    fn line(&self, reply: &[u8], keys: &Keys) -> Value {
        let unknown =
            || json!({ "model": self.model, "node": self.node, "text": "", "input_tokens": null });
        let mut line = self.recorded(reply, keys).unwrap_or_else(unknown);
        line["started_at"] = self.started_at.as_duration().as_secs_f64().into();
        line
    }
}

/// Passes a reply on as it comes, and reads it to its end even if the app does not.
async fn relay(
    mut reply: Incoming,
    hides_usage: bool,
    client: mpsc::Sender<io::Result<Bytes>>,
) -> Vec<u8> {
    let mut decoder = Decoder::new(&reply.headers);
    let (mut content, mut reply_parser) = (Content::default(), ReplyParser::new(Api::Chat, None));
    let mut kept = Vec::new();
    while let Some(chunk) = reply.body.next().await {
        let visible = chunk.map_err(io::Error::other).map(|chunk| {
            let plain = decoder.push(&chunk);
            if kept.len() < MAX_REPLY {
                kept.extend_from_slice(&plain);
            }
            if hides_usage {
                content.read(&mut reply_parser, &plain, false).into()
            } else {
                chunk
            }
        });
        let is_cut = visible.is_err();
        let _ = client.send(visible).await;
        if is_cut {
            return kept;
        }
    }
    let _ = client
        .send(Ok(content.read(&mut reply_parser, &[], true).into()))
        .await;
    kept
}

async fn forward(
    State(shared): State<Arc<Shared>>,
    Path((provider, _)): Path<(String, String)>,
    request: Request,
) -> Response {
    let (head, body) = request.into_parts();
    let upstream = Provider::named(&provider).map(|provider| &shared.upstreams[&provider]);
    let (Some((endpoint, transport)), Ok(body)) = (upstream, to_bytes(body, MAX_BODY).await) else {
        return http::error(
            StatusCode::BAD_REQUEST,
            "the request is for no known provider, or larger than 256 MiB",
        );
    };
    let path = head.uri.path().splitn(4, '/').last().unwrap_or_default();
    let path = format!("/{path}");
    let mut outgoing = Outgoing::new(head, path, body);
    let Labels { node, item, .. } = take_labels(&mut outgoing.headers).unwrap_or_default();
    let kind = PathKind::classify(outgoing.method == Method::POST, &outgoing.path);
    let (asked, body, hides_usage) = read_body(kind, endpoint.quirks, &mut outgoing);
    let watched = Watched {
        api: if let PathKind::Billed(api) = kind {
            Some(api)
        } else {
            None
        },
        model: asked.model.unwrap_or("unknown".into()),
        started_at: jiff::Timestamp::now(),
        began: Instant::now(),
        body,
        node,
        item,
    };
    let reply = match transport.send(outgoing).await {
        Ok(reply) => reply,
        Err(failure) => {
            return http::error(StatusCode::BAD_GATEWAY, &shared.keys.redact(&failure.why));
        }
    };
    let (status, mut headers) = (reply.status, end_to_end(reply.headers.clone()));
    let hides_usage = hides_usage && status.is_success();
    if hides_usage {
        http::remove(&mut headers, &["content-encoding", "content-length"]);
    }
    let (client, mut chunks) = mpsc::channel(16);
    shared.in_flight.clone().spawn(async move {
        let kept = relay(reply, hides_usage, client).await;
        if status.is_success() && kind != PathKind::Free {
            (shared.keep)(watched.line(&kept, &shared.keys));
        }
    });
    (
        status,
        headers,
        Body::from_stream(stream::poll_fn(move |context| chunks.poll_recv(context))),
    )
        .into_response()
}

impl Observer {
    pub async fn start(keep: Keep) -> Result<Self, Error> {
        // A machine without certificates can still reach a server of its own.
        let clients = Clients::new(true).or_else(|_| Clients::new(false))?;
        let upstream = |provider| {
            let endpoint = Endpoint::of_sdk(provider);
            let transport = Live::new(provider, &endpoint.base, &clients);
            (provider, (endpoint, transport))
        };
        let shared = Arc::new(Shared {
            upstreams: Provider::ALL.map(upstream).into(),
            keys: Keys::with_named(Vec::new()),
            keep,
            in_flight: TaskTracker::new(),
        });
        let token = random_id();
        let router = axum::Router::new().route(
            &format!("/{token}/{{provider}}/{{*path}}"),
            axum::routing::any(forward),
        );
        let address = serve(router.with_state(shared.clone())).await?;
        Ok(Self {
            shared,
            address: format!("http://{address}/{token}"),
        })
    }

    /// The variables that lead the official SDKs here.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let url = |provider: Provider| provider.url_under(&self.address);
        let others = [
            ("OPENAI_API_BASE", url(Provider::Openai)),
            ("no_proxy", hosts_without_proxy()),
            ("NO_PROXY", hosts_without_proxy()),
        ];
        Provider::ALL
            .map(|provider| (provider.url_variable(), url(provider)))
            .into_iter()
            .chain(others)
            .collect()
    }

    /// Waits a moment for the replies that are still coming, and says how many have not ended.
    pub async fn settle(&self) -> usize {
        self.shared.in_flight.close();
        let _ = tokio::time::timeout(DRAIN, self.shared.in_flight.wait()).await;
        self.shared.in_flight.len()
    }
}
