//! One request in the journal. It is written again as more becomes known, and the last record counts.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::account::{Access, Account, Upstream, Waiting};
use super::allowances::allowances;
use super::busy::Share;
use super::health::{Blame, Outcome, Server};
use super::pacer::Permit;
use super::prefixes::Prefixes;
use super::state::{LOG_TARGET, MeterState};
use super::taping::{TapeRequest, Times};
use super::transport::{Incoming, Outgoing};
use crate::llm::price::{Seller, Served};
use crate::llm::protocol::{ErrorClass, Part, ReplyParser};
use crate::llm::tape::RecordedReply;
use crate::model::{
    Allowance, Api, Charge, Event, Hash, JsonText, Metering, Micros, RequestEnd, RequestStart, Tier,
};

const LONGEST_ERROR: usize = 500;

/// Prices, journals and records one request.
pub struct RequestRecorder {
    pub reply_parser: ReplyParser,
    /// How long the provider asked the client to wait.
    pub asked_wait: Duration,
    /// Taken when the reply is recorded.
    pub taping: Option<TapeRequest>,
    /// Settled when the request is over.
    pub permit: Option<Permit>,
    /// Taken when the reply begins.
    pub prefixes: Option<Prefixes>,
    pub has_tools: bool,
    /// While it is in flight: its shares of its server's time, and of its node run's.
    shares: Option<(Share, Share)>,
    recorded_busy: Option<Micros>,
    taped: Option<Hash>,
    pub(super) state: Arc<MeterState>,
    pub(super) account: Arc<Account>,
    pub(super) upstream: Upstream,
    start: Option<RequestStart>,
    request: Bytes,
    path: String,
    began: Instant,
    status: Option<u16>,
    first_byte: Option<Micros>,
    allowances: Vec<Allowance>,
    journalled: Option<RequestEnd>,
    /// The run has been told how this request went.
    is_reported: bool,
    is_closed: bool,
}

impl RequestRecorder {
    pub fn new(
        state: &Arc<MeterState>,
        account: &Arc<Account>,
        upstream: &Upstream,
        start: Option<RequestStart>,
        request: &Outgoing,
    ) -> Self {
        // An endpoint that the meter does not know most often reports usage as Responses does.
        let api = start.as_ref().and_then(|start| start.api);
        let model = start.as_ref().and_then(|start| start.model.clone());
        Self {
            reply_parser: ReplyParser::new(api.unwrap_or(Api::Responses), model),
            asked_wait: Duration::ZERO,
            taping: None,
            permit: None,
            prefixes: None,
            has_tools: false,
            shares: None,
            recorded_busy: None,
            taped: None,
            state: state.clone(),
            account: account.clone(),
            upstream: upstream.clone(),
            start,
            request: request.body.clone(),
            path: request.path.clone(),
            began: Instant::now(),
            status: None,
            first_byte: None,
            allowances: Vec::new(),
            journalled: None,
            is_reported: false,
            is_closed: false,
        }
    }

    fn server(&self, start: &RequestStart) -> Server {
        (self.upstream.endpoint.base.clone(), start.model.clone())
    }

    /// For a request that goes upstream.
    pub fn begin_waiting(&mut self) {
        let Some(start) = &self.start else { return };
        let server = self.server(start);
        self.shares = Some((self.state.occupy(server.clone()), self.account.waits.join()));
        if self.upstream.access != Access::Offline && start.api.is_some() {
            let waiting = Waiting {
                server,
                request: self.request.clone(),
                since: self.began,
            };
            self.account
                .service
                .lock()
                .waiting
                .insert(start.id, waiting);
        }
    }

    fn busy(&self) -> Option<Micros> {
        self.recorded_busy
            .or_else(|| Some(self.shares.as_ref()?.0.so_far()))
    }

    /// For a reply under a status of success that has ended. Without an answer in it, it has failed.
    pub fn look_for_answer(&mut self) {
        if self.reply_parser.error.is_none()
            && self.start.as_ref().is_some_and(|start| start.api.is_some())
        {
            self.reply_parser.error = self.reply_parser.lack(self.has_tools);
        }
    }

    pub fn see_head(&mut self, reply: &Incoming) {
        self.allowances = allowances(&reply.headers);
        self.see_status(reply.status.as_u16());
        let tier = reply.headers.get("x-gemini-service-tier");
        self.reply_parser.tier = tier.and_then(|tier| Some(tier.to_str().ok()?.to_owned()));
        if let Some(taping) = &mut self.taping {
            taping.tier.clone_from(&self.reply_parser.tier);
        }
    }

