"""Rows at scale: memory, workers, and time beside other tools. Arguments name the parts to run."""

import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from measure import HERE, QUIET, WIRE, Rows, in_turns
from running import Timed, new_folder, quiz, server, timed

PROMPTFOO = {"PROMPTFOO_DISABLE_TELEMETRY": "1", "PROMPTFOO_DISABLE_UPDATE": "1"}


def solve(experiment: str, rows: int, *flags: str) -> tuple[Timed, str]:
    folder = new_folder()
    run = timed("routebench", "run", experiment, "--max-cost=none", f"--out={folder}", "--format=json", *flags)
    if {trial["solved"] for trial in json.loads(run.stdout)["trials"]} != {rows}:
        sys.exit("Not every row was solved")
    return run, folder


def memory_row(work: str, run: Timed, most: int) -> tuple[str, str, str, str, bool]:
    return work, f"{run.megabytes:,.0f} MB, {run.seconds:.1f} s", "", f"{most:,} MB", run.megabytes <= most


def verbs(url: str, rows: int = 100_000) -> Rows:
    experiment = quiz(rows, url)[1]
    run, folder = solve(experiment, rows)
    yield memory_row(f"{rows:,} rows, two `ask` arms at cap 64: `run`", run, 300)
    for verb in ("report", "verify"):
        yield memory_row(f"`{verb}`", timed("routebench", verb, folder), 300)
    # 106 tokens a request, so this stops in the second arm.
    stopped = new_folder()
    timed(
        "routebench", "run", experiment, "--max-cost=none", f"--max-tokens={rows * 190}", f"--out={stopped}", codes=(4,)
    )
    yield memory_row("`resume`", timed("routebench", "resume", stopped, f"--max-tokens={rows * 300}"), 300)
    shards = [solve(experiment, rows // 2, f"--shard={shard}/2")[1] for shard in (1, 2)]
    yield memory_row("`merge` of two shards", timed("routebench", "merge", *shards, f"--out={new_folder()}"), 300)


def million(url: str) -> Rows:
    tenth, _ = solve(quiz(100_000, url)[1], 100_000)
    run, _ = solve(quiz(1_000_000, url)[1], 1_000_000)
    yield memory_row("1,000,000 rows: `run`", run, 2000)
    factor = run.seconds / tenth.seconds
    yield "its time against 100,000 rows", f"{factor:.1f}x", "", "12x", factor <= 12


def wide(url: str) -> Rows:
    run, _ = solve(quiz(2000, url, " lorem ipsum" * 8333)[1], 2000)
    yield memory_row("2,000 rows of 100 KB: `run`", run, 200)


def worker(url: str, rows: int = 1000) -> Rows:
    experiment = quiz(rows, url)[1]
    app = f"{sys.executable} -B {HERE / 'langgraph_worker.py'}"
    Path("rows.jsonl").write_text("".join(json.dumps({"question": f"Greet guest {n}."}) + "\n" for n in range(rows)))
    flags = (f"--worker={app}", "--cap=1", f"--base-url={url}")
    loop = f"OPENAI_BASE_URL={url} OPENAI_API_KEY=made-up {app} < rows.jsonl"
    ours, plain = in_turns(lambda: solve(experiment, rows, *flags)[0].seconds, lambda: timed("sh", "-c", loop).seconds)
    work = f"{rows:,} rows through a LangGraph worker: the whole command"
    yield work, f"{ours:.2f} s", f"a plain loop: {plain:.2f} s", "1.2x", ours <= 1.2 * plain


def promptfoo(table: str, url: str, rows: int) -> float:
    settings = {"apiBaseUrl": url, "apiKey": "made-up"}
    config = {
        "prompts": ["{{question}}"],
        "providers": [{"id": f"openai:chat:{model}", "config": settings} for model in ("gpt-4o", "gpt-4o-mini")],
        "defaultTest": {"assert": [{"type": "equals", "value": "{{answer}}"}]},
        "tests": table,
    }
    Path("promptfoo.json").write_text(json.dumps(config))
    run = timed("promptfoo", "eval", "-c", "promptfoo.json", "-j", "64", "--no-cache", "--no-table", "-o", "out.json")
    if json.loads(Path("out.json").read_text())["results"]["stats"]["successes"] != 2 * rows:
        sys.exit("promptfoo did not solve every row")
    return run.seconds


def peers(url: str, rows: int = 1000) -> Rows:
    table, experiment = quiz(rows, url)
    ours = median(solve(experiment, rows)[0].seconds for _ in range(5))
    inspect = timed(sys.executable, str(HERE / "peer_inspect_rows.py"), table, url).seconds
    other = promptfoo(table, url, rows)
    beside = f"Inspect AI: {inspect:.0f} s; promptfoo: {other:.1f} s"
    work = f"{rows:,} rows, two `ask` arms: the whole command"
    yield work, f"{ours:.2f} s", beside, "1/20 of the faster", ours <= min(inspect, other) / 20


def main() -> None:
    parts: list[Callable[[str], Rows]] = [peers, worker, verbs, million, wide]
    print("| work | routebench | beside | target, at most | met |\n|---|---|---|---|---|")
    for part in parts:
        if sys.argv[1:] and part.__name__ not in sys.argv[1:]:
            continue
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), server(*WIRE, "serve") as port:
            os.environ.update(QUIET | PROMPTFOO, HOME=folder)
            for *cells, met in part(f"http://127.0.0.1:{port}/v1"):
                print("|", " | ".join(cells), "| yes |" if met else "| no |", flush=True)


if __name__ == "__main__":
    main()
