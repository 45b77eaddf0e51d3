"""One ShellCheck sweep decides; only scripts with findings get agents."""

import json

from agents import shellcheck
from graph import State, fix_then_verify, run, to_fix
from langgraph.graph import START


def sweep(state: State) -> State:
    findings = json.loads(shellcheck(*state["scripts"]))["comments"]
    return {"scripts": sorted({finding["file"] for finding in findings})}


graph = fix_then_verify()
graph.add_node("sweep", sweep)
graph.add_edge(START, "sweep")
graph.add_conditional_edges("sweep", to_fix)
run(graph)
