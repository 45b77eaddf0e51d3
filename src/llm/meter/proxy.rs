//! A request's way in: whose it is, whether it may go, and what goes upstream.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::body::{Bytes, to_bytes};
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::account::{Access, Account, Caller};
use super::decode::{Decoder, MAX_BODY};
use super::entry::RequestRecorder;
use super::exchange::Exchange;
use super::http::{self};
use super::keys::CREDENTIALS;
use super::pacer::{Permit, Size};
use super::prefixes::Prefixes;
use super::state::{LOG_TARGET, MeterState};
use super::taping::TapeRequest;
use super::transport::Outgoing;
use crate::llm::protocol::{
    PathKind, Quirks, RequestFields, ask_for_usage, is_embedding, key_variable,
};
use crate::llm::tape::RecordedReply;
use crate::model::{Api, Event, Labels, Micros, Provider, Remedy, RequestStart};

/// A shorter wait is lock contention, and is not counted as rate limiting.
const LEAST_HOLD: Duration = Duration::from_millis(1);
/// How often a request that is held back looks whether it is still wanted.
const WATCH: Duration = Duration::from_millis(100);

const TOO_LATE: &str = "by the recorded latencies, the node has timed out";

/// A client's connection to the meter.
#[derive(Clone, Default)]
pub struct Connection {
    is_used: Arc<AtomicBool>,
}

/// Why the meter does not forward a request.
struct Denied(StatusCode, String);

fn denied<T>(status: StatusCode, why: &str) -> Result<T, Denied> {
    Err(Denied(status, why.to_owned()))
}

/// Cuts the caller off, because the run cannot go on.
fn stop<T>(
    state: &MeterState,
    account: &Arc<Account>,
    why: &crate::model::RunStop,
) -> Result<T, Denied> {
    state.ledger.lock().stop(why.clone());
    account.refuse();
    denied(StatusCode::PAYMENT_REQUIRED, &why.reason)
}

pub async fn handle(
    State(state): State<Arc<MeterState>>,
    ConnectInfo(connection): ConnectInfo<Connection>,
    request: Request,
) -> Response {
    let answer = forward(&state, &connection, request).await;
    answer.unwrap_or_else(|Denied(status, why)| http::error(status, &why))
}

/// Reads a request whole, and says whose it is and where it goes.
async fn receive(
    state: &MeterState,
    connection: &Connection,
    request: Request,
) -> Result<(Arc<Account>, Provider, Outgoing), Denied> {
    let (head, body) = request.into_parts();
    let Ok(body) = to_bytes(body, MAX_BODY).await else {
        let why = "the request is cut short, or larger than 256 MiB";
        return denied(StatusCode::PAYLOAD_TOO_LARGE, why);
    };
    let (account, provider, path) = addressee(state, head.uri.path())?;
    let upgrade = head.headers.get(header::UPGRADE);
    if upgrade.is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        return denied(StatusCode::UPGRADE_REQUIRED, "the meter reads HTTP only");
    }
    let mut outgoing = Outgoing::new(head, path, body);
    outgoing.on_used_connection = connection.is_used.swap(true, Ordering::Relaxed);
    Ok((account, provider, outgoing))
}

