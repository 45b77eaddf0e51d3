//! Which tools a node's model is offered, and the words that describe them.
//! These words are in every request, so a change to them moves every token figure.

use serde_json::json;

use super::shell::{DEFAULT_SECONDS, MOST_SECONDS};
use crate::graph::node::assignment::Assignment;
use crate::llm::protocol::Tool;
use crate::model::AgentSettings;

pub const READ: &str = "read_file";
pub const LIST: &str = "list_files";
pub const SEARCH: &str = "search_files";
pub const EDIT: &str = "edit_file";
pub const WRITE: &str = "write_file";
pub const RUN: &str = "run_command";
pub const CHECK: &str = "run_checker";
pub const SUBMIT: &str = "submit_result";

/// A job with a checker names its files, so tools to find them would only add to each request.
pub fn is_narrow(agent: &AgentSettings, assignment: &Assignment) -> bool {
    assignment.session.lint.is_some() && !agent.shell
}

pub fn tools(agent: &AgentSettings, assignment: &Assignment) -> Vec<Tool> {
    let mut tools = if is_narrow(agent, assignment) {
        vec![tool(READ, "Read a file of the workspace.", &["path"])]
    } else {
        exploring()
    };
    if !assignment.node.read_only {
        tools.extend(editing());
    }
    if agent.shell {
        tools.push(running());
    }
    if assignment.session.lint.is_some() {
        let words = "Run the checker and the parse check on the files of this task.";
        tools.push(tool(CHECK, words, &[]));
    }
    if let Some(contract) = &assignment.node.contract {
        tools.push(Tool {
            schema: crate::llm::protocol::filled(&contract.schema),
            ..tool(SUBMIT, "End the task with its result.", &[])
        });
    }
    tools
}

fn exploring() -> Vec<Tool> {
    let read = "Read a file of the workspace, or line_count lines of it from first_line on.";
    let list = "List the files under the folder `path`, by default the whole workspace. \
        `glob`, such as *.py, narrows them. What git ignores is left out, unless `path` names it.";
    let search = "Find the lines that match a regular expression. \
        `path` and `glob` choose the files, as for list_files.";
    let lines = ["first_line", "line_count"];
    let choice = ["path", "glob"];
    vec![
        with_arguments(tool(READ, read, &["path"]), "integer", &lines),
        with_arguments(tool(LIST, list, &[]), "string", &choice),
        with_arguments(tool(SEARCH, search, &["pattern"]), "string", &choice),
    ]
}

fn editing() -> [Tool; 2] {
    let edit = "Replace old_string, which must occur exactly once in the file, with new_string.";
    [
        tool(EDIT, edit, &["path", "old_string", "new_string"]),
        tool(WRITE, "Write a whole file.", &["path", "content"]),
    ]
}

fn running() -> Tool {
    let words = format!(
        "Run a command with POSIX sh in the workspace, with no input. Each command gets a new \
         shell, and nothing is left running after it. It is ended after timeout_seconds: \
         {DEFAULT_SECONDS} by default, at most {MOST_SECONDS}."
    );
    with_arguments(
        tool(RUN, &words, &["command"]),
        "integer",
        &["timeout_seconds"],
    )
}

/// A tool that needs these texts.
fn tool(name: &str, description: &str, required: &[&str]) -> Tool {
    let bare = Tool {
        name: name.into(),
        description: description.into(),
        schema: json!({ "type": "object", "properties": {}, "required": required }),
    };
    with_arguments(bare, "string", required)
}

/// Adds arguments of one JSON type. Only those that the schema lists as required must be given.
fn with_arguments(mut tool: Tool, kind: &str, names: &[&str]) -> Tool {
    for name in names {
        tool.schema["properties"][*name] = json!({ "type": kind });
    }
    tool
}
