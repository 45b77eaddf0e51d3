//! Messages and tools, from the many shapes in which frameworks log them.

use serde_json::{Value, json};

use super::values::{decoded, first, text};
use crate::model::list;

use crate::model::{cell_text, sorted_json};

const REDACTED: [&str; 2] = ["__REDACTED__", "redacted-by-litellm"];
const TRUNCATED: &str = "litellm_truncated";

/// What was said, or why the log does not show it.
pub type Content = Result<Exchange, Lack>;

/// A request and its reply.
#[derive(Clone, Debug, Default)]
pub struct Exchange {
    pub messages: Vec<Message>,
    /// As OpenAI's Chat declares them.
    pub tools: Vec<Value>,
    pub reply: Option<Message>,
}

/// Why a request cannot be rebuilt from a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lack {
    Absent,
    Redacted,
    Truncated,
    /// Plain text or printed objects stand in place of messages.
    Unreadable,
}

/// One turn of a conversation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    /// `system`, `user`, `assistant` or `tool`.
    pub role: &'static str,
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// The id of the call that a tool's message answers.
    pub answers: Option<String>,
    /// The parts that are no text, as the log has them.
    pub attachments: Vec<Value>,
}

/// A model's call of a tool.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub id: Option<String>,
    pub name: String,
    pub arguments: Value,
}

impl Message {
    fn saying(role: &'static str, text: String) -> Self {
        Self {
            role,
            text,
            ..Self::default()
        }
    }

    /// Its calls without their ids, which differ between equal requests.
    pub fn calls_text(&self) -> String {
        self.calls
            .iter()
            .map(|call| format!("{}{}", call.name, sorted_json(&call.arguments)))
            .collect()
    }

    /// As OpenAI's Chat takes it.
    pub fn to_chat(&self) -> Value {
        let mut message = json!({ "role": self.role, "content": self.text });
        if !self.attachments.is_empty() {
            let text =
                (!self.text.is_empty()).then(|| json!({ "type": "text", "text": self.text }));
            message["content"] = text.into_iter().chain(self.attachments.clone()).collect();
        }
        if !self.calls.is_empty() {
            message["tool_calls"] = self.calls.iter().map(ToolCall::to_chat).collect();
        }
        if self.role == "tool" {
            message["tool_call_id"] = self.answers.as_deref().unwrap_or("call").into();
        }
        message
    }
}

impl ToolCall {
    fn read(logged: &Value) -> Self {
        let logged = Some(first(
            logged,
            &["tool_call", "function_call", "functionCall"],
        ))
        .filter(|inner| inner.is_object())
        .unwrap_or(logged);
        let function = logged.get("function").unwrap_or(logged);
        Self {
            id: text(first(logged, &["call_id", "toolCallId", "id"])),
            name: cell_text(first(function, &["name", "toolName"])),
            arguments: match decoded(first(function, &["arguments", "args", "input"])).into_owned()
            {
                Value::Null => json!({}),
                arguments => arguments,
            },
        }
    }

    fn to_chat(&self) -> Value {
        let function = json!({ "name": self.name, "arguments": cell_text(&self.arguments) });
        json!({ "id": self.id.as_deref().unwrap_or("call"), "type": "function", "function": function })
    }
}

fn tool_result(logged: &Value) -> Message {
    let result = first(logged, &["response", "result", "output", "content"]);
    let texts: Option<Vec<_>> = result
        .as_array()
        .and_then(|parts| parts.iter().map(|part| part["text"].as_str()).collect());
    Message {
        answers: text(first(
            logged,
            &["call_id", "tool_use_id", "toolCallId", "id"],
        )),
        ..Message::saying(
            "tool",
            texts.map_or_else(|| cell_text(result), |texts| texts.join("\n")),
        )
    }
}

fn role(logged: &Value) -> Option<&'static str> {
    match first(logged, &["role", "type"])
        .as_str()?
        .to_lowercase()
        .as_str()
    {
        "system" | "developer" => Some("system"),
        "user" | "human" => Some("user"),
        "assistant" | "ai" | "aimessagechunk" | "model" => Some("assistant"),
        "tool" | "function" => Some("tool"),
        _ => None,
    }
}

/// Adds a part to its message. A tool's result is a message of its own, and goes to `earlier`.
fn add_part(part: &Value, message: &mut Message, earlier: &mut Vec<Message>) {
    let part = part.get("message_content").unwrap_or(part);
    let result = first(part, &["function_response", "functionResponse"]);
    match part["type"].as_str().unwrap_or_default() {
        "reasoning" | "thinking" | "redacted_thinking" => {}
        _ if part["thought"] == true => {}
        "tool_call" | "tool-call" | "tool_use" | "function_call" => {
            message.calls.push(ToolCall::read(part))
        }
        _ if first(part, &["function_call", "functionCall"]).is_object() => {
            message.calls.push(ToolCall::read(part))
        }
        "tool_call_response" | "tool-result" | "tool_result" => earlier.push(tool_result(part)),
        _ if result.is_object() => earlier.push(tool_result(result)),
        kind => {
            let words = if kind == "text" {
                first(part, &["text", "content"])
            } else {
                &part["text"]
            };
            match part.as_str().or(words.as_str()) {
                Some(words) if message.text.is_empty() => message.text = words.to_owned(),
                Some(words) => message.text += &format!("\n{words}"),
                None => message.attachments.push(part.clone()),
            }
        }
    }
}

