//! Whose fault a failed request is: its own, the provider's for now, or one that every request has.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::llm::protocol::{Cause, ErrorClass};
use crate::model::{Metering, RequestEnd, RequestStart};

/// The SDKs ignore a longer wait and retry at once, which a run must not do.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// After this many callers in a row get an unclear error, the provider is blamed and not the
/// request.
const SUSPECT: usize = 3;
/// After this many, the error is assumed to hit every request, and the run stops.
const CERTAIN: usize = 8;

/// How one request went.
pub struct Outcome<'a> {
    pub base: &'a str,
    /// The experiment names no key for that address.
    pub has_no_key: bool,
    pub start: &'a RequestStart,
    pub end: &'a RequestEnd,
    /// `None` if it did not fail.
    pub error_class: Option<ErrorClass>,
    pub asked_wait: Duration,
}

/// Who answers for how a request went.
pub enum Blame {
    /// It succeeded, or failed through what was asked.
    Nobody,
    /// The work that needed it has to be done again.
    Provider,
    /// The run has to stop, for this reason.
    Everything(String),
}

/// An address and a model.
pub type Server = (String, Option<String>);

/// What one model at one upstream has done so far.
#[derive(Default)]
struct History {
    has_answered: bool,
    /// The nodes and items that have had an unclear error since its last answer.
    turned_down: HashSet<(String, Option<String>)>,
    /// The number of the latest request to which it has sent any of a reply.
    last_heard: u64,
    /// By caller, the first request that it left unanswered while it answered no later one.
    ignored: HashMap<String, u64>,
    /// The callers to whom it has done that since it last sent anything.
    ignored_in_a_row: HashSet<String>,
}

/// How each model at each address has been answering.
#[derive(Default)]
pub struct Health(HashMap<Server, History>);

impl Outcome<'_> {
    pub fn describe(&self) -> String {
        let message = self.end.error.as_deref().unwrap_or_default();
        let message = message.trim_end_matches('.');
        match self.end.status {
            Some(status) => format!("{} answered {status}: {message}", self.base),
            None => format!("{} cannot be reached: {message}", self.base),
        }
    }

    fn stop(&self, remedy: &str) -> Blame {
        Blame::Everything(format!("{}. {remedy}", self.describe()))
    }
}

impl Health {
    pub fn note_heard(&mut self, server: Server, request: u64) {
        let history = self.0.entry(server).or_default();
        history.last_heard = history.last_heard.max(request);
        history.ignored_in_a_row.clear();
    }

    /// Whether the server has sent bytes for this request or a later one, which shows that it is
    /// up.
    pub fn is_heard_since(&self, server: &Server, request: u64) -> bool {
        self.0
            .get(server)
            .is_some_and(|history| history.last_heard >= request)
    }

    /// Records an unanswered request, and returns whether the server is at fault. It is not if the
    /// same caller was ignored before while other callers got replies.
    pub fn note_ignored(&mut self, server: Server, request: u64, caller: String) -> bool {
        let history = self.0.entry(server).or_default();
        history.ignored_in_a_row.insert(caller.clone());
        let first = *history.ignored.entry(caller).or_insert(request);
        let serves_others = history.last_heard > first
            || history.has_answered && history.ignored_in_a_row.len() < SUSPECT;
        first == request || !serves_others
    }
    pub fn note(&mut self, outcome: &Outcome) -> Blame {
        let key = (outcome.base.to_owned(), outcome.start.model.clone());
        let history = self.0.entry(key).or_default();
        if matches!(outcome.end.status, Some(200..300)) {
            history.has_answered = true;
            history.turned_down.clear();
        }
        let never_connected =
            outcome.end.status.is_none() && outcome.end.metering == Metering::Unbilled;
        match outcome.error_class {
            None | Some(ErrorClass::RequestSpecific) => Blame::Nobody,
            Some(ErrorClass::Fatal(Cause::Access)) if outcome.has_no_key && matches!(outcome.end.status, Some(401 | 403)) => {
                outcome.stop("It was sent no key. Name the variable that holds its key with --key-env or `key_env`")
            }
            Some(ErrorClass::Fatal(cause)) => outcome.stop(cause.remedy()),
            Some(ErrorClass::Unclear) => history.weigh(outcome),
            Some(ErrorClass::Transient) if outcome.asked_wait > LONGEST_WAIT => {
                let wait = Duration::from_secs(outcome.asked_wait.as_secs());
                let wait = humantime::format_duration(wait);
                outcome.stop(&format!("It asks to wait {wait}, so resume after that"))
            }
            Some(ErrorClass::Transient) if never_connected && !history.has_answered => {
                outcome.stop("Check the base URL, the server and any HTTP proxy")
            }
            Some(ErrorClass::Transient) => Blame::Provider,
        }
    }
}

impl History {
    /// An unclear error is the request's own only where the model has answered others.
    fn weigh(&mut self, outcome: &Outcome) -> Blame {
        let caller = (outcome.start.node.clone(), outcome.start.item.clone());
        let is_new = self.turned_down.insert(caller);
        match (self.has_answered, self.turned_down.len()) {
            (false, SUSPECT..) | (true, CERTAIN..) => outcome.stop(Cause::Setting.remedy()),
            (false, _) => Blame::Provider,
            (true, SUSPECT..) if is_new => Blame::Provider,
            (true, _) => Blame::Nobody,
        }
    }
}
