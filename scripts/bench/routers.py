"""Learns routers on generated rows and on the tickets demo, and prints a row of a table for each."""

import contextlib
import csv
import json
import random
import runpy
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median

from running import new_folder, timed

MARGIN = 0.05
WORDS = ["".join(random.Random(seed).choices("abcdefghij", k=6)) for seed in range(2000)]
HARD = set(WORDS[:100])

Row = dict[str, str]
# The chance that the small model is wrong on a row. The large one never is.
Chance = Callable[[Row], float]


def by_words(row: Row) -> float:
    return min(1, sum(word in HARD for word in row["text"].split()) ** 2 / 60)


def by_topic(row: Row) -> float:
    return int(row["topic"][1:]) / 50


def by_nothing(row: Row) -> float:
    return 0.2


def draw_rows(count: int, draw: random.Random) -> list[Row]:
    return [{"text": " ".join(draw.choices(WORDS, k=60)), "topic": f"t{draw.randrange(20)}"} for _ in range(count)]


def generate(count: int, chance: Chance, seed: int) -> str:
    draw = random.Random(seed)
    with open("rows.jsonl", "w") as table, open("tape.jsonl", "w") as tape:
        for row in draw_rows(count, draw):
            print(json.dumps(row | {"answer": "yes"}), file=table)
            for model, reply in (("gpt-4o", "yes"), ("gpt-4o-mini", "no" if draw.random() < chance(row) else "yes")):
                line = {"model": model, "messages": [{"role": "user", "content": row["text"]}], "text": reply}
                print(json.dumps(line | {"input_tokens": 100, "output_tokens": 1}), file=tape)
    Path("prompt.md").write_text("{{ text }}")
    settings = "arms = ['big.toml', 'small.toml']\nreplay = ['tape.jsonl']\ncorpus.rows = 'rows.jsonl'\n"
    for arm, model in (("big", "gpt-4o"), ("small", "gpt-4o-mini")):
        node = f"kind = 'ask', agent = '{arm}', prompt = 'prompt.md'"
        Path(f"{arm}.toml").write_text(f"start = 'a'\nnodes.a = {{ {node} }}")
        settings += f"agents.{arm}.model = 'openai/{model}'\n"
    Path("e.toml").write_text(settings + "judge.expect = 'answer'\n")
    return "e.toml"


def learn(experiment: str, decide: str, seed: int) -> tuple[str, dict[str, float]]:
    """Gives the router's folder, and its figures."""
    run, folder = new_folder(), new_folder()
    timed("routebench", "run", experiment, "--cap=16", "--out", run)
    flags = ("--arm=small", f"--decide={decide}", f"--seed={seed}", f"--out={folder}", "--format=json")
    learning = timed("routebench", "learn", run, *flags)
    answer = json.loads(learning.stdout)
    figures = {name: answer["router"][name] for name in ("apgr", "saving")}
    return folder, figures | {"confirmed": answer["search"]["confirmed"], "seconds": learning.seconds}


def true_loss(folder: str, chance: Chance) -> float:
    needs_baseline = runpy.run_path(f"{folder}/router.py")["needs_baseline"]
    return mean(0 if needs_baseline(row) else chance(row) for row in draw_rows(4000, random.Random(-1)))


def report(name: str, runs: list[dict[str, float]], wrongly: str) -> None:
    apgr, saving, seconds = (mean(run[figure] for run in runs) for figure in ("apgr", "saving", "seconds"))
    confirmed = sum(run["confirmed"] for run in runs)
    print(
        f"| {name} | {apgr:.2f} | {saving:.0%} | {confirmed} of {len(runs)} | {wrongly} | {seconds:.1f} s |", flush=True
    )


def measure(name: str, count: int, chance: Chance, seeds: int) -> str:
    """Each seed has rows of its own. Gives the last router's folder."""
    runs = [learn(generate(count, chance, seed), "before", seed) for seed in range(seeds)]
    wrongly = sum(figures["confirmed"] and true_loss(folder, chance) > MARGIN for folder, figures in runs)
    report(name, [figures for _, figures in runs], str(wrongly))
    return runs[-1][0]


def decision_times(folder: str) -> str:
    needs_baseline = runpy.run_path(f"{folder}/router.py")["needs_baseline"]
    rows = draw_rows(1000, random.Random(-1))
    start = time.perf_counter()
    for row in rows:
        needs_baseline(row)
    python = (time.perf_counter() - start) / len(rows)
    run = timed("routebench", "run", f"{folder}/best.toml", "--cap=1", "--format=csv", "--per=node")
    nodes = csv.DictReader(run.stdout.splitlines())
    rust = median(float(node["duration_s"]) for node in nodes if node["kind"] == "predict")
    return f"A decision on 60 words takes {rust * 1e3:.3f} ms in a `predict` node, and {python * 1e3:.2f} ms in Python."


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        print("| rows | APGR | saving | confirmed | wrongly | learning |\n|---|--:|--:|--:|--:|--:|")
        times = decision_times(measure("14,000 generated, where some words are hard", 14_000, by_words, 3))
        measure("2,000 generated, where some topics are hard", 2000, by_topic, 40)
        measure("2,000 generated, pure noise", 2000, by_nothing, 40)
        timed("routebench", "init", "tickets", "--demo")
        tickets = [learn("tickets/experiment.toml", "after", seed)[1] for seed in range(20)]
        report("the demo's 300 tickets, after the call", tickets, "unknown")
        print(f"\n{times}")