/// `None` if something in it is no message.
fn add_messages(logged: &Value, all: &mut Vec<Message>) -> Option<()> {
    if let Value::Array(entries) = logged {
        return entries
            .iter()
            .try_for_each(|entry| add_messages(entry, all));
    }
    if let inner @ Value::Object(_) = first(logged, &["kwargs", "message"]) {
        return add_messages(inner, all);
    }
    match logged["type"].as_str() {
        Some("reasoning") => return Some(()),
        Some("function_call_output") => all.push(tool_result(logged)),
        Some("function_call") => match all.last_mut().filter(|last| last.role == "assistant") {
            Some(last) => last.calls.push(ToolCall::read(logged)),
            None => all.push(Message {
                role: "assistant",
                calls: vec![ToolCall::read(logged)],
                ..Message::default()
            }),
        },
        _ => add_turn(logged, role(logged)?, all),
    }
    Some(())
}

fn add_turn(logged: &Value, role: &'static str, all: &mut Vec<Message>) {
    let mut message = Message {
        role,
        ..Message::default()
    };
    let before = all.len();
    match first(logged, &["content", "parts", "contents"]) {
        Value::Array(parts) => parts
            .iter()
            .for_each(|part| add_part(part, &mut message, all)),
        // Langfuse's handler for LangChain lists the tools as messages.
        content if role == "tool" && content["function"].is_object() => return,
        content => message.text = cell_text(content),
    }
    if message.calls.is_empty() {
        message.calls = list(&logged["tool_calls"])
            .iter()
            .map(ToolCall::read)
            .collect();
    }
    message.answers = text(first(logged, &["tool_call_id", "id"])).filter(|_| role == "tool");
    if all.len() == before || !message.text.is_empty() || !message.attachments.is_empty() {
        all.push(message);
    }
}

pub fn read_messages(logged: &Value) -> Option<Vec<Message>> {
    let mut all = Vec::new();
    add_messages(logged, &mut all)?;
    Some(all)
}

/// The reply in a provider's response, or in a framework's record of one.
fn reply(logged: &Value) -> Option<Message> {
    let whole = decoded(logged);
    let places = [
        "/choices/0",
        "/candidates/0/content",
        "/generations/0/0",
        "/generations/0",
        "/output",
        "",
        "/content",
    ];
    let mut found = places
        .into_iter()
        .filter_map(|place| read_messages(whole.pointer(place)?));
    let message = found.find_map(|messages| {
        messages
            .into_iter()
            .find(|message| message.role == "assistant")
    });
    message.or_else(|| (!logged.is_null()).then(|| Message::saying("assistant", cell_text(logged))))
}

fn read_tools(logged: &Value) -> Vec<Value> {
    let tool = |declared: &Value| {
        let declared = decoded(declared.pointer("/tool/json_schema").unwrap_or(declared));
        let function = declared.get("function").unwrap_or(&declared);
        let schema = match decoded(first(
            function,
            &["parameters", "inputSchema", "input_schema"],
        ))
        .into_owned()
        {
            Value::Null => json!({ "type": "object", "properties": {} }),
            schema => schema,
        };
        let (name, description) = (
            text(&function["name"])?,
            cell_text(&function["description"]),
        );
        Some(
            json!({ "type": "function", "function": { "name": name, "description": description, "parameters": schema } }),
        )
    };
    let declared = decoded(logged);
    let of_entry = |entry| match first(entry, &["function_declarations", "functionDeclarations"]) {
        Value::Array(functions) => functions.as_slice(),
        _ => std::slice::from_ref(entry),
    };
    list(&declared)
        .iter()
        .flat_map(of_entry)
        .filter_map(tool)
        .collect()
}

fn lack_in(text: &str) -> Option<Lack> {
    let is_redacted = REDACTED.contains(&text);
    is_redacted
        .then_some(Lack::Redacted)
        .or(text.contains(TRUNCATED).then_some(Lack::Truncated))
}

/// The fields of a record that say what was asked and answered. Each may be JSON in a string.
#[derive(Clone, Copy)]
pub struct Logged<'a> {
    /// Messages, or a whole request.
    pub input: &'a Value,
    pub system: &'a Value,
    pub tools: &'a Value,
    pub output: &'a Value,
}

impl<'a> Logged<'a> {
    pub fn new(input: &'a Value, output: &'a Value) -> Self {
        Self {
            input,
            system: &Value::Null,
            tools: &Value::Null,
            output,
        }
    }

