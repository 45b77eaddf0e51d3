"""What the two graphs share: a fix for each script, then a verify for each."""

import os
from pathlib import Path
from typing import TypedDict

import agents
from langgraph.graph import StateGraph
from langgraph.types import Send


class State(TypedDict):
    scripts: list[str]


class Task(TypedDict):
    script: str


def fix(state: Task) -> None:
    agents.fix(state["script"])


def verify(state: Task) -> None:
    agents.verify(state["script"])


def to_fix(state: State) -> list[Send]:
    return [Send("fix", {"script": script}) for script in state["scripts"]]


def to_verify(state: State) -> list[Send]:
    return [Send("verify", {"script": script}) for script in state["scripts"]]


def fix_then_verify() -> StateGraph[State]:
    graph = StateGraph(State)
    graph.add_node("fix", fix, input_schema=Task)
    graph.add_node("join", lambda state: None)
    graph.add_node("verify", verify, input_schema=Task)
    graph.add_edge("fix", "join")
    graph.add_conditional_edges("join", to_verify)
    return graph


def run(graph: StateGraph[State]) -> None:
    scripts = sorted(str(path) for path in Path().rglob("*.sh"))
    cap = int(os.environ.get("ROUTEBENCH_CAP", "2"))
    graph.compile().invoke({"scripts": scripts}, {"max_concurrency": cap})
