//! A reply's way back: forwarded as it arrives, read on the side, and booked before its end is
//! seen.

use std::io;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::{mpsc, oneshot, watch};

use super::account::DRAIN;
use super::decode::Decoder;
use super::entry::RequestRecorder;
use super::http::{self, end_to_end};
use super::transport::{Incoming, Outgoing};
use crate::llm::protocol::sse::Splitter;
use crate::llm::protocol::{ReplyParser, asked_wait, error_message};
use crate::model::RequestEnd;

/// Several copies of a reply are in memory at once, and many replies.
pub const MAX_REPLY: usize = 64 << 20;
const TOO_LARGE: &str = "the reply is larger than 64 MiB, which the meter refuses";

/// One live request, from its sending to the end of its reply.
pub struct Exchange {
    entry: RequestRecorder,
    /// The meter asked for the stream's usage, so the client must not see it.
    hides_usage: bool,
    closed: watch::Receiver<bool>,
}

/// The decoded reply so far.
/// Servers mislabel their content, so its first byte tells JSON from events.
#[derive(Default)]
pub struct Content {
    is_json: Option<bool>,
    held: Vec<u8>,
    frames: Splitter,
    /// All of it, while there is a tape to put it on.
    kept: Vec<u8>,
    /// How much of that came while the client was still there.
    heard: usize,
}

impl Content {
    /// Takes in decoded bytes, and gives those that a client may see if it did not ask for usage.
    pub fn read(&mut self, reply_parser: &mut ReplyParser, bytes: &[u8], is_last: bool) -> Vec<u8> {
        let first = bytes.trim_ascii_start().first();
        self.is_json = self.is_json.or(first.map(|first| b"{[".contains(first)));
        if self.is_json != Some(true) {
            let mut frames = self.frames.push(bytes);
            frames.extend(is_last.then(|| self.frames.finish()));
            frames.retain(|frame| !reply_parser.see_frame(frame));
            return frames.concat();
        }
        self.held.extend_from_slice(bytes);
        if is_last && let Ok(body) = serde_json::from_slice(&std::mem::take(&mut self.held)) {
            reply_parser.see_body(&body);
        }
        bytes.to_vec()
    }
}

/// Ends a while after the client or its node has gone.
async fn abandoned(client: impl Future<Output = ()>, mut closed: watch::Receiver<bool>) {
    tokio::select! {
        () = client => {}
        _ = closed.wait_for(|closed| *closed) => {}
    }
    tokio::time::sleep(DRAIN).await;
}

impl Exchange {
    pub fn new(entry: RequestRecorder, hides_usage: bool) -> Self {
        let closed = entry.account.closed.subscribe();
        Self {
            entry,
            hides_usage,
            closed,
        }
    }

    pub async fn run(mut self, request: Outgoing, mut respond: oneshot::Sender<Response>) {
        let transport = self.entry.upstream.transport.clone();
        let sent = tokio::select! {
            sent = transport.send(request) => sent,
            () = abandoned(respond.closed(), self.closed.clone()) => {
                return self.entry.close(Some(RequestEnd::HUNG_UP), true);
            }
        };
        match sent {
            Ok(reply) if reply.length.is_some_and(|length| length > MAX_REPLY as u64) => {
                self.entry.see_head(&reply);
                self.entry.close(Some(TOO_LARGE), true);
                let _ = respond.send(http::error(StatusCode::FAILED_DEPENDENCY, TOO_LARGE));
            }
            Ok(reply) if reply.status.is_success() => self.relay(reply, respond).await,
            Ok(reply) => drop(respond.send(self.refusal(reply).await)),
            Err(failure) => {
                let why = self.entry.state.keys.redact(&failure.why);
                self.entry.close(Some(&why), failure.was_delivered);
                let _ = respond.send(http::error(StatusCode::BAD_GATEWAY, &why));
            }
        }
    }

