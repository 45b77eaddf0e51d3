//! One call of an agent node: its prompt, and who gets it.

use std::io;

use serde_json::json;

use super::assignment::{Assignment, Done};
use super::{builtin, command, preset};
use crate::config::render;
use crate::model::{AgentKind, AgentSettings, FailureKind};

/// `history` is an earlier visit's conversation, if the node keeps it.
pub fn call(
    agent: &AgentSettings,
    template: &str,
    history: Option<Vec<u8>>,
    assignment: &Assignment,
) -> io::Result<Done> {
    let task = match render(template, assignment.view) {
        Ok(task) => task,
        Err(why) => return Ok(FailureKind::Template.with(why).into()),
    };
    let item = assignment
        .item
        .map(|item| format!("Item: {}\n\n", json!(item.as_str())));
    let mut prompt = format!("{}{}\n", item.unwrap_or_default(), task.trim_end());
    if agent.kind != AgentKind::Builtin {
        prompt = format!(
            "[trial {}]\n{prompt}{}",
            assignment.nonce,
            briefing(assignment)
        );
    }
    let mut done = match &agent.kind {
        AgentKind::Builtin => builtin::call(agent, &prompt, history, assignment)?,
        AgentKind::Command(script) => command::call(script, prompt.as_bytes(), assignment)?,
        AgentKind::Cli(preset) => preset::call(preset, agent, &prompt, assignment)?,
    };
    done.notes.push(("prompt.md", prompt.into_bytes()));
    Ok(done)
}

/// What the built-in agent learns from its tools, in words.
fn briefing(assignment: &Assignment) -> String {
    let mut words = String::new();
    if assignment.session.lint.is_some() {
        words += "\nTo run the checker, run `routebench-check`, with no arguments.\n";
    }
    if let Some(contract) = &assignment.node.contract {
        words += "\nEnd with one JSON object, and nothing else, that meets this JSON Schema:\n";
        words += &format!("{}\n", contract.schema);
    }
    words
}
