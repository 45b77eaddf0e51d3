//! The labelling page's server. It listens on loopback, under an address that only its user knows.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{Router, get, post};
use parking_lot::Mutex;
use serde_json::json;

use super::pairs::{Choice, Pair, Pairs};
use crate::analysis::Record;
use crate::error::{Error, ErrorKind};
use crate::model::{RunLabels, random_id};
use crate::store::{LabelEvent, RunFolder};
use crate::workspace::process::Cancel;

const PAGE: &str = include_str!("page.html");
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; frame-ancestors 'none'";

/// One batch of labels in the making.
struct Batch {
    folder: RunFolder,
    pairs: Pairs,
    labels: RunLabels,
    /// How many labels the arm had before this batch, and is to have after it.
    start: usize,
    until: usize,
    /// It is stored with its first label, so that a look at the page counts for nothing.
    is_stored: bool,
    finished: Cancel,
}

type Shared = State<Arc<Mutex<Batch>>>;

impl Batch {
    fn has_label(&self, pair: &Pair) -> bool {
        self.labels
            .get(&self.pairs.arm)
            .is_some_and(|labels| labels.by_item.contains_key(&pair.item))
    }

    fn count(&self) -> usize {
        self.labels
            .get(&self.pairs.arm)
            .map_or(0, |labels| labels.by_item.len())
    }

    fn next(&self) -> Option<&Pair> {
        self.pairs
            .all
            .iter()
            .find(|pair| !self.has_label(pair))
            .filter(|_| self.count() < self.until)
    }

    fn keep(&mut self, event: LabelEvent) -> Result<(), crate::store::Error> {
        let begin = (!self.is_stored).then(|| LabelEvent::Batch {
            arm: self.pairs.arm.clone(),
            until: self.until,
        });
        let events: Vec<_> = begin.into_iter().chain([event]).collect();
        self.folder.add_labels(&events)?;
        self.is_stored = true;
        events
            .into_iter()
            .for_each(|event| event.apply(&mut self.labels));
        Ok(())
    }

    /// What the page shows, after `event` if there is one.
    fn answer(&mut self, event: Option<LabelEvent>) -> Response {
        if let Some(Err(error)) = event.map(|event| self.keep(event)) {
            return (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response();
        }
        let state = json!({ "done": self.count() - self.start, "planned": self.until - self.start, "pair": self.next() });
        (
            [(header::CONTENT_TYPE, "application/json")],
            state.to_string(),
        )
            .into_response()
    }
}

async fn page() -> Response {
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    (headers, PAGE).into_response()
}

async fn state(State(batch): Shared) -> Response {
    batch.lock().answer(None)
}

/// A key that is pressed twice, or a page that is out of date, labels nothing.
async fn label(State(batch): Shared, Path((code, choice)): Path<(String, String)>) -> Response {
    let mut batch = batch.lock();
    let chosen = batch
        .next()
        .filter(|pair| pair.code == code)
        .zip(Choice::parse(&choice));
    let event = chosen.map(|(pair, choice)| batch.pairs.label(pair, choice));
    batch.answer(event)
}

async fn undo(State(batch): Shared) -> Response {
    let mut batch = batch.lock();
    let last = batch
        .pairs
        .all
        .iter()
        .rfind(|pair| batch.has_label(pair))
        .filter(|_| batch.count() > batch.start);
    let event = last.map(|pair| LabelEvent::Undo {
        arm: batch.pairs.arm.clone(),
        item: pair.item.clone(),
    });
    batch.answer(event)
}

async fn finish(State(batch): Shared) -> Response {
    let mut batch = batch.lock();
    batch.finished.cancel();
    batch.answer(None)
}

/// Serves `size` more pairs until the labeller finishes or `cancel` fires. `announce` gets the address.
pub fn serve(
    record: &Record,
    pairs: Pairs,
    size: usize,
    cancel: &Cancel,
    announce: impl FnOnce(&str),
) -> Result<(), Error> {
    let labels = record.labels.get(&pairs.arm).cloned().unwrap_or_default();
    let is_stored = labels.owed() > 0;
    let start = match is_stored {
        true => labels.batch_ends.iter().rev().nth(1).copied().unwrap_or(0),
        false => labels.by_item.len(),
    };
    let finished = cancel.child_token();
    let batch = Batch {
        folder: record.folder.clone(),
        labels: record.labels.clone(),
        until: labels.by_item.len() + size,
        finished: finished.clone(),
        pairs,
        start,
        is_stored,
    };
    let token = random_id() + &random_id();
    let router = Router::new()
        .route(&format!("/{token}/"), get(page))
        .route(&format!("/{token}/state"), get(state))
        .route(&format!("/{token}/label/{{code}}/{{choice}}"), post(label))
        .route(&format!("/{token}/undo"), post(undo))
        .route(&format!("/{token}/finish"), post(finish))
        .with_state(Arc::new(Mutex::new(batch)));

    let work = async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        announce(&format!("http://{}/{token}/", listener.local_addr()?));
        axum::serve(listener, router)
            .with_graceful_shutdown(finished.cancelled_owned())
            .await
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let served = runtime.and_then(|runtime| runtime.block_on(work));
    served.map_err(|why| {
        Error::new(
            ErrorKind::CannotStart,
            format!("cannot serve the page on loopback: {why}"),
        )
    })
}