async fn forward(
    state: &Arc<MeterState>,
    connection: &Connection,
    request: Request,
) -> Result<Response, Denied> {
    let (account, provider, mut outgoing) = receive(state, connection, request).await?;
    let upstream = &account.caller.upstreams[&provider];
    let labels = take_labels(&mut outgoing.headers);
    let endpoint = PathKind::classify(outgoing.method == Method::POST, &outgoing.path);
    let (asked, plain, hides_usage) = read_body(endpoint, upstream.endpoint.quirks, &mut outgoing);
    if account.service.lock().has_timed_out {
        return denied(StatusCode::REQUEST_TIMEOUT, TOO_LATE);
    }
    let api = match endpoint {
        PathKind::Billed(api) => Some(api),
        PathKind::Free | PathKind::Unknown => None,
    };
    let model = asked.model.as_deref().unwrap_or_default();
    let taping = api.and_then(|api| {
        TapeRequest::new(
            state,
            &account,
            upstream,
            (api, model),
            labels.as_ref(),
            &plain,
        )
    });
    let (replayed, answer) = taping.as_ref().and_then(TapeRequest::draw).unzip();
    if answer.is_none() {
        if state.tapes.is_closed {
            return miss(state, &account, endpoint, taping.as_ref());
        }
        swap_credentials(state, &account, provider, &mut outgoing)?;
    }
    let recording = replayed.as_ref().map(|replayed| replayed.recording);
    let is_billable = endpoint != PathKind::Free;
    let size = Size {
        api,
        bytes: plain.len(),
        max_output: asked.max_output(),
    };
    let (permit, held) = if is_billable && answer.is_none() {
        hold(state, &account, model, size, &outgoing).await?
    } else {
        (None, Micros(0))
    };
    let caller = &account.caller;
    let prefixes = api.and_then(|_| Prefixes::new(&upstream.endpoint.base, model, &plain));
    let start = is_billable.then(|| RequestStart {
        id: state.next_id.fetch_add(1, Ordering::Relaxed),
        trial: caller.trial,
        attempt: caller.attempt,
        node: caller.node.clone(),
        item: caller.item.clone(),
        labels,
        api,
        replayed,
        model: asked.model.clone(),
        // An embedding has a model of its own.
        rehearses: upstream
            .rehearses
            .clone()
            .filter(|_| !is_embedding(&outgoing.path)),
        vendor: upstream.endpoint.vendor.clone(),
        start: Micros::since(caller.origin),
        held,
        max_output: asked.max_output(),
        shared_prefix: (prefixes.as_ref())
            .map(|prefixes| state.prefixes.lock().note_request(caller.trial, prefixes)),
    });
    if let Some(start) = &start {
        begin(state, &account, start)?;
    }
    let mut entry = RequestRecorder::new(state, &account, upstream, start, &outgoing);
    entry.taping = taping;
    entry.permit = permit;
    entry.prefixes = prefixes;
    entry.has_tools = asked.has_tools();
    if let (Some(api), Some(id), Some(answer)) = (api, recording, answer) {
        let response = replay(&account, &answer, api, &asked);
        let is_in_time = account.wait_for(&answer);
        entry.replay(id, answer);
        return if is_in_time {
            Ok(response)
        } else {
            denied(StatusCode::REQUEST_TIMEOUT, TOO_LATE)
        };
    }
    entry.begin_waiting();

    // A task of its own, so that a client's hanging up does not drop the record.
    let exchange = Exchange::new(entry, hides_usage);
    let (respond, response) = oneshot::channel();
    state.in_flight.spawn(exchange.run(outgoing, respond));
    response
        .await
        .or_else(|_| denied(StatusCode::BAD_GATEWAY, "the node has ended"))
}

/// Waits until the model's limits let the request go, and says how long that took.
async fn hold(
    state: &MeterState,
    account: &Arc<Account>,
    model: &str,
    size: Size,
    request: &Outgoing,
) -> Result<(Option<Permit>, Micros), Denied> {
    let Some(lane) = state.pacer.lane(model) else {
        return Ok((None, Micros(0)));
    };
    let arrived = Instant::now();
    let mut turn = pin!(lane.turn(size));
    if let Ok(permit) = timeout(LEAST_HOLD, &mut turn).await {
        return Ok((Some(permit), Micros(0)));
    }
    tracing::debug!(target: LOG_TARGET, model, account.caller.node, "waiting for a rate limit");
    // Only an API that the meter knows is ever noted as answered.
    if size.api.is_some() {
        account.service.lock().note_held(&request.body);
    }
    loop {
        let permit = timeout(WATCH, &mut turn).await;
        if *account.closed.borrow() {
            return denied(StatusCode::BAD_GATEWAY, "the node has ended");
        }
        if let Ok(permit) = permit {
            return Ok((Some(permit), Micros::since(arrived)));
        }
        let halt = state.ledger.lock().halt();
        if let Some(reason) = halt {
            return stop(state, account, &reason);
        }
    }
}

fn replay(account: &Account, answer: &RecordedReply, api: Api, asked: &RequestFields) -> Response {
    let status = StatusCode::from_u16(answer.status).unwrap_or(StatusCode::OK);
    let is_stream = asked.streams() && status.is_success();
    let kind = if is_stream {
        "text/event-stream"
    } else {
        "application/json"
    };
    let body = account.caller.local.restore(&answer.body_for(api, asked));
    (status, [(header::CONTENT_TYPE, kind)], body).into_response()
}

/// Only recordings may answer, and none does.
fn miss<T>(
    state: &MeterState,
    account: &Arc<Account>,
    endpoint: PathKind,
    taping: Option<&TapeRequest>,
) -> Result<T, Denied> {
    if endpoint == PathKind::Free {
        return denied(StatusCode::NOT_FOUND, "a replay has no such endpoint");
    }
    // The search for the nearest recording is slow, and only the first reason is kept.
    let halt = state.ledger.lock().halt();
    let reason = halt.unwrap_or_else(|| {
        let Caller {
            arm, node, item, ..
        } = &account.caller;
        let item = item
            .as_ref()
            .map(|item| format!(" for {item}"))
            .unwrap_or_default();
        let why = taping.and_then(TapeRequest::explain_miss);
        let why = why.as_deref().unwrap_or("such a request is never recorded");
        Remedy::LiveMisses.after(format!(
            "no recording answers the request of `{node}` in {arm}{item}: {why}. To pay for what \
             is missing,"
        ))
    });
    stop(state, account, &reason)
}

