"""A fix agent and a verify agent for shell scripts, on the OpenAI SDK."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from openai import OpenAI
from openai.types.chat import ChatCompletionToolParam

MODEL = os.environ.get("MODEL", "gpt-5-mini")
MOST_TURNS = 30
client = OpenAI()


def tool(name: str, description: str, **fields: str) -> ChatCompletionToolParam:
    properties = {field: {"type": kind} for field, kind in fields.items()}
    parameters: dict[str, object] = {"type": "object", "properties": properties, "required": list(fields)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


READ = tool("read_file", "Read the script.")
EDIT = tool("edit_file", "Replace text that occurs once in the script.", old_string="string", new_string="string")
CHECK = tool("run_checker", "Run ShellCheck on the script.")
FIXED = tool("submit_result", "Report the findings before and after.", before="integer", after="integer")
VERIFIED = tool("submit_result", "Report the findings now.", findingsNow="integer")


def shellcheck(*scripts: str) -> str:
    command = ["shellcheck", "-x", "-f", "json1", "--", *scripts]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def use(name: str, script: str, arguments: dict[str, str]) -> str:
    if name == "run_checker":
        return shellcheck(script)
    text = Path(script).read_text()
    if name == "read_file":
        return text
    if text.count(arguments["old_string"]) != 1:
        return "Error: old_string must occur exactly once."
    Path(script).write_text(text.replace(arguments["old_string"], arguments["new_string"]))
    return "Done."


def work(task: str, script: str, tools: list[ChatCompletionToolParam]) -> None:
    messages: list[Any] = [{"role": "user", "content": task}]
    for _ in range(MOST_TURNS):
        reply = client.chat.completions.create(model=MODEL, messages=messages, tools=tools).choices[0].message
        calls = [call for call in reply.tool_calls or [] if call.type == "function"]
        if not calls or any(call.function.name == "submit_result" for call in calls):
            return
        messages.append(reply)
        for call in calls:
            answer = use(call.function.name, script, json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": answer})


def fix(script: str) -> None:
    work(f"Repair `{script}` so that the checker reports nothing.", script, [READ, EDIT, CHECK, FIXED])


def verify(script: str) -> None:
    work(f"Check `{script}`, and edit nothing.", script, [CHECK, VERIFIED])
