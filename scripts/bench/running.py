"""Running routebench and its peers in the current folder, and timing them."""

import contextlib
import csv
import itertools
import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

NUMBERS = itertools.count()


class Timed(NamedTuple):
    seconds: float
    megabytes: float
    stdout: str


def timed(*command: str, codes: tuple[int, ...] = (0,)) -> Timed:
    """The memory is the peak of the largest process in the command's tree."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        stdout = "".join(process.stdout or [])
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in codes:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Timed(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, stdout)


def answer(*arguments: str) -> Any:
    return json.loads(timed("routebench", *arguments, "--format=json").stdout)


def new_folder() -> str:
    return f"run-{next(NUMBERS)}"


def experiment(items: int, command: list[str] | None, checker: bool = False) -> str:
    """Writes an experiment of two nodes for each item, at cap 16. Without a command they are `pass` nodes."""
    corpus, name = Path(f"corpus-{items}"), new_folder()
    for item in range(0 if corpus.exists() else items):
        (corpus / str(item // 1000)).mkdir(parents=True, exist_ok=True)
        (corpus / f"{item // 1000}/{item}.sh").write_text(f"#!/bin/sh\necho {item}\n")
    node = f"kind = 'command', run = {command}" if command else "kind = 'pass'"
    Path(f"{name}-arm.toml").write_text(f"start = 'a'\nnodes.a = {{ {node}, next = 'b' }}\nnodes.b = {{ {node} }}")
    settings = f"caps = [16]\nrepeat = 1\ncorpus.root = '{corpus}'\nchecker.enabled = {json.dumps(checker)}"
    Path(f"{name}.toml").write_text(f"arms = ['{name}-arm.toml']\n{settings}")
    return f"{name}.toml"


def quiz(rows: int, url: str, padding: str = "") -> tuple[str, str]:
    """Writes rows whose answer is "hi", and an experiment of two `ask` arms at cap 64. Returns both files' names."""
    name = new_folder()
    with open(f"{name}.csv", "w") as table:
        table.write("id,question,answer\n")
        table.writelines(f"q{n},Greet guest {n}.{padding},hi\n" for n in range(rows))
    Path("question.md").write_text("{{ question }}")
    settings = f"arms = ['big.toml', 'small.toml']\ncaps = [64]\nrepeat = 1\ncorpus.rows = '{name}.csv'\n"
    settings += "judge.expect = 'answer'\n"
    for arm, model in (("big", "gpt-4o"), ("small", "gpt-4o-mini")):
        node = f"kind = 'ask', agent = '{arm}', prompt = 'question.md'"
        Path(f"{arm}.toml").write_text(f"start = 'a'\nnodes.a = {{ {node} }}")
        settings += f"agents.{arm} = {{ model = 'openai/{model}', base_url = '{url}' }}\n"
    Path(f"{name}.toml").write_text(settings)
    return f"{name}.csv", f"{name}.toml"


def durations(run: str) -> list[float]:
    rows = timed("routebench", "report", run, "--format=csv", "--per=node").stdout.splitlines()
    return [float(row["duration_s"]) for row in csv.DictReader(rows)]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def server(*command: str) -> Iterator[int]:
    """Starts the command with a free port as its last argument."""
    port = free_port()
    with subprocess.Popen([*command, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield port
        finally:
            process.terminate()