    fn see_status(&mut self, status: u16) {
        self.status = Some(status);
        if let (Some(prefixes), Some(start), 200..300) = (self.prefixes.take(), &self.start, status)
        {
            self.state
                .prefixes
                .lock()
                .note_reply(start.trial, &prefixes);
        }
    }

    /// Books a recording's usage as this request's, and copies it to the run's own tape.
    pub fn replay(&mut self, id: Hash, answer: RecordedReply) {
        self.see_status(answer.status);
        self.reply_parser = answer.reply_parser(self.reply_parser.model.take());
        self.recorded_busy = answer.busy;
        if let Some((taping, start)) = self.taping.take().zip(self.start.as_ref()) {
            let written = taping.keep(start.id, id, answer);
            self.note_taped(written);
        }
        self.close(None, self.status == Some(200));
    }

    /// Records the reply, unless it tells only of the provider's state at the time.
    /// `heard` is how many of its bytes came while the client was still there.
    pub fn record(&mut self, reply: &[u8], heard: usize) {
        let (Some(taping), Some(start), Some(status)) =
            (self.taping.take(), &self.start, self.status)
        else {
            return;
        };
        let is_outcome = match &self.reply_parser.error {
            Some(why) => status >= 400 && self.error_class(why) == ErrorClass::RequestSpecific,
            None => status < 300,
        };
        if is_outcome {
            let status = if status < 300 { 200 } else { status };
            // The tape and the bill must agree.
            self.recorded_busy = self.busy();
            let times = Times {
                latency: Micros::since(self.began),
                busy: self
                    .recorded_busy
                    .filter(|_| self.state.prices.has_hourly()),
                waited: self.shares.as_ref().map(|(_, share)| share.so_far()),
            };
            let written = taping.record(start.id, status, reply, heard, times);
            self.note_taped(written);
        }
    }

    fn note_taped(&mut self, written: std::io::Result<Option<Hash>>) {
        match written {
            Ok(digest) => self.taped = digest,
            Err(error) => self
                .state
                .ledger
                .lock()
                .stop(format!("the tape cannot be written: {error}")),
        }
    }

    pub fn see_bytes(&mut self) {
        if let (None, Some(start)) = (self.first_byte, &self.start) {
            self.account.service.lock().waiting.remove(&start.id);
            self.state
                .health
                .lock()
                .note_heard(self.server(start), start.id);
        }
        self.first_byte.get_or_insert(Micros::since(self.began));
    }

    /// The first usage, the total and an error are each booked before the client sees them.
    pub fn journal_if_changed(&mut self) {
        if self.has_changed() {
            self.journal_now(None, true);
        }
        // The client may end as soon as it has seen either.
        if self.reply_parser.is_whole() || self.reply_parser.error.is_some() {
            self.report_health();
        }
    }

    fn has_changed(&self) -> bool {
        let reply_parser = &self.reply_parser;
        let Some(journalled) = &self.journalled else {
            return reply_parser.usage.is_some() || reply_parser.error.is_some();
        };
        let has_new_error = reply_parser.error.is_some() && journalled.error.is_none();
        let is_stale = || {
            journalled.metering != Metering::Complete || journalled.raw_usage != self.raw_usage()
        };
        has_new_error || journalled.taped != self.taped || reply_parser.is_total() && is_stale()
    }

    fn raw_usage(&self) -> Option<JsonText> {
        self.reply_parser.usage.as_ref().map(JsonText::new)
    }

    /// Books the request for the last time. `was_delivered` says that the provider may bill it.
    pub fn close(&mut self, failure: Option<&str>, was_delivered: bool) {
        if std::mem::replace(&mut self.is_closed, true) {
            return;
        }
        let is_whole = |end: &RequestEnd| end.metering == Metering::Complete;
        if failure.is_some()
            || self.has_changed()
            || !self.journalled.as_ref().is_some_and(is_whole)
        {
            self.journal_now(failure, was_delivered);
        }
        self.report_health();
        self.shares = None;
        if let Some((start, end)) = self.start.as_ref().zip(self.journalled.as_ref()) {
            tracing::debug!(target: LOG_TARGET, id = end.id, status = end.status, error = end.error, "the request is over");
            if failure != Some(RequestEnd::HUNG_UP) {
                self.account.service.lock().waiting.remove(&start.id);
            }
            if let Some(permit) = self.permit.take() {
                permit.settle(end);
            }
            let unknown_path = start.api.is_none().then_some(self.path.as_str());
            if start.replayed.is_none() {
                self.state
                    .ledger
                    .lock()
                    .close(end, self.request.len(), unknown_path);
            }
        }
    }

