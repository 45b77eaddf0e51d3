//! How a check or a judge reaches a model, through the meter.

use std::time::Instant;

use super::run_context::RunContext;
use crate::graph::node::Client;
use crate::llm::meter::{Caller, Ticket};
use crate::llm::tape::Placeholders;
use crate::model::{ItemId, Settings, TrialId, without_thinking};
use crate::score::{Admit, ModelAccess};
use crate::workspace::process::Cancel;

/// Lets a trial's checks and judges through the meter.
pub struct Admission<'a> {
    pub run_context: &'a RunContext,
    pub trial: TrialId,
}

impl Admit for Admission<'_> {
    fn admit(&self, item: &ItemId) -> Box<dyn ModelAccess + '_> {
        Box::new(JudgeAccess::new(self.run_context, self.trial, item))
    }
}

/// A check's or a judge's way to a model, for one row.
struct JudgeAccess<'a> {
    ticket: Ticket,
    run_context: &'a RunContext,
    cancel: Cancel,
}

impl<'a> JudgeAccess<'a> {
    fn new(run_context: &'a RunContext, trial: TrialId, item: &ItemId) -> Self {
        let prepared = &run_context.prepared;
        let cancel = prepared.cancel.child_token();
        let ticket = run_context.meter.admit(Caller {
            arm: prepared.arms[trial.arm].name.clone(),
            local: Placeholders {
                scratch: prepared.scratch.root().to_string_lossy().into_owned(),
                ..Placeholders::default()
            },
            trial,
            // No node run has this number, so no arm is billed.
            attempt: 0,
            node: Settings::JUDGE.into(),
            item: Some(item.to_string()),
            origin: Instant::now(),
            timeout: None,
            upstreams: run_context.upstreams[Settings::JUDGE].clone(),
            cancel: cancel.clone(),
        });
        Self {
            ticket,
            run_context,
            cancel,
        }
    }
}

impl ModelAccess for JudgeAccess<'_> {
    fn environment(&self) -> Vec<(&'static str, String)> {
        self.ticket.environment()
    }

    fn was_used(&self) -> bool {
        self.ticket.service().answered > 0
    }

    fn failure(&self) -> Option<String> {
        let service = self.ticket.service();
        let stopped = self
            .ticket
            .was_refused()
            .then(|| "the run was stopped".to_owned());
        stopped.or(service
            .last_fault
            .clone()
            .filter(|_| service.lost_requests() > 0))
    }

    fn ask(&self, prompt: &str) -> Result<String, String> {
        let RunContext {
            runtime,
            client,
            header,
            prepared,
            ..
        } = self.run_context;
        let judge = &header.settings.judge;
        let agent = judge.agent.as_ref().expect("a model judge has an agent");
        let (limit, alarm) = (judge.behaviour_timeout.into(), self.cancel.clone());
        let timer = runtime.spawn(async move {
            tokio::time::sleep(limit).await;
            alarm.cancel();
        });
        let reply =
            Client::new(agent, &self.ticket, runtime, client, &self.cancel).ask_once(agent, prompt);
        timer.abort();
        let reply = reply.map_err(|failure| failure.message)?;
        Ok(prepared.keys.redact(&without_thinking(&reply.text)))
    }
}