    /// An error is read whole before it is passed on, since a provider may quote the key in it.
    async fn refusal(&mut self, reply: Incoming) -> Response {
        self.entry.see_head(&reply);
        self.entry.see_bytes();
        let mut headers = end_to_end(reply.headers);
        let mut size = 0;
        let bounded = reply.body.take_while(move |chunk| {
            size += chunk.as_ref().map_or(0, Bytes::len);
            std::future::ready(size <= MAX_REPLY)
        });
        let chunks = tokio::time::timeout(DRAIN, bounded.try_collect::<Vec<_>>()).await;
        let mut body = chunks
            .ok()
            .and_then(Result::ok)
            .unwrap_or_default()
            .concat();
        let plain = Decoder::new(&headers).push(&body);
        let safe = self.entry.state.keys.redact_bytes(plain.clone());

        let json = serde_json::from_slice(&safe).unwrap_or_default();
        let message = error_message(&json)
            .or_else(|| Some(String::from_utf8_lossy(safe.trim_ascii()).into_owned()))
            .filter(|message| !message.is_empty());
        let wait = asked_wait(|name| headers.get(name)?.to_str().ok(), &json);
        self.entry.asked_wait = Duration::from_secs_f64(wait.unwrap_or(0.0));
        self.entry.reply_parser.see_body(&json);
        self.entry.reply_parser.error_event = json;
        // After a gateway's timeout the model may have gone on, and billed.
        let may_be_billed = reply.status == StatusCode::GATEWAY_TIMEOUT;
        let message = message.as_deref().unwrap_or(reply.status.as_str());
        self.entry.record(&safe, safe.len());
        self.entry.close(Some(message), may_be_billed);

        if safe != plain {
            http::remove(&mut headers, &["content-encoding"]);
            body = safe;
        }
        // A client that followed a redirect would leave the meter.
        http::remove(&mut headers, &["content-length", "location"]);
        (reply.status, headers, body).into_response()
    }

    async fn relay(&mut self, mut reply: Incoming, respond: oneshot::Sender<Response>) {
        self.entry.see_head(&reply);
        let mut headers = end_to_end(reply.headers);
        let mut decoder = Decoder::new(&headers);
        let mut content = Content::default();
        let mut left = reply.length;
        if self.hides_usage {
            http::remove(&mut headers, &["content-encoding", "content-length"]);
        }
        if left == Some(0) {
            self.entry.look_for_answer();
            self.entry.close(None, true);
        }
        let (client, mut chunks) = mpsc::channel::<io::Result<Bytes>>(16);
        let body = Body::from_stream(stream::poll_fn(move |context| chunks.poll_recv(context)));
        let _ = respond.send((reply.status, headers, body).into_response());

        let gone = abandoned(client.closed(), self.closed.clone());
        let forward = async {
            let mut size = 0;
            while let Some(chunk) = reply.body.next().await.transpose()? {
                self.entry.see_bytes();
                left = left.map(|left| left.saturating_sub(chunk.len() as u64));
                let is_last = left == Some(0);
                let plain = decoder.push(&chunk);
                size += plain.len().max(chunk.len());
                if size > MAX_REPLY {
                    return Err(TOO_LARGE.to_owned());
                }
                let visible = content.read(&mut self.entry.reply_parser, &plain, is_last);
                if self.entry.taping.is_some() {
                    content.kept.extend_from_slice(&plain);
                }
                if !client.is_closed() && !*self.closed.borrow() {
                    content.heard = content.kept.len();
                }
                // The client may end as soon as it has seen the total.
                if is_last || self.entry.reply_parser.is_whole() {
                    self.entry.look_for_answer();
                    self.entry.record(&content.kept, content.heard);
                }
                if is_last {
                    self.entry.close(None, true);
                } else {
                    self.entry.journal_if_changed();
                }
                let chunk = if self.hides_usage {
                    visible.into()
                } else {
                    chunk
                };
                if !chunk.is_empty() {
                    let _ = client.send(Ok(chunk)).await;
                }
            }
            Ok(())
        };
        let outcome: Result<(), String> = tokio::select! {
            outcome = forward => outcome,
            () = gone => Err(RequestEnd::HUNG_UP.into()),
        };
        let rest = content.read(&mut self.entry.reply_parser, &[], true);
        // A reply that is cut after its total has lost nothing.
        let failure = outcome
            .as_ref()
            .err()
            .filter(|_| !self.entry.reply_parser.is_total());
        if failure.is_none() {
            self.entry.look_for_answer();
            self.entry.record(&content.kept, content.heard);
        }
        self.entry.close(failure.map(String::as_str), true);
        if self.hides_usage && !rest.is_empty() {
            let _ = client.send_timeout(Ok(rest.into()), DRAIN).await;
        }
        if let Err(why) = outcome {
            // An error drops the connection at once, along with what is not yet written to it.
            tokio::time::sleep(Duration::from_millis(5)).await;
            let _ = client.send_timeout(Err(io::Error::other(why)), DRAIN).await;
        }
    }
}