    fn journal_now(&mut self, failure: Option<&str>, was_delivered: bool) {
        let Some(start) = &self.start else { return };
        let (reading, metering) = self.reply_parser.reading();
        let error = self.reply_parser.error.as_deref().or(failure).map(|why| {
            let why = self.state.keys.redact(why);
            why[..why.floor_char_boundary(LONGEST_ERROR)].to_owned()
        });
        let busy = self.busy();
        let end = RequestEnd {
            busy,
            taped: self.taped,
            id: start.id,
            status: self.status,
            first_byte: self.first_byte,
            duration: Micros::since(self.began),
            metering: match metering {
                Metering::Missing if !was_delivered => Metering::Unbilled,
                Metering::Complete if start.api.is_none() => Metering::Partial,
                metering => metering,
            },
            raw_usage: self.raw_usage(),
            charges: reading
                .parts
                .into_iter()
                .map(|part| self.charge(start, part, busy))
                .collect(),
            mismatch: reading.mismatch,
            own_fault: error.as_deref().map(|why| self.error_class(why))
                == Some(ErrorClass::RequestSpecific),
            error,
            stop: self.reply_parser.stop,
            allowances: self.allowances.clone(),
        };
        let written = self.state.journal.write(&Event::RequestEnd(end.clone()));
        if start.replayed.is_none() {
            self.state
                .ledger
                .lock()
                .update(self.journalled.as_ref(), &end);
        }
        if let Err(error) = written {
            self.stop(error.to_string());
        }
        self.journalled = Some(end);
    }

    fn charge(&self, start: &RequestStart, mut part: Part, busy: Option<Micros>) -> Charge {
        let base = &self.upstream.endpoint.base;
        // OpenAI's regional endpoints cost more for some models, and the reply does not say so.
        if let Some((region, _)) = base
            .trim_start_matches("https://")
            .split_once(".api.openai.com")
        {
            part.terms.tiers.push(Tier {
                field: "region".into(),
                value: region.into(),
            });
        }
        let model = part.model.as_deref().or(self.reply_parser.model.as_deref());
        let served = Served {
            model: model.unwrap_or("unknown"),
            requested: start.model.as_deref(),
            vendor: start.vendor.as_deref(),
            busy,
            by: match self.upstream.access {
                Access::Offline => Seller::Offline(start.rehearses.as_deref()),
                _ => Seller::At(&self.upstream.endpoint.price_address),
            },
        };
        self.state.prices.charge(served, part.buckets, part.terms)
    }

    fn error_class(&self, message: &str) -> ErrorClass {
        match self.status {
            _ if message == RequestEnd::HUNG_UP => ErrorClass::RequestSpecific,
            Some(status) => ErrorClass::classify(status, &self.reply_parser.error_event, message),
            None => ErrorClass::Transient,
        }
    }

    /// Tells the node run how it was served, and stops the run if no other request would fare
    /// better.
    fn report_health(&mut self) {
        let (Some(start), Some(end)) = (&self.start, &self.journalled) else {
            return;
        };
        // Clients probe endpoints that a server need not have.
        if std::mem::replace(&mut self.is_reported, true) || start.api.is_none() {
            return;
        }
        let outcome = Outcome {
            base: &self.upstream.endpoint.base,
            has_no_key: self.upstream.access == Access::Open
                && self.upstream.endpoint.key == crate::llm::endpoint::KeySource::None,
            start,
            end,
            error_class: end.error.as_deref().map(|why| self.error_class(why)),
            asked_wait: self.asked_wait,
        };
        let blame = self.state.health.lock().note(&outcome);
        match blame {
            Blame::Nobody => self.account.service.lock().note_answer(&self.request),
            Blame::Provider => {
                let had_begun = matches!(end.status, Some(200..300));
                let mut service = self.account.service.lock();
                service.note_fault(&self.request, outcome.describe(), had_begun);
                service.asked_wait = service.asked_wait.max(self.asked_wait);
            }
            Blame::Everything(reason) => self.stop(reason),
        }
    }

    fn stop(&self, reason: String) {
        self.state.ledger.lock().stop(reason);
        self.account.refuse();
    }
}