    pub fn content(self) -> Content {
        let request = decoded(self.input);
        let turns = Some(first(&request, &["messages", "contents", "input"]))
            .filter(|turns| !turns.is_null());
        let mut messages = self.instructions(&request)?;
        messages.extend(match (turns, &*request) {
            (Some(Value::String(text)), _) => vec![Message::saying("user", text.clone())],
            (Some(turns), _) => read_messages(turns).ok_or(Lack::Unreadable)?,
            (None, Value::Null) => return Err(Lack::Absent),
            (None, Value::String(text)) if text.starts_with(['[', '{']) => {
                return Err(Lack::Truncated);
            }
            (None, Value::String(text)) => return Err(lack_in(text).unwrap_or(Lack::Unreadable)),
            (None, Value::Object(fields)) if fields.is_empty() => return Err(Lack::Absent),
            (None, turns) => read_messages(turns).ok_or(Lack::Unreadable)?,
        });
        if let Some(lack) = messages.iter().find_map(|message| lack_in(&message.text)) {
            return Err(lack);
        }
        if messages.is_empty() {
            return Err(Lack::Absent);
        }
        let tools = [self.tools, &request["tools"], &request["config"]["tools"]]
            .into_iter()
            .map(read_tools);
        let is_cut = self
            .output
            .as_str()
            .is_some_and(|text| text.starts_with("[{\"role\"") && !text.ends_with(']'));
        Ok(Exchange {
            messages,
            tools: tools
                .into_iter()
                .find(|tools| !tools.is_empty())
                .unwrap_or_default(),
            reply: reply(self.output).filter(|reply| !is_cut && lack_in(&reply.text).is_none()),
        })
    }

    /// The system prompt, where it stands apart from the messages.
    fn instructions(self, request: &Value) -> Result<Vec<Message>, Lack> {
        let of_request = first(
            request,
            &[
                "system",
                "instructions",
                "system_instruction",
                "systemInstruction",
            ],
        );
        let places = [
            self.system,
            of_request,
            &request["config"]["system_instruction"],
        ];
        let Some(system) = places
            .into_iter()
            .find(|system| !system.is_null())
            .map(decoded)
        else {
            return Ok(Vec::new());
        };
        if system.as_str().is_some_and(|text| text.starts_with("[{")) {
            return Err(Lack::Truncated);
        }
        let turn = json!({ "role": "system", "content": system.get("parts").unwrap_or(&system) });
        Ok(read_messages(&turn).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_conversation_reads_the_same_in_each_frameworks_shape() {
        let shapes = [
            json!([
                { "role": "user", "content": "Hi" },
                { "role": "assistant", "tool_calls": [{ "id": "1", "function": { "name": "f", "arguments": "{\"a\":1}" } }] },
                { "role": "tool", "tool_call_id": "1", "content": "ok" },
            ]),
            json!([
                { "role": "user", "parts": [{ "type": "text", "content": "Hi" }] },
                { "role": "assistant", "parts": [{ "type": "tool_call", "id": "1", "name": "f", "arguments": { "a": 1 } }] },
                { "role": "user", "parts": [{ "type": "tool_call_response", "id": "1", "result": "ok" }] },
            ]),
            json!({ "messages": [
                { "role": "user", "content": [{ "type": "text", "text": "Hi" }] },
                { "role": "assistant", "content": [{ "type": "tool_use", "id": "1", "name": "f", "input": { "a": 1 } }] },
                { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "1", "content": "ok" }] },
            ] }),
            json!({ "input": [
                { "role": "user", "content": [{ "type": "input_text", "text": "Hi" }] },
                { "type": "function_call", "call_id": "1", "name": "f", "arguments": "{\"a\":1}" },
                { "type": "function_call_output", "call_id": "1", "output": "ok" },
            ] }),
            json!([[
                { "type": "constructor", "kwargs": { "type": "human", "content": "Hi" } },
                { "kwargs": { "type": "ai", "content": "", "tool_calls": [{ "id": "1", "name": "f", "args": { "a": 1 } }] } },
                { "kwargs": { "type": "tool", "content": "ok", "tool_call_id": "1" } },
            ]]),
        ];
        let read = |shape: &Value| Logged::new(shape, &Value::Null).content().unwrap().messages;
        assert_eq!(read(&shapes[0])[1].calls_text(), r#"f{"a":1}"#);
        for shape in &shapes {
            assert_eq!(read(shape), read(&shapes[0]));
            assert_eq!(read(&shape.to_string().into()), read(&shapes[0]));
        }
    }

    #[test]
    fn a_reply_that_is_json_stays_the_models_text() {
        assert_eq!(
            reply(&json!(r#"{"output": 3}"#)).unwrap().text,
            r#"{"output": 3}"#
        );
    }

    #[test]
    fn content_that_is_hidden_or_cut_is_no_request() {
        let lack = |input: Value| Logged::new(&input, &Value::Null).content().unwrap_err();
        assert_eq!(lack(json!("__REDACTED__")), Lack::Redacted);
        assert_eq!(
            lack(json!([{ "role": "user", "content": "redacted-by-litellm" }])),
            Lack::Redacted
        );
        assert_eq!(lack(json!(r#"[{"role": "us"#)), Lack::Truncated);
        assert_eq!(lack(json!(["role='user' content='Hi'"])), Lack::Unreadable);
    }
}
