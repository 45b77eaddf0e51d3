"""Two solvers for each sample, 16 samples at once.

peer_inspect.py ITEMS pass|true
"""

import sys

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import subprocess


@solver
def work() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        if sys.argv[2] == "true":
            await subprocess(["true"])
        return state

    return solve


task = inspect_ai.Task(dataset=[Sample(input=str(item)) for item in range(int(sys.argv[1]))], solver=[work(), work()])
(log,) = inspect_ai.eval(task, model="mockllm/model", max_samples=16, max_subprocesses=16, display="none")
sys.exit(log.status != "success")
