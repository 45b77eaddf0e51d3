//! The built-in agent's tools. Only the shell can reach outside the workspace.

mod files;
mod find;
mod input;
mod offer;
mod paths;
mod shell;

use std::io::{self, ErrorKind};

use super::assignment::Assignment;
use crate::llm::protocol::{Call, Tool};
use crate::model::{AgentSettings, Micros, RelPath};
use crate::workspace::process::Cancel;
use input::{Input, refuse};
pub use offer::SUBMIT;

/// The most bytes of any answer. The narrow tools have no other bound, as they cannot read in parts.
const ANSWER_LIMIT: usize = 512 << 10;

/// The tools of one call, and the processor time that they have used.
pub struct Tools<'a> {
    pub offered: Vec<Tool>,
    pub cpu: Micros,
    assignment: &'a Assignment<'a>,
    cancel: &'a Cancel,
    is_narrow: bool,
}

impl<'a> Tools<'a> {
    pub fn new(agent: &AgentSettings, assignment: &'a Assignment, cancel: &'a Cancel) -> Self {
        Self {
            offered: offer::tools(agent, assignment),
            cpu: Micros(0),
            assignment,
            cancel,
            is_narrow: offer::is_narrow(agent, assignment),
        }
    }

    /// What the model is told. Its own mistakes are answers, and only the machine's are errors.
    pub fn answer(&mut self, call: &Call) -> io::Result<String> {
        let is_offered = self.offered.iter().any(|tool| tool.name == call.name);
        let input = Input(&call.input);
        let answer = match call.name.as_str() {
            name if !is_offered => refuse(format!("there is no tool `{name}`")),
            _ if self.cancel.is_cancelled() => refuse("the task was ended"),
            offer::RUN => match shell::ShellCommand::read(input) {
                Ok(order) => Ok(self.run(&order)?),
                Err(mistake) => Err(mistake),
            },
            offer::CHECK => self.check(),
            name => self.on_files(name, input),
        };
        match answer {
            Err(error) if is_full_disk(&error) => Err(error),
            Err(error) => Ok(format!("Error: {error}")),
            Ok(text) if text.len() > ANSWER_LIMIT => Ok(format!(
                "{}\n[cut here]",
                &text[..text.floor_char_boundary(ANSWER_LIMIT)]
            )),
            Ok(text) => Ok(text),
        }
    }

    fn on_files(&self, tool: &str, input: Input) -> io::Result<String> {
        let root = &self.assignment.workspace.root;
        match tool {
            offer::READ if self.is_narrow => files::read_whole(root, input),
            offer::READ => files::read_part(root, input),
            offer::EDIT => files::edit(root, input),
            offer::WRITE => files::write(root, input),
            offer::LIST => find::list(root, input, self.cancel),
            offer::SEARCH => find::search(root, input, self.cancel),
            _ => unreachable!("the tool loop itself takes the result"),
        }
    }

    fn run(&mut self, order: &shell::ShellCommand) -> io::Result<String> {
        let (told, cpu) = order.run(self.assignment, self.cancel)?;
        self.cpu += cpu;
        Ok(told)
    }

    fn check(&mut self) -> io::Result<String> {
        let Some(lint) = self.assignment.session.lint else {
            return refuse("there is no checker");
        };
        let items = self.assignment.items;
        let checker = lint.checker.under(self.cancel);
        let transcripts = lint.with_seed_config(self.assignment.workspace, items, |root| {
            let transcript = |item: &RelPath| {
                let (text, cpu) = checker.transcript(root, item);
                self.cpu += cpu;
                if items.len() > 1 {
                    format!("{item}:\n{text}")
                } else {
                    text
                }
            };
            items
                .iter()
                .take_while(|_| !self.cancel.is_cancelled())
                .map(transcript)
                .collect::<Vec<_>>()
        });
        transcripts
            .map(|all| all.join("\n\n"))
            .map_err(io::Error::other)
    }
}

fn is_full_disk(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded
    )
}
