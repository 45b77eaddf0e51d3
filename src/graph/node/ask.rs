//! An `ask` node's work: one request, and the fields that its reply sets.

use serde_json::{Value, json};

use super::assignment::{Assignment, Done};
use super::client::stopped;
use super::result;
use crate::config::{Source, render};
use crate::graph::arm::{Ask, Question};
use crate::llm::protocol::{
    Reply, RequestOptions, attach_images, closed, fault_in_messages, read_tools, translate,
};
use crate::model::{AgentSettings, Failure, FailureKind, Fields, Sampling, Stop, without_thinking};
use crate::workspace::process::Cancel;

pub fn ask(ask: &Ask, agent: &AgentSettings, assignment: &Assignment) -> Done {
    let (reply, in_time) =
        assignment.within_timeout(|cancel| request(ask, agent, assignment, cancel));
    let reply = reply.map_err(|failure| in_time.err().unwrap_or(failure));
    reply
        .and_then(|reply| fields(ask, reply, assignment))
        .into()
}

fn request(
    ask: &Ask,
    agent: &AgentSettings,
    assignment: &Assignment,
    cancel: &Cancel,
) -> Result<Reply, Failure> {
    // As in any template, the newline that ends the file is no part of it.
    let text = |template: &Source| match template.text.contains('{') {
        true => {
            render(&template.text, assignment.view).map_err(|why| FailureKind::Template.with(why))
        }
        false => Ok(template
            .text
            .strip_suffix('\n')
            .unwrap_or(&template.text)
            .to_owned()),
    };
    let field = |name: &Option<String>| name.as_ref().and_then(|name| assignment.view.get(name));
    let client = assignment.client(agent, cancel);
    let mut system = ask
        .system
        .as_ref()
        .map(text)
        .transpose()?
        .unwrap_or_default();
    let images = field(&ask.images)
        .and_then(Value::as_array)
        .map_or(&[][..], Vec::as_slice);
    let messages = match &ask.question {
        Question::Prompt(prompt) if images.is_empty() => {
            vec![(client.dialect.user_message)(&text(prompt)?)]
        }
        question => {
            let mut messages = match question {
                Question::Prompt(prompt) => {
                    vec![json!({ "role": "user", "content": text(prompt)? })]
                }
                Question::Messages(name) => conversation(name, assignment)?,
            };
            attach_images(&mut messages, images);
            let translated = translate(client.api, messages);
            let texts = [system, translated.system]
                .into_iter()
                .filter(|text| !text.is_empty());
            system = Vec::from_iter(texts).join("\n\n");
            translated.messages
        }
    };
    let unnamed = || FailureKind::Template.with("`tools` needs a list of tools, each with a name");
    let tools = field(&ask.tools).map(|cell| read_tools(cell).ok_or_else(unnamed));
    let schema = assignment
        .node
        .contract
        .as_ref()
        .map(|contract| closed(&contract.schema));
    let options = RequestOptions {
        model: agent.model.sent_name().unwrap_or_default(),
        system: &system,
        tools: &tools.transpose()?.unwrap_or_default(),
        sampling: &Sampling {
            temperature: ask.temperature.or(agent.sampling.temperature),
            max_output_tokens: ask.max_output_tokens.or(agent.sampling.max_output_tokens),
            ..agent.sampling.clone()
        },
        schema: schema.as_ref(),
        wants_confidence: ask.confidence,
        quirks: client.quirks,
    };
    let (mut reply, _) = client.ask(&options, &messages)?;
    reply.text = without_thinking(&reply.text).into_owned();
    Ok(reply)
}

/// A row's conversation was checked before the run, but a node may have set this field.
fn conversation(name: &str, assignment: &Assignment) -> Result<Vec<Value>, Failure> {
    let cell = assignment.view.get(name).unwrap_or_default();
    match fault_in_messages(cell) {
        Some(why) => Err(FailureKind::Template.with(format!("`{name}` cannot be sent: {why}"))),
        None => Ok(cell.as_array().cloned().unwrap_or_default()),
    }
}

fn fields(ask: &Ask, reply: Reply, assignment: &Assignment) -> Result<Fields, Failure> {
    // A reply that was cut off is still an answer, if it meets the contract.
    let declared = match (
        reply.stop,
        result::from_text(assignment.node.contract.as_ref(), &reply.text),
    ) {
        (Some(stop @ Stop::Refused), _) | (Some(stop), Err(_)) => return Err(stopped(stop)),
        (_, declared) => declared?,
    };
    let mut fields = Fields::from_iter([(Ask::REPLY.to_owned(), Value::from(&*reply.text))]);
    for (pattern, name) in ask.extract.iter().cycle().zip(ask.groups()) {
        fields.insert(
            name.to_owned(),
            crate::model::extracted(pattern, name, &reply.text).into(),
        );
    }
    if ask.tools.is_some() {
        let calls = reply.calls.iter();
        let calls = calls.map(|call| json!({ "name": call.name, "arguments": call.input }));
        fields.insert(Ask::TOOL_CALLS.to_owned(), calls.collect());
    }
    if ask.confidence {
        fields.insert(
            Ask::CONFIDENCE.to_owned(),
            confidence(ask, &reply, assignment)?.into(),
        );
    }
    fields.extend(declared);
    Ok(fields)
}

/// A server that gives no probabilities gives none for any item, and that is not the arm's failure.
fn confidence(ask: &Ask, reply: &Reply, assignment: &Assignment) -> Result<f64, Failure> {
    // To twelve places, so that a probability survives its way through a logarithm.
    let rounded = reply.confidence.map(|exact| (exact * 1e12).round() / 1e12);
    rounded
        .or(reply.text.is_empty().then_some(0.0))
        .ok_or_else(|| {
            let why = format!(
                "the model of the agent `{}` gives no probabilities for its tokens, which \
             `confidence = true` needs. Use another model, or route on something else",
                ask.agent
            );
            let _inside = assignment.session.runtime.enter();
            assignment
                .ticket
                .inspect(|ticket| ticket.stop_run(why.clone()));
            FailureKind::Provider.with(why)
        })
}
