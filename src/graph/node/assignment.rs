//! What a node's work is given, and what it hands back.

use std::ffi::OsString;
use std::time::Duration;

use crate::config::ItemKind;
use crate::graph::arm::Node;
use crate::llm::meter::Ticket;
use crate::model::{Failure, FailureKind, Fields, ItemId, Micros, Provider, RelPath};
use crate::score::Lint;
use crate::workspace::Workspace;
use crate::workspace::process::{Cancel, Scratch};

/// What all the calls of a session share.
pub struct SessionResources<'a> {
    /// `None` for a job without a checker.
    pub lint: Option<&'a Lint>,
    pub scratch: &'a Scratch,
    pub runtime: &'a tokio::runtime::Handle,
    pub client: &'a reqwest::Client,
}

/// One run of a node.
pub struct Assignment<'a> {
    pub session: SessionResources<'a>,
    pub node: &'a Node,
    /// What its templates see.
    pub view: &'a Fields,
    /// `None` for a corpus-scope node.
    pub item: Option<&'a ItemId>,
    /// The files that it is for. Rows have none.
    pub items: &'a [RelPath],
    pub workspace: &'a Workspace,
    /// One for each trial, so that no trial finds our prompts in a provider's cache.
    pub nonce: &'a str,
    /// Added to a child's environment.
    pub environment: Vec<(OsString, OsString)>,
    /// Its access to the meter, if it may call a model.
    pub ticket: Option<&'a Ticket>,
    pub timeout: Option<Duration>,
    pub cancel: &'a Cancel,
}

/// What came of an assignment. An `Err` in its place means that the machine failed, not the node.
pub struct Done {
    pub result: Result<Fields, Failure>,
    pub cpu: Micros,
    /// Files for a person to read, by name.
    pub notes: Vec<(&'static str, Vec<u8>)>,
    pub claimed_tokens: Option<u64>,
    /// What a later visit needs to go on with this conversation.
    pub conversation: Option<Vec<u8>>,
}

impl From<Result<Fields, Failure>> for Done {
    fn from(result: Result<Fields, Failure>) -> Self {
        Self {
            result,
            cpu: Micros(0),
            notes: Vec::new(),
            claimed_tokens: None,
            conversation: None,
        }
    }
}

impl From<Failure> for Done {
    fn from(failure: Failure) -> Self {
        Err(failure).into()
    }
}

impl Assignment<'_> {
    pub(super) fn item_kind(&self) -> ItemKind {
        match self.items {
            [] => ItemKind::Row,
            _ => ItemKind::File,
        }
    }

    pub(super) fn client<'a>(
        &'a self,
        agent: &crate::model::AgentSettings,
        cancel: &'a Cancel,
    ) -> super::client::Client<'a> {
        let ticket = self.ticket.expect("a node that asks a model has a ticket");
        super::client::Client::new(
            agent,
            ticket,
            self.session.runtime,
            self.session.client,
            cancel,
        )
    }

    /// The meter's address for a provider's API.
    pub(super) fn url(&self, provider: Provider) -> String {
        self.ticket
            .map(|ticket| ticket.url(provider))
            .unwrap_or_default()
    }

    /// Runs work that is no single child process under the timeout. The second part is a failure
    /// if the time ran out.
    pub fn within_timeout<T>(&self, work: impl FnOnce(&Cancel) -> T) -> (T, Result<(), Failure>) {
        let stop = self.cancel.child_token();
        let limit = self.timeout.unwrap_or(Duration::MAX);
        let alarm = stop.clone();
        let timer = self.session.runtime.spawn(async move {
            tokio::time::sleep(limit).await;
            alarm.cancel();
        });
        let value = work(&stop);
        timer.abort();
        if stop.is_cancelled() && !self.cancel.is_cancelled() {
            let why = format!("it timed out after {}", humantime::format_duration(limit));
            return (value, Err(FailureKind::Timeout.with(why)));
        }
        (value, Ok(()))
    }
}