/// An address is `/TOKEN/PROVIDER/PATH`.
fn addressee(
    state: &MeterState,
    address: &str,
) -> Result<(Arc<Account>, Provider, String), Denied> {
    let mut parts = address.splitn(4, '/').skip(1);
    let token = parts.next().unwrap_or_default();
    let Some(account) = state.accounts.lock().get(token).cloned() else {
        return denied(
            StatusCode::UNAUTHORIZED,
            "this address belongs to no running node",
        );
    };
    let provider = parts.next().and_then(Provider::named);
    let path = format!("/{}", parts.next().unwrap_or_default());
    let decoded = path.to_lowercase().replace("%2e", ".");
    let climbs = decoded.split(['/', '\\']).any(|part| part == "..");
    match provider.filter(|provider| account.caller.upstreams.contains_key(provider)) {
        Some(provider) if !climbs => Ok((account, provider, path)),
        _ => denied(
            StatusCode::NOT_FOUND,
            "the meter forwards only to the configured upstream",
        ),
    }
}

fn shows(stand_in: &str, request: &Outgoing) -> bool {
    let in_headers = CREDENTIALS
        .iter()
        .filter_map(|name| request.headers.get(*name)?.to_str().ok())
        .filter_map(|value| value.split_whitespace().last());
    let in_query = request
        .query
        .iter()
        .filter_map(|pair| pair.strip_prefix("key="));
    in_headers.chain(in_query).any(|shown| shown == stand_in)
}

/// The real key is added only for a caller that shows its stand-in. An address can be seen in a
/// process list, which a stand-in cannot.
fn swap_credentials(
    state: &MeterState,
    account: &Arc<Account>,
    provider: Provider,
    request: &mut Outgoing,
) -> Result<(), Denied> {
    let upstream = &account.caller.upstreams[&provider];
    if upstream.access == Access::Login {
        return Ok(());
    }
    let has_stand_in = shows(&account.stand_in, request);
    http::remove(&mut request.headers, &CREDENTIALS);
    request.query.retain(|pair| !pair.starts_with("key="));
    match (upstream.access, state.keys.headers(&upstream.endpoint)) {
        (Access::Key, Err(why)) => return stop(state, account, &why.into()),
        (Access::Key, _) if !has_stand_in => {
            let variable = key_variable(provider);
            let why = format!("the request lacks its stand-in key. Send the value of {variable}");
            return denied(StatusCode::UNAUTHORIZED, &why);
        }
        (Access::Key | Access::Open, Ok(real)) if has_stand_in => request.headers.extend(real),
        _ => {}
    }
    Ok(())
}

pub fn take_labels(headers: &mut HeaderMap) -> Option<Labels> {
    let mut take = |name| {
        let value = headers.remove(name)?;
        Some(String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
    let labels = Labels {
        call: take("x-routebench-call"),
        node: take("x-routebench-node"),
        item: take("x-routebench-item"),
    };
    (labels != Labels::default()).then_some(labels)
}

/// Also gives the body decoded. Asks a Chat stream for its usage if the client did not, and says
/// whether it had to.
pub fn read_body(
    endpoint: PathKind,
    quirks: Quirks,
    request: &mut Outgoing,
) -> (RequestFields, Bytes, bool) {
    let plain = match request.headers.get(header::CONTENT_ENCODING) {
        Some(_) => Decoder::new(&request.headers).push(&request.body).into(),
        None => request.body.clone(),
    };
    let asked = RequestFields::read(&request.path, &plain);
    request.is_stream = asked.streams();
    let must_ask = endpoint == PathKind::Billed(Api::Chat) && quirks.takes_stream_options;
    let Some(edited) = must_ask.then(|| ask_for_usage(&asked, &plain)).flatten() else {
        return (asked, plain, false);
    };
    request.headers.remove(header::CONTENT_ENCODING);
    request.body = edited.into();
    (asked, plain, true)
}

/// Journals a request that may be billed, unless the run has to stop.
fn begin(state: &MeterState, account: &Arc<Account>, start: &RequestStart) -> Result<(), Denied> {
    let halt = state.ledger.lock().halt();
    if let Some(reason) = halt {
        return stop(state, account, &reason);
    }
    tracing::debug!(target: LOG_TARGET,
        id = start.id,
        node = start.node,
        item = start.item,
        model = start.model,
        "waiting for the provider"
    );
    let written = state.journal.write(&Event::RequestStart(start.clone()));
    written.or_else(|error| stop(state, account, &error.to_string().into()))
}
