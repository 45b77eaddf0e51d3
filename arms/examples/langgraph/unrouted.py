"""Every script gets both agents."""

from graph import fix_then_verify, run, to_fix
from langgraph.graph import START

graph = fix_then_verify()
graph.add_conditional_edges(START, to_fix)
run(graph)
