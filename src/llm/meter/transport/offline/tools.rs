//! Using whichever tools a client offers: the built-in agent's, or a coding CLI's.

use regex::regex;
use serde_json::{Value, json};
use similar::TextDiff;

use crate::llm::protocol::{Call, Tool};

const CHECK: &str = "routebench-check";
const READERS: [&str; 2] = ["read_file", "Read"];
const EDITORS: [&str; 3] = ["edit_file", "Edit", "replace"];
const SHELLS: [&str; 3] = ["Bash", "run_shell_command", "exec_command"];
const SUBMITTERS: [&str; 2] = ["submit_result", "StructuredOutput"];

/// A step of a repair, which each client has another tool for.
#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Read,
    Check,
    Edit,
    Submit,
}

impl Action {
    pub fn from_call(call: &Call) -> Self {
        let name = call.name.as_str();
        let command = call.input["cmd"].as_str().unwrap_or_default();
        match () {
            () if READERS.contains(&name) || command.starts_with("cat ") => Self::Read,
            () if EDITORS.contains(&name) || command.starts_with("apply_patch") => Self::Edit,
            () if SUBMITTERS.contains(&name) => Self::Submit,
            () => Self::Check,
        }
    }
}

/// The tools that a request offers.
pub struct Toolbox<'a>(&'a [Tool]);

/// Clients name their parameters differently, so each value is offered under every name in use.
fn call(tool: &Tool, mut input: Value) -> Call {
    if let Some(fields) = input.as_object_mut() {
        fields.retain(|name, _| tool.schema["properties"].get(name).is_some());
    }
    Call {
        id: String::new(),
        name: tool.name.clone(),
        input,
    }
}

impl<'a> Toolbox<'a> {
    pub fn new(tools: &'a [Tool]) -> Self {
        Self(tools)
    }

    fn find(&self, names: &[&str]) -> Option<&Tool> {
        self.0
            .iter()
            .find(|tool| names.contains(&tool.name.as_str()))
    }

    fn shell(&self, command: &str) -> Option<Vec<Call>> {
        Some(vec![call(
            self.find(&SHELLS)?,
            json!({ "command": command, "cmd": command }),
        )])
    }

    pub fn can_edit(&self) -> bool {
        self.find(&EDITORS)
            .or(self.find(&["exec_command"]))
            .is_some()
    }

    pub fn result_schema(&self) -> Option<Value> {
        self.find(&SUBMITTERS).map(|tool| tool.schema.clone())
    }

    pub fn submit(&self, result: Value) -> Option<Vec<Call>> {
        Some(vec![call(self.find(&SUBMITTERS)?, result)])
    }

    pub fn check(&self) -> Option<Vec<Call>> {
        self.find(&["run_checker"])
            .map(|tool| vec![call(tool, json!({}))])
            .or_else(|| self.shell(CHECK))
    }

    pub fn read(&self, item: &str) -> Option<Vec<Call>> {
        match self.find(&READERS) {
            Some(tool) => Some(vec![call(tool, json!({ "path": item, "file_path": item }))]),
            None => self.shell(&format!("cat -- {}", shlex::try_quote(item).ok()?)),
        }
    }

    /// The file's text within what the reading tool answered.
    pub fn file_in(&self, answer: &str) -> String {
        let numbered = regex!(r"(?m)^ *\d+(?:\t|→|$)(.*)");
        match self.find(&READERS).map(|tool| tool.name.as_str()) {
            Some("Read") => numbered
                .captures_iter(answer)
                .map(|line| line[1].to_owned())
                .collect::<Vec<_>>()
                .join("\n"),
            Some(_) => answer.to_owned(),
            None => answer
                .split_once("Output:\n")
                .map_or(answer, |(_, text)| text)
                .to_owned(),
        }
    }

    pub fn edit(&self, item: &str, before: &str, after: &str) -> Option<Vec<Call>> {
        let Some(tool) = self.find(&EDITORS) else {
            let diff = TextDiff::from_lines(before, after)
                .unified_diff()
                .missing_newline_hint(false)
                .to_string();
            let hunks: String = diff
                .split_inclusive('\n')
                .map(|line| if line.starts_with("@@") { "@@\n" } else { line })
                .collect();
            return self.shell(&format!(
                "apply_patch <<'PATCH'\n*** Begin Patch\n*** Update File: {item}\n{hunks}*** End \
                 Patch\nPATCH"
            ));
        };
        let edit = |(old, new)| {
            let instruction = "Repair the checker's findings.";
            call(
                tool,
                json!({ "path": item, "file_path": item, "instruction": instruction, "old_string": old, "new_string": new }),
            )
        };
        Some(replacements(before, after).into_iter().map(edit).collect())
    }
}

/// Pairs of old and new text that turn `before` into `after`.
/// Each old text is unique when its turn comes.
fn replacements(before: &str, after: &str) -> Vec<(String, String)> {
    let mut lines: Vec<_> = before.split_inclusive('\n').collect();
    let wanted: Vec<_> = after.split_inclusive('\n').collect();
    let hunks = TextDiff::from_slices(&lines, &wanted).grouped_ops(1);
    let mut pairs = Vec::new();
    // From the bottom up, so that the line numbers above stay true.
    for (first, last) in hunks
        .iter()
        .rev()
        .filter_map(|hunk| hunk.first().zip(hunk.last()))
    {
        let old = first.old_range().start..last.old_range().end;
        let new = first.new_range().start..last.new_range().end;
        let text = lines.concat();
        let mut start = old.start;
        let mut end = old.end;
        let is_unique = |part: String| !part.is_empty() && text.find(&part) == text.rfind(&part);
        while !is_unique(lines[start..end].concat()) && end - start < lines.len() {
            start = start.saturating_sub(1);
            end = lines.len().min(end + 1);
        }
        let replacement = [
            &lines[start..old.start],
            &wanted[new.clone()],
            &lines[old.end..end],
        ]
        .concat();
        pairs.push((lines[start..end].concat(), replacement.concat()));
        lines.splice(old, wanted[new].iter().copied());
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replacements_are_unique_even_among_repeated_lines() {
        let before = "a\nx\na\na\nx\na\na\nx\na\n";
        let after = "a\ny\na\na\nx\na\na\nz\na\n";
        let edited =
            replacements(before, after)
                .into_iter()
                .fold(before.to_owned(), |text, (old, new)| {
                    assert_eq!(text.matches(&old).count(), 1);
                    text.replace(&old, &new)
                });
        assert_eq!(edited, after);
    }
}
