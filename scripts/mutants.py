"""Runs the unit tests against each mutant in a list from `cargo mutants --list --json`, in the current folder.

A build for each mutant would take many hours. So each function gets one copy of its body for each of its mutants, and
the variable MUTANT picks the copy. One build then serves them all. This rewrites the source, so run it in a copy.
"""

import json
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

# By the folder of a mutant's file, the tests that must catch it.
TESTS = {
    "src/analysis": ["analysis::", "results::"],
    "src/results": ["analysis::", "results::"],
    "src/llm/meter": ["ledger::"],
    "src/llm/price": ["price::", "repricing::"],
    "src/score": ["expect::"],
}
# These simulate thousands of runs, which is too slow to do for every mutant.
SKIPPED = ["advice_rates::", "agreement::", "coverage::"]
MOST_SECONDS = 30
MOST_MISSED = 0.05
SWITCH = """
pub(crate) static MUTANT: std::sync::LazyLock<usize> =
    std::sync::LazyLock::new(|| std::env::var("MUTANT").map_or(0, |number| number.parse().unwrap()));
"""


@dataclass(frozen=True)
class Mutant:
    number: int
    name: str
    file: str
    # Offsets in the file: of the function's body with its braces, and of the text that is replaced.
    body: tuple[int, int]
    span: tuple[int, int]
    replacement: str


def offsets(text: str, span: dict[str, Any]) -> tuple[int, int]:
    lines = text.splitlines(keepends=True)
    start, end = (sum(map(len, lines[: span[key]["line"] - 1])) + span[key]["column"] - 1 for key in ("start", "end"))
    return start, end


def read_mutants(listed: list[Any], sources: dict[str, str]) -> list[Mutant]:
    """Leaves out those in a constant, and those in a function that returns `impl Trait`, whose copies differ in type."""
    mutants = []
    for number, entry in enumerate(listed, 1):
        if entry["function"] and "impl " not in entry["function"]["return_type"]:
            text = sources[entry["file"]]
            start, end = offsets(text, entry["function"]["span"])
            opening = re.compile(r"\bfn [^{]*").search(text, start)
            assert opening
            span = offsets(text, entry["span"])
            mutants.append(
                Mutant(number, entry["name"], entry["file"], (opening.end(), end), span, entry["replacement"])
            )
    return mutants


def write_file(file: str, text: str, mutants: list[Mutant]) -> dict[Mutant, range]:
    """Gives the lines that each mutant's copy of a body stands on."""
    lines = {}
    written = ""
    done = 0
    for (start, end), of_function in groupby(sorted(mutants, key=lambda one: one.body), lambda one: one.body):
        if start < done:
            continue
        written += text[done:start] + "{"
        for mutant in of_function:
            first = written.count("\n") + 2
            body = text[start : mutant.span[0]] + mutant.replacement + text[mutant.span[1] : end]
            written += f"\nif *crate::MUTANT == {mutant.number} {{ return {body}; }}"
            lines[mutant] = range(first, written.count("\n") + 2)
        written += "\n" + text[start:end] + "}"
        done = end
    Path(file).write_text(written + text[done:])
    return lines


def build(sources: dict[str, str], mutants: list[Mutant]) -> tuple[str, list[Mutant]]:
    """Drops the mutants that do not compile, until the rest do. Gives the tests' program, and those mutants."""
    while True:
        lines: dict[Mutant, range] = {}
        for file, text in sources.items():
            lines |= write_file(file, text, [mutant for mutant in mutants if mutant.file == file])
        command = ["cargo", "test", "--locked", "--lib", "--no-run", "--message-format=json"]
        built = subprocess.run(command, capture_output=True, text=True, check=False)
        messages = [json.loads(line) for line in built.stdout.splitlines()]
        if built.returncode == 0:
            return next(message["executable"] for message in messages if message.get("executable")), list(lines)
        errors = [message["message"] for message in messages if message.get("message", {}).get("level") == "error"]
        spans = [span for error in errors for span in error["spans"]]
        faults = {(span["file_name"], span["line_start"]) for span in spans}
        mutants = [mutant for mutant, rows in lines.items() if not any((mutant.file, row) in faults for row in rows)]
        if len(mutants) == len(lines):
            sys.exit("".join(error["rendered"] for error in errors) + built.stderr)


def passes(program: str, number: int, filters: list[str]) -> bool:
    """Stops at the first failure. A hang counts as one."""
    environment = os.environ | {"MUTANT": str(number), "RUST_BACKTRACE": "0", "PROPTEST_MAX_SHRINK_ITERS": "0"}
    command = [program, "--test-threads=1", *filters, *(f"--skip={name}" for name in SKIPPED)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as tests:
        timer = threading.Timer(MOST_SECONDS, tests.kill)
        timer.start()
        if any(line.endswith(b"FAILED\n") for line in tests.stdout or []):
            tests.kill()
        timer.cancel()
        return tests.wait() == 0


def survives(program: str, mutant: Mutant) -> bool:
    filters = next(tests for folder, tests in TESTS.items() if mutant.file.startswith(folder))
    return passes(program, mutant.number, filters)


def main() -> None:
    listed = json.load(sys.stdin)
    sources = {entry["file"]: Path(entry["file"]).read_text() for entry in listed}
    with Path("src/lib.rs").open("a") as library:
        library.write(SWITCH)
    program, viable = build(sources, read_mutants(listed, sources))
    if not all(passes(program, 0, filters) for filters in TESTS.values()):
        sys.exit("The tests fail without any mutant.")
    missed = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for mutant, is_missed in zip(viable, pool.map(lambda one: survives(program, one), viable), strict=True):
            if is_missed:
                missed += 1
                print(mutant.name, flush=True)
    print(f"{missed} of {len(viable)} mutants survived. {len(listed) - len(viable)} more could not be built.")
    sys.exit(missed > MOST_MISSED * len(viable))


if __name__ == "__main__":
    main()
