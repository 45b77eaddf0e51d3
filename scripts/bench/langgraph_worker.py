"""A LangGraph app that asks a model once, as a worker: a row comes in on each line, and its answer goes out."""

import json
import sys
from typing import TypedDict

from langgraph.graph import StateGraph
from openai import OpenAI

client = OpenAI()


class State(TypedDict, total=False):
    question: str
    reply: str


def ask(state: State) -> State:
    reply = client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": state["question"]}])
    return {"reply": reply.choices[0].message.content or ""}


app = StateGraph(State).add_node(ask).set_entry_point("ask").compile()
for line in sys.stdin:
    row: State = {"question": json.loads(line)["question"]}
    print(json.dumps(app.invoke(row)["reply"]), flush=True)
