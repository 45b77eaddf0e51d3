//! The built-in agent: a tool loop.

use std::io;

use serde_json::Value;

use super::assignment::{Assignment, Done};
use super::client::{Client, stopped};
use super::result;
use super::tools::{SUBMIT, Tools};
use crate::graph::arm::Work;
use crate::llm::protocol::{Call, RequestOptions};
use crate::model::{AgentSettings, Failure, FailureKind, Fields, Sampling};
use crate::workspace::process::Cancel;

const SYSTEM: &str = "You work on files in a workspace, through the tools that you are given. \
    Paths are relative to the workspace. Do the task and nothing else. \
    If you have a submit_result tool, end by calling it.";

const GARBLED: &str = "Error: your tool call could not be read. Write it again.";

type Ending = Result<Fields, Failure>;

struct Loop<'a> {
    agent: &'a AgentSettings,
    assignment: &'a Assignment<'a>,
    client: Client<'a>,
    tools: Tools<'a>,
    messages: Vec<Value>,
    /// The last result that the model handed in.
    submitted: Option<Ending>,
}

pub fn call(
    agent: &AgentSettings,
    prompt: &str,
    history: Option<Vec<u8>>,
    assignment: &Assignment,
) -> io::Result<Done> {
    let messages: Vec<Value> = match history {
        Some(stored) => serde_json::from_slice(&stored)?,
        None => Vec::new(),
    };

    let (done, in_time) = assignment
        .within_timeout(|cancel| Loop::new(agent, assignment, messages, cancel).run(prompt));
    let mut done = done?;
    done.result = done
        .result
        .map_err(|failure| in_time.err().unwrap_or(failure));
    Ok(done)
}

impl<'a> Loop<'a> {
    fn new(
        agent: &'a AgentSettings,
        assignment: &'a Assignment<'a>,
        messages: Vec<Value>,
        cancel: &'a Cancel,
    ) -> Self {
        Self {
            agent,
            assignment,
            client: assignment.client(agent, cancel),
            tools: Tools::new(agent, assignment, cancel),
            messages,
            submitted: None,
        }
    }

    fn run(mut self, prompt: &str) -> io::Result<Done> {
        self.messages
            .push((self.client.dialect.user_message)(prompt));
        let result = self.converse()?;
        let transcript = serde_json::to_vec_pretty(&self.messages)?;
        let keeps = matches!(self.assignment.node.work, Work::Agent { keep: true, .. });
        Ok(Done {
            cpu: self.tools.cpu,
            conversation: (keeps && result.is_ok()).then(|| transcript.clone()),
            notes: vec![("conversation.json", transcript)],
            ..result.into()
        })
    }

    fn converse(&mut self) -> io::Result<Ending> {
        for _ in 0..self.agent.max_turns {
            if let Some(ending) = self.turn()? {
                return Ok(ending);
            }
        }
        let why = format!(
            "it had no result within `max_turns = {}`",
            self.agent.max_turns
        );
        Ok(self
            .submitted
            .take()
            .unwrap_or(Err(FailureKind::TurnLimit.with(why))))
    }

    /// One request, and the answers to its calls. `None` if the conversation goes on.
    fn turn(&mut self) -> io::Result<Option<Ending>> {
        let options = RequestOptions {
            model: self.agent.model.sent_name().unwrap_or_default(),
            system: &format!("[trial {}] {SYSTEM}", self.assignment.nonce),
            tools: &self.tools.offered,
            sampling: &Sampling {
                max_output_tokens: self.agent.max_output_tokens,
                ..self.agent.sampling.clone()
            },
            schema: None,
            wants_confidence: false,
            quirks: self.client.quirks,
        };
        let dialect = self.client.dialect;
        let (reply, messages) = match self.client.ask(&options, &self.messages) {
            Ok(answered) => answered,
            Err(failure) => return Ok(Some(Err(failure))),
        };
        // The APIs refuse a conversation that holds an empty message.
        if !reply.text.is_empty() || !reply.calls.is_empty() {
            self.messages.extend(messages);
        }
        // The calls of a reply that ended early may be half written.
        if let Some(stop) = reply.stop {
            return Ok(Some(Err(stopped(stop))));
        }
        if reply.calls.is_empty() && reply.lost_a_call {
            self.messages.push((dialect.user_message)(GARBLED));
            return Ok(None);
        }
        if reply.calls.is_empty() {
            return Ok(Some(result::from_text(
                self.assignment.node.contract.as_ref(),
                &reply.text,
            )));
        }
        let mut answers = Vec::new();
        for call in &reply.calls {
            answers.push((call, self.answer(call)?));
        }
        self.messages.extend((dialect.answers)(&answers));
        Ok(self.submitted.take_if(|result| result.is_ok()))
    }

    fn answer(&mut self, call: &Call) -> io::Result<String> {
        let contract = self.assignment.node.contract.as_ref();
        if call.name != SUBMIT || contract.is_none() {
            return self.tools.answer(call);
        }
        let result = result::from_value(contract, &call.input);
        let answer = match &result {
            Ok(_) => "Accepted.".to_owned(),
            Err(failure) => format!("Error: {}", failure.message),
        };
        if result.is_ok() || !matches!(self.submitted, Some(Ok(_))) {
            self.submitted = Some(result);
        }
        Ok(answer)
    }
}
