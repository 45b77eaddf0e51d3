//! How routebench itself asks a model: through the meter, with the official SDKs' retries.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;
use tokio::runtime::Handle;

use crate::llm::meter::Ticket;
use crate::llm::protocol::{
    Dialect, Quirks, Reply, RequestOptions, api_for, asked_wait, error_message,
};
use crate::model::{AgentSettings, Api, Failure, FailureKind, Model, Provider, Stop};
use crate::workspace::process::{Cancel, last_words};

const RETRIES: u32 = 2;

/// Sends one node run's requests in its model's API.
pub struct Client<'a> {
    pub api: Api,
    pub dialect: &'static Dialect,
    pub quirks: Quirks,
    url: String,
    ticket: &'a Ticket,
    runtime: &'a Handle,
    http: &'a reqwest::Client,
    cancel: &'a Cancel,
}

/// A failed attempt.
struct FailedAttempt {
    why: String,
    /// `None` if it is not worth trying again.
    wait: Option<Duration>,
}

impl<'a> Client<'a> {
    pub fn new(
        agent: &AgentSettings,
        ticket: &'a Ticket,
        runtime: &'a Handle,
        http: &'a reqwest::Client,
        cancel: &'a Cancel,
    ) -> Self {
        let (provider, api) = Self::api_of(agent);
        let dialect = Dialect::for_api(api);
        let path = (dialect.path)(agent.model.sent_name().unwrap_or_default());
        Self {
            url: format!("{}{path}", ticket.url(provider)),
            api,
            dialect,
            quirks: ticket.quirks(provider),
            ticket,
            runtime,
            http,
            cancel,
        }
    }

    fn api_of(agent: &AgentSettings) -> (Provider, Api) {
        match &agent.model {
            Model::Named(provider, name) => {
                (*provider, agent.api.unwrap_or(api_for(*provider, name)))
            }
            Model::Offline | Model::Own | Model::Hosted(_) => (Provider::Openai, Api::Chat),
        }
    }

    /// The reply, and the messages that it adds to the conversation.
    pub fn ask(
        &self,
        options: &RequestOptions,
        messages: &[Value],
    ) -> Result<(Reply, Vec<Value>), Failure> {
        let request = self.dialect.request(options, messages);
        let posting = self
            .cancel
            .run_until_cancelled(self.post(request.to_string()));
        let posted = self.runtime.block_on(posting);
        let read = |body: Value| {
            let lack = || error_message(&body).unwrap_or("the reply holds no message".into());
            (self.dialect.read)(&body).ok_or_else(lack)
        };
        posted
            .unwrap_or(Err("it was interrupted".into()))
            .and_then(read)
            .map_err(|why| FailureKind::Provider.with(why))
    }

    /// The reply to one user message.
    pub fn ask_once(&self, agent: &AgentSettings, prompt: &str) -> Result<Reply, Failure> {
        let options = RequestOptions {
            model: agent.model.sent_name().unwrap_or_default(),
            system: "",
            tools: &[],
            sampling: &agent.sampling,
            schema: None,
            wants_confidence: false,
            quirks: self.quirks,
        };
        let (reply, _) = self.ask(&options, &[(self.dialect.user_message)(prompt)])?;
        Ok(reply)
    }

    async fn post(&self, body: String) -> Result<Value, String> {
        let mut attempt = 0;
        loop {
            let FailedAttempt { why, wait } = match self.attempt(body.clone(), attempt).await {
                Ok(reply) => return Ok(reply),
                Err(setback) => setback,
            };
            let wait = wait.filter(|_| attempt < RETRIES).ok_or(why)?;
            tracing::info!(?wait, "waiting to try a request again");
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    async fn attempt(&self, body: String, attempt: u32) -> Result<Value, FailedAttempt> {
        let mut request = self
            .http
            .post(&self.url)
            .bearer_auth(self.ticket.stand_in())
            .header("content-type", "application/json")
            .body(body);
        if self.url.ends_with("/messages") {
            request = request.header("anthropic-version", "2023-06-01");
        }
        let lost = |error: reqwest::Error| FailedAttempt {
            why: error.without_url().to_string(),
            wait: Some(backoff(attempt)),
        };
        let reply = request.send().await.map_err(lost)?;
        let status = reply.status();
        let headers = reply.headers().clone();
        let bytes = reply.bytes().await.map_err(lost)?;
        let json = serde_json::from_slice::<Value>(&bytes);
        if status.is_success() {
            return json.map_err(|error| FailedAttempt {
                why: format!("the reply is not JSON: {error}"),
                wait: None,
            });
        }
        let json = json.unwrap_or_default();
        let message = error_message(&json).unwrap_or_else(|| last_words(&bytes));
        Err(FailedAttempt {
            why: format!("the provider answered {}: {message}", status.as_u16()),
            wait: wait_before_retry(status.as_u16(), &headers, &json, attempt),
        })
    }
}

/// What it means for a node that a reply ended early.
pub fn stopped(stop: Stop) -> Failure {
    match stop {
        Stop::Refused => FailureKind::Refusal.with("the model refused"),
        Stop::CutOff => FailureKind::CutOff
            .with("the reply was cut off at `max_output_tokens`, or at the model's own limit"),
    }
}

/// Half a second, doubling, less up to a quarter at random so that calls do not return together.
fn backoff(attempt: u32) -> Duration {
    let jitter = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
    Duration::from_millis(500 << attempt).mul_f64(1.0 - jitter / 4.0)
}

/// A wait of over a minute makes the meter stop the run, which cancels it.
fn wait_before_retry(
    status: u16,
    headers: &HeaderMap,
    body: &Value,
    attempt: u32,
) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let is_worth_it = match header("x-should-retry") {
        Some(said) => said == "true",
        None => matches!(status, 408 | 409 | 429 | 500..),
    };
    let asked = asked_wait(header, body).map(Duration::from_secs_f64);
    is_worth_it.then(|| asked.unwrap_or(backoff(attempt)))
}
