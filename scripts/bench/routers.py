"""Learns routers on generated rows and on the tickets demo, and prints a row of a table for each."""

import contextlib
import json
import random
import runpy
import tempfile
import time
from pathlib import Path
from statistics import mean

from running import new_folder, timed

SEEDS = 20


def generate(rows: int, has_signal: bool) -> str:
    """The small model fails a fifth of the rows: more of those with many hard words, or any."""
    draw = random.Random(1)
    words = ["".join(draw.choices("abcdefghij", k=6)) for _ in range(2000)]
    hard = set(words[:100])
    with open("rows.jsonl", "w") as table, open("tape.jsonl", "w") as tape:
        for _ in range(rows):
            chosen = draw.choices(words, k=60)
            chance = sum(word in hard for word in chosen) ** 2 / 60 if has_signal else 0.2
            text = " ".join(chosen)
            print(json.dumps({"text": text, "answer": "yes"}), file=table)
            for model, reply in (("gpt-4o", "yes"), ("gpt-4o-mini", "no" if draw.random() < chance else "yes")):
                line = {"model": model, "messages": [{"role": "user", "content": text}], "text": reply}
                print(json.dumps(line | {"input_tokens": 100, "output_tokens": 1}), file=tape)
    Path("prompt.md").write_text("{{ text }}")
    settings = "arms = ['big.toml', 'small.toml']\nreplay = ['tape.jsonl']\ncorpus.rows = 'rows.jsonl'\n"
    for arm, model in (("big", "gpt-4o"), ("small", "gpt-4o-mini")):
        node = f"kind = 'ask', agent = '{arm}', prompt = 'prompt.md'"
        Path(f"{arm}.toml").write_text(f"start = 'a'\nnodes.a = {{ {node} }}")
        settings += f"agents.{arm}.model = 'openai/{model}'\n"
    Path("e.toml").write_text(settings + "judge.expect = 'answer'\n")
    return "e.toml"


def measure(name: str, experiment: str, decide: str, seeds: int) -> None:
    run = new_folder()
    timed("routebench", "run", experiment, "--out", run)
    flags = ("--arm=small", f"--decide={decide}", "--format=json")
    runs = [timed("routebench", "learn", run, *flags, f"--seed={seed}", f"--out={run}-{seed}") for seed in range(seeds)]
    answers = [json.loads(own.stdout) for own in runs]
    needs_baseline = runpy.run_path(f"{run}-0/router.py")["needs_baseline"]
    rows = [json.loads(line) for line in Path(f"{run}-0/holdout.jsonl").read_text().splitlines()]
    start = time.perf_counter()
    for row in rows:
        needs_baseline(row, "yes")
    decision = (time.perf_counter() - start) / len(rows)
    apgr = mean(answer["router"]["apgr"] for answer in answers if answer["router"]["apgr"] is not None)
    saving = mean(answer["router"]["saving"] for answer in answers)
    confirmed = sum(answer["search"]["confirmed"] for answer in answers)
    learning = mean(own.seconds for own in runs)
    print(
        f"| {name} | {apgr:.2f} | {saving:.0%} | {confirmed} of {seeds} | {learning:.1f} s | {decision * 1e3:.2f} ms |"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print("| rows | APGR | saving | confirmed | learning | a decision in Python |\n|---|--:|--:|--:|--:|--:|")
        measure("14,000 generated, with hard words", generate(14_000, True), "before", 3)
        measure("2,000 generated, pure noise", generate(2_000, False), "before", SEEDS)
        timed("routebench", "init", "tickets", "--demo")
        measure("the 300 tickets, after the call", "tickets/experiment.toml", "after", SEEDS)
