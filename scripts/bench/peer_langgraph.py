"""Two nodes for each item, in two rounds at cap 16. Prints the seconds that the graph took.

peer_langgraph.py ITEMS pass|true
"""

import subprocess
import sys
import time
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Send


class State(TypedDict):
    items: int


def work(state: State) -> None:
    if sys.argv[2] == "true":
        subprocess.run(["true"], check=True)


graph = StateGraph(State)
graph.add_node("a", work)
graph.add_node("join", lambda state: None)
graph.add_node("b", work)
graph.add_conditional_edges(START, lambda state: [Send("a", state)] * state["items"])
graph.add_edge("a", "join")
graph.add_conditional_edges("join", lambda state: [Send("b", state)] * state["items"])
compiled = graph.compile()
start = time.perf_counter()
compiled.invoke({"items": int(sys.argv[1])}, {"max_concurrency": 16})
print(time.perf_counter() - start)
