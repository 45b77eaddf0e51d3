//! What the offline model does next. It keeps no state: the conversation shows how far it has come.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::answer::answer;
use super::findings::Report;
use super::repair::repair;
use super::tools::{Action, Toolbox};
use crate::llm::protocol::{Call, Conversation, Reply, Turn};
use crate::model::Hash;

/// With three requests a round, this stays within the built-in agent's default limit of turns.
const MAX_ROUNDS: usize = 8;

static NONCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[trial \d+\]").expect("a valid pattern"));
static ITEM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)^Item: (".*")$"#).expect("a valid pattern"));
static REPAIR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(Repair|Fix) ").expect("a valid pattern"));

/// The latest task, and what has been done for it.
struct CurrentTask<'a> {
    prompt: &'a str,
    item: Option<String>,
    schema: Option<Value>,
    steps: Vec<(Action, &'a str)>,
}

fn user_text(turn: &Turn) -> Option<&str> {
    if let Turn::User(text) = turn {
        Some(text)
    } else {
        None
    }
}

impl<'a> CurrentTask<'a> {
    fn new(conversation: &'a Conversation, tools: &Toolbox) -> Self {
        let turns = &conversation.turns;
        // A CLI adds messages of its own, so one that routebench wrote is preferred.
        let ours = turns.iter().rposition(|turn| {
            user_text(turn).is_some_and(|text| NONCE.is_match(text) || ITEM.is_match(text))
        });
        let place = ours
            .or(turns.iter().rposition(|turn| user_text(turn).is_some()))
            .unwrap_or_default();
        let prompt = turns.get(place).and_then(user_text).unwrap_or_default();
        let prompt = NONCE
            .find(prompt)
            .map_or(prompt, |nonce| &prompt[nonce.end()..]);
        let since = || turns.iter().skip(place);
        let actions = since().filter_map(|turn| {
            if let Turn::Call(call) = turn {
                Some(Action::from_call(call))
            } else {
                None
            }
        });
        let answers = since().filter_map(|turn| {
            if let Turn::Answer(text) = turn {
                Some(text.as_str())
            } else {
                None
            }
        });
        let named = ITEM
            .captures(prompt)
            .and_then(|found| serde_json::from_str(&found[1]).ok());
        let appended = || {
            serde_json::Deserializer::from_str(prompt.rsplit_once("JSON Schema:")?.1)
                .into_iter()
                .next()?
                .ok()
        };
        Self {
            prompt,
            item: named.or_else(|| prompt.split('`').nth(1).map(str::to_owned)),
            schema: tools
                .result_schema()
                .or_else(appended)
                .or_else(|| conversation.schema.clone()),
            steps: actions.zip(answers).collect(),
        }
    }

    fn asks_for(&self, field: &str) -> bool {
        self.schema
            .as_ref()
            .is_some_and(|schema| schema["properties"].get(field).is_some())
    }

    fn last(&self, action: Action) -> Option<usize> {
        self.steps.iter().rposition(|(taken, _)| *taken == action)
    }

    fn reports(&self) -> Vec<Report> {
        self.steps
            .iter()
            .filter(|(action, _)| *action == Action::Check)
            .map(|(_, text)| Report::read(text))
            .collect()
    }

    /// Read, check, edit, and check again until the checker is quiet.
    /// `None` when there is no more to do.
    fn fix(&self, item: &str, tools: &Toolbox) -> Option<Vec<Call>> {
        let read = self.last(Action::Read);
        let checked = self.last(Action::Check);
        let edited = self.last(Action::Edit);
        let Some(read) = read else {
            return tools.read(item);
        };
        if checked <= edited {
            return tools.check();
        }
        let reports = self.reports();
        let report = reports
            .last()
            .filter(|report| !report.findings.is_empty() && reports.len() <= MAX_ROUNDS)?;
        if Some(read) < edited {
            return tools.read(item);
        }
        let before = tools.file_in(self.steps[read].1);
        // A repair can bring a new finding, so the last rounds only silence what is left.
        let after = repair(&before, report, reports.len() + 2 <= MAX_ROUNDS);
        (after != before).then(|| tools.edit(item, &before, &after))?
    }

    fn next_calls(&self, tools: &Toolbox) -> Option<Vec<Call>> {
        let item = self.item.as_deref()?;
        if tools.can_edit()
            && (self.asks_for("before") && self.asks_for("after") || REPAIR.is_match(self.prompt))
        {
            self.fix(item, tools)
        } else if self.steps.is_empty()
            && ["findingsNow", "needsFix", "before"]
                .iter()
                .any(|field| self.asks_for(field))
        {
            tools.check()
        } else {
            None
        }
    }

    /// What it has seen where the contract asks for that, and otherwise a value that the prompt
    /// decides.
    fn result(&self, schema: &Value) -> Value {
        let mut result = answer(schema, Hash::of(self.prompt));
        let reports = self.reports();
        if let (Some(first), Some(last), Some(fields)) =
            (reports.first(), reports.last(), result.as_object_mut())
        {
            let seen = json!({
                "file": self.item, "before": first.count(), "after": last.count(), "findingsNow": last.count(),
                "exitCode": last.exit_code, "bashOk": last.parses, "needsFix": last.count() > 0,
            });
            for (name, value) in fields {
                if std::mem::discriminant(value) == std::mem::discriminant(&seen[name]) {
                    *value = seen[name].clone();
                }
            }
        }
        result
    }
}

pub fn reply(conversation: &Conversation) -> Reply {
    let tools = Toolbox::new(&conversation.tools);
    let task = CurrentTask::new(conversation, &tools);
    let say = |text: String| Reply {
        text,
        ..Reply::default()
    };
    let mut calls = match (task.next_calls(&tools), &task.schema) {
        _ if task.last(Action::Submit).is_some() => return say("Done.".into()),
        (Some(calls), _) => calls,
        (None, None) => return say("This is a simulated answer.".into()),
        (None, Some(schema)) => match (tools.submit(task.result(schema)), task.result(schema)) {
            (Some(calls), _) => calls,
            (None, result) => return say(crate::model::sorted_json(&result)),
        },
    };
    for (place, call) in calls.iter_mut().enumerate() {
        call.id = format!("call_{}_{place}", conversation.turns.len());
    }
    Reply {
        calls,
        ..Reply::default()
    }
}
